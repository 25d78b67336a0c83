"""One band made ready for measuring: at its own resolution, with only the target left."""

from dataclasses import dataclass, replace
from typing import Self

import astropy.units as u
import numpy as np
from astropy.stats import mad_std
from scipy import ndimage

from astrosift import ImageResource, NoDataError

from ._masks import joined
from ._outline import LEVEL, Outline, region_within, trace
from ._pixels import (
    Point,
    away_from,
    box_about,
    distances,
    filled,
    mirrored,
    peaks,
    refill,
    sky_and_noise,
)
from ._seeing import Moffat, measure_seeing
from ._stars import MODEL_ERROR, Star, fit_stars, render

MIN_PIXELS = 24
STAR_THRESHOLD = 4
GUESSED_FWHM = 3.0
MAX_NEIGHBOURS = 60
# A cutout may have too few stars in W3 or W4. These are the WISE atlas's, in arcsec.
ATLAS_PROFILES = {"W3": Moffat(12.5, 2.9), "W4": Moffat(17.0, 4.0)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Band:
    """A band in σ above its sky, with the outline of the target if it is there."""

    name: str
    image: ImageResource
    zoom: float  # how many of its pixels one of the whole image's is
    centre: Point
    reach: float  # how far from there the target may begin
    slack: float  # by which the bands disagreed about that place
    noise: float
    profile: Moffat | None
    original: np.ndarray
    missing: np.ndarray
    starless: np.ndarray
    starlight: np.ndarray
    hidden: np.ndarray  # by stars and neighbours, and filled in
    stars: tuple[Star, ...] = ()
    outline: Outline | None = None
    around_star: "Band | None" = None  # if the target is a star, the band without it

    @property
    def fwhm(self) -> float:
        return self.profile.fwhm if self.profile else GUESSED_FWHM

    @property
    def is_linear(self) -> bool:
        return self.image.calibration_of(self.name).linear

    @property
    def central_star(self) -> Star | None:
        """The brightest of the stars at the target."""
        x, y = self.centre
        return max(
            (s for s in self.stars if np.hypot(s.x - x, s.y - y) <= self.reach),
            default=None,
        )

    @classmethod
    def of(
        cls, image: ImageResource, name: str, centre: Point, slack: float = 0
    ) -> Self:
        """Prepare a band whose target is at a pixel, give or take ``slack`` more."""
        one, profile = _at_own_resolution(image, name, centre)
        zoom = max(one.shape) / max(image.shape)
        x, y = (np.add(centre, 0.5) * zoom - 0.5).tolist()
        sky, noise = sky_and_noise(one[name])
        original = _without_hot_pixels((filled(one[name]).astype(float) - sky) / noise)
        fwhm = profile.fwhm if profile else GUESSED_FWHM
        reach = max(fwhm, 2)
        if one.pixel_scale is not None:
            reach = max(reach, min(float(1.5 * u.arcsec / one.pixel_scale), 3 * fwhm))
        if one.coord is None or one.wcs is None:  # the middle is only a guess
            reach = max(reach, min(0.02 * min(one.shape), 2 * fwhm))
        missing = np.isnan(one[name])
        band = cls(
            name=name,
            image=one,
            zoom=zoom,
            centre=(x, y),
            reach=reach + slack * zoom,
            slack=slack * zoom,
            noise=noise,
            profile=profile,
            original=original,
            missing=missing,
            starless=original,
            starlight=0 * original,
            hidden=missing,
        )
        return band._cleared()._keeping_a_starlike_target()._refined()

    def traced_at(self, level: float) -> Self:
        """Return the band with its outline at a share of the peak."""
        size, scale = self.image.size, self.image.pixel_scale
        width = 0 if size is None or scale is None else float(size / scale)
        found = trace(
            self.starless,
            ~self.missing,
            self.centre,
            self.fwhm,
            self.reach,
            level,
            width,
        )
        if found:
            glare = ndimage.map_coordinates(
                self.starlight, [found.points.imag, found.points.real], order=0
            )
            if np.percentile(glare, 70) > 2 * found.peak:
                found = None  # it is only what was left of brighter neighbours
        return replace(self, outline=found)

    def _cleared(
        self,
        nebula: np.ndarray | float = 0,
        least: np.ndarray | None = None,
        known: tuple[Star, ...] = (),
    ) -> Self:
        """Take out wide neighbours, then stars, then what fits no star, and trace the rest."""
        stars: list[Star] = []
        plane, light, hidden = _without_neighbours(
            self.original - nebula, nebula, self, bool(self.profile)
        )
        if self.profile:
            plane, starlight, stars = fit_stars(
                plane,
                self.missing | hidden,
                self.profile,
                self.centre,
                STAR_THRESHOLD,
                strict=True,
                known=known,
                least=np.where(hidden, np.inf, 0 if least is None else least),
            )
            plane, more, also_hidden = _without_neighbours(plane, nebula, self, False)
            light, hidden = (
                light + starlight + more,
                hidden | also_hidden | (MODEL_ERROR * starlight > 1),
            )
        band = replace(
            self,
            starless=plane + nebula,
            starlight=light,
            hidden=hidden,
            stars=tuple(stars),
        )
        return band.traced_at(LEVEL)

    def _keeping_a_starlike_target(self) -> Self:
        """Put back the star at the target, unless more than its own wings lie around it."""
        star, outline = self.central_star, self.outline
        if not (star and self.profile):
            return self
        if outline and outline.shape.major > 1.8 * self.profile.width_at(LEVEL):
            share = outline.peak / star.height
            widest_wings = self.profile._replace(beta=min(self.profile.beta, 2.5))
            if share > 0.01 or outline.widths[0.5] > 1.5 * widest_wings.width_at(
                0.15 * share
            ):
                return self
        box, model = render(star, self.profile, 1, self.original.shape)
        plane, light, hidden = (
            self.starless.copy(),
            self.starlight.copy(),
            self.hidden.copy(),
        )
        light[box] -= model
        plane[box] = np.where(
            model > 1, (self.original - light)[box], plane[box] + model
        )
        hidden[box] &= light[box] > model
        band = replace(
            self, starless=plane, starlight=light, hidden=hidden, around_star=self
        )
        return band.traced_at(LEVEL)

    def _refined(self, rounds: int = 2) -> Self:
        """Fit the stars on the nebula again, while a likeness of it is set aside.

        The likeness is the light that it shares with its mirror image. A star on a rim or
        a lobe is then found, and its gap filled, as it would be on blank sky.
        """
        outline, fwhm = self.outline, self.fwhm
        if not (outline and self.profile and self.is_linear) or self.around_star:
            return self
        middle, plane = (outline.middle.real, outline.middle.imag), self.starless
        beyond = ndimage.distance_transform_edt(
            ~region_within(outline.points, plane.shape)
        )
        smooth = ndimage.gaussian_filter(plane, fwhm / 4)
        doubtful = self.missing | self.hidden | (self.starlight > outline.peak / 2)
        pair = np.where(doubtful, np.nan, smooth)
        pair = np.fmin(
            pair,
            np.where(
                mirrored(1.0 * doubtful, middle) > 0, np.nan, mirrored(smooth, middle)
            ),
        )
        nebula = ndimage.gaussian_filter(
            np.where(np.isnan(pair), smooth, pair), fwhm / 6
        )
        nebula -= np.median(nebula[beyond > 0]) if beyond.any() else 0
        nebula *= np.clip(2 - beyond / (outline.softness + fwhm), 0, 1)
        # A new star must be higher than the nebula's own knots, and high enough to matter.
        rest, body = smooth - nebula, nebula > 0.3 * outline.peak
        if not body.any() or body.all():
            return self
        detail = rest - ndimage.gaussian_filter(rest, fwhm)
        knots = np.sqrt(
            max(mad_std(detail[body]) ** 2 - mad_std(detail[~body]) ** 2, 0)
        )
        least = np.maximum(
            6 * knots * nebula / nebula[body].mean(), LEVEL * outline.peak
        )
        least = np.where(beyond < fwhm, least, np.where(beyond < 4 * fwhm, 0, np.inf))
        far = []
        for star in self.stars:
            core = box_about((star.y, star.x), fwhm / 2 + 1, plane.shape)
            if np.isinf(least[core]).all():
                far.append(star)
            else:
                least[core] = 0
        band = self._cleared(nebula, least, tuple(far))
        if not band.outline:
            return self
        change = abs(band.starless - plane)[body].mean() / outline.peak
        return band._refined(rounds - 1) if rounds > 1 and change > 0.03 else band


def _at_own_resolution(
    image: ImageResource, name: str, centre: Point
) -> tuple[ImageResource, Moffat | None]:
    """Undo the enlargement of a coarse band, and bin one whose stars are very wide."""
    one, side = image.select(name), max(image.shape)
    zoom = np.sqrt(image.calibration_of(name).pixel_area)
    zoom = 1 if zoom > 0.8 else zoom
    if zoom * min(image.shape) < MIN_PIXELS:
        raise NoDataError(
            f"the image is under {MIN_PIXELS} of its own pixels wide", cause="too_small"
        )
    while True:
        binned = one if zoom == 1 else one.resize(round(zoom * side))
        seeing = measure_seeing(binned[name], (centre[0] * zoom, centre[1] * zoom))
        profile = seeing.profile() if seeing else None
        is_doubtful = seeing is None or len(seeing.stars) < 4
        if is_doubtful and name in ATLAS_PROFILES and binned.pixel_scale is not None:
            fwhm, beta = ATLAS_PROFILES[name]
            profile = Moffat(max(float(fwhm * u.arcsec / binned.pixel_scale), 1), beta)
        if not profile or profile.fwhm < 8 or min(binned.shape) < 4 * MIN_PIXELS:
            return binned, profile
        zoom /= 2


def _without_hot_pixels(plane: np.ndarray) -> np.ndarray:
    ring = np.arange(9).reshape(3, 3) != 4
    high = ndimage.maximum_filter(plane, footprint=ring, mode="mirror")
    low = ndimage.minimum_filter(plane, footprint=ring, mode="mirror")
    return refill(plane, (plane - high > 10) & (high - low < 0.1 * (plane - low)))


def _without_neighbours(
    plane: np.ndarray, nebula: np.ndarray | float, band: Band, leave_stars: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Subtract the median radial profile of each round object beside the target.

    A peak that has its like on the target's other side, as a lobe or a rim has, stays.
    Return the plane without the rest, their light, and the pixels that they hid.
    """
    centre, fwhm, sigma = band.centre, band.fwhm, max(0.3 * band.fwhm, 0.7)
    plane, light, hidden = (
        plane.copy(),
        np.zeros(plane.shape),
        np.zeros(plane.shape, bool),
    )
    smooth = ndimage.gaussian_filter(plane, sigma)
    sky, noise = sky_and_noise(smooth, 4000)
    smooth -= sky
    radius, box = distances(plane.shape, centre), 2 * round(fwhm) + 1
    opposite = ndimage.maximum_filter(mirrored(smooth + nebula, centre), box)
    attached = joined(smooth + nebula > 3 * noise, radius <= band.reach)
    found = away_from(peaks(smooth, 8 * noise, box=box), centre, band.reach)
    nuisance = np.sqrt(smooth[tuple(found.T)]) / radius[tuple(found.T)] ** 2
    for peak in map(tuple, found[np.sort(np.argsort(-nuisance)[:MAX_NEIGHBOURS])]):
        height, near = (
            smooth[peak],
            box_about(peak, min(radius[peak], 100), plane.shape),
        )
        if hidden[peak] or height < 8 * noise:
            continue
        corner = np.array([side.start for side in near])
        patches, _ = ndimage.label(smooth[near] > 0.7 * height)
        summit = np.argwhere(patches == patches[tuple(peak - corner)]) + corner
        top, size = summit.mean(axis=0), np.sqrt(len(summit) / np.pi)
        short, long = np.linalg.eigvalsh(np.cov(summit.T, bias=True) + np.eye(2) / 4)
        distance = np.hypot(*(top - centre[::-1]))
        has_twin = opposite[peak] > height / 3 and (
            attached[peak] or size > distance / 5
        )
        is_star = leave_stars and size < 0.5 * fwhm + 0.5 and height < 1000
        if has_twin or is_star or long > 4 * short or 1.5 * size > distance:
            continue
        # Towards the target and away from it, the target's own light changes most.
        angles = (
            np.arctan2(*(top - centre[::-1]))
            + np.add.outer([0, np.pi], np.linspace(0.7, np.pi - 0.7, 10)).ravel()
        )
        radii = np.arange(min(max(20 * fwhm, distance), 150))
        places = (
            top[:, None, None]
            + radii[:, None] * np.array([np.sin(angles), np.cos(angles)])[:, None]
        )
        sharp, profile = (
            np.median(
                ndimage.map_coordinates(one, places, order=1, mode="nearest"), axis=1
            )
            for one in (plane - sky, smooth)
        )
        # It ends where its light stops falling.
        fall = profile - np.interp(1.3 * radii + fwhm / 2, radii, profile)
        end = np.argmax(
            (radii > size) & (fall < 0.3 * noise + 0.05 * profile)
            | (radii == radii[-1])
        )
        if profile[end] > height / 3:
            continue  # a knot on something larger
        profile, sharp = (
            (one[: end + 1] - profile[end]).clip(0) for one in (profile, sharp)
        )
        near = box_about(tuple(top), int(end), plane.shape)
        apart = np.hypot(
            *(axis - middle for axis, middle in zip(np.ogrid[near], top, strict=True))
        )
        model = np.interp(
            apart, radii[: end + 1], np.where(profile > 3 * noise, sharp, profile)
        )
        smooth[near] -= np.interp(apart, radii[: end + 1], profile)
        plane[near] -= model
        light[near] += model
        hidden[near] |= (model > max(8 * noise, 0.004 * height)) & (
            apart < max(0.6 * distance, 1.3 * size)
        )
    plane = refill(plane, hidden)
    # Filling in from the rim would draw the target out across the gap.
    likely = np.maximum(mirrored(ndimage.gaussian_filter(plane, sigma), centre), sky)
    return (
        np.where(hidden, np.clip(plane, sky - noise, likely + noise), plane),
        light,
        hidden,
    )
