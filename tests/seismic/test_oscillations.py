import io

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d, median_filter, uniform_filter1d
from scipy.signal import lfilter, savgol_filter

from astrosift import (
    LightCurveResource,
    OutOfRangeError,
    Source,
    SourceError,
    SpectrumResource,
)
from astrosift.datasets import NON_GIANTS, SimulatedGiant, simulate_non_giant
from astrosift.plugins.steps.seismic import (
    MeasureOscillations,
    PowerSpectrum,
    RemoveBackground,
    plot_summary,
)
from astrosift.plugins.surveys.timeseries import SeriesFile
from astrosift.testing import check_step


def with_given(resource, **values):
    return resource.with_meta(**{name: value * u.uHz for name, value in values.items()})


def part(spectrum, low, high):
    kept = (spectrum.frequency.value > low) & (spectrum.frequency.value < high)
    return SpectrumResource(spectrum.frequency.value[kept], spectrum.power[kept])


def assert_recovers(meta, star):
    assert meta["numax"].value == pytest.approx(star.numax.value, rel=0.06)
    assert meta["dnu"].value == pytest.approx(star.dnu.value, rel=0.012)
    orders_off = meta["radial_mode"] / star.dnu - star.epsilon
    assert abs(orders_off - np.round(orders_off)) < 0.04


@pytest.mark.parametrize("step", [RemoveBackground(), MeasureOscillations()], ids=repr)
def test_contract(step, giant_spectrum):
    check_step(step, giant_spectrum)


@pytest.mark.parametrize(
    ("state", "numax"),
    [("RGB", 8), ("RGB", 35), ("RGB", 140), ("RGB", 235), ("HeB", 33), ("HeB", 80)],
)
def test_values_are_found_blind(measure, state, numax):
    star = SimulatedGiant(state, numax=numax)
    meta = measure(star.light_curve(duration=1000, seed=2)).meta
    assert_recovers(meta, star)
    assert meta["epsilon_central"].value == pytest.approx(star.epsilon, abs=0.1)


def test_errors_describe_the_scatter(measure, giant):
    results = [
        measure(giant.spectrum(duration=82, seed=seed)).meta for seed in range(40)
    ]
    for name in "numax", "dnu", "epsilon", "dnu_central", "epsilon_central":
        scatter = np.std([meta[name].value for meta in results])
        error = np.mean([meta[f"{name}_err"].value for meta in results])
        assert 0.3 < scatter / error < 1.5, name


def test_noise_beside_the_modes_has_a_mean_of_one(giant_spectrum):
    ratio = RemoveBackground()(giant_spectrum)
    assert ratio.power.unit == u.one
    for band in (20, 35), (90, 200):
        assert part(ratio, *band).power.value.mean() == pytest.approx(1, abs=0.08)


def test_every_form_of_a_spectrum_gives_the_same_values(
    measure, giant_curve, giant_spectrum
):
    frequency, power = giant_spectrum.frequency, giant_spectrum.power.value
    divided = RemoveBackground()(giant_spectrum).power
    padded = np.fft.rfft(giant_curve.flux.value - 1, 5 * giant_curve.flux.size)[1:]
    fine = np.arange(1, padded.size + 1) * frequency[0] / 5
    forms = {
        "light curve": giant_curve,
        "part": part(giant_spectrum, 35, 88),
        "rescaled": SpectrumResource(frequency, power * 1e-12),
        "divided": SpectrumResource(frequency, divided),
        "blank start": SpectrumResource(
            frequency, np.where(frequency.value < 9, 0, divided / 2)
        ),
        "oversampled": SpectrumResource(fine, np.abs(padded) ** 2),
        "amplitude": SpectrumResource(fine, np.abs(padded)),
        "rounded": SpectrumResource(frequency.round(2), power),
    }
    expected = measure(giant_spectrum).meta
    for form, resource in forms.items():
        meta = measure(resource).meta
        for name, tolerance in ("numax", 0.02), ("dnu", 0.003), ("duration", 0.08):
            assert meta[name].value == pytest.approx(
                expected[name].value, rel=tolerance
            ), form


@pytest.mark.parametrize("bins", [2, 3, 10])
def test_a_coarser_grid_works(measure, giant, giant_spectrum, bins):
    giant_spectrum = part(giant_spectrum, 35, 88)
    frequency, power = (
        column[:1650].reshape(-1, bins).mean(axis=1)
        for column in giant_spectrum.arrays().values()
    )
    meta = measure(SpectrumResource(frequency, power)).meta
    assert_recovers(meta, giant)
    assert meta["duration"].value == pytest.approx(365 / bins, rel=0.01)


