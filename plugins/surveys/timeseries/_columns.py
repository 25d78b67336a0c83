"""From a table's columns to a series: which are its axis and values, in what units."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import astropy.units as u
import numpy as np

from astrosift import LightCurveResource, SourceError, SpectrumResource, parse_unit

from ._pipelines import full_dates, with_mission
from ._stars import Series, check_names, star_named

UNIX_JD = 2440587.5  # the Julian date at which 1970 began

# How each kind of column may begin, the preferred spellings first.
SPELLINGS = {
    "frequency": ["freq", r"(nu|ν)\b"],
    "power": [
        "psd|pds|pow",
        r"snr|ratio|density|ps?\b",
        "amp",
        r".* (psd|pds|power|snr)",
    ],
    "time": [r"time\b(?! (raw|corr))", r"([bmhr]?jd|b[kt]jd|t|days?|date(time)?)\b"],
    "flux": [
        "corr(ected)? flux|flux corr|fcor",
        "flux$",  # before PDCSAP, since lightkurve keeps that beside the user's own
        "pdc ?(sap)? ?flux",
        "(rel(ative)? |norm(ali[sz]ed)? )?flux",
        "sap flux",
        r"(d|delta )?m?mag|ppm\b(?! 2)",
        r".*flux|(.* )?(kep|kp|hp|tess|[a-z])?mag(nitude)?s?\b|brightness|intensity|counts",
    ],
}
_ANY_SPELLING = re.compile("|".join(map("|".join, SPELLINGS.values())))
_NO_DATA = re.compile(
    r"\b(e|dy|e(flux|mag)|\w*err(ors?)?|unc(\w*ty)?|std|sigma(?! clip))\b"
    r"|^(?!.*(corr|sub|divided|removed|over))(.* )?(bk?g|background)\b"
)
# Used only if the table has nothing better. A raw spectrum is good, but a raw flux is not.
_SECOND_BEST = r"\b(uncorr\w*|model|fit(ted)?|smooth\w*|trend|correction|noise%s)\b"
_BOOKKEEPING = re.compile(
    r"(index|unnamed|row|id|no|n|kic|epic|tic|cad|cadence\w*|quarter|sector|campaign"
    r"|segment|(sap )?quality|flags?|time\w*|period|phase|airmass|centroid|pos|mom|psf)\b"
)
_STAR_COLUMN = re.compile(
    r"(kic|kep|kepler|epic|tic|koi|toi|hd|hip|2mass|gaia( dr\d)?|star|obj|object|target"
    r"|(gaia (dr\d )?)?source)( ?(id|name|no|num|number))?"
    r"|name|(main )?id|identifier|designation"
)
_SQUARED = re.compile(r"(\^|\*|ppm|mag)\W?[2²]|square")

_FLUXES = u.one, u.mag, u.Jy, u.adu, u.ct, u.ct / u.s, u.electron / u.s
_USUAL = {"frequency": u.Hz, "time": u.s, "flux": _FLUXES, "power": u.uHz**-1}
_CLAUSE_END = re.compile(r"[,;]| and | against | vs\b| (?=(?:flux|power|freq\w*) )")
_STATEMENT = (
    r"(?i)\W*(?:%s\w*|units?)((?:[\s_:='(\[]|(?:is|are|given|in|of|units?)\b)+)(.+)"
)
_DESCRIPTION = re.compile(r"(?i)\W*col(?:umn)?\s*(\d+)\s*[:=-]\s*(.+)")
_A_VALUE = re.compile(r"[:=] ?(?!1 ?/|1e-|10[-^])\d")  # such as the Nyquist frequency
# A unit of frequency that is neither part of a density nor that of one value.
_FREQUENCY = re.compile(
    r"(?i)(?<![\w/])(?<!\d )(?<!per )"
    r"(?:[a-zµμ]*hz|cpd|(?:1|c|cycles?) ?(?:/|per) ?[a-z]+|d(?:ay)?\W*-1)(?![\w/^]| ?-1)"
)
# What stands in brackets after a name without being a unit.
_DESCRIPTIVE = re.compile(
    r"(?i)(?!.*(hz| per ))([\W\d]*$|[a-z]$|nu$|a\.? ?u\.?$|n/?a$|[a-z ]+ [a-z]+$|d?f/f"
    r"|.*(jd|julian|date|(ed|ic|less)$)|tdb|utc?\b|tt|tai|mid|cent|bin|lin|obs|raw|rel|norm"
    r"|corr|frac|ratio|arb|none|iso|pdc|sap|kep|k2|kp|tess|qlp|spoc|flux|δf|time)"
)


@dataclass(frozen=True, eq=False)
class SeriesColumn:
    """A column's heading, which may be empty, its unit as written, and its cells."""

    name: str
    unit: str | u.UnitBase
    cells: Any
    scale: str = "tdb"  # of times; the missions' own unless a Time says otherwise

    @classmethod
    def of(cls, name: str, cells: Any) -> Self:
        """Return a column of any array, quantity or `~astropy.time.Time`."""
        if hasattr(cells, "jd1"):
            return cls(name, u.day, cells.jd, cells.scale)
        if getattr(getattr(cells, "dtype", None), "kind", "") in ("m", "M"):
            return cls(name, u.day, cells)
        meta = getattr(cells, "meta", None) or {}
        unit = getattr(cells, "unit", None) or meta.get("unit", "")
        is_known = not isinstance(unit, u.UnrecognizedUnit)
        return cls(name, unit if is_known else str(unit), cells)

    @functools.cached_property
    def words(self) -> str:
        """The heading, in lower case and without punctuation."""
        return _words_of(self.name)

    @property
    def written_unit(self) -> str:
        """What stands in the place of a unit in its heading, as in ``freq (mHz)``."""
        name = unicodedata.normalize("NFKC", self.name)
        found = re.search(r"[(\[](.*)[)\]]|\bin (.+)", name)
        return "".join(found.groups("")) if found else ""

    def read(self) -> np.ndarray:
        """Return its numbers, with NaN for empty cells, and dates as Julian dates."""
        cells = np.asarray(getattr(self.cells, "unmasked", self.cells))
        if cells.dtype.kind == "m":
            cells = cells / np.timedelta64(1, "D")
        is_text = cells.dtype.kind in "OSUM"
        numbers = np.array(self._from_text(cells) if is_text else cells, float)
        if isinstance(mask := getattr(self.cells, "mask", None), np.ndarray):
            numbers[mask] = np.nan
        if numbers.shape[1:] == (2,) and self.words == "time":
            return numbers.sum(axis=1)  # astropy writes a date to FITS in two parts
        if numbers.ndim > 1 and len(numbers) > 1:
            raise SourceError(
                f"the column {self.name} holds several values in each row"
            )
        return numbers.ravel()

    def _from_text(self, cells: np.ndarray) -> Any:
        import pandas as pd

        texts = pd.Series(cells.astype(str)).str.strip()
        texts = texts.mask(texts.isin(["", "NaT", "nan"]))
        if texts.str.match(r"\d{4}-\d\d-").any():
            dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
            since_1970 = dates - pd.Timestamp(0, tz="UTC")
            numbers = UNIX_JD + since_1970 / np.timedelta64(1, "D")
        else:
            numbers = pd.to_numeric(texts, errors="coerce")
        for culprit in texts[numbers.isna() & texts.notna()][:1]:
            raise SourceError(
                f"{f'the column {self.name}' if self.name else 'a column'} holds "
                f"{culprit[:40]!r}, which is not a number or a date such as 2009-06-21"
            )
        return numbers


