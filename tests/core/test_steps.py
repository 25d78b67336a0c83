"""Steps as a library: what they take, and how given and measured values stay apart."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
import pytest
import toy
from astropy.time import Time

import astrosift
from astrosift import (
    ArrayResource,
    AstrosiftError,
    ImageResource,
    Recipe,
    Source,
    SpectrumResource,
    Step,
    measure,
)

SPECTRUM = SpectrumResource([1, 2, 3], [5, 8, 4])


class Peak(Step):
    takes = SpectrumResource
    uses = {"peak": "uHz"}  # noqa: RUF012
    reports = {"peak": "uHz"}  # noqa: RUF012

    def apply(self, spectrum) -> SpectrumResource:
        if not spectrum.power.value.any():
            return spectrum
        return spectrum.with_meta(peak=spectrum.frequency[spectrum.power.argmax()])


class Flatten(Step):
    takes = SpectrumResource

    def apply(self, spectrum) -> ArrayResource:
        return ArrayResource({"x": spectrum.power}, **spectrum.context)


class FlattenUnannotated(Flatten):
    def apply(self, spectrum):
        return super().apply(spectrum)


class InMemory(astrosift.Survey):
    def serves(self, source):
        return True

    def fetch(self, source) -> SpectrumResource:
        return source.data


def recipe(*steps):
    for stage in Peak, Flatten, FlattenUnannotated, InMemory:
        astrosift.register(stage.__name__)(stage)
    view = {"surveys": ["InMemory"], "steps": list(steps)}
    return Recipe.from_dict({"name": "peaks", "views": {"main": view}})


@pytest.mark.parametrize("data", ["star.txt", None, ImageResource({"r": [[1.0]]})])
def test_a_step_refuses_what_it_cannot_take(data):
    with pytest.raises(TypeError, match="SpectrumResource"):
        Peak()(data)


def test_a_given_value_is_kept_beside_the_measured_one():
    measured = Peak()(SPECTRUM.with_meta(peak=3))
    assert measured.measured == {"peak": 2 * u.uHz}
    assert measured.given == {"peak": 3 * u.uHz}
    assert measured.meta["peak_given"] == 3 * u.uHz


def test_a_measurement_never_comes_back_as_given():
    once = Peak()(SPECTRUM)
    twice = Peak()(once.replace(power=[9, 1, 1]))
    assert (twice.given, twice.measured) == ({}, {"peak": 1 * u.uHz})


def test_a_given_value_never_passes_for_a_measurement():
    blank = SPECTRUM.replace(power=[0, 0, 0])
    assert "peak" not in Peak()(blank.with_given(peak=3)).meta
    (row,) = measure(recipe("Peak"), Source("a", data=blank, meta={"peak": 3}))
    assert row["peak"] is np.ma.masked
    assert row["peak_given"] == 3


def test_a_result_object_goes_with_the_data_that_it_describes():
    @dataclass
    class Fit:
        slope: float

    fitted = SPECTRUM.with_result(Fit(1)).with_result(Fit(2))
    assert fitted.with_note("a note").with_meta(a=1).result(Fit) == Fit(2)
    assert fitted.replace(power=[1, 1, 1]).result(Fit) is None


@pytest.mark.parametrize("steps", [("Flatten", "Peak"), ("resize",)])
def test_a_recipe_with_a_step_that_can_never_run_is_an_error(steps):
    with pytest.raises(AstrosiftError, match=f"'{steps[-1]}' can never run"):
        measure(recipe(*steps), SPECTRUM)


def test_a_late_step_is_noticed_without_annotations():
    (row,) = measure(recipe("FlattenUnannotated", "Peak"), SPECTRUM)
    assert (row["status"], row["cause"]) == ("failed", "bad_recipe")


def test_a_quantity_survives_in_a_recipe(tmp_path):
    step = {"use": "toy-measure", "gain": 2 * u.day}
    written = toy.recipe({"views.main.steps": [step]}).to_toml()
    (tmp_path / "a.toml").write_text(written)
    (stage,) = Recipe.read(tmp_path / "a.toml").views["main"].steps
    assert stage.build("step").gain == 2 * u.day


def test_meta_is_a_view_of_the_given_and_measured_values():
    result = Peak()(SPECTRUM.with_given(teff=4800))
    assert result.meta == {"teff": 4800, "peak": 2 * u.uHz}
    assert result.replace(measured={}).meta == {"teff": 4800}
    with pytest.raises(TypeError):
        result.meta["peak"] = 3


def test_handing_all_of_meta_on_measures_nothing():
    class HandOn(Peak):
        def apply(self, spectrum):
            return ArrayResource({"x": 1}, meta=spectrum.meta)

    assert HandOn()(SPECTRUM.with_given(peak=3)).measured == {}


def test_a_given_placeholder_is_set_aside():
    class Warm(Step):
        uses = {"teff": "K"}  # noqa: RUF012

        def apply(self, resource):
            return resource

    result = Warm()(SPECTRUM.with_given(teff=-9999))
    assert not result.given and "taken to mean unknown" in result.notes[0]


@pytest.mark.filterwarnings("ignore:.*oktopus")
@pytest.mark.parametrize("scale", ["utc", "tdb"])
def test_a_light_curve_keeps_its_time_scale(scale):
    pytest.importorskip("lightkurve")
    time = Time([59000, 59001, 59002], format="mjd", scale=scale)
    curve = astrosift.LightCurveResource(time, [5, 6, 5])[1:].to_lightkurve()
    assert curve.time.scale == scale and curve.time.jd == pytest.approx(
        time.jd[1:], abs=1e-8
    )
