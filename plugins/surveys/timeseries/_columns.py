"""Which of a table's columns are a series' axis and its values."""

import re
from collections.abc import Sequence

import numpy as np

from astrosift import SourceError

from ._column import Column, listed, words_of
from ._options import Options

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


def is_heading(text: str) -> bool:
    """Return whether a text names one of the columns that a series is made of."""
    return bool(_ANY_SPELLING.match(words_of(text)))


def find(columns: Sequence[Column], quantity: str) -> list[Column]:
    """Return the columns whose headings fit best. Errors and backgrounds never do."""
    data = [one for one in columns if not _NO_DATA.search(one.words)]
    second_best = _SECOND_BEST % ("" if quantity == "power" else "|raw")
    for group in [one for one in data if not re.search(second_best, one.words)], data:
        for spelling in SPELLINGS[quantity]:
            if found := [one for one in group if re.match(spelling, one.words)]:
                return found
    return []


def choose(
    columns: Sequence[Column], options: Options
) -> tuple[Column, list[Column], bool | None]:
    """Return the axis, the best columns of values, and whether it is a spectrum, if known."""
    if len(columns) < 2 or not len(columns[0].cells):
        raise SourceError("it has no rows of two or more numbers")
    stated = {name: options.column(name, columns) for name in SPELLINGS}
    found = {name: stated[name] or find(columns, name) for name in SPELLINGS}
    axes = stated["time"] or found["frequency"] or found["time"]
    if not axes and is_heading(columns[0].name):
        found = (
            stated  # the headings are the words of a title, such as "Power spectrum"
        )
    hints = [
        (stated["frequency"] + stated["power"], stated["time"] + stated["flux"]),
        (found["frequency"], found["time"]),
        (
            options.frequency_unit + options.power_unit,
            options.time_unit + options.flux_unit,
        ),
        (found["power"], found["flux"]),
    ]
    is_spectrum = next((bool(pair[0]) for pair in hints if any(pair)), None)
    values = found[quantity := "power" if is_spectrum else "flux"]
    rest = [
        one
        for one in columns
        if one not in axes + values and _may_be_data(one, columns)
    ]
    if not axes and (not rest or (len(columns) > 3 and columns[1].name and not values)):
        raise _unclear("frequency or time", "time", columns)
    axis = axes[0] if axes else rest.pop(0)
    # By custom the values follow the axis. Any other choice would be a blind guess.
    is_clear = not axes or len(rest) == 1 or [axis, *rest[:1]] == list(columns[:2])
    if not values and not (rest and is_clear):
        raise _unclear("flux, mag or power", quantity, columns)
    return axis, values or (rest if axes else rest[:1]), is_spectrum


def _may_be_data(column: Column, columns: Sequence[Column]) -> bool:
    if column.name or len(columns) < 3:
        return not _NO_DATA.search(column.words) and not _BOOKKEEPING.match(
            column.words
        )
    cells = np.asarray(column.cells[:1000])  # without a heading, it may number the rows
    return cells.dtype.kind not in "iuf" or any(cells % 1) or any(np.diff(cells) < 0)


def _unclear(wanted: str, quantity: str, columns: Sequence[Column]) -> SourceError:
    advice = f"name it, as in --value {quantity}_column=HEADING"
    problem = f"no column is called {wanted} ({listed(columns)})"
    return SourceError(f"{problem}; {advice}", cause="unclear_column")
