"""Running the installed command, or an earlier release's, and measuring its cost."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    """Seconds on the clock and of the processor, and peak megabytes, of all processes."""

    wall: float
    cpu: float
    memory: float


def start(folder, arguments, python=sys.executable):
    command = [python, "-m", "astrosift", *arguments.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen(command, cwd=folder, **quiet)


def cost(folder, arguments, python=sys.executable):
    began, before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    run = start(folder, arguments, python)
    while run.poll() is None:
        with suppress(psutil.Error):
            family = [run, *run.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.2)
    if run.returncode:
        raise RuntimeError(f"astrosift {arguments} ended with status {run.returncode}")
    cpu = sum(os.times()[2:4]) - before
    return Cost(time.perf_counter() - began, cpu, peak / 1e6)
