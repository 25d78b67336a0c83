"""Predict points of a light curve from their neighbours: to fill gaps, and find jumps.

K2's thrusters may fire every 5.9 hours, and the flux then jumps back. A star does not
jump, so each jump can be measured against what the neighbouring points predict. That
needs neither centroids nor flags, which many files have lost.
"""

import numpy as np

from .relations import DAY

LONGEST_STEP = 12  # cadences; longer gaps are treated as this long
LONGEST_FILLED = 10  # points
NEIGHBOURS = 3  # on each side of a gap
MEMORY = 8  # points; fewer than lie between two firings of K2's thrusters

FIRINGS = np.arange(45.8, 48.4, 0.01)  # µHz; K2's are at 47.2
HARMONICS = np.arange(1, 6)
RUN_DAYS = 16  # the firings keep their phase for about this long
PHASES = 96
SIZE_DAYS, CURVE_DAYS = 3, 8  # how fast the teeth may change in size and in shape


def _grid_numbers(time: np.ndarray, cadence: float) -> np.ndarray:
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
    place = _grid_numbers(time, cadence)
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


def _whitened(place: np.ndarray, noise: np.ndarray, series: np.ndarray) -> np.ndarray:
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


def without_sawtooth(
    time: np.ndarray, flux: np.ndarray, cadence: float
) -> np.ndarray | None:
    """Return the flux less the sawtooth, NaN where it stays spoiled, or `None` if it has none."""
    runs = _runs(time)
    if not runs:
        return None
    period = _period([(time[run], flux[run]) for run in runs], cadence)
    if period is None:
        return None
    corrected = flux.copy()
    for run in runs:
        corrected[run] = _corrected(time[run], flux[run], cadence, period)
    return corrected


def _runs(time: np.ndarray) -> list[np.ndarray]:
    stretches = np.split(np.arange(time.size), np.flatnonzero(np.diff(time) > 1) + 1)
    return [
        run
        for rows in stretches
        for run in np.array_split(rows, max(round(np.ptp(time[rows]) / RUN_DAYS), 1))
        if run.size > 60 and np.ptp(time[run]) > 1
    ]


def _period(runs: list[tuple[np.ndarray, np.ndarray]], cadence: float) -> float | None:
    """Return the days between firings, if at least three of their harmonics stand out."""
    lengths = np.array([time.size for time, _ in runs])
    shares, size = lengths / lengths.sum(), 16 * 2 ** int(np.log2(lengths.max()))
    frequency = np.fft.rfftfreq(size, cadence * DAY)
    bands = [np.abs(frequency - 47.2 * n) < 12 for n in HARMONICS]
    excess = np.zeros((HARMONICS.size, FIRINGS.size))
    for share, (time, flux) in zip(shares, runs, strict=True):
        time, flux = filled(time, flux, cadence)
        place = np.rint((time[1:] - time[0]) / cadence).astype(int)
        steps = np.bincount(place, np.diff(flux))
        power = np.abs(np.fft.rfft(steps, size)) ** 2
        levels = [
            np.median(power[band]) / np.log(2) if band.any() else np.inf
            for band in bands
        ]
        peaks = np.interp(np.outer(HARMONICS, FIRINGS), frequency, power)
        excess += share * peaks / (np.array(levels)[:, None] + 1e-30)
    best = np.log1p(excess).sum(axis=0).argmax()
    if np.median(excess[:, best]) < 1 + 4.5 * np.sqrt(shares @ shares):
        return None
    return float(1 / (FIRINGS[best] * DAY))


def _corrected(
    time: np.ndarray, flux: np.ndarray, cadence: float, period: float
) -> np.ndarray:
    place, teeth = _grid_numbers(time, cadence), (time - time[0]) / period
    phase = _phase(place, flux, teeth)
    kinds = _shapes(teeth - phase, period)
    shapes = np.hstack(kinds)
    kind = np.repeat(np.arange(len(kinds)), [one.shape[1] for one in kinds])
    corrected, prior = flux, np.full(len(kinds), flux.var())
    for _ in range(3):  # each pass learns the star's own noise better
        white = _whitened(place, corrected, np.column_stack([flux, shapes]))
        sizes, prior = _fit(white[:, 1:], white[:, 0], kind, prior)
        corrected = flux - shapes @ sizes
    # A point that was taken during a firing belongs to neither tooth.
    residual = np.abs(white[:, 0] - white[:, 1:] @ sizes)
    at_firing = np.abs((teeth - phase + 0.5) % 1 - 0.5) < 0.6 * cadence / period
    spoiled = np.maximum(residual, np.roll(residual, -1)) > 4
    return np.where(at_firing & spoiled, np.nan, corrected)


def _phase(place: np.ndarray, flux: np.ndarray, teeth: np.ndarray) -> float:
    """Return the phase of the firings, at which a plain sawtooth fits best."""
    phases = (np.arange(PHASES) + 0.5) / PHASES
    trials = (teeth[:, None] - phases) % 1 - 0.5
    white = _whitened(place, flux, np.column_stack([flux, trials]))
    # The teeth may turn over within a run, so its quarters are fitted apart.
    score = sum(
        (part[:, 0] @ part[:, 1:]) ** 2 / (np.sum(part[:, 1:] ** 2, axis=0) + 1e-30)
        for part in np.array_split(white, 4)
    )
    smooth = score + (np.roll(score, 1) + np.roll(score, -1)) / 4
    return float(phases[smooth.argmax()])


def _shapes(teeth: np.ndarray, period: float) -> list[np.ndarray]:
    """Return the kinds of shape to fit.

    Single teeth may differ in their jump alone, about their middle, or from their start.
    The usual tooth changes slowly in size and in curvature.
    """
    offset = teeth[:, None] - np.arange(np.floor(teeth[0]), teeth[-1] + 1)
    jumps = np.where(offset < 0, -0.5, 0.5) * np.maximum(1 - np.abs(offset), 0)
    within = (offset >= 0) & (offset < 1)
    ramp = (teeth % 1 - 0.5)[:, None]

    def hat_functions(days: float) -> np.ndarray:
        nodes = (teeth - teeth[0]) * period / days
        return np.maximum(1 - np.abs(nodes[:, None] - np.arange(nodes[-1] + 1)), 0)

    size = ramp * hat_functions(SIZE_DAYS)
    curvature = (ramp**2 - 1 / 12) * hat_functions(CURVE_DAYS)
    return [jumps, within * ramp, within * (ramp + 0.5), size, curvature]


def _fit(
    shapes: np.ndarray, flux: np.ndarray, kind: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the size of each shape, and a better prior variance for each kind.

    A kind that the data do not need shrinks to nothing, and takes no signal with it.
    """
    normal, overlap = shapes.T @ shapes, shapes.T @ flux
    for _ in range(3):
        covariance = np.linalg.inv(normal + np.diag(1 / prior[kind]))
        sizes = covariance @ overlap
        decided = np.bincount(kind, 1 - np.diag(covariance) / prior[kind])
        prior = np.bincount(kind, sizes**2) / (decided + 1e-9) + 1e-6
    return sizes, prior
