"""Positions as people write them: which columns hold them, in which frame, and their angles."""

import itertools
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._base.column_names import column_key, split_heading, stem
from .._base.exceptions import AstrosiftError
from .._base.units import unit_of
from .._data.source_cells import cells_of
from .._registry.column import Column
from .._registry.registry import registry

# The words for each angle. Those after the bar also have other meanings.
_WORDS = {
    "ra": "rightascension ra | alpha α",
    "dec": "declination decl dec | de delta δ",
    "glon": "galacticlongitude gallong gallon glong glon | lii gl l",
    "glat": "galacticlatitude gallat glat | bii gb b",
}
_UCDS = {
    "ra": "pos.eq.ra",
    "dec": "pos.eq.dec",
    "glon": "pos.galactic.lon",
    "glat": "pos.galactic.lat",
}
# A heading's form is what is left of it, with "@" in place of the word for the angle.
_NOTATION = re.compile(r"hms|dms|deg(rees)?|hours?|(?<=@)[hd]$")
_USUAL_FORM = re.compile(
    r"(d|s|obj|gal|galactic|coords?)?@(win|peak|mean|stack|sky|gal|icrs|fk|[bj]|\d)*"
)
_NO_POSITION = re.compile(r"pm|err|sig|unc|corr|off|^(e|f|n|u|r|q|mu)@|^(d|delta)@$")
_GREEK = re.compile("alpha|delta|α|δ")
_BOTH_ANGLES = re.compile(
    r"(coord(inate)?s?|skycoord|pos(ition)?|radec|icrs)(icrs|fk|[bj]|\d)*"
)
_IN_HOURS = re.compile(r"\d+ ?[h:]|\d+ +\d+ +[\d.]+[ ,+−-]")
_SEXAGESIMAL_PARTS = ("rah", "ram", "ras"), ("ded|decd", "dem|decm", "des|decs")

# What looks like a position, but does not declare its frame or has one of no use here.
_PIXEL = "(pix|pixel|fit|cen.*|pos|peak|c|0|.*image|.*world)?"
_ECLIPTIC = "(e|ec|ecl|eclip|ecliptic|sg|supergal|supergalactic)"
_FRAME = rf"{_ECLIPTIC}?([bj]?\d+)?"
_ALIKE = (
    (f"x{_PIXEL}", f"y{_PIXEL}"),
    ("ra [a-z ]+", "de(cl?)? [a-z ]+"),
    ("crval1", "crval2"),
)
# These are also a luminosity and a magnitude, or a wavelength and a slope.
_ALIKE_IF_ANGLES = (
    (rf"{_ECLIPTIC}?l(\d|deg|{_ECLIPTIC})?", rf"{_ECLIPTIC}?b(\d|deg|{_ECLIPTIC})?"),
    (
        f"{_ECLIPTIC}?(lon|long|longitude|lam|lambda|λ){_FRAME}",
        f"{_ECLIPTIC}?(lat|latitude|bet|beta|β){_FRAME}",
    ),
)
_ALIKE_ALONE = re.compile(
    r"x(win)?(image|world)|xcentroid|(e|ecl|ecliptic)lon|lon(gitude)?"
)
# As astropy writes a SkyCoord to text, whatever its frame, or in hours and degrees.
_TWO_ANGLES = re.compile(
    r"\d+\.\d+,-?\d+\.\d+(,[\d.e+-]+)?|\d+[h:]\d+[m:][\d.]+s?[, ]+[+-]\d+[d:]\d+.*"
)

HOW_TO_MAP = (
    "Name the columns with --column ra=HEADING --column dec=HEADING (or glon and glat, "
    "or coord for a single column), or do without positions with --column ra=none."
)
STANDARD_CARDS = "RADESYS", "RADECSYS", "EQUINOX"
LOOSE_CARDS = "COORDSYS", "FRAME", "EPOCH"  # these may also hold anything else

Frame = dict[str, str]  # keywords for SkyCoord
ICRS, GALACTIC = {"frame": "icrs"}, {"frame": "galactic"}

