"""Detecting the target in a plane without stars, and tracing its contour."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from photutils.segmentation import detect_sources
from scipy import ndimage
from skimage.measure import grid_points_in_poly

from . import _pixels as pixels
from ._pixels import FWHM_PER_SIGMA, joined, radius_of, sky_and_noise, values_at

LEVEL = 0.1
"""The share of its peak at which a nebula ends."""
DETECTION, CLEAR = 5.0, 15.0
"""In σ of the smoothed image: the least height of a target, and enough to trace it."""
ROUND, MAX_ANGLE_ERROR = 0.9, np.radians(20)
RAYS = 90
STEP = 0.5  # along a ray, in pixels
DIRECTIONS = pixels.directions(RAYS)


class Shape(NamedTuple):
    """The major axis in pixels, the axis ratio, and the angle from x towards y, or NaN."""

    major: float
    ratio: float
    angle: float


class Outline(NamedTuple):
    """A closed contour around the target."""

    points: np.ndarray  # as x + iy
    region: np.ndarray  # the pixels inside
    middle: complex
    middle_error: float
    shape: Shape
    errors: Shape
    level: float  # its share of the peak
    peak: float
    significance: float
    widths: dict[float, float]  # the major axis at other shares of the peak
    thickness: float  # of the widest disk that fits where it is half as bright
    softness: float  # how far the contour lies outside that at 30%
    is_cut: bool  # by the edge of the data


class _Detection(NamedTuple):
    light: np.ndarray  # smoothed, and less its sky
    body: np.ndarray  # the part that is clear of the noise
    peak: float
    noise: float
    sigma: float


def region_within(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the pixels inside a contour, of which there is always one."""
    region = grid_points_in_poly(shape, np.column_stack([points.imag, points.real]))
    middle = np.clip([points.imag.mean(), points.real.mean()], 0, np.subtract(shape, 1))
    region[tuple(middle.round().astype(int))] = True
    return region


