"""Time to classify 120 giants with a report, start-up included.

Give NAME=PROGRAM to time another installation's ``astrosift`` alongside. Needs
ASTROSIFT_TEST_DATA.
"""

import os
import subprocess
import sys

from ._giant_data import giant_catalog

STARS = 120


def processor_seconds(*command):
    """Return the processor time of a command, in all of its processes."""
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return round(sum(os.times()[2:4]) - sum(before[2:4]))


def tables():
    programs = {"This version": [sys.executable, "-m", "astrosift"]}
    programs |= {
        name: [path] for name, path in (one.split("=") for one in sys.argv[1:])
    }
    rows = [["astrosift", "Processor time (s)", "Report (MB)"]]
    with giant_catalog("--split", "test", "--limit", STARS) as catalog:
        report = catalog.with_name("report.html")
        options = ["--report", report, "--overwrite", "--offline", "--workers", "1"]
        for name, program in programs.items():
            command = [*program, "classify", "red-giant", "--catalog", catalog]
            seconds = processor_seconds(*command, *options)
            rows.append([name, seconds, round(report.stat().st_size / 1e6, 1)])
    return {"report-speed": rows}
