"""The Sun, and what is typical of a red giant with a given νmax. Frequencies are in µHz."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Frequency = TypeVar("Frequency", float, np.ndarray)

DAY = 0.0864  # in megaseconds, so that 1 / (days * DAY) is in µHz
SHORT_SERIES = 200  # days; below this, steps of 1/span lose detail that a fold can use
LOWEST_NUMAX, HIGHEST_NUMAX = 3.0, 300.0
CURVATURE = 0.038  # of the ridges in the échelle diagram (Mosser et al. 2013)


@dataclass(frozen=True, kw_only=True)
class Sun:
    """The solar values from which stars are scaled; by default, those of APOKASC-2.

    Parameters
    ----------
    numax, dnu : float, optional
        In µHz.
    teff : float, optional
        In K.
    logg : float, optional
        The decimal logarithm of the surface gravity in cm/s².

    Examples
    --------
    >>> Sun(numax=3090).dnu
    135.146
    """

    numax: float = 3076.0
    dnu: float = 135.146
    teff: float = 5772.0
    logg: float = 4.438


def typical_dnu(numax: Frequency) -> Frequency:
    """Return Δν, by the relation of Yu et al. (2018).

    Parameters
    ----------
    numax : float or `numpy.ndarray`
        νmax, in µHz.

    Examples
    --------
    >>> round(typical_dnu(50.0), 1)
    5.3
    """
    return 0.267 * numax**0.764


def typical_epsilon(dnu: np.ndarray | float) -> np.ndarray:
    """Return ε on the red-giant branch.

    Parameters
    ----------
    dnu : float or `numpy.ndarray`
        Δν, in µHz.

    Examples
    --------
    >>> print(typical_epsilon(4.0).round(2))
    1.0
    """
    return 0.64 + 0.26 * np.log(dnu)


def typical_width(numax: Frequency) -> Frequency:
    """Return the standard deviation of the oscillation envelope.

    Parameters
    ----------
    numax : float or `numpy.ndarray`
        νmax, in µHz.

    Examples
    --------
    >>> typical_width(50.0)
    7.7
    """
    return 7.7 * (numax / 50) ** 0.83


def typical_height(numax: Frequency) -> Frequency:
    """Return the envelope's height above the background, in ppm²/µHz.

    Parameters
    ----------
    numax : float or `numpy.ndarray`
        νmax, in µHz.

    Examples
    --------
    >>> typical_height(50.0)
    2100.0
    """
    return 2100 * (numax / 50) ** -2.18
