"""Removing stars: by fitting each one's profile, or by the paper's median filter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import astropy.units as u
import numba
import numpy as np
from scipy import ndimage

from astrosift import ImageResource

from . import _pixels as pixels
from ._median import MAX_RADIUS, disk_median, thread_map
from ._pixels import FWHM_PER_SIGMA, MARK, Length, in_pixels, sky_and_noise
from ._seeing import Moffat, measure_seeing

if TYPE_CHECKING:
    from astropy.table import QTable
    from matplotlib.axes import Axes

PASSES = 3
CLEARANCE = 0.5
"""The share of its height by which a star must stand above a ridge through it."""
MISFIT = 0.05
"""The typical misfit, as a share of its height, beyond which a peak is no star."""
MODEL_ERROR = 0.03
"""The share of a star's light, at any radius, that its model may get wrong."""


class Star(NamedTuple):
    """A fitted star."""

    height: float
    place: complex


@dataclass(frozen=True, eq=False, repr=False)
class FieldStars:
    """The stars that `subtract_stars` or `remove_stars` took out of an image.

    Attributes
    ----------
    image : `~astrosift.ImageResource`
        The image with its stars still in.
    starless : `~astrosift.ImageResource`
        The image without them.
    stars : dict of str to `~numpy.ndarray`
        For each band, a row of peak height, y and x for every star. See `to_table`.
    fwhm : dict of str to `~astropy.units.Quantity`
        The width of a star in each band where it was measured. It is in pixels if the
        image has no scale.
    """

    image: ImageResource
    starless: ImageResource
    stars: Mapping[str, np.ndarray]
    fwhm: Mapping[str, u.Quantity]

    def to_table(self) -> QTable:
        """Return each star's band, pixel and peak height, and its position if known."""
        from astropy.table import QTable

        peak, y, x = self._rows().T
        bands = [band for band, rows in self.stars.items() for _ in rows]
        table = QTable({"band": np.array(bands, str), "x": x, "y": y})
        table["peak"] = peak * (self.image.unit or 1)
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


def subtract_stars(
    image: Any, *, threshold: float = 3, spare: Length = 2
) -> FieldStars:
    """Subtract a Moffat profile from each point source, leaving extended emission.

    The profile is measured on the field stars of each band. A peak is taken for a star
    if it is not part of a ridge, and if that profile on a sloping background fits it.
    The fit is never perfect in the core of a bright star, so the core is filled in from
    its surroundings. The pixels must be proportional to the light.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    threshold : float, optional
        The least significance of a star, in σ.
    spare : float or `~astropy.units.Quantity`, optional
        Stars this near to the target are left. A number is in units of their FWHM.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> subtract_stars(make_nebula_image(bands=["r"], seed=1)).to_table().colnames
    ['band', 'x', 'y', 'peak']
    """
    image = ImageResource.from_object(image)
    planes, stars, widths, centre = [], {}, {}, image.centre
    pixel = 1 * u.pix if image.pixel_scale is None else image.pixel_scale
    for name, band in image.filled().bands.items():
        missing, found = np.isnan(image[name]), []
        if (seeing := measure_seeing(image[name], centre)) is not None:
            profile = seeing.profile()
            unit = 1 if isinstance(spare, u.Quantity) else profile.fwhm
            spared = unit * in_pixels(spare, image)
            fit = StarFit(band, missing, profile)
            band = fit.subtract_all(threshold, complex(*centre), spared)
            found = [(height, at.imag, at.real) for height, at in fit.stars]
            widths[name] = profile.fwhm * pixel
        stars[name] = np.reshape(found, (-1, 3))
        planes.append(np.where(missing, np.nan, band))
    starless = image.with_data(planes)
    if empty := [name for name in image.bands if name not in widths]:
        starless = starless.with_note(f"no stars to subtract in {', '.join(empty)}")
    return FieldStars(image, starless, stars, widths)