@pytest.mark.parametrize(("numax", "days", "bins"), [(35, 1470, 201), (60, 140, 81)])
def test_a_spectrum_divided_by_a_running_median_is_refused(measure, numax, days, bins):
    raw = SimulatedGiant("HeB", numax=numax).spectrum(duration=days, seed=1)
    flat = raw.power.value / median_filter(raw.power.value, bins) * np.log(2)
    with pytest.raises(OutOfRangeError, match="running median") as refusal:
        measure(SpectrumResource(raw.frequency, flat))
    assert refusal.value.cause == "flattened"


@pytest.mark.parametrize(
    ("smooth", "bins"),
    [(uniform_filter1d, 1271), (uniform_filter1d, 4001), (gaussian_filter1d, 600)],
)
def test_a_spectrum_divided_by_a_running_mean_is_refused(measure, smooth, bins):
    raw = SimulatedGiant("HeB", numax=45).spectrum(seed=1)
    flat = raw.power.value / smooth(raw.power.value, bins)
    with pytest.raises(OutOfRangeError, match="running mean"):
        measure(SpectrumResource(raw.frequency, flat))


@pytest.mark.parametrize("level", [0.4, 0.7, 1, 2])
def test_a_raw_spectrum_near_one_is_not_taken_for_a_flattened_one(measure, level):
    star = SimulatedGiant("RGB", numax=200)
    raw = star.spectrum(duration=365, seed=1)
    power = level * raw.power.value / part(raw, 100, 280).power.value.mean()
    assert_recovers(measure(SpectrumResource(raw.frequency, power)).meta, star)


def test_a_short_series_stays_oversampled_and_is_measured_as_if_not(measure, giant):
    result = measure(giant.light_curve(duration=82, seed=1))
    plain = measure(giant.spectrum(duration=82, seed=1))
    assert result.power.size == 2 * plain.power.size
    assert result.meta["dnu"].value == pytest.approx(plain.meta["dnu"].value, rel=0.002)


def test_two_minute_cadence_gives_the_answer_of_thirty(measure, giant):
    fast = giant.light_curve(duration=100, cadence=120, seed=3)
    slow = LightCurveResource(
        *(x[:71970].reshape(-1, 15).mean(1) for x in fast.arrays().values())
    )
    one, other = measure(fast).meta, measure(slow).meta
    assert one["dnu"].value == pytest.approx(other["dnu"].value, rel=0.002)
    assert one["numax"].value == pytest.approx(other["numax"].value, rel=0.01)


def test_sectors_a_year_apart(measure, giant):
    curve = giant.light_curve(duration=760, seed=4)
    kept = (curve.time - curve.time[0]).value % 365 < 27
    meta = measure(LightCurveResource(curve.time[kept], curve.flux[kept])).meta
    assert_recovers(meta, giant)
    assert meta["duration"].value == pytest.approx(81, abs=1)


@pytest.mark.parametrize("oversampling", [1, 4])
@pytest.mark.parametrize("starts", [(0, 730), (0, 365, 1100), (0, 27, 400, 730, 1440)])
def test_the_spectrum_of_sectors_far_apart_has_the_duration_of_their_data(
    measure, giant, starts, oversampling
):
    curve = giant.light_curve(duration=starts[-1] + 27, seed=4)
    days = (curve.time - curve.time[0]).value[:, None] - starts
    flux = (curve.flux.value - 1) * np.any((days >= 0) & (days < 27), axis=1)
    size = oversampling * flux.size
    frequency = np.fft.rfftfreq(size, 1765.46e-6)[1:]
    power = np.abs(np.fft.rfft(flux, size)[1:]) ** 2
    meta = measure(SpectrumResource(frequency, power)).meta
    assert meta["duration"].value == pytest.approx(27 * len(starts), rel=0.4)
    assert meta["dnu"].value == pytest.approx(giant.dnu.value, rel=0.02)


@pytest.mark.parametrize(
    ("days", "cadence", "top", "reason"),
    [
        (82, 1765.46, np.inf, "24.4., the Nyquist frequency"),
        (27, 120, np.inf, "360, the Nyquist frequency"),
        (365, 1765.46, 200, r"implies 4,2\d\d d"),
        (82, 1765.46, 200, "spacing of modes"),
        (27, 1765.46, 200, "spacing of modes"),
    ],
)
def test_cycles_per_day_are_not_taken_for_microhertz(
    measure, days, cadence, top, reason
):
    star = SimulatedGiant("HeB", numax=70)
    spectrum = part(star.spectrum(duration=days, cadence=cadence, seed=1), 0, top)
    per_day = spectrum.frequency.to_value(1 / u.day)
    with pytest.raises(OutOfRangeError, match=f"{reason}.*cycles per day"):
        measure(SpectrumResource(per_day, spectrum.power.value))


