"""A first run that needs no data."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
from astropy.table import Table

from .._base.files import atomic_path, check_output, safe_filename
from .._data.source import Source
from .._registry.registry import registry
from .measure import measure

log = logging.getLogger(__name__)


def demo(
    output: str | Path = "astrosift-demo", *, overwrite: bool = False
) -> dict[str, Table]:
    """Simulate a few sources, measure and classify them, and write reports.

    Parameters
    ----------
    output : path-like, optional
        The folder for each model's simulated files, table and HTML report.
    overwrite : bool, optional
        Allow an earlier demo's files to be replaced.

    Returns
    -------
    dict
        The results table of each model, with the class that was ``simulated``.

    Examples
    --------
    >>> results = demo("first-look")  # doctest: +SKIP
    """
    folder = Path(output).expanduser()
    reports = {name: folder / f"{name}.html" for name in registry().names("demo")}
    for report in reports.values():
        for path in report, report.with_suffix(".ecsv"):
            check_output(path, overwrite=overwrite)

    results = {}
    for model, report in reports.items():
        simulated = registry().get("demo", model)(np.random.default_rng(0))
        sources = [_stored(one, folder / f"simulated-{model}") for one in simulated]
        log.info("Measuring %d simulated sources with '%s'.", len(sources), model)
        table = measure(
            model,
            sources,
            output=report.with_suffix(".ecsv"),
            report=report,
            overwrite=overwrite,
            workers=1,
        )
        table.add_column(
            [one.label or "" for one in sources], name="simulated", index=1
        )
        log.info("Wrote %s.", report)
        results[model] = table
    return results


def _stored(source: Source, folder: Path) -> Source:
    """Move a source's data to a file, so that other commands can be tried on it."""
    path = folder / f"{safe_filename(source.name)}.fits"
    with atomic_path(path) as temporary:
        source.data.to_hdulist().writeto(temporary)
    return dataclasses.replace(source, data=None, files=[path], simulated=True)
