import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.special import softmax
from skimage import data
from skimage.transform import resize
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from astrosift import AstrosiftError, load_keras, stack_arrays
from astrosift.datasets import make_nebula_picture
from astrosift.plugins.models.nebulae import TransferClassifier
from astrosift.testing import check_classifier

pytestmark = pytest.mark.usefixtures("backbone")

LABELS = np.array(["PN", "mimic"] * 6)


def quick(**settings):
    defaults = {"pixels": 64, "epochs": 20, "learning_rate": 1e-3, "random_state": 0}
    return TransferClassifier("mobilenetv2", **defaults | settings)


@pytest.fixture(scope="module")
def X():
    pictures = [
        make_nebula_picture(kind, size=size * u.arcsec, brightness=5, seed=seed)
        for seed, (kind, size) in enumerate([("ring", 70), ("star", 10)] * 6)
    ]
    return stack_arrays([picture.cutout(64).arrays() for picture in pictures])


def test_contract(X):
    check_classifier(quick(), X, LABELS)


def test_learns_under_scikit_learn(X):
    assert cross_val_score(quick(), quick().encode(X), LABELS, cv=2).mean() > 0.9
    with pytest.raises(NotFittedError):
        quick().predict(X)


def test_a_small_set_gets_the_papers_updates_by_the_rule_of_keras(X):
    keras, pooled = load_keras(), quick().encode(X)
    layer = keras.layers.Dense(2, kernel_initializer="zeros")
    model = keras.Sequential([keras.Input((1280,)), layer])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.RMSprop(1e-4), loss)
    for _ in range(53):
        model.train_on_batch(pooled["image"], np.arange(12) % 2)
    fitted = quick(epochs=1, learning_rate=1e-4).fit(pooled, LABELS)
    expected = softmax(model(pooled["image"]), axis=1)
    np.testing.assert_allclose(fitted.predict_proba(pooled), expected, atol=0.005)


def test_another_process_can_resume_from_its_features():
    code = "from astrosift.plugins.models.nebulae import TransferClassifier as T\n"
    code += "print(T().encoding)"
    other = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert other.strip() == TransferClassifier().encoding


def test_training_leaves_a_frozen_backbone_alone(X):
    before = quick().encode(X)
    fitted = quick().fit(X, LABELS)
    assert fitted.score(X, LABELS) == fitted.score(before, LABELS) == 1
    np.testing.assert_array_equal(fitted.encode(X)["image"], before["image"])


def test_backbone_sees_an_image_once_for_all_epochs_and_classifiers(X, monkeypatch):
    model, passes = load_keras().Model, []
    predict = model.predict_on_batch
    monkeypatch.setattr(
        model,
        "predict_on_batch",
        lambda self, x: passes.append(len(x)) or predict(self, x),
    )
    unseen = stack_arrays([{"image": 0.9 * image} for image in X["image"]])
    quick().fit(unseen, LABELS).predict(unseen)
    quick(epochs=3).fit(unseen, LABELS)
    assert sum(passes) == len(X)


def test_refuses_what_is_unlike_its_own_pictures(X):
    fitted = quick().fit(X, LABELS)
    figure = Figure(figsize=(2, 2))
    figure.add_subplot().plot([1, 3, 2, 5])
    FigureCanvasAgg(figure).draw()
    plot = np.asarray(figure.canvas.buffer_rgba())[..., :3] / 255
    noise = np.random.default_rng(0).random((64, 64, 3))
    unseen = make_nebula_picture("ring", size=60 * u.arcsec, brightness=5, seed=99)
    images = [unseen.cutout(64).arrays()["image"], plot, noise, data.chelsea() / 255]
    own, *others = fitted.screen(
        stack_arrays([{"image": resize(image, (64, 64))} for image in images])
    )
    assert not own
    assert [one.cause for one in others] == 3 * ["unfamiliar"]


