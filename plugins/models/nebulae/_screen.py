"""Refusing pictures on which a model of DSS2 has no basis to answer."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, stats

from astrosift import ImageResource, OutOfRangeError, Step


@dataclass(frozen=True)
class RequireDSS2(Step):
    """Stop, as out of range, a picture that is not a star field like those of DSS2.

    It follows `Plates`. A picture must hold round stars of the plates' size. Unless it
    came from the archive, it must also have their two colours and their sharpness, and
    sky out to its edges.
    """

    takes = ImageResource

    def apply(self, picture: ImageResource) -> ImageResource:
        field = _Field(picture)
        fault = field.fault_in_stars()
        if picture.meta.get("survey") == "DSS2":
            if fault:
                raise OutOfRangeError(f"the model cannot judge this field: {fault}")
        elif fault := fault or field.fault_in_processing():
            raise OutOfRangeError(
                f"not like a DSS2 cutout: {fault}; give a name or a position, and the "
                "model will fetch its own"
            )
        return picture


class _Field:
    """A picture at several scales. Each bound lies beyond 99% of real cutouts."""

    def __init__(self, picture: ImageResource) -> None:
        (box,) = ndimage.find_objects(picture.coverage.astype(int))
        planes = np.stack([plane[box] for plane in picture.filled().bands.values()])
        self.radius = np.hypot(
            *np.ix_(*(np.linspace(-1, 1, n) for n in planes.shape[1:]))
        )
        self.inside = self.radius < 0.95  # a rotated picture has empty corners
        levels = np.percentile(planes[:, self.inside], [5, 100], axis=1)
        black, white = levels[..., None, None]
        self.planes = (planes - black) / (white - black + 1e-6)
        self.light = self.planes.mean(axis=0)
        sharp, soft, blurred = (
            ndimage.gaussian_filter(self.light, sigma) for sigma in (0.7, 1.5, 3)
        )
        self.grain = abs(self.light - sharp)
        self.detail, self.broad = sharp - soft, soft - blurred

    def fault_in_stars(self) -> str:
        detail, inside = self.detail, self.inside
        peaks = (
            inside & (detail == ndimage.maximum_filter(detail, 5)) & (detail > 0.008)
        )
        if peaks[inside & (self.radius > 0.45)].mean() < 1e-3:
            return "it shows too few stars"
        # Even the most crowded fields are lopsided, or flattened by saturation.
        if stats.skew(detail[inside]) < 0.1 and stats.kurtosis(detail[inside]) > -0.2:
            return "it shows noise, glare or a negative, not stars on a dark sky"
        stars = peaks & (detail >= np.sort(detail[peaks])[-40:][0])
        yy, xy, xx = (
            ndimage.gaussian_filter(self.light, 1.2, order)[stars]
            for order in [(2, 0), (1, 1), (0, 2)]
        )
        if np.median(np.hypot(xx - yy, 2 * xy) / (abs(xx + yy) + 1e-6)) > 0.42:
            return "it shows lines and edges, not stars"
        width = np.median(self.broad[stars] / detail[stars])
        if not 0.3 < width < 1.05:
            return (
                f"its stars are too {'small' if width < 0.5 else 'large'} for its scale"
            )
        return ""

    def fault_in_processing(self) -> str:
        inside = self.inside
        if self.grain[inside].std() > 0.86 * self.detail[inside].std():
            return "it is sharper than the plates"
        red, green, blue = ndimage.gaussian_filter(self.planes, (0, 1.5, 1.5))[
            :, inside
        ]
        # Green is the mean of the two plates, give or take the stretch.
        excess = abs(green - (red + blue) / 2) - 0.15 * abs(red - blue)
        if np.percentile(excess, 99.5) > 0.2:
            return "a red and a blue plate cannot give its colours"
        if _fades(self.grain) and _fades(self.light - self.light.min()):
            return "it fades to black at its edges"
        return ""


def _fades(plane: np.ndarray) -> bool:
    middles = [
        side[:, int(0.35 * side.shape[1]) : int(0.65 * side.shape[1])]
        for side in (plane, plane[::-1], plane.T, plane.T[::-1])
    ]
    edge = np.median([side[1:4].mean() for side in middles])
    within = np.median(
        [side[len(side) // 11 : len(side) // 5].mean() for side in middles]
    )
    return bool(edge < 0.56 * within)
