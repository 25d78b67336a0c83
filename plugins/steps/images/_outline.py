"""The contour at a tenth of the target's peak."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from photutils.morphology import data_properties
from scipy import ndimage

from ._detection import LEVEL, Detection, detect

DETECTION = 5.0
"""The least height of a target, in σ of the smoothed image."""
CLEAR = 15.0
"""The height at which no more smoothing is needed."""
FAINT = 40.0
"""The height below which a tenth of the peak is too near the noise to follow."""
RAYS = 90
STEP = 0.5  # along a ray, in pixels


class Shape(NamedTuple):
    """Lengths in pixels, and the major axis's angle from x towards y in radians."""

    major: float
    minor: float
    angle: float


@dataclass(frozen=True)
class Outline:
    """A closed contour, with what its rays showed."""

    points: np.ndarray  # x and y, of shape (2, RAYS)
    shape: Shape
    error: float  # of the major axis
    level: float  # its share of the peak
    peak: float
    significance: float
    widths: dict[float, float]  # the major axis at other shares of the peak
    thickness: float  # of the widest disk that fits where it is half as bright
    softness: float  # how far the contour lies outside that at 30%
    is_cut: bool  # by the edge of the data

    @property
    def lopsidedness(self) -> float:
        """The mean difference between opposite radii, over the mean radius."""
        radii = np.hypot(*(self.points - self.points.mean(axis=1, keepdims=True)))
        return float(abs(radii - np.roll(radii, RAYS // 2)).mean() / radii.mean())


def region_within(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the pixels inside a contour whose points go once around their middle."""
    middle = points.mean(axis=1)
    dx, dy = points - middle[:, None]
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    x, y = columns - middle[0], rows - middle[1]
    edge = np.interp(
        np.arctan2(y, x), np.arctan2(dy, dx), np.hypot(dx, dy), period=2 * np.pi
    )
    return np.hypot(x, y) <= np.maximum(edge, 0.75)


def trace(
    plane: np.ndarray,
    known: np.ndarray,
    centre: tuple[float, float],
    fwhm: float,
    reach: float,
    share: float = LEVEL,
) -> Outline | None:
    """Outline what lies within ``reach`` of the pixel ``centre``, if anything does.

    The contour lies at a ``share`` of the peak. The plane has no stars, and is smoothed
    no more than a clear detection needs.
    """
    best = None
    for sigma in max(0.3 * fwhm, 0.7) * 2.0 ** np.arange(4):
        if (best and best[0].significance >= CLEAR) or sigma > min(plane.shape) / 25:
            break
        smooth = ndimage.gaussian_filter(plane, sigma)
        found = detect(smooth, known, centre, reach, share)
        is_seen = best and best[0].significance >= DETECTION
        if best and is_seen and found and found.peak < 0.4 * best[0].peak:
            break  # the target is smoothed away, and this is a glow around it
        # More smoothing blurs the edge, and must be worth it.
        if found and (best is None or found.significance > 1.3 * best[0].significance):
            best = found, sigma
    if best is None or best[0].significance < DETECTION:
        return None
    return _contour(best[0], known, best[1], fwhm, share)


def _contour(
    found: Detection, known: np.ndarray, sigma: float, fwhm: float, level: float
) -> Outline:
    """Follow rays outwards, averaging neighbouring ones where the edge is noisy."""
    middle, core = _moments(found.core)
    turns = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
    ellipse = np.cos(turns) + 1j * np.sin(turns) * max(core.minor / core.major, 0.2)
    rays = ellipse * np.exp(1j * core.angle)
    places = middle + rays[:, None] * np.arange(0, 2 * core.major + 8 * fwhm, STEP)

    def along(plane: np.ndarray, order: int) -> np.ndarray:
        return ndimage.map_coordinates(plane, [places.imag, places.real], order=order)

    values, steps = along(found.light, 1), np.arange(places.shape[1])
    starts = np.where(along(found.core, 0), steps, 0).max(axis=1)
    beam = RAYS * np.hypot(3.5 * sigma, fwhm) / (np.pi * core.major)

    def radii(share: float, offset: float = 0) -> np.ndarray:
        """Return where the rays fall below a share of the peak, in pixels."""
        # Noise is shared by the rays within a beam, and falls as more are averaged.
        wanted = (7 / (share * found.significance)) ** 2
        spread = np.clip(np.sqrt(max(wanted**2 - 1, 0)) * beam / 3.5, 0.1, RAYS / 12)
        mean, start = (
            ndimage.gaussian_filter1d(one, spread, axis=0, mode="wrap")
            for one in (values, 1.0 * starts)
        )
        return STEP * _crossings(mean - share * found.peak - offset, start)

    def major(lengths: np.ndarray) -> float:
        return _shape(rays * lengths).major

    inner = {share: radii(share) for share in (0.3, 0.5, 0.8)}
    # The peak is uncertain too, which matters where the light levels off near a tenth.
    doubt = np.clip(found.noise / 2, 0.1 * LEVEL * found.peak, 0.7 * LEVEL * found.peak)
    lengths = radii(LEVEL)
    error = (major(radii(LEVEL, -doubt)) - major(radii(LEVEL, doubt))) / 2
    if level != LEVEL:  # a saturated peak, of which the true height is unknown
        lengths = radii(level)
        error = (major(radii(level / 2)) - major(radii(min(1.6 * level, 0.8)))) / 2
    elif found.significance < FAINT:
        # Both a blurred edge and a Gaussian run on in this proportion.
        run = max(1.4 * np.median(inner[0.3] - inner[0.5]), 0.757 * sigma)
        expected = inner[0.3] + run / np.sqrt(abs(rays) / np.median(abs(rays)))
        at = np.minimum(np.round(expected / STEP).astype(int), steps[-1])
        if (
            np.median(values[np.arange(RAYS), at])
            < LEVEL * found.peak + 1.5 * found.noise
        ):
            slope = (major(inner[0.3]) - major(inner[0.5])) / 0.2
            lengths, error = expected, 1.3 * slope / found.significance
    # Smoothing moves the edge outwards, by less if it was soft already.
    softness = float(np.median(abs(rays) * (lengths - inner[0.3])))
    blur = max(softness / 0.757, 1.1 * sigma)
    shift = 1.28 * (blur - np.sqrt(blur**2 - sigma**2))
    shift *= level == LEVEL
    edge = middle + rays * np.maximum(lengths - shift / abs(rays), lengths / 2)
    shape = _shape(edge)
    body = ndimage.binary_fill_holes(found.core & (found.light > found.peak / 2))
    # A bad column or the core of a star is no edge.
    inside = ndimage.binary_closing(ndimage.binary_fill_holes(known), iterations=3)
    is_seen = ndimage.map_coordinates(inside, [edge.imag, edge.real], order=0)
    return Outline(
        points=np.array([edge.real, edge.imag]),
        shape=shape,
        error=float(np.hypot(error, 0.02 * shape.major + 0.3)),
        level=level,
        thickness=2 * float(ndimage.distance_transform_edt(body).max()) - 1,
        peak=found.peak,
        significance=found.significance,
        widths={share: major(one) for share, one in inner.items()},
        softness=softness,
        is_cut=bool(is_seen.mean() < 0.97),
    )


def _crossings(excess: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the step at which each ray leaves the bright stretch at its start."""
    rays, steps = np.arange(len(excess)), np.arange(excess.shape[1])
    above = excess > 0
    above[:, -1] = False
    first = np.where(above & (steps <= starts[:, None]), steps, 0).max(axis=1)
    out = np.argmax(~above & (steps > first[:, None]), axis=1)
    before, after = excess[rays, out - 1], excess[rays, out]
    return out - 1 + (before / np.maximum(before - after, 1e-30)).clip(0.1, 1)


def _moments(region: np.ndarray) -> tuple[complex, Shape]:
    """Return the middle of a region, as x + iy, and the ellipse with its moments."""
    source = data_properties(1.0 * region, mask=~region)
    return complex(source.x_centroid, source.y_centroid), Shape(
        4 * source.semimajor_axis.value,
        4 * source.semiminor_axis.value,
        source.orientation.to_value("rad"),
    )


def _shape(points: np.ndarray) -> Shape:
    """Return the extent of a contour along and across its principal axis."""
    offsets = points - points.mean()
    areas = abs((offsets.conj() * (np.roll(offsets, -1) - np.roll(offsets, 1))).imag)
    angle = np.angle((areas * offsets**2).sum()) / 2
    turned = offsets * np.exp(-1j * angle)
    along, across = float(np.ptp(turned.real)), float(np.ptp(turned.imag))
    if across > along:
        return Shape(across, along, angle + np.pi / 2)
    return Shape(along, across, angle)
