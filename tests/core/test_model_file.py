import copy
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from astrosift import AstrosiftError, Model, classify, stack_arrays
from astrosift._model import file
from astrosift._model.earlier_files import migrated
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.models.sklearn_head import SklearnHead
from astrosift.testing import check_classifier

X = stack_arrays([{"x": [source.data, np.nan], "y": 1} for source in toy.sources()])
y = np.array([source.label for source in toy.sources()])


def edited(model_file, path, members):
    with zipfile.ZipFile(model_file) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, members.get(name) or old.read(name))
    return path


def test_a_loaded_model_is_the_same_model(model, model_file):
    loaded = Model.load(model_file)
    assert (loaded.checksum, loaded.card, loaded.recipe) == (
        model.checksum,
        model.card,
        model.recipe,
    )
    assert classify(loaded, 0.3)["p_sought"] == classify(model, 0.3)["p_sought"]
    with pytest.raises(AstrosiftError, match="exists"):
        loaded.save(model_file)


@given(st.data())
def test_a_truncated_file_is_refused(model_file, tmp_path_factory, data):
    content, path = (
        model_file.read_bytes(),
        tmp_path_factory.mktemp("cut") / "cut.model",
    )
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(AstrosiftError, match="truncated or damaged"):
        Model.load(path)


def test_a_newer_format_is_refused(model_file, tmp_path):
    manifest = json.dumps({"format": file.FORMAT_VERSION + 1})
    with pytest.raises(AstrosiftError, match="upgrade astrosift"):
        Model.load(edited(model_file, tmp_path / "new.model", {"model.json": manifest}))


def test_an_oversized_file_is_refused(model_file, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", model_file.stat().st_size + 1)
    with pytest.raises(AstrosiftError, match="limit for a model"):
        Model.load(model_file)


def test_nothing_is_unpickled(model_file, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.save(content := io.BytesIO(), np.array([Trap()]))
    trapped = edited(
        model_file, tmp_path / "a.model", {"main/centres.npy": content.getvalue()}
    )
    (tmp_path / "b.model").write_bytes(pickle.dumps(Trap()))
    for path in trapped, tmp_path / "b.model":
        with pytest.raises(AstrosiftError):
            Model.load(path)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "estimator",
    ["LogisticRegression", "SVC", "DecisionTreeClassifier", "HistGradientBoostingClassifier",
     "KNeighborsClassifier", "GaussianNB", "SGDClassifier"],
)  # fmt: skip
def test_any_estimator_can_be_a_head(estimator):
    check_classifier(SklearnHead(estimator), X, y)


def test_an_estimator_that_holds_code_is_not_loaded():
    head = SklearnHead(make_pipeline(FunctionTransformer(np.nan_to_num), SVC())).fit(
        X, y
    )
    with pytest.raises(AstrosiftError, match="could run code"):
        clone(head).set_state(head.get_state())


def test_classifiers_work_in_a_grid_search():
    search = GridSearchCV(
        SklearnHead(), {"estimator": ["DummyClassifier", "GaussianNB"]}
    )
    assert search.fit(X, y).best_params_ == {"estimator": "GaussianNB"}


@pytest.mark.parametrize(
    ("saved", "kept"),
    [
        ({"a": ["A", "0"], "b": ["B", "1"]}, {"a": ["A"], "b": ["B"]}),
        ({"a": ["1"], "b": ["2"]}, None),
        ({"a": ["0"], "b": ["1"]}, None),
    ],
)
def test_an_old_model_keeps_only_the_numbers_that_its_user_stated(saved, kept):
    expected = copy.deepcopy(kept or saved)
    recipe = {"classes": ["a", "b"], "labels": saved, "views": {}}
    old = {"format": 1, "recipe": recipe, "training": {"classes": {}}, "heads": {}}
    assert migrated(old)["recipe"]["labels"] == expected


def test_any_missing_array_is_named(tmp_path):
    released = Path(__file__).parent / "stored/format1/red-giant.model"
    again = Model.load(released).with_settings({})
    again.save(tmp_path / "listed.model")
    spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    for whole in released, tmp_path / "listed.model":
        with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "a", "w") as new:
            lost = next(name for name in old.namelist() if "bias" in name)
            for name in set(old.namelist()) - {lost}:
                new.writestr(name, old.read(name))
        with pytest.raises(AstrosiftError, match=r"damaged.*lacks.*bias"):
            classify(tmp_path / "a", spectrum)


def test_a_model_cannot_be_edited(model_file):
    model = Model.load(model_file)
    with pytest.raises(AttributeError):
        model.limits = {}
    for mapping in model.limits, model.heads, model.training["classes"]:
        with pytest.raises(TypeError, match="with_settings"):
            mapping["brightness"] = (0, 1)
    assert copy.deepcopy(model).checksum == model.checksum


def test_changed_limits_take_effect_and_are_saved(model, tmp_path):
    model.with_settings({"limits.brightness.max": 2}).save(tmp_path / "a.model")
    narrow = Model.load(tmp_path / "a.model")
    assert classify(narrow, [-9, 3])["cause"].tolist() == ["", "beyond_limits"]
    assert narrow.with_settings({"limits.brightness": None}).limits == {}
    for setting in {"limits.brightness.max": None}, {"training.folds": 3}:
        with pytest.raises(AstrosiftError, match="trained again"):
            narrow.with_settings(setting)


def test_the_shipped_model_takes_settings_that_need_no_training():
    star = SimulatedGiant("RGB", numax=90).spectrum(duration=365, seed=1)
    model = Model.load("red-giant")
    for setting, cause in [
        ({"limits.numax.max": 50}, "beyond_limits"),
        ({"views.pattern.classifier.least_probability": 0.9999}, "undecided"),
    ]:
        assert classify(model.with_settings(setting), star)["cause"][0] == cause
    assert (
        model.with_settings({"limits.numax.max": 50}).limits["dnu"]
        == model.limits["dnu"]
    )
