"""Series in FITS files, tables and lightkurve's objects."""

import io
import warnings
from functools import partial
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits

from astrosift import LightCurveResource, SourceError

from ._columns import FREQUENCY, TIME, Column, find
from ._series import Series, to_series

_CARDS = "TELESCOP", "OBJECT", "ORIGIN", "BJDREFI", "BJDREFF"


def read_fits(content: bytes) -> Series:
    """Return the series in a FITS file."""
    # Archives' headers break many rules, and a truncated file fails when it is read.
    with (
        warnings.catch_warnings(action="ignore"),
        fits.open(io.BytesIO(content)) as hdus,
    ):
        try:
            return from_hdus(hdus)
        except TypeError:
            raise SourceError("the FITS file is truncated") from None


def from_hdus(hdus: Any) -> Series:
    """Return the series in the first table, or in an image of two or three columns."""
    primary = hdus[0].header
    for hdu in hdus:
        if isinstance(hdu, fits.BinTableHDU | fits.TableHDU):
            columns = [
                Column(one.name, one.unit or "", partial(_field, hdu, one.name))
                for one in hdu.columns
            ]
        elif hdu.header.get("NAXIS") == 2 and min(hdu.shape) in (2, 3):
            columns = array_columns(hdu.data, hdu.header)
        else:
            continue
        header = {key: hdu.header.get(key, primary.get(key)) for key in _CARDS}
        series = to_series(columns, header, list(hdu.header.get("COMMENT", ())))
        if header["ORIGIN"] == "CEA & SSI" and isinstance(series, LightCurveResource):
            # KEPSEISMIC marks points as empty (0), measured (1) or inpainted (2).
            if hdus[-1] is hdu:
                return series
            empty = (hdus[-1].data == 0).astype(int)
            return series.replace(quality=empty).with_meta(quality_mask=1)
        return series
    raise SourceError("the FITS file holds no table, so no spectrum or light curve")


def _field(hdu: Any, name: str) -> np.ndarray:
    return _numbers(hdu.data[name], name)


def array_columns(array: np.ndarray, header: Any) -> list[Column]:
    """Return the columns of a 2-D array, whichever way round it lies."""
    return [
        Column(
            header.get(f"TTYPE{number}", ""),
            header.get(f"TUNIT{number}", ""),
            partial(_numbers, values, str(number)),
        )
        for number, values in enumerate(array.T if len(array) > 3 else array, 1)
    ]


def table_columns(table: Any) -> list[Column]:
    """Return the columns of an astropy table or a lightkurve light curve."""
    return [column_of(name, table[name]) for name in table.colnames]


def pandas_columns(data: Any) -> list[Column]:
    """Return the columns of a pandas table or series, with an index that is its axis."""
    frame = data.to_frame(data.name or "") if data.ndim == 1 else data
    columns = [column_of(str(name), values) for name, values in frame.items()]
    if find(columns, FREQUENCY + TIME):
        return columns
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        column = column_of(str(level.name or ""), level)
        if level.dtype.kind in "fmM" or find([column], FREQUENCY + TIME):
            return [column, *columns]
    return columns


def column_of(name: str, values: Any) -> Column:
    """Return a column of any array, quantity or `~astropy.time.Time`."""
    if hasattr(values, "jd1"):
        return Column(name, u.day, lambda: _numbers(values.jd, name))
    if (kind := getattr(getattr(values, "dtype", None), "kind", "")) in ("m", "M"):
        return Column(name, u.day, partial(_days, values, is_date=kind == "M"))
    unit = getattr(values, "unit", None) or ""
    if isinstance(unit, u.UnrecognizedUnit):
        unit = str(unit)
    return Column(name, unit, partial(_numbers, values, name))


def _days(values: Any, *, is_date: bool) -> np.ndarray:
    """Return numpy's or pandas's dates as Julian dates, or their intervals in days."""
    ticks = np.asarray(values, "datetime64[us]" if is_date else "timedelta64[us]")
    if is_date:
        return _days(ticks - np.datetime64("2000-01-01T12"), is_date=False) + 2451545
    return ticks / np.timedelta64(1, "D")


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        numbers = np.array(getattr(values, "unmasked", values), dtype=float)
    except ValueError:
        raise SourceError(f"the column {name} does not hold numbers") from None
    if isinstance(mask := getattr(values, "mask", None), np.ndarray):
        numbers[mask] = np.nan
    if numbers.ndim > 1 and len(numbers) > 1:
        raise SourceError(f"the column {name} holds several values in each row")
    return numbers.ravel()
