"""Turning training sources, and augmented copies of them, into encoded examples."""

import functools
import hashlib
import io
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.exceptions import OFFLINE, AstrosiftError
from .._data.source import Source
from .._input.labels import known_class, written_label
from .._model.head import Shapes
from .._recipe.recipe import Recipe
from .._running.journal import Journal, code_key, digest
from .._running.outcome import Outcome, Stop, beyond_limits, verdict
from .._running.pipeline import Pipeline
from .._running.runner import Runner
from .._running.source_run import SourceRun
from .._running.workers import Done, Job
from .._stages.classifier import stack_arrays
from .training_set import TrainingSet

log = logging.getLogger(__name__)


@dataclass
class Examples:
    """What one classifier learns from. ``source`` is each example's source's index."""

    X: np.ndarray
    truth: np.ndarray
    source: np.ndarray
    is_copy: np.ndarray
    shapes: Shapes

    @functools.cached_property
    def checksum(self) -> str:
        """The SHA-256 of ``X``."""
        return hashlib.sha256(self.X.view(np.uint8).data).hexdigest()


@dataclass
class Prepared:
    """Every classifier's examples, and what became of the sources.

    ``bands`` holds the named bands that each view saw, and ``failed_views`` why each
    view failed for sources that the other views could still use.
    """

    examples: dict[str, Examples] = field(default_factory=dict)
    measured: dict[str, list[float]] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    bands: dict[str, set[str]] = field(default_factory=dict)
    failed_views: dict[str, list[str]] = field(default_factory=dict)

    def note(self, source: Source, record: Mapping[str, Any]) -> None:
        """Add what `_Encoder` recorded of one source."""
        if "stop" in record:
            status, reason = record["stop"]
            self.left_out[status] += 1
            self.reasons[reason] += 1
            level = logging.WARNING if status == "failed" else logging.DEBUG
            log.log(level, "%s is left out (%s): %s", source.name, status, reason)
            return
        for name, value in record["measured"]:
            self.measured.setdefault(name, []).append(value)
        for view, bands in record["bands"].items():
            self.bands.setdefault(view, set()).update(bands)
        for view, reason in record["faults"].items():
            self.failed_views.setdefault(view, []).append(f"{source.name}: {reason}")


