"""The part of a large image that is worth measuring."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from astrosift import ImageResource

WINDOW = 640
"""The most pixels across that are measured at once. A wider field is binned."""


@dataclass(frozen=True)
class Window:
    """A part of an image about its target, perhaps binned."""

    image: ImageResource
    centre: tuple[float, float]
    corner: np.ndarray
    step: float

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.step - 0.5 + self.corner[:, None]


def windows(image: ImageResource) -> Iterator[Window]:
    """Yield ever wider fields about the target, ending with the whole image."""
    centre, side = np.array(image.centre), float(WINDOW)
    if image.size is not None and image.pixel_scale is not None:
        side = np.fmax(side, 2.5 * float(image.size / image.pixel_scale))
    while True:
        is_whole = side >= max(image.shape)
        half = np.inf if is_whole else side / 2
        low = np.maximum(np.round(centre - half), 0).astype(int)
        width = round(side)
        part = image if is_whole else image.cutout(width, tuple(low + (width - 1) / 2))
        step = max(max(part.shape) / WINDOW, 1)
        part = part.resize(WINDOW) if step > 1 else part
        yield Window(part, tuple((centre - low + 0.5) / step - 0.5), low, step)
        if is_whole:
            return
        side *= 3
