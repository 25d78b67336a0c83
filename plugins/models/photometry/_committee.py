"""Boosted trees and small networks, fitted by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_expit

from astrosift import fit_calibration

from .._common import Arrays, Scaling, beyond, fit_perceptron, perceptron

MEMBERS = 3
TREES, LEAVES, LEARNING_RATE = 120, 12, 0.06
HIDDEN = 32


@dataclass(frozen=True)
class Committee:
    """Members that each have trees and a network. ``state`` stacks their arrays."""

    state: Arrays

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        is_sought: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        penalty: float,
        seed: int | None,
    ) -> Self:
        """Fit one member without each part of the objects, and calibrate on that part."""
        from sklearn.model_selection import StratifiedGroupKFold

        scaling = Scaling.fit(X, floor=1e-6)
        X = scaling(X)
        members, held_out = [], np.zeros(len(X))
        for rows, judged in StratifiedGroupKFold(MEMBERS).split(X, is_sought, groups):
            examples = X[rows], is_sought[rows], weights[rows]
            members.append(_trees(*examples, seed) | _network(*examples, penalty, seed))
            held_out[judged] = cls(_stacked(members[-1:]))._score(X[judged])

        def calibrated(given: np.ndarray) -> np.ndarray:
            return log_expit(np.outer(np.exp(given[0]) * held_out + given[1], [-1, 1]))

        targets = np.column_stack([~is_sought, is_sought]) * weights[:, None]
        log_slope, offset = fit_calibration(calibrated, np.zeros(2), targets, penalty=2)
        shared = {
            "centre": scaling.centre,
            "spread": scaling.scale,
            "range": np.array([X.min(axis=0), X.max(axis=0)]),
            "scaling": np.array([np.exp(log_slope), offset]),
        }
        return cls(_stacked(members) | shared)

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        """Return the calibrated log odds of the sought class."""
        slope, offset = self.state["scaling"]
        return slope * self._score(self._scaled(X)) + offset

    def beyond_range(self, X: np.ndarray) -> np.ndarray:
        """Return by how many standard deviations each row leaves the training range."""
        return beyond(self._scaled(X), self.state["range"]).max(axis=1)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return Scaling.of(self.state["centre"], self.state["spread"])(X)

    def _score(self, X: np.ndarray) -> np.ndarray:
        """Return the mean of the log odds that the members' trees and networks give."""
        starts = self.state["tree_start"][:, None]
        by_trees = starts + self._forest(X).reshape(len(starts), -1, len(X)).sum(axis=1)
        layers = (self.state[f"layer{index}"] for index in range(3))
        by_networks = perceptron([(one[:, :-1], one[:, -1:]) for one in layers], X)
        return np.mean((by_trees + by_networks[..., 0].clip(-10, 10)) / 2, axis=0)

    @cached_property
    def _forest(self) -> "Forest":
        return Forest(np.concatenate(self.state["tree_nodes"], axis=1))


class Forest:
    """Trees of up to 16 leaves, which are all read at once, a feature at a time.

    Each leaf is a bit, and each split rules out the leaves on one of its sides. So a
    table for each feature can say which leaves a value rules out, by its place among the
    thresholds. That is several times as fast as moving the rows down the trees.
    """

    def __init__(self, nodes: np.ndarray) -> None:
        feature, threshold, *children, value = nodes
        (tree, own), (left, right) = np.indices(value.shape), np.array(children, int)
        is_leaf, is_split = left == own, left > own
        leaf = is_leaf.cumsum(axis=1)[is_leaf] - 1
        self._values = np.zeros((len(value), 16), value.dtype)
        self._values[tree[is_leaf], leaf] = value[is_leaf]
        below = np.zeros(value.shape, np.uint16)
        below[is_leaf] = 1 << leaf
        for _ in range(LEAVES):  # no tree is deeper
            below |= below[tree, left] | below[tree, right]

        self._tables = []
        for column in np.unique(feature[is_split]).astype(int):
            splits = is_split & (feature == column)
            edges, place = np.unique(threshold[splits], return_inverse=True)
            lefts, rights = np.zeros((2, len(edges) + 1, len(value)), np.uint16)
            trees = tree[splits]
            np.bitwise_or.at(lefts, (place + 1, trees), below[trees, left[splits]])
            np.bitwise_or.at(rights, (place, trees), below[trees, right[splits]])
            ruled_out = np.bitwise_or.accumulate(lefts)
            ruled_out |= np.bitwise_or.accumulate(rights[::-1])[::-1]
            self._tables.append((column, edges.astype(float), ruled_out))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return the value of the leaf that each row reaches, shape (trees, rows)."""
        ruled_out = np.zeros((len(X), len(self._values)), np.uint16)
        for column, edges, table in self._tables:
            ruled_out |= table[edges.searchsorted(X[:, column])]
        # The lowest bit that is not set, which is the only leaf left.
        leaves = np.bitwise_count(ruled_out & ~(ruled_out + 1)).T
        return self._values.take(leaves + 16 * np.arange(len(leaves))[:, None])


def _stacked(members: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {key: np.array([one[key] for one in members]) for key in members[0]}


def _trees(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int | None
) -> dict[str, np.ndarray]:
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
) -> dict[str, np.ndarray]:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (HIDDEN, HIDDEN),
        alpha=penalty,
        max_iter=80,
        learning_rate_init=0.005,
        batch_size=min(len(X), 192),
        random_state=seed,
    )
    layers = map(np.vstack, fit_perceptron(network, X, y, weights))
    return {f"layer{index}": one.astype(np.float32) for index, one in enumerate(layers)}
