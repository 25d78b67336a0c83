"""Searching a whole image for nebulae."""

from typing import Any

import astropy.units as u
import numpy as np
from astropy.stats import mad_std
from astropy.table import Table
from scipy import ndimage

from astrosift import ImageResource, NoDataError

from ._matching import CONTINUA, continuum_of, match_bands
from ._pixels import FWHM_PER_SIGMA, box_about, peaks, sky_and_noise
from ._seeing import measure_seeing
from .search_patches import Noises, Patch, enlarged, find_patches
from .search_starless import (
    Starless,
    binned,
    near_white,
    sample,
    with_cores,
    without_stars,
)

MAX_PIXELS = 16_000_000  # a larger plane is binned, which bounds the memory
MIN_SIDE = 32
COLOUR_PLANES = {"plane1", "plane2", "plane3"}  # of a deep colour TIFF or a FITS cube
ASSUMED_FWHM = 3.0  # pixels, for a picture whose stars were removed
COLOUR_SCATTER = 0.05  # of a star's light, which its continuum does not cancel
LEAST_EXCESS = 0.3  # over the starlight at or beside it; a nebula's is several
WING_ERROR = 0.04  # of the starlight nearby: bands are matched in the core only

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
    >>> found["band"].tolist(), bool(found["snr"][0] > 20)
    (['Ha'], True)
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
        del matched, on, off  # whole frames, which the search below has no room for

    patches, covered, noises = find_patches(bands, field.fwhm, threshold)
    count = len(patches)
    for point in sorted(emitters, key=lambda point: -point.snr):
        # A knot of a nebula, or the same emitter in another line, is listed already.
        near = box_about((point.y, point.x), 2 * field.fwhm, covered.shape)
        if not covered[near].any():
            patches.append(point)
            covered[int(point.y), int(point.x)] = True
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
    # So narrow a width may be that of hot pixels, which a median removes.
    if seeing and seeing.fwhm < 2:
        seeing = measure_seeing(ndimage.median_filter(plane[:1500, :1500], 3))
    return seeing.fwhm if seeing else None


