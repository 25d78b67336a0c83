"""Detecting the target in a plane without stars, and tracing its contour."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from photutils.segmentation import detect_sources
from scipy import ndimage
from skimage.measure import grid_points_in_poly

from ._masks import joined
from ._pixels import FWHM_PER_SIGMA, Point, distances, mirrored, sky_and_noise

LEVEL = 0.1
"""The share of its peak at which a nebula ends."""
DETECTION, CLEAR = 5.0, 15.0
"""In σ of the smoothed image: the least height of a target, and enough to trace it."""
ROUND, MAX_ANGLE_ERROR = 0.9, np.radians(20)
RAYS = 90
STEP = 0.5  # along a ray, in pixels


class Shape(NamedTuple):
    """The major axis in pixels, the axis ratio, and the angle from x towards y, or NaN."""

    major: float
    ratio: float
    angle: float


@dataclass(frozen=True)
class Outline:
    """A closed contour around the target."""

    points: np.ndarray  # as x + iy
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
    centre: Point,
    fwhm: float,
    reach: float,
    level: float = LEVEL,
    size: float = 0,
) -> Outline | None:
    """Outline what lies within ``reach`` of the pixel ``centre``, if anything does.

    The plane is smoothed no more than a clear detection needs, which may be more for a
    target that is known to be ``size`` pixels wide.
    """
    best, clearest = None, DETECTION / 1.3
    for sigma in max(0.3 * fwhm, 0.7) * 2.0 ** np.arange(7):
        if clearest >= CLEAR or sigma > min(
            min(plane.shape) / 25, max(2.5 * fwhm, 6, size / 8)
        ):
            break
        found = _detect(plane, known, centre, reach, sigma)
        if (
            best
            and found
            and (found.peak < 0.4 * best.peak or found.body.sum() > 4 * best.body.sum())
        ):
            break  # the target is smoothed away, and this is a glow around it
        # More smoothing blurs the edge, and must be worth it.
        if found and found.peak / found.noise > 1.3 * clearest:
            best, clearest = found, found.peak / found.noise
    if best is None:
        return None
    outline = _contour(best, known, fwhm, level)
    near = distances(plane.shape, centre) <= reach
    return outline if region_within(outline.points, plane.shape)[near].any() else None


def _detect(
    plane: np.ndarray, known: np.ndarray, centre: Point, reach: float, sigma: float
) -> _Detection | None:
    """Find the target's segment in a smoothed plane, and the sky around it."""
    smooth, radius = (
        ndimage.gaussian_filter(plane, sigma),
        distances(plane.shape, centre),
    )
    sky, noise = sky_plane(smooth, known & (radius >= np.median(radius[known])))
    light = smooth - sky
    # A cloud that merely touches the target has no counterpart on its other side.
    paired = np.minimum(
        light, ndimage.maximum_filter(mirrored(light, centre), round(2 * reach))
    )
    seed = joined(light > 3 * noise, radius <= reach)
    if not seed.any():
        seed = _surrounding(paired > 3 * noise, radius)
    if not seed.any():
        return None
    highest, floor = paired[seed].max(), 3 * noise
    seed &= (paired >= highest / 2) | (radius <= reach)
    core = joined(light > max(highest / 2, floor), seed)
    for _ in range(2):
        # What is far brighter than anything opposite it lies beside the target.
        if not 0 < (peak := light[core].max(initial=0)) < 4 * highest:
            return None
        level = np.clip(4 * noise, 0.3 * peak, 0.5 * peak)
        body, top = (
            joined(light > level + one * peak, core & (light > peak / 2))
            for one in (0, 0.2)
        )
        size, top_size = np.sqrt(body.sum() / np.pi), np.sqrt(top.sum() / np.pi)
        # The sky begins further from a soft edge, and beyond any faint lobes.
        gap = max(min(0.7 * size, 3.5 * (size - top_size)), 1.5 * reach)
        beyond = ndimage.distance_transform_edt(~body) - gap
        skirt = joined(light > max(floor, 0.03 * peak), body)
        ring = known & ~skirt & (beyond > 0) & (beyond < max(0.8 * size, 4 * reach))
        if ring.sum() < 50:
            break
        sky, noise = sky_plane(light, ring)
        light = light - sky
    # The brightest 2% may be knots, and a ring's clipped scatter understates the noise.
    return _Detection(
        light, body, float(np.percentile(light[body], 98)), 1.15 * noise, sigma
    )


