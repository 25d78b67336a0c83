"""Filling the pages' templates."""

import base64
import functools
import hashlib
import itertools
import math
import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from astropy.table import Table

from .._base.exceptions import AstrosiftError
from .._input.catalog import PATH_SEPARATOR
from .._model.analysis import Analysis
from .._registry.registry import registry
from .._scoring.metrics import MODEL
from .gallery import Gallery
from .listing import Listing, without_folders
from .panels import Panel, draw_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .._evaluation.evaluation import Evaluation

DIAGRAM_INCHES = 4.2, 3.4
HISTOGRAM_BINS = 20
# Columns with a place of their own on a card. The rest are listed as its facts.
_TEXTS = "name", "status", "label", "true_label", "reason", "cause", "notes", "views"
_FLAGS = "counted", "tied"
# Tables hold ppm as a bare scale, the only spelling that every format keeps.
_PARTS_PER_MILLION = {"1e-06": "ppm", "1e-12 / uHz": "ppm²/µHz"}
_NUMBER = re.compile(r"\s*([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?\s*")
_SIZE = re.compile(r"size|(\w+_)?diameter")  # in arcsec, given or measured
_WORD = re.compile(r"[^\W_]+")
_FILE_NAME = re.compile(r"(?i)\.(txt|dat|e?csv|fits?|fz|png|jpe?g|tiff?|gz)$")

_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader(f"astrosift.{one}") for one in ("_report", "_review")]
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["without_folders"] = without_folders
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_results_report(
    results: Table, analysis: Analysis, gallery: Gallery, path: Path, fields: Any = ()
) -> None:
    """Write the page of ranked candidates."""
    names = analysis.recipe.sample_plots if len(results) > 1 else []
    plots = _diagrams(names, results)
    content = {"pictures": gallery.pictures, "fields": fields, "plots": plots}
    page = render("results", Listing(results), analysis, content)
    path.write_text(page, encoding="utf-8")


def write_evaluation_report(
    evaluation: "Evaluation", analysis: Analysis, gallery: Gallery, path: Path
) -> None:
    """Write the page of a model's figures, curves and disputed objects."""
    results = evaluation.results
    listing = Listing(results)
    is_disputed = (
        np.asarray(results["counted"])
        & (listing.statuses == "ok")
        & np.asarray(results["label"] != results["true_label"])
    )
    disputed = [row for row in listing.doubtful[::-1].tolist() if is_disputed[row]]
    plots = draw_panels("", evaluation.plot, (3 * DIAGRAM_INCHES[0], DIAGRAM_INCHES[1]))
    plots += _diagrams(analysis.recipe.evaluation_plots, results[results["counted"]])
    scopes: dict[str, dict[str, Any]] = {}
    for row in evaluation.metrics:
        scopes.setdefault(row["scope"], {})[row["metric"]] = row
    page = render(
        "evaluation",
        listing,
        analysis,
        {"pictures": gallery.pictures, "disputed": disputed, "plots": plots},
        evaluation=evaluation,
        counted=int(np.sum(results["counted"])),
        overall=scopes.get(MODEL, {}),
        scopes=scopes,
    )
    path.write_text(page, encoding="utf-8")


def render(
    page: str,
    listing: Listing,
    analysis: Analysis | None,
    content: dict[str, Any],
    **context: Any,
) -> str:
    """Return a page, whose own script is the only one that a browser will run."""
    script = _templates.get_template("script.js").render(page=page)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    sought = listing.probabilities[:, -1:]
    common = _content(listing)
    common["columns"] |= content.pop("columns", {})
    common["isAbridged"] = len(content.get("pictures", ())) < sum(common["drawable"])
    identity = repr([common["columns"]["name"], common["probabilities"]])
    common["key"] = hashlib.sha256(identity.encode()).hexdigest()[:16]
    card = analysis.model.card if analysis and analysis.model else ""
    return _templates.get_template(f"{page}.html").render(
        listing=listing,
        about=listing.table.meta,
        description=analysis.recipe.description if analysis else "",
        card=_blocks(without_folders(card)),
        histogram=np.histogram(sought, HISTOGRAM_BINS, (0, 1))[0].tolist(),
        content=common | content,
        script=script,
        script_digest=digest,
        **context,
    )


def _blocks(text: str) -> list[tuple[bool, str]]:
    """Split text into prose, which may wrap, and tables, which must not."""
    return [
        (is_table, "\n".join(lines))
        for paragraph in re.split(r"\n\s*\n", text.strip("\n"))
        for is_table, lines in itertools.groupby(
            paragraph.splitlines(), lambda line: "  " in line
        )
    ]


