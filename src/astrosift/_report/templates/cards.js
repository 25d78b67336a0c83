// One source's card.

const OWN_SHOWN = 8;

function probability(p) {
  if (p > 0.999) return "> 0.999";
  return p < 0.001 ? "< 0.001" : p.toFixed(3);
}

// Colours count back from the last class, so the class sought is always the first.
function coloured(node, label) {
  const all = data.choices ?? classes;
  if (all.includes(label)) node.dataset.class = all.length - 1 - all.indexOf(label);
  return node;
}

function badge(label, text = label) {
  return coloured(element("span", { className: "badge" }, text), label);
}

function meter(title, p, label) {
  const fill = element("i");
  fill.style.width = `${100 * p}%`;
  return coloured(
    element("div", { className: "meter" },
      element("span", {}, title), element("div", {}, fill), element("span", {}, probability(p))),
    label,
  );
}

function overall(row) {
  if (!columns.label[row]) return null;
  const shown = classes.length === 2 ? [1] : [...classes.keys()].reverse();
  return element("div", { className: "overall" },
    shown.map((k) => meter(`P(${classes[k]})`, data.probabilities[k][row], classes[k])));
}

const whyAbstained = ({ reasons }, row) => reasons.texts[reasons.indices[row]];

function evidence(row) {
  const voters = columns.views?.[row].split(" ");
  const said = data.evidence.map((one) => {
    const ps = one.probabilities.map((values) => values[row]);
    const choice = ps.indexOf(Math.max(...ps));
    if (typeof ps[0] === "number") {
      const aside = voters && !voters.includes(one.view) ? " (has no vote)" : "";
      return meter(`${one.view}: ${classes[choice]}${aside}`, ps[choice], classes[choice]);
    }
    const why = whyAbstained(one, row);
    return (why || columns.label[row]) && element("p", { className: "abstained" },
      element("b", {}, `${one.view} abstained`), why && `: ${why}`);
  });
  return said.some(Boolean) && element("div", { className: "votes" }, element("h4", {}, "Evidence"), said);
}

function factValue(fact, row) {
  const beside = (name) => (fact.isOwn || facts.get(name)?.isOwn ? null : facts.get(name)?.values[row]);
  const [value, unit] = [fact.values[row], beside(`${fact.name}_unit`) || fact.unit];
  if (typeof value === "string") {
    const p = beside(`p_${fact.name}`);
    return typeof p === "number" ? `${value} (${p.toFixed(2)})` : `${value} ${unit}`.trimEnd();
  }
  const error = beside(`${fact.name}_err`);
  if (!(error > 0)) return `${Number(value.toPrecision(4))} ${unit}`;
  if (error < 1e-5) return `${value.toExponential(2)} ± ${error.toExponential(1)} ${unit}`;
  const decimals = Math.max(1 - Math.floor(Math.log10(error)), 0);
  return `${value.toFixed(decimals)} ± ${error.toFixed(decimals)} ${unit}`;
}

// Errors, units and the probabilities of extra answers stand beside their values.
const listedFacts = data.facts.filter(({ name, isOwn }) => {
  const main = facts.get(name.replace(/^p_|_err$|_unit$/, ""));
  return isOwn || !main || main.isOwn || main.name === name;
});

const isSurvey = (fact) => !fact.isOwn && /^survey(_|$)/.test(fact.name);

function definitions(entries) {
  return entries.length && element("dl", { className: "facts" }, entries.map(
    ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value)),
  ));
}

function factLists(row) {
  const [ours, own] = [false, true].map((isOwn) => listedFacts
    .filter((fact) => fact.isOwn === isOwn && !isSurvey(fact) && !isEmpty(fact.values[row]))
    .map((fact) => [factTitle(fact), factValue(fact, row)]));
  const surveys = new Set(listedFacts.filter(isSurvey).map((fact) => fact.values[row]).filter(Boolean));
  if (surveys.size) ours.push(["data", [...surveys].join(", ")]);
  if (hasPosition(row)) ours.push(["ICRS", sexagesimal(row).join(" ")], ["in degrees", degrees(row)]);
  return [
    definitions(ours),
    own.length && element("details", { className: "own", open: own.length <= OWN_SHOWN },
      element("summary", {}, "Your columns"), definitions(own)),
  ];
}

function links(row) {
  const link = (text, address, query) => element("a", {
    href: `${address}?${new URLSearchParams(query)}`.replaceAll("+", "%20"),
    target: "_blank",
    rel: "noopener noreferrer",
  }, text);
  const [place, name] = [degrees(row), data.designations[row] ?? columns.name[row]];
  const simbad = "https://simbad.cds.unistra.fr/simbad";
  const field = Math.max((3 * data.sizes[row]) / 3600, 0.1);
  return element("span", { className: "links" }, !byId("simulated") && (place || name) && [
    place
      ? link("SIMBAD", `${simbad}/sim-coo`, { Coord: place, Radius: 1, "Radius.unit": "arcmin" })
      : link("SIMBAD", `${simbad}/sim-id`, { Ident: name }),
    link("Aladin", "https://aladin.cds.unistra.fr/AladinLite/", { target: place || name, fov: field.toFixed(2) }),
  ]);
}

function reason(row) {
  const cause = columns.cause?.[row];
  return columns.reason[row] && element("p", { className: "reason" },
    columns.reason[row], cause && " ", cause && element("code", {}, cause));
}

function verdict(row) {
  const [label, status] = [columns.label[row], columns.status[row]];
  const node = label ? badge(label) : badge("", status === "ok" && classes.length ? "no class" : spaced(status));
  node.classList.toggle("failed", status === "failed");
  return node;
}

function card(row, panels = []) {
  const truth = columns.true_label?.[row];
  const told = [columns.reason[row], ...data.evidence.map((one) => whyAbstained(one, row))].join("\n");
  const shown = panels.filter((panel) => !panel.finder && (panel.src || !told.includes(panel.problem)));
  const node = element("article", { className: "card" },
    element("header", {},
      ranks.has(row) && element("span", { className: "rank", title: `Rank: ${SORTS[0][0]}` }, `#${ranks.get(row)}`),
      element("h3", {}, columns.name[row]),
      verdict(row),
      columns.tied?.[row] && badge("", "tied vote"),
      ["known", "inside", "new"].includes(ourValues("known")[row]) && badge("", [ourValues("known")[row], ourValues("known_name")[row]].filter(Boolean).join(": ")),
      truth && badge(truth, `catalogue: ${truth}`),
      columns.counted && !columns.counted[row] && badge("", "not counted"),
      links(row)),
    element("div", { className: "details" },
      overall(row),
      reason(row),
      evidence(row),
      factLists(row),
      columns.notes?.[row] && element("p", { className: "notes" }, columns.notes[row])),
    shown.length && element("div", { className: "panels" }, shown.map((panel) => figures(panel, row))));
  node.dataset.row = row;
  return node;
}

const embeddedCard = (row) => card(row, data.pictures[row]);
