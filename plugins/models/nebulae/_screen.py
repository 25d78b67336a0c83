"""Refusing pictures on which a model of DSS2 has no basis to answer."""

from __future__ import annotations

import functools
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from astrosift import ImageResource, OutOfRangeError, Step, UnsuitableDataError

from ._filters import extreme, median, percentiles
from ._plates import FETCH, require_plates

WEIGHTS = files(__package__) / "dss2_screen.toml"

_RINGS = 0, 0.3, 0.6, 0.85, 0.98


@dataclass(frozen=True)
class RequireDSS2(Step):
    """Stop, as out of range, a picture that is not a star field like those of DSS2.

    Run it after `Plates`. A picture must hold round stars of the plates' size. Unless it
    came from the archive, it must also have their two colours, and be no sharper. One
    without sky coordinates must not fade at its edges, and must pass a logistic
    regression on its grain and stars.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> RequireDSS2()(make_nebula_picture(seed=0))
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """

    takes = ImageResource

    def apply(self, picture: ImageResource) -> ImageResource:
        require_plates(picture, "require-dss2", any_size=True)
        if picture.survey == "DSS2":
            if fault := _fault_in_stars(Texture(picture)):
                raise OutOfRangeError(
                    f"the model cannot judge this field: {fault}", cause="no_star_field"
                )
        elif picture.wcs is not None:
            _checked_texture(picture)
        else:
            values = self.statistics(picture) | {"constant": 1}
            if sum(weight * values[name] for name, weight in _weights().items()) > 0:
                raise _refusal("its grain and stars are not those of the plates")
        return picture

    def statistics(self, picture: ImageResource) -> dict[str, float]:
        """Return what the regression reads of a picture, unless a plainer rule stops it."""
        texture = _checked_texture(picture)
        if texture.edge_level() < 0.56:
            raise _refusal("it fades to black at its edges")
        return texture.statistics()


def _checked_texture(picture: ImageResource) -> Texture:
    texture = Texture(picture)
    if fault := _fault_in_stars(texture) or _fault_in_plates(texture):
        raise _refusal(fault)
    return texture


def _refusal(fault: str) -> UnsuitableDataError:
    return UnsuitableDataError(
        f"not like a DSS2 cutout: {fault}; {FETCH}", cause="not_dss2"
    )


def _fault_in_stars(texture: Texture) -> str:
    """Return why this is no star field. Each bound lies beyond 99% of real cutouts."""
    if texture.star_density(0.008) < 1e-3:
        return "it shows too few stars"
    # Even the most crowded fields are lopsided, or flattened by saturation.
    detail = texture.detail[texture.inside]
    if moment(detail, 3) < 0.1 and moment(detail, 4) > 2.8:
        return "it shows noise, glare or a negative, not stars on a dark sky"
    stars = texture.brightest(40, 0.008)
    yy, xy, xx = texture.curvature(stars)
    if np.median(np.hypot(xx - yy, 2 * xy) / (abs(xx + yy) + 1e-6)) > 0.42:
        return "it shows lines and edges, not stars"
    width = np.median(texture.broad[stars] / texture.detail[stars])
    if not 0.3 < width < 1.05:
        return f"its stars are too {'small' if width < 0.5 else 'large'} for its scale"
    return ""


def _fault_in_plates(texture: Texture) -> str:
    """Return why two plates cannot have made this picture."""
    if any(np.rot90(texture.shown, turns)[0].min() > 0.97 for turns in range(4)):
        return "it has a white margin"
    if texture.third_colour > 0.2:
        return "a red and a blue plate cannot give its colours"
    if texture.sharpness > 0.86:
        return "it is sharper than the plates"
    return ""


@functools.cache
def _weights() -> dict[str, float]:
    return tomllib.loads(WEIGHTS.read_text(encoding="utf-8"))


