"""Find the straight steps in the sky where a mosaic's frames meet."""

import numpy as np

from astrosift import ImageResource, NoDataError

CELLS = 64  # across the image; the median of a cell is blind to most stars
ANGLES = np.radians(np.arange(0, 180, 2))
MIDDLE = 0.35  # of the width, from the centre; a seam beyond this misses the target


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
        return np.array(
            [
                padded[2 * reach :, inner] - padded[: -2 * reach, inner],
                padded[inner, 2 * reach :] - padded[inner, : -2 * reach],
            ]
        )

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
