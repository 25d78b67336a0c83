"""Simulated giants for ``astrosift demo``."""

import numpy as np

from astrosift import Source
from astrosift.datasets import SimulatedGiant

STARS = [
    ("red clump, 4 years", "HeB", 35, 1470),
    ("giant branch, 4 years", "RGB", 36, 1470),
    ("secondary clump, 1 year", "HeB", 75, 365),
    ("giant branch, 82 days", "RGB", 110, 82),
]


def simulated_giants(rng: np.random.Generator) -> list[Source]:
    """Return the light curves of a few simulated giants, with their true states."""
    return [
        Source(
            f"Simulated {name}",
            label=state,
            data=SimulatedGiant(state, numax=numax).light_curve(
                duration=days, seed=rng
            ),
        )
        for name, state, numax, days in STARS
    ]
