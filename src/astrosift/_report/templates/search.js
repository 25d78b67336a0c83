// Finding a source by any of its words, or by its position.

const SEARCH_RADIUS = 1 / 60; // degrees

// "ngc40", "NGC 0040" and "ngc_40" all find "NGC 40".
const searchable = (text) => text.toLowerCase().replaceAll("−", "-").replace(/(?<![\d.])0+(?=\d)/g, "").replace(/[\s_:]+/g, "");

let searched;

function searchedTexts() {
  const wording = [
    ...["status", "label", "true_label", "reason", "cause", "notes", "path"].map((name) => columns[name] ?? []),
    ...data.facts.filter((fact) => fact.isOwn || !fact.isNumeric).map((fact) => fact.values),
  ];
  searched ??= everyRow.map((row) => {
    const names = [columns.name[row], data.designations[row] ?? ""].map(searchable);
    const rest = [...wording.map((values) => values[row] ?? ""), degrees(row), sexagesimal(row).join(" ")];
    return { names, all: [...names, ...rest.map(searchable)].join("\n") };
  });
  return searched;
}

// Degrees, or hours and degrees with minutes and perhaps seconds.
function typedPosition(text) {
  if (!/^[\d\s.,:+\-−hdms°′″'"]+$/.test(text)) return null;
  const parts = text.replaceAll("−", "-").match(/[+-]?\d+\.?\d*/g) ?? [];
  if (![2, 4, 6].includes(parts.length)) return null;
  const [ra, dec] = [parts.slice(0, parts.length / 2), parts.slice(parts.length / 2)].map(
    (half) => (half[0].startsWith("-") ? -1 : 1) * half.reduce((sum, part, k) => sum + Math.abs(part) / 60 ** k, 0),
  );
  return [parts.length > 2 ? 15 * ra : ra, dec];
}

function isNear(row, [ra, dec]) {
  const east = (((data.ra[row] - ra + 540) % 360) - 180) * Math.cos((dec * Math.PI) / 180);
  return hasPosition(row) && Math.hypot(east, data.dec[row] - dec) < SEARCH_RADIUS;
}

// The rows that match. Whole names come first, then whole numbers: NGC 217 before NGC 2177.
function matching(rows, text, extraText) {
  const [query, place] = [searchable(text), typedPosition(text)];
  if (!query) return rows;
  const texts = searchedTexts();
  const holdsWhole = (name) => {
    const at = name.indexOf(query);
    return at >= 0 && !/\d/.test(name[at + query.length] ?? "") && !(/^\d/.test(query) && /\d/.test(name[at - 1] ?? ""));
  };
  const tiers = [[], [], []];
  for (const row of rows) {
    const { names, all } = texts[row];
    if (names.includes(query)) tiers[0].push(row);
    else if (names.some(holdsWhole) || (place && isNear(row, place))) tiers[1].push(row);
    else if (all.includes(query) || searchable(extraText(row)).includes(query)) tiers[2].push(row);
  }
  return tiers.flat();
}
