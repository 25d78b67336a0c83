"""Making a spectrum or a light curve of a table's columns."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, SpectrumResource

from ._column import Column, words_of
from ._columns import choose
from ._designations import only_star
from ._options import Options
from ._pipelines import with_mission
from ._units import unit_of

Series = LightCurveResource | SpectrumResource
ORIGINS = {"bkjd": 2454833, "btjd": 2457000}


def to_series(
    columns: Sequence[Column],
    options: Options,
    header: Mapping[str, Any],
    comments: Sequence[str] = (),
) -> Series:
    """Make a resource of the columns, as stated, or by their names or their values."""

    def unit(column: Column, quantity: str) -> u.UnitBase | None:
        return options.unit(quantity) or unit_of(column, quantity, comments)

    star, columns = only_star(columns), _with_whole_dates(columns)
    axis, (value, *rivals), is_spectrum = choose(columns, options)
    x, y = axis.read(), value.read()
    unused = ", ".join(rival.name for rival in rivals[:8] if rival.name)
    notes = (f"the column {value.name} was used, and not {unused}",) * bool(unused)
    if not (_is_spectrum(axis, x, y) if is_spectrum is None else is_spectrum):
        days = _dates(x * (unit(axis, "time") or u.day).to(u.day), axis, header)
        flux = y << (unit(value, "flux") or u.one)
        more = _further_columns(columns, value)
        curve = LightCurveResource(days << u.day, flux, notes=notes, **more)
        curve = with_mission(curve, {one.name: one.cells for one in columns}, header)
        return curve.replace(target=curve.target or star)

    x, y = (x[::-1], y[::-1]) if x[0] > x[-1] else (x, y)
    named = unit(axis, "frequency")
    is_in_hertz = not named and 0 < np.max(x, where=np.isfinite(x), initial=0) < 0.03
    notes += ("the frequencies have no unit; taken as Hz",) * bool(is_in_hertz)
    is_squared = re.search(
        r"(\^|\*|ppm|mag)\W?[2²]|square", f"{value.name} {value.unit}"
    )
    is_amplitude = value.words[:3] == "amp" and not (is_squared or options.power_unit)
    power = y**2 << u.one if is_amplitude else y << (unit(value, "power") or u.one)
    frequency = x << (named or (u.Hz if is_in_hertz else u.uHz))
    return SpectrumResource(frequency, power, unit_known=bool(named), notes=notes)


def _is_spectrum(axis: Column, x: np.ndarray, y: np.ndarray) -> bool:
    """Tell by the axis's unit, or by whether the values scatter or fall as power does."""
    for quantity in "frequency", "time":
        with suppress(SourceError):  # it is the unit of something else
            if unit_of(axis, quantity):
                return quantity == "frequency"
    y = y[np.isfinite(y) & (y != 0)]
    if y.size < 4 or y.min() < 0:
        return False
    lag, (low, high) = min(y.size // 2, 20), np.percentile(y, [2, 98])
    is_smoothed = high > 3 * low and np.ptp(np.diff(x)) < abs(x[1] - x[0]) / 2
    return bool(is_smoothed or np.median(np.abs(np.log(y[lag:] / y[:-lag]))) > 0.2)


def _dates(days: np.ndarray, time: Column, header: Mapping[str, Any]) -> np.ndarray:
    """Return full Julian dates, where the origin of the times can be known."""
    first, label = days[np.isfinite(days)][:1], f"{time.name} {time.unit}".lower()
    if np.any(first > 5e4):
        return days + (first < 1e5) * (2400000.5 if "mjd" in label else 2400000)
    origin = next((day for name, day in ORIGINS.items() if name in label), 0)
    return days + (header.get("BJDREFI") or origin) + (header.get("BJDREFF") or 0)


def _further_columns(columns: Sequence[Column], flux: Column) -> dict[str, Any]:
    """Return the errors, and the segments and weights that we write ourselves."""
    found: dict[str, Any] = {}
    wanted = [(one.words, one) for one in columns if one.words in ("segment", "weight")]
    for name, column in wanted + [("flux_err", one) for one in _errors(columns, flux)]:
        with suppress(SourceError):
            found.setdefault(name, column.read())
    if not np.all(abs(found.get("weight", 0)) <= 1):
        del found["weight"]  # not ours, but perhaps an inverse variance
    return found


def _errors(columns: Sequence[Column], flux: Column) -> list[Column]:
    """Return the columns that are named as the errors of the flux, in the same unit."""
    name, unit = _name_and_unit(flux)
    word = "(e|err|error|unc|uncertainty|sigma)"
    own = rf"{re.escape(name)} ?{word}|{word} ?{re.escape(name)}"
    following = columns[columns.index(flux) + 1 :][:1]
    return [
        column
        for pattern, among in ((own, columns), (word, following))
        for column in among
        if re.fullmatch(pattern, _name_and_unit(column)[0])
        and _name_and_unit(column)[1] in ("", unit)
    ]


def _name_and_unit(column: Column) -> tuple[str, str]:
    name, beside = re.findall(r"([^(\[]*)[(\[]?([^)\]]*)", column.name)[0]
    return words_of(name), str(column.unit or beside)


def _with_whole_dates(columns: Sequence[Column]) -> Sequence[Column]:
    """Join a column of days, such as 2009-06-21, to the times of day that follow it."""
    for place, (day, hour) in enumerate(pairwise(columns)):
        if not all(isinstance(next(iter(one.cells), 0), str) for one in (day, hour)):
            continue
        first = f"{day.cells[0]} {hour.cells[0]}"
        if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d[\d:.Z]*", first):
            dates = np.array(list(map("{}T{}".format, day.cells, hour.cells)))
            joined = Column(day.name, u.day, dates)
            return [*columns[:place], joined, *columns[place + 2 :]]
    return columns
