"""Simulated giants for ``astrosift demo``."""

import numpy as np

from astrosift import Source
from astrosift.datasets import SimulatedGiant

# Name, state, νmax, days, and a temperature that suits such a star of solar metallicity.
STARS = [
    ("red clump, 4 years", "HeB", 35, 1470, 4790),
    ("giant branch, 4 years", "RGB", 60, 1470, 4690),
    ("secondary clump, 1 year", "HeB", 75, 365, 5030),
    ("giant branch, 82 days", "RGB", 110, 82, 4820),
    ("red clump, 27 days", "HeB", 38, 27, 4820),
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
            meta={"teff": teff, "teff_err": 50, "feh": 0.0, "feh_err": 0.05},
        )
        for name, state, numax, days, teff in STARS
    ]
