"""Time ``astrosift classify nebula`` on 384 real pictures, start-up included.

    python -m benchmarks nebula_speed [PROGRAM ...] [--workers N]

Name several programs, such as another release's ``astrosift``, to compare them. Needs
ASTROSIFT_TEST_DATA, and a quiet machine.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

PICTURES = 384


def seconds(command):
    """Return the time on the clock, and that on all cores."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def tables():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=["astrosift"])
    parser.add_argument("--workers")
    arguments = parser.parse_args()
    folder = Path(os.environ["ASTROSIFT_TEST_DATA"], "nebulae/dss2-ngc")
    paths = sorted(folder.rglob("*.jpg"))
    chosen = [paths[number * len(paths) // PICTURES] for number in range(PICTURES)]
    options = ["--workers", arguments.workers] if arguments.workers else []
    for program in arguments.programs:
        with tempfile.TemporaryDirectory() as scratch:
            output = ["-o", Path(scratch, "results.ecsv"), "--offline"]
            wall, cpu = seconds(
                [program, "classify", "nebula", *chosen, *output, *options]
            )
        print(f"{program}: {wall:.1f} s, {cpu:.1f} s of CPU")
    return {}
