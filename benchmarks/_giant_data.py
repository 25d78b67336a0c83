"""The labelled Kepler giants, written to a temporary folder for a benchmark."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "scripts" / "make_giant_catalog.py"


@contextmanager
def giant_catalog(*options):
    """Yield the path of a catalogue that the script wrote with these options."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, SCRIPT, folder, *map(str, options)]
        if status := subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
            sys.exit(status)
        yield Path(folder) / "catalog.csv"


def figure(evaluation, metric, scope="model", digits=3):
    """Return a metric with its 95% interval, as text."""
    metrics = evaluation.metrics
    (row,) = metrics[(metrics["scope"] == scope) & (metrics["metric"] == metric)]
    return "{value:.{0}f} ({low:.{0}f} to {high:.{0}f})".format(digits, **row)
