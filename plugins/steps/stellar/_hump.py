"""Report the size of the hump of oscillation power, and what lies beneath it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import astropy.units as u
import numpy as np

from astrosift import SpectrumResource, Step

from ..seismic import Envelope, Oscillations, typical_height
from ._fitted import fitted

# Every table format can hold these, unlike astropy's own ppm.
PPM, DENSITY = "1e-6", "1e-12 / uHz"
MODES_PER_ORDER = 3.04  # in units of a radial mode's power, as Yu et al. (2018) take it
FWHM = np.sqrt(8 * np.log(2))
LONG_CADENCE_NYQUISTS = 277, 284  # TESS's and Kepler's half-hour exposures
USUAL_STRENGTHS = 0.15, 4  # a giant's hump in ppm²/µHz, relative to the typical one
WIDEST_WIDTH_ERR = 0.12  # beyond this the fit's prior, not the data, sets the width

Measured = dict[str, tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class MeasureHump(Step):
    """Report the oscillations' amplitude and width, and the noise beneath them.

    ``amplitude`` is the peak amplitude of a radial mode at νmax, and ``hump_width`` is the full
    width at half maximum. ``granulation`` is the power density of the granulation at
    νmax, and ``snr`` is the hump's height divided by the whole background there.
    A spectrum that came divided by its background gives only the width and ``snr``.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> spectrum = SimulatedGiant("RGB", white_noise=20).spectrum(seed=1)
    >>> round(MeasureHump()(spectrum).meta["white_noise"].value, -1)
    np.float64(20.0)
    """

    takes = SpectrumResource
    reports: ClassVar = {
        f"{name}{suffix}": unit
        for name, unit in {
            "amplitude": PPM,
            "hump_width": "uHz",
            "granulation": DENSITY,
            "white_noise": DENSITY,
            "snr": "",
        }.items()
        for suffix in ("", "_err")
    }

    def apply(self, resource: SpectrumResource) -> SpectrumResource:
        resource, found = fitted(resource, "numax")
        envelope = found.envelope
        values = {"snr": _with_error(envelope, lambda e: e.height / _background(e))}
        width, error = _with_error(envelope, lambda e: FWHM * e.width)
        if error < WIDEST_WIDTH_ERR * width:
            values["hump_width"] = width, error

        scale, note = _scale(found)
        if scale:
            values |= _levels(found, scale, "dnu" in resource.measured)
        if scale and _nyquist(found) is None and envelope.numax > 60:
            resource = resource.with_note(
                "the cadence is unknown, so amplitude and granulation are not corrected "
                "for the exposure time"
            )
        quantities = {
            f"{name}{suffix}": u.Quantity(number, self.reports[name])
            for name, pair in values.items()
            for suffix, number in zip(("", "_err"), pair, strict=True)
        }
        return (resource.with_note(note) if note else resource).with_meta(**quantities)


def _scale(found: Oscillations) -> tuple[float | None, str]:
    """Return the factor that turns the power into ppm²/µHz, and what was assumed."""
    unit = found.spectrum.power.unit
    if found.was_divided:
        return None, ""
    if unit.is_equivalent(DENSITY):
        return float(unit.to(DENSITY)), ""
    strength = found.envelope.height / typical_height(found.envelope.numax)
    if unit == u.one and USUAL_STRENGTHS[0] < strength < USUAL_STRENGTHS[1]:
        return 1.0, "the power has no unit, and is taken as ppm²/µHz"
    return None, "the power is not in ppm²/µHz, so there is no amplitude or noise level"


def _levels(found: Oscillations, scale: float, has_dnu: bool) -> Measured:
    envelope, nyquist = found.envelope, _nyquist(found)
    # A long exposure averages part of the star's signal away, but not the noise.
    gain = scale / (np.sinc(envelope.numax / (2 * nyquist)) ** 2 if nyquist else 1)
    values: Measured = {}
    if has_dnu:
        # A sine's variance is half the square of its amplitude.
        per_mode = 2 * gain * found.pattern.dnu / MODES_PER_ORDER
        values["amplitude"] = _with_error(
            envelope, lambda e: (per_mode * e.height) ** 0.5
        )
    white, white_err = _white_noise(found)
    if white > 3 * white_err:
        values["white_noise"] = scale * white, scale * white_err
        total, error = _with_error(envelope, _background)
        level, error = total - white, float(np.hypot(error, white_err))
    else:
        level, error = _with_error(
            envelope, lambda e: float(e.granulation(np.array(e.numax)))
        )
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


def _background(envelope: Envelope) -> float:
    return float(envelope.background(np.array(envelope.numax)))


def _with_error(
    envelope: Envelope, quantity: Callable[[Envelope], float]
) -> tuple[float, float]:
    return float(quantity(envelope)), envelope.error_of(quantity)
