"""Fit the mixed modes' ridges, which the rotation of the core splits.

In stretched periods the peaks of each azimuthal order lie on a ridge of their own (Gehan
et al. 2018). The comb blurs ridges that are close, so here each peak is fitted singly.
Places and distances are in cycles of the comb.
"""

from typing import Any, NamedTuple

import numpy as np

from .mixed_modes import Comb, Dipoles, Peaks, best_offset

COMPONENTS = np.array([[-1], [0], [1]])
USUAL, WIDEST = 0.01, 0.1  # splittings over νmax: of most giants, and the widest tried
CENTRAL_WEIGHTS = 0.03, 0.35  # nearly a doublet, and a triplet
STARTS = 4  # for each of these
GRID = 0.025  # the step of the search
ITERATIONS = 12
TIGHTEST = 0.7  # looseness, so that no fit collapses on a few peaks
# The priors on the comb's slope, offset, log coupling, dipole phase and its change with
# each order, and on the splittings by the envelope and the core, in µHz.
PRIOR_WIDTHS = np.array([1, 99, 0.3, 0.008, 0.003, 0.04, 9])
# Unrecognised rotation and broad modes move the spacing and the coupling of simulated
# stars by these shares. Loose ridges are bent, not just noisy, so they move them further.
SPACING_FLOOR, COUPLING_FLOOR = 0.0008, 0.05


class Ridges(NamedTuple):
    """A comb, fitted to the single peaks.

    ``looseness`` is the peaks' scatter over what is expected, and ``crowding`` is the
    splitting over the distance between gravity modes.
    """

    comb: Comb
    spacing_err: float
    coupling_err: float
    splitting_err: float
    log_odds: float
    looseness: float
    crowding: float


def refine(dipoles: Dipoles, comb: Comb) -> Ridges | None:
    """Fit the ridges of this comb; return `None` if there are no peaks."""
    for _ in range(2):  # each fit is linear about its start
        if (peaks := dipoles.peaks(comb)).period.size < 2:
            return None
        start = np.array([[0, 0, 0, 0, 0, 0, comb.splitting, comb.weight]])
        (fit,) = _fit(dipoles, comb, peaks, start)
        comb = fit.comb
    return fit


def try_splittings(dipoles: Dipoles, comb: Comb) -> tuple[Ridges, float, float]:
    """Return the best doublet or triplet near this comb.

    Also return its log-odds against a single ridge, and against any other splitting.
    """
    peaks = dipoles.peaks(comb)
    single, *split = _fit(dipoles, comb, peaks, _starts(peaks, comb.spacing))
    best = max(split, key=lambda one: one.log_odds)
    rivals = [
        one.log_odds
        for one in split
        if abs(one.comb.splitting - best.comb.splitting) > 0.1 * best.comb.splitting
    ]
    margin = best.log_odds - max(rivals, default=-np.inf)
    return best, best.log_odds - single.log_odds, margin


def _fit(
    dipoles: Dipoles, comb: Comb, peaks: Peaks, starts: np.ndarray
) -> list[Ridges]:
    """Fit from each start: changes to the comb, the splittings and a central weight."""
    pivot, dnu = peaks.pivot, dipoles.orders.dnu
    place = (peaks.period - pivot) / comb.spacing
    order = (1e6 / peaks.period - 1e6 / pivot) / dnu
    shape = peaks.by_coupling, peaks.by_phase, peaks.by_phase * order
    rotation = COMPONENTS * peaks.by_phase / dnu, COMPONENTS * peaks.by_splitting
    slopes = np.stack(np.broadcast_arrays(place, 1, *shape, *rotation), axis=-1)
    fits = []
    for values, errors, central, log_odds, looseness in zip(
        *_climb(peaks, slopes, starts[:, :-1], starts[:, -1]), strict=True
    ):
        slope, offset, coupling, phase, *_, splitting = values.tolist()
        fitted = comb._replace(
            spacing=comb.spacing / (1 + slope),
            offset=comb.offset - offset + slope * pivot / comb.spacing,
            coupling=float(np.clip(comb.coupling * np.exp(coupling), 0.02, 0.9)),
            dipole_phase=comb.dipole_phase + phase,
            splitting=abs(splitting) / (1 + slope),
            weight=float(central),
        )
        loose = max(looseness, 1)
        spacing_err = np.hypot(errors[0], loose * SPACING_FLOOR)
        coupling_err = np.hypot(errors[2], loose * COUPLING_FLOOR)
        fit = Ridges(
            fitted,
            spacing_err=float(spacing_err * fitted.spacing),
            coupling_err=float(coupling_err * fitted.coupling),
            splitting_err=errors[-1],
            log_odds=log_odds - _rarity(fitted.splitting, pivot),
            looseness=looseness,
            crowding=1e-6 * fitted.splitting * pivot**2 / fitted.spacing,
        )
        fits.append(fit)
    return fits


