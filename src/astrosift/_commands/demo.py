"""A first run that needs no data."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
from astropy.table import Table

from .._registry import registry
from .classify import classify

log = logging.getLogger(__name__)


def demo(
    output: str | Path = "astrosift-demo", *, overwrite: bool = False
) -> dict[str, Table]:
    """Simulate a few sources, classify them with the shipped models and write reports.

    Parameters
    ----------
    output : path-like, optional
        The folder for each model's table and HTML report.
    overwrite : bool, optional
        Allow an earlier demo's files to be replaced.

    Returns
    -------
    dict
        The results table of each model, with what was ``simulated``.
    """
    results = {}
    for model in registry().names("demo"):
        sources = [
            dataclasses.replace(source, meta=source.meta | {"simulated": True})
            for source in registry().get("demo", model)(np.random.default_rng(0))
        ]
        log.info("Classifying %d simulated sources with '%s'.", len(sources), model)
        report = Path(output) / f"{model}.html"
        table = classify(
            model,
            sources,
            output=report.with_suffix(".ecsv"),
            report=report,
            overwrite=overwrite,
            workers=1,
        )
        table.add_column(
            [source.label or "" for source in sources], name="simulated", index=1
        )
        log.info("Wrote %s.", report)
        results[model] = table
    return results
