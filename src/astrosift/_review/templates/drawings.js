// Pictures, which the server draws on demand and a little ahead.

const DRAWN_AHEAD = 2;
const DRAWING_WAIT = 180_000; // ms; an archive may be slow
const drawings = new Map();
let isDrawing = false;

const hasFailed = (row) => drawings.get(row)?.some((panel) => !panel.src && !panel.settled);

async function fetchDrawing(row) {
  const reply = await ask(`pictures/${row}`, {}, DRAWING_WAIT);
  drawings.set(row, reply.panels ?? [{ problem: `No pictures: ${reply.error}` }]);
  if (drawings.size > 2 * MOST_CHARTS) drawings.delete(drawings.keys().next().value);
}

// One request at a time, so that pictures never hold up a decision.
async function drawAhead() {
  const wanted = [current(), nextOpen().row, ...openAfter(trail[at].place).slice(0, DRAWN_AHEAD)];
  const row = wanted.find((one) => one !== undefined && !drawings.has(one));
  if (!data.hasPictures || isDrawing || row === undefined) return;
  isDrawing = true;
  await fetchDrawing(row);
  isDrawing = false;
  if (row === current()) showCurrent();
  drawAhead();
}

function drawAgainIfFailed(row) {
  if (hasFailed(row)) drawings.delete(row);
  showCurrent();
  drawAhead();
}

chartPictures.atHand = (row) => drawings.get(row);
chartPictures.fetch = async (row) => {
  if (data.hasPictures && !drawings.get(row)?.some((panel) => panel.src)) await fetchDrawing(row);
};