_YEAR = re.compile(r"(?<![\d.])(?:1[89]|20)\d\d(?:\.\d+)?(?!\d)")
_OF_POSITIONS = (
    r"(?:coo|position|equinox|epoch|frame|system|ascension|declination|\br\.?a|\bdec)"
)
# In prose, most years are a paper's, and B1937+21 is a name. These are equinoxes.
_EQUINOX = re.compile(
    r"(?i)\b(?:B(?:1950|1900|1875|1855)|J(?:1975|2000))(?![\d.]*[+−-]\d|\d)|FK4|ICRS"
    rf"|equinox\W*[BJ]?\d{{4}}|{_OF_POSITIONS}\w*\W*\((?:1950|1900|1875|1855)\b"
)

AGREEMENT = 1 * u.arcmin
Place = tuple[float, float]

_NUMBER = r"\d+(?:\.\d*)?"
_ANGLE = rf"{_NUMBER}(?:\s*[:hdm°'′ ]\s*{_NUMBER}){{0,2}}[dms°'′\"″]?"
_PAIR = re.compile(rf"({_ANGLE})(?:\s*,\s*|\s*(?=[+-])|\s+)([+-]?{_ANGLE})")
# A spreadsheet shows 00:13:01.0 as 13:01.0, and 18:53:35 as 6:53:35 PM. Such an angle
# is real only beside one that also ends in minutes.
_MANGLED = re.compile(
    r"(?i)\d\d:\d\d[.,]\d\|(?!([+-]\d+:\d\d(\.\d)?|\d+:\d\d)$).*"
    r"|.*\|\d\d:\d\d[.,]\d|.*\d ?[AP]M(\|.*)?"
)


def find_position(text: str) -> Place | None:
    """Return the ICRS degrees that a target spells out, or `None` if it is a name."""
    place = (pair := split_position(text)) and _place(*pair, ICRS)
    return place if isinstance(place, tuple) else None


def split_position(text: str) -> tuple[str, str] | None:
    """Return the two angles in a text, or `None` if it is not a pair of angles."""
    parts = text.replace("−", "-").split()
    if len(parts) == 6:
        parts[2] = parts[2].rstrip(",") + ","
    pair = _PAIR.fullmatch(" ".join(parts)) if len(text) < 200 else None
    return (pair[1], pair[2]) if pair else None


def _place(lon: Any, lat: Any, frame: Mapping[str, str]) -> Place | str | None:
    """Return two angles in degrees, `None` if both are empty, or else what is wrong."""
    is_galactic, fault = frame == GALACTIC, "are not a position"
    if isinstance(lon, str) or isinstance(lat, str):
        if lon == lat == "":
            return None
        if _MANGLED.fullmatch(f"{lon}|{lat}"):
            fault = (
                "look like times that a spreadsheet has changed; give degrees, or format "
                "the columns as text and enter them again"
            )
    with suppress(TypeError, ValueError):
        x = _degrees(lon, "deg" if is_galactic else "hourangle")
        y = _degrees(lat, "deg")
        if fault.startswith("are") and -180 * is_galactic <= x <= 360 and abs(y) <= 90:
            return x % 360, y
    first, second = ("glon", "glat") if is_galactic else ("ra", "dec")
    return f"{first} '{lon}' and {second} '{lat}' {fault}"


def _degrees(angle: float | str, sexagesimal_unit: str) -> float:
    try:
        return float(angle)
    except ValueError:
        from astropy.coordinates import Angle

        with warnings.catch_warnings(action="ignore"):  # of 60 s, from rounding
            return float(Angle(str(angle).replace(",", "."), sexagesimal_unit).deg)


class PositionColumns(NamedTuple):
    """The headings of the two angles, or of their parts; ``lat`` is empty if one has both."""

    lon: tuple[str, ...]
    lat: tuple[str, ...]
    is_galactic: bool = False
    is_usual: bool = True


