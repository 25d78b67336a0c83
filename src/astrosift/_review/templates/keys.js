// Keys and clicks, of which none may label a source that the user is not looking at.

const DOUBLE_TAP = 400; // ms
const KEYS = { s: "skip", arrowright: "forward", arrowleft: "back", u: "undo", c: "clear" };
let lastClicked;

function isInSight() {
  const [box, bar] = [stage, document.querySelector(".desk")].map((node) => node.getBoundingClientRect());
  const visible = Math.min(box.bottom, innerHeight) - Math.max(box.top, bar.bottom, 0);
  return visible >= Math.min(box.height / 2, (innerHeight - bar.height) / 3);
}

function refuseUnseen() {
  byId("unseen").textContent = `Nothing was changed. Keys act on ${columns.name[current()] ?? "the source"} at the top: `
    + "press Esc to go there, or the Review button of another source.";
  byId("unseen").hidden = false;
}

function returnToSource() {
  [isBrowsing, byId("unseen").hidden] = [false, true];
  window.scrollTo(0, 0);
}

// A click that a key made has no detail. A second tap need not count as one.
function onClick(button, action, { changesShown = false } = {}) {
  button.onclick = (event) => {
    const isHasty = event.detail > 1 || (event.detail && button === lastClicked && performance.now() - shownAt < DOUBLE_TAP);
    lastClicked = event.detail ? button : null;
    if (!changesShown) return act(action);
    if (isHasty) return;
    if (!isInSight()) {
      returnToSource();
      return say(`Nothing was changed, since ${columns.name[current()]} was out of sight.`, true);
    }
    noteBox.blur();
    act(onShown(action));
  };
}

for (const button of labelButtons) onClick(button, () => giveLabel(button.value), { changesShown: true });
onClick(byId("clear"), clear, { changesShown: true });
onClick(byId("undo"), undo);
onClick(byId("skip"), leaving(() => goTo(nextOpen())));
onClick(byId("back"), leaving(() => stepTo(-1)));
onClick(byId("forward"), leaving(() => stepTo(1)));

noteBox.oninput = () => {
  const [row, text] = [current(), noteBox.value];
  if (text === noteOf(row)) drafts.delete(row);
  else drafts.set(row, { text, over: drafts.get(row)?.over ?? noteOf(row) });
};

// After the last source there is no box, and the letters that follow would act as keys.
function beginNote() {
  if (current() === undefined) stepTo(-1);
  noteBox.focus();
}

function discardDraft() {
  if (drafts.delete(current())) say("The unsaved note was discarded.");
  showCurrent();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (byId("enlarged").open || isPreviewing()) return;
  const [key, target] = [event.key.toLowerCase(), event.target];
  const button = Object.hasOwn(KEYS, key) ? byId(KEYS[key]) : labelButtons[key - 1];
  if (target.matches("input:not(.tick), select")) {
    if (["enter", "escape"].includes(key)) target.blur();
    if (target === noteBox && key === "enter") act(onShown(finishNote));
    if (target === noteBox && key === "escape") discardDraft();
  } else if (key === "escape") {
    if (!isBrowsing && isInSight()) discardDraft();
    returnToSource();
  } else if (button || key === "n") {
    event.preventDefault();
    if (isBrowsing || !isInSight()) refuseUnseen();
    else if (button) button.click();
    else beginNote();
  }
});

for (const type of ["pointerdown", "input"]) {
  document.addEventListener(type, ({ target }) => {
    if (target.closest("#sources, #review")) isBrowsing = Boolean(target.closest("#sources"));
    byId("unseen").hidden = true;
  });
}
window.addEventListener("scroll", () => scrollY === 0 && !byId("sources").contains(document.activeElement) && returnToSource());
window.addEventListener("beforeunload", (event) => (isBusy || drafts.size) && event.preventDefault());
