"""Drawing what a model saw of a source, and what it looked at.

It takes three stages, because workers have the data and the time, while one process
alone has the classifiers: `Sketcher` in a worker, `explained` there, `draw` in a worker.
"""

import functools
import gc
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.exceptions import NoDataError, SourceError
from .._data.image.resource import ImageResource
from .._data.resource import ArrayResource, Resource
from .._model.analysis import Analysis, examples_for
from .._model.model import Model
from .._registry.registry import registry
from .._running.outcome import Outcome, Stop
from .._running.source_run import SourceRun, Trail
from .._stages.classifier import Classifier, stack_arrays
from .listing import without_folders
from .panels import (
    Panel,
    attention_overlay,
    draw_panels,
    draw_series,
    failure,
    finder_field,
    outlined,
    reduced,
    sky_panel,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

PLOT_INCHES = 9, 4.5
SERIES_INCHES = 4.2, 2.6  # small enough to read on a phone
DIAGRAM_INCHES = 4.2, 3.2


@dataclass
class Sketch:
    """What there is to draw of one source.

    Attributes
    ----------
    plot : callable or None
        The recipe's own plot, which takes a figure and the source's result.
    shown : dict
        The caption and the resource to show, by view.
    finder : tuple or None
        Those of a finder chart.
    outlined : tuple or None
        The image in which an object was measured, and its outline.
    has_diagrams : bool
        Whether a classifier will draw where the source lies.
    attention : dict
        What the classifiers looked at, by view.
    panels : list
        The panels that are ready: the classifiers' diagrams, and why views are absent.
    """

    plot: Callable[..., None] | None = None
    shown: dict[str, tuple[str, Resource]] = field(default_factory=dict)
    finder: tuple[str, ImageResource] | None = None
    outlined: tuple[ImageResource, list[list[float]]] | None = None
    has_diagrams: bool = False
    attention: dict[str, np.ndarray] = field(default_factory=dict)
    panels: list[Panel] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.plot or self.shown or self.has_diagrams)


class Sketcher:
    """Keeps of a source's run only what its pictures need."""

    def __init__(self, analysis: Analysis) -> None:
        recipe, self._plot = analysis.recipe, None
        if name := recipe.source_plot:
            try:
                self._plot = registry().get("plot", name)
            except Exception as error:
                log.warning("The plot '%s' is left out: %s", name, error)
        self._voters = set(recipe.voters) if analysis.model else set(recipe.views)
        self._in_diagrams = {
            view
            for head in _drawing_views(analysis.model)
            for view in recipe.views[head].inputs or [head]
        }

    def __call__(self, run: SourceRun) -> Sketch:
        trails = run.trails()
        try:
            with run.computing:
                return self._sketch(run, trails)
        except Exception as error:  # a picture must not cost the result
            log.warning("%s cannot be drawn: %r", run.source.name, error)
            return Sketch()

    def _sketch(self, run: SourceRun, trails: Mapping[str, Trail]) -> Sketch:
        sketch = Sketch()
        made = {
            id(one): one
            for trail in trails.values()
            for one in (*trail.resources, *trail.measurements)
        }
        if self._plot and made:
            given = {**run.source.meta, "name": run.source.name}
            sketch.plot = functools.partial(_plot, self._plot, [*made.values()], given)
        results = (one for resource in made.values() for one in resource.results)
        if found := next((one for one in results if hasattr(one, "outline")), None):
            sketch.outlined = outlined(found)
        skies: dict[str, ImageResource] = {}
        for view, trail in trails.items():
            caption = f"{view} · {trail.survey}" if trail.survey else view
            # People read the sky, even where the classifier reads arrays made from it.
            images = [one for one in trail.resources if isinstance(one, ImageResource)]
            if images:
                is_bare = view not in self._voters and len(trail.resources) == 1
                twin = _view_of(images[0], skies) if is_bare else ""
                if twin and trails[twin].error:  # so it is not what that view is for
                    del sketch.shown[twin], skies[twin]
                if twin not in skies:
                    sketch.shown[view] = caption, reduced(images[-1])
                    skies[view] = images[0]
            elif trail.error and not trail.resources:
                if view in self._voters or not isinstance(trail.error, NoDataError):
                    sketch.panels.append(_absence(view, trail.error, run))
            elif view in self._in_diagrams:
                sketch.has_diagrams |= not trail.error
            elif not is_a_few_numbers(trail.resources[-1]):
                sketch.shown[view] = caption, trail.resources[-1]
            if images and not sketch.finder and images[0].pixel_scale is not None:
                with suppress(SourceError):  # the target is off the image
                    chart = finder_field(images[0], run.source.size)
                    sketch.finder = trail.survey, chart
        return sketch


