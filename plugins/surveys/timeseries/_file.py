"""The user's own spectra and light curves, in files, tables and other libraries' objects."""

import io
import re
import warnings
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.time import Time, TimeFromEpoch
from astropy.utils.data import get_readable_fileobj

from astrosift import (
    AstrosiftError,
    LightCurveResource,
    Source,
    SourceError,
    SpectrumResource,
    read_table,
)

from ._columns import Options, SeriesColumn, described, find, to_series
from ._pipelines import ORIGINS, joined_header, read_product
from ._stars import Series, SeriesSurvey, check_names, star_named, stitch
from ._two_stars import check_one_star_throughout

MAX_BYTES = 256 * 2**20
MAX_VALUES = 20_000_000
_OPTIONS = tuple(field.name for field in fields(Options))
_SAVED = "duration", "oversampling", "nyquist", "flattened", "parseval", "quality_mask"
# A mission's own files for one star are the parts of one light curve.
_PART = re.compile(
    r"(kplr\d{9}-\d{13}_[ls]lc|ktwo\d{9}-c\d+_[ls]lc"
    r"|tess\d{13}-s\d{4}-\d{16}-\d{4}-._(fast-)?lc"
    r"|hlsp_(tess-spoc|qlp)_tess_\w+?_(s\d{4}-)?\d{16}\S*lc)\.fits"
)


@dataclass(frozen=True, kw_only=True)
class SeriesFile(Options, SeriesSurvey):
    """A spectrum or light curve in local files or in memory; see `read_series`.

    A source's own catalogue columns of the same names outrank these parameters.

    Parameters
    ----------
    time_column, flux_column, frequency_column, power_column : str or int, optional
        A column's heading, or its number counted from 1.
    time_unit, flux_unit, frequency_unit, power_unit : str, optional
        A column's unit, such as ``"c/d"`` or ``"mmag"``. It outranks the file's.

    Examples
    --------
    >>> import numpy as np
    >>> star = Source("my star", data=np.array([[1, 2, 3, 4], [9, 2, 7, 1]]))
    >>> SeriesFile(frequency_unit="mHz").fetch(star)
    <SpectrumResource 4 bins, 1000 to 4000 µHz>
    """

    columns = _OPTIONS

    def serves(self, source: Source) -> bool:
        return source.has_data

    def fetch(self, source: Source) -> Series:
        stated = {name: one for name in _OPTIONS if (one := source.value(name))}
        try:
            options = replace(self, **stated)
        except ValueError as error:
            raise SourceError(str(error), cause="bad_value") from None
        data = source.files if source.data is None else [source.data]
        return self.identified(_read(data, options))

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        """Join the files that a mission names for one star."""
        groups = defaultdict(list)
        for path in paths:
            star = _PART.match(path.name) and star_named(path.name)
            groups[star or path].append(path)
        return [
            Source(str(key) if len(files) > 1 else files[0].name, files=files)
            for key, files in groups.items()
        ]


def read_series(*data: Any, **options: Any) -> Series:
    """Read a spectrum or a light curve. Several light curves of one star are joined.

    Parameters
    ----------
    *data : path-like or object
        Text, Excel, FITS, ECSV, VOTable or Parquet files, which may be gzipped; or
        tables, HDUs, arrays of two columns, or lightkurve's objects.
    **options
        The columns and units to use, as for `SeriesFile`.

    Returns
    -------
    `~astrosift.LightCurveResource` or `~astrosift.SpectrumResource`

    Raises
    ------
    SourceError
        If the data cannot be read, or are of several stars.

    Examples
    --------
    >>> from astropy.table import Table
    >>> table = Table({"hours": [0, 12, 24, 36], "V": [9.21, 9.23, 9.22, 9.20]})
    >>> read_series(table, time_column="hours", flux_column="V", flux_unit="mag")
    <LightCurveResource 4 points over 1.5 d>
    """
    if not data:
        raise TypeError("read_series needs a file or an object to read.")
    items = [Path(x).expanduser() if isinstance(x, str | PathLike) else x for x in data]
    return _read(items, Options(**options))


def convert(data: Any, kind: type) -> Series | None:
    """Let the steps for light curves and spectra take other libraries' objects."""
    if kind not in (LightCurveResource, SpectrumResource):
        return None
    try:
        return _from_object(data, Options())
    except SourceError as error:
        raise TypeError(f"Expected {kind.__name__}, but {error}.") from None


def _read(items: Sequence[Any], options: Options) -> Series:
    parts = [
        _from_file(one, options)
        if isinstance(one, Path)
        else _from_object(one, options)
        for one in items
    ]
    series = stitch(parts)
    # A light-curve object, ours or lightkurve's, is of one star already.
    is_one_curve = len(items) == 1 and (
        isinstance(items[0], LightCurveResource) or hasattr(items[0], "to_periodogram")
    )
    is_named = all(getattr(one, "target", "") for one in parts)
    if isinstance(series, LightCurveResource) and not (is_one_curve or is_named):
        check_one_star_throughout(series)
    origin = (x.name if isinstance(x, Path) else type(x).__name__ for x in items)
    return series.replace(provenance=series.provenance or tuple(origin))