def prepare_examples(
    recipe: Recipe, chosen: TrainingSet, runner: Runner, journal: Journal
) -> Prepared:
    """Run the sources through the recipe, keeping finished ones in the journal."""
    pipeline, encoder = Pipeline(recipe, recipe.fed_views), _Encoder(recipe)
    key = digest(
        code_key(pipeline, list(encoder.classifiers.values())),
        (encoder.encodings, recipe.limits, list(recipe.voters)),
        (recipe.training.copies, recipe.training.seed),
    )
    job = Job("Preparing", key, pipeline, _with_copies, encoder)
    most_copies = max(map(recipe.training.copies_of, recipe.classes))
    chunk = max(16 // (most_copies + 1), 2)
    finished = runner.run(job, chosen.sources, journal, max_chunk=chunk)

    prepared, collected = Prepared(), defaultdict[str, _Collected](_Collected)
    for index, (source, content) in enumerate(finished):
        record, arrays = unpack(content)
        prepared.note(source, record)
        for head, X in arrays.items():
            collected[head].add(index, source, X, *record["heads"][head])
    for view, faults in prepared.failed_views.items():
        message = "The view %s failed for %d objects, which train the other views (%s)."
        log.warning(message, view, len(faults), faults[0])
    for name, first in encoder.sharing.items():
        if first in collected:
            prepared.examples[name] = collected[first].labelled(recipe, name, chosen)
    return prepared


def pack(record: Any, arrays: Mapping[str, Any]) -> bytes:
    """Return something that JSON can spell and some arrays, as the journal keeps them."""
    content, text = io.BytesIO(), json.dumps(record).encode()
    np.savez(content, allow_pickle=False, _record=text, **arrays)
    return content.getvalue()


def unpack(content: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """Return what `pack` was given."""
    arrays = dict(np.load(io.BytesIO(content)))
    return json.loads(arrays.pop("_record").item()), arrays


def _with_copies(run: SourceRun) -> list[Outcome]:
    original = run.outcome()
    if not any(map(run.pipeline.is_augmented, original.arrays)):
        return [original]
    count = run.pipeline.recipe.training.copies_of(str(run.source.label))
    return [original, *map(run.outcome, range(count))]


class _Encoder:
    """Encodes a source's examples once for all the heads that would agree.

    ``sharing`` names, for each head, the first one that has its encoding.
    """

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, heads = recipe, recipe.heads
        self.classifiers = {name: recipe.build_classifier(name) for name in heads}
        self.encodings = {
            name: repr((heads[name].inputs or name, heads[name].requires, one.encoding))
            for name, one in self.classifiers.items()
        }
        first = {text: name for name, text in reversed(self.encodings.items())}
        self.sharing = {name: first[text] for name, text in self.encodings.items()}
        limits = recipe.limits
        self.limits = {name: limits[name].or_else(-np.inf, np.inf) for name in limits}

    def __call__(self, chunk: list[list[Outcome]]) -> list[Done]:
        return [self._encode(*outcomes) for outcomes in chunk]

    def _encode(self, original: Outcome, *copies: Outcome) -> Done:
        recipe, limits, stops = self.recipe, self.limits, original.stops
        faults = {view: one.reason for view, one in stops.items() if one.is_fault}
        is_partial = any(one.cause == OFFLINE for one in stops.values())
        if stop := self._stop(original):
            has_failed = bool(faults) or stop.status == "failed"
            record: dict[str, Any] = {"stop": (stop.status, stop.reason)}
            return Done(pack(record, {}), has_failed, is_partial)

        usable = [one for one in copies if not beyond_limits(limits, one.columns)]
        arrays, heads = {}, {}
        for head in dict.fromkeys(self.sharing.values()):
            if isinstance(first := original.example(recipe, head), Stop):
                continue
            examples, relabels = [first], [dict[str, str]()]
            views = recipe.heads[head].inputs or [head]
            for copy in usable:
                changes = [copy.relabel[view] for view in views if view in copy.relabel]
                example = copy.example(recipe, head)
                if changes and not isinstance(example, Stop):
                    examples.append(example)
                    relabels.append({k: v for one in changes for k, v in one.items()})
            X = stack_arrays(examples)
            arrays[head] = self.classifiers[head].encode(X)
            shapes = {key: X.dtype[key].shape for key in X.dtype.names or ()}
            heads[head] = relabels, shapes
        measured = [
            (name, one.columns[name])
            for one in [original, *usable]
            for name in limits
            if one.arrays and name in one.columns
        ]
        bands = {k: one for k, one in original.bands.items() if k in original.arrays}
        record = {"heads": heads, "measured": measured, "bands": bands}
        return Done(pack(record | {"faults": faults}, arrays), bool(faults), is_partial)

    def _stop(self, outcome: Outcome) -> Stop | None:
        """Return why a source gives no example, or `None` if it gives some."""
        made = {name: outcome.example(self.recipe, name) for name in self.recipe.voters}
        stops = {name: one for name, one in made.items() if isinstance(one, Stop)}
        # Unlike an answer, an example loses nothing when another view fails.
        if len(stops) == len(made):
            return verdict(stops)
        return beyond_limits(self.limits, outcome.columns)


class _Collected:
    """Encoded examples as they arrive."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._rows: list[tuple[int, bool, dict[str, str]]] = []
        self._shapes: Shapes = {}

    def add(
        self, index: int, source: Source, X: np.ndarray, relabels: Any, shapes: Shapes
    ) -> None:
        for key, shape in shapes.items():
            if self._shapes.setdefault(key, tuple(shape)) != tuple(shape):
                raise AstrosiftError(
                    f"'{key}' has shape {tuple(shape)} for {source.name} but "
                    f"{self._shapes[key]} for others; end the view with a step that fixes it."
                )
        self._parts.append(X)
        self._rows += [(index, row > 0, one) for row, one in enumerate(relabels)]

    @functools.cached_property
    def _X(self) -> np.ndarray:
        dtypes = [part.dtype for part in self._parts]
        fields = {key: one[key] for one in dtypes for key in one.names or ()}
        X = np.empty(len(self._rows), sorted(fields.items()))
        stop = len(X)
        while self._parts:  # from the end, freeing each part as it is copied
            part = self._parts.pop()
            for key in fields:
                is_present = key in (part.dtype.names or ())
                X[key][stop - len(part) : stop] = part[key] if is_present else np.nan
            stop -= len(part)
        return X

    def labelled(self, recipe: Recipe, head: str, chosen: TrainingSet) -> Examples:
        """Label the examples for one classifier; -1 marks those of none of its classes."""
        target, truth = recipe.target_of(head), []
        for index, _, relabel in self._rows:
            label = relabel.get(recipe.label_column, str(chosen.sources[index].label))
            if output := recipe.outputs.get(head):
                applies = output.when in (None, known_class(recipe, label))
                own = written_label(output, chosen.as_listed[index])
                label = relabel.get(output.label_column, own) if applies else ""
            name = known_class(target, label)
            truth.append(target.classes.index(name) if name else -1)
        source, is_copy, _ = map(np.array, zip(*self._rows, strict=True))
        shapes = dict(sorted(self._shapes.items()))
        return Examples(self._X, np.array(truth), source, is_copy, shapes)
