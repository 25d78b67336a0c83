import astropy.units as u
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from astrosift import NoDataError, OutOfRangeError, SpectrumResource
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.stellar import MeasurePeriodSpacing, MixedModes
from astrosift.plugins.surveys.timeseries import read_series
from astrosift.testing import check_step

measure = MeasurePeriodSpacing()


def flag_of(spectrum, step=measure):
    with pytest.raises(OutOfRangeError) as refusal:
        step(spectrum)
    assert refusal.value.measured == {"spacing_flag": refusal.value.cause}
    return refusal.value.cause


@pytest.mark.parametrize(
    ("state", "properties"),
    [
        ("RGB", {"numax": 80}),
        ("RGB", {"numax": 200}),
        ("RGB", {"numax": 130, "period_spacing": 62}),  # far below the usual sequence
        ("HeB", {"numax": 32, "period_spacing": 245}),
        ("HeB", {"numax": 40, "coupling": 0.45}),
        ("HeB", {"numax": 36, "period_spacing": 460}),  # wider than any known
        ("HeB", {"numax": 95, "period_spacing": 165}),
    ],
)
def test_it_finds_the_spacing_of_either_class(observe, state, properties):
    star, spectrum = observe(state, **properties)
    modes = measure(spectrum).result(MixedModes)
    assert modes.state == state
    assert u.isclose(modes.period_spacing, star.period_spacing, rtol=0.006)
    assert modes.coupling == pytest.approx(star.coupling, rel=0.25)


@pytest.mark.parametrize("inclination", [50, 90])
@pytest.mark.parametrize(
    ("state", "numax", "share"),
    [
        ("RGB", 90, 0.25),
        ("RGB", 90, 0.5),
        ("RGB", 90, 2.2),
        ("RGB", 170, 0.33),
        ("HeB", 40, 0.25),
        ("HeB", 70, 0.25),
    ],
)
def test_rotation_does_not_pass_for_a_spacing(
    observe, state, numax, share, inclination
):
    """These splittings lay the peaks out almost evenly, at a fraction of the spacing."""
    spacing = SimulatedGiant(state, numax=numax).period_spacing
    splitting = share * (numax * u.uHz) ** 2 * spacing
    _, spectrum = observe(
        state, numax=numax, splitting=splitting, inclination=inclination
    )
    assert u.isclose(measure(spectrum).meta["period_spacing"], spacing, rtol=0.01)


@pytest.mark.parametrize(
    ("numax", "splitting", "inclination"),
    [(100, 0.3, 55), (120, 0.45, 88), (160, 0.35, 70), (140, 0.9, 45)],
)
def test_core_splitting(observe, numax, splitting, inclination):
    _, spectrum = observe(
        "RGB", numax=numax, splitting=splitting, inclination=inclination
    )
    found = measure(spectrum).measured
    error = found["core_splitting_err"].value
    assert abs(found["core_splitting"].value - splitting) < 3 * error < 0.08 * splitting


@pytest.mark.parametrize(("state", "numax"), [("RGB", 90), ("RGB", 170), ("HeB", 40)])
def test_a_star_seen_pole_on_gets_no_splitting(observe, state, numax):
    _, spectrum = observe(state, numax=numax, splitting=0.4, inclination=3)
    modes = measure(spectrum).result(MixedModes)
    assert (modes.core_splitting, modes.notes) == (None, ())


@pytest.mark.parametrize(
    ("state", "numax", "splitting", "inclination"),
    [
        ("RGB", 110, 3.2, 70),
        ("RGB", 150, 11, 88),
        ("HeB", 40, 0.9, 85),
        ("HeB", 60, 1.2, 60),
    ],
)
def test_a_fast_core_does_not_move_the_spacing(
    observe, state, numax, splitting, inclination
):
    """Each outer ridge is a comb of its own, with a spacing several per cent off."""
    star, spectrum = observe(
        state, numax=numax, splitting=splitting, inclination=inclination
    )
    found = measure(spectrum)
    assert u.isclose(found.measured["period_spacing"], star.period_spacing, rtol=0.005)
    assert "core_splitting" not in found.measured
    assert f"may be {splitting} µHz, but the multiplets overlap" in found.notes[-1]


@pytest.mark.parametrize("spacing", [620, 900])
def test_a_spacing_beyond_the_range_is_not_taken_for_its_harmonic(observe, spacing):
    assert flag_of(observe("HeB", numax=33, period_spacing=spacing)[1]) == "no_pattern"


