import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table

from astrosift import Findings
from astrosift.plugins.steps.stellar import ScalingRelations
from astrosift.seismology import Sun, plot_radius_teff, stellar_parameters

RGB, HEB = {"RGB": 1}, {"HeB": 1}


def giant(mass, radius=7, teff=4750, **more):
    """The parameters of a star whose Δν needs no correction."""
    numax = 3076 * mass / radius**2 / (teff / 5772) ** 0.5
    dnu = 135.146 * (mass / radius**3) ** 0.5
    usual = {"f_dnu": 1, "feh": 0, "probabilities": RGB}
    return stellar_parameters(numax=numax, dnu=dnu, teff=teff, **usual | more)


def test_ages_are_those_of_the_isochrones(real_data):
    grid = pd.read_parquet(real_data / "red-giants/mist_giants.parquet")
    grid = grid.query("phase == 2 and 2.4 < log_g < 3.2 and 8.5 < log_age < 10.1")
    for star in grid.sample(40, random_state=0).itertuples():
        radius = (star.mass / 10 ** (star.log_g - 4.438)) ** 0.5
        found = giant(star.mass, radius, feh=star.feh)
        assert found.age.value == pytest.approx(10 ** (star.log_age - 9), rel=0.1)


def test_a_sun_becomes_a_giant_in_about_eleven_billion_years():
    assert giant(1.0).age.to_value(u.Gyr) == pytest.approx(11.3, abs=0.7)


def test_the_errors_follow_the_masss():
    found = giant(1.4, numax_err=1.5)
    ratio = (found.age_err / found.age) / (found.mass_err / found.mass)
    assert 2.7 < ratio < 3.7  # a lifetime goes as the mass to about -3.2
    assert found.age_err_upper > found.age_err_lower


def test_a_clump_star_was_heavier_and_so_is_younger():
    none, usual, much = (
        giant(1.1, 10.5, probabilities=HEB, reimers=reimers, reimers_err=0)
        for reimers in (0, 0.3, 0.6)
    )
    assert none.age > 1.15 * usual.age > 1.15**2 * much.age
    assert (
        giant(1.1, 10.5, probabilities=HEB).age_err > 0.07 * usual.age > usual.age_err
    )


def test_doubt_about_the_class_widens_the_errors():
    sure = giant(1.1, 10.5)
    unsure = giant(1.1, 10.5, probabilities={"RGB": 0.5, "HeB": 0.5})
    assert unsure.age_err > sure.age_err + 0.5 * u.Gyr


def test_alpha_elements_count_as_metals():
    enhanced, richer = giant(1.1, feh=-0.5, alpha=0.3), giant(1.1, feh=-0.286)
    assert u.isclose(enhanced.age, richer.age, rtol=0.01)
    assert enhanced.age > 1.05 * giant(1.1, feh=-0.5).age


@pytest.mark.parametrize(
    ("found", "why"),
    [
        (lambda: giant(0.75, numax_err=1), "stripped"),
        (lambda: giant(0.86, numax_err=1.5), "stripped"),
        (lambda: giant(0.55, 9, probabilities=HEB, numax_err=0.4), "stripped"),
        (lambda: giant(1.2, feh=0.7), "metallicity"),
        (lambda: giant(5, 20), "heavier"),
        (lambda: giant(1.2, 100, 3700), "log g"),
    ],
)
def test_no_age_outside_the_isochrones(found, why):
    found = found()
    assert found.mass is not None and found.age is None
    assert why in found.notes[0]


def test_no_age_without_a_metallicity():
    assert giant(1.2, feh=None).age is None


def test_below_the_clump_the_star_may_be_on_the_agb():
    high, low = giant(1.1, 20, 4300), giant(1.1, 7)
    assert "AGB" in high.notes[0] and not low.notes
    assert high.age_err_lower > 1.3 * low.age_err_lower


def test_the_sun_can_be_set():
    star = {"numax": 75, "dnu": 7, "teff": 4650, "probabilities": RGB}
    ratio = (
        stellar_parameters(**star, sun=Sun(numax=3090)).mass
        / stellar_parameters(**star).mass
    )
    assert ratio.value == pytest.approx((3076 / 3090) ** 3)


def test_the_step_takes_settings_and_a_correction():
    measured = {"numax": 35 * u.uHz, "dnu": 4.1 * u.uHz}
    star = Findings(meta=measured, reported=frozenset(measured), probabilities=RGB)
    step = ScalingRelations(solar_numax=3500, solar_dnu=136.667, solar_teff=4800)
    found = step(star.with_given(teff=4800, feh=0, f_dnu=0.97))
    assert found.measured["radius"].value == pytest.approx(0.01 / 0.0291**2, rel=1e-4)
    assert found.measured["age"].unit == u.Gyr
    assert any("invert" in note for note in found.notes)


def test_a_halo_star_that_burns_helium_gets_a_wider_error():
    star = {"numax": 32, "dnu": 4.4, "teff": 5200, "probabilities": HEB}
    disc, halo = (stellar_parameters(**star, feh=feh) for feh in (-0.9, -2))
    assert halo.mass_err / halo.mass > 2.5 * disc.mass_err / disc.mass
    assert stellar_parameters(**star | {"teff": 5450}, feh=-2).mass is not None


def test_arrays_give_what_single_stars_give():
    found = stellar_parameters(
        numax=[35e-6, 75e-6, 40e-6, 50e-6] * u.Hz,
        dnu=MaskedColumn([4.1, 7, 0, 5], mask=[0, 0, 1, 0], unit="uHz"),
        teff=[4800, 4650, 4800, 9000],
        feh=[0, np.nan, 0, 0],
        probabilities={"RGB": [0, 1, 1, 1], "HeB": [1, 0, 0, 0]},
    )
    first = stellar_parameters(numax=35, dnu=4.1, teff=4800, feh=0, probabilities=HEB)
    assert u.allclose([found.age[0]], [first.age]) and u.isclose(
        found.mass[0], first.mass
    )
    assert np.isfinite([found.logg, found.mass.value, found.age.value]).sum(
        0
    ).tolist() == [3, 2, 1, 0]
    assert "9000 K" in found.notes[3][0]


def test_the_radius_diagram_of_a_plain_table():
    (line,) = plot_radius_teff(Table({"Teff": [4800], "radius": [11.0]})).lines
    assert line.get_xydata().tolist() == [[4800, 11]]
