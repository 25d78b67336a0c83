"""Emission lines brought out by dividing by the continuum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from photutils.psf_matching import make_wiener_kernel
from scipy import ndimage, signal

from astrosift import ImageResource, NoDataError, Step

from ._sky import sky_and_noise
from ._stars import away_from, peaks, seeing, stamps

USUAL_BANDS = (
    ("Ha", ("SR",)),
    ("Ha", ("cont",)),
    ("Ha", ("r",)),
    ("r", ("g", "i")),
)
MAX_STARS = 60


@dataclass(frozen=True, kw_only=True)
class Quotient(Step):
    """Divide an emission-line band by the continuum, so that field stars cancel.

    Each band loses its sky, and is blurred and scaled until its field stars match those
    of the other. The result is the band ``quotient``::

        1 + (on - continuum) / (max(continuum, 0) + softening * noise)

    which is 1 for sky and stars, more for line emission, and tends to the plain ratio
    where the continuum is bright. A picture is taken to be a quotient already.

    Parameters
    ----------
    on : str, optional
        The band that holds the line. By default it is Hα over ``SR``, ``cont`` or r;
        or without Hα, r over the mean of g and i.
    continuum : list of str, optional
        The bands to average for the continuum.
    softening : float, optional
        What is added to the divisor, in σ of the difference.
    """

    on: str | None = None
    continuum: Sequence[str] = ()
    softening: float = 10

    takes = ImageResource

    def __post_init__(self) -> None:
        if bool(self.on) != bool(self.continuum) or isinstance(self.continuum, str):
            raise ValueError("Give both on and a list of continuum bands, or neither.")
        if not self.softening > 0:
            raise ValueError("softening must be above 0.")

    def apply(self, image: ImageResource) -> ImageResource:
        if image.is_picture:
            return image
        image = image.select(*self._bands(image))
        skies = [sky_and_noise(band)[0] for band in image.bands.values()]
        planes = image.filled().data - np.float32(skies)[:, None, None]
        missing = ~image.coverage
        if (matched := _matched(planes, missing, image.centre)) is None:
            image = image.with_note("no field stars to match the quotient's bands on")
            matched = planes
        on, continuum = matched[0], np.mean(matched[1:], axis=0)
        excess = np.where(missing, np.nan, on - continuum)
        floor = self.softening * sky_and_noise(excess)[1]
        quotient = 1 + excess / (continuum.clip(0) + floor)
        return image.replace(bands={"quotient": quotient}, unit=None)

    def _bands(self, image: ImageResource) -> tuple[str, ...]:
        if self.on:
            return self.on, *self.continuum
        for on, continuum in USUAL_BANDS:
            if all(band in image for band in (on, *continuum)):
                return on, *continuum
        raise NoDataError(
            "a quotient needs Ha with SR, cont or r, or else g, r and i (the image has "
            f"{', '.join(image.bands)})"
        )


def _matched(
    planes: np.ndarray, missing: np.ndarray, centre: tuple[float, float]
) -> np.ndarray | None:
    """Return the planes with the same seeing and star fluxes, if there are stars."""
    # Stars are chosen in the continuum, where the knots of a nebula are faint.
    if (profile := seeing(planes[-1], centre)) is None:
        return None
    fwhm = profile.fwhm
    radius = round(3 * fwhm) + 2
    smooth = ndimage.gaussian_filter(planes[-1], fwhm / 3)
    floor = 10 * sky_and_noise(smooth)[1]
    found = peaks(smooth, floor, box=2 * round(fwhm) + 1, border=radius)
    found = away_from(found, centre, radius)[: 5 * MAX_STARS]
    distance = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1])
    aperture = distance <= 2 * fwhm
    found = found[~stamps(missing, found, radius)[:, aperture].any(axis=1)]

    stars = np.array([stamps(plane, found, radius) for plane in planes])
    if not stars.size:
        return None
    stars -= np.median(stars[..., distance > radius - 1.5], axis=-1)[..., None, None]
    fluxes = stars[..., aperture].sum(axis=-1)
    cores = stars[..., distance <= max(fwhm / 2, 1)].sum(axis=-1)
    compact = (fluxes > 0).all(axis=0) & (cores > 0.1 * fluxes).all(axis=0)
    if not (chosen := np.flatnonzero(compact)[:MAX_STARS]).size:
        return None
    stars, fluxes = stars[:, chosen], fluxes[:, chosen]

    taper = np.clip((radius - distance) / fwhm, 0, 1)
    shapes = stars / fluxes[..., None, None]
    weights = np.minimum(fluxes[-1], np.percentile(fluxes[-1], 75)) ** 2
    psfs = taper * np.quantile(
        shapes, 0.5, axis=1, weights=weights, method="inverted_cdf"
    )
    widest = np.argmin((psfs**2).sum(axis=(1, 2)))
    result = planes.copy()
    for number, psf in enumerate(psfs):
        if number != widest:
            kernel = make_wiener_kernel(psf, psfs[widest], regularization=1e-3)
            padded = np.pad(planes[number], radius, mode="symmetric")
            result[number] = signal.oaconvolve(padded, kernel, mode="valid")

    stars = np.array([stamps(plane, found[chosen], radius) for plane in result])
    stars -= np.median(stars[..., distance > radius - 1.5], axis=-1)[..., None, None]
    fluxes = stars[..., distance <= 1.5 * fwhm].sum(axis=-1)
    scales = np.quantile(
        fluxes[0] / fluxes, 0.5, axis=1, weights=np.sqrt(weights), method="inverted_cdf"
    )
    return result * scales[:, None, None]
