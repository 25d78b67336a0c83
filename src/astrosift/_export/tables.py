"""Tables in LaTeX and in the journals' machine-readable format."""

import io
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.table import Column, MaskedColumn, Table

ROWS_A_PAGE = 40
MOST_DECIMALS = 8  # smaller numbers are written with a power of ten
# The first and last lines let the file be compiled alone, and do nothing inside a paper.
_OPENING = r"""\expandafter\ifx\csname @nodocument\endcsname\relax \def\astrosiftend{}\else
\documentclass{article}\usepackage[T1]{fontenc}\usepackage[landscape,margin=1cm]{geometry}
\def\astrosiftend{\end{document}}\begin{document}\fi
"""
_CLOSING = "\\astrosiftend\n"


def errors_of(table: Table, name: str) -> list[str]:
    """Return a column's lower and upper errors, or else its standard error, or none."""
    for names in [f"{name}_err_lower", f"{name}_err_upper"], [f"{name}_err"]:
        kinds = {table[x].dtype.kind if x in table.colnames else "" for x in names}
        if table[name].dtype.kind == "f" and kinds <= {*"fiu"}:
            return names
    return []


def has_content(column: Column) -> bool:
    """Return whether any of a column's cells holds something."""
    return any(cell not in ("", "nan") for cell in _texts(column))


