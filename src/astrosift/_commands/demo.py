"""A first run that needs no data."""

import dataclasses
import itertools
import logging
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from .._base.files import atomic_path, check_output, safe_filename
from .._data.source import Source
from .._model.model import Model
from .._registry.registry import registry
from .classify import measure
from .find import find

log = logging.getLogger(__name__)


def demo(
    output: str | Path = "astrosift-demo", *, overwrite: bool = False
) -> dict[str, Table]:
    """Simulate a few sources and a field, analyse them, and write reports.

    Parameters
    ----------
    output : path-like, optional
        The folder for each model's simulated files, table and HTML report.
    overwrite : bool, optional
        Allow an earlier demo's files to be replaced.

    Returns
    -------
    dict
        The results table of each model, with the class that was ``simulated``;
        and of each search, under a name such as ``"nebula-search"``.

    Examples
    --------
    >>> results = demo("first-look")  # doctest: +SKIP
    """
    folder = Path(output).expanduser()
    runs: dict[str, tuple[Any, str, list[Source]]] = {}
    for model in registry().names("demo"):
        simulated = registry().get("demo", model)(np.random.default_rng(0))
        runs[model] = measure, model, simulated
        search, rng = Model.load(model).recipe.search, np.random.default_rng(0)
        if search and (field := search.build("search").simulate(rng)):
            runs[f"{model}-search"] = find, model, [field]
    for name, suffix in itertools.product(runs, [".html", ".ecsv"]):
        check_output(folder / f"{name}{suffix}", overwrite=overwrite)

    results = {}
    for name, (command, model, simulated) in runs.items():
        sources = [_stored(one, folder / f"simulated-{name}") for one in simulated]
        log.info("Running '%s %s' on simulated data.", command.__name__, model)
        files = {"output": folder / f"{name}.ecsv", "report": folder / f"{name}.html"}
        results[name] = command(model, sources, **files, overwrite=overwrite, workers=1)
        if command is measure:
            labels = [one.label or "" for one in sources]
            results[name].add_column(labels, name="simulated", index=1)
        log.info("Wrote %s.", files["report"])
    return results


def _stored(source: Source, folder: Path) -> Source:
    """Move a source's data to a file, so that other commands can be tried on it."""
    path = folder / f"{safe_filename(source.name)}.fits"
    with atomic_path(path) as temporary:
        source.data.to_hdulist().writeto(temporary)
    return dataclasses.replace(source, data=None, files=[path], simulated=True)