class Positions:
    """The position of each row of a catalogue."""

    def __init__(self, table: Table, columns: PositionColumns) -> None:
        self._table, self._columns = table, columns
        self.headings = columns.lon + columns.lat
        declared = GALACTIC if columns.is_galactic else _frame_of(table, columns.lon[0])
        self._frame = declared or ICRS
        is_pair = len(columns.lon) == len(columns.lat) == 1
        self._scales = {one: _scale(table, one) for one in self.headings if is_pair}

    @property
    def is_as_written(self) -> bool:
        """Whether the columns are ICRS degrees already, so that the results repeat them."""
        if self._frame != ICRS or {*self._scales.values()} != {1}:
            return False
        return all(self._table[one].dtype.kind in "iuf" for one in self.headings)

    def describe(self) -> str:
        """Return which columns they come from, and any frame other than ICRS."""
        frame = f" ({' '.join(self._frame.values())})" * (self._frame != ICRS)
        return f"position from {' '.join(self.headings)}{frame}"

    def degrees(self, rows: range) -> list[Place | str | None]:
        """Return each row's ICRS degrees, `None` if it has none, or else what is wrong."""
        first = self._table[self.headings[0]][rows.start : rows.stop]
        if hasattr(first, "icrs"):
            return list(_in_icrs(first))
        if self._columns.lat:
            lon, lat = (self._angles(parts, rows) for parts in self._columns[:2])
            places = [_place(x, y, self._frame) for x, y in zip(lon, lat, strict=True)]
        else:
            places = [self._from_text(text) for text in cells_of(first, str)]
        if self._frame == ICRS:
            return places
        from astropy.coordinates import SkyCoord

        converted = _in_icrs(SkyCoord(*_array(places), unit="deg", **self._frame))
        return [new or old for new, old in zip(converted, places, strict=True)]

    def _from_text(self, text: str | None) -> Place | str | None:
        if pair := split_position(text or ""):
            return _place(*pair, self._frame)
        return text and f"'{text}' is not a position"

    def _angles(self, parts: Sequence[str], rows: range) -> list[float | str]:
        """Return one angle of each row in degrees, or as text if it is sexagesimal."""
        columns = [self._table[one][rows.start : rows.stop] for one in parts]
        cells = [cells_of(one, float) for one in columns]
        if scale := self._scales.get(parts[0]):
            angles = ("" if x is None else x for x in cells[0])
            return [x if isinstance(x, str) else x * scale for x in angles]
        return [  # The sign may have a column of its own.
            "-" * (str(sign).strip() in ("-", "−"))
            + " ".join(
                f"{x:.12g}" if isinstance(x, float) else str(x)
                for x in row
                if x not in (None, "+", "-")
            )
            for sign, *row in zip(columns[0], *cells, strict=True)
        ]


def _in_icrs(coords: Any) -> list[Place | None]:
    icrs = coords.icrs
    ra, dec = (np.ma.filled(one.deg, np.nan).tolist() for one in (icrs.ra, icrs.dec))
    return [None if np.isnan(sum(one)) else one for one in zip(ra, dec, strict=True)]


def _array(places: Sequence[Any]) -> np.ndarray:
    """Return the longitudes and the latitudes, with NaN where there is no place."""
    pairs = [one if isinstance(one, tuple) else (np.nan, np.nan) for one in places]
    return np.reshape(pairs, (-1, 2)).T


def _scale(table: Table, heading: str) -> float:
    """Return the degrees in one of a column's units."""
    unit = unit_of(table[heading], heading)
    if unit == u.h or (unit is None and re.fullmatch("(?i)ra_?h", heading)):
        return 15
    if unit and not unit.is_equivalent(u.deg):
        raise AstrosiftError(
            f"'{unit}', the unit of the column '{heading}', is not a known unit for an "
            f"angle. {HOW_TO_MAP}"
        )
    return float((unit or u.deg).to(u.deg))


def is_position(heading: str) -> bool:
    """Return whether a heading plainly names an angle of a position."""
    return bool(_BOTH_ANGLES.fullmatch(stem(heading))) or any(
        _USUAL_FORM.fullmatch(form)
        for name in _WORDS
        for form in _forms(heading, name, plainly=True)
    )


def find_positions(
    table: Table, headings: Sequence[str], asked: Mapping[str, str | None]
) -> Positions | None:
    """Return a table's positions. Equally good columns must agree with each other."""
    found = [Positions(table, one) for one in _best_columns(table, headings, asked)]
    for other in found[1:]:
        from astropy.coordinates import angular_separation

        rows = range(min(len(table), 1000))
        first, second = (_array(x.degrees(rows)) * u.deg for x in (found[0], other))
        apart = angular_separation(*first, *second)
        if np.sum(apart > AGREEMENT) > np.sum(apart <= AGREEMENT):
            raise AstrosiftError(
                f"The columns {found[0].headings[0]} and {other.headings[0]} give "
                f"different positions. {HOW_TO_MAP}"
            )
    return found[0] if found else None


