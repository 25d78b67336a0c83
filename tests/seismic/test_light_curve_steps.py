import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.time import Time
from astropy.units import cds
from astropy.utils.masked import Masked
from hypothesis import given
from hypothesis import strategies as st

from astrosift import LightCurveResource, NoDataError, OutOfRangeError, SourceError
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.seismic import CleanLightCurve, PowerSpectrum
from astrosift.testing import check_step

TIME = np.arange(4000) / 48
PPM = np.random.default_rng(0).normal(0, 300, TIME.size)
clean = CleanLightCurve()


def assert_is_the_noise(curve, kept=slice(None)):
    np.testing.assert_array_equal(curve.time.value, TIME[kept])
    assert np.std(curve.flux.value - PPM[kept]) < 30


@pytest.mark.parametrize("step", [clean, PowerSpectrum()], ids=repr)
def test_contract(step):
    check_step(step, LightCurveResource(TIME, PPM * cds.ppm))


@pytest.mark.parametrize(
    ("flux", "assumed"),
    [
        (PPM * cds.ppm, None),
        ((1e6 + PPM) * cds.ppm, None),
        (PPM / 1e4 * u.percent, None),
        (1 + PPM / 1e6, None),
        (8e4 * (1 + PPM / 1e6) * u.electron / u.s, None),
        (-1.0857e-3 * PPM * u.mmag, None),
        (11 - 1.0857e-6 * PPM, "magnitudes"),
        (PPM, "ppm"),
        (PPM / 1e3, "parts per thousand"),
        (PPM / 1e6, "relative"),
    ],
)
def test_every_scale_of_flux_gives_one_light_curve(flux, assumed):
    curve = clean(LightCurveResource(TIME, flux))
    reference = clean(LightCurveResource(TIME, PPM * cds.ppm))
    np.testing.assert_allclose(curve.flux.value, reference.flux.value, atol=1)
    assert curve.notes == (
        (f"the flux has no unit; taken as {assumed}",) if assumed else ()
    )


def test_segments_are_levelled_and_trends_removed():
    segment = (TIME > 40).astype(int)
    flux = (1e4 + 5e3 * segment) * (1 + 1e-6 * (PPM + 400 * TIME))
    assert_is_the_noise(clean(LightCurveResource(TIME, flux, segment=segment)))


def test_a_jump_across_a_gap_is_removed():
    kept = (TIME < 40) | (TIME > 41)
    flux = 1 + 1e-6 * PPM + 0.05 * (TIME > 40)
    assert_is_the_noise(clean(LightCurveResource(TIME[kept], flux[kept])), kept)


def test_bad_points_go_and_the_order_does_not_matter():
    time, flux, quality = TIME.copy(), 1 + PPM / 1e6, np.zeros(TIME.size, int)
    time[1], flux[2:6], quality[6:8] = np.nan, (np.nan, -np.inf, 0, 1.5), (4, 2)
    order = np.append(np.arange(TIME.size)[::-1], 100)
    curve = LightCurveResource(time[order], flux[order], quality[order], quality_mask=4)
    assert_is_the_noise(clean(curve), np.r_[0, 7 : TIME.size])


@pytest.mark.parametrize("stars", [2, 3])
@pytest.mark.parametrize(
    ("seconds_apart", "order"), [(0, np.array), (20, np.sort), (500, np.array)]
)
def test_several_stars_in_one_light_curve_are_refused(stars, seconds_apart, order):
    time = np.concatenate([TIME + n * seconds_apart / 86400 for n in range(stars)])
    flux = np.random.default_rng(1).normal(0, 300, time.size)
    with pytest.raises(OutOfRangeError, match="again with another flux"):
        clean(LightCurveResource(order(time), flux))


def test_shuffled_rows_and_a_faster_cadence_alongside_are_not_other_stars():
    rng = np.random.default_rng(1)
    order = rng.permutation(TIME.size)
    assert_is_the_noise(clean(LightCurveResource(TIME[order], PPM[order])))
    time = np.append(TIME, (np.arange(15000) + 0.5) / 1440)
    assert clean(LightCurveResource(time, rng.normal(0, 300, time.size))).time.size


@pytest.mark.parametrize(
    "again", [PPM, PPM.round(1), PPM[:200] + 500], ids=["copy", "rounded", "overlap"]
)
def test_copies_and_short_overlaps_are_harmless(again):
    time, flux = np.append(TIME, TIME[: again.size]), np.append(PPM, again)
    np.testing.assert_array_equal(
        clean(LightCurveResource(time, flux)).flux,
        clean(LightCurveResource(TIME, PPM)).flux,
    )


def test_mixed_cadences_are_averaged_to_the_slowest():
    time = np.concatenate([TIME[:1000], 30 + np.arange(15000) / 720])
    errors = np.where(time < 30, 1e-3, 1e-3 * 15**0.5)
    flux = np.random.default_rng(0).normal(1, errors)
    curve = clean(LightCurveResource(time, flux, flux_err=errors))
    assert curve.time.size == pytest.approx(2000, abs=2)
    np.testing.assert_allclose(curve.flux_err[1100:-1], 1000 * cds.ppm, rtol=0.01)


@pytest.mark.parametrize(
    ("flux", "error"),
    [
        (8e4 * (1 + PPM / 1e6) * u.electron / u.s, 24),
        (11 * u.mag - 1.0857e-3 * PPM * u.mmag, 0.3257 * u.mmag),
        ((11 - 1.0857e-6 * PPM) * u.ABmag, 0.3257 * u.mmag),
        (PPM / 1e3, 0.3),
    ],
)
def test_errors_and_the_header_come_through(flux, error):
    raw = LightCurveResource(
        Time(59000 + TIME, format="mjd"),
        flux,
        flux_err=error,
        target="TIC 5",
        cards=fits.Header({"SECTOR": 3}),
    )
    curve = clean(raw)
    np.testing.assert_allclose(curve.flux_err, 300 * cds.ppm, rtol=0.01)
    assert (curve.time[0], curve.target) == (2459000.5 * u.day, "TIC 5")
    assert PowerSpectrum()(curve).header()["SECTOR"] == 3


