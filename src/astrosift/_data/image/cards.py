"""An image's fields from FITS or `~astropy.nddata.NDData`, and as cards of a header."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np

from ..._base.exceptions import SourceError
from ..._registry.registry import registry
from .calibration import Calibration
from .grid import as_fits_wcs

if TYPE_CHECKING:
    from astropy.io import fits
    from astropy.wcs import WCS

MAX_BANDS = 16
SATURATION_CARDS = "SATURATE", "SATLEVEL"
MASKS = {"MASK", "DQ", "BPM"}
# The power of each kind of extension that is a standard deviation.
UNCERTAINTIES = {
    **dict.fromkeys(["UNCERT", "ERR", "ERROR", "SIGMA", "RMS", "UNC", "NOISE"], 1.0),
    "StdDevUncertainty": 1.0,
    **dict.fromkeys(["VAR", "VARIANCE", "VarianceUncertainty"], 0.5),
    **dict.fromkeys(["IVAR", "INVVAR", "InverseVariance"], -0.5),
}
# An extension about an image may bear that image's name too, as "R_ERR" does.
_COMPANION = re.compile(rf"(?:(.+)[-_. ])?({'|'.join([*MASKS, *UNCERTAINTIES])})")
_NOT_SKY = re.compile(
    r"WHT|WEIGHT|COVER|FOOTPRINT|PSF|FLAG|QUAL|MASK|BKG|BACKGROUND|MODEL|THUMB|PREVIEW"
    r"|(?<![A-Z])(EXP|SEG|(CON|CTX|SKY|SAMP|TIME|FLAT|DARK|BIAS)(MAP)?$)"
)

# In order. An extension's own name counts because its header may be another band's.
BAND_CARDS = "BAND1", "EXTNAME", "FILTER", "BAND", "FILTNAM1", "FILTER1", "FILTER2"
SCIENCE = re.compile(r"(SCI(ENCE)?|IM(AGE)?|DATA|FLUX|CCD|CHIP|EXTENSION)[\W_]*\d*")
"""The names by which an extension says that it is the file's image of the sky."""
INSTRUMENT, NOTE = "IMAGEDBY", "READNOTE"
MENDED = "MENDED"
"""Marks our own files, to which a survey's conventions must not be applied twice."""

TARGET = {"target_ra": "deg", "target_dec": "deg"}
TARGET |= {"target_size": "arcsec", "pixel_scale": "arcsec"}

_NO_BAND = re.compile(
    rf"(?i)|NONE|N/A|UNKNOWN|PRIMARY|COMPRESSED_IMAGE|CLEAR\d\w*|{SCIENCE.pattern}"
)
# Cards that become fields of the image, and would go stale as it is cut or resampled.
_REWRITTEN = re.compile(
    r"(C(TYPE|RVAL|RPIX|DELT|UNIT|ROTA|NAME|RDER|SYER)\d|(CD|PC|PV|PS)\d+_\d+)[A-Z]?"
    r"|(WCSAXES|WCSNAME|L(ON|AT)POLE|RADESYS|EQUINOX)[A-Z]?|RADECSYS|EPOCH|LONGPOLE"
    r"|(CD|PC)\d{6}|[AB]P?_(ORDER|DMAX|\d+_\d+)|C[PQ](DIS|ERR)\d|D2IM.*|D[PQ]\d.*"
    r"|WAT\d_\d+|WCSDIM|LT[VM]\d.*|CNPIX\d|PPO\d+|AMD[XY]\d+|[XY]PIXELSZ"
    r"|PLT(RA[HMS]|DEC(SN|[DMS]))|BLANK|CHECKSUM|DATASUM|DATAM(IN|AX)|EXTNAME"
    r"|(BUNIT|JANSKY|PIXRATIO|LINEAR)\d*|BAND\d+|MENDED|target_(ra|dec|size)|pixel_scale"
    rf"|{INSTRUMENT}|{NOTE}"
)


