"""The result of measuring a star: one hump of power, and the pattern of modes in it."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np

from astrosift import OutOfRangeError, SpectrumResource

from .background import REACH, Cells, Envelope, Likeness, typical_background
from .hints import Hints
from .noise import Eclipses
from .pattern import Bins, CentralModes, Pattern, central_modes, match_pattern
from .plots import (
    MARK,
    MEAN,
    MODEL,
    add_text,
    axes_or_new,
    draw_spectrum,
    label_axes,
    log_ticks,
)
from .relations import DAY, typical_dnu, typical_epsilon, typical_height

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLEAR_HUMP = 15.0  # a significance that noise does not reach
CLEAR_PATTERN = 6.0  # evidence that by itself shows a giant
MODE_LIFETIME = 30  # days; a linewidth of 0.12 µHz


def _with_error(name: str, meaning: str) -> tuple[Any, Any]:
    """Return the properties for one entry of `Oscillations.measured` and its error."""
    return (
        property(lambda self: self.measured.get(name), doc=meaning),
        property(
            lambda self: self.measured.get(f"{name}_err"), doc=f"The error of `{name}`."
        ),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Oscillations:
    """What `measure_oscillations` found: a star's hump of power, and its pattern of modes.

    The measurements are Quantities with standard errors. Those that the data do not show
    are `None`. The fits behind them hold plain numbers, with frequencies in µHz.

    Attributes
    ----------
    spectrum : `~astrosift.SpectrumResource`
        The independent bins of the spectrum, before its background was removed.
    envelope : `Envelope`
        The fit of the hump and the background.
    blend : tuple of float or None
        The two values of νmax, if the spectrum holds two giants.
    suspected_blend : tuple of float or None
        The same, if two giants explain it better than one but are not proved.
    neighbour : float or None
        The νmax of a second giant, if given values showed which star is meant.
    eclipses : object or None
        Its ``depths`` are those of the eclipses, if the light curve has any.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> found = measure_oscillations(spectrum)
    >>> print(f"{found.numax:.0f}, {found.dnu:.0f}")
    60 uHz, 6 uHz
    """

    spectrum: SpectrumResource
    envelope: Envelope
    _: KW_ONLY
    blend: tuple[float, float] | None = None
    suspected_blend: tuple[float, float] | None = None
    neighbour: float | None = None
    eclipses: Eclipses | None = None
    cells: Cells
    likeness: Likeness
    restored_for: float | None
    hints: Hints

    numax, numax_err = _with_error("numax", "The centre of the hump.")
    dnu, dnu_err = _with_error("dnu", "The large separation across the whole hump.")
    epsilon, epsilon_err = _with_error(
        "epsilon",
        "The offset of the radial modes, which lie near ``dnu * (n + epsilon)``.",
    )

    @cached_property
    def measured(self) -> dict[str, u.Quantity]:
        """All that the data show, under the names of the results' columns."""
        values = {"numax": self.envelope.numax, "numax_err": self._numax_err()}
        if self.shows_dnu:
            values["radial_mode"] = self.central.radial_mode
            for fit, suffix in (self.pattern, ""), (self.central, "_central"):
                for name in "dnu", "epsilon":
                    values[f"{name}{suffix}"] = getattr(fit, name)
                    values[f"{name}{suffix}_err"] = getattr(fit, f"{name}_err")
        return {
            name: value * (u.one if "epsilon" in name else u.uHz)
            for name, value in values.items()
        } | {"duration": self.days * u.day}

    def _numax_err(self) -> float:
        """Add to the fit's error that from which modes happened to be strong.

        The fit takes every bin for an independent sample of a smooth hump. But the power
        lies in three modes to an order, each excited anew only about once a month. The
        centre of such a Gaussian comb has a variance of width × spacing / 4√π.
        """
        spacing = typical_dnu(self.envelope.numax) / 3
        variance = self.envelope.width * spacing / (4 * np.sqrt(np.pi))
        variance *= min(MODE_LIFETIME / self.days, 1)
        return float(np.sqrt(self.envelope.numax_err**2 + variance))

    @property
    def contradictions(self) -> list[str]:
        """Which of the given values the data contradict, in words."""
        values = {name: one.value for name, one in self.measured.items()}
        return self.hints.contradictions(values)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or looks doubtful."""
        notes = list(self.spectrum.notes)
        if other := self.neighbour:
            notes.append(f"a second star seems to oscillate at {other:.3g} µHz")
        if self.suspected_blend:
            low, high = sorted(self.suspected_blend)
            notes.append(
                f"there may be two stars, with νmax near {low:.3g} and {high:.3g} µHz"
            )
        return *notes, *self.contradictions

    def require_dnu(self) -> None:
        """Raise `~astrosift.OutOfRangeError` unless the data show Δν."""
        if not self.shows_dnu:
            reason = (
                f"the data show νmax of {self.envelope.numax:.3g} µHz, but not the "
                "spacing of the modes; more data are needed for Δν and the class"
            )
            raise OutOfRangeError(
                "; ".join([reason, *self.contradictions]),
                cause="no_dnu",
                **self.measured,
            )

    @property
    def was_divided(self) -> bool:
        """Whether the spectrum came divided by a background, and so has no scale."""
        return self.restored_for is not None

    @cached_property
    def days(self) -> float:
        """The effective length of the series."""
        return float(u.Quantity(self.spectrum.duration).value)

    @cached_property
    def resolution(self) -> float:
        """The spacing of independent bins."""
        first, second = self.spectrum.frequency.value[:2]
        return float(max(1 / (self.days * DAY), second - first))

    def background(self, frequency: np.ndarray) -> np.ndarray:
        """Return the background, in the spectrum's units."""
        fitted = self.envelope.background(frequency)
        if self.restored_for is None:
            return fitted
        return fitted / typical_background(frequency, self.restored_for)

    def hump(self, frequency: np.ndarray) -> np.ndarray:
        """Return the mean power of the oscillations, divided by the background."""
        return self.envelope.hump(frequency) / self.envelope.background(frequency)

    @cached_property
    def ratio(self) -> np.ndarray:
        """The power in each bin of `spectrum`, divided by the background."""
        frequency, power = self.spectrum.frequency.value, self.spectrum.power.value
        return power / self.background(frequency)

    def fitted_power(self, low: float, high: float) -> np.ndarray:
        """Return the power between two frequencies, on the scale of `envelope`."""
        frequency = self.spectrum.frequency.value
        band = slice(*np.searchsorted(frequency, [low, high]))
        return self.ratio[band] * self.envelope.background(frequency[band])

    @cached_property
    def modes(self) -> Bins:
        """Frequency, `ratio` and `hump` in the bins where the modes lie."""
        frequency, envelope = self.spectrum.frequency.value, self.envelope
        ends = envelope.numax + 3.2 * envelope.width * np.array([-1, 1])
        near = slice(*np.searchsorted(frequency, ends))
        return frequency[near], self.ratio[near], self.hump(frequency[near])

    @property
    def elements(self) -> float:
        """The number of independent bins in the upper part of the hump."""
        return 3.1 * self.envelope.width / self.resolution

    @property
    def is_resolved(self) -> bool:
        """Whether the hump spans enough bins to show any pattern."""
        return self.modes[0].size >= 12

    @cached_property
    def pattern(self) -> Pattern:
        """The best match of a giant's pattern of modes.

        There always is one. It is a measurement only if `shows_dnu`.
        """
        return match_pattern(self.modes, self.envelope.numax, self.days)

    @property
    def shows_dnu(self) -> bool:
        """Whether the star's own data decide Δν, and not what is usual in giants."""
        return self.is_resolved and self.pattern.is_shown

    @cached_property
    def central(self) -> CentralModes:
        """The Δν and ε of the three central radial modes."""
        return central_modes(self.modes, self.pattern, self.resolution)

    @cached_property
    def strength(self) -> float | None:
        """The hump's height over a Kepler giant's, if the power is in ppm²."""
        if (scale := self.hints.to_ppm(self.spectrum.power.unit)) is None:
            return None
        return scale * self.envelope.height / typical_height(self.envelope.numax)

    @property
    def stands_out(self) -> bool:
        """Whether there is a hump at all, be it a giant's or not."""
        is_clear = self.envelope.significance > CLEAR_HUMP
        return is_clear or self.likeness.odds > 1 or self.support > 7

    @property
    def is_plainly_a_giant(self) -> bool:
        """Whether hump and granulation leave no doubt of νmax, whatever the modes show."""
        is_whole = bool(self.spectrum.unit_known) and not self.was_divided
        return is_whole and self.likeness.odds > 8

    @property
    def odds(self) -> float:
        """The log-odds that the hump is a giant's, by the data alone."""
        # Power that scatters more than noise does makes any fit look surer than it is.
        odds = self.likeness.odds / max(self.likeness.envelope.misfit, 1)
        odds += max((evidence := self.pattern.evidence) - 1, 0)
        return max(odds, evidence) if evidence > CLEAR_PATTERN else odds

    @property
    def support(self) -> float:
        """The evidence of hump and pattern together, with the hump's part capped."""
        evidence = self.pattern.evidence if self.is_resolved else 0
        return min(self.envelope.significance, CLEAR_HUMP) + evidence

    def plot(self, ax: Axes | None = None, *, label: str = "νmax") -> Axes:
        """Plot the spectrum with the fit, on ``ax`` or in a new figure.

        ``label`` is written before the frequency of the hump.
        """
        draw_spectrum(ax := axes_or_new(ax), self.spectrum)
        numax = self.envelope.numax
        fitted = np.geomspace(numax / REACH, numax * REACH, 100)
        background = self.background(fitted)
        ax.plot(fitted, background, "--", c=MODEL)
        ax.plot(fitted, background * (1 + self.hump(fitted)), c=MODEL)
        for one in self.blend or [numax]:
            ax.axvline(one, c=MARK, lw=1)
        text = "two stars" if self.blend else f"{label} {numax:.1f} µHz"
        add_text(ax, 0.97, 0.89, text, MARK)
        add_text(ax, 0.03, 0.05, "fit; dashed: background", MODEL)
        return ax

    def plot_echelle(self, ax: Axes | None = None, *, modes: Any = None) -> Axes:
        """Plot the radial orders one above another, and their mean on top.

        ``modes`` is a table from `fit_modes`. Circles mark ℓ = 0, and squares ℓ = 2.
        """
        from matplotlib.colors import PowerNorm

        self.require_dnu()
        ax, dnu = axes_or_new(ax), self.pattern.dnu
        image, low, high = self._orders(dnu)
        ax.imshow(
            image,
            extent=(0, dnu, low, high),
            origin="lower",
            aspect="auto",
            cmap="Greys",
            norm=PowerNorm(0.6, 1, max(np.percentile(image, 99.5), 2)),
            interpolation="nearest",
        )
        fold = np.append(image.mean(axis=0), image[:, -1].mean())
        heights = 0.73 + 0.19 * (fold - fold.min()) / np.ptp(fold)
        phases, inside = np.linspace(0, 1, fold.size), ax.transAxes
        ax.plot(phases, heights, c=MODEL, lw=1, ds="steps-post", transform=inside)
        ridge = self.pattern.epsilon % 1
        ax.plot([ridge, ridge], [0.71, 1], c=MARK, lw=1, transform=inside)
        add_text(ax, ridge, 0.92, " radial ", MARK)
        add_text(ax, 0.98 if ridge < 0.5 else 0.02, 0.92, "mean", MODEL)
        label_axes(ax, f"Frequency mod {dnu:.3f} µHz", "Frequency (µHz)")
        ax.set(xlim=(0, dnu), ylim=(low, low + (high - low) / 0.7))
        ticks = ax.yaxis.get_major_locator().tick_values(low, high)
        ax.set_yticks([y for y in ticks if low <= y <= high])
        # Modes are marked in the middle of their rows.
        for degree, marker in () if modes is None else ((0, "o"), (2, "s")):
            order, place = np.divmod(
                modes["frequency"][modes["l"] == degree].value, dnu
            )
            ax.plot(
                place, (order + 0.5) * dnu, marker, mec=MARK, mfc="none", ms=7, mew=0.8
            )
        return ax

    def plot_epsilon(self, ax: Axes | None = None, *, label: str = "this star") -> Axes:
        """Plot the central modes' ε and Δν, over where the two classes lie."""
        self.require_dnu()
        ax, modes = axes_or_new(ax), self.central
        label_axes(ax, "Central Δν (µHz)", "Central ε")
        ax.set_xscale("log")
        branch, clump = np.geomspace(0.7, 20, 2), np.geomspace(3.2, 9, 2)
        line = typical_epsilon(branch) - 0.02
        ax.fill_between(branch, line - 0.06, line + 0.06, color=MODEL, alpha=0.25, lw=0)
        ax.text(9, 1.32, "RGB", color=MODEL, ha="right")
        line = 0.79 + 0.38 * np.log(clump / 4)
        ax.fill_between(clump, line - 0.1, line + 0.08, color=MARK, alpha=0.25, lw=0)
        ax.text(6, 0.72, "HeB", color=MARK)
        ax.errorbar(
            modes.dnu, modes.epsilon, modes.epsilon_err, modes.dnu_err, "o", c=MEAN
        )
        add_text(ax, 0.03, 0.89, f"Dot: {label}", MEAN)
        log_ticks(ax.xaxis, *ax.get_xlim())
        return ax

    def _orders(self, dnu: float) -> tuple[np.ndarray, float, float]:
        """Return the power in cells of each radial order, and where the orders start and end."""
        frequency, ratio, _ = self.modes
        cells = int(np.clip(dnu / self.resolution, 8, 120))
        first, last = int(frequency[0] // dnu), int(frequency[-1] // dnu) + 1
        edges = np.linspace(first, last, (last - first) * cells + 1) * dnu
        # Differences of the running sum average fine bins and spread coarse ones.
        step = frequency[1] - frequency[0]
        total = np.interp(edges, frequency + step / 2, np.cumsum(ratio - 1) * step)
        power = 1 + np.diff(total) / np.diff(edges)
        return power.reshape(-1, cells), edges[0], edges[-1]

    def __repr__(self) -> str:
        text = f"νmax {self.envelope.numax:.4g} ± {self._numax_err():.2g} µHz"
        if self.shows_dnu:
            text += f", Δν {self.pattern.dnu:.4g} ± {self.pattern.dnu_err:.2g} µHz"
        return f"<Oscillations: {text}>"
