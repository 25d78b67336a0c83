"""Notice where a light curve that names no star goes on with another star.

Levels tell nothing, since they differ between one star's quarters too. But another camera
or aperture only scales a star's power spectrum and adds noise to it, and so keeps its shape.
"""

import numpy as np

from astrosift import LightCurveResource, SourceError

STEP = 0.0204336  # days: Kepler's long cadence, which resolves a giant's oscillations
LONGEST_BRIDGED_GAP = 15  # steps; a longer one is closed
WEEK = 330  # steps
LEAST_WEEKS, LEAST_SHARE = 2, 0.1  # of each star
# In µHz. Lower down, pipelines filter and instruments drift, each in its own way.
BAND_EDGES = np.geomspace(21, 250, 11)
LEEWAY = 0.07  # how closely the shape of one star's spectrum repeats
MOST_MISFIT = 45  # a χ²; see benchmarks/joined_stars.py


def check_one_star_throughout(curve: LightCurveResource) -> None:
    """Refuse a curve whose spectrum has one shape before some time, and another after."""
    rows = np.flatnonzero(curve.usable)
    rows = rows[np.argsort(curve.time.value[rows], kind="stable")]
    time, flux = curve.time.value[rows], curve.flux.value[rows]
    if time.size < WEEK or np.median(np.diff(time)) > 1.1 * STEP:
        return
    times, changes = _weekly_changes(time, flux)
    if (weeks := len(times)) < 2 * LEAST_WEEKS:
        return
    power, bins, frequency = _band_power(changes)
    shapes = np.log(power) - np.log(power).mean(axis=0)
    # The parts that differ most, by the shapes of their weeks' spectra.
    least = max(LEAST_WEEKS, int(LEAST_SHARE * weeks))
    splits = np.arange(least, weeks - least + 1)
    contrast = np.cumsum(shapes, axis=0)[splits - 1] ** 2 @ np.sqrt(bins)
    split = splits[np.argmax(contrast / splits / (weeks - splits))]
    if _misfit(power[:split], power[split:], bins, frequency) > MOST_MISFIT:
        raise SourceError(
            f"the light curve varies in one way before time {times[split]:.0f} and in "
            "another after it, as if it were of two stars; save each in a file of its own "
            "or, if it is one star, add a column 'star' with its name",
            cause="several_stars",
        )


def _weekly_changes(
    time: np.ndarray, flux: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each week's start, and its changes of flux from step to step, without jumps."""
    steps = np.diff(time, prepend=time[:1]) / STEP
    steps[steps > LONGEST_BRIDGED_GAP] = 1
    # Faster points are averaged. Others are not resampled, which would smooth their noise.
    place = np.cumsum(np.where(steps > 0.9, steps.round(), steps)).astype(int)
    filled, cell = np.unique(place, return_inverse=True)
    grid = np.arange(place[-1] // WEEK * WEEK + 1)
    time, flux = (
        np.interp(grid, filled, np.bincount(cell, one) / np.bincount(cell))
        for one in (time, flux)
    )
    changes = np.diff(flux).reshape(-1, WEEK)
    changes -= np.median(changes, axis=1, keepdims=True)
    usual = np.median(np.abs(changes), axis=1)
    changes[np.abs(changes) > 6 * usual[:, None]] = 0
    return time[:-1:WEEK][usual > 0], changes[usual > 0]


def _band_power(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each week's relative power in each band, and the bands' bins and µHz."""
    cycles = np.fft.rfftfreq(WEEK)[1:]
    amplitude = np.abs(np.fft.rfft(changes))[:, 1:] / np.sin(np.pi * cycles)
    edges = np.searchsorted(cycles / STEP / 0.0864, BAND_EDGES)
    bins = np.diff(edges)
    # Averaging amplitudes gives an instrument's narrow peaks less weight.
    power = (np.add.reduceat(amplitude, edges, axis=1)[:, :-1] / bins) ** 2
    power /= np.exp(np.log(power).mean(axis=1, keepdims=True))
    return power, bins, np.sqrt(BAND_EDGES[1:] * BAND_EDGES[:-1])


def _misfit(
    before: np.ndarray, after: np.ndarray, bins: np.ndarray, frequency: np.ndarray
) -> float:
    """Return the χ² of the later power as a multiple of the earlier, plus any noise."""
    scaled = before.mean(axis=0) * np.geomspace(0.01, 100, 61)[:, None]
    later = after.mean(axis=0)
    error = np.sqrt(
        scaled**2 * (1 / bins / len(before) + LEEWAY**2)
        + later**2 * (1 / bins / len(after) + LEEWAY**2)
    )
    white_and_red = np.c_[frequency**0, frequency**-2]
    noise = np.linalg.qr(white_and_red / error[:, :, None]).Q
    residual = ((later - scaled) / error)[:, :, None]
    left = residual - noise @ (noise.mT @ residual)
    return float(np.min(np.sum(left**2, axis=(1, 2))))