def read_hdus(hdus: Any) -> list[dict[str, Any]]:
    """Return the fields for each HDU that holds an image of the sky."""
    hdus = hdus if isinstance(hdus, list | tuple) else [hdus]
    groups, skipped = _sky_images(hdus)
    results: list[dict[str, Any]] = []
    for hdu, companions in groups.items():
        header = _as_header(hdu.header)
        if not hdus[0].size:
            header.extend(_as_header(hdus[0].header), unique=True)
        if skipped:
            header.append((NOTE, f"not taken for bands: {', '.join(skipped)}"))
        masks = (one.data != 0 for kind, one in companions if kind in MASKS)
        errors = (_deviation(x, kind) for kind, x in companions if kind not in MASKS)
        fields = _fields(hdu.data, header, next(masks, None), next(errors, None))
        results.append(fields | {"wcs": _celestial_wcs(header)})
    return results


def _sky_images(hdus: Any) -> tuple[dict[Any, list[tuple[str, Any]]], list[str]]:
    """Return each image with its masks and errors, and the names of doubtful ones."""
    groups: dict[Any, list[tuple[str, Any]]] = {}
    images = [hdu for hdu in hdus if hdu.is_image and len(hdu.shape) >= 2 and hdu.size]
    for hdu in images:
        if about := _COMPANION.fullmatch(hdu.name.upper()):
            named = [one for one in groups if one.name.upper() == about[1]]
            owners = named or list(groups)
            if owners and owners[-1].shape == hdu.shape:
                groups[owners[-1]].append((about[2], hdu))
        elif not _NOT_SKY.search(hdu.name.upper()):
            groups[hdu] = []
    if not groups:
        others = ", ".join(hdu.name for hdu in images)
        reason = "the FITS data hold no image" + (
            others and f" of the sky, only {others}"
        )
        raise SourceError(reason, cause="not_an_image")
    # Where some extensions say that they show the sky, the others do not.
    sky = [hdu for hdu in groups if SCIENCE.fullmatch(hdu.name)] or list(groups)
    sky = [hdu for hdu in sky if "CRVAL1" in hdu.header] or sky
    skipped = [hdu.name or "an unnamed extension" for hdu in groups if hdu not in sky]
    return {hdu: groups[hdu] for hdu in sky}, skipped