def _numbers(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of a value and its errors, and the decimals that each row deserves.

    The smaller error keeps two figures. The decimals are NaN where there is no error.
    """
    names = [name, *errors_of(table, name)]
    # By way of text, since single precision would otherwise gain false digits.
    texts = [np.ma.filled(table[one].data.astype(str), "nan") for one in names]
    rows = np.transpose(texts).astype(float)
    least = np.min(rows[:, 1:], axis=1, initial=np.inf)
    has_error = np.isfinite(least) & (least > 0)
    return rows, 1 - np.floor(np.log10(np.where(has_error, least, np.nan)))


def _texts(column: Column) -> list[str]:
    cells = np.ma.asarray(column).tolist()
    return ["" if cell is None else " ".join(str(cell).split()) for cell in cells]


def write_latex(
    table: Table, names: list[str], symbols: Mapping[str, str], path: Path
) -> None:
    """Write the named columns, each with its errors, and their descriptions below."""
    heads = [
        symbols.get(name) or _in_latex(re.sub("^p_(.+)", r"P(\1)", name))
        for name in names
    ]
    cells = [_latex_cells(table, name) for name in names]
    notes = " ".join(
        f"{head}: {_in_latex(table[name].description.rstrip('.'))}."
        for head, name in zip(heads, names, strict=True)
        if table[name].description
    )
    units = [_latex_unit(table[name].unit) for name in names]
    align = "".join("r" if table[name].dtype.kind in "fiu" else "l" for name in names)
    text = io.StringIO()
    for start in range(0, len(table), ROWS_A_PAGE):
        page = Table([one[start : start + ROWS_A_PAGE] for one in cells], names=heads)
        continued = r"\addtocounter{table}{-1}\caption{Continued.}"
        layout = {
            "tabletype": "table*",
            "preamble": r"\centering\footnotesize\tabcolsep=3pt"
            + (continued if start else r"\caption{Results from astrosift.}"),
            "col_align": align,
            "units": dict(zip(heads, units, strict=True)),
            "header_start": r"\hline",
            "header_end": r"\hline",
            "data_end": r"\hline",
            "tablefoot": rf"\par\smallskip\raggedright {notes}",
        }
        text.write("\\clearpage\n" if start else "")
        page.write(text, format="ascii.latex", latexdict=layout)
    path.write_text(_OPENING + text.getvalue() + _CLOSING, "ascii")


def _latex_cells(table: Table, name: str) -> list[str]:
    if table[name].dtype.kind != "f":
        # Braces keep a bracket or a star from being read as part of the line's end.
        texts = map(_in_latex, _texts(table[name]))
        return [f"{{{one}}}" if one[:1] in ("[", "*") else one for one in texts]
    plain = table[name].format or ""
    return [
        _latex_number(row, decimals, plain) if np.isfinite(row[0]) else r"$\cdots$"
        for row, decimals in zip(*_numbers(table, name), strict=True)
    ]


def _latex_number(row: np.ndarray, decimals: float, plain: str) -> str:
    if np.isnan(decimals):
        text = format(row[0], plain.lstrip("%"))
        return "$" + re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text) + "$"
    power = 0 if decimals <= MOST_DECIMALS else int(np.log10(np.abs(row).max()) // 1)
    places = int(decimals) + power
    value, *errors = (
        f"{round(one / 10.0**power, places):.{max(places, 0)}f}" for one in row
    )
    if len(errors) == 1:
        text = rf"{value} \pm {errors[0]}"
    else:
        text = f"{value}^{{+{errors[1]}}}_{{-{errors[0]}}}"
    return rf"$({text}) \times 10^{{{power}}}$" if power else f"${text}$"


def _latex_unit(unit: u.UnitBase | None) -> str:
    if unit is None or unit == u.one:
        return ""
    is_known = not isinstance(unit, u.UnrecognizedUnit)
    return f"({unit.to_string('latex_inline') if is_known else _in_latex(str(unit))})"


def _in_latex(text: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    latex = unicode_to_latex(
        text, unknown_char_policy="unihex", unknown_char_warning=False
    )
    return latex.replace("--", "-{}-")


def write_mrt(table: Table, names: list[str], path: Path) -> None:
    """Write the named columns, each followed by its errors."""
    columns: dict[str, MaskedColumn] = {}
    for name in names:
        if table[name].dtype.kind == "f":
            columns |= _rounded(table, name)
        elif table[name].dtype.kind in "iu":
            columns[name] = MaskedColumn(np.ma.asarray(table[name]))
        elif has_content(table[name]):  # astropy misplaces all that follows empty text
            texts = np.array([_in_ascii(one) for one in _texts(table[name])])
            columns[name] = MaskedColumn(texts, mask=texts == "")
    for name, column in columns.items():
        column.description = _in_ascii(table[name].description or name)
        try:
            column.unit = table[name].unit and u.Unit(
                table[name].unit.to_string("cds"), format="cds"
            )
        except ValueError:  # the format has no name for it
            column.description += f", in {_in_ascii(str(table[name].unit))}"
    labels = [re.sub(r"\s", "_", _in_ascii(name)) for name in columns]
    filled = [one if one.mask.any() else Column(one) for one in columns.values()]
    Table(filled, names=labels).write(path, format="ascii.mrt")


def _rounded(table: Table, name: str) -> dict[str, MaskedColumn]:
    rows, decimals = _numbers(table, name)
    plain = (table[name].format or "").lstrip("%")
    for row, places in zip(rows, decimals, strict=True):
        row[:] = [
            float(format(one, plain)) if np.isnan(places) else round(one, int(places))
            for one in row
        ]
    # A column has one layout, which must hold its longest number.
    written = [np.format_float_positional(one) for one in rows[np.isfinite(rows)]]
    most = max((len(one.partition(".")[2]) for one in written), default=0)
    layout = f".{max(most, 1)}f"
    return {
        one: MaskedColumn(values, mask=~np.isfinite(values), format=layout)
        for one, values in zip([name, *errors_of(table, name)], rows.T, strict=True)
    }


def _in_ascii(text: str) -> str:
    """Spell out Greek letters, drop accents, and escape whatever else ASCII lacks."""

    def spelled(letter: re.Match[str]) -> str:
        *_, case, _, word = unicodedata.name(letter[0]).split()
        return word.lower() if case == "SMALL" else word.title()

    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = re.sub("[Α-ΡΣ-Ωα-ρσ-ω]", spelled, " ".join(text.split()))
    return text.encode("ascii", "backslashreplace").decode()
