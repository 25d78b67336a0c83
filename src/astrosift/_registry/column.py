"""A catalogue column that a plugin understands."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field

from .._base.column_names import stem


@dataclass(frozen=True)
class Column:
    """How catalogues spell one column. Offer it with the hook ``astrosift_columns``.

    Offer one as ``name``, ``size`` or another standard column to add to its spellings.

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
    for_all : bool, optional
        Let ``--value`` give it to all the sources of a run, and not only to one.
    missing : tuple of float, optional
        The numbers that catalogues write when they have no value.
    prefixes : dict, optional
        For ``name``: the text to put before a bare number, for each spelling.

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
    for_all: bool = False
    missing: tuple[float, ...] = ()
    prefixes: Mapping[str, str] = field(default_factory=dict, hash=False)

    def find(self, name: str, *headings: Collection[str]) -> str | None:
        """Return the heading that best spells the column ``name``, if any does."""
        for spelling in (name, *self.spellings) if self.match_case else (name,):
            for group in headings:
                if spelling in group:
                    return spelling
        if self.match_case:
            return None
        by_stem = [_by_stem(tuple(group)) for group in headings]
        keys = map(stem, (name, *self.spellings))
        return next((one[key] for key in keys for one in by_stem if key in one), None)

    def merged(self, other: "Column") -> "Column":
        """Return the column as two plugins that both declare it understand it."""
        return Column(
            self.description or other.description,
            spellings=tuple(dict.fromkeys(self.spellings + other.spellings)),
            match_case=self.match_case or other.match_case,
            option=self.option or other.option,
            for_all=self.for_all or other.for_all,
            missing=self.missing + other.missing,
            prefixes={**other.prefixes, **self.prefixes},
        )


@functools.lru_cache(maxsize=256)
def _by_stem(headings: tuple[str, ...]) -> dict[str, str]:
    return {stem(str(heading)): heading for heading in reversed(headings)}