class StarFit:
    """A plane from which stars are subtracted one by one, and the ``light`` that they had."""

    def __init__(self, plane: np.ndarray, missing: np.ndarray, profile: Moffat) -> None:
        self.missing, self.profile, self.fwhm = missing, profile, profile.fwhm
        self.residual, self.light = plane.astype(float), np.zeros(plane.shape)
        detail = plane - disk_median(plane, round(2.5 * profile.fwhm) + 1)
        self.noise = sky_and_noise(np.where(missing, np.nan, detail))[1]
        self.stars: list[Star] = []

    def subtract(self, star: Star) -> None:
        box, model = render(star, self.profile, self.noise, self.light.shape)
        self.residual[box] -= model
        self.light[box] += model
        self.stars.append(star)

    def subtract_all(
        self, threshold: float, target: complex, spare: float, least: Any = None
    ) -> np.ndarray:
        """Return the plane without the stars that lie over ``spare`` from the target.

        Given a plane ``least``, a star must be higher than that, and a peak that is
        measurably wider than a star is left.
        """
        is_strict = least is not None
        least = least if is_strict else np.zeros(self.light.shape)
        # Each pass uncovers stars that brighter neighbours hid.
        for _ in range(PASSES):
            uncertain = MODEL_ERROR * self.light > self.noise
            self._usable = ~self.missing & ~uncertain
            found = self._point_like(pixels.refill(self.residual, uncertain), threshold)
            found = found[np.isfinite(least[tuple(found.T)])]
            for y, x in pixels.away_from(found, target, spare):
                star = self._star_at(complex(x, y))
                if not star or star.height < least[y, x]:
                    continue
                if not (is_strict and self._is_wide(star)):
                    self.subtract(star)
        return pixels.refill(self.residual, MODEL_ERROR * self.light > self.noise)

    def _point_like(self, plane: np.ndarray, threshold: float) -> np.ndarray:
        """Return the peaks that are not on a ridge, sharpest first."""
        smooth = ndimage.gaussian_filter(plane, 0.7 * self.fwhm / FWHM_PER_SIGMA)
        sharp = smooth - ndimage.gaussian_filter(plane, 2 * self.fwhm / FWHM_PER_SIGMA)
        least = threshold * sky_and_noise(np.where(self.missing, np.nan, sharp))[1]
        found = pixels.peaks(sharp, least)
        places = found @ [1j, 1] + 1.3 * self.fwhm * pixels.directions(16)[:, None]
        ring = pixels.values_at(smooth, places, mode="nearest")
        # The rim of a nebula runs on to both sides. A neighbouring star lies to one.
        opposite = np.max([np.roll(ring, turn, 0) for turn in range(6, 11)], axis=0)
        ridge, top = np.minimum(ring, opposite).max(axis=0), smooth[tuple(found.T)]
        least = np.maximum(least, CLEARANCE * (top - ring.min(axis=0)))
        return found[top - ridge > least]

    def _pixels_near(self, place: complex, radius: float) -> tuple[np.ndarray, ...]:
        """Return the rows, columns and values of the usable pixels within a radius."""
        box = pixels.box_about(place, radius, self.light.shape)
        rows, columns = np.mgrid[box]
        used = np.hypot(rows - place.imag, columns - place.real) <= radius
        used &= self._usable[box]
        return rows[used], columns[used], self.residual[box][used]

    def _star_at(self, peak: complex) -> Star | None:
        """Return the star at a peak, if it is a star."""
        rows, columns, values = self._pixels_near(peak, 1.5 * self.fwhm + 1)
        if len(values) < 12:
            return None
        profile, noise = self.profile, self.noise
        place, weights, nudge = peak, np.ones(len(values)), 0.01
        for _ in range(3):
            dy, dx = rows - place.imag, columns - place.real
            shape = profile(dy, dx)
            shifts = profile(dy - nudge, dx) - shape, profile(dy, dx - nudge) - shape
            design = np.column_stack([shape, *shifts, np.ones_like(dy), dy, dx])
            terms = np.linalg.lstsq(design * weights[:, None], values * weights)[0]
            if (height := terms[0]) <= 0:
                return None
            place += complex(*np.clip(nudge * terms[[2, 1]] / height, -1, 1))
            misfit = values - design @ terms
            # Neighbours and the edges of a nebula get less weight each time.
            error = np.hypot(2 * noise, MODEL_ERROR * height * shape)
            weights = 1 / np.hypot(error, misfit)
        moved = abs(place - peak) > self.fwhm / 2 + 1
        extended = np.median(np.abs(misfit)) > np.hypot(noise, MISFIT * height)
        return None if moved or extended else Star(height, place)

    def _is_wide(self, star: Star) -> bool:
        """Return whether a fitted star is really a knot, or the top of something smooth."""
        rows, columns, values = self._pixels_near(star.place, 2 * self.fwhm + 1)
        dy, dx = rows - star.place.imag, columns - star.place.real
        wider = self.profile._replace(fwhm=1.3 * self.fwhm)
        curved = np.ones_like(dy), dy, dx, dy**2, dx**2, dy * dx
        design = np.column_stack([self.profile(dy, dx), wider(dy, dx), *curved])
        weights = np.ones(len(dy))
        for _ in range(2):
            terms = np.linalg.lstsq(design * weights[:, None], values * weights)[0]
            misfit = values - design @ terms
            weights = 1 / np.hypot(3 * self.noise + MODEL_ERROR * star.height, misfit)
        error = self.noise * np.sqrt(np.linalg.pinv(design.T @ design)[1, 1])
        is_broad = terms[1] - 2 * error > 0.7 * (terms[0] + terms[1])
        return bool(is_broad or terms[0] + terms[1] < 0.5 * star.height - self.noise)


