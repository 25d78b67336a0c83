// The orders and filters that a list offers.

const MOST_CHOICES = 40;
const collator = new Intl.Collator(undefined, { numeric: true });
const distinct = (values) => [...new Set(values)].filter((value) => !isEmpty(value)).sort(collator.compare);

// Rows without a value come last in either direction.
const byValue = (valueOf, sign) => () => {
  const values = everyRow.map(valueOf);
  return [...data.ranked].sort((a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]));
};

const SORTS = [
  ...(data.isSearch ? [["Strongest first", () => data.ranked]] : []),
  ...classes.map((name, k) => [`P(${name}), highest first`, byValue((row) => data.probabilities[k][row], -1)]).reverse(),
  ...(classes.length ? [["Most uncertain first", () => data.doubtful]] : []),
  ["Input order", () => everyRow],
  ["Name", () => [...everyRow].sort((a, b) => collator.compare(columns.name[a], columns.name[b]))],
  ...[
    ["RA", (row) => data.ra[row]],
    ["Dec", (row) => data.dec[row]],
    ...listedFacts.filter((fact) => fact.isNumeric).map((fact) => [factTitle(fact), (row) => numberIn(fact, row)]),
  ]
    .filter(([, valueOf]) => everyRow.some((row) => valueOf(row) !== null))
    .flatMap(([title, valueOf]) => [
      [`${title}, lowest first`, byValue(valueOf, 1)],
      [`${title}, highest first`, byValue(valueOf, -1)],
    ]),
];

const eachOf = (values, titleOf) => distinct(values).map((value) => [titleOf(value), (row) => values[row] === value]);
const isUncertain = (row) => columns.label[row] && data.probabilities.every((p) => p[row] < 0.9);
const PICTURED = ["With pictures", (row) => data.pictures[row]?.some((panel) => panel.src)];
const FILTERS = [
  ["All", () => true],
  ...[...classes].reverse().map((name) => [name, (row) => columns.label[row] === name]),
  ...(classes.length ? [["Uncertain, P < 0.9", isUncertain]] : []),
  ...eachOf(columns.status.map((status, row) => (columns.label[row] ? "" : status)), spaced),
  ...eachOf(ourValues("known"), (answer) => `match: ${answer}`),
  ...eachOf(columns.cause ?? [], (cause) => `cause: ${cause}`),
];

// Any of these can be filtered by, as well and at once.
const FILTERED_COLUMNS = new Map([
  ...["cause", "views", "true_label"].filter((name) => columns[name]).map((name) => ({ name, values: columns[name] })),
  ...data.evidence.map(({ view, probabilities }) => (
    { name: `p_${classes.at(-1)}_${view}`, values: probabilities.at(-1), isNumeric: true })),
  ...data.facts,
].filter(({ values }) => values.some((value) => !isEmpty(value))).map((column) => [column.name, column]));

// Conditions are keys of the address, such as "min:size" and "is:cause". Of a key's values, any may hold.
const CONDITIONS = {
  is: (column, row, wanted) => column.values[row] === wanted,
  has: (column, row, wanted) => wanted.split("|").map(searchable).some((one) => one && searchable(column.values[row]).includes(one)),
  min: (column, row, wanted) => (numberIn(column, row) ?? NaN) >= Number(wanted),
  max: (column, row, wanted) => (numberIn(column, row) ?? NaN) <= Number(wanted),
};

function conditionsIn(state) {
  return [...new Set(state.keys())].flatMap((key) => {
    const [, kind, name] = key.match(/^(is|has|min|max):(.*)$/s) ?? [];
    const column = FILTERED_COLUMNS.get(name);
    const isSuited = column && ["min", "max"].includes(kind) === Boolean(column.isNumeric);
    return isSuited ? [(row) => state.getAll(key).some((wanted) => CONDITIONS[kind](column, row, wanted))] : [];
  });
}

// The controls of one column's conditions. Each is named after its key in the address.
function columnFilter(column, remove) {
  const { name, values } = column;
  const input = (kind, type, placeholder) => element("input", {
    name: `${kind}:${name}`, type, step: "any", placeholder, ariaLabel: `${name} ${placeholder}`, autocomplete: "off",
  });
  const choices = column.isNumeric ? [] : distinct(values);
  let controls = input("has", "search", "has this | or that");
  if (column.isNumeric) controls = [input("min", "number", "at least"), input("max", "number", "at most")];
  else if (choices.length <= MOST_CHOICES) {
    controls = choices.map((choice) => element("label", {},
      element("input", { type: "checkbox", name: `is:${name}`, value: choice, autocomplete: "off" }),
      `${choice} (${formatCount(values.filter((value) => value === choice).length)})`));
  }
  return element("div", { className: "condition", role: "group", ariaLabel: name },
    element("span", {}, column.unit ? `${name} (${column.unit})` : name),
    controls,
    element("button", { onclick: remove, ariaLabel: `Remove the filter on ${name}` }, "×"));
}
