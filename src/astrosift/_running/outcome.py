"""What became of one source in a pipeline."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from .._base.exceptions import NoDataError, SourceError
from .._data.resource import Resource
from .._recipe.recipe import Recipe
from .._stages.declared import as_cell, declaration_of
from .._stages.steps import Step
from .status import Stop, gravest

log = logging.getLogger(__name__)

Made = TypeVar("Made")
Example = dict[str, np.ndarray]


@dataclass
class Outcome:
    """What a source's views came to, without their bulk.

    Attributes
    ----------
    arrays : dict
        The named arrays of each view that was completed.
    stops : dict
        Why each other view was not.
    given : dict
        The user's values in the columns that the steps use.
    columns : dict
        What surveys and steps report, as cells of the results table.
    notes : list of str
        What they assumed or doubted.
    size : float
        The source's catalogued diameter, in arcseconds.
    relabel : dict
        For each augmented view, the catalogue columns that no longer hold.
    """

    arrays: dict[str, Example] = field(default_factory=dict)
    stops: dict[str, Stop] = field(default_factory=dict)
    given: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    size: float = np.nan
    relabel: dict[str, Mapping[str, str]] = field(default_factory=dict)

    def example(
        self, recipe: Recipe, head: str, learned: Collection[str] | None = None
    ) -> Example | Stop:
        """Return the named arrays for one head, or why it abstains.

        ``learned`` names the inputs that the head saw in training, if not all.
        """
        spec = recipe.heads[head]
        if not spec.inputs:
            return self.stops.get(head) or self.arrays[head]
        inputs = [view for view in spec.inputs if learned is None or view in learned]
        stops = {view: self.stops[view] for view in inputs if view in self.stops}
        if spec.requires is None:
            lacking = [stop for stop in stops.values() if stop.status == "out_of_range"]
        else:
            lacking = [stop for view, stop in stops.items() if view in spec.requires]
        # An outage matters only if the head could otherwise have answered.
        blocking = lacking or [stop for stop in stops.values() if stop.is_fault]
        if blocking or len(stops) == len(inputs):
            return gravest(blocking or stops.values())
        return {
            f"{view}.{key}": array
            for view in inputs
            for key, array in self.arrays.get(view, {}).items()
        }


def attempt(stage: str, call: Callable[[], Made]) -> Made | SourceError:
    """Run a plugin's code, whose faults must stop one source and not the run."""
    try:
        return call()
    except SourceError as error:
        return error.with_traceback(None)
    except Exception as error:
        log.debug("%s raised an error", stage, exc_info=True)
        return SourceError(f"{stage} raised {type(error).__name__}: {error}")


def cells_of(values: Mapping[str, Any], reports: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that are declared in ``reports``, as cells of the results."""
    return {
        name: as_cell(value, unit)
        for name, value in values.items()
        if value is not None and (unit := declaration_of(name, reports)) is not None
    }


def try_measurement(name: str, step: Step, resource: Resource) -> Resource:
    """Apply a step whose failure costs only its own columns, and leaves a note."""

    def measure() -> Resource:
        result = step(resource)
        cells_of(result.measured, step.reports)  # a value of the wrong kind fails here
        return result

    result = attempt(f"the step '{name}'", measure)
    if not isinstance(result, SourceError):
        return result
    resource = with_measured(resource, result.measured)
    is_silent = isinstance(result, NoDataError) and not str(result)
    return resource if is_silent else resource.with_note(f"{name}: {result}")


def with_measured(resource: Resource, values: Mapping[str, Any]) -> Resource:
    """Return a resource with more values that count as measured."""
    return resource.replace(
        meta={**resource.meta, **values}, reported=resource.reported.union(values)
    )
