import pytest

from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.seismic import MeasureOscillations


@pytest.fixture(scope="session")
def observe():
    """Simulate a giant, and return it with its measured spectrum."""

    def observe(state, *, days=1470, seed=0, **properties):
        star = SimulatedGiant(state, **properties)
        return star, MeasureOscillations()(star.spectrum(duration=days, seed=seed))

    return observe
