"""Which band shows the target's size, if any does."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ._band import Band
from ._detection import LEVEL
from ._outline import Outline, region_within
from ._photometry import is_saturated
from ._stars import Moffat, box_about

RESOLVED = 1.25
"""How many times wider than a star the target must be."""
MAX_ERROR = 0.2
MAX_ERROR_IN_GLARE = 1 / 3
"""What is allowed instead for a saturated target that is far thicker than a star."""


def allowing_for_saturation(band: Band) -> Band:
    """Outline a target whose top is cut off at a larger share of the height left.

    Its true peak is unknown, and far higher: a tenth of the recorded one lies well out
    in the halo. A plate or a picture flattens the light long before it cuts it off.
    """
    if not band.outline or not is_clipped(band):
        return band
    is_flat = _has_plateau(band, region_within(band.outline.points, band.image.shape))
    if not band.image.calibration_of(band.name).linear:
        traced = band.traced_at(0.7 if is_flat else 0.3)
    else:
        traced = band.traced_at(0.5) if is_flat else band
    return traced if traced.outline else band


def why_no_size(band: Band) -> str:
    """Return why a band that shows the target cannot give its size; empty if it can."""
    outline = band.outline
    assert outline is not None
    if outline.is_cut:
        return "it reaches the edge of the image"
    if band.image.coord is not None and _lies_aside(band, outline):
        return "what is bright there lies beside the target's position"
    if is_clipped(band) and _is_like_a_bright_star(band, outline):
        return "it is saturated, and cannot be told from a bright star"
    if band.profile is None:
        half = outline.widths[0.5]
        is_flat = outline.widths[0.8] > 0.7 * half and half > 6
        if not is_flat and half < 12:
            return "there are no field stars to show that it is resolved"
    elif not _is_resolved(outline, band.profile):
        return "it is unresolved"
    is_linear = band.image.calibration_of(band.name).linear
    is_broad_glare = outline.level != LEVEL and outline.thickness > 5 * band.fwhm
    most = MAX_ERROR_IN_GLARE if is_broad_glare else MAX_ERROR
    is_vague = outline.error > most * outline.shape.major
    if is_clipped(band) and (is_vague or (outline.level == LEVEL and not is_linear)):
        return "its edge is lost in the glare of its saturated core"
    if is_vague:
        return "its edge is lost in the noise"
    if not is_linear and _is_a_neighbours_glow(band, outline):
        return "it cannot be told from the glow of a neighbour"
    return ""


def is_clipped(band: Band) -> bool:
    """Return whether the target's peak is higher than the band could record."""
    assert band.outline is not None
    region = region_within(band.outline.points, band.image.shape)
    if band.image.calibration_of(band.name).linear:
        return is_saturated(band, region)
    if band.image.is_picture and not (band.image[band.name][region] > 0.7).any():
        return False
    # The brightest stars show the level at which a plate or a picture saturates.
    peak, others = band.original[region].max(), band.original[~region].max(initial=0)
    if others < 0.9 * peak:
        return _has_plateau(band, region)
    return bool(peak > 0.75 * others)


def _has_plateau(band: Band, region: np.ndarray) -> bool:
    light = band.starless * region
    patches, _ = ndimage.label(light > 0.7 * light.max())
    summit = light[patches == np.bincount(patches[patches > 0], minlength=1).argmax()]
    # For a Gaussian, which has no plateau, this share is 0.4.
    return bool(np.mean(summit > 0.9 * np.percentile(summit, 90)) > 0.5)


def _lies_aside(band: Band, outline: Outline) -> bool:
    region = region_within(outline.points, band.image.shape)
    return not region[box_about(band.centre[::-1], band.reach, region.shape)].any()


def _is_resolved(outline: Outline, star: Moffat) -> bool:
    major, width = outline.shape.major, star.width_at(outline.level)
    # Two or three stars in a row are long, but nowhere thicker than one.
    is_thick = outline.thickness > RESOLVED * star.fwhm or major > 8 * star.fwhm
    doubt = 2 * outline.error if outline.level == LEVEL else 0
    return is_thick and major > max(RESOLVED * width, width + doubt)


def _is_a_neighbours_glow(band: Band, outline: Outline) -> bool:
    """Return whether an outline may hold only what is left of a star in a picture."""
    region = region_within(outline.points, band.image.shape)
    left = band.starless[region] - np.median(band.starless)
    return bool(band.starlight[region].sum() > left.sum())


def _is_like_a_bright_star(band: Band, outline: Outline) -> bool:
    """Return whether a saturated target is small, or round with a halo or spikes."""
    major, minor, _ = outline.shape
    has_halo = outline.level >= 0.5 and outline.widths[0.3] > 2.2 * outline.widths[0.8]
    is_small = outline.thickness < 2.7 * band.fwhm and major < 12 * band.fwhm
    return is_small or (minor > 0.8 * major and has_halo) or _has_spikes(band, outline)


def _has_spikes(band: Band, outline: Outline) -> bool:
    """Return whether four narrow rays of light stand at right angles around a target."""
    # A neighbour may draw the outline aside, but not the widest disk within it.
    depth = ndimage.distance_transform_edt(
        region_within(outline.points, band.image.shape)
    )
    y, x = np.argwhere(depth > 0.9 * depth.max()).mean(axis=0)
    turns = np.exp(2j * np.pi * np.arange(180) / 180)
    places = x + 1j * y + turns[:, None] * outline.thickness * np.linspace(0.7, 1.5, 12)
    values = ndimage.map_coordinates(band.original, [places.imag, places.real], order=1)
    between = np.maximum(np.roll(values, 10, axis=0), np.roll(values, -10, axis=0))
    excess = np.median(values - between, axis=1).reshape(4, -1)
    return bool(excess.min(axis=0).max() > 0.03 * outline.peak)


def clearest(bands: Sequence[Band]) -> Band:
    """Return the band that shows the target best. Catalogues' sizes are from Hα."""
    sized = [band for band in bands if not why_no_size(band)]
    size = np.median(
        [b.outline.shape.major / b.zoom[0] for b in sized or bands if b.outline]
    )

    def clarity(band: Band) -> tuple[float, ...]:
        assert band.outline is not None
        sharpness = min(size * band.zoom[0] / band.fwhm, 6)
        # Remains of stars make an outline lopsided, and unlike the other bands'.
        favour = (2 if band.name.lower() == "ha" else 1) / (
            1 + 5 * band.outline.lopsidedness
        )
        significance = band.outline.significance
        oddness = abs(np.log(band.outline.shape.major / band.zoom[0] / size))
        x, y = band.outline.points
        glare = ndimage.map_coordinates(band.starlight, [y, x], order=0).mean()
        favour *= min(np.exp(0.5 - oddness), 1) / (1 + 3 * glare / band.outline.peak)
        score = favour * min(significance, 50) * sharpness
        return band in sized, not is_clipped(band), score, significance

    return max(bands, key=clarity)
