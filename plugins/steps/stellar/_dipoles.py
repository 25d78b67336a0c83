"""The power between a giant's pairs of radial and quadrupole modes.

A dipole mixed mode of period P lies where ``P / spacing - stretch(phase)`` is a whole
number plus a constant (Mosser et al. 2015). Periods are in seconds.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ._orders import QUADRUPOLE_SHARE, RADIAL_SHARE, Orders, lorentzian

DIPOLE_PHASES = 0.065, 0.775
DIPOLE_SHARE = 0.41  # of the power in one order, if the dipole modes are not suppressed
TALL = 12  # peaks above this ratio count only by their logarithm


class Family(NamedTuple):
    """What is usual in one kind of core, and how its stars are searched."""

    state: str
    spacings: tuple[float, float]
    typical_spacing: float
    coupling: float
    dipole_phase: float
    """Where a pure pressure dipole mode would lie."""
    dipole_scatter: float
    usual_splitting: float
    """Most stars' rotational splitting is below this, in µHz."""
    widest_splitting: float
    """The widest that is tried."""
    tilt: float
    """How fast weights fall with each order, as the modes grow broader."""
    second_harmonic: float
    """Its weight in the comb, which is higher where modes are narrow."""


def families(numax: float, dnu: float) -> tuple[Family, Family]:
    """Return both families, with numbers chosen on Kepler giants of the training split."""
    branch = Family(
        "RGB",
        spacings=(45, 110),
        typical_spacing=72,
        coupling=float(np.interp(dnu, [5, 12], [0.1, 0.135])),
        dipole_phase=float(np.interp(dnu, [10, 17], [0.521, 0.498])),
        dipole_scatter=0.007,
        usual_splitting=0.7,
        widest_splitting=float(np.interp(numax, [50, 100], [0.7, 2.5])),
        tilt=0.0,
        second_harmonic=0.35,
    )
    clump = Family(
        "HeB",
        spacings=(110, 420),
        typical_spacing=280,
        coupling=float(np.interp(dnu, [5, 9], [0.23, 0.2])),
        dipole_phase=float(np.interp(dnu, [4, 7], [0.535, 0.524])),
        dipole_scatter=0.011,
        usual_splitting=0.002 * numax,
        widest_splitting=0.006 * numax,
        tilt=0.25,
        second_harmonic=0.15,
    )
    return branch, clump


class Comb(NamedTuple):
    """One pattern of mixed modes.

    ``weight`` is the share of the power in the central peak of each rotational triplet.
    ``offset`` is in cycles, and ``splitting`` in µHz.
    """

    family: Family
    spacing: float
    offset: float
    coupling: float
    dipole_phase: float
    splitting: float
    weight: float


def stretch(distance: np.ndarray, coupling: np.ndarray | float) -> np.ndarray:
    """Return the cycles that coupling adds, at a distance from the pressure mode."""
    angle = np.pi * distance
    return np.arctan2(np.sin(angle), coupling * np.cos(angle)) / np.pi


@dataclass(frozen=True, eq=False)
class Dipoles:
    """The bins in which dipole modes may lie.

    ``signal`` is the power less its local mean, with tall peaks cut down.
    ``visibility`` is the dipole modes' power, relative to that of a normal giant.
    """

    orders: Orders
    period: np.ndarray
    phase: np.ndarray
    ratio: np.ndarray
    hump: np.ndarray
    signal: np.ndarray
    visibility: float

    @classmethod
    def of(cls, orders: Orders) -> Self:
        """Pick the bins from a spectrum."""
        phase, ratio, hump = orders.phase, orders.ratio, orders.hump
        strong = hump > 0.04 * hump.max()
        kept = strong & (phase > DIPOLE_PHASES[0]) & (phase < DIPOLE_PHASES[1])
        ratio = ratio / (1 + hump * _even_modes(orders))
        signal = np.log1p(ratio / TALL)
        reach = max(round(0.075 * orders.dnu / orders.step), 2)
        mean = _smooth(signal * kept, reach)[kept] / _smooth(kept, reach)[kept]
        # Single precision makes the search several times faster.
        return cls(
            orders,
            period=(1e6 / orders.frequency[kept]).astype(np.float32),
            phase=phase[kept].astype(np.float32),
            ratio=ratio[kept].astype(np.float32),
            hump=hump[kept].astype(np.float32),
            signal=(signal[kept] - mean).astype(np.float32),
            visibility=_visibility(orders, kept, strong & ~kept),
        )

    def weights(self, family: Family) -> tuple[np.ndarray, np.ndarray]:
        """Return each bin's weight, for the first and second harmonic of the comb."""
        orders, frequency = self.orders, 1e6 / self.period
        order = (frequency - orders.numax) / orders.dnu
        weight = self.hump**0.45
        weight *= np.exp(-family.tilt * order * (1 + 0.08 * order))
        blur = orders.resolution * self.period / frequency / family.typical_spacing
        first, second = (np.maximum(1 - harmonic * blur, 0) for harmonic in (1, 2))
        return weight * first, family.second_harmonic * weight * second

    def cycles(self, comb: Comb) -> np.ndarray:
        """Return each bin's place in a comb, whose modes lie at whole numbers."""
        stretched = stretch(self.phase - comb.dipole_phase, comb.coupling)
        return self.period.astype(float) / comb.spacing - stretched - comb.offset

    def split(self, comb: Comb) -> np.ndarray:
        """Return the cycles by which rotation moves the outer peaks of a triplet."""
        return 1e-6 * comb.splitting * self.period**2 / comb.spacing


def _smooth(values: np.ndarray, reach: int) -> np.ndarray:
    """Sum under a triangle, which unlike a box favours no mode spacing."""
    for _ in range(2):
        total = np.cumsum(np.pad(values, (reach + 1, reach)), dtype=float)
        values = total[2 * reach + 1 :] - total[: values.size]
    return values


def _even_modes(orders: Orders) -> np.ndarray:
    """Return the power of the radial and quadrupole modes, in units of the hump."""
    phase, width = orders.phase, orders.linewidth
    radial = lorentzian(phase, width) + lorentzian(phase - 1, width)
    return RADIAL_SHARE * radial + QUADRUPOLE_SHARE * lorentzian(phase - 0.865, width)


def _visibility(orders: Orders, dipole: np.ndarray, even: np.ndarray) -> float:
    """Compare the dipole modes' power with the radial and quadrupole modes'."""
    excess, expected = orders.ratio - 1, orders.hump * _even_modes(orders)
    scale = max(excess[even].sum() / expected[even].sum(), 0.1)
    power = excess[dipole].sum() / scale - expected[dipole].sum()
    return float(power / (DIPOLE_SHARE * orders.hump[dipole | even].sum()))
