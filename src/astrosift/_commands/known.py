"""Matching finished results against what is already known."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._base.config import conf
from .._base.exceptions import AstrosiftError
from .._input.catalog import Catalog
from .._recipe.recipe import Recipe
from .._running.outputs import OutputFiles


def matcher(
    recipe: Recipe, known: Any, files: OutputFiles, *, offline: bool
) -> Callable[[Table], None]:
    """Return a function that adds the match's columns; refuse a bad catalogue now."""
    if recipe.crossmatch is None:
        if known is not None:
            raise AstrosiftError(
                f"'{recipe.name}' has no crossmatch, so it cannot use known objects."
            )
        return lambda results: None
    crossmatch, offline = recipe.crossmatch.build("crossmatch"), offline or conf.offline
    if isinstance(known, str | PathLike):
        for path in files.paths:
            if path.resolve() == Path(known).expanduser().resolve():
                raise AstrosiftError(f"{path} is one of the inputs; write elsewhere.")
    if known is not None:
        with conf.set_temp("offline", offline):
            known = known if isinstance(known, Catalog) else Catalog(known)
        if len(known) and not any(source.degrees for source in known):
            raise AstrosiftError(
                "The catalogue of known objects has no positions; it needs ra and dec."
            )

    def add_match(results: Table) -> None:
        with conf.set_temp("offline", offline):
            results.update(crossmatch.match(results, known))

    return add_match
