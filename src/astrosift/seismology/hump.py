"""The size of the hump of oscillation power, and what lies beneath it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np

from .background import Envelope
from .oscillations import Oscillations
from .relations import typical_height

# Every table format can hold these, unlike astropy's own ppm.
PPM, DENSITY = "1e-6", "1e-12 / uHz"
HUMP_UNITS = {
    "amplitude": PPM,
    "hump_width": "uHz",
    "granulation": DENSITY,
    "white_noise": DENSITY,
    "snr": "",
}
MODES_PER_ORDER = 3.04  # in units of a radial mode's power, as Yu et al. (2018) take it
FWHM = np.sqrt(8 * np.log(2))
LONG_CADENCE_NYQUISTS = 277, 284  # TESS's and Kepler's half-hour exposures
USUAL_STRENGTHS = 0.15, 4  # a giant's hump in ppm²/µHz, relative to the typical one
WIDEST_WIDTH_ERR = 0.12  # beyond this the fit's prior, not the data, sets the width

Measured = dict[str, tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class Hump:
    """What `measure_hump` found. A value that cannot be given is `None`.

    Attributes
    ----------
    snr, snr_err : `~astropy.units.Quantity`
        The hump's height divided by the whole background at νmax.
    hump_width, hump_width_err : `~astropy.units.Quantity` or None
        The full width at half maximum.
    amplitude, amplitude_err : `~astropy.units.Quantity` or None
        The peak amplitude of a radial mode at νmax, in ppm.
    granulation, granulation_err : `~astropy.units.Quantity` or None
        The power density of the granulation at νmax, in ppm²/µHz.
    white_noise, white_noise_err : `~astropy.units.Quantity` or None
        In ppm²/µHz.
    notes : tuple of str
        What was assumed, or why a value is missing.
    """

    snr: u.Quantity
    snr_err: u.Quantity
    hump_width: u.Quantity | None = None
    hump_width_err: u.Quantity | None = None
    amplitude: u.Quantity | None = None
    amplitude_err: u.Quantity | None = None
    granulation: u.Quantity | None = None
    granulation_err: u.Quantity | None = None
    white_noise: u.Quantity | None = None
    white_noise_err: u.Quantity | None = None
    notes: tuple[str, ...] = ()


def measure_hump(found: Oscillations) -> Hump:
    """Measure the oscillations' amplitude and width, and the noise beneath them.

    A spectrum that came divided by its background gives only the width and ``snr``.

    Parameters
    ----------
    found : `Oscillations`
        What `measure_oscillations` found.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("RGB", white_noise=20).spectrum(seed=1)
    >>> print(round(measure_hump(measure_oscillations(spectrum)).white_noise.value, -1))
    20.0
    """
    envelope = found.envelope
    values = {"snr": _with_error(envelope, lambda e: e.snr)}
    width, error = _with_error(envelope, lambda e: FWHM * e.width)
    if error < WIDEST_WIDTH_ERR * width:
        values["hump_width"] = width, error

    scale, note = _scale(found)
    notes = [note] if note else []
    if scale:
        values |= _levels(found, scale)
    if scale and found.hints.convention is None:
        notes.append(
            "amplitudes and noise levels assume power that integrates to the variance; "
            "SYD's is twice that, so give power_convention=syd (or parseval)"
        )
    if scale and _nyquist(found) is None and envelope.numax > 60:
        notes.append(
            "the cadence is unknown, so amplitude and granulation are not corrected "
            "for the exposure time"
        )
    quantities = {
        f"{name}{suffix}": u.Quantity(number, HUMP_UNITS[name])
        for name, pair in values.items()
        for suffix, number in zip(("", "_err"), pair, strict=True)
    }
    return Hump(**quantities, notes=tuple(notes))


def to_star_ppm(found: Oscillations, frequency: Any) -> Any:
    """Return the factor from the spectrum's power to the star's own, in ppm²/µHz.

    It is `None` where the scale is unknown. A long exposure averages part of the star's
    signal away, but not the noise, so the factor rises with frequency (in µHz).
    """
    scale, nyquist = _scale(found)[0], _nyquist(found) or np.inf
    return scale and scale / np.sinc(frequency / (2 * nyquist)) ** 2


def _scale(found: Oscillations) -> tuple[float | None, str]:
    """Return the factor that turns the power into ppm²/µHz, and what was assumed."""
    unit, scale = found.spectrum.power.unit, found.hints.to_parseval
    if found.was_divided:
        return None, ""
    if unit.is_equivalent(DENSITY):
        return float(unit.to(DENSITY)) * scale, ""
    strength = scale * found.envelope.height / typical_height(found.envelope.numax)
    if unit == u.one and USUAL_STRENGTHS[0] < strength < USUAL_STRENGTHS[1]:
        return scale, "the power has no unit, and is taken as ppm²/µHz"
    return None, "the power is not in ppm²/µHz, so there is no amplitude or noise level"


def _levels(found: Oscillations, scale: float) -> Measured:
    envelope = found.envelope
    gain = to_star_ppm(found, envelope.numax)
    values: Measured = {}
    if found.shows_dnu:
        # A sine's variance is half the square of its amplitude.
        per_mode = 2 * gain * found.pattern.dnu / MODES_PER_ORDER
        values["amplitude"] = _with_error(
            envelope, lambda e: (per_mode * e.height) ** 0.5
        )
    white, white_err = _white_noise(found)
    if white > 3 * white_err:
        values["white_noise"] = scale * white, scale * white_err
        total, error = _with_error(envelope, lambda e: e.background(np.array(e.numax)))
        level, error = total - white, float(np.hypot(error, white_err))
    else:
        level, error = _with_error(envelope, lambda e: e.granulation(np.array(e.numax)))
    if level > 2 * error:
        values["granulation"] = gain * level, gain * error
    return values


def _white_noise(found: Oscillations) -> tuple[float, float]:
    """Return the power at the top of the spectrum, less what the star adds there."""
    frequency, power = found.spectrum.frequency.value, found.spectrum.power.value
    top = frequency > 0.85 * frequency[-1]
    grid = np.linspace(frequency[top][0], frequency[-1], 20)
    # Clipping at twelve times the mean removes spikes, but no noise to speak of.
    total = np.minimum(power[top], 17 * np.median(power[top])).mean()
    star, error = _with_error(
        found.envelope, lambda e: np.mean(e.granulation(grid) + e.hump(grid))
    )
    bins = max(np.ptp(grid) / found.resolution, 1)
    # The fit is carried past its range here, so its own error is not enough.
    variance = total**2 / bins + error**2 + (0.3 * star) ** 2
    return float(total - star), float(np.sqrt(variance))


def _nyquist(found: Oscillations) -> float | None:
    if found.spectrum.nyquist is not None:
        return float(found.spectrum.nyquist.value)
    top = float(found.spectrum.frequency.value[-1])
    low, high = LONG_CADENCE_NYQUISTS
    # A spectrum that reaches far higher comes from exposures too short to matter.
    return top if low < top < high or top > 2 * high else None


def _with_error(
    envelope: Envelope, quantity: Callable[[Envelope], Any]
) -> tuple[float, float]:
    return float(quantity(envelope)), envelope.error_of(quantity)
