"""νmax, Δν and the class each need more of the data, and hints never supply one."""

import contextlib

import astropy.units as u
import numpy as np
import pytest

from astrosift import OutOfRangeError, SpectrumResource
from astrosift.datasets import SimulatedGiant, simulate_non_giant
from astrosift.plugins.steps.seismic import (
    MeasureOscillations,
    Oscillations,
    PowerSpectrum,
    RemoveBackground,
)

lenient = MeasureOscillations(require_dnu=False)


def refusal(spectrum, step=lenient):
    with pytest.raises(OutOfRangeError) as raised:
        step(spectrum)
    return raised.value


def redrawn(spectrum, *, hump, seed=0):
    """Return noise about the spectrum's fitted background, with or without its hump."""
    fit = RemoveBackground()(spectrum).result(Oscillations).envelope
    frequency = spectrum.frequency.value
    mean = fit.background(frequency) + hump * fit.hump(frequency)
    noise = np.random.default_rng(seed).exponential(size=mean.size)
    return spectrum.replace(power=mean * noise * spectrum.power.unit)


def blend(low, high, days):
    first = SimulatedGiant("HeB", numax=low).light_curve(duration=days, seed=1)
    second = SimulatedGiant("RGB", numax=high).light_curve(duration=days, seed=2)
    return PowerSpectrum()(first.replace(flux=(first.flux + second.flux) / 2))


def radius_for(numax, mass=1.2):
    return np.sqrt(mass * 3420 / numax)


@pytest.fixture(scope="module")
def sectors():
    star = SimulatedGiant("HeB", numax=32)
    return star, [star.spectrum(duration=27, seed=seed) for seed in range(20)]


@pytest.fixture(scope="module")
def without_dnu(sectors):
    return next(one for one in sectors[1] if "dnu" not in lenient(one).meta)


def test_one_sector_of_a_clump_star_gives_numax_and_only_a_right_dnu(sectors):
    star, spectra = sectors
    results = []
    for spectrum in spectra:
        with contextlib.suppress(OutOfRangeError):
            results.append(lenient(spectrum).measured)
    assert len(results) >= 18
    assert all(abs(one["numax"] / star.numax - 1) < 0.12 for one in results)
    shown = [one["dnu"] for one in results if "dnu" in one]
    assert len(shown) < len(results)
    assert all(abs(dnu / star.dnu - 1) < 0.03 for dnu in shown)


def test_a_star_without_dnu_keeps_its_numax(without_dnu):
    error = refusal(without_dnu, MeasureOscillations())
    assert error.cause == "no_dnu"
    assert error.measured == lenient(without_dnu).measured
    assert error.measured.keys() == {"numax", "numax_err", "duration"}
    assert "Δν" not in repr(lenient(without_dnu).result(Oscillations))
    assert any(note.startswith("no Δν: ") for note in lenient(without_dnu).notes)


def test_a_giants_hump_without_modes_gives_numax_alone(giant_spectrum):
    error = refusal(redrawn(giant_spectrum, hump=1))
    assert error.cause == "no_pattern"
    assert error.measured["numax"].value == pytest.approx(60, rel=0.05)
    assert "dnu" not in error.measured


def test_hints_do_not_stand_in_for_a_hump(giant):
    spectrum = giant.spectrum(duration=82, seed=1)
    hints = {"radius": radius_for(60), "teff": 4700, "numax": 60, "dnu": 6}
    for seed in range(10):
        humpless = redrawn(spectrum, hump=0, seed=seed).with_given(**hints)
        assert not refusal(humpless).measured


def test_contradicted_values_decide_nothing(without_dnu):
    blind = lenient(without_dnu)
    misled = lenient(without_dnu.with_given(numax=42, dnu=4.9))
    assert "contradict" in misled.notes[-1]
    assert misled.measured == blind.measured
    assert misled.result(Oscillations).pattern == blind.result(Oscillations).pattern


@pytest.mark.parametrize("numax", [15, 20, 64, 100])
def test_a_contradicted_numax_does_not_move_the_fit(sectors, numax):
    for spectrum in sectors[1][:4]:
        misled = lenient(spectrum.with_given(numax=numax))
        assert "contradict" in misled.notes[-1]
        assert misled.measured == lenient(spectrum).measured


@pytest.mark.parametrize("factor", [0.88, 1, 1.12])
def test_a_given_dnu_never_chooses_the_measured_one(sectors, factor):
    star, spectra = sectors
    for spectrum in spectra[:8]:
        with contextlib.suppress(OutOfRangeError):
            blind = lenient(spectrum).measured
            assert lenient(spectrum.with_given(dnu=factor * star.dnu)).measured == blind


