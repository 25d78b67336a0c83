"""Which columns of a catalogue hold positions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from astropy.table import Table

from .._base.column_names import column_key, stem
from .._base.exceptions import AstrosiftError
from .._registry.column import Column
from .._registry.registry import registry
from .frames import HOW_TO_MAP, frame_of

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
_UNUSABLE = re.compile(
    r"x(win)?(image|world)|xcentroid|(e|ecl|ecliptic)lon|lon(gitude)?"
)
# Either heading alone may be anything, but together they are a position.
_UNUSABLE_PAIRS = (
    (
        r"x(pix|pixel|fit|cen\w*|pos|peak|c|0)?",
        r"y(pix|pixel|fit|cen\w*|pos|peak|c|0)?",
    ),
    (r"ra [a-z ]+", r"de(cl?)? [a-z ]+"),
    ("long", "lat"),
    ("crval1", "crval2"),
)
_SEXAGESIMAL_PARTS = ("rah", "ram", "ras"), ("ded|decd", "dem|decm", "des|decs")


class PositionColumns(NamedTuple):
    """The headings of the two angles, or of their parts; ``lat`` is empty if one has both."""

    lon: tuple[str, ...]
    lat: tuple[str, ...]
    is_galactic: bool = False
    is_usual: bool = True


def is_position(heading: str) -> bool:
    """Return whether a heading plainly names an angle of a position."""
    return bool(_BOTH_ANGLES.fullmatch(stem(heading))) or any(
        _USUAL_FORM.fullmatch(form)
        for name in _WORDS
        for form in _forms(heading, name, plainly=True)
    )


def find_positions(
    table: Table, headings: Sequence[str], asked: Mapping[str, str | None]
) -> list[PositionColumns]:
    """Return the best sets of columns. Any others are merely more of the same position."""
    if None in asked.values():
        return []
    if whole := asked.get("coord"):
        return [PositionColumns((whole,), ())]
    found = list(_candidates(table, headings))
    for lon, lat in ("ra", "dec"), ("glon", "glat"):
        if lon in asked or lat in asked:
            first, second = (
                asked.get(name) or next(_of_angle(table, headings, name), None)
                for name in (lon, lat)
            )
            if not first or not second:
                raise AstrosiftError(f"A position needs {lon} and {lat}. {HOW_TO_MAP}")
            return [PositionColumns((first,), (second,), lon == "glon")]
    if not found:
        if mixed := _mixed_pair(table, headings):
            return [mixed]
        alike = [one for one in headings if _is_unusable(table, one)]
        if alike := alike or _unusable_pair(headings):
            raise AstrosiftError(
                f"The catalogue seems to give positions ({', '.join(alike[:6])}), but "
                f"not in a form that can be used. {HOW_TO_MAP}"
            )
        return []

    def rank(one: PositionColumns) -> tuple[bool, ...]:
        return (
            (one.lon, one.lat) != (("ra",), ("dec",)),
            one.is_galactic,
            not one.is_usual,
            not one.is_galactic and frame_of(table, one.lon[0])["frame"] != "icrs",
            _is_text(table[one.lon[0]]) or len(one.lon) > 1,
            stem(one.lon[0]) != "ra",
            "stack" in stem(one.lon[0]),  # often missing where a mean position is not
        )

    best = min(map(rank, found))
    return [one for one in found if rank(one) == best]


def _candidates(table: Table, headings: Sequence[str]) -> Iterator[PositionColumns]:
    lon, lat = (
        tuple(
            one for part in parts for one in headings if re.fullmatch(part, stem(one))
        )
        for parts in _SEXAGESIMAL_PARTS
    )
    if len(lon) > 1 and len(lat) > 1:  # as in a journal's table
        signs = [
            one for one in headings if re.fullmatch(r"(?i)dec?(-|_?si?gn|_)|sign", one)
        ]
        yield PositionColumns(lon, (*signs[:1], *lat))
        headings = [one for one in headings if one not in (*lon, *lat, *signs)]
    for one in headings:
        is_text = _BOTH_ANGLES.fullmatch(stem(one)) and _holds_angles(table[one])
        if is_text or hasattr(table[one], "icrs"):
            yield PositionColumns((one,), ())
    for first, second in ("ra", "dec"), ("glon", "glat"):
        forms = {one: _forms(one, second) for one in headings}
        for one in headings:
            own = _forms(one, first)
            for other in (other for other in headings if own & forms[other]):
                # Beside other angles, alpha and delta are likelier an abundance or a slope.
                greek = [bool(_GREEK.search(stem(name))) for name in (one, other)]
                if any(greek) and not all(greek):
                    continue
                is_usual = stem(one) != "alpha" and any(
                    map(_USUAL_FORM.fullmatch, own & forms[other])
                )
                yield PositionColumns((one,), (other,), first == "glon", is_usual)
        marked = [next(_marked(table, headings, name), "") for name in (first, second)]
        if all(marked):
            is_main = "meta.main" in _ucd(table[marked[0]])
            yield PositionColumns((marked[0],), (marked[1],), first == "glon", is_main)


def _mixed_pair(table: Table, headings: Sequence[str]) -> PositionColumns | None:
    """Return the only right ascension and declination, although spelled unalike."""
    headings = [one for one in headings if not _GREEK.search(stem(one))]
    lon, lat = (tuple({*_of_angle(table, headings, name)}) for name in ("ra", "dec"))
    if len(lon) != 1 or len(lat) != 1 or not is_position(lon[0]):
        return None
    is_numbered = any(re.search(r"_\d$", one) for one in lon + lat)  # of two tables
    if is_numbered or frame_of(table, lon[0]) != frame_of(table, lat[0]):
        return None
    return PositionColumns(lon, lat)


def _unusable_pair(headings: Sequence[str]) -> list[str]:
    if "z" in map(stem, headings):  # x, y and z are a place in space
        headings = [one for one in headings if stem(one) not in ("x", "y")]
    words = {
        one: (stem(one), re.sub(r"[\W_]+", " ", one.lower()))
        for one in headings
        if not re.search(r"(?i)pm|err|sig|unc|offset|diff", one)
    }
    for patterns in _UNUSABLE_PAIRS:
        found = [
            [one for one in words if any(re.fullmatch(pattern, w) for w in words[one])]
            for pattern in patterns
        ]
        if all(found):
            return [one[0] for one in found]
    return []


def _of_angle(table: Table, headings: Sequence[str], name: str) -> Iterator[str]:
    for one in headings:
        if any(map(_USUAL_FORM.fullmatch, _forms(one, name))):
            yield one
    yield from _marked(table, headings, name)


def _marked(table: Table, headings: Sequence[str], name: str) -> Iterator[str]:
    """Yield the columns that a plugin's spelling or a UCD marks as an angle."""
    if found := registry().columns.get(name, Column()).find(name, headings):
        yield found
    ucds = {one: _ucd(table[one]) for one in headings}
    fitting = [one for one in headings if ucds[one].startswith(_UCDS[name])]
    yield from sorted(fitting, key=lambda one: "meta.main" not in ucds[one])


