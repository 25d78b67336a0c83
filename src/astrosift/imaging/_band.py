"""One band made ready for measuring: at its own resolution, with only the target left."""

import copy
import functools
from collections.abc import Sequence
from typing import Self

import astropy.units as u
import numpy as np
from astropy.stats import mad_std
from scipy import ndimage

from astrosift import ImageResource, NoDataError

from . import _pixels as pixels
from ._outline import LEVEL, Outline, trace
from ._pixels import box_about, mirrored, refill, sky_and_noise, values_at
from ._seeing import Moffat, measure_seeing
from ._stars import MODEL_ERROR, Star, StarFit, render

MIN_PIXELS = 24
STAR_THRESHOLD = 4
GUESSED_FWHM = 3.0
MAX_NEIGHBOURS = 60
# A cutout may have too few stars in W3 or W4. These are the WISE atlas's, in arcsec.
ATLAS_PROFILES = {"W3": Moffat(12.5, 2.9), "W4": Moffat(17.0, 4.0)}
SIDEWAYS = np.outer([1, -1], np.exp(1j * np.linspace(0.7, np.pi - 0.7, 10))).ravel()

Plane = np.ndarray | float


class Band:
    """A band in σ above its sky, with the outline of the target if it is there.

    The target is at ``centre`` in the whole image, give or take the ``slack`` by which
    the bands disagreed about that place.
    """

    starless: np.ndarray
    starlight: np.ndarray
    hidden: np.ndarray  # by stars and neighbours, and filled in
    stars: tuple[Star, ...] = ()
    outline: Outline | None = None
    around_star: "Band | None" = None  # if the target is a star, the band without it

    def __init__(
        self, image: ImageResource, name: str, centre: complex, slack: float
    ) -> None:
        own, self.profile = _at_own_resolution(image, name, centre)
        self.name, self.image = name, own
        self.fwhm = fwhm = self.profile.fwhm if self.profile else GUESSED_FWHM
        self.is_linear = own.calibration_of(name).linear
        # How many of its pixels one of the whole image's is.
        self.zoom = max(own.shape) / max(image.shape)
        self.centre, self.slack = pixels.zoomed(centre, self.zoom), slack * self.zoom
        sky, self.noise = sky_and_noise(own[name])
        light = (pixels.filled(own[name]).astype(float) - sky) / self.noise
        self.original, self.missing = _without_hot_pixels(light), np.isnan(own[name])
        reach = max(fwhm, 2)
        if own.pixel_scale is not None:
            reach = max(reach, min(float(1.5 * u.arcsec / own.pixel_scale), 3 * fwhm))
        if own.coord is None or own.wcs is None:  # the middle is only a guess
            reach = max(reach, min(0.02 * min(own.shape), 2 * fwhm))
        self.reach = reach + self.slack  # how far from the centre the target may begin

    @property
    def central_star(self) -> Star | None:
        """The brightest of the stars at the target."""
        near = (one for one in self.stars if abs(one.place - self.centre) <= self.reach)
        return max(near, key=lambda star: star.height, default=None)

    @functools.cached_property
    def lost(self) -> np.ndarray:
        """The pixels that are missing, or were clipped although no header says so."""
        top = self.original.max()
        clipped = self.original >= top * (1 - 1e-5)
        # Only a simulation without noise is flat for another reason.
        has_noise = np.median(abs(np.diff(self.original[~self.missing]))) > 0.02
        return self.missing | (clipped & (clipped.sum() > 4 and top > 8 and has_noise))

    def is_saturated(self, region: np.ndarray) -> bool:
        """Return whether the target's peak is missing, or higher than could be recorded."""
        if self.is_linear:
            peak, lost = self.starless[region].max(), region & self.lost & ~self.hidden
            is_bright = peak > min(30, 0.5 * self.original.max())
            return bool(is_bright and (self.starless[lost] > 0.5 * peak).any())
        if self.image.is_picture and not (self.image[self.name][region] > 0.7).any():
            return False
        # The brightest stars show the level at which a plate or a picture saturates.
        peak, others = (
            self.original[region].max(),
            self.original[~region].max(initial=0),
        )
        if others < 0.9 * peak:
            return _has_plateau(self.starless * region)
        return bool(peak > 0.75 * others)

    def with_only_the_target(self) -> Self:
        """Return the band without its stars and neighbours, and with an outline."""
        band = self._cleared()._keeping_a_starlike_target()._refined()
        band.outline = band._outline_if_saturated() or band.outline
        return band

    def _outline_if_saturated(self) -> Outline | None:
        """Outline a target whose top is cut off at a larger share of the height left.

        Its true peak is unknown, and far higher: a tenth of the recorded one lies well out
        in the halo. A plate or a picture flattens the light long before it cuts it off.
        """
        if not (self.outline and self.is_saturated(self.outline.region)):
            return None
        if _has_plateau(self.starless * self.outline.region):
            return self._traced_at(0.5 if self.is_linear else 0.7)
        return None if self.is_linear else self._traced_at(0.3)

    def _traced_at(self, level: float) -> Outline | None:
        """Return the outline at a share of the peak."""
        size, scale = self.image.size, self.image.pixel_scale
        width = 0 if size is None or scale is None else float(size / scale)
        plane, known = self.starless, ~self.missing
        found = trace(plane, known, self.centre, self.fwhm, self.reach, level, width)
        if found:
            glare = values_at(self.starlight, found.points, order=0)
            if np.percentile(glare, 70) > 2 * found.peak:
                return None  # it is only what was left of brighter neighbours
        return found

    def _cleared(
        self, nebula: Plane = 0, least: Plane = 0, known: Sequence[Star] = ()
    ) -> Self:
        """Take out wide neighbours, then stars, then what fits no star, and trace the rest.

        Stars that are ``known`` are not fitted again. Others must be above ``least``.
        """
        band = copy.copy(self)
        band.starless = self.original - nebula
        band.starlight = np.zeros(self.image.shape)
        band.hidden = band._remove_neighbours(nebula, leave_stars=bool(self.profile))
        if self.profile:
            fit = StarFit(band.starless, self.missing | band.hidden, self.profile)
            for star in known:
                fit.subtract(star)
            least = np.where(band.hidden, np.inf, least)
            band.starless = fit.subtract_all(STAR_THRESHOLD, self.centre, -1, least)
            band.starlight += fit.light
            band.stars = tuple(fit.stars)
            band.hidden |= MODEL_ERROR * fit.light > 1
            band.hidden |= band._remove_neighbours(nebula, leave_stars=False)
        band.starless += nebula
        band.outline = band._traced_at(LEVEL)
        return band

    def _keeping_a_starlike_target(self) -> Self:
        """Put back the star at the target, unless more than its own wings lie around it."""
        star, outline = self.central_star, self.outline
        if not (star and self.profile):
            return self
        if outline and outline.shape.major > 1.8 * self.profile.width_at(LEVEL):
            share = outline.peak / star.height
            wings = self.profile._replace(beta=min(self.profile.beta, 2.5))
            if share > 0.01 or outline.widths[0.5] > 1.5 * wings.width_at(0.15 * share):
                return self
        box, light = render(star, self.profile, 1, self.image.shape)
        model = np.zeros(self.image.shape)
        model[box] = light
        band = copy.copy(self)
        band.around_star, band.starlight = self, self.starlight - model
        restored = self.original - band.starlight
        band.starless = np.where(model > 1, restored, self.starless + model)
        band.hidden = self.hidden & ((model == 0) | (band.starlight > model))
        band.outline = band._traced_at(LEVEL)
        return band

    def _refined(self, rounds: int = 2) -> Self:
        """Fit the stars on the nebula again, while a likeness of it is set aside.

        The likeness is the light that it shares with its mirror image. A star on a rim or
        a lobe is then found, and its gap filled, as it would be on blank sky.
        """
        outline, fwhm = self.outline, self.fwhm
        if not (outline and self.profile and self.is_linear) or self.around_star:
            return self
        beyond = pixels.distances_beyond(outline.region)
        smooth = ndimage.gaussian_filter(self.starless, fwhm / 4)
        doubtful = self.missing | self.hidden | (self.starlight > outline.peak / 2)
        opposite = mirrored(smooth, outline.middle)
        opposite[mirrored(1.0 * doubtful, outline.middle) > 0] = np.nan
        pair = np.fmin(np.where(doubtful, np.nan, smooth), opposite)
        pair = np.where(np.isnan(pair), smooth, pair)
        nebula = ndimage.gaussian_filter(pair, fwhm / 6)
        nebula -= np.median(nebula[beyond > 0]) if beyond.any() else 0
        nebula *= np.clip(2 - beyond / (outline.softness + fwhm), 0, 1)
        # A new star must be higher than the nebula's own knots, and high enough to matter.
        rest, body = smooth - nebula, nebula > 0.3 * outline.peak
        if not body.any() or body.all():
            return self
        detail = rest - ndimage.gaussian_filter(rest, fwhm)
        variance = max(mad_std(detail[body]) ** 2 - mad_std(detail[~body]) ** 2, 0)
        knots = 6 * np.sqrt(variance) * nebula / nebula[body].mean()
        least = np.maximum(knots, LEVEL * outline.peak)
        least = np.where(beyond < fwhm, least, np.where(beyond < 4 * fwhm, 0, np.inf))
        far = []
        for star in self.stars:
            core = box_about(star.place, fwhm / 2 + 1, least.shape)
            if np.isinf(least[core]).all():
                far.append(star)
            else:
                least[core] = 0
        band = self._cleared(nebula, least, far)
        if not band.outline:
            return self
        change = abs(band.starless - self.starless)[body].mean() / outline.peak
        return band._refined(rounds - 1) if rounds > 1 and change > 0.03 else band

    def _remove_neighbours(self, nebula: Plane, *, leave_stars: bool) -> np.ndarray:
        """Subtract the median radial profile of each round object beside the target.

        A peak that has its like on the target's other side, as a lobe or a rim has, stays.
        Return the pixels that the rest hid.
        """
        plane, centre, fwhm = self.starless, self.centre, self.fwhm
        hidden, sigma = np.zeros(plane.shape, bool), max(0.3 * fwhm, 0.7)
        smooth = ndimage.gaussian_filter(plane, sigma)
        sky, noise = sky_and_noise(smooth, 4000)
        smooth -= sky
        radius, box = pixels.distances(plane.shape, centre), 2 * round(fwhm) + 1
        opposite = ndimage.maximum_filter(mirrored(smooth + nebula, centre), box)
        attached = pixels.joined(smooth + nebula > 3 * noise, radius <= self.reach)
        found = pixels.peaks(smooth, 8 * noise, box=box)
        found = pixels.away_from(found, centre, self.reach)
        nuisance = np.sqrt(smooth[tuple(found.T)]) / radius[tuple(found.T)] ** 2
        for peak in map(tuple, found[np.sort(np.argsort(-nuisance)[:MAX_NEIGHBOURS])]):
            if hidden[peak] or (height := smooth[peak]) < 8 * noise:
                continue
            near = box_about(complex(*peak[::-1]), min(radius[peak], 100), plane.shape)
            corner = np.array([side.start for side in near])
            patches, _ = ndimage.label(smooth[near] > 0.7 * height)
            summit = np.argwhere(patches == patches[tuple(peak - corner)]) + corner
            top, size = summit.mean(axis=0) @ [1j, 1], np.sqrt(len(summit) / np.pi)
            short, long = pixels.axes_of(summit, 1 / 4)
            distance = abs(top - centre)
            may_be_part = attached[peak] or size > distance / 5
            has_twin = may_be_part and opposite[peak] > height / 3
            is_star = leave_stars and size < 0.5 * fwhm + 0.5 and height < 1000
            if has_twin or is_star or long > 2 * short or 1.5 * size > distance:
                continue
            # Towards the target and away from it, the target's own light changes most.
            radii = np.arange(min(max(20 * fwhm, distance), 150))
            places = top + radii[:, None] * SIDEWAYS * (top - centre) / distance
            sharp, profile = (
                np.median(values_at(one, places, mode="nearest"), axis=1)
                for one in (plane - sky, smooth)
            )
            # It ends where its light stops falling.
            fall = profile - np.interp(1.3 * radii + fwhm / 2, radii, profile)
            is_level = (radii > size) & (fall < 0.3 * noise + 0.05 * profile)
            end = np.argmax(is_level | (radii == radii[-1]))
            if profile[end] > height / 3:
                continue  # a knot on something larger
            radii, floor = radii[: end + 1], profile[end]
            profile, sharp = ((v[: end + 1] - floor).clip(0) for v in (profile, sharp))
            near = box_about(top, int(end), plane.shape)
            rows, columns = np.ogrid[near]
            apart = np.hypot(rows - top.imag, columns - top.real)
            sharp = np.where(profile > 3 * noise, sharp, profile)
            model = np.interp(apart, radii, sharp)
            smooth[near] -= np.interp(apart, radii, profile)
            plane[near] -= model
            self.starlight[near] += model
            is_bright = model > max(8 * noise, 0.004 * height)
            hidden[near] |= is_bright & (apart < max(0.6 * distance, 1.3 * size))
        plane = refill(plane, hidden)
        # Filling in from the rim would draw the target out across the gap.
        likely = mirrored(ndimage.gaussian_filter(plane, sigma), centre).clip(sky)
        self.starless = np.where(hidden, plane.clip(sky - noise, likely + noise), plane)
        return hidden


def _at_own_resolution(
    image: ImageResource, name: str, centre: complex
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
        seeing = measure_seeing(binned[name], (centre.real * zoom, centre.imag * zoom))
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


def _has_plateau(light: np.ndarray) -> bool:
    patches, _ = ndimage.label(light > 0.7 * light.max())
    summit = light[patches == np.bincount(patches[patches > 0], minlength=1).argmax()]
    # For a Gaussian, which has no plateau, this share is 0.4.
    return bool(np.mean(summit > 0.9 * np.percentile(summit, 90)) > 0.5)
