"""Boosted trees and small networks, fitted by scikit-learn and kept as plain arrays.

As arrays they open under any later scikit-learn, which a saved estimator need not.
"""

import warnings
from collections.abc import Mapping

import numpy as np

Arrays = dict[str, np.ndarray]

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
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedGroupKFold

    centre, spread = X.mean(axis=0), X.std(axis=0).clip(1e-6)
    X = (X - centre) / spread
    members, held_out = [], np.zeros(len(X))
    for learning, judged in StratifiedGroupKFold(MEMBERS).split(X, is_sought, groups):
        examples = X[learning], is_sought[learning], weights[learning]
        members.append(_trees(*examples, seed) | _network(*examples, penalty, seed))
        held_out[judged] = _score(members[-1], X[judged])
    scaling = LogisticRegression().fit(held_out[:, None], is_sought, weights)
    return {key: np.array([one[key] for one in members]) for key in members[0]} | {
        "centre": centre,
        "spread": spread,
        "range": np.array([X.min(axis=0), X.max(axis=0)]),
        "scaling": np.array([scaling.coef_[0, 0], scaling.intercept_[0]]),
    }


def log_odds(committee: Mapping[str, np.ndarray], X: np.ndarray) -> np.ndarray:
    """Return the calibrated log odds of the sought class."""
    X = (X - committee["centre"]) / committee["spread"]
    per_member = {key for key in committee if key.startswith(("tree", "layer"))}
    scores = [
        _score({key: committee[key][member] for key in per_member}, X)
        for member in range(len(committee["tree_start"]))
    ]
    slope, offset = committee["scaling"]
    return slope * np.mean(scores, axis=0) + offset


def beyond_range(committee: Mapping[str, np.ndarray], X: np.ndarray) -> np.ndarray:
    """Return by how many standard deviations each row leaves the training range."""
    X = (X - committee["centre"]) / committee["spread"]
    return np.abs(X - X.clip(*committee["range"])).max(axis=1)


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
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (HIDDEN, HIDDEN),
        alpha=penalty,
        max_iter=80,
        learning_rate_init=0.005,
        batch_size=min(len(X), 192),
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(X, y, weights)  # stopping early is part of its restraint
    return {
        f"layer{index}": np.vstack(layer).astype(np.float32)
        for index, layer in enumerate(
            zip(network.coefs_, network.intercepts_, strict=True)
        )
    }


def _score(member: Mapping[str, np.ndarray], X: np.ndarray) -> np.ndarray:
    """Return the mean of the log odds that a member's trees and its network give."""
    feature, threshold, left, right, value = member["tree_nodes"]
    rows, trees = np.ogrid[: len(X), : len(feature)]
    node = np.zeros((len(X), len(feature)), int)
    for _ in range(feature.shape[1] // 2):
        goes_left = X[rows, feature[trees, node].astype(int)] <= threshold[trees, node]
        node = np.where(goes_left, left[trees, node], right[trees, node]).astype(int)
    by_trees = member["tree_start"] + value[trees, node].sum(axis=1)

    signal = X
    for index in range(3):
        layer = member[f"layer{index}"]
        signal = (signal.clip(0) if index else signal) @ layer[:-1] + layer[-1]
    return (by_trees + signal[:, 0].clip(-10, 10)) / 2