def render(
    star: Star, profile: Moffat, noise: float, shape: tuple[int, ...]
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Return a star's light, out to where it is far below the noise."""
    reach = np.clip((50 * star.height / noise) ** (0.5 / profile.beta), 3, 15)
    box = pixels.box_about(star.place, reach * profile.fwhm, shape)
    rows, columns = np.ogrid[box]
    return box, star.height * profile(rows - star.place.imag, columns - star.place.real)


def remove_stars(
    image: Any,
    *,
    neighbourhoods: Sequence[Length] = (15, 13, 11, 9),
    max_radii: Sequence[Length] = (25, 20, 15, 10),
    tolerances: Sequence[float] = (1.01, 1.02, 1.03, 1.04),
    top_percents: Sequence[float] = (0.3, 0.7, 1.0, 2.5),
    hardnesses: Sequence[float] = (7, 5, 3, 1),
) -> FieldStars:
    """Remove stars by the median filter of Awang Iskandar et al. (2020, section 2.2).

    In each pass and band, a star is a local maximum that stands out from the median
    around it. The star ends at the ring where its light stops falling, and the pixels
    inside are blended with that ring's median. A star is left alone if it is nearer to
    the target than √2 times the neighbourhood's radius. `subtract_stars` does the job
    more fully.

    Each parameter has a value for each pass, and the paper's are the defaults. Radii
    are in pixels, or may be angles.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    neighbourhoods : list of int, optional
        The radius for finding maxima and for the median.
    max_radii : list of int, optional
        The largest radius to replace, *R*.
    tolerances : list of float, optional
        The factor by which an annulus must outshine the next to be replaced.
    top_percents : list of float, optional
        A star must stand out by as much as this share of the pixels exceeds the
        image's median.
    hardnesses : list of float, optional
        A pixel at radius *r* keeps (*r*/*R*) to this power of its value.
    """
    image = ImageResource.from_object(image)
    lengths = neighbourhoods, max_radii
    radii = [[round(in_pixels(one, image)) for one in each] for each in lengths]
    if np.min(radii) < 1 or np.max(radii) > MAX_RADIUS:
        raise ValueError(f"Radii must be between 1 and {MAX_RADIUS} pixels.")
    percents = u.Quantity(top_percents, u.percent).value.tolist()
    passes = list(zip(*radii, tolerances, percents, hardnesses, strict=True))
    filled, centre = image.filled(), complex(*image.centre)
    cleaned = thread_map(
        lambda band: _clean(filled[band], np.isnan(image[band]), centre, passes),
        image.bands,
    )
    planes, stars = zip(*cleaned, strict=True)
    found = dict(zip(image.bands, stars, strict=True))
    return FieldStars(image, image.with_data(planes), found, {})


def _clean(
    plane: np.ndarray, missing: np.ndarray, centre: complex, passes: Sequence[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a plane without its stars, and the height, y and x of each."""
    found: dict[tuple[int, int], float] = {}
    for radius, max_radius, tolerance, percent, hardness in passes:
        values = pixels.measured(np.where(missing, np.nan, plane))
        median, bright = np.percentile(values, [50, 100 - percent])
        dy, dx, distance = _offsets(radius)
        within = distance <= radius
        padded = np.pad(plane, radius, mode="symmetric")
        stars = _find_stars(padded, radius, dy[within], dx[within], bright - median)
        stars = np.argwhere(stars & ~missing)
        y, x = pixels.away_from(stars, centre, np.sqrt(2) * radius).T
        heights = zip(zip(y, x, strict=True), plane[y, x] - median, strict=True)
        found = dict(heights) | found
        order = np.argsort(-plane[y, x], kind="stable")
        dy, dx, distance = _offsets(max_radius + 1)
        annulus_starts = np.searchsorted(distance, np.arange(max_radius + 2) - 0.5)
        kept = (distance / max_radius) ** hardness
        plane = _blend_stars(
            plane, y[order], x[order], dy, dx, annulus_starts, kept, tolerance
        )
    rows = [(height, *place) for place, height in found.items()]
    return np.where(missing, np.nan, plane), np.reshape(rows, (-1, 3))


def _offsets(radius: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the offsets and distances of the pixels in a square, nearest first."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    distance = np.hypot(dy, dx)
    order = np.argsort(distance, kind="stable")
    return dy[order], dx[order], distance[order]


@numba.njit(cache=True, nogil=True)
def _find_stars(
    padded: np.ndarray, radius: int, dy: np.ndarray, dx: np.ndarray, threshold: float
) -> np.ndarray:
    """Mark the maxima that exceed the median of their disk by the threshold.

    The median is only ever read at maxima, so it is only worked out there; and most
    pixels meet a brighter neighbour within a step or two.
    """
    height, width = padded.shape[0] - 2 * radius, padded.shape[1] - 2 * radius
    stars = np.zeros((height, width), np.bool_)
    disk = np.empty(len(dy), padded.dtype)
    for y in range(radius, radius + height):
        for x in range(radius, radius + width):
            peak = padded[y, x]
            left, below = padded[y, x - 1], padded[y - 1, x]
            if max(left, below, padded[y, x + 1], padded[y + 1, x]) > peak:
                continue
            if peak == left == below and min(x, y) > radius:
                continue  # a plateau counts at its corners alone
            for n in range(len(dy)):
                disk[n] = padded[y + dy[n], x + dx[n]]
                if disk[n] > peak:
                    break
            else:
                stars[y - radius, x - radius] = peak - np.median(disk) > threshold
    return stars


@numba.njit(cache=True, nogil=True)
def _blend_stars(
    plane: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
    dy: np.ndarray,
    dx: np.ndarray,
    annulus_starts: np.ndarray,
    kept: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Apply equations 2 and 3 to each star in turn."""
    result = plane.copy()
    for star in range(len(ys)):
        y, x = ys[star] + dy, xs[star] + dx
        inside = (y >= 0) & (y < plane.shape[0]) & (x >= 0) & (x < plane.shape[1])
        level, edge = np.float64(plane[y[0], x[0]]), 0
        for annulus in range(1, len(annulus_starts) - 1):
            ring = range(annulus_starts[annulus], annulus_starts[annulus + 1])
            values = [np.float64(plane[y[n], x[n]]) for n in ring if inside[n]]
            if not values:
                break
            outer = np.median(np.array(values))
            # As a difference, because the sky may have been subtracted to below zero.
            if level - outer <= (tolerance - 1) * abs(outer):
                break
            level, edge = outer, annulus
        for n in range(annulus_starts[edge]):
            if inside[n]:
                at = y[n], x[n]
                result[at] = kept[n] * result[at] + (1 - kept[n]) * level
    return result
