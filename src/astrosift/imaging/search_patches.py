"""Finding patches of light of any size in a field without stars.

docs/models/nebula.rst gives the method. The thresholds were set with
``python -m benchmarks nebula_search``, on other seeds than it reports.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from astropy.stats import mad_std
from scipy import ndimage
from skimage.measure import block_reduce

from .search_starless import Starless, binned, sample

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

Noises = dict[float, list[float]]
"""For each diameter, the error of a disc's mean brightness in each band."""


class Patch(NamedTuple):
    """Something that stands above its surroundings, in pixels."""

    x: float
    y: float
    diameter: float
    snr: float
    band: int


class Contrast(NamedTuple):
    """How far a smoothed plane stands above its surroundings."""

    snr: np.ndarray
    is_peak: np.ndarray
    noise: float


def contrast_at(scale: float, band: Starless) -> Contrast:
    """Compare each place with the ring around it. Planes come times their weights."""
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
    for offset in SURROUND * scale * np.exp(1j * np.pi * np.arange(8) / 8):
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
        return Contrast(np.zeros_like(mean), count < 0, np.nan)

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
    return Contrast(snr, is_peak, noise)


def _local_noise(scaled: np.ndarray, block: int) -> np.ndarray:
    """Return a low estimate of the noise in blocks, for mosaics and mottled skies."""
    size = abs(np.nan_to_num(scaled[::3, ::3]))
    blocks = 1.2 * block_reduce(size, block // 3, np.median)
    return enlarged(blocks, block // 3 * 3, scaled.shape)


def enlarged(plane: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return a binned plane on its original grid."""
    rows, columns = (
        (np.arange(side) // step).clip(max=own - 1)
        for side, own in zip(shape, plane.shape, strict=True)
    )
    return plane[rows][:, columns]


def find_patches(
    bands: Sequence[Starless], fwhm: float, threshold: float
) -> tuple[list[Patch], np.ndarray, Noises]:
    """Return the patches, the pixels they cover, and the bands' noise by diameter.

    What is found at one scale is hidden from the larger ones, so that it neither
    spreads nor joins its neighbours. What is found around it later becomes part of it.
    """
    shape = bands[0].light.shape
    grids = [
        # A twentieth of a hidden star is taken to leak out.
        Starless(w * light, (w + 0.05) * stars, w.copy(), floor)
        for light, stars, w, floor in bands
    ]
    covered, peaks = np.zeros(shape, bool), []
    noises: Noises = {}
    scale, step = FIRST_SCALE * fwhm, 1
    while DIAMETER * scale < 0.6 * min(shape):
        while scale / step > 2.6:  # the same answer, from a quarter of the pixels
            grids = [
                Starless(binned(light, 2), binned(stars, 2), binned(weight, 2), floor)
                for light, stars, weight, floor in grids
            ]
            step *= 2
        taken = np.zeros(grids[0].light.shape, bool)
        for band, grid in enumerate(grids):
            snr, is_peak, noise = contrast_at(scale / step, grid)
            noises.setdefault(DIAMETER * scale, []).append(noise / SHARE_IN_DISC)
            is_peak &= snr > threshold + CLUMPS * (scale < 2 * fwhm)
            if is_peak.any():
                labels, _ = ndimage.label(snr > OUTLINE_SNR)
                taken |= np.isin(labels, labels[is_peak], kind="table")
            for row, column in np.argwhere(is_peak):
                x, y = (np.array([column, row]) + 0.5) * step - 0.5
                peaks.append(Patch(x, y, DIAMETER * scale, snr[row, column], band))
        if taken.any():
            taken = ndimage.maximum_filter(taken, 3)
            covered |= enlarged(taken, step, shape)
            for grid in grids:
                grid.light[taken] = grid.weight[taken] = 0
        scale *= 2**0.5
    return _joined(peaks, covered, bands, noises), covered, noises


def _joined(
    peaks: list[Patch], covered: np.ndarray, bands: Sequence[Starless], noises: Noises
) -> list[Patch]:
    """Return a patch for each connected region, with the fragments in its outskirts."""
    labels, _ = ndimage.label(covered)
    members: dict[int, list[Patch]] = {}
    for peak in sorted(peaks, key=lambda peak: -peak.snr):
        members.setdefault(labels[int(peak.y), int(peak.x)], []).append(peak)
    boxes = ndimage.find_objects(labels)
    regions = []
    for label, own in members.items():
        box, band = boxes[label - 1], own[0].band
        x, y, minor, major, mean = _extent(bands[band], box, labels[box] == label)
        # Its first peaks hid the rest, so the whole may stand out more than they do.
        errors = [one[band] for one in noises.values()]
        whole = mean / np.interp(np.sqrt(minor * major), list(noises), errors)
        parts = np.linalg.norm([one.snr for one in own if one.band == band])
        if major < STREAK * minor:
            regions.append(
                (Patch(x, y, major, np.fmax(whole, parts), band), label, own)
            )

    patches = []
    regions.sort(key=lambda region: region[0].snr)
    while regions:
        patch, label, own = regions.pop()
        patches += [patch, *_stranger(patch, own)]
        reach = max(patch.diameter, *labels[boxes[label - 1]].shape) * (0.5 + OUTSKIRTS)
        regions = [
            other
            for other in regions
            if _apart(patch, other[0]) > reach or other[0].snr > patch.snr / 5
        ]
    return patches


def _apart(one: Patch, other: Patch) -> float:
    return abs(complex(one.x - other.x, one.y - other.y))


def _stranger(patch: Patch, peaks: list[Patch]) -> list[Patch]:
    """Return a small peak that is seen against a large patch, and is no knot of it."""
    small = [peak for peak in peaks if peak.diameter < patch.diameter / 6]
    if not small or _apart(small[0], patch) < patch.diameter / 6:
        return []
    rivals = [one.snr for one in small if _apart(one, small[0]) > 2 * one.diameter]
    return small[:1] if small[0].snr > 3 * max([4, *rivals]) else []


def _extent(
    band: Starless, box: tuple[slice, slice], inside: np.ndarray
) -> tuple[float, ...]:
    """Return the middle (x, y), the axes and the mean of a region's light above its rim."""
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
    y, x = np.average(points, axis=0, weights=weights)
    spread = np.cov(points.T, bias=True) + np.eye(2) / 12
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(spread))
    return x + box[1].start, y + box[0].start, minor, major, light[bright].mean()
