"""Writing results as a table for a journal."""

import logging
from collections.abc import Sequence
from pathlib import Path

from astropy.table import Table

from .._base.column_names import GIVEN
from .._base.exceptions import AstrosiftError
from .._base.files import atomic_path, check_output
from .._export.references import credit_for, headline_columns
from .._export.tables import errors_of, has_content, write_latex, write_mrt
from .._input.earlier_results import our_columns
from .._input.tables import read_table
from .._input.writers import recode, with_plain_columns
from .._model.analysis import Analysis
from .._model.model import Model
from .._model.results import describe, layout_of
from .._registry.registry import registry

FORMATS = {"p": ".3f", "ra": ".5f", "dec": ".5f"}

log = logging.getLogger(__name__)


def export(
    results: str | Path | Table,
    output: str | Path,
    *,
    columns: Sequence[str] | None = None,
    all_rows: bool = False,
    overwrite: bool = False,
) -> str:
    """Write results as a table for a journal, with the references that they call for.

    Each value is written with its errors, and is rounded to them.

    Parameters
    ----------
    results : path-like or `~astropy.table.Table`
        What `classify`, `measure` or `find` gave.
    output : path-like
        A ``.tex`` file for LaTeX, or an ``.mrt`` file for a machine-readable table. The
        references go beside it, under its name followed by ``.references.txt``.
    columns : list of str, optional
        The columns to write. By default they are the few that a paper shows.
    all_rows : bool, optional
        Keep the rows that have no answer.
    overwrite : bool, optional
        Allow the files to be replaced.

    Returns
    -------
    str
        The acknowledgements and the references.

    Examples
    --------
    >>> from astrosift import measure
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> "Kallinger" in export(measure("red-giant", spectrum), "table.tex")
    True
    """
    output = Path(output).expanduser()
    if (suffix := output.suffix.lower()) not in (".tex", ".mrt"):
        raise AstrosiftError(f"{output} must end in .tex or .mrt.")
    references = output.with_name(f"{output.name}.references.txt")
    for path in output, references:
        check_output(path, overwrite=overwrite)
    table = _read(results)
    if not len(table):
        raise AstrosiftError("The results have no rows.")
    if not all_rows:
        table = table[table["status"] == "ok"]
    if not len(table):
        raise AstrosiftError("No row has an answer; --all-rows writes them anyway.")

    symbols = headline_columns(table)
    names = [*dict.fromkeys(columns or (x for x in symbols if has_content(table[x])))]
    if unknown := [name for name in names if name not in table.colnames]:
        raise AstrosiftError(
            f"There is no column '{unknown[0]}'. The columns are: {', '.join(table.colnames)}."
        )
    errors = {error for name in names for error in errors_of(table, name)}
    names = [name for name in names if name not in errors]
    with atomic_path(output) as path:
        if suffix == ".tex":
            write_latex(table, names, symbols, path)
        else:
            write_mrt(table, names, path)
    with atomic_path(references) as path:
        path.write_text((credit := credit_for(table)) + "\n", "utf-8")
    return credit


def _read(results: str | Path | Table) -> Table:
    """Return the results, with the units and descriptions that a file may have lost."""
    if not isinstance(results, Table):
        results = read_table(Path(results).expanduser(), as_text="name".__eq__)
    table = with_plain_columns(Table(results))
    recode(table, "S")
    for name in [name for name in table.colnames if table[name].ndim > 1]:
        table[name] = list(map(str, table[name].tolist()))
    if not {"name", "status"} <= set(table.colnames):
        raise AstrosiftError("These are no results: they lack a name or a status.")
    table.meta = {key.lower(): value for key, value in table.meta.items()}
    if not table["status"].description:
        _restore(table)
    # For numbers without an error. A user's own are written in full.
    for name in set(our_columns(table)) - {"size"}:
        if table[name].dtype.kind == "f" and not name.endswith(GIVEN):
            table[name].format = FORMATS.get(name.partition("_")[0], ".4g")
    return table


def _restore(table: Table) -> None:
    """Describe results from a CSV file or an earlier release, as their model would."""
    headings = set(table.colnames)
    for name in registry().names("model"):
        model = Model.load(name)
        if not {f"p_{one}" for one in model.recipe.classes} <= headings:
            continue
        if "model" not in table.meta:
            log.warning(
                "The results name no model; the references are those of %s.", name
            )
            table.meta["model"] = name
        analysis = Analysis(model, measuring=True)
        recipe, layout = model.recipe, layout_of(analysis)
        if recipe.search and "field" in headings:
            found = recipe.search.build("search").descriptions
            layout |= {name: ("", text) for name, text in found.items()}
        if recipe.crossmatch:  # to match no rows gives its columns
            match = recipe.crossmatch.build("crossmatch").match
            for one in Table(match(Table(names=["ra", "dec"]), None)).itercols():
                layout[one.name] = str(one.unit or ""), one.description or one.name
        # A user's own mass or age may stand where `measure` would put ours.
        own = headings.difference(our_columns(table))
        describe(table, {k: v for k, v in layout.items() if k not in own})
        surveys = headings.intersection(analysis.pipeline.survey_columns.values())
        cells = {str(cell) for column in surveys for cell in table[column]}
        table.meta.setdefault("surveys", " ".join(cells).replace("+", " "))
