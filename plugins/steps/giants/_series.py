"""Turning a spectrum into a series with random phases, and back."""

import numpy as np
from scipy import fft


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
