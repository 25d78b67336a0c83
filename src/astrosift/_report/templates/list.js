// The list of cards, of which only one page exists at a time. Its whole state is in the address.

const PAGE_SIZE = 25;

function sourceList({ filters, sorts, show, initialFilter = "All", extraText = () => "" }) {
  const [controls, filter, sort, adder] = ["controls", "filter", "sort", "column"].map(byId);
  const defaults = { show: initialFilter, sort: sorts[0][0] };
  const titled = (list, title) => (list.find(([one]) => one === title) ?? list[0])[1];
  const setting = (name) => state.get(name) ?? defaults[name] ?? "";
  let state, lastChanged, pages;

  const ordered = () => titled(sorts, setting("sort"))();

  function listed() {
    const least = Number(setting("least"));
    const tests = [
      titled(filters, setting("show")),
      (row) => !least || data.probabilities.at(-1)?.[row] >= least,
      ...conditionsIn(state),
    ];
    const top = Number(setting("top")) > 0 ? Number(setting("top")) : Infinity;
    const passing = ordered().filter((row) => tests.every((passes) => passes(row)));
    return matching(passing, setting("search"), extraText).slice(0, top);
  }

  // Typing in one box is one step for the browser's Back.
  function change(settings, box) {
    state.delete("page");
    for (const [name, value] of Object.entries(settings)) {
      state.delete(name);
      for (const one of [value].flat()) if (one !== (defaults[name] ?? "")) state.append(name, one);
    }
    history[box && box === lastChanged ? "replaceState" : "pushState"]({}, "", `#${state}`);
    lastChanged = box;
    refresh();
  }

  function showControls() {
    const names = state.getAll("column").filter((name) => FILTERED_COLUMNS.has(name));
    byId("conditions").replaceChildren(...names.map((name) => columnFilter(FILTERED_COLUMNS.get(name), () => {
      state.delete("column", name);
      change(Object.fromEntries(Object.keys(CONDITIONS).map((kind) => [`${kind}:${name}`, ""])));
      showControls();
      adder.focus();
    })));
    for (const control of controls.querySelectorAll("[name]")) {
      if (control.type === "checkbox") control.checked = state.has(control.name, control.value);
      else control.value = setting(control.name);
      if (control.selectedIndex < 0) control.selectedIndex = 0;
    }
  }

  function readAddress() {
    const address = new URLSearchParams(location.hash.slice(1));
    if (!history.state) { // it was opened, not reloaded or returned to
      takeUpTicks(address);
      history.replaceState({}, "");
    } else if (state && `${address}` === `${state}`) return; // only an overlay has closed
    [state, lastChanged] = [address, null];
    showControls();
    refresh();
  }

  const page = () => Math.max(Math.min(parseInt(setting("page")) || 1, pages), 1);
  const TURNS = { First: () => 1, Previous: () => page() - 1, Next: () => page() + 1, Last: () => pages };
  const canTurn = (to) => to >= 1 && to <= pages && to !== page();
  const [above, below] = document.querySelectorAll(".pager");

  // The buttons stay, and are never disabled outright, so that they keep the keyboard's focus.
  for (const pager of [above, below]) {
    pager.append(element("span", { role: "status" }), ...Object.entries(TURNS).map(([text, to], k) => element("button", {
      onclick() {
        if (!canTurn(to())) return;
        change({ page: String(to()) });
        above.querySelectorAll("button")[k].focus({ preventScroll: true });
        above.scrollIntoView();
      },
    }, text)));
  }

  function showPagers(count, hidden) {
    const range = `${formatCount((page() - 1) * PAGE_SIZE + 1)}–${formatCount(Math.min(page() * PAGE_SIZE, count))}`;
    for (const pager of [above, below]) {
      pager.firstChild.textContent = count ? `${range} of ${formatCount(count)}` : hidden ? "" : "No source matches.";
      for (const button of pager.querySelectorAll("button")) {
        button.hidden = pages < 2;
        button.ariaDisabled = !canTurn(TURNS[button.textContent]());
      }
    }
    below.hidden = pages < 2;
    byId("hidden").hidden = !hidden;
    byId("hidden").firstChild.textContent = `The filters hide ${counted(hidden, "source")} that your search finds.`;
  }

  function refresh() {
    filters.forEach(([title, passes], k) => {
      filter.options[k].text = `${title} (${formatCount(everyRow.filter(passes).length)})`;
    });
    const rows = listed();
    pages = Math.ceil(rows.length / PAGE_SIZE);
    const shown = rows.slice((page() - 1) * PAGE_SIZE, page() * PAGE_SIZE);
    byId("rows").replaceChildren(...shown.map((row) => withTick(show(row), row)));
    const search = setting("search").trim();
    showPagers(rows.length, search ? matching(everyRow, search, extraText).length - rows.length : 0);
    offerShortlist(rows, ordered);
  }

  filters = [...filters, TICKED];
  filter.append(...filters.map(([title]) => new Option(title, title)));
  sort.append(...sorts.map(([title]) => new Option(title, title)));
  adder.append(...[...FILTERED_COLUMNS.keys()].map((name) => new Option(name, name)));
  adder.parentElement.hidden = !FILTERED_COLUMNS.size;

  controls.oninput = ({ target }) => {
    if (target.type === "checkbox") return change({ [target.name]: [...target.closest(".condition").querySelectorAll(":checked")].map((box) => box.value) });
    if (target !== adder) return change({ [target.name]: target.value }, target.matches("input") && target);
    if (!state.has("column", adder.value)) state.append("column", adder.value);
    change({});
    showControls();
    adder.value = "";
    byId("conditions").lastChild.querySelector("[name]").focus();
  };
  byId("hidden").lastChild.onclick = () => {
    state = new URLSearchParams({ search: setting("search") });
    change({ show: "All" });
    showControls();
  };
  window.addEventListener("popstate", readAddress);
  window.addEventListener("pageshow", showControls); // the browser may have filled them in
  readAddress();
  return refresh;
}
