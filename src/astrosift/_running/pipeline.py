"""Taking one source through a recipe's surveys and steps."""

import functools
import hashlib
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import astropy.units as u
import numpy as np

from .._base.exceptions import AstrosiftError, NoDataError, SourceError
from .._data.resource import Resource
from .._data.source import Source
from .._input.catalog import UnreadableRow, column_value
from .._recipe.recipe import Recipe
from .._stages.steps import Augmentation, Step, Survey

log = logging.getLogger(__name__)

Made = TypeVar("Made")

STATUSES = ("failed", "out_of_range", "no_data", "ok")  # gravest first
STANDARD_COLUMNS = "name status label reason notes path ra dec size group split".split()  # noqa: SIM905


@dataclass(frozen=True)
class Trail:
    """How far a source got in one view."""

    resources: tuple[Resource, ...] = ()
    error: SourceError | None = None
    survey: str = ""
    relabel: Mapping[str, str] = field(default_factory=dict)
    augmented: bool = False


@dataclass
class Outcome:
    """What a source's views came to, without their bulk.

    Attributes
    ----------
    arrays : dict
        The named arrays of each view that was completed.
    stops : dict
        The status and the reason of each view that was not.
    columns : dict
        What surveys and steps report for the results table.
    notes : list of str
        What they assumed or doubted.
    relabel : dict
        For each augmented view, the catalogue columns that no longer hold.
    """

    arrays: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    stops: dict[str, tuple[str, str]] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    relabel: dict[str, Mapping[str, str]] = field(default_factory=dict)


class Pipeline:
    """The surveys and steps of some of a recipe's views, ready to run.

    It holds the stages themselves, so a worker needs no registry to run it.
    """

    def __init__(self, recipe: Recipe, views: Iterable[str]) -> None:
        self.recipe = recipe
        self.views = {name: recipe.views[name] for name in views}
        self.surveys: dict[str, Survey] = {}
        self.steps: dict[str, Step] = {}
        for view in self.views.values():
            self.surveys |= {stage.key: stage.build("survey") for stage in view.surveys}
            self.steps |= {stage.key: stage.build("step") for stage in view.steps}
        steps = self.steps.values()
        self.uses = {name: unit for step in steps for name, unit in step.uses.items()}
        self.reports = {
            key: unit for step in steps for key, unit in step.reports.items()
        }
        if taken := sorted(self.reports.keys() & STANDARD_COLUMNS):
            raise AstrosiftError(
                f"A step reports {', '.join(taken)}, which the results table has "
                "already; give it another name."
            )
        self.survey_columns = {
            name: "survey" if len(self.views) == 1 else f"survey_{name}"
            for name in self.views
        }


