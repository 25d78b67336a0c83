"""Taking one source through a pipeline."""

import functools
import hashlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import astropy.units as u
import numpy as np

from .._base.column_names import GIVEN
from .._base.exceptions import NoDataError, SourceError
from .._data.resource import Findings, Resource
from .._data.source import Source
from .._input.catalog import UnreadableRow
from .._stages.declared import as_cell, as_declared
from .._stages.steps import Augmentation, Step
from .._stages.survey import Survey
from .outcome import Outcome, attempt, cells_of, try_measurement, with_measured
from .pipeline import Pipeline
from .status import Stop

Route = tuple[str, ...]


@dataclass(frozen=True)
class Order:
    """A source, with what a run already has for it.

    Attributes
    ----------
    fetched : dict
        The replies of the surveys that were asked in bulk, by their stage's key.
    extra : object
        Whatever else the job needs for this source, such as its folder.
    """

    source: Source
    fetched: Mapping[str, Resource | SourceError] = field(default_factory=dict)
    extra: Any = None


@dataclass(frozen=True)
class Trail:
    """How far a source got in one view.

    Attributes
    ----------
    resources : tuple
        What the survey gave, then each step.
    measurements : tuple
        What each measurement gave.
    """

    resources: tuple[Resource, ...] = ()
    error: SourceError | None = None
    survey: str = ""
    relabel: Mapping[str, str] = field(default_factory=dict)
    augmented: bool = False
    measurements: tuple[Resource, ...] = ()

    @property
    def measured(self) -> dict[str, Any]:
        """The latest value of everything that was measured on the way."""
        stages = [
            *(one.measured for one in self.resources),
            self.error.measured if self.error else {},
            *(one.measured for one in self.measurements),
        ]
        return {name: value for stage in stages for name, value in stage.items()}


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
        self._fetched = order.fetched
        self._shared: dict[Route, Trail] = {}
        self._ignored: dict[str, str] = {}

    @functools.cached_property
    def trails(self) -> dict[str, Trail]:
        """Every view of the source, with its measurements."""
        trails = self._follow(None)
        with self.computing:
            return {name: self._measure(name, trail) for name, trail in trails.items()}

    def outcome(self, copy: int | None = None) -> Outcome:
        """Return what heads and the results need, of the source or a training copy."""
        given = attempt("the catalogue", lambda: self._given)
        outcome = Outcome(given={} if isinstance(given, SourceError) else given)
        if self.source.size is not None:
            outcome.size = float(u.Quantity(self.source.size, u.arcsec).value)
        reports = self.pipeline.reports
        outcome.columns = {
            name + GIVEN: as_cell(value, self.pipeline.uses[name])
            for name, value in outcome.given.items()
            if name in reports
        }
        for name, trail in (
            self.trails if copy is None else self._follow(copy)
        ).items():
            made = attempt(f"the view '{name}'", functools.partial(self._read, trail))
            arrays, columns = ({}, {}) if isinstance(made, SourceError) else made
            if error := trail.error or (isinstance(made, SourceError) and made):
                outcome.stops[name] = Stop.of(error)
            else:
                outcome.arrays[name] = arrays
            if trail.augmented:
                outcome.relabel[name] = trail.relabel
            if trail.survey:
                outcome.columns[self.pipeline.survey_columns[name]] = trail.survey
            outcome.columns = columns | self._looked_up(trail) | outcome.columns
            made_here = *trail.resources, *trail.measurements
            outcome.notes += [note for one in made_here for note in one.notes]
        outcome.notes = list(dict.fromkeys([*self._ignored.values(), *outcome.notes]))
        return outcome

    def _looked_up(self, trail: Trail) -> dict[str, float]:
        """Return the position that a survey found for a source that had only a name."""
        if self.source.coord is not None or self.source.has_data or not trail.resources:
            return {}
        found = getattr(trail.resources[0], "coord", None)
        return (
            {}
            if found is None
            else {"ra": found.icrs.ra.deg, "dec": found.icrs.dec.deg}
        )

    def _read(self, trail: Trail) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {} if trail.error else trail.resources[-1].arrays()
        return arrays, cells_of(trail.measured, self.pipeline.reports)

    def _follow(self, copy: int | None) -> dict[str, Trail]:
        starts = {name: self._start(name) for name in self.pipeline.views}
        varied: dict[Route, Trail] = {}
        trails = {}
        with self.computing:
            for name, (route, trail) in starts.items():
                for stage in self.pipeline.views[name].steps:
                    step = self.pipeline.steps[stage.key]
                    augments = isinstance(step, Augmentation)
                    if trail.error or (augments and copy is None):
                        continue
                    if not isinstance(trail.resources[-1], step.takes):
                        trail = self._pass_by(name, trail, stage.use, step)
                        continue
                    route = (*route, stage.key)
                    done = varied if augments or trail.augmented else self._shared
                    if route not in done:
                        rng = self._rng(copy, route) if augments else None
                        done[route] = self._advance(trail, stage.use, step, rng)
                    trail = done[route]
                trails[name] = trail
        return trails

    def _pass_by(self, view: str, trail: Trail, name: str, step: Step) -> Trail:
        """Skip a step for another kind of data, unless it merely stands too late."""
        is_late = any(isinstance(one, step.takes) for one in trail.resources)
        if not is_late or view in self.pipeline.fixed_views:
            return trail
        reason = (
            f"the step '{name}' can never run: it takes {step.takes.__name__}, which "
            f"an earlier step turns into {type(trail.resources[-1]).__name__}"
        )
        return replace(trail, error=SourceError(reason, cause="bad_recipe"))

    def _measure(self, view: str, trail: Trail) -> Trail:
        """Apply each measurement to the latest resource of the kind that it takes."""
        for name, step in self.pipeline.named(self.pipeline.measurements[view]):
            made = *trail.resources, *trail.measurements
            suited = [one for one in made if isinstance(one, step.takes)]
            if suited and step.takes is not Findings:
                resource = with_measured(suited[-1], trail.measured)
                result = try_measurement(name, step, resource)
                trail = replace(trail, measurements=(*trail.measurements, result))
        return trail

    def _start(self, view: str) -> tuple[Route, Trail]:
        """Fetch from the first of a view's surveys that has the source."""
        if isinstance(self.source, UnreadableRow):
            return (), Trail(error=SourceError(self.source.reason, cause="bad_row"))
        if missing := [path for path in self.source.files if not path.exists()]:
            reason = f"there is no file {missing[0]}"
            return (), Trail(error=SourceError(reason, cause="missing_file"))
        stages, absences = self.pipeline.views[view].surveys, []
        for stage in stages:
            route = (stage.key,)
            if route not in self._shared:
                self._shared[route] = self._fetch(stage.use, stage.key)
            trail = self._shared[route]
            if not isinstance(trail.error, NoDataError):
                return route, trail
            absences += [trail.error] if str(trail.error) else []
        if not absences:
            names = ", ".join(stage.use for stage in stages)
            absences = [NoDataError(f"none of {names} serves this source")]
        reason = "; ".join(dict.fromkeys(map(str, absences)))
        return (), Trail(error=NoDataError(reason, cause=absences[0].cause))

    def _fetch(self, name: str, key: str) -> Trail:
        survey: Survey = self.pipeline.surveys[key]

        def fetch() -> Resource | SourceError:
            if not survey.serves(self.source):
                return NoDataError("")
            given = self._given
            found = self._fetched.get(key) or survey.fetch(self.source)
            return (
                found if isinstance(found, SourceError) else found.with_given(**given)
            )

        result = attempt(f"the survey '{name}'", fetch)
        if isinstance(result, SourceError):
            return Trail(error=result)
        return Trail((result,), survey=result.survey or name)

    @functools.cached_property
    def _given(self) -> dict[str, Any]:
        """The catalogue values that the steps use."""
        values = {}
        for name, unit in self.pipeline.uses.items():
            try:
                values[name] = as_declared(name, self.source.value(name), unit)
            except SourceError as error:
                if name in self.pipeline.strict_columns:
                    raise
                self._ignored[name] = f"{error}, so it was not used"
        return {name: value for name, value in values.items() if value is not None}

    def _advance(
        self, trail: Trail, name: str, step: Step, rng: np.random.Generator | None
    ) -> Trail:
        resource, augmented = trail.resources[-1], trail.augmented or bool(rng)
        if isinstance(step, Augmentation):
            column = self.pipeline.recipe.label_column
            labelled = resource.with_meta(
                label=trail.relabel.get(column, self.source.label)
            )
            result = attempt(f"the step '{name}'", lambda: step(labelled, rng))
        else:
            result = attempt(f"the step '{name}'", lambda: step(resource))
        if isinstance(result, SourceError):
            return replace(trail, error=result, augmented=augmented)
        return replace(
            trail,
            resources=(*trail.resources, result),
            relabel={**trail.relabel, **result.meta.get("relabel", {})},
            augmented=augmented,
        )

    def _rng(self, copy: int | None, route: Route) -> np.random.Generator:
        # Seeded by what is done rather than where, so that the same augmentation
        # moves every view of a source alike, on any worker.
        seed = self.pipeline.recipe.training.seed
        identity = seed, self.source.name, copy, route[-1], route.count(route[-1])
        return np.random.default_rng(
            list(hashlib.sha256(repr(identity).encode()).digest())
        )
