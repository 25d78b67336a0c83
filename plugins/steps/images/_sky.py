"""The level and noise of the sky."""

import numpy as np
from astropy.stats import SigmaClip
from photutils.background import MedianBackground, StdBackgroundRMS

from astrosift import NoDataError

SAMPLE_PIXELS = 40_000


def measured(band: np.ndarray) -> np.ndarray:
    """Return the values of the pixels that have data, or raise if none does."""
    values = band[np.isfinite(band)]
    if not values.size:
        raise NoDataError("the image is blank", cause="blank_image")
    return values


def sky_and_noise(band: np.ndarray, pixels: int = SAMPLE_PIXELS) -> tuple[float, float]:
    """Return the sky's level and its scatter, from a sample of this many pixels."""
    values = measured(band)
    sample = values[:: values.size // pixels + 1].astype(float)
    sky = SigmaClip(sigma=3, maxiters=10)(sample, masked=False)
    level = MedianBackground(sigma_clip=None)(sky)
    noise = StdBackgroundRMS(sigma_clip=None)(sky)
    # A simulation may have no noise, and callers divide by it.
    return float(level), float(noise) or 1e-4 * float(np.ptp(values)) or 1.0


def smooth_sky(smooth: np.ndarray) -> tuple[float, float]:
    """Like `sky_and_noise`, for pixels so alike that a small sample will do."""
    return sky_and_noise(smooth, SAMPLE_PIXELS // 10)