def test_a_luminous_giant_is_not_taken_for_cycles_per_day(measure):
    star = SimulatedGiant("RGB", numax=12)
    spectrum = star.spectrum(duration=700, seed=1)
    for low, high in (0, 22), (5, 24.47):
        assert_recovers(measure(part(spectrum, low, high)).meta, star)


def test_a_named_unit_is_believed(measure):
    star = SimulatedGiant("RGB", numax=12)
    spectrum = part(star.spectrum(duration=700, seed=1), 0, 24)
    with pytest.raises(OutOfRangeError, match="cycles per day"):
        measure(spectrum)
    table = Table({"frequency": spectrum.frequency, "power": spectrum.power})
    assert_recovers(measure(SeriesFile().fetch(Source("star", data=table))).meta, star)


def flattened(time, flux, window):
    return LightCurveResource(time, flux / savgol_filter(flux, window, 2))


@pytest.mark.parametrize(("days", "window"), [(27, 25), (27, 49), (82, 101), (82, 201)])
def test_flattened_red_noise_is_refused(measure, days, window):
    time = np.arange(days * 48) / 48
    for seed in range(15):
        steps, white = np.random.default_rng(seed).normal(size=(2, time.size))
        flux = 1 + 3e-4 * lfilter([1], [1, -0.9], steps) + 6e-5 * white
        with pytest.raises(OutOfRangeError):
            measure(flattened(time, flux, window))


def test_a_giant_may_be_flattened_but_not_into_its_oscillations(measure, giant):
    curve = giant.light_curve(duration=82, seed=1)
    for window in 49, 101:
        mild = flattened(curve.time, curve.flux.value, window)
        assert_recovers(measure(mild).meta, giant)
    with pytest.raises(OutOfRangeError, match="high-pass"):
        measure(flattened(curve.time, curve.flux.value, 17))


def test_a_spotted_giant_is_still_measured(measure, giant, giant_curve):
    spots = 0.002 * np.sin(2 * np.pi * giant_curve.time.value / 2.9)
    assert_recovers(
        measure(giant_curve.replace(flux=giant_curve.flux + spots)).meta, giant
    )


@given(st.floats(0.95, 1.05), st.floats(0.99, 1.01))
def test_errors_in_given_values_do_not_reach_the_result(
    measure, giant, giant_spectrum, numax_factor, dnu_factor
):
    numax, dnu = giant.numax.value * numax_factor, giant.dnu.value * dnu_factor
    result, blind = (
        measure(with_given(giant_spectrum, numax=numax, dnu=dnu)),
        measure(giant_spectrum),
    )
    assert (result.meta["numax_given"].value, result.meta["dnu_given"].value) == (
        numax,
        dnu,
    )
    assert result.notes == blind.notes
    for name in "numax", "dnu", "epsilon_central":
        assert result.meta[name].value == pytest.approx(
            blind.meta[name].value, rel=1e-5
        )


@pytest.mark.parametrize(
    "values", [{"numax": 120}, {"dnu": 6.6}, {"numax": 30, "dnu": 3.6}]
)
def test_contradicted_values_are_noted_or_refused(
    measure, giant, giant_spectrum, values
):
    result = measure(with_given(giant_spectrum, **values))
    assert_recovers(result.meta, giant)
    assert sum("contradict" in note for note in result.notes) == len(values)
    with pytest.raises(OutOfRangeError, match="contradict"):
        MeasureOscillations(keep_given=True)(with_given(giant_spectrum, **values))


def test_given_values_can_be_kept(giant_spectrum):
    ratio = RemoveBackground()(with_given(giant_spectrum, numax=61, dnu=6))
    kept = MeasureOscillations(keep_given=True)(ratio).meta
    for meta in ratio.meta, kept:
        assert (meta["numax"].value, meta["dnu"].value) == (61, 6)
    assert (
        kept["radial_mode"].value / 6 - kept["epsilon"].value + 0.5
    ) % 1 == pytest.approx(0.5)


