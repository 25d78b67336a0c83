"""What the headers of particular surveys and programs imply.

Each function changes the header into the cards that the core reads, and returns the
pixels: ``FILTER``, ``BUNIT``, ``JANSKY`` (the flux of a pixel whose value is 1),
``LINEAR``, ``IMAGEDBY`` (the instrument) and ``READNOTE`` (a note for the results).
"""

import contextlib
import re

import astropy.units as u
import numpy as np
from astropy.io.fits import Header

from astrosift import SourceError, parse_unit

AB_JANSKY = 3631.0
# The flux of magnitude zero: Jarrett et al. (2011), and Cohen et al. (2003).
WISE_JANSKY = {"W1": 309.540, "W2": 171.787, "W3": 31.674, "W4": 8.363}
TWO_MASS_JANSKY = {"J": 1594.0, "H": 1024.0, "K": 666.7}

_PLATE_SOLUTION = re.compile(
    r"CNPIX\d|PPO\d+|AMD[XY]\d+|[XY]PIXELSZ|PLT(RA[HMS]|DEC(SN|[DMS]))"
)
_OTHER_AXES = re.compile(r"C(TYPE|UNIT|RVAL|RPIX|DELT)[3-9]")
# How a card's value begins if it names a survey of plates.
_DSS = re.compile(r"(?im)^(CDS/P/)?(DSS|POSS-?I*|SERC-\w+|Digiti[sz]ed Sky)(?![a-z])")
_SUPERCOSMOS = re.compile(r"(?im)^(SuperCOSMOS|CDS/P/SHS)")
_UNKNOWN = re.compile("(?i)unknown|none|n/a")
_BAYER = re.compile("[RGBCMY]{4,}|VALID")  # MaxIm DL says only that there is one
_PLACEHOLDER = re.compile(r"-?9{2,}(\.9+)?|-3276[78]|.*e\+[23]\d")
# What only images have, and `parse_unit` does not know in lower case.
_UNIT_SPELLINGS = {"mjy ?/ ?sr": "MJy/sr", r"nanomagg\w+": "nmgy", "pixels": "pix"}


