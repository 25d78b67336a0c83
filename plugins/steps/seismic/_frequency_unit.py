"""Recognise frequencies that are in cycles per day but were read as µHz.

A clump star then looks like a luminous RGB star with 11.6 times the data.
"""

import numpy as np

from astrosift import OutOfRangeError

from ._oscillations import Oscillations
from ._pattern import match_pattern
from ._relations import DAY, HIGHEST_NUMAX

ADVICE = (
    "the frequencies may be in cycles per day; name the unit in the header, as in "
    "'frequency (uHz)', or with --value frequency_unit=c/d"
)
MAX_DAYS = 3000  # twice what Kepler saw of any star
CLEAR_PATTERN = 35.0  # evidence that the wrong unit does not reach
CADENCES = {  # in seconds
    "Kepler's long cadence": 1765.46,
    "Kepler's short cadence": 58.849,
    "a 30-minute cadence": 1800,
    "a 10-minute cadence": 600,
    "a 200-second cadence": 200,
    "a 2-minute cadence": 120,
    "a 20-second cadence": 20,
}


def check_grid(frequency: np.ndarray, days: float) -> None:
    """Refuse a grid that no real series gives in µHz."""
    step, top = frequency[1] - frequency[0], frequency[-1]
    for name, seconds in CADENCES.items():
        nyquist = 86400 / (2 * seconds)
        # An excerpt may end anywhere, but then it does not start at zero.
        if frequency[0] < 0.02 * top and abs(top - nyquist) < 2 * step + 2e-4 * top:
            raise OutOfRangeError(
                f"the spectrum ends at {top:.4g}, the Nyquist frequency per day of "
                f"{name}: {ADVICE}",
                cause="frequency_unit",
            )
    if days > MAX_DAYS:
        raise OutOfRangeError(
            f"the spectrum's resolution implies {days:,.0f} d of data, more than any "
            f"mission has taken: {ADVICE}",
            cause="frequency_unit",
        )


def may_be_per_day(found: Oscillations) -> bool:
    """Return whether the modes have a giant's pattern if taken in cycles per day.

    Δν goes as νmax**0.76, so in the wrong unit it is only 0.56 of what νmax implies.
    """
    numax = found.envelope.numax / DAY
    if numax > HIGHEST_NUMAX or found.spectrum.unit_known:
        return False
    top = found.spectrum.frequency.value[-1]
    ends_at_nyquist = 275 < top < 285  # in µHz, at a cadence of half an hour
    if ends_at_nyquist or found.pattern.evidence > CLEAR_PATTERN:
        return False
    frequency, ratio, hump = found.modes
    per_day = match_pattern(frequency / DAY, ratio, hump, numax, found.days * DAY)
    odds = per_day.evidence - max(found.pattern.evidence, 0)
    # A month in cycles per day looks like a year that stops at a low frequency. A real
    # year shows its pattern clearly, so there it is µHz that has to be proved.
    suspect = found.days > 170 and top < 75
    return odds > (-3.5 if suspect else 2)
