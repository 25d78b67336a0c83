"""Turning a matplotlib figure into the pictures of a page."""

import base64
import gzip
import io
import logging
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PIL import Image

from .listing import without_folders

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

SCREEN_DPI = 100
# Lines and text are vectors, which stay sharp. Past these counts, pixels are smaller.
MOST_VERTICES, MOST_MARKERS = 2000, 200
_LARGE_PNG = re.compile(r"data:image/png;base64,([^\"]{8000,})")

# A panel has a ``caption``, and either a picture in ``src`` or why not in ``problem``.
Panel = dict[str, Any]


def draw_panels(
    caption: str,
    draw: Callable[["Figure"], object],
    inches: tuple[float, float],
    *,
    dpi: float = 200,
) -> list[Panel]:
    """Return a plot as a panel, or as one for each subfigure, so that they can stack.

    The plot may be a plugin's. One that has nothing to show gives no panel.
    ``dpi`` is that of the images in it.
    """
    from matplotlib.figure import Figure

    figure = Figure(inches, 72, layout="constrained", facecolor="white")  # SVG's points
    try:
        with warnings.catch_warnings(action="ignore"):
            draw(figure)
            if not figure.axes:
                return []
            if layout := figure.get_layout_engine():
                layout.execute(figure)
            figure.set_layout_engine("none")
            return [
                {
                    "caption": caption,
                    "alt": part.get_label(),
                    "src": _address("application/gzip", _svgz(figure, part, dpi)),
                    "size": [round(side * SCREEN_DPI / 72) for side in part.bbox.size],
                }
                for part in _separable_parts(figure)
            ]
    except Exception as error:
        return [failure(caption, error)]


def _svgz(figure: "Figure", part: Any, dpi: float) -> bytes:
    """Return a figure or a subfigure as compressed SVG. savefig would draw it twice."""
    from matplotlib import rc_context
    from matplotlib.backends.backend_mixed import MixedModeRenderer
    from matplotlib.backends.backend_svg import RendererSVG
    from matplotlib.collections import QuadMesh

    for ax in part.axes:
        crowded = [one for one in ax.lines if len(one.get_xydata()) > MOST_VERTICES]
        for one in ax.collections:
            if isinstance(one, QuadMesh) or len(one.get_offsets()) > MOST_MARKERS:
                crowded.append(one)
        for one in crowded:
            one.set_rasterized(True)
        for one in ax.images:
            if one.get_array().size < MOST_VERTICES:  # the browser enlarges it for free
                one.set_interpolation("none")
    (width, height), (left, _, _, top) = figure.bbox.size, part.bbox.extents
    text, undated = io.StringIO(), dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "astrosift"}):
        vectors = RendererSVG(width, height, text, image_dpi=dpi, metadata=undated)
        part.draw(MixedModeRenderer(figure, width / 72, height / 72, dpi, vectors))
        vectors.finalize()
    box = f'viewBox="{left} {height - top} {part.bbox.width} {part.bbox.height}"'
    svg = re.sub(
        r'width="\S+ height="\S+ viewBox="[^"]+"', box, text.getvalue(), count=1
    )
    svg = _LARGE_PNG.sub(
        lambda png: data_address(Image.open(io.BytesIO(base64.b64decode(png[1]))), 70),
        svg,
    )
    return gzip.compress(svg.encode(), 6, mtime=0)


def data_address(picture: Image.Image, quality: int) -> str:
    """Return a picture in the form that a page can hold."""
    file = io.BytesIO()
    picture.save(file, "webp", quality=quality, method=2)  # twice the default's speed
    return _address("image/webp", file.getvalue())


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def failure(caption: str, error: Exception) -> Panel:
    """Return the panel that stands for a picture which raised an error."""
    log.debug("A picture raised an error", exc_info=error)
    reason = without_folders(f"{type(error).__name__}: {error}")
    return {"caption": caption, "problem": f"could not be drawn ({reason})"}


def _separable_parts(figure: "Figure") -> list[Any]:
    parts = [part for part in figure.subfigs if part.axes]
    hold_everything = sum(len(part.axes) for part in parts) == len(figure.axes)
    return parts if hold_everything and not figure.texts + figure.legends else [figure]
