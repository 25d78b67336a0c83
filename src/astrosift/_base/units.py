"""Units as people and pipelines spell them."""

import functools
import re
import unicodedata

import astropy.units as u

_SPELLINGS = {
    "uhz muhz microhz microhertz": u.uHz,
    "mhz millihz millihertz": u.mHz,
    "nhz nanohz nanohertz": u.nHz,
    "hz hertz": u.Hz,
    "cpd cd": u.day**-1,
    "1 c cy cyc cycle cycles": u.one,
    "s sec secs second seconds": u.s,
    "min mins minute minutes": u.min,
    "h hr hrs hour hours": u.h,
    "d day days": u.day,
    "yr yrs year years": u.yr,
    "deg degs degree degrees °": u.deg,
    "arcmin arcmins arcminutes amin ' ′": u.arcmin,
    "arcsec arcsecs arcseconds asec \" '' ′′": u.arcsec,
    "rad radian radians": u.rad,
    "ppt partsperthousand": u.Unit(1e-3),
    "% pct percent": u.percent,
    "mag mags magnitude magnitudes": u.mag,
    "mmag mmags millimag": u.mmag,
    "e e- el electron electrons": u.electron,
    "ct cts count counts": u.ct,
    "adu adus dn": u.adu,
}
_WORDS = {word: unit for words, unit in _SPELLINGS.items() for word in words.split()}
_PHRASE = re.compile(r"(?i)(mu|micro|milli|nano)\W(?=[hm])|parts per |per (?=cent)")
_TEX = re.compile(r"\\(math\w\w|text(rm)?|rm|[,; ])|[${}]")
_TERM = re.compile(
    r"(?i)\s*(/|per\b|inverse\b)?\s*(10(?=[-^*])|1e|1\b|e\^?-(?!\d)|[^\W\d]+|[%°'\"′]+)"
    r"(?:[\^*(]*([+-]?\d+)\)?)?[\s.*]*"
)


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
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("_", " ")
    text = _TEX.sub("", re.sub(r"(?i)\\(mu|micro)\s*|μ", "u", text)).strip()
    text = _PHRASE.sub(lambda found: re.sub(r"\W", "", found[0]), text)
    if _TERM.sub("", text) or not text:
        return _from_astropy(text)
    unit = u.one
    for divides, word, power in _TERM.findall(text):
        if (term := _from_word(word)) is None:
            return None
        unit *= term ** (int(power or 1) * (-1 if divides else 1))
    return unit


def _from_word(word: str) -> u.UnitBase | None:
    key = word.lower().replace("^", "")
    if key in ("ppm", "partspermillion"):
        from astropy.units import cds  # slow to import

        return cds.ppm
    if key in ("10", "1e"):
        return u.Unit(10)
    is_case_telling = word in ("MHz", "H", "D", "S", "C")
    return _WORDS[key] if key in _WORDS and not is_case_telling else _from_astropy(word)


def _from_astropy(text: str) -> u.UnitBase | None:
    unit = u.Unit(text, parse_strict="silent") if re.search("[A-Za-z]", text) else None
    return None if isinstance(unit, u.UnrecognizedUnit) else unit
