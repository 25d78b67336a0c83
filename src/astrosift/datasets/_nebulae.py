"""Simulated images of planetary nebulae and their mimics, in crowded fields."""

import zlib
from collections.abc import Sequence
from typing import Any

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from scipy import fft

from .._data.image.resource import ImageResource
from ._nebula_shapes import Light, draw_light

# A band's wavelength (µm), and its response to H-alpha with [N II] and to [O III],
# relative to starlight. In the infrared, warm dust follows the ionised gas.
_BANDS = {
    "B": (0.45, 0.25, 1.0),
    "g": (0.48, 0.25, 1.0),
    "r": (0.62, 1.0, 0.0),
    "R": (0.65, 1.0, 0.0),
    "SR": (0.65, 1.2, 0.0),
    "Ha": (0.656, 12.0, 0.0),
    "i": (0.75, 0.08, 0.0),
    "I": (0.8, 0.08, 0.0),
    "z": (0.87, 0.15, 0.0),
    "y": (0.96, 0.1, 0.0),
    "W1": (3.4, 0.1, 0.05),
    "W2": (4.6, 0.2, 0.1),
    "W3": (12.0, 1.0, 0.5),
    "W4": (22.0, 1.0, 3.0),
}
_PLATE_PIXEL = 2.4 * u.arcsec


