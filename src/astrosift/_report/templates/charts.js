// The shortlist as finder charts, one source to a printed page.

const MOST_CHARTS = 200;
const MOST_CHART_FACTS = 18; // more would spill onto a second page

// The review has to ask for pictures, and so replaces these.
const chartPictures = { atHand: (row) => data.pictures[row], fetch: async () => {} };

function chartPicture(row) {
  const panels = chartPictures.atHand(row);
  const panel = panels?.find((one) => one.finder && one.src) ?? panels?.find((one) => one.sky);
  if (!panel) {
    const isLeftOut = !panels && data.pictures && Object.values(data.pictures).some((all) => all.some((one) => one.sky));
    return element("p", { className: "notice" }, isLeftOut
      ? "This report has no picture of this source. astrosift review prints a chart of any source that has one."
      : "There is no picture of the sky around this source.");
  }
  const field = panel.sky.arcsec ? `field ${panel.size.map((side) => angle(side * panel.sky.arcsec)).join(" × ")}` : "scale unknown";
  const figure = element("figure", {}, picture(panel, row), element("figcaption", {}, `${skyCaption(panel)}; ${field}; negative`));
  figure.style.setProperty("--shape", panel.size[0] / panel.size[1]);
  return figure;
}

function chart(row) {
  const [label, k] = [columns.label[row], classes.length - 1];
  const answer = label ? `${label}, P(${classes[k]}) ${probability(data.probabilities[k][row])}, rank ${ranks.get(row)}` : spaced(columns.status[row]);
  const entries = [
    ...addedColumns.map(([name, valueOf]) => [name, valueOf(row)]),
    ...[true, false].flatMap((isOwn) => listedFacts
      .filter((fact) => fact.isOwn === isOwn && !isEmpty(fact.values[row]) && !isSurvey(fact))
      .sort((one, other) => one.isNumeric - other.isNumeric) // a status or a remark before photometry
      .slice(0, MOST_CHART_FACTS / 2)
      .map((fact) => [factTitle(fact), factValue(fact, row)])),
  ].filter(([, value]) => value);
  return element("article", { className: "chart" },
    element("header", {}, element("h2", {}, columns.name[row]), element("span", {}, answer)),
    element("p", { className: "place" }, hasPosition(row) ? `${sexagesimal(row).join("  ")}   (ICRS ${degrees(row)})` : "No position is known."),
    chartPicture(row),
    definitions(entries),
    byId("simulated") && element("p", {}, "Simulated data."));
}

function showCharts(rows) {
  byId("charts").replaceChildren(...rows.map(chart));
  byId("preview").hidden = !rows.length;
  document.body.classList.toggle("previewing", rows.length > 0);
}

const isPreviewing = () => !byId("preview").hidden;

byId("print").onclick = async () => {
  const rows = shortlist();
  if (rows.length > MOST_CHARTS) return describeShortlist(`At most ${MOST_CHARTS} charts are printed at once: tick some, or take the top ones.`);
  for (const [k, row] of rows.entries()) {
    describeShortlist(`Drawing ${k + 1} of ${rows.length}…`);
    await chartPictures.fetch(row);
  }
  describeShortlist();
  showCharts(rows);
  window.scrollTo(0, 0);
  await Promise.allSettled([...byId("charts").querySelectorAll("img")].map((image) => image.decode()));
  window.print();
};
byId("print-again").onclick = () => window.print();
byId("leave-preview").onclick = () => {
  showCharts([]);
  byId("print").focus();
};

// The browser's own Print gives charts too, once sources are ticked.
window.addEventListener("beforeprint", () => {
  if (isPreviewing() || !ticked.size || ticked.size > MOST_CHARTS) return;
  showCharts(shortlist());
  window.addEventListener("afterprint", () => showCharts([]), { once: true });
});
