"""Searching a whole image for nebulae: patches of light of any size, and starlike emitters.

docs/models/nebula.rst gives the method. The thresholds were set with
``python -m benchmarks nebula_search``, on other seeds than it reports.
"""

from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.stats import mad_std
from astropy.table import Table
from scipy import ndimage
from skimage.measure import block_reduce

from astrosift import ImageResource, NoDataError

from . import _pixels as pixels
from ._matching import CONTINUA, continuum_of, match_bands
from ._pixels import FWHM_PER_SIGMA, box_about, zoomed
from ._seeing import measure_seeing
from ._starless import Starless, binned, near_white, sample, with_cores, without_stars

MAX_PIXELS = 16_000_000  # a larger plane is binned, which bounds the memory
MIN_SIDE = 32
COLOUR_PLANES = {"plane1", "plane2", "plane3"}  # of a deep colour TIFF or a FITS cube
ASSUMED_FWHM = 3.0  # pixels, for a picture whose stars were removed
COLOUR_SCATTER = 0.05  # of a star's light, which its continuum does not cancel
LEAST_EXCESS = 0.3  # over the starlight at or beside it; a nebula's is several
WING_ERROR = 0.04  # of the starlight nearby: bands are matched in the core only

# A scale is the standard deviation of a Gaussian that smooths the field.
FIRST_SCALE = 1.05  # over the stars' FWHM
DIAMETER = 4  # of the disc that a scale suits best, in scales
SHARE_IN_DISC = 0.86  # of the Gaussian's weight
SURROUND = 3.5  # how far away the sky is taken, in scales
CLUMPS = 0.7  # more signal-to-noise at the scales where faint stars clump by chance
OUTLINE_SNR = 2.5
STARLIGHT_ERROR = 0.15  # of the starlight that was subtracted from the same pixels
RIDGE = 0.4  # the share of its contrast that a peak must have in every direction
STREAK = 8  # the ratio of axes of a trail, or of a glowing edge
OUTSKIRTS = 0.2  # of a patch's diameter: how far out a much weaker one is part of it

_DESCRIPTIONS = {
    "x": "Column of the candidate's centre in the image, from 0",
    "y": "Row of the candidate's centre in the image, from 0",
    "size_pixels": "Rough diameter of the candidate, from the search",
    "snr": "Signal-to-noise ratio of the detection",
    "band": "Band in which the candidate stands out most",
    "starlike": "Whether it was found by its line emission, though no wider than a star",
}

Noises = dict[str, dict[float, float]]
"""For each band and diameter, the error of a disc's mean brightness."""


class Patch(NamedTuple):
    """Something that stands above its surroundings, in pixels."""

    place: complex
    diameter: float
    snr: float
    band: str
    starlike: bool = False

    @property
    def pixel(self) -> tuple[int, int]:
        return int(self.place.imag), int(self.place.real)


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
    field = _Field(image, threshold)
    bands = {line: field.less_continuum(line) for line in field.continua}
    patches, covered, noises = _find_patches(bands, field.fwhm, threshold)
    for point in sorted(field.emitters, key=lambda point: -point.snr):
        # A knot of a nebula, or the same emitter in another line, is listed already.
        if not covered[box_about(point.place, 2 * field.fwhm, covered.shape)].any():
            patches.append(point)
            covered[point.pixel] = True
    table = field.table(patches)
    table.meta["depth"] = [field.depth(band, noises[band]) for band in bands]
    table.meta["notes"] = field.notes
    return table


