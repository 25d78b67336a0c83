import subprocess
import sys

import numpy as np
import pytest
import toy

import astrosift
from astrosift import ArrayResource, AstrosiftError, Recipe, Source, stack_arrays
from astrosift._running.pipeline import Pipeline
from astrosift.testing import check_classifier, check_step, check_survey

RESOURCE = ArrayResource({"x": np.array([2.0, 1.0])})
X = stack_arrays([{"x": [source.data]} for source in toy.sources()])
y = np.array([source.label for source in toy.sources()])


@pytest.fixture
def registry_with(tmp_path, monkeypatch):
    """Return the registry as it would be with these packages installed too."""

    def install(**packages):
        for name, code in packages.items():
            toy.install(tmp_path, name, name)
            (tmp_path / f"{name}.py").write_text(f"import astrosift\n{code}")
        monkeypatch.syspath_prepend(tmp_path)
        return astrosift.registry.__wrapped__()

    return install


def offer(hook, content):
    return f"@astrosift.hookimpl\ndef astrosift_{hook}(): return {content}"


def test_broken_plugins_are_named_and_the_rest_work(registry_with):
    found = registry_with(
        raises="import not_installed",
        misspelt=offer("survays", "{}"),
        lazy=offer("steps", "{'late': 'not_installed:Step'}"),
        sound=offer("surveys", "{'mine': 'toy:ToyFile'}"),
    )
    assert set(found.failures) == {"raises (raises 1.0)", "misspelt (misspelt 1.0)"}
    assert found.get("survey", "mine") is toy.ToyFile
    assert "not_installed" in str(found) and "sound 1.0" in str(found)
    with pytest.raises(AstrosiftError, match="'late' from lazy"):
        found.get("step", "late")


def test_a_clash_names_both_packages(registry_with):
    found = registry_with(
        one=offer("surveys", "{'x': 1}"), two=offer("surveys", "{'x': 2}")
    )
    with pytest.raises(AstrosiftError, match=r"(?=.*one 1.0)(?=.*two 1.0)"):
        found.get("survey", "x")
    with pytest.raises(AstrosiftError, match=r"astrosift .* and this script"):
        astrosift.register("sklearn")(toy.Centroids)


def test_help_and_the_listing_import_nothing_heavy():
    code = (
        "import sys; from astrosift._cli.main import main; main([]); assert 'numpy' not in "
        "sys.modules; main(['plugins']); assert not {'tensorflow', 'astroquery'} & {*sys.modules}"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "sklearn" in run.stdout and "failed to load" not in run.stdout


@pytest.mark.parametrize("name", astrosift.registry().names("recipe"))
def test_ready_made_recipes_can_be_built(name, tmp_path):
    recipe = Recipe.read(name)
    assert Pipeline(recipe, recipe.views).surveys
    assert all(map(recipe.build_classifier, recipe.heads))
    (tmp_path / "copy.toml").write_text(recipe.to_toml(), encoding="utf-8")
    assert Recipe.read(tmp_path / "copy.toml") == recipe


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"training.fold": 3}, "training.fold: Extra inputs"),
        ({"views.main.steps.9": "x"}, "no setting"),
        (
            {"views.both": {"inputs": ["none"], "classifier": "sklearn"}},
            "no views with surveys",
        ),
        ({"views.main.steps": ["toy-mesure"]}, "Did you mean 'toy-measure'"),
        ({"views.main.steps.1.gian": 2}, "'toy-measure' does not take"),
        ({"views": {"../x": toy.VIEW}}, "should match pattern"),
    ],
)
def test_a_faulty_recipe_says_where(settings, message):
    with pytest.raises(AstrosiftError, match=message):
        astrosift.train(toy.recipe(settings), catalog=toy.sources(), workers=1)


def test_sound_plugins_pass_the_checks():
    check_survey(
        toy.ToyFile(), Source("a", data=1), uncovered=Source("b", data="absent")
    )
    check_step(toy.Measure(), RESOURCE)
    check_step(toy.Jitter(), RESOURCE)
    check_classifier(toy.Centroids(), X, y)


@pytest.mark.parametrize(
    ("apply", "message"),
    [
        (lambda self, one: one.data["x"], "must return a Resource"),
        (lambda self, one: one.data["x"].fill(0) or one, "must not change its input"),
        (lambda self, one: ArrayResource(one.data), "must keep meta"),
        (lambda self, one: one.with_meta(secret=1), "must declare 'secret'"),
        (
            lambda self, one: one.replace(
                data={"x": np.random.default_rng().random(9)}
            ),
            "same result",
        ),
    ],
)
def test_faulty_steps_are_told_what_to_fix(apply, message):
    step = type("Faulty", (astrosift.Step,), {"apply": apply})()
    with pytest.raises(AssertionError, match=message):
        check_step(step, ArrayResource({"x": np.ones(2)}))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"get_state": lambda self: {"centres": np.zeros(2)}}, "all that it learned"),
        ({"get_state": lambda self: {"centres": object()}}, "only numeric arrays"),
        ({"predict_proba": lambda self, X: np.ones((len(X), 2))}, "sum to 1"),
        (
            {
                "predict_proba": lambda self, X: np.tile(
                    [1 / len(X), 1 - 1 / len(X)], (len(X), 1)
                )
            },
            "batch",
        ),
    ],
)
def test_faulty_classifiers_are_told_what_to_fix(methods, message):
    with pytest.raises(AssertionError, match=message):
        check_classifier(type("Faulty", (toy.Centroids,), methods)(), X, y)


def test_a_survey_that_covers_everything_is_told():
    with pytest.raises(AssertionError, match="must raise NoDataError"):
        check_survey(toy.ToyFile(), Source("a", data=1), uncovered=Source("b", data=2))