def _rarity(splitting: Any, period: float) -> np.ndarray:
    """Return the log-odds against wide splittings, which are rare and have many trials."""
    return 4 * np.log1p((1e-6 * splitting * period / USUAL) ** 2)


def _starts(peaks: Peaks, spacing: float) -> np.ndarray:
    """Return the best matches on a grid, as starts for `_fit`.

    The first has no splitting. The comb may have followed an outer ridge, whose spacing
    is off by twice the splitting over the frequency, so the slope is searched too.
    """
    pivot = peaks.pivot
    weight, place = peaks.weight * peaks.genuine, (peaks.period - pivot) / spacing
    spread = np.average(place**2, weights=weight) ** 0.5
    slopes = np.arange(-2 * WIDEST, 2 * WIDEST, 2 * GRID / spread)
    splittings = 1e6 / pivot * np.arange(0, WIDEST, GRID * spacing / pivot)
    # Four harmonics of each ridge. Single precision makes this several times faster.
    turn = 2 * np.pi * np.arange(1, 5, dtype=np.float32)[:, None, None]
    weight = np.float32(weight * np.exp(-0.5 * turn**2 * (peaks.scatter**2 + GRID**2)))
    angle = turn * np.float32(peaks.cycles[:, None] % 1 + np.outer(place, slopes))
    waves = (np.cos(angle) + 1j * np.sin(angle)).view(np.float32)
    beats = weight * np.cos(turn * np.float32(np.outer(splittings, peaks.by_splitting)))
    outer = (beats @ waves).view(np.complex64)

    starts = []
    for central in 1, *CENTRAL_WEIGHTS:
        tried = slice(1 if central == 1 else None)
        sums = (1 - central) * outer[:, tried] + central * outer[:, :1]
        shares = (1 - central) * beats[:, tried] + central * weight
        match = np.abs(sums).sum(axis=0)
        snr = match.max(axis=1) / np.sum(shares**2 + 0.03 * weight**2, (0, 2)) ** 0.5
        snr -= _rarity(splittings[tried], pivot) / 8  # in units of the noise
        tops = np.flatnonzero(
            np.diff(np.sign(np.diff(np.pad(snr, 1, constant_values=-9)))) < 0
        )
        for top in tops[np.argsort(-snr[tops])[:STARTS]]:
            slope = match[top].argmax()
            # The grid left out the second order, which moves both outer ridges alike.
            bend = (1e-6 * splittings[top] * pivot) ** 2
            offset = -best_offset(sums[:, top, slope]) - bend * pivot / spacing
            line = slopes[slope] - 3 * bend, offset
            starts.append([*line, 0, 0, 0, 0, splittings[top], central])
    return np.array(starts)


def _climb(
    peaks: Peaks, slopes: np.ndarray, values: np.ndarray, central: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Share the peaks among the ridges and fit those, in turn, from every start.

    Return each fit's values, errors, central weight, log-odds and looseness.
    """
    prior, flat = np.diag(PRIOR_WIDTHS**-2.0), slopes.reshape(-1, PRIOR_WIDTHS.size)
    # Each fit has its own scatter, so that one broad ridge does not pass for two.
    looseness = np.full(central.size, 2.0)
    for _ in range(ITERATIONS):
        # Rotation's part in the cycles is not quite linear.
        rate, splitting = 1 + values[:, :1, None], values[:, -1:, None]
        share = 1e-6 * COMPONENTS * splitting * peaks.period / rate
        miss = (values @ flat.T).reshape(share.shape) + peaks.cycles
        miss += COMPONENTS * splitting * peaks.by_splitting * share / (1 - share)
        miss -= np.rint(miss)
        scatter = looseness[:, None, None] * peaks.scatter
        shares = np.column_stack([1 - central, 2 * central, 1 - central]) / 2
        # Student's law with six degrees of freedom.
        excess = 1 + (miss / scatter) ** 2 / 6
        density = peaks.genuine * shares[..., None] * 0.383 / scatter * excess**-3.5
        total = density.sum(axis=1) + 1 - peaks.genuine
        log_odds = np.log(total) @ peaks.weight - values**2 @ np.diag(prior) / 2
        member = peaks.weight * density / total[:, None]
        weight = member * 7 / 6 / excess / scatter**2
        curvature = flat.T * weight.reshape(central.size, 1, -1) @ flat + prior
        pull = (weight * miss).reshape(central.size, -1) @ flat + values @ prior
        values = values - np.linalg.solve(curvature, pull[..., None])[..., 0]
        count = member.sum(axis=(1, 2))
        on_centre = np.clip(member[:, 1].sum(axis=1) / count, 0.02, 0.8)
        central = np.where(central == 1, 1, on_centre)
        looseness *= np.sqrt(np.sum(weight * miss**2, axis=(1, 2)) / count)
        looseness = np.maximum(looseness, TIGHTEST)
    errors = np.sqrt(np.diagonal(np.linalg.inv(curvature), axis1=1, axis2=2))
    return values, errors, central, log_odds, looseness
