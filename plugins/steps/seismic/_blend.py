"""Look for the oscillations of a second giant in the same light."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._cells import Cells
from ._envelope import Envelope
from ._fitting import ONE_STAR, maximise
from ._likeness import FILTERED, giant_covariance, giant_parameters, without_hump
from ._oscillations import Oscillations
from ._pattern import Pattern, match_pattern
from ._relations import LOWEST_NUMAX, typical_height

LEAST_RATIO = 1.35  # of the two values of νmax; closer humps look like one broad one
FAINTEST = 0.05  # the fainter star's power, as a share of the other's at the same νmax
USUAL_RATIO = 1.8  # where to look for a hump that has merged with the first
DILUTED = 0.65  # of a Kepler giant's power; two equal stars leave each a quarter
SUSPECT = 1.0  # log-odds by which a pair may fall short, and still cast doubt


class Pair(NamedTuple):
    """Two giants that may share a spectrum."""

    numax: tuple[float, float]
    """That of the giant found first, then that of the other."""
    margin: float
    """The log-odds beyond those that prove a blend. If negative, it is only suspected."""


def second_giant(found: Oscillations, others: list[float]) -> Pair | None:
    """Return this giant and another, if the spectrum may hold two.

    ``others`` are the frequencies of other humps that are worth a fit.
    """
    # Long series show small departures from any model, and two stars very clearly.
    needed = np.interp(found.days, [30, 100, 1000], [4, 5, 12])
    # Two stars dilute each other, so a weak hump is suspect and a strong one is not.
    strength = found.strength or DILUTED
    needed += np.clip(4 * np.log(strength / DILUTED), -2, 4)
    suspected = None
    for other in _starts(found, others):
        if pair := _fit_pair(found, other, needed):
            if pair.margin >= 0:
                return pair
            if pair.margin > -SUSPECT and strength <= DILUTED:
                suspected = suspected or pair
    return suspected


def _starts(found: Oscillations, others: list[float]) -> Iterator[float]:
    numax, frequency = found.envelope.numax, found.cells.frequency
    # A far higher hump may be too low above the white noise to be among the others.
    steps = [1, -1, 2, 3, 4] if (found.strength or 1) < 0.8 * DILUTED else [1, -1]
    tried = [numax]
    for other in *others, *numax * USUAL_RATIO ** np.array(steps):
        is_new = np.abs(np.log(other / np.array(tried))).min() > 0.3
        if is_new and max(frequency[0], FILTERED) * 1.3 < other < frequency[-1] / 1.1:
            tried.append(other)
            yield other


def _fit_pair(found: Oscillations, other: float, needed: float) -> Pair | None:
    """Fit two giants, and return them if each hump is likelier than not."""
    starts = found.envelope.numax, other
    # Resampled light curves lose power at the very top, which would make a hump below.
    top = min(max(starts) * 3, 0.94 * found.cells.frequency[-1])
    cells = found.cells.between(max(min(starts) / 3, FILTERED), top)
    centres = [_half_a_giant(cells, numax) for numax in starts]
    centre = np.concatenate(centres)
    each = giant_covariance(1, 0.15)
    both = maximise(cells, centre, centre, _side_by_side(each, each))
    fitted = both.parameters.reshape(2, ONE_STAR)
    stars = [Envelope(one, each, 0, 0) for one in fitted]
    low, high = sorted(star.numax for star in stars)
    weak, strong = sorted(star.height / typical_height(star.numax) for star in stars)
    if high < LEAST_RATIO * low or weak < FAINTEST * strong:
        return None
    if low < max(LOWEST_NUMAX, 15 * found.resolution):
        return None

    # The rival is one giant on extra red noise, such as instruments make.
    rival = _side_by_side(
        giant_covariance(1, 0.25), giant_covariance(1.5, 0.35)[:6, :6]
    )
    odds = np.inf
    for kept, lost in (0, 1), (1, 0):
        start = np.append(fitted[kept], without_hump(fitted[lost]))
        one = maximise(cells, start, np.append(centres[kept], centres[lost][:6]), rival)
        if (odds := min(odds, both.evidence - one.evidence)) < 0:
            return None
    if _is_spike(found, stars[1]) or _lacks_granulation(found, low):
        return None
    pattern = _second_pattern(found, *stars)
    if pattern.evidence < np.interp(pattern.expected, [8, 30], [-3, 0]):
        return None  # data that would show a giant's modes do not
    # Red noise can stand in for a low hump, but not for its modes. Those of the first
    # star reach the humps near it.
    if high > USUAL_RATIO * low:
        odds += max(pattern.evidence - 3, 0)
    return Pair((stars[0].numax, stars[1].numax), odds - needed)


def _half_a_giant(cells: Cells, numax: float) -> np.ndarray:
    peak, floor = cells.levels(numax)
    return giant_parameters(numax, 0.7 * (peak - floor), 0.35 * floor)


def _side_by_side(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the covariance of two independent sets of parameters."""
    zeros = np.zeros((len(first), len(second)))
    return np.block([[first, zeros], [zeros.T, second]])


def _second_pattern(found: Oscillations, first: Envelope, second: Envelope) -> Pattern:
    """Match a giant's pattern to the second hump."""
    ends = second.numax + 3 * second.width * np.array([-1, 1])
    frequency = found.spectrum.frequency.value
    frequency = frequency[slice(*np.searchsorted(frequency, ends))]
    beneath = sum(one.background(frequency) for one in (first, second))
    beneath += first.hump(frequency)
    ratio, hump = found.fitted_power(*ends) / beneath, second.hump(frequency) / beneath
    return match_pattern(frequency, ratio, hump, second.numax, found.days)


def _is_spike(found: Oscillations, hump: Envelope) -> bool:
    """Return whether a hump is made of a few peaks, as of spots or thrusters."""
    power = found.fitted_power(*hump.numax + 1.5 * hump.width * np.array([-1, 1]))
    if power.size < 8:
        return True
    return (
        np.sort(power)[-2:].sum() / power.sum() > 0.55 * min(1, 40 / power.size) ** 0.3
    )


def _lacks_granulation(found: Oscillations, numax: float) -> bool:
    """Return whether a hump is a high-pass filter's edge, or a bump on a steep slope."""
    level = found.fitted_power(numax / 1.2, numax * 1.2)
    below = found.fitted_power(max(numax / 6, FILTERED), numax / 3)
    far_below = found.fitted_power(numax / 12, numax / 4)
    if min(below.size, far_below.size, level.size) < 4:
        return False
    return below.mean() < 0.3 * level.mean() or far_below.mean() > 15 * level.mean()