@pytest.mark.filterwarnings("ignore:.*tpfmodel")
def test_the_round_trip_through_lightkurve():
    pytest.importorskip("lightkurve")
    raw = LightCurveResource(
        2459000 + TIME, PPM * cds.ppm, flux_err=300, target="TIC 5"
    )
    curve = clean(raw).to_lightkurve()
    assert (curve.label, curve.time[0].jd, curve.flux_err.unit) == (
        "TIC 5",
        2459000,
        cds.ppm,
    )
    np.testing.assert_allclose(clean(curve).flux.value, curve.flux.value, atol=30)


def test_masked_values_are_missing():
    flux = Masked(PPM * cds.ppm, mask=TIME < 1)
    assert LightCurveResource(TIME, flux).usable.sum() == TIME.size - 48
    assert np.isfinite(flux.unmasked).all()


def test_parameters_take_quantities():
    raw = LightCurveResource(TIME, PPM)
    plain = CleanLightCurve(trend_days=2, cadence_minutes=60)(raw)
    step = CleanLightCurve(trend_days=48 * u.hour, cadence_minutes=1 * u.hour)
    np.testing.assert_array_equal(step(raw).flux, plain.flux)
    with pytest.raises(ValueError, match="not convertible"):
        CleanLightCurve(trend_days=2 * u.uHz)


@pytest.mark.parametrize(("minutes", "decimals"), [(2, 2), (2, 3), (10, 2), (29.42, 2)])
def test_rounded_julian_dates_give_the_same_spectrum(minutes, decimals):
    raw = SimulatedGiant("RGB").light_curve(duration=27, cadence=60 * minutes, seed=1)
    raw = raw[np.abs(raw.time.value - raw.time.value.mean()) > 0.5]
    rounded = clean(raw.replace(time=raw.time.round(decimals)))
    exact, restored = PowerSpectrum()(clean(raw)), PowerSpectrum()(rounded)
    assert restored.nyquist.value == pytest.approx(exact.nyquist.value, rel=0.005)
    power = np.interp(
        exact.frequency.value, restored.frequency.value, restored.power.value
    )
    assert np.corrcoef(power[200:600], exact.power.value[200:600])[0, 1] > 0.98


@pytest.mark.parametrize(
    ("time", "flux", "error", "reason", "cause"),
    [
        (TIME, PPM * np.nan, NoDataError, "0 points", "too_few_points"),
        (TIME[:50], PPM[:50], NoDataError, "50 points", "too_few_points"),
        (TIME, np.ones(TIME.size), OutOfRangeError, "constant", "constant_flux"),
        (TIME / 1e5, PPM, OutOfRangeError, "time in days", "too_short"),
        (TIME / 2e3, PPM, OutOfRangeError, "time in days", "too_short"),
        (TIME * 48, PPM, OutOfRangeError, "1 d apart", "slow_cadence"),
        (TIME + 2454833 * (TIME > 40), PPM, OutOfRangeError, "one origin", "too_long"),
        (TIME.round(1), PPM, OutOfRangeError, "rounded to 0.1 d", "rounded_times"),
        (np.float32(TIME + 2455e3), PPM, OutOfRangeError, "0.25 d", "rounded_times"),
        (np.arange(4000) // 2 / 100, PPM, OutOfRangeError, "another", "several_stars"),
    ],
)
def test_unusable_light_curves(time, flux, error, reason, cause):
    with pytest.raises(error, match=reason) as refusal:
        clean(LightCurveResource(time, flux))
    assert refusal.value.cause == cause


@given(st.floats(0, 0.4), st.floats(20, 1e4), st.integers(0, 100))
def test_white_noise_has_the_density_that_parseval_requires(lost, sigma, seed):
    rng = np.random.default_rng(seed)
    time = TIME[rng.random(TIME.size) >= lost]
    flux = rng.normal(0, sigma, time.size)
    spectrum = PowerSpectrum()(LightCurveResource(time, flux * cds.ppm))
    integral = (spectrum.power.sum() * spectrum.frequency[0]).to_value(cds.ppm**2)
    assert integral == pytest.approx(flux.var())
    assert spectrum.nyquist.value == pytest.approx(277.78, rel=1e-3)
    assert spectrum.duration.value == pytest.approx(time.size / 48)


def test_even_sampling_gives_the_padded_fourier_transform():
    spectrum = PowerSpectrum()(LightCurveResource(TIME, PPM))
    expected = np.abs(np.fft.rfft(PPM - PPM.mean(), 8000)[1:]) ** 2
    np.testing.assert_allclose(
        spectrum.frequency.value, np.fft.rfftfreq(8000, 1800e-6)[1:]
    )
    np.testing.assert_allclose(
        spectrum.power / spectrum.power.sum(), expected / expected.sum(), 1e-3
    )


def test_the_spectrum_refuses_what_it_cannot_compute():
    with pytest.raises(SourceError, match="clean it"):
        PowerSpectrum()(LightCurveResource(TIME[::-1], PPM))
    with pytest.raises(OutOfRangeError, match="the limit is 4,000,000"):
        PowerSpectrum(mend_gaps=False)(
            LightCurveResource(TIME + 1e6 * (TIME > 40), PPM)
        )
