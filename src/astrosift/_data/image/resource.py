"""Images of the sky."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import astropy.units as u
import numpy as np

from ..._base.exceptions import NoDataError, SourceError
from ..resource import Resource
from . import cards as _cards
from . import grid as _grid
from . import pixels as _pixels
from .calibration import Calibration

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord
    from astropy.io import fits
    from astropy.nddata import CCDData, NDData
    from astropy.wcs import WCS
    from matplotlib.axes import Axes

PICTURE_BANDS = ("red", "green", "blue"), ("grey",)


@dataclass(frozen=True, eq=False, repr=False)
class ImageResource(Resource):
    """Named bands on one grid of pixels.

    Missing and saturated pixels are NaN, and stay so through every step. As in FITS,
    the first row is the bottom one. Bands named ``red``, ``green`` and ``blue`` (or
    ``grey`` alone) are a finished picture, with values from 0 to 1.

    Parameters
    ----------
    bands : dict of str to array-like
        Two-dimensional arrays of one shape, which may be masked or have a unit. Names
        are looked up in any letter case.
    wcs : `~astropy.wcs.WCS`, optional
        The sky coordinates of the pixels.
    unit : `~astropy.units.Unit`, optional
        The unit of their values.
    uncertainty : dict of str to array-like, optional
        The standard deviation of each pixel, for the bands in which it is known.
    calibration : dict of str to `Calibration`, optional
        What the values of each band mean.
    coord : `~astropy.coordinates.SkyCoord`, optional
        The target's position. Without it, the target is in the middle.
    size : `~astropy.units.Quantity`, optional
        The target's diameter, as its catalogue gives it.
    pixel_scale : `~astropy.units.Quantity`, optional
        The width of a pixel. If there is a WCS, that sets it.
    instrument : str, optional
        What took the image, if its file says.
    top_down : bool, optional
        Whether its file has the top row first, and so numbers the rows the other way.
    **context
        ``meta``, ``notes``, ``provenance``, ``survey`` and ``cards``, as for
        `Resource`.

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
    uncertainty: Mapping[str, np.ndarray] = field(default_factory=dict)
    calibration: Mapping[str, Calibration] = field(default_factory=dict)
    coord: SkyCoord | None = None
    size: u.Quantity | None = None
    pixel_scale: u.Quantity | None = None
    instrument: str = ""
    top_down: bool = False

    sky_grid = staticmethod(_grid.sky_grid)

    def __post_init__(self) -> None:
        units = [self.unit, *(getattr(v, "unit", None) for v in self.bands.values())]
        unit = next((u.Unit(one) for one in units if one is not None), None)
        bands, errors = (
            {name: _pixels.as_plane(values, unit) for name, values in planes.items()}
            for planes in (self.bands, self.uncertainty)
        )
        shapes = {plane.shape for plane in (*bands.values(), *errors.values())}
        if [len(shape) for shape in shapes] != [2]:
            raise ValueError(f"Bands must be 2-D and of one shape, not {shapes}.")
        if unknown := (errors.keys() | self.calibration.keys()) - bands.keys():
            raise ValueError(f"There is no band called {min(unknown)}.")
        vars(self).update(bands=bands, uncertainty=errors, unit=unit)
        if self.wcs is not None:
            vars(self)["pixel_scale"] = _grid.scale_of(self.wcs)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed.

        New ``bands`` keep the uncertainty and calibration of old ones with the same
        name and shape.
        """
        if "bands" in changes:
            kept = [k for k, v in changes["bands"].items() if np.shape(v) == self.shape]
            for name in "uncertainty", "calibration":
                old = getattr(self, name)
                changes.setdefault(name, {k: old[k] for k in kept if k in old})
        return super().replace(**changes)

    @classmethod
    def from_hdus(cls, hdus: Any) -> ImageResource:
        """Make an image from an HDU or several, each a plane or a cube of bands."""
        return cls.combine(cls.each_from_hdus(hdus))

    @classmethod
    def each_from_hdus(cls, hdus: Any) -> list[Self]:
        """Like `from_hdus`, but return an image for each HDU, on its own grid."""
        images: list[Self] = []
        for fields in _cards.read_hdus(hdus):
            image = cls(**fields)
            # A name repeated on one grid is another band; elsewhere, another chip.
            taken = [x for one in images if one._shares_grid(image) for x in one.bands]
            names = (
                f"{name}-{len(taken) + place}" if name in taken else name
                for place, name in enumerate(image.bands, 1)
            )
            images.append(image.rename(*names) if taken else image)
        return images

    @classmethod
    def from_ccddata(cls, ccd: NDData) -> Self:
        """Make an image from `~astropy.nddata.CCDData`, with all that it holds."""
        return cls(**_cards.read_nddata(ccd))

    @staticmethod
    def combine(
        images: Iterable[ImageResource], *, north_up: bool = True
    ) -> ImageResource:
        """Join the bands of several images.

        If their grids differ, they are resampled to the finest. That is first turned
        north up and east left, unless ``north_up`` is false.
        """
        parts = list(images)
        if not all(map(parts[0]._shares_grid, parts[1:])):
            if any(part.wcs is None for part in parts):
                raise SourceError(
                    "the bands cannot be aligned: they differ in size or grid, and "
                    "not all have sky coordinates (WCS)",
                    cause="unaligned",
                )
            finest = parts[u.Quantity([part.pixel_scale for part in parts]).argmin()]
            if north_up:
                grid = _grid.north_up_grid(finest.wcs, finest.shape)
            else:  # two solutions for one camera differ a little; keep the first
                close = 1.01 * finest.pixel_scale
                finest = next(part for part in parts if part.pixel_scale < close)
                grid = finest.wcs, finest.shape
            parts = [p if p.wcs is grid[0] else p.reproject(*grid) for p in parts]
            parts[0] = parts[0].replace(top_down=finest.top_down)
        instruments = dict.fromkeys(one.instrument for one in parts if one.instrument)
        return parts[0]._with_bands(
            {name: (part, name) for part in parts for name in part.bands},
            cards=_cards.shared_cards([part.cards for part in parts]),
            instrument=", ".join(instruments),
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
        return tuple(self.bands) in PICTURE_BANDS

    @property
    def named_bands(self) -> tuple[str, ...]:
        """The bands whose filter is known: not a picture's colours or a bare plane."""
        named = (band for band in self.bands if not re.fullmatch(r"plane[-\d]+", band))
        return () if self.is_picture else tuple(named)

    @property
    def centre(self) -> tuple[float, float]:
        """The target's pixel (x, y): at `coord`, or else the middle."""
        if self.wcs is None or self.coord is None:
            return (self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2
        return _grid.locate(self.coord, self.wcs, self.shape)

    def __contains__(self, band: str) -> bool:
        return band.lower() in map(str.lower, self.bands)

    def __getitem__(self, band: str) -> np.ndarray:
        return self.bands[self._spelt(band)]

    def calibration_of(self, band: str) -> Calibration:
        """Return what the values of a band mean."""
        known = self.calibration.get(self._spelt(band), Calibration())
        linear = known.linear and not self.is_picture
        return dataclasses.replace(known, unit=self.unit or known.unit, linear=linear)

    def select(self, *bands: str) -> Self:
        """Return these bands alone, in this order, or raise `NoDataError`."""
        if absent := [band for band in bands if band not in self]:
            raise NoDataError(
                f"no {', '.join(absent)} band (the image has {', '.join(self.bands)})",
                cause="missing_band",
            )
        return self._with_bands({band: (self, self._spelt(band)) for band in bands})

    def rename(self, *bands: str) -> Self:
        """Return the image with new names for its bands, in order."""
        pairs = zip(bands, self.bands, strict=True)
        return self._with_bands({new: (self, old) for new, old in pairs})

    def with_data(self, planes: Iterable[np.ndarray]) -> Self:
        """Return a copy with other pixels: one plane for each band, in order."""
        return self.replace(bands=dict(zip(self.bands, planes, strict=True)))

    def cutout(self, pixels: int, centre: tuple[float, float] | None = None) -> Self:
        """Return a square part of the image. Pixels beyond its edges are NaN.

        Parameters
        ----------
        pixels : int
            The width of the square.
        centre : tuple of float, optional
            The pixel (x, y) in its middle. By default, that is the target.
        """
        x, y = self.centre if centre is None else centre
        # The small offset keeps rounding errors in the WCS from deciding a tie.
        left, bottom = (int(np.floor(v - pixels / 2 + 1.001)) for v in (x, y))
        wcs = self.wcs and _grid.regridded(self.wcs, (pixels, pixels), (left, bottom))
        planes = [_pixels.window(one, left, bottom, pixels) for one in self._planes]
        return self._regridded(planes, wcs=wcs)

    def resize(self, pixels: int) -> Self:
        """Return the same field with ``pixels`` along its longer side."""
        factor = pixels / max(self.shape)
        height, width = (max(1, round(side * factor)) for side in self.shape)
        step = np.divide(self.shape, (height, width))
        planes = [_pixels.resize(one, height, width) for one in self.bands.values()]
        errors = self.uncertainty.values()
        return self._regridded(
            planes + [_pixels.resize_errors(one, height, width) for one in errors],
            self.shape[0] * self.shape[1] / (height * width),
            wcs=self.wcs and _grid.regridded(self.wcs, (height, width), 0, step[::-1]),
            pixel_scale=None if self.pixel_scale is None else self.pixel_scale / factor,
        )

    def flipped(self) -> Self:
        """Return the image with its rows, and so `top_down`, reversed."""
        corner, planes = (0, self.shape[0]), [one[::-1] for one in self._planes]
        wcs = self.wcs and _grid.regridded(self.wcs, self.shape, corner, (1, -1))
        return self._regridded(planes, wcs=wcs, top_down=not self.top_down)

    def reproject(self, wcs: WCS, shape: tuple[int, int]) -> Self:
        """Return the image interpolated onto another grid; NaN where it has no data.

        Uncertainties are interpolated too. Neighbouring pixels then share their noise.

        Parameters
        ----------
        wcs : `~astropy.wcs.WCS`
            The sky coordinates of the new pixels.
        shape : tuple of int
            The new height and width.
        """
        from reproject import reproject_interp

        if self.wcs is None:
            raise SourceError("the image has no sky coordinates (WCS)", cause="no_wcs")
        cube_shape = len(self._planes), *shape
        planes = reproject_interp(
            (np.stack(self._planes), self.wcs),
            wcs,
            shape_out=cube_shape,
            order="bilinear",  # higher orders spread one NaN over the whole image
            output_array=np.empty(cube_shape, np.float32),
            roundtrip_coords=False,
            return_footprint=False,
            block_size=(512, 512) if np.prod(shape) > 2**20 else None,
        )
        area = float(_grid.scale_of(wcs) / self.pixel_scale) ** 2
        return self._regridded(planes, area, wcs=wcs)

    def north_up(self) -> Self:
        """Return the image with north up, to within a degree, and east to the left."""
        if self.wcs is None or _grid.is_north_up(self.wcs, self.shape):
            return self
        return self.reproject(*_grid.north_up_grid(self.wcs, self.shape))

    def filled(self) -> Self:
        """Return a copy in which each gap has the median of the pixels around it.

        The core of a saturated star is then bright, and not a hole.
        """
        return self.with_data(map(_pixels.fill_gaps, self.bands.values()))

    def arrays(self) -> dict[str, np.ndarray]:
        """Return ``image``, (height, width, bands): `filled`, with its top first."""
        return {"image": np.stack([v[::-1] for v in self.filled().bands.values()], -1)}

    def colours(self) -> np.ndarray:
        """Return (height, width, 3) colours: a picture's own, or the bands stretched."""
        planes = list(self.bands.values())
        if not self.is_picture:  # bands are taken to run from short wavelengths to long
            planes = [_pixels.stretch(planes[i]) for i in (-1, len(planes) // 2, 0)]
        values = np.nan_to_num(np.stack(planes, -1)).clip(0, 1)
        return np.broadcast_to(values, (*self.shape, 3)).copy()

    def draw(self, ax: Axes) -> None:
        """Draw the image, with missing pixels in magenta."""
        colours = self.colours()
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

        values, coverage = self.filled().colours(), self.coverage
        values = values if coverage.all() else np.dstack([values, coverage])
        Image.fromarray(np.uint8(np.round(255 * values[::-1]))).save(path, "png")

    def header(self) -> fits.Header:
        """Return `cards`, with the bands, the target, the notes and the provenance."""
        header = super().header()
        header[_cards.MENDED] = True, "the survey's conventions have been applied"
        for place, name in enumerate(self.bands, 1):
            band = self.calibration.get(name, Calibration())
            header[f"BAND{place}"] = name.encode("unicode_escape").decode()
            if band.unit is not None:
                header[f"BUNIT{place}"] = band.unit.to_string()
            if band.jansky is not None:
                header[f"JANSKY{place}"] = band.jansky, "Jy for 1 in an original pixel"
            if band.pixel_area != 1:
                card = band.pixel_area, "original pixels in a pixel"
                header[f"HIERARCH PIXRATIO{place}"] = card
            if not band.linear:
                header[f"LINEAR{place}"] = False, "not proportional to the light"
        icrs = None if self.coord is None else self.coord.icrs
        position = (None, None) if icrs is None else (icrs.ra, icrs.dec)
        values = *position, self.size, self.pixel_scale
        for (key, unit), value in zip(_cards.TARGET.items(), values, strict=True):
            if value is not None and np.isfinite(value):
                header[f"HIERARCH {key}"] = float(value.to_value(unit)), unit
        if self.instrument:
            escaped = self.instrument.encode("unicode_escape").decode()
            header[_cards.INSTRUMENT] = escaped
        return header

    def to_hdulist(self) -> fits.HDUList:
        """Return FITS: a plane or a cube, with the names in ``BAND1``, ``BAND2``...

        Missing pixels are NaN. Uncertainties follow in the extension ``UNCERT``.
        """
        from astropy.io import fits

        header = self.header()
        if self.wcs is not None:
            header.update(self.wcs.to_header(relax=True))
        if self.unit is not None:
            header["BUNIT"] = self.unit.to_string()
        hdus = fits.HDUList([fits.PrimaryHDU(self._stacked(self.bands), header)])
        if self.uncertainty:
            hdus.append(fits.ImageHDU(self._stacked(self.uncertainty), name="UNCERT"))
        return hdus

    def to_ccddata(self, band: str | None = None) -> CCDData:
        """Return one band, or all of them as a cube, with missing pixels masked."""
        from astropy.nddata import CCDData, StdDevUncertainty

        if band is not None:
            return self.select(band).to_ccddata()
        data, errors = self._stacked(self.bands), self._stacked(self.uncertainty)
        return CCDData(
            data,
            mask=np.isnan(data),
            uncertainty=StdDevUncertainty(errors) if self.uncertainty else None,
            wcs=self.wcs,
            unit=self.unit or u.one,
            meta=self.header(),
        )

    def _shares_grid(self, other: ImageResource) -> bool:
        shape = self.shape
        return shape == other.shape and _grid.same_grid(self.wcs, other.wcs, shape)

    def _spelt(self, band: str) -> str:
        if band in self.bands:
            return band
        return {name.lower(): name for name in self.bands}[band.lower()]

    def _stacked(self, planes: Mapping[str, np.ndarray]) -> np.ndarray:
        absent = np.full(self.shape, np.nan, np.float32)
        cube = np.stack([planes.get(name, absent) for name in self.bands])
        return cube[0] if len(cube) == 1 else cube

    def _with_bands(
        self, origins: Mapping[str, tuple[ImageResource, str]], **changes: Any
    ) -> Self:
        """Return a copy whose bands are taken, each under a name, from any images."""
        bands, errors, meanings = {}, {}, {}
        for name, (image, old) in origins.items():
            bands[name], known = image.bands[old], image._meanings[old]
            meanings[name] = dataclasses.replace(known, unit=image.unit or known.unit)
            if old in image.uncertainty:
                errors[name] = image.uncertainty[old]
        units = {meaning.unit for meaning in meanings.values()}
        if (unit := units.pop() if len(units) == 1 else None) is not None:
            meanings = {x: dataclasses.replace(meanings[x], unit=None) for x in bands}
        return self.replace(
            bands=bands, uncertainty=errors, calibration=meanings, unit=unit, **changes
        )

    @property
    def _planes(self) -> list[np.ndarray]:
        return [*self.bands.values(), *self.uncertainty.values()]

    def _regridded(self, planes: Any, area: float = 1, **changes: Any) -> Self:
        """Return a copy with other `_planes`, whose pixels are ``area`` times as large."""
        changes["bands"] = dict(zip(self.bands, planes, strict=False))
        errors = dict(zip(self.uncertainty, planes[len(self.bands) :], strict=True))
        meanings = {
            name: dataclasses.replace(one, pixel_area=one.pixel_area * area)
            for name, one in self._meanings.items()
        }
        return self.replace(uncertainty=errors, calibration=meanings, **changes)

    @property
    def _meanings(self) -> dict[str, Calibration]:
        return {name: self.calibration.get(name, Calibration()) for name in self.bands}

    def __repr__(self) -> str:
        size = f"{self.shape[1]} x {self.shape[0]} pixels"
        scale = "" if self.pixel_scale is None else f" of {self.pixel_scale:.3g}"
        return f"<ImageResource {', '.join(self.bands)}: {size}{scale}>"
