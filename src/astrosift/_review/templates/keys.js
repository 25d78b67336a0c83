// Keys and clicks, of which none may label a source that the user is not looking at.

const DOUBLE_TAP = 400; // ms
const FINGER = 40; // px
const KEYS = { s: "skip", arrowright: "forward", arrowleft: "back", u: "undo", c: "clear" };
let lastTap; // on a button that acts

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

// The first of two taps may change what lies under the finger, so the second reaches nothing.
// A click that a key made has no detail, and a second tap need not count as a second click.
document.addEventListener("click", (event) => {
  const { detail, target, x, y } = event;
  const isNear = detail && lastTap && Math.hypot(x - lastTap.x, y - lastTap.y) < FINGER;
  if (isNear && (detail > 1 || performance.now() - Math.max(lastTap.time, shownAt) < DOUBLE_TAP)) {
    event.preventDefault();
    event.stopPropagation();
    isBrowsing = false;
  } else {
    lastTap = detail && target.closest(".desk button, .opener") && { x, y, time: performance.now() };
  }
}, { capture: true });

function onClick(button, action, { changesShown = false } = {}) {
  button.onclick = () => {
    if (!changesShown) return act(action);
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
