"""Measuring a nebula, with no model."""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import astropy.units as u
import numpy as np

from astrosift import ImageResource, NoDataError, Step
from astrosift.imaging import NebulaMask

from ._band import Band
from ._detection import LEVEL
from ._fluxes import with_fluxes
from ._nebula import Measured, NebulaMeasurements
from ._outline import region_within
from ._size import allowing_for_saturation, clearest, is_clipped, why_no_size
from ._windows import windows

ROUND = 0.9


@dataclass(frozen=True)
class MeasureNebula(Step):
    """Measure the target's size and shape, and its flux in each band, without stars.

    The diameter is the major axis of the contour at a tenth of the peak. A target that
    is no wider than a star has fluxes but no size. A picture or a photographic plate
    gives a size but no fluxes. Notes say why anything is left out.

    The pixels are returned unchanged, with a `NebulaMeasurements` and a `NebulaMask`.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> image = MeasureNebula()(make_nebula_image("round", seed=1))
    >>> image.meta["diameter_band"], bool(image.meta["ha_excess"] > 0.8)
    ('Ha', True)
    """

    takes = ImageResource
    reports: ClassVar = {
        "diameter": "arcsec",
        "diameter_err": "arcsec",
        "diameter_pixels": "pix",
        "diameter_band": str,
        "axis_ratio": "",
        "position_angle": "deg",
        "ha_excess": "",
        "ha_excess_err": "",
        "flux_*_unit": str,
        "flux_*": "",
        "surface_brightness_*": "",
        "ratio_*": "",
    }

    def apply(self, image: ImageResource) -> ImageResource:
        for window in windows(image):
            bands, notes = _prepare(window.image, window.centre)
            shown = [band for band in bands if band.outline]
            if shown and not _is_cramped(clearest(shown)):
                break
        if not bands:
            cause = "too_small" if image.coverage.any() else "blank_image"
            raise NoDataError("; ".join(notes), cause=cause)
        if not shown:
            raise NoDataError(
                "nothing at the target stands out from the rest of the image",
                cause="not_detected",
            )
        reference = clearest(shown)
        found = _with_size(window.image, reference, notes)
        found = with_fluxes(found, bands, reference, notes)
        points = window.to_image(found.outline)
        values = _columns(found, window.step)
        result = image.with_meta(**values).replace(notes=(*image.notes, *notes))
        mask = NebulaMask(image, region_within(points, image.shape))
        return result.with_result(found).with_result(mask)


def _is_cramped(band: Band) -> bool:
    assert band.outline is not None
    return band.outline.is_cut or band.outline.shape.major > min(band.image.shape) / 2


def _prepare(
    image: ImageResource, centre: tuple[float, float]
) -> tuple[list[Band], list[str]]:
    if image.is_picture:
        image = image.replace(bands={"grey": image.data.mean(axis=0)})
    bands, notes = [], []
    for name in image.bands:
        try:
            bands.append(allowing_for_saturation(Band.of(image, name, centre)))
        except NoDataError as error:
            notes.append(f"{name} is not measured: {error}")
    return bands, notes


def _with_size(
    image: ImageResource, band: Band, notes: list[str]
) -> NebulaMeasurements:
    assert band.outline is not None
    found = NebulaMeasurements(
        image=image,
        band="picture" if image.is_picture else band.name,
        outline=band.to_image(band.outline.points),
    )
    if reason := why_no_size(band):
        notes.append(f"no diameter: {reason}")
        return found
    major, minor, angle = band.outline.shape
    if band.outline.level != LEVEL:
        notes.append(
            "the nebula is saturated, so its edge is put at "
            f"{band.outline.level:.0%} of the recorded height"
        )
    elif is_clipped(band):
        notes.append("the nebula's core may be saturated, and its diameter too large")
    elif band.profile and (blur := band.profile.width_at(LEVEL) / major) > 0.4:
        notes.append(f"the diameter includes the blur: a star is {blur:.0%} as wide")
    pixel = 1 * u.pix / band.zoom[0]
    if band.image.pixel_scale is None:
        notes.append("the diameter is in pixels only: give the column pixel_scale")
    else:
        pixel = band.image.pixel_scale.to(u.arcsec)
    is_round = minor > ROUND * major or major - minor < band.outline.error
    return replace(
        found,
        diameter=Measured(major * pixel, band.outline.error * pixel),
        axis_ratio=minor / major,
        position_angle=None if is_round else _position_angle(found, angle),
    )


def _position_angle(found: NebulaMeasurements, angle: float) -> u.Quantity:
    """Turn an angle from the x axis into one from north, which is up without a WCS."""
    if (wcs := found.image.wcs) is None:
        return (np.degrees(angle) - 90) % 180 * u.deg
    x, y = found.outline.mean(axis=1)
    ends = wcs.pixel_to_world([x, x + np.cos(angle)], [y, y + np.sin(angle)]).icrs
    return ends[0].position_angle(ends[1]).deg % 180 * u.deg


def _columns(found: NebulaMeasurements, step: float) -> dict[str, Any]:
    """Return the values for the results table. A pixel is ``step`` of the user's."""
    values: dict[str, Any] = {}

    def add(name: str, one: Measured) -> str:
        name = re.sub(r"\W+", "_", name, flags=re.ASCII)
        values[name], values[f"{name}_err"] = (float(part.value) for part in one)
        return name

    if found.diameter is not None:
        length, scale = found.diameter.value, found.image.pixel_scale
        if scale is not None:
            values["diameter"], values["diameter_err"] = found.diameter
            length = float(length / scale) * u.pix
        values["diameter_pixels"] = step * length
        values |= {"diameter_band": found.band, "axis_ratio": found.axis_ratio}
    if found.position_angle is not None:
        values["position_angle"] = found.position_angle
    for band, flux in found.flux.items():
        name = add(f"flux_{band}", flux)
        values[f"{name}_unit"] = str(flux.value.unit) or "pixel values"
        if band in found.surface_brightness:
            add(f"surface_brightness_{band}", found.surface_brightness[band])
    for (top, bottom), ratio in found.ratios.items():
        add(f"ratio_{top}_{bottom}", ratio)
    if found.ha_excess is not None:
        add("ha_excess", found.ha_excess)
    return values
