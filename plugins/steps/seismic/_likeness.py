"""Weigh a hump and its granulation together against what giants show.

One sector holds too few bins for a hump to prove itself. But in a giant the hump's height
and width, and the level and fall of the granulation, all follow from νmax. A model that
knows this has less freedom, and so the same data are stronger evidence for it.
"""

from typing import NamedTuple

import numpy as np

from ._cells import Cells
from ._envelope import REACH, Envelope
from ._fitting import maximise
from ._relations import granulation_frequencies, typical_height, typical_width

# How each parameter of an `Envelope` follows ln(νmax) and the star's own amplitude, then
# its offset from the relations and its scatter, in the Kepler giants of the training split.
_WITH_NUMAX = np.array([0, -2.18, -2.18, 0.97, 0.992, 0, -2.18, 1, 0.83])
_WITH_AMPLITUDE = np.array([0, 1, 1, 0, 0, 0, 1, 0, 0])
_OFFSET = np.array([0, 0.9, -0.2, 0.06, 0.02, 0, 0, 0, -0.1])
_SCATTER = np.array([1.5, 0.7, 0.18, 0.15, 0.06, 0.1, 0.25, 0, 0.13])
# The freedom of a smooth background that need not be a giant's.
_ANY_BACKGROUND = np.array([1.5, 1.5, 2.0, 0.4, 0.4, 0.4])
TESS_DILUTION = 0.85  # midway between Kepler's power and that in TESS's redder band
AMPLITUDE_SCATTER = 0.55
FILTERED = 2.5  # µHz; the missions' own detrending takes power from below


class Likeness(NamedTuple):
    """How much a spectrum looks like that of a giant."""

    envelope: Envelope
    """The fit that keeps to the giants' relations."""
    over_granulation: float
    """The log-odds of a hump against a giant's granulation alone."""
    over_background: float
    """The log-odds of a giant against any smooth background."""

    @property
    def odds(self) -> float:
        """The log-odds of a giant's hump against the better of these two."""
        return min(self.over_granulation, self.over_background)


def giant_parameters(numax: float, height: float, white_noise: float) -> np.ndarray:
    """Return the parameters of a typical giant's `Envelope`."""
    knees, width = granulation_frequencies(numax), typical_width(numax)
    values = [white_noise, height, height, *knees, 1, height, numax, width]
    return np.log(values) + _OFFSET


def giant_covariance(amplitude_scatter: float, numax_scatter: float) -> np.ndarray:
    """Return how giants scatter about `giant_parameters`."""
    shared = np.array(
        [amplitude_scatter * _WITH_AMPLITUDE, numax_scatter * _WITH_NUMAX]
    )
    return np.diag(_SCATTER**2) + shared.T @ shared


def without_hump(parameters: np.ndarray) -> np.ndarray:
    """Return granulation that stands in for a hump, from which to start a fit."""
    return (parameters + 0.2 * _WITH_NUMAX + _WITH_AMPLITUDE)[:6]


def weigh(cells: Cells, numax: float, scale: float | None) -> Likeness:
    """Fit a giant near ``numax``; ``scale`` turns power into ppm²/µHz, if anything does."""
    cells = cells.between(max(numax / REACH, min(FILTERED, numax / 2.2)), numax * REACH)
    peak, floor = cells.levels(numax)
    start = centre = giant_parameters(numax, peak - floor, 0.7 * floor)
    if scale:
        height = TESS_DILUTION * typical_height(numax) / scale
        centre = giant_parameters(numax, height, 0.7 * floor)
    covariance = giant_covariance(AMPLITUDE_SCATTER if scale else 1.5, 0.35)

    best = maximise(cells, start, centre, covariance)
    humpless = without_hump(best.parameters)
    granulation = maximise(cells, humpless, centre[:6], covariance[:6, :6])
    smooth = maximise(
        cells, granulation.parameters, start[:6], np.diag(_ANY_BACKGROUND**2)
    )
    misfit = 2 * best.cost / cells.frequency.size
    envelope = Envelope(
        best.parameters,
        np.linalg.inv(best.curvature) * max(misfit, 1),
        smooth.cost - best.cost,
        misfit,
    )
    return Likeness(
        envelope, best.evidence - granulation.evidence, best.evidence - smooth.evidence
    )
