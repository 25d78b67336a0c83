"""Training copies of a picture: other things at its centre, shown in other ways."""

from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage

from astrosift import Augmentation, ImageResource, datasets

# Each simulated kind's share, and its ranges of diameter (arcsec) and of brightness.
_SIMULATED = {
    "round": (0.18, (26, 400), (0.15, 30)),
    "ring": (0.14, (30, 400), (0.2, 20)),
    "elliptical": (0.23, (30, 400), (0.15, 30)),
    "bipolar": (0.14, (60, 400), (1, 100)),
    "galaxy": (0.22, (60, 300), (0.5, 20)),
    "hii": (0.09, (60, 400), (0.5, 20)),
}
_MIMIC_KINDS = {"galaxy": "galaxy", "hii": "nebula"}

_INKS = "white", "white", "black", "grey", "red", "lime", "cyan", "yellow", "magenta"


@dataclass(frozen=True, kw_only=True)
class Substitute(Augmentation):
    """Put a simulated object in the middle of the copy and relabel it, or add stars.

    Planetary nebulae lie in crowded fields and galaxies do not. With these copies
    every field holds both classes, so a model has to look at the object. They set the
    columns ``label`` (``PN`` or ``mimic``) and ``kind``.

    Parameters
    ----------
    field : float
        The share of copies that are centred on a field star or on empty sky, and called
        mimics. Leave it at 0 unless every nebula that you will meet is resolved: a
        small or faint one looks just like these copies.
    simulated : float
        The share of a mimic's copies that are given a simulated nebula or mimic.
    crowded : float
        The share of the remaining copies that are given more stars.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> Substitute()(make_nebula_picture(seed=0), np.random.default_rng(0)).shape
    (225, 225)
    """

    field: float = 0.0
    simulated: float = 0.3
    crowded: float = 0.25

    takes = ImageResource
    version = 2

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any]:
        return {"field": 0.3} | parameters

    def augment(self, resource: ImageResource, rng: Generator) -> ImageResource:
        choice = rng.random()
        if choice < self.field:
            copy = _recentre(resource, _field_position(resource, rng))
            relabel = {"label": "mimic", "kind": "star", "morphology": ""}
            return copy.with_meta(relabel=relabel)
        if choice < self.field + self.simulated and resource.meta.get("label") != "PN":
            return _simulate(resource, rng)
        if rng.random() < self.crowded:
            count = int(_log_uniform(rng, 500, 10000))
            return datasets.add_stars(resource, count, seed=rng)
        return resource


@dataclass(frozen=True, kw_only=True)
class Restretch(Augmentation):
    """Show a colour picture with another stretch, colour balance and grain.

    Parameters
    ----------
    gamma : float
        The largest factor by which the exponent of the stretch changes.
    grey : float
        The share of copies that keep one plate, or the mean of both.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> Restretch()(make_nebula_picture(seed=0), np.random.default_rng(0)).shape
    (225, 225)
    """

    gamma: float = 2.0
    grey: float = 0.15

    takes = ImageResource

    def augment(self, resource: ImageResource, rng: Generator) -> ImageResource:
        planes = resource.data.clip(0, 1)
        if rng.random() < self.grey:
            planes = planes[[rng.integers(len(planes))] * len(planes)]
        else:
            mean = planes.mean(axis=0)
            planes = mean + rng.uniform(0.5, 1.2) * (planes - mean)
            planes = planes.clip(0, 1) ** _by_band(rng, len(planes), 0.1)
        planes = planes ** (self.gamma ** rng.triangular(-1, 0, 1))
        if rng.random() < 0.3:
            planes = planes * _by_band(rng, len(planes), 0.15) * rng.uniform(1, 1.3)
        if rng.random() < 0.2:
            grain = rng.standard_normal(resource.shape, np.float32)
            planes = planes + rng.uniform(0, 0.03) * grain
        return resource.with_data(planes.clip(0, 1))


