import numpy as np
import pytest
from scipy.special import expit

from astrosift import AstrosiftError, load_keras, stack_arrays
from astrosift.plugins.models.giants import (
    FoldNetwork,
    FoldSpectrum,
    PatternNetwork,
)
from astrosift.plugins.models.giants._ensemble import fit_temperatures
from astrosift.plugins.steps.giants import ModePattern
from astrosift.testing import check_classifier


def examples(step, measured_stars):
    spectra, states = measured_stars
    return stack_arrays([step(spectrum).arrays() for spectrum in spectra]), states


def test_the_fast_layer_is_a_convolution_and_a_pooling():
    from astrosift.plugins.models.giants._layers import ConvolveAndPool

    layers, rng = load_keras().layers, np.random.default_rng(0)
    for length, channels, maps in (2000, 1, 2), (500, 2, 4), (125, 4, 8):
        x = rng.normal(size=(3, length, channels)).astype(np.float32)
        weights = [rng.normal(size=(32, channels, maps)), rng.normal(size=maps)]
        fast = ConvolveAndPool(maps)
        plain = layers.Conv1D(maps, 32, padding="same", activation="relu")
        for layer in fast, plain:
            layer.build(x.shape)
            layer.set_weights(weights)
        np.testing.assert_allclose(fast(x), layers.MaxPool1D(4)(plain(x)), atol=1e-4)


def test_fold_network_contract(measured_stars, monkeypatch):
    # Compiling takes most of the time. The next test saves and restores every layer.
    monkeypatch.setattr("astrosift.plugins.models.giants._fold.STACKS", 1)
    monkeypatch.setattr("astrosift.plugins.models.giants._fold.FEATURE_MAPS", [2])
    X, y = examples(FoldSpectrum(bins=100), measured_stars)
    check_classifier(FoldNetwork(dropout=[0.6], hidden=4, epochs=2), X, y)


def test_fold_network_learns_and_points_at_the_ridge():
    rng = np.random.default_rng(0)
    folds, y = 0.1 * rng.random((80, 400)), np.array(["RGB", "HeB"] * 40)
    folds[y == "RGB", 200:210] = folds[y == "HeB", 100:110] = 1
    X = stack_arrays([{"fold": fold} for fold in folds])
    network = FoldNetwork(dropout=(0, 0, 0.2), epochs=40).fit(X[:60], y[:60])
    assert network.score(X[60:], y[60:]) == 1
    assert network.explain(X[60:62])["fold"].argmax(axis=1).tolist() == [20, 10]

    restored = FoldNetwork()
    restored.classes_ = network.classes_
    restored.set_state(network.get_state())
    assert restored.predict_proba(X) == pytest.approx(
        network.predict_proba(X), abs=1e-5
    )


def test_pattern_network_contract(measured_stars, monkeypatch):
    monkeypatch.setattr(PatternNetwork, "_fewest_steps", 5)
    X, y = examples(ModePattern(), measured_stars)
    check_classifier(PatternNetwork(members=2, width=4), X, y)


def test_pattern_network_learns_and_refuses_only_doubtful_short_series(measured_stars):
    X, y = examples(ModePattern(), measured_stars)
    network = PatternNetwork(members=2, width=16).fit(X[:24], y[:24])
    assert network.score(X[24:], y[24:]) == 1

    X["duration"][0] = 27
    assert network.set_params(least_probability=0.5).screen(X[:2]) == ["", ""]
    short, long = network.set_params(least_probability=1).screen(X[:2])
    assert "27 d of data do not show the state" in short
    assert long == ""


def test_each_length_gets_its_own_temperature():
    rng = np.random.default_rng(0)
    odds, days = rng.normal(0, 2, 8000), np.repeat([27, 1400], 4000)
    truth = (rng.random(odds.size) < expit(odds)).astype(int)
    logits = np.outer(odds * np.where(days == 27, 3, 0.5), [0, 1])
    temperatures, doubt = fit_temperatures(logits, truth, days)
    assert temperatures == pytest.approx([3, 1, 1, 0.5], rel=0.1)
    assert doubt < 0.005


def test_wrong_labels_become_doubt():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 20, 8000)
    truth = (rng.random(odds.size) < expit(odds)) ^ (rng.random(odds.size) < 0.02)
    logits, days = np.outer(odds, [0, 1]), np.full(odds.size, 1400)
    temperatures, doubt = fit_temperatures(logits, truth.astype(int), days)
    assert (temperatures[-1], doubt) == pytest.approx((1, 0.04), rel=0.2)


def test_pattern_network_names_the_array_it_needs():
    X = stack_arrays([{"fold": [0, 1]}] * 4)
    with pytest.raises(AstrosiftError, match="needs an array 'dnu'"):
        PatternNetwork().fit(X, ["RGB", "HeB"] * 2)


def test_one_member_cannot_be_calibrated():
    X = stack_arrays([{"dnu": 4}] * 4)
    with pytest.raises(ValueError, match="at least 2 members"):
        PatternNetwork(members=1).fit(X, ["RGB", "HeB"] * 2)
