import numpy as np
import pytest

from astrosift import OutOfRangeError
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.stellar import MeasureSmallSeparation
from astrosift.testing import check_step


@pytest.mark.parametrize(("state", "numax"), [("RGB", 25), ("RGB", 150), ("HeB", 36)])
def test_small_separation(observe, state, numax):
    star, spectrum = observe(state, numax=numax)
    found = MeasureSmallSeparation()(spectrum).meta
    assert abs(found["dnu02"] - star.dnu02) < 2 * found["dnu02_err"] < 0.12 * star.dnu02


def test_no_small_separation_without_resolved_quadrupoles(observe):
    with pytest.raises(OutOfRangeError, match="too short"):
        MeasureSmallSeparation()(observe("RGB", numax=60, days=30)[1])
    star = SimulatedGiant("RGB", numax=100)
    spectrum = star.spectrum(seed=0)
    power = spectrum.power.copy()
    phase = (spectrum.frequency.value / star.dnu.value - star.epsilon) % 1
    gone = (
        (phase > 0.76) & (phase < 0.96) & (np.abs(spectrum.frequency.value - 100) < 45)
    )
    level = np.interp(spectrum.frequency.value[gone], [55, 100, 145], [400, 250, 70])
    power[gone] = (
        level * np.random.default_rng(0).exponential(size=level.size) * power.unit
    )
    with pytest.raises(OutOfRangeError, match="do not stand out"):
        MeasureSmallSeparation()(spectrum.replace(power=power))


def test_the_step_keeps_the_contract(observe):
    check_step(MeasureSmallSeparation(), observe("RGB", days=365)[1])
