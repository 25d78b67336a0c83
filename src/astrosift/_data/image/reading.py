"""The fields of an image, from FITS, `~astropy.nddata.NDData` or an array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.exceptions import SourceError
from ..._registry.registry import registry
from . import cards as _cards
from .grid import as_fits_wcs
from .pixels import as_plane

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
COMPANIONS = {*MASKS, *UNCERTAINTIES, "WHT", "WEIGHT", "COVERAGE", "FOOTPRINT"}
COMPANIONS |= {"PSF", "PSFIMAGE", "CON", "FLAGS", "EXP", "EXPOSURE"}


def read_hdus(hdus: Any) -> list[dict[str, Any]]:
    """Return the fields for each HDU that holds an image."""
    hdus = hdus if isinstance(hdus, list | tuple) else [hdus]
    groups: list[list[Any]] = []  # each image, then the companions that follow it
    for hdu in hdus:
        if hdu.is_image and len(hdu.shape) >= 2 and hdu.size:
            if hdu.name not in COMPANIONS:
                groups.append([hdu])
            elif groups and hdu.shape == groups[-1][0].shape:
                groups[-1].append(hdu)
    if not groups:
        raise SourceError("the FITS data hold no image", cause="not_an_image")
    results, taken = [], list[str]()
    for hdu, *companions in groups:
        header = _cards.as_header(hdu.header)
        if not hdus[0].size and len(groups) == 1:
            header.extend(_cards.as_header(hdus[0].header), unique=True)
        mask = next((one.data != 0 for one in companions if one.name in MASKS), None)
        errors = (_deviation(one) for one in companions if one.name in UNCERTAINTIES)
        fields = _fields(hdu.data, header, mask, next(errors, None), taken)
        results.append(fields | {"wcs": _cards.celestial_wcs(header)})
        taken += fields["bands"]
    return results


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
    fields = _fields(ccd.data, header, ccd.mask, error, [])
    return fields | {"wcs": as_fits_wcs(ccd.wcs, ccd.data.shape)}


def _deviation(hdu: Any) -> np.ndarray:
    power = UNCERTAINTIES.get(hdu.header.get("UTYPE"), UNCERTAINTIES[hdu.name])
    with np.errstate(divide="ignore", invalid="ignore"):
        return hdu.data.astype(float) ** power


def _fields(
    data: Any, header: fits.Header, mask: Any, error: Any, taken: list[str]
) -> dict[str, Any]:
    cube = np.array(as_plane(data))
    if mask is not None:
        cube[np.broadcast_to(mask, cube.shape) != 0] = np.nan
    if _cards.MENDED not in header:
        for card in SATURATION_CARDS:
            if (level := _cards.number(header.get(card)) or 0) > 1:
                cube[cube >= level] = np.nan
        cube, error = _mended(header, cube, error)
    planes = _planes(cube)
    names = [
        f"{name}-{len(taken) + place}" if name in taken else name
        for place, name in enumerate(_cards.band_names(header, len(planes)), 1)
    ]
    errors = {} if error is None else dict(zip(names, _planes(error), strict=True))
    return {
        "bands": dict(zip(names, planes, strict=True)),
        "uncertainty": {k: v for k, v in errors.items() if not np.isnan(v).all()},
        "calibration": _cards.read_calibration(header, names),
        "unit": _cards.unit_of(header.get("BUNIT")),
        "cards": _cards.lasting_cards(header),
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
