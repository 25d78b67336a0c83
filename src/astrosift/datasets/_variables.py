"""Simulated stars that are not red giants which can be classified."""

from collections.abc import Callable

import astropy.units as u
import numpy as np
from numpy.random import Generator

from .._data.series import LightCurveResource
from ._giant import KEPLER_CADENCE, KEPLER_DURATION, KEPLER_START, Seed, SimulatedGiant

PER_DAY = 1e6 / 86400  # one cycle a day, in µHz


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _red_noise(
    time: np.ndarray, rng: Generator, knee: float, power: float
) -> np.ndarray:
    """Return noise of unit variance, whose power falls above ``knee`` cycles a day."""
    frequency = np.fft.rfftfreq(2 * time.size, time[1] - time[0])
    amplitude = (1 + (frequency / knee) ** power) ** -0.5
    draws = [1, 1j] @ rng.normal(size=(2, frequency.size))
    series = np.fft.irfft(amplitude * draws)
    return series[: time.size] / series.std()


def _sinusoids(
    time: np.ndarray, rng: Generator, frequencies: np.ndarray, amplitudes: np.ndarray
) -> np.ndarray:
    smearing = np.sinc(frequencies * (time[1] - time[0]))
    flux = np.zeros(time.size)
    for frequency, amplitude in zip(frequencies, amplitudes * smearing, strict=True):
        flux += amplitude * np.sin(2 * np.pi * (frequency * time + rng.random()))
    return flux


def _granulation(time: np.ndarray, rng: Generator) -> np.ndarray:
    """Return granulation of a giant's strength, without oscillations."""
    numax = _log_uniform(rng, 10, 250)
    parts = [_red_noise(time, rng, share * numax / PER_DAY, 4) for share in (0.3, 0.95)]
    return 3382 * numax**-0.609 * np.sum(parts, axis=0)


def _filtered_noise(time: np.ndarray, rng: Generator) -> np.ndarray:
    """Return red noise less its running parabola, which leaves a hump at the cut-off."""
    from scipy.signal import savgol_filter

    noise = _red_noise(time, rng, _log_uniform(rng, 0.3, 3), rng.uniform(2, 3))
    points = int(_log_uniform(rng, 0.3, 8) / (time[1] - time[0])) | 1
    window = np.clip(points, 5, (time.size - 1) | 1)
    return rng.uniform(200, 1500) * (noise - savgol_filter(noise, window, 2))


def _dwarf(time: np.ndarray, rng: Generator) -> np.ndarray:
    activity = _red_noise(time, rng, _log_uniform(rng, 0.02, 0.5), rng.uniform(2, 4))
    granulation = _red_noise(time, rng, _log_uniform(rng, 15, 80), 2)
    return _log_uniform(rng, 20, 3000) * activity + rng.uniform(15, 60) * granulation


def _rotator(time: np.ndarray, rng: Generator) -> np.ndarray:
    """Return the dips of spots that grow, drift and fade."""
    period = _log_uniform(rng, 0.25, 30)
    flux = np.zeros(time.size)
    lifetime = period * _log_uniform(rng, 2, 50)
    for _ in range(rng.integers(2, 6)):
        size = np.abs(_red_noise(time, rng, 1 / (2 * np.pi * lifetime), 4))
        turns = time / (period * rng.normal(1, 0.02)) + rng.random()
        flux -= size * np.maximum(np.cos(2 * np.pi * turns) + rng.uniform(-0.3, 0.5), 0)
    return _log_uniform(rng, 100, 20000) * flux


def _eclipsing_binary(time: np.ndarray, rng: Generator) -> np.ndarray:
    period = _log_uniform(rng, 0.3, 20)
    width = min(0.04 * period ** (-2 / 3) * rng.uniform(0.5, 2), 0.12)
    phase = time / period + rng.random()
    second = 0.5 + rng.uniform(-0.2, 0.2) * (period > 4)
    flux = -min(30 * width**2, 0.3) * np.cos(4 * np.pi * phase)
    for centre, depth in (0, 1), (second, rng.random()):
        flux -= depth * np.exp(-0.5 * (((phase - centre + 0.5) % 1 - 0.5) / width) ** 2)
    return _log_uniform(rng, 300, 300000) * flux