def _from_file(path: Path, options: Options) -> Series:
    try:
        content = _content(path)
        if content.startswith(b"SIMPLE  ="):
            series = read_fits(content, options)
        else:
            _check_rows(content)
            _check_comments(content)
            _know_lightkurves_times()
            table = read_table(content, options.is_known, as_text=False)
            series = _from_object(table, options)
    except (AstrosiftError, OSError, ValueError, fits.VerifyError) as error:
        cause = error.cause if isinstance(error, SourceError) else SourceError.cause
        raise SourceError(
            f"{path.name} cannot be read: {str(error).strip()}",
            cause="bad_file" if cause == SourceError.cause else cause,
        ) from error
    if isinstance(series, LightCurveResource) and not series.target:
        return series.replace(target=star_named(path.name) or "")
    return series


def _content(path: Path) -> bytes:
    try:
        with get_readable_fileobj(path, encoding="binary") as file:
            content = file.read(MAX_BYTES + 1)
    except (EOFError, zlib.error):
        raise SourceError("it is truncated or damaged") from None
    if len(content) > MAX_BYTES:
        raise SourceError(f"it holds more than {MAX_BYTES // 2**20} MiB")
    if not content:
        raise SourceError("it is empty")
    return content


def _check_rows(content: bytes) -> None:
    """Refuse rows of numbers that are too many, or that stop in the middle of a row."""
    lines = content[-2000:].splitlines()[1:]
    rows = [re.findall(rb"[^\s,;|]+", one) for one in lines if re.match(rb" *\d", one)]
    shapes = [(len(row), len(row[-1])) for row in rows]
    if len(shapes) < 10 or content.startswith((b"PK", b"PAR1")):
        return
    is_long = len(content) > MAX_VALUES
    if is_long and shapes[0][0] * max(map(content.count, b"\n\r")) > MAX_VALUES:
        raise SourceError(f"it has more than {MAX_VALUES:,} values")
    is_open = re.match(rb" *\d", lines[-1]) and content[-1:] not in b"\r\n"
    if is_open and shapes[-1] < min(shapes[:-1]):
        raise SourceError(
            "its last row is short and has no line end, so it looks truncated"
        )


def _check_comments(content: bytes) -> None:
    """Refuse text in which the comments above two sets of rows name different stars."""
    first_row = re.search(rb"(?m)^ *\d", content)
    if not first_row or content.find(b"\n#", first_row.end()) < 0:
        return
    blocks = re.findall(rb"(?m)(?:^#.*\n)+", content)
    named = (star_named(block.decode("latin-1")) for block in blocks)
    check_names(list(dict.fromkeys(filter(None, named))))


def _know_lightkurves_times() -> None:
    """Teach astropy the formats in lightkurve's exports, unless lightkurve has done so."""
    for name in ORIGINS.keys() - Time.FORMATS.keys():
        epoch = {"epoch_val": ORIGINS[name], "epoch_val2": None, "epoch_format": "jd"}
        members = {"name": name, "unit": 1.0, "epoch_scale": "tdb", **epoch}
        type(f"Time{name.upper()}", (TimeFromEpoch,), members)


def _from_object(data: Any, options: Options) -> Series:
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
        return stitch([_from_object(curve, options) for curve in data])
    if isinstance(data, fits.HDUList):
        return _from_hdus(data, options)
    if isinstance(data, fits.BinTableHDU | fits.TableHDU | fits.PrimaryHDU):
        return _from_hdus([data], options)
    if isinstance(data, np.ndarray) and (names := data.dtype.names):
        return to_series([SeriesColumn.of(x, data[x]) for x in names], options, {})
    if isinstance(data, np.ndarray) and data.ndim == 2 and min(data.shape) in (2, 3):
        return to_series(_array_columns(data, {}), options, {})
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


def read_fits(content: bytes, options: Options) -> Series:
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


def _array_columns(array: np.ndarray, header: Any) -> list[SeriesColumn]:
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
        columns = _array_columns(hdu.data, hdu.header)
    cards = joined_header(primary, hdu)
    series = to_series(columns, options, cards, list(hdu.header.get("COMMENT", ())))
    # `~astrosift.Resource.to_hdulist` saves some fields as cards.
    ours = [key for key in cards if key.startswith("astrosift ")]
    saved = {key.removeprefix("astrosift "): cards.pop(key) for key in ours}
    known = {x: saved[x] for x in _SAVED if x in saved and hasattr(series, x)}
    return series.replace(cards=cards, **known)


def _is_narrow(hdu: Any) -> bool:
    return hdu.header.get("NAXIS") == 2 and min(hdu.shape) in (2, 3)


def _headings(hdu: Any) -> list[str]:
    return hdu.columns.names if hasattr(hdu, "columns") else []


def _follow_each_other(parts: list[Series]) -> bool:
    curves = [one for one in parts if isinstance(one, LightCurveResource)]
    times = [one.time.value[one.usable] for one in curves]
    spans = sorted((time.min(), time.max()) for time in times if time.size)
    return len(curves) == len(parts) and all(a[1] < b[0] for a, b in pairwise(spans))
