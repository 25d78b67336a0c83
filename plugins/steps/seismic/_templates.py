"""The mean patterns of RGB stars and of clump stars, and how common each Δν and ε is.

The numbers describe the Kepler giants of the training split, folded on their published
radial modes. Arrays hold the RGB template first.
"""

import numpy as np

HARMONICS = np.arange(1, 21)

# Each ridge is a Lorentzian. Its position and half-width, in orders, and its height are
# tabulated at these values of Δν, in µHz.
_DNU = np.array([1.2, 3, 5, 10, 16])
_BRANCH = {
    0: (0, [0.034, 0.028, 0.022, 0.017, 0.015], [0.8, 0.9, 1.1, 1.4, 1.45]),
    1: (
        [0.57, 0.54, 0.53, 0.52, 0.515],
        [0.045, 0.038, 0.038, 0.05, 0.06],
        [0.6, 0.8, 0.87, 0.55, 0.4],
    ),
    2: (
        [-0.15, -0.143, -0.135, -0.13, -0.127],
        [0.037, 0.031, 0.025, 0.02, 0.018],
        [0.45, 0.65, 0.85, 0.9, 0.85],
    ),
    3: (0.21, 0.025, [0, 0.07, 0.1, 0.15, 0.17]),
}
_CLUMP = {
    0: (0, 0.031, [0.6, 0.65, 0.75, 0.75, 0.75]),
    1: ([0.56, 0.56, 0.535, 0.52, 0.52], 0.1, 0.33),
    2: ([-0.155, -0.155, -0.145, -0.11, -0.11], 0.04, 0.42),
    3: (0.21, 0.025, 0),
}
_RIDGES = np.array(
    [
        [np.broadcast_arrays(_DNU, *ridge)[1:] for ridge in by_degree.values()]
        for by_degree in (_BRANCH, _CLUMP)
    ]
)


def templates(dnu: float) -> np.ndarray:
    """Return the harmonics of each template."""
    shares = [np.interp(np.log(dnu), np.log(_DNU), row) for row in np.eye(_DNU.size)]
    position, width, height = (_RIDGES @ shares).transpose(2, 0, 1)[..., None]
    decay = np.exp(-2 * np.pi * HARMONICS * (1.1 * width + 1j * position))
    return np.sum(np.pi * width * height * decay, axis=1)


def prior(numax: float, dnu: np.ndarray, epsilon_offset: np.ndarray) -> np.ndarray:
    """Return the probability of each template, Δν and offset from `typical_epsilon`."""
    x, dnu = np.log(numax / 50), dnu[:, None]
    branch = np.log(dnu) - (1.646 + 0.765 * x)
    clump = np.log(dnu) - (1.601 + 0.589 * x + 0.126 * min(x**2, 0.6))
    density = np.array(
        [
            _bell(branch, 0.042 * (1 + 2 / numax**0.7))
            * _bell(epsilon_offset, 0.04 * (1 + 2 / dnu)),
            _bell(clump, 0.038) * _bell(epsilon_offset + 0.1, 0.08),
        ]
    )
    share = np.interp(numax, [18, 30, 40, 55, 100, 130], [0, 0.8, 0.7, 0.15, 0.1, 0])
    return density * ([1 - share, share] / density.sum(axis=(1, 2)))[:, None, None]


def epsilon_prior(dnu: np.ndarray, epsilon_offset: np.ndarray) -> np.ndarray:
    """Return a wide prior on the offset from `typical_epsilon`, with every Δν alike."""
    branch = _bell(epsilon_offset, 0.05 * (1 + 2 / dnu[:, None]))
    clump = _bell(epsilon_offset + 0.12, 0.11)
    return np.array([branch / branch.sum(), clump / clump.sum()])


def _bell(x: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """Return Student's t, whose tails leave room for odd stars."""
    return 1 / np.square(np.square(1 + (x / width) ** 2 / 7))
