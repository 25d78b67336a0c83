import astropy.units as u
import numpy as np
import pytest

from astrosift import SpectrumResource
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.stellar import MeasureHump
from astrosift.testing import check_step

DENSITY = u.Unit("1e-12 / uHz")


def known_spectrum(numax=150, height=120, width=17, granulation=40, white=8):
    """Return a spectrum of Kepler's long cadence, whose hump has a known size."""
    frequency = np.arange(1, 35970) * 283.2 / 35970
    dnu = 0.267 * numax**0.764
    phase = frequency / dnu - 0.64 - 0.26 * np.log(dnu)
    ridges = sum(
        share
        * np.exp(-0.5 * (((phase - place + 0.5) % 1 - 0.5) / spread) ** 2)
        / spread
        for place, share, spread in [
            (0, 0.33, 0.02),
            (0.52, 0.47, 0.06),
            (-0.13, 0.2, 0.02),
        ]
    ) / np.sqrt(2 * np.pi)
    hump = height * np.exp(-0.5 * ((frequency - numax) / width) ** 2) * ridges
    knees = np.array([[0.317 * numax**0.97], [0.948 * numax**0.992]])
    shape = np.sum(1 / knees / (1 + (frequency / knees) ** 4), axis=0)
    star = hump + granulation * shape / np.interp(numax, frequency, shape)
    mean = star * np.sinc(frequency / 566.4) ** 2 + white
    power = mean * np.random.default_rng(0).exponential(size=mean.size)
    return SpectrumResource(frequency * u.uHz, power * DENSITY), dnu


def test_it_recovers_the_hump_as_it_was_before_the_exposure():
    spectrum, dnu = known_spectrum()
    found = MeasureHump()(spectrum).meta
    amplitude = np.sqrt(2 * 120 * dnu / 3.04)
    assert found["amplitude"].to_value("1e-6") == pytest.approx(amplitude, rel=0.06)
    assert found["hump_width"].value == pytest.approx(2.355 * 17, rel=0.1)
    assert found["granulation"].to_value(DENSITY) == pytest.approx(40, rel=0.15)
    assert found["white_noise"].to_value(DENSITY) == pytest.approx(8, rel=0.15)
    assert found["snr"].value == pytest.approx(120 / (40 + 8 / 0.79), rel=0.15)


def test_the_unit_of_power_does_not_change_the_amplitude():
    spectrum, _ = known_spectrum()
    usual = MeasureHump()(spectrum).meta["amplitude"]
    per_hertz = MeasureHump()(spectrum.replace(power=spectrum.power.to(1 / u.Hz)))
    assert u.isclose(per_hertz.meta["amplitude"], usual, rtol=1e-3)
    plain = MeasureHump()(spectrum.replace(power=spectrum.power.value))
    assert u.isclose(plain.meta["amplitude"], usual, rtol=1e-3)
    assert "taken as ppm²/µHz" in " ".join(plain.notes)


def test_power_on_an_unknown_scale_gives_no_levels():
    spectrum, _ = known_spectrum()
    found = MeasureHump()(spectrum.replace(power=1e5 * spectrum.power.value))
    assert {"snr", "hump_width"} <= found.measured.keys()
    assert not {"amplitude", "granulation", "white_noise"} & found.measured.keys()
    assert "not in ppm²/µHz" in found.notes[-1]


def test_an_excerpt_gives_no_white_noise():
    whole = SimulatedGiant("HeB").spectrum(seed=0)
    kept = (whole.frequency.value > 15) & (whole.frequency.value < 55)
    found = MeasureHump()(SpectrumResource(whole.frequency[kept], whole.power[kept]))
    assert "amplitude" in found.measured
    assert "white_noise" not in found.measured


def test_the_step_keeps_the_contract(observe):
    check_step(MeasureHump(), observe("RGB", days=365)[1])
