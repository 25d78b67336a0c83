"""Which pixels belong to the target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.utils import minversion
from scipy import ndimage

from astrosift import ImageResource

from . import _pixels as pixels
from ._median import disk_median
from ._pixels import MARK, Length, in_pixels, joined, sky_and_noise
from ._stars import FieldStars

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EDGE_SHARE = 0.45


@dataclass(frozen=True, eq=False, repr=False)
class NebulaMask:
    """The pixels that belong to the target.

    Attributes
    ----------
    image : `~astrosift.ImageResource`
        The image in which it was found.
    region : `~numpy.ndarray`
        Booleans of the image's shape, which are true on the target.
    """

    image: ImageResource
    region: np.ndarray

    @property
    def area(self) -> u.Quantity | None:
        """The area on the sky, if the image has a scale."""
        scale = self.image.pixel_scale
        return None if scale is None else self.region.sum() * scale.to(u.arcsec) ** 2

    @property
    def masked(self) -> ImageResource:
        """The image, with zero outside the region."""
        image, region = self.image, self.region
        planes = (np.where(region | np.isnan(v), v, 0) for v in image.bands.values())
        if not region.any():
            image = image.with_note("the mask found no emission at the target")
        return image.with_data(planes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the mask's edge on the image, on ``ax`` or in a new figure."""
        ax = self.image.plot(ax)
        if self.region.any() and not self.region.all():
            ax.contour(self.region, [0.5], colors=MARK, linewidths=1)
        return ax

    def __repr__(self) -> str:
        area = "" if self.area is None else f", {self.area:.4g}"
        return f"<NebulaMask: {self.region.sum()} pixels{area}>"


def contiguity_mask(
    image: Any,
    *,
    radius: Length = 21,
    percentile: float = 2.5,
    min_bands: int | None = None,
) -> NebulaMask:
    """Find what is joined to the target, as Awang Iskandar et al. (2020) do.

    Each band is smoothed with a median filter. The faintest pixels then show how far
    noise reaches below the median. A pixel counts as emission if it lies further than
    that above the median. Remove stars first. `segment_mask` follows a nebula's outline
    more closely.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    radius : int or `~astropy.units.Quantity`, optional
        The radius of the median filter, in pixels if a number.
    percentile : float, optional
        The percentile that sets the threshold.
    min_bands : int, optional
        The bands in which a pixel must be joined to the target by emission. By default
        a majority, which is three of five.
    """
    image = ImageResource.from_object(image)
    x, y = np.clip(np.round(image.centre), 0, np.array(image.shape[::-1]) - 1)
    target, votes = (int(y), int(x)), np.zeros(image.shape, int)
    for name, band in image.filled().bands.items():
        smooth = disk_median(band, round(in_pixels(radius, image)))
        values = pixels.measured(np.where(np.isnan(image[name]), np.nan, smooth))
        faint, median = np.percentile(values, [percentile, 50])
        patches, _ = ndimage.label(smooth > 2 * median - faint, np.ones((3, 3)))
        votes += (patches == patches[target]) & (patches > 0)
    needed = min_bands or len(image.bands) // 2 + 1
    return NebulaMask(image, (votes >= needed) & image.coverage)


def segment_mask(
    image: Any,
    *,
    threshold: float = 1.2,
    smoothing: Length = 1.5,
    reach: Length = 5,
    deblend: bool = True,
) -> NebulaMask:
    """Outline the target by segmentation.

    The bands are added with weights that follow the target's brightness in each, so a
    nebula that shines in one band alone is found. A ring keeps its hollow, and lobes
    that come near the target count as part of it. Remove stars first.

    Parameters
    ----------
    image : `~astrosift.ImageResource`, or an object that converts to one
    threshold : float, optional
        The surface brightness of the outline, in σ per pixel of the band in which the
        target is brightest. For a bright target it rises, up to threefold.
    smoothing : float or `~astropy.units.Quantity`, optional
        The σ of a Gaussian that smooths the image first, in pixels if a number.
    reach : float or `~astropy.units.Quantity`, optional
        How near to the target emission must come, in pixels if a number.
    deblend : bool, optional
        Whether to leave out bright neighbours whose light runs into the target's.
    """
    image = ImageResource.from_object(image)
    smoothing, reach = (in_pixels(v, image) for v in (smoothing, reach))
    planes, noises = [], []
    for name, band in image.filled().bands.items():
        sky, noise = sky_and_noise(image[name])
        planes.append(ndimage.gaussian_filter((band - sky) / noise, smoothing))
        noises.append(noise)
    centre, cube = complex(*image.centre), np.array(planes)
    distance = pixels.distances(image.shape, centre)
    near = distance <= reach
    if not (rough := joined(cube.max(axis=0) > threshold, near)).any():
        return NebulaMask(image, rough)
    weights = cube[:, rough].mean(axis=1).clip(1e-6)
    combined = np.tensordot(weights, cube, 1) * weights.max() / (weights @ weights)
    # In a deep image, the seeing spreads a bright edge well past its true place.
    nearness = (distance[rough] + reach + 1) ** -2.0
    typical = np.quantile(combined[rough], 0.5, weights=nearness, method="inverted_cdf")
    level = np.clip(EDGE_SHARE * typical, threshold, 3 * threshold)
    if deblend:
        level = max(level, EDGE_SHARE * typical / 2)
    region = joined(combined > level, near)
    if deblend and region.any():
        others, peak = _other_objects(combined, region, centre, near)
        if others.any():
            # Their halos reach round the target, but only at a low level.
            level = max(level, min(0.1 * peak, typical))
            region = joined(np.where(others, 0, combined) > level, near) & ~others
        if stars := image.result(FieldStars):
            # Where a brighter star was subtracted, the pixels are only a guess.
            starlight = stars.image.filled().data - image.filled().data
            glare = (starlight / np.reshape(noises, (-1, 1, 1))).max(axis=0)
            region = joined(region & (glare < max(peak, 100)), near)
    return NebulaMask(image, region & image.coverage)


def _other_objects(
    significance: np.ndarray, region: np.ndarray, centre: complex, near: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the pixels of a region that are a neighbour's, and the peak of the rest.

    A watershed divides the region. A part is the target's if it comes near it, or if
    there is as much light on the target's other side, as there is for a lobe or a rim.
    """
    from photutils.segmentation import SegmentationImage, deblend_sources

    whole = SegmentationImage(region.astype(int))
    # photutils 3.0 shows a progress bar unless told not to, and 3.1 warns if it is told.
    quiet = {} if minversion("photutils", "3.1") else {"progress_bar": False}
    heights = significance.clip(0.1)
    parts = deblend_sources(heights, whole, 5, n_levels=128, **quiet).data
    opposite = ndimage.maximum_filter(pixels.mirrored(significance, centre), 5)
    others = np.zeros(region.shape, bool)
    for label in np.setdiff1d(parts[region], parts[near]):
        top = ndimage.maximum_position(significance, parts, label)
        bright = (parts == label) & (significance > significance[top] / 2)
        # An arc of a rim is long, and a neighbour is round.
        short, long = pixels.axes_of(np.argwhere(bright), 1)
        if opposite[top] < 0.5 * significance[top] and long < 2 * short:
            others |= (parts == label) & (significance > 1.3 * opposite)
    return others, float(significance[region & ~others].max(initial=0))