class Texture:
    """A colour picture, split by scale, with its sky at 0 and its white at 1.

    Attributes
    ----------
    grain, detail, broad : `~numpy.ndarray`
        The light on scales of about one, two and five pixels.
    inside : `~numpy.ndarray`
        The circle that is measured, since a rotated picture has empty corners.
    """

    def __init__(self, picture: ImageResource) -> None:
        planes = picture.data
        if not (covered := picture.coverage).all():
            (box,) = ndimage.find_objects(covered.astype(int))
            planes = picture.filled().data[:, *box]
        self.inside, self._outskirts, self._rings = _zones(planes.shape[1:])
        self.shown = planes.mean(axis=0)
        levels = [percentiles(plane[self.inside], 5, 100) for plane in planes]
        black, self.white = np.transpose(levels)[..., None, None].astype(np.float32)
        red, green, blue = planes = (planes - black) / (self.white - black + 1e-6)
        self.light = planes.mean(axis=0)
        sharp, self.soft, blurred = (
            ndimage.gaussian_filter(self.light, sigma) for sigma in (0.7, 1.5, 3)
        )
        self.grain = self.light - sharp
        self.detail, self.broad = sharp - self.soft, self.soft - blurred
        self.colour = ndimage.gaussian_filter(red - blue, 1.5)
        self.colour_grain = red - blue - self.colour
        self.green_excess = ndimage.gaussian_filter(green - (red + blue) / 2, 1.5)
        self.peaks = self.inside & (self.detail == extreme(np.maximum, self.detail, 5))

    def curvature(self, stars: np.ndarray) -> list[np.ndarray]:
        """Return the second derivatives of the light at some stars: yy, xy and xx."""
        windows = sliding_window_view(np.pad(self.light, 5, "symmetric"), (11, 11))
        return list(np.einsum("kyx,syx->ks", _curvature_kernels(), windows[stars]))

    def star_density(self, height: float) -> float:
        """Return the peaks above a height for each pixel, away from the target."""
        stars = self._outskirts & self.peaks & (self.detail > height)
        return np.count_nonzero(stars) / np.count_nonzero(self._outskirts)

    def brightest(self, count: int, height: float = 0) -> np.ndarray:
        """Return where the highest peaks are, of those above a height."""
        peaks = self.peaks & (self.detail > height)
        return peaks & (self.detail >= np.sort(self.detail[peaks])[-count:][0])

    @functools.cached_property
    def third_colour(self) -> float:
        """How far green strays from the mean of red and blue, stretch allowed."""
        excess = abs(self.green_excess) - 0.15 * abs(self.colour)
        return percentiles(excess[self.inside], 99.5)[0]

    @functools.cached_property
    def sharpness(self) -> float:
        """The strength of the finest grain, beside that of the stars."""
        return abs(self.grain[self.inside]).std() / self.detail[self.inside].std()

    def edge_level(self) -> float:
        """Return the light or grain at the edges, as a share of that further in."""
        return max(map(_edge_share, (abs(self.grain), self.light - self.light.min())))

    def statistics(self) -> dict[str, float]:
        """Return the numbers that tell DSS2's plates from other star fields."""
        found = {"white": self.white.mean(), "third_colour": self.third_colour}
        found["sharpness"] = self.sharpness
        sizes = {"saturated": np.mean(self.light[self.inside] > 0.85)}
        sizes |= {f"stars_above_{n}": self.star_density(n / 1000) for n in (2, 8, 30)}
        sky, bright = percentiles(self.soft[self.inside], 50, 90)
        for name, zone in {
            "sky": self.soft <= sky,
            "faint": (self.soft >= sky) & (self.soft <= bright),
            "bright": self.soft >= bright,
        }.items():
            places = np.flatnonzero(zone & self.inside)
            for layer in "grain", "detail", "broad":
                sizes[f"{name}_{layer}"] = abs(getattr(self, layer).take(places)).mean()
            for layer in "colour", "colour_grain", "green_excess":
                sizes[f"{name}_{layer}"] = getattr(self, layer).take(places).std()
            sizes[f"{name}_level"] = self.shown.take(places).mean() + 0.004
            detail = self.detail.take(places)
            found[f"{name}_skew"] = (
                np.arcsinh(moment(detail, 3)) if detail.std() > 1e-6 else 0
            )
        for count in 15, 80:
            stars = self.brightest(count)
            heights = self.detail[stars] + 1e-5
            found[f"width_of_{count}"] = median(self.broad[stars] / heights)
            found[f"sharpness_of_{count}"] = median(self.grain[stars] / heights)
            found[f"light_of_{count}"] = median(self.light[stars])
        # Display pictures are often faded to black towards their edges.
        for number, ring in enumerate(self._rings, 1):
            sizes[f"ring{number}_level"] = percentiles(self.shown[ring], 25)[0] + 0.004
            sizes[f"ring{number}_grain"] = median(abs(self.grain[ring]))
        found |= {name: np.log(max(size, 0) + 1e-4) for name, size in sizes.items()}
        return {name: float(value) for name, value in found.items()}


def moment(values: np.ndarray, order: int) -> float:
    """Return the skewness (order 3) or the kurtosis (order 4, which is 3 for noise)."""
    standard = (values - values.mean()) / (values.std() + 1e-12)
    return float(np.mean(standard**2 * standard ** (order - 2)))


@functools.lru_cache(maxsize=4)
def _zones(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Return the circle that is measured, its part away from the target, and rings."""
    radius = np.hypot(*np.ix_(*(np.linspace(-1, 1, n) for n in shape)))
    rings = [(radius >= low) & (radius < high) for low, high in pairwise(_RINGS)]
    return radius < 0.95, (radius > 0.45) & (radius < 0.95), rings


@functools.cache
def _curvature_kernels() -> np.ndarray:
    point, orders = np.pad([[1.0]], 5), [(2, 0), (1, 1), (0, 2)]
    return np.array(
        [ndimage.gaussian_filter(point, 1.2, one, mode="constant") for one in orders]
    )


def _edge_share(plane: np.ndarray) -> float:
    middles = [
        side[:, int(0.35 * side.shape[1]) : int(0.65 * side.shape[1])]
        for side in (plane, plane[::-1], plane.T, plane.T[::-1])
    ]
    edge = np.median([side[1:4].mean() for side in middles])
    within = np.median(
        [side[len(side) // 11 : len(side) // 5].mean() for side in middles]
    )
    return float(edge / (within + 1e-9))
