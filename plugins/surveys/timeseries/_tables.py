"""Series in FITS files, tables and lightkurve's objects."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits

from astrosift import LightCurveResource, SourceError, SpectrumResource, parse_unit

from ._column import Column
from ._columns import find
from ._options import Options
from ._pipelines import read_product
from ._series import Series, to_series
from ._stitch import stitch

_DESCRIPTION = re.compile(r"(?i)\W*col(?:umn)?\s*(\d+)\s*[:=-]\s*(.+)")
_NOTHING_STATED = Options()
_SAVED = "duration", "oversampling", "nyquist", "flattened", "quality_mask"


def from_object(data: Any, options: Options) -> Series:
    """Convert by what an object has, so that lightkurve need not be imported."""
    if isinstance(data, LightCurveResource | SpectrumResource):
        return data
    if hasattr(data, "colnames"):
        return _from_table(data, options)
    if hasattr(data, "iloc"):
        return to_series(_pandas_columns(data), options, {})
    if hasattr(data, "frequency") and hasattr(data, "power"):
        columns = [
            _column(name, getattr(data, name)) for name in ("frequency", "power")
        ]
        flattened = type(data).__name__ == "SNRPeriodogram"
        nyquist = getattr(data, "nyquist", None)
        spectrum = to_series(columns, options, {})
        cards = _cards(getattr(data, "meta", None) or {})
        return spectrum.replace(flattened=flattened, nyquist=nyquist, cards=cards)
    if hasattr(data, "stitch") and len(data):
        return stitch([from_object(curve, options) for curve in data])
    if isinstance(data, fits.HDUList):
        return _from_hdus(data, options)
    if isinstance(data, fits.BinTableHDU | fits.TableHDU | fits.PrimaryHDU):
        return _from_hdus([data], options)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return to_series(
            [_column(one, data[one]) for one in data.dtype.names], options, {}
        )
    if isinstance(data, np.ndarray) and data.ndim == 2 and min(data.shape) in (2, 3):
        return to_series(_array_columns(data, {}), options, {})
    raise SourceError(
        f"a {type(data).__name__} is not a spectrum or light curve; give a table, a "
        "lightkurve light curve or periodogram, or an array of two columns"
    )


def read_fits(content: bytes, options: Options = _NOTHING_STATED) -> Series:
    """Return the series in a FITS file."""
    # Archives' headers break many rules, and a truncated file fails when it is read.
    with (
        warnings.catch_warnings(action="ignore"),
        fits.open(io.BytesIO(content)) as hdus,
    ):
        try:
            return _from_hdus(hdus, options)
        except TypeError:
            raise SourceError("the FITS file is truncated") from None


def _from_hdus(hdus: Any, options: Options) -> Series:
    """Return a pipeline's product, or the first table or image of two or three columns."""
    if not any(astuple(options)) and (product := read_product(hdus)):
        return product
    for hdu in hdus:
        if isinstance(hdu, fits.BinTableHDU | fits.TableHDU):
            columns = [
                Column(one.name, one.unit or "", hdu.data[one.name])
                for one in hdu.columns
            ]
        elif hdu.header.get("NAXIS") == 2 and min(hdu.shape) in (2, 3):
            columns = _array_columns(hdu.data, hdu.header)
        else:
            continue
        header = hdus[0].header.copy(strip=True)
        header.extend(hdu.header.copy(strip=True), update=True)
        comments = list(hdu.header.get("COMMENT", ()))
        series = to_series(columns, options, header, comments)
        series = _with_own_fields(series.replace(cards=header))
        alike = [one for one in hdus if _headings(one) == _headings(hdu) != []]
        note = f"only the first of {len(alike)} like tables in the file was read"
        return series.with_note(note) if len(alike) > 1 else series
    raise SourceError("the FITS file holds no table, so no spectrum or light curve")


def _headings(hdu: Any) -> list[str]:
    return hdu.columns.names if hasattr(hdu, "columns") else []


def _with_own_fields(series: Series) -> Series:
    """Move what `~astrosift.Resource.to_hdulist` saved from the cards to its fields."""
    cards = series.cards or fits.Header()
    saved = {
        key.removeprefix("astrosift "): cards.pop(key)
        for key in [key for key in cards if key.startswith("astrosift ")]
    }
    return series.replace(
        **{k: saved[k] for k in _SAVED if k in saved and hasattr(series, k)}
    )


def _from_table(table: Any, options: Options) -> Series:
    comments = list(map(str, table.meta.get("comments", ())))
    described = filter(None, map(_DESCRIPTION.match, comments))
    names = {f"col{found[1]}": found[2] for found in described}
    columns = [
        _column(names.get(name, re.sub(r"^col\d+$", "", name)), table[name])
        for name in table.colnames
    ]
    units = _listed_units(comments)
    columns[: len(units)] = [
        replace(one, unit=one.unit or unit)
        for one, unit in zip(columns, units, strict=False)
    ]
    header = {str(key).upper(): value for key, value in table.meta.items()}
    others = [line for line in comments if not _DESCRIPTION.match(line)]
    series = to_series(columns, options, header, others)
    return series.replace(cards=_cards(table.meta))


def _listed_units(comments: Sequence[str]) -> list[str]:
    """Return each column's unit from a comment such as ``# Units: c/d, ppm^2``."""
    for comment in comments:
        label, text = re.findall(r"(?i)^\W*?[#%!]*\s*(units?\b\W*)?(.*)", comment)[0]
        cells = (
            re.split(r"\s*[,;|\t]\s*", text)
            if re.search("[,;|\t]", text)
            else text.split()
        )
        cells = [cell.strip("[]()") for cell in cells]
        known = [parse_unit(cell) for cell in cells]
        is_axis = len(cells) > 1 and known[0] and known[0].is_equivalent((u.Hz, u.s))
        if is_axis and (label or (all(known) and len("".join(cells)) > 3)):
            return cells
    return []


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


def _array_columns(array: np.ndarray, header: Any) -> list[Column]:
    """Return the columns of a 2-D array, whichever way round it lies."""
    return [
        Column(
            header.get(f"TTYPE{number}", ""), header.get(f"TUNIT{number}", ""), cells
        )
        for number, cells in enumerate(array.T if len(array) > 3 else array, 1)
    ]


def _pandas_columns(data: Any) -> list[Column]:
    """Return the columns of a pandas table or series, with an index that is its axis."""
    frame = data.to_frame(data.name or "") if data.ndim == 1 else data
    columns = [_column(str(name), cells.to_numpy()) for name, cells in frame.items()]
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        column = _column(str(level.name or ""), level.to_numpy())
        is_axis = level.dtype.kind in "fmM" and not find(columns, "frequency") + find(
            columns, "time"
        )
        if is_axis or column.name:
            columns.insert(0, column)
    return columns


def _column(name: str, cells: Any) -> Column:
    """Return a column of any array, quantity or `~astropy.time.Time`."""
    if hasattr(cells, "jd1") or getattr(getattr(cells, "dtype", None), "kind", "") in (
        "m",
        "M",
    ):
        return Column(name, u.day, cells)
    unit = getattr(cells, "unit", None) or (getattr(cells, "meta", None) or {}).get(
        "unit", ""
    )
    return Column(
        name, str(unit) if isinstance(unit, u.UnrecognizedUnit) else unit, cells
    )
