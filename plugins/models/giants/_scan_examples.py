"""From the arrays of `ModeScan` to what `ScanNetwork`'s layers read and learn."""

import numpy as np

from astrosift import find_field

from ...steps.seismic import typical_dnu
from ._scan_layers import WARMTH_UNIT

# How far apart, in ln νmax and in ln Δν at one νmax, stars still count as alike.
ALIKE = 0.12, 0.015
RAREST = 0.04  # no star counts for more than the inverse of this
DNU_SCATTER = 0.008  # between ways of measuring it


def field(X: np.ndarray, name: str) -> np.ndarray:
    """Return one of the arrays, whichever view it comes from."""
    return X[find_field(X, name)]


def longest_of_each(X: np.ndarray, star: np.ndarray) -> np.ndarray:
    """Return the row of each star's longest series; of equals, the best measured."""
    order = np.lexsort((field(X, "numax_err"), -field(X, "duration").round(-1), star))
    return order[np.unique(star[order], return_index=True)[1]]


def network_inputs(X: np.ndarray) -> dict[str, np.ndarray]:
    """Return what the layers read, scaled to about 1."""
    numax, spacings = field(X, "numax")[:, None], field(X, "spacings")
    texture, usual = field(X, "texture"), typical_dnu(numax)
    star = np.column_stack(
        [
            2 * np.log(numax / 45),
            np.log(field(X, "duration") / 100) / 1.5,
            np.log(spacings[:, -1] / spacings[:, 0]) * 4 - 1,
            texture[:, -3] - 1,  # the height of the hump
        ]
    )
    per_trial = [
        12 * np.log(spacings / usual)[..., None],
        np.broadcast_to(star[:, None], (*spacings.shape, star.shape[1])),
    ]
    folds = np.concatenate([2 * field(X, "harmonics"), *per_trial], axis=2)
    # Where a star lies in νmax, Δν and ε. The last are NaN for a short series.
    spacing = 12 * np.log(field(X, "dnu")[:, None] / usual)
    place = np.column_stack([star[:, 0], spacing, 10 * field(X, "phases")])
    return {"folds": folds, "texture": texture, "star": star, "place": place}


def network_targets(
    X: np.ndarray, truth: np.ndarray, star: np.ndarray
) -> dict[str, np.ndarray]:
    """Return what the layers learn. A star's longest series gives its true νmax and Δν."""
    best = longest_of_each(X, star)
    numax, dnu = field(X, "numax")[best], field(X, "dnu")[best]
    miss = np.log(field(X, "spacings") / dnu[star, None]) / DNU_SCATTER
    warmth = field(X, "warmth")[:, None] / WARMTH_UNIT
    rarity = 1 / _commonness(numax, dnu, truth[best]).clip(RAREST)
    is_long = field(X, "duration") > 300
    targets = {
        "truth": np.eye(truth.max() + 1)[truth],
        "nearness": -np.nan_to_num(miss**2 / 2).clip(max=8),
        "warmth": np.nan_to_num(warmth[:, 0]),
        "has_warmth": np.isfinite(warmth),
        "weight": np.column_stack([np.ones(len(X)), rarity[star] / rarity.mean()]),
        # Short series make most of the loss, and would leave the long ones half learned.
        "repeats": 1 + is_long + 2 * (is_long & (best[star] == np.arange(len(X)))),
    }
    return {name: array.astype(np.float32) for name, array in targets.items()}


def _commonness(numax: np.ndarray, dnu: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return how common each star's class and Δν are, beside the commonest at its νmax."""
    from scipy.ndimage import gaussian_filter

    place = np.nan_to_num([np.log(numax), np.log(dnu / typical_dnu(numax))])
    cells = np.rint(4 * place / np.array(ALIKE)[:, None]).astype(int)
    cells -= cells.min(axis=1, keepdims=True)
    counts = np.zeros((truth.max() + 1, *cells.max(axis=1) + 1))
    np.add.at(counts, (truth, *cells), 1)
    density = gaussian_filter(counts, (0, 4, 4))
    return density[truth, *cells] / density.max(axis=(0, 2))[cells[0]]