class _Field:
    """An image's bands, binned until a star is about two pixels wide."""

    def __init__(self, image: ImageResource, factor: int, fwhm: float) -> None:
        self.image, self.factor, self.fwhm = image, factor, fwhm
        # Only a star is white in every colour of a picture.
        self.white = None
        if image.is_picture or set(image.bands) == COLOUR_PLANES:
            colours = (self.plane(image, name) for name in image.bands)
            self.white = np.all(list(map(near_white, colours)), axis=0)

    def plane(self, image: ImageResource, band: str) -> np.ndarray:
        return with_cores(binned(image[band], self.factor))

    def starless(self, image: ImageResource, band: str) -> Starless:
        plane, linear = self.plane(image, band), image.calibration_of(band).linear
        white = near_white(plane) if self.white is None else self.white
        saturates = not linear or self.saturates(band)
        return without_stars(
            plane, self.fwhm, white, linear=linear, saturates=saturates
        )

    def saturates(self, band: str) -> bool:
        """Return whether a band has a ceiling: pixels tie at it, or many stars reach it."""
        raw, plane = self.image[band], self.plane(self.image, band)
        ties = max(np.count_nonzero(one == np.nanmax(one)) for one in (raw, plane))
        return bool(ties > 1) or ndimage.label(near_white(plane))[1] >= 5

    def emitters(
        self, matched: ImageResource, scale: float, line_fwhm: float, threshold: float
    ) -> list[Patch]:
        """Return the starlike sources that are far brighter in the line."""
        line, continuum = matched.bands
        on, off = (self.plane(matched, name) for name in (line, continuum))
        is_usable = np.isfinite(on + off)
        if self.saturates(continuum):  # a clipped continuum looks like an excess
            is_usable &= ~ndimage.maximum_filter(near_white(off, 0.3), 7)
        # Matching has already smoothed a line that was sharper than its continuum.
        lacking = max(2 * (line_fwhm / self.factor) ** 2 - self.fwhm**2, 1.2)
        width = np.sqrt(lacking) / FWHM_PER_SIGMA
        excess, stars = (
            _above_sky(ndimage.gaussian_filter(np.nan_to_num(plane), width), self.fwhm)
            for plane in (
                (on - scale * off - np.median(sample(on - scale * off))) * is_usable,
                scale * (off - np.median(sample(off))),
            )
        )
        wings = ndimage.gaussian_filter(stars.clip(0), 3 * self.fwhm)
        is_quiet = is_usable & (wings <= np.median(sample(wings)))
        noise = mad_std(sample(np.where(is_quiet, excess, np.nan))) + 1e-30
        doubt = np.maximum(COLOUR_SCATTER * stars, WING_ERROR * wings)
        snr = excess / np.hypot(noise, doubt)
        snr *= excess > LEAST_EXCESS * ndimage.maximum_filter(stars, 3)
        snr *= ndimage.binary_erosion(is_usable, iterations=2)
        # With one scale to try, less will do; but a larger frame gives noise more tries.
        least = np.sqrt((threshold - 1) ** 2 + 2 * np.log(max(snr.size / 250_000, 1)))
        spokes = np.exp(1j * np.pi * np.arange(32) / 32)
        lines = self.fwhm * np.outer([-4, -2, 2, 4], spokes)
        found = []
        for row, column in peaks(snr, least):
            at, height = complex(column, row) + lines, excess[row, column]
            along = ndimage.map_coordinates(
                excess, [at.imag, at.real], order=1, cval=height
            )
            is_on_trail = np.sum(along > height / 2.5, axis=0).max() > 2
            middle = (np.array([row, column]) + 0.5) * self.factor - 0.5
            place = _centroid(self.image[line], middle, line_fwhm)
            if place is not None and not is_on_trail:
                y, x = (place + 0.5) / self.factor - 0.5
                found.append(Patch(x, y, self.fwhm, snr[row, column], 0))
        return found


def _above_sky(plane: np.ndarray, fwhm: float) -> np.ndarray:
    """Subtract the median of a box some twenty stars wide."""
    step = round(2 * fwhm)
    sky = ndimage.median_filter(plane[::step, ::step], 9)
    return plane - enlarged(sky, step, plane.shape)


def _centroid(plane: np.ndarray, middle: np.ndarray, fwhm: float) -> np.ndarray | None:
    """Return the (y, x) of the star near a place, or `None` if it is a hot pixel."""
    box = box_about((middle[0], middle[1]), 3 * fwhm + 2, plane.shape)
    stamp = plane[box] - np.nanmedian(plane[box])
    stamp = np.nan_to_num(stamp, nan=np.nanmax(stamp))
    offsets = np.mgrid[box] - middle[:, None, None]
    star = np.exp(-(offsets**2).sum(axis=0) / 2 * (FWHM_PER_SIGMA / fwhm) ** 2)
    # A median wipes out what is narrower than a star.
    kept, usual = (
        np.sum(star * ndimage.median_filter(one, 3)) / np.sum(star * one)
        for one in (stamp, star)
    )
    light = (star * stamp).clip(1e-30)
    # Weighting by a star's shape halves an offset.
    shift = 2 * (offsets * light).sum(axis=(1, 2)) / light.sum()
    return middle + shift.clip(-fwhm / 2, fwhm / 2) if kept > 0.4 * usual else None


def _less_continuum(on: Starless, off: Starless, scale: float) -> Starless:
    # A galaxy's light is subtracted no better than a star's.
    starlight = (on.starlight + scale * (off.starlight + off.light)) / 2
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
    noises: Noises,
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
            f"{(limit := threshold * noise[number]):.2g} ({limit / sigma:.2g}σ) "
            f"if {diameter * factor * pixel:.0f} across"
            for diameter, noise in list(noises.items())[1:10:4]
            if noise[number] > 0
        ]
        lines.append(f"{band} to a mean pixel value of {', '.join(limits)}")
    return lines
