// Which source is shown. A stop has a row, which is undefined at the end of the queue, and
// the place in the queue, which a source opened from the list leaves as it was.

const NOTHING = ["", ""];
const queue = data.doubtful.filter((row) => data.drawable[row]);
const trail = []; // the stops so far, for the arrow keys
let at = -1;
let decisions = {}; // each decided row's [label, note]

const decisionOf = (row) => decisions[row] ?? NOTHING;
const labelOf = (row) => decisionOf(row)[0];
const noteOf = (row) => decisionOf(row)[1];
const isOpen = (row) => !(data.choices.length ? labelOf(row) : noteOf(row));
const openAfter = (row) => queue.slice(queue.indexOf(row) + 1).filter(isOpen);
const inQueue = (row) => ({ row, place: row });
const current = () => trail[at].row;

function nextOpen() {
  const { row, place } = trail[at];
  const isReturning = row !== place && (place === undefined || isOpen(place));
  return inQueue(isReturning ? place : openAfter(place)[0]);
}

// The arrows retrace the trail. Beyond its ends they step through the queue, labelled or not.
function neighbour(step) {
  const { row, place } = trail[at];
  if (trail[at + step]) return trail[at + step];
  if (row !== place) return inQueue(place);
  const index = (row === undefined ? queue.length : queue.indexOf(row)) + step;
  return index < 0 ? null : inQueue(queue[index % (queue.length + 1)]);
}

function stepTo(step) {
  const stop = neighbour(step);
  if (!stop) return;
  if (at + step < 0) trail.unshift(stop);
  else trail[at += step] = stop;
  arrive();
}

function goTo(stop) {
  if (at < 0 || stop.row !== current()) trail.splice(++at, Infinity, stop);
  arrive();
}
