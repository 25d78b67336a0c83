"""One band, made ready for measuring: at its own resolution, and without stars."""

from dataclasses import dataclass, replace
from typing import Self

import astropy.units as u
import numpy as np
from scipy import ndimage

from astrosift import ImageResource, NoDataError

from ._detection import LEVEL
from ._outline import Outline, region_within, trace
from ._sky import sky_and_noise
from ._starless import GUESSED_PROFILE, Starless, without_stars, without_stars_on_nebula
from ._stars import Moffat, refill, seeing
from ._subtract_stars import Star, render

MIN_PIXELS = 24
# A cutout may have too few stars in W3 or W4. These are the WISE atlas's, in arcsec.
ATLAS_PROFILES = {"W3": Moffat(12.5, 2.9), "W4": Moffat(17.0, 4.0)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Band:
    """A band in σ above its sky, with the outline of the target if it is there."""

    name: str
    image: ImageResource
    zoom: np.ndarray  # how many of its pixels one of the whole image's is, in x and y
    centre: tuple[float, float]
    reach: float  # how far from there the target may begin
    noise: float
    profile: Moffat | None
    original: np.ndarray
    starless: np.ndarray
    starlight: np.ndarray
    hidden: np.ndarray  # by stars, and filled in from the surroundings
    missing: np.ndarray
    stars: list[Star]
    outline: Outline | None = None
    around_star: "Band | None" = None  # if the target is a star, the band without it

    @property
    def fwhm(self) -> float:
        return (self.profile or GUESSED_PROFILE).fwhm

    @property
    def field_stars(self) -> list[Star]:
        """The stars that are not at the target."""
        reach, (x, y) = self.reach, self.centre
        return [one for one in self.stars if np.hypot(one.x - x, one.y - y) > reach]

    def refined(self, rounds: int = 2) -> Self:
        """Fit the stars again, this time with the nebula out of their way."""
        outline, profile = self.outline, self.profile
        if not (outline and profile and self.image.calibration_of(self.name).linear):
            return self
        if outline.shape.major < 1.25 * profile.width_at(LEVEL):
            return self
        before = Starless(self.starless, self.starlight, self.hidden, self.stars)
        plane, light, hidden, stars = without_stars_on_nebula(
            self.original,
            self.missing,
            profile,
            self.centre,
            self.reach,
            before,
            outline,
        )
        band = replace(
            self, starless=plane, starlight=light, hidden=hidden, stars=stars
        )
        if not (band := band.traced_at(LEVEL)).outline:
            return self
        region = region_within(outline.points, plane.shape)
        change = abs(plane - self.starless)[region].mean() / outline.peak
        return band.refined(rounds - 1) if rounds > 1 and change > 0.01 else band

    def traced_at(self, share: float) -> Self:
        """Return the band with its outline at a share of the peak."""
        outline = trace(
            self.starless, ~self.missing, self.centre, self.fwhm, self.reach, share
        )
        return replace(self, outline=outline)

    def from_image(self, points: np.ndarray) -> np.ndarray:
        """Return the (x, y) pixels of the whole image as this band's."""
        return (points + 0.5) * self.zoom[:, None] - 0.5

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """Return this band's (x, y) pixels as the whole image's."""
        return (points + 0.5) / self.zoom[:, None] - 0.5

    @classmethod
    def of(cls, image: ImageResource, name: str, centre: tuple[float, float]) -> Self:
        """Prepare a band whose target is at a pixel, or raise `NoDataError`."""
        one, profile = _at_own_resolution(image, name, centre)
        zoom = np.divide(one.shape, image.shape)[::-1]
        x, y = (np.add(centre, 0.5) * zoom - 0.5).tolist()
        missing, noise, original = _in_sigma(one, name)
        reach = _reach(one, (profile or GUESSED_PROFILE).fwhm)
        plane, light, hidden, stars = without_stars(
            original, missing, profile, (x, y), reach
        )
        band = cls(
            name=name,
            image=one,
            zoom=zoom,
            centre=(x, y),
            reach=reach,
            noise=noise,
            profile=profile,
            original=original,
            starless=plane,
            starlight=light,
            hidden=hidden,
            missing=missing,
            stars=stars,
        ).traced_at(LEVEL)
        star = min(stars, key=lambda s: np.hypot(s.x - x, s.y - y), default=None)
        if not (profile and star) or star in band.field_stars:
            return band.refined()
        if _is_more_than_a_halo(band.outline, star, profile):
            return band.refined()
        # As far as this band shows, the star is the target itself.
        box, model = render(star, profile, 1, plane.shape)
        plane, light = plane.copy(), light.copy()
        light[box] -= model
        plane[box] = np.where(model > 1, (original - light)[box], plane[box] + model)
        others = [one for one in stars if one != star]
        starlike = replace(
            band, starless=plane, starlight=light, stars=others, around_star=band
        )
        return starlike.traced_at(LEVEL).refined()


def _at_own_resolution(
    image: ImageResource, name: str, centre: tuple[float, float]
) -> tuple[ImageResource, Moffat | None]:
    """Undo the enlargement of a coarse band, and bin one whose stars are very wide."""
    one, side = image.select(name), max(image.shape)
    zoom = min(np.sqrt(image.calibration_of(name).pixel_area), 1)
    zoom = 1 if zoom > 0.8 else zoom
    if zoom * min(image.shape) < MIN_PIXELS:
        raise NoDataError(
            f"the image is under {MIN_PIXELS} of its own pixels wide", cause="too_small"
        )
    while True:
        binned = one if zoom == 1 else one.resize(round(zoom * side))
        stars = seeing(_in_sigma(binned, name)[2], (centre[0] * zoom, centre[1] * zoom))
        is_doubtful = stars is None or len(stars.stars) < 4
        if is_doubtful and name in ATLAS_PROFILES and binned.pixel_scale is not None:
            fwhm, beta = ATLAS_PROFILES[name]
            profile: Moffat | None = Moffat(
                max(float(fwhm * u.arcsec / binned.pixel_scale), 1), beta
            )
        else:
            profile = stars.profile() if stars else None
        if not profile or profile.fwhm < 8 or min(binned.shape) < 4 * MIN_PIXELS:
            return binned, profile
        zoom /= 2


def _in_sigma(image: ImageResource, name: str) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the gaps, the noise, and the filled band in σ without its hot pixels."""
    sky, noise = sky_and_noise(image[name])
    plane = (image.filled()[name].astype(float) - sky) / noise
    ring = np.ones((3, 3), bool)
    ring[1, 1] = False
    high, low = (
        rank(plane, footprint=ring, mode="mirror")
        for rank in (ndimage.maximum_filter, ndimage.minimum_filter)
    )
    hot = (plane - high > 10) & (high - low < 0.1 * (plane - low))
    return np.isnan(image[name]), noise, refill(plane, hot)


def _reach(image: ImageResource, fwhm: float) -> float:
    """Return how far from its stated place, in pixels, the target may begin."""
    reach = max(fwhm, 2)
    if image.pixel_scale is not None:
        reach = max(reach, min(float(1.5 * u.arcsec / image.pixel_scale), 3 * fwhm))
    if image.coord is None or image.wcs is None:  # the middle is only a guess
        reach = max(reach, min(0.02 * min(image.shape), 2 * fwhm))
    return reach


def _is_more_than_a_halo(outline: Outline | None, star: Star, profile: Moffat) -> bool:
    """Return whether what remains around a star is a nebula, and not its own wings."""
    if outline is None or outline.shape.major < 1.8 * profile.width_at(LEVEL):
        return False
    share = outline.peak / star.height
    widest_wings = profile._replace(beta=min(profile.beta, 2.5))
    return share > 0.01 or outline.widths[0.5] > 1.5 * widest_wings.width_at(
        0.15 * share
    )
