"""The picture inside a figure's axes."""

import functools

import numpy as np
from scipy import ndimage

from astrosift import ImageResource, SourceError

FRAME_PIXELS = 3
SMALLEST_PANEL = 0.1  # of the page's area

Box = tuple[slice, slice]


def without_margins(picture: ImageResource) -> ImageResource:
    """Crop the white margins, labels, colour bar and frame from a figure, if it is one."""
    if picture.wcs or not picture.is_picture:
        return picture
    # Transparent pixels are NaN, and so count as paper.
    ink = functools.reduce(np.logical_or, (v < 0.85 for v in picture.bands.values()))
    if ink[[0, -1]].any() or ink[:, [0, -1]].any():
        return picture
    marks = ndimage.find_objects(ndimage.label(ink)[0])
    large = [box for box in marks if ink[box].size > SMALLEST_PANEL * ink.size]
    panels = [panel for box in large if (panel := _within_frame(ink, box))]
    if len(panels) > 1:
        raise SourceError(
            f"the figure has {len(panels)} panels; crop it to one",
            cause="several_images",
        )
    if not panels:
        return picture
    return picture.with_data(band[panels[0]] for band in picture.bands.values())


def _within_frame(ink: np.ndarray, box: Box) -> Box | None:
    """Return the inside of the rectangle in a box, without the ticks around it."""
    rows = np.flatnonzero(ink[box].mean(axis=1) > 0.5) + box[0].start
    columns = np.flatnonzero(ink[box].mean(axis=0) > 0.5) + box[1].start
    if min(len(rows), len(columns)) < 2:
        return None
    framed = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    is_whole = min(framed[[0, -1]].mean(), framed[:, [0, -1]].mean()) > 0.95
    if not is_whole or min(framed.shape) <= 2 * FRAME_PIXELS:
        return None
    top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
    return (
        slice(top + FRAME_PIXELS, bottom - FRAME_PIXELS),
        slice(left + FRAME_PIXELS, right - FRAME_PIXELS),
    )
