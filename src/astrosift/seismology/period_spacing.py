"""Measure the period spacing, or say why the data do not settle it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError

from .mixed_modes import Comb, Dipoles, Refined, Search, families, refine, search
from .modes import Orders, orders_of
from .oscillations import Oscillations
from .plots import MARK, MEAN, axes_or_new
from .rotation import fit_ridges, tallest_peaks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL_VISIBILITY = 1.5  # of the dipole modes; under half of it, they are suppressed
WIDEST_SPACING = 500  # s; the search goes further, or it would settle on a harmonic
LEAST_SNR = 4.5
LEAST_MODES = 6  # one unresolved peak in each order fits some spacing by chance
LEAST_BINS = 2.5  # from one mixed mode to the next, at νmax
SAME_SPACING = 0.025
SHORT_RESOLUTION = 0.06  # µHz; in so short a series, weak modes prove nothing

# Chosen on Kepler giants of the training split. In the clump, the core's structure bends
# a single ridge, which then passes for loose split ones.
LEAST_GAIN, LEAST_MARGIN, LOOSEST = 12, 3, 2
# Beyond these, our splittings and those of Gehan et al. (2018) often disagree.
MOST_CROWDED, WIDEST_SPLITTING_ERR, CLEAR_MARGIN = 0.65, 0.025, 9

REASONS = {
    "too_short": "this star's mixed modes need a longer series",
    "no_pattern": "the dipole modes show no regular period spacing",
    "aliases": "several spacings fit the mixed modes about as well",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixedModes:
    """The pattern of a giant's dipole mixed modes, from `measure_period_spacing`.

    Attributes
    ----------
    period_spacing, period_spacing_err : `~astropy.units.Quantity`
        The asymptotic period spacing, ΔΠ₁, and its standard error.
    coupling, coupling_err : float
        The coupling factor q between the star's core and its envelope, and its error.
    state : str
        The class that has such a spacing: ``"RGB"`` or ``"HeB"``.
    visibility : float
        The power of the dipole modes, relative to that of a normal giant.
    snr : float
        The signal-to-noise ratio of the pattern. Noise alone reaches about 3.5.
    probability : float
        The probability of this spacing among all that were tried.
    trials : `~astropy.units.Quantity`
        The period spacings that were tried.
    log_odds : `numpy.ndarray`
        The natural logarithm of each one's odds against the best.
    core_splitting, core_splitting_err : `~astropy.units.Quantity` or None
        How far the core's rotation moves the outer peaks of a pure gravity mode, if the
        data decide it. It is about half of the core's rotation frequency.
    notes : tuple of str
        Why a splitting that the data suggest is not given.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("RGB", period_spacing=70).spectrum(seed=1)
    >>> modes = measure_period_spacing(measure_oscillations(spectrum))
    >>> print(modes.state, modes.period_spacing.round())
    RGB 70.0 s
    """

    title: ClassVar = "Stretched-period échelle"

    period_spacing: u.Quantity
    period_spacing_err: u.Quantity
    coupling: float
    coupling_err: float
    state: str
    visibility: float
    snr: float
    probability: float
    trials: u.Quantity
    log_odds: np.ndarray
    core_splitting: u.Quantity | None = None
    core_splitting_err: u.Quantity | None = None
    notes: tuple[str, ...] = ()
    _dipoles: Dipoles
    _comb: Comb

    def draw(self, ax: Axes) -> None:
        """Draw the stretched-period échelle diagram on plain matplotlib axes.

        Peaks lie on a vertical ridge if the spacing is right. Rotation splits that
        into two or three curved ridges.
        """
        dipoles, comb = self._dipoles, self._comb
        peaks = tallest_peaks(dipoles, comb)
        sizes = 45 * np.minimum(peaks.height / np.percentile(dipoles.ratio, 99.8), 1)
        place = _centred(peaks.cycles) * comb.spacing
        ax.scatter(place, 1e6 / peaks.period, sizes, MEAN, alpha=0.7, lw=0)

        shown = slice(None, None, dipoles.period.size // 300 + 1)
        for ridge in _centred(-dipoles.split(comb)[:, shown]):
            if ridge.any() or comb.weight > 0.2:
                ridge[np.abs(np.diff(ridge, prepend=ridge[0])) > 0.5] = np.nan
                frequency = 1e6 / dipoles.period[shown]
                ax.plot(ridge * comb.spacing, frequency, c=MARK, lw=0.8, zorder=0)
        ax.set(
            xlim=(-comb.spacing / 2, comb.spacing / 2),
            xlabel=f"Stretched period mod {comb.spacing:.1f} s",
            ylabel="Frequency (µHz)",
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the stretched-period échelle, on ``ax`` or in a new figure."""
        self.draw(ax := axes_or_new(ax))
        return ax

    def plot_search(self, ax: Axes | None = None) -> Axes:
        """Plot the odds of every spacing, on ``ax`` or in a new figure.

        The peaks on either side of the highest are its aliases.
        """
        ax = axes_or_new(ax)
        ax.plot(self.trials.value, self.log_odds, c=MEAN, lw=0.7)
        ax.axvline(self.period_spacing.value, c=MARK, lw=0.8, zorder=0)
        ax.set(xscale="log", xlabel="Period spacing (s)", ylabel="Log-odds")
        ticks = [50, 70, 100, 200, 300, 500]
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


