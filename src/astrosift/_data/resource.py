"""The data that surveys return and steps transform."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, TypeVar

import astropy.units as u
import numpy as np

from .._base.column_names import GIVEN
from .._registry.registry import registry

if TYPE_CHECKING:
    from astropy.io import fits
    from matplotlib.axes import Axes


Result = TypeVar("Result")

_CONTEXT = (
    "meta",
    "given",
    "measured",
    "reported",
    "notes",
    "provenance",
    "survey",
    "cards",
)


class _Meta:
    """A resource's given and measured values, as one mapping that cannot be changed.

    Only a step can tell which of the two a new value is. Until one has, the value waits
    in ``vars(resource)["meta"]``.
    """

    def __get__(self, resource: Resource | None, kind: type) -> Mapping[str, Any]:
        if resource is None:
            return ()  # type: ignore[return-value]  # a default that cannot change
        given = {
            name + GIVEN if name in resource.reported else name: value
            for name, value in resource.given.items()
        }
        return MappingProxyType(given | resource.measured | vars(resource)["meta"])

    def __set__(self, resource: Resource, values: Mapping[str, Any]) -> None:
        vars(resource)["meta"] = dict(values)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resource(ABC):
    """Data about one source. Immutable: a step returns a changed copy.

    Parameters
    ----------
    meta : dict, optional
        Values by name. Those that a step sets count as measured, and any others as
        given. As an attribute it shows both kinds, and cannot be changed.
    notes : tuple of str, optional
        What was assumed or looks doubtful. These reach the ``notes`` column.
    provenance : tuple of str, optional
        Where the data came from, then each step applied.
    survey : str, optional
        The name of the survey, for the results.
    cards : `~astropy.io.fits.Header`, optional
        The header that came with the data. It is written out again with them.

    Attributes
    ----------
    given : dict
        The user's own values, in the columns that steps use. No step changes them.
    measured : dict
        The values that steps have reported.
    reported : frozenset of str
        The names that steps have set out to measure. Under these, ``meta`` shows only a
        measurement; the user's value gains the suffix ``_given``.
    results : tuple
        The objects that describe fits to these very data; see `result`.

    Examples
    --------
    >>> resource = ArrayResource({"width": 1.5}).with_note("a rough guess")
    >>> resource.replace(data={"width": 2}).notes
    ('a rough guess',)
    """

    meta: _Meta = _Meta()
    notes: tuple[str, ...] = ()
    provenance: tuple[str, ...] = ()
    survey: str = ""
    cards: fits.Header | None = None
    given: dict[str, Any] = field(default_factory=dict)
    measured: dict[str, Any] = field(default_factory=dict)
    reported: frozenset[str] = frozenset()
    results: tuple[Any, ...] = ()

    @classmethod
    def from_object(cls, data: Any) -> Self:
        """Return data as this kind of resource, converted by a plugin if need be.

        Raises `TypeError` if they are not of this kind.
        """
        converted = data
        for name in () if isinstance(data, Resource) else registry().names("converter"):
            if (converted := registry().get("converter", name)(data, cls)) is not None:
                break
        if not isinstance(converted, cls):
            raise TypeError(
                f"Expected {cls.__name__}, or an object that converts to it, but got "
                f"{type(data).__name__}."
            )
        return converted

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. New data drop the old `results`."""
        if "meta" in changes:
            kept = {k: one for k, one in self.measured.items() if k in changes["meta"]}
            changes = {"measured": kept} | changes | {"meta": dict(changes["meta"])}
        if changes.keys() - _CONTEXT:
            unchanged = {"meta": vars(self)["meta"], "results": ()}
            return dataclasses.replace(self, **unchanged | changes)
        return self._with(**changes)

    def _with(self, **context: Any) -> Self:
        """Return a copy that shares the data, and so need not check them again."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **context)
        return copy

    def with_meta(self, **values: Any) -> Self:
        """Return a copy with more entries in ``meta``."""
        return self._with(
            meta=vars(self)["meta"] | values,
            measured={k: one for k, one in self.measured.items() if k not in values},
            reported=self.reported.difference(values),
        )

    def with_given(self, **values: Any) -> Self:
        """Return a copy with more of the user's own values. Measured ones stay."""
        waiting = {k: one for k, one in vars(self)["meta"].items() if k not in values}
        return self._with(given=self.given | values, meta=waiting)

    def _sorted(self, is_measured: Callable[[str], bool]) -> Self:
        """Return a copy in which each new entry of ``meta`` is given or measured."""
        if not (waiting := vars(self)["meta"]):
            return self
        measured = {name: one for name, one in waiting.items() if is_measured(name)}
        given = {name: one for name, one in waiting.items() if name not in measured}
        return self._with(
            meta={},
            given=self.given | given,
            measured=self.measured | measured,
            reported=self.reported.union(measured),
        )

    def with_note(self, note: str) -> Self:
        """Return a copy with one more note."""
        return self._with(notes=(*self.notes, note))

    def with_result(self, result: object) -> Self:
        """Return a copy with a result object, in place of any other of its class."""
        others = (one for one in self.results if type(one) is not type(result))
        return self._with(results=(*others, result))

    def result(self, kind: type[Result]) -> Result | None:
        """Return the result object of this class, or `None` if no step left one."""
        return next((one for one in self.results if isinstance(one, kind)), None)

    @property
    def named_bands(self) -> tuple[str, ...]:
        """The bands that the data name. A model refuses those that it never saw."""
        return ()

    @property
    def context(self) -> dict[str, Any]:
        """All but the data and their `results`, to pass to a derived resource."""
        return {name: vars(self)[name] for name in _CONTEXT}

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Return the named arrays that a classifier receives."""

    @abstractmethod
    def draw(self, ax: Axes) -> None:
        """Draw the data on plain matplotlib axes."""

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the data on ``ax``, or in a new figure, and return the axes."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.figure(layout="constrained").add_subplot()
        self.draw(ax)
        return ax

    def write_png(self, path: Path) -> None:
        """Write a picture of the data."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 3.5), layout="constrained")
        self.draw(figure.add_subplot())
        figure.savefig(path, format="png")

    def to_hdulist(self) -> fits.HDUList:
        """Return the data as FITS, with an extension for each named array."""
        from astropy.io import fits

        extensions = [
            fits.ImageHDU(np.atleast_1d(array), name=name)
            for name, array in self.arrays().items()
        ]
        return fits.HDUList([fits.PrimaryHDU(header=self.header()), *extensions])

    def header(self) -> fits.Header:
        """Return `cards`, with the numbers in ``meta``, the notes and the provenance."""
        from astropy.io import fits

        header = fits.Header() if self.cards is None else self.cards.copy(strip=True)
        for key, value in self.meta.items():
            if isinstance(value, Real | u.Quantity) and u.Quantity(value).isscalar:
                quantity = u.Quantity(value)
                if np.isfinite(quantity):
                    card = float(quantity.value), str(quantity.unit)
                    header[f"HIERARCH {key}"] = card
        for keyword, lines in ("HISTORY", self.provenance), ("COMMENT", self.notes):
            for line in lines:
                header[keyword] = line.encode("unicode_escape").decode()
        return header


