"""From a source's run to what the journal keeps: its row, and perhaps its pictures."""

import copy
import functools
import json
from typing import TYPE_CHECKING, NamedTuple

from .._model.analysis import Analysis, Row
from .._report.gallery import Gallery
from .._running.job import Done, Finished
from .._running.outcome import Outcome
from .._running.runner import MAX_CHUNK
from .._running.source_run import SourceRun

if TYPE_CHECKING:
    from .._report.pictures import Sketch, Sketcher

PICTURES = " pictures"  # in a journal's row; with a space, so that it is no column


class _Prepared(NamedTuple):
    outcome: Outcome
    truth: Row
    sketch: "Sketch | None"


class Finisher:
    """The stages of a run without a report."""

    max_chunk = MAX_CHUNK

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        # Not a method, which would take the model along to every worker.
        self.prepare = functools.partial(_prepare, None)

    def finish(self, chunk: list[_Prepared]) -> list[Finished]:
        """Classify a chunk of sources."""
        rows = self._analysis.rows([one.outcome for one in chunk])
        return [
            self._conclude(one, row | one.truth)
            for one, row in zip(chunk, rows, strict=True)
        ]

    def is_intact(self, content: bytes) -> bool:
        """Return whether a row from an earlier run will do."""
        return True

    def _conclude(self, prepared: _Prepared, row: Row) -> Finished:
        return _done(row)


class Illustrator(Finisher):
    """The stages of a run that draws each source which the gallery has room for so far.

    Some are displaced later. But no source is analysed twice, and a run that carries
    on finds the pictures in the journal.
    """

    max_chunk = 8  # sketches hold whole series

    def __init__(self, analysis: Analysis, gallery: Gallery) -> None:
        from .._report.pictures import Sketcher

        super().__init__(analysis)
        self.prepare = functools.partial(_prepare, Sketcher(analysis))
        self._rehearsal = copy.deepcopy(gallery)  # runs ahead of the real one

    def is_intact(self, content: bytes) -> bool:
        """Return whether a row will do, which it may not if its run had no report."""
        row = json.loads(content)
        if row.get(PICTURES):
            self._rehearsal.offer(row, panels=row[PICTURES])
        return PICTURES in row or not self._rehearsal.has_room(row)

    def _conclude(self, prepared: _Prepared, row: Row) -> Finished:
        from .._report.pictures import Sketch, explained

        sketch = prepared.sketch or Sketch()
        is_charted = sketch.finder and self._rehearsal.offer_chart(row)
        if sketch and self._rehearsal.offer(row):
            sketch = explained(sketch, self._analysis.model, prepared.outcome)
        elif is_charted:
            sketch = Sketch(finder=sketch.finder)
        else:
            return _done(row | {PICTURES: []})
        return functools.partial(_illustrated, sketch, row)


def _prepare(sketcher: "Sketcher | None", run: SourceRun) -> _Prepared:
    truth = {"true_label": run.extra} if run.extra else {}
    return _Prepared(run.outcome(), truth, sketcher(run) if sketcher else None)


def _illustrated(sketch: "Sketch", row: Row) -> Done:
    from .._report.pictures import draw

    return _done(row | {PICTURES: draw(sketch, row)})


def _done(row: Row) -> Done:
    return Done(json.dumps(row).encode(), row["status"] == "failed", row["is_partial"])
