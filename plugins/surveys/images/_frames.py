"""The picture inside a figure's axes."""

import numpy as np

from astrosift import ImageResource

FRAME_PIXELS = 3


def without_margins(picture: ImageResource) -> ImageResource:
    """Crop the white margins, labels and frame from a figure, if it is one."""
    # Transparent pixels are NaN, and so count as paper.
    ink = np.minimum.reduce(list(picture.bands.values())) < 0.85
    if ink[[0, -1]].any() or ink[:, [0, -1]].any():
        return picture
    rows = np.flatnonzero(ink.mean(axis=1) > 0.5)
    columns = np.flatnonzero(ink.mean(axis=0) > 0.5)
    if min(len(rows), len(columns)) < 2:
        return picture
    box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    inside = np.s_[FRAME_PIXELS:-FRAME_PIXELS, FRAME_PIXELS:-FRAME_PIXELS]
    framed = min(ink[box][[0, -1]].mean(), ink[box][:, [0, -1]].mean()) > 0.95
    if not framed or not ink[box][inside].size:
        return picture
    return picture.with_data(band[box][inside] for band in picture.bands.values())
