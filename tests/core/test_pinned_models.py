"""Trained models keep their answers and their refusals, whatever becomes of the code.

A pin is the probability of the last class, or the cause for which there is none.
"""

from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from scipy.special import logit

from astrosift import Source, classify
from astrosift.datasets import SimulatedGiant, make_nebula_picture

FORMAT_1 = Path(__file__).parent / "stored/format1"

# State, νmax and days of a simulated star.
FORMAT_1_GIANTS = {
    ("HeB", 35, 1470): 0.9992472281,
    ("RGB", 36, 1470): 0.0001443971,
    ("HeB", 75, 365): 0.9986946647,
    ("RGB", 110, 82): 0.0012649130,
    ("RGB", 45, 82): 0.0023859386,
    ("HeB", 32, 82): 0.9974561380,
    ("HeB", 48, 60): 0.9982746807,
    ("RGB", 28, 40): 0.041465,
    ("HeB", 75, 40): 0.967992,
    ("RGB", 60, 27): 0.034048,
    ("RGB", 45, 27): "undecided",
    ("HeB", 35, 27): "no_dnu",
    ("RGB", 45, 5): "too_short",
}
GIANTS = {
    ("HeB", 35, 1470): 0.998282,
    ("RGB", 36, 1470): 0.001501,
    ("HeB", 32, 82): 0.983032,
    ("RGB", 28, 40): 0.033701,
    ("HeB", 75, 40): 0.980978,
    ("RGB", 45, 27): 0.089606,
    ("HeB", 48, 27): 0.908909,
    ("HeB", 35, 27): "prior_only",
    ("RGB", 36, 27): "undecided",
    ("HeB", 60, 27): "undecided",
    ("RGB", 45, 5): "too_short",
}
# Kind, size and brightness of a simulated picture.
FORMAT_1_PICTURES = {
    ("ring", 80, 3): 0.9999927385,
    ("elliptical", 50, 6): 0.9964491505,
    ("elliptical", 40, 1): 0.7953255490,
    ("galaxy", 160, 3): 0.0000535015,
    ("galaxy", 60, 5): 0.0002964635,
    ("hii", 240, 4): 0.0002809284,
}
PICTURES = {
    ("elliptical", 40, 1): 0.957226,
    ("bipolar", 60, 2): 0.964919,
    ("galaxy", 160, 3): 0.000191,
    ("elliptical", 30, 1): "starlike",
    ("star", 6, 20): "starlike",
    ("ring", 60, 0.05): "not_seen",
}

GLOWING = {"Gmag": 17.9, "BPmag": 17.0, "RPmag": 16.4}
DOUBTFUL = {"Gmag": 18.5, "BPmag": 18.9, "RPmag": 17.5}
STAR = {"Gmag": 18.2, "BPmag": 19.05, "RPmag": 17.3, "Plx": 1.1, "PM": 9.0, "RUWE": 1.0}
DUSTY = {"msx8_jy": 9.0, "msx12_jy": 15.0, "msx14_jy": 14.0, "msx21_jy": 60.0}
REDDENED = {"Jmag": 16.5, "Hmag": 14.0, "Kmag": 12.0}
# An invented catalogue row and its size.
ROWS = [
    (GLOWING, None, 0.941685),
    (GLOWING, 40, 0.941685),
    (STAR, None, 0.195334),
    (STAR, 40, "cannot_rule_out"),
    (DOUBTFUL, None, 0.337117),
    (DOUBTFUL | {"Plx": 0.3, "PM": 5.0, "RUWE": 1.1}, None, 0.449047),
    ({"Gmag": 20.8, "BPmag": np.nan, "RPmag": np.nan}, None, "no_colours"),
    ({"Gmag": 3, "BPmag": 19, "RPmag": 9}, None, "unfamiliar"),
    (DUSTY, None, 0.106653),
    (DUSTY | REDDENED, None, 0.038005),
    (GLOWING | DUSTY | REDDENED, None, 0.038005),
    ({band: flux / 100 for band, flux in DUSTY.items()}, None, "too_faint"),
]


def assert_pinned(model, inputs, column, pins):
    results = classify(model, inputs, offline=True, workers=1)
    given = [row["cause"] or logit(row[column]) for row in results]
    assert given == [
        pin if isinstance(pin, str) else pytest.approx(logit(pin), abs=0.02)
        for pin in pins
    ]


@pytest.mark.parametrize(
    ("model", "pins"),
    [(FORMAT_1 / "red-giant.model", FORMAT_1_GIANTS), ("red-giant", GIANTS)],
)
def test_red_giant(model, pins):
    curves = [
        SimulatedGiant(state, numax=numax).light_curve(duration=days, seed=1)
        for state, numax, days in pins
    ]
    assert_pinned(model, curves, "p_HeB", pins.values())


def pictures(pins):
    return [
        make_nebula_picture(kind, size=size * u.arcsec, brightness=brightness, seed=1)
        for kind, size, brightness in pins
    ]


def test_nebula_of_format_1(backbone):
    pins = FORMAT_1_PICTURES
    assert_pinned(FORMAT_1 / "nebula.model", pictures(pins), "p_PN", pins.values())


def test_nebula_pictures():
    assert_pinned("nebula", pictures(PICTURES), "p_PN", PICTURES.values())


def test_nebula_catalogue_rows():
    sources = [
        Source("candidate", meta=row, size=size and size * u.arcsec)
        for row, size, _ in ROWS
    ]
    assert_pinned("nebula", sources, "p_PN", [pin for *_, pin in ROWS])
