"""Series in tables, arrays and lightkurve's objects."""

import re
from typing import Any

import numpy as np
from astropy.io import fits

from astrosift import SourceError

from ._columns import Options, SeriesColumn, find
from ._fits import array_columns, from_hdus
from ._series import to_series
from ._stitch import Series, stitch
from ._units import described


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
        return to_series(
            [SeriesColumn.of(one, data[one]) for one in names], options, {}
        )
    if isinstance(data, np.ndarray) and data.ndim == 2 and min(data.shape) in (2, 3):
        return to_series(array_columns(data, {}), options, {})
    raise SourceError(
        f"a {type(data).__name__} is not a spectrum or light curve; give a table, a "
        "lightkurve light curve or periodogram, or an array of two columns"
    )


def _from_table(table: Any, options: Options) -> Series:
    columns, comments = described(
        [
            SeriesColumn.of(re.sub(r"^col\d+$", "", one), table[one])
            for one in table.colnames
        ],
        list(map(str, table.meta.get("comments", ()))),
    )
    header = {str(key).upper(): value for key, value in table.meta.items()}
    series = to_series(columns, options, header, comments)
    return series.replace(cards=_cards(table.meta))


def _from_periodogram(data: Any, options: Options) -> Series:
    columns = [
        SeriesColumn.of(name, getattr(data, name)) for name in ("frequency", "power")
    ]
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
    columns = [
        SeriesColumn.of(str(name), cells.to_numpy()) for name, cells in frame.items()
    ]
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        has_axis = find(columns, "frequency") or find(columns, "time")
        if level.name or (level.dtype.kind in "fmM" and not has_axis):
            columns.insert(0, SeriesColumn.of(str(level.name or ""), level.to_numpy()))
    return columns