@dataclass(frozen=True, eq=False, repr=False)
class ArrayResource(Resource):
    """Named arrays and scalars, ready for a classifier.

    Parameters
    ----------
    data : dict of str to array-like
        Each array must have the same shape for every source.
    **context
        ``meta``, ``notes`` and ``provenance``, as for `Resource`.

    Examples
    --------
    >>> ArrayResource({"profile": [3, 2, 1], "width": 1.5})
    <ArrayResource profile(3,), width()>
    """

    data: dict[str, Any]

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``data``, as single-precision arrays."""
        return {key: np.asarray(value, np.float32) for key, value in self.data.items()}

    def draw(self, ax: Axes) -> None:
        """Draw the first array, as a line or an image."""
        name, array = next(iter(self.arrays().items()))
        if array.ndim < 2:
            ax.plot(np.atleast_1d(array), "-" if array.size > 20 else "o", lw=0.7)
        else:
            plane = array.reshape(len(array), -1)
            wide = plane.T if plane.shape[0] > plane.shape[1] else plane
            ax.imshow(wide, origin="lower", aspect="auto", interpolation="nearest")
        ax.set(xlabel="Bin", ylabel=name)

    def __repr__(self) -> str:
        shapes = ", ".join(f"{key}{np.shape(item)}" for key, item in self.data.items())
        return f"<ArrayResource {shapes}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings(ArrayResource):
    """All that was measured of a source, with its class, but without its data.

    A step that `~Step.takes` this runs after the classifiers, as a measurement.

    Parameters
    ----------
    label : str, optional
        The class; empty if the source has none.
    probabilities : dict, optional
        The probability of each class; empty if the source has none.
    **context
        ``meta``, ``notes`` and ``provenance``, as for `Resource`.

    Examples
    --------
    >>> Findings(label="bright", probabilities={"faint": 0.1, "bright": 0.9})
    <Findings: bright>
    """

    data: dict[str, Any] = field(default_factory=dict)
    label: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Findings: {', '.join([self.label or 'no class', *self.measured])}>"
