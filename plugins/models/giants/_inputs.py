"""What makes the networks' input, which users import beside the networks."""

from ...steps.giants import (
    FoldSpectrum,
    ModePattern,
    ModeScan,
    ObserveAgain,
    PerturbMeasurements,
    ShortenSeries,
)

__all__ = [
    "FoldSpectrum",
    "ModePattern",
    "ModeScan",
    "ObserveAgain",
    "PerturbMeasurements",
    "ShortenSeries",
]