def _rr_lyrae(time: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a sawtooth, with the period of an RR Lyrae star or a Cepheid."""
    harmonics = np.arange(1, 13)
    amplitudes = _log_uniform(rng, 1e4, 2e5) * rng.uniform(0.3, 0.65) ** (harmonics - 1)
    flux = _sinusoids(time, rng, harmonics / _log_uniform(rng, 0.25, 8), amplitudes)
    blazhko = np.sin(2 * np.pi * time / rng.uniform(20, 100))
    return flux * (1 + rng.choice([0, 0.2]) * blazhko)


def _delta_scuti(time: np.ndarray, rng: Generator) -> np.ndarray:
    count, centre = int(_log_uniform(rng, 2, 60)), rng.uniform(6, 40)
    frequencies = centre * rng.normal(1, 0.2, count)
    amplitudes = _log_uniform(rng, 20, 3000) * rng.lognormal(0, 1, count)
    return _sinusoids(time, rng, frequencies, amplitudes)


def _gamma_doradus(time: np.ndarray, rng: Generator) -> np.ndarray:
    """Return gravity modes, evenly spaced in period and shifted by rotation."""
    orders = rng.integers(15, 40) + np.arange(rng.integers(4, 30))
    frequencies = 1 / (orders * rng.uniform(0.028, 0.04)) + rng.uniform(0, 1.5)
    amplitudes = _log_uniform(rng, 30, 3000) * rng.lognormal(0, 1, orders.size)
    return _sinusoids(time, rng, frequencies, amplitudes)


def _super_nyquist(time: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a giant that oscillates too fast for Kepler's long cadence."""
    star = SimulatedGiant("RGB", numax=rng.uniform(295, 480), white_noise=0)
    step = time[1] - time[0]
    fine = star.light_curve(
        duration=(time.size + 1) * step, cadence=step / 3 * u.day, seed=rng
    )
    return 1e6 * (fine.flux.value[: 3 * time.size].reshape(-1, 3).mean(axis=1) - 1)


_SIGNALS: dict[str, Callable[[np.ndarray, Generator], np.ndarray]] = {
    "noise": lambda time, rng: np.zeros(time.size),
    "granulation": _granulation,
    "dwarf": _dwarf,
    "rotator": _rotator,
    "eclipsing binary": _eclipsing_binary,
    "RR Lyrae": _rr_lyrae,
    "delta Scuti": _delta_scuti,
    "gamma Doradus": _gamma_doradus,
    "super-Nyquist": _super_nyquist,
    "filtered noise": _filtered_noise,
}
NON_GIANTS = tuple(_SIGNALS)
"""The kinds of star that `simulate_non_giant` knows."""


def simulate_non_giant(
    kind: str,
    *,
    duration: u.Quantity | float = KEPLER_DURATION,
    cadence: u.Quantity | float = KEPLER_CADENCE,
    seed: Seed = None,
) -> LightCurveResource:
    """Return the relative flux of a random star that should get no class.

    Periods, amplitudes and the white noise are drawn from wide ranges, which overlap
    those of red giants' oscillations.

    Parameters
    ----------
    kind : str
        One of ``NON_GIANTS``: "noise", "granulation", "dwarf", "rotator", "eclipsing
        binary", "RR Lyrae", "delta Scuti", "gamma Doradus", "super-Nyquist" or
        "filtered noise" (red noise after a high-pass filter).
    duration : `~astropy.units.Quantity` or float, optional
        How long to observe, in days if plain. The default is Kepler's four years.
    cadence : `~astropy.units.Quantity` or float, optional
        The exposure, in seconds if plain. The default is Kepler's long cadence.
    seed : int or `numpy.random.Generator`, optional
        The same seed gives the same star and data.

    Examples
    --------
    >>> simulate_non_giant("eclipsing binary", duration=27, seed=1)
    <LightCurveResource 1321 points over 27.0 d>
    """
    if kind not in _SIGNALS:
        raise ValueError(f"The kind must be one of {NON_GIANTS}, not {kind!r}.")
    rng = np.random.default_rng(seed)
    step = u.Quantity(cadence, u.s).to_value(u.day)
    time = step * np.arange(int(u.Quantity(duration, u.day).value / step))
    white = _log_uniform(rng, 20, 600) * np.sqrt(KEPLER_CADENCE.to_value(u.day) / step)
    ppm = _SIGNALS[kind](time, rng) + white * rng.normal(size=time.size)
    return LightCurveResource(
        KEPLER_START + time * u.day,
        1 + 1e-6 * ppm,
        notes=("Simulated data.",),
        provenance=(f"simulated {kind}",),
    )
