"""Describe a giant's modes at every Δν that its data allow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import astropy.units as u
import numpy as np

from astrosift import ArrayResource, OutOfRangeError, SpectrumResource, Step
from astrosift.seismology import Oscillations
from astrosift.seismology.relations import (
    CURVATURE,
    typical_dnu,
    typical_epsilon,
    typical_width,
)

from ._spectrum import average, days_observed, measured, near_numax, texture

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

COLUMNS = {"teff": "K", "teff_err": "K", "feh": "", "feh_err": ""}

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
    uses: ClassVar = COLUMNS

    teff_days: float | u.Quantity = 200

    def apply(self, resource: SpectrumResource) -> ArrayResource:
        numax, days = measured(resource, "numax"), days_observed(resource)
        if (found := resource.result(Oscillations)) is not None:
            require_one_sure_giant(found)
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
        heat = warmth(resource.given, numax) if is_short else Warmth()
        arrays = {
            "harmonics": _harmonics(frequency, whitened, numax, spacings),
            "spacings": spacings,
            "texture": np.append(texture(frequency, power, numax, usual, days), hump),
            "numax": numax,
            "numax_err": measured(resource, "numax_err"),
            "dnu": dnu,
            "duration": days,
            "phases": phases,
            "warmth": heat.value,
            "warmth_err": heat.error,
        }
        scan = ScannedFolds(arrays, **resource.context)
        return scan.with_note(heat.note) if heat.note else scan


class ScannedFolds(ArrayResource):
    """The arrays of `ModeScan`, drawn as a fold for each trial Δν."""

    def draw(self, ax: Axes) -> None:
        real, imaginary = np.split(
            self.data["harmonics"][:, : 2 * HARMONICS], 2, axis=1
        )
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


def require_one_sure_giant(found: Oscillations) -> None:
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


class Warmth(NamedTuple):
    """How much hotter a star is than most giants of its νmax and metallicity, in K."""

    value: float = np.nan
    error: float = np.nan
    note: str = ""


def warmth(given: dict[str, Any], numax: float) -> Warmth:
    """Return a star's `Warmth`, which is NaN without a usable temperature."""
    values = {
        name: float(u.Quantity(given[name], unit).value)
        for name, unit in COLUMNS.items()
        if name in given
    }
    if "teff" not in values:
        return Warmth()
    errors = {}
    for name in sorted(RANGES.keys() & values.keys(), reverse=True):
        low, high = RANGES[name]
        if not low <= values[name] <= high:
            return Warmth(
                note=f"your {name} of {values[name]:g} is outside {low:g} to {high:g}, "
                "so the temperature did not inform the class"
            )
        errors[name] = values.get(f"{name}_err", USUAL_ERRORS[name])

    feh, feh_error = (
        values.get("feh", UNKNOWN_FEH[0]),
        errors.get("feh", UNKNOWN_FEH[1]),
    )
    usual = MIDDLE + PER_NUMAX * np.log(numax / 40) + PER_FEH * feh
    error = np.hypot(
        np.hypot(errors["teff"], SCALE_ERRORS["teff"]),
        PER_FEH * np.hypot(feh_error, SCALE_ERRORS["feh"]),
    )
    used = f"teff ({values['teff']:.0f} ± {errors['teff']:.0f} K)"
    if "feh" in values:
        used += f" and feh ({feh:.2f} ± {feh_error:.2f})"
    return Warmth(
        values["teff"] - usual, error, f"your {used} informed the odds of the class"
    )
