"""Filling the pages' templates."""

import base64
import functools
import hashlib
import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from astropy.table import Table

from .._model.analysis import Analysis
from .._registry.registry import registry
from .._scoring.metrics import MODEL
from .content import page_content
from .gallery import Gallery
from .listing import Listing, without_folders
from .panels import Panel, draw_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .._evaluation.evaluation import Evaluation

DIAGRAM_INCHES = 4.2, 3.4
HISTOGRAM_BINS = 20

_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [
            jinja2.PackageLoader("astrosift._report", "templates"),
            jinja2.PackageLoader("astrosift._review", "templates"),
        ]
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
    common = page_content(listing)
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
    runs = (
        (is_table, "\n".join(lines))
        for paragraph in re.split(r"\n\s*\n", text)
        for is_table, lines in itertools.groupby(
            paragraph.splitlines(), lambda line: "  " in line
        )
    )
    return [(is_table, block) for is_table, block in runs if block]


def _diagrams(names: Iterable[str], results: Table) -> list[Panel]:
    def draw(name: str, figure: "Figure") -> None:
        registry().get("plot", name)(figure, results)

    return [
        panel | ({"caption": "", "alt": name} if "src" in panel else {})
        for name in names
        for panel in draw_panels(name, functools.partial(draw, name), DIAGRAM_INCHES)
    ]
