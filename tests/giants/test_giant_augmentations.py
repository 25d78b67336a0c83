import astropy.units as u
import numpy as np
import pytest

from astrosift.plugins.steps.giants import PerturbMeasurements, ShortenSeries
from astrosift.testing import check_step


def copies(step, spectrum, count=30):
    rng = np.random.default_rng(0)
    return [step(spectrum, rng) for _ in range(count)]


def mean_power(spectrum, low, high):
    frequency = spectrum.frequency.value
    return spectrum.power.value[(frequency > low) & (frequency < high)].mean()


@pytest.mark.parametrize("step", [ShortenSeries(), PerturbMeasurements(share=1)])
def test_contract(step, clump_star):
    check_step(step, clump_star)


@pytest.mark.parametrize("oversampled", [0, 1])
def test_a_short_copy_keeps_its_modes_and_their_power(clump_star, oversampled):
    step = ShortenSeries(days=(82, 82), noisy=0, oversampled=oversampled)
    short = copies(step, clump_star)
    assert short[0].duration.value == pytest.approx(82, rel=0.01)
    resolution = (1 / (82 * u.day)).to_value(u.uHz) / (1 + oversampled)
    assert np.diff(short[0].frequency.value) == pytest.approx(resolution, rel=0.01)
    mode = clump_star.meta["radial_mode"].value
    for band in (25, 45), (mode - 0.4, mode + 0.4), (100, 200):
        power = np.mean([mean_power(one, *band) for one in short])
        assert power == pytest.approx(mean_power(clump_star, *band), rel=0.2)


def test_noise_lowers_the_modes_and_keeps_the_background_at_one(clump_star):
    noisy = copies(ShortenSeries(days=(300, 300), noisy=1), clump_star, 10)
    modes = np.mean([mean_power(one, 25, 45) for one in noisy])
    assert 1 < modes < 0.9 * mean_power(clump_star, 25, 45)
    assert np.mean([mean_power(one, 60, 90) for one in noisy]) == pytest.approx(
        1, abs=0.1
    )


def test_a_copy_is_never_longer_than_its_original(clump_star):
    (copy,) = copies(ShortenSeries(days=(5000, 5000)), clump_star, 1)
    assert copy.duration <= 1.001 * clump_star.duration


def test_a_copy_of_an_excerpt_hides_its_ends(clump_star):
    near = np.abs(clump_star.frequency.value - 35) < 15
    excerpt = clump_star.replace(
        frequency=clump_star.frequency[near], power=clump_star.power[near]
    )
    (copy,) = copies(ShortenSeries(days=(82, 82), blind=1), excerpt, 1)
    assert copy.frequency[0] < 7 * u.uHz < 100 * u.uHz < copy.frequency[-1]
    assert not {"numax", "dnu"} & copy.meta.keys()


@pytest.mark.parametrize("name", ["numax", "dnu"])
def test_perturbed_values_scatter_as_their_errors_say(clump_star, name):
    exact = clump_star.with_meta(numax_err=0 * u.uHz, dnu_err=0 * u.uHz)
    scores = [
        ((one.meta[name] - exact.meta[name]) / one.meta[f"{name}_err"]).value
        for one in copies(PerturbMeasurements(share=1), exact, 300)
    ]
    assert np.std(scores) == pytest.approx(1, abs=0.15)