def _surrounding(bright: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Return the lobes, or the arcs of a broken ring: patches longer than they are far."""
    if not bright.any() or bright.all():
        return bright
    segments = detect_sources(bright, 0.5, 1)
    nearest = ndimage.minimum(radius, segments.data, segments.labels)
    lengths = np.array([max(box.shape) for box in segments.bbox])
    return np.isin(segments.data, segments.labels[nearest < 0.7 * lengths])


def _contour(
    found: _Detection, known: np.ndarray, fwhm: float, level: float
) -> Outline:
    """Follow rays from the middle of a detection to where its light ends."""
    light, body, peak, noise, sigma = found
    pixels = np.argwhere(body) @ [1j, 1]
    rays = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
    steps = np.arange(0, 4 * abs(pixels - pixels.mean()).max() + 8 * fwhm, STEP)
    places = pixels.mean() + rays[:, None] * steps
    values, inside = (
        ndimage.map_coordinates(plane, [places.imag, places.real], order=order)
        for plane, order in ((light, 1), (body, 0))
    )
    starts = np.where(inside, np.arange(len(steps)), 0).max(axis=1)
    beam = np.hypot(3.5 * sigma, fwhm)
    beams = np.clip(2 * np.pi * np.sqrt(body.sum() / np.pi) / beam, 3, RAYS)

    def radii(share: float) -> np.ndarray:
        """Return the rays' lengths, without the bumps that stars make."""
        lengths = STEP * _crossings(values - share * peak, starts)
        bumps = min(30 * noise / (share * peak), 2) if level == LEVEL else 1
        wide = min(RAYS / beams * bumps, RAYS / 6)
        return ndimage.median_filter(lengths, 2 * round(wide / 2) + 1, mode="wrap")

    inner = {share: radii(share) for share in (0.3, 0.5, 0.8)}

    def edge(share: float) -> np.ndarray:
        """Return the contour at a share of the peak, however noisy that level is."""
        if share * peak > 4 * noise or share >= 0.3:
            return radii(share)
        # Keep the shape of a brighter contour, and grow it until the median ray is as faint.
        stretch = np.sqrt(inner[0.3] / np.median(inner[0.3]))
        along = (inner[0.3][:, None] + stretch[:, None] * steps) / STEP
        mean = np.median(
            ndimage.map_coordinates(
                values, [np.indices(along.shape)[0], along], order=1
            ),
            axis=0,
        )
        least, most = STEP * _crossings(
            mean - share * peak - noise * np.array([[2], [-2]]), np.zeros(2)
        )
        # Within the noise, it runs on as a blurred edge does; or if softer, as a Gaussian.
        fade, seeing = (
            np.median(inner[0.3] - inner[0.5]),
            np.hypot(fwhm / FWHM_PER_SIGMA, sigma),
        )
        run = max(1.35 * fade, 2 * fade - 0.4 * seeing, 0.757 * sigma)
        run *= (np.log(0.3 / share) / np.log(3)) ** 0.8
        return inner[0.3] + stretch * np.clip(run, least, max(most, least))

    def shape_at(
        share: float, doubt: float, lengths_at: Any
    ) -> tuple[np.ndarray, Shape, Shape]:
        """Return a contour's radii, its shape, and the errors of that."""
        lengths, *others = (
            lengths_at(min(share + one, 0.8)) for one in (0, -doubt, doubt)
        )
        shape, wide, narrow = (_shape(rays * one)[1] for one in (lengths, *others))
        turn = np.angle(np.exp(2j * (wide.angle - narrow.angle))) / 2
        by_level = (
            np.array([wide.major - narrow.major, wide.ratio - narrow.ratio, turn]) / 2
        )
        # Opposite rays differ by the noise and by what is left of stars.
        scatter = (
            np.std(lengths - np.roll(lengths, RAYS // 2)) / np.sqrt(beams) + 0.15
        ) / shape.major
        by_rays = (
            np.hypot(2 * scatter, 0.02) * shape.major,
            4 * scatter,
            2.5 * scatter / max(1 - shape.ratio, 0.01),
        )
        return lengths, shape, Shape(*np.hypot(by_level, by_rays).tolist())

    # The true height of a saturated peak is unknown, and the sky under any.
    doubt = level / 2 if level != LEVEL else np.clip(noise / peak / 2, 0.015, 0.05)
    lengths, shape, errors = shape_at(level, doubt, edge)
    pointing = shape, errors
    if (
        errors.angle > MAX_ANGLE_ERROR
        and LEVEL / 2 * peak > 2 * noise
        and level == LEVEL
    ):
        pointing = shape_at(LEVEL / 2, 0.01, radii)[1:]  # faint lobes on a round waist
    has_angle = pointing[0].ratio < ROUND and pointing[1].angle < MAX_ANGLE_ERROR
    # Smoothing moves the edge outwards, by less if it was soft already.
    softness = max(float(np.median(lengths - inner[0.3])), 0)
    blur = max(softness / 0.757, 1.1 * sigma)
    shift = 1.28 * (blur - np.sqrt(blur**2 - sigma**2)) * (level == LEVEL)
    points = pixels.mean() + rays * np.maximum(lengths - shift, lengths / 2)
    middle, shape = _shape(points)
    bright = np.average(pixels, weights=light[body].clip(1e-9))
    return Outline(
        points=points,
        middle=middle,
        middle_error=float(
            np.hypot(errors.ratio * shape.major / 3, abs(bright - middle))
        ),
        shape=shape._replace(angle=pointing[0].angle if has_angle else np.nan),
        # On the tuning seed, the factor put 95% of axis ratios within two errors.
        errors=Shape(errors.major, 1.3 * errors.ratio, pointing[1].angle),
        level=level,
        peak=peak,
        significance=peak / noise,
        widths={share: _shape(rays * one)[1].major for share, one in inner.items()},
        thickness=2
        * ndimage.distance_transform_edt(joined(light > peak / 2, body)).max()
        - 1,
        softness=softness,
        is_cut=_is_cut(found, known, points),
    )


def _is_cut(found: _Detection, known: np.ndarray, points: np.ndarray) -> bool:
    """Return whether the target's light runs on over a nearby edge of the data."""
    # A bad column or the core of a star is no edge.
    data = ndimage.binary_closing(
        np.pad(ndimage.binary_fill_holes(known), 4), iterations=3
    )[4:-4, 4:-4]
    if ndimage.map_coordinates(data, [points.imag, points.real], order=0).mean() < 0.97:
        return True
    # In a tight frame the sky itself may be nebula. The darkest of the rim is then a bound.
    rim, region = (
        data & ~ndimage.binary_erosion(data),
        region_within(points, known.shape),
    )
    close = rim & (
        ndimage.distance_transform_edt(~region) < 0.7 * np.sqrt(region.sum() / np.pi)
    )
    if not close.any():
        return False
    detail = found.light - ndimage.gaussian_filter(found.light, 2 * found.sigma)
    grain = sky_and_noise(detail[rim])[1]
    floor = np.percentile(found.light[rim], 10) + max(LEVEL / 2 * found.peak, 6 * grain)
    return bool(
        (joined(found.light > floor, found.body) & close).sum() > 0.05 * close.sum()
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


def _shape(points: np.ndarray) -> tuple[complex, Shape]:
    """Return a contour's centroid, and its extent along and across its principal axis."""
    offsets = points - points.mean()
    areas = (
        abs((offsets.conj() * (np.roll(offsets, -1) - np.roll(offsets, 1))).imag) + 1e-9
    )
    middle = 2 / 3 * np.average(offsets, weights=areas)
    angle = np.angle(np.average(offsets**2, weights=areas) / 2 - middle**2) / 2
    turned = offsets * np.exp(-1j * angle)
    along, across = float(np.ptp(turned.real)), float(np.ptp(turned.imag))
    return points.mean() + middle, Shape(
        max(along, across), min(along, across) / max(along, across), angle
    )
