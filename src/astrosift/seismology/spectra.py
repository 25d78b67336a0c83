"""Make power spectra, and bring those of any pipeline to one form: independent bins."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import astropy.units as u
import numpy as np
from scipy import fft

from astrosift import LightCurveResource, OutOfRangeError, SourceError, SpectrumResource

from .light_curves import DAILY_GAPS, FEWEST_FOR_SPECTRUM
from .noise import median, running_mean
from .prediction import filled
from .relations import DAY, LOWEST_NUMAX, SHORT_SERIES

MAX_BINS = 4_000_000
LEAST_DUTY = 2 / 3  # Kepler's stars on its failed module still have more
SHORTEST_CLOSED = 5 * DAY
MIN_BINS = 24
MAX_BLANK_BINS = 10  # a few zeros or negative values come from rounding
ALIASED = 0.03  # a correlation of bins, as from gaps of a quarter of each day

# sinc² of the lag, in resolution elements, is the correlation of oversampled power.
_LAGS = np.linspace(1, 0, 101)
_CORRELATIONS = np.sinc(_LAGS) ** 2

BLOCK = 8.0  # µHz: wide beside one sector's resolution, narrow beside the background
LAG_BANDS = 32
EMPTY = 0.03  # of the mean; without gaps, even a few tall modes leave more at every lag

UNIT_ADVICE = (
    "the frequencies may be in cycles per day; name the unit in the header, as in "
    "'frequency (uHz)', or with --value frequency_unit=c/d"
)
MAX_DAYS = 3000  # twice what Kepler saw of any star
CADENCES = {  # in seconds
    "Kepler's long cadence": 1765.46,
    "Kepler's short cadence": 58.849,
    "a 30-minute cadence": 1800,
    "a 10-minute cadence": 600,
    "a 200-second cadence": 200,
    "a 2-minute cadence": 120,
    "a 20-second cadence": 20,
}

_bad_spectrum = partial(SourceError, cause="bad_spectrum")


def power_spectrum(light_curve: Any, *, mend_gaps: bool = True) -> SpectrumResource:
    """Compute power density up to the Nyquist frequency.

    The density integrates to the variance of the flux, as Parseval's theorem has it,
    with each point counted by its ``weight``. The frequencies rise in steps of 1/span,
    or half that for a span under 200 days. The spectrum's ``duration`` is the time that
    the points cover.

    Parameters
    ----------
    light_curve : `~astrosift.LightCurveResource`, table or ``lightkurve.LightCurve``
        A light curve in order of time and without NaNs, as from `clean_light_curve`.
    mend_gaps : bool, optional
        Whether to keep gaps from marking the spectrum. Up to ten missing points are
        predicted from their neighbours. If the data cover under two thirds of the span,
        as TESS's sectors often do, all gaps of over five days are closed.

    Examples
    --------
    >>> days = np.arange(0, 30, 0.02)
    >>> spectrum = power_spectrum(LightCurveResource(days, np.sin(2 * np.pi * 4.32 * days)))
    >>> print(f"{spectrum.frequency[spectrum.power.argmax()]:.0f}")
    50 uHz
    """
    curve = LightCurveResource.from_object(light_curve)
    time = curve.time.value.astype(float) * DAY
    flux, steps = curve.flux.value.astype(float), np.diff(time)
    weight = np.ones(time.size) if curve.weight is None else curve.weight
    is_clean = np.all(steps > 0) and np.isfinite(flux + weight).all()
    if time.size < FEWEST_FOR_SPECTRUM or not (is_clean and weight.any()):
        raise SourceError(
            "the light curve has NaNs or is out of order; clean it",
            cause="not_cleaned",
        )
    cadence, share = float(median(steps)), weight**2
    duration = cadence * share.sum() ** 2 / (share @ share)
    flux = (flux - flux @ weight / weight.sum()) * weight
    variance = flux @ flux / share.sum()

    span = time[-1] - time[0] + cadence
    if mend_gaps:
        time, flux = filled(time, flux, cadence)
        time = _closed_up(time, cadence)
        # Points of little weight add no resolution either.
        useful = duration / (steps.size + 1) * time.size
        span = min(time[-1] - time[0] + cadence, useful / LEAST_DUTY)
    oversampling = 2 if span < SHORT_SERIES * DAY else 1
    bins = round(span / cadence) // 2 * oversampling
    step = 1 / (span * oversampling)
    power = _squared_transform(time, flux, step, bins)
    if power.any():
        power *= variance / (step * power.sum())
    return SpectrumResource(
        np.arange(1, bins + 1) * step << u.uHz,
        power << curve.flux.unit**2 / u.uHz,
        duration=duration / DAY * u.day,
        oversampling=oversampling,
        nyquist=0.5 / cadence * u.uHz,
        parseval=True,
        results=curve.results,
        **curve.context,
    )


def _closed_up(time: np.ndarray, cadence: float) -> np.ndarray:
    """Close long gaps, whose fringes would pass for resolved modes."""
    if time.size * cadence >= LEAST_DUTY * (time[-1] - time[0]):
        return time
    gaps = np.diff(time, prepend=time[0]) - cadence
    # Whole cadences keep the spectrum symmetric about the Nyquist frequency.
    shifts = np.where(gaps > SHORTEST_CLOSED, np.rint(gaps / cadence) * cadence, 0)
    return time - np.cumsum(shifts)


def _squared_transform(
    time: np.ndarray, flux: np.ndarray, step: float, bins: int
) -> np.ndarray:
    import finufft

    if bins > MAX_BINS:
        raise OutOfRangeError(
            f"the spectrum would have {bins:,} bins; the limit is {MAX_BINS:,}",
            cause="too_long",
        )
    turns = (time - time[0]) * step
    # The transform's modes lie about zero; shifting them leaves none negative.
    shift = _angle((bins // 2 + 1) * turns).astype(np.float32)  # single is much faster
    shifted = flux * (np.cos(shift) + 1j * np.sin(shift))
    transform = finufft.nufft1d1(
        _angle(turns), shifted, bins, eps=1e-7, nthreads=1, spread_sort=0
    )
    return transform.real**2 + transform.imag**2


def _angle(turns: np.ndarray) -> np.ndarray:
    return 2 * np.pi * (turns - np.rint(turns))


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
            _check_grid(frequency, duration)
    spectrum = spectrum.replace(
        frequency=frequency << u.uHz,
        power=power << unit,
        duration=duration * u.day,
        oversampling=_stride(oversampling),
    )
    if spectrum.parseval and spectrum.nyquist is not None:
        return spectrum  # as `power_spectrum` made it
    return _without_aliases(spectrum, duration)


def _stride(oversampling: float) -> int:
    return int(oversampling + 0.3)


def _duration(power: np.ndarray, step: float, oversampling: float) -> float:
    """Return one over the resolution in days, or much less if the series had long gaps.

    The bins are as fine as the whole span allows, but the gaps correlate them. The Fourier
    transform of the noise shows that directly: at each lag, its power is in proportion to
    the number of pairs of points that lie so far apart.
    """
    span, stride = 1 / (step * oversampling * DAY), _stride(oversampling)
    power, step = power[::stride], step * stride
    size = 2 * LAG_BANDS * int(min(BLOCK / step, power.size) / (2 * LAG_BANDS))
    if size < 4 * LAG_BANDS:
        return span
    # The relative number of pairs, from the blocks with the fewest modes.
    blocks = power[power.size % size :].reshape(-1, size)
    noise = (blocks / blocks.mean(axis=1, keepdims=True)).astype(np.float32)
    quiet = np.argsort(noise.var(axis=1))[: len(noise) // 2 + 1]
    pairs = np.mean(np.abs(fft.rfft(noise[quiet])[:, 1:]) ** 2, axis=0)
    pairs = (pairs + 1e-30) / (pairs.mean() + 1e-30)
    bands = np.sort(pairs.reshape(LAG_BANDS, -1).mean(axis=1))
    # At the commonest lags every point has a partner, so the excess is span over data.
    excess = np.convolve(pairs, np.ones(3) / 3, "valid").max()
    covered = float(1 / (step * DAY) / max(excess, 1))
    return covered if bands[LAG_BANDS // 6] <= EMPTY and covered < span / 2 else span


def _checked(frequency: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an even grid and positive power, without blank ends."""
    if np.count_nonzero(power < 0) <= MAX_BLANK_BINS:
        power = np.maximum(power, 0)
    filled = np.flatnonzero((power != 0) & ~np.isnan(power) & (frequency > 0))
    if filled.size < MIN_BINS:
        raise _bad_spectrum(
            f"the spectrum has {filled.size} bins that are neither zero nor NaN; "
            f"at least {MIN_BINS} are needed"
        )
    kept = slice(filled[0], filled[-1] + 1)
    frequency, power = frequency[kept], power[kept].astype(float)
    if missing := np.count_nonzero(~np.isfinite(power + frequency)):
        raise _bad_spectrum(f"the spectrum has {missing} NaN or infinite values")
    if np.diff(filled).max() > MAX_BLANK_BINS:
        start = frequency[filled[np.diff(filled).argmax()] - filled[0]]
        raise _bad_spectrum(f"the spectrum has a blank stretch, from {start:.4g} µHz")
    if power.min() < 0:
        raise _bad_spectrum(
            "the spectrum has negative power; give it raw or divided by its "
            "background, not background-subtracted or logarithmic"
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
        raise _bad_spectrum("the spectrum's frequencies do not rise in even steps")
    if power.max() < 1.5 * power.min():
        raise OutOfRangeError(
            "the spectrum is featureless: there are no oscillations",
            cause="no_oscillations",
        )
    return grid, np.maximum(power, 1e-6 * power[filled - filled[0]].min())


def _fine_structure(power: np.ndarray) -> np.ndarray:
    """Return how each bin departs from its neighbours, with a variance of 1."""
    logs = np.log(power)
    departure = (logs - running_mean(logs, 7)).astype(np.float32)
    return departure / departure.std()


def _without_aliases(spectrum: SpectrumResource, days: float) -> SpectrumResource:
    """Cut off any mirror image above the Nyquist frequency, and refuse daily aliases.

    Either shows in that the noise of one part of the spectrum repeats in another.
    """
    frequency = spectrum.frequency.value
    step, noise = frequency[1] - frequency[0], _fine_structure(spectrum.power.value)
    independence = min(step * days * DAY, 1)

    def repeats(other: np.ndarray, shifts: Iterable[float], leeway: float) -> bool:
        """Return whether ``noise`` matches ``other`` moved up by about so many µHz."""
        total, pairs = 0, 0
        for shift in shifts:
            first = int((shift - leeway) // step)
            last = int((shift + leeway) // step) + 1
            start, stop = max(last, 0), noise.size + min(first, 0)
            if stop - start >= MIN_BINS:
                moved = other[start - last : stop - first]
                sums = np.correlate(moved, noise[start:stop])
                # A copy that falls between two bins shows in both.
                total += np.max(sums[1:] + sums[:-1])
                pairs += stop - start
        # A mirror counts each pair twice.
        variance = pairs / independence * (2 if other is noise else 4)
        return total > max(ALIASED * pairs, 5 * np.sqrt(variance))

    if repeats(noise, np.arange(1, 7) / DAY, 0):
        raise OutOfRangeError(
            f"the spectrum seems to be of {DAILY_GAPS}", cause="daily_gaps"
        )
    nyquist = None if spectrum.nyquist is None else spectrum.nyquist.value
    for trial in () if nyquist else sorted(0.5e6 / one for one in CADENCES.values()):
        if repeats(noise[::-1], [2 * trial - frequency[[0, -1]].sum()], 2e-4 * trial):
            nyquist = trial
            break
    if nyquist is None or not frequency[MIN_BINS - 1] < nyquist < frequency[-1] / 1.01:
        return spectrum
    below = frequency <= nyquist
    return spectrum.replace(
        frequency=frequency[below], power=spectrum.power[below], nyquist=nyquist
    ).with_note(
        f"left out the mirror image above the Nyquist frequency, {nyquist:.1f} µHz"
    )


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
    scatter = _fine_structure(power[:: round(_oversampling(power**2))])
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


def _check_grid(frequency: np.ndarray, days: float) -> None:
    """Refuse a grid that no real series gives in µHz."""
    step, top = frequency[1] - frequency[0], frequency[-1]
    for name, seconds in CADENCES.items():
        nyquist = 86400 / (2 * seconds)
        # An excerpt may end anywhere, but then it does not start at zero.
        if frequency[0] < 0.02 * top and abs(top - nyquist) < 2 * step + 2e-4 * top:
            raise OutOfRangeError(
                f"the spectrum ends at {top:.4g}, the Nyquist frequency per day of "
                f"{name}: {UNIT_ADVICE}",
                cause="frequency_unit",
            )
    if days > MAX_DAYS:
        raise OutOfRangeError(
            f"the spectrum's resolution implies {days:,.0f} d of data, more than any "
            f"mission has taken: {UNIT_ADVICE}",
            cause="frequency_unit",
        )
