"""Tell from a table's columns whether it is a spectrum or a light curve."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, SpectrumResource

from ._columns import (
    FLUX,
    FREQUENCY,
    POWER,
    QUALITY,
    TIME,
    Column,
    find,
    possible_values,
    without_row_numbers,
)
from ._comments import stated_units
from ._units import (
    Declared,
    find_frequency,
    flux_unit,
    frequency_unit,
    is_unit_of_time,
    plain,
    power_unit,
    time_unit,
)

Series = LightCurveResource | SpectrumResource

# The flags that the missions' handbooks say spoil a point, as lightkurve masks them.
QUALITY_MASKS = {"kepler": 1130799, "k2": 1130799, "tess": 17087}

_SQUARED = re.compile(r"(?i)(\^|\*\*|ppm|mag)\W?2|squared")


def to_series(
    columns: Sequence[Column], header: Mapping[str, Any], comments: Sequence[str] = ()
) -> Series:
    """Make a resource of the columns, by their names or else by their values."""
    frequency, time = find(columns, FREQUENCY), find(columns, TIME)
    columns = without_row_numbers(columns)
    axis = next(iter(frequency or time or columns), None)
    others = [one for one in columns if one is not axis]
    if axis is None or not others:
        raise SourceError("it needs two columns: frequency and power, or time and flux")
    power, flux = find(others, POWER), find(others, FLUX)
    if axis.words and not (frequency or time or power or flux) and len(columns) > 3:
        raise SourceError(f"no column is called frequency or time ({_listed(columns)})")

    has_header = bool(frequency or time)
    is_spectrum = bool(frequency) if has_header else _is_in_frequency(axis)
    if is_spectrum is None and (power or flux):
        is_spectrum = bool(power)
    named = power if is_spectrum else flux
    value, *rivals = named or _unnamed_values(axis, columns, has_header)
    if is_spectrum is None:
        is_spectrum = _is_power(value.read())

    series: Series
    if is_spectrum:
        series = _spectrum(axis, value, comments)
    else:
        series = _light_curve(axis, value, find(columns, QUALITY), header, comments)
    if rivals:
        unused = ", ".join(rival.name for rival in rivals[:8])
        return series.with_note(f"the column {value.name} was used, and not {unused}")
    return series


def _listed(columns: Sequence[Column]) -> str:
    return "it has " + ", ".join(column.name for column in columns[:8])


def _is_in_frequency(axis: Column) -> bool | None:
    """Return whether an unnamed axis is in frequency or in time, if its unit tells."""
    if find_frequency(plain(f"{axis.name} {axis.unit}")):
        return True
    return False if is_unit_of_time(axis.unit) else None


def _unnamed_values(
    axis: Column, columns: Sequence[Column], has_header: bool
) -> list[Column]:
    """Return the column to use when none is called flux or power, then its rivals."""
    if not has_header:  # its names may be the words of a title
        others = [one for one in columns if one is not axis]
        return (possible_values(axis, columns) if others[1:] else others)[:1] or others[
            :1
        ]
    possible = possible_values(axis, columns)
    # By custom the values follow the axis. Any other choice would be a blind guess.
    if len(possible) == 1 or (possible and [axis, possible[0]] == list(columns[:2])):
        return [possible[0], *(one for one in possible[1:] if one.name)]
    raise SourceError(f"no column is called flux, mag or power ({_listed(columns)})")


def _is_power(values: np.ndarray) -> bool:
    """Return whether values are positive and scatter as much as they measure."""
    values = values[np.isfinite(values) & (values != 0)]
    if values.size < 4 or values.min() < 0:
        return False
    lag = min(values.size // 2, 20)
    return bool(np.median(np.abs(np.log(values[lag:] / values[:-lag]))) > 0.2)


def _unit_of(
    column: Column,
    quantity: str,
    parse: Callable[[Declared, str], u.UnitBase | None],
    comments: Sequence[str],
) -> u.UnitBase | None:
    """Return the unit that a column names, or else the one that comments state."""
    if (unit := parse(column.unit, column.name)) is not None:
        return unit
    stated = {parse(text, ""): text for text in stated_units(comments, quantity)}
    stated.pop(None, None)
    if len(stated) > 1:
        raise SourceError(
            f"its comments give the {quantity} in {' and in '.join(stated.values())}"
        )
    return next(iter(stated), None)


def _spectrum(
    frequency: Column, power: Column, comments: Sequence[str]
) -> SpectrumResource:
    x, y = frequency.read(), power.read()
    if x.size > 1 and x[0] > x[-1]:
        x, y = x[::-1], y[::-1]
    notes: tuple[str, ...] = ()
    unit = _unit_of(frequency, "frequency", frequency_unit, comments)
    meta = {"unit_named": unit is not None}
    if unit is None and 0 < np.max(x, where=np.isfinite(x), initial=0) < 0.03:
        unit, notes = u.Hz, ("the frequencies have no unit; taken as Hz",)
    label = plain(f"{power.name} {power.unit}")
    if power.words.startswith("amp") and not _SQUARED.search(label):
        values = y**2 << u.one
    else:
        values = y << (_unit_of(power, "power", power_unit, comments) or u.one)
    return SpectrumResource(x << (unit or u.uHz), values, meta=meta, notes=notes)


def _light_curve(
    time: Column,
    flux: Column,
    quality: Sequence[Column],
    header: Mapping[str, Any],
    comments: Sequence[str],
) -> LightCurveResource:
    days = time.read() * (_unit_of(time, "time", time_unit, comments) or u.day).to(
        u.day
    )
    first = days[np.isfinite(days)][:1]
    if np.all((first > 5e4) & (first < 1e5)):
        days += 2400000.5 if "mjd" in time.words else 2400000
    elif np.all(first < 5e4):
        days += (header.get("BJDREFI") or 0) + (header.get("BJDREFF") or 0)
    mission = str(header.get("TELESCOP") or header.get("MISSION")).lower()
    return LightCurveResource(
        days << u.day,
        flux.read() << (_unit_of(flux, "flux", flux_unit, comments) or u.one),
        quality=np.nan_to_num(quality[0].read()).astype(np.int64) if quality else None,
        meta={
            "quality_mask": QUALITY_MASKS.get(mission, -1),
            "target": str(header.get("OBJECT") or ""),
        },
    )
