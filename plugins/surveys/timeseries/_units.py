"""Units as pipelines and people spell them."""

import re
from typing import TypeAlias

import astropy.units as u
from astropy.units import cds

from astrosift import SourceError

# Each takes the unit that the file declares, and all the text about the column.
Declared: TypeAlias = str | u.UnitBase

_FREQUENCIES = {
    r"(u|μ|mu|micro)\W?(hz|hertz)": u.uHz,
    r"(m|milli)\W?(hz|hertz)": u.mHz,
    r"nhz": u.nHz,
    r"hz|hertz|1 ?/ ?s|s\W{0,3}-1": u.Hz,
    r"(1|c|cyc|cycles?) ?(/|per) ?d(ays?)?|per day|cpd|c?d(ay)?\W{0,3}-1": u.day**-1,
}
_TIMES = {"s|secs?|seconds?": u.s, "mins?|minutes?": u.min, "h|hrs?|hours?": u.h}
_FLUXES = {
    "ppm": cds.ppm,
    "ppt": u.Unit(1e-3),
    "percent|%": u.percent,
    "mmag": u.mmag,
    "d?mags?|magnitudes?": u.mag,
    "e-? ?/ ?s|electrons?|counts?": u.electron / u.s,
}


def _search(spellings: dict[str, u.UnitBase], text: str) -> u.UnitBase | None:
    for spelling, unit in spellings.items():
        if re.search(rf"(?<![a-z])({spelling})(?![a-z])", text, re.IGNORECASE):
            return unit
    return None


def frequency_unit(declared: Declared, label: str) -> u.UnitBase | None:
    """Return the unit of frequency, if one is named."""
    if isinstance(declared, u.UnitBase) and declared.is_equivalent(u.Hz):
        return declared
    unit = _search(_FREQUENCIES, label.replace("_", " "))
    if unit is None and isinstance(declared, u.UnitBase) and declared != u.one:
        raise SourceError(
            f"the frequencies are in {declared}, which is not a frequency"
        )
    return unit


def power_unit(declared: Declared, label: str) -> u.UnitBase:
    """Return the unit of a density in ppm² per frequency; any other scale is arbitrary."""
    if isinstance(declared, u.UnitBase):
        return declared
    if density := re.search(r"ppm\W{0,3}2(.+)", label.replace("_", " "), re.IGNORECASE):
        per = frequency_unit("", density[1])
        return u.one if per is None else cds.ppm**2 / per
    return u.one


def time_unit(declared: Declared, label: str) -> u.UnitBase:
    """Return the unit of time: days, unless another is named."""
    if isinstance(declared, u.UnitBase) and declared.is_equivalent(u.s):
        return declared
    return _search(_TIMES, label) or u.day


def flux_unit(declared: Declared, label: str) -> u.UnitBase:
    """Return the unit of flux, or none if it is not named."""
    if isinstance(declared, u.UnitBase) and declared != u.one:
        return declared
    return _search(_FLUXES, label) or u.one
