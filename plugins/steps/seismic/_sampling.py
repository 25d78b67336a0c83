"""Bring spectra from any pipeline to one form: independent bins of power."""

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SourceError, SpectrumResource

from ._frequency_unit import check_grid
from ._gaps import days_covered
from ._relations import DAY, LOWEST_NUMAX

MIN_BINS = 24
MAX_BLANK_BINS = 10  # a few zeros come from rounding

# sinc² of the lag, in resolution elements, is the correlation of oversampled power.
_LAGS = np.linspace(1, 0, 101)
_CORRELATIONS = np.sinc(_LAGS) ** 2


def standardise(spectrum: SpectrumResource) -> SpectrumResource:
    """Check a spectrum, trim its blank ends, and set ``duration`` and ``oversampling``."""
    frequency, power = _checked(spectrum.frequency.value, spectrum.power.value)
    unit = spectrum.power.unit
    oversampling: float = spectrum.oversampling
    if spectrum.duration is not None:
        duration = spectrum.duration.value
    else:
        if _is_amplitude(power, unit):
            power, unit = power**2, u.one
            spectrum = spectrum.with_note("the values scatter as amplitudes; squared")
        oversampling = _oversampling(power)
        duration = _duration(power, frequency[1] - frequency[0], oversampling)
        if not spectrum.unit_known:
            check_grid(frequency, duration)
    return spectrum.replace(
        frequency=frequency << u.uHz,
        power=power << unit,
        duration=duration * u.day,
        oversampling=_stride(oversampling),
    )


def thin(spectrum: SpectrumResource) -> SpectrumResource:
    """Keep one bin of each resolution element, and none of the spectrum's context."""
    kept = slice(spectrum.oversampling - 1, None, spectrum.oversampling)
    return SpectrumResource(
        spectrum.frequency[kept],
        spectrum.power[kept],
        duration=spectrum.duration,
        nyquist=spectrum.nyquist,
        unit_known=spectrum.unit_known,
        flattened=spectrum.flattened,
    )


def _stride(oversampling: float) -> int:
    return int(oversampling + 0.3)


def _duration(power: np.ndarray, step: float, oversampling: float) -> float:
    """Return one over the resolution in days, or much less if the series had long gaps."""
    span, stride = 1 / (step * oversampling * DAY), _stride(oversampling)
    covered = days_covered(power[::stride], step * stride)
    return covered if covered and covered < span / 2 else span


def _checked(frequency: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    filled = np.flatnonzero((power != 0) & ~np.isnan(power) & (frequency > 0))
    if filled.size < MIN_BINS:
        raise SourceError(
            f"the spectrum has {filled.size} bins that are neither zero nor NaN; "
            f"at least {MIN_BINS} are needed",
            cause="bad_spectrum",
        )
    kept = slice(filled[0], filled[-1] + 1)
    frequency, power = frequency[kept], power[kept].astype(float)
    if missing := np.count_nonzero(~np.isfinite(power + frequency)):
        raise SourceError(
            f"the spectrum has {missing} NaN or infinite values", cause="bad_spectrum"
        )
    if np.diff(filled).max() > MAX_BLANK_BINS:
        start = frequency[filled[np.diff(filled).argmax()] - filled[0]]
        raise SourceError(
            f"the spectrum has a blank stretch, from {start:.4g} µHz",
            cause="bad_spectrum",
        )
    if power.min() < 0:
        raise SourceError(
            "the spectrum has negative power; give it raw or divided by its "
            "background, not background-subtracted or logarithmic",
            cause="bad_spectrum",
        )
    # Text files round their frequencies, so the grid is rebuilt from its ends.
    grid, step = np.linspace(frequency[0], frequency[-1], power.size, retstep=True)
    if grid[-1] < LOWEST_NUMAX:
        raise OutOfRangeError(
            f"the spectrum ends at {grid[-1]:.3g} µHz and does not cover a giant's "
            "oscillations; if the frequencies are in another unit, say so with "
            "--value frequency_unit=...",
            cause="not_covered",
        )
    if step <= 0 or np.abs(frequency - grid).max() > 2 * step:
        raise SourceError(
            "the spectrum's frequencies do not rise in even steps", cause="bad_spectrum"
        )
    if power.max() < 1.5 * power.min():
        raise OutOfRangeError(
            "the spectrum is featureless: there are no oscillations",
            cause="no_oscillations",
        )
    return grid, np.maximum(power, 1e-6 * power[filled - filled[0]].min())


def _contrast(power: np.ndarray, lag: int) -> float:
    """Return the mean of ``|a - b| / (a + b)`` over bins that are ``lag`` apart.

    It does not depend on the level of the power, so modes hardly change it. It is 1/2
    for independent bins and ``s / (1 + s)`` for a correlation of ``1 - s²``.
    """
    first, second = power[:-lag], power[lag:]
    return float(np.mean(np.abs(first - second) / (first + second)))


def _is_amplitude(power: np.ndarray, unit: u.UnitBase) -> bool:
    if unit.is_equivalent(u.Hz**-1) or power.size < 300:
        return False
    # Independent amplitudes have a contrast of 1 - ln 2.
    if not all(0.28 < _contrast(power, lag) < 0.36 for lag in (12, 24)):
        return False
    # So has power that was averaged over three bins, but its logarithm is half as skewed.
    logs = np.log(power[:: round(_oversampling(power**2))])
    scatter = logs - np.convolve(np.pad(logs, 7, "reflect"), np.ones(15) / 15, "valid")
    return bool(np.mean(scatter**3) < -0.7 * np.mean(scatter**2) ** 1.5)


def _oversampling(power: np.ndarray) -> float:
    """Return how many bins there are to each resolution element."""
    nearest, next_nearest = _contrast(power, 1), _contrast(power, 2)
    # Bins that were averaged have a low contrast too, but at every lag.
    if nearest > min(0.46 - 0.6 / np.sqrt(power.size), 0.93 * next_nearest):
        return 1.0
    lag, contrast = 1, nearest
    while contrast < 0.3 and lag < power.size // MIN_BINS:
        lag += 1 + lag // 3
        contrast = _contrast(power, lag)
    correlation = 1 - (contrast / (1 - contrast)) ** 2
    oversampling = lag / max(np.interp(correlation, _CORRELATIONS, _LAGS), 0.1)

    # Modes raise the contrast of averaged bins with lag, but slowly at first.
    spread = np.sqrt(1 - np.sinc(np.array([1, 2]) / oversampling) ** 2)
    first, second = spread / (1 + spread)
    is_oversampled = lag == 1 or nearest / next_nearest < first / second + 0.08
    if is_oversampled and _dips_between_peaks(power):
        return float(min(oversampling, power.size / MIN_BINS))
    if is_oversampled or nearest / next_nearest < 0.75:
        raise OutOfRangeError(
            "the spectrum has been smoothed, or is of sectors far apart; give it "
            "unsmoothed, or give the light curve",
            cause="smoothed",
        )
    return 1.0


def _dips_between_peaks(power: np.ndarray) -> bool:
    """Return whether the power falls far between peaks, as it does until it is smoothed."""
    steps = np.diff(power)
    moving = np.flatnonzero(steps)
    turns = moving[1:][np.diff(np.sign(steps[moving])) != 0]
    return turns.size > 4 and np.median(np.abs(np.diff(np.log(power[turns])))) > 1.4
