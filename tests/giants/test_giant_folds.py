import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astrosift import OutOfRangeError, SourceError, SpectrumResource
from astrosift.plugins.steps.giants import FoldSpectrum, ModePattern
from astrosift.testing import check_step


def comb(dnu, epsilon, order=9.3, step=0.002, start=0.3, scale=1):
    """Radial modes on a flat background; ``step`` and ``start`` are in orders."""
    orders = np.arange(start, order + 6, step)
    power = 1 + 50 * np.cos(np.pi * (orders - epsilon)) ** 400
    meta = {"numax": order * dnu, "dnu": dnu, "numax_err": 0.5, "dnu_err": 0.01 * dnu}
    return SpectrumResource(orders * dnu, scale * power, meta=meta | {"duration": 1400})


def fold(spectrum):
    return FoldSpectrum()(spectrum).arrays()["fold"]


def phase_distance(one, other):
    return abs((one - other + 0.5) % 1 - 0.5)


@pytest.mark.parametrize("step", [FoldSpectrum(), ModePattern()])
def test_contract(step, clump_star):
    check_step(step, clump_star)


@given(
    dnu=st.floats(1, 19),
    epsilon=st.floats(0.4, 1.5),
    order=st.floats(5, 15),
    step=st.floats(0.0003, 0.004),
    start=st.floats(0.01, 2.5),
    scale=st.floats(1e-3, 1e6),
)
def test_the_ridge_lies_at_epsilon_on_any_grid(dnu, epsilon, order, step, start, scale):
    image = fold(comb(dnu, epsilon, order, step, start, scale))
    assert image.shape == (2000,)
    assert phase_distance(image.argmax() / 1000, epsilon) < 0.005
    np.testing.assert_allclose(image, fold(comb(dnu, epsilon)), atol=0.09)


def test_a_flat_spectrum_shows_the_taper():
    flat = comb(4, 1)
    image = fold(flat.replace(power=np.ones(flat.power.size)))
    bins = np.arange(2000) - 999.5
    np.testing.assert_allclose(image, np.exp(-0.5 * (bins / 650) ** 6), atol=1e-5)


@pytest.mark.parametrize(
    ("orders", "seen"), [(1.95, True), (2.05, False), (-2.05, False)]
)
def test_only_four_orders_are_folded(orders, seen):
    spectrum = comb(4, 1)
    power = spectrum.power.value.copy()
    power[np.searchsorted(spectrum.frequency.value, 4 * (9.3 + orders))] += 100
    changed = fold(spectrum.replace(power=power))
    assert np.allclose(changed, fold(spectrum), atol=1e-5) != seen


def test_a_missing_order_leaves_no_step():
    np.testing.assert_allclose(fold(comb(4, 1, start=8.2)), fold(comb(4, 1)), atol=0.01)


@pytest.mark.parametrize("step", [FoldSpectrum(), ModePattern()])
@pytest.mark.parametrize(
    ("meta", "error", "reason"),
    [
        ({"dnu": -4}, OutOfRangeError, "impossible"),
        ({"dnu": 0}, OutOfRangeError, "impossible"),
        ({"dnu": 30}, OutOfRangeError, "impossible"),
        ({"numax": np.nan}, OutOfRangeError, "impossible"),
        ({"numax": 100}, OutOfRangeError, "does not cover"),
        ({"dnu": None}, SourceError, "dnu is not known"),
    ],
)
def test_impossible_values(step, meta, error, reason):
    with pytest.raises(error, match=reason):
        step(comb(4, 1).with_meta(**meta))


@pytest.mark.parametrize("step", [FoldSpectrum(), ModePattern()])
def test_nan_power_is_refused(step):
    with pytest.raises(OutOfRangeError, match="NaN"):
        step(comb(4, 1, scale=np.nan))


def test_values_may_be_in_any_unit():
    spectrum = comb(4, 1)
    other = spectrum.with_meta(numax=0.0372 * u.mHz, dnu=4e-6 * u.Hz)
    np.testing.assert_allclose(fold(other), fold(spectrum), atol=1e-5)


@pytest.mark.parametrize("error", [-0.015, 0, 0.015])
def test_one_trial_finds_the_ridge_despite_a_wrong_dnu(error):
    spectrum = comb(4, 0.8).with_meta(dnu=4 * (1 + error))
    folds = ModePattern()(spectrum).arrays()["folds"][..., 0]
    sharpest = folds[(folds**2).sum(axis=1).argmin()]
    assert phase_distance((sharpest.argmax() + 0.5) / 48, 0.8) < 0.05


def test_the_trials_widen_with_the_error():
    def span(dnu_err):
        arrays = ModePattern()(comb(4, 1).with_meta(dnu_err=dnu_err)).arrays()
        return np.ptp(arrays["trials"][:, 0]) / 2

    assert span(0.2) == pytest.approx(5 * 0.05, rel=0.03)
    assert 0.03 < span(0) < 0.05


@pytest.mark.parametrize("seconds", [70, 300])
def test_the_texture_shows_the_period_spacing(seconds):
    spectrum = comb(4, 1, step=0.001)
    period = 1e6 / spectrum.frequency.value
    spectrum = spectrum.replace(power=1 + 9 * np.cos(np.pi * period / seconds) ** 2)
    band = ModePattern()(spectrum).arrays()["texture"][-24:].argmax()
    longest, shortest = np.geomspace(450, 40, 25)[band : band + 2]
    assert shortest < seconds < longest
