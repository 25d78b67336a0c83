// Changing decisions. The page changes only once the server has the decision on disk.

const SAVING_WAIT = 15_000; // ms; longer than the server waits for another review's lock
const undoable = [];
const drafts = new Map(); // by row: unsaved text, and the note that it was typed over
let unconfirmed = {}; // a change whose request failed, though it may have taken effect

async function ask(address, options, wait) {
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), wait);
  try {
    return await (await fetch(address, { ...options, signal: waiting.signal })).json();
  } catch {
    return { error: "astrosift review does not answer. Is it still running?", isUnanswered: true, isLate: waiting.signal.aborted };
  } finally {
    clearTimeout(timer);
  }
}

function heed({ decisions: latest = decisions, notices = [] }) {
  decisions = latest;
  if (notices.length) byId("news").replaceChildren(...notices.map((text) => element("p", { className: "notice" }, text)));
}

// A change takes effect only once, so one whose answer is late is sent until there is one.
async function send(address, change, advice) {
  say("Saving…");
  const options = { method: "PUT", headers: { "Content-Type": "application/json" }, body: JSON.stringify(change) };
  let reply;
  while ((reply = await ask(address, options, SAVING_WAIT)).isLate) say("Still saving: astrosift review is slow to answer.", true);
  heed(reply);
  refreshList();
  if (reply.error && reply.decisions) throw new Error(`${reply.error} ${advice}`, { cause: "conflict" });
  if (reply.error) throw new Error(reply.error, { cause: reply.isUnanswered && "silence" });
}

// Other tabs may have decided since this one last saved.
beforeExport = async () => {
  const reply = await ask("decisions/", {}, SAVING_WAIT);
  heed(reply);
  refreshList();
  showCurrent();
  return reply.error ? `Labels from other tabs may be missing: ${reply.error}` : "";
};

// A draft that was typed over another note than the one now on disk is saved only on request.
const isContested = (row) => drafts.has(row) && drafts.get(row).over !== noteOf(row);
const noteToKeep = (row) => (drafts.has(row) && !isContested(row) ? drafts.get(row).text : noteOf(row));
const isSame = (one, other) => one.every((part, k) => part === other[k]);

async function decide(label, note) {
  const [stop, row] = [trail[at], current()];
  const seen = decisionOf(row);
  const key = unconfirmed.row === row ? unconfirmed.key : String(Math.random());
  unconfirmed = { row, key };
  const advice = drafts.has(row)
    ? "Your note is kept in its box: there, Enter saves it and Esc discards it."
    : "Choose again to replace it.";
  await send(`decisions/${row}`, { label, note, seen, key }, advice);
  unconfirmed = {};
  undoable.push({ stop, key });
  const draft = drafts.get(row);
  if (draft?.text === note) drafts.delete(row);
  else if (draft?.over === seen[1]) draft.over = noteOf(row); // it was typed during this save
  say(`Saved. ${columns.name[row]}: ${decisionOf(row).filter(Boolean).join("; ") || "nothing decided"}`);
}

async function saveDraft({ evenIfContested = false } = {}) {
  const row = current();
  const note = evenIfContested ? drafts.get(row)?.text ?? noteOf(row) : noteToKeep(row);
  if (note !== noteOf(row)) await decide(labelOf(row), note);
}

async function undo() {
  await saveDraft();
  const change = undoable.at(-1);
  if (!change) return;
  const { row } = change.stop;
  const before = decisionOf(row);
  try {
    await send(`undo/${row}`, { key: change.key, seen: change.seen }, "Press U again to undo it all the same.");
  } catch (error) {
    if (error.cause === "conflict") {
      goTo(change.stop);
      change.seen = decisionOf(row);
    }
    throw error;
  }
  undoable.pop();
  goTo(change.stop);
  say(isSame(before, decisionOf(row))
    ? `Nothing to undo: ${columns.name[row]} had this decision already, so it stays.`
    : `Undone. ${columns.name[row]} is as it was.`);
}

// Leaving a source whose undoing met a conflict accepts the other decision.
function dropContestedUndo() {
  if (undoable.at(-1)?.seen && undoable.at(-1).stop.row !== current()) undoable.pop();
}
