"""Blanking everything but the target."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np
from astropy.utils import minversion
from scipy import ndimage

from astrosift import ImageResource, Step

from ._lengths import Length, check_lengths, drop_unit, in_pixels
from ._median import disk_median
from ._results import FieldStars, NebulaMask
from ._sky import measured, sky_and_noise
from ._stars import mirrored

EDGE_SHARE = 0.45


class _Mask(Step):
    takes = ImageResource

    def region(self, image: Any) -> np.ndarray:
        """Return where the target is, as booleans of the image's shape."""
        return self._region(ImageResource.from_object(image))

    @abstractmethod
    def _region(self, image: ImageResource) -> np.ndarray: ...

    def apply(self, image: ImageResource) -> ImageResource:
        region = self._region(image)
        planes = (np.where(region | np.isnan(v), v, 0) for v in image.bands.values())
        masked = image.with_data(planes).with_result(NebulaMask(image, region))
        if region.any():
            return masked
        return masked.with_note("the mask found no emission at the target")


@dataclass(frozen=True, kw_only=True)
class ContiguityMask(_Mask):
    """Set to zero what is not joined to the target, as Awang Iskandar et al. (2020) do.

    Each band is smoothed with a median filter. The faintest pixels then show how far
    noise reaches below the median. A pixel counts as emission if it lies further than
    that above the median. Remove stars first. `SegmentMask` follows a nebula's outline
    more closely.

    Parameters
    ----------
    radius : int or `~astropy.units.Quantity`, optional
        The radius of the median filter, in pixels if a number.
    percentile : float, optional
        The percentile that sets the threshold.
    min_bands : int, optional
        The bands in which a pixel must be joined to the target by emission. By default
        a majority, which is three of five.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> masked = ContiguityMask(radius=9)(make_nebula_image(bands=["r"], seed=1))
    >>> float(masked["r"][0, 0])
    0.0
    """

    radius: Length = 21
    percentile: float = 2.5
    min_bands: int | None = None

    def __post_init__(self) -> None:
        check_lengths(self, "radius")
        drop_unit(self, u.percent, "percentile")

    def _region(self, image: ImageResource) -> np.ndarray:
        target, votes = _target_pixel(image), np.zeros(image.shape, int)
        for name, band in image.filled().bands.items():
            smooth = disk_median(band, round(in_pixels(self.radius, image)))
            values = measured(np.where(np.isnan(image[name]), np.nan, smooth))
            faint, median = np.percentile(values, [self.percentile, 50])
            patches, _ = ndimage.label(smooth > 2 * median - faint, np.ones((3, 3)))
            votes += (patches == patches[target]) & (patches > 0)
        return (votes >= (self.min_bands or len(image.bands) // 2 + 1)) & image.coverage


@dataclass(frozen=True, kw_only=True)
class SegmentMask(_Mask):
    """Set to zero what lies outside the target's outline, found by segmentation.

    The bands are added with weights that follow the target's brightness in each, so a
    nebula that shines in one band alone is found. A ring keeps its hollow, and lobes
    that come near the target count as part of it. Remove stars first.

    Parameters
    ----------
    threshold : float, optional
        The surface brightness of the outline, in σ per pixel of the band in which the
        target is brightest. For a bright target it rises, up to threefold.
    smoothing : float or `~astropy.units.Quantity`, optional
        The σ of a Gaussian that smooths the image first, in pixels if a number.
    reach : float or `~astropy.units.Quantity`, optional
        How near to the target emission must come, in pixels if a number.
    deblend : bool, optional
        Whether to leave out bright neighbours whose light runs into the target's.

    Examples
    --------
    >>> from astrosift.datasets import make_nebula_image
    >>> masked = SegmentMask()(make_nebula_image("round", bands=["Ha"], seed=1))
    >>> bool(masked.result(NebulaMask).region[64, 64])
    True
    """

    threshold: float = 1.2
    smoothing: Length = 1.5
    reach: Length = 5
    deblend: bool = True

    version = 2

    def __post_init__(self) -> None:
        check_lengths(self, "smoothing", "reach")

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any]:
        return parameters | {"deblend": False}

    def _region(self, image: ImageResource) -> np.ndarray:
        from photutils.segmentation import detect_sources

        smoothing, reach = (in_pixels(v, image) for v in (self.smoothing, self.reach))
        planes, noises = [], []
        for name, band in image.filled().bands.items():
            sky, noise = sky_and_noise(image[name])
            planes.append(ndimage.gaussian_filter((band - sky) / noise, smoothing))
            noises.append(noise)
        rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
        distance = np.hypot(columns - image.centre[0], rows - image.centre[1])

        def outline(significance: np.ndarray, level: float) -> np.ndarray:
            solid = ndimage.binary_fill_holes(significance > level)
            if not solid[distance <= reach].any():
                return np.zeros(image.shape, bool)
            segments = detect_sources(solid, 0.5, 1).data
            return np.isin(segments, segments[solid & (distance <= reach)])

        cube = np.array(planes)
        if not (rough := outline(cube.max(axis=0), self.threshold)).any():
            return rough
        weights = cube[:, rough].mean(axis=1).clip(1e-6)
        combined = np.tensordot(weights, cube, 1) * weights.max() / (weights @ weights)
        # In a deep image, the seeing spreads a bright edge well past its true place.
        nearness = (distance[rough] + reach + 1) ** -2.0
        typical = np.quantile(
            combined[rough], 0.5, weights=nearness, method="inverted_cdf"
        )
        level = np.clip(EDGE_SHARE * typical, self.threshold, 3 * self.threshold)
        if self.deblend:
            level = max(level, EDGE_SHARE * typical / 2)
        region = outline(combined, level)
        if self.deblend and region.any():
            others, peak = _other_objects(combined, region, image.centre, reach)
            if others.any():
                # Their halos reach round the target, but only at a low level.
                level = max(level, min(0.1 * peak, typical))
                region = outline(np.where(others, 0, combined), level) & ~others
            if stars := image.result(FieldStars):
                # Where a brighter star was subtracted, the pixels are only a guess.
                glare = (
                    (stars.image.filled().data - image.filled().data)
                    / np.reshape(noises, (-1, 1, 1))
                ).max(axis=0)
                region = outline(1.0 * (region & (glare < max(peak, 100))), 0.5)
        return region & image.coverage


def _other_objects(
    significance: np.ndarray,
    region: np.ndarray,
    centre: tuple[float, float],
    reach: float,
) -> tuple[np.ndarray, float]:
    """Return the pixels of a region that are a neighbour's, and the peak of the rest.

    A watershed divides the region. A part is the target's if it comes near it, or if
    there is as much light on the target's other side, as there is for a lobe or a rim.
    """
    from photutils.segmentation import SegmentationImage, deblend_sources

    whole = SegmentationImage(region.astype(int))
    # photutils 3.0 shows a progress bar unless told not to, and 3.1 warns if it is told.
    quiet = {} if minversion("photutils", "3.1") else {"progress_bar": False}
    parts = deblend_sources(
        significance.clip(0.1), whole, 5, n_levels=128, **quiet
    ).data
    rows, columns = np.indices(region.shape)
    near = np.hypot(columns - centre[0], rows - centre[1]) <= reach
    opposite = ndimage.maximum_filter(mirrored(significance, centre), 5)
    others = np.zeros(region.shape, bool)
    for label in np.setdiff1d(parts[region], parts[near]):
        top = ndimage.maximum_position(significance, parts, label)
        bright = (parts == label) & (significance > significance[top] / 2)
        # An arc of a rim is long, and a neighbour is round.
        short, long = np.linalg.eigvalsh(
            np.cov(np.nonzero(bright), bias=True) + np.eye(2)
        )
        if opposite[top] < 0.5 * significance[top] and long < 4 * short:
            others |= (parts == label) & (significance > 1.3 * opposite)
    return others, float(significance[region & ~others].max(initial=0))


def _target_pixel(image: ImageResource) -> tuple[int, int]:
    x, y = np.clip(np.round(image.centre), 0, np.array(image.shape[::-1]) - 1)
    return int(y), int(x)
