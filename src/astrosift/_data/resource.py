"""The data that surveys return and steps transform."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import astropy.units as u
import numpy as np

if TYPE_CHECKING:
    from astropy.io import fits
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resource(ABC):
    """Data about one source. Immutable: a step returns a changed copy.

    Parameters
    ----------
    meta : dict, optional
        What is known or has been measured, such as ``numax``.
    notes : tuple of str, optional
        What was assumed or looks doubtful. These reach the ``notes`` column.
    provenance : tuple of str, optional
        Where the data came from, then each step applied.
    """

    meta: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    provenance: tuple[str, ...] = ()

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def with_meta(self, **values: Any) -> Self:
        """Return a copy with more entries in ``meta``."""
        return self.replace(meta=self.meta | values)

    def with_note(self, note: str) -> Self:
        """Return a copy with one more note."""
        return self.replace(notes=(*self.notes, note))

    @property
    def context(self) -> dict[str, Any]:
        """``meta``, ``notes`` and ``provenance``, to pass to a derived resource."""
        return {"meta": self.meta, "notes": self.notes, "provenance": self.provenance}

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
        """Return the numbers in ``meta``, the notes and the provenance as FITS cards."""
        from astropy.io import fits

        header = fits.Header()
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
