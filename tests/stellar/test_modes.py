import astropy.units as u
import numpy as np
import pandas as pd
import pytest

from astrosift import OutOfRangeError, SpectrumResource
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.stellar import FitModes, MeasureSmallSeparation
from astrosift.plugins.surveys.timeseries import read_series
from astrosift.seismology import (
    fit_modes,
    measure_oscillations,
    measure_period_spacing,
)
from astrosift.testing import check_step

DENSITY = u.Unit("1e-12 / uHz")
ORDERS = np.arange(8, 13)
RADIAL = 8.05 * (ORDERS + 1.18) + np.array([0.1, -0.05, 0.0, -0.08, 0.12])
AMPLITUDES = np.array([45, 70, 85, 70, 45])


def known_modes(seed, *, missing=None, days=1470):
    """Return five orders of Lorentzians 0.12 µHz wide, on a giant's background."""
    frequency = np.arange(1, 1200, 11.574 / days)
    knees = np.array([[25], [83]])
    mean = 5 + np.sum([[900], [400]] / (1 + (frequency / knees) ** 4), axis=0)
    for order, centre, amplitude in zip(ORDERS, RADIAL, AMPLITUDES, strict=True):
        quadrupole = 0 if order == missing else 0.7
        for offset, share, width in (
            (0, 1, 0.12),
            (-1, quadrupole, 0.15),
            (4.2, 1.5, 0.5),
        ):
            height = share * amplitude**2 / np.pi / width
            mean += height / (1 + (2 * (frequency - centre - offset) / width) ** 2)
    power = mean * np.random.default_rng(seed).exponential(size=mean.size)
    return SpectrumResource(frequency * u.uHz, power * DENSITY)


def test_the_modes_come_back_within_their_errors():
    truth = {"frequency": RADIAL, "linewidth": 0.12, "amplitude": AMPLITUDES}
    pulls = {name: [] for name in truth}
    for seed in range(8):
        modes = fit_modes(measure_oscillations(known_modes(seed)))
        radial = modes[modes["l"] == 0]
        assert radial["n"].tolist() == ORDERS.tolist()
        for name, values in truth.items():
            pulls[name] += list(
                (radial[name].value - values) / radial[f"{name}_err"].value
            )
        assert modes.dnu02.value == pytest.approx(1, abs=0.04)
    for name in truth:
        assert 0.6 < np.sqrt(np.mean(np.square(pulls[name]))) < 1.4, name


def test_a_mode_that_is_not_there_is_not_listed():
    modes = fit_modes(measure_oscillations(known_modes(0, missing=10)))
    quadrupole = modes[(modes["l"] == 2) & (modes["n"] < ORDERS[-1])]
    assert quadrupole["n"].tolist() == [7, 8, 10, 11]  # one less than the radial mode's
    expected = (RADIAL[ORDERS != 10] - 1) * u.uHz
    assert u.allclose(quadrupole["frequency"], expected, atol=0.06 * u.uHz)


def test_what_the_data_cannot_give_is_nan():
    short = fit_modes(measure_oscillations(known_modes(0, days=50)))
    assert np.isnan(short["linewidth"][short["l"] == 0]).all()
    assert np.isfinite(short["amplitude"]).all()
    spectrum = known_modes(0)
    unscaled = spectrum.replace(power=1e5 * spectrum.power.value)
    modes = fit_modes(measure_oscillations(unscaled))
    assert np.isnan(modes["amplitude"]).all()
    assert np.isfinite(modes["linewidth"]).all()


@pytest.mark.parametrize("share", [1, 0.3, 0])
def test_dipole_visibility(observe, share):
    found = FitModes()(observe("RGB", dipole_visibility=share)[1]).measured
    truth = 1.5 * share + 0.06  # with the octupole modes
    error = found["dipole_visibility_err"]
    assert abs(found["dipole_visibility"] - truth) < 2 * error < 0.4


def test_the_clump_hides_some_dipole_power_under_its_pairs(observe):
    spectra = (observe("HeB", seed=seed)[1] for seed in range(6))
    found = [FitModes()(one).measured["dipole_visibility"] for one in spectra]
    assert 0.75 < np.mean(found) / 1.56 < 1


@pytest.mark.parametrize("seed", range(4))
def test_an_excerpt_does_not_look_suppressed(seed):
    """Without the flanks of the hump, the background is fitted far too high."""
    whole = SimulatedGiant("HeB", numax=35).spectrum(seed=seed)
    kept = (whole.frequency.value > 24) & (whole.frequency.value < 41.5)
    excerpt = SpectrumResource(whole.frequency[kept], whole.power[kept])
    modes = measure_period_spacing(measure_oscillations(excerpt))
    assert modes.period_spacing.value == pytest.approx(310, rel=0.01)


def test_a_real_excerpt_matches_kallinger(real_data):
    found = measure_oscillations(read_series(real_data / "failing/giants/11284760.txt"))
    spacing = measure_period_spacing(found).period_spacing
    assert spacing.value == pytest.approx(299.2, rel=0.01)
    his = pd.read_parquet(real_data / "red-giants/modes.parquet")
    his = his.query("kic == 11284760 and l == 0 and 26 < frequency < 40")
    modes = fit_modes(found)
    ours = modes["frequency"][modes["l"] == 0].value
    assert ours == pytest.approx(his["frequency"].tolist(), abs=0.05)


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


@pytest.mark.parametrize("step", [FitModes(), MeasureSmallSeparation()])
def test_the_steps_keep_the_contract(observe, step):
    check_step(step, observe("RGB", days=365)[1])