def sky_plane(plane: np.ndarray, sky: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the sloping sky that fits some pixels, and their clipped scatter."""
    y, x = (axis[:: sky.sum() // 4000 + 1] for axis in np.nonzero(sky))
    design, values = np.column_stack([np.ones(len(x)), x, y]), plane[y, x]
    residual = values
    for _ in range(3):
        level, noise = sky_and_noise(residual)
        blank = abs(residual - level) <= 2.5 * noise
        terms = np.linalg.lstsq(design[blank], values[blank])[0]
        residual = values - design @ terms
    rows, columns = np.ogrid[: plane.shape[0], : plane.shape[1]]
    return terms[0] + terms[1] * columns + terms[2] * rows, noise


def trace(
    plane: np.ndarray,
    known: np.ndarray,
    centre: complex,
    fwhm: float,
    reach: float,
    level: float,
    size: float,
) -> Outline | None:
    """Outline what lies within ``reach`` of the pixel ``centre``, if anything does.

    The plane is smoothed no more than a clear detection needs, which may be more for a
    target that is known to be ``size`` pixels wide.
    """
    best, clearest = None, DETECTION / 1.3
    widest = min(min(plane.shape) / 25, max(2.5 * fwhm, 6, size / 8))
    for sigma in max(0.3 * fwhm, 0.7) * 2.0 ** np.arange(7):
        if clearest >= CLEAR or sigma > widest:
            break
        if not (found := _detect(plane, known, centre, reach, sigma)):
            continue
        area = found.body.sum()
        if best and (found.peak < 0.4 * best.peak or area > 4 * best.body.sum()):
            break  # the target is smoothed away, and this is a glow around it
        # More smoothing blurs the edge, and must be worth it.
        if found.peak / found.noise > 1.3 * clearest:
            best, clearest = found, found.peak / found.noise
    if best is None:
        return None
    outline = _Rays(best, fwhm, level).outline(known)
    near = pixels.distances(plane.shape, centre) <= reach
    return outline if outline.region[near].any() else None


def _detect(
    plane: np.ndarray, known: np.ndarray, centre: complex, reach: float, sigma: float
) -> _Detection | None:
    """Find the target's segment in a smoothed plane, and the sky around it."""
    smooth = ndimage.gaussian_filter(plane, sigma)
    radius = pixels.distances(plane.shape, centre)
    sky, noise = sky_plane(smooth, known & (radius >= np.median(radius[known])))
    light, floor = smooth - sky, 3 * noise
    # A cloud that merely touches the target has no counterpart on its other side.
    opposite = ndimage.maximum_filter(pixels.mirrored(light, centre), round(2 * reach))
    paired = np.minimum(light, opposite)
    seed = joined(light > floor, radius <= reach)
    if not seed.any():
        seed = _surrounding(paired > floor, radius)
    if not seed.any():
        return None
    highest = paired[seed].max()
    seed &= (paired >= highest / 2) | (radius <= reach)
    core = joined(light > max(highest / 2, floor), seed)
    for _ in range(2):
        # What is far brighter than anything opposite it lies beside the target.
        if not 0 < (peak := light[core].max(initial=0)) < 4 * highest:
            return None
        level = np.clip(4 * noise, 0.3 * peak, 0.5 * peak)
        summit = core & (light > peak / 2)
        body, top = (joined(light > level + one * peak, summit) for one in (0, 0.2))
        # The sky begins further from a soft edge, and beyond any faint lobes.
        size = radius_of(body)
        gap = max(min(0.7 * size, 3.5 * (size - radius_of(top))), 1.5 * reach)
        beyond = pixels.distances_beyond(body) - gap
        skirt = joined(light > max(floor, 0.03 * peak), body)
        ring = known & ~skirt & (beyond > 0) & (beyond < max(0.8 * size, 4 * reach))
        if ring.sum() < 50:
            break
        sky, noise = sky_plane(light, ring)
        light = light - sky
    # The brightest 2% may be knots, and a ring's clipped scatter understates the noise.
    peak = float(np.percentile(light[body], 98))
    return _Detection(light, body, peak, 1.15 * noise, sigma)


def _surrounding(bright: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Return the lobes, or the arcs of a broken ring: patches longer than they are far."""
    if not bright.any() or bright.all():
        return bright
    segments = detect_sources(bright, 0.5, 1)
    nearest = ndimage.minimum(radius, segments.data, segments.labels)
    lengths = np.array([max(box.shape) for box in segments.bbox])
    return np.isin(segments.data, segments.labels[nearest < 0.7 * lengths])


class _Rays:
    """Rays from the middle of a detection to where its light ends, at a share of its peak."""

    def __init__(self, found: _Detection, fwhm: float, level: float) -> None:
        self.found, self.level = found, level
        self.seeing = np.hypot(fwhm / FWHM_PER_SIGMA, found.sigma)
        self.body = body = np.argwhere(found.body) @ [1j, 1]
        self.steps = np.arange(0, 4 * abs(body - body.mean()).max() + 8 * fwhm, STEP)
        places = body.mean() + DIRECTIONS[:, None] * self.steps
        self.values = values_at(found.light, places)
        inside = values_at(found.body, places, order=0)
        self.starts = np.where(inside, np.arange(len(self.steps)), 0).max(axis=1)
        beam = np.hypot(3.5 * found.sigma, fwhm)
        self.beams = np.clip(2 * np.pi * radius_of(found.body) / beam, 3, RAYS)
        self.inner = {share: self.radii(share) for share in (0.3, 0.5, 0.8)}

    def radii(self, share: float) -> np.ndarray:
        """Return the rays' lengths, without the bumps that stars make."""
        height = share * self.found.peak
        lengths = _crossings(self.values - height, self.starts)
        bumps = min(30 * self.found.noise / height, 2) if self.level == LEVEL else 1
        wide = min(RAYS / self.beams * bumps, RAYS / 6)
        return ndimage.median_filter(lengths, 2 * round(wide / 2) + 1, mode="wrap")

    def edge(self, share: float) -> np.ndarray:
        """Return the contour at a share of the peak, however noisy that level is."""
        _, _, peak, noise, sigma = self.found
        if share * peak > 4 * noise or share >= 0.3:
            return self.radii(share)
        # Keep the shape of a brighter contour, and grow it until the median ray is as faint.
        brighter = self.inner[0.3]
        stretch = np.sqrt(brighter / np.median(brighter))
        along = (brighter[:, None] + stretch[:, None] * self.steps) / STEP
        ray = np.median(values_at(self.values, along + 1j * np.c_[:RAYS]), axis=0)
        excess = ray - share * peak - noise * np.array([[2], [-2]])
        least, most = _crossings(excess, np.zeros(2))
        # Within the noise, it runs on as a blurred edge does; or if softer, as a Gaussian.
        fade = np.median(brighter - self.inner[0.5])
        run = max(1.35 * fade, 2 * fade - 0.4 * self.seeing, 0.757 * sigma)
        run *= (np.log(0.3 / share) / np.log(3)) ** 0.8
        return brighter + stretch * np.clip(run, least, max(most, least))

    def shape_at(
        self, share: float, doubt: float, contour: Callable[[float], np.ndarray]
    ) -> tuple[np.ndarray, Shape, Shape]:
        """Return a contour's radii, its shape, and the errors of that."""
        radii = [contour(min(share + one, 0.8)) for one in (0, -doubt, doubt)]
        shape, wide, narrow = (_shape(DIRECTIONS * one)[1] for one in radii)
        by_level = np.subtract(wide, narrow) / 2
        by_level[2] = np.angle(np.exp(4j * by_level[2])) / 4  # an axis has two ends
        # Opposite rays differ by the noise and by what is left of stars.
        lopsidedness = np.std(radii[0] - np.roll(radii[0], RAYS // 2))
        scatter = (lopsidedness / np.sqrt(self.beams) + 0.15) / shape.major
        by_rays = Shape(
            major=np.hypot(2 * scatter, 0.02) * shape.major,
            ratio=4 * scatter,
            angle=2.5 * scatter / max(1 - shape.ratio, 0.01),
        )
        return radii[0], shape, Shape(*np.hypot(by_level, by_rays).tolist())

    def outline(self, known: np.ndarray) -> Outline:
        """Return the contour, with all that is measured on it."""
        light, body, peak, noise, sigma = self.found
        level, is_saturated = self.level, self.level != LEVEL
        # The true height of a saturated peak is unknown, and the sky under any.
        doubt = level / 2 if is_saturated else np.clip(noise / peak / 2, 0.015, 0.05)
        lengths, pointer, errors = self.shape_at(level, doubt, self.edge)
        angle_error, is_deep = errors.angle, LEVEL / 2 * peak > 2 * noise
        if angle_error > MAX_ANGLE_ERROR and is_deep and not is_saturated:
            # There may be faint lobes on a round waist.
            _, pointer, (*_, angle_error) = self.shape_at(LEVEL / 2, 0.01, self.radii)
        has_angle = pointer.ratio < ROUND and angle_error < MAX_ANGLE_ERROR
        # Smoothing moves the edge outwards, by less if it was soft already.
        softness = max(float(np.median(lengths - self.inner[0.3])), 0)
        blur = max(softness / 0.757, 1.1 * sigma)
        shift = 0 if is_saturated else 1.28 * (blur - np.sqrt(blur**2 - sigma**2))
        lengths = np.maximum(lengths - shift, lengths / 2)
        points = self.body.mean() + DIRECTIONS * lengths
        middle, shape = _shape(points)
        region = region_within(points, light.shape)
        offset = abs(np.average(self.body, weights=light[body].clip(1e-9)) - middle)
        return Outline(
            points=points,
            region=region,
            middle=middle,
            middle_error=np.hypot(errors.ratio * shape.major / 3, offset),
            shape=shape._replace(angle=pointer.angle if has_angle else np.nan),
            # On the tuning seed, the factor put 95% of axis ratios within two errors.
            errors=Shape(errors.major, 1.3 * errors.ratio, angle_error),
            level=level,
            peak=peak,
            significance=peak / noise,
            widths={k: _shape(DIRECTIONS * v)[1].major for k, v in self.inner.items()},
            thickness=2 * pixels.widest_disk(joined(light > peak / 2, body))[1] - 1,
            softness=softness,
            is_cut=_is_cut(self.found, known, points, region),
        )


def _is_cut(
    found: _Detection, known: np.ndarray, points: np.ndarray, region: np.ndarray
) -> bool:
    """Return whether the target's light runs on over a nearby edge of the data."""
    # A bad column or the core of a star is no edge.
    data = np.pad(ndimage.binary_fill_holes(known), 4)
    data = ndimage.binary_closing(data, iterations=3)[4:-4, 4:-4]
    if values_at(data, points, order=0).mean() < 0.97:
        return True
    # In a tight frame the sky itself may be nebula. The darkest of the rim is then a bound.
    rim = data & ~ndimage.binary_erosion(data)
    close = rim & (pixels.distances_beyond(region) < 0.7 * radius_of(region))
    if not close.any():
        return False
    detail = found.light - ndimage.gaussian_filter(found.light, 2 * found.sigma)
    grain = sky_and_noise(detail[rim])[1]
    floor = np.percentile(found.light[rim], 10) + max(LEVEL / 2 * found.peak, 6 * grain)
    return bool(joined(found.light > floor, found.body)[close].mean() > 0.05)


def _crossings(excess: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the distance at which each ray leaves the bright stretch at its start."""
    rays, steps = np.arange(len(excess)), np.arange(excess.shape[1])
    above = excess > 0
    above[:, -1] = False
    first = np.where(above & (steps <= starts[:, None]), steps, 0).max(axis=1)
    out = np.argmax(~above & (steps > first[:, None]), axis=1)
    before, after = excess[rays, out - 1], excess[rays, out]
    return STEP * (out - 1 + (before / np.maximum(before - after, 1e-30)).clip(0.1, 1))


def _shape(points: np.ndarray) -> tuple[complex, Shape]:
    """Return a contour's centroid, and its extent along and across its principal axis."""
    offsets = points - points.mean()
    chords = np.roll(offsets, -1) - np.roll(offsets, 1)
    areas = abs((offsets.conj() * chords).imag) + 1e-9
    middle = 2 / 3 * np.average(offsets, weights=areas)
    angle = np.angle(np.average(offsets**2, weights=areas) / 2 - middle**2) / 2
    turned = offsets * np.exp(-1j * angle)
    minor, major = sorted([float(np.ptp(turned.real)), float(np.ptp(turned.imag))])
    return points.mean() + middle, Shape(major, minor / major, angle)
