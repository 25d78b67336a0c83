"""What was measured of a nebula."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import astropy.units as u
import numpy as np

from astrosift import ImageResource

MARK = "#00e5ff"

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Measured(NamedTuple):
    """A value and its standard error, as Quantities."""

    value: u.Quantity
    error: u.Quantity

    def __repr__(self) -> str:
        return (
            f"{self.value.value:.4g} ± {self.error.value:.2g} {self.value.unit}".strip()
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NebulaMeasurements:
    """The size, shape and fluxes that `MeasureNebula` found.

    Each measurement is a pair of Quantities, ``value`` and ``error``. What could not
    be measured is `None`, or absent from its dictionary.

    Attributes
    ----------
    image : `~astrosift.ImageResource`
        The part of the image that was measured.
    band : str
        The band in which the outline was traced.
    outline : `~numpy.ndarray`
        The x and y, in ``image``, of the contour at a tenth of the peak.
    diameter
        The length of its major axis; in pixels if the image has no scale.
    axis_ratio : float
        The minor axis over the major.
    position_angle : `~astropy.units.Quantity`
        The direction of the major axis, from north through east.
    flux, surface_brightness : dict
        By band. The surface brightness is the mean within the outline.
    ratios : dict
        By pair of bands, on a scale on which the typical field star has 1.
    ha_excess
        The share of the light in the Hα filter that is not continuum.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> from astrosift.plugins.steps.images import MeasureNebula, NebulaMeasurements
    >>> image = MeasureNebula()(make_nebula_image("round", bands=["Ha"], seed=1))
    >>> image.result(NebulaMeasurements).diameter.value.unit
    Unit("arcsec")
    """

    image: ImageResource
    band: str
    outline: np.ndarray
    diameter: Measured | None = None
    axis_ratio: float | None = None
    position_angle: u.Quantity | None = None
    flux: Mapping[str, Measured] = field(default_factory=dict)
    surface_brightness: Mapping[str, Measured] = field(default_factory=dict)
    ratios: Mapping[tuple[str, str], Measured] = field(default_factory=dict)
    ha_excess: Measured | None = None

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the outline on the image, on ``ax`` or in a new figure."""
        ax = self.image.plot(ax)
        x, y = self.outline
        ax.fill(x, y, fill=False, color=MARK, linewidth=1)
        size = "no size" if self.diameter is None else self.diameter
        ax.set_title(f"{size} in {self.band}")
        return ax

    def __repr__(self) -> str:
        size = "no size" if self.diameter is None else self.diameter
        return f"<NebulaMeasurements: {size} in {self.band}>"

    def __str__(self) -> str:
        lines: dict[str, Any] = {
            f"diameter in {self.band}": self.diameter,
            "axis ratio": self.axis_ratio and f"{self.axis_ratio:.2f}",
            "position angle": None
            if self.position_angle is None
            else f"{self.position_angle:.0f}",
            **{f"flux in {band}": one for band, one in self.flux.items()},
            **{f"brightness in {k}": one for k, one in self.surface_brightness.items()},
            **{" / ".join(bands): one for bands, one in self.ratios.items()},
            "Ha excess": self.ha_excess,
        }
        return "\n".join(f"{k:20} {v}" for k, v in lines.items() if v is not None)
