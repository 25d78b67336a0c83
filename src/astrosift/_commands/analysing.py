"""The run that `classify`, `measure` and `evaluate` share."""

import copy
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from astropy.table import Table

from .._input.sources import Sources, collect_sources
from .._input.tables import write_table
from .._model.analysis import Analysis, Row
from .._model.own_columns import add_own_columns
from .._model.results import TRAINED_ON, Results, about, layout_of
from .._registry.registry import registry
from .._report.gallery import Gallery
from .._running.journal import Journal, code_key, digest
from .._running.outcome import Outcome
from .._running.outputs import OutputFiles
from .._running.pipeline import Pipeline
from .._running.runner import MAX_CHUNK, Runner
from .._running.source_run import SourceRun
from .._running.workers import Done, Finished, Job
from .known import matcher

if TYPE_CHECKING:
    from .._report.pictures import Sketch, Sketcher

PICTURES = " pictures"  # in a journal's row; with a space, so that it is no column
MAX_ROWS = 512  # in a batch of catalogue rows; more are no faster
MAX_SKETCHES = 8  # in a batch; they hold whole series

Prepared = tuple[Outcome, Row, "Sketch | None"]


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
    analysis: Analysis, sources: Sources, runner: Runner, files: OutputFiles, known: Any
) -> Table:
    """Return the results, and write them and their report if asked."""
    add_match = matcher(analysis.recipe, known, files, offline=runner.offline)
    classes = analysis.recipe.classes if analysis.model else []
    gallery = Gallery(classes) if files.report else None
    into = Results(layout_of(analysis), files.long_tables, files.keeps_metadata)
    with files.journal(sources, "analyse", identity(analysis)) as journal:
        results = analyse_sources(
            analysis, sources, runner, journal, gallery, into=into
        )
        add_match(results)
        add_own_columns(results, sources)
        files.write_table(journal, results)
        for name, path in files.long_tables.items():
            long_table = into.long_table(name, about(analysis))
            journal.publish(path, functools.partial(write_table, long_table))
        if files.report and gallery:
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
    into: Results | None = None,
) -> Table:
    """Return our columns of the results, keeping finished rows in the journal.

    A ``gallery`` is filled on the way. ``truths`` holds each source's true class, by
    which it knows the disputed.
    """
    model, results = analysis.model, into or Results(layout_of(analysis))
    classifiers = [head.classifier for head in model.heads.values()] if model else []
    code = None if journal.is_temporary else code_key(analysis.pipeline, classifiers)
    illustrator = _Illustrator(analysis, gallery) if gallery else None
    job = Job(
        "Measuring" if analysis.measuring else "Classifying",
        digest(identity(analysis), code),
        analysis.pipeline,
        # Not a method, which would take the model along to every worker.
        functools.partial(_prepare, illustrator.sketcher if illustrator else None),
        functools.partial(_finish, analysis, illustrator),
    )
    finished = runner.run(
        job,
        sources,
        journal,
        max_chunk=MAX_SKETCHES if gallery else MAX_CHUNK,
        max_rows=MAX_ROWS,
        is_intact=illustrator.is_intact if illustrator else bool,
        extras=truths,
    )
    for index, (source, row) in enumerate(finished):
        if (panels := row.pop(PICTURES, None)) and gallery:
            gallery.offer(row, index, panels)
        if model and model.was_trained_on(source):
            row["notes"] = [*row["notes"], TRAINED_ON]
        results.add(source, row)
    table = results.table()
    table.meta = about(analysis) | sources.about | table.meta
    if sources and all(source.simulated for source in sources):
        table.meta["simulated"] = True
    return table


def _prepare(sketcher: "Sketcher | None", run: SourceRun) -> Prepared:
    truth = {"true_label": run.extra} if run.extra else {}
    return run.outcome(), truth, sketcher(run) if sketcher else None


def _finish(
    analysis: Analysis, illustrator: "_Illustrator | None", batch: list[Prepared]
) -> list[Finished]:
    rows = analysis.rows([outcome for outcome, _, _ in batch])
    return [
        illustrator.conclude(row | truth, outcome, sketch)
        if illustrator
        else as_done(row)
        for row, (outcome, truth, sketch) in zip(rows, batch, strict=True)
    ]


def as_done(row: Row) -> Done:
    """Return a row of results as the runner records it."""
    return Done(row, row["status"] == "failed", row["is_partial"])


class _Illustrator:
    """Has each source drawn that the gallery has room for so far.

    Some are displaced later. But no source is analysed twice, and a run that carries
    on finds the pictures in the journal.
    """

    def __init__(self, analysis: Analysis, gallery: Gallery) -> None:
        from .._report.pictures import Sketcher

        self._model, self.sketcher = analysis.model, Sketcher(analysis)
        self._rehearsal = copy.deepcopy(gallery)  # runs ahead of the real one

    def is_intact(self, row: Row) -> bool:
        """Return whether a row will do, which it may not if its run had no report."""
        if row.get(PICTURES):
            self._rehearsal.offer(row, panels=row[PICTURES])
        return PICTURES in row or not self._rehearsal.has_room(row)

    def conclude(self, row: Row, outcome: Outcome, sketch: "Sketch | None") -> Finished:
        """Return a source's result, or a function that draws its pictures first."""
        from .._report.pictures import Sketch, explained

        sketch = sketch or Sketch()
        is_charted = sketch.finder and self._rehearsal.offer_chart(row)
        if sketch and self._rehearsal.offer(row):
            sketch = explained(sketch, self._model, outcome)
        elif is_charted:
            sketch = Sketch(finder=sketch.finder)
        else:
            return as_done(row | {PICTURES: []})
        return functools.partial(_illustrated, sketch, row)


def _illustrated(sketch: "Sketch", row: Row) -> Done:
    from .._report.pictures import draw

    return as_done(row | {PICTURES: draw(sketch, row)})