class SourceRun:
    """One source on its way through a pipeline. Views that begin alike share work.

    Steps run inside the lock ``computing``, so they need not be safe in threads.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        source: Source,
        computing: AbstractContextManager[Any] | None = None,
    ) -> None:
        self.pipeline, self.source = pipeline, source
        self.computing = computing or nullcontext()
        self._trails: dict[tuple[str, ...], Trail] = {}

    def trails(self, copy: int | None = None) -> dict[str, Trail]:
        """Run every view, on the source itself or on its numbered training copy."""
        starts = {name: self._start(name) for name in self.pipeline.views}
        varied: dict[tuple[str, ...], Trail] = {}
        trails = {}
        with self.computing:
            for name, (route, trail) in starts.items():
                for stage in self.pipeline.views[name].steps:
                    step = self.pipeline.steps[stage.key]
                    augments = isinstance(step, Augmentation)
                    if trail.error or (augments and copy is None):
                        continue
                    route = (*route, stage.key)
                    done = varied if augments or trail.augmented else self._trails
                    if route not in done:
                        rng = self._rng(copy, route) if augments else None
                        done[route] = self._advance(trail, stage.use, step, rng)
                    trail = done[route]
                trails[name] = trail
        return trails

    def outcome(self, copy: int | None = None) -> Outcome:
        """Keep of each trail what classifiers and the results table need."""
        outcome = Outcome()
        for name, trail in self.trails(copy).items():
            made = _attempt(f"the view '{name}'", functools.partial(self._read, trail))
            arrays, columns = ({}, {}) if isinstance(made, SourceError) else made
            if error := trail.error or (isinstance(made, SourceError) and made):
                outcome.stops[name] = error.status, str(error)
            else:
                outcome.arrays[name] = arrays
            if trail.augmented:
                outcome.relabel[name] = trail.relabel
            if trail.survey:
                outcome.columns[self.pipeline.survey_columns[name]] = trail.survey
            outcome.columns = columns | outcome.columns
            outcome.notes += [note for one in trail.resources for note in one.notes]
        outcome.notes = list(dict.fromkeys(outcome.notes))
        return outcome

    def _read(self, trail: Trail) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        """Return a trail's arrays, if it is complete, and the values that it reports."""
        known = {
            key: value for one in trail.resources for key, value in one.meta.items()
        }
        if trail.error:
            # What was given and never measured must not pass for a measurement.
            for column in self.pipeline.uses.keys() & known:
                given = f"{column}_given"
                if given in self.pipeline.reports and given not in known:
                    known[given] = trail.resources[0].meta.get(column)
                    if known[given] is not None:
                        del known[column]
            known |= trail.error.measured
        columns = {
            column: float(u.Quantity(known[column], unit).value)
            for column, unit in (self.pipeline.uses | self.pipeline.reports).items()
            if known.get(column) is not None
        }
        return {} if trail.error else trail.resources[-1].arrays(), columns

    def _start(self, view: str) -> tuple[tuple[str, ...], Trail]:
        """Fetch from the first of a view's surveys that has the source."""
        if isinstance(self.source, UnreadableRow):
            return (), Trail(error=SourceError(self.source.reason))
        if missing := [path for path in self.source.files if not path.exists()]:
            return (), Trail(error=SourceError(f"there is no file {missing[0]}"))
        absences = []
        for stage in self.pipeline.views[view].surveys:
            route = (stage.key,)
            if route not in self._trails:
                self._trails[route] = self._fetch(
                    stage.use, self.pipeline.surveys[stage.key]
                )
            trail = self._trails[route]
            if not isinstance(trail.error, NoDataError):
                return route, trail
            absences.append(str(trail.error))
        names = ", ".join(stage.use for stage in self.pipeline.views[view].surveys)
        reason = "; ".join(dict.fromkeys(filter(None, absences)))
        return (), Trail(
            error=NoDataError(reason or f"none of {names} serves this source")
        )

    def _fetch(self, name: str, survey: Survey) -> Trail:
        def fetch() -> Resource:
            if not survey.serves(self.source):
                raise NoDataError("")
            given = self._given()
            return survey.fetch(self.source).with_meta(**given)

        result = _attempt(f"the survey '{name}'", fetch)
        if isinstance(result, SourceError):
            return Trail(error=result)
        return Trail((result,), survey=result.meta.get("survey", name))

    def _given(self) -> dict[str, u.Quantity]:
        """Return the catalogue values that the steps use."""
        given = {}
        for column, unit in self.pipeline.uses.items():
            if (value := column_value(self.source, column)) is not None:
                try:
                    given[column] = u.Quantity(value, unit, dtype=float)
                except (TypeError, ValueError):
                    wanted = f"a number in {unit}" if unit else "a number"
                    raise SourceError(f"{column} '{value}' is not {wanted}") from None
        return given

    def _advance(
        self, trail: Trail, name: str, step: Step, rng: np.random.Generator | None
    ) -> Trail:
        resource = trail.resources[-1]
        if isinstance(step, Augmentation):
            label = trail.relabel.get(
                self.pipeline.recipe.label_column, self.source.label
            )
            labelled = resource.with_meta(label=label)
            result = _attempt(f"the step '{name}'", lambda: step(labelled, rng))
        else:
            result = _attempt(f"the step '{name}'", lambda: step(resource))
        if isinstance(result, SourceError):
            return replace(trail, error=result, augmented=trail.augmented or bool(rng))
        if result is resource:
            return trail
        return replace(
            trail,
            resources=(*trail.resources, result),
            relabel={**trail.relabel, **result.meta.get("relabel", {})},
            augmented=trail.augmented or bool(rng),
        )

    def _rng(self, copy: int | None, route: tuple[str, ...]) -> np.random.Generator:
        # Seeded by what is done rather than where, so that the same augmentation
        # moves every view of a source alike, on any worker.
        seed = self.pipeline.recipe.training.seed
        identity = seed, self.source.name, copy, route[-1], route.count(route[-1])
        return np.random.default_rng(
            list(hashlib.sha256(repr(identity).encode()).digest())
        )


def _attempt(stage: str, call: Callable[[], Made]) -> Made | SourceError:
    """Run a plugin's code, whose faults must stop one source and not the run."""
    try:
        return call()
    except SourceError as error:
        return error.with_traceback(None)
    except Exception as error:
        log.debug("%s raised an error", stage, exc_info=True)
        return SourceError(f"{stage} raised {type(error).__name__}: {error}")


def verdict(stops: Iterable[tuple[str, str]]) -> tuple[str, str]:
    """Return the gravest status among the views that stopped, with its reasons."""
    stops = list(stops)
    status = min((status for status, _ in stops), key=STATUSES.index)
    reasons = dict.fromkeys(
        reason for its_status, reason in stops if its_status == status
    )
    return status, "; ".join(reasons)