def test_first_release_state_answers_as_it_did(X):
    pooled, rng = quick().encode(X), np.random.default_rng(0)
    kernel, bias = rng.normal(0, 0.01, (1280, 2)), np.array([0.3, 0])
    old = quick()
    old.classes_ = np.array(["PN", "mimic"])
    old.set_state({"mean": np.zeros(1280), "kernel": kernel, "bias": bias})
    expected = softmax(pooled["image"] @ kernel + bias, axis=1)
    np.testing.assert_allclose(old.predict_proba(X), expected)
    assert not any(old.screen(X))


@pytest.mark.parametrize("values", [(1e-15, 3e-15), (4000, 4100), (5, np.nan)])
def test_learns_from_a_scalar_of_any_scale_and_from_its_absence(values):
    blank = np.zeros((64, 64, 3))
    X = stack_arrays([{"image": blank, "flux": value} for value in 6 * values])
    # With identical images, rounding errors shift all the probabilities together.
    nebula, mimic = quick().fit(X, LABELS).predict_proba(X)[:2, 0]
    assert nebula - mimic > 0.02


def test_map_points_at_the_nebula(X):
    classifier = quick(pixels=128).fit(X, LABELS)
    ring = make_nebula_picture("ring", size=70 * u.arcsec, brightness=5, seed=99)
    off_centre = stack_arrays([ring.cutout(64, centre=(100, 112)).arrays()])
    (heat,) = classifier.explain(off_centre)["image"]
    assert heat[:, 2:].sum() > 1.5 * heat[:, :2].sum()


@pytest.mark.parametrize("fine_tune", [0, 2])
def test_views_together_with_some_missing(X, fine_tune):
    examples = [
        {"a.image": image, "b.image": image[..., :1], "c.size": 1.0}
        for image in X["image"]
    ]
    del examples[0]["a.image"], examples[1]["b.image"], examples[2]["c.size"]
    joint = stack_arrays(examples)
    fitted = quick(fine_tune=fine_tune, fine_tune_epochs=1).fit(joint, LABELS)
    assert fitted.score(joint, LABELS) == 1
    maps = fitted.explain(joint[:1])
    assert not maps["a.image"].any()
    assert maps["b.image"].any()
    if not fine_tune:
        return
    state = fitted.get_state()
    loaded = quick(fine_tune=fine_tune)
    loaded.classes_ = fitted.classes_
    pretrained = loaded._own_network()
    assert len(pretrained.trainable_weights) == 4
    assert not np.array_equal(state["tuned2"], pretrained.trainable_weights[2].numpy())
    loaded.set_state(state)
    np.testing.assert_allclose(loaded.predict_proba(joint), fitted.predict_proba(joint))


def test_interrupted_training_resumes_to_the_same_weights(tmp_path):
    keras, x = load_keras(), np.linspace(0, 1, 8, dtype=np.float32)[:, None]

    def train(checkpoint, fail_at=None):
        model = keras.Sequential(
            [keras.Input((1,)), keras.layers.Dense(1, None, True, "ones")]
        )
        model.compile("rmsprop", "mse")
        batches = []

        def batch(rows):
            batches.append(rows)
            if len(batches) == fail_at:
                raise KeyboardInterrupt
            return x[rows], 3 * x[rows]

        settings = quick(fine_tune_epochs=4, batch_size=4, random_state=1)
        settings._run_epochs(model, batch, 8, checkpoint)
        return model.get_weights()[0].item(), len(batches)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, fail_at=6)
    assert train(tmp_path) == (train(None)[0], 4)


@pytest.mark.parametrize(
    "settings",
    [{"epochs": 0}, {"fine_tune": -1}, {"pixels": 8}, {"learning_rate": "low"}],
)
def test_bad_settings_are_named(X, settings):
    with pytest.raises(AstrosiftError, match=next(iter(settings))):
        quick(**settings).encode(X)


def test_fluxes_are_refused(X):
    with pytest.raises(AstrosiftError, match="colour-composite"):
        quick().encode(stack_arrays([{"image": 500 * X["image"][0]}]))
