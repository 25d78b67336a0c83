"""How far a giant's Δν falls short of what its mean density alone would give.

Each correction is a least-squares fit to the factors of APOKASC-2 (Pinsonneault et al.
2018), for stars of the training split. ``benchmarks/stellar_correction.py`` repeats it.
"""

from typing import NamedTuple

import numpy as np

UNITS = {"νmax": " µHz", "uncorrected mass": " M☉", "temperature": " K", "[Fe/H]": ""}


class Correction(NamedTuple):
    """One class's correction, the scatter about it, and the ranges that it was fitted in.

    Its methods take νmax, the uncorrected mass, the temperature and [Fe/H].
    """

    coefficients: tuple[float, ...]
    scatter: float
    ranges: tuple[tuple[float, float], ...]

    def factor(self, numax: float, mass: float, teff: float, feh: float) -> float:
        """Return the factor that makes the measured Δν scale with density."""
        x, m = np.log(numax / 50), np.log(mass / 1.5)
        terms = 1, x, m, x * x, x * m, m * m, (teff - 4750) / 500, feh
        return float(np.dot(self.coefficients, terms))

    def objection(self, *values: float) -> str:
        """Say which value lies outside the fitted ranges, if one does."""
        for name, value, (low, high) in zip(UNITS, values, self.ranges, strict=True):
            if not low <= value <= high:
                return (
                    f"its {name} is {value:.4g}, outside {low} to {high}{UNITS[name]}"
                )
        return ""


CORRECTIONS = {
    "RGB": Correction(
        (1.0343, -0.0058, -0.0131, -0.0033, -0.0004, -0.0542, -0.0089, -0.0026),
        scatter=0.0024,
        ranges=((3, 260), (0.7, 3.1), (3900, 5300), (-2.4, 0.6)),
    ),
    "HeB": Correction(
        (0.9955, -0.0181, 0.0215, 0.0089, 0.0115, -0.0105, -0.0010, 0.0104),
        scatter=0.0049,
        ranges=((19, 120), (0.6, 3.4), (4400, 5300), (-1.0, 0.6)),
    ),
}
