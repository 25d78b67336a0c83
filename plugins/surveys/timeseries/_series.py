"""Making a spectrum or a light curve of a table's columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, SpectrumResource

from ._columns import FLUX, FREQUENCY, POWER, STAR, TIME, Column, find, unclaimed
from ._designations import star_named
from ._options import Options, listed
from ._pipelines import with_mission
from ._units import unit_of

Series = LightCurveResource | SpectrumResource

ORIGINS = {"bkjd": 2454833, "btjd": 2457000}
_SQUARED = re.compile(r"(?i)(\^|\*\*|ppm|mag)\W?[2²]|squared")


def to_series(
    columns: Sequence[Column],
    options: Options,
    header: Mapping[str, Any],
    comments: Sequence[str] = (),
) -> Series:
    """Make a resource of the columns, as stated, or by their names or their values."""
    star = _only_star(columns)
    named = {"frequency": FREQUENCY, "power": POWER, "time": TIME, "flux": FLUX}
    stated = {name: options.column(name, columns) for name in named}
    found = {name: stated[name] or find(columns, named[name]) for name in named}
    axes = stated["time"] or found["frequency"] or found["time"]
    if not axes and columns and find(columns[:1], POWER + FLUX):
        found |= {name: stated[name] for name in ("power", "flux")}  # it is a title
    if not axes and len(columns) > 3 and columns[1].name and not any(found.values()):
        raise _unclear("frequency or time", "time", columns)
    axis, *others = [*axes[:1], *unclaimed(columns)] or [None]
    others = [one for one in others if one is not axis]
    if axis is None or len(columns) < 2 or not len(axis.cells):
        raise SourceError("it has no rows of two or more numbers")

    hints = {
        "stated": (
            options.states("frequency", "power"),
            options.states("time", "flux"),
        ),
        "axis": (found["frequency"], found["time"]),
        "unit": (_has_unit(axis, "frequency"), _has_unit(axis, "time")),
        "values": (found["power"], found["flux"]),
    }
    is_spectrum = next((bool(pair[0]) for pair in hints.values() if any(pair)), None)
    values = [
        one for one in found["power" if is_spectrum else "flux"] if one is not axis
    ]
    # By custom the values follow the axis. Any other choice would be a blind guess.
    follows = others[:1] == list(columns[columns.index(axis) + 1 :][:1])
    if not values and (not others or (axes and others[1:] and not follows)):
        raise _unclear(
            "flux, mag or power", "power" if is_spectrum else "flux", columns
        )
    value, *rivals = values or (others if axes else others[:1])
    if is_spectrum is None:
        is_spectrum = _is_power(axis.read(), value.read())

    series: Series
    if is_spectrum:
        series = _spectrum(axis, value, options, comments)
    else:
        series = _light_curve(axis, value, columns, options, header, comments)
        cells = {one.name: one.cells for one in columns}
        series = with_mission(series, cells, header)
        series = series.replace(target=series.target or star)
    if unused := ", ".join(rival.name for rival in rivals[:8] if rival.name):
        return series.with_note(f"the column {value.name} was used, and not {unused}")
    return series


def _unclear(wanted: str, quantity: str, columns: Sequence[Column]) -> SourceError:
    return SourceError(
        f"no column is called {wanted} ({listed(columns)}); name it, as in "
        f"--value {quantity}_column=HEADING",
        cause="unclear_column",
    )


def _only_star(columns: Sequence[Column]) -> str:
    """Return the star that a column names, if one does. Refuse several."""
    for column in find(columns, STAR):
        names = list(
            dict.fromkeys(np.ma.compressed(np.ma.asarray(column.cells)).tolist())
        )
        if 1 < len(names) < len(column.cells) / 10:  # and not a number for each row
            raise SourceError(
                f"it holds {len(names)} stars ({column.name} {names[0]}, {names[1]}); "
                "save each in a file of its own",
                cause="several_stars",
            )
        if len(names) == 1:
            return star_named(f"{column.words.removesuffix('id')} {names[0]}") or ""
    return ""


def _has_unit(axis: Column, quantity: str) -> bool:
    try:
        return unit_of(axis, quantity) is not None
    except SourceError:  # it is the unit of something else
        return False


def _is_power(axis: np.ndarray, values: np.ndarray) -> bool:
    """Return whether values are positive and scatter, or fall, as power does."""
    values = values[np.isfinite(values) & (values != 0)]
    if values.size < 4 or values.min() < 0:
        return False
    lag = min(values.size // 2, 20)
    low, high = np.percentile(values, [2, 98])
    is_smoothed = high > 3 * low and np.ptp(np.diff(axis)) < 0.5 * abs(
        axis[1] - axis[0]
    )
    scatter = np.median(np.abs(np.log(values[lag:] / values[:-lag])))
    return bool(scatter > 0.2 or is_smoothed)


def _spectrum(
    frequency: Column, power: Column, options: Options, comments: Sequence[str]
) -> SpectrumResource:
    x, y = frequency.read(), power.read()
    if x[0] > x[-1]:
        x, y = x[::-1], y[::-1]
    notes: tuple[str, ...] = ()
    unit = options.unit("frequency") or unit_of(frequency, "frequency", comments)
    known = unit is not None
    if not known and 0 < np.max(x, where=np.isfinite(x), initial=0) < 0.03:
        unit, notes = u.Hz, ("the frequencies have no unit; taken as Hz",)
    is_squared = options.unit("power") or _SQUARED.search(f"{power.name} {power.unit}")
    if power.words.startswith("amp") and not is_squared:
        values = y**2 << u.one
    else:
        values = y << (
            options.unit("power") or unit_of(power, "power", comments) or u.one
        )
    return SpectrumResource(x << (unit or u.uHz), values, unit_known=known, notes=notes)


def _light_curve(
    time: Column,
    flux: Column,
    columns: Sequence[Column],
    options: Options,
    header: Mapping[str, Any],
    comments: Sequence[str],
) -> LightCurveResource:
    unit = options.unit("time") or unit_of(time, "time", comments) or u.day
    days = time.read() * unit.to(u.day)
    first = days[np.isfinite(days)][:1]
    label = f"{time.name} {time.unit}".lower()
    if np.all((first > 5e4) & (first < 1e5)):
        days += 2400000.5 if "mjd" in label else 2400000
    elif np.all(first < 5e4):
        origin = next((day for name, day in ORIGINS.items() if name in label), 0)
        days += (header.get("BJDREFI") or origin) + (header.get("BJDREFF") or 0)
    by_name = {
        one.words: one
        for one in columns
        if np.asarray(one.cells[:1]).dtype.kind in "iuf"
    }
    wanted = {"flux_err": f"{flux.words} err", "segment": "segment", "weight": "weight"}
    extras = {
        name: by_name[key].read() for name, key in wanted.items() if key in by_name
    }
    if not 0 <= np.min(weight := extras.get("weight", 0)) <= np.max(weight) <= 1:
        del extras["weight"]  # not ours, but perhaps an inverse variance
    unit = options.unit("flux") or unit_of(flux, "flux", comments) or u.one
    return LightCurveResource(days << u.day, flux.read() << unit, **extras)
