"""Measure the period spacing, or say why the data do not settle it."""

from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SpectrumResource, Step

from ._dipoles import Dipoles, families
from ._fitted import fitted
from ._mixed_modes import MixedModes
from ._orders import Orders
from ._refine import Refined, refine
from ._search import Search, search

LEAST_VISIBILITY = 0.5
LEAST_SNR = 4.5
LEAST_MODES = 6  # one unresolved peak in each order fits some spacing by chance
LEAST_BINS = 2.5  # from one mixed mode to the next, at νmax
SAME_SPACING = 0.025
SHORT_RESOLUTION = 0.06  # µHz; in so short a series, weak modes prove nothing


@dataclass(frozen=True, kw_only=True)
class MeasurePeriodSpacing(Step):
    """Measure the period spacing and the coupling of the dipole mixed modes.

    It tries every spacing from 45 to 420 s, with and without rotational splitting, and
    is not told the star's class. The whole fit is in ``result(MixedModes)``.

    Where the data do not settle the spacing it raises `~astrosift.OutOfRangeError`.
    In a table of results, ``spacing_flag`` then says why: ``too_short``,
    ``suppressed``, ``no_pattern`` or ``aliases``.

    Parameters
    ----------
    least_probability : float, optional
        How probable the best spacing must be among its aliases. A higher value gives
        fewer and safer answers.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("HeB", period_spacing=300).spectrum(seed=1)
    >>> MeasurePeriodSpacing()(spectrum).meta["period_spacing"].round(-1)
    <Quantity 300. s>
    """

    takes = SpectrumResource
    reports: ClassVar = {
        "period_spacing": "s",
        "period_spacing_err": "s",
        "coupling": "",
        "coupling_err": "",
        "spacing_flag": str,
    }

    least_probability: float = 0.7

    def __post_init__(self) -> None:
        if not 0 <= self.least_probability <= 1:
            raise ValueError("least_probability must lie between 0 and 1.")

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "dnu")
        modes = find_mixed_modes(Orders.of(found))
        if modes.probability < self.least_probability:
            raise _refusal(
                "aliases", "several spacings fit the mixed modes about as well"
            )
        return resource.with_result(modes).with_meta(
            period_spacing=modes.period_spacing,
            period_spacing_err=modes.period_spacing_err,
            coupling=modes.coupling * u.one,
            coupling_err=modes.coupling_err * u.one,
            spacing_flag="ok",
        )


def find_mixed_modes(orders: Orders) -> MixedModes:
    """Return the most probable pattern, or refuse if none stands out."""
    branch, clump = families(orders.numax, orders.dnu)
    if _bins_between_modes(orders, clump.typical_spacing) < LEAST_BINS:
        raise _too_short()
    if orders.radial_modes.size < 3:
        raise _refusal("no_pattern", "the spectrum covers fewer than three orders")
    dipoles = Dipoles.of(orders)
    is_short = orders.resolution > SHORT_RESOLUTION
    if dipoles.visibility < LEAST_VISIBILITY:
        if is_short:
            raise _too_short()
        share = f"{max(dipoles.visibility, 0):.0%} of the usual power"
        raise _refusal("suppressed", f"the dipole modes are suppressed, to {share}")

    searches = [one for family in (branch, clump) if (one := search(dipoles, family))]
    searches.sort(key=lambda one: -one.log_odds.max())
    for rank, best in enumerate(searches):
        if best.snr < LEAST_SNR:
            break
        fit = refine(dipoles, best.best)
        if _bins_between_modes(orders, fit.comb.spacing) < LEAST_BINS:
            raise _too_short()
        if fit.modes >= LEAST_MODES:
            return _weigh(dipoles, fit, searches[rank:])
        if best.best.family is branch:
            break  # a weaker match at a wide spacing would be one of its harmonics
    if is_short or _bins_between_modes(orders, branch.typical_spacing) < 2 * LEAST_BINS:
        raise _too_short()
    raise _refusal("no_pattern", "the dipole modes show no regular period spacing")


def _weigh(dipoles: Dipoles, fit: Refined, searches: list[Search]) -> MixedModes:
    """Weigh the best spacing, that of the first search, against all others."""
    best, orders = searches[0], dipoles.orders
    trials = np.concatenate([one.spacing for one in searches])
    log_odds = np.concatenate([one.log_odds for one in searches]) - best.log_odds.max()
    # An alias has one mode more or fewer in each order.
    alias = 1e-6 * orders.numax**2 * fit.comb.spacing / orders.dnu
    same = np.abs(trials / fit.comb.spacing - 1) < min(SAME_SPACING, alias / 2)
    odds, order = np.exp(log_odds), np.argsort(trials)
    probability = float(odds[same].sum() / odds.sum())
    return MixedModes(
        dipoles, fit, best.snr, probability, trials[order] * u.s, log_odds[order]
    )


def _bins_between_modes(orders: Orders, spacing: float) -> float:
    return 1e-6 * orders.numax**2 * spacing / orders.resolution


def _too_short() -> OutOfRangeError:
    return _refusal("too_short", "this star's mixed modes need a longer series")


def _refusal(cause: str, reason: str) -> OutOfRangeError:
    return OutOfRangeError(reason, cause=cause, spacing_flag=cause)
