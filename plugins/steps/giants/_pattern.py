"""Describe a giant's modes in a way that needs no exact Δν and suits any length."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import astropy.units as u
import numpy as np

from astrosift import ArrayResource, OutOfRangeError, SpectrumResource, Step

from ._spectrum import DAY, average, between, measured, numax_and_dnu

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRIALS = np.linspace(-2.5, 2.5, 15)  # the trial values of Δν, in standard deviations
PHASES = np.linspace(0, 1, 49)
ORDERS = np.arange(-3, 4)
PERIOD_SPACINGS = np.geomspace(450, 40, 25) * 1e-6  # in 1/µHz, like the lags
LAGS = np.geomspace(2, 150, 13) * DAY
SAMPLES = 1024

HIGHEST_PEAK = 300  # over the background; a stray spike must not rule a fold
NOISE_LEVEL = 0.596  # the mean of ln(1 + power) for noise
# No stated error covers the change of the spacing from one order to the next.
LEAST_SPREAD = 0.008


@dataclass(frozen=True, kw_only=True)
class ModePattern(Step):
    """Fold a spectrum at every plausible Δν, and measure its fine structure.

    An error of 1% in Δν moves a clump star's ε by 0.09, half the distance between the
    classes. So the spectrum is folded at 15 trial values that span the uncertainty of
    Δν, and `PatternNetwork` judges them together. The step needs a spectrum divided by
    its background, and ``numax``, ``dnu``, their errors and ``duration`` in ``meta``.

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
    """

    takes = SpectrumResource

    def apply(self, resource: SpectrumResource) -> ArrayResource:
        numax, dnu = numax_and_dnu(resource)
        days = measured(resource, "duration", u.day)
        resolution = 1 / (days * DAY)
        frequency, power = between(resource, numax - 5 * dnu, numax + 5 * dnu)
        if not np.all(power >= 0):
            raise OutOfRangeError("the power around νmax is negative or NaN")
        power = np.minimum(power, HIGHEST_PEAK)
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

        by_order = average(frequency, excess, numax + dnu * np.arange(-3.5, 4))
        window = np.exp(-0.5 * ((frequency - numax) / (2 * dnu)) ** 2)
        ripple = window * (level - np.average(level, weights=window))
        ends = max(numax - 3.5 * dnu, 0.4 * numax), numax + 3.5 * dnu
        texture = [
            _logarithm(by_order),
            _ripples_in_frequency(frequency, ripple, ends, resolution),
            _ripples_in_period(frequency, ripple, ends, resolution / numax**2),
        ]
        arrays = {
            "folds": _folds(frequency, excess, level, numax, spacings),
            "trials": np.stack(trials, axis=1),
            "texture": np.concatenate(texture),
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


def _logarithm(excess: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(excess, -0.9))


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
        _logarithm(fold(average(frequency, excess, edges), 0, 1.4)),
        *(2 * fold(levels, centre, 0.8) for centre in (-1.5, 0, 1.5)),
    ]
    return np.stack(channels, axis=-1)


def _ripples_in_frequency(
    frequency: np.ndarray,
    ripple: np.ndarray,
    ends: tuple[float, float],
    resolution: float,
) -> np.ndarray:
    edges, step = np.linspace(*ends, SAMPLES + 1, retstep=True)
    strength = _band_power(average(frequency, ripple, edges), step, LAGS) / resolution
    resolved = LAGS[1:] < 0.5 / max(resolution, step)
    return np.log(3 * strength + 0.05) * resolved


def _ripples_in_period(
    frequency: np.ndarray,
    ripple: np.ndarray,
    ends: tuple[float, float],
    resolution: float,
) -> np.ndarray:
    periods, step = np.linspace(1 / ends[0], 1 / ends[1], SAMPLES + 1, retstep=True)
    samples = average(frequency, ripple, 1 / periods)
    strength = _band_power(samples, -step, 1 / PERIOD_SPACINGS)
    strength /= np.mean(samples**2) * -step + np.finfo(float).tiny
    resolved = PERIOD_SPACINGS[1:] > max(1.5 * resolution, -2 * step)
    return np.log(strength + 0.05) * resolved


def _band_power(samples: np.ndarray, step: float, bands: np.ndarray) -> np.ndarray:
    """Return the mean power density of evenly spaced samples in each band."""
    density = np.abs(np.fft.rfft(samples, 2 * SAMPLES)) ** 2 * step / SAMPLES
    return average(np.fft.rfftfreq(2 * SAMPLES, step), density, bands)
