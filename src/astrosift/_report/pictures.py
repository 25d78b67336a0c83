"""Drawing what a model saw of a source, and what it looked at."""

import base64
import functools
import io
import json
import logging
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from .._data.image.resource import ImageResource
from .._data.resource import Resource
from .._data.source import Source
from .._model.analysis import Analysis
from .._model.model import Model
from .._registry.registry import registry
from .._running.job import Done, Job, Task
from .._running.journal import open_journal
from .._running.outcome import Outcome
from .._running.runner import Runner
from .._running.source_run import SourceRun
from .listing import without_folders

log = logging.getLogger(__name__)

IMAGE_PIXELS = 256
ATTENTION_PIXELS = 48
DOTS_PER_INCH = 100
SERIES_INCHES = 9, 2.4
ATTENTION_COLOUR = "#f0a030"
QUALITY = 70

# A panel has a ``caption``, and either a picture in ``src`` or why not in ``problem``.
# An image's ``view`` is set, and its ``attention`` is a translucent map to lay over it.
Panel = dict[str, str]


@dataclass
class Sketch:
    """A source's panels, with what is needed to add those that take the classifiers."""

    panels: list[Panel]
    outcome: Outcome
    series: dict[str, Resource]


def draw_sources(
    analysis: Analysis,
    sources: Sequence[Source],
    rows: Sequence[Mapping[str, Any]],
    runner: Runner,
) -> list[list[Panel]]:
    """Return the panels of sources, given their rows of results."""

    def finish(sketches: list[Sketch]) -> list[Done]:
        panels = (add_attention(analysis.model, one) for one in sketches)
        return [Done(json.dumps(one).encode(), failed=False) for one in panels]

    if not sources:
        return []
    job = Job("Drawing", "pictures", sketching(analysis), finish)
    with open_journal(None, []) as journal:
        drawn = runner.run(job, sources, journal, max_chunk=4, extras=rows)
        return [json.loads(content) for _, content in drawn]


def sketching(analysis: Analysis) -> Task:
    """Return the task that makes a `Sketch` of each source."""
    plot = None
    if name := analysis.recipe.source_plot:
        try:
            plot = registry().get("plot", name)
        except Exception as error:
            log.warning("The plot '%s' is left out: %s", name, error)
    return Task(analysis.pipeline, functools.partial(_sketch, plot))


def add_attention(model: Model | None, sketch: Sketch) -> list[Panel]:
    """Return a source's panels, with what each classifier looked at."""
    panels = list(sketch.panels)
    if not model:
        return panels
    images = {panel["view"]: panel for panel in panels if "view" in panel}
    try:
        for view, attention in model.explain(sketch.outcome).items():
            if view in images and attention.ndim == 2:
                images[view]["attention"] = _overlay(attention)
            elif view in sketch.series:
                draw = functools.partial(_draw_series, sketch.series[view], attention)
                panels += draw_panel(
                    f"{view}: what the model looked at", draw, SERIES_INCHES
                )
    except Exception as error:
        panels.append(_problem("What the model looked at", error))
    return panels


def draw_panel(
    caption: str,
    draw: Callable[[Figure], object],
    inches: tuple[float, float],
    *,
    dpi: float = DOTS_PER_INCH,
    quality: int = QUALITY,
) -> list[Panel]:
    """Return a plot's panel, or none if it has nothing to show. It may be a plugin's."""
    figure = Figure(inches, dpi, layout="constrained", facecolor="white")
    canvas = FigureCanvasAgg(figure)
    try:
        with warnings.catch_warnings(action="ignore"):
            draw(figure)
            if not figure.axes:
                return []
            canvas.draw()  # savefig would draw twice
    except Exception as error:
        return [_problem(caption, error)]
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    return [{"caption": caption, "src": _address(picture, quality)}]


def _sketch(plot: Callable[..., None] | None, run: SourceRun) -> Sketch:
    trails = run.trails
    sketch = Sketch([], run.outcome(), {})
    made = {
        id(one): one
        for trail in trails.values()
        for one in (*trail.resources, *trail.measurements)
    }
    with run.computing:
        if plot and made:
            sketch.panels += draw_panel(
                "",
                lambda figure: plot(figure, [*made.values()], run.extra),
                (9, 4.5),
            )
        is_plotted = any("src" in panel for panel in sketch.panels)
        for view, trail in trails.items():
            last = trail.resources[-1] if trail.resources else None
            caption = f"{view} · {trail.survey}" if trail.survey else view
            if last and not trail.error and not isinstance(last, ImageResource):
                sketch.series[view] = last
            # People read the sky, even where the classifier reads arrays made from it.
            images = [one for one in trail.resources if isinstance(one, ImageResource)]
            if images:
                sketch.panels += _image_panel(view, caption, images[-1])
            elif last and not is_plotted:
                draw = functools.partial(_draw_series, last, None)
                sketch.panels += draw_panel(caption, draw, SERIES_INCHES)
            elif not last:
                reason = without_folders(str(trail.error), run.source.files)
                sketch.panels.append({"caption": caption, "problem": reason})
    return sketch


def _image_panel(view: str, caption: str, image: ImageResource) -> list[Panel]:
    def draw(figure: Figure) -> None:
        figure.set_layout_engine("none")
        ax = figure.add_axes((0, 0, 1, 1))
        image.draw(ax)
        ax.set_axis_off()

    height, width = np.divide(image.shape, max(image.shape))
    panels = draw_panel(caption, draw, (width, height), dpi=IMAGE_PIXELS)
    return [panel | {"view": view} for panel in panels]


def _draw_series(
    resource: Resource, attention: np.ndarray | None, figure: Figure
) -> None:
    """Draw a resource, with attention along its axis above it, or a map upon it."""
    figure.set_layout_engine("none")  # it takes longer than the drawing
    has_curve = attention is not None and attention.ndim == 1
    ax = figure.add_axes((0.09, 0.2, 0.89, 0.53 if has_curve else 0.72))
    resource.draw(ax)
    ax.margins(x=0)
    ax.set_ylabel(textwrap.fill(ax.get_ylabel(), 14))
    if attention is not None and has_curve:
        curve = figure.add_axes((0.09, 0.735, 0.89, 0.24), frameon=False)
        curve.stairs(attention, fill=True, color=ATTENTION_COLOUR)
        curve.set(xticks=[], yticks=[], xlim=(0, np.size(attention)), ylim=(0, None))
        curve.set_ylabel("Attention", rotation=0, ha="right", va="center")
    elif attention is not None:
        extent = *ax.get_xlim(), *ax.get_ylim()
        ax.imshow(_colours(attention), extent=extent, aspect="auto", origin="lower")


def _overlay(attention: np.ndarray) -> str:
    overlay = Image.fromarray(_colours(attention))
    overlay.thumbnail((ATTENTION_PIXELS, ATTENTION_PIXELS))
    return _address(overlay, 90)


def _colours(attention: np.ndarray) -> np.ndarray:
    """Return RGBA bytes that go from clear, through red, to yellow at the peak."""
    share = np.nan_to_num(attention).astype(float).clip(0)
    share /= share.max() or 1
    return colormaps["autumn"](share**2, alpha=0.6 * share**1.5, bytes=True)


def _address(picture: Image.Image, quality: int) -> str:
    file = io.BytesIO()
    picture.save(file, "webp", quality=quality)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def _problem(caption: str, error: Exception) -> Panel:
    log.debug("A picture raised an error", exc_info=error)
    reason = without_folders(f"{type(error).__name__}: {error}")
    return {"caption": caption, "problem": f"could not be drawn ({reason})"}
