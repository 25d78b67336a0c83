// Labelling. The page changes only once the server has the decision on disk.

const NOTHING = ["", ""];
const DRAWN_AHEAD = 2;
const DRAWINGS_KEPT = 50;
const [noteBox, message, stage] = ["note", "message", "current"].map((id) => document.getElementById(id));
const labelButtons = [...document.querySelectorAll("#labels button")];
const queue = data.doubtful.filter((row) => data.reviewable[row]);
const undoable = [];
const visited = [];
const drawings = new Map();
let decisions = data.decisions; // each decided row's [label, note]
let current; // a row, or undefined at the end of the queue
let isSaving = false;
let isDrawing = false;

const decisionOf = (row) => decisions[row] ?? NOTHING;
const isOpen = (row) => !decisionOf(row)[0];
const following = (row) => queue.slice(queue.indexOf(row) + 1).filter(isOpen);

function say(text, isError = false) {
  message.textContent = text;
  message.classList.toggle("error", isError);
}

async function ask(address, options) {
  try {
    return await (await fetch(address, options)).json();
  } catch {
    return { error: "astrosift review does not answer. Is it still running?" };
  }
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
  if (note) node.querySelector(".details").append(element("p", { className: "own-note" }, note));
  return node;
}

function listedCard(row) {
  const node = decidedCard(row);
  const open = () => act(() => leaveFor(row));
  if (data.reviewable[row]) node.querySelector("header").append(element("button", { onclick: open }, "Review"));
  return node;
}

function showCurrent() {
  const open = queue.filter(isOpen).length;
  const isEnd = current === undefined;
  const waiting = data.hasPictures ? [{ problem: "Drawing…" }] : [];
  const ending = open
    ? `That was the last source. Skip to go round the ${formatCount(open)} without a label again.`
    : "No source is left to label.";
  stage.replaceChildren(
    isEnd ? element("p", { className: "box" }, ending) : decidedCard(current, drawings.get(current) ?? waiting),
  );
  for (const button of labelButtons) button.ariaPressed = button.value === decisionOf(current)[0];
  for (const control of [noteBox, ...labelButtons]) control.disabled = isEnd;
  document.getElementById("back").disabled = !visited.length;
  document.getElementById("undo").disabled = !undoable.length;
  document.getElementById("clear").disabled = !(current in decisions);
  document.getElementById("progress").textContent =
    `${formatCount(queue.length - open)} of ${formatCount(queue.length)} labelled, most uncertain first.`;
}

// One request at a time, so that pictures never hold up a decision.
async function drawAhead() {
  const wanted = [current, ...following(current).slice(0, DRAWN_AHEAD)];
  const row = wanted.find((one) => one !== undefined && !drawings.has(one));
  if (!data.hasPictures || isDrawing || row === undefined) return;
  isDrawing = true;
  const reply = await ask(`pictures/${row}`);
  isDrawing = false;
  drawings.set(row, reply.panels ?? [{ problem: `No pictures: ${reply.error}` }]);
  if (drawings.size > DRAWINGS_KEPT) drawings.delete(drawings.keys().next().value);
  if (row === current) showCurrent();
  drawAhead();
}

function moveTo(row) {
  current = row;
  noteBox.value = decisionOf(row)[1];
  document.activeElement.blur();
  window.scrollTo(0, 0);
  showCurrent();
  drawAhead();
}

function advanceTo(row) {
  if (current !== undefined) visited.push(current);
  moveTo(row);
}

async function save(row, [label, note], seen) {
  const reply = await ask(`decisions/${row}`, {
    method: "PUT",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ label, note, seen }),
  });
  const isNoteUntouched = noteBox.value === decisionOf(current)[1];
  decisions = reply.decisions ?? decisions;
  if (isNoteUntouched) noteBox.value = decisionOf(current)[1];
  refreshList();
  if (reply.error) throw new Error(reply.error, { cause: reply.decisions && "conflict" });
}

async function decide(label, note = noteBox.value) {
  const [row, before] = [current, decisionOf(current)];
  await save(row, [label, note], before);
  undoable.push({ row, before, after: decisionOf(row) });
  noteBox.value = decisionOf(row)[1];
  say(`Saved. ${columns.name[row]}: ${decisionOf(row).filter(Boolean).join("; ") || "nothing decided"}`);
}

const hasNewNote = () => current !== undefined && noteBox.value !== decisionOf(current)[1];

async function keepNote() {
  if (hasNewNote()) await decide(decisionOf(current)[0]);
}

async function leaveFor(row) {
  await keepNote();
  advanceTo(row);
}

const ACTIONS = {
  skip: () => leaveFor(following(current)[0]),
  clear: () => decide("", ""),
  async back() {
    await keepNote();
    moveTo(visited.pop());
  },
  async undo() {
    await keepNote();
    const { row, before, after } = undoable.at(-1);
    try {
      await save(row, before, after);
    } catch (error) {
      // What was changed elsewhere since is no longer this page's to undo.
      if (error.cause === "conflict") moveTo(undoable.pop().row);
      throw error;
    }
    moveTo(undoable.pop().row);
    say(`Undone. ${columns.name[row]} is as it was.`);
  },
};

// Keys pressed during a save are dropped: they would label a source not yet seen.
async function act(action) {
  if (isSaving) return;
  isSaving = noteBox.readOnly = true;
  say("");
  try {
    await action();
  } catch (error) {
    say(`Not saved: ${error.message}`, true);
  }
  isSaving = noteBox.readOnly = false;
  showCurrent();
}

for (const [id, action] of Object.entries(ACTIONS)) document.getElementById(id).onclick = () => act(action);
for (const button of labelButtons) {
  button.onclick = () => act(async () => {
    await decide(button.value);
    advanceTo(following(current)[0]);
  });
}

const KEYS = { s: "skip", arrowright: "skip", arrowleft: "back", u: "undo", c: "clear" };

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select")) {
    if (!["enter", "escape"].includes(key)) return;
    event.target.blur();
    if (event.target === noteBox) act(keepNote);
  } else if (key === "n") {
    event.preventDefault();
    noteBox.focus();
  } else if (stage.getBoundingClientRect().bottom > 0) { // never label what is out of sight
    (Object.hasOwn(KEYS, key) ? document.getElementById(KEYS[key]) : labelButtons[key - 1])?.click();
  }
});
window.addEventListener("beforeunload", (event) => (isSaving || hasNewNote()) && event.preventDefault());

const refreshList = sourceList({
  filters: [
    ...FILTERS,
    ["To label", (row) => data.reviewable[row] && isOpen(row)],
    ["Labelled", (row) => !isOpen(row)],
    ["Corrected", (row) => !isOpen(row) && decisionOf(row)[0] !== columns.label[row]],
    ["With a note", (row) => decisionOf(row)[1]],
  ],
  sorts: SORTS,
  show: listedCard,
  extraText: (row) => decisionOf(row)[1],
});
moveTo(following(undefined)[0]);
