"""Units as pipelines and people spell them."""

import re
import unicodedata
from typing import TypeAlias

import astropy.units as u
from astropy.units import cds

from astrosift import SourceError

# Each function takes the unit that the file declares, and the column's heading.
Declared: TypeAlias = str | u.UnitBase

_TIMES = {
    "s|secs?|seconds?": u.s,
    "mins?|minutes?": u.min,
    "h|hrs?|hours?": u.h,
    "(?-i:Ms)|megaseconds?": u.Ms,
    "ms|milliseconds?": u.ms,
    "ks|ksec": u.ks,
    "d|days?": u.day,
    "yrs?|years?": u.yr,
}
_FREQUENCIES = {
    r"(u|mu|micro)\W?(hz|hertz)": u.uHz,
    r"(m|milli)\W?(hz|hertz)": u.mHz,
    r"(n|nano)\W?(hz|hertz)": u.nHz,
    r"(k|kilo)\W?(hz|hertz)": u.kHz,
    "hz|hertz": u.Hz,
    r"cpd|c ?d(-1)?": u.day**-1,
} | {
    rf"((1|c|cy|cyc|cycles?) ?(/|per)|per|inverse|(?<!\S)/) ?({time})"
    rf"|c?({time})[ ^*(]{{0,3}}-1(?!\d)": unit**-1
    for time, unit in _TIMES.items()
}
_FLUXES = {
    "ppm|parts per million": cds.ppm,
    "ppt|parts per thousand": u.Unit(1e-3),
    "per ?cent|pct|%": u.percent,
    "mmags?|milli-?mag[a-z]*": u.mmag,
    r"micro-?mag[a-z]*|(?<=[(\[])umag": u.Unit(1e-6 * u.mag),
    "(kep|kp|hp|tess|[a-z])?mags?|magnitudes?": u.mag,
    r"el?[-^]* ?(/|per)? ?s(ec)?|e-(?!\w)|electrons?|counts?|cts?": u.electron / u.s,
    "mjy": u.mJy,
    "ujy": u.uJy,
    "njy": u.nJy,
    "jy|janskys?": u.Jy,
    # Only the shape of a flux is used, so these need not be told apart further.
    "adus?|dn": u.adu,
    "ph|photons?": u.ph,
    "w ?/? ?m|watts?|ergs?": u.W / u.m**2,
    "n?mgy|(nano)?magg(y|ies)": u.nanomaggy,
}
_POWER_OF_TEN = r"(?<![\w.])(?:1(?:\.0)?e|10[\^*(]+|10(?=-))([+-]?\d\d?)(?!\d)\)?"
_SOME_FREQUENCY = re.compile(
    r"(?i)hz|hertz|\b(rad|radians?|cycles?|rpm|cps|per|d|days?|s|sec)\b|\b[1c] ?/|[a-z]\W?-1\b"
)
# What stands in brackets after a name without being a unit.
_DESCRIPTIVE = re.compile(
    r"(?i)[\W\d]*$|[fνtxy]$|nu$|a\.? ?u\.?$|n/?a$|.*(jd|julian|date|ed$|centric|less$)"
    r"|(tdb|utc?\b|tt|tai|mid|cent|bin|lin|cyclic|obs|raw|rel|norm|corr|frac|ratio|arb|none"
    r"|null|unit|float|double|real|pdc|sap|kep|k2|kp|tess|qlp|spoc|flux|d?f/f|δf|time)"
)


def plain(text: Declared) -> str:
    """Return text without TeX, superscripts, underscores or Greek mu."""
    text = unicodedata.normalize("NFKC", str(text)).replace("−", "-")
    text = re.sub(r"(?i)\\(mu|micro|upmu|textmu)\s*|μ", "u", text)
    text = re.sub(r"\\(math\w\w|text(rm)?|rm)|[${}]", "", text)
    return " ".join(re.sub(r"_|\\[,; ]|~", " ", text).split())


def _match(
    spellings: dict[str, u.UnitBase], text: str
) -> tuple[re.Match[str], u.UnitBase] | None:
    for spelling, unit in spellings.items() if text.strip() else ():
        pattern = rf"(?:{_POWER_OF_TEN}[ x×*]*)?(?<![a-z])({spelling})(?![a-z])"
        if found := re.search(pattern, text, re.IGNORECASE):
            return found, u.Unit(10.0 ** int(found[1]) * unit) if found[1] else unit
    return None


