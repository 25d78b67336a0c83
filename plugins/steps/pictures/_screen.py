"""Refusing pictures on which a model of DSS2 has no basis to answer."""

import functools
import tomllib
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from astrosift import ImageResource, OutOfRangeError, Step

from ._plates import FETCH, require_plates
from ._texture import Texture, moment

WEIGHTS = files(__package__) / "dss2_screen.toml"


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


def _refusal(fault: str) -> OutOfRangeError:
    return OutOfRangeError(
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
