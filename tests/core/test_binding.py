"""A model preprocesses as it did in training, or refuses."""

import inspect
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
import toy

import astrosift
from astrosift import AstrosiftError, Model, classify, registry
from astrosift._recipe.stage import Stage

FIRST_DEFAULTS = json.loads(
    (Path(__file__).parent / "stored/format1/defaults.json").read_text()
)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "my own.model")
    yield tmp_path / "my own.model"
    toy.register()


def chance(model):
    return classify(model, 0.4)["p_sought"][0]


def test_a_changed_default_does_not_reach_a_model(saved):
    before = chance(saved)

    @astrosift.register("toy-measure")
    @dataclass(frozen=True)
    class Louder(toy.Measure):
        gain: float = 5.0

    assert chance(saved) == before


def test_a_step_of_another_meaning_is_refused_with_the_way_out(saved):
    @astrosift.register("toy-measure")
    class Changed(toy.Measure):
        version = 2

    assert "Trained on" in Model.load(saved).card
    with pytest.raises(AstrosiftError, match=r"'toy-measure'.*astrosift train '.*own"):
        chance(saved)
    retrained = astrosift.train(saved, catalog=toy.sources(), workers=1)
    assert retrained.step_versions["toy-measure"] == 2 and chance(retrained) > 0.5


def test_a_step_can_repeat_its_earlier_version(saved):
    before = chance(saved)

    @astrosift.register("toy-measure")
    @dataclass(frozen=True)
    class Inverted(toy.Measure):
        version = 2
        sign: int = -1

        @classmethod
        def upgrade(cls, version, parameters):
            return parameters | {"sign": 1}

        def apply(self, resource):
            return toy.Measure(gain=self.sign * self.gain).apply(resource)

    assert chance(saved) == before


@pytest.mark.parametrize(
    "settings",
    [
        {"views.main.steps.1.gain": 2},
        {"views.main.classifier": "sklearn"},
        {"vote": "majority"},
    ],
)
def test_what_the_weights_depend_on_cannot_be_set(model, settings):
    with pytest.raises(AstrosiftError, match="trained again"):
        model.with_settings(settings)


@pytest.mark.parametrize("kind", FIRST_DEFAULTS)
def test_files_of_format_1_get_the_defaults_of_their_day(kind):
    for name, first in FIRST_DEFAULTS[kind].items():
        factory = registry().get(kind, name)
        changed = getattr(factory, "version", 1) > 1
        parameters = factory.upgrade(1, {}) if changed else {}
        today = Stage(use=name, **parameters).resolved(kind).parameters
        kept = first.keys() & inspect.signature(factory).parameters.keys()
        assert {key: today[key] for key in kept} == first, name
