"""Turning training sources, and augmented copies of them, into encoded examples."""

import functools
import io
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.exceptions import OFFLINE, AstrosiftError
from .._data.source import Source
from .._input.labels import known_class
from .._model.head import Shapes
from .._recipe.recipe import Recipe
from .._running.journal import Journal, code_key, digest
from .._running.outcome import Outcome
from .._running.pipeline import Pipeline
from .._running.runner import Runner
from .._running.source_run import SourceRun
from .._running.status import Stop, beyond_limits, verdict
from .._running.workers import Done, Job
from .._stages.classifier import Classifier, stack_arrays
from .training_set import label_for

log = logging.getLogger(__name__)


@dataclass
class Examples:
    """What one classifier learns from. ``source`` is each example's source's index."""

    X: np.ndarray
    truth: np.ndarray
    source: np.ndarray
    is_copy: np.ndarray
    shapes: Shapes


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


@dataclass
class _Encoder:
    """Encodes a source's examples once for all the heads that would agree.

    ``sharing`` names, for each head, the first one that has its encoding.
    """

    recipe: Recipe
    pipeline: Pipeline
    classifiers: dict[str, Classifier] = field(init=False)
    sharing: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        heads = self.recipe.heads
        self.classifiers = {name: self.recipe.build_classifier(name) for name in heads}
        first: dict[object, str] = {}
        self.sharing = {
            name: first.setdefault(
                (
                    tuple(one.inputs) or name,
                    repr(one.requires),
                    self.classifiers[name].encoding,
                ),
                name,
            )
            for name, one in heads.items()
        }

    def __call__(self, chunk: list[list[Outcome]]) -> list[Done]:
        return [self._encode(*outcomes) for outcomes in chunk]

    def _encode(self, original: Outcome, *copies: Outcome) -> Done:
        recipe = self.recipe
        limits = {
            name: (
                -np.inf if one.min is None else one.min,
                np.inf if one.max is None else one.max,
            )
            for name, one in recipe.limits.items()
        }
        record: dict[str, Any] = {"stop": None, "shared": {}}
        arrays: dict[str, Any] = {}
        made = {name: original.example(recipe, name) for name in recipe.heads}
        stops = {name: one for name, one in made.items() if isinstance(one, Stop)}
        faults = {
            view: one.reason for view, one in original.stops.items() if one.is_fault
        }
        stop = beyond_limits(limits, original.columns)
        # Unlike an answer, an example loses nothing when another view fails.
        if stops.keys() >= recipe.voters.keys():
            stop = verdict({name: stops[name] for name in recipe.voters})
        if stop:
            record["stop"] = stop.status, stop.reason
        else:
            record["faults"] = faults
            record["bands"] = {
                view: one
                for view, one in original.bands.items()
                if view in original.arrays
            }
            usable = [one for one in copies if not beyond_limits(limits, one.columns)]
            record["measured"] = [
                {name: one.columns[name] for name in limits.keys() & one.columns}
                for one in [original, *usable]
                if one.arrays
            ]
            for head in dict.fromkeys(self.sharing.values()):
                if isinstance(first := made[head], Stop):
                    continue
                examples = [first]
                relabels: list[dict[str, str]] = [{}]
                views = recipe.heads[head].inputs or [head]
                for copy in usable:
                    changes = [copy.relabel[v] for v in views if v in copy.relabel]
                    example = copy.example(recipe, head)
                    if changes and not isinstance(example, Stop):
                        examples.append(example)
                        relabels.append(
                            {k: v for one in changes for k, v in one.items()}
                        )
                X = stack_arrays(examples)
                arrays[head] = self.classifiers[head].encode(X)
                shapes = {key: X.dtype[key].shape for key in X.dtype.names or ()}
                record["shared"][head] = {"relabels": relabels, "shapes": shapes}
        content = io.BytesIO()
        np.savez(
            content, allow_pickle=False, _record=json.dumps(record).encode(), **arrays
        )
        return Done(
            content.getvalue(),
            bool(faults) or (stop is not None and stop.status == "failed"),
            any(one.cause == OFFLINE for one in original.stops.values()),
        )


def _with_copies(run: SourceRun) -> list[Outcome]:
    original = run.outcome()
    count = (
        run.pipeline.recipe.training.copies_of(str(run.source.label))
        if any(map(run.pipeline.is_augmented, original.arrays))
        else 0
    )
    return [original, *map(run.outcome, range(count))]


