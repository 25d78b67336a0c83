"""Simulated images of planetary nebulae and their mimics, in crowded fields."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from numpy.random import Generator
from scipy import fft

from .._data.image.resource import ImageResource

Seed = int | Generator | None
Range = tuple[float, float]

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


class _Light(NamedTuple):
    """Maps of surface brightness, whose sum peaks near 1, and a central star's share."""

    hydrogen: Any = 0.0
    oxygen: Any = 0.0
    starlight: Any = 0.0
    point: float = 0.0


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
    *, coord: SkyCoord | None = None, seed: Seed = None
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
    seed: Seed,
) -> ImageResource:
    """Return objects among stars. Each is its kind, x, y, diameter and brightness."""
    if unknown := [band for band in bands if band not in _BANDS]:
        raise ValueError(f"There is no band {unknown}. Choose from: {list(_BANDS)}.")
    rng, shape = np.random.default_rng(seed), (pixels, pixels)
    noise_seed, width = int(rng.integers(2**32)), max(float(seeing / pixel), 1)
    skies = np.zeros((len(bands), *shape), np.float32)
    for kind, x, y, diameter, brightness in objects:
        drawn = brightness * _draw(kind, bands, shape, diameter / 2, rng)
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
    seed: Seed = None,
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
    colours = {"red": red, "green": (red + blue) / 2, "blue": blue}
    sky = ImageResource(colours, pixel_scale=_PLATE_PIXEL)
    field = add_stars(sky, stars, seed=rng)
    return add_nebula(field, kind, size=size, brightness=brightness, seed=rng)