@u.quantity_input(field=u.arcsec, size=u.arcsec, seeing=u.arcsec)
def make_nebula_image(
    kind: str = "ring",
    *,
    bands: Sequence[str] = ("Ha", "r", "i"),
    pixels: int = 128,
    field: u.Quantity = 120 * u.arcsec,
    size: u.Quantity = 30 * u.arcsec,
    seeing: u.Quantity = 2 * u.arcsec,
    brightness: float = 10.0,
    stars: int = 150,
    coord: SkyCoord | None = None,
    seed: int | None = None,
) -> ImageResource:
    """Simulate a survey's image of a planetary nebula or a mimic.

    Parameters
    ----------
    kind : str
        A planetary nebula (``"round"``, ``"ring"``, ``"elliptical"``, ``"bipolar"``)
        or a mimic (``"galaxy"``, ``"hii"``, ``"star"``).
    bands : sequence of str
        Any of ``g r i z y B R I SR Ha W1 W2 W3 W4``.
    pixels : int
        The width and height of the image.
    field, size, seeing : `~astropy.units.Quantity`
        The width of the image, the diameter of the object and the FWHM of a star.
    brightness : float
        The object's peak in a red band, roughly, in units of the noise.
    stars : int
        The number of field stars.
    coord : `~astropy.coordinates.SkyCoord`, optional
        The position of the centre. Without it the image has no WCS.
    seed : int, optional
        One seed gives one sky, whichever bands are asked for.

    Returns
    -------
    `~astrosift.ImageResource`
        Linear and sky-subtracted, with Gaussian noise of standard deviation 1.

    Examples
    --------
    >>> make_nebula_image("bipolar", bands=["g", "r"], pixels=64, seed=1)
    <ImageResource g, r: 64 x 64 pixels of 1.88 arcsec>
    """
    pixel = field / pixels
    objects = [(kind, pixels // 2, pixels // 2, float(size / pixel), brightness)]
    image = _observe(objects, bands, pixels, pixel, seeing, stars, coord, seed)
    return image.replace(size=size, coord=coord)


def make_nebula_field(
    *, coord: SkyCoord | None = None, seed: int | np.random.Generator | None = None
) -> ImageResource:
    """Simulate a field to search, in Hα and r, with 512 pixels of 1″ on each side.

    It holds a ring at the pixel (130, 370), a faint round nebula at (380, 330), a
    starlike one at (300, 120), and a galaxy at (110, 140).

    Parameters
    ----------
    coord, seed
        As for `make_nebula_image`.

    Examples
    --------
    >>> make_nebula_field(seed=1)
    <ImageResource r, Ha: 512 x 512 pixels of 1 arcsec>
    """
    objects = [
        ("ring", 130, 370, 40, 2),
        ("round", 380, 330, 70, 0.35),
        ("round", 300, 120, 3, 6),
        ("galaxy", 110, 140, 50, 20),
    ]
    pixel = 1 * u.arcsec
    return _observe(objects, ["r", "Ha"], 512, pixel, 3 * pixel, 700, coord, seed)


def _observe(
    objects: Sequence[tuple[str, int, int, float, float]],
    bands: Sequence[str],
    pixels: int,
    pixel: u.Quantity,
    seeing: u.Quantity,
    stars: int,
    coord: SkyCoord | None,
    seed: int | np.random.Generator | None,
) -> ImageResource:
    """Return objects among stars. Each is its kind, x, y, diameter and brightness."""
    if unknown := [band for band in bands if band not in _BANDS]:
        raise ValueError(f"There is no band {unknown}. Choose from: {list(_BANDS)}.")
    rng, shape = np.random.default_rng(seed), (pixels, pixels)
    noise_seed, width = int(rng.integers(2**32)), max(float(seeing / pixel), 1)
    skies = np.zeros((len(bands), *shape), np.float32)
    for kind, x, y, diameter, brightness in objects:
        light = draw_light(kind, *_offsets(shape, diameter / 2), rng)
        drawn = [
            brightness * _in_band(light, one, shape, diameter / 2) for one in bands
        ]
        skies += np.roll(drawn, (y - pixels // 2, x - pixels // 2), (1, 2))
    rows, columns = (pixels * rng.random((2, stars))).astype(int)
    fluxes = 4 * width**2 * (1 + rng.pareto(0.9, stars))
    slopes, planes = rng.normal(0, 1, stars), {}
    for band, sky in zip(bands, skies, strict=True):
        np.add.at(sky, (rows, columns), fluxes * _starlight(band, slopes))
        noise = np.random.default_rng([noise_seed, zlib.crc32(band.encode())])
        planes[band] = _blur(sky, width) + noise.normal(size=shape)
    wcs = None if coord is None else ImageResource.sky_grid(coord, pixel, shape)
    return ImageResource(planes, wcs=wcs, pixel_scale=pixel)


@u.quantity_input(size=u.arcsec)
def make_nebula_picture(
    kind: str = "ring",
    *,
    size: u.Quantity = 60 * u.arcsec,
    brightness: float = 2.0,
    stars: int = 1500,
    seed: int | np.random.Generator | None = None,
) -> ImageResource:
    """Simulate a DSS2 colour picture, 9 arcmin wide, of a nebula or a mimic.

    Parameters
    ----------
    kind, size, brightness, seed
        As for `add_nebula`.
    stars : int
        The number of field stars.

    Examples
    --------
    >>> make_nebula_picture("galaxy", seed=1)
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """
    rng = np.random.default_rng(seed)
    red, blue = rng.normal(0.06, 0.012, (2, 225, 225))
    sky = ImageResource(
        {"red": red, "green": (red + blue) / 2, "blue": blue},
        pixel_scale=_PLATE_PIXEL,
    )
    field = add_stars(sky, stars, seed=rng)
    return add_nebula(field, kind, size=size, brightness=brightness, seed=rng)


@u.quantity_input(size=u.arcsec)
def add_nebula(
    picture: ImageResource,
    kind: str,
    *,
    size: u.Quantity = 60 * u.arcsec,
    brightness: float = 2.0,
    seed: int | np.random.Generator | None = None,
) -> ImageResource:
    """Expose a simulated object onto the middle of a photographic colour picture.

    Parameters
    ----------
    picture : `~astrosift.ImageResource`
        Red, green and blue from 0 to 1. Pixels of unknown size are taken as 2.4 arcsec.
    kind : str
        As for `make_nebula_image`.
    size : `~astropy.units.Quantity`
        The object's diameter. A star has the light of a disc of this size.
    brightness : float
        Its peak exposure. Above about 3 the plate saturates.
    seed : int or `numpy.random.Generator`, optional
        The source of its shape and colour.

    Examples
    --------
    >>> sky = make_nebula_picture(brightness=0, seed=1)
    >>> add_nebula(sky, "bipolar", size=2 * u.arcmin, seed=1)
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """
    rng = np.random.default_rng(seed)
    pixel = _PLATE_PIXEL if picture.pixel_scale is None else picture.pixel_scale
    radius = float(size / pixel) / 2
    light = draw_light(kind, *_offsets(picture.shape, radius), rng)
    plates = [
        brightness
        * rng.lognormal(0, 0.35)
        * _in_band(light, band, picture.shape, radius)
        for band in "RB"
    ]
    return _expose(picture, np.stack(plates), rng)


def add_stars(
    picture: ImageResource, stars: int, *, seed: int | np.random.Generator | None = None
) -> ImageResource:
    """Expose simulated field stars onto a photographic colour picture.

    Parameters
    ----------
    picture : `~astrosift.ImageResource`
        Red, green and blue from 0 to 1.
    stars : int
        How many. Most are barely above the sky.
    seed : int or `numpy.random.Generator`, optional
        The source of their places, brightnesses and colours.

    Examples
    --------
    >>> add_stars(make_nebula_picture(seed=1), 5000, seed=1)
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """
    rng = np.random.default_rng(seed)
    places = tuple(rng.integers(side, size=stars) for side in picture.shape)
    fluxes = np.minimum(0.4 * (1 + rng.pareto(1.0, stars)), 500)
    slopes = rng.normal(0, 1, stars)
    plates = np.zeros((2, *picture.shape), np.float32)
    for plate, band in zip(plates, "RB", strict=True):
        np.add.at(plate, places, fluxes * _starlight(band, slopes))
    return _expose(picture, plates, rng)


def _expose(
    picture: ImageResource, plates: np.ndarray, rng: np.random.Generator
) -> ImageResource:
    """Add light to a red and a blue plate, which saturate. Green is their mean."""
    exposure = _blur(
        plates, rng.uniform(1.4, 2.2), spikes=10 ** rng.uniform(-2.6, -1.7)
    )
    red, blue = exposure.clip(0) ** rng.uniform(0.8, 1.1)
    red, blue = -np.expm1(-red), -np.expm1(-blue)
    before = picture.select("red", "green", "blue")
    # A real picture's saturated stars may be short of white; match them.
    white = max(float(np.nanmax(before.data)), 0.9)
    return before.with_data(
        plane + (white - plane) * added
        for plane, added in zip(before.data, (red, (red + blue) / 2, blue), strict=True)
    )


def _offsets(shape: tuple[int, int], radius: float) -> tuple[np.ndarray, np.ndarray]:
    y, x = ((np.arange(n, dtype=np.float32) - n // 2) / radius for n in shape)
    return x[None, :], y[:, None]


def _in_band(
    light: Light, band: str, shape: tuple[int, int], radius: float
) -> np.ndarray:
    _, hydrogen, oxygen = _BANDS[band]
    sky = np.zeros(shape, np.float32)
    sky += hydrogen * light.hydrogen + oxygen * light.oxygen
    sky += light.starlight * float(_starlight(band, 0.5))
    sky[shape[0] // 2, shape[1] // 2] += light.point * radius**2 * _starlight(band, 0)
    return sky


def _starlight(band: str, slope: Any) -> Any:
    """Return a star's flux relative to the red: a power law, then Rayleigh-Jeans."""
    wavelength = _BANDS[band][0]
    return (min(wavelength, 1) / 0.65) ** slope * min(2.5 / wavelength, 1) ** 2


def _blur(sky: np.ndarray, width: float, spikes: float = 0.0) -> np.ndarray:
    """Convolve with a Gaussian core of FWHM ``width``, wings and diffraction spikes."""
    shape = sky.shape[-2:]
    fy = (fft.fftfreq(shape[0]) * width).astype(np.float32)[:, None]
    fx = (fft.rfftfreq(shape[1]) * width).astype(np.float32)[None, :]
    frequency = np.hypot(fx, fy)
    vanes = np.exp(-25 * abs(fx)) + np.exp(-25 * abs(fy))
    scatter = 0.83 + 0.12 * np.exp(-25 * frequency**2) + 0.04 * np.exp(-10 * frequency)
    scatter += 0.01 * np.exp(-50 * frequency)
    # Folding in the first alias keeps a narrow core from ringing.
    core_y, core_x = (
        np.exp(-3.56 * f**2) + np.exp(-3.56 * (width - abs(f)) ** 2) for f in (fy, fx)
    )
    transfer = core_y * core_x * (scatter + spikes * vanes)
    return fft.irfft2(fft.rfft2(sky) * transfer, shape)