def _best_columns(
    table: Table, headings: Sequence[str], asked: Mapping[str, str | None]
) -> list[PositionColumns]:
    """Return the best sets of columns. Any others are merely more of the same position."""
    if None in asked.values():
        return []
    if whole := asked.get("coord"):
        return [PositionColumns((whole,), ())]
    for lon, lat in ("ra", "dec"), ("glon", "glat"):
        if lon in asked or lat in asked:
            first, second = (
                asked.get(name) or next(_of_angle(table, headings, name), None)
                for name in (lon, lat)
            )
            if not first or not second:
                raise AstrosiftError(f"A position needs {lon} and {lat}. {HOW_TO_MAP}")
            others = () if first == second else (second,)
            return [PositionColumns((first,), others, lon == "glon")]
    found = list(_candidates(table, headings)) or _mixed_pair(table, headings)
    if not found:
        for lon, lat in _look_alikes(table, headings):
            raise AstrosiftError(
                f"The catalogue seems to give positions ({lon}, {lat}), but does not "
                "declare them in a frame that can be used. If they are right ascension "
                f"and declination, give --column ra={lon} --column dec={lat}, and add "
                "'(B1950)' to the headings if that is their equinox. If they are "
                f"Galactic, give --column glon={lon} --column glat={lat}. Convert pixels "
                "or other frames first, or do without positions with --column ra=none."
            )
        return []

    def rank(one: PositionColumns) -> tuple[bool, ...]:
        return (
            (one.lon, one.lat) != (("ra",), ("dec",)),
            one.is_galactic,
            not one.is_usual,
            not one.is_galactic and _frame_of(table, one.lon[0]) not in (ICRS, None),
            bool(_first_texts(table[one.lon[0]])) or len(one.lon) > 1,
            stem(one.lon[0]) != "ra",
            "stack" in stem(one.lon[0]),  # often missing where a mean position is not
        )

    best = min(map(rank, found))
    return [one for one in found if rank(one) == best]


def _candidates(table: Table, headings: Sequence[str]) -> Iterator[PositionColumns]:
    lon, lat = (
        tuple(x for part in parts for x in headings if re.fullmatch(part, stem(x)))
        for parts in _SEXAGESIMAL_PARTS
    )
    if len(lon) > 1 and len(lat) > 1:  # as in a journal's table
        signs = [x for x in headings if re.fullmatch(r"(?i)dec?(-|_?si?gn|_)|sign", x)]
        yield PositionColumns(lon, (*signs[:1], *lat))
        headings = [one for one in headings if one not in (*lon, *lat, *signs)]
    for one in headings:
        if hasattr(table[one], "icrs") or _is_whole_position(table, one):
            yield PositionColumns((one,), ())
    if all(x in headings and unit_of(table[x], x) == u.deg for x in "LB"):
        yield PositionColumns(("L",), ("B",), is_galactic=True)
    for first, second in ("ra", "dec"), ("glon", "glat"):
        forms = {one: _forms(one, second) for one in headings}
        for one in headings:
            own = _forms(one, first)
            for other in (other for other in headings if own & forms[other]):
                # Beside other angles, alpha and delta are likelier an abundance or a slope.
                greek = [bool(_GREEK.search(stem(name))) for name in (one, other)]
                if any(greek) and not all(greek):
                    continue
                shared = own & forms[other] if stem(one) != "alpha" else ()
                is_usual = any(map(_USUAL_FORM.fullmatch, shared))
                yield PositionColumns((one,), (other,), first == "glon", is_usual)
        marked = [next(_marked(table, headings, name), "") for name in (first, second)]
        if all(marked):
            is_main = "meta.main" in ucd_of(table[marked[0]])
            yield PositionColumns((marked[0],), (marked[1],), first == "glon", is_main)


def _is_whole_position(table: Table, heading: str) -> bool:
    """Return whether a column of text has both angles, in a frame that can be known."""
    if not _BOTH_ANGLES.fullmatch(stem(heading)):
        return False
    cells = _first_texts(table[heading])
    is_equatorial = "radec" in stem(heading) or any(map(_IN_HOURS.match, cells))
    return _holds_angles(cells) and bool(is_equatorial or _frame_of(table, heading))


