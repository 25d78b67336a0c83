"""Simulated candidates for ``astrosift demo``, and a real one for ``astrosift check``."""

import astropy.units as u
import numpy as np

from astrosift import KnownAnswer, Source, classify
from astrosift.datasets import make_nebula_image, make_nebula_picture

PICTURES = [
    ("ring nebula", "PN", "ring", 80, 3),
    ("elliptical nebula", "PN", "elliptical", 50, 6),
    ("bipolar nebula", "PN", "bipolar", 140, 15),
    ("galaxy", "mimic", "galaxy", 160, 3),
    ("H II region", "mimic", "hii", 120, 4),
    ("starlike nebula", "PN", "round", 6, 20),
    ("field star", "mimic", "star", 6, 20),
    ("compact H II region", "mimic", "hii", 6, 20),
]
# Invented catalogue rows, with colours that are usual for each kind.
GLOWING = {"Gmag": 17.9, "BPmag": 17.0, "RPmag": 16.4}
FIELD_STAR = {
    "Gmag": 18.2,
    "BPmag": 19.05,
    "RPmag": 17.3,
    "Plx": 1.1,
    "PM": 9.0,
    "RUWE": 1.0,
}
DUSTY = {"msx8_jy": 9.0, "msx12_jy": 15.0, "msx14_jy": 14.0, "msx21_jy": 60.0}
REDDENED = {"Jmag": 16.5, "Hmag": 14.0, "Kmag": 12.0}
ROWS = {
    "starlike nebula": GLOWING,
    "field star": FIELD_STAR,
    "compact H II region": DUSTY | REDDENED,
}


def demo_sources(rng: np.random.Generator) -> list[Source]:
    """Return pictures, catalogue rows, and a linear image that can only be measured."""
    pictures = [
        Source(
            f"simulated {name}",
            label=label,
            data=make_nebula_picture(
                kind, size=size * u.arcsec, brightness=brightness, seed=rng
            ),
            meta=ROWS.get(name, {}),
        )
        for name, label, kind, size, brightness in PICTURES
    ]
    linear = make_nebula_image("ring", bands=["r", "Ha"], size=40 * u.arcsec, seed=rng)
    return [*pictures, Source("simulated Hα image", label="PN", data=linear)]


def known_answers() -> list[KnownAnswer]:
    """Return a nebula whose picture the model must fetch, accept and call a nebula."""

    def ask() -> dict[str, str]:
        (row,) = classify("nebula", ["NGC 6781"], workers=1)
        has_picture = "picture" in row["views"].split()
        return {"label": row["label"] or row["reason"], "picture": str(has_picture)}

    return [KnownAnswer("NGC 6781", ask, {"label": "PN", "picture": "True"})]