def _forms(heading: str, name: str, *, plainly: bool = False) -> set[str]:
    sure, unsure = (words.split() for words in _WORDS[name].split("|"))
    key = stem(heading)
    if key in ("l", "b") and heading[0].isupper() and column_key(heading) == key:
        return set()  # a luminosity and a magnitude
    if key == "rad" and not re.match(r"RAd|(?i:ra[\W_]d)", heading):
        return set()  # a radius
    forms = set()
    for word in sure if plainly else sure + unsure:
        for found in re.finditer(f"(?={word})", key):
            form = f"{key[: found.start()]}@{key[found.start() + len(word) :]}"
            form = _NOTATION.sub("", form)
            if word in (*sure, "de") or _USUAL_FORM.fullmatch(form):
                forms.add(form)
    return {form for form in forms if not _NO_POSITION.search(form)}


def _is_unusable(table: Table, heading: str) -> bool:
    is_angle = is_position(heading) and not _BOTH_ANGLES.fullmatch(stem(heading))
    is_marked = re.match(r"pos\.(eq|galactic|ecliptic)\b", _ucd(table[heading]))
    return bool(is_angle or is_marked or _UNUSABLE.fullmatch(stem(heading)))


def _holds_angles(column: Any) -> bool:
    cells = map(str, column[:20]) if _is_text(column) else ()
    return any(re.search(r"\d\D+\d", cell) for cell in cells)


def _is_text(column: Any) -> bool:
    return getattr(getattr(column, "dtype", None), "kind", "f") in "OSU"


def _ucd(column: Any) -> str:
    ucd = str((column.info.meta or {}).get("ucd", ""))
    return ucd.lower().replace("_", ".").replace(".main", ";meta.main")
