// The shortlist as finder charts, one source to a printed page.

const MOST_CHARTS = 200;
const MOST_CHART_FACTS = 18; // more would spill onto a second page

// The review has to ask for pictures, and has labels of its own, and so replaces these.
const chartPictures = { atHand: (row) => data.pictures[row], fetch: async () => {} };
let ownLabel = (row) => columns.true_label?.[row] || data.facts.find(({ name }) => /^label_given$/i.test(name))?.values[row];

function chartPanel(row) {
  const panels = chartPictures.atHand(row);
  return panels?.find((one) => one.finder && one.src) ?? panels?.find((one) => one.sky);
}

function whyUncharted(row) {
  const panels = chartPictures.atHand(row);
  const fault = panels?.find((one) => one.problem && !one.settled);
  if (fault) return "the picture could not be drawn";
  if (panels || !data.drawable[row]) return "the run had no image of the sky";
  if (!data.pictures) return "the review has not drawn the pictures";
  return data.isAbridged ? "this report has no room for the pictures; try astrosift review" : "the run had no image of the sky";
}

function describeUncharted(rows) {
  const reasons = rows.filter((row) => !chartPanel(row)).map(whyUncharted);
  const parts = distinct(reasons).map((why) => `for ${formatCount(reasons.filter((one) => one === why).length)}, ${why}`);
  return reasons.length ? `Left out of the charts, for lack of a picture: ${counted(reasons.length, "source")} (${parts.join("; ")}).` : "";
}

function chartPicture(row) {
  const panel = chartPanel(row);
  const field = panel.sky.arcsec ? `field ${panel.size.map((side) => angle(side * panel.sky.arcsec)).join(" × ")}` : "scale unknown";
  const figure = element("figure", {}, picture(panel, row), element("figcaption", {}, `${skyCaption(panel)}; ${field}; negative`));
  figure.style.setProperty("--shape", panel.size[0] / panel.size[1]);
  return figure;
}

function chart(row) {
  const [label, k] = [columns.label[row], classes.length - 1];
  const answer = label ? `${label}, P(${classes[k]}) ${probability(data.probabilities[k][row])}, rank ${ranks.get(row)}` : "no class";
  const heading = ownLabel(row) ? [element("b", {}, `your label: ${ownLabel(row)}`), ` (model: ${answer})`] : answer;
  const entries = [
    ...addedColumns.map(([name, valueOf]) => [name, valueOf(row)]),
    ...[true, false].flatMap((isOwn) => listedFacts
      .filter((fact) => fact.isOwn === isOwn && !isEmpty(fact.values[row]) && !isSurvey(fact))
      .sort((one, other) => one.isNumeric - other.isNumeric) // a status or a remark before photometry
      .slice(0, isOwn ? MOST_CHART_FACTS / 2 : Infinity)
      .map((fact) => [factTitle(fact), factValue(fact, row)])),
  ].filter(([, value]) => value).slice(0, MOST_CHART_FACTS);
  return element("article", { className: "chart" },
    element("header", {}, element("h2", {}, columns.name[row]), element("span", {}, heading)),
    element("p", { className: "place" }, hasPosition(row) ? `${sexagesimal(row).join("  ")}   (ICRS ${degrees(row)})` : "No position is known."),
    chartPicture(row),
    definitions(entries),
    byId("simulated") && element("p", {}, "Simulated data."));
}

function showCharts(rows) {
  const charts = rows.filter(chartPanel).map(chart);
  byId("charts").replaceChildren(...charts);
  byId("uncharted").textContent = describeUncharted(rows);
  byId("preview").hidden = !charts.length;
  document.body.classList.toggle("previewing", charts.length > 0);
}

function leavePreview() {
  showCharts([]);
  byId("print").focus();
}

const isPreviewing = () => !byId("preview").hidden;

byId("print").onclick = async () => {
  const warning = await beforeExport();
  const rows = shortlist();
  if (rows.length > MOST_CHARTS) return describeShortlist(`At most ${MOST_CHARTS} charts are printed at once: tick some, or take the top ones.`);
  for (const [k, row] of rows.entries()) {
    describeShortlist(`Drawing ${k + 1} of ${rows.length}…`);
    await chartPictures.fetch(row);
  }
  describeShortlist(`${warning} ${describeUncharted(rows)}`);
  showCharts(rows);
  if (!isPreviewing()) return;
  openOverlay(leavePreview);
  window.scrollTo(0, 0);
  await Promise.allSettled([...byId("charts").querySelectorAll("img")].map((image) => image.decode()));
  window.print();
};
byId("print-again").onclick = () => window.print();
byId("leave-preview").onclick = closeOverlay;

// The browser's own Print gives charts too, once sources are ticked.
window.addEventListener("beforeprint", () => {
  if (isPreviewing() || !ticked.size || ticked.size > MOST_CHARTS) return;
  describeShortlist(describeUncharted(shortlist()));
  showCharts(shortlist());
  window.addEventListener("afterprint", () => showCharts([]), { once: true });
});
