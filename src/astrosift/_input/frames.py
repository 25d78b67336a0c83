"""The frame in which a catalogue declares its positions to be."""

import re
from collections.abc import Iterator

from astropy.table import Table

from .._base.column_names import stem
from .._base.exceptions import AstrosiftError
from .._data.source_cells import cells_of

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


def frame_of(table: Table, heading: str) -> Frame | None:
    """Return what is said of a column's frame, or else what is said of the file's."""
    for statement in _statements(table, heading):
        text, found = statement.lower(), _YEAR.search(statement)
        year = float(found[0]) if found else None
        if re.search(r"\b(ecl|supergal|sgal)", text):
            raise AstrosiftError(
                f"The frame '{statement}' cannot be used. {HOW_TO_MAP}"
            )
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
    yield (
        "Galactic" if re.search(r"(?i)\bgal(actic)?\b", written) else _undated(written)
    )
    yield _equinoxes_in(info.description or "")

    for name in [x for x in table.colnames if stem(x) in ("equinox", "epoch", "frame")]:
        cells = {*cells_of(table[name], str)} - {None}
        years = {float(year) for year in _YEAR.findall(" ".join(cells))}
        # Observers' lists call the equinox the epoch, but that is mostly a date.
        if stem(name) == "equinox" or (
            stem(name) == "epoch" and years - {2000} == {1950}
        ):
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
    yield "1950" * bool(
        re.fullmatch(r"B?1950\.?0*", str(cards.get("EPOCH")))
    )  # it once meant the equinox

    # A comment may be about the table's other, older position.
    if not re.search(r"(?i)1950|1900|fk4", " ".join(table.colnames)):
        lines = cards.get("COMMENTS", "")
        lines = map(str, lines if isinstance(lines, list) else str(lines).splitlines())
        about = (
            x
            for x in lines
            if re.search(_OF_POSITIONS, x.lower()) or len(x.split()) < 4
        )
        yield _equinoxes_in("\n".join(about))


def _equinoxes_in(prose: str) -> str:
    return _undated(" ".join(_EQUINOX.findall(prose)))


def _undated(text: str) -> str:
    """In a heading or a remark, a recent year is only the date of an ICRS position."""
    return _YEAR.sub(lambda year: "ICRS" if float(year[0]) >= 1984 else year[0], text)
