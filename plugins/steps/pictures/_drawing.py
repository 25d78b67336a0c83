"""Training copies of a picture that someone has drawn on."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from astrosift import Augmentation, ImageResource

_INKS = "white", "white", "black", "grey", "red", "lime", "cyan", "yellow", "magenta"


@dataclass(frozen=True, kw_only=True)
class DrawMarks(Augmentation):
    """Draw a reticle, circle, box or dot about the middle of a colour picture.

    `RemoveMarks` misses marks that are faint or blurred. These copies teach a model
    that such marks mean nothing.

    Parameters
    ----------
    share : float
        The share of copies that are marked.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> DrawMarks(share=1)(make_nebula_picture(seed=0), np.random.default_rng(0))
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """

    share: float = 0.2

    takes = ImageResource

    def augment(
        self, resource: ImageResource, rng: np.random.Generator
    ) -> ImageResource:
        if rng.random() >= self.share:
            return resource
        height, width = resource.shape
        # Drawn at three times the size, as a viewer would before the picture is shrunk.
        canvas = Image.new("F", (3 * width, 3 * height))
        pen, thickness = ImageDraw.Draw(canvas), int(rng.integers(1, 6))
        x, y = np.array(canvas.size) / 2 + rng.normal(0, 4, 2)
        radius = 12 * 12 ** rng.random()
        box = [x - radius, y - radius, x + radius, y + radius]
        match rng.choice(["reticle", "circle", "box", "dot"], p=[0.45, 0.4, 0.1, 0.05]):
            case "reticle":
                start = radius * rng.choice([0, 0.3])
                end = radius * rng.choice([1, 1, 30])
                for dx, dy in (1, 0), (-1, 0), (0, 1), (0, -1):
                    ends = [(x + dx * r, y + dy * r) for r in (start, end)]
                    pen.line(ends, 1, thickness)
            case "circle":
                pen.ellipse(box, None, 1, thickness)
            case "box":
                pen.rectangle(box, None, 1, thickness)
            case _:
                pen.circle((x, y), thickness, 1)
        cover = np.asarray(canvas.reduce(3))
        ink = np.asarray(Image.new("RGB", (1, 1), str(rng.choice(_INKS))))[0, 0] / 255
        return resource.with_data(
            plane + cover * (np.float32(value) - plane)
            for plane, value in zip(resource.bands.values(), ink, strict=False)
        )
