"""What makes the networks' input, which users import beside the networks."""

from ...steps.giants import (
    FoldSpectrum,
    ModePattern,
    PerturbMeasurements,
    ShortenSeries,
)

__all__ = [
    "FoldSpectrum",
    "ModePattern",
    "PerturbMeasurements",
    "ShortenSeries",
]
