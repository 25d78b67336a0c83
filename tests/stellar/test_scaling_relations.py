import astropy.units as u
import numpy as np
import pandas as pd
import pytest

from astrosift import Findings, NoDataError, OutOfRangeError
from astrosift.plugins.steps.stellar import (
    CheckClass,
    ScalingRelations,
    stellar_parameters,
)

CLUMP = {"numax": 35, "dnu": 4.1, "teff": 4800}
RGB, HEB = {"RGB": 1}, {"HeB": 1}


def findings(probabilities=None, given=None, **measured):
    measured = {
        name: value * (u.s if name == "period_spacing" else u.uHz)
        for name, value in measured.items()
    }
    probabilities = probabilities or {}
    return Findings(
        meta=measured,
        reported=frozenset(measured),
        label=max(probabilities, key=probabilities.get, default=""),
        probabilities=probabilities,
    ).with_given(**({"teff": 4800} if given is None else given))


@pytest.mark.parametrize(
    ("star", "state", "mass", "radius", "logg"),
    [
        # KIC 1027337 and KIC 1160789, as APOKASC-2 gives them.
        ((73.975, 6.991, 4636, 0.275), RGB, 1.227, 7.544, 2.772),
        ((25.209, 3.545, 4729.6, -0.257), HEB, 0.875, 10.86, 2.308),
    ],
)
def test_published_stars(star, state, mass, radius, logg):
    values = dict(zip(["numax", "dnu", "teff", "feh"], star, strict=True))
    found = stellar_parameters(**values, probabilities=state)
    assert found.mass.to_value(u.solMass) == pytest.approx(mass, rel=0.015)
    assert found.radius.to_value(u.solRad) == pytest.approx(radius, rel=0.008)
    assert found.logg == pytest.approx(logg, abs=0.002)


def test_the_correction_fits_stars_that_it_was_not_made_from(real_data):
    stars = pd.read_csv(real_data / "red-giants/apokasc2.csv")
    labels = pd.read_csv(real_data / "red-giants/stars.csv")
    stars = stars[
        ~stars["kic"].isin(labels["kic"]) & stars["state"].isin(["RGB", "RC"])
    ]
    ratios = []
    for star in stars[:150].itertuples():
        values = {name: getattr(star, name) for name in ("numax", "dnu", "teff", "feh")}
        state = RGB if star.state == "RGB" else HEB
        if found := stellar_parameters(**values, probabilities=state).f_dnu:
            ratios.append(found / star.f_dnu)
    assert len(ratios) > 110
    assert np.median(np.abs(np.log(ratios))) < 0.004


def test_errors_match_those_of_random_draws():
    rng = np.random.default_rng(0)
    errors = {"numax": 0.7, "dnu": 0.03, "teff": 80}
    stated = {f"{name}_err": error for name, error in errors.items()}
    found = stellar_parameters(**CLUMP, **stated, feh=0, probabilities=RGB)
    draws = [
        stellar_parameters(
            **{name: rng.normal(CLUMP[name], errors[name]) for name in CLUMP},
            probabilities=RGB,
        )
        for _ in range(300)
    ]
    for name in "mass", "radius", "logg":
        scatter = u.Quantity([getattr(one, name) for one in draws]).std()
        assert u.isclose(getattr(found, f"{name}_err"), scatter, rtol=0.12)


def test_doubt_about_the_class_lies_between_the_classes_and_widens_the_error():
    branch, mixed, clump = (
        stellar_parameters(**CLUMP, probabilities={"RGB": 1 - p, "HeB": p})
        for p in (0, 0.5, 1)
    )
    assert branch.mass < mixed.mass < clump.mass
    assert u.isclose(mixed.mass_err, (clump.mass - branch.mass) / 2, rtol=0.1)
    assert stellar_parameters(**CLUMP).mass == mixed.mass


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"teff": 4100}, "temperature"),
        ({"feh": -2.8}, "[Fe/H]"),
        ({"dnu": 3}, "uncorrected mass"),
        ({"numax": 150, "dnu": 12}, "νmax"),
    ],
)
def test_no_mass_where_the_correction_was_not_fitted(change, named):
    found = stellar_parameters(**CLUMP | change, probabilities=HEB)
    assert (found.mass, found.radius, found.mass_relation) == (None, None, None)
    assert named in found.notes[0]


