"""Errors whose messages are written for users."""

from typing import Any, ClassVar

STATUSES = ("failed", "out_of_range", "no_data", "ok")  # gravest first
OFFLINE = "offline"  # the cause when data would have had to be downloaded


class AstrosiftError(Exception):
    """The request cannot be carried out; the message says what to change.

    Examples
    --------
    >>> import astrosift
    >>> try:
    ...     astrosift.Model.load("lost.model")
    ... except astrosift.AstrosiftError as error:
    ...     print(str(error)[:28])
    There is no file lost.model.
    """


class SourceError(AstrosiftError):
    """One source cannot be processed. Its row is ``failed`` and the run goes on.

    Parameters
    ----------
    reason : str
        Why, in words a user can act on.
    cause : str, optional
        A short code for that reason, such as ``"too_short"``. Users count and filter
        by it, so it should never change.
    **measured
        What the step had measured before it stopped, for the row's columns.

    Examples
    --------
    >>> OutOfRangeError("the star is saturated", cause="saturated", peak=7e4).measured
    {'peak': 70000.0}
    """

    status: ClassVar[str] = "failed"
    cause = "error"

    def __init__(self, reason: str, *, cause: str = "", **measured: Any) -> None:
        super().__init__(reason)
        self.cause, self.measured = cause or self.cause, measured


class NoDataError(SourceError):
    """There are no data for this source here. Its row is ``no_data``.

    Parameters
    ----------
    reason, cause, **measured
        As for `SourceError`.

    Examples
    --------
    >>> NoDataError("the survey does not reach so far south", cause="not_covered").status
    'no_data'
    """

    status = "no_data"
    cause = "no_data"


class OutOfRangeError(SourceError):
    """The data give no basis for an answer. The row is ``out_of_range``.

    Parameters
    ----------
    reason, cause, **measured
        As for `SourceError`.

    Examples
    --------
    >>> OutOfRangeError("the image is blank", cause="blank_image").status
    'out_of_range'
    """

    status = "out_of_range"
    cause = "refused"


class UnsuitableDataError(OutOfRangeError):
    """The data are not of the kind that a step needs, but another survey's may be.

    The view starts again from its next survey. If none has data, this refusal stands.

    Parameters
    ----------
    reason, cause, **measured
        As for `SourceError`.

    Examples
    --------
    >>> UnsuitableDataError("the image is not a plate", cause="not_a_plate").status
    'out_of_range'
    """
