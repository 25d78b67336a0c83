"""The steps of ``red-giant``: training copies of a star, and its modes at every Δν."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import astropy.units as u
import numpy as np
from scipy import fft

from astrosift import (
    ArrayResource,
    Augmentation,
    NoDataError,
    OutOfRangeError,
    SourceError,
    SpectrumResource,
    Step,
)
from astrosift.seismology import Oscillations, typical_dnu, typical_epsilon
from astrosift.seismology.relations import CURVATURE, DAY, SHORT_SERIES, typical_width

from ._spectrum import average, between, days_observed, measured, near_numax, texture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRIALS = np.linspace(-1, 1, 48)
HARMONICS = 12
EDGES = np.linspace(-3.75, 3.75, 361)  # of the cells, in typical orders from νmax
CELLS = (EDGES[1:] + EDGES[:-1]) / 2
WIDEST = 0.16  # in ln Δν; it holds giants of any mass
NARROWEST = 0.03  # no stated error covers the change of Δν from order to order
TRUSTED_DAYS = 300  # in a shorter series, a wrong Δν may fit almost as well
EPSILONS = "epsilon_central", "epsilon"
SURE = np.log(100)
SECTOR = 27.4  # days; TESS pauses in the middle and at the end of each

USUAL_ERRORS = {"teff": 100.0, "feh": 0.1}
# How far the scales of spectroscopic surveys lie from APOGEE's, which training uses.
SCALE_ERRORS = {"teff": 50.0, "feh": 0.05}
UNKNOWN_FEH = 0.0, 0.3  # the mean and the spread of giants in the Galactic disc
# Beyond these, the training stars are too few to say what a temperature means.
RANGES = {"teff": (3800.0, 5500.0), "feh": (-1.0, 0.6)}

# The middle of the Kepler giants: K at 40 µHz, K per unit of ln νmax, and K per dex.
MIDDLE, PER_NUMAX, PER_FEH = 4700.0, 230.0, -450.0


@dataclass(frozen=True, kw_only=True)
class ModeScan(Step):
    """Fold a spectrum at many values of Δν, for `ScanNetwork` to judge together.

    An error of 1% in Δν moves a clump star's ε by 0.09, half the distance between the
    classes, and a short series often allows several values. So the spectrum is folded
    at 48 trial values. They cover every Δν that a giant of this νmax can have. Only in
    a series of 300 days or more do they close in on the measured Δν.

    The step needs a spectrum divided by its background, with ``numax`` and
    ``numax_err`` in ``meta``, as `~astrosift.plugins.steps.seismic.MeasureOscillations`
    leaves it. It reads the user's ``teff`` and ``feh`` and their errors, and adds a
    note when they count. The result holds these arrays:

    ``harmonics``, shape (48, 48)
        For each trial, the first 12 Fourier terms of two folds: one of the whole hump,
        and one of its middle. An RGB star's radial modes lie near phase zero.
    ``spacings``, shape (48,)
        Each trial's Δν, in µHz.
    ``texture``, shape (46,)
        The power in each order, the fine structure that mode widths and period
        spacings leave, and the height and spikiness of the hump.
    ``numax``, ``numax_err``, ``dnu``, ``duration``
        As measured, in µHz and days. ``dnu`` is NaN if the data do not show it.
    ``phases``, shape (2,)
        How far ``epsilon_central`` and ``epsilon`` lie above an RGB star's. They are
        NaN for a series under 300 days.
    ``warmth``, ``warmth_err``
        How much hotter the star is than most giants of its νmax and metallicity, in K.
        They are NaN without a temperature, and for a long series.

    Parameters
    ----------
    teff_days : float or `~astropy.units.Quantity`, optional
        The temperature counts only in series shorter than this, in days if plain.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> spectrum = SimulatedGiant("HeB").spectrum(duration=82, seed=1)
    >>> scan = ModeScan()(MeasureOscillations()(spectrum).with_given(teff=4800, feh=0))
    >>> scan.notes[-1]
    'your teff (4800 ± 100 K) and feh (0.00 ± 0.10) informed the odds of the class'
    """

    takes = SpectrumResource
    uses: ClassVar = {"teff": "K", "teff_err": "K", "feh": "", "feh_err": ""}

    teff_days: float | u.Quantity = 200

    def apply(self, resource: SpectrumResource) -> ArrayResource:
        numax, days = measured(resource, "numax"), days_observed(resource)
        if (found := resource.result(Oscillations)) is not None:
            _require_one_sure_giant(found)
        usual = typical_dnu(numax)
        frequency, power = near_numax(resource, numax, usual)
        whitened, hump = _whiten(frequency, power, numax)

        dnu = measured(resource, "dnu") if "dnu" in resource.measured else np.nan
        phases = np.full(2, np.nan)
        if days >= TRUSTED_DAYS and dnu > 0:
            phases[:] = [resource.measured.get(name, np.nan) for name in EPSILONS]
            phases -= typical_epsilon(dnu)
            reach = np.hypot(4 * measured(resource, "dnu_err") / dnu, NARROWEST)
            spacings = dnu * np.exp(min(reach, WIDEST) * TRIALS)
        else:
            # Clump stars reach furthest above the usual Δν, and the secondary clump below.
            middle = np.interp(numax, [25, 60, 130, 200], [0.03, -0.05, -0.05, -0.02])
            spacings = usual * np.exp(middle + WIDEST * TRIALS)

        is_short = days < u.Quantity(self.teff_days, u.day).value
        warmth, warmth_err, note = _warmth(resource.given if is_short else {}, numax)
        arrays = {
            "harmonics": _harmonics(frequency, whitened, numax, spacings),
            "spacings": spacings,
            "texture": np.append(texture(frequency, power, numax, usual, days), hump),
            "numax": numax,
            "numax_err": measured(resource, "numax_err"),
            "dnu": dnu,
            "duration": days,
            "phases": phases,
            "warmth": warmth,
            "warmth_err": warmth_err,
        }
        scan = ScannedFolds(arrays, **resource.context)
        return scan.with_note(note) if note else scan


class ScannedFolds(ArrayResource):
    """The arrays of `ModeScan`, drawn as a fold for each trial Δν."""

    def draw(self, ax: Axes) -> None:
        real, imaginary, _, _ = np.split(self.data["harmonics"], 4, axis=1)
        phase = np.linspace(-0.35, 0.65, 97)
        waves = np.exp(-2j * np.pi * np.outer(np.arange(1, HARMONICS + 1), phase))
        folds = ((real + 1j * imaginary) @ waves).real
        ax.pcolormesh(self.data["spacings"], phase, folds.T, cmap="gray_r")
        ax.set(xlabel="Trial Δν (µHz)", ylabel="Phase in the fold")


def _whiten(
    frequency: np.ndarray, power: np.ndarray, numax: float
) -> tuple[np.ndarray, list[float]]:
    """Divide out a smooth hump; also return its height and how spiky the rest is."""
    bell = np.exp(-0.5 * ((frequency - numax) / typical_width(numax)) ** 2)
    height = max(bell @ (power - 1) / (bell @ bell), 0.05)
    whitened = power / (1 + height * bell)
    whitened /= np.average(whitened, weights=bell) + 1e-9
    # Each is near zero for noise.
    floor = np.average(np.log(whitened + 0.05), weights=bell) + 0.4
    peaks = np.log(np.average(whitened**2, weights=bell) / 2 + 1e-3)
    return whitened, [np.log1p(height), 5 * floor, 2 * peaks]


def _harmonics(
    frequency: np.ndarray, whitened: np.ndarray, numax: float, spacings: np.ndarray
) -> np.ndarray:
    usual = typical_dnu(numax)
    edges = numax + usual * EDGES
    signals = []
    # Logarithms favour broad pressure modes over tall, narrow mixed modes.
    for values, orders in (np.log(whitened + 0.5), 1.8), (np.sqrt(whitened), 1.1):
        near = np.exp(-0.5 * ((frequency - numax) / (orders * usual)) ** 2)
        values = near * (values - np.average(values, weights=near))
        signals.append(average(frequency, values, edges) / orders)

    straight = numax + usual * (CELLS - CURVATURE * usual / numax * CELLS**2)
    phase = straight / spacings[:, None] - typical_epsilon(spacings)[:, None]
    angle = (2 * np.pi * phase).astype(np.float32)
    first = np.cos(angle) + 1j * np.sin(angle)
    weights, wave, terms = np.array(signals, np.complex64).T, first, []
    for _ in range(HARMONICS):
        terms.append(wave @ weights)
        wave = wave * first
    folds = np.stack(terms, axis=-1) / 12  # trial, fold, harmonic; about 1 in size
    return np.concatenate([folds.real, folds.imag], axis=-1).reshape(TRIALS.size, -1)


def _require_one_sure_giant(found: Oscillations) -> None:
    """Refuse a hump that may be two stars', or no star's, even if it gave a νmax."""
    if found.suspected_blend:
        raise OutOfRangeError(
            "the oscillations may come from two stars, so they give no class; more "
            "data or a smaller aperture may settle it",
            cause="possible_blend",
        )
    # A hump that low lies on white noise, so no granulation vouches for it. And most lie
    # at a νmax that only RGB stars have, where any wiggle would be given that class.
    numax = found.envelope.numax
    if found.hump(np.array(numax)) < 1 and found.odds < SURE:
        raise OutOfRangeError(
            f"the hump at {numax:.3g} µHz is too weak to give a class; more data are "
            "needed",
            cause="weak_hump",
        )


def _warmth(given: dict[str, Any], numax: float) -> tuple[float, float, str]:
    """Return how much hotter a star is than most giants of its νmax and metallicity.

    Its error in K and a note follow. Both numbers are NaN without a usable temperature.
    """
    if "teff" not in given:
        return np.nan, np.nan, ""
    values = {name: float(given[name].value) for name in given.keys() & ModeScan.uses}
    for name, (low, high) in RANGES.items():
        if name in values and not low <= values[name] <= high:
            why = f"your {name} of {values[name]:g} is outside {low:g} to {high:g}"
            return np.nan, np.nan, f"{why}, so the temperature did not inform the class"
    teff, teff_err = values["teff"], values.get("teff_err", USUAL_ERRORS["teff"])
    feh, feh_err = UNKNOWN_FEH
    used = f"teff ({teff:.0f} ± {teff_err:.0f} K)"
    if "feh" in values:
        feh, feh_err = values["feh"], values.get("feh_err", USUAL_ERRORS["feh"])
        used += f" and feh ({feh:.2f} ± {feh_err:.2f})"
    usual = MIDDLE + PER_NUMAX * np.log(numax / 40) + PER_FEH * feh
    error = np.hypot(
        np.hypot(teff_err, SCALE_ERRORS["teff"]),
        PER_FEH * np.hypot(feh_err, SCALE_ERRORS["feh"]),
    )
    return teff - usual, error, f"your {used} informed the odds of the class"


@dataclass(frozen=True, kw_only=True)
class ObserveAgain(Augmentation):
    """Observe a measured star again: for a shorter time, with gaps and with more noise.

    The oscillations get random phases, and the light curve that results is cut. The
    copy is not measured afresh, which would take most of the time of training. Instead
    its νmax follows its own power, and its background is put wrong by as much as a fit
    would be. Place the step after ``measure-oscillations``. A series under 200 days
    gives no copies.

    Parameters
    ----------
    days : tuple of float, optional
        Quantiles of the length, evenly spaced in probability from 0 to 1. No copy is
        longer than its original.
    noisy : float, optional
        The share of copies that get white noise, of 0.1 to 4 times the background at
        νmax. A lower amplitude, such as TESS's, has the same effect.
    gapped : float, optional
        The share of copies with TESS's gaps. In a third of those that are longer than
        one sector, the sectors lie far apart.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(seed=1))
    >>> copy = ObserveAgain(days=(82, 82), gapped=0)(star, np.random.default_rng(0))
    >>> copy.duration.round()
    <Quantity 82. d>
    """

    takes = SpectrumResource
    reports: ClassVar = {
        **dict.fromkeys(["numax", "numax_err", "dnu", "dnu_err"], "uHz"),
        **dict.fromkeys(["epsilon", "epsilon_central"], ""),
    }

    days: tuple[float, ...] = (19, 26, 27.5, 29, 55, 90, 200, 600, 2000)
    noisy: float = 0.4
    gapped: float = 0.5

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        if (found := resource.result(Oscillations)) is None:
            raise SourceError(
                "put 'observe-again' right after 'measure-oscillations' in the recipe",
                cause="bad_recipe",
            )
        if found.days < SHORT_SERIES:
            raise NoDataError("the series is too short to cut", cause="too_short")
        numax = measured(resource, "numax")
        reach = 5.5 * typical_dnu(numax)
        frequency, power = between(resource, numax - reach, numax + reach)
        series, cadence = complex_series(frequency, power, rng)
        seen = self._window(series.size, cadence / DAY, found.days, rng)
        days = min(seen.sum() * cadence / DAY, found.days)
        # `PowerSpectrum` closes such gaps.
        if seen.mean() < 2 / 3 and rng.random() < 0.7:
            series, seen = series[: seen.size][seen], seen[seen]

        # The new bins must not start where an excerpt does, beside a radial mode.
        shift, span = rng.random(), seen.size * cadence
        turns = np.exp(-2j * np.pi * shift / seen.size * np.arange(seen.size))
        scale = seen / np.sqrt(seen.mean())
        star = fft.fft(series[: seen.size] * turns * scale, norm="ortho")
        grid = frequency[0] + (shift + np.arange(seen.size)) / span
        signal = np.ones(seen.size)
        if rng.random() < self.noisy:
            white = found.background(np.array(numax)) * 0.1 * 40 ** rng.random()
            signal = 1 / (1 + white / found.background(grid))
            noise = fft.fft(complex_noise(seen.size, rng) * scale, norm="ortho")
            star = np.sqrt(signal) * star + np.sqrt(1 - signal) * noise

        hump = signal * found.hump(grid)
        values = _remeasured(grid, np.abs(star) ** 2, hump, found, days, rng)
        oversampling = 1 + (span < SHORT_SERIES * DAY and rng.random() < 0.8)
        power = oversampled_power(star, oversampling)
        grid = grid[0] + np.arange(power.size) / (oversampling * span)
        level, tilt = rng.normal(size=2) * (0.04 + 0.6 / np.sqrt(days))
        power *= np.exp(level + 0.2 * tilt * (grid - numax) / typical_dnu(numax))
        copy = resource.replace(
            frequency=grid, power=power, duration=days, oversampling=oversampling
        )
        return copy.with_meta(
            **{name: one << u.Unit(self.reports[name]) for name, one in values.items()}
        )

    def _window(
        self, size: int, cadence: float, longest: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Return which points are seen, up to the last one. Times are in days."""
        days = min(random_length(self.days, rng), longest)
        time = cadence * np.arange(size)
        seen = time < days
        if rng.random() < self.gapped:
            sectors, possible = round(days / SECTOR), int(time[-1] / SECTOR)
            if 1 < sectors < possible and rng.random() < 1 / 3:
                later = rng.choice(np.arange(1, possible), sectors - 1, replace=False)
                seen = np.isin(time // SECTOR, [0, *later])
            seen &= time % (SECTOR / 2) < SECTOR / 2 - rng.uniform(1, 3.5)
        return seen[: np.flatnonzero(seen)[-1] + 1]


def _remeasured(
    frequency: np.ndarray,
    power: np.ndarray,
    hump: np.ndarray,
    found: Oscillations,
    days: float,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Return νmax after one step of a fit to the copy, and Δν and ε with likely errors."""
    numax, width = found.envelope.numax, found.envelope.width
    slope = hump / (1 + hump) * (frequency - numax) / width**2
    change = slope @ (power / (1 + hump) - 1) / (slope @ slope)
    independent = days * DAY * (frequency[1] - frequency[0])
    error = np.hypot((independent * slope @ slope) ** -0.5, 0.015 * numax)
    # The second term is the share of the error that comes from the background.
    change += error * rng.normal(0, 0.7)
    pattern, central = found.pattern, found.central
    dnu_err = np.hypot(pattern.dnu_err, pattern.dnu * rng.exponential(0.004))
    # The stated errors of ε are on the safe side.
    growth = 0.7 * np.sqrt(found.days / days - 0.5)
    return {
        "numax": numax + np.clip(change, -0.2 * numax, 0.2 * numax),
        "numax_err": 1.3 * error,
        "dnu": rng.normal(pattern.dnu, dnu_err / 2),
        "dnu_err": dnu_err,
        "epsilon": rng.normal(pattern.epsilon, growth * pattern.epsilon_err),
        "epsilon_central": rng.normal(central.epsilon, growth * central.epsilon_err),
    }


def random_length(days: tuple[float, ...], rng: np.random.Generator) -> float:
    """Draw the length of a series from these evenly spaced quantiles."""
    return np.exp(np.interp(rng.random(), np.linspace(0, 1, len(days)), np.log(days)))


def complex_series(
    frequency: np.ndarray, power: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return a complex series with this spectrum, moved to zero, and its cadence."""
    size = fft.next_fast_len(power.size)
    amplitude = np.sqrt(np.append(power, np.ones(size - power.size)), dtype=np.float32)
    angle = 2 * np.pi * rng.random(size, np.float32)
    phases = np.cos(angle) + 1j * np.sin(angle)  # several times faster than exp
    cadence = 1 / (size * (frequency[1] - frequency[0]))
    return fft.ifft(amplitude * phases, norm="ortho"), cadence


def complex_noise(size: int, rng: np.random.Generator) -> np.ndarray:
    """Return complex white noise with a mean power of 1."""
    return rng.normal(scale=np.sqrt(0.5), size=2 * size).view(complex)


def oversampled_power(amplitudes: np.ndarray, oversampling: int) -> np.ndarray:
    """Return the power of Fourier amplitudes, on a grid so many times as fine."""
    if oversampling > 1:
        amplitudes = fft.fft(fft.ifft(amplitudes), oversampling * amplitudes.size)
    return np.abs(amplitudes) ** 2
