"""The fields of an image, from FITS, `~astropy.nddata.NDData` or an array."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.exceptions import SourceError
from ..._registry.registry import registry
from . import cards as _cards
from .grid import as_fits_wcs

if TYPE_CHECKING:
    from astropy.io import fits

MAX_BANDS = 16
SATURATION_CARDS = "SATURATE", "SATLEVEL"
MASKS = {"MASK", "DQ", "BPM"}
# The power of each kind of extension that is a standard deviation.
UNCERTAINTIES = {
    **dict.fromkeys(
        ["UNCERT", "ERR", "ERROR", "SIGMA", "RMS", "UNC", "NOISE", "StdDevUncertainty"],
        1.0,
    ),
    **dict.fromkeys(["VAR", "VARIANCE", "VarianceUncertainty"], 0.5),
    **dict.fromkeys(["IVAR", "INVVAR", "InverseVariance"], -0.5),
}
# An extension about an image may bear that image's name too, as "R_ERR" does.
_COMPANION = re.compile(rf"(?:(.+)[-_. ])?({'|'.join([*MASKS, *UNCERTAINTIES])})")
_NOT_SKY = re.compile(
    r"WHT|WEIGHT|COVER|FOOTPRINT|PSF|FLAG|QUAL|MASK|BKG|BACKGROUND|MODEL|THUMB|PREVIEW"
    r"|(?<![A-Z])(EXP|SEG|(CON|CTX|SKY|SAMP|TIME|FLAT|DARK|BIAS)(MAP)?$)"
)


def read_hdus(hdus: Any) -> list[dict[str, Any]]:
    """Return the fields for each HDU that holds an image of the sky."""
    hdus = hdus if isinstance(hdus, list | tuple) else [hdus]
    groups, skipped = _sky_images(hdus)
    results: list[dict[str, Any]] = []
    for hdu, companions in groups.items():
        header = _cards.as_header(hdu.header)
        if not hdus[0].size:
            header.extend(_cards.as_header(hdus[0].header), unique=True)
        if skipped:
            header.append((_cards.NOTE, f"not taken for bands: {', '.join(skipped)}"))
        masks = (one.data != 0 for kind, one in companions if kind in MASKS)
        errors = (
            _deviation(one, kind) for kind, one in companions if kind not in MASKS
        )
        fields = _fields(hdu.data, header, next(masks, None), next(errors, None))
        results.append(fields | {"wcs": _cards.celestial_wcs(header)})
    return results


def _sky_images(hdus: Any) -> tuple[dict[Any, list[tuple[str, Any]]], list[str]]:
    """Return each image with its masks and errors, and the names of doubtful ones."""
    groups: dict[Any, list[tuple[str, Any]]] = {}
    for hdu in hdus:
        if not (hdu.is_image and len(hdu.shape) >= 2 and hdu.size):
            continue
        if about := _COMPANION.fullmatch(hdu.name.upper()):
            owners = [one for one in groups if one.name.upper() == about[1]] or [
                *groups
            ]
            if owners and owners[-1].shape == hdu.shape:
                groups[owners[-1]].append((about[2], hdu))
        elif not _NOT_SKY.search(hdu.name.upper()):
            groups[hdu] = []
    if not groups:
        raise SourceError("the FITS data hold no image", cause="not_an_image")
    # Where some extensions say that they show the sky, the others do not.
    sky = [hdu for hdu in groups if _cards.SCIENCE.fullmatch(hdu.name)] or list(groups)
    sky = [hdu for hdu in sky if "CRVAL1" in hdu.header] or sky
    skipped = [hdu.name or "an unnamed extension" for hdu in groups if hdu not in sky]
    return {hdu: groups[hdu] for hdu in sky}, skipped


def read_nddata(ccd: Any) -> dict[str, Any]:
    """Return the fields for `~astropy.nddata.NDData`."""
    from astropy.nddata import StdDevUncertainty

    header, error = _cards.as_header(ccd.meta), ccd.uncertainty
    if ccd.unit is not None:
        header["BUNIT"] = ccd.unit.to_string()
    if error is not None:
        if error.uncertainty_type != "unknown":
            error = error.represent_as(StdDevUncertainty)
        factor = error.unit.to(ccd.unit) if error.unit and ccd.unit else 1
        error = np.broadcast_to(factor * error.array, ccd.data.shape)
    fields = _fields(ccd.data, header, ccd.mask, error)
    return fields | {"wcs": as_fits_wcs(ccd.wcs, ccd.data.shape)}


def _deviation(hdu: Any, kind: str) -> np.ndarray:
    power = UNCERTAINTIES.get(hdu.header.get("UTYPE"), UNCERTAINTIES[kind])
    with np.errstate(divide="ignore", invalid="ignore"):
        return hdu.data.astype(float) ** power


def _fields(data: Any, header: fits.Header, mask: Any, error: Any) -> dict[str, Any]:
    with np.errstate(over="ignore"):
        cube = np.array(data, np.float32, order="C")
    cube[np.isinf(cube)] = np.nan
    if mask is not None:
        cube[np.broadcast_to(mask, cube.shape) != 0] = np.nan
    if _cards.MENDED not in header:
        for card in SATURATION_CARDS:
            if (level := _cards.number(header.get(card)) or 0) > 1:
                cube[cube >= level] = np.nan
        cube, error = _mended(header, cube, error)
    planes = _planes(cube)
    names = _cards.band_names(header, len(planes))
    errors = {} if error is None else dict(zip(names, _planes(error), strict=True))
    return {
        "bands": dict(zip(names, planes, strict=True)),
        "uncertainty": {k: v for k, v in errors.items() if not np.isnan(v).all()},
        "calibration": _cards.read_calibration(header, names),
        "unit": _cards.unit_of(header.get("BUNIT")),
        "cards": _cards.lasting_cards(header),
        "instrument": str(header.get(_cards.INSTRUMENT, "")),
        "notes": tuple(str(c.value) for c in header.cards if c.keyword == _cards.NOTE),
        **_cards.read_target(header),
    }


def _mended(header: fits.Header, cube: np.ndarray, error: Any) -> tuple[Any, Any]:
    """Apply the surveys' conventions, which plugins know. The header changes too."""
    for name in registry().names("header"):
        mend = registry().get("header", name)
        before = None if error is None else header.copy()
        mended = mend(header, cube)
        if error is not None and mended is not cube:
            error = abs(mend(before, cube + error) - mended)
        cube = mended
    return cube, error


def _planes(cube: np.ndarray) -> np.ndarray:
    if cube.ndim == 3 and cube.shape[2] <= 5 and cube.shape[0] > MAX_BANDS:
        cube = np.moveaxis(cube, 2, 0)
    cube = cube.reshape(-1, *cube.shape[-2:])
    if len(cube) > MAX_BANDS:
        raise SourceError(
            f"the cube has {len(cube)} planes; the limit is {MAX_BANDS}",
            cause="too_large",
        )
    return cube
