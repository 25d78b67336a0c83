"""Classifying sources with a trained model."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._data.source import Source
from .._input.sources import collect_sources
from .._model.model import Model
from .._model.results import TRAINED_ON, model_layout, model_meta, results_table
from .._running.job import Done, Job, Task
from .._running.journal import Journal, code_key, digest
from .._running.outputs import Outputs
from .._running.pipeline import Outcome, SourceRun
from .._running.runner import Runner


def classify(
    model: str | Path | Model,
    inputs: Any = (),
    *,
    catalog: Any = None,
    columns: Mapping[str, str] | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    offline: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    numax: Any = None,
    dnu: Any = None,
) -> Table:
    """Say what each source is.

    Parameters
    ----------
    model : str, path-like or Model
        A registered name, such as ``"red-giant"`` or ``"nebula"``, or a model file.
    inputs : object or list, optional
        Files, folders, names, positions, `Source` objects, or data in memory.
    catalog : str, path-like, `~astropy.table.Table` or list of Source, optional
        More sources; see `Catalog`.
    columns : dict, optional
        The catalogue's own name for any column, such as ``{"numax": "numax_syd"}``.
    output : path-like, optional
        A file for the table: ``.ecsv``, ``.csv``, ``.fits``, ``.vot`` or ``.parquet``.
        With it, an interrupted run carries on where it stopped.
    report : path-like, optional
        A file for an HTML page of the results.
    overwrite : bool, optional
        Allow those files to be replaced.
    offline : bool, optional
        Use only survey data that are already in the cache.
    workers : int, optional
        Processes to use; by default one for each core.
    scheduler : str or ``distributed.Client``, optional
        A Dask cluster to run on.
    numax, dnu : float or `~astropy.units.Quantity`, optional
        For a single star, those catalogue columns (µHz).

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
    outputs = Outputs(output, report, overwrite=overwrite)
    model = Model.load(model)
    sources = collect_sources(
        inputs,
        catalog=catalog,
        columns=columns,
        surveys=list(model.pipeline.surveys.values()),
        given={"numax": numax, "dnu": dnu},
        offline=offline,
    )
    runner = Runner(offline, workers, scheduler)
    with outputs.journal(sources, "classify", model.checksum) as journal:
        results = classify_sources(model, sources, runner, journal)
        outputs.write_table(journal, results)
        if outputs.report:
            from .._report import write_results_report

            write = functools.partial(
                write_results_report, results, model, sources, runner
            )
            journal.publish(outputs.report, write)
    return results


def classify_sources(
    model: Model, sources: Sequence[Source], runner: Runner, journal: Journal
) -> Table:
    """Return the results table, keeping finished rows in the journal."""
    classifiers = [head.classifier for head in model.heads.values()]
    job = Job(
        "Classifying",
        digest(model.checksum, code_key(model.pipeline, classifiers)),
        Task(model.pipeline, SourceRun.outcome),
        functools.partial(_judge, model),
    )

    def rows() -> Iterator[tuple[Source, dict[str, Any]]]:
        for source, content in runner.run(job, sources, journal):
            row = json.loads(content)
            if model.was_trained_on(source):
                row["notes"].append(TRAINED_ON)
            yield source, row

    results = results_table(rows(), model_layout(model))
    results.meta.update(model_meta(model))
    if all(source.meta.get("simulated") is True for source in sources):
        results.meta["simulated"] = True
    return results


def _judge(model: Model, outcomes: list[Outcome]) -> list[Done]:
    return [
        Done(json.dumps(row).encode(), row["status"] == "failed")
        for row in model.judge(outcomes)
    ]
