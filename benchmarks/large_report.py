"""Write, open and review a page of 10,000 rows, for each shipped model.

The rows repeat the demo's simulated sources. Needs Playwright, and chromium on PATH.
"""

import shutil
import statistics
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from astropy.table import Table
from playwright.sync_api import sync_playwright

import astrosift
from astrosift._input.tables import write_table
from astrosift._report import write_results_report
from astrosift._review.decisions import Decision, DecisionsFile
from astrosift._review.results_file import ResultsFile
from astrosift._review.server import ReviewServer
from astrosift._running.runner import Runner

ROWS = 10_000
DECIDED = 1_000
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update"]

# Each waits for the frame in which the change is painted.
SORT = """async () => {
    const start = performance.now(), sort = document.getElementById("sort");
    sort.value = "Name";
    sort.onchange();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""
DECIDE = """async () => {
    const start = performance.now();
    const shown = () => document.querySelector("#current h3").textContent;
    const before = shown();
    document.querySelector("#labels button").click();
    while (shown() === before) await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def measure_report(page, results, model, sources, folder):
    path = folder / "report.html"
    start = time.perf_counter()
    write_results_report(results, model, sources, Runner(), path)
    written = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector(".card")
    return {
        "write (s)": written - start,
        "size (MB)": path.stat().st_size / 1e6,
        "open (s)": time.perf_counter() - written,
        "sort (ms)": page.evaluate(SORT),
    }


def measure_review(page, results, folder):
    write_table(results, folder / "results.ecsv")
    reviewed = ResultsFile(folder / "results.ecsv", None)
    decision = Decision(reviewed.listing.classes[0])
    earlier = [reviewed.decision_row(row, decision) for row in range(DECIDED)]
    write_table(Table(earlier), folder / "decisions.csv")
    server = ReviewServer(reviewed, DecisionsFile(folder / "decisions.csv"))
    threading.Thread(target=server.http.serve_forever, daemon=True).start()
    page.goto(server.url)
    page.wait_for_selector("#current img")
    times = []
    for _ in range(10):
        times.append(page.evaluate(DECIDE))
        page.wait_for_timeout(1000)  # a quick reviewer's glance
    server.http.shutdown()
    return {"decide (ms)": statistics.median(times)}


def main():
    rows = []
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        page = browser.new_page()
        for name in astrosift.demo(temporary):
            folder = Path(temporary) / name
            folder.mkdir()
            few = astrosift.Catalog(folder.with_suffix(".ecsv"))
            repeats = np.arange(ROWS) % len(few)
            results, sources = few.table[repeats], list(few)
            results["name"] = [f"candidate {row}" for row in range(ROWS)]
            model, sources = astrosift.Model.load(name), [sources[i] for i in repeats]
            figures = measure_report(page, results, model, sources, folder)
            rows.append(
                {"model": name} | figures | measure_review(page, results, folder)
            )
    table = Table(rows)
    for name in table.colnames[1:]:
        table[name].format = ".1f"
    table.pprint_all()


if __name__ == "__main__":
    main()
