const disputed = new Set(data.disputed);
const disputedFirst = () => [...data.disputed, ...data.ranked.filter((row) => !disputed.has(row))];

sourceList({
  filters: [
    ...FILTERS,
    ["Disputed", (row) => disputed.has(row)],
    ["Counted", (row) => columns.counted[row]],
    ...eachOf(columns.true_label, (name) => `catalogue: ${name}`),
    PICTURED,
  ],
  sorts: [["Disputed first", disputedFirst], ...SORTS],
  show: embeddedCard,
  initialFilter: disputed.size ? "Disputed" : "All",
});