Columns = Sequence[SeriesColumn]


def _words_of(heading: str) -> str:
    """Return a heading in lower case, without punctuation or a unit of electrons."""
    heading = re.sub(r"(?<![a-z])e([-⁻]|\W*s\b)", "", heading.lower())
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"/(?=\s*b)", " over ", heading)))


@dataclass(frozen=True, kw_only=True)
class Options:
    """The columns and units that the user stated; see `SeriesFile`."""

    time_column: str | int = ""
    flux_column: str | int = ""
    frequency_column: str | int = ""
    power_column: str | int = ""
    time_unit: str = ""
    flux_unit: str = ""
    frequency_unit: str = ""
    power_unit: str = ""

    def __post_init__(self) -> None:
        for quantity in SPELLINGS:
            name = f"{quantity}_unit"
            object.__setattr__(self, name, text := str(getattr(self, name)))
            unit = parse_unit(text)
            kind = {"time": u.s, "frequency": u.Hz}.get(quantity, unit)
            if text and (unit is None or not unit.is_equivalent(kind)):
                raise ValueError(f"{name} '{text}' is not a unit of {quantity}")

    def is_known(self, heading: str) -> bool:
        """Return whether a heading is stated, or is a usual one for a series."""
        stated = (str(getattr(self, f"{quantity}_column")) for quantity in SPELLINGS)
        return _is_usual(heading) or heading in filter(None, stated)


