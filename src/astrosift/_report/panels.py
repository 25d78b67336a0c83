"""The pictures of a page: plots, and images of the sky with their scale and north."""

import base64
import gzip
import io
import logging
import re
import textwrap
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from PIL import Image

from .._base.exceptions import SourceError
from .._data.image.resource import ImageResource
from .._data.resource import Resource
from .listing import without_folders

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

SCREEN_DPI = 100
# Lines and text are vectors, which stay sharp. Past these counts, pixels are smaller.
MOST_VERTICES, MOST_MARKERS = 2000, 200
IMAGE_PIXELS = 400
ATTENTION_PIXELS = 48
FINDER_FIELD = 10 * u.arcmin
MISSING = 1, 0, 1
BEYOND_THE_EDGE = 0.25, 0.25, 0.25
ATTENTION_COLOUR = "#f0a030"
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
        lambda png: _data_address(Image.open(io.BytesIO(base64.b64decode(png[1]))), 70),
        svg,
    )
    return gzip.compress(svg.encode(), 6, mtime=0)


def _data_address(picture: Image.Image, quality: int) -> str:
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


def draw_series(
    resource: Resource, attention: np.ndarray | None, figure: "Figure"
) -> None:
    """Draw a resource, with attention along its axis above it, or a map upon it."""
    from matplotlib.patches import StepPatch
    from matplotlib.ticker import MaxNLocator

    figure.set_layout_engine("none")  # it takes longer than the drawing
    has_curve = attention is not None and attention.ndim == 1
    ax = figure.add_axes((0.2, 0.19, 0.74, 0.58 if has_curve else 0.73))
    resource.draw(ax)
    ax.margins(x=0)
    ax.minorticks_off()
    for axis in ax.xaxis, ax.yaxis:
        if isinstance(locator := axis.get_major_locator(), MaxNLocator):
            locator.set_params(nbins=3)
    ax.set_ylabel(textwrap.fill(ax.get_ylabel(), 24))
    if attention is not None and has_curve:  # other axes would take as long again
        heights = 1.02 + 0.3 * np.nan_to_num(attention / attention.max())
        edges = np.linspace(0, 1, attention.size + 1)
        curve = StepPatch(heights, edges, baseline=1.02, color=ATTENTION_COLOUR)
        curve.set(transform=ax.transAxes, clip_on=False)
        ax.add_artist(curve)
        ax.text(-0.02, 1.12, "Attention", ha="right", transform=ax.transAxes)
    elif attention is not None:
        extent = *ax.get_xlim(), *ax.get_ylim()
        ax.imshow(_glow(attention), extent=extent, aspect="auto", origin="lower")


def reduced(image: ImageResource) -> ImageResource:
    """Return an image with no more pixels than a page shows."""
    return image.resize(IMAGE_PIXELS) if max(image.shape) > IMAGE_PIXELS else image


def finder_field(image: ImageResource, size: u.Quantity | None) -> ImageResource:
    """Return the part of a survey's image by which to find a target of this size."""
    field = FINDER_FIELD if size is None else max(FINDER_FIELD, 3 * size)
    if image.pixel_scale is not None:
        pixels = round(float(field / image.pixel_scale))
        image = image.cutout(pixels) if pixels < max(image.shape) else image
    return reduced(image)


def outlined(measured: Any) -> tuple[ImageResource, list[list[float]]]:
    """Return the image around a result's ``outline``, and that from its top left corner."""
    points = np.transpose(measured.outline)
    pixels = round(max(2 * np.ptp(points, axis=0).max(), 24))
    corner = np.round((points.min(axis=0) + points.max(axis=0) - pixels) / 2)
    image = reduced(measured.image.cutout(pixels, corner + (pixels - 1) / 2))
    x, y = (points - corner + 0.5).T * image.shape[0] / pixels
    return image, np.column_stack([x, image.shape[0] - y]).round(1).tolist()


def sky_panel(caption: str, image: ImageResource, *, is_finder: bool = False) -> Panel:
    """Return an image's panel. A finder's gaps are filled, since most are bright stars."""
    try:
        colours = (image.filled() if is_finder else image).colours()
        if not is_finder:
            covered = image.coverage
            colours[~covered] = MISSING
            # Centring a picture on its target leaves a margin, which is no flaw.
            colours[~covered.any(axis=1)] = BEYOND_THE_EDGE
            colours[:, ~covered.any(axis=0)] = BEYOND_THE_EDGE
        picture = Image.fromarray(np.uint8(np.round(255 * colours[::-1])))
        return {
            "caption": caption,
            "src": _data_address(picture, 80),
            "size": list(picture.size),
            "sky": _geometry(image),
        }
    except Exception as error:
        return failure(caption, error)


def attention_overlay(attention: np.ndarray) -> str:
    """Return a translucent map to lay over an image."""
    overlay = Image.fromarray(_glow(attention))
    overlay.thumbnail((ATTENTION_PIXELS, ATTENTION_PIXELS))
    return _data_address(overlay, 90)


def _glow(attention: np.ndarray) -> np.ndarray:
    """Return RGBA bytes that go from clear, through red, to yellow at the peak."""
    share = np.nan_to_num(attention).astype(float).clip(0)
    share /= share.max() or 1
    channels = np.ones_like(share), share**2, np.zeros_like(share), 0.6 * share**1.5
    return np.round(255 * np.stack(channels, -1)).astype(np.uint8)


def _geometry(image: ImageResource) -> dict[str, Any]:
    """Return what is known of an image, in pixels from its top left corner."""
    if image.pixel_scale is None:
        return {}
    known: dict[str, Any] = {"arcsec": float(image.pixel_scale.to_value(u.arcsec))}
    with suppress(SourceError):  # the target is off the image
        x, y = map(float, image.centre)
        known["target"] = [round(x + 0.5, 2), round(image.shape[0] - y - 0.5, 2)]
    if image.coord is not None:
        target = image.coord.icrs
        known["position"] = [
            round(float(one.deg), 7) for one in (target.ra, target.dec)
        ]
    if image.wcs is not None:
        middle = (np.array(image.shape[::-1]) - 1) / 2
        place = image.wcs.pixel_to_world(*middle).icrs
        ahead = place.directional_offset_by([0, 90] * u.deg, image.pixel_scale)
        steps = (np.transpose(image.wcs.world_to_pixel(ahead)) - middle) * [1, -1]
        steps /= np.hypot(*steps.T)[:, None]
        if np.isfinite(steps).all():
            known["north"], known["east"] = steps.round(3).tolist()
    return known
