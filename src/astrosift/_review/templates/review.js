{% for part in ["queue", "drawings", "saving", "desk", "keys"] %}
{% include part ~ ".js" %}

{% endfor %}
heed(data);
const givenLabel = ownLabel;
ownLabel = (row) => labelOf(row) || givenLabel(row);
addedColumns.push(["your_label", labelOf], ["your_note", noteOf]);

const refreshList = sourceList({
  filters: [
    ...FILTERS,
    ["To label", (row) => data.drawable[row] && isOpen(row)],
    ["Labelled", labelOf],
    ...[...data.choices].reverse().map((name) => [`your label: ${name}`, (row) => labelOf(row) === name]),
    ["Corrected", (row) => labelOf(row) && labelOf(row) !== columns.label[row]],
    ["With a note", noteOf],
  ],
  sorts: SORTS,
  show: listedCard,
  extraText: (row) => decisionOf(row).join("\n"),
});
goTo(inQueue(openAfter(undefined)[0]));
