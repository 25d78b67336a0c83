import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from matplotlib.figure import Figure
from scipy.special import logit

import astrosift
from astrosift import Model, Source, SpectrumResource, registry
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.seismic import PowerSpectrum

STATES = {"RGB": "RGB", "RGB/AGB": "RGB", "RC": "HeB", "2CL": "HeB", "RC/2CL": "HeB"}

# State, νmax, days and temperature of a simulated star, and its p_HeB.
PINNED = {
    ("HeB", 35, 1470, None): 0.99828,
    ("RGB", 36, 1470, None): 0.00150,
    ("HeB", 75, 120, None): 0.99845,
    ("RGB", 45, 82, None): 0.00213,
    ("HeB", 32, 60, None): 0.98599,
    ("RGB", 60, 27, None): 0.00399,
    ("HeB", 40, 27, 4800): 0.97664,
    ("RGB", 40, 27, 4650): 0.01832,
}


def test_the_model_is_small_and_comes_from_the_recipe():
    assert registry().get("model", "red-giant").stat().st_size < 5e6
    shipped, recipe = Model.load("red-giant").recipe, astrosift.Recipe.read("red-giant")
    assert shipped.card.startswith(recipe.card.strip())  # and then has its figures
    assert shipped == recipe.with_settings({"card": shipped.card}).resolved()


@pytest.mark.parametrize("days", [1470, 365])
def test_simulated_stars_from_light_curves_alone(red_giant, days):
    stars = [SimulatedGiant("RGB", numax=numax) for numax in (12, 33, 50, 80, 200)]
    stars += [SimulatedGiant("HeB", numax=numax) for numax in (30, 38, 75, 95)]
    results = red_giant(*(star.light_curve(duration=days, seed=0) for star in stars))
    assert list(results["label"]) == [star.state for star in stars]
    assert (
        list(np.ma.filled(results["clump"], "")) == [""] * 5 + ["RC"] * 2 + ["2CL"] * 2
    )


def test_probabilities_are_pinned():
    sources = [
        Source(
            f"{index}",
            data=SimulatedGiant(state, numax=numax).light_curve(duration=days, seed=1),
            meta={"teff": teff, "feh": 0} if teff else {},
        )
        for index, (state, numax, days, teff) in enumerate(PINNED)
    ]
    p = astrosift.classify("red-giant", sources, workers=1)["p_HeB"].filled(0.5)
    assert logit(p).tolist() == pytest.approx(logit([*PINNED.values()]), abs=0.1)


def test_shorter_series_get_less_certain_answers(red_giant):
    star = SimulatedGiant("HeB", numax=42)

    def doubt(days):
        curves = [star.light_curve(duration=days, seed=seed) for seed in range(6)]
        return red_giant(*curves)["p_RGB"].filled(0.1).mean()

    assert 0.001 < doubt(730) < doubt(82) < doubt(27)


def sectors(star, count, **given):
    curves = [star.light_curve(duration=27, seed=seed) for seed in range(count)]
    sources = [Source(f"{i}", data=one, meta=given) for i, one in enumerate(curves)]
    return astrosift.classify("red-giant", sources, workers=1)


@pytest.mark.parametrize("given", [{}, {"teff": 4830, "feh": 0}])
def test_a_heavy_rgb_star_is_not_taken_for_the_clump(given):
    # Its Δν, and its temperature, are nearly those of the clump stars at this νmax.
    results = sectors(SimulatedGiant("RGB", numax=48, dnu=4.75), 20, **given)
    assert np.sum(results["label"] == "HeB") <= 2


def test_a_temperature_settles_sectors_that_alone_keep_only_numax():
    star = SimulatedGiant("HeB", numax=42, white_noise=600)
    alone, informed = sectors(star, 12), sectors(star, 12, teff=4880, feh=0)
    undecided = np.isin(alone["cause"], ["undecided", "prior_only"])
    assert undecided.sum() >= 3
    assert np.all(np.abs(alone["numax"][undecided] - 42) < 6)
    assert all(
        "give a longer series, or teff" in one for one in alone["reason"][undecided]
    )
    assert np.mean(informed["label"][undecided] == "HeB") > 0.6
    assert "your teff (4880 ± 100 K)" in informed.meta["notes"]  # as all rows share it


@pytest.mark.parametrize("seed", [2, 8])
def test_a_possible_blend_keeps_numax_but_gets_no_class(red_giant, seed):
    first = SimulatedGiant("HeB", numax=32).light_curve(duration=27, seed=seed)
    second = SimulatedGiant("RGB", numax=52).light_curve(duration=27, seed=seed + 50)
    mixed = first.replace(flux=(first.flux + second.flux) / 2)
    (row,) = red_giant(PowerSpectrum()(mixed))
    assert row["cause"] == "possible_blend" and 30 < row["numax"] < 55
    assert "there may be two stars" in row["notes"]


def test_a_given_temperature_makes_no_class_of_a_doubtful_hump():
    star = SimulatedGiant("RGB", numax=150, white_noise=300)
    sources = [
        Source(
            f"{seed}", data=star.spectrum(duration=27, seed=seed), meta={"teff": 4800}
        )
        for seed in (2, 3, 4)
    ]
    results = astrosift.classify("red-giant", sources, workers=1)
    assert list(results["cause"]) == ["weak_hump"] * 3
    assert np.ma.count(results["numax"]) == 3


