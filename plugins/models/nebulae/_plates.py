"""Bringing a cutout to the form that a model of DSS2 knows, or else refusing it.

`RemoveMarks` takes off what was drawn on it, `Plates` gives it the model's scale and
colours, and `RequireDSS2` stops one on which the model has no basis to answer.
"""

from __future__ import annotations

import functools
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise

import astropy.units as u
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from astrosift import (
    ImageResource,
    NoDataError,
    OutOfRangeError,
    SourceError,
    Step,
    UnsuitableDataError,
)

from ._filters import extreme, median, opened, percentiles

PIXELS = 225
PIXEL_SCALE = 2.4 * u.arcsec
COARSEST_SCALE = 5 * u.arcsec
SMALLEST_FIELD = 2 * u.arcmin
FETCH = "with a position and a network, DSS2 is fetched for the class"
_OTHER_BANDS = "FUV NUV u g Hb OIII V cont Ha NII SII z y J H K W1 W2 W3 W4".split()  # noqa: SIM905

_THICKEST_LINE = 6 * u.arcsec
_SHORTEST_LINE = 24 * u.arcsec
_KEEP_CLEAR = 60 * u.arcsec

WEIGHTS = files(__package__) / "dss2_screen.toml"
_RINGS = 0, 0.3, 0.6, 0.85, 0.98


@dataclass(frozen=True)
class Plates(Step):
    """Make a colour picture 9 arcmin wide, of 225 pixels, centred on the target.

    It takes a colour or grey picture, or the plate densities of DSS2's B, R or I. What
    lies beyond a smaller cutout is marked as missing. Other instruments and bands,
    pixels above 5 arcsec and fields below 2 arcmin are out of range, and the view then
    tries its next survey.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_picture
    >>> Plates()(make_nebula_picture(seed=0).resize(540))
    <ImageResource red, green, blue: 225 x 225 pixels of 2.4 arcsec>
    """

    takes = ImageResource

    def apply(self, image: ImageResource) -> ImageResource:
        others = [f"the band {band}" for band in _OTHER_BANDS if band in image]
        if image.instrument not in ("", "DSS2"):
            others.append(f"images from {image.instrument}")
        if others:
            raise UnsuitableDataError(
                f"the model knows only DSS2 plates, not {others[0]}; {FETCH}",
                cause="not_dss2",
            )
        if (scale := image.pixel_scale) is None:
            raise NoDataError(
                "the image has no sky coordinates to give its scale", cause="no_scale"
            )
        if scale > COARSEST_SCALE:
            raise UnsuitableDataError(
                f"the pixels are {scale:.3g} wide; the model needs {COARSEST_SCALE:g} or less",
                cause="coarse_pixels",
            )
        if (field := (min(image.shape) * scale).to(u.arcmin)) < SMALLEST_FIELD * 0.99:
            raise UnsuitableDataError(
                f"the field is {field:.2g} wide; the model needs {SMALLEST_FIELD:g} or more",
                cause="small_field",
            )
        zoom = float(scale / PIXEL_SCALE)
        image = image if image.coverage.all() else image.filled()
        image = _without_black_border(image) if image.is_picture else image
        # An odd number of pixels keeps the target on the middle one.
        pixels = min(2 * round(max(image.shape) * zoom) + 1, PIXELS)
        image = image.cutout(round(pixels / zoom))
        if image.shape != (PIXELS, PIXELS):
            image = image.resize(pixels).cutout(PIXELS)
        if image.coverage.sum() < 0.9 * float(SMALLEST_FIELD / PIXEL_SCALE) ** 2:
            raise UnsuitableDataError(
                "too little of the picture shows any sky", cause="small_field"
            )
        return _in_colour(image)


def require_plates(
    picture: ImageResource, step: str, *, any_size: bool = False
) -> None:
    """Raise unless the picture is as `Plates` leaves it."""
    fits = any_size or picture.shape == (PIXELS, PIXELS)
    if not fits or tuple(picture.bands) != ("red", "green", "blue"):
        raise SourceError(f"the step '{step}' must follow 'plates'", cause="bad_recipe")


def _without_black_border(picture: ImageResource) -> ImageResource:
    """Mark as missing the rows and columns of pure black that pad a picture."""
    planes = picture.data
    lit = planes.max(axis=0) > 0
    rows, columns = (
        np.logical_or.accumulate(line) & np.logical_or.accumulate(line[::-1])[::-1]
        for line in (lit.any(axis=1), lit.any(axis=0))
    )
    if rows.all() and columns.all():
        return picture
    return picture.with_data(np.where(np.outer(rows, columns), planes, np.nan))


