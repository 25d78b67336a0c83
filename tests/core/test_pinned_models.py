"""The first release's models keep their answers, whatever becomes of the steps."""

from pathlib import Path

import astropy.units as u
import pytest
from scipy.special import logit

from astrosift import classify
from astrosift.datasets import SimulatedGiant, make_nebula_picture

FORMAT_1 = Path(__file__).parent / "stored/format1"

# State, νmax and days of a simulated star, and its p_HeB.
GIANTS = {
    ("HeB", 35, 1470): 0.9992472281,
    ("RGB", 36, 1470): 0.0001443971,
    ("HeB", 75, 365): 0.9986946647,
    ("RGB", 110, 82): 0.0012649130,
    ("RGB", 45, 82): 0.0023859386,
    ("HeB", 32, 82): 0.9974561380,
    ("HeB", 48, 60): 0.9982746807,
}
# Kind, size and brightness of a simulated picture, and its p_PN.
PICTURES = {
    ("ring", 80, 3): 0.9999927385,
    ("elliptical", 50, 6): 0.9964491505,
    ("elliptical", 40, 1): 0.7953255490,
    ("galaxy", 160, 3): 0.0000535015,
    ("galaxy", 60, 5): 0.0002964635,
    ("hii", 240, 4): 0.0002809284,
}


def assert_same_odds(given, pinned):
    assert logit(given.filled(0.5)).tolist() == pytest.approx(logit(pinned), abs=0.02)


def test_red_giant():
    curves = [
        SimulatedGiant(state, numax=numax).light_curve(duration=days, seed=1)
        for state, numax, days in GIANTS
    ]
    results = classify(FORMAT_1 / "red-giant.model", curves, workers=1)
    assert_same_odds(results["p_HeB"], list(GIANTS.values()))


def test_nebula(backbone):
    pictures = [
        make_nebula_picture(kind, size=size * u.arcsec, brightness=brightness, seed=1)
        for kind, size, brightness in PICTURES
    ]
    results = classify(FORMAT_1 / "nebula.model", pictures, workers=1)
    assert_same_odds(results["p_PN"], list(PICTURES.values()))
