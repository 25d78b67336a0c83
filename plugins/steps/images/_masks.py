"""Blanking everything but the target."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from astrosift import ImageResource, Step

from ._median import disk_median
from ._sky import measured, sky_and_noise

EDGE_SHARE = 0.45


class _Mask(Step):
    takes = ImageResource

    @abstractmethod
    def region(self, image: ImageResource) -> np.ndarray:
        """Return where the target is, as booleans of the image's shape."""

    def apply(self, image: ImageResource) -> ImageResource:
        region = self.region(image)
        planes = (np.where(region | np.isnan(v), v, 0) for v in image.bands.values())
        masked = image.with_data(planes)
        if region.any():
            return masked
        return masked.with_note("the mask found no emission at the target")


@dataclass(frozen=True, kw_only=True)
class ContiguityMask(_Mask):
    """Set to zero what is not joined to the target, as Awang Iskandar et al. (2020) do.

    Each band is median filtered. Emission is what lies further above the median than
    the faintest pixels lie below it. Remove stars first. `SegmentMask` follows a
    nebula's outline more closely.

    Parameters
    ----------
    radius : int, optional
        Of the median filter, in pixels.
    percentile : float, optional
        The percentile that sets the threshold.
    min_bands : int, optional
        The bands in which a pixel must be joined to the target by emission. By default
        a majority, which is three of five.
    """

    radius: int = 21
    percentile: float = 2.5
    min_bands: int | None = None

    def region(self, image: ImageResource) -> np.ndarray:
        """Return where the target is, as booleans of the image's shape."""
        target, votes = _target_pixel(image), np.zeros(image.shape, int)
        for name, band in image.filled().bands.items():
            smooth = disk_median(band, self.radius)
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
    smoothing : float, optional
        The σ, in pixels, of a Gaussian that smooths the image first.
    reach : float, optional
        How near to the target, in pixels, emission must come.
    """

    threshold: float = 1.2
    smoothing: float = 1.5
    reach: float = 5

    def region(self, image: ImageResource) -> np.ndarray:
        """Return where the target is, as booleans of the image's shape."""
        from photutils.segmentation import detect_sources

        planes = []
        for name, band in image.filled().bands.items():
            sky, noise = sky_and_noise(image[name])
            planes.append(ndimage.gaussian_filter((band - sky) / noise, self.smoothing))
        rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
        distance = np.hypot(columns - image.centre[0], rows - image.centre[1])

        def outline(significance: np.ndarray, level: float) -> np.ndarray:
            solid = ndimage.binary_fill_holes(significance > level)
            if not solid[distance <= self.reach].any():
                return np.zeros(image.shape, bool)
            segments = detect_sources(solid, 0.5, 1).data
            return np.isin(segments, segments[solid & (distance <= self.reach)])

        cube = np.array(planes)
        if not (rough := outline(cube.max(axis=0), self.threshold)).any():
            return rough
        weights = cube[:, rough].mean(axis=1).clip(1e-6)
        combined = np.tensordot(weights, cube, 1) * weights.max() / (weights @ weights)
        # In a deep image, the seeing spreads a bright edge well past its true place.
        nearness = (distance[rough] + self.reach + 1) ** -2.0
        typical = np.quantile(
            combined[rough], 0.5, weights=nearness, method="inverted_cdf"
        )
        level = np.clip(EDGE_SHARE * typical, self.threshold, 3 * self.threshold)
        return outline(combined, level) & image.coverage


def _target_pixel(image: ImageResource) -> tuple[int, int]:
    x, y = np.clip(np.round(image.centre), 0, np.array(image.shape[::-1]) - 1)
    return int(y), int(x)