def test_an_unlikely_class_does_not_cost_the_mass():
    star = {"numax": 150, "dnu": 12, "teff": 4900}
    found = stellar_parameters(**star, probabilities={"RGB": 0.99, "HeB": 0.01})
    assert found.mass == stellar_parameters(**star, probabilities=RGB).mass


def test_a_radius_gives_the_mass_only_without_dnu():
    given = {"teff": 5772 * 0.81, "radius": 10, "radius_err": 0.3, "teff_err": 0.001}
    found = ScalingRelations()(findings(given=given, numax=30.76)).measured
    assert found["mass_relation"] == "numax+radius"
    assert u.allclose([found["mass"], found["mass_err"]], [0.9, 0.054] * u.solMass)
    assert "radius" not in found
    found = ScalingRelations()(findings(HEB, given, numax=35, dnu=4.1)).measured
    assert found["mass_relation"] == "numax+dnu"
    assert found["radius"] > 11 * u.solRad


@pytest.mark.parametrize(
    "given", [{"header_radius": 10}, {"radius": 1}, {"radius": -99}]
)
def test_other_radii_give_no_mass(given):
    found = ScalingRelations()(findings(given={"teff": 4800} | given, numax=31))
    assert "logg" in found.measured
    assert "mass" not in found.measured


@pytest.mark.parametrize(
    "given", [{}, {"header_teff": 4800}, {"teff": -9999}, {"teff": 3.68}]
)
def test_only_the_users_temperature_counts(given):
    with pytest.raises(NoDataError, match="needs a temperature"):
        ScalingRelations()(findings(HEB, given, numax=35, dnu=4.1))


@pytest.mark.parametrize("teff", [2000, 9000])
def test_a_temperature_that_no_giant_has_is_refused(teff):
    with pytest.raises(OutOfRangeError, match="outside"):
        ScalingRelations()(findings(HEB, {"teff": teff}, numax=35, dnu=4.1))


def test_the_spacing_stands_in_for_a_missing_class():
    found = ScalingRelations()(findings(numax=35, dnu=4.1, period_spacing=300))
    assert found.meta["mass"] == stellar_parameters(**CLUMP, probabilities=HEB).mass


@pytest.mark.parametrize(
    ("probabilities", "spacing", "disagree"),
    [
        (RGB, 300, True),
        (HEB, 70, True),
        (RGB, 70, False),
        (HEB, 160, False),
        ({}, 70, False),
    ],
)
def test_a_note_says_when_class_and_spacing_disagree(probabilities, spacing, disagree):
    notes = CheckClass()(findings(probabilities, period_spacing=spacing)).notes
    assert ["disagrees" in note for note in notes] == [True] * disagree


@pytest.mark.parametrize(
    ("given", "is_doubted"),
    [
        ({"radius": 11}, False),
        ({"radius": 13.5}, False),
        ({"radius": 5}, True),
        ({"radius": 20}, True),
        ({"radius": 20, "radius_err": 5}, False),
    ],
)
def test_a_note_says_when_the_given_radius_is_another_stars(given, is_doubted):
    star = findings({"HeB": 1}, {"teff": 4800} | given, numax=35, dnu=4.1)
    result = ScalingRelations()(star)
    assert result.measured["radius"].value == pytest.approx(11.26, abs=0.01)
    assert any("another star" in note for note in result.notes) == is_doubted


@pytest.mark.parametrize("feh", [-9999, -9.99, 9.99, 99.99])
def test_a_placeholder_for_the_metallicity_does_not_cost_the_mass(feh):
    star = findings({"HeB": 1}, numax=35, dnu=4.1)
    step = ScalingRelations()
    assert step(star.with_given(feh=feh)).measured == step(star).measured


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"numax": np.nan}, "are needed"),
        ({"dnu": 0}, "must be positive"),
        ({"probabilities": {"RC": 1}}, "RGB and HeB"),
        ({"probabilities": {"RGB": 0}}, "RGB and HeB"),
    ],
)
def test_impossible_values_are_refused(change, why):
    with pytest.raises(ValueError, match=why):
        stellar_parameters(**CLUMP | change)


def test_notes_say_what_was_assumed():
    star = findings(given={"teff": 4800, "radius": 11, "feh": 0}, numax=35)
    assert ScalingRelations()(star).notes == (
        "no teff_err was given, so 100 K is assumed",
        "no radius_err was given, so 5% is assumed",
    )