def test_no_kind_of_clump_is_named_where_the_two_overlap(red_giant):
    stars = [SimulatedGiant(state, numax=53) for state in ("HeB", "RGB")]
    burning, branch = red_giant(*(one.spectrum(duration=730, seed=0) for one in stars))
    assert burning["label"] == "HeB" and burning["p_clump"] is np.ma.masked
    assert "does not separate" in burning["notes"]
    assert branch["label"] == "RGB" and "clump" not in branch["notes"]


@pytest.mark.parametrize("recipe", ["red-giant", "hon2017"])
def test_numbers_are_not_labels(recipe):
    assert not {"0", "1"} & astrosift.Recipe.read(recipe).spellings().keys()


def test_the_row_holds_given_and_refined_values(red_giant):
    star = SimulatedGiant("HeB", numax=35)
    spectrum, dnu = star.spectrum(seed=0), star.dnu.value
    (row,) = red_giant(spectrum, numax=35 * 1.05, dnu=dnu * 0.99)
    assert (row["numax_given"], row["dnu_given"]) == (35 * 1.05, dnu * 0.99)
    assert row["dnu"] == pytest.approx(dnu, rel=0.008)
    assert row["p_HeB"] == pytest.approx(red_giant(spectrum)["p_HeB"][0], abs=1e-3)


@pytest.mark.parametrize("given", [{"numax": 35, "dnu": 15}, {"numax": 900, "dnu": 50}])
def test_impossible_values_get_no_class(red_giant, given):
    (row,) = red_giant(SimulatedGiant("HeB").spectrum(seed=0), **given)
    assert row["status"] == "out_of_range"
    assert row["reason"]
    assert not row["label"]


def test_noise_gets_no_class_and_the_other_rows_do(red_giant):
    spectrum = SimulatedGiant("HeB").spectrum(seed=0)
    power = np.random.default_rng(0).exponential(size=spectrum.power.size)
    results = red_giant(SpectrumResource(spectrum.frequency, power), spectrum, numax=35)
    assert list(results["status"]) == ["out_of_range", "ok"]
    assert results["numax_given"][0] == 35 and results["numax"].mask[0]


def test_the_demo_is_classified_rightly_without_tensorflow():
    script = """
import sys, numpy, astrosift
sources = astrosift.registry().get("demo", "red-giant")(numpy.random.default_rng(0))
results = astrosift.classify("red-giant", sources, workers=1)
assert list(results["label"]) == [source.label for source in sources], results
assert not {"tensorflow", "sklearn"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("given", [True, False])
def test_real_files_from_other_pipelines(real_data, given):
    folder = real_data / "archives/kepler"
    stars = pd.read_csv(folder / "stars.csv").dropna(subset="numax_uHz")
    sources = [
        Source(
            star.file,
            files=[folder / star.file],
            meta={"numax": star.numax_uHz, "dnu": star.dnu_uHz} if given else {},
        )
        for star in stars.itertuples()
    ]
    stars["label"] = astrosift.classify("red-giant", sources, workers=1)[
        "label"
    ].tolist()
    assert stars["label"].isin(["RGB", "HeB"]).all()
    assert stars.groupby("kic")["label"].nunique().max() == 1
    known = stars.dropna(subset="elsworth2019_consensus")
    assert list(known["label"]) == list(known["elsworth2019_consensus"].map(STATES))


class TestPlots:
    @pytest.fixture
    def results(self):
        return Table(
            {
                "dnu": [4.1, 7.0, 5.0] * u.uHz,
                "epsilon": [0.8, 1.1, 0.9],
                "p_HeB": np.ma.array([0.99, 0.8, 0], mask=[0, 0, 1]),
                "label": ["HeB", "HeB", ""],
                "true_label": ["HeB", "RGB", "HeB"],
            }
        )

    def draw(self, name, results):
        figure = Figure()
        registry().get("plot", name)(figure, results)
        return figure.axes

    def test_answered_stars_are_drawn_and_disputed_ones_ringed(self, results):
        answered, _, ringed = self.draw("epsilon-dnu", results)[0].lines
        assert answered.get_xydata().tolist() == [[4.1, 0.8], [7.0, 1.1]]
        assert ringed.get_xydata().tolist() == [[7.0, 1.1]]

    def test_the_labels_say_which_values_are_drawn(self, results):
        assert self.draw("epsilon-dnu", results)[0].get_ylabel() == "ε"
        results["dnu_central"], results["epsilon_central"] = results["dnu"], 1.0
        assert self.draw("epsilon-dnu", results)[0].get_ylabel() == "Central ε"

    def test_period_spacings_are_drawn_where_the_catalogue_has_them(self, results):
        assert not self.draw("period-spacing", results)
        results["DPi1"] = ["310.5", "--", "70"]
        (ax,) = self.draw("period-spacing", results)
        assert ax.lines[0].get_xydata().tolist() == [[4.1, 310.5]]
