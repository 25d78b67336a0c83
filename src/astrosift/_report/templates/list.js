// Searching, filtering and sorting. Only one page of cards exists at a time.

const PAGE_SIZE = 25;
const everyRow = [...columns.name.keys()];
const collator = new Intl.Collator(undefined, { numeric: true });
const formatCount = (count) => count.toLocaleString("en");

// Rows without a value come last in either direction.
const byValue = (values, sign) => () =>
  [...data.ranked].sort((a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]));

const SORTS = [
  [`P(${classes.at(-1)}), highest first`, () => data.ranked],
  ...classes.slice(0, -1).map((name, k) => [`P(${name}), highest first`, byValue(data.probabilities[k], -1)]),
  ["Most uncertain first", () => data.doubtful],
  ["Name", () => [...everyRow].sort((a, b) => collator.compare(columns.name[a], columns.name[b]))],
  ["Input order", () => everyRow],
  ...Object.entries({ RA: data.ra }).concat(
    factNames.filter((name) => "unit" in facts[name]).map((name) => [factTitle(name), facts[name].values]),
  )
    .filter(([, values]) => values.some((value) => value !== null))
    .flatMap(([title, values]) => [
      [`${title}, lowest first`, byValue(values, 1)],
      [`${title}, highest first`, byValue(values, -1)],
    ]),
];

const isUncertain = (row) => columns.label[row] && data.probabilities.every((p) => p[row] < 0.9);
const PICTURED = ["With pictures", (row) => row in data.pictures];
const FILTERS = [
  ["All", () => true],
  ...[...classes].reverse().map((name) => [name, (row) => columns.label[row] === name]),
  ["Uncertain, P < 0.9", isUncertain],
  ...[...new Set(columns.status)]
    .filter((status) => status !== "ok")
    .map((status) => [spaced(status), (row) => columns.status[row] === status]),
];

// "ngc40" finds "NGC 40".
const searchable = (text) => text.toLowerCase().replace(/\s+/g, "");

function sourceList({ filters, sorts, show, initialFilter = "All", extraText = () => "" }) {
  const [search, filter, sort, list] = ["search", "filter", "sort", "rows"].map((id) => document.getElementById(id));
  const wording = [
    columns.name, columns.label, columns.reason, columns.notes,
    ...Object.values(facts).filter((fact) => !("unit" in fact)).map((fact) => fact.values),
  ];
  const texts = everyRow.map((row) => wording.map((values) => searchable(values?.[row] ?? "")).join("\n"));
  let page = 0;

  function pager(count, pages) {
    const button = (text, to) => element("button", {
      disabled: to < 0 || to >= pages || to === page,
      onclick() {
        page = to;
        refresh();
        document.getElementById("sources").scrollIntoView();
      },
    }, text);
    const range = `${formatCount(page * PAGE_SIZE + 1)}–${formatCount(Math.min((page + 1) * PAGE_SIZE, count))}`;
    return [
      element("span", { role: "status" }, count ? `${range} of ${formatCount(count)}` : "No source matches."),
      ...(pages > 1
        ? [button("First", 0), button("Previous", page - 1), button("Next", page + 1), button("Last", pages - 1)]
        : []),
    ];
  }

  function refresh() {
    filters.forEach(([title, passes], k) => {
      filter.options[k].text = `${title} (${formatCount(everyRow.filter(passes).length)})`;
    });
    const query = searchable(search.value);
    const rows = sorts[sort.selectedIndex][1]()
      .filter(filters[filter.selectedIndex][1])
      .filter((row) => !query || texts[row].includes(query) || searchable(extraText(row)).includes(query));
    const pages = Math.ceil(rows.length / PAGE_SIZE);
    page = Math.max(Math.min(page, pages - 1), 0);
    list.replaceChildren(...rows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map((row) => show(row)));
    const [above, below] = document.querySelectorAll(".pager");
    above.replaceChildren(...pager(rows.length, pages));
    below.replaceChildren(...(pages > 1 ? pager(rows.length, pages) : []));
  }

  filter.append(...filters.map(([title]) => new Option(title, title, false, title === initialFilter)));
  sort.append(...sorts.map(([title]) => new Option(title, title)));
  search.oninput = filter.onchange = sort.onchange = () => {
    page = 0;
    refresh();
  };
  refresh();
  return refresh;
}
