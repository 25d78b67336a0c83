// The results, and small helpers. Users' text enters the page only as text nodes and attribute values.

const data = JSON.parse(document.getElementById("content").textContent);
const { classes, columns } = data;
const facts = new Map(data.facts.map((fact) => [fact.name, fact]));
const everyRow = [...columns.name.keys()];
const ranks = new Map(data.ranked.filter((row) => data.isSearch || columns.label[row]).map((row, k) => [row, k + 1]));

// A source that was given by name has no position in the results, but its survey looked one up.
for (const [row, panels] of Object.entries(data.pictures ?? {})) {
  const position = panels.find((panel) => panel.sky?.position)?.sky.position;
  if (position && data.ra[row] === null) [data.ra[row], data.dec[row]] = position;
}

const byId = (id) => document.getElementById(id);
const spaced = (name) => name.replaceAll("_", " ");
const formatCount = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const isEmpty = (value) => value === null || value === "";
const factTitle = (fact) => (fact.isOwn ? fact.name : spaced(fact.name));
const numberIn = (fact, row) => (isEmpty(fact.values[row]) ? null : Number(fact.values[row]));
const ourValues = (name) => (facts.get(name)?.isOwn === false ? facts.get(name).values : []);
const hasPosition = (row) => data.ra[row] !== null && data.dec[row] !== null;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child));
  return node;
}

// What covers the page is a step of the browser's history, so that Back closes it.
function openOverlay(close) {
  history.pushState({ isOverlay: true }, "");
  window.addEventListener("popstate", close, { once: true });
}

function closeOverlay() {
  if (!history.state?.isOverlay) return;
  history.replaceState({}, ""); // a second click must not go back again
  history.back();
}

function degrees(row) {
  const [ra, dec] = [data.ra[row], data.dec[row]];
  return hasPosition(row) ? `${ra.toFixed(5)} ${dec < 0 ? "-" : "+"}${Math.abs(dec).toFixed(5)}` : "";
}

// Rounding comes first, so that no position reads 60 seconds or 24 hours.
function sixties(value, decimals, turn) {
  const perSecond = 10 ** decimals;
  const seconds = (Math.round(value * 3600 * perSecond) % (turn * 3600 * perSecond)) / perSecond;
  const whole = (part) => String(Math.floor(part)).padStart(2, "0");
  return `${whole(seconds / 3600)}:${whole((seconds / 60) % 60)}:${(seconds % 60).toFixed(decimals).padStart(3 + decimals, "0")}`;
}

function sexagesimal(row) {
  if (!hasPosition(row)) return ["", ""];
  const dec = data.dec[row];
  return [sixties(data.ra[row] / 15, 3, 24), (dec < 0 ? "-" : "+") + sixties(Math.abs(dec), 2, 360)];
}
