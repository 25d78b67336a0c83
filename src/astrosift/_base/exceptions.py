"""Errors whose messages are written for users."""

from typing import Any, ClassVar


class AstrosiftError(Exception):
    """The request cannot be carried out; the message says what to change."""


class SourceError(AstrosiftError):
    """One source cannot be processed. Its row is ``failed`` and the run goes on.

    Parameters
    ----------
    reason : str
        Why, in words a user can act on.
    **measured
        What the step had measured before it stopped, for the row's columns.
    """

    status: ClassVar[str] = "failed"

    def __init__(self, reason: str, **measured: Any) -> None:
        super().__init__(reason)
        self.measured = measured


class NoDataError(SourceError):
    """There are no data for this source here. Its row is ``no_data``."""

    status = "no_data"


class OutOfRangeError(SourceError):
    """The data give no basis for an answer. The row is ``out_of_range``."""

    status = "out_of_range"
