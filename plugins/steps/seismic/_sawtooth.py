"""Find and remove the sawtooth that K2's drift and thrusters leave in a light curve.

The thrusters may fire every 5.9 hours, and the flux then jumps back. A star does not
jump, so each jump can be measured against what the neighbouring points predict. That
needs neither centroids nor flags, which many files have lost.
"""

import numpy as np

from ._prediction import filled, grid_numbers, whitened
from ._relations import DAY

FIRINGS = np.arange(45.8, 48.4, 0.01)  # µHz; K2's are at 47.2
HARMONICS = np.arange(1, 6)
RUN_DAYS = 16  # the firings keep their phase for about this long
PHASES = 96
SIZE_DAYS, CURVE_DAYS = 3, 8  # how fast the teeth may change in size and in shape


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
        steps = np.bincount(
            np.rint((time[1:] - time[0]) / cadence).astype(int), np.diff(flux)
        )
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
    place, teeth = grid_numbers(time, cadence), (time - time[0]) / period
    phase = _phase(place, flux, teeth)
    kinds = _shapes(teeth - phase, period)
    shapes = np.hstack(kinds)
    kind = np.repeat(np.arange(len(kinds)), [one.shape[1] for one in kinds])
    corrected, prior = flux, np.full(len(kinds), flux.var())
    for _ in range(3):  # each pass learns the star's own noise better
        white = whitened(place, corrected, np.column_stack([flux, shapes]))
        sizes, prior = _fit(white[:, 1:], white[:, 0], kind, prior)
        corrected = flux - shapes @ sizes
    # A point that was taken during a firing belongs to neither tooth.
    surprise = np.abs(white[:, 0] - white[:, 1:] @ sizes)
    at_firing = np.abs((teeth - phase + 0.5) % 1 - 0.5) < 0.6 * cadence / period
    spoiled = np.maximum(surprise, np.roll(surprise, -1)) > 4
    return np.where(at_firing & spoiled, np.nan, corrected)


def _phase(place: np.ndarray, flux: np.ndarray, teeth: np.ndarray) -> float:
    """Return the phase of the firings, at which a plain sawtooth fits best."""
    phases = (np.arange(PHASES) + 0.5) / PHASES
    trials = (teeth[:, None] - phases) % 1 - 0.5
    white = whitened(place, flux, np.column_stack([flux, trials]))
    # The teeth may turn over within a run, so its quarters are fitted apart.
    score = sum(
        (part[:, 0] @ part[:, 1:]) ** 2 / (np.sum(part[:, 1:] ** 2, axis=0) + 1e-30)
        for part in np.array_split(white, 4)
    )
    return float(
        phases[np.argmax(score + (np.roll(score, 1) + np.roll(score, -1)) / 4)]
    )


def _shapes(teeth: np.ndarray, period: float) -> list[np.ndarray]:
    """Return the kinds of shape to fit.

    Single teeth may differ in their jump alone, about their middle, or from their start.
    The usual tooth changes slowly in size and in curvature.
    """
    offset = teeth[:, None] - np.arange(np.floor(teeth[0]), teeth[-1] + 1)
    jumps = np.where(offset < 0, -0.5, 0.5) * np.maximum(1 - np.abs(offset), 0)
    within = (offset >= 0) & (offset < 1)
    ramp = (teeth % 1 - 0.5)[:, None]

    def swelling(days: float) -> np.ndarray:
        nodes = (teeth - teeth[0]) * period / days
        return np.maximum(1 - np.abs(nodes[:, None] - np.arange(nodes[-1] + 1)), 0)

    usual = ramp * swelling(SIZE_DAYS), (ramp**2 - 1 / 12) * swelling(CURVE_DAYS)
    return [jumps, within * ramp, within * (ramp + 0.5), *usual]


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
