"""Images of the sky."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import astropy.units as u
import numpy as np
from astropy.wcs import WCS
from astropy.wcs.utils import proj_plane_pixel_area

from ..._base.exceptions import NoDataError, SourceError
from ..resource import Resource
from . import fits as _fits
from . import grid as _grid
from . import pixels as _pixels

if TYPE_CHECKING:
    from astropy.io import fits
    from astropy.nddata import CCDData, NDData
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class ImageResource(Resource):
    """Named bands on one grid of pixels.

    Missing and saturated pixels are NaN, and stay so through every step. As in FITS,
    the first row is the bottom one. Bands named ``red``, ``green`` and ``blue`` (or
    ``grey`` alone) are a finished picture, with values from 0 to 1.

    Parameters
    ----------
    bands : dict of str to array-like
        Two-dimensional arrays of one shape, which may be masked. Names are looked up
        in any letter case.
    wcs : `~astropy.wcs.WCS`, optional
        The sky coordinates of the pixels.
    unit : `~astropy.units.Unit`, optional
        The unit of their values.
    **context
        ``meta``, ``notes`` and ``provenance``, as for `Resource`. Surveys leave the
        target's position and diameter in ``meta["coord"]`` and ``meta["size"]``.

    Examples
    --------
    >>> import numpy as np
    >>> image = ImageResource({"Ha": np.ones((60, 80)), "r": np.ones((60, 80))})
    >>> image.cutout(32)
    <ImageResource Ha, r: 32 x 32 pixels>
    """

    bands: Mapping[str, np.ndarray]
    _: KW_ONLY
    wcs: WCS | None = None
    unit: u.UnitBase | None = None

    sky_grid = staticmethod(_grid.sky_grid)

    def __post_init__(self) -> None:
        bands = {name: _pixels.as_plane(v) for name, v in self.bands.items()}
        shapes = {band.shape for band in bands.values()}
        if [len(shape) for shape in shapes] != [2]:
            raise ValueError(f"Bands must be 2-D and of one shape, not {shapes}.")
        object.__setattr__(self, "bands", bands)

    @classmethod
    def from_hdus(cls, hdus: Any) -> ImageResource:
        """Make an image from an HDU or several, each a plane or a cube of bands."""
        return cls.combine(cls.each_from_hdus(hdus))

    @classmethod
    def each_from_hdus(cls, hdus: Any) -> list[Self]:
        """Like `from_hdus`, but return an image for each HDU, on its own grid."""
        return [cls(**fields) for fields in _fits.read_hdus(hdus)]

    @classmethod
    def from_ccddata(cls, ccd: NDData) -> Self:
        """Make an image from `~astropy.nddata.CCDData`, keeping its mask."""
        return cls(**_fits.read_nddata(ccd))

    @staticmethod
    def combine(images: Iterable[ImageResource]) -> ImageResource:
        """Join the bands of several images.

        If their grids differ, they are resampled to the finest, north up, east left.
        """
        parts = list(images)
        first = parts[0]
        if not all(_grid.same_grid(first, part) for part in parts[1:]):
            if any(part.wcs is None for part in parts):
                raise SourceError(
                    "the bands cannot be aligned: they differ in size or grid, and "
                    "not all have sky coordinates (WCS)"
                )
            finest = u.Quantity([part.pixel_scale for part in parts]).argmin()
            grid = _grid.north_up_grid(parts[finest])
            parts = [part.reproject(*grid) for part in parts]
        return parts[0].replace(
            bands={name: band for part in parts for name, band in part.bands.items()},
            unit=first.unit if all(part.unit == first.unit for part in parts) else None,
            notes=tuple(dict.fromkeys(n for part in parts for n in part.notes)),
            provenance=tuple(dict.fromkeys(p for i in parts for p in i.provenance)),
        )

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width, in pixels."""
        height, width = next(iter(self.bands.values())).shape
        return height, width

    @property
    def data(self) -> np.ndarray:
        """A copy of the pixels, of shape (bands, height, width)."""
        return np.stack(list(self.bands.values()))

    @property
    def coverage(self) -> np.ndarray:
        """Where every band has a measurement, of shape (height, width)."""
        return np.logical_and.reduce([np.isfinite(v) for v in self.bands.values()])

    @property
    def is_picture(self) -> bool:
        """Whether the values are colours for display, and not measurements."""
        return tuple(self.bands) in _pixels.PICTURE_BANDS

    @property
    def pixel_scale(self) -> u.Quantity | None:
        """The width of a pixel: by the WCS, or else ``meta["pixel_scale"]``."""
        if self.wcs is None:
            return self.meta.get("pixel_scale")
        return (np.sqrt(proj_plane_pixel_area(self.wcs)) * u.deg).to(u.arcsec)

    @property
    def centre(self) -> tuple[float, float]:
        """The target's pixel (x, y): at ``meta["coord"]``, or else the middle."""
        if self.wcs is None or self.meta.get("coord") is None:
            return (self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2
        return _grid.locate(self.meta["coord"], self.wcs, self.shape)

    def __contains__(self, band: str) -> bool:
        return band.lower() in map(str.lower, self.bands)

    def __getitem__(self, band: str) -> np.ndarray:
        if band in self.bands:
            return self.bands[band]
        return {name.lower(): v for name, v in self.bands.items()}[band.lower()]

    def select(self, *bands: str) -> Self:
        """Return these bands alone, in this order, or raise `NoDataError`."""
        if absent := [band for band in bands if band not in self]:
            raise NoDataError(
                f"no {', '.join(absent)} band (the image has {', '.join(self.bands)})"
            )
        return self.replace(bands={band: self[band] for band in bands})

    def with_data(self, planes: Iterable[np.ndarray]) -> Self:
        """Return a copy with other pixels: one plane for each band, in order."""
        return self.replace(bands=dict(zip(self.bands, planes, strict=True)))

    def cutout(self, pixels: int, centre: tuple[float, float] | None = None) -> Self:
        """Return a square about the target, or pixel (x, y); NaN beyond the edges."""
        x, y = self.centre if centre is None else centre
        # The small offset keeps rounding errors in the WCS from deciding a tie.
        left, bottom = (int(np.floor(v - pixels / 2 + 1.001)) for v in (x, y))
        planes = (
            _pixels.window(band, left, bottom, pixels) for band in self.bands.values()
        )
        wcs = self.wcs and _grid.shifted(self.wcs, left, bottom, pixels)
        return self.with_data(planes).replace(wcs=wcs)

    def resize(self, pixels: int) -> Self:
        """Return the same field with ``pixels`` along its longer side."""
        factor = pixels / max(self.shape)
        height, width = (max(1, round(side * factor)) for side in self.shape)
        resized = self.with_data(
            _pixels.resize(band, height, width) for band in self.bands.values()
        )
        if self.wcs is not None:
            wcs = _grid.rescaled(self.wcs, self.shape, (height, width))
            return resized.replace(wcs=wcs)
        if self.pixel_scale is not None:
            return resized.with_meta(pixel_scale=self.pixel_scale / factor)
        return resized

    def reproject(self, wcs: WCS, shape: tuple[int, int]) -> Self:
        """Return the image interpolated onto another grid; NaN where it has no data."""
        return self.with_data(_grid.resample(self, wcs, shape)).replace(wcs=wcs)

    def north_up(self) -> Self:
        """Return the image with north up, to within a degree, and east to the left."""
        if self.wcs is None or _grid.is_north_up(self):
            return self
        return self.reproject(*_grid.north_up_grid(self))

    def filled(self) -> Self:
        """Return a copy in which each gap has the median of the pixels around it.

        The core of a saturated star is then bright, and not a hole.
        """
        return self.with_data(map(_pixels.fill_gaps, self.bands.values()))

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``image``, (height, width, bands): `filled`, with its top first."""
        return {"image": np.stack([v[::-1] for v in self.filled().bands.values()], -1)}

    def draw(self, ax: Axes) -> None:
        """Draw the image, with missing pixels in magenta."""
        colours = _pixels.display_colours(self)
        colours[~self.coverage] = 1, 0, 1
        ax.imshow(colours, origin="lower")
        if not hasattr(ax, "coords"):
            ax.set(xticks=[], yticks=[])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the image on ``ax``, or in a new figure with sky axes."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.figure(layout="constrained").add_subplot(projection=self.wcs)
        return super().plot(ax)

    def write_png(self, path: Path) -> None:
        """Write the image pixel for pixel, with missing pixels transparent."""
        from PIL import Image

        colours = _pixels.display_colours(self.filled())
        if not self.coverage.all():
            colours = np.dstack([colours, self.coverage])
        Image.fromarray(np.uint8(np.round(255 * colours[::-1]))).save(path, "png")

    def to_hdulist(self) -> fits.HDUList:
        """Return FITS: a plane or a cube, with the names in ``BAND1``, ``BAND2``..."""
        return _fits.to_hdulist(self)

    def to_ccddata(self, band: str | None = None) -> CCDData:
        """Return one band, or all of them as a cube, with missing pixels masked."""
        return _fits.to_ccddata(self if band is None else self.select(band))

    def __repr__(self) -> str:
        size = f"{self.shape[1]} x {self.shape[0]} pixels"
        scale = "" if self.pixel_scale is None else f" of {self.pixel_scale:.3g}"
        return f"<ImageResource {', '.join(self.bands)}: {size}{scale}>"
