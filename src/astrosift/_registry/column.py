"""A catalogue column that a plugin understands."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

from .._base.column_names import stem


@dataclass(frozen=True)
class Column:
    """How catalogues spell one column. Offer it with the hook ``astrosift_columns``.

    Parameters
    ----------
    description : str, optional
        What it holds, and in which unit.
    spellings : tuple of str, optional
        Its other headings, best first. Punctuation in them does not matter.
    match_case : bool, optional
        Accept only these exact headings, as for ``Gmag``, which is not ``gmag``.
    option : bool, optional
        Give it an option of its own on the command line, for a single source.

    Examples
    --------
    >>> Column("temperature in K", spellings=("T_eff",)).find("teff", ["id", "Teff"])
    'Teff'
    """

    description: str = ""
    _: KW_ONLY
    spellings: tuple[str, ...] = ()
    match_case: bool = False
    option: bool = False

    def find(self, name: str, headings: Iterable[str]) -> str | None:
        """Return the heading that best spells the column ``name``, if any does."""
        headings = list(headings)
        if name in headings:
            return name
        key = str if self.match_case else stem
        by_key = {key(heading): heading for heading in reversed(headings)}
        found = (by_key.get(key(spelling)) for spelling in (name, *self.spellings))
        return next(filter(None, found), None)

    def merged(self, other: "Column") -> "Column":
        """Return the column as two plugins that both declare it understand it."""
        return Column(
            self.description or other.description,
            spellings=tuple(dict.fromkeys(self.spellings + other.spellings)),
            match_case=self.match_case or other.match_case,
            option=self.option or other.option,
        )
