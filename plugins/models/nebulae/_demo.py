"""Simulated pictures for ``astrosift demo``."""

import astropy.units as u
import numpy as np

from astrosift import Source
from astrosift.datasets import make_nebula_picture


def demo_sources(rng: np.random.Generator) -> list[Source]:
    """Return three planetary nebulae, two mimics, and a nebula too small to judge."""
    return [
        Source(
            f"simulated {name}",
            label=label,
            data=make_nebula_picture(
                kind, size=size * u.arcsec, brightness=brightness, seed=rng
            ),
        )
        for name, label, kind, size, brightness in [
            ("ring nebula", "PN", "ring", 80, 3),
            ("elliptical nebula", "PN", "elliptical", 50, 6),
            ("bipolar nebula", "PN", "bipolar", 140, 15),
            ("galaxy", "mimic", "galaxy", 160, 3),
            ("H II region", "mimic", "hii", 120, 4),
            ("starlike nebula", "PN", "round", 6, 20),
        ]
    ]
