"""Whether a band can give the target's size, and which band gives it best."""

from collections.abc import Sequence

import astropy.units as u
import numpy as np
from scipy import ndimage

from ._band import Band
from ._outline import LEVEL, Outline, region_within
from ._photometry import is_saturated

RESOLVED = 1.25
"""How many times wider than a star the target must be."""
MAX_ERROR, MAX_ERROR_IN_GLARE = 0.2, 1 / 3
LEAST_ON_A_PLATE, SPREAD_ON_A_PLATE = 30 * u.arcsec, 1.7
"""DSS2 shows saturated nebulae under 30″ as 1.7 times larger than OpenNGC has them."""


def allowing_for_saturation(band: Band) -> Band:
    """Outline a target whose top is cut off at a larger share of the height left.

    Its true peak is unknown, and far higher: a tenth of the recorded one lies well out
    in the halo. A plate or a picture flattens the light long before it cuts it off.
    """
    if not band.outline or not is_clipped(band, band.outline):
        return band
    if _has_plateau(band, region_within(band.outline.points, band.image.shape)):
        traced = band.traced_at(0.5 if band.is_linear else 0.7)
    else:
        traced = band if band.is_linear else band.traced_at(0.3)
    return traced if traced.outline else band


def why_no_size(band: Band, outline: Outline) -> str:
    """Return why a band that shows the target cannot give its size; empty if it can."""
    major, clipped, scale = (
        outline.shape.major,
        is_clipped(band, outline),
        band.image.pixel_scale,
    )
    if outline.is_cut:
        return "it reaches the edge of the image"
    if clipped and _is_like_a_bright_star(band, outline):
        return "it is saturated, and cannot be told from a bright star"
    if band.profile is None:
        half = outline.widths[0.5]
        if half < 12 and not (outline.widths[0.8] > 0.7 * half and half > 6):
            return "there are no field stars to show that it is resolved"
    else:
        width = band.profile.width_at(outline.level)
        doubt = 2 * outline.errors.major * (outline.level == LEVEL)
        # Two or three stars in a row are long, but nowhere thicker than one.
        is_thick = outline.thickness > RESOLVED * band.fwhm or major > 8 * band.fwhm
        if not is_thick or major < max(RESOLVED * width, width + doubt):
            return "it is unresolved"
    is_broad_glare = outline.level != LEVEL and outline.thickness > 5 * band.fwhm
    is_vague = outline.errors.major > major * (
        MAX_ERROR_IN_GLARE if is_broad_glare else MAX_ERROR
    )
    if clipped and (is_vague or (outline.level == LEVEL and not band.is_linear)):
        return "its edge is lost in the glare of its saturated core"
    if is_vague:
        return "its edge is lost in the noise"
    if band.is_linear:
        return ""
    region = region_within(outline.points, band.image.shape)
    if (
        band.starlight[region].sum()
        > (band.starless[region] - np.median(band.starless)).sum()
    ):
        return "it cannot be told from the glow of a neighbour"
    least = LEAST_ON_A_PLATE * (SPREAD_ON_A_PLATE if clipped else 1)
    # A picture whose stars are sharper than a plate's spreads a nebula less.
    shortest = major - outline.errors.major
    if scale is not None and shortest * scale < least and shortest < 15 * band.fwhm:
        return "it may be under 30″, and a plate or a picture spreads so small a nebula"
    return ""


def is_clipped(band: Band, outline: Outline) -> bool:
    """Return whether the target's peak is higher than the band could record."""
    region = region_within(outline.points, band.image.shape)
    if band.is_linear:
        return is_saturated(band, region)
    if band.image.is_picture and not (band.image[band.name][region] > 0.7).any():
        return False
    # The brightest stars show the level at which a plate or a picture saturates.
    peak, others = band.original[region].max(), band.original[~region].max(initial=0)
    return (
        _has_plateau(band, region)
        if others < 0.9 * peak
        else bool(peak > 0.75 * others)
    )


def _has_plateau(band: Band, region: np.ndarray) -> bool:
    light = band.starless * region
    patches, _ = ndimage.label(light > 0.7 * light.max())
    summit = light[patches == np.bincount(patches[patches > 0], minlength=1).argmax()]
    # For a Gaussian, which has no plateau, this share is 0.4.
    return bool(np.mean(summit > 0.9 * np.percentile(summit, 90)) > 0.5)


def _is_like_a_bright_star(band: Band, outline: Outline) -> bool:
    """Return whether a saturated target is small, or round with a halo, or has four spikes."""
    major, ratio, _ = outline.shape
    has_halo = outline.level >= 0.5 and outline.widths[0.3] > 2.2 * outline.widths[0.8]
    is_small = outline.thickness < 2.7 * band.fwhm and major < 12 * band.fwhm
    # A neighbour may draw the outline aside, but not the widest disk within it.
    depth = ndimage.distance_transform_edt(
        region_within(outline.points, band.image.shape)
    )
    middle = np.argwhere(depth > 0.9 * depth.max()).mean(axis=0) @ [1j, 1]
    turns = np.exp(2j * np.pi * np.arange(180) / 180)
    places = middle + turns[:, None] * outline.thickness * np.linspace(0.7, 1.5, 12)
    values = ndimage.map_coordinates(band.original, [places.imag, places.real], order=1)
    between = np.maximum(np.roll(values, 10, axis=0), np.roll(values, -10, axis=0))
    rays = ndimage.maximum_filter1d(np.median(values - between, axis=1), 5, mode="wrap")
    spikes = rays.reshape(4, -1).min(axis=0).max()
    return (
        is_small or (ratio > 0.8 and has_halo) or spikes > max(0.03 * outline.peak, 0.5)
    )


def clearest(bands: Sequence[Band]) -> tuple[Band, Outline] | None:
    """Return the band that shows the target best. Catalogues' sizes are from Hα."""
    shown = [(band, band.outline) for band in bands if band.outline]
    sized = [pair for pair in shown if not why_no_size(*pair)] or shown
    if not shown:
        return None
    size = np.median([outline.shape.major / band.zoom for band, outline in sized])

    def clarity(pair: tuple[Band, Outline]) -> tuple[bool, float, float]:
        band, outline = pair
        # Remains of stars make an outline uncertain, and unlike the other bands'.
        oddness = abs(np.log(outline.shape.major / band.zoom / size))
        score = min(np.exp(0.5 - oddness), 1) / (0.13 + outline.errors.ratio)
        score *= min(outline.significance, 50) * min(size * band.zoom / band.fwhm, 6)
        favour = 2 if band.name.lower() == "ha" else 1
        return not is_clipped(band, outline), favour * score, outline.significance

    return max(sized, key=clarity)
