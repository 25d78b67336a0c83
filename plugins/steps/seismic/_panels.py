"""The panels by which to check one star."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from astrosift import LightCurveResource, SpectrumResource

from ._oscillations import Oscillations
from ._templates import typical_epsilon

DATA, MEAN, MODEL, MARK = "0.75", "0.15", "#0072b2", "#d55e00"
MAX_DRAWN = 20_000


def draw_curve(ax: Axes, curve: LightCurveResource) -> None:
    shown = np.flatnonzero(np.isfinite(curve.time.value + curve.flux.value))
    shown = shown[:: 1 + shown.size // MAX_DRAWN]
    time = curve.time.value[shown]
    start = np.floor(time.min()) if time.size else 0
    ax.plot(time - start, curve.flux.value[shown], ".", ms=1, c=MEAN, rasterized=True)
    ax.set(xlabel=f"Time − {start:.0f} (d)", ylabel=_label("Flux", curve.flux.unit))


def draw_spectrum(
    ax: Axes,
    spectrum: SpectrumResource,
    found: Oscillations | None,
    centre: str = "νmax",
) -> None:
    spectrum = found.spectrum if found else spectrum
    frequency, power = spectrum.frequency.value, spectrum.power.value
    shown = (frequency > 0.5) & (power > 0) & np.isfinite(frequency + power)
    ax.set(xlabel="Frequency (µHz)", ylabel=_label("Power", spectrum.power.unit))
    if np.count_nonzero(shown) < 2:
        return
    frequency, power = frequency[shown], power[shown]
    ax.loglog(frequency, power, c=DATA, lw=0.4, rasterized=True)
    cell = np.unique(np.rint(np.log(frequency) / 0.02), return_inverse=True)[1]
    centres, means = (
        np.bincount(cell, x) / np.bincount(cell) for x in (frequency, power)
    )
    ax.plot(centres, means, c=MEAN, lw=0.8, label="smoothed")
    if found:
        numax = found.envelope.numax
        fitted = centres[np.abs(np.log(centres / numax)) < 1.3]
        background = found.background(fitted)
        ax.plot(fitted, background, "--", c=MODEL, label="background")
        ax.plot(
            fitted, background * (1 + found.hump(fitted)), c=MODEL, label="with hump"
        )
        ax.axvline(numax, c=MARK, lw=1, label=f"{centre} {numax:.1f} µHz")
    ax.set(
        xlim=frequency[[0, -1]], ylim=(np.percentile(means, 2) / 10, 2 * power.max())
    )
    ax.legend(fontsize="small", loc="lower left", ncols=4)
    _plain_ticks(ax)


def draw_echelle(echelle: Axes, fold: Axes, found: Oscillations) -> None:
    """Draw the orders one above another, and their mean."""
    frequency, ratio, _ = found.modes
    dnu, ridge = found.pattern.dnu, found.pattern.epsilon % 1
    cells = int(np.clip(dnu / found.resolution, 8, 120))
    first, last = int(frequency[0] // dnu), int(frequency[-1] // dnu) + 1
    edges = np.linspace(first, last, (last - first) * cells + 1) * dnu
    # Differences of the running sum average fine bins and spread coarse ones.
    step = frequency[1] - frequency[0]
    total = np.interp(edges, frequency + step / 2, np.cumsum(ratio - 1) * step)
    image = (1 + np.diff(total) / np.diff(edges)).reshape(-1, cells)
    echelle.imshow(
        image,
        extent=(0, dnu, first * dnu, last * dnu),
        origin="lower",
        aspect="auto",
        cmap="Greys",
        norm=PowerNorm(0.6, 1, max(np.percentile(image, 99.5), 2)),
        interpolation="nearest",
    )
    echelle.plot(
        ridge * dnu,
        1.03,
        "v",
        c=MARK,
        clip_on=False,
        transform=echelle.get_xaxis_transform(),
    )
    echelle.set(xlabel=f"Frequency mod {dnu:.3f} µHz", ylabel="Frequency (µHz)")
    fold.stairs(
        image.mean(axis=0), np.linspace(0, 1, cells + 1), color=MEAN, baseline=None
    )
    fold.axvline(ridge, c=MARK, lw=1, label="radial")
    fold.set(xlabel="(ν mod Δν) / Δν", ylabel="Power / background", xlim=(0, 1))
    fold.legend(fontsize="small")


def draw_epsilon(ax: Axes, meta: Mapping[str, Any], label: str) -> None:
    branch, clump = np.geomspace(0.7, 20), np.geomspace(3.2, 9)
    line = typical_epsilon(branch) - 0.02
    ax.fill_between(branch, line - 0.06, line + 0.06, color=MODEL, alpha=0.25, lw=0)
    ax.text(9, 1.32, "RGB", color=MODEL, ha="right")
    line = 0.79 + 0.38 * np.log(clump / 4)
    ax.fill_between(clump, line - 0.1, line + 0.08, color=MARK, alpha=0.25, lw=0)
    ax.text(6, 0.75, "HeB", color=MARK)
    place = meta["dnu_central"].value, meta["epsilon_central"].value
    ax.errorbar(*place, meta["epsilon_central_err"].value, fmt="o", c=MEAN, label=label)
    ax.set(xscale="log", xlabel="Central Δν (µHz)", ylabel="Central ε")
    ax.set_xticks([1, 2, 5, 10, 20])
    ax.legend(fontsize="small", loc="upper left")
    _plain_ticks(ax)


def _plain_ticks(ax: Axes) -> None:
    low, high = ax.get_xlim()
    plain = FormatStrFormatter("%g")
    ax.xaxis.set_major_formatter(plain)
    ax.xaxis.set_minor_formatter(plain if high < 8 * low else NullFormatter())


def _label(quantity: str, unit: object) -> str:
    return f"{quantity} ({unit:unicode})" if str(unit) else quantity