def _in_colour(image: ImageResource) -> ImageResource:
    planes = list(image.bands.values())
    if image.is_picture:
        colours = planes * (3 // len(planes))
    else:
        red = image["R"] if "R" in image else planes[-1]
        red, blue = (_from_0_to_1(plane) for plane in (red, planes[0]))
        colours = [red, (red + blue) / 2, blue]
    bands = dict(zip(("red", "green", "blue"), colours, strict=True))
    return image.replace(bands=bands, unit=None)


def _from_0_to_1(plate: np.ndarray) -> np.ndarray:
    black, white = np.nanpercentile(plate, [0.1, 100])
    return ((plate - black) / ((white - black) or 1)).clip(0, 1)


@dataclass(frozen=True)
class RemoveMarks(Step):
    """Repair hot pixels and paint out thin drawn lines, or abstain if they hide the target.

    Run it before `Plates`, while the marks are still sharp. A line is a mark if it is
    pure white or black, or of a colour that a red and a blue plate cannot give.

    Raises
    ------
    ~astrosift.OutOfRangeError
        With the cause ``marked``, if a line comes within an arcminute of the target.

    Examples
    --------
    >>> plate = np.random.default_rng(0).normal(3000, 50, (99, 99))
    >>> plate[10, 10] = 650_000
    >>> bool(RemoveMarks()(ImageResource({"R": plate}))["R"].max() < 4000)
    True
    """

    takes = ImageResource

    def apply(self, image: ImageResource) -> ImageResource:
        scale = PIXEL_SCALE if image.pixel_scale is None else image.pixel_scale
        x, y = image.centre
        # Only this much of a large image is ever looked at.
        reach = int(PIXELS * PIXEL_SCALE / scale / 2) + 2
        rows, columns = (slice(max(int(v) - reach, 0), int(v) + reach) for v in (y, x))
        planes = image.data
        part = planes[:, rows, columns]
        if not np.isfinite(part).any(axis=(1, 2)).all():
            return image
        for plane in part:
            _cool(plane)
        if image.is_picture and (marks := _lines(part, scale)).any():
            places = np.argwhere(marks) - np.array([y - rows.start, x - columns.start])
            if np.hypot(*places.T).min() * scale < _KEEP_CLEAR:
                raise marked()
            nearest = ndimage.distance_transform_edt(
                ndimage.binary_dilation(marks, iterations=2),
                return_distances=False,
                return_indices=True,
            )
            part[:] = part[:, nearest[0], nearest[1]]
            image = image.with_note("lines drawn on the picture were painted out")
        return image.with_data(planes)


def marked(**measured: u.Quantity) -> OutOfRangeError:
    """Return the refusal of a picture that has been drawn on."""
    return OutOfRangeError(
        "a reticle or another mark is drawn over the target; save the picture without it",
        cause="marked",
        **measured,
    )


def _cool(plane: np.ndarray) -> None:
    """Replace, in place, the pixels that are too sharp or too bright for any star."""
    is_known = np.isfinite(plane)
    sky = median(plane[is_known][::7])
    light = np.where(is_known, plane - sky, 0)
    white = extreme(np.minimum, light, 3).max()
    padded = np.pad(light, 1, "reflect")
    sides = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    beside = functools.reduce(np.maximum, sides)
    is_hot = (light > 0.5 * white) & (light > 6 * beside)
    if is_hot.any() or light.max() > 4 * white:
        broad = opened(light, 3)
        is_hot |= (light > 4 * white) & (light > 20 * broad)
        plane[is_hot & is_known] = sky + broad[is_hot & is_known]


def _lines(planes: np.ndarray, scale: u.Quantity) -> np.ndarray:
    """Return where thin lines of ink are."""
    width = 2 * max(round(float(_THICKEST_LINE / scale) / 2), 1) + 1
    length = float(_SHORTEST_LINE / scale)
    light = planes.mean(axis=0)
    marks = _strokes(light, 0.98, width, length)
    marks |= _strokes(1 - light, 0.98, width, length)
    if len(planes) == 3:
        green_excess = abs(planes[1] - (planes[0] + planes[2]) / 2)
        marks |= _strokes(green_excess, 0.25, width + 2, length / 4)
    return marks


def _strokes(ink: np.ndarray, level: float, width: int, length: float) -> np.ndarray:
    """Return the long, narrow places in which the ink stands out and is above a level."""
    found = ink > level
    if found.any():
        ink = np.where(np.isfinite(ink), ink, 0)
        found &= ink - opened(ink, width) > 0.25
    if not found.any():
        return found
    pieces, _ = ndimage.label(found, np.ones((3, 3)))
    is_long = [max(ink[box].shape) >= length for box in ndimage.find_objects(pieces)]
    return np.array([False, *is_long])[pieces]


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
            skew = moment(detail, 3) if detail.std() > 1e-6 else 0
            found[f"{name}_skew"] = np.arcsinh(skew)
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
    blur = functools.partial(ndimage.gaussian_filter, point, 1.2, mode="constant")
    return np.array([blur(order) for order in orders])


def _edge_share(plane: np.ndarray) -> float:
    edge, within = [], []
    for side in plane, plane[::-1], plane.T, plane.T[::-1]:
        depth, width = side.shape
        middle = side[:, int(0.35 * width) : int(0.65 * width)]
        edge.append(middle[1:4].mean())
        within.append(middle[depth // 11 : depth // 5].mean())
    return float(np.median(edge) / (np.median(within) + 1e-9))