@u.quantity_input(size=u.arcsec)
def add_nebula(
    picture: ImageResource,
    kind: str,
    *,
    size: u.Quantity = 60 * u.arcsec,
    brightness: float = 2.0,
    seed: Seed = None,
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
    plates = _draw(kind, "RB", picture.shape, float(size / pixel) / 2, rng)
    exposures = [brightness * rng.lognormal(0, 0.35) * plate for plate in plates]
    return _expose(picture, np.stack(exposures), rng)


def add_stars(
    picture: ImageResource, stars: int, *, seed: Seed = None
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
    picture: ImageResource, plates: np.ndarray, rng: Generator
) -> ImageResource:
    """Add light to a red and a blue plate, which saturate. Green is their mean."""
    width, spikes = rng.uniform(1.4, 2.2), 10 ** rng.uniform(-2.6, -1.7)
    exposure = _blur(plates, width, spikes)
    red, blue = exposure.clip(0) ** rng.uniform(0.8, 1.1)
    red, blue = -np.expm1(-red), -np.expm1(-blue)
    before = picture.select("red", "green", "blue")
    # A real picture's saturated stars may be short of white; match them.
    white = max(float(np.nanmax(before.data)), 0.9)
    return before.with_data(
        plane + (white - plane) * added
        for plane, added in zip(before.data, (red, (red + blue) / 2, blue), strict=True)
    )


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


def _draw(
    kind: str, bands: Sequence[str], shape: Any, radius: float, rng: Generator
) -> np.ndarray:
    """Return an object at a random angle, in each band, before any telescope sees it."""
    if kind not in _SHAPES:
        raise ValueError(
            f"There is no kind '{kind}'. Choose from: {', '.join(_SHAPES)}."
        )
    # The shapes take x and y in units of the radius.
    y, x = ((np.arange(n, dtype=np.float32) - n // 2) / radius for n in shape)
    x, y, angle = x[None, :], y[:, None], rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    light = _SHAPES[kind](x * cos + y * sin, y * cos - x * sin, rng)
    skies = np.zeros((len(bands), *shape), np.float32)
    middle = shape[0] // 2, shape[1] // 2
    for band, sky in zip(bands, skies, strict=True):
        _, hydrogen, oxygen = _BANDS[band]
        sky += hydrogen * light.hydrogen + oxygen * light.oxygen
        sky += light.starlight * float(_starlight(band, 0.5))
        sky[middle] += light.point * radius**2 * _starlight(band, 0)
    return skies


def _shell(
    x: np.ndarray, y: np.ndarray, rng: Generator, axis_ratio: Range, cavity: Range
) -> _Light:
    squashed = y / rng.uniform(*axis_ratio)
    radius = np.hypot(x, squashed) * _clumps(x, y, rng, rng.uniform(0, 0.06))
    depth = _chord(radius, 1) - _chord(radius, rng.uniform(*cavity))
    waist = 1 + rng.uniform(0, 1.5) * squashed**2 / (radius**2 + 0.1)
    gas = depth * waist
    if rng.random() < 0.4:
        outer = rng.uniform(1.2, 2.5)
        gas += 10 ** rng.uniform(-2.5, -0.7) * _chord(np.hypot(x, y) / outer, 1)
    return _ionise(gas, radius, x, y, rng)


def _lobes(x: np.ndarray, y: np.ndarray, rng: Generator) -> _Light:
    width, middle = rng.uniform(0.25, 0.5), rng.uniform(0.35, 0.55)
    lobe = np.hypot((abs(x) - middle) / (1.05 - middle), y / width)
    walls = _chord(lobe, 1) - _chord(lobe, rng.uniform(0, 0.8))
    torus = np.exp(-((x / rng.uniform(0.1, 0.3)) ** 2) - (y / width) ** 4)
    gas = torus + 10 ** rng.uniform(-1.5, 0) * walls * np.exp(-abs(x))
    return _ionise(gas, np.hypot(x, y), x, y, rng)


def _ionise(
    gas: np.ndarray, radius: np.ndarray, x: np.ndarray, y: np.ndarray, rng: Generator
) -> _Light:
    """Make [O III] shine nearer the central star than H-alpha and [N II]."""
    gas = gas * _clumps(x, y, rng, rng.uniform(0.05, 0.4))
    gas = gas / max(float(gas.max()), 1e-6)
    inner = np.exp(-rng.uniform(0, 2) * radius**2)
    return _Light(
        hydrogen=gas * (1 - 0.6 * inner),
        oxygen=gas * inner * 10 ** rng.uniform(-0.4, 0.7),
        point=10 ** rng.uniform(-3.5, -1.3),
    )


def _galaxy(x: np.ndarray, y: np.ndarray, rng: Generator) -> _Light:
    y = y / rng.uniform(0.2, 1)
    radius = np.hypot(x, y) + 0.02
    phase = 2 * np.arctan2(y, x) + rng.uniform(3, 8) * np.log(radius)
    disc = np.exp(-3 * radius) * (1 + rng.uniform(0, 0.7) * np.cos(phase))
    bulge = 3 * np.exp(-7 * np.sqrt(radius))
    share = rng.random()
    return _Light(hydrogen=0.05 * share * disc, starlight=share * disc + bulge)


def _hii_region(x: np.ndarray, y: np.ndarray, rng: Generator) -> _Light:
    radius = np.hypot(x - rng.normal(0, 0.3), y / rng.uniform(0.5, 1))
    gas = np.exp(-2.5 * radius) * _clumps(x, y, rng, rng.uniform(0.7, 1.3))
    gas = gas / max(float(gas.max()), 1e-6)
    return _Light(hydrogen=gas, oxygen=0.2 * gas, starlight=0.05 * gas, point=0.01)


def _chord(radius: np.ndarray, sphere: float) -> np.ndarray:
    """Return half the path through a sphere, at this distance from its centre."""
    return np.sqrt(np.maximum(sphere**2 - radius**2, 0))


def _clumps(
    x: np.ndarray, y: np.ndarray, rng: Generator, strength: float
) -> np.ndarray:
    """Return a log-normal pattern that is the same on any grid of pixels."""
    waves = rng.normal(size=(8, 3)) * np.geomspace(2, 12, 8)[:, None]
    total = sum(np.sin(a * x + b * y + 3 * c) for a, b, c in waves.tolist())
    return np.exp(strength * total / 2)


_SHAPES: dict[str, Callable[..., _Light]] = {
    "round": partial(_shell, axis_ratio=(0.93, 1), cavity=(0, 0.7)),
    "ring": partial(_shell, axis_ratio=(0.75, 1), cavity=(0.6, 0.9)),
    "elliptical": partial(_shell, axis_ratio=(0.55, 0.85), cavity=(0, 0.7)),
    "bipolar": _lobes,
    "galaxy": _galaxy,
    "hii": _hii_region,
    "star": lambda x, y, rng: _Light(point=1.0),
}