def measure_period_spacing(
    found: Oscillations, *, least_probability: float = 0.7
) -> MixedModes:
    """Measure the period spacing and coupling of the mixed modes, and their splitting.

    It tries every spacing from 45 to 500 s, and is not told the star's class.

    Parameters
    ----------
    found : `Oscillations`
        What `measure_oscillations` found.
    least_probability : float, optional
        How probable the best spacing must be among its aliases. A higher value gives
        fewer and safer answers.

    Raises
    ------
    `~astrosift.OutOfRangeError`
        Where the data do not settle the spacing. Its ``cause`` is ``no_dnu``,
        ``too_short``, ``suppressed``, ``no_pattern`` or ``aliases``.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("HeB", period_spacing=300).spectrum(seed=1)
    >>> measure_period_spacing(measure_oscillations(spectrum)).period_spacing.round(-1)
    <Quantity 300. s>
    """
    if not 0 <= least_probability <= 1:
        raise ValueError("least_probability must lie between 0 and 1.")
    orders = orders_of(found)
    dipoles, fit, searches = _best_pattern(orders)

    # Weigh the best spacing against all others.
    trials = np.concatenate([one.spacing for one in searches])
    log_odds = np.concatenate([one.log_odds for one in searches])
    log_odds -= log_odds.max()
    # An alias has one mode more or fewer in each order.
    alias = 1e-6 * orders.numax**2 * fit.comb.spacing / orders.dnu
    same = np.abs(trials / fit.comb.spacing - 1) < min(SAME_SPACING, alias / 2)
    odds, rising = np.exp(log_odds), np.argsort(trials)
    probability = float(odds[same].sum() / odds.sum())
    if probability < least_probability:
        raise _refusal("aliases")

    comb, rotation = _rotation(dipoles, fit.comb)
    return MixedModes(
        period_spacing=comb.spacing * u.s,
        period_spacing_err=fit.spacing_err * u.s,
        coupling=comb.coupling,
        coupling_err=fit.coupling_err,
        state=comb.family.state,
        visibility=float(orders.visibility[0] / USUAL_VISIBILITY),
        snr=searches[0].snr,
        probability=probability,
        trials=trials[rising] * u.s,
        log_odds=log_odds[rising],
        **rotation,
        _dipoles=dipoles,
        _comb=comb,
    )


def _best_pattern(orders: Orders) -> tuple[Dipoles, Refined, list[Search]]:
    """Fit the most probable pattern, or refuse if none stands out.

    The searches are the one that found it, and then any that did worse.
    """
    branch, clump = families(orders.numax, orders.dnu)
    if _bins_between_modes(orders, clump.typical_spacing) < LEAST_BINS:
        raise _refusal("too_short")
    if orders.radial_modes.size < 3:
        raise _refusal("no_pattern", "the spectrum covers fewer than three orders")
    is_short = orders.resolution > SHORT_RESOLUTION
    visibility, error = orders.visibility
    if visibility + error < USUAL_VISIBILITY / 2:
        if is_short:
            raise _refusal("too_short")
        share = f"{max(visibility, 0) / USUAL_VISIBILITY:.0%} of the usual power"
        raise _refusal("suppressed", f"the dipole modes are suppressed, to {share}")

    dipoles = Dipoles(orders)
    searches = [one for family in (branch, clump) if (one := search(dipoles, family))]
    searches.sort(key=lambda one: -one.log_odds.max())
    for rank, best in enumerate(searches):
        if best.snr < LEAST_SNR or best.comb.spacing > WIDEST_SPACING:
            break
        fit = refine(dipoles, best.comb)
        if _bins_between_modes(orders, fit.comb.spacing) < LEAST_BINS:
            raise _refusal("too_short")
        if fit.modes >= LEAST_MODES:
            return dipoles, fit, searches[rank:]
        if best.comb.family is branch:
            break  # a weaker match at a wide spacing would be one of its harmonics
    if is_short or _bins_between_modes(orders, branch.typical_spacing) < 2 * LEAST_BINS:
        raise _refusal("too_short")
    raise _refusal("no_pattern")


def _rotation(dipoles: Dipoles, comb: Comb) -> tuple[Comb, dict[str, Any]]:
    """Take the split ridges if the data decide them. That may also move the spacing.

    Return the comb, and what `MixedModes` should say of the splitting.
    """
    ridges = fit_ridges(dipoles, comb)
    if ridges is None or ridges.gain < LEAST_GAIN:
        return comb, {}
    if ridges.margin < LEAST_MARGIN or ridges.looseness > LOOSEST:
        change = abs(ridges.comb.spacing / comb.spacing - 1)
        if ridges.gain > 2 * LEAST_GAIN and change > SAME_SPACING:
            raise _refusal("aliases")
        return comb, {}
    splitting, error = ridges.comb.splitting * u.uHz, ridges.splitting_err * u.uHz
    if ridges.crowding > MOST_CROWDED:
        doubt = "the multiplets overlap"
    elif error > WIDEST_SPLITTING_ERR * splitting:
        doubt = "its peaks are barely apart"
    elif ridges.margin < CLEAR_MARGIN:
        doubt = "another fits nearly as well"
    else:
        return ridges.comb, {"core_splitting": splitting, "core_splitting_err": error}
    note = f"the core's splitting may be {splitting.value:.2g} µHz, but {doubt}"
    return ridges.comb, {"notes": (note,)}


def _bins_between_modes(orders: Orders, spacing: float) -> float:
    return 1e-6 * orders.numax**2 * spacing / orders.resolution


def _refusal(cause: str, reason: str = "") -> OutOfRangeError:
    return OutOfRangeError(reason or REASONS[cause], cause=cause, spacing_flag=cause)
