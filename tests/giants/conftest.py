import astropy.units as u
import numpy as np
import pytest

from astrosift import Source, classify
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.seismic import MeasureOscillations, RemoveBackground


@pytest.fixture(scope="session")
def measure():
    return lambda spectrum: MeasureOscillations()(RemoveBackground()(spectrum))


@pytest.fixture(scope="session")
def clump_star(measure):
    """A simulated four-year spectrum, divided by its background and measured."""
    return measure(SimulatedGiant("HeB", numax=35).spectrum(seed=0))


@pytest.fixture(scope="session")
def measured_stars(measure):
    """Simulated spectra of both states at like νmax, and their states."""
    states = np.array(["RGB", "HeB"] * 16)
    spectra = [
        SimulatedGiant(state, numax=33 + seed / 3).spectrum(duration=400, seed=seed)
        for seed, state in enumerate(states)
    ]
    return list(map(measure, spectra)), states


@pytest.fixture(scope="session")
def red_giant():
    """Classify data in memory with the shipped model."""

    def run(*data, **given):
        meta = {name: value * u.uHz for name, value in given.items()}
        sources = [Source(f"{i}", data=one, meta=meta) for i, one in enumerate(data)]
        return classify("red-giant", sources, workers=1)

    return run
