"""Find how much data lie behind a spectrum of sectors or campaigns far apart.

Its bins are as fine as the whole span allows, but the gaps correlate them. The Fourier
transform of the noise shows that directly: at each lag, its power is in proportion to
the number of pairs of points that lie so far apart.
"""

import numpy as np
from scipy import fft

from ._relations import DAY

BLOCK = 8.0  # µHz: wide beside one sector's resolution, narrow beside the background
LAG_BANDS = 32
EMPTY = 0.03  # of the mean; without gaps, even a few tall modes leave more at every lag


def days_covered(power: np.ndarray, step: float) -> float | None:
    """Return the days of data in a series with long gaps, or None if it shows none."""
    size = 2 * LAG_BANDS * int(min(BLOCK / step, power.size) / (2 * LAG_BANDS))
    if size < 4 * LAG_BANDS:
        return None
    pairs = _pairs_by_lag(power, size)
    bands = np.sort(pairs.reshape(LAG_BANDS, -1).mean(axis=1))
    if bands[LAG_BANDS // 6] > EMPTY:
        return None
    # At the commonest lags every point has a partner, so the excess is span over data.
    excess = np.convolve(pairs, np.ones(3) / 3, "valid").max()
    return float(1 / (step * DAY) / max(excess, 1))


def _pairs_by_lag(power: np.ndarray, size: int) -> np.ndarray:
    """Return the relative number of pairs, from the blocks with the fewest modes."""
    blocks = power[power.size % size :].reshape(-1, size)
    noise = (blocks / blocks.mean(axis=1, keepdims=True)).astype(np.float32)
    quiet = np.argsort(noise.var(axis=1))[: len(noise) // 2 + 1]
    pairs = np.mean(np.abs(fft.rfft(noise[quiet])[:, 1:]) ** 2, axis=0)
    return (pairs + 1e-30) / (pairs.mean() + 1e-30)
