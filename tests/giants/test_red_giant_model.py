import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from matplotlib.figure import Figure

import astrosift
from astrosift import Model, Source, SpectrumResource, registry, stack_arrays
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.models.giants import ModePattern

STATES = {"RGB": "RGB", "RGB/AGB": "RGB", "RC": "HeB", "2CL": "HeB", "RC/2CL": "HeB"}


def test_the_model_is_small_and_comes_from_the_recipe():
    assert registry().get("model", "red-giant").stat().st_size < 5e6
    assert (
        Model.load("red-giant").recipe == astrosift.Recipe.read("red-giant").resolved()
    )


@pytest.mark.parametrize("days", [1470, 365])
def test_simulated_stars_from_light_curves_alone(red_giant, days):
    stars = [SimulatedGiant("RGB", numax=numax) for numax in (12, 33, 50, 80, 200)]
    stars += [SimulatedGiant("HeB", numax=numax) for numax in (30, 38, 75, 95)]
    results = red_giant(*(star.light_curve(duration=days, seed=0) for star in stars))
    assert list(results["label"]) == [star.state for star in stars]
    assert (
        list(np.ma.filled(results["clump"], "")) == [""] * 5 + ["RC"] * 2 + ["2CL"] * 2
    )


def test_shorter_series_get_less_certain_answers(red_giant):
    star = SimulatedGiant("RGB", numax=42)

    def doubt(days):
        curves = [star.light_curve(duration=days, seed=seed) for seed in range(8)]
        return red_giant(*curves)["p_HeB"].mean()

    assert doubt(1470) < doubt(82) < doubt(27) < 0.5


def test_uncertain_values_give_less_certain_answers(measured_stars):
    network = Model.load("red-giant").heads["pattern"].classifier

    def certainty(numax_err, dnu_err):
        X = stack_arrays(
            [
                ModePattern()(
                    one.with_meta(numax_err=numax_err, dnu_err=dnu_err)
                ).arrays()
                for one in measured_stars[0]
            ]
        )
        return -np.log(network.predict_proba(X).min(axis=1)).mean()

    assert certainty(3, 0.25) < certainty(0.5, 0.02)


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
assert "tensorflow" not in sys.modules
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
        ax, _ = self.draw("epsilon-dnu", results)
        assert ax.collections[0].get_offsets().tolist() == [[4.1, 0.8], [7.0, 1.1]]
        assert ax.lines[0].get_xydata().tolist() == [[7.0, 1.1]]

    def test_period_spacings_are_drawn_where_the_catalogue_has_them(self, results):
        assert not self.draw("period-spacing", results)
        results["DPi1"] = ["310.5", "--", "70"]
        ax, _ = self.draw("period-spacing", results)
        assert ax.collections[0].get_offsets().tolist() == [[4.1, 310.5]]
