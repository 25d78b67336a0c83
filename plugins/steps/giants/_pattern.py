"""Describe a giant's modes in a way that needs no exact Δν and suits any length."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from astrosift import ArrayResource, SpectrumResource, Step

from ..seismic import DAY
from ._spectrum import average, days_observed, measured, near_numax, numax_and_dnu
from ._texture import NOISE_LEVEL, logarithm, texture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRIALS = np.linspace(-2.5, 2.5, 15)  # the trial values of Δν, in standard deviations
PHASES = np.linspace(0, 1, 49)
ORDERS = np.arange(-3, 4)
# No stated error covers the change of the spacing from one order to the next.
LEAST_SPREAD = 0.008


@dataclass(frozen=True, kw_only=True)
class ModePattern(Step):
    """Fold a spectrum at every plausible Δν, and measure its fine structure.

    An error of 1% in Δν moves a clump star's ε by 0.09, half the distance between the
    classes. So the spectrum is folded at 15 trial values that span the uncertainty of
    Δν, and `PatternNetwork` judges them together. The step needs a spectrum divided by
    its background, and ``numax``, ``dnu`` and their errors in ``meta``.

    The result holds these arrays:

    ``folds``, shape (15, 48, 4)
        For each trial and phase, the logarithm of the mean power, then the mean
        logarithm in the orders below, at and above νmax.
    ``trials``, shape (15, 6)
        Each trial's Δν, its ratio to νmax**0.75 and its distance from the measured
        value; the duration; the uncertainties of Δν and νmax. All are scaled.
    ``texture``, shape (43,)
        The power in each of 7 orders; the spectrum's own spectrum in 12 bands, which
        shows mode widths; and the same against period in 24, which shows period spacings.
    ``dnu``, ``duration``
        The measured Δν in µHz, and the length of the series in days.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(duration=365, seed=1))
    >>> ModePattern()(star).arrays()["folds"].shape
    (15, 48, 4)
    """

    takes = SpectrumResource

    def apply(self, resource: SpectrumResource) -> ArrayResource:
        numax, dnu = numax_and_dnu(resource)
        days = days_observed(resource)
        resolution = 1 / (days * DAY)
        frequency, power = near_numax(resource, numax, dnu)
        # Both are zero for noise, which is what lies beyond the spectrum's ends.
        excess, level = power - 1, np.log1p(power) - NOISE_LEVEL

        errors = measured(resource, "dnu_err") / dnu, 0.15 * resolution / dnu
        spread = min(float(np.linalg.norm([*errors, LEAST_SPREAD])), 0.08)
        spacings = dnu * np.exp(spread * TRIALS)
        numax_spread = np.hypot(measured(resource, "numax_err") / numax, 0.005)
        trials = np.broadcast_arrays(
            2 * np.log(spacings / 5),
            12 * np.log(numax**0.75 / spacings / 3.6),
            TRIALS / 2,
            np.log(days / 200) / 1.5,
            2 * np.log(spread / 0.015),
            np.log(numax_spread / 0.03),
        )

        arrays = {
            "folds": _folds(frequency, excess, level, numax, spacings),
            "trials": np.stack(trials, axis=1),
            "texture": texture(frequency, power, numax, dnu, days),
            "dnu": dnu,
            "duration": days,
        }
        return TrialFolds(arrays, **resource.context)


class TrialFolds(ArrayResource):
    """The arrays of `ModePattern`, drawn as a fold for each trial Δν."""

    def draw(self, ax: Axes) -> None:
        ax.imshow(
            self.data["folds"][..., 0],
            origin="lower",
            aspect="auto",
            cmap="gray_r",
            extent=(0, 1, TRIALS[0], TRIALS[-1]),
        )
        ax.set(xlabel="(ν mod Δν) / Δν", ylabel="Trial Δν (standard deviations)")


def _folds(
    frequency: np.ndarray,
    excess: np.ndarray,
    level: np.ndarray,
    numax: float,
    spacings: np.ndarray,
) -> np.ndarray:
    dnu = spacings[:, None, None]
    orders = np.floor(numax / dnu) + ORDERS[:, None]
    edges = dnu * (orders + PHASES)
    offset = (orders + PHASES[1:] - numax / dnu).astype(np.float32)

    def fold(echelle: np.ndarray, centre: float, width: float) -> np.ndarray:
        weight = np.exp(-0.5 * ((offset - centre) / width) ** 2)
        return (echelle * weight).sum(axis=1) / weight.sum(axis=1)

    levels = average(frequency, level, edges)
    channels = [
        logarithm(fold(average(frequency, excess, edges), 0, 1.4)),
        *(2 * fold(levels, centre, 0.8) for centre in (-1.5, 0, 1.5)),
    ]
    return np.stack(channels, axis=-1)
