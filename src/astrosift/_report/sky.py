"""Pictures of the sky, with what a page needs to mark scale, north and the target."""

from contextlib import suppress
from typing import Any

import astropy.units as u
import numpy as np
from PIL import Image

from .._base.exceptions import SourceError
from .._data.image.resource import ImageResource
from .panels import Panel, data_address, failure

IMAGE_PIXELS = 400
ATTENTION_PIXELS = 48
FINDER_FIELD = 10 * u.arcmin
MISSING = 1, 0, 1
BEYOND_THE_EDGE = 0.25, 0.25, 0.25


def reduced(image: ImageResource) -> ImageResource:
    """Return an image with no more pixels than a page shows."""
    return image.resize(IMAGE_PIXELS) if max(image.shape) > IMAGE_PIXELS else image


def finder_field(image: ImageResource, size: u.Quantity | None) -> ImageResource:
    """Return the part of a survey's image by which to find a target of this size."""
    field = FINDER_FIELD if size is None else max(FINDER_FIELD, 3 * size)
    if image.pixel_scale is not None:
        pixels = round(float(field / image.pixel_scale))
        image = image.cutout(pixels) if pixels < max(image.shape) else image
    return reduced(image)


def outlined(measured: Any) -> tuple[ImageResource, list[list[float]]]:
    """Return the image around a result's ``outline``, and that from its top left corner."""
    points = np.transpose(measured.outline)
    pixels = round(max(2 * np.ptp(points, axis=0).max(), 24))
    corner = np.round((points.min(axis=0) + points.max(axis=0) - pixels) / 2)
    image = reduced(measured.image.cutout(pixels, corner + (pixels - 1) / 2))
    x, y = (points - corner + 0.5).T * image.shape[0] / pixels
    return image, np.column_stack([x, image.shape[0] - y]).round(1).tolist()


def sky_panel(caption: str, image: ImageResource, *, is_finder: bool = False) -> Panel:
    """Return an image's panel. A finder's gaps are filled, since most are bright stars."""
    try:
        colours = (image.filled() if is_finder else image).colours()
        if not is_finder:
            covered = image.coverage
            colours[~covered] = MISSING
            # Centring a picture on its target leaves a margin, which is no flaw.
            colours[~covered.any(axis=1)] = BEYOND_THE_EDGE
            colours[:, ~covered.any(axis=0)] = BEYOND_THE_EDGE
        picture = Image.fromarray(np.uint8(np.round(255 * colours[::-1])))
        return {
            "caption": caption,
            "src": data_address(picture, 80),
            "size": list(picture.size),
            "sky": _geometry(image),
        }
    except Exception as error:
        return failure(caption, error)


def attention_overlay(attention: np.ndarray) -> str:
    """Return a translucent map to lay over an image."""
    overlay = Image.fromarray(glow(attention))
    overlay.thumbnail((ATTENTION_PIXELS, ATTENTION_PIXELS))
    return data_address(overlay, 90)


def glow(attention: np.ndarray) -> np.ndarray:
    """Return RGBA bytes that go from clear, through red, to yellow at the peak."""
    share = np.nan_to_num(attention).astype(float).clip(0)
    share /= share.max() or 1
    channels = np.ones_like(share), share**2, np.zeros_like(share), 0.6 * share**1.5
    return np.round(255 * np.stack(channels, -1)).astype(np.uint8)


def _geometry(image: ImageResource) -> dict[str, Any]:
    """Return what is known of an image, in pixels from its top left corner."""
    if image.pixel_scale is None:
        return {}
    known: dict[str, Any] = {"arcsec": float(image.pixel_scale.to_value(u.arcsec))}
    with suppress(SourceError):  # the target is off the image
        x, y = map(float, image.centre)
        known["target"] = [round(x + 0.5, 2), round(image.shape[0] - y - 0.5, 2)]
    if image.coord is not None:
        target = image.coord.icrs
        known["position"] = [
            round(float(one.deg), 7) for one in (target.ra, target.dec)
        ]
    if image.wcs is not None:
        middle = (np.array(image.shape[::-1]) - 1) / 2
        place = image.wcs.pixel_to_world(*middle).icrs
        ahead = place.directional_offset_by([0, 90] * u.deg, image.pixel_scale)
        steps = (np.transpose(image.wcs.world_to_pixel(ahead)) - middle) * [1, -1]
        steps /= np.hypot(*steps.T)[:, None]
        if np.isfinite(steps).all():
            known["north"], known["east"] = steps.round(3).tolist()
    return known
