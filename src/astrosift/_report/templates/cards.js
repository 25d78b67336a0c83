// One source's card. Users' text enters the page only as text nodes and attribute values.

const data = JSON.parse(document.getElementById("content").textContent);
const { classes, columns, facts } = data;
const SYMBOLS = { numax: "νmax", dnu: "Δν", epsilon: "ε" };

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child));
  return node;
}

const spaced = (name) => name.replaceAll("_", " ");
const factTitle = (name) => name.split("_").map((word) => SYMBOLS[word] ?? word).join(" ");

function probability(p) {
  if (p > 0.999) return "> 0.999";
  return p < 0.001 ? "< 0.001" : p.toFixed(3);
}

// Colours count back from the last class, so the class sought is always the first.
function coloured(node, label) {
  if (classes.includes(label)) node.dataset.class = classes.length - 1 - classes.indexOf(label);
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
      element("span", {}, title),
      element("div", {}, fill),
      element("span", {}, p === null ? "no vote" : probability(p))),
    label,
  );
}

function answers(row) {
  if (data.probabilities[0][row] === null) return [];
  const shown = classes.length === 2 ? [1] : [...classes.keys()].reverse();
  const overall = shown.map((k) => meter(`P(${classes[k]})`, data.probabilities[k][row], classes[k]));
  const votes = Object.entries(data.votes).map(([view, byClass]) => {
    const ps = byClass.map((values) => values[row]);
    if (ps[0] === null) return meter(view, null);
    const choice = ps.indexOf(Math.max(...ps));
    return meter(`${view}: ${classes[choice]}`, ps[choice], classes[choice]);
  });
  return [
    element("div", { className: "overall" }, overall),
    votes.length && element("div", { className: "votes" }, element("h4", {}, "Each view's vote"), votes),
  ];
}

function factValue(name, row) {
  const { values, unit } = facts[name];
  const value = values[row];
  if (typeof value === "string") {
    const p = facts[`p_${name}`]?.values[row];
    return typeof p === "number" ? `${value} (${p.toFixed(2)})` : value;
  }
  const error = facts[`${name}_err`]?.values[row];
  if (!(error > 0)) return `${Number(value.toPrecision(4))} ${unit}`;
  const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(error)), 0), 6);
  return `${value.toFixed(decimals)} ± ${error.toFixed(decimals)} ${unit}`;
}

// Errors and the probabilities of extra answers stand beside their values.
const factNames = Object.keys(facts).filter(
  (name) => name === name.replace(/^p_|_err$/, "") || !(name.replace(/^p_|_err$/, "") in facts),
);

function factList(row) {
  const entries = factNames
    .filter((name) => ![null, ""].includes(facts[name].values[row]))
    .map((name) => [factTitle(name), factValue(name, row)]);
  if (position(row)) entries.push(["ICRS", position(row)]);
  return entries.length && element("dl", { className: "facts" }, entries.map(
    ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value)),
  ));
}

function position(row) {
  const [ra, dec] = [data.ra[row], data.dec[row]];
  if (ra === null || dec === null) return "";
  return `${ra.toFixed(5)} ${dec < 0 ? "-" : "+"}${Math.abs(dec).toFixed(5)}`;
}

// A source that came from a file bears the file's name, which no resolver knows.
function identifier(name) {
  const kepler = name.match(/^(?:kplr|kic[ _-]*|(?=0\d{8}_))0*(\d+)/i);
  return kepler ? `KIC ${kepler[1]}` : name.replace(/(\.(txt|dat|e?csv|fits?|fz|png|jpe?g|gz))+$/i, "");
}

function links(row) {
  const link = (text, address, query) => element("a", {
    href: `${address}?${new URLSearchParams(query)}`.replaceAll("+", "%20"),
    target: "_blank",
    rel: "noopener noreferrer",
  }, text);
  const [place, name] = [position(row), identifier(columns.name[row])];
  const simbad = "https://simbad.cds.unistra.fr/simbad";
  const degrees = Math.max((3 * (facts.size?.values[row] ?? 0)) / 3600, 0.1);
  return element("span", { className: "links" },
    place
      ? link("SIMBAD", `${simbad}/sim-coo`, { Coord: place, Radius: 1, "Radius.unit": "arcmin" })
      : link("SIMBAD", `${simbad}/sim-id`, { Ident: name }),
    link("Aladin", "https://aladin.cds.unistra.fr/AladinLite/", { target: place || name, fov: degrees.toFixed(2) }));
}

function figures(panel) {
  const figure = (className, caption, ...body) =>
    element("figure", { className }, ...body, caption && element("figcaption", {}, caption));
  const picture = (src, alt) => element("img", { src, alt });
  if (!panel.src) return figure("absent", panel.caption, element("p", { className: "problem" }, panel.problem));
  if (!panel.view) return figure("plot", panel.caption, picture(panel.src, panel.caption || "The source's data"));
  return element("div", { className: "view" },
    figure("image", panel.caption, picture(panel.src, panel.caption)),
    panel.attention && figure("image attention", "what the model looked at",
      element("div", {}, picture(panel.src, ""), picture(panel.attention, `Attention in ${panel.view}`))));
}

function card(row, panels = []) {
  const [label, truth, status] = [columns.label[row], columns.true_label?.[row], columns.status[row]];
  const node = element("article", { className: "card" },
    element("header", {},
      element("h3", {}, columns.name[row]),
      label ? badge(label) : element("span", { className: `badge ${status === "failed" ? "failed" : ""}` }, spaced(status)),
      columns.tied?.[row] && badge("", "tied vote"),
      truth && badge(truth, `catalogue: ${truth}`),
      columns.counted && !columns.counted[row] && badge("", "not counted"),
      links(row)),
    element("div", { className: "details" },
      answers(row),
      columns.reason?.[row] && element("p", { className: "reason" }, columns.reason[row]),
      factList(row),
      columns.notes?.[row] && element("p", { className: "notes" }, columns.notes[row])),
    panels.length && element("div", { className: "panels" }, panels.map(figures)));
  node.dataset.row = row;
  return node;
}

const embeddedCard = (row) => card(row, data.pictures[row]);
