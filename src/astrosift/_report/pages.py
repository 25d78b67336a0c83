"""Filling the pages' templates."""

import base64
import functools
import hashlib
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from .._data.source import Source
from .._evaluation.evaluation import Evaluation
from .._model.analysis import Analysis
from .._model.model import Model
from .._model.results import layout_of
from .._registry.registry import registry
from .._running.runner import Runner
from .._scoring.metrics import MODEL
from .listing import Listing, without_folders
from .pictures import Panel, draw_panel, draw_sources

MAX_PICTURED = 100  # a few megabytes, which any mail server takes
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
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_templates.filters["without_folders"] = without_folders


def write_results_report(
    results: Table,
    analysis: Analysis,
    sources: Sequence[Source],
    runner: Runner,
    path: Path,
) -> None:
    """Write the page of ranked candidates. ``sources[i]`` gave ``results[i]``."""
    listing = Listing(results)
    pictures = _pictures(listing, listing.ranked, analysis, sources, runner)
    page = render("results", listing, analysis.model, {"pictures": pictures})
    path.write_text(page, encoding="utf-8")


def write_evaluation_report(
    evaluation: Evaluation,
    analysis: Analysis,
    sources: Sequence[Source],
    runner: Runner,
    path: Path,
) -> None:
    """Write the page of a model's figures, curves and disputed objects."""
    model, results = evaluation.model, evaluation.results
    shown = {*layout_of(analysis), "true_label", "counted", "path", "ra", "dec", "size"}
    listing = Listing(results[[name for name in results.colnames if name in shown]])
    is_disputed = (
        np.asarray(results["counted"])
        & (listing.statuses == "ok")
        & np.asarray(results["label"] != results["true_label"])
    )
    disputed = [row for row in listing.doubtful[::-1].tolist() if is_disputed[row]]
    pictures = _pictures(listing, disputed, analysis, sources, runner)

    plots = _plot("", evaluation.plot, (11, 3.6))
    for name in model.recipe.evaluation_plots:
        draw = functools.partial(_draw_registered, name, results[results["counted"]])
        plots += _plot(name, draw, (6, 4.5))
    scopes: dict[str, dict[str, Any]] = {}
    for row in evaluation.metrics:
        scopes.setdefault(row["scope"], {})[row["metric"]] = row
    page = render(
        "evaluation",
        listing,
        model,
        {"pictures": pictures, "disputed": disputed},
        evaluation=evaluation,
        counted=int(np.sum(results["counted"])),
        overall=scopes.get(MODEL, {}),
        scopes=scopes,
        plots=plots,
    )
    path.write_text(page, encoding="utf-8")


def render(
    page: str,
    listing: Listing,
    model: Model | None,
    content: dict[str, Any],
    **context: Any,
) -> str:
    """Return a page, whose own script is the only one that a browser will run."""
    template = _templates.get_template(f"{page}.html")
    script = _templates.get_template("script.js").render(page=page)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    sought = listing.probabilities[:, -1]
    return template.render(
        listing=listing,
        about=listing.table.meta,
        model=model,
        histogram=np.histogram(sought, HISTOGRAM_BINS, (0, 1))[0].tolist(),
        content=listing.content() | content,
        script=script,
        script_digest=digest,
        **context,
    )


def _pictures(
    listing: Listing,
    order: Iterable[int],
    analysis: Analysis,
    sources: Sequence[Source],
    runner: Runner,
) -> dict[int, list[Panel]]:
    """Draw the first rows of this order and the most uncertain, in turn."""
    turns = itertools.chain(*itertools.zip_longest(order, listing.doubtful))
    rows = [
        int(row)
        for row in dict.fromkeys(turns)
        if row is not None and listing.drawable[row]
    ][:MAX_PICTURED]
    chosen = [sources[row] for row in rows], list(map(listing.row, rows))
    return dict(zip(rows, draw_sources(analysis, *chosen, runner), strict=True))


_plot = functools.partial(draw_panel, dpi=150, quality=90)


def _draw_registered(name: str, results: Table, figure: Figure) -> None:
    registry().get("plot", name)(figure, results)
