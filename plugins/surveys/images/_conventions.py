"""What the headers of particular surveys and programs imply.

Each function changes the header into the cards that the core reads, and returns the
pixels: ``FILTER``, ``BUNIT``, ``JANSKY`` (the flux of a pixel whose value is 1) and
``LINEAR``.
"""

import contextlib
import re
from numbers import Real

import astropy.units as u
import numpy as np
from astropy.io.fits import Header

AB_JANSKY = 3631.0
# The flux of magnitude zero: Jarrett et al. (2011), and Cohen et al. (2003).
WISE_JANSKY = {1: 309.540, 2: 171.787, 3: 31.674, 4: 8.363}
TWO_MASS_JANSKY = {"J": 1594.0, "H": 1024.0, "K": 666.7}

_PLATE_SOLUTION = re.compile(
    r"CNPIX\d|PPO\d+|AMD[XY]\d+|[XY]PIXELSZ|PLT(RA[HMS]|DEC(SN|[DMS]))"
)
_OTHER_AXES = re.compile(r"C(TYPE|UNIT|RVAL|RPIX|DELT)[3-9]")
_PLATE_WORDS = re.compile(
    r"\bDSS|DSS2|POSS|SERC|Digiti[sz]ed Sky|SuperCOSMOS|photographic", re.IGNORECASE
)
_UNIT_SPELLINGS = {
    r"adus?": "adu",
    r"counts?|cts": "ct",
    r"electrons?|e-?": "electron",
    r"dn": "DN",
    r"nanomagg(y|ies)|nmgy": "nmgy",
    r"jy": "Jy",
    r"s|sec|seconds?": "s",
    r"pixels?": "pix",
    r"sr": "sr",
    r"beam": "beam",
}


def panstarrs(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Undo the stretch of a whole skycell, and turn counts into counts per second."""
    if "BSOFTEN" in header and "BOFFSET" in header:
        pixels = 2 * header.pop("BSOFTEN") * np.sinh(0.4 * np.log(10) * pixels)
        pixels += header.pop("BOFFSET")
    if "FPA.FILTER" in header:
        header.setdefault("FILTER", header["FPA.FILTER"])
    zero, seconds = _number(header, "FPA.ZP"), _number(header, "EXPTIME")
    if not zero or seconds <= 0:
        return pixels
    # Stacks hold counts over an exposure that differs by band and by skycell.
    if not header.get("BUNIT"):
        pixels, header["BUNIT"] = pixels / np.float32(seconds), "ct / s"
    is_rate = re.search(r"/ ?s|s-1", str(header["BUNIT"]))
    header["JANSKY"] = AB_JANSKY * 10 ** (-0.4 * zero) / (1 if is_rate else seconds)
    return pixels


def wise(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Name the band of an atlas image, and calibrate it."""
    if str(header.get("TELESCOP")).strip() == "WISE" and "BAND" in header:
        header["FILTER"] = f"W{str(header['BAND']).lstrip('Ww')}"
        _calibrate(header, "MAGZP", WISE_JANSKY.get(header["BAND"]))
    return pixels


def two_mass(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Calibrate an atlas image or a mosaic of 2MASS."""
    if any("2MASS" in str(header.get(card)) for card in ("ORIGIN", "DATASET")):
        band = str(header.get("FILTER", header.get("BAND"))).strip()[:1].upper()
        _calibrate(header, "MAGZP", TWO_MASS_JANSKY.get(band))
    return pixels


def isaac_newton(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Name the band of an image from the Wide Field Camera, which took IPHAS."""
    if "WFFBAND" in header:
        header.setdefault("FILTER", header["WFFBAND"])
    return pixels


def plates(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Mark scans of plates as not linear, and drop a plate solution that is not needed.

    wcslib prefers any card of a plate solution to the standard ones. But some cameras
    write such cards for their own ends, and a cutout leaves them out of date.
    """
    described = "SURVEY", "ORIGIN", "INSTRUME", "TELESCOP", "CPYRIGHT", "HISTORY"
    is_plate = any(card in header for card in ("PLATEID", "EMULSION", "AMDX1"))
    if is_plate or any(_PLATE_WORDS.search(str(header.get(c))) for c in described):
        header["LINEAR"] = False
    if all(card in header for card in ("CTYPE1", "CRVAL1", "CRPIX1")):
        for card in set(filter(_PLATE_SOLUTION.fullmatch, header)):
            del header[card]
    return pixels


def spellings(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Respell a unit such as ``ELECTRONS/S``, and calibrate nanomaggies."""
    text = str(header.get("BUNIT") or "").strip()
    if text and isinstance(u.Unit(text, parse_strict="silent"), u.UnrecognizedUnit):
        text = re.sub(r"(?i)mjy ?/ ?sr", "MJy/sr", text)
        header["BUNIT"] = re.sub(r"[A-Za-z]+(-(?!\d))?", _respelt, text)
    if text.lower().startswith("mag"):
        header["LINEAR"] = False
    if re.fullmatch(r"nmgy(/pix)?|nanomaggy", str(header.get("BUNIT"))):
        header["JANSKY"] = 1e-9 * AB_JANSKY
    return pixels


def coordinates(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Mend the slips for which wcslib would refuse or misread good sky coordinates."""
    for card in filter(re.compile(r"C(RVAL|RPIX|DELT|ROTA|D\d_)\d").fullmatch, header):
        if isinstance(header[card], str):
            with contextlib.suppress(ValueError):
                header[card] = float(header[card])
    for card in {"RADESYS", "RADECSYS"}.intersection(header):
        frame = str(header[card]).upper().strip()
        header[card] = {"J2000": "FK5", "B1950": "FK4"}.get(frame, frame)
    for card in {"EQUINOX", "EPOCH"}.intersection(header):
        if year := re.fullmatch(r"[JB]?(\d{4}(\.\d*)?)", str(header[card]).strip()):
            header[card] = float(year[1])
    if ("A_ORDER" in header) != ("B_ORDER" in header):
        header.remove("A_ORDER" if "A_ORDER" in header else "B_ORDER")
    if all(re.match("RA|DEC|[GE]L", str(header.get(f"CTYPE{n}"))) for n in (1, 2)):
        for card in set(filter(_OTHER_AXES.fullmatch, header)):
            del header[card]
    return pixels


def _respelt(word: re.Match) -> str:
    known = (v for k, v in _UNIT_SPELLINGS.items() if re.fullmatch(k, word[0].lower()))
    return next(known, word[0])


def _calibrate(header: Header, card: str, jansky_at_zero: float | None) -> None:
    if jansky_at_zero and (zero := _number(header, card)):
        header["JANSKY"] = jansky_at_zero * 10 ** (-0.4 * zero)


def _number(header: Header, card: str) -> float:
    value = header.get(card)
    return float(value) if isinstance(value, Real) else 0.0
