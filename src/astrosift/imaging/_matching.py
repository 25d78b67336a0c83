"""Making bands comparable: the same places, the same seeing and the same stars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.stats import mad_std
from photutils.psf_matching import make_wiener_kernel
from scipy import ndimage, signal, spatial, special

from astrosift import Calibration, ImageResource, NoDataError

from ._pixels import Point, away_from, filled, peaks, sky_and_noise, stamps
from ._seeing import Seeing, in_sample, is_saturated, measure_seeing, sample_of

CONTINUA = {"ha": ("SR", "cont", "r"), "oiii": ("cont", "g", "V"), "sii": ("cont", "r")}
"""The bands that can be an emission line's continuum, best first."""
MAX_STARS = 60
PATTERN_STARS = 25
"""How many of each band's brightest stars are paired in every possible way."""
FALSE_ALARM = 1e-3
"""The chance that unrelated stars are taken for the same ones."""
STRIP = 1024
"""The rows that are blurred at once, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class MatchedBands:
    """Bands in which a field star looks the same, as `match_bands` makes them.

    Attributes
    ----------
    image : `~astrosift.ImageResource`
        The bands, moved and blurred. Each keeps its own unit and sky. Its notes say
        which were moved.
    scales, scale_errors : dict of str to float
        The factor by which a band's typical star equals the first band's, and its
        relative error.
    fwhm : dict of str to float
        The width of a star before matching, in pixels, for the bands that have stars.
    star_count : int
        How many stars were compared. With none, nothing is blurred and the scales are 1.
    """

    image: ImageResource
    scales: Mapping[str, float]
    scale_errors: Mapping[str, float]
    fwhm: Mapping[str, float]
    star_count: int = 0


def match_bands(
    image: Any, *, target: Point | None = None, spare: float = 0, aperture: float = 1.5
) -> MatchedBands:
    """Register the bands on the first one's stars, and blur all to the worst seeing.

    A band may be shifted or turned by any amount. The blurring kernels come from the
    median star of each band, whatever its shape. Stars are chosen in the last band,
    which should be a continuum. A large frame's stars are sampled in nine tiles.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    target : tuple of float, optional
        The target's pixel (x, y), if it is not the image's own ``centre``.
    spare : float, optional
        Nothing within this many pixels of it is taken for a star.
    aperture : float, optional
        The radius in which the stars' light is compared, in their FWHM, up to 3. The
        default cancels their cores; a wider one suits the fluxes of extended objects.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> matched = match_bands(make_nebula_image(bands=["Ha", "r"], seed=1))
    >>> difference = matched.image["Ha"] - matched.scales["r"] * matched.image["r"]
    """
    image = ImageResource.from_object(image)
    names, centre = list(image.bands), target or image.centre
    image, seeings, _ = registered(image, centre)
    widths = {k: one.fwhm for k, one in zip(names, seeings, strict=True) if one}
    ones, unknown = dict.fromkeys(names, 1.0), dict.fromkeys(names, np.nan)
    if seeings[-1] is None:
        return MatchedBands(image, ones, unknown, widths)
    # A stamp has room for stars that are somewhat wider than it was made for.
    fwhm = max(seeings[-1].fwhm, max(widths.values()) / 1.3)
    sample = _StarSample(image, fwhm, centre, spare)
    if not len(sample.places):
        return MatchedBands(image, ones, unknown, widths)

    stars = sample.cut(image)
    fluxes = sample.flux(stars, 2)
    weights = np.minimum(fluxes[-1], np.percentile(fluxes[-1], 75))
    psfs = sample.taper * _median_star(stars / fluxes[..., None, None], weights**2)
    worst = np.argmin((psfs**2).sum(axis=(1, 2)))
    planes = list(image.bands.values())
    # The usual damping would smooth stars 2 pixels wide, and change their scale by 6%.
    damping = 1e-2 * min(min(widths.values()) / 3, 1) ** 8
    for number in set(range(len(planes))) - {worst}:
        # The kernel also takes up what is left of a shift between the bands.
        kernel = make_wiener_kernel(
            psfs[number], psfs[worst], regularization=damping, penalty="laplacian"
        )
        planes[number] = _blurred(planes[number], kernel)
    image = image.with_data(planes)

    fluxes = sample.flux(sample.cut(image), aperture)
    ratios = fluxes[0] / fluxes
    scales = _median_star(ratios, weights)
    count = weights.sum() ** 2 / np.sum(weights**2)
    scatter = mad_std(ratios[:, : MAX_STARS // 2], axis=1)
    errors = 1.25 * scatter / scales / np.sqrt(count)
    by_band = (dict(zip(names, v.tolist(), strict=True)) for v in (scales, errors))
    return MatchedBands(image, next(by_band), next(by_band), widths, len(weights))


def registered(
    image: ImageResource, centre: Point, reference: int = 0
) -> tuple[ImageResource, list[Seeing | None], float]:
    """Move each band onto the stars of one.

    Also return each band's seeing, and the largest move of the target.
    """
    seeings = [measure_seeing(band, centre) for band in image.bands.values()]
    names, bands, errors = list(image.bands), dict(image.bands), dict(image.uncertainty)
    fixed, target, largest = seeings[reference], complex(*image.centre), 0.0
    for name, seeing in zip(names, seeings, strict=True):
        if not (fixed and seeing) or seeing is fixed:
            continue
        here, there = (one.places @ [1j, 1] for one in (fixed, seeing))
        tolerance = max(fixed.fwhm, seeing.fwhm, 3) / 2
        turn, shift = _motion(here, there, tolerance, image.shape)
        if turn == 1 and shift == 0:
            continue
        matrix = [[turn.real, turn.imag], [-turn.imag, turn.real]]
        offset, order = (shift.imag, shift.real), int(turn != 1)
        for planes in bands, errors:
            if name in planes:
                planes[name] = ndimage.affine_transform(
                    planes[name], matrix, offset, order=order, cval=np.nan
                )
        largest = max(largest, moved := abs((turn - 1) * target + shift))
        turned = f" and turned by {np.angle(turn, deg=True):.2f}°" * (turn != 1)
        image = image.with_note(
            f"{name} was moved by {moved:.0f} pix{turned} onto the stars of {names[reference]}"
        )
    return image.replace(bands=bands, uncertainty=errors), seeings, largest


def _motion(
    here: np.ndarray, there: np.ndarray, tolerance: float, shape: tuple[int, int]
) -> tuple[complex, complex]:
    """Return the turn and shift that carry stars, as x + iy, to those of another band.

    Any star of one band may be any of the other, which suggests a shift; and any pair
    may be any pair of the same length, which suggests a turn. The suggestion wins that
    is least likely to bring so many stars together by chance.
    """
    ours, theirs = here[:PATTERN_STARS], there[:PATTERN_STARS]
    tree = spatial.KDTree(np.column_stack([there.real, there.imag]))

    def nearest(places: np.ndarray) -> np.ndarray:
        points = np.stack([places.real, places.imag], axis=-1)
        return tree.query(points, distance_upper_bound=tolerance)[1]

    i, j = np.triu_indices(len(ours), 1)
    k, m = np.nonzero(~np.eye(len(theirs), dtype=bool))
    sides, others = ours[j] - ours[i], theirs[m] - theirs[k]
    p, q = np.nonzero(abs(abs(sides)[:, None] - abs(others)) < tolerance)
    p, q = (v[abs(sides[p]) > 4 * tolerance] for v in (p, q))
    shifts, turns = np.subtract.outer(theirs, ours).ravel(), others[q] / sides[p]
    suggestions = [
        (np.ones(1), np.zeros(1)),
        (np.ones(len(shifts)), shifts),
        (turns, theirs[k[q]] - turns * ours[i[p]]),
    ]
    area = np.prod([len(axis) for axis in sample_of(shape)])
    by_chance = len(ours) * len(there) * np.pi * tolerance**2 / area
    best, turn, shift = FALSE_ALARM, 1 + 0j, 0j
    for assumed, (turns, shifts) in enumerate(suggestions):
        if best < FALSE_ALARM**3:
            break
        counts = (nearest(turns[:, None] * ours + shifts[:, None]) < tree.n).sum(axis=1)
        if (found := counts.max(initial=0) - assumed) > 0:
            chance = len(counts) * special.gammainc(found, by_chance)
            if chance < best:
                winner = counts.argmax()
                best, turn, shift = chance, turns[winner], shifts[winner]
    if best == FALSE_ALARM:
        return turn, shift
    for _ in range(3):  # each fit reaches stars further out
        match = nearest(turn * here + shift)
        start, end = here[match < tree.n], there[match[match < tree.n]]
        turn, shift = np.linalg.lstsq(np.vander(start, 2), end)[0]
    # A shift by whole pixels leaves the noise and the seeing as they are.
    spread, scatter = np.std(start), np.std(turn * start + shift - end)
    needed = max(0.3, 4 * scatter / np.sqrt(len(start)))
    if len(start) > 3 and abs(turn - 1) * spread > needed:
        return complex(turn), complex(shift)
    moves = end - start
    return 1, complex(*np.median([moves.real, moves.imag], axis=1).round())


def _blurred(plane: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    result, radius = np.empty_like(plane), len(kernel) // 2
    rows = np.pad(np.arange(len(plane)), radius, mode="symmetric")
    for low in range(0, len(plane), STRIP):
        strip = filled(plane[rows[low : low + STRIP + 2 * radius]])
        strip = np.pad(strip.astype(float), [(0, 0), (radius, radius)], "symmetric")
        result[low : low + STRIP] = signal.fftconvolve(strip, kernel, "valid")
    result[np.isnan(plane)] = np.nan
    return result


def _median_star(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted median over axis 1, which numpy takes pixel by pixel."""
    order = np.argsort(values, axis=1)
    middle = (weights[order].cumsum(axis=1) < weights.sum() / 2).sum(1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1)[:, 0]


