"""Fit each radial mode and the quadrupole mode below it, and weigh the dipole modes.

Frequencies are in µHz. A *phase* is a distance from a radial mode, in units of Δν.
Power is divided by the background.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import QTable, TableAttribute

from astrosift import OutOfRangeError

from .hump import PPM, to_star_ppm
from .oscillations import Oscillations
from .relations import CURVATURE

# All were chosen on Kepler giants of the training split.
RADIAL_SHARE, QUADRUPOLE_SHARE = 0.3, 0.2  # of the power in one order
PAIR_PHASES, DIPOLE_PHASES = (-0.24, 0.1), (0.1, 0.76)
QUIET_PHASES = (0.06, 0.16), (0.28, 0.34), (0.7, 0.77)  # between the degrees
WINGS = 0.25  # the share of the power there that is the modes', in the clump
QUADRUPOLE_PHASE = -0.135
# The priors on a pair's phases, log widths and log powers, and on the log of its floor.
PRIOR_WIDTHS = np.array([0.03, 0.025, 0.6, 0.6, 1, 1, 0.3])
ITERATIONS = 10
LEAST_EVIDENCE = 4.5  # noise passes in one order of a hundred
ORDER_SCATTER = 0.007  # of δν02 from order to order, as a phase
COARSEST = 0.05  # resolution that parts the modes of a pair, as a phase

DESCRIPTIONS = {
    "n": "Radial order",
    "l": "Angular degree",
    "frequency": "Frequency of the mode",
    "frequency_err": "Standard error of frequency",
    "linewidth": "Full width at half maximum",
    "linewidth_err": "Standard error of linewidth",
    "amplitude": "Peak amplitude",
    "amplitude_err": "Standard error of amplitude",
}


class Modes(QTable):
    """A table of radial and quadrupole modes, as `fit_modes` returns it.

    Its columns are ``n``, ``l``, ``frequency``, ``linewidth`` and ``amplitude``, the last
    three with errors (``_err``). A linewidth is NaN if the series is too short to resolve
    it, and an amplitude if the spectrum is not in ppm²/µHz.
    """

    dnu02 = TableAttribute()
    """The mean distance from a quadrupole mode up to its radial mode, or `None`."""
    dnu02_err = TableAttribute()
    """The standard error of `dnu02`."""
    dipole_visibility = TableAttribute()
    """The power of the dipole modes over that of the radial modes; usually 1.5."""
    dipole_visibility_err = TableAttribute()
    """The standard error of `dipole_visibility`."""


def fit_modes(found: Oscillations) -> Modes:
    """Fit the radial and quadrupole modes that the data show.

    Parameters
    ----------
    found : `Oscillations`
        What `measure_oscillations` found.

    Raises
    ------
    `~astrosift.OutOfRangeError`
        With the cause ``no_dnu``, ``too_short`` or ``no_modes``.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("RGB", numax=90).spectrum(seed=1)
    >>> modes = fit_modes(measure_oscillations(spectrum))
    >>> radial = modes[modes["l"] == 0]
    >>> print(radial[radial["n"] == 10]["frequency"].round(1), f"{modes.dnu02:.0f}")
    [90.2] uHz 1 uHz
    """
    orders = orders_of(found)
    if orders.resolution > COARSEST * orders.dnu:
        raise OutOfRangeError(
            "the series is too short to part quadrupole from radial modes",
            cause="too_short",
        )
    pairs = orders.pairs
    if not pairs.is_shown[:, 0].any():
        raise OutOfRangeError("no single radial mode stands out", cause="no_modes")

    degree = np.broadcast_to([0, 2], pairs.frequency.shape)
    order = np.rint(orders.radial_modes / orders.dnu - found.pattern.epsilon)
    scale = to_star_ppm(found, pairs.frequency)
    variance = pairs.power * found.background(pairs.frequency)
    amplitude = np.sqrt(2 * variance * (np.nan if scale is None else scale))
    is_resolved = pairs.linewidth > orders.resolution
    linewidth = np.where(is_resolved, pairs.linewidth, np.nan)
    columns = {
        "n": order.astype(int)[:, None] - degree // 2,
        "l": degree,
        "frequency": pairs.frequency * u.uHz,
        "frequency_err": pairs.frequency_err * u.uHz,
        "linewidth": linewidth * u.uHz,
        "linewidth_err": linewidth * pairs.log_linewidth_err * u.uHz,
        "amplitude": u.Quantity(amplitude, PPM),
        "amplitude_err": u.Quantity(amplitude * pairs.log_power_err / 2, PPM),
    }
    shown = {name: one.T[pairs.is_shown.T] for name, one in columns.items()}
    modes = Modes(shown, descriptions=DESCRIPTIONS)
    modes.dipole_visibility, modes.dipole_visibility_err = orders.visibility * u.one
    if separation := orders.small_separation:
        modes.dnu02, modes.dnu02_err = separation * u.uHz
    return modes


class Pairs(NamedTuple):
    """The fitted modes. Each array has a row for each order: radial, then quadrupole."""

    frequency: np.ndarray
    frequency_err: np.ndarray
    linewidth: np.ndarray
    log_linewidth_err: np.ndarray
    power: np.ndarray
    log_power_err: np.ndarray
    is_shown: np.ndarray


def _lorentzian(phase: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """Return a peak of unit area with this half-width."""
    return width / np.pi / (phase**2 + width**2)


class Orders:
    """The part of a divided spectrum that holds the modes, order by order.

    ``hump`` is the mean power of the modes over the background, in each bin.
    ``step`` is the width of a bin, and ``blur`` what the length of the series adds to
    the half-width of a mode.
    """

    def __init__(self, found: Oscillations) -> None:
        found.require_dnu()
        self.frequency, self.ratio, self.hump = found.modes
        self.numax, self.dnu = found.envelope.numax, found.pattern.dnu
        self.central_mode = found.pattern.radial_mode  # by the regular pattern
        self.step = float(self.frequency[1] - self.frequency[0])
        self.resolution, self.blur = found.resolution, found.resolution / 4

    @cached_property
    def radial_modes(self) -> np.ndarray:
        """A smooth run of radial modes, in which weak ones follow their neighbours."""
        orders = (self.central_mode - self.numax) / self.dnu + np.arange(-7, 8)
        curvature = CURVATURE * self.dnu / self.numax * orders**2
        regular = self.numax + self.dnu * (orders + curvature)
        low, high = regular - 0.3 * self.dnu, regular + 0.15 * self.dnu
        inside = (low > self.frequency[0]) & (high < self.frequency[-1])
        orders, regular = orders[inside], regular[inside]

        rough = self._fit_pairs(regular)
        shift = (rough.frequency[:, 0] - regular) / self.dnu
        error = np.where(rough.is_shown, rough.frequency_err / self.dnu, 0.03)[:, 0]
        products, distance = np.outer(orders, orders), orders - orders[:, None]
        smooth = 0.015**2 + 0.008**2 * products + 0.002**2 * products**2
        smooth += 0.01**2 * np.exp(-0.5 * (distance / 1.2) ** 2)
        shift = smooth @ np.linalg.solve(smooth + np.diag(error**2 + 0.004**2), shift)
        return regular + shift * self.dnu

    @cached_property
    def phase(self) -> np.ndarray:
        """Each bin's place between two radial modes, from 0 to 1."""
        modes = self.radial_modes
        below, above = modes[0] - [2, 1] * np.array(self.dnu), modes[-1] + self.dnu
        modes = np.r_[below, modes, above, above + self.dnu]
        return np.interp(self.frequency, modes, np.arange(modes.size)) % 1

    @cached_property
    def pairs(self) -> Pairs:
        """The fit of each order."""
        return self._fit_pairs(self.radial_modes)

    def _fit_pairs(self, centres: np.ndarray) -> Pairs:
        """Fit two Lorentzians on a floor near each centre, by maximum posterior."""
        dnu = self.dnu
        first = np.searchsorted(self.frequency, centres + PAIR_PHASES[0] * dnu)
        bins = first[:, None] + np.arange(int(np.ptp(PAIR_PHASES) * dnu / self.step))
        bins = np.minimum(bins, self.ratio.size - 1)
        phase, ratio = (self.frequency[bins] - centres[:, None]) / dnu, self.ratio[bins]
        hump = np.interp(centres, self.frequency, self.hump) + 0.02
        order = np.clip((centres - self.numax) / dnu, -3, 3)
        width = 0.0126 * (4 / dnu) ** 0.7 * np.exp(0.15 * order)
        sizes = width, 1.3 * width, RADIAL_SHARE * hump, QUADRUPOLE_SHARE * hump
        logs = np.log([*sizes, 1 + 0.08 * hump])
        prior = np.column_stack(np.broadcast_arrays(0, QUADRUPOLE_PHASE, *logs))

        # Broad peaks find their modes sooner.
        start = prior + np.array([0, 0, 0.7, 0.7, 0, 0, 0])
        values, errors, cost = self._climb(phase, ratio, prior, start, ITERATIONS)
        gain = np.empty((centres.size, 2))
        for mode, absent in enumerate(30 * np.eye(7)[4:6]):
            *_, without = self._climb(phase, ratio, prior - absent, values - absent, 4)
            gain[:, mode] = without - cost
        return Pairs(
            frequency=centres[:, None] + dnu * values[:, :2],
            frequency_err=dnu * errors[:, :2],
            linewidth=2 * dnu * np.exp(values[:, 2:4]),
            log_linewidth_err=errors[:, 2:4],
            power=dnu * np.exp(values[:, 4:6]),
            log_power_err=errors[:, 4:6],
            # Where the hump is low, a peak is more likely to be noise.
            is_shown=gain + np.log(hump[:, None]) > LEAST_EVIDENCE,
        )

    def _climb(
        self,
        phase: np.ndarray,
        ratio: np.ndarray,
        prior: np.ndarray,
        values: np.ndarray,
        iterations: int,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fit all orders at once by Fisher's scoring; return values, errors and costs."""
        independent, blur = self.step / self.resolution, self.blur / self.dnu
        for _ in range(iterations):
            model, slopes = _pair_model(values, phase, blur)
            curvature = independent * slopes @ slopes.transpose(0, 2, 1)
            covariance = np.linalg.inv(curvature + np.diag(PRIOR_WIDTHS**-2.0))
            pull = independent * np.einsum("opb,ob->op", slopes, ratio / model - 1)
            pull -= (values - prior) / PRIOR_WIDTHS**2
            reach = np.full(values.shape, 0.7)
            reach[:, :2] = np.exp(values[:, 2:4]) + blur
            step = np.einsum("opq,oq->op", covariance, pull)
            values = values + 0.8 * step.clip(-reach, reach)
        cost = independent * np.sum(np.log(model) + ratio / model, axis=1)
        return values, np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)), cost

    @cached_property
    def even_modes(self) -> np.ndarray:
        """The power of the fitted radial and quadrupole modes, in each bin."""
        pairs = self.pairs
        shapes = pairs.frequency.flat, pairs.linewidth.flat, pairs.power.flat
        total = np.zeros(self.frequency.size)
        for centre, width, power in zip(*shapes, strict=True):
            total += power * _lorentzian(self.frequency - centre, width / 2 + self.blur)
        return total

    @property
    def small_separation(self) -> tuple[float, float] | None:
        """The mean δν02 and its error, if two orders or more show both modes."""
        whole = self.pairs.is_shown.all(axis=1)
        if whole.sum() < 2:
            return None
        radial, quadrupole = self.pairs.frequency[whole].T
        variance = np.sum(self.pairs.frequency_err[whole] ** 2, axis=1)
        weights = 1 / (variance + (ORDER_SCATTER * self.dnu) ** 2)
        return np.average(radial - quadrupole, weights=weights), weights.sum() ** -0.5

    @cached_property
    def visibility(self) -> tuple[float, float]:
        """The dipole modes' power over the radial modes', and its error."""
        centres, pairs, ratio = self.radial_modes, self.pairs, self.ratio
        independent = self.step / self.resolution
        reach = centres.size * self.dnu / 2
        is_fitted = np.abs(self.frequency - centres.mean()) < reach
        weight = is_fitted * self.hump / (1 + self.hump)

        # A background that was fitted too high would hide the dipole modes' power.
        is_quiet = is_fitted & self.between(*QUIET_PHASES)
        quiet = np.median((ratio / (1 + self.even_modes))[is_quiet]) / np.log(2)
        floor = min(quiet, 1)
        quiet_err = 1 / np.log(2) / np.sqrt(independent * is_quiet.sum())
        floor_err = floor * np.hypot(quiet_err, min(1 - floor, WINGS))

        # Both are shares of the hump, so it does not matter which orders were fitted.
        shares = weight * self.between(DIPOLE_PHASES) / (weight @ self.hump)
        dipole = shares @ (ratio - floor - self.even_modes)
        variance = np.sum((shares * ratio) ** 2) / 2 / independent
        dipole_err = np.hypot(np.sqrt(variance), floor_err * shares.sum())
        hump = np.interp(centres, self.frequency, self.hump)
        weight = hump / (1 + hump)
        radial = weight * pairs.power[:, 0] / (self.dnu * weight @ hump)
        radial_err = np.linalg.norm(radial * pairs.log_power_err[:, 0])
        visibility = dipole / radial.sum()
        return visibility, np.hypot(dipole_err, visibility * radial_err) / radial.sum()

    def between(self, *ranges: tuple[float, float]) -> np.ndarray:
        """Return whether each bin lies in one of these ranges of `phase`."""
        return np.searchsorted(np.ravel(ranges), self.phase) % 2 == 1


orders_of = lru_cache(maxsize=1)(Orders)  # measurements in a row share one fit


def _pair_model(
    values: np.ndarray, phase: np.ndarray, blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each order's model, and the derivatives of its logarithm."""
    distance = phase[:, None] - values[:, :2, None]
    own_width, power, floor = np.split(np.exp(values[:, 2:, None]), [2, 4], axis=1)
    width = own_width + blur
    peaks = power * _lorentzian(distance, width)
    model = peaks.sum(axis=1, keepdims=True) + floor
    fall = 2 / (distance**2 + width**2)
    by_phase, by_width = distance * fall, own_width * (1 / width - width * fall)
    slopes = [one / model for one in (peaks * by_phase, peaks * by_width, peaks, floor)]
    return model[:, 0], np.concatenate(slopes, axis=1)
