"""Predict points of a light curve from their neighbours, by its own autocovariance."""

import numpy as np

LONGEST_STEP = 12  # cadences; longer gaps are treated as this long
LONGEST_FILLED = 10  # points
NEIGHBOURS = 3  # on each side of a gap
MEMORY = 8  # points; fewer than lie between two firings of K2's thrusters


def grid_numbers(time: np.ndarray, cadence: float) -> np.ndarray:
    """Return each point's place on the grid of cadences, with long gaps shortened."""
    steps = np.clip(np.rint(np.diff(time) / cadence), 1, LONGEST_STEP)
    return np.append(0, np.cumsum(steps)).astype(int)


def filled(
    time: np.ndarray, flux: np.ndarray, cadence: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return times and flux with the points that are missing from short gaps.

    An empty gap scatters the slow variations over the whole spectrum. Gaps that recur,
    as at K2's thruster firings, copy them to every multiple of that frequency.
    """
    place = grid_numbers(time, cadence)
    missing = np.diff(place) - 1
    missing[missing > LONGEST_FILLED] = 0
    before = np.repeat(np.arange(missing.size), missing)
    if not before.size or not flux.any():
        return time, flux
    nth = np.arange(before.size) - np.searchsorted(before, before) + 1
    first = np.clip(before + 1 - NEIGHBOURS, 0, time.size - 2 * NEIGHBOURS)
    neighbours = first[:, None] + np.arange(2 * NEIGHBOURS)
    factors, _ = _predictor(place, flux, neighbours, place[before] + nth)
    new_time = time[before] + np.diff(time)[before] * nth / (missing[before] + 1)
    new_flux = np.sum(factors * flux[neighbours], axis=1)
    return np.insert(time, before + 1, new_time), np.insert(flux, before + 1, new_flux)


def whitened(place: np.ndarray, noise: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Filter each column of ``series`` as would turn ``noise`` into unit white noise.

    The first few rows have too little before them, and are left zero.
    """
    rows = np.arange(MEMORY, place.size)
    neighbours = rows[:, None] - np.arange(1, MEMORY + 1)
    factors, variance = _predictor(place, noise, neighbours, place[rows])
    errors = np.zeros_like(series)
    errors[rows] = series[rows] - np.einsum("ij,ijk->ik", factors, series[neighbours])
    errors[rows] /= np.sqrt(variance)[:, None]
    return errors


def _predictor(
    place: np.ndarray, flux: np.ndarray, neighbours: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best linear factors for the neighbours, and the variance left over."""
    lags = place[neighbours] - wanted[:, None]
    reach = np.maximum(lags.max(axis=1), 0) - np.minimum(lags.min(axis=1), 0)
    even = np.interp(np.arange(place[-1] + 1), place, flux)
    padded = np.append(even, np.zeros(reach.max()))
    covariance = np.correlate(padded, even, "valid") / even.size
    covariance[0] *= 1 + 1e-9
    among = covariance[np.abs(lags[:, :, None] - lags[:, None, :])]
    toward = covariance[np.abs(lags)]
    factors = np.linalg.solve(among, toward[..., None])[..., 0]
    return factors, covariance[0] - np.sum(factors * toward, axis=1)
