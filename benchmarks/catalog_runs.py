"""Measure whole-catalogue runs of the installed command, start-up included.

Give any of ``size``, ``workers`` and ``kills`` to run only those. The spectra are the
real Kepler ones in ``$ASTROSIFT_TEST_DATA``, each listed under several names.
"""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from astropy.table import Table

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from images import skies  # noqa: E402


def start(folder, arguments):
    command = [sys.executable, "-m", "astrosift", *arguments.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen(command, cwd=folder, **quiet)


def measure(folder, arguments):
    """Return a command's seconds, and the peak megabytes of all its processes."""
    began, peak = time.perf_counter(), 0
    run = start(folder, arguments)
    while run.poll() is None:
        with suppress(psutil.Error):
            family = [run, *run.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.2)
    if run.returncode:
        raise RuntimeError(f"astrosift {arguments} ended with status {run.returncode}")
    return time.perf_counter() - began, peak / 1e6


def spectra(folder, count):
    """Write a catalogue of so many spectra, and return the command that classifies it."""
    if not (folder / "catalog.csv").exists():
        script = ROOT / "scripts/make_giant_catalog.py"
        subprocess.run([sys.executable, script, folder, "--split", "test"], check=True)
    stars = Table.read(folder / "catalog.csv")["path", "numax", "dnu"]
    listed = stars[np.arange(count) % len(stars)]
    listed["name"] = [f"star {row}" for row in range(count)]
    listed.write(folder / f"{count}.csv", overwrite=True)
    return f"classify red-giant --catalog {count}.csv"


def size(folder):
    measure(folder, spectra(folder, 10))  # fills the caches of code and files
    for count in 1000, 2000, 20000:
        seconds, peak = measure(folder, f"{spectra(folder, count)} -o {count}.ecsv")
        print(f"{count:>6} spectra: {seconds:6.1f} s, {peak:5.0f} MB", flush=True)


def workers(folder, count=64):
    (folder / "images").mkdir()
    light = skies.star_light(600, count=300) + skies.nebula_light(600, 60)
    for number in range(count):
        image = skies.sky("grizy", 600, light)
        image.to_hdulist().writeto(folder / f"images/source{number}.fits")
    seconds = {}
    for processes in 1, 2:
        # Held to that many cores, so that one worker is single-threaded too.
        psutil.Process().cpu_affinity(list(range(processes)))
        command = f"prepare awang2020 images -o {processes} --workers {processes}"
        seconds[processes], _ = measure(folder, command)
        print(
            f"{count} simulated images, {processes} at once: {seconds[processes]:.1f} s"
        )
    psutil.Process().cpu_affinity([])
    print(f"Speed-up: {seconds[1] / seconds[2]:.2f}", flush=True)


def kills(folder, count=3000, times=20):
    command = spectra(folder, count)
    start_up, _ = measure(folder, spectra(folder, 10))
    whole, _ = measure(folder, f"{command} -o unbroken.ecsv")
    moments, killed = random.Random(0), 0
    output = folder / "killed.ecsv"
    while killed < times:
        output.unlink(missing_ok=True)
        while not output.exists() or Path(f"{output}.partial").exists():
            run = start(folder, f"{command} -o {output.name}")
            moment = start_up + moments.uniform(-0.05, 0.15) * (whole - start_up)
            try:
                run.wait(moment if killed < times else None)
            except psutil.TimeoutExpired:
                run.kill()
                run.wait()
                killed += 1
        same = output.read_bytes() == (folder / "unbroken.ecsv").read_bytes()
        print(f"After {killed} kills, {count} rows are as in an unbroken run: {same}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (size, workers, kills)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
