"""Searching a whole image for nebulae."""

from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table
from scipy import ndimage

from astrosift import ImageResource, NoDataError

from ._matching import CONTINUA, continuum_of, match_bands
from ._pixels import sky_and_noise
from ._seeing import measure_seeing
from .search_patches import Patch, contrast_at, find_patches
from .search_starless import (
    Starless,
    binned,
    near_white,
    sample,
    saturates,
    with_cores,
    without_stars,
)

MAX_PIXELS = 16_000_000  # a larger plane is binned, which bounds the memory
MIN_SIDE = 32
ASSUMED_FWHM = 3.0  # pixels, for a picture whose stars were removed
EXCESS_SNR = 4.5  # of a starlike emitter, once the continuum is subtracted
COLOUR_ERROR = 0.25  # of the errors allowed for an ordinary subtracted star

_DESCRIPTIONS = {
    "x": "Column of the candidate's centre in the image, from 0",
    "y": "Row of the candidate's centre in the image, from 0",
    "size_pixels": "Rough diameter of the candidate, from the search",
    "snr": "Signal-to-noise ratio of the detection",
    "band": "Band in which the candidate stands out most",
    "starlike": "Whether it was found by its line emission, though no wider than a star",
}


def find_nebulae(image: Any, *, threshold: float = 6.0) -> Table:
    """Find whatever is wider than a star, and with a continuum any starlike emitter.

    Emission-line bands (``Ha``, ``OIII``, ``SII``) are searched, each less its
    continuum if the image has one. Without any, every band is searched.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
        Linear or stretched, with any number of bands.
    threshold : float, optional
        The least signal-to-noise ratio of a candidate.

    Returns
    -------
    `~astropy.table.Table`
        A row for each candidate, best first: ``x``, ``y``, ``size_pixels``, ``snr``,
        ``band`` and ``starlike``; with a WCS ``ra`` and ``dec``; and with a scale
        ``size``. ``meta["depth"]`` says how faint the search went in each band, and
        ``meta["notes"]`` what it assumed.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> found = find_nebulae(make_nebula_image("ring", bands=["Ha"], seed=1))
    >>> len(found), round(found["x"][0], -1), round(found["y"][0], -1)
    (1, np.float64(60.0), np.float64(60.0))
    """
    image = ImageResource.from_object(image)
    if not threshold >= 3:
        raise ValueError("The threshold must be at least 3; below it is only noise.")
    notes: list[str] = []
    pairs = _bands_to_search(image, notes)
    widths = {name: _seeing(image[name]) for name in {*pairs, *pairs.values()} if name}
    if not (known := [width for width in widths.values() if width]):
        notes.append(
            f"no stars were found, so their FWHM is taken as {ASSUMED_FWHM:g} pixels"
        )
    fwhm = max(known, default=ASSUMED_FWHM)
    factor = max(
        round(fwhm / 2), int(np.ceil((np.prod(image.shape) / MAX_PIXELS) ** 0.5))
    )
    if min(image.shape) < MIN_SIDE * factor:
        raise NoDataError("the image is too small to search", cause="too_small")

    field = _Field(image, factor, max(fwhm / factor, 1.5))
    bands, emitters = [], []
    for number, (line, continuum) in enumerate(pairs.items()):
        if continuum is None:
            bands.append(field.starless(image, line))
            continue
        matched = match_bands(image.select(line, continuum))
        notes += [note for note in matched.image.notes if note not in image.notes]
        if not matched.star_count:
            notes.append(f"no stars scale {continuum} to {line}, so it was not used")
            bands.append(field.starless(image, line))
            continue
        scale = matched.scales[continuum]
        on, off = (field.starless(matched.image, name) for name in (line, continuum))
        bands.append(_less_continuum(on, off, scale))
        points = field.emitters(matched.image, scale, widths[line] or fwhm, threshold)
        emitters += [point._replace(band=number) for point in points]

    patches, covered, noises = find_patches(bands, field.fwhm, threshold)
    count = len(patches)
    for point in sorted(emitters, key=lambda point: -point.snr):
        # A knot of a nebula, or the same emitter in another line, is listed already.
        if not covered[row := int(point.y), column := int(point.x)]:
            patches.append(point)
            covered[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = True
    table = _table(image, patches, count, factor, list(pairs))
    table.meta["depth"] = _depth(image, list(pairs), noises, factor, threshold)
    table.meta["notes"] = notes
    return table


def _bands_to_search(image: ImageResource, notes: list[str]) -> dict[str, str | None]:
    """Return each band to search, with its continuum if it has one."""
    names = [name for name, plane in image.bands.items() if sample(plane).size]
    if not (names := [name for name in names if np.ptp(sample(image[name]))]):
        raise NoDataError("the image is blank", cause="blank_image")
    lines = [name for name in names if name.lower() in CONTINUA]
    pairs = {name: continuum_of(name, image.select(*names)) for name in lines or names}
    for line, continuum in pairs.items():
        if continuum and not all(
            image.calibration_of(b).linear for b in (line, continuum)
        ):
            notes.append(
                f"{continuum} is not subtracted from {line}: they are stretched"
            )
            pairs[line] = None
    return pairs


def _seeing(plane: np.ndarray) -> float | None:
    seeing = measure_seeing(plane)
    return seeing.fwhm if seeing and seeing.fwhm > 1 else None


class _Field:
    """An image's bands, binned until a star is about two pixels wide."""

    def __init__(self, image: ImageResource, factor: int, fwhm: float) -> None:
        self.image, self.factor, self.fwhm = image, factor, fwhm
        # Only a star is white in every colour of a picture.
        self.white = None
        if image.is_picture:
            colours = (self.plane(image, name) for name in image.bands)
            self.white = np.all(list(map(near_white, colours)), axis=0)

    def plane(self, image: ImageResource, band: str) -> np.ndarray:
        return with_cores(binned(image[band], self.factor))

    def starless(self, image: ImageResource, band: str) -> Starless:
        plane, linear = self.plane(image, band), image.calibration_of(band).linear
        white = near_white(plane) if self.white is None else self.white
        step = 0 if linear else float(np.nanmax(plane)) / 255
        return without_stars(plane, self.fwhm, white, linear, step)

    def emitters(
        self, matched: ImageResource, scale: float, line_fwhm: float, threshold: float
    ) -> list[Patch]:
        """Return the starlike sources that are far brighter in the line."""
        line, continuum = matched.bands
        on, off = (self.plane(matched, name) for name in (line, continuum))
        weight = np.isfinite(on + off)
        if saturates(near_white(off)):  # a clipped continuum looks like an excess
            weight &= ~ndimage.maximum_filter(near_white(off, 0.3), 7)
        off = np.nan_to_num(scale * (off - np.median(sample(off))))
        excess = weight * np.nan_to_num(on - np.median(sample(on)) - off)
        stars = COLOUR_ERROR * (
            off - ndimage.grey_opening(off, 4 * round(self.fwhm) + 1)
        )
        # Matching has already smoothed a line that was sharper than its continuum.
        width = max(line_fwhm / self.factor / 2.355, 0.8)
        difference = Starless(excess, stars, np.float32(weight), 1e-30)
        snr, is_peak, _ = contrast_at(width, difference)
        found = []
        for row, column in np.argwhere(is_peak & (snr > EXCESS_SNR)):
            middle = (np.array([row, column]) + 0.5) * self.factor - 0.5
            own, y, x = _point_source(self.image[line], middle, line_fwhm)
            if own > threshold:
                x, y = (np.array([x, y]) + 0.5) / self.factor - 0.5
                found.append(Patch(x, y, self.fwhm, snr[row, column], 0))
        return found


def _point_source(
    plane: np.ndarray, middle: np.ndarray, fwhm: float
) -> tuple[float, float, float]:
    """Return the signal-to-noise ratio and (y, x) of a star; zero for a hot pixel."""
    reach = round(5 * fwhm) + 3
    low = (np.rint(middle).astype(int) - reach).clip(0)
    stamp = plane[low[0] :, low[1] :][: 2 * reach + 1, : 2 * reach + 1]
    sky = np.nanmedian(stamp)
    noise = sky_and_noise(np.diff(stamp))[1] / 2**0.5
    stamp = np.nan_to_num(stamp - sky, nan=np.nanmax(stamp) - sky)
    offsets = np.indices(stamp.shape) + (low - middle)[:, None, None]
    star = np.exp(-2.77 * (offsets**2).sum(axis=0) / fwhm**2)
    light = (star * stamp).clip(0) + 1e-30
    y, x = middle + 2 * (offsets * light).sum(axis=(1, 2)) / light.sum()
    # A median wipes out what is narrower than a star.
    wide, kept = (ndimage.median_filter(one, 3) for one in (stamp, star))
    is_wide = (star * wide).sum() / (star * kept).sum() > 0.4 * light.sum() / (
        star**2
    ).sum()
    return is_wide * (star * stamp).sum() / np.linalg.norm(star) / noise, y, x


def _less_continuum(on: Starless, off: Starless, scale: float) -> Starless:
    # A galaxy's light is subtracted no better than a star's.
    starlight = on.starlight + scale * (off.starlight + off.light / 2)
    weight = np.minimum(on.weight, off.weight)
    return Starless(on.light - scale * off.light, starlight, weight, on.floor)


def _table(
    image: ImageResource,
    patches: list[Patch],
    extended: int,
    factor: int,
    bands: list[str],
) -> Table:
    x, y, diameter, snr, band = np.reshape(patches, (-1, 5)).T
    table = Table(
        {
            "x": (x + 0.5) * factor - 0.5,
            "y": (y + 0.5) * factor - 0.5,
            "size_pixels": diameter * factor,
            "snr": snr,
            "band": np.array(bands)[band.astype(int)],
            "starlike": np.arange(len(patches)) >= extended,
        },
        descriptions=_DESCRIPTIONS,
    )
    table.round(1)
    if image.wcs is not None:
        place = image.wcs.pixel_to_world(table["x"], table["y"]).icrs
        table.add_columns(
            [place.ra.deg * u.deg, place.dec.deg * u.deg], [0, 0], ["ra", "dec"]
        )
    if image.pixel_scale is not None:
        table["size"] = (diameter * factor * image.pixel_scale.to(u.arcsec)).round(1)
    return table[np.argsort(-snr, kind="stable")]


def _depth(
    image: ImageResource,
    bands: list[str],
    noises: dict[float, list[float]],
    factor: int,
    threshold: float,
) -> list[str]:
    """Say how bright a disc of a few sizes must be to reach the threshold."""
    pixel = 1 * u.pix if image.pixel_scale is None else image.pixel_scale.to(u.arcsec)
    lines = []
    for number, band in enumerate(bands):
        row_step = 1 + image.shape[0] // 200
        sigma = sky_and_noise(np.diff(image[band][::row_step]))[1] / 2**0.5
        limits = [
            # A Gaussian has 86% of its weight within such a disc.
            f"{(limit := threshold * noise[number] / 0.86):.2g} ({limit / sigma:.2g}σ) "
            f"if {diameter * factor * pixel:.0f} across"
            for diameter, noise in list(noises.items())[1:10:4]
            if noise[number] > 0
        ]
        lines.append(f"{band} to a mean pixel value of {', '.join(limits)}")
    return lines