@pytest.mark.parametrize("name", ["radius", "header_radius"])
def test_a_hump_that_implies_over_six_solar_masses_is_refused(giant_spectrum, name):
    error = refusal(giant_spectrum.with_meta(**{name: radius_for(60, 7) * u.R_sun}))
    assert error.cause == "not_this_star"
    assert ("header" in str(error)) == (name == "header_radius")
    heavy = lenient(giant_spectrum.with_meta(**{name: radius_for(60, 5)}))
    assert heavy.measured == lenient(giant_spectrum).measured


def test_the_users_radius_outranks_the_headers(giant_spectrum):
    assert lenient(giant_spectrum.with_meta(radius=8, header_radius=40)).measured


@pytest.mark.parametrize("hint", [{"teff": 7500}, {"radius": 1.5}])
def test_only_a_clear_pattern_outweighs_a_dwarfs_values(
    without_dnu, giant_spectrum, hint
):
    assert refusal(without_dnu.with_given(**hint)).cause == "not_this_star"
    assert "dnu" in lenient(giant_spectrum.with_given(**hint)).measured


@pytest.mark.parametrize("value", [0, -9999, np.inf])
def test_a_placeholder_means_unknown(giant_spectrum, value):
    result = lenient(giant_spectrum.with_given(numax=value, radius=value))
    assert result.measured == lenient(giant_spectrum).measured


@pytest.mark.parametrize(
    ("low", "high", "days"), [(35, 58, 1000), (40, 80, 82), (30, 130, 365)]
)
def test_two_giants_are_refused(low, high, days):
    error = refusal(blend(low, high, days))
    assert (error.cause, error.measured) == ("blend", {})


def test_a_low_second_hump_is_found_by_its_modes():
    first, second = (
        SimulatedGiant("RGB", numax=numax, white_noise=100).light_curve(
            duration=730, seed=numax
        )
        for numax in (45, 200)
    )
    mixed = first.replace(flux=(first.flux + second.flux) / 2)
    assert refusal(PowerSpectrum()(mixed)).cause == "blend"


@pytest.mark.parametrize("numax", [30, 130])
def test_a_radius_chooses_between_two_humps(numax):
    result = lenient(blend(30, 130, 365).with_given(radius=radius_for(numax, 1.5)))
    assert result.meta["numax"].value == pytest.approx(numax, rel=0.06)
    assert "second star" in result.notes[-1]


def test_an_instruments_bump_in_a_luminous_giant_is_not_its_hump():
    luminous = SimulatedGiant("RGB", numax=3.5).spectrum(duration=27, seed=1)
    bump = 3000 * np.exp(-0.5 * ((luminous.frequency.value - 42) / 6) ** 2)
    for seed in range(5):
        noise = np.random.default_rng(seed).exponential(bump + 1e-9)
        power = luminous.power + noise * luminous.power.unit
        assert not refusal(luminous.replace(power=power)).measured


def test_delta_scuti_stars_get_no_numax(measure):
    for seed in range(20):
        with pytest.raises(OutOfRangeError) as raised:
            measure(simulate_non_giant("delta Scuti", duration=27, seed=seed))
        assert not raised.value.measured


def test_gaps_do_not_make_a_spectrums_errors_too_small(giant):
    deviations = []
    for seed in range(25):
        curve = giant.light_curve(duration=200, seed=seed)
        day = (curve.time - curve.time[0]).value
        is_open = np.random.default_rng(seed).random(50) < 0.6
        flux = (curve.flux.value - 1) * is_open[(day // 4).astype(int)]
        frequency = np.fft.rfftfreq(flux.size, 1765.46e-6)[1:] * u.uHz
        meta = lenient(
            SpectrumResource(frequency, np.abs(np.fft.rfft(flux)[1:]) ** 2)
        ).meta
        deviations.append(
            [(meta[x] - getattr(giant, x)) / meta[f"{x}_err"] for x in ("numax", "dnu")]
        )
    assert np.all(np.std(deviations, axis=0) < 1.4)


@pytest.mark.parametrize("cut", [0.98, 0.85])
def test_power_lost_below_the_nyquist_frequency_is_not_a_second_star(cut):
    spectrum = SimulatedGiant("HeB", numax=32).spectrum(duration=700, seed=1)
    kept = np.where(spectrum.frequency < cut * spectrum.frequency[-1], 1, 0.2)
    assert "dnu" in lenient(spectrum.replace(power=spectrum.power * kept)).measured
