"""Simulated display pictures, as cameras other than the DSS2 plates would give them."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage


def log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def blurred(planes, sigma):
    return ndimage.gaussian_filter(planes, (0, sigma, sigma))


def stars(rng, size):
    """Return point sources, with a power law of fluxes and a spread of colours."""
    count = int(log_uniform(rng, 60, 15000))
    flux = log_uniform(rng, 0.01, 1) * rng.pareto(rng.uniform(0.6, 1.1), count).clip(
        0, 500
    )
    redness = rng.normal(rng.normal(0, 0.15), rng.uniform(0, 0.35), count)
    planes, places = np.zeros((3, size, size)), rng.integers(size, size=(2, count))
    for plane, slope in zip(planes, (1, 0, -1), strict=True):
        np.add.at(plane, tuple(places), flux * np.exp(slope * redness))
    return planes


def glow(rng, size):
    """Return one to three mottled clouds of any colour about the centre."""
    radius = np.hypot(*np.ix_(*2 * [np.linspace(-1, 1, size)]))
    frequency = (
        np.hypot(*np.ix_(np.fft.fftfreq(size), np.fft.rfftfreq(size))) + 1 / size
    )
    planes = np.zeros((3, size, size))
    for _ in range(rng.integers(1, 4)):
        spectrum = np.fft.rfft2(rng.standard_normal((size, size)))
        mottle = np.fft.irfft2(
            spectrum / frequency ** rng.uniform(1.2, 2), (size, size)
        )
        cloud = np.exp(rng.uniform(0.1, 1) * mottle / mottle.std())
        cloud *= np.exp(-((radius / log_uniform(rng, 0.05, 0.7)) ** rng.uniform(1, 4)))
        planes += (
            log_uniform(rng, 0.01, 0.5) * rng.lognormal(0, 0.25, (3, 1, 1)) * cloud
        )
    return planes


def faded(planes, rng):
    """Return a picture that goes black towards its edges."""
    x = abs(np.linspace(-1, 1, planes.shape[-1]))
    power = rng.choice([2, 8])
    distance = np.add.outer(x**power, x**power) ** (1 / power)
    return planes * ((1 - distance) / log_uniform(rng, 0.03, 0.6)).clip(0, 1)


def camera_picture(rng):
    """Return a simulated exposure, stretched, retouched and saved as a JPEG."""
    size, seeing = rng.integers(225, 450), log_uniform(rng, 0.4, 2)
    points = seeing**2 * stars(rng, size)
    light = blurred(points, seeing) + rng.uniform(0, 0.3) * blurred(points, 3 * seeing)
    noise = log_uniform(rng, 0.001, 0.03)
    light += glow(rng, size) + noise * rng.standard_normal(light.shape)
    softening = log_uniform(rng, 0.03, 2)
    planes = np.arcsinh(light / softening) / np.arcsinh(1 / softening)
    planes = (planes + rng.uniform(-0.08, 0.1)).clip(0, 1)
    if rng.random() < 0.3:
        planes = ndimage.median_filter(planes, (1, 3, 3))
    if rng.random() < 0.3:
        planes += rng.uniform(0, 1) * (planes - blurred(planes, 1.5))
    if rng.random() < 0.2:
        planes = faded(planes, rng)
    image = Image.fromarray(np.uint8(255 * np.moveaxis(planes, 0, -1).clip(0, 1)))
    image = image.resize(2 * [rng.integers(200, 320)], Image.Resampling.LANCZOS)
    image.save(content := io.BytesIO(), "jpeg", quality=int(rng.integers(75, 98)))
    return Image.open(content)
