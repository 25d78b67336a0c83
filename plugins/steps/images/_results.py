"""What the steps found in an image, as objects that print and plot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import astropy.units as u
import numpy as np

from astrosift import ImageResource

if TYPE_CHECKING:
    from astropy.table import QTable
    from matplotlib.axes import Axes

MARK = "#00e5ff"


@dataclass(frozen=True, eq=False, repr=False)
class FieldStars:
    """The stars that `SubtractStars` or `RemoveStars` took out of an image.

    Attributes
    ----------
    image : `~astrosift.ImageResource`
        The image with its stars still in.
    stars : dict of str to `~numpy.ndarray`
        For each band, a row of peak height, y and x for every star. See `to_table`.
    fwhm : dict of str to `~astropy.units.Quantity`
        The width of a star in each band where it was measured. It is in pixels if the
        image has no scale.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> from astrosift.plugins.steps.images import FieldStars, SubtractStars
    >>> starless = SubtractStars()(make_nebula_image(bands=["r"], seed=1))
    >>> starless.result(FieldStars).to_table().colnames
    ['band', 'x', 'y', 'peak']
    """

    image: ImageResource
    stars: Mapping[str, np.ndarray]
    fwhm: Mapping[str, u.Quantity]

    def to_table(self) -> QTable:
        """Return each star's band, pixel and peak height, and its position if known."""
        from astropy.table import QTable

        peak, y, x = self._rows().T
        bands = [band for band, rows in self.stars.items() for _ in rows]
        unit = self.image.unit or 1
        table = QTable(
            {"band": np.array(bands, str), "x": x, "y": y, "peak": peak * unit}
        )
        if self.image.wcs is not None:
            table["coord"] = self.image.wcs.pixel_to_world(x, y)
        return table

    def plot(self, ax: Axes | None = None) -> Axes:
        """Circle the stars on the image, on ``ax`` or in a new figure."""
        ax = self.image.plot(ax)
        _, y, x = self._rows().T
        ax.plot(x, y, "o", mfc="none", mec=MARK, mew=0.5, scalex=False, scaley=False)
        return ax

    def _rows(self) -> np.ndarray:
        return np.concatenate([np.empty((0, 3)), *self.stars.values()])

    def __repr__(self) -> str:
        counts = [
            f"{len(rows)} in {band}"
            + (f" (FWHM {self.fwhm[band]:.3g})" if band in self.fwhm else "")
            for band, rows in self.stars.items()
        ]
        return f"<FieldStars: {', '.join(counts)}>"


@dataclass(frozen=True, eq=False, repr=False)
class NebulaMask:
    """The pixels that belong to the target.

    `SegmentMask`, `ContiguityMask` and `MeasureNebula` leave one on their result.

    Attributes
    ----------
    image : `~astrosift.ImageResource`
        The image in which it was found.
    region : `~numpy.ndarray`
        Booleans of the image's shape, which are true on the target.

    Examples
    --------
    >>> import numpy as np
    >>> from astrosift import ImageResource
    >>> NebulaMask(ImageResource({"r": np.eye(3)}), np.eye(3, dtype=bool))
    <NebulaMask: 3 pixels>
    """

    image: ImageResource
    region: np.ndarray

    @property
    def area(self) -> u.Quantity | None:
        """The area on the sky, if the image has a scale."""
        scale = self.image.pixel_scale
        return None if scale is None else self.region.sum() * scale.to(u.arcsec) ** 2

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the mask's edge on the image, on ``ax`` or in a new figure."""
        ax = self.image.plot(ax)
        if self.region.any() and not self.region.all():
            ax.contour(self.region, [0.5], colors=MARK, linewidths=1)
        return ax

    def __repr__(self) -> str:
        area = "" if self.area is None else f", {self.area:.4g}"
        return f"<NebulaMask: {self.region.sum()} pixels{area}>"


def as_rows(stars: Sequence[Sequence[float]]) -> np.ndarray:
    """Return stars as rows of height, y and x, of which there may be none."""
    return np.array(stars, float).reshape(-1, 3)
