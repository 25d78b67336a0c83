"""Time and memory to classify 1,000 spectra in text files, start-up included.

Memory is the peak of the summed resident sizes of the command and its workers. Needs
ASTROSIFT_TEST_DATA.
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
from astropy.table import Table

from ._giant_data import giant_catalog

FILES = 1000


def measure(*arguments):
    command = [sys.executable, "-m", "astrosift", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return round(time.perf_counter() - start, 2), round(peak / 1e9, 2)


def tables():
    rows = [("--help", *measure("--help"))]
    with giant_catalog("--limit", FILES, "--format", "txt") as catalog:
        output = catalog.with_name("results.ecsv")
        cost = measure("classify", "red-giant", "--catalog", catalog, "-o", output)
        answered = sum(Table.read(output)["status"] == "ok")
    rows.append((f"classify {FILES} files ({answered} answered)", *cost))
    return {"giant-speed": [["astrosift", "Seconds", "GB"], *rows]}
