"""Noisy sectors, bursts, gaps and K2's sawtooth, on simulated giants."""

import numpy as np
import pytest
from astropy.units import cds

from astrosift import LightCurveResource
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.seismic import CleanLightCurve, PowerSpectrum

clean = CleanLightCurve()


def observe(days, numax=40, cadence=1765.46):
    star = SimulatedGiant("RGB", numax=numax)
    curve = star.light_curve(duration=days, cadence=cadence, seed=3).replace(notes=())
    return curve, curve.time.value - curve.time.value[0]


def plus(curve, ppm):
    return curve.replace(flux=curve.flux + 1e-6 * ppm)


def level(curve, low, high):
    spectrum = PowerSpectrum()(clean(curve))
    frequency = spectrum.frequency.value
    return spectrum.power.value[(frequency > low) & (frequency < high)].mean()


def noise(day):
    return np.random.default_rng(0).normal(size=day.size)


@pytest.mark.parametrize("clean_days", [162, 27])
@pytest.mark.parametrize("sigma", [3000, 30000])
def test_noisy_sectors_do_not_drown_clean_ones(clean_days, sigma):
    curve, day = observe(189)
    noisy = plus(curve, sigma * noise(day) * (day > clean_days))
    alone = curve[day < clean_days]
    assert level(noisy, 30, 50) == pytest.approx(level(alone, 30, 50), rel=0.35)
    duration = PowerSpectrum()(clean(noisy)).duration.value
    assert duration == pytest.approx(clean_days, abs=8)
    assert "noisier data count for less" in clean(noisy).notes[-1]


@pytest.mark.parametrize("numax", [8, 40, 200])
def test_even_noise_is_not_weighed(numax):
    curve = clean(observe(365, numax)[0])
    assert np.mean(curve.weight == 1) > 0.97
    assert not curve.notes


def test_white_noise_far_under_the_oscillations_costs_no_data():
    curve, day = observe(108, numax=20)
    noisier = clean(plus(curve, noise(day) * np.where(day // 27 == 1, 300, 100)))
    assert PowerSpectrum()(noisier).duration.value > 104


def test_a_burst_of_jitter_and_spikes_are_kept_out_of_the_spectrum():
    curve, day = observe(27, numax=15, cadence=600)
    spoiled = 800 * noise(day) * (np.abs(day - 22) < 1)
    spoiled[100:2000:300] = 1500
    assert level(plus(curve, spoiled), 300, 800) < 1.5 * level(curve, 300, 800)


def test_a_filled_stretch_does_not_count_as_the_quietest():
    curve, day = observe(100)
    flat = curve.replace(flux=np.where(day > 70, 1, curve.flux), segment=day > 70)
    assert PowerSpectrum()(clean(flat)).duration.value == pytest.approx(70, abs=2)


@pytest.mark.parametrize(("numax", "nyquist"), [(40, 278), (260, 833)])
def test_a_slow_sector_is_left_out_only_if_the_star_is_too_fast_for_it(numax, nyquist):
    curve, day = observe(54, numax, cadence=600)
    mixed = curve.replace(segment=day > 27)[
        (day <= 27) | (np.arange(day.size) % 3 == 0)
    ]
    assert PowerSpectrum()(clean(mixed)).nyquist.value == pytest.approx(nyquist, abs=1)


def test_sectors_years_apart_give_the_spectrum_of_their_own_length():
    curve, day = observe(81)
    apart = curve.replace(time=curve.time.value + 700.3 * (day // 27))
    spectrum = PowerSpectrum()(clean(apart))
    assert spectrum.power.size == pytest.approx(day.size, rel=0.01)
    assert level(apart, 30, 50) == pytest.approx(level(curve, 30, 50), rel=0.1)


def test_regular_gaps_do_not_copy_slow_variations_to_the_thrusters_frequency():
    curve, day = observe(80, numax=4)
    gappy = curve[np.arange(day.size) % 12 != 1]
    assert level(gappy, 42, 52) < 1.5 * level(curve, 42, 52)
    unmended = PowerSpectrum(mend_gaps=False)(clean(gappy))
    assert unmended.power.value[580:720].mean() > 20 * level(curve, 42, 52)


@pytest.mark.parametrize("hours", [5.885, 6.0])
@pytest.mark.parametrize("varying", [0, 0.5])
def test_the_sawtooth_is_removed(hours, varying):
    curve, day = observe(80, numax=60)
    tooth, phase = np.divmod(day * 24 / hours + 0.37, 1)
    size = np.cos(day / 25) + varying * noise(day)[tooth.astype(int)]
    teeth = 2000 * size * (phase - 0.5)
    corrected, truth = clean(plus(curve, teeth)), clean(curve)
    assert "removed a sawtooth" in corrected.notes[0]
    left = corrected.flux - np.interp(corrected.time, truth.time, truth.flux)
    assert left.value.std() < 0.4 * teeth.std()


def test_a_mode_at_the_thrusters_frequency_is_no_sawtooth():
    curve, day = observe(80, numax=47)
    assert not clean(plus(curve, 300 * np.sin(2 * np.pi * day * 24 / 5.885))).notes


def test_weights_given_by_hand_count():
    day = np.arange(4000) / 48
    flux = noise(day) * np.where(day < 40, 1, 100) * cds.ppm
    spectrum = PowerSpectrum()(LightCurveResource(day, flux, weight=day < 40))
    assert spectrum.duration.value == pytest.approx(40)
    assert (spectrum.power.sum() * spectrum.frequency[0]).value == pytest.approx(1, 0.1)


def test_an_eclipse_is_clipped_and_not_taken_for_a_noisy_fortnight():
    curve, day = observe(200, numax=100)
    eclipsed = plus(curve, -2e4 * np.exp(-0.5 * ((day % 50 - 25) / 0.4) ** 2))
    assert level(eclipsed, 2, 10) < 2 * level(curve, 2, 10)


@pytest.mark.parametrize("shape", ["sharp", "beating"])
def test_a_pulsators_own_variations_are_not_noise(shape):
    curve, day = observe(27, numax=200)
    sharp = 2e5 * (day / 0.55 % 1) ** 2
    beating = 1e4 * np.sin(22 * day) * np.cos(day / 15)
    pulsator = plus(curve, sharp if shape == "sharp" else beating)
    assert PowerSpectrum()(clean(pulsator)).duration.value > 16
