"""Deciding what became of a source."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from .._base.exceptions import OFFLINE, STATUSES, SourceError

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