def _diagrams(names: Iterable[str], results: Table) -> list[Panel]:
    def draw(name: str, figure: "Figure") -> None:
        registry().get("plot", name)(figure, results)

    return [
        panel | ({"caption": "", "alt": name} if "src" in panel else {})
        for name in names
        for panel in draw_panels(name, functools.partial(draw, name), DIAGRAM_INCHES)
    ]


def _content(listing: Listing) -> dict[str, Any]:
    """Return what a page's script is told: by column, which keeps it small, and no folder."""
    files = [
        [PurePath(path) for path in paths.split(PATH_SEPARATOR) if path]
        for paths in listing.texts("path")
    ]

    def prose(name: str) -> list[str]:
        pairs = zip(listing.texts(name), files, strict=True)
        return [text and without_folders(text, own) for text, own in pairs]

    def numbers(name: str, digits: int) -> list[float | None]:
        return _rounded(listing.numbers(name), digits)

    def flags(name: str) -> list[int]:
        return [int(cell.lower() == "true") for cell in listing.texts(name)]

    ours, classes = listing.ours, listing.classes
    columns: dict[str, Any] = {name: prose(name) for name in _TEXTS if name in ours}
    columns |= {name: flags(name) for name in _FLAGS if name in ours}
    columns["name"] = listing.texts("name")
    columns["path"] = [PATH_SEPARATOR.join(one.name for one in own) for own in files]
    placed = {*columns, "ra", "dec", *(f"p_{name}" for name in classes)}
    for view in listing.views:
        placed |= {f"reason_{view}", *(f"p_{name}_{view}" for name in classes)}
    sizes = [
        np.nan_to_num(listing.numbers(one)) for one in filter(_SIZE.fullmatch, ours)
    ]
    return {
        "classes": classes,
        "columns": columns,
        "designations": list(map(_designation, columns["name"], files)),
        "ra": numbers("ra", 10),
        "dec": numbers("dec", 10),
        "probabilities": [numbers(f"p_{name}", 7) for name in classes],
        "evidence": [
            {
                "view": view,
                "probabilities": [numbers(f"p_{name}_{view}", 6) for name in classes],
                "reasons": _by_index(prose(f"reason_{view}")),
            }
            for view in listing.views
        ],
        "facts": [
            _fact(listing, name, prose(name))
            for name in listing.table.colnames
            if name not in placed
        ],
        "sizes": _rounded(np.max([np.zeros(len(files)), *sizes], axis=0), 4),
        "drawable": listing.drawable.astype(int).tolist(),
        "isSearch": listing.is_search,
        "ranked": listing.ranked.tolist(),
        "doubtful": listing.doubtful.tolist(),
    }


def _fact(listing: Listing, name: str, texts: list[str]) -> dict[str, Any]:
    """Describe a column. The user's own stay text, so that no digit of them changes."""
    unit = getattr(listing.table[name], "unit", None)
    is_own = name not in listing.ours or name in ("group", "split")
    symbol = _PARTS_PER_MILLION.get(str(unit), f"{unit:unicode}") if unit else ""
    fact = {"name": name, "unit": symbol, "isOwn": is_own}
    if is_own:
        is_numeric = all(map(_NUMBER.fullmatch, texts))
        return fact | {"values": texts, "isNumeric": is_numeric}
    try:
        return fact | {"values": _rounded(listing.numbers(name), 7), "isNumeric": True}
    except AstrosiftError:
        return fact | {"values": texts, "isNumeric": False}


def _designation(name: str, files: list[PurePath]) -> str | None:
    """Return a source's name for resolvers: `None` if it is ``name``, empty if unknown."""
    if not _is_from_files(name, files):
        return None
    known = registry()
    found = (known.get("designation", one)(name) for one in known.names("designation"))
    return next(filter(None, found), "")


def _is_from_files(name: str, files: list[PurePath]) -> bool:
    """Return whether a name is a file's, a folder's, or what several files' names share."""
    words = set(_WORD.findall(name))
    is_shared = all(words <= set(_WORD.findall(file.name)) for file in files)
    return (
        bool(_FILE_NAME.search(name))
        or any(name in (file.name, file.parent.name) for file in files)
        or (len(files) > 1 and is_shared and " " not in name)
    )


def _by_index(texts: list[str]) -> dict[str, list[Any]]:
    """Return a column of text that repeats itself, with each text once."""
    indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    return {"texts": list(indices), "indices": [indices[text] for text in texts]}


def _rounded(values: np.ndarray, digits: int) -> list[float | None]:
    return [
        float(f"{value:.{digits}g}") if math.isfinite(value) else None
        for value in values.tolist()
    ]
