"""Star removal by fitting each star's profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import ImageResource

from ._median import disk_median
from ._pixels import (
    FWHM_PER_SIGMA,
    MARK,
    Length,
    Point,
    away_from,
    box_about,
    in_pixels,
    peaks,
    refill,
    sky_and_noise,
)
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
    y: float
    x: float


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
        unit = self.image.unit or 1
        table = QTable(
            {"band": np.array(bands, str), "x": x, "y": y, "peak": peak * unit}
        )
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
        missing, found = np.isnan(image[name]), list[Star]()
        if (seeing := measure_seeing(image[name], centre)) is not None:
            profile = seeing.profile()
            unit = profile.fwhm if isinstance(spare, u.Quantity) else 1
            spared = in_pixels(spare, image) / unit
            band, _, found = fit_stars(
                band, missing, profile, centre, threshold, spare=spared
            )
            widths[name] = profile.fwhm * pixel
        stars[name] = np.reshape(found, (-1, 3))
        planes.append(np.where(missing, np.nan, band))
    starless = image.with_data(planes)
    if empty := [name for name in image.bands if name not in widths]:
        starless = starless.with_note(f"no stars to subtract in {', '.join(empty)}")
    return FieldStars(image, starless, stars, widths)


def fit_stars(
    plane: np.ndarray,
    missing: np.ndarray,
    profile: Moffat,
    centre: Point,
    threshold: float,
    *,
    spare: float = -1,
    strict: bool = False,
    known: Sequence[Star] = (),
    least: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, list[Star]]:
    """Return the plane without its stars, their light, and the stars.

    If ``strict``, a peak that is measurably wider than a star is left. Stars that are
    ``known`` are not fitted again. Any other must be higher than the plane ``least``.
    """
    residual, light, stars = plane.astype(float), np.zeros(plane.shape), []
    detail = plane - disk_median(plane, round(2.5 * profile.fwhm) + 1)
    noise = sky_and_noise(np.where(missing, np.nan, detail))[1]
    least = np.zeros(plane.shape) if least is None else least

    def subtract(star: Star) -> None:
        box, model = render(star, profile, noise, plane.shape)
        residual[box] -= model
        light[box] += model
        stars.append(star)

    for one in known:
        subtract(one)
    uncertain = MODEL_ERROR * light > noise
    # Each pass uncovers stars that brighter neighbours hid.
    for _ in range(PASSES):
        smoothed = refill(residual, uncertain)
        found = _point_like(smoothed, missing, profile.fwhm, threshold)
        found = found[np.isfinite(least[tuple(found.T)])]
        unusable = missing | uncertain
        for y, x in away_from(found, centre, spare * profile.fwhm):
            star = _fit(residual, unusable, (y, x), profile, noise)
            if not star or star.height < least[y, x]:
                continue
            if not (strict and _is_wide(residual, unusable, star, profile, noise)):
                subtract(star)
        uncertain = MODEL_ERROR * light > noise
    return refill(residual, uncertain), light, stars


def _point_like(
    plane: np.ndarray, missing: np.ndarray, fwhm: float, threshold: float
) -> np.ndarray:
    """Return the (y, x) of the peaks that are not on a ridge, sharpest first."""
    smooth = ndimage.gaussian_filter(plane, 0.7 * fwhm / FWHM_PER_SIGMA)
    sharp = smooth - ndimage.gaussian_filter(plane, 2 * fwhm / FWHM_PER_SIGMA)
    noise = sky_and_noise(np.where(missing, np.nan, sharp))[1]
    found = peaks(sharp, threshold * noise)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
    offsets = 1.3 * fwhm * np.array([np.sin(angles), np.cos(angles)])
    ring = ndimage.map_coordinates(
        smooth, found.T[:, None] + offsets, order=1, mode="nearest"
    )
    # The rim of a nebula runs on to both sides. A neighbouring star lies to one.
    opposite = np.max([np.roll(ring, turn, axis=0) for turn in range(6, 11)], axis=0)
    ridge = np.minimum(ring, opposite).max(axis=0)
    top = smooth[tuple(found.T)]
    clear = (top - ridge > threshold * noise) & (
        top - ridge > CLEARANCE * (top - ring.min(axis=0))
    )
    return found[clear]


def _fit(
    plane: np.ndarray,
    unusable: np.ndarray,
    peak: tuple[int, int],
    profile: Moffat,
    noise: float,
) -> Star | None:
    """Return the star at a peak, if it is a star."""
    radius = 1.5 * profile.fwhm + 1
    box = box_about(peak, radius, plane.shape)
    rows, columns = np.mgrid[box]
    used = (np.hypot(rows - peak[0], columns - peak[1]) <= radius) & ~unusable[box]
    if used.sum() < 12:
        return None
    rows, columns, values = rows[used], columns[used], plane[box][used]
    y, x = map(float, peak)
    weights, nudge = np.ones(len(values)), 0.01
    for _ in range(3):
        dy, dx = rows - y, columns - x
        shape = profile(dy, dx)
        shifts = profile(dy - nudge, dx) - shape, profile(dy, dx - nudge) - shape
        design = np.column_stack([shape, *shifts, np.ones_like(dy), dy, dx])
        terms = np.linalg.lstsq(design * weights[:, None], values * weights)[0]
        if (height := terms[0]) <= 0:
            return None
        y, x = np.array([y, x]) + np.clip(nudge * terms[1:3] / height, -1, 1)
        misfit = values - design @ terms
        # Neighbours and the edges of a nebula get less weight each time.
        weights = 1 / np.hypot(
            np.hypot(2 * noise, MODEL_ERROR * height * shape), misfit
        )
    moved = np.hypot(y - peak[0], x - peak[1]) > profile.fwhm / 2 + 1
    extended = np.median(np.abs(misfit)) > np.hypot(noise, MISFIT * height)
    return None if moved or extended else Star(height, y, x)


def _is_wide(
    plane: np.ndarray, unusable: np.ndarray, star: Star, profile: Moffat, noise: float
) -> bool:
    """Return whether a fitted star is really a knot, or the top of something smooth."""
    radius = 2 * profile.fwhm + 1
    box = box_about((star.y, star.x), radius, plane.shape)
    rows, columns = np.mgrid[box]
    used = (np.hypot(rows - star.y, columns - star.x) <= radius) & ~unusable[box]
    dy, dx = rows[used] - star.y, columns[used] - star.x
    shape, wider = profile(dy, dx), profile._replace(fwhm=1.3 * profile.fwhm)(dy, dx)
    curved = np.ones_like(dy), dy, dx, dy**2, dx**2, dy * dx
    design = np.column_stack([shape, wider, *curved])
    weights = np.ones(len(dy))
    for _ in range(2):
        terms = np.linalg.lstsq(design * weights[:, None], plane[box][used] * weights)[
            0
        ]
        misfit = plane[box][used] - design @ terms
        weights = 1 / np.hypot(3 * noise + MODEL_ERROR * star.height, misfit)
    error = noise * np.sqrt(np.linalg.pinv(design.T @ design)[1, 1])
    is_broad = terms[1] - 2 * error > 0.7 * (terms[0] + terms[1])
    return bool(is_broad or terms[0] + terms[1] < 0.5 * star.height - noise)


def render(
    star: Star, profile: Moffat, noise: float, shape: tuple[int, ...]
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Return a star's light, out to where it is far below the noise."""
    reach = np.clip((50 * star.height / noise) ** (0.5 / profile.beta), 3, 15)
    box = box_about((star.y, star.x), reach * profile.fwhm, shape)
    rows, columns = np.ogrid[box]
    return box, star.height * profile(rows - star.y, columns - star.x)
