"""The run that `classify`, `measure` and `evaluate` share."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._data.source import Source
from .._input.sources import Sources, collect_sources
from .._model.analysis import Analysis
from .._model.own_columns import add_own_columns
from .._model.results import TRAINED_ON, about, layout_of, results_table
from .._registry.registry import registry
from .._report.gallery import Gallery
from .._running.job import Job, Task
from .._running.journal import Journal, code_key, digest
from .._running.outputs import OutputFiles
from .._running.pipeline import Pipeline
from .._running.runner import Runner
from .finishing import PICTURES, Finisher, Illustrator


def sources_for(
    pipeline: Pipeline,
    inputs: Any,
    catalog: Any,
    columns: Mapping[str, str] | None,
    values: Mapping[str, Any] | None,
    declared: Mapping[str, Any],
    *,
    offline: bool,
    output_folder: Path | None = None,
) -> Sources:
    """Return the sources that a command's arguments describe."""
    if unknown := declared.keys() - registry().columns.keys() - pipeline.columns:
        raise TypeError(
            f"Unexpected keyword {', '.join(sorted(unknown))}. To give a source any "
            "catalogue column, use values={...}."
        )
    return collect_sources(
        inputs,
        catalog=catalog,
        columns=columns,
        surveys=list(pipeline.surveys.values()),
        known=pipeline.columns | pipeline.recipe.label_columns,
        given={**(values or {}), **declared},
        offline=offline,
        output_folder=output_folder,
    )


def analyse(
    analysis: Analysis, sources: Sources, runner: Runner, files: OutputFiles
) -> Table:
    """Return the results, and write them and their report if asked."""
    gallery = Gallery(analysis.recipe.classes if analysis.model else [])
    with files.journal(sources, "analyse", identity(analysis)) as journal:
        results = analyse_sources(
            analysis, sources, runner, journal, gallery if files.report else None
        )
        add_own_columns(results, sources)
        files.write_table(journal, results)
        if files.report:
            from .._report.pages import write_results_report

            write = functools.partial(write_results_report, results, analysis, gallery)
            journal.publish(files.report, write)
    return results


def identity(analysis: Analysis) -> str:
    """Return text that differs between analyses that could give other results."""
    subject = analysis.model.checksum if analysis.model else analysis.recipe.to_dict()
    return digest(subject, analysis.measuring, analysis.prior)


def analyse_sources(
    analysis: Analysis,
    sources: Sources,
    runner: Runner,
    journal: Journal,
    gallery: Gallery | None = None,
    truths: Sequence[str | None] | None = None,
) -> Table:
    """Return our columns of the results, keeping finished rows in the journal.

    A ``gallery`` is filled on the way. ``truths`` holds each source's true class, by
    which it knows the disputed.
    """
    model = analysis.model
    classifiers = [head.classifier for head in model.heads.values()] if model else []
    finisher = Illustrator(analysis, gallery) if gallery else Finisher(analysis)
    code = None if journal.is_temporary else code_key(analysis.pipeline, classifiers)
    job = Job(
        "Measuring" if analysis.measuring else "Classifying",
        digest(identity(analysis), code),
        Task(analysis.pipeline, finisher.prepare),
        finisher.finish,
    )

    def rows() -> Iterator[tuple[Source, dict[str, Any]]]:
        finished = runner.run(
            job,
            sources,
            journal,
            max_chunk=finisher.max_chunk,
            is_intact=finisher.is_intact,
            extras=truths,
        )
        for index, (source, content) in enumerate(finished):
            row = json.loads(content)
            if (panels := row.pop(PICTURES, None)) and gallery:
                gallery.offer(row, index, panels)
            if model and model.was_trained_on(source):
                row["notes"].append(TRAINED_ON)
            yield source, row

    results = results_table(rows(), layout_of(analysis))
    results.meta.update(about(analysis))
    if all(source.simulated for source in sources):
        results.meta["simulated"] = True
    return results