class _StarSample:
    """The bright, compact and whole stars of an image."""

    def __init__(
        self, image: ImageResource, fwhm: float, centre: Point, spare: float
    ) -> None:
        self.fwhm, self.radius = fwhm, round(3 * fwhm) + 2
        offsets = np.arange(-self.radius, self.radius + 1)
        self.distance = np.hypot(offsets, offsets[:, None])
        self.taper = np.clip((self.radius - self.distance) / fwhm, 0, 1)
        self.tiles = np.ix_(*(axes := sample_of(image.shape)))
        planes = [band[self.tiles] for band in image.bands.values()]
        smooth = ndimage.gaussian_filter(filled(planes[-1]), fwhm / 3)
        sky, noise = sky_and_noise(smooth)
        box = 2 * round(fwhm) + 1
        found = peaks(smooth - sky, 10 * noise, box=box, border=self.radius)
        found = away_from(found, in_sample(centre, *axes), max(self.radius, spare))
        missing = np.logical_or.reduce(np.isnan(planes))
        by_band = [is_saturated(filled(plane), missing, found) for plane in planes]
        is_clipped = np.any(by_band, axis=0)
        found = found[~is_clipped | is_clipped.all()][: 5 * MAX_STARS]
        self.places = found[self.flux(stamps(missing, found, self.radius), 2) == 0]
        if len(self.places):
            stars = self.cut(image)
            total, core = self.flux(stars, 2), self.flux(stars, 0.5)
            is_compact = ((total > 0) & (core > 0.1 * total)).all(axis=0)
            self.places = self.places[is_compact][:MAX_STARS]

    def cut(self, image: ImageResource) -> np.ndarray:
        """Return stamps less their sky, of shape (bands, stars, height, width)."""
        planes = (filled(band[self.tiles]) for band in image.bands.values())
        stars = np.array([stamps(plane, self.places, self.radius) for plane in planes])
        sky = np.median(stars[..., self.distance > self.radius - 1.5], axis=-1)
        return stars - sky[..., None, None]

    def flux(self, stars: np.ndarray, widths: float) -> np.ndarray:
        """Return the light within some multiple of the FWHM."""
        return stars[..., self.distance <= max(widths * self.fwhm, 1)].sum(axis=-1)


