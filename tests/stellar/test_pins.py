"""Measurements and refusals of simulated giants, which move only on purpose."""

import pytest

from astrosift import OutOfRangeError
from astrosift.plugins.steps import stellar

STARS = {
    "rotating": {"state": "RGB", "numax": 120, "splitting": 0.35},
    "doubtful": {"state": "RGB", "numax": 55, "splitting": 0.3, "days": 600},
    "clump": {"state": "HeB", "numax": 36},
    "faint": {"state": "HeB", "numax": 80, "white_noise": 200, "days": 365},
    "suppressed": {"state": "RGB", "numax": 100, "dipole_visibility": 0.3},
    "unmixed": {"state": "RGB", "numax": 55, "period_spacing": 20},
    "one month": {"state": "RGB", "numax": 60, "days": 30},
}
HUMPS = {
    "rotating": (50.682, 41.342, 111.1, 13.624, 3.066),
    "clump": (118.85, 16.933, 1702.0, 14.933, 3.0061),
    "faint": (58.364, 30.057, 366.72, 195.34, 1.3238),
    "one month": (84.485, 20.611, 556.1, 13.519, 3.196),
}
SEPARATIONS = {
    "rotating": (1.2959, 0.025935),
    "doubtful": (0.73782, 0.021865),
    "clump": (0.57388, 0.019424),
    "faint": (0.81971, 0.046564),
    "one month": "too_short",
}
SPACINGS = {
    "rotating": (76.037, 0.12481, 0.13002),
    "doubtful": (65.74, 0.068626, 0.086562),
    "clump": (309.78, 0.32603, 0.33708),
    "faint": (252.15, 0.52312, 0.2579),
    "suppressed": "suppressed",
    "unmixed": "no_pattern",
    "one month": "too_short",
}


@pytest.fixture
def answer(observe):
    """Return the values that a step measures, or the cause of its refusal."""

    def answer(step, star, *names):
        try:
            measured = step(observe(**STARS[star], seed=2)[1]).measured
        except OutOfRangeError as refusal:
            return refusal.cause
        return pytest.approx([measured[name].value for name in names], rel=1e-3)

    return answer


@pytest.mark.parametrize("star", HUMPS)
def test_humps(answer, star):
    names = "amplitude", "hump_width", "granulation", "white_noise", "snr"
    found = answer(stellar.MeasureHump(), star, *names)
    assert found == HUMPS[star]


@pytest.mark.parametrize("star", SEPARATIONS)
def test_small_separations(answer, star):
    found = answer(stellar.MeasureSmallSeparation(), star, "dnu02", "dnu02_err")
    assert found == SEPARATIONS[star]


@pytest.mark.parametrize("star", SPACINGS)
def test_period_spacings(answer, star):
    names = "period_spacing", "period_spacing_err", "coupling"
    found = answer(stellar.MeasurePeriodSpacing(), star, *names)
    assert found == SPACINGS[star]
