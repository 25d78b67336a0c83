"""Grids of pixels on the sky."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np

from ..._base.exceptions import NoDataError, SourceError

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord
    from astropy.wcs import WCS

MAX_PIXEL_ASPECT = 10

Shape = tuple[int, int]


def sky_grid(centre: SkyCoord, pixel_scale: u.Quantity, shape: Shape) -> WCS:
    """Return a tangent-plane WCS with north up and east to the left.

    Parameters
    ----------
    centre : `~astropy.coordinates.SkyCoord`
        The position of the middle of the image.
    pixel_scale : `~astropy.units.Quantity`
        The angular width of a pixel.
    shape : tuple of int
        Height and width, in pixels.
    """
    from astropy.wcs import WCS

    icrs, step = centre.icrs, pixel_scale.to_value(u.deg)
    wcs = WCS(naxis=2)
    wcs.wcs.ctype = "RA---TAN", "DEC--TAN"
    wcs.wcs.radesys = "ICRS"
    wcs.wcs.crval = icrs.ra.deg, icrs.dec.deg
    wcs.wcs.crpix = (shape[1] + 1) / 2, (shape[0] + 1) / 2
    wcs.wcs.cdelt = -step, step
    wcs.array_shape = shape
    wcs.wcs.set()
    return wcs


def locate(coord: SkyCoord, wcs: WCS, shape: Shape) -> tuple[float, float]:
    """Return the pixel at a position, or raise `NoDataError` if it is off the image."""
    from astropy.wcs import NoConvergence

    try:
        with warnings.catch_warnings(action="ignore"):  # of distortions far outside
            x, y = map(float, wcs.world_to_pixel(coord))
    except NoConvergence:
        x = y = np.nan
    inside = -0.5 <= x <= shape[1] - 0.5 and -0.5 <= y <= shape[0] - 0.5
    # Some projections fold the far side of the sky onto the image.
    if not inside or wcs.pixel_to_world(x, y).icrs.separation(coord.icrs) > 1 * u.deg:
        distance = _middle(wcs, shape).separation(coord.icrs).deg
        raise NoDataError(
            f"no overlap: the target is off the image, {distance:.3g} degrees from "
            "its middle",
            cause="off_image",
        )
    return x, y


def scale_of(wcs: WCS) -> u.Quantity:
    """Return the width of a square pixel of the same area."""
    # Every copy of an image asks this, and proj_plane_pixel_area copies the WCS first.
    matrix = (wcs if wcs.naxis == 2 else wcs.celestial).pixel_scale_matrix
    return (np.sqrt(abs(np.linalg.det(matrix))) * u.deg).to(u.arcsec)


def as_fits_wcs(wcs: Any, shape: tuple[int, ...]) -> WCS | None:
    """Return the celestial part of a WCS. One that is not of FITS is approximated."""
    from astropy.coordinates import SkyCoord
    from astropy.wcs import WCS
    from astropy.wcs.utils import fit_wcs_from_points

    if isinstance(wcs, WCS):
        return wcs.celestial if wcs.has_celestial else None
    if wcs is None or wcs.pixel_n_dim != 2:
        return None
    y, x = np.mgrid[0 : shape[-2] - 1 : 9j, 0 : shape[-1] - 1 : 9j].reshape(2, -1)
    points = wcs.pixel_to_world(x, y)
    return fit_wcs_from_points((x, y), points) if isinstance(points, SkyCoord) else None


def same_grid(wcs: WCS | None, other_wcs: WCS | None, shape: Shape) -> bool:
    """Return whether the pixels of two images of one shape coincide, as far as known."""
    if wcs is None or other_wcs is None or wcs is other_wcs:
        return wcs is other_wcs
    x, y = np.array([[0, 0, 1], [0, 1, 0]]) * np.array(shape[::-1])[:, None]
    # The bands of one cutout agree exactly, which shows without the cost of a SkyCoord.
    if np.array_equal(*(one.all_pix2world(x, y, 0) for one in (wcs, other_wcs))):
        return True
    corners = [one.pixel_to_world(x, y).icrs for one in (wcs, other_wcs)]
    return bool(np.all(corners[0].separation(corners[1]) / scale_of(wcs) < 0.02))


def is_north_up(wcs: WCS, shape: Shape) -> bool:
    """Return whether the pixels are square, with north up and east to the left."""
    return np.allclose(_orientation(wcs, shape), np.eye(2), atol=np.radians(1))


def north_up_grid(wcs: WCS, shape: Shape) -> tuple[WCS, Shape]:
    """Return the north-up grid, of the same scale, that just holds an image."""
    steps = _orientation(wcs, shape)
    if not np.isfinite(steps).all() or np.linalg.cond(steps) > MAX_PIXEL_ASPECT:
        raise SourceError(
            "the sky coordinates make the pixels far from square; check that the "
            "header gives the scale of both axes",
            cause="bad_wcs",
        )
    extent = np.abs(steps) @ shape[::-1]
    width, height = np.round(extent).clip(1).astype(int).tolist()
    if width * height > 4 * np.prod(shape):
        raise SourceError(
            "the image is too narrow or too skewed to turn north up", cause="bad_wcs"
        )
    upright = sky_grid(_middle(wcs, shape), scale_of(wcs), (height, width))
    return upright, (height, width)


def regridded(wcs: WCS, shape: Shape, origin: Any = 0, step: Any = 1) -> WCS:
    """Return the WCS of a grid that is cut, resized or mirrored from another.

    Its corner is at ``origin`` and its pixels are ``step`` wide: (x, y), in old pixels.
    """
    from astropy.wcs import Sip

    step = np.broadcast_to(step, 2).astype(float)
    result = wcs.deepcopy()
    result.wcs.crpix = (wcs.wcs.crpix - 0.5 - origin) / step + 0.5
    if wcs.wcs.has_cd() and not wcs.wcs.has_pc():
        result.wcs.cd = wcs.wcs.cd * step
    else:
        result.wcs.pc = wcs.wcs.get_pc() * step
    result.array_shape = shape
    if (sip := wcs.sip) is not None:

        def scaled(terms: np.ndarray | None, axis: int) -> np.ndarray | None:
            if terms is None:
                return None
            p, q = np.indices(terms.shape)
            return terms * step[0] ** p * step[1] ** q / step[axis]

        terms = map(scaled, (sip.a, sip.b, sip.ap, sip.bp), (0, 1, 0, 1))
        result.sip = Sip(*terms, result.wcs.crpix)
    return result


def _middle(wcs: WCS, shape: Shape) -> SkyCoord:
    return wcs.pixel_to_world((shape[1] - 1) / 2, (shape[0] - 1) / 2).icrs


def _orientation(wcs: WCS, shape: Shape) -> np.ndarray:
    """Return the steps west and north, in pixels, made by a step in x and in y."""
    x, y = (shape[1] - 1) / 2, (shape[0] - 1) / 2
    points = wcs.pixel_to_world([x, x + 1, x], [y, y, y + 1]).icrs
    angle = points[0].position_angle(points[1:]).rad
    length = (points[0].separation(points[1:]) / scale_of(wcs)).to_value(u.one)
    return length * np.array([-np.sin(angle), np.cos(angle)])
