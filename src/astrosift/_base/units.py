"""Units as people and pipelines spell them."""

import functools
import re
import unicodedata
from typing import Any

import astropy.units as u

from .column_names import split_heading, without_suffix

# These say what the form, frame or system of a value is, and not its unit.
_NO_UNIT = re.compile(
    r"(?i)\b([bj]?(1[89]|20)\d\d(\.\d)?|icrs|fk[45]|decimal|sexagesimal|vega)\b"
    r'|"?\b[hd]+[: ]?m+([: ]?s+)?(\.[sm]+)?\b"?|^-+$|^" *"$|°\W+'
)

# Each is rewritten in turn as astropy spells it. MHz, H, D and S keep their meanings.
_SPELLINGS = {
    r"(u|\\?mu|micro)\W?(hz|hertz)": "uHz",
    r"(?!(?-i:MHz))(m|milli\W?)(hz|hertz)": "mHz",
    "hz|hertz": "Hz",
    r"(?!(?-i:MJy))(m|milli\W?)(jy|jansky)": "mJy",
    "jy|jansky": "Jy",
    "kelvins?": "K",
    r"r\W?(sun|sol|☉|⊙|\\?odot)|solar radi(i|us)": "solRad",
    "cpd|cd": "1/d",
    "c|cyc?|cycles?": "1",
    "per ?cent|pct": "%",
    "ppt|parts per thousand": "1e-3",
    "parts per million": "ppm",
    "per|inverse": "/",
    "secs?|seconds?": "s",
    "mins?|minutes?": "min",
    "hrs?|hours?": "h",
    "days?": "d",
    "yrs?|years?": "yr",
    r"degs?|degrees?|°|\^?\\circ": "deg",
    "mas|milli ?arcsec(ond)?s?": "mas",
    r"\\?arcsec(ond)?s?|asec|\"|''|′′|\^?\\prime ?\\prime": "arcsec",
    r"\\?arcmin(ute)?s?|amin|'|′|\^?\\prime": "arcmin",
    "(m|milli)mags?": "mmag",
    "mags?|magnitudes?": "mag",
    r"(?<![\d.])e\^?-?|electrons?": "electron",
    "cts?|counts?": "ct",
    "adus?|dn": "adu",
}


@functools.lru_cache(maxsize=1024)
def parse_unit(text: str) -> u.UnitBase | None:
    """Return the unit that a text spells, or `None` if it is not one.

    Parameters
    ----------
    text : str
        A unit as astropy writes it, or as people do.

    Examples
    --------
    >>> parse_unit("cycles per day"), parse_unit("e-/s"), parse_unit("furlongs")
    (Unit("1 / d"), Unit("electron / s"), None)
    """
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("−μΜ_", "-uu "))
    text = re.sub(r"\\(math\w\w|text|rm)|[${}]", "", text).replace("\\,", " ").strip()
    for spelling, usual in _SPELLINGS.items():
        text = re.sub(rf"(?i)(?<![a-z])(?:{spelling})(?![a-z])", usual, text)
    ppm = re.match(r"(?i)ppm(?:[\^*]*(2))?", text)  # which astropy knows only as CDS's
    unit = u.Unit(f"1{text[ppm.end() :]}" if ppm else text, parse_strict="silent")
    if isinstance(unit, u.UnrecognizedUnit) or not re.search("[A-Za-z%]", text):
        return None
    if ppm:
        from astropy.units import cds

        return cds.ppm ** int(ppm[1] or 1) * unit
    return unit


def unit_of(column: Any, heading: str) -> Any:
    """Return a column's unit: its own, or that written in or under its heading.

    One that is written but not understood is an `~astropy.units.UnrecognizedUnit`.
    """
    own = getattr(column, "unit", None)
    if own and not isinstance(own, u.UnrecognizedUnit):
        return own
    below = (getattr(column, "meta", None) or {}).get("unit", "")
    brackets = re.split(r"[)\]] *[(\[]", split_heading(without_suffix(heading))[1])
    written = str(own or ""), *brackets, below
    texts = [text for one in written if (text := _NO_UNIT.sub("", one).strip(" ,;/"))]
    known = (unit for unit in map(parse_unit, texts) if unit is not None)
    return next(known, u.UnrecognizedUnit(texts[0]) if texts else None)
