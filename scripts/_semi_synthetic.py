"""Make spectra and light curves from the published excerpts of Kepler giants' spectra.

Frequencies are in µHz, power is in ppm²/µHz and time is in days.
"""

from dataclasses import dataclass
from functools import cache

import astropy.units as u
import numpy as np
import pandas as pd
from astropy.io import fits
from astropy.table import Table
from scipy import fft
from scipy.optimize import nnls

DAY = 0.0864  # in 1/µHz
KEPLER_CADENCE = 1765.46e-6  # in 1/µHz
KEPLER_NYQUIST = 0.5 / KEPLER_CADENCE
KEPLER_START = 2454953.5
SECTOR = 27.4
TESS_AMPLITUDE = 0.8  # of Kepler's, because TESS observes in redder light


@dataclass(frozen=True)
class Excerpt:
    """The oscillating part of a star's spectrum, and its published background."""

    start: float
    step: float
    power: np.ndarray
    background: np.ndarray
    numax: float

    @classmethod
    def of(cls, star):
        """Return the excerpt in a row of `read_stars`."""
        background = star.background.astype(float)
        return cls(
            star.first_frequency,
            star.frequency_step,
            star.power,
            background,
            star.numax,
        )

    def background_at(self, frequency):
        """Continue the published background beyond the ends, without a step."""
        known = self.start + self.step * np.arange(self.power.size)
        terms = self._background_terms(known)
        weights, _ = nnls(terms / self.background[:, None], np.ones(known.size))
        mismatch = np.interp(frequency, known, self.background / (terms @ weights))
        return self._background_terms(frequency) @ weights * mismatch

    def _background_terms(self, frequency):
        # The two granulation components of Kallinger et al. (2014), and white noise.
        knees = 0.317 * self.numax**0.970, 0.948 * self.numax**0.992
        damping = np.sinc(frequency * KEPLER_CADENCE) ** 2
        terms = [damping / (1 + np.square((frequency / knee) ** 2)) for knee in knees]
        return np.column_stack([*terms, np.ones(frequency.size)])

    def extended(self, low, high, rng):
        """Return frequency and power from ``low`` to ``high``, filled with noise."""
        first = int(np.ceil((low - self.start) / self.step))
        index = np.arange(first, int((high - self.start) / self.step) + 1)
        frequency = self.start + self.step * index
        power = self.background_at(frequency) * rng.exponential(size=index.size)
        known = (index >= 0) & (index < self.power.size)
        power[known] = self.power[index[known]]
        return frequency, power


def read_stars(data, split=None, limit=None):
    """Return the labelled stars, with their excerpts and their APOKASC-2 values."""
    folder = data / "red-giants"
    stars = pd.read_csv(folder / "stars.csv").dropna(subset="state")
    if split:
        stars = stars[stars["split"] == split]
    apokasc = pd.read_csv(folder / "apokasc2.csv")[["kic", "teff", "feh", "mass"]]
    stars = stars.merge(apokasc, how="left", on="kic")[:limit]
    wanted = [("kic", "in", stars["kic"].tolist())]
    return stars.merge(pd.read_parquet(folder / "spectra", filters=wanted), on="kic")


def padded_spectrum(excerpt, dnu, rng):
    """Return the excerpt with 1 to 2 Δν of noise at each end."""
    below, above = rng.uniform(1, 2, size=2) * dnu
    end = excerpt.start + excerpt.step * (excerpt.power.size - 1)
    low = max(excerpt.start - below, excerpt.step)
    frequency, power = excerpt.extended(low, end + above, rng)
    return Table({"frequency": frequency * u.uHz, "power": power.astype(np.float32)})


def light_curve(excerpt, days, rng, *, sectors=None):
    """Return the star's light curve with random phases, as Kepler or TESS would see it.

    Without ``sectors`` it has no gaps. With those of `quiet_sectors`, it has TESS's
    amplitude, and the gaps and noise of one real sector for every 27 days.
    """
    # A length that transforms quickly makes the cadence up to 3% shorter than Kepler's.
    size = fft.next_fast_len(int(2 * KEPLER_NYQUIST / excerpt.step), real=True)
    _, power = excerpt.extended(excerpt.step / 2, size / 2 * excerpt.step, rng)
    phases = 2 * np.pi * rng.random(power.size, np.float32)
    amplitudes = np.sqrt(power * excerpt.step / 2) * (
        np.cos(phases) + 1j * np.sin(phases)
    )
    ppm = fft.irfft(np.append(0, amplitudes), size, norm="forward")
    cadence = 1 / (size * excerpt.step * DAY)
    ppm = ppm[: int(np.ceil(days / cadence))]
    if sectors:
        noise = np.full(ppm.size, np.nan)
        for start in SECTOR * np.arange(max(round(days / SECTOR), 1)):
            time, flux = sectors[rng.integers(len(sectors))]
            rows = np.rint((start + time) / cadence).astype(int)
            noise[rows[rows < ppm.size]] = flux[rows < ppm.size]
        # TESS's points are a little further apart, which must not leave regular gaps.
        lone = np.isnan(noise) & np.isfinite(np.roll(noise, 1) + np.roll(noise, -1))
        noise[lone] = np.roll(noise, 1)[lone]
        ppm = TESS_AMPLITUDE * ppm + noise
    (rows,) = np.isfinite(ppm).nonzero()
    time = (KEPLER_START + cadence * rows) * u.day
    return Table({"time": time, "flux": 1 + 1e-6 * ppm[rows]})


@cache
def quiet_sectors(data, split):
    """Return the time and flux (ppm) of real TESS sectors of stars that hardly vary.

    A quarter of these stars belong to the test split, and the rest to training.
    """
    stars = pd.read_csv(data / "light-curves/stars.csv")
    quiet = stars[stars["kind"] == "A-F star, no variability type"].sort_values("id")
    is_test = np.arange(len(quiet)) % 4 == 0
    sectors = []
    for file in quiet["file"][is_test == (split == "test")]:
        curve = fits.getdata(data / "light-curves" / file, 1)
        curve = curve[
            np.isfinite(curve["TIME"] + curve["FLUX"]) & (curve["QUALITY"] == 0)
        ]
        flux = 1e6 * (curve["FLUX"].astype(float) / np.median(curve["FLUX"]) - 1)
        if flux.std() < 1.5 * np.diff(flux).std():
            sectors.append((curve["TIME"] - curve["TIME"][0], flux))
    return sectors