def prepare_examples(
    recipe: Recipe, sources: Sequence[Source], runner: Runner, journal: Journal
) -> Prepared:
    """Run the sources through the recipe, keeping finished ones in the journal."""
    pipeline = Pipeline(recipe, recipe.fed_views)
    encoder = _Encoder(recipe, pipeline)
    encodings = [
        (head, encoder.classifiers[head].encoding) for head in encoder.sharing.values()
    ]
    inputs = {name: (head.inputs, head.requires) for name, head in recipe.heads.items()}
    key = digest(
        code_key(pipeline, list(encoder.classifiers.values())),
        (encodings, inputs, recipe.limits, list(recipe.voters)),
        (recipe.training.copies, recipe.training.seed),
    )
    job = Job("Preparing", key, pipeline, _with_copies, encoder)
    most_copies = max(map(recipe.training.copies_of, recipe.classes))

    prepared = Prepared()
    collected: dict[str, _Collected] = defaultdict(_Collected)
    finished = runner.run(
        job, sources, journal, max_chunk=max(16 // (most_copies + 1), 2)
    )
    for index, (source, content) in enumerate(finished):
        with np.load(io.BytesIO(content)) as saved:
            record = json.loads(saved["_record"].item())
            for name, details in record["shared"].items():
                collected[name].add(index, source, saved[name], **details)
        if record["stop"]:
            status, reason = record["stop"]
            prepared.left_out[status] += 1
            prepared.reasons[reason] += 1
            level = logging.WARNING if status == "failed" else logging.DEBUG
            log.log(level, "%s is left out (%s): %s", source.name, status, reason)
            continue
        for columns in record["measured"]:
            for name in recipe.limits.keys() & columns:
                prepared.measured.setdefault(name, []).append(columns[name])
        for view, bands in record["bands"].items():
            prepared.bands.setdefault(view, set()).update(bands)
        for view, reason in record["faults"].items():
            prepared.failed_views.setdefault(view, []).append(
                f"{source.name}: {reason}"
            )

    for view, faults in prepared.failed_views.items():
        log.warning(
            "The view %s failed for %d objects, which train the other views (%s).",
            view,
            len(faults),
            faults[0],
        )
    for name, first in encoder.sharing.items():
        if first in collected:
            prepared.examples[name] = collected[first].examples_for(
                recipe, name, sources
            )
    return prepared


class _Collected:
    """Encoded examples as they arrive."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._rows: list[tuple[int, bool, dict[str, str]]] = []
        self._shapes: Shapes = {}

    def add(
        self,
        index: int,
        source: Source,
        X: np.ndarray,
        relabels: list[dict[str, str]],
        shapes: Shapes,
    ) -> None:
        for key, shape in shapes.items():
            if self._shapes.setdefault(key, tuple(shape)) != tuple(shape):
                raise AstrosiftError(
                    f"'{key}' has shape {tuple(shape)} for {source.name} but "
                    f"{self._shapes[key]} for others; end the view with a step that fixes it."
                )
        self._parts.append(X)
        self._rows += [
            (index, row > 0, relabel) for row, relabel in enumerate(relabels)
        ]

    @functools.cached_property
    def _X(self) -> np.ndarray:
        fields = {
            key: part.dtype[key]
            for part in self._parts
            for key in part.dtype.names or ()
        }
        X = np.empty(len(self._rows), [(key, fields[key]) for key in sorted(fields)])
        stop = len(X)
        while self._parts:  # from the end, freeing each part as it is copied
            part = self._parts.pop()
            for key in fields:
                is_present = key in (part.dtype.names or ())
                X[key][stop - len(part) : stop] = part[key] if is_present else np.nan
            stop -= len(part)
        return X

    def examples_for(
        self, recipe: Recipe, head: str, sources: Sequence[Source]
    ) -> Examples:
        """Label the examples for one classifier; -1 marks those of none of its classes."""
        target = recipe.target_of(head)
        truth = []
        for index, _, relabel in self._rows:
            label = relabel.get(recipe.label_column, str(sources[index].label))
            if output := recipe.outputs.get(head):
                applies = output.when in (None, known_class(recipe, label))
                own = relabel.get(
                    output.label_column, label_for(recipe, head, sources[index])
                )
                label = own if applies else ""
            name = known_class(target, label)
            truth.append(target.classes.index(name) if name else -1)
        source, is_copy, _ = zip(*self._rows, strict=True)
        shapes = dict(sorted(self._shapes.items()))
        return Examples(
            self._X, np.array(truth), np.array(source), np.array(is_copy), shapes
        )
