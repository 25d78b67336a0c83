// The shortlist: the ticked sources or, if there are none, all that are listed.

const STORE = `astrosift ticks ${data.key}`;
const FORMULA = /^('*\s*[=+\-@#`]|'*[\t\r])/; // as astrosift's own CSV files guard text
const SIGNED_NUMBER = /^[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

// Some browsers give a local file no storage.
function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

// A tab keeps its own ticks, and the browser remembers the latest for other tabs and days.
const storedTicks = (storage) => new Set(stored(() => JSON.parse(window[storage].getItem(STORE))));
const storeTicks = (storage) => stored(() => window[storage].setItem(STORE, JSON.stringify([...ticked])));
const ticksSetAside = () => [...storedTicks("localStorage")].filter((row) => !ticked.has(row));
let ticked = storedTicks("sessionStorage");
let listedRows = [];
let orderedRows = () => everyRow;
const TICKED = ["Ticked", (row) => ticked.has(row)];

// A bookmarked list is what its address says, so earlier ticks are only offered there.
function takeUpTicks(address) {
  ticked = address.size && address.get("show") !== TICKED[0] ? new Set() : storedTicks("localStorage");
  storeTicks("sessionStorage");
}

// Ticked sources that a filter hides follow those that it shows.
function shortlist() {
  if (!ticked.size) return listedRows;
  return [...new Set([...listedRows, ...orderedRows()])].filter((row) => ticked.has(row));
}

function offerShortlist(listed, ordered) {
  [listedRows, orderedRows] = [listed, ordered];
  describeShortlist();
}

function describeShortlist(done = "") {
  const rows = shortlist();
  const unplaced = rows.filter((row) => !hasPosition(row)).length;
  const what = ticked.size ? `${counted(rows.length, "ticked source")}.` : `${counted(rows.length, "source")} listed below, until you tick some.`;
  byId("shortlisted").textContent = `${what} ${done}`;
  byId("unplaced").textContent = unplaced ? `${formatCount(unplaced)} of them ${unplaced === 1 ? "has" : "have"} no position.` : "";
  for (const id of ["download", "copy", "print"]) byId(id).disabled = !rows.length;
  byId("tick-all").disabled = listedRows.every((row) => ticked.has(row));
  byId("untick").disabled = !ticked.size;
  byId("retick").hidden = !ticksSetAside().length;
  byId("retick").textContent = `Add ${counted(ticksSetAside().length, "earlier tick")}`;
  byId("filter").querySelector("[value=Ticked]").text = `Ticked (${formatCount(ticked.size)})`;
  for (const box of document.querySelectorAll(".tick")) box.checked = ticked.has(Number(box.value));
}

function tick(rows, isTicked) {
  for (const row of rows) ticked[isTicked ? "add" : "delete"](row);
  ["sessionStorage", "localStorage"].forEach(storeTicks);
  describeShortlist();
}

function withTick(node, row) {
  node.querySelector("header").prepend(element("input", {
    type: "checkbox",
    className: "tick",
    value: row,
    checked: ticked.has(row),
    ariaLabel: `Shortlist ${columns.name[row]}`,
    onchange: ({ target }) => tick([row], target.checked),
  }));
  return node;
}

// The review adds the user's labels, and brings them up to date first, which may give a warning.
const addedColumns = [];
let beforeExport = async () => "";

function shortlistCells(rows) {
  const guarded = (value) => {
    const text = String(value ?? "");
    return FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;
  };
  const text = (values) => (row) => guarded(values?.[row]);
  const ifFilled = (...some) => some.filter(([, cellOf]) => rows.some(cellOf));
  const named = (...names) => names.map((name) => [name, text(columns[name])]);
  // Laid out as results are, so that astrosift takes none of its own answers for the user's values.
  const table = [
    ["name", text(columns.name)],
    ["ra", text(data.ra)],
    ["dec", text(data.dec)],
    ["ra_hms", (row) => sexagesimal(row)[0]],
    ["dec_dms", (row) => sexagesimal(row)[1]],
    ...ifFilled(["rank", (row) => guarded(ranks.get(row))]),
    ...named("status", "label"),
    ...classes.map((name, k) => [`p_${name}`, text(data.probabilities[k])]),
    ...named("reason", "cause", "notes"),
    ...ifFilled(
      ...addedColumns.map(([name, valueOf]) => [name, (row) => guarded(valueOf(row))]),
      ...data.evidence.flatMap(({ view, probabilities }) => classes.map((name, k) => [`p_${name}_${view}`, text(probabilities[k])])),
      ...named("views", "true_label", "path"),
      ["counted", (row) => columns.counted && (columns.counted[row] ? "True" : "False")],
    ),
  ];
  for (const fact of data.facts) {
    let heading = fact.name;
    while (table.some(([taken]) => taken.toLowerCase() === heading.toLowerCase()) && fact.isOwn) heading += "_given";
    table.push([heading, text(fact.values)]);
  }
  return [table.map(([heading]) => guarded(heading)), ...rows.map((row) => table.map(([, cellOf]) => cellOf(row)))];
}

function shortlistText(separator) {
  const quoted = (cell) => (/[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return shortlistCells(shortlist()).map((cells) => `${cells.map(quoted).join(separator)}\r\n`).join("");
}

byId("tick-all").onclick = () => tick(listedRows, true);
byId("untick").onclick = () => tick([...ticked], false);
byId("retick").onclick = () => tick(ticksSetAside(), true);
byId("download").onclick = async () => {
  describeShortlist(await beforeExport());
  const href = URL.createObjectURL(new Blob([shortlistText(",")], { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: "shortlist.csv" }).click();
};
// With tabs, a spreadsheet pastes it as columns.
byId("copy").onclick = async () => {
  const warning = await beforeExport();
  try {
    await navigator.clipboard.writeText(shortlistText("\t"));
    describeShortlist(`Copied. ${warning}`);
  } catch {
    describeShortlist("This browser allows no copying; download it instead.");
  }
};
window.addEventListener("storage", () => describeShortlist());
