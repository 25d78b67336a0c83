"""Light curves and spectra with a fault give the clean answer, or the true reason."""

import numpy as np
import pytest
from astropy.table import Table
from astropy.timeseries import LombScargle

import astrosift
from astrosift import OutOfRangeError, SourceError, SpectrumResource, seismology
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.surveys.timeseries import read_series
from astrosift.seismology import measure_hump, measure_oscillations


@pytest.fixture(scope="module")
def day(giant_curve):
    return giant_curve.time.value - giant_curve.time.value[0]


def refusal(data, **given):
    with pytest.raises(OutOfRangeError) as caught:
        measure_oscillations(data, **given)
    return caught.value


def level(data, name, **given):
    return getattr(measure_hump(measure_oscillations(data, **given)), name).value


def test_every_kind_of_input_gives_quantities(giant, giant_curve, giant_spectrum):
    table = Table({"time": giant_curve.time, "flux": giant_curve.flux})
    columns = Table(
        {"frequency": giant_spectrum.frequency, "power": giant_spectrum.power}
    )
    for data in giant_curve, table, giant_spectrum, columns:
        found = measure_oscillations(data)
        assert abs(found.numax - giant.numax) < 2 * found.numax_err < 0.05 * giant.numax
        assert abs(found.dnu / giant.dnu - 1) < 0.005


def test_a_value_that_the_data_do_not_show_is_none():
    found = measure_oscillations(
        SimulatedGiant("HeB", numax=32).spectrum(duration=27, seed=1)
    )
    assert (found.dnu, found.epsilon_err) == (None, None)
    with pytest.raises(OutOfRangeError, match="not the spacing"):
        found.plot_echelle()


@pytest.mark.parametrize("filler", ["quiet noise", "loud noise", "lines", "constant"])
def test_filled_gaps_are_left_out(giant_curve, day, filler):
    gap, flux = (day % 100 > 55) | (day % 14 < 1.2), giant_curve.flux.value
    noise = np.random.default_rng(0).normal(0, flux.std(), day.size)
    made_up = {
        "quiet noise": 1 + noise / 3,
        "loud noise": 1 + noise,
        "lines": np.interp(day, day[~gap], flux[~gap]),
        "constant": 1,
    }[filler]
    filled = measure_oscillations(
        giant_curve.replace(flux=np.where(gap, made_up, flux))
    )
    clean = measure_oscillations(giant_curve[~gap])
    assert filled.days == pytest.approx(clean.days, rel=0.04)
    assert (
        abs(measure_hump(filled).amplitude / measure_hump(clean).amplitude - 1) < 0.03
    )
    assert "seem filled" in filled.notes[1]


@pytest.mark.parametrize("start", [100, 103.3, 106.7, 110.2])
def test_no_end_of_a_noisy_quarter_stays_behind(giant_curve, day, start):
    noisy = (day > start) & (day < start + 90)
    noise = np.random.default_rng(0).normal(0, 0.005, day.size) * noisy
    spoiled = giant_curve.replace(flux=giant_curve.flux + noise)
    clean = level(giant_curve[~noisy], "white_noise")
    assert level(spoiled, "white_noise") == pytest.approx(clean, rel=0.1)


def eclipsed(curve, day, *depths):
    dips = [
        depth * np.maximum(1 - np.abs(day % 120 - middle) / 1.5, 0)
        for depth, middle in zip(depths, (30, 70), strict=True)
    ]
    return curve.replace(flux=curve.flux * (1 - sum(dips)))


@pytest.mark.parametrize("depths", [(0.02, 0.008), (0.15, 0.03)])
def test_a_small_companion_s_eclipses_are_named(giant_curve, day, depths):
    found = measure_oscillations(eclipsed(giant_curve, day, *depths))
    assert "left out 6 eclipses" in found.notes[1]
    assert "outliers" not in str(found.notes)
    assert abs(found.numax - measure_oscillations(giant_curve).numax) < found.numax_err


def test_a_pair_of_like_stars_gets_no_class_or_mass(giant_curve, day):
    pair = eclipsed(giant_curve, day, 0.19, 0.12)
    source = astrosift.Source("pair", data=pair, meta={"teff": 4800, "feh": 0})
    (row,) = astrosift.measure("red-giant", [source], offline=True)
    assert (row["cause"], "19% deep" in row["reason"]) == ("eclipsing_pair", True)
    assert not any(row.get(name) for name in ("label", "mass", "age"))


