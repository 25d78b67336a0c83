"""Taking one source through a pipeline: fetching its views, and running their steps."""

import dataclasses
import hashlib
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import astropy.units as u
import numpy as np

from .._base.column_names import GIVEN
from .._base.exceptions import NoDataError, SourceError, UnsuitableDataError
from .._data.resource import Findings, Resource
from .._data.source import Source
from .._input.catalog import UnreadableRow
from .._recipe.stage import Stage
from .._stages.declared import (
    as_cell,
    as_declared,
    cell_of,
    cells_of,
    declared_as,
    declared_values,
)
from .._stages.steps import Augmentation, Step
from .._stages.survey import sharing_work
from .outcome import Outcome, Stop
from .pipeline import POSITION, Pipeline

log = logging.getLogger(__name__)

Made = TypeVar("Made")
NOT_SERVED = NoDataError("")


@dataclass
class Order:
    """A source, with what a run already has for it.

    Attributes
    ----------
    extra : object
        Whatever else the job needs for this source, such as its folder.
    fetched : dict
        The replies of the surveys that were asked in bulk, by their stage's key.
    key : str or None
        Under which the journal keeps its result.
    is_done : bool
        Whether the journal has that already.
    is_light : bool
        Whether all that it has is catalogue rows, which are at hand.
    """

    source: Source
    extra: Any = None
    fetched: dict[str, Resource | SourceError] = field(default_factory=dict)
    key: str | None = None
    is_done: bool = False
    is_light: bool = False


class Trail(NamedTuple):
    """How far a source got in one view.

    Attributes
    ----------
    resources : tuple
        What the survey gave, then each step.
    stages : tuple
        That survey, and the steps and measurements that had a part.
    measurements : tuple
        What each measurement gave.
    """

    resources: tuple[Resource, ...] = ()
    stages: tuple[Stage, ...] = ()
    error: SourceError | None = None
    relabel: Mapping[str, str] | None = None  # until it is augmented
    measurements: tuple[Resource, ...] = ()

    @property
    def survey(self) -> str:
        """The name of the survey that had the source, if one did."""
        return (self.resources[0].survey or self.stages[0].use) if self.stages else ""

    @property
    def measured(self) -> dict[str, Any]:
        """The latest value of everything that was measured on the way."""
        stop = [self.error] if self.error else []
        stages: list[Any] = [*self.resources, *stop, *self.measurements]
        return {name: value for one in stages for name, value in one.measured.items()}


def attempt(
    stage: str, call: Callable[..., Made], *arguments: Any
) -> Made | SourceError:
    """Run a plugin's code, whose faults must stop one source and not the run."""
    try:
        return call(*arguments)
    except SourceError as error:
        return error.with_traceback(None)
    except Exception as error:
        log.debug("%s raised an error", stage, exc_info=True)
        return SourceError(f"{stage} raised {type(error).__name__}: {error}")


def try_measurement(name: str, step: Step, resource: Resource) -> Resource:
    """Apply a step whose failure costs only its own columns, and leaves a note."""

    def measure() -> Resource:
        result = step(resource)
        if result.measured is not resource.measured:
            cells_of(result.measured, step.reports)  # a value of the wrong kind fails
        return result

    result = attempt(f"the step '{name}'", measure)
    if not isinstance(result, SourceError):
        return result
    resource = _with_measured(resource, result.measured)
    is_silent = isinstance(result, NoDataError) and not str(result)
    return resource if is_silent else resource.with_note(f"{name}: {result}")


def _with_measured(resource: Resource, values: Mapping[str, Any]) -> Resource:
    return resource.replace(
        measured={**resource.measured, **values},
        reported=resource.reported.union(values),
    )


