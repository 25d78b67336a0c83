"""Turning a matplotlib figure into the pictures of a page."""

import base64
import io
import logging
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from .listing import without_folders

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

SCREEN_DPI = 100
QUALITY = 70

# A panel has a ``caption``, and either a picture in ``src`` or why not in ``problem``.
Panel = dict[str, Any]


def draw_panels(
    caption: str,
    draw: Callable[["Figure"], object],
    inches: tuple[float, float],
    *,
    dpi: float = SCREEN_DPI,
    quality: int = QUALITY,
) -> list[Panel]:
    """Return a plot as a panel, or as one for each subfigure, so that they can stack.

    The plot may be a plugin's. One that has nothing to show gives no panel.
    """
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(inches, dpi, layout="constrained", facecolor="white")
    canvas = FigureCanvasAgg(figure)
    try:
        with warnings.catch_warnings(action="ignore"):
            draw(figure)
            if not figure.axes:
                return []
            canvas.draw()  # savefig would draw twice
    except Exception as error:
        return [failure(caption, error)]

    whole = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    panels = []
    for part in _separable_parts(figure):
        left, bottom, right, top = np.round(part.bbox.extents).astype(int).tolist()
        picture = whole.crop((left, whole.height - top, right, whole.height - bottom))
        panels.append(
            {
                "caption": caption,
                "alt": part.get_label(),
                "src": data_address(picture, quality),
                "size": [round(side * SCREEN_DPI / dpi) for side in picture.size],
            }
        )
    return panels


def data_address(picture: Image.Image, quality: int = QUALITY) -> str:
    """Return a picture in the form that a page can hold."""
    file = io.BytesIO()
    picture.save(file, "webp", quality=quality, method=2)  # twice the default's speed
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def failure(caption: str, error: Exception) -> Panel:
    """Return the panel that stands for a picture which raised an error."""
    log.debug("A picture raised an error", exc_info=error)
    reason = without_folders(f"{type(error).__name__}: {error}")
    return {"caption": caption, "problem": f"could not be drawn ({reason})"}


def _separable_parts(figure: "Figure") -> list[Any]:
    parts = [part for part in figure.subfigs if part.axes]
    hold_everything = sum(len(part.axes) for part in parts) == len(figure.axes)
    return parts if hold_everything and not figure.texts + figure.legends else [figure]