def to_series(
    columns: Columns,
    options: Options,
    header: Mapping[str, Any],
    comments: Sequence[str] = (),
) -> Series:
    """Make a resource of the columns, as stated, or by their names or their values."""

    def unit(column: SeriesColumn, quantity: str) -> u.UnitBase | None:
        stated = parse_unit(getattr(options, f"{quantity}_unit"))
        return stated or _unit_of(column, quantity, comments)

    star, columns = _only_star(columns), _with_whole_dates(columns)
    axis, (value, *rivals), is_spectrum = _choose(columns, options)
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
            if _unit_of(axis, quantity):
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


def _only_star(columns: Columns) -> str:
    """Return the star that one of a series' columns names, if any does. Refuse several."""
    star = None
    for column in columns:
        if _STAR_COLUMN.fullmatch(column.words):
            cells = np.ma.compressed(np.ma.asarray(column.cells)).tolist()
        else:
            cells = _stars_in(column.cells)
        names = [x for x in dict.fromkeys(map(str, cells)) if x not in ("", "nan")]
        if len(names) < len(cells) / 10:  # and not a number for each row
            check_names(names, column.name)
        if len(names) == 1:
            star = star or star_named(f"{column.words.removesuffix('id')} {names[0]}")
            star = star or (names[0] if column.words in ("star", "object") else None)
    return star or ""


def _stars_in(cells: Any) -> list[str]:
    """Return each row's star, if a column of any heading holds designations."""
    is_text = getattr(getattr(cells, "dtype", None), "kind", "") in ("O", "U")
    if not (is_text and len(cells) and star_named(str(cells[0]))):
        return []
    texts = list(map(str, cells))
    stars = {text: star_named(text) or "" for text in set(texts)}
    return [stars[text] for text in texts]


def find(columns: Columns, quantity: str) -> list[SeriesColumn]:
    """Return the columns whose headings fit best. Errors and backgrounds never do."""
    data = [one for one in columns if not _NO_DATA.search(one.words)]
    second_best = _SECOND_BEST % ("" if quantity == "power" else "|raw")
    for group in [one for one in data if not re.search(second_best, one.words)], data:
        for spelling in SPELLINGS[quantity]:
            if found := [one for one in group if re.match(spelling, one.words)]:
                return found
    return []


