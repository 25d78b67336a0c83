"""Small simulated images, and the replies that archives would make of them."""

import io

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from scipy import ndimage

from astrosift import ImageResource

RING = SkyCoord(283.39616, 33.02913, unit="deg")


def distances(side, centre=None):
    x, y = centre or ((side - 1) / 2,) * 2
    return np.hypot(*np.ogrid[-y : side - y - 0.5, -x : side - x - 0.5])


def star_light(side, *, count=25, fwhm=4.0, seed=0, shift=0.0):
    """Moffat stars of 10 to 500 σ, none within 25 pixels of the centre."""
    rng, light = np.random.default_rng(seed), np.zeros((side, side))
    for x, y, power in rng.uniform([5, 5, 0], [side - 5, side - 5, 1], (count, 3)):
        if np.hypot(x - side / 2, y - side / 2) > 25:
            near = np.s_[
                max(int(y) - 40, 0) : int(y) + 40, max(int(x) - 40, 0) : int(x) + 40
            ]
            rows, columns = np.ogrid[:side, :side]
            radius = np.hypot(rows[near[0]] - y, columns[:, near[1]] - x - shift)
            light[near] += (
                10
                * 50**power
                * (4 / fwhm) ** 2
                * (1 + 0.88 * (radius / fwhm) ** 2) ** -3.5
            )
    return light


def nebula_light(side, radius=20, brightness=3.0):
    return ndimage.gaussian_filter(brightness * (distances(side) < radius), 1.5)


def sky(bands="grizy", side=120, light=None, *, scale=0.25, coord=RING, seed=1):
    """An image with unit noise; by default, of a nebula among stars."""
    if light is None:
        light = star_light(side) + nebula_light(side)
    rng = np.random.default_rng(seed)
    return ImageResource(
        {band: light + rng.normal(size=(side, side)) for band in bands},
        wcs=ImageResource.sky_grid(coord, scale * u.arcsec, (side, side)),
    )


def hdu(data, wcs=None, **cards):
    result = fits.PrimaryHDU(data, wcs and wcs.to_header())
    result.header.update(cards)
    return result


def as_bytes(hdus):
    hdus.writeto(stream := io.BytesIO())
    return stream.getvalue()


def hips_reply(request):
    query = request.query
    side = int(query["width"])
    coord = SkyCoord(float(query["ra"]), float(query["dec"]), unit="deg")
    image = sky("x", side, scale=3600 * float(query["fov"]) / side, coord=coord)
    return as_bytes(hdu(image["x"], image.wcs))