def _mixed_pair(table: Table, headings: Sequence[str]) -> list[PositionColumns]:
    """Return the only right ascension and declination, although spelled unalike."""
    headings = [one for one in headings if not _GREEK.search(stem(one))]
    lon, lat = (tuple({*_of_angle(table, headings, name)}) for name in ("ra", "dec"))
    if len(lon) != 1 or len(lat) != 1 or not is_position(lon[0]):
        return []
    is_numbered = any(re.search(r"_\d$", one) for one in lon + lat)  # of two tables
    first, second = (_frame_of(table, one) or ICRS for one in lon + lat)
    return [] if is_numbered or first != second else [PositionColumns(lon, lat)]


def _look_alikes(table: Table, headings: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the headings of the two angles of whatever may be a position."""
    spelled = {
        one: f"{stem(one)}\n" + re.sub(r"[\W_]+", " ", split_heading(one)[0].lower())
        for one in headings
        if not re.search(r"(?i)pm|err|sig|unc|offset|diff", one)
    }
    for pair in *_ALIKE, *_ALIKE_IF_ANGLES:
        fitting = (
            [x for x in spelled if re.search(f"(?m)^({one})$", spelled[x])]
            for one in pair
        )
        for lon, lat in itertools.product(*fitting):
            if pair in _ALIKE_IF_ANGLES:
                if _may_be_angle(table, lon, 360) and _may_be_angle(table, lat, 90):
                    yield lon, lat
            elif stem(lon) != "x" or "z" not in map(stem, headings):  # a place in space
                yield lon, lat
    for one in headings:
        key, cells = stem(one), _first_texts(table[one])
        is_named = re.search("coord|^pos(ition)?$", key) and _holds_angles(cells)
        if is_named or (cells and all(map(_TWO_ANGLES.fullmatch, cells))):
            yield one, one
        is_marked = re.match(r"pos\.(eq|galactic|ecliptic)\b", ucd_of(table[one]))
        is_lone = is_position(one) and not _BOTH_ANGLES.fullmatch(key)
        if is_marked or is_lone or _ALIKE_ALONE.fullmatch(key):
            is_latitude = _forms(one, "dec") or _forms(one, "glat")
            yield ("HEADING", one) if is_latitude else (one, "HEADING")


def _may_be_angle(table: Table, heading: str, limit: float) -> bool:
    """Return whether neither a column's unit nor most of its values rule an angle out."""
    unit = unit_of(table[heading], heading)
    if isinstance(unit, u.UnitBase) and not isinstance(unit, u.UnrecognizedUnit):
        return unit.is_equivalent(u.deg)
    cells = cells_of(table[heading][:1000], float)
    if sizes := [abs(cell) <= limit for cell in cells if isinstance(cell, int | float)]:
        return bool(np.mean(sizes) > 0.9)
    return _holds_angles(_first_texts(table[heading]))


def _first_texts(column: Any) -> list[str]:
    return [cell for cell in cells_of(column[:100]) if isinstance(cell, str)]


def _holds_angles(cells: Sequence[str]) -> bool:
    return any(re.search(r"\d\D+\d", cell) for cell in cells)


def ucd_of(column: Any) -> str:
    """Return a column's UCD, with an old one such as ``POS_EQ_RA_MAIN`` in today's form."""
    ucd = str((column.info.meta or {}).get("ucd", "")).lower()
    ucd = ucd.replace("id_", "meta.id_").replace("_main", ";meta.main")
    return ucd.replace("_", ".")


def _of_angle(table: Table, headings: Sequence[str], name: str) -> Iterator[str]:
    yield from (x for x in headings if any(map(_USUAL_FORM.fullmatch, _forms(x, name))))
    yield from _marked(table, headings, name)


def _marked(table: Table, headings: Sequence[str], name: str) -> Iterator[str]:
    """Yield the columns that a plugin's spelling or a UCD marks as an angle."""
    if found := registry().columns.get(name, Column()).find(name, headings):
        yield found
    ucds = {one: ucd_of(table[one]) for one in headings}
    fitting = [one for one in headings if ucds[one].startswith(_UCDS[name])]
    yield from sorted(fitting, key=lambda one: "meta.main" not in ucds[one])


def _forms(heading: str, name: str, *, plainly: bool = False) -> set[str]:
    sure, unsure = (words.split() for words in _WORDS[name].split("|"))
    key = stem(heading)
    if key in ("l", "b") and heading[0].isupper() and column_key(heading) == key:
        return set()  # perhaps a luminosity and a magnitude
    if key == "rad" and not re.match(r"RAd|(?i:ra[\W_]d)", heading):
        return set()  # a radius
    if re.search("^sg[lb]|super", key):
        return set()  # supergalactic
    forms = set()
    for word in sure if plainly else sure + unsure:
        for found in re.finditer(f"(?={word})", key):
            form = f"{key[: found.start()]}@{key[found.start() + len(word) :]}"
            form = _NOTATION.sub("", form)
            if word in (*sure, "de") or _USUAL_FORM.fullmatch(form):
                forms.add(form)
    return {form for form in forms if not _NO_POSITION.search(form)}


def _frame_of(table: Table, heading: str) -> Frame | None:
    """Return what is said of a column's frame, or else what is said of the file's."""
    for statement in _statements(table, heading):
        text, found = statement.lower(), _YEAR.search(statement)
        year = float(found[0]) if found else None
        if re.search(r"\b(ecl|supergal|sgal)", text):
            raise AstrosiftError(f"Cannot use the frame '{text}'. {HOW_TO_MAP}")
        if statement == "Galactic":
            return GALACTIC
        if "icrs" in text:
            return ICRS
        if "fk4" in text or (year and year < 1984 and "fk5" not in text):
            return {"frame": "fk4", "equinox": f"B{year or 1950:g}"}
        if year and year != 2000:
            return {"frame": "fk5", "equinox": f"J{year:g}"}
        if year or "fk5" in text:
            return ICRS  # which J2000 is, to within 0.03"
    return None


def _statements(table: Table, heading: str) -> Iterator[str]:
    """Yield each place that may name a column's frame, the most particular first."""
    info = table[heading].info
    own = info.meta or {}
    yield own.get("frame", "")
    written = re.sub(r"(?<!\d)50$", "1950", heading) + f" {own.get('unit', '')}"
    is_galactic = re.search(r"(?i)\bgal(actic)?\b", written)
    yield "Galactic" if is_galactic else _undated(written)
    yield _equinoxes_in(info.description or "")

    for name in [x for x in table.colnames if stem(x) in ("equinox", "epoch", "frame")]:
        cells = {*cells_of(table[name], str)} - {None}
        years = {float(year) for year in _YEAR.findall(" ".join(cells))}
        # Observers' lists call the equinox the epoch, but that is mostly a date.
        is_old = stem(name) == "epoch" and years - {2000} == {1950}
        if stem(name) == "equinox" or is_old:
            if len(years) > 1:
                raise AstrosiftError(
                    f"The column {name} gives the rows different equinoxes; convert the "
                    "positions to one, or give a catalogue for each."
                )
            yield " ".join(map(str, years))
        yield "fk4" * ({cell.lower() for cell in cells} == {"fk4"})

    cards = {str(key).upper(): value for key, value in table.meta.items()}
    if isinstance(keywords := cards.get("KEYWORDS"), dict):  # of an IPAC table
        cards |= {key.upper(): one.get("value") for key, one in keywords.items()}
    yield " ".join(str(cards[key]) for key in STANDARD_CARDS if key in cards)
    yield _equinoxes_in(" ".join(str(cards.get(key)) for key in LOOSE_CARDS))
    if re.fullmatch(r"B?1950\.?0*", str(cards.get("EPOCH"))):
        yield "1950"  # the card once meant the equinox

    # A comment may be about the table's other, older position.
    if not re.search(r"(?i)1950|1900|fk4", " ".join(table.colnames)):
        lines = cards.get("COMMENTS", "")
        lines = map(str, lines if isinstance(lines, list) else str(lines).splitlines())
        about = re.compile(_OF_POSITIONS, re.IGNORECASE).search
        remarks = (line for line in lines if about(line) or len(line.split()) < 4)
        yield _equinoxes_in("\n".join(remarks))


def _equinoxes_in(prose: str) -> str:
    return _undated(" ".join(_EQUINOX.findall(prose)))


def _undated(text: str) -> str:
    """In a heading or a remark, a recent year is only the date of an ICRS position."""
    return _YEAR.sub(lambda year: "ICRS" if float(year[0]) >= 1984 else year[0], text)
