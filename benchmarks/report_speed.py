"""Time to classify 120 giants with a report and without, start-up included.

Give the ``astrosift`` programs of other installations to time them alongside. Needs
ASTROSIFT_TEST_DATA.
"""

import os
import subprocess
import sys
import time

from _giant_data import giant_catalog
from astropy.table import Table

STARS = 120


def measure(*command):
    """Return seconds on the clock, and of the processor in all of its processes."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    used = sum(os.times()[2:4]) - sum(before[2:4])
    return round(time.perf_counter() - start, 1), round(used, 1)


def main():
    programs = {"this": [sys.executable, "-m", "astrosift"]}
    programs |= {path: [path] for path in sys.argv[1:]}
    rows = []
    with giant_catalog("--split", "test", "--limit", STARS) as catalog:
        for name, program in programs.items():
            command = [*program, "classify", "red-giant", "--catalog", catalog]
            report = ["--report", catalog.with_name("report.html"), "--overwrite"]
            rows.append((name, *measure(*command), *measure(*command, *report)))
    names = ["astrosift", "seconds", "CPU", "seconds with report", "CPU with report"]
    Table(rows=rows, names=names).pprint_all()


if __name__ == "__main__":
    main()
