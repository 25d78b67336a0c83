"""Boosted trees and small networks, fitted by scikit-learn and kept as plain arrays."""

import numpy as np
from scipy.special import log_expit

from .._common import (
    Arrays,
    Scaling,
    beyond,
    fit_calibration,
    fit_perceptron,
    perceptron,
)

MEMBERS = 3
TREES, LEAVES, LEARNING_RATE = 120, 12, 0.06
HIDDEN = 32


def fit_committee(
    X: np.ndarray,
    is_sought: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    *,
    penalty: float,
    seed: int | None,
) -> Arrays:
    """Fit one member without each part of the objects, and calibrate it on that part."""
    from sklearn.model_selection import StratifiedGroupKFold

    scaling = Scaling.fit(X, floor=1e-6)
    X = scaling(X)
    members, held_out = [], np.zeros(len(X))
    for learning, judged in StratifiedGroupKFold(MEMBERS).split(X, is_sought, groups):
        examples = X[learning], is_sought[learning], weights[learning]
        members.append(
            {**_trees(*examples, seed), **_network(*examples, penalty, seed)}
        )
        held_out[judged] = _score(members[-1], X[judged])
    log_slope, offset = fit_calibration(
        lambda given: log_expit(
            np.outer(np.exp(given[0]) * held_out + given[1], [-1, 1])
        ),
        2,
        is_sought.astype(int),
        weights,
    )
    return {key: np.array([one[key] for one in members]) for key in members[0]} | {
        "centre": scaling.centre,
        "spread": scaling.scale,
        "range": np.array([X.min(axis=0), X.max(axis=0)]),
        "scaling": np.array([np.exp(log_slope), offset]),
    }


def log_odds(committee: Arrays, X: np.ndarray) -> np.ndarray:
    """Return the calibrated log odds of the sought class."""
    X = Scaling.of(committee["centre"], committee["spread"])(X)
    per_member = {key for key in committee if key.startswith(("tree", "layer"))}
    scores = [
        _score({key: committee[key][member] for key in per_member}, X)
        for member in range(len(committee["tree_start"]))
    ]
    slope, offset = committee["scaling"]
    return slope * np.mean(scores, axis=0) + offset


def beyond_range(committee: Arrays, X: np.ndarray) -> np.ndarray:
    """Return by how many standard deviations each row leaves the training range."""
    X = Scaling.of(committee["centre"], committee["spread"])(X)
    return beyond(X, committee["range"]).max(axis=1)


def _trees(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int | None
) -> Arrays:
    from sklearn.ensemble import GradientBoostingClassifier

    boosted = GradientBoostingClassifier(
        n_estimators=TREES,
        learning_rate=LEARNING_RATE,
        max_leaf_nodes=LEAVES,
        max_depth=None,
        min_samples_leaf=20,
        max_features=0.4,
        subsample=0.7,
        random_state=seed,
    ).fit(X, y, weights)
    nodes = np.zeros((5, TREES, 2 * LEAVES - 1))
    for index, (estimator,) in enumerate(boosted.estimators_):
        tree = estimator.tree_
        own, is_leaf = np.arange(tree.node_count), tree.children_left < 0
        nodes[:, index, : tree.node_count] = (
            tree.feature.clip(0),
            tree.threshold,
            np.where(is_leaf, own, tree.children_left),  # a leaf leads to itself
            np.where(is_leaf, own, tree.children_right),
            LEARNING_RATE * tree.value[:, 0, 0],
        )
    share = np.average(y, weights=weights)
    return {
        "tree_nodes": nodes.astype(np.float32),
        "tree_start": np.log(share / (1 - share)),
    }


def _network(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float, seed: int | None
) -> Arrays:
    layers = fit_perceptron(
        X,
        y,
        weights,
        hidden_layer_sizes=(HIDDEN, HIDDEN),
        alpha=penalty,
        max_iter=80,
        learning_rate_init=0.005,
        batch_size=min(len(X), 192),
        random_state=seed,
    )
    return {
        f"layer{index}": np.vstack(layer).astype(np.float32)
        for index, layer in enumerate(layers)
    }


def _score(member: Arrays, X: np.ndarray) -> np.ndarray:
    """Return the mean of the log odds that a member's trees and its network give."""
    by_trees = member["tree_start"] + _leaves(member["tree_nodes"], X).sum(axis=0)
    layers = (member[f"layer{index}"] for index in range(3))
    by_network = perceptron([(layer[:-1], layer[-1]) for layer in layers], X)
    return (by_trees + by_network[:, 0].clip(-10, 10)) / 2


def _leaves(nodes: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the value of the leaf that each row reaches, shape (trees, rows).

    A node comes before its children, so one pass over the splits moves every row down
    its tree. That is several times as fast as looking up each row's own node.
    """
    feature, threshold, left, right, value = nodes
    trees, own = np.indices(left.shape)
    splits = np.argsort(left <= own, axis=1, kind="stable")[:, : own.shape[1] // 2]
    feature, threshold, left, right, own = (
        one[trees[:, :1], splits].T[..., None]
        for one in (
            feature.astype(int),
            threshold,
            *np.array([left, right, own], np.int8),
        )
    )
    columns, node = np.ascontiguousarray(X.T), np.zeros((len(trees), len(X)), np.int8)
    for split, here in enumerate(own):
        goes_left = columns[feature[split, :, 0]] <= threshold[split]
        child = right[split] + (left[split] - right[split]) * goes_left
        node += (node == here) * (child - here)
    return np.take_along_axis(value, node, axis=1)