def _search(
    spellings: dict[str, u.UnitBase], declared: Declared, name: str = ""
) -> u.UnitBase | None:
    found = _match(spellings, plain(declared)) or _match(spellings, plain(name))
    return found[1] if found else None


def _named_unit(declared: Declared, name: str) -> str:
    """Return the text that stands where a unit does, unless it is a description."""
    found = re.search(r"[(\[]([^)\]]*)|\bin (.+)", plain(name))
    text = plain(declared).strip("()[] ") or (found and (found[1] or found[2])) or ""
    is_phrase = " " in text.strip() and not re.search(r"/|\bper\b|-\d", text)
    return "" if is_phrase or _DESCRIPTIVE.match(text) else text


def _not_understood(quantity: str, text: str, known: str) -> SourceError:
    return SourceError(
        f"the unit of {quantity} in {text.strip()!r} is not understood; use {known}"
    )


def find_frequency(text: str) -> re.Match[str] | None:
    """Return where plain text names a known unit of frequency."""
    found = _match(_FREQUENCIES, text)
    return found[0] if found else None


def is_unit_of_value(text: str) -> bool:
    """Return whether text names a unit of flux or power."""
    return _search(_FLUXES, text) is not None


def is_unit_of_time(declared: Declared) -> bool:
    """Return whether a declared unit is one of time."""
    return bool(re.fullmatch("|".join(_TIMES), plain(declared).strip("()[]"), re.I))


def looks_like_unit(text: str, *, of_axis: bool = False) -> bool:
    """Return whether text begins with a unit: any, or one of frequency or time."""
    text = plain(text).lstrip("([")
    kinds = [_FREQUENCIES, _TIMES] if of_axis else [_FREQUENCIES, _TIMES, _FLUXES]
    matches = filter(None, (_match(spellings, text) for spellings in kinds))
    return any(found.start() == 0 for found, _ in matches) or bool(
        re.match(r"(?i)\w*hz\b|rad\b|(1|c|cycles?) ?/", text)
    )


def frequency_unit(declared: Declared, name: str) -> u.UnitBase | None:
    """Return the unit of frequency, if one is named."""
    if isinstance(declared, u.UnitBase) and declared.is_equivalent(u.Hz):
        return declared
    label = plain(f"{name} {declared}")
    if match := _match(_FREQUENCIES, plain(declared)) or _match(_FREQUENCIES, label):
        found, unit = match
        # Any other factor, as in "rad / s" or "Hz x 1e6", would be lost.
        rest = f"{found.string[: found.start()]}@{found.string[found.end() :]}"
        factor = (
            rf"{_POWER_OF_TEN}|\b(rad|radians?|log\d*)\b|[(\[] ?[\d.]+ ?@|@ ?[x×*/] ?\d"
        )
        if not re.search(factor, rest, re.IGNORECASE):
            return unit
    elif not (_named_unit(declared, name) or _SOME_FREQUENCY.search(label)):
        return None
    raise _not_understood("frequency", f"{name} {declared}", "Hz, mHz, uHz or 1/day")


def power_unit(declared: Declared, name: str) -> u.UnitBase | None:
    """Return the unit of a density in ppm² per frequency; any other scale is arbitrary."""
    if isinstance(declared, u.UnitBase):
        return declared
    if density := re.search(r"(?i)ppm\W{0,3}2(.+)", plain(f"{name} {declared}")):
        per = _search(_FREQUENCIES, density[1].strip("/ "))
        return None if per is None else cds.ppm**2 / per
    return None


def time_unit(declared: Declared, name: str) -> u.UnitBase | None:
    """Return the unit of time, if one is named."""
    if isinstance(declared, u.UnitBase) and declared.is_equivalent(u.s):
        return declared
    unit = _search(_TIMES, declared, name)
    if unit is None and re.search("(?i)jd|julian", f"{name} {declared}"):
        return u.day
    if unit is None and _named_unit(declared, name):
        raise _not_understood("time", f"{name} {declared}", "s, min, h or day")
    return unit


def flux_unit(declared: Declared, name: str) -> u.UnitBase | None:
    """Return the unit of flux, if one is named."""
    if isinstance(declared, u.UnitBase) and declared != u.one:
        return declared
    unit = _search(_FLUXES, declared, name)
    if unit is None and (text := _named_unit(declared, name)):
        if scale := re.fullmatch(_POWER_OF_TEN, text):
            return u.Unit(10.0 ** int(scale[1]))
        known = "ppm, ppt, %, mag, mmag, e-/s, Jy or none"
        raise _not_understood("flux", f"{name} {declared}", known)
    return unit
