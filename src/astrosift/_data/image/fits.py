"""Images to and from FITS and `~astropy.nddata.CCDData`."""

from __future__ import annotations

import warnings
from numbers import Real
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

from ..._base.exceptions import SourceError

if TYPE_CHECKING:
    from astropy.nddata import CCDData, NDData

    from .resource import ImageResource

MAX_BANDS = 16
BAND_CARDS = "FILTER", "FPA.FILTER", "BAND", "FILTNAM1", "WFFBAND", "SURVEY"
SATURATION_CARDS = "SATURATE", "SATLEVEL"
MASK_EXTENSIONS = {"MASK", "DQ"}
COMPANION_EXTENSIONS = MASK_EXTENSIONS | {
    *("UNCERT", "ERR", "ERROR", "SIGMA", "VAR", "VARIANCE", "IVAR", "INVVAR"),
    *("WHT", "WEIGHT", "COVERAGE", "FOOTPRINT", "PSF", "PSFIMAGE", "CON"),
}


def read_hdus(hdus: Any) -> list[dict[str, Any]]:
    """Return the fields of an `ImageResource` for each HDU that holds an image."""
    hdus = hdus if isinstance(hdus, list | tuple) else [hdus]
    images = [hdu for hdu in hdus if hdu.is_image and len(hdu.shape) >= 2 and hdu.size]
    masks = [hdu for hdu in images if hdu.name in MASK_EXTENSIONS]
    images = [hdu for hdu in images if hdu.name not in COMPANION_EXTENSIONS]
    if not images:
        raise SourceError("the FITS data hold no image")
    results, taken = [], set[str]()
    for hdu in images:
        header = hdu.header.copy()
        if not hdus[0].size and len(images) == 1:
            header.extend(hdus[0].header, unique=True)
        mask = None
        if len(images) == len(masks) == 1 and masks[0].shape == hdu.shape:
            mask = masks[0].data != 0
        bands = {}
        for name, plane in _bands(hdu.data, header, mask).items():
            name = f"{name}-{len(taken) + 1}" if name in taken else name
            bands[name] = plane
            taken.add(name)
        unit = u.Unit(str(header.get("BUNIT", "")), parse_strict="silent")
        known = not isinstance(unit, u.UnrecognizedUnit) and unit != u.one
        wcs = _celestial_wcs(header)
        results.append({"bands": bands, "wcs": wcs, "unit": unit if known else None})
    return results


def read_nddata(ccd: NDData) -> dict[str, Any]:
    """Return the fields of an `ImageResource` for CCDData."""
    wcs = ccd.wcs.celestial if getattr(ccd.wcs, "has_celestial", False) else None
    header = {str(key).upper(): value for key, value in ccd.meta.items()}
    return {"bands": _bands(ccd.data, header, ccd.mask), "wcs": wcs, "unit": ccd.unit}


def to_hdulist(image: ImageResource) -> fits.HDUList:
    """Return one HDU that holds every band."""
    header = _header(image)
    if image.wcs is not None:
        header.update(image.wcs.to_header(relax=True))
    if image.unit is not None:
        header["BUNIT"] = image.unit.to_string()
    return fits.HDUList([fits.PrimaryHDU(_plane_or_cube(image), header)])


def to_ccddata(image: ImageResource) -> CCDData:
    """Return CCDData, masked where pixels are missing."""
    from astropy.nddata import CCDData

    data, unit = _plane_or_cube(image), image.unit or u.one
    return CCDData(
        data, mask=np.isnan(data), wcs=image.wcs, unit=unit, meta=_header(image)
    )


def _plane_or_cube(image: ImageResource) -> np.ndarray:
    return image.data[0] if len(image.bands) == 1 else image.data


def _header(image: ImageResource) -> fits.Header:
    header = image.header()
    for number, name in enumerate(image.bands, 1):
        header[f"BAND{number}"] = name.encode("unicode_escape").decode()
    return header


def _bands(data: np.ndarray, header: Any, mask: Any) -> dict[str, np.ndarray]:
    """Return the planes by name, with NaN for masked and saturated pixels."""
    cube = np.array(data, np.float32)
    if mask is not None:
        cube[mask] = np.nan
    for card in SATURATION_CARDS:
        if isinstance(level := header.get(card), Real) and float(level) > 1:
            cube[cube >= float(level)] = np.nan
    if "BSOFTEN" in header and "BOFFSET" in header:  # a whole Pan-STARRS skycell
        cube = 2 * header["BSOFTEN"] * np.sinh(0.4 * np.log(10) * cube)
        cube += header["BOFFSET"]
    if cube.ndim == 3 and cube.shape[2] <= 5 and cube.shape[0] > MAX_BANDS:
        cube = np.moveaxis(cube, 2, 0)
    cube = cube.reshape(-1, *cube.shape[-2:])
    if len(cube) > MAX_BANDS:
        raise SourceError(f"the cube has {len(cube)} planes; the limit is {MAX_BANDS}")
    return dict(zip(_band_names(header, len(cube)), cube, strict=True))


def _band_names(header: Any, count: int) -> list[str]:
    for stem in "BAND", "FILTER", "FILT":
        for first in 1, 0:
            names = [header.get(f"{stem}{first + i}") for i in range(count)]
            if all(names) and len(set(names)) == count:
                return [str(name).strip() for name in names]
    if count > 1:
        for card in "BANDS", "FILTERS", "FILTER":
            listed = str(header.get(card, "")).replace(",", " ").split()
            names = list(listed[0]) if len(listed) == 1 else listed
            if len(names) == len(set(names)) == count:
                return names
        return [f"plane{number + 1}" for number in range(count)]
    if str(header.get("TELESCOP")).strip() == "WISE" and "BAND" in header:
        return [f"W{header['BAND']}"]
    names = [str(header.get(card, "")).strip() for card in (*BAND_CARDS, "EXTNAME")]
    generic = "", "PRIMARY", "SCI", "IMAGE", "DATA", "COMPRESSED_IMAGE"
    # An extension's own name comes first: its header may be a copy of another band's.
    names = [name for name in (names[-1], *names) if name.upper() not in generic]
    return names[:1] or ["plane1"]


def _celestial_wcs(header: fits.Header) -> WCS | None:
    # Survey headers are full of obsolete cards, which astropy mends with a warning.
    with warnings.catch_warnings(action="ignore"):
        try:
            wcs = WCS(header, naxis=2 if "A_ORDER" in header else None)
            if not wcs.has_celestial:
                return None
            wcs = wcs.celestial
            np.asarray_chkfinite([wcs.wcs.crval, *wcs.pixel_scale_matrix])
            wcs.pixel_to_world(0, 0).icrs  # noqa: B018
        except (ValueError, AttributeError, MemoryError) as error:  # wcslib raises all
            reason = str(error).strip().splitlines()[-1]
            raise SourceError(f"the sky coordinates are invalid: {reason}") from error
    return wcs
