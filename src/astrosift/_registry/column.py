"""A catalogue column that a plugin understands."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from math import inf
from typing import Any, ClassVar

from .._base.column_names import matching_headings, without_suffix

# With more than seven digits, single precision would round them to a real value.
_NINES = [
    float(f"{'9' * whole}.{'9' * decimals}")
    for whole in range(2, 7)
    for decimals in range(8 - whole)
]
_ERROR_FORMS = "{}_err", "e_{}", "{}_error", "err_{}", "{}_e", "{}_unc", "sigma_{}"


@dataclass(frozen=True)
class Column:
    """What one catalogue column is. Offer it with the hook ``astrosift_columns``.

    A number is converted to ``unit``. If it is impossible, a placeholder or a limit, it
    counts as missing, and the row's notes say so. Offer a column as ``name``, ``size``
    or another standard one to add to that one's spellings.

    Parameters
    ----------
    description : str, optional
        What it holds.
    unit : str, optional
        The unit of its numbers, or ``""`` if they have none. Leave it out for text.
    possible : tuple of float, optional
        The lowest and the highest value that a catalogue can hold, in ``unit``.
    missing : tuple of float, optional
        The numbers that catalogues write when they have no value; see `NINES`.
    has_error : bool, optional
        Declare its standard error too, as ``<name>_err``, with spellings such as
        ``e_<name>``. An error of 0 is a placeholder.
    limit_flags : dict, optional
        For the heading of each column of flags, a regular expression for the cells that
        make this value a limit. In a heading, ``*`` is any text. ``<`` or ``>``, in the
        cell or in ``l_<heading>``, always makes a limit.
    negative_limits : bool, optional
        Keep a limit as a negative number, instead of leaving it out.
    spellings : tuple of str, optional
        Its other headings, best first. Punctuation, a unit in brackets and a
        cross-match's suffix, such as ``_1`` or ``_x``, do not matter.
    match_case : bool, optional
        Whether letter case matters, as for ``Gmag``, which is not ``gmag``.
    vague_spellings, companions : tuple of str, optional
        Headings that could mean anything, such as ``A``. One counts only if its unit
        fits, or if the table also has one of the headings in ``companions``.
    option : bool, optional
        Give it an option of its own on the command line, for a single source. Text in
        place of its number then fails the row.
    for_all : bool, optional
        Let ``--value`` give it to all the sources of a run, and not only to one.
    prefixes : dict, optional
        For ``name``: the text to put before a bare number, for each spelling.

    Examples
    --------
    >>> depth = Column("depth", unit="ppm", possible=(0, 1e6), missing=(0, *Column.NINES))
    >>> depth.find("depth", ["id", "Depth (ppm)"])
    'Depth (ppm)'
    >>> depth.holds([120, 0, -5, 9999]).tolist()
    [True, False, False, False]
    """

    NINES: ClassVar[tuple[float, ...]] = (*_NINES[2:], *(-x for x in _NINES), 1e20)
    """The usual placeholders apart from 0, such as 99.999, -999 and numpy's 1e20."""

    description: str = ""
    _: KW_ONLY
    unit: str | None = None
    possible: tuple[float, float] = (-inf, inf)
    missing: tuple[float, ...] = ()
    has_error: bool = False
    limit_flags: Mapping[str, str] = field(default_factory=dict, hash=False)
    negative_limits: bool = False
    spellings: tuple[str, ...] = ()
    match_case: bool = False
    vague_spellings: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    option: bool = False
    for_all: bool = False
    prefixes: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def is_number(self) -> bool:
        """Whether it holds numbers."""
        is_bounded = self.missing or self.possible != Column.possible
        return self.unit is not None or self.option or bool(is_bounded)

    def holds(self, numbers: Any) -> Any:
        """Return whether a number in `unit`, or each of an array, is a real value."""
        import numpy as np

        numbers, (lowest, highest) = np.asarray(numbers, float), self.possible
        is_possible = np.isfinite(numbers) & (lowest <= numbers) & (numbers <= highest)
        return is_possible & ~self.is_placeholder(numbers)

    def is_placeholder(self, numbers: Any) -> Any:
        """Return whether a number, or each of an array, is one of `missing`."""
        import numpy as np

        with np.errstate(over="ignore"):  # a file may hold 99.999 in single precision
            single = np.asarray(numbers, np.float32)[..., None]
        return (single == np.array(self.missing, np.float32)).any(axis=-1)

    def claims(self, name: str, headings: Iterable[str]) -> tuple[str, ...]:
        """Return the headings that spell the column ``name``, best first."""
        spellings = name, *self.spellings
        if self.unit:  # as in Teff_K or pmra_mas_yr
            spellings += tuple(f"{one}_{self.unit}" for one in spellings)
        return matching_headings(spellings, tuple(headings), self.match_case)

    def find(self, name: str, *headings: Collection[str]) -> str | None:
        """Return the heading without a suffix that best spells the column, if any does."""
        claims = self.claims(name, (one for group in headings for one in group))
        return next((one for one in claims if one == without_suffix(one)), None)

    def merged(self, other: "Column") -> "Column":
        """Return the column as two plugins that both declare it understand it."""
        parts: dict[str, Any] = {}
        for name in (one.name for one in fields(self)):
            own, its = getattr(self, name), getattr(other, name)
            if isinstance(own, Mapping):
                parts[name] = {**its, **own}
            elif isinstance(own, tuple) and name != "possible":
                parts[name] = tuple(dict.fromkeys((*own, *its)))
            else:
                parts[name] = its if own == getattr(Column, name) else own
        return Column(**parts)


def with_errors(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Return declared columns, and the column of errors of each that has one."""
    every = dict(columns)
    for name, column in columns.items():
        if column.has_error:
            spellings = name, *column.spellings
            error = Column(
                f"standard error of {name}",
                unit=column.unit or "",
                possible=(0, (column.possible[1] - column.possible[0]) / 2),
                missing=(0, *Column.NINES),
                spellings=tuple(f.format(x) for x in spellings for f in _ERROR_FORMS),
                match_case=column.match_case,
            )
            every[f"{name}_err"] = every.get(f"{name}_err", Column()).merged(error)
    return every
