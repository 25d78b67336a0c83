"""The fitted pattern of a star's dipole mixed modes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import astropy.units as u
import numpy as np

from ._dipoles import Dipoles
from ._refine import Refined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DATA, MODEL = "0.15", "#d55e00"
LOWEST_PEAK, MOST_PEAKS = 5, 250  # that the échelle shows


@dataclass(frozen=True, eq=False, repr=False)
class MixedModes:
    """The pattern of a giant's dipole mixed modes, left by `MeasurePeriodSpacing`.

    Attributes
    ----------
    snr : float
        The signal-to-noise ratio of the pattern. Noise alone reaches about 3.5.
    probability : float
        The probability of this spacing among all that were tried.
    trials : `~astropy.units.Quantity`
        The period spacings that were tried.
    log_odds : `numpy.ndarray`
        The natural logarithm of each one's odds against the best.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.stellar import MeasurePeriodSpacing, MixedModes
    >>> spectrum = SimulatedGiant("RGB", period_spacing=70).spectrum(seed=1)
    >>> modes = MeasurePeriodSpacing()(spectrum).result(MixedModes)
    >>> print(modes.state, modes.period_spacing.round())
    RGB 70.0 s
    """

    title: ClassVar = "Stretched-period échelle"

    _dipoles: Dipoles
    _fit: Refined
    snr: float
    probability: float
    trials: u.Quantity
    log_odds: np.ndarray

    @property
    def period_spacing(self) -> u.Quantity:
        """The asymptotic period spacing, ΔΠ₁."""
        return self._fit.comb.spacing * u.s

    @property
    def period_spacing_err(self) -> u.Quantity:
        """The standard error of `period_spacing`."""
        return self._fit.spacing_err * u.s

    @property
    def coupling(self) -> float:
        """The coupling factor q between the star's core and its envelope."""
        return self._fit.comb.coupling

    @property
    def coupling_err(self) -> float:
        """The standard error of `coupling`."""
        return self._fit.coupling_err

    @property
    def state(self) -> str:
        """The class that has such a spacing: ``"RGB"`` or ``"HeB"``."""
        return self._fit.comb.family.state

    @property
    def visibility(self) -> float:
        """The power of the dipole modes, relative to that of a normal giant."""
        return self._dipoles.visibility

    def draw(self, ax: Axes) -> None:
        """Draw the stretched-period échelle diagram on plain matplotlib axes.

        Peaks lie on a vertical ridge if the spacing is right. Rotation splits that
        into two or three curved ridges.
        """
        dipoles, comb = self._dipoles, self._fit.comb
        ratio, frequency = dipoles.ratio, 1e6 / dipoles.period
        is_peak = (ratio > np.roll(ratio, 1)) & (ratio > np.roll(ratio, -1))
        peaks = np.flatnonzero(is_peak & (ratio > LOWEST_PEAK))
        peaks = peaks[np.argsort(-ratio[peaks])[:MOST_PEAKS]]
        sizes = 45 * np.minimum(ratio[peaks] / np.percentile(ratio, 99.8), 1)
        place = _centred(dipoles.cycles(comb)[peaks]) * comb.spacing
        ax.scatter(place, frequency[peaks], sizes, DATA, alpha=0.7, lw=0)

        shown = np.linspace(frequency[0], frequency[-1], 300)
        split = np.interp(shown, frequency, dipoles.split(comb))
        for order in (-1, 0, 1) if comb.weight < 1 else (0,):
            if order or comb.weight > 0.2:
                ridge = _centred(order * split)
                ridge[np.abs(np.diff(ridge, prepend=ridge[0])) > 0.5] = np.nan
                ax.plot(ridge * comb.spacing, shown, c=MODEL, lw=0.8, zorder=0)
        ax.set(
            xlim=(-comb.spacing / 2, comb.spacing / 2),
            xlabel=f"Stretched period mod {comb.spacing:.1f} s",
            ylabel="Frequency (µHz)",
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the stretched-period échelle, on ``ax`` or in a new figure."""
        ax = ax or _new_axes()
        self.draw(ax)
        return ax

    def plot_search(self, ax: Axes | None = None) -> Axes:
        """Plot the odds of every spacing, on ``ax`` or in a new figure.

        The peaks on either side of the highest are its aliases.
        """
        ax = ax or _new_axes()
        ax.plot(self.trials.value, self.log_odds, c=DATA, lw=0.7)
        ax.axvline(self.period_spacing.value, c=MODEL, lw=0.8, zorder=0)
        ax.set(xscale="log", xlabel="Period spacing (s)", ylabel="Log-odds")
        ticks = [50, 70, 100, 150, 200, 300, 400]
        ax.set_xticks(ticks, map(str, ticks))
        ax.minorticks_off()
        return ax

    def __repr__(self) -> str:
        spacing, error = self.period_spacing.value, self.period_spacing_err.value
        return (
            f"<MixedModes: ΔΠ {spacing:.2f} ± {error:.2f} s, "
            f"q {self.coupling:.3f} ± {self.coupling_err:.3f}>"
        )


def _centred(cycles: np.ndarray) -> np.ndarray:
    return cycles - np.rint(cycles)


def _new_axes() -> Axes:
    import matplotlib.pyplot as plt

    return plt.figure(layout="constrained").add_subplot()
