"""What makes the networks' input, which users import beside the networks."""

from ...steps.pictures import (
    Plates,
    Reorient,
    RequireDSS2,
    Restretch,
    Rings,
    Substitute,
)
from ...surveys.catalogs import SizeAndLatitude

__all__ = [
    "Plates",
    "Reorient",
    "RequireDSS2",
    "Restretch",
    "Rings",
    "SizeAndLatitude",
    "Substitute",
]
