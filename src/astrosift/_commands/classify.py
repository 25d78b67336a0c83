"""Classifying sources with a trained model, and measuring them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._model.analysis import Analysis
from .._model.model import Model
from .._recipe.recipe import Recipe
from .._running.outputs import OutputFiles
from .._running.runner import Runner
from .analysing import analyse, sources_for
from .subjects import model_or_recipe


def classify(
    model: str | Path | Model,
    inputs: Any = (),
    *,
    catalog: Any = None,
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, Any] | None = None,
    known: Any = None,
    prior: float | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    offline: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    **declared: Any,
) -> Table:
    """Say what each source is.

    Parameters
    ----------
    model : str, path-like or Model
        A registered name, such as ``"red-giant"`` or ``"nebula"``, or a model file.
    inputs : object or list, optional
        Files, folders, names, positions, `Source` objects, or data in memory.
    catalog : str, path-like, `~astropy.table.Table` or list of Source, optional
        More sources; see `Catalog`. Its columns are carried through to the results.
    columns : dict, optional
        The catalogue's own heading for any column, such as ``{"size": "width"}``.
    values : dict, optional
        For a single source, its value in any catalogue column.
    known : str, path-like or `~astropy.table.Table`, optional
        Your own catalogue of known objects, to match besides the model's archives.
    prior : float, optional
        The share of the model's last class in your sample. By default, the one that
        the model's card states.
    output : path-like, optional
        A file for the table: ``.ecsv``, ``.csv``, ``.fits``, ``.vot`` or ``.parquet``.
        With it, an interrupted run carries on where it stopped.
    report : path-like, optional
        A file for an HTML page of the results.
    overwrite : bool, optional
        Allow those files to be replaced.
    offline : bool, optional
        Use only data that are at hand or in the cache.
    workers : int, optional
        Processes to use; by default one for each core.
    scheduler : str or ``distributed.Client``, optional
        A Dask cluster to run on.
    **declared
        Like ``values``, for the columns that plugins declare.

    Returns
    -------
    `~astropy.table.Table`
        One row for each source, in order, whatever happened to it; see :doc:`/formats`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> print(classify("red-giant", spectrum)["label"][0])
    RGB
    """
    files = OutputFiles(output, report, overwrite=overwrite)
    analysis = Analysis(Model.load(model), prior=prior)
    sources = sources_for(
        analysis.pipeline, inputs, catalog, columns, values, declared, offline=offline
    )
    return analyse(analysis, sources, Runner(offline, workers, scheduler), files, known)


def measure(
    model: str | Path | Model | Recipe,
    inputs: Any = (),
    *,
    catalog: Any = None,
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, Any] | None = None,
    known: Any = None,
    prior: float | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    tables: Mapping[str, str | Path] | None = None,
    overwrite: bool = False,
    offline: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    **declared: Any,
) -> Table:
    """Give every quantity that a model or a recipe can, and the class if there is one.

    A measurement that fails leaves its own columns empty, and says why in ``notes``.

    Parameters
    ----------
    model : str, path-like, Model or Recipe
        A registered name or a file, of a model or of a recipe. A recipe needs no
        classifier, and gives no class.
    inputs, catalog, columns, values, known, prior, output, report, overwrite
        As for `classify`.
    tables : dict, optional
        A file for any table of many rows a source that the steps report, by its name.
        It holds the rows of all the sources, each with its source's ``name``.
    offline, workers, scheduler, **declared
        As for `classify`.

    Returns
    -------
    `~astropy.table.Table`
        The table that `classify` gives, with more columns; see :doc:`/formats`.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> print(measure("red-giant", spectrum)["status"][0])
    ok
    """
    files = OutputFiles(output, report, overwrite=overwrite, long_tables=tables)
    analysis = Analysis(model_or_recipe(model), measuring=True, prior=prior)
    sources = sources_for(
        analysis.pipeline, inputs, catalog, columns, values, declared, offline=offline
    )
    return analyse(analysis, sources, Runner(offline, workers, scheduler), files, known)