def _view_of(image: ImageResource, skies: Mapping[str, ImageResource]) -> str:
    """Return the view that began with the same pixels, if there is one."""
    is_same = functools.partial(np.array_equal, image.data, equal_nan=True)
    return next((view for view, one in skies.items() if is_same(one.data)), "")


def _absence(view: str, error: SourceError, run: SourceRun) -> Panel:
    """Return why a view has no picture, and whether a second try would say the same."""
    reason = without_folders(str(error), run.source.files)
    return {"caption": view, "problem": reason, "settled": not Stop.of(error).is_fault}


def explained(sketch: Sketch, model: Model | None, outcome: Outcome) -> Sketch:
    """Return a sketch with what only the classifiers can add."""
    if not model:
        return sketch
    taken = {
        view: stack_arrays([example], model.heads[view].shapes)
        for view in model.recipe.views.keys() & model.heads.keys()
        for example in examples_for(model, view, [outcome])
        if not isinstance(example, Stop)
    }
    panels = []
    for view in filter(taken.__contains__, _drawing_views(model)):
        diagram = functools.partial(_diagram, model.heads[view].classifier, taken[view])
        caption = f"{view}: among the training objects"
        panels += draw_panels(caption, diagram, DIAGRAM_INCHES)
    attention: dict[str, np.ndarray] = {}
    try:
        for view in filter(taken.__contains__, model.recipe.voters):
            inputs = model.recipe.views[view].inputs
            for key, maps in model.heads[view].classifier.explain(taken[view]).items():
                attention.setdefault(key.split(".")[0] if inputs else view, maps[0])
    except Exception as error:
        panels.append(failure("What the model looked at", error))
    if panels:
        _free_figures()
    return replace(sketch, attention=attention, panels=panels + sketch.panels)


def _diagram(classifier: Classifier, X: np.ndarray, figure: "Figure") -> None:
    classifier.draw(figure, X)


def draw(sketch: Sketch, row: Mapping[str, Any]) -> list[Panel]:
    """Return a source's panels, given its result."""
    panels = []
    if sketch.plot:
        panels += draw_panels("", functools.partial(sketch.plot, row=row), PLOT_INCHES)
    is_plotted = any("src" in panel for panel in panels)
    for view, (caption, resource) in sketch.shown.items():
        attention = sketch.attention.get(view)
        if isinstance(resource, ImageResource):
            panel = sky_panel(caption, resource) | {"view": view}
            if attention is not None and attention.ndim == 2:
                panel["attention"] = attention_overlay(attention)
            is_new = panel.get("src") not in (one.get("src") for one in panels)
            if is_new or "attention" in panel:
                panels.append(panel)
        elif attention is not None or not is_plotted:
            if attention is not None:
                caption = f"{view}: what the model looked at"
            series = functools.partial(draw_series, resource, attention)
            panels += draw_panels(caption, series, SERIES_INCHES, dpi=120)
    if sketch.outlined and not is_plotted:
        image, points = sketch.outlined
        panels.append(sky_panel("the measured outline", image) | {"outline": points})
    if sketch.finder:
        chart = sky_panel(*sketch.finder, is_finder=True)
        if chart.get("src") != next((one["src"] for one in panels if "sky" in one), ""):
            panels.append(chart | {"finder": True})
    _free_figures()
    return panels + sketch.panels


def _plot(
    plot: Callable[..., None],
    resources: list[Resource],
    given: Mapping[str, Any],
    figure: "Figure",
    row: Mapping[str, Any],
) -> None:
    plot(figure, resources, {**given, **row, "notes": "; ".join(row["notes"])})


def _drawing_views(model: Model | None) -> list[str]:
    """Return the views whose classifier draws a diagram of its own."""
    if not model:
        return []
    return [
        view
        for view in model.recipe.views
        if view in model.heads
        and type(model.heads[view].classifier).draw is not Classifier.draw
    ]


def is_a_few_numbers(resource: Resource) -> bool:
    """Return whether a resource holds only single values, which make no plot."""
    return isinstance(resource, ArrayResource) and all(
        np.size(value) == 1 for value in resource.data.values()
    )


def _free_figures() -> None:
    # A figure's parts refer to each other, and our processes collect garbage seldom.
    gc.collect(1)