def blanks(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Mark as missing the pixels that are filled with a placeholder.

    That is ``BLANK``, -999 or -9999; the least or greatest value, if it is another usual
    one; or the least, if it is repeated and lies further below the sky than noise can.
    """
    if header.get("BITPIX") == 8:  # every byte of a picture is a colour
        return pixels
    low, high = np.fmin.reduce(pixels, axis=None), np.fmax.reduce(pixels, axis=None)
    fills = [one for one in {low, high} if _PLACEHOLDER.fullmatch(f"{one:.7g}")]
    sample = pixels.ravel()[:: pixels.size // 10_000 | 1]
    if (sample := sample[sample > low]).size:
        faint, sky = np.percentile(sample, [1, 50])
        fills += [low] if 0 < 3 * (sky - faint) < sky - low else []  # 7σ, if Gaussian
    fills += [one for one in (-999, -9999) if low < one]
    fills = [v for v in fills if v == low in (-999, -9999) or (pixels == v).sum() > 1]
    if "BLANK" in header:  # which astropy ignores in floats and unsigned integers
        scale = _number(header, "BSCALE") or 1
        fills += [_number(header, "BLANK") * scale + _number(header, "BZERO")]
    for fill in sorted(set(fills)) if low < high else ():
        if (filled := pixels == fill).any():
            pixels[filled] = np.nan
            header.append(("READNOTE", f"pixels of {fill:g} are taken to be missing"))
    return pixels


def colour_camera(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Refuse a raw frame, in which neighbouring pixels see different colours."""
    said = (str(header.get(card)).strip().upper() for card in ("BAYERPAT", "COLORTYP"))
    pattern = next(filter(_BAYER.fullmatch, said), None)
    if pattern and pixels.squeeze().ndim == 2:
        raise SourceError(
            f"it is a raw colour frame (BAYERPAT = {pattern}); debayer it first, or "
            "remove that card if it is one colour already",
            cause="raw_colour",
        )
    return pixels


def panstarrs(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Undo the stretch of a whole skycell, and turn counts into counts per second."""
    if "BSOFTEN" in header and "BOFFSET" in header:
        pixels = 2 * header.pop("BSOFTEN") * np.sinh(0.4 * np.log(10) * pixels)
        pixels += header.pop("BOFFSET")
    zero, seconds = _number(header, "FPA.ZP"), _number(header, "EXPTIME")
    if not zero or seconds <= 0:
        return pixels
    # Stacks hold counts over an exposure that differs by band and by skycell.
    if not header.get("BUNIT"):
        pixels, header["BUNIT"] = pixels / np.float32(seconds), "ct / s"
    is_rate = re.search(r"/ ?s|s-1", str(header["BUNIT"]))
    header["JANSKY"] = AB_JANSKY * 10 ** (-0.4 * zero) / (1 if is_rate else seconds)
    return pixels


def zero_points(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Calibrate an atlas image or a mosaic of WISE or 2MASS, and name WISE's band."""
    jansky_at_zero = None
    if str(header.get("TELESCOP")).strip() == "WISE" and "BAND" in header:
        header["FILTER"] = f"W{str(header['BAND']).lstrip('Ww')}"
        jansky_at_zero = WISE_JANSKY.get(header["FILTER"])
    elif any("2MASS" in str(header.get(card)) for card in ("ORIGIN", "DATASET")):
        band = str(header.get("FILTER", header.get("BAND"))).strip()[:1].upper()
        jansky_at_zero = TWO_MASS_JANSKY.get(band)
    if jansky_at_zero and (zero := _number(header, "MAGZP")):
        header["JANSKY"] = jansky_at_zero * 10 ** (-0.4 * zero)
    return pixels


def instrument(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Name what took the image, and mark scans of plates as not linear."""
    cards = "INSTRUME", "TELESCOP", "FPA.INSTRUMENT", "CAMERA", "DETECTOR", "SURVEY"
    history = "\n".join(map(str, header.get("HISTORY", ())))
    values = [str(header.get(card) or "").strip() for card in cards]
    camera, *others = ("" if _UNKNOWN.fullmatch(one) else one for one in values)
    names = [camera, *re.findall(r"(?m)^From HiPS (\S+)", history), *others]
    is_plate = "EMULSION" in header or camera.lower().startswith("photographic")
    # A camera outranks the name of a survey or a program, such as DSS, in other cards.
    may_be_scan = is_plate or not camera
    said = "\n".join([*names, str(header.get("ORIGIN"))]) if may_be_scan else camera
    plate = header.get("PLATEID")  # a number is a spectrograph's plate
    has_plate = "AMDX1" in header or (isinstance(plate, str) and plate != "")
    if _SUPERCOSMOS.search(said):
        names, is_plate = ["SuperCOSMOS"], True
    elif _DSS.search(said) or (has_plate and may_be_scan):
        names, is_plate = ["DSS2"], True
    if is_plate:
        header["LINEAR"] = False
    header["IMAGEDBY"] = next(filter(None, names), "")
    return pixels


def spellings(header: Header, pixels: np.ndarray) -> np.ndarray:
    """Respell the filter's card and a unit such as ``ELECTRONS/S``; calibrate nanomaggies."""
    for card in {"FPA.FILTER", "WFFBAND"}.intersection(header):  # Pan-STARRS and IPHAS
        header.setdefault("FILTER", header[card])
    text = str(header.get("BUNIT") or "").strip()
    if text and isinstance(u.Unit(text, parse_strict="silent"), u.UnrecognizedUnit):
        spelt = text.lower()
        for spelling, usual in _UNIT_SPELLINGS.items():
            spelt = re.sub(spelling, usual, spelt)
        header["BUNIT"] = str(parse_unit(spelt) or text)
    if text.lower().startswith("mag"):
        header["LINEAR"] = False
    if re.fullmatch(r"nmgy( ?/ ?pix)?|nanomaggy", str(header.get("BUNIT"))):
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
    # wcslib prefers a plate solution to the standard cards, and PC to CD. But cutouts
    # leave the former out of date, and plate solvers the latter.
    stale = set()
    if all(card in header for card in ("CTYPE1", "CRVAL1", "CRPIX1")):
        stale |= set(filter(_PLATE_SOLUTION.fullmatch, header))
    rotation = set(filter(re.compile(r"PC(\d_\d|\d{6})").fullmatch, header))
    if rotation and (_number(header, "CD1_1") or _number(header, "CD1_2")):
        header.append(("READNOTE", "the header has both CD and PC cards; CD is used"))
        stale |= rotation
    for card in stale:
        del header[card]
    return pixels


def _number(header: Header, card: str) -> float:
    """Return a card's finite number, in quotes or not, or else 0."""
    with contextlib.suppress(TypeError, ValueError):
        if np.isfinite(value := float(header.get(card))):
            return value
    return 0.0