class SourceRun:
    """One source on its way through a pipeline. Views that begin alike share work.

    Steps run inside the lock ``computing``, so they need not be safe in threads.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        order: Order,
        computing: AbstractContextManager[Any] | None = None,
    ) -> None:
        self.pipeline, self.source, self.extra = pipeline, order.source, order.extra
        self.computing = computing or nullcontext()
        self._has_position = self.source.degrees is not None
        self._replies = order.fetched
        self._fetched: dict[str, Resource | SourceError] = _errors(order.fetched)
        self._shared: dict[tuple[str, ...], Trail] = {}
        self._given: dict[str, Any] = {}
        self._notes: list[str] = []
        self._fault = attempt("the catalogue", self._read_row)
        self._trails: dict[str, Trail] | None = None

    def trails(self) -> dict[str, Trail]:
        """Return every view of the source, with its measurements. It is run once."""
        if self._trails is None:
            self._trails = trails = self._measured(self._follow(self.pipeline.views))
            unplaced = () if self._has_position else trails
            lacking = [view for view in unplaced if _needs_position(trails[view])]
            if lacking and self._take_position(trails):
                trails |= self._measured(self._follow(lacking))
        return self._trails

    def outcome(self, copy: int | None = None) -> Outcome:
        """Return what heads and the results need, of the source or a training copy."""
        pipeline = self.pipeline
        trails = self.trails() if copy is None else self._follow(pipeline.views, copy)
        outcome = Outcome(given=self._given, notes=list(self._notes))
        for view, trail in trails.items():
            fault = None
            if trail.resources:
                fault = attempt(f"the view '{view}'", self._add, view, trail, outcome)
            if error := trail.error or fault:
                outcome.stops[view] = Stop.of(error)
        for name in POSITION:
            outcome.columns.pop(name, None)
        outcome.columns |= self._position(trails)
        for name in self._given.keys() & pipeline.reports.keys():
            outcome.columns[name + GIVEN] = as_cell(
                self._given[name], pipeline.uses[name]
            )
        if self.source.size is not None:
            outcome.size = as_cell(self.source.size, "arcsec")
        outcome.notes = list(dict.fromkeys(outcome.notes))
        return outcome

    def _add(self, view: str, trail: Trail, outcome: Outcome) -> None:
        """Put into an outcome what one view came to. Of two views, the first counts."""
        first, (survey, *steps) = trail.resources[0], trail.stages
        made = *trail.resources, *trail.measurements
        outcome.notes += [note for one in made for note in one.notes]
        outcome.used += [
            f"surveys {survey.use}",
            *(f"steps {one.use}" for one in steps),
        ]
        outcome.columns[self.pipeline.survey_columns[view]] = trail.survey
        measured = declared_values(trail.measured, self.pipeline.reports)
        cells = {name: cell_of(value) for name, value in measured.items()}
        outcome.measured = measured | outcome.measured
        outcome.columns = cells | outcome.columns
        if first.named_bands:
            outcome.bands[view] = first.named_bands
        if trail.relabel is not None:
            outcome.relabel[view] = trail.relabel
        if trail.measurements and any(type(one) is float for one in cells.values()):
            outcome.measured_views.append(view)
        if not trail.error:
            outcome.arrays[view] = trail.resources[-1].arrays()

    def _read_row(self) -> None:
        """Take the catalogue values that the steps use, or raise if the row is bad."""
        source, given = self.source, {}
        if isinstance(source, UnreadableRow):
            raise SourceError(source.reason, cause="bad_row")
        self._notes += source.notes_on(self.pipeline.columns)
        for name, unit in self.pipeline.uses.items():
            try:
                given[name] = as_declared(name, source.value(name), unit)
            except SourceError as error:
                if name in self.pipeline.strict_columns:
                    raise
                self._notes.append(f"{error}, so it was not used")
        self._given = {name: one for name, one in given.items() if one is not None}
        if missing := [path for path in source.files if not path.exists()]:
            raise SourceError(f"there is no file {missing[0]}", cause="missing_file")

    def _follow(
        self, views: Iterable[str], copy: int | None = None
    ) -> dict[str, Trail]:
        """Fetch some views and run their steps. Only a training copy is augmented."""
        surveys = {view: self.pipeline.views[view].surveys for view in views}
        with sharing_work():
            trails = {view: self._fetch(stages) for view, stages in surveys.items()}
        varied: dict[tuple[str, ...], Trail] = {}
        for view, start in trails.items():
            if start.error:
                continue
            trail = trails[view] = self._run_steps(view, start, copy, varied)
            while isinstance(refusal := trail.error, UnsuitableDataError):
                later = surveys[view][surveys[view].index(trail.stages[0]) + 1 :]
                if (start := self._fetch(later)).error:
                    if Stop.of(start.error).is_fault:  # an outage changes no answer
                        trails[view] = start
                    break
                trail = self._run_steps(view, start, copy, varied)
                *earlier, last = trail.resources
                note = f"{start.survey} was fetched because {refusal}"
                trails[view] = trail._replace(
                    resources=(*earlier, last.with_note(note))
                )
        return trails

    def _fetch(self, surveys: Sequence[Stage]) -> Trail:
        """Return the data of the first of some surveys that has the source."""
        if self._fault:
            return Trail(error=self._fault)
        absences = []
        for stage in surveys:
            if (found := self._fetched.get(stage.key)) is None:
                found = attempt(f"the survey '{stage.use}'", self._ask, stage.key)
                self._fetched[stage.key] = found
            if not isinstance(found, SourceError):
                return Trail((found,), (stage,))
            if not isinstance(found, NoDataError):
                return Trail(error=found)
            absences += [found] if str(found) else []
        if not absences:
            names = ", ".join(stage.use for stage in surveys)
            return Trail(error=NoDataError(f"none of {names} serves this source"))
        reason = "; ".join(dict.fromkeys(map(str, absences)))
        return Trail(error=NoDataError(reason, cause=absences[0].cause))

    def _ask(self, key: str) -> Resource | SourceError:
        survey = self.pipeline.surveys[key]
        if (found := self._replies.get(key)) is None:
            found = (
                survey.fetch(self.source) if survey.serves(self.source) else NOT_SERVED
            )
        if isinstance(found, SourceError):
            return found
        found = found._sorted(
            lambda k: k in found.reported or bool(declared_as(k, survey.reports))
        )
        return found.with_given(**self._given) if self._given else found

    def _run_steps(
        self,
        view: str,
        trail: Trail,
        copy: int | None,
        varied: dict[tuple[str, ...], Trail],
    ) -> Trail:
        """Apply a view's steps. ``varied`` holds the work that one copy's views share."""
        route: tuple[str, ...] = (trail.stages[0].key,)
        for stage in self.pipeline.views[view].steps:
            step = self.pipeline.steps[stage.key]
            augments = isinstance(step, Augmentation)
            if trail.error or (augments and copy is None):
                continue
            if not isinstance(trail.resources[-1], step.takes):
                trail = self._pass_by(view, trail, stage.use, step)
                continue
            route = (*route, stage.key)
            done = varied if augments or trail.relabel is not None else self._shared
            if route not in done:
                rng = self._rng(copy, route) if augments else None
                with self.computing:
                    done[route] = self._advance(trail, stage, rng)
            trail = done[route]
        return trail

    def _advance(
        self, trail: Trail, stage: Stage, rng: np.random.Generator | None
    ) -> Trail:
        step, name = self.pipeline.steps[stage.key], f"the step '{stage.use}'"
        resource, relabel = trail.resources[-1], trail.relabel
        if rng is None:
            result = attempt(name, step, resource)
        else:
            relabel = relabel or {}
            label = relabel.get(self.pipeline.recipe.label_column, self.source.label)
            result = attempt(name, step, resource.with_given(label=label), rng)
            relabel = {**relabel, **result.measured.get("relabel", {})}
        stages = *trail.stages, stage
        if isinstance(result, SourceError):
            return Trail(trail.resources, stages, result, relabel)
        return Trail((*trail.resources, result), stages, None, relabel)

    def _pass_by(self, view: str, trail: Trail, name: str, step: Step) -> Trail:
        """Skip a step for another kind of data, unless it merely stands too late."""
        is_late = any(isinstance(one, step.takes) for one in trail.resources)
        if not is_late or view in self.pipeline.fixed_views:
            return trail
        reason = (
            f"the step '{name}' can never run: it takes {step.takes.__name__}, which "
            f"an earlier step turns into {type(trail.resources[-1]).__name__}"
        )
        return trail._replace(error=SourceError(reason, cause="bad_recipe"))

    def _measured(self, trails: dict[str, Trail]) -> dict[str, Trail]:
        """Apply each measurement to its view's latest resource of the right kind."""
        for view, trail in trails.items():
            for stage in self.pipeline.measurements[view] if trail.resources else ():
                step = self.pipeline.steps[stage.key]
                made = *trail.resources, *trail.measurements
                suited = [one for one in made if isinstance(one, step.takes)]
                if not suited or step.takes is Findings:
                    continue
                resource = _with_measured(suited[-1], trail.measured)
                with self.computing:
                    result = try_measurement(stage.use, step, resource)
                has_added = result.measured.keys() != resource.measured.keys()
                trails[view] = trail = trail._replace(
                    stages=(*trail.stages, stage) if has_added else trail.stages,
                    measurements=(*trail.measurements, result),
                )
        return trails

    def _position(self, trails: Mapping[str, Trail]) -> dict[str, float]:
        """Return the best position that was found for a source that came without one."""
        if self._has_position:
            return {}
        if self.source.has_data:
            found = (trail.measured for trail in trails.values())
            places = [
                cells_of(one, POSITION) for one in found if {"ra", "dec"} <= one.keys()
            ]
            return min(
                places, key=lambda one: one.get("position_err", np.inf), default={}
            )
        # A survey that was given only a name has looked it up.
        for trail in trails.values():
            if (
                trail.resources
                and (coord := getattr(trail.resources[0], "coord", None)) is not None
            ):
                return {"ra": coord.icrs.ra.deg, "dec": coord.icrs.dec.deg}
        return {}

    def _take_position(self, trails: Mapping[str, Trail]) -> bool:
        """Give the source the position that its own data show, if its error is known."""
        if "position_err" not in (place := self._position(trails)):
            return False
        self.source = dataclasses.replace(
            self.source,
            coord=(place["ra"], place["dec"]),
            meta={**self.source.meta, "position_err": place["position_err"] * u.arcsec},
        )
        self._replies = {}
        for key in _errors(self._fetched):
            del self._fetched[key]
        return True

    def _rng(self, copy: int | None, route: tuple[str, ...]) -> np.random.Generator:
        # Seeded by what is done rather than where, so that the same augmentation
        # moves every view of a source alike, on any worker.
        seed = self.pipeline.recipe.training.seed
        identity = seed, self.source.name, copy, route[-1], route.count(route[-1])
        return np.random.default_rng(
            list(hashlib.sha256(repr(identity).encode()).digest())
        )


def _errors(replies: Mapping[str, Resource | SourceError]) -> dict[str, Any]:
    return {key: one for key, one in replies.items() if isinstance(one, SourceError)}


def _needs_position(trail: Trail) -> bool:
    """Return whether a view might get further if the source had a position."""
    error = trail.error
    return isinstance(error, UnsuitableDataError) or (
        isinstance(error, NoDataError) and error.cause == "no_position"
    )
