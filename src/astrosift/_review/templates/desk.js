// The current source, and the actions on it, which run one after another.

const [noteBox, message, stage] = ["note", "message", "current"].map(byId);
const labelButtons = [...document.querySelectorAll("#labels button")];
const waiting = [];
let isBusy = false;
let isBrowsing = false; // the user has turned to the list
let movesOnAfterNote = false;
let shownAt = -Infinity;

function say(text, isError = false) {
  message.textContent = text;
  message.classList.toggle("error", isError);
}

function decidedCard(row, panels) {
  const node = card(row, panels);
  const [label, note] = decisionOf(row);
  if (columns.label[row]) node.querySelector(".badge").prepend("model: ");
  if (label) {
    const mark = badge(label, `your label: ${label}`);
    mark.classList.add("decided");
    node.querySelector(".links").before(mark);
  }
  if (note) node.querySelector(".details").prepend(element("p", { className: "own-note" }, note));
  return node;
}

function listedCard(row) {
  const node = decidedCard(row);
  const open = () => act(leaving(() => goTo({ row, place: trail[at].place })));
  if (data.drawable[row]) node.querySelector("header").append(element("button", { className: "opener", onclick: open }, "Review"));
  return node;
}

function currentCard(row) {
  const node = withTick(decidedCard(row, drawings.get(row) ?? (data.hasPictures ? [{ problem: "Drawing…" }] : [])), row);
  const again = element("button", { onclick: () => drawAgainIfFailed(row) }, "Try again");
  if (hasFailed(row)) node.querySelector(".problem")?.append(" ", again);
  return node;
}

function showCurrent() {
  const [row, open] = [current(), queue.filter(isOpen).length];
  const ending = open
    ? `That was the last source. Skip to go round the ${formatCount(open)} without a label again.`
    : "No source is left to label.";
  stage.replaceChildren(row === undefined ? element("p", { className: "box" }, ending) : currentCard(row));
  const note = drafts.get(row)?.text ?? noteOf(row);
  if (noteBox.value !== note) noteBox.value = note;
  for (const button of labelButtons) button.ariaPressed = button.value === labelOf(row);
  for (const control of [noteBox, ...labelButtons]) control.disabled = row === undefined;
  byId("back").disabled = !neighbour(-1);
  byId("undo").disabled = !undoable.length && !isBusy;
  byId("clear").disabled = !(row in decisions || drafts.has(row));
  byId("progress").textContent = `${formatCount(queue.length - open)} of ${formatCount(queue.length)} `
    + (data.choices.length ? "labelled" : "noted") + (classes.length ? ", most uncertain first." : ".");
}

function arrive() {
  [isBrowsing, movesOnAfterNote] = [false, false];
  if (at > 0) shownAt = performance.now();
  dropContestedUndo();
  document.activeElement.blur();
  window.scrollTo(0, 0);
  drawAgainIfFailed(current());
}

const leaving = (move) => async () => {
  await saveDraft();
  move();
};

// It never acts on another source than the one that was shown when it was asked for.
function onShown(action) {
  const row = current();
  return () => (row === current() ? action() : say(`One key came before ${columns.name[current()] ?? "the end"} was shown, and was ignored.`, true));
}

async function giveLabel(label) {
  await decide(label, noteToKeep(current()));
  // A note that was begun during the save is about the source that is still shown.
  movesOnAfterNote = document.activeElement === noteBox || noteToKeep(current()) !== noteOf(current());
  if (!movesOnAfterNote) goTo(nextOpen());
}

async function finishNote() {
  await saveDraft({ evenIfContested: true });
  if (movesOnAfterNote) goTo(nextOpen());
}

async function clear() {
  await decide("", "");
  drafts.delete(current());
}

// After a failure, what was waiting is dropped: it was asked for on the hope of success.
async function act(action) {
  waiting.push(action);
  if (isBusy) return;
  byId("review").ariaBusy = isBusy = true;
  byId("undo").disabled = false;
  say("");
  try {
    while (waiting.length) await waiting.shift()();
  } catch (error) {
    say(`${error.cause === "silence" ? "Perhaps not" : "Not"} saved: ${error.message}`, true);
  }
  waiting.length = 0;
  byId("review").ariaBusy = isBusy = false;
  showCurrent();
}