def _choose(
    columns: Columns, options: Options
) -> tuple[SeriesColumn, list[SeriesColumn], bool | None]:
    """Return the axis, the best columns of values, and whether it is a spectrum, if known."""
    if len(columns) < 2 or not len(columns[0].cells):
        raise SourceError("it has no rows of two or more numbers")
    stated = {
        name: _stated(columns, str(getattr(options, f"{name}_column")))
        for name in SPELLINGS
    }
    found = {name: stated[name] or find(columns, name) for name in SPELLINGS}
    axes = stated["time"] or found["frequency"] or found["time"]
    if not axes and _is_usual(columns[0].name):
        found = stated  # the headings are a title's words, such as "Power spectrum"
    units = {name: getattr(options, f"{name}_unit") for name in SPELLINGS}
    hints = [
        (stated["frequency"] + stated["power"], stated["time"] + stated["flux"]),
        (found["frequency"], found["time"]),
        (units["frequency"] + units["power"], units["time"] + units["flux"]),
        (found["power"], found["flux"]),
    ]
    is_spectrum = next((bool(pair[0]) for pair in hints if any(pair)), None)
    values = found[quantity := "power" if is_spectrum else "flux"]
    rest = [x for x in columns if x not in axes + values and _may_be_data(x, columns)]
    if not axes and (not rest or (len(columns) > 3 and columns[1].name and not values)):
        raise _unclear("frequency or time", "time", columns)
    axis = axes[0] if axes else rest.pop(0)
    # By custom the values follow the axis. Any other choice would be a blind guess.
    is_clear = not axes or len(rest) == 1 or [axis, *rest[:1]] == list(columns[:2])
    if not values and not (rest and is_clear):
        raise _unclear("flux, mag or power", quantity, columns)
    return axis, values or (rest if axes else rest[:1]), is_spectrum


def _further_columns(columns: Columns, flux: SeriesColumn) -> dict[str, Any]:
    """Return the flux's errors, and the segments and weights that we write ourselves."""
    name, word = _bare_name(flux), "(e|err|error|unc|uncertainty|sigma)"
    own = f"{name} ?{word}|{word} ?{name}"
    errors = [one for one in columns if re.fullmatch(own, _bare_name(one))]
    following = columns[columns.index(flux) + 1 :][:1]
    errors += [one for one in following if re.fullmatch(word, _bare_name(one))]
    units = "", str(flux.unit or flux.written_unit)
    errors = [one for one in errors if str(one.unit or one.written_unit) in units]
    wanted = {one.words: one for one in columns if one.words in ("segment", "weight")}
    wanted |= {"flux_err": errors[0]} if errors else {}
    found: dict[str, Any] = {}
    for field, column in wanted.items():
        with suppress(SourceError):
            found[field] = column.read()
    if not np.all(abs(found.get("weight", 0)) <= 1):
        del found["weight"]  # not ours, but perhaps an inverse variance
    return found


def _bare_name(column: SeriesColumn) -> str:
    return _words_of(re.split(r"[(\[]", column.name)[0])


def _is_usual(heading: str) -> bool:
    return bool(_ANY_SPELLING.match(_words_of(heading)))


def _stated(columns: Columns, heading: str) -> list[SeriesColumn]:
    """Return the column that has a heading or a number, or none if that is empty."""
    if not heading:
        return []
    found = [one for one in columns if one.name == heading]
    found += [one for one in columns if one.words == _words_of(heading)]
    found += [one for n, one in enumerate(columns, 1) if heading in (f"{n}", f"{n}.0")]
    if not found:
        raise SourceError(f"it has no column '{heading}' ({_listed(columns)})")
    return found[:1]


def _may_be_data(column: SeriesColumn, columns: Columns) -> bool:
    if column.name or len(columns) < 3:
        return not (_NO_DATA.search(column.words) or _BOOKKEEPING.match(column.words))
    cells = np.asarray(column.cells[:1000])  # without a heading, it may number the rows
    return cells.dtype.kind not in "iuf" or any(cells % 1) or any(np.diff(cells) < 0)


def _unclear(wanted: str, quantity: str, columns: Columns) -> SourceError:
    advice = f"name it, as in --value {quantity}_column=HEADING"
    problem = f"no column is called {wanted} ({_listed(columns)})"
    return SourceError(f"{problem}; {advice}", cause="unclear_column")


def _listed(columns: Columns) -> str:
    names = [one.name or str(number) for number, one in enumerate(columns, 1)]
    return f"it has {', '.join(names[:12])}"


