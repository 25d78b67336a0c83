"""Which part of an image shows the sky, and whether that holds its target."""

import functools

import numpy as np
from scipy import ndimage

from astrosift import ImageResource, NoDataError, OutOfRangeError, Source, SourceError

FRAME_PIXELS = 3
SMALLEST_PANEL = 0.1  # of the page's area

Box = tuple[slice, slice]

CELLS = 64  # across the image; the median of a cell is blind to most stars
ANGLES = np.radians(np.arange(0, 180, 2))
MIDDLE = 0.35  # of the width, from the centre; a seam beyond this misses the target


def about_target(image: ImageResource, source: Source, survey: str) -> ImageResource:
    """Record the target and the survey, or raise if the target is not in the image."""
    known = {"coord": source.coord, "size": source.size}
    target = {k: getattr(image, k) if v is None else v for k, v in known.items()}
    image = image.replace(survey=survey, **target)
    check_not_blank(image, is_own=source.has_data)
    x, y = np.clip(np.round(image.centre), 0, np.array(image.shape[::-1]) - 1)
    if all(np.isfinite(band[int(y), int(x)]) for band in image.bands.values()):
        return image
    gaps, _ = ndimage.label(~image.coverage)
    if gaps[int(y), int(x)] in np.concatenate([*gaps[[0, -1]], *gaps.T[[0, -1]]]):
        reason = f"the {survey} image has no data at the target"
        raise NoDataError(reason, cause="off_image")
    return image.with_note(f"the target's centre is saturated or masked in {survey}")


def check_not_blank(image: ImageResource, *, is_own: bool) -> None:
    """Raise if, in some band, no two measured pixels differ."""
    blank = [
        name
        for name, band in image.bands.items()
        if not np.fmin.reduce(band, axis=None) < np.fmax.reduce(band, axis=None)
    ]
    # A picture in one colour has empty channels.
    if len(blank) == len(image.bands) or (blank and not image.is_picture):
        where = "" if len(blank) == len(image.bands) else f" in {', '.join(blank)}"
        # An archive's blank means that it has nothing. A user's is no picture of the sky.
        error = OutOfRangeError if is_own and image.coverage.any() else NoDataError
        reason = f"the {image.survey or 'local'} image is blank or constant{where}"
        raise error(reason, cause="blank_image")


def without_padding(image: ImageResource, max_share: float = 1) -> ImageResource:
    """Mark as missing the zeros with which archives and mosaics fill what they lack."""

    def marked(band: np.ndarray) -> np.ndarray:
        if not ((zeros := band == 0)[1:] & zeros[:-1]).any():
            return band
        padding = ndimage.binary_opening(zeros, np.ones((2, 2)))
        # Where photons are few, as in the ultraviolet, zeros are everywhere and are real.
        scattered = (zeros & ~padding).sum() > 0.01 * (~padding).sum()
        is_real = scattered or padding.mean() > max_share
        return band if is_real else np.where(padding, np.nan, band)

    planes = map(marked, image.bands.values())
    return image if image.is_picture else image.with_data(planes)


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
        reason = f"the figure has {len(panels)} panels; crop it to one"
        raise SourceError(reason, cause="several_images")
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
    top, left = rows[0] + FRAME_PIXELS, columns[0] + FRAME_PIXELS
    bottom, right = rows[-1] + 1 - FRAME_PIXELS, columns[-1] + 1 - FRAME_PIXELS
    return np.s_[top:bottom, left:right]


def check_seams(image: ImageResource, survey: str) -> ImageResource:
    """Refuse an image with a seam near its target, and note one that is further out."""
    offsets = {name: seam_offset(band) for name, band in image.bands.items()}
    if not (seams := {name: at for name, at in offsets.items() if at is not None}):
        return image
    fault = (
        f"a seam between two frames crosses the {survey} image in {', '.join(seams)}"
    )
    if min(seams.values()) < MIDDLE:
        raise NoDataError(fault, cause="seam")
    return image.with_note(f"{fault}, near its edge")


def seam_offset(band: np.ndarray) -> float | None:
    """Return how far a seam lies from the centre, in widths, or `None` without one.

    A seam is a step of more than one pixel's noise, all along a line across the image.
    """
    side = max(min(band.shape) // CELLS, 1)
    rows, columns = (length // side for length in band.shape)
    if min(rows, columns) < 24 or np.isfinite(band).mean() < 0.5:
        return None
    sky = np.where(np.isfinite(band), band, np.nanmedian(band))
    cells = sky[: rows * side, : columns * side].reshape(rows, side, columns, side)
    cells = np.median(cells, axis=(1, 3))
    noise = np.nanmedian(np.abs(band[4:] - band[:-4])) / 0.954
    least = noise * max(1, 4 / side)  # small cells are too noisy to show less
    if not least > 0:
        return None

    # A step stays as high over a longer baseline, whereas a slope grows with it.
    def rise(reach: int) -> np.ndarray:
        padded = np.pad(cells, reach, "edge")
        inner = slice(reach, -reach)
        up = padded[2 * reach :, inner] - padded[: -2 * reach, inner]
        right = padded[inner, 2 * reach :] - padded[inner, : -2 * reach]
        return np.array([up, right])

    near, far = rise(2), rise(6)
    place = np.indices(cells.shape) - (np.array(cells.shape)[:, None, None] - 1) / 2
    offsets = []
    for angle in ANGLES:
        across = np.array([np.sin(angle), np.cos(angle)])
        step, wide, distance = (np.tensordot(across, x, 1) for x in (near, far, place))
        line = np.rint(distance + rows + columns + 0.25).astype(int).ravel()
        length = np.bincount(line)
        for sign in 1, -1:
            is_step = (sign * step > least) & (np.abs(wide - step) < 0.8 * sign * step)
            share = np.bincount(line, is_step.ravel()) / np.maximum(length, 1)
            found = np.flatnonzero((share > 0.68) & (length > 0.6 * min(cells.shape)))
            offsets += list(np.abs(found - rows - columns) / min(cells.shape))
    return float(min(offsets)) if offsets else None