@dataclass(frozen=True, kw_only=True)
class Reorient(Augmentation):
    """Rotate, mirror, rescale and shift a picture. What comes from outside is missing.

    Parameters
    ----------
    scale : float
        The largest factor by which it grows or shrinks.
    shift : float
        The typical error of centring, in pixels.
    trimmed : float
        The share of copies whose outer part is cut off, as in a smaller cutout.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> Reorient()(make_nebula_picture(seed=0), np.random.default_rng(0)).shape
    (225, 225)
    """

    scale: float = 1.35
    shift: float = 0.6
    trimmed: float = 0.0

    takes = ImageResource

    def augment(self, resource: ImageResource, rng: Generator) -> ImageResource:
        angle, zoom = rng.uniform(0, 2 * np.pi), self.scale ** rng.triangular(-1, 0, 1)
        cos, sin = np.cos(angle), np.sin(angle)
        matrix = zoom * np.array([[cos, -sin], [sin, cos]]) * [1, rng.choice([-1, 1])]
        size = resource.shape[::-1]
        middle = np.array(size) / 2
        offset = middle - matrix @ middle + self.shift * rng.standard_t(4, 2)
        method = rng.choice(["NEAREST", "BILINEAR", "BICUBIC"], p=[0.3, 0.3, 0.4])
        planes = [
            Image.fromarray(plane).transform(
                size,
                Image.Transform.AFFINE,
                np.column_stack([matrix, offset]).ravel().tolist(),
                Image.Resampling[method],
                fillcolor=np.nan,
            )
            for plane in resource.bands.values()
        ]
        copy = resource.replace(wcs=None).with_data(map(np.asarray, planes))
        if rng.random() < self.trimmed:
            kept = 2 * int(min(size) * rng.uniform(0.12, 0.4)) + max(size) % 2
            return copy.cutout(kept).cutout(max(size))
        return copy


def _simulate(image: ImageResource, rng: Generator) -> ImageResource:
    shares = [share for share, _, _ in _SIMULATED.values()]
    kind = str(rng.choice(list(_SIMULATED), p=shares))
    _, sizes, brightnesses = _SIMULATED[kind]
    places = _outskirts(image, rng, 4)
    sky = ndimage.uniform_filter(np.nan_to_num(image["green"], nan=1), 21)[*places]
    if sky.min() > 0.4:  # nothing would show against this much light
        return image
    copy = datasets.add_nebula(
        _recentre(image, places[:, sky.argmin()]),
        kind,
        size=_log_uniform(rng, *sizes) * u.arcsec,
        brightness=_log_uniform(rng, *brightnesses),
        seed=rng,
    )
    label = "mimic" if kind in _MIMIC_KINDS else "PN"
    relabel = {"label": label, "kind": _MIMIC_KINDS.get(kind, ""), "morphology": ""}
    return copy.with_meta(relabel=relabel)


def _field_position(image: ImageResource, rng: Generator) -> np.ndarray:
    """Return the (row, column) of empty sky or, more often, of a bright field star."""
    if rng.random() < 0.25:
        return _outskirts(image, rng, 1)[:, 0]
    light = ndimage.gaussian_filter(np.nan_to_num(image["green"]), 1.5)
    places = _outskirts(image, rng, int(_log_uniform(rng, 100, 20000)))
    row, column = places[:, light[*places].argmax()]
    nearby = light[row - 3 : row + 4, column - 3 : column + 4]
    peak = np.unravel_index(nearby.argmax(), nearby.shape)
    return np.add((row - 3, column - 3), peak)


def _outskirts(image: ImageResource, rng: Generator, count: int) -> np.ndarray:
    """Return rows and columns that are clear of both the middle and the edges."""
    angle = rng.uniform(0, 2 * np.pi, count)
    radius = np.sqrt(rng.uniform(0.2**2, 0.45**2, count))
    offsets = radius * np.array([np.sin(angle), np.cos(angle)])
    return ((0.5 + offsets) * np.array(image.shape)[:, None]).astype(int)


def _recentre(image: ImageResource, place: np.ndarray) -> ImageResource:
    # Wrapping leaves no blank border that would give the label away.
    shift = np.array(image.shape) // 2 - place
    return image.replace(wcs=None).with_data(np.roll(image.data, shift, axis=(1, 2)))


def _by_band(rng: Generator, bands: int, scatter: float) -> np.ndarray:
    return rng.lognormal(0, scatter, (bands, 1, 1)).astype(np.float32)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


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

    def augment(self, resource: ImageResource, rng: Generator) -> ImageResource:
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
