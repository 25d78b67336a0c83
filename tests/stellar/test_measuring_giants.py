import json
import re
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from matplotlib.figure import Figure

import astrosift
from astrosift import Model, Source, SpectrumResource
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps import stellar

STEPS = ["measure-hump", "small-separation", "period-spacing"]
STEPS += ["check-class", "scaling-relations"]


@pytest.fixture(scope="module")
def sources():
    stars = {
        "branch": SimulatedGiant("RGB", numax=90),
        "clump": SimulatedGiant("HeB"),
        "suppressed": SimulatedGiant("RGB", numax=90, dipole_visibility=0.2),
    }
    spectra = {name: star.spectrum(seed=0) for name, star in stars.items()}
    noise = np.random.default_rng(0).exponential(size=3000)
    spectra["noise"] = SpectrumResource(np.arange(1, 3001) * 0.09 * u.uHz, noise)
    return [
        Source(name, data=one, meta={"Teff": 4750}) for name, one in spectra.items()
    ]


@pytest.fixture(scope="module")
def results(sources):
    return astrosift.measure("red-giant", sources)


def test_each_measurement_fails_alone(results):
    assert results["status"].tolist() == ["ok", "ok", "ok", "out_of_range"]
    assert results["spacing_flag"].tolist()[:3] == ["ok", "ok", "suppressed"]
    assert results["period_spacing"].mask.tolist() == [False, False, True, True]
    for name in "mass", "radius", "logg", "amplitude", "dnu02", "white_noise":
        assert results[f"{name}_err"].mask.tolist() == [False, False, False, True]
    assert "suppressed" in results["notes"][2]
    assert not results["notes"][3]


def test_classify_measures_none_of_it(sources):
    columns = astrosift.classify("red-giant", sources[:1]).colnames
    assert not {"period_spacing", "mass", "amplitude", "dnu02"} & set(columns)


def test_the_steps_can_be_added_to_the_first_released_model(sources, results):
    path = Path(__file__).parents[1] / "core/stored/format1/red-giant.model"
    model = Model.load(path).with_settings({"views.pattern.measurements": STEPS})
    old = astrosift.measure(model, sources[:2])
    for name in "period_spacing", "mass":
        np.testing.assert_allclose(old[name], results[name][:2], rtol=0.01)


@pytest.mark.parametrize("suffix", ["ecsv", "fits"])
def test_units_survive_a_file(sources, tmp_path, suffix):
    path = tmp_path / f"results.{suffix}"
    made = astrosift.measure("red-giant", sources[:1], output=path)
    saved = astrosift.read_table(path)
    for name in "amplitude", "granulation", "mass", "period_spacing":
        assert saved[name].unit == made[name].unit


def test_a_report_spells_out_ppm(sources, tmp_path):
    path = tmp_path / "report.html"
    astrosift.measure("red-giant", sources[:1], report=path)
    facts = re.findall(r'"name":"(\w+)","unit":(".*?")', path.read_text("utf-8"))
    units = {name: json.loads(unit) for name, unit in facts}
    assert units["amplitude"] == "ppm"
    assert units["granulation"] == units["white_noise"] == "ppm²/µHz"
    assert units["mass"] == "M☉"


def test_the_diagrams_draw_each_class(results):
    epsilon, spacing, radius = Figure().subplots(3)
    stellar.plot_epsilon_dnu(results, epsilon)
    assert [line.get_label() for line in epsilon.lines] == ["RGB (2)", "HeB (1)"]
    stellar.plot_spacing_dnu(results, spacing)
    assert spacing.lines[1].get_ydata() == results["period_spacing"][1]
    stellar.plot_radius_teff(results, radius)
    assert radius.lines[0].get_xdata() == pytest.approx([4750, 4750])
    assert radius.xaxis_inverted()


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("sample-spacing", ["No class (1)"]),
        ("sample-epsilon", []),
        ("sample-radius", []),
    ],
)
def test_reports_need_no_labels_and_leave_out_empty_diagrams(name, labels):
    row = {"dnu": 4.0, "period_spacing": 300.0, "teff": "--", "radius": 9.0}
    figure = Figure()
    astrosift.registry().get("plot", name)(figure, Table([row]))
    assert len(figure.axes) == len(labels)
    assert [line.get_label() for ax in figure.axes for line in ax.lines] == labels
