// A source's pictures, with their marks and enlargement.

const BAR_ARCSEC = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 18000];

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function angle(arcsec) {
  const [value, sign] = arcsec < 60 ? [arcsec, "″"] : arcsec < 3600 ? [arcsec / 60, "′"] : [arcsec / 3600, "°"];
  return `${Number(value.toPrecision(3))}${sign}`;
}

// They are drawn in hundredths of the picture's width.
function skyMarks({ size, sky, outline }, row) {
  const pixel = 100 / size[0];
  const [height, arcsec] = [size[1] * pixel, sky.arcsec / pixel];
  const stroke = (d) => [shape("path", { d, class: "halo" }), shape("path", { d })];
  const label = (x, y, text) => shape("text", { x, y }, text);

  const length = BAR_ARCSEC.findLast((one) => one / arcsec <= 30) ?? 25 * arcsec;
  const bar = shape("g", { class: "scale-bar" },
    ...stroke(`M5 ${height - 6}v1.5h${length / arcsec}v-1.5`),
    label(5 + length / arcsec / 2, height - 9.5, angle(length)));

  const arms = { N: sky.north ?? [0, -1], E: sky.east ?? [-1, 0] };
  const reach = (axis) => Math.max(0, ...Object.values(arms).map((arm) => 15 * arm[axis]));
  const [x, y] = [95 - reach(0), height - 5 - reach(1)];
  const compass = shape("g", { class: "compass" }, ...Object.entries(arms).flatMap(([letter, [dx, dy]]) => [
    ...stroke(`M${x} ${y}l${10 * dx} ${10 * dy}`),
    label(x + 14 * dx, y + 14 * dy, sky.north ? letter : `${letter}?`),
  ]));

  const marks = shape("svg", { viewBox: `0 0 100 ${height}`, class: "marks" }, bar, compass);
  if (sky.target && !outline) {
    const [u, v] = sky.target.map((one) => one * pixel);
    const gap = Math.min(Math.max(0.65 * data.sizes[row] / arcsec, 9), 47);
    const ticks = `M${u + gap} ${v}h6M${u - gap} ${v}h-6M${u} ${v + gap}v6M${u} ${v - gap}v-6`;
    marks.append(shape("g", { class: "target" }, ...stroke(ticks)));
  }
  return marks;
}

function outlineMark({ size, outline: points }) {
  const d = `M${points.map((point) => point.map((one) => (100 * one) / size[0])).join("L")}Z`;
  return shape("svg", { viewBox: `0 0 100 ${(100 * size[1]) / size[0]}`, class: "marks outline" }, shape("path", { d }));
}

// A plot comes as compressed SVG. Shown as an image, it can run no script.
function unpacked(panel) {
  const bytes = () => Uint8Array.from(atob(panel.src.split(",")[1]), (letter) => letter.charCodeAt(0));
  return panel.unpacked ??= new Response(new Blob([bytes()]).stream().pipeThrough(new DecompressionStream("gzip")))
    .text().then((svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`);
}

function picture(panel, row, overlay) {
  const [width, height] = panel.size;
  const alt = panel.alt || panel.caption || "The source's data";
  const image = element("img", { alt, width, height });
  if (panel.src.startsWith("data:image")) image.src = panel.src;
  else unpacked(panel).then((src) => Object.assign(image, { src }));
  return element("div", { className: "picture" },
    image,
    overlay && element("img", { src: overlay, alt: `What the model looked at in ${panel.view}` }),
    panel.outline && outlineMark(panel),
    panel.sky?.arcsec && skyMarks(panel, row));
}

function skyCaption({ caption, sky }) {
  return sky?.arcsec && !sky.north ? `${caption}; north is assumed to be up` : caption;
}

// The dialog is outside every list, which may be redrawn while it is open.
function enlarge(figure) {
  const dialog = byId("enlarged");
  const { width, height } = figure.querySelector("img").attributes;
  const copy = element("figure", { className: figure.className },
    ...[...figure.querySelectorAll(".picture, figcaption")].map((node) => node.cloneNode(true)));
  copy.style.setProperty("--shape", width.value / height.value);
  copy.style.setProperty("--least", `${Math.max(1.4 * width.value, 560)}px`);
  dialog.replaceChildren(element("button", {}, "Close"), copy);
  dialog.onclick = () => dialog.close();
  dialog.onclose = closeOverlay;
  openOverlay(() => dialog.close());
  dialog.showModal();
  dialog.scrollTo((dialog.scrollWidth - dialog.clientWidth) / 2, 0);
}

function zoomable(className, content, ...caption) {
  const figure = element("figure", { className },
    element("button", { className: "zoom", title: "Enlarge", onclick: () => enlarge(figure) }, content),
    caption[0] && element("figcaption", {}, caption));
  return figure;
}

function figures(panel, row) {
  if (!panel.src) {
    return element("p", { className: "problem" }, [panel.caption, panel.problem].filter(Boolean).join(": "));
  }
  if (!panel.sky) {
    const plot = zoomable("plot", picture(panel), panel.caption);
    plot.style.setProperty("--width", `${panel.size[0]}px`);
    return plot;
  }
  const key = element("span", { className: "key" }, "less", element("i"), "more");
  return element("div", { className: "view" },
    zoomable("image", picture(panel, row), skyCaption(panel)),
    panel.attention && zoomable("image attention", picture(panel, row, panel.attention), "what the model looked at", key));
}

for (const id of ["fields", "plots"]) byId(id)?.append(...data[id].map((panel) => figures(panel)));
