"""Write, open and review a page of 10,000 rows.

A source is one number here, so that the times are those of the pages and not of the
analysis. Needs Playwright, and chromium on PATH.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy.table import Table
from playwright.sync_api import sync_playwright

import astrosift

ROWS = 10_000
DECIDED = 1_000
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update"]

# Each waits for the frame in which the change is painted.
TYPE = """async ([id, value]) => {
    const start = performance.now(), control = document.getElementById(id);
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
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


@astrosift.register("wave")
@dataclass(frozen=True)
class Wave(astrosift.Survey):
    def fetch(self, source):
        wave = float(source.value("height")) * np.sin(np.linspace(0, 3, 32))
        return astrosift.ArrayResource({"wave": wave})


def make_catalog(rows, seed):
    rng = np.random.default_rng(seed)
    is_high = rng.random(rows) < 0.5
    return Table(
        {
            "name": [f"candidate {seed}-{row}" for row in range(rows)],
            "ra": rng.uniform(0, 360, rows),
            "dec": rng.uniform(-80, 80, rows),
            "height": rng.normal(2 * is_high),
            "label": np.where(is_high, "high", "low"),
        }
    )


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def measure_report(page, catalog, results):
    view = {"surveys": ["wave"], "classifier": "sklearn"}
    recipe = {"name": "waves", "classes": ["low", "high"], "views": {"wave": view}}
    model = astrosift.train(
        astrosift.Recipe.from_dict(recipe), catalog=make_catalog(200, 1), workers=1
    )
    report = results.with_suffix(".html")
    plain = timed(astrosift.classify, model, catalog=catalog, output=results)
    whole = timed(astrosift.classify, model, catalog=catalog, report=report)
    return {
        "added by --report (s)": whole - plain,
        "size (MB)": report.stat().st_size / 1e6,
        "open (s)": timed(page.goto, report.as_uri()),
        "sort (ms)": page.evaluate(TYPE, ["sort", "Name"]),
        "first search (ms)": page.evaluate(TYPE, ["search", "candidate 0-7"]),
    }


def measure_review(page, catalog, results):
    earlier = catalog[:DECIDED]
    earlier["model_label"] = earlier["label"]
    earlier.write(results.with_suffix(".decisions.csv"))
    command = [sys.executable, "-m", "astrosift", "review", results, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as review:
        try:
            page.goto(review.stdout.readline().split()[-1])
            times = [page.evaluate(DECIDE) for _ in range(10)]
        finally:
            review.terminate()
    return {"decide (ms)": statistics.median(times)}


def tables():
    catalog = make_catalog(ROWS, 0)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        arguments = browser.new_page(), catalog, Path(folder) / "results.ecsv"
        figures = measure_report(*arguments) | measure_review(*arguments)
    return {"large-report": [[*figures], [f"{one:.1f}" for one in figures.values()]]}
