"""What became of a source in a pipeline, and why it has no answer if it has none."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.exceptions import OFFLINE, STATUSES, SourceError
from .._recipe.recipe import Recipe

Example = dict[str, np.ndarray]
Limits = Mapping[str, tuple[float, float]]


class Stop(NamedTuple):
    """Why a view, or a whole source, gives no answer."""

    status: str
    cause: str
    reason: str

    @classmethod
    def of(cls, error: SourceError) -> Self:
        """Return the stop that an error describes."""
        return cls(error.status, error.cause, str(error))

    @property
    def is_fault(self) -> bool:
        """Whether something went wrong that a second try, or the user, can put right."""
        return self.status == "failed" and self.cause != OFFLINE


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
    measured, columns : dict
        What surveys and steps report: as they declared it, and as cells of the results.
    notes : list of str
        What they assumed or doubted.
    size : float
        The source's catalogued diameter, in arcseconds.
    bands : dict
        For each view whose data name their bands, those.
    relabel : dict
        For each augmented view, the catalogue columns that no longer hold.
    used : list of str
        The kind and name of each stage that had a part, such as ``"steps resize"``.
    measured_views : list of str
        The views whose measurements gave a number.
    """

    arrays: dict[str, Example] = field(default_factory=dict)
    stops: dict[str, Stop] = field(default_factory=dict)
    given: dict[str, Any] = field(default_factory=dict)
    measured: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    size: float = np.nan
    bands: dict[str, tuple[str, ...]] = field(default_factory=dict)
    relabel: dict[str, Mapping[str, str]] = field(default_factory=dict)
    used: list[str] = field(default_factory=list)
    measured_views: list[str] = field(default_factory=list)

    def example(
        self, recipe: Recipe, head: str, learned: Collection[str] | None = None
    ) -> Example | Stop:
        """Return the named arrays for one head, or why it abstains.

        ``learned`` names the inputs that the head saw in training, if not all.
        """
        spec = recipe.views.get(head) or recipe.outputs[head]
        if not spec.inputs:
            return self.stops.get(head) or self.arrays[head]
        inputs = [view for view in spec.inputs if learned is None or view in learned]
        stops = {view: self.stops[view] for view in inputs if view in self.stops}
        if len(stops) == len(inputs) == 1:
            return stops[inputs[0]]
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


def verdict(voters: Mapping[str, Stop | None]) -> Stop | None:
    """Return why a source has no answer, or `None` if it has one.

    ``voters`` holds the stop of each view that counts, or `None` for one that speaks.
    A fault in any of them fails the source, so that an outage never changes the
    evidence on which it is judged. Otherwise one view is enough.
    """
    stops = [stop for stop in voters.values() if stop]
    if faults := [stop for stop in stops if stop.is_fault]:
        return gravest(faults)
    if len(stops) < len(voters):
        return None
    at_hand = [stop for stop in stops if stop.cause != OFFLINE]
    return gravest(at_hand or stops)


def gravest(stops: Iterable[Stop]) -> Stop:
    """Return the gravest of some stops, with the reasons of all that are as grave."""
    ordered = sorted(stops, key=lambda stop: STATUSES.index(stop.status))
    if len(ordered) == 1:
        return ordered[0]
    alike = (stop.reason for stop in ordered if stop.status == ordered[0].status)
    return ordered[0]._replace(reason="; ".join(dict.fromkeys(alike)))


def left_out(stops: Mapping[str, Stop], told: str = "") -> list[str]:
    """Return notes on views that were refused or out of reach, unless already ``told``."""
    offline = [name for name, stop in stops.items() if stop.cause == OFFLINE]
    notes = [
        f"{name} left out: {stop.reason}"
        for name, stop in stops.items()
        if stop.status != "no_data" and name not in offline and stop.reason not in told
    ]
    if unmentioned := [name for name in offline if stops[name].reason not in told]:
        notes.append(f"offline, so without {', '.join(unmentioned)}")
    return notes


def beyond_limits(limits: Limits, measured: Mapping[str, Any]) -> Stop | None:
    """Return why measurements lie outside a model's range, or `None` if they do not."""
    for name, (low, high) in limits.items():
        if (value := measured.get(name, math.nan)) < low or value > high:
            reason = f"{name} {value:.4g} is outside the model's range, {low:.4g} to {high:.4g}"
            return Stop("out_of_range", "beyond_limits", reason)
    return None