class _Field:
    """An image's bands, binned by a ``factor`` until a star is about two pixels wide."""

    def __init__(self, image: ImageResource, threshold: float) -> None:
        self.image, self.threshold = image, threshold
        self.notes: list[str] = []
        self.emitters: list[Patch] = []
        self.continua = self._bands_to_search()
        used = {*self.continua, *filter(None, self.continua.values())}
        self.widths = {name: width for name in used if (width := _seeing(image[name]))}
        if not self.widths:
            self.notes.append(
                f"no stars were found, so their FWHM is taken as {ASSUMED_FWHM:g} pixels"
            )
        self.widest = max(self.widths.values(), default=ASSUMED_FWHM)
        to_fit = int(np.ceil((np.prod(image.shape) / MAX_PIXELS) ** 0.5))
        self.factor = max(round(self.widest / 2), to_fit)
        self.fwhm = max(self.widest / self.factor, 1.5)
        if min(image.shape) < MIN_SIDE * self.factor:
            raise NoDataError("the image is too small to search", cause="too_small")
        # Only a star is white in every colour of a picture.
        self.white = None
        if image.is_picture or set(image.bands) == COLOUR_PLANES:
            whites = [near_white(self.plane(image, name)) for name in image.bands]
            self.white = np.all(whites, axis=0)

    def _bands_to_search(self) -> dict[str, str | None]:
        """Return each band to search, with its continuum if it has one."""
        image = self.image
        samples = {name: sample(plane) for name, plane in image.bands.items()}
        if not (names := [k for k, v in samples.items() if v.size and np.ptp(v)]):
            raise NoDataError("the image is blank", cause="blank_image")
        lines = [name for name in names if name.lower() in CONTINUA] or names
        continua = {line: continuum_of(line, image.select(*names)) for line in lines}
        for line, off in continua.items():
            if off and not all(image.calibration_of(one).linear for one in (line, off)):
                self.notes.append(
                    f"{off} is not subtracted from {line}: they are stretched"
                )
                continua[line] = None
        return continua

    def plane(self, image: ImageResource, band: str) -> np.ndarray:
        return with_cores(binned(image[band], self.factor))

    def starless(self, image: ImageResource, band: str) -> Starless:
        plane, linear = self.plane(image, band), image.calibration_of(band).linear
        white = near_white(plane) if self.white is None else self.white
        clips = not linear or self.saturates(band)
        return without_stars(plane, self.fwhm, white, linear=linear, saturates=clips)

    def less_continuum(self, line: str) -> Starless:
        """Return a band without its stars or any continuum, and note its emitters."""
        image = self.image
        if (continuum := self.continua[line]) is None:
            return self.starless(image, line)
        matched = match_bands(image.select(line, continuum))
        self.notes += [note for note in matched.image.notes if note not in image.notes]
        if not matched.star_count:
            self.notes += [f"no stars scale {continuum} to {line}, so it was not used"]
            return self.starless(image, line)
        scale = matched.scales[continuum]
        self.emitters += self._emitters(matched.image, scale)
        on, off = (self.starless(matched.image, name) for name in (line, continuum))
        # A galaxy's light is subtracted no better than a star's.
        starlight = (on.starlight + scale * (off.starlight + off.light)) / 2
        weight = np.minimum(on.weight, off.weight)
        return Starless(on.light - scale * off.light, starlight, weight, on.floor)

    def saturates(self, band: str) -> bool:
        """Return whether a band has a ceiling: pixels tie at it, or many stars reach it."""
        raw, plane = self.image[band], self.plane(self.image, band)
        ties = max(np.count_nonzero(one == np.nanmax(one)) for one in (raw, plane))
        return bool(ties > 1) or ndimage.label(near_white(plane))[1] >= 5

    def _emitters(self, matched: ImageResource, scale: float) -> list[Patch]:
        """Return the starlike sources that are far brighter in the line."""
        line, continuum = matched.bands
        line_fwhm = self.widths.get(line, self.widest)
        on, off = (self.plane(matched, name) for name in (line, continuum))
        is_usable = np.isfinite(on + off)
        if self.saturates(continuum):  # a clipped continuum looks like an excess
            is_usable &= ~ndimage.maximum_filter(near_white(off, 0.3), 7)
        # Matching has already smoothed a line that was sharper than its continuum.
        lacking = max(2 * (line_fwhm / self.factor) ** 2 - self.fwhm**2, 1.2)
        width = np.sqrt(lacking) / FWHM_PER_SIGMA
        difference = on - scale * off
        difference = (difference - np.median(sample(difference))) * is_usable
        excess = self._above_sky(difference, width)
        stars = self._above_sky(scale * (off - np.median(sample(off))), width)
        wings = ndimage.gaussian_filter(stars.clip(0), 3 * self.fwhm)
        is_quiet = is_usable & (wings <= np.median(sample(wings)))
        noise = mad_std(sample(np.where(is_quiet, excess, np.nan))) + 1e-30
        doubt = np.maximum(COLOUR_SCATTER * stars, WING_ERROR * wings)
        snr = excess / np.hypot(noise, doubt)
        snr *= excess > LEAST_EXCESS * ndimage.maximum_filter(stars, 3)
        snr *= ndimage.binary_erosion(is_usable, iterations=2)
        # With one scale to try, less will do; but a larger frame gives noise more tries.
        tries = max(snr.size / 250_000, 1)
        least = np.sqrt((self.threshold - 1) ** 2 + 2 * np.log(tries))
        trails = self.fwhm * np.outer([-4, -2, 2, 4], pixels.directions(64)[:32])
        found = []
        for row, column in pixels.peaks(snr, least):
            peak, height = complex(column, row), excess[row, column]
            along = pixels.values_at(excess, peak + trails, cval=height)
            is_on_trail = np.sum(along > height / 2.5, axis=0).max() > 2
            place = _centroid(self.image[line], zoomed(peak, self.factor), line_fwhm)
            if place is not None and not is_on_trail:
                place = zoomed(place, 1 / self.factor)
                found.append(Patch(place, self.fwhm, snr[row, column], line, True))
        return found

    def _above_sky(self, plane: np.ndarray, smoothing: float) -> np.ndarray:
        """Smooth a plane, and subtract the median of a box some twenty stars wide."""
        plane = ndimage.gaussian_filter(np.nan_to_num(plane), smoothing)
        step = round(2 * self.fwhm)
        sky = ndimage.median_filter(plane[::step, ::step], 9)
        return plane - _enlarged(sky, step, plane.shape)

    def table(self, patches: list[Patch]) -> Table:
        """Return the candidates best first, in the image's own pixels."""
        patches = sorted(patches, key=lambda patch: -patch.snr)
        types = complex, float, float, str, bool
        found = Table(rows=patches or None, names=Patch._fields, dtype=types)
        places = zoomed(found["place"].data, self.factor)
        sizes = found["diameter"].data * self.factor
        columns = places.real, places.imag, sizes, *found.columns[2:].values()
        table = Table(columns, names=list(_DESCRIPTIONS), descriptions=_DESCRIPTIONS)
        table.round(1)
        if (wcs := self.image.wcs) is not None:
            sky = wcs.pixel_to_world(table["x"], table["y"]).icrs
            table.add_columns([sky.ra.deg, sky.dec.deg] * u.deg, [0, 0], ["ra", "dec"])
        if (scale := self.image.pixel_scale) is not None:
            table["size"] = (sizes * scale.to(u.arcsec)).round(1)
        return table

    def depth(self, band: str, noises: dict[float, float]) -> str:
        """Say how bright a disc of a few sizes must be to reach the threshold."""
        scale, plane = self.image.pixel_scale, self.image[band]
        pixel = self.factor * (u.pix if scale is None else scale.to(u.arcsec))
        jumps = np.diff(plane[:: 1 + len(plane) // 200])
        sigma = pixels.sky_and_noise(jumps)[1] / 2**0.5
        limits = [
            f"{limit:.2g} ({limit / sigma:.2g}σ) if {diameter * pixel:.0f} across"
            for diameter, noise in list(noises.items())[1:10:4]
            if (limit := self.threshold * noise) > 0
        ]
        return f"{band} to a mean pixel value of {', '.join(limits)}"


def _seeing(plane: np.ndarray) -> float | None:
    seeing = measure_seeing(plane)
    # So narrow a width may be that of hot pixels, which a median removes.
    if seeing and seeing.fwhm < 2:
        seeing = measure_seeing(ndimage.median_filter(plane[:1500, :1500], 3))
    return seeing.fwhm if seeing else None


def _centroid(plane: np.ndarray, middle: complex, fwhm: float) -> complex | None:
    """Return the place of the star near another, or `None` if it is a hot pixel."""
    box = box_about(middle, 3 * fwhm + 2, plane.shape)
    stamp = plane[box] - np.nanmedian(plane[box])
    stamp = np.nan_to_num(stamp, nan=np.nanmax(stamp))
    rows, columns = np.ogrid[box]
    offsets = columns + 1j * rows - middle
    star = np.exp(-((abs(offsets) * FWHM_PER_SIGMA / fwhm) ** 2) / 2)
    # A median wipes out what is narrower than a star.
    kept, usual = (
        np.sum(star * ndimage.median_filter(one, 3)) / np.sum(star * one)
        for one in (stamp, star)
    )
    # Weighting by a star's shape halves an offset.
    shift = 2 * np.average(offsets, weights=(star * stamp).clip(1e-30))
    x, y = np.clip([shift.real, shift.imag], -fwhm / 2, fwhm / 2)
    return middle + complex(x, y) if kept > 0.4 * usual else None


def _find_patches(
    bands: dict[str, Starless], fwhm: float, threshold: float
) -> tuple[list[Patch], np.ndarray, Noises]:
    """Return the patches, the pixels they cover, and the bands' noise by diameter.

    What is found at one scale is hidden from the larger ones, so that it neither
    spreads nor joins its neighbours. What is found around it later becomes part of it.
    """
    grids = {
        # A twentieth of a hidden star is taken to leak out.
        name: Starless(weight * light, (weight + 0.05) * stars, weight.copy(), floor)
        for name, (light, stars, weight, floor) in bands.items()
    }
    shape = next(iter(bands.values())).light.shape
    covered, peaks = np.zeros(shape, bool), []
    noises: Noises = {name: {} for name in bands}
    scale, step = FIRST_SCALE * fwhm, 1
    while (diameter := DIAMETER * scale) < 0.6 * min(shape):
        while scale / step > 2.6:  # the same answer, from a quarter of the pixels
            grids = {name: grid.halved() for name, grid in grids.items()}
            step *= 2
        taken = np.zeros(np.floor_divide(shape, step), bool)
        for name, grid in grids.items():
            snr, is_peak, noise = _contrast(grid, scale / step)
            noises[name][diameter] = noise / SHARE_IN_DISC
            is_peak &= snr > threshold + CLUMPS * (scale < 2 * fwhm)
            if is_peak.any():
                labels, _ = ndimage.label(snr > OUTLINE_SNR)
                taken |= np.isin(labels, labels[is_peak], kind="table")
            for row, column in np.argwhere(is_peak):
                place = zoomed(complex(column, row), step)
                peaks.append(Patch(place, diameter, snr[row, column], name))
        if taken.any():
            taken = ndimage.maximum_filter(taken, 3)
            covered |= _enlarged(taken, step, shape)
            for grid in grids.values():
                grid.light[taken] = grid.weight[taken] = 0
        scale *= 2**0.5
    return _merged(peaks, covered, bands, noises), covered, noises


def _contrast(band: Starless, scale: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Compare each place with the ring around it. Planes come times their weights.

    Return the signal-to-noise ratio, where that has a peak, and the noise.
    """
    mean, stars, share = (
        ndimage.gaussian_filter(plane, scale, mode="constant", truncate=3)
        for plane in band[:3]
    )
    share[share < 0.15] = np.nan
    mean /= share
    stars /= share
    reach = int(np.ceil(SURROUND * scale))
    padded = np.pad(mean, reach, constant_values=np.nan)

    def shifted(offset: complex) -> np.ndarray:
        row, column = reach + round(offset.imag), reach + round(offset.real)
        return padded[row:, column:][: mean.shape[0], : mean.shape[1]]

    # Opposite points cancel a gradient. The highest pair lies along any trail or edge.
    total, count, highest = np.zeros((3, *mean.shape), np.float32)
    highest += np.nan
    for offset in SURROUND * scale * pixels.directions(16)[:8]:
        ends = shifted(offset), shifted(-offset)
        pair = (ends[0] + ends[1]) / 2
        is_known = ~np.isnan(pair)
        np.fmax(highest, np.where(is_known, pair, np.fmax(*ends)), out=highest)
        np.add(total, pair, out=total, where=is_known)
        count += is_known
    count[count == 0] = np.nan
    contrast = mean - total / count
    # Near an edge, few pairs give the sky, and flaws are common.
    share /= 0.75 + 2 / count
    scaled = contrast * np.sqrt(share)
    if not (values := sample(scaled)).size:
        return np.zeros_like(mean), count < 0, np.nan

    # A nebula as large as the scale spoils the first estimate, but adds no dark places.
    low, middle = np.percentile(sample(mean), [16, 50])
    noise = float(max(min(mad_std(values), 1.5 * (middle - low)), band.floor))
    local = _local_noise(scaled, round(30 * scale)).clip(noise)
    error = np.sqrt(local**2 / share + (STARLIGHT_ERROR * stars) ** 2)
    snr = np.nan_to_num(contrast / error)
    is_peak = snr == ndimage.maximum_filter(snr, 3)
    is_peak &= mean - highest > RIDGE * contrast
    # At an edge no pair spans a glow, on which a bump must not pass for a nebula.
    for row, column in np.argwhere(is_peak & (count < 4) & (snr > OUTLINE_SNR)):
        around = padded[row:, column:][: 2 * reach + 1, : 2 * reach + 1]
        fall = mean[row, column] - np.nanmin(around)
        is_peak[row, column] = fall < 2 * contrast[row, column]
    return snr, is_peak, noise


def _local_noise(scaled: np.ndarray, block: int) -> np.ndarray:
    """Return a low estimate of the noise in blocks, for mosaics and mottled skies."""
    size = abs(np.nan_to_num(scaled[::3, ::3]))
    blocks = 1.2 * block_reduce(size, block // 3, np.median)
    return _enlarged(blocks, block // 3 * 3, scaled.shape)


def _enlarged(plane: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return a binned plane on its original grid."""
    rows, columns = (
        (np.arange(side) // step).clip(max=own - 1)
        for side, own in zip(shape, plane.shape, strict=True)
    )
    return plane[rows][:, columns]


def _merged(
    peaks: list[Patch], covered: np.ndarray, bands: dict[str, Starless], noises: Noises
) -> list[Patch]:
    """Return a patch for each connected region, with the fragments in its outskirts."""
    labels, _ = ndimage.label(covered)
    members: dict[int, list[Patch]] = {}
    for peak in sorted(peaks, key=lambda peak: -peak.snr):
        members.setdefault(labels[peak.pixel], []).append(peak)
    boxes = ndimage.find_objects(labels)
    regions = []
    for label, own in members.items():
        box, band = boxes[label - 1], own[0].band
        place, minor, major, mean = _extent(bands[band], box, labels[box] == label)
        # Its first peaks hid the rest, so the whole may stand out more than they do.
        diameters, errors = zip(*noises[band].items(), strict=True)
        whole = mean / np.interp(np.sqrt(minor * major), diameters, errors)
        parts = np.linalg.norm([one.snr for one in own if one.band == band])
        patch = Patch(place, major, np.fmax(whole, parts), band)
        reach = max(major, *labels[box].shape) * (0.5 + OUTSKIRTS)
        if major < STREAK * minor:
            regions.append((patch, reach, own))

    patches = []
    regions.sort(key=lambda region: region[0].snr)
    while regions:
        patch, reach, own = regions.pop()
        patches += [patch, *_seen_against(patch, own)]
        regions = [
            other
            for other in regions
            if abs(patch.place - other[0].place) > reach or other[0].snr > patch.snr / 5
        ]
    return patches


def _seen_against(patch: Patch, peaks: list[Patch]) -> list[Patch]:
    """Return a small peak that is seen against a large patch, and is no knot of it."""
    small = [peak for peak in peaks if peak.diameter < patch.diameter / 6]
    if not small or abs((place := small[0].place) - patch.place) < patch.diameter / 6:
        return []
    rivals = [one.snr for one in small if abs(one.place - place) > 2 * one.diameter]
    return small[:1] if small[0].snr > 3 * max([4, *rivals]) else []


def _extent(band: Starless, box: Any, inside: np.ndarray) -> tuple[Any, ...]:
    """Return the middle, the axes and the mean of a region's light above its rim."""
    width = 2 * (max(inside.shape) // 20) + 1
    light, share = (
        ndimage.uniform_filter(band.weight[box] * plane, width)
        for plane in (band.light[box], 1)
    )
    light /= share.clip(0.01)
    rim = inside & ~ndimage.binary_erosion(inside)
    light -= np.median(light[rim])
    # The outline at a tenth of the peak, as for a measured diameter.
    bright = inside & (light >= min(light[inside].max() / 10, light[inside].max()))
    points = np.argwhere(ndimage.binary_fill_holes(bright))
    weights = np.sqrt(light[tuple(points.T)].clip(0)) + 1e-30
    middle = np.average(points + [side.start for side in box], axis=0, weights=weights)
    return middle @ [1j, 1], *4 * pixels.axes_of(points), light[bright].mean()
