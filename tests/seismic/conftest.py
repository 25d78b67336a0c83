from functools import reduce

import pytest

from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps import seismic


@pytest.fixture(scope="session")
def measure():
    """Take a light curve or a spectrum through every seismic step."""
    steps = [
        seismic.CleanLightCurve(),
        seismic.PowerSpectrum(),
        seismic.RemoveBackground(),
        seismic.MeasureOscillations(),
    ]

    def advance(data, step):
        return step(data) if isinstance(data, step.takes) else data

    return lambda resource: reduce(advance, steps, resource)


@pytest.fixture(scope="session")
def giant():
    return SimulatedGiant("RGB", numax=60)


@pytest.fixture(scope="session")
def giant_curve(giant):
    return giant.light_curve(duration=365, seed=1)


@pytest.fixture(scope="session")
def giant_spectrum(giant):
    return giant.spectrum(duration=365, seed=1)
