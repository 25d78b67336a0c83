"""The user's own spectra and light curves."""

import dataclasses
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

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

from ._columns import Options
from ._designations import SeriesSurvey, check_later_comments, star_named, star_of_part
from ._pipelines import ORIGINS
from ._stitch import Series, stitch
from ._tables import from_object, read_fits
from ._two_stars import check_one_star_throughout

MAX_BYTES = 256 * 2**20
MAX_VALUES = 20_000_000
_OPTIONS = tuple(field.name for field in dataclasses.fields(Options))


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

    @property
    def columns(self) -> Sequence[str]:
        return _OPTIONS

    def serves(self, source: Source) -> bool:
        return source.has_data

    def fetch(self, source: Source) -> Series:
        stated = {name: one for name in _OPTIONS if (one := source.value(name))}
        try:
            options = dataclasses.replace(self, **stated)
        except ValueError as error:
            raise SourceError(str(error), cause="bad_value") from None
        data = source.files if source.data is None else [source.data]
        return self.identified(_read(data, options))

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        """Join the files that a mission names for one star."""
        groups = defaultdict(list)
        for path in paths:
            groups[star_of_part(path.name) or path].append(path)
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
        return from_object(data, Options())
    except SourceError as error:
        raise TypeError(f"Expected {kind.__name__}, but {error}.") from None


def _read(items: Sequence[Any], options: Options) -> Series:
    parts = [
        _from_file(one, options) if isinstance(one, Path) else from_object(one, options)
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
            check_later_comments(content)
            _know_lightkurves_times()
            table = read_table(content, options.is_known, as_text=False)
            series = from_object(table, options)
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


def _know_lightkurves_times() -> None:
    """Teach astropy the formats in lightkurve's exports, unless lightkurve has done so."""
    for name in ORIGINS.keys() - Time.FORMATS.keys():
        epoch = {"epoch_val": ORIGINS[name], "epoch_val2": None, "epoch_format": "jd"}
        fields = {"name": name, "unit": 1.0, "epoch_scale": "tdb", **epoch}
        type(f"Time{name.upper()}", (TimeFromEpoch,), fields)