def read_nddata(ccd: Any) -> dict[str, Any]:
    """Return the fields for `~astropy.nddata.NDData`."""
    from astropy.nddata import StdDevUncertainty

    header, error = _as_header(ccd.meta), ccd.uncertainty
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
    if MENDED not in header:
        for card in SATURATION_CARDS:
            if (level := _number(header.get(card)) or 0) > 1:
                cube[cube >= level] = np.nan
        cube, error = _mended(header, cube, error)
    planes = _planes(cube)
    names = _band_names(header, len(planes))
    errors = {} if error is None else dict(zip(names, _planes(error), strict=True))
    return {
        "bands": dict(zip(names, planes, strict=True)),
        "uncertainty": {k: v for k, v in errors.items() if not np.isnan(v).all()},
        "calibration": {x: _calibration(header, n) for n, x in enumerate(names, 1)},
        "unit": _unit(header.get("BUNIT")),
        "cards": _lasting_cards(header),
        "instrument": str(header.get(INSTRUMENT, "")),
        "notes": tuple(str(c.value) for c in header.cards if c.keyword == NOTE),
        **(_target(header) if MENDED in header else {}),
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
        reason = f"the cube has {len(cube)} planes; the limit is {MAX_BANDS}"
        raise SourceError(reason, cause="too_large")
    return cube


def _as_header(entries: Any) -> fits.Header:
    """Return a copy of a header or a dictionary, without what FITS cannot hold."""
    from astropy.io import fits

    is_header = isinstance(entries, fits.Header)
    cards = []
    with warnings.catch_warnings(action="ignore"):
        for entry in entries.copy().cards if is_header else entries.items():
            with contextlib.suppress(fits.VerifyError, ValueError):
                card = entry if is_header else fits.Card(*entry)
                card.verify("silentfix")
                cards.append(card)
    return fits.Header(cards)


def _lasting_cards(header: fits.Header) -> fits.Header:
    """Return the cards that stay true however the image is cut or resampled."""
    kept = (card for card in header.cards if not _REWRITTEN.fullmatch(card.keyword))
    lasting = type(header)(kept)
    lasting.strip()
    return lasting


def shared_cards(headers: Sequence[fits.Header | None]) -> fits.Header | None:
    """Return the cards on which all the headers agree."""
    first, *others = headers
    if first is None or all(other is first for other in others):
        return first
    texts = [{card.image for card in getattr(one, "cards", ())} for one in others]
    shared = set.intersection(*texts)
    return type(first)(card for card in first.cards if card.image in shared)


def _number(value: Any) -> float | None:
    """Return the value of a card if it is a finite number, in quotes or not."""
    try:
        return float(value) if np.isfinite(float(str(value))) else None
    except ValueError:
        return None


def _unit(text: Any) -> u.UnitBase | None:
    """Return the unit that a card names, if astropy knows it."""
    with warnings.catch_warnings(action="ignore"):
        unit = u.Unit(str(text or ""), parse_strict="silent")
    return None if isinstance(unit, u.UnrecognizedUnit) or unit == u.one else unit


def _band_names(header: fits.Header, count: int) -> list[str]:
    """Return the name of each plane."""
    if count == 1:
        said = (str(header.get(card) or "").strip() for card in (*BAND_CARDS, "SURVEY"))
        return [next((name for name in said if not _NO_BAND.fullmatch(name)), "plane1")]
    for stem in "BAND", "FILTER", "FILT":
        for first in 1, 0:
            names = [str(header.get(f"{stem}{first + i}") or "") for i in range(count)]
            if all(names) and len(set(names)) == count:
                return [name.strip() for name in names]
    for card in "BANDS", "FILTERS", "FILTER":
        text = str(header.get(card, ""))
        # "gri" and "Ha,r" are lists; "LPS" and "UV IR cut" are a colour camera's filter.
        if card == "FILTER" and not re.fullmatch(r"(?i)[ubgvrizyjhk ]+|.*,.*", text):
            break
        listed = text.replace(",", " ").split()
        names = list(listed[0]) if len(listed) == 1 else listed
        if len(names) == len(set(names)) == count:
            return names
    return [f"plane{place + 1}" for place in range(count)]


def _calibration(header: fits.Header, place: int) -> Calibration:
    """Return one plane's calibration. A card without a plane's number holds for all."""
    jansky, area, linear = (
        header.get(f"{card}{place}", header.get(card))
        for card in ("JANSKY", "PIXRATIO", "LINEAR")
    )
    return Calibration(
        unit=_unit(header.get(f"BUNIT{place}")),
        jansky=_number(jansky),
        pixel_area=_number(area) or 1.0,
        linear=str(linear).strip().upper() not in ("FALSE", "F", "0"),
    )


def _target(header: fits.Header) -> dict[str, Any]:
    """Return the target's position and size, and the scale, from one of our files."""
    from astropy.coordinates import SkyCoord

    ra, dec, size, scale = (
        None if (value := _number(header.get(card))) is None else value * u.Unit(unit)
        for card, unit in TARGET.items()
    )
    coord = None if ra is None or dec is None else SkyCoord(ra, dec)
    return {"coord": coord, "size": size, "pixel_scale": scale}


def _celestial_wcs(header: fits.Header) -> WCS | None:
    """Return the sky coordinates, or raise `SourceError` if they are invalid."""
    from astropy.wcs import WCS

    # Survey headers are full of obsolete cards, which astropy mends with a warning.
    with warnings.catch_warnings(action="ignore"):
        try:
            wcs = WCS(header, naxis=2 if "A_ORDER" in header else None)
            if not wcs.has_celestial:
                return None
            wcs = wcs.celestial
            if np.array_equal(wcs.pixel_scale_matrix, np.eye(2)):  # wcslib's default
                raise ValueError("they give no pixel scale (CDELT or CD)")
            np.asarray_chkfinite([wcs.wcs.crval, *wcs.pixel_scale_matrix])
            if wcs.wcs.lngtyp not in ("RA", "GLON"):  # astropy takes ELON for RA
                raise ValueError("they are neither equatorial nor Galactic")
            if not hasattr(wcs.pixel_to_world(0, 0), "icrs"):
                raise ValueError(f"the frame '{wcs.wcs.radesys}' is unknown")
        except (ValueError, AttributeError, MemoryError) as error:  # wcslib raises all
            reason = str(error).strip().splitlines()[-1]
            raise SourceError(
                f"the sky coordinates are invalid: {reason}", cause="bad_wcs"
            ) from error
    return wcs