def _unit_of(
    column: SeriesColumn, quantity: str, comments: Sequence[str] = ()
) -> u.UnitBase | None:
    """Return the unit that a column names, or else the one that a comment states."""
    is_axis = quantity in ("frequency", "time")
    for written in filter(None, (column.unit, column.written_unit)):
        unit = (
            parse_unit(written.strip("()[]")) if isinstance(written, str) else written
        )
        is_filter = len(str(written)) == 1 and str(written).isupper()  # as in "mag (V)"
        if unit and not is_filter and (_suits(unit, quantity) or not is_axis):
            return unit
        if quantity != "power" and not _DESCRIPTIVE.match(str(written)):
            raise _question(f"the unit '{written}' is not understood", quantity)
    for start in re.finditer(r"^|[_ /]", column.name):  # as in freq_mHz
        if _suits(unit := parse_unit(column.name[start.end() :]), quantity):
            return unit
    if quantity == "flux" and re.search(r"mag(nitude)?s?\b", column.words):
        return u.mag
    return None if "jd" in column.words else _unit_in_comments(comments, quantity)


def described(
    columns: Columns, comments: Iterable[str]
) -> tuple[list[SeriesColumn], list[str]]:
    """Return the columns with the headings and units that comments list, and the rest."""
    columns, others = list(columns), []
    for comment in comments:
        found = _DESCRIPTION.match(comment)
        place = int(found[1]) - 1 if found else -1
        if not found:
            others.append(comment)
        elif 0 <= place < len(columns) and not columns[place].name:
            columns[place] = replace(columns[place], name=found[2])
    units = next(filter(None, map(_listed_units, others)), [])
    for place, unit in enumerate(units[: len(columns)]):
        columns[place] = replace(columns[place], unit=columns[place].unit or unit)
    return columns, others


def _listed_units(comment: str) -> list[str]:
    """Return each column's unit from a comment such as ``# Units: c/d, ppm^2``."""
    label, text = re.findall(r"(?i)^[#%!\s]*(units?\b\W*)?(.*)", comment)[0]
    cells = re.split("[,;|\t]", text) if re.search("[,;|\t]", text) else text.split()
    units = [parse_unit(cell.strip("[]() ")) for cell in cells]
    is_axis = len(cells) > 1 and units[0] and units[0].is_equivalent((u.Hz, u.s))
    is_list = label or (all(units) and len("".join(cells)) > 3)  # and not initials
    return [cell.strip() for cell in cells] if is_axis and is_list else []


def _unit_in_comments(comments: Sequence[str], quantity: str) -> u.UnitBase | None:
    """Return the unit of a plain statement, as in ``# frequency in cycles per day``."""
    stated, doubts = {}, []
    clauses = (one for line in comments for one in _CLAUSE_END.split(line))
    for clause in (one.rstrip(" .')]") for one in clauses if not _A_VALUE.search(one)):
        found = re.fullmatch(_STATEMENT % quantity[:4], clause)
        link, text = found.groups() if found else ("", "")
        if not re.match(r"[\d.]+ [^/]", text) and _suits(parse_unit(text), quantity):
            stated[parse_unit(text)] = text
        elif quantity == "frequency":
            is_known = parse_unit(text) or _DESCRIPTIVE.match(text)
            is_doubtful = text.isalpha() and not is_known and re.search("in|:", link)
            doubts += [text] if is_doubtful else []
            doubts += [x for x in _FREQUENCY.findall(clause) if parse_unit(x) != u.uHz]
    if len(stated) > 1 or (doubts and not stated):
        units = " and ".join(stated.values() or doubts)
        raise _question(f"its comments speak of {units}", quantity)
    return next(iter(stated), None)


def _suits(unit: u.UnitBase | None, quantity: str) -> bool:
    return unit is not None and unit.is_equivalent(_USUAL[quantity])


def _question(problem: str, quantity: str) -> SourceError:
    example = {"frequency": "c/d", "time": "day"}.get(quantity, "ppm")
    advice = f"state the unit of {quantity}, as in --value {quantity}_unit={example}"
    return SourceError(f"{problem}; {advice}", cause="unclear_unit")
