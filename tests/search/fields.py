"""Simulated whole fields, whose noise has a standard deviation of 1."""

import numpy as np
from scipy import signal

from astrosift import ImageResource


def moffat(fwhm, beta=3, reach=60):
    """A star whose flux is 1."""
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    star = (1 + 4 * (2 ** (1 / beta) - 1) * (x**2 + y**2) / fwhm**2) ** -beta
    return star / star.sum()


def stars_at(places, fluxes, shape, fwhm):
    sky = np.zeros(shape)
    np.add.at(sky, (places[:, 1], places[:, 0]), fluxes)
    return signal.oaconvolve(sky, moffat(fwhm), "same")


def star_field(seed, pixels=400, stars=300, fwhm=3):
    rng = np.random.default_rng(seed)
    places = rng.integers(pixels, size=(stars, 2))
    fluxes = 30 * (1 + rng.pareto(0.9, stars))
    sky = stars_at(places, fluxes.clip(max=1e5), (pixels, pixels), fwhm)
    return 100 + sky + rng.normal(size=sky.shape)


def disc(shape, x, y, diameter, hole=0):
    rows, columns = np.indices(shape)
    radius = np.hypot(columns - x, rows - y)
    inside = (radius < diameter / 2) & (radius >= hole / 2)
    return signal.oaconvolve(inside, moffat(3, reach=10), "same")


def crowded_pair(widths, seed, *, pixels, stars, emitters):
    """Return Hα and r, and the (x, y) of emitters that a matched filter sees at 10σ in Hα.

    Stars' colours scatter by 5%. r is three times as deep, is out of register, and holds a
    twelfth of the line's light. Each band has its stars' photon noise.
    """
    rng, shape = np.random.default_rng(seed), (pixels, pixels)
    places = rng.integers(10, pixels - 10, size=(stars + emitters, 2))
    sigma = 1 / np.linalg.norm(moffat(widths[0]))
    fluxes = (5 * sigma * (1 + rng.pareto(0.9, stars))).clip(max=1e5)
    line = np.full(emitters, 10 * sigma)
    on = np.append(fluxes * rng.lognormal(0, 0.05, stars), line)
    off = 3 * np.append(fluxes, line / 12)
    planes = {
        "Ha": stars_at(places, on, shape, widths[0]),
        "r": stars_at(places + np.array([3, -2]), off, shape, widths[1]),
    }
    noisy = {
        k: 100 + rng.normal(v, np.sqrt(1 + v.clip(0) / 100)) for k, v in planes.items()
    }
    return ImageResource(noisy), places[stars:]
