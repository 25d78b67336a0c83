"""Making a spectrum or a light curve of a table's columns."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, SpectrumResource, parse_unit

from ._columns import Options, SeriesColumn, choose, errors_of
from ._designations import only_star
from ._pipelines import full_dates, with_mission
from ._stitch import Series
from ._units import unit_of

_SQUARED = re.compile(r"(\^|\*|ppm|mag)\W?[2²]|square")


def to_series(
    columns: Sequence[SeriesColumn],
    options: Options,
    header: Mapping[str, Any],
    comments: Sequence[str] = (),
) -> Series:
    """Make a resource of the columns, as stated, or by their names or their values."""

    def unit(column: SeriesColumn, quantity: str) -> u.UnitBase | None:
        stated = parse_unit(getattr(options, f"{quantity}_unit"))
        return stated or unit_of(column, quantity, comments)

    star, columns = only_star(columns), _with_whole_dates(columns)
    axis, (value, *rivals), is_spectrum = choose(columns, options)
    x, y = axis.read(), value.read()
    unused = ", ".join(rival.name for rival in rivals[:8] if rival.name)
    notes = [f"the column {value.name} was used, and not {unused}"] if unused else []
    if is_spectrum is None:
        is_spectrum = _is_spectrum(axis, x, y)
    if not is_spectrum:
        days = x * (unit(axis, "time") or u.day).to(u.day)
        curve = LightCurveResource(
            full_dates(days, header, f"{axis.name} {axis.unit}".lower()) << u.day,
            y << (unit(value, "flux") or u.one),
            notes=tuple(notes),
            time_scale=axis.scale,
            **_further_columns(columns, value),
        )
        curve = with_mission(curve, {one.name: one.cells for one in columns}, header)
        return curve.replace(target=curve.target or star)

    x, y = (x[::-1], y[::-1]) if x[0] > x[-1] else (x, y)
    frequency = x << ((named := unit(axis, "frequency")) or u.uHz)
    if not named and 0 < np.max(x, where=np.isfinite(x), initial=0) < 0.03:
        frequency = x << u.Hz
        notes.append("the frequencies have no unit; taken as Hz")
    is_squared = _SQUARED.search(f"{value.name} {value.unit}") or options.power_unit
    is_amplitude = value.words.startswith("amp") and not is_squared
    power = y**2 << u.one if is_amplitude else y << (unit(value, "power") or u.one)
    return SpectrumResource(
        frequency, power, unit_known=bool(named), notes=tuple(notes)
    )


def _is_spectrum(axis: SeriesColumn, x: np.ndarray, y: np.ndarray) -> bool:
    """Tell by the axis's unit, or by whether the values scatter or fall as power does."""
    for quantity in "frequency", "time":
        with suppress(SourceError):  # it is the unit of something else
            if unit_of(axis, quantity):
                return quantity == "frequency"
    y = y[np.isfinite(y) & (y != 0)]
    if y.size < 4 or y.min() < 0:
        return False

    def change(lag: int) -> float:
        return float(np.median(np.abs(np.log(y[lag:] / y[:-lag]))))

    # A smoothed spectrum falls steadily, where a light curve may jump between quarters.
    low, high = np.percentile(y, [2, 98])
    is_falling = high > 3 * low and change(y.size // 10 + 1) > 0.02
    is_regular = np.ptp(np.diff(x)) < abs(x[1] - x[0]) / 2
    return bool((is_falling and is_regular) or change(min(y.size // 2, 20)) > 0.2)


def _further_columns(
    columns: Sequence[SeriesColumn], flux: SeriesColumn
) -> dict[str, Any]:
    """Return the errors, and the segments and weights that we write ourselves."""
    wanted = {one.words: one for one in columns if one.words in ("segment", "weight")}
    if errors := errors_of(flux, columns):
        wanted["flux_err"] = errors[0]
    found: dict[str, Any] = {}
    for name, column in wanted.items():
        with suppress(SourceError):
            found[name] = column.read()
    if not np.all(abs(found.get("weight", 0)) <= 1):
        del found["weight"]  # not ours, but perhaps an inverse variance
    return found


def _with_whole_dates(columns: Sequence[SeriesColumn]) -> Sequence[SeriesColumn]:
    """Join a column of days, such as 2009-06-21, to the times of day that follow it."""
    for place, (day, hour) in enumerate(pairwise(columns)):
        if not all(isinstance(next(iter(one.cells), 0), str) for one in (day, hour)):
            continue
        first = f"{day.cells[0]} {hour.cells[0]}"
        if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d[\d:.Z]*", first):
            dates = np.array(list(map("{}T{}".format, day.cells, hour.cells)))
            joined = SeriesColumn(day.name, u.day, dates)
            return [*columns[:place], joined, *columns[place + 2 :]]
    return columns