def test_errors_match_the_scatter(observe):
    pulls = []
    for seed in range(16):
        state, numax = ("RGB", 70 + 8 * seed) if seed % 2 else ("HeB", 32 + 2 * seed)
        star, spectrum = observe(state, numax=numax, days=700, seed=seed)
        found = measure(spectrum).meta
        error = found["period_spacing"] - star.period_spacing
        pulls.append(float(error / found["period_spacing_err"]))
    assert 0.5 < np.sqrt(np.mean(np.square(pulls))) < 1.5


@pytest.mark.parametrize(("state", "numax"), [("RGB", 110), ("HeB", 38), ("HeB", 75)])
@pytest.mark.parametrize("keep_level", [False, True])
def test_noise_in_place_of_the_dipoles_has_no_spacing(state, numax, keep_level):
    star = SimulatedGiant(state, numax=numax)
    spectrum = star.spectrum(seed=0)
    source = SimulatedGiant(state, numax=numax, dipole_visibility=float(keep_level))
    phase = (spectrum.frequency.value / star.dnu.value - star.epsilon) % 1
    level = gaussian_filter1d(source.spectrum(seed=1).power.value, 10 * star.dnu.value)
    noise = level * np.random.default_rng(0).exponential(size=level.size)
    power = np.where((phase > 0.1) & (phase < 0.8), noise, spectrum.power.value)
    flag = flag_of(SpectrumResource(spectrum.frequency, power))
    assert flag == ("no_pattern" if keep_level else "suppressed")


def test_suppressed_dipoles_give_no_spacing(observe):
    assert flag_of(observe("RGB", numax=120, dipole_visibility=0.3)[1]) == "suppressed"
    _, short = observe("RGB", numax=160, dipole_visibility=0.1, days=150)
    assert flag_of(short) == "too_short"


@pytest.mark.parametrize(
    ("state", "numax", "days"), [("HeB", 33, 82), ("RGB", 70, 82), ("RGB", 15, 1470)]
)
def test_unresolved_modes_give_no_spacing(observe, state, numax, days):
    assert flag_of(observe(state, numax=numax, days=days)[1]) == "too_short"


@pytest.mark.parametrize("seed", range(4))
def test_a_branch_star_without_mixed_modes_is_not_taken_for_a_clump_star(observe, seed):
    _, spectrum = observe("RGB", numax=55, period_spacing=20, seed=seed)
    assert flag_of(spectrum) == "no_pattern"


def test_an_improbable_spacing_is_withheld(observe):
    _, spectrum = observe("RGB", numax=55, days=600, splitting=0.3, seed=2)
    found = MeasurePeriodSpacing(least_probability=0)(spectrum).result(MixedModes)
    assert found.probability < 0.99
    assert flag_of(spectrum, MeasurePeriodSpacing(least_probability=0.99)) == "aliases"
    with pytest.raises(ValueError, match="between 0 and 1"):
        MeasurePeriodSpacing(least_probability=70)


def test_a_star_that_is_no_giant_gets_no_second_complaint():
    frequency = np.arange(1, 3000) * 0.09 * u.uHz
    noise = np.random.default_rng(0).exponential(size=frequency.size)
    with pytest.raises(NoDataError) as refusal:
        measure(SpectrumResource(frequency, noise))
    assert str(refusal.value) == ""
    assert "no oscillations" in refusal.value.__notes__[0]


def test_the_echelle_puts_the_peaks_on_its_ridge(observe):
    _, spectrum = observe("HeB", numax=45)
    check_step(measure, spectrum)
    modes = measure(spectrum).result(MixedModes)
    echelle, odds = Figure().subplots(2)
    (peaks,) = modes.plot(echelle).collections
    distance = np.abs(peaks.get_offsets()[:, 0]) / modes.period_spacing.value
    assert np.average(distance, weights=peaks.get_sizes()) < 0.12  # 0.25 by chance
    trials, log_odds = modes.plot_search(odds).lines[0].get_data()
    assert trials[log_odds.argmax()] == pytest.approx(310, rel=0.01)
    assert repr(modes).startswith("<MixedModes: ΔΠ 3")


@pytest.mark.parametrize(
    ("file", "published"),
    [
        ("archives/kepler/bgcorr/1996078.txt.gz", 71.4),
        ("archives/kepler/bgcorr/2016676.txt.gz", 255.3),
        ("archives/kepler/bgcorr/1995859.txt.gz", 321.4),
    ],
)
def test_real_giants_match_vrard(real_data, file, published):
    found = measure(read_series(real_data / file)).meta["period_spacing"]
    assert found.value == pytest.approx(published, rel=0.01)
