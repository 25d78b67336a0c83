"""A likeness of the nebula that holds no stars, because stars are not symmetric."""

import numpy as np
from scipy import ndimage, optimize

from ._outline import Outline, region_within

SAMPLES = 500


def symmetric_part(
    plane: np.ndarray,
    doubtful: np.ndarray,
    outline: Outline,
    centre: tuple[float, float],
    fwhm: float,
) -> np.ndarray:
    """Return the light that each place shares with its mirror images, above the sky.

    Each pixel is the median of twelve places: itself and a step to either side along
    an ellipse, reflected in both of the nebula's axes. Pixels that are ``doubtful``
    count only where there are no others.
    """
    smooth = _without_noise(plane, fwhm)
    trusted = np.where(doubtful, np.nan, smooth)
    region = region_within(outline.points, plane.shape)
    rows, columns = np.indices(plane.shape)
    places = np.asarray(columns + 1j * rows)
    middle, axis = _axes(trusted, places[region], outline, complex(*centre), fwhm)
    region |= _at(region, 2 * middle - places, order=0)
    beyond = ndimage.distance_transform_edt(~region) - outline.softness
    near = beyond < 3 * fwhm

    offsets = (places[near] - middle) / axis
    squash = outline.shape.minor / outline.shape.major
    circular = offsets.real + 1j * offsets.imag / squash
    step = fwhm / np.maximum(abs(circular), 2 * fwhm)
    turned = circular * np.exp(1j * step * np.array([[-1], [0], [1]]))
    images = _reflections(turned.real + 1j * squash * turned.imag).reshape(12, -1)
    images = middle + axis * images
    values = _at(trusted, images)
    unseen = np.isnan(values).all(axis=0)
    values[:, unseen] = _at(smooth, images[:, unseen])
    light = np.zeros(plane.shape)
    light[near] = np.nanmedian(values, axis=0)
    sky = np.median(light[near & (beyond >= min(fwhm, beyond.max()))])
    fading = np.clip((2 * fwhm - beyond) / (1.5 * fwhm), 0, 1)
    return _without_noise((light - sky) * fading, fwhm)


def _axes(
    plane: np.ndarray,
    places: np.ndarray,
    outline: Outline,
    target: complex,
    fwhm: float,
) -> tuple[complex, complex]:
    """Return the middle and the direction about which the light is most symmetric."""
    places, arm = places[:: len(places) // SAMPLES + 1], outline.shape.major / 2

    def asymmetry(terms: np.ndarray) -> float:
        middle, axis = complex(*terms[:2]), np.exp(1j * terms[2] / arm)
        values = _at(plane, middle + axis * _reflections((places - middle) / axis))
        gaps = abs(values[1:] - values[0]) / outline.peak
        gaps = gaps[np.isfinite(gaps)]
        # If a star hides one end, only the target's position tells where the middle is.
        pull = 1 + min(abs(middle - target) / arm, 0.5) / 2
        return pull * np.sqrt(gaps + 0.03).mean() if gaps.size else 1e9

    middles = outline.points.mean(axis=1), (target.real, target.imag)
    angles = outline.shape.angle + np.array([0, -0.3, 0.3, np.pi / 4])
    start = min(
        (np.array([*middle, angle * arm]) for middle in middles for angle in angles),
        key=asymmetry,
    )
    simplex = start + np.eye(4, 3) * fwhm / 3
    options = {"initial_simplex": simplex, "xatol": 0.1, "fatol": np.inf}
    x, y, turn = optimize.minimize(
        asymmetry, start, method="Nelder-Mead", options=options
    ).x
    return complex(x, y), np.exp(1j * turn / arm)


def _reflections(offsets: np.ndarray) -> np.ndarray:
    return np.array([offsets, -offsets, offsets.conj(), -offsets.conj()])


def _at(plane: np.ndarray, places: np.ndarray, order: int = 1) -> np.ndarray:
    """Return the values at places that are given as x + iy."""
    coordinates = [places.imag, places.real]
    return ndimage.map_coordinates(plane, coordinates, order=order, mode="nearest")


def _without_noise(plane: np.ndarray, fwhm: float) -> np.ndarray:
    """Smooth away what is finer than a star, and restore the edges that this blurs."""
    smooth = ndimage.gaussian_filter(plane, 0.3 * fwhm)
    return 2 * smooth - ndimage.gaussian_filter(smooth, 0.3 * fwhm)
