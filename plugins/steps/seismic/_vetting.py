"""Refuse humps of power that are not a red giant's oscillations."""

from astrosift import OutOfRangeError

from ._oscillations import Oscillations


def vet(found: Oscillations) -> None:
    """Raise `~astrosift.OutOfRangeError` unless a giant's modes explain the hump."""
    if not found.is_resolved or found.pattern.evidence < -2:
        raise OutOfRangeError("the peaks do not have a red giant's pattern")