def test_a_change_after_removing_the_background_is_not_ignored(giant_spectrum):
    ratio = RemoveBackground()(giant_spectrum)
    noise = np.random.default_rng(0).exponential(size=ratio.power.size)
    with pytest.raises(OutOfRangeError):
        MeasureOscillations()(ratio.replace(power=noise))


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"dnu": 135}, "impossible for a red giant"),
        ({"numax": 60, "dnu": 16}, "impossible for νmax of 60"),
        ({"numax": 3090}, "outside the range"),
        ({"numax": 290}, "does not cover"),
    ],
)
def test_impossible_given_values(giant_spectrum, values, reason):
    with pytest.raises(OutOfRangeError, match=reason):
        RemoveBackground()(with_given(giant_spectrum, **values))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda f, p: (f, p * np.nan), "0 bins"),
        (lambda f, p: (f, np.where(np.abs(f - 60) < 1, np.nan, p)), "NaN or infinite"),
        (lambda f, p: (f, np.where(np.abs(f - 60) < 3, 0, p)), "blank"),
        (lambda f, p: (f, p - 100), "negative power"),
        (lambda f, p: (f, np.ones(f.size)), "featureless"),
        (lambda f, p: (f**2, p), "even steps"),
        (lambda f, p: (f, np.convolve(p, np.ones(7), "same")), "smoothed"),
        (lambda f, p: (f, gaussian_filter1d(p, 40)), "smoothed"),
        (lambda f, p: (f, median_filter(p, 3)), "smoothed"),
        (lambda f, p: (f[:10], p[:10]), "10 bins"),
        (lambda f, p: (f[::40], p[::40]), "at least 15 d"),
        (lambda f, p: (f / 1000, p), "does not cover"),
    ],
)
def test_damaged_spectra(giant_spectrum, damage, reason):
    spectrum = SpectrumResource(*damage(*giant_spectrum.arrays().values()))
    with pytest.raises(SourceError, match=reason) as refusal:
        RemoveBackground()(spectrum)
    assert refusal.value.cause not in (SourceError.cause, OutOfRangeError.cause)


@given(st.floats(0, 280), st.floats(0.5, 280))
def test_any_part_of_a_spectrum_gets_the_right_answer_or_a_reason(
    measure, giant, giant_spectrum, low, width
):
    try:
        meta = measure(part(giant_spectrum, low, low + width)).meta
    except SourceError as error:
        assert str(error)
    else:
        assert meta["dnu"].value == pytest.approx(giant.dnu.value, rel=0.03)


@pytest.mark.parametrize(
    "values", [{}, {"numax": 46.1, "dnu": 4.78}], ids=["blind", "given"]
)
@pytest.mark.parametrize("kind", NON_GIANTS)
def test_non_giants_are_refused(measure, kind, values):
    for seed, days in enumerate([27, 27, 27, 82, 82, 365]):
        with pytest.raises(OutOfRangeError):
            measure(
                with_given(simulate_non_giant(kind, duration=days, seed=seed), **values)
            )


def test_noise_has_no_background_to_remove():
    noise = PowerSpectrum()(simulate_non_giant("noise", duration=365, seed=0))
    with pytest.raises(OutOfRangeError, match="no oscillations"):
        RemoveBackground()(with_given(noise, numax=46.1, dnu=4.78))


def test_a_hump_without_modes_is_refused(measure):
    frequency = np.arange(20, 100, 0.01)
    hump = 1 + 3 * np.exp(-0.5 * ((frequency - 55) / 8) ** 2)
    power = hump * np.random.default_rng(0).exponential(size=frequency.size)
    with pytest.raises(OutOfRangeError, match="lacks the regular pattern"):
        measure(SpectrumResource(frequency, power))


@pytest.mark.parametrize(
    ("factor", "reason"), [(10, "times a giant's"), (0.1, "times weaker")]
)
def test_the_amplitude_must_be_a_giants(measure, giant_curve, factor, reason):
    with pytest.raises(OutOfRangeError, match=reason):
        measure(giant_curve.replace(flux=1 + factor * (giant_curve.flux - 1)))


def test_oscillations_reflected_about_the_nyquist_frequency_are_named(measure):
    fast = SimulatedGiant("RGB", numax=330, white_noise=0.1).light_curve(
        duration=365, cadence=588.5, seed=0
    )
    with pytest.raises(OutOfRangeError, match=r"reflected from 3\d\d µHz"):
        measure(LightCurveResource(fast.time[::3], fast.flux[::3]))


def test_the_summary_shows_what_there_is(measure, giant_curve, giant_spectrum):
    blank = giant_spectrum.replace(power=giant_spectrum.power * np.nan)
    for resources, panels in (
        ([giant_curve, measure(giant_curve)], 4),
        ([blank], 1),
        ([], 0),
    ):
        plot_summary(figure := Figure(), resources, {"label": "RGB"})
        figure.savefig(io.BytesIO(), dpi=30)
        assert len(figure.subfigs) == len(figure.axes) == panels
