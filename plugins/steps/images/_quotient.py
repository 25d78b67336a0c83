"""Emission lines brought out by dividing by the continuum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from photutils.psf_matching import make_wiener_kernel
from scipy import ndimage, signal

from astrosift import Calibration, ImageResource, NoDataError, Step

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
        or without Hα, r over g and i.
    continuum : list of str, optional
        The bands whose geometric mean is the continuum. It is at most 1.5 times the
        last, which should be free of lines.
    softening : float, optional
        What is added to the divisor, in σ of the difference.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> list(Quotient()(make_nebula_image(bands=["Ha", "r"])).bands)
    ['quotient']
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
        planes = image.filled().data - np.array(skies, np.float32)[:, None, None]
        missing = ~image.coverage
        if (matched := _matched(planes, missing, image.centre)) is None:
            image = image.with_note("no field stars to match the quotient's bands on")
            matched = planes, np.ones(len(planes))
        planes, scales = matched
        on, continuum = planes[0], _continuum(planes[1:])
        excess = np.where(missing, np.nan, on - continuum)
        floor = self.softening * sky_and_noise(excess)[1]
        divisor = continuum.clip(0) + floor
        quotient, errors = 1 + excess / divisor, {}
        if len(image.uncertainty) == len(planes):
            # To first order, and as if matching the seeing had smoothed no noise away.
            own = [
                scale * image.uncertainty[k]
                for k, scale in zip(image.bands, scales, strict=True)
            ]
            off = np.hypot.reduce(own[1:]) / len(own[1:])
            errors["quotient"] = np.hypot(own[0], quotient * off) / divisor
        return image.replace(
            bands={"quotient": quotient},
            unit=None,
            uncertainty=errors,
            calibration={"quotient": Calibration(linear=False)},
        )

    def _bands(self, image: ImageResource) -> tuple[str, ...]:
        if self.on:
            return self.on, *self.continuum
        for on, continuum in USUAL_BANDS:
            if all(band in image for band in (on, *continuum)):
                return on, *continuum
        raise NoDataError(
            "a quotient needs Ha with SR, cont or r, or else g, r and i (the image has "
            f"{', '.join(image.bands)})",
            cause="missing_band",
        )


def _continuum(planes: np.ndarray) -> np.ndarray:
    """Return the geometric mean, which follows a star of any colour.

    The last band caps it, so that [O III] in g is not taken for continuum.
    """
    if len(planes) == 1:
        return planes[0]
    offset = 3 * max(sky_and_noise(plane)[1] for plane in planes)
    logarithms = np.log((planes + offset).clip(offset / 10))
    continuum = np.minimum(np.exp(logarithms.mean(axis=0)) - offset, 1.5 * planes[-1])
    return continuum - sky_and_noise(continuum)[0]


def _matched(
    planes: np.ndarray, missing: np.ndarray, centre: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the planes with the same seeing and star fluxes, and each one's factor."""
    # Stars are chosen in the continuum, where the knots of a nebula are faint.
    if (field := seeing(planes[-1], centre)) is None:
        return None
    sample = _StarSample(field.fwhm)
    if not (positions := sample.choose(planes, missing, centre)).size:
        return None

    stars = sample.cut(planes, positions)
    fluxes = sample.flux(stars, 2)
    weights = np.minimum(fluxes[-1], np.percentile(fluxes[-1], 75))
    psfs = sample.taper * _median_star(stars / fluxes[..., None, None], weights**2)
    widest = np.argmin((psfs**2).sum(axis=(1, 2)))
    blurred = planes.copy()
    for number, psf in enumerate(psfs):
        if number != widest:
            # The kernel also takes up any small shift between the bands.
            kernel = make_wiener_kernel(
                psf, psfs[widest], regularization=1e-2, penalty="laplacian"
            )
            padded = np.pad(planes[number], sample.radius, mode="symmetric")
            blurred[number] = signal.oaconvolve(padded, kernel, mode="valid")

    fluxes = sample.flux(sample.cut(blurred, positions), 1.5)
    scales = _median_star(fluxes[0] / fluxes, weights)
    return blurred * scales[:, None, None], scales


def _median_star(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted median over axis 1, which numpy takes pixel by pixel."""
    order = np.argsort(values, axis=1)
    middle = (weights[order].cumsum(axis=1) < weights.sum() / 2).sum(1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1)[:, 0]


class _StarSample:
    """Stamps of field stars, of shape (bands, stars, height, width)."""

    def __init__(self, fwhm: float) -> None:
        self.fwhm, self.radius = fwhm, round(3 * fwhm) + 2
        offsets = np.arange(-self.radius, self.radius + 1)
        self.distance = np.hypot(offsets, offsets[:, None])
        self.taper = np.clip((self.radius - self.distance) / fwhm, 0, 1)

    def choose(
        self, planes: np.ndarray, missing: np.ndarray, centre: tuple[float, float]
    ) -> np.ndarray:
        """Return the (y, x) of bright, compact and whole stars."""
        smooth = ndimage.gaussian_filter(planes[-1], self.fwhm / 3)
        floor = 10 * sky_and_noise(smooth)[1]
        found = peaks(smooth, floor, box=2 * round(self.fwhm) + 1, border=self.radius)
        found = away_from(found, centre, self.radius)[: 5 * MAX_STARS]
        found = found[self.flux(stamps(missing, found, self.radius), 2) == 0]
        if not found.size:
            return found
        stars = self.cut(planes, found)
        total, core = self.flux(stars, 2), self.flux(stars, 0.5)
        return found[((total > 0) & (core > 0.1 * total)).all(axis=0)][:MAX_STARS]

    def cut(self, planes: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return the stamps, each without its local sky."""
        stars = np.array([stamps(plane, positions, self.radius) for plane in planes])
        sky = np.median(stars[..., self.distance > self.radius - 1.5], axis=-1)
        return stars - sky[..., None, None]

    def flux(self, stars: np.ndarray, widths: float) -> np.ndarray:
        """Return the light within some multiple of the FWHM."""
        return stars[..., self.distance <= max(widths * self.fwhm, 1)].sum(axis=-1)
