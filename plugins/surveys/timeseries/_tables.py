"""Series in tables, arrays, FITS files and lightkurve's objects."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from itertools import pairwise
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits

from astrosift import LightCurveResource, SourceError, SpectrumResource, parse_unit

from ._columns import (
    Columns,
    Options,
    SeriesColumn,
    choose,
    described,
    errors_of,
    find,
    unit_of,
)
from ._designations import only_star
from ._pipelines import full_dates, joined_header, read_product, with_mission
from ._stitch import Series, stitch

_NOTHING_STATED = Options()
_SAVED = "duration", "oversampling", "nyquist", "flattened", "parseval", "quality_mask"

_SQUARED = re.compile(r"(\^|\*|ppm|mag)\W?[2²]|square")


def from_object(data: Any, options: Options) -> Series:
    """Convert by what an object has, so that lightkurve need not be imported."""
    if isinstance(data, Series):
        return data
    if hasattr(data, "colnames"):
        return _from_table(data, options)
    if hasattr(data, "iloc"):
        return to_series(_pandas_columns(data), options, {})
    if hasattr(data, "frequency") and hasattr(data, "power"):
        return _from_periodogram(data, options)
    if hasattr(data, "stitch") and len(data):
        return stitch([from_object(curve, options) for curve in data])
    if isinstance(data, fits.HDUList):
        return from_hdus(data, options)
    if isinstance(data, fits.BinTableHDU | fits.TableHDU | fits.PrimaryHDU):
        return from_hdus([data], options)
    if isinstance(data, np.ndarray) and (names := data.dtype.names):
        return to_series([SeriesColumn.of(x, data[x]) for x in names], options, {})
    if isinstance(data, np.ndarray) and data.ndim == 2 and min(data.shape) in (2, 3):
        return to_series(array_columns(data, {}), options, {})
    raise SourceError(
        f"a {type(data).__name__} is not a spectrum or light curve; give a table, a "
        "lightkurve light curve or periodogram, or an array of two columns"
    )


def _from_table(table: Any, options: Options) -> Series:
    names = {one: re.sub(r"^col\d+$", "", one) for one in table.colnames}
    columns = [SeriesColumn.of(name, table[one]) for one, name in names.items()]
    columns, comments = described(columns, map(str, table.meta.get("comments", ())))
    header = {str(key).upper(): value for key, value in table.meta.items()}
    series = to_series(columns, options, header, comments)
    return series.replace(cards=_cards(table.meta))


def _from_periodogram(data: Any, options: Options) -> Series:
    columns = [SeriesColumn.of(x, getattr(data, x)) for x in ("frequency", "power")]
    return to_series(columns, options, {}).replace(
        flattened=type(data).__name__ == "SNRPeriodogram",
        nyquist=getattr(data, "nyquist", None),
        cards=_cards(getattr(data, "meta", None) or {}),
    )


def _cards(meta: Any) -> fits.Header | None:
    """Return those entries of a table's ``meta`` that came from a FITS header."""
    cards = [
        (key, value)
        for key, value in meta.items()
        if re.fullmatch(r"[A-Z0-9_-]{1,8}", str(key))
        and isinstance(value, str | int | float)
        and re.fullmatch(r"(?!nan$|-?inf$)[ -~]*", str(value))
    ]
    return fits.Header(cards).copy(strip=True) if cards else None


def _pandas_columns(data: Any) -> list[SeriesColumn]:
    """Return the columns of a pandas table or series, with an index that is its axis."""
    frame = data.to_frame(data.name or "") if data.ndim == 1 else data
    columns = [SeriesColumn.of(str(x), cells.to_numpy()) for x, cells in frame.items()]
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        has_axis = find(columns, "frequency") or find(columns, "time")
        if level.name or (level.dtype.kind in "fmM" and not has_axis):
            columns.insert(0, SeriesColumn.of(str(level.name or ""), level.to_numpy()))
    return columns


def read_fits(content: bytes, options: Options = _NOTHING_STATED) -> Series:
    """Return the series in a FITS file."""
    # Archives' headers break many rules, and a truncated file fails when it is read.
    with (
        warnings.catch_warnings(action="ignore"),
        fits.open(io.BytesIO(content)) as hdus,
    ):
        try:
            return from_hdus(hdus, options)
        except TypeError:
            raise SourceError("the FITS file is truncated") from None


def from_hdus(hdus: Any, options: Options) -> Series:
    """Return a pipeline's product, or else the series in tables or narrow images.

    Light curves that follow each other are joined. Of any others, the first is read.
    """
    tables = [hdu for hdu in hdus if hasattr(hdu, "columns") or _is_narrow(hdu)]
    if not tables:
        raise SourceError("the FITS file holds no table, so no spectrum or light curve")
    known = [one for one in tables if sum(map(options.is_known, _headings(one))) > 1]
    product = None if any(astuple(options)) else read_product(hdus)
    # Other pipelines than the missions' own keep their rejected apertures beside the best.
    if product and (len(known) < 2 or getattr(product, "pipeline", "") != "PDC"):
        return product
    first, *others = known or tables[:1]
    series = _from_hdu(hdus[0], first, options)
    if others and all(_headings(one) == _headings(first) for one in others):
        parts = [series, *(_from_hdu(hdus[0], one, options) for one in others)]
        if _follow_each_other(parts):
            return stitch(parts)
    note = f"only the first of {len(known)} tables in the file was read"
    return series.with_note(note) if others else series


def array_columns(array: np.ndarray, header: Any) -> list[SeriesColumn]:
    """Return the columns of a 2-D array, whichever way round it lies."""
    return [
        SeriesColumn(header.get(f"TTYPE{n}", ""), header.get(f"TUNIT{n}", ""), cells)
        for n, cells in enumerate(array.T if len(array) > 3 else array, 1)
    ]


def _from_hdu(primary: Any, hdu: Any, options: Options) -> Series:
    if _headings(hdu):
        units = {one.name: one.unit or "" for one in hdu.columns}
        columns = [SeriesColumn(x, unit, hdu.data[x]) for x, unit in units.items()]
    else:
        columns = array_columns(hdu.data, hdu.header)
    cards = joined_header(primary, hdu)
    series = to_series(columns, options, cards, list(hdu.header.get("COMMENT", ())))
    # `~astrosift.Resource.to_hdulist` saves some fields as cards.
    ours = [key for key in cards if key.startswith("astrosift ")]
    saved = {key.removeprefix("astrosift "): cards.pop(key) for key in ours}
    fields = {x: saved[x] for x in _SAVED if x in saved and hasattr(series, x)}
    return series.replace(cards=cards, **fields)


def _is_narrow(hdu: Any) -> bool:
    return hdu.header.get("NAXIS") == 2 and min(hdu.shape) in (2, 3)


def _headings(hdu: Any) -> list[str]:
    return hdu.columns.names if hasattr(hdu, "columns") else []


def _follow_each_other(parts: list[Series]) -> bool:
    curves = [one for one in parts if isinstance(one, LightCurveResource)]
    times = [one.time.value[one.usable] for one in curves]
    spans = sorted((time.min(), time.max()) for time in times if time.size)
    return len(curves) == len(parts) and all(a[1] < b[0] for a, b in pairwise(spans))


def to_series(
    columns: Columns,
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


def _further_columns(columns: Columns, flux: SeriesColumn) -> dict[str, Any]:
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


def _with_whole_dates(columns: Columns) -> Columns:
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