def continuum_of(line: str, image: ImageResource) -> str | None:
    """Return the band of an image that is an emission line's continuum, if one is."""
    return next((one for one in CONTINUA.get(line.lower(), ()) if one in image), None)


def quotient(
    image: Any,
    *,
    on: str | None = None,
    continuum: Sequence[str] = (),
    softening: float = 10,
) -> ImageResource:
    """Divide an emission-line band by the continuum, so that field stars cancel.

    Each band loses its sky, and `match_bands` makes its field stars match those of the
    other. The result is the band ``quotient``::

        1 + (on - continuum) / (max(continuum, 0) + softening * noise)

    which is 1 for sky and stars, more for line emission, and tends to the plain ratio
    where the continuum is bright. A picture is taken to be a quotient already.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    on : str, optional
        The band that holds the line. By default it is Hα over ``SR``, ``cont`` or r;
        or without Hα, r over g and i.
    continuum : list of str, optional
        The bands whose geometric mean is the continuum. It is at most 1.5 times the
        last, which should be free of lines.
    softening : float, optional
        What is added to the divisor, in σ of the difference.
    """
    image = ImageResource.from_object(image)
    if image.is_picture:
        return image
    image = image.select(*((on, *continuum) if on else _usual_bands(image)))
    matched = match_bands(image)
    skies = np.array([sky_and_noise(band)[0] for band in image.data], np.float32)
    image, scales = matched.image, np.array(list(matched.scales.values()))
    if not matched.star_count:
        image = image.with_note("no field stars to match the quotient's bands on")
    planes = (image.filled().data - skies[:, None, None]) * scales[:, None, None]
    off = _continuum(planes[1:])
    excess = np.where(image.coverage, planes[0] - off, np.nan)
    divisor = off.clip(0) + softening * sky_and_noise(excess)[1]
    result, errors = 1 + excess / divisor, {}
    if len(image.uncertainty) == len(planes):
        # To first order, and as if matching the seeing had smoothed no noise away.
        own = [scale * image.uncertainty[k] for k, scale in matched.scales.items()]
        off_error = np.hypot.reduce(own[1:]) / len(own[1:])
        errors["quotient"] = np.hypot(own[0], result * off_error) / divisor
    return image.replace(
        bands={"quotient": result},
        unit=None,
        uncertainty=errors,
        calibration={"quotient": Calibration(linear=False)},
    )


def _usual_bands(image: ImageResource) -> tuple[str, ...]:
    if "Ha" in image and (continuum := continuum_of("Ha", image)):
        return "Ha", continuum
    if all(band in image for band in "gri"):
        return "r", "g", "i"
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