@pytest.mark.parametrize(("oversampling", "top"), [(1, 566), (1, 400), (4, 1200)])
def test_the_mirror_image_above_nyquist_is_cut_off(giant_curve, day, oversampling, top):
    time, flux = day[day < 120] * 0.0864, giant_curve.flux.value[day < 120] * 1e6
    frequency = np.arange(1, top * time[-1] * oversampling) / time[-1] / oversampling
    power = LombScargle(time, flux).power(frequency, normalization="psd") * 2 * time[1]
    power[-3] = -2e-16  # as the fast method leaves
    found = measure_oscillations(SpectrumResource(frequency, power))
    assert measure_hump(found).white_noise.value == pytest.approx(15, rel=0.15)
    assert "283.2 µHz" in found.notes[0]


@pytest.mark.parametrize("duty", [0.35, 0.5, 0.65])
def test_daily_gaps_are_refused(giant_curve, day, duty):
    night = day % 1 < duty
    power = np.abs(np.fft.rfft((giant_curve.flux.value - 1) * night)) ** 2
    spectrum = SpectrumResource(np.fft.rfftfreq(day.size, day[1] * 0.0864), power)
    assert refusal(spectrum).cause == refusal(giant_curve[night]).cause == "daily_gaps"


def test_an_excerpt_too_narrow_for_a_hump_says_so():
    spectrum = SimulatedGiant("RGB", numax=21).spectrum(duration=230, seed=1)
    cut = np.abs(spectrum.frequency.value - 21) < 2
    error = refusal(SpectrumResource(spectrum.frequency[cut], spectrum.power[cut]))
    assert (error.cause, "runs only from 19 to 23" in str(error)) == (
        "not_covered",
        True,
    )


def test_a_coherent_peak_does_not_pull_numax(giant_curve, day):
    wave = 3e-4 * np.sin(2 * np.pi * 67 * 0.0864 * day)
    assert (
        refusal(giant_curve.replace(flux=giant_curve.flux + wave)).cause
        == "coherent_peaks"
    )


def test_syd_s_power_is_halved_if_stated_and_doubted_if_not(giant_spectrum):
    doubled = SpectrumResource(giant_spectrum.frequency, 2 * giant_spectrum.power)
    ours = level(giant_spectrum, "amplitude")
    assert level(doubled, "amplitude", power_convention="SYD") == pytest.approx(ours)
    assert level(giant_spectrum, "amplitude", power_convention="syd") == ours
    assert "power_convention" in measure_hump(measure_oscillations(doubled)).notes[0]
    assert not measure_hump(measure_oscillations(giant_spectrum)).notes
    with pytest.raises(SourceError, match="not parseval or syd"):
        measure_oscillations(doubled, power_convention="mine")


def test_the_convention_leaves_a_divided_spectrum_alone():
    sector = SimulatedGiant("RGB", numax=25).spectrum(duration=27, seed=3)
    divided = seismology.remove_background(sector)
    bare = SpectrumResource(divided.frequency, divided.power)
    stated = measure_oscillations(bare, power_convention="syd")
    assert stated.numax == measure_oscillations(bare).numax


def test_a_saved_spectrum_keeps_its_convention(giant_curve, tmp_path):
    spectrum = seismology.power_spectrum(seismology.clean_light_curve(giant_curve))
    spectrum.to_hdulist().writeto(tmp_path / "saved.fits")
    assert read_series(tmp_path / "saved.fits").parseval


def test_sectors_of_one_real_star_agree_within_their_errors(real_data):
    stars = Table.read(real_data / "light-curves/stars.csv")
    pulls = []
    for name in "TIC 461599427", "TIC 141280255":
        values = []
        for file in stars["file"][stars["id"] == name]:
            curve = read_series(real_data / "light-curves" / file)
            try:
                found = measure_oscillations(curve)
            except OutOfRangeError:
                continue
            values.append((found.numax.value, found.numax_err.value))
        numax, error = np.transpose(values)
        pulls.extend((numax - numax.mean()) / error)
    assert len(pulls) >= 12
    assert np.mean(np.abs(pulls) < 2) >= 0.9
