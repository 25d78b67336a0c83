"""Turn the labelled Kepler red giants into files and a catalogue for astrosift.

Reads ``$ASTROSIFT_TEST_DATA/red-giants``. The shipped model comes from::

    python scripts/make_giant_catalog.py giants
    astrosift train red-giant --catalog giants/catalog.csv -o red-giant.model

The published spectra stop next to radial modes, which gives the class away, so each
end is extended with 1 to 2 Δν of simulated noise. With ``--days`` the script writes
semi-synthetic light curves instead: each spectrum is set into a full background, given
random phases and cut to length, and the catalogue then has no ``numax`` or ``dnu``.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd
from astropy.table import Table
from scipy.optimize import nnls

KEPLER_CADENCE = 1765.46e-6  # in 1/µHz
KEPLER_NYQUIST = 0.5 / KEPLER_CADENCE
KEPLER_START = 2454953.5
DAY = 0.0864  # in 1/µHz


@dataclass(frozen=True)
class Excerpt:
    """The oscillating part of a spectrum, in µHz and ppm²/µHz."""

    start: float
    step: float
    power: np.ndarray
    background: np.ndarray
    numax: float

    def background_at(self, frequency):
        """Continue the published background beyond the ends, without a step."""
        known = self.start + self.step * np.arange(self.power.size)
        terms = self._background_terms(known)
        weights, _ = nnls(terms / self.background[:, None], np.ones(known.size))
        mismatch = np.interp(frequency, known, self.background / (terms @ weights))
        return self._background_terms(frequency) @ weights * mismatch

    def _background_terms(self, frequency):
        # The two granulation components of Kallinger et al. (2014), and white noise.
        knees = np.array([0.317 * self.numax**0.970, 0.948 * self.numax**0.992])
        damping = np.sinc(frequency[:, None] * KEPLER_CADENCE) ** 2
        granulation = damping / (1 + (frequency[:, None] / knees) ** 4)
        return np.column_stack([granulation, np.ones(frequency.size)])

    def extended(self, low, high, rng):
        """Return frequency and power from ``low`` to ``high``, filled with noise."""
        first = int(np.ceil((low - self.start) / self.step))
        index = np.arange(first, int((high - self.start) / self.step) + 1)
        frequency = self.start + self.step * index
        power = self.background_at(frequency) * rng.exponential(size=index.size)
        known = (index >= 0) & (index < self.power.size)
        power[known] = self.power[index[known]]
        return frequency, power


def padded_spectrum(excerpt, dnu, rng):
    below, above = rng.uniform(1, 2, size=2) * dnu
    end = excerpt.start + excerpt.step * (excerpt.power.size - 1)
    low = max(excerpt.start - below, excerpt.step)
    frequency, power = excerpt.extended(low, end + above, rng)
    return Table({"frequency": frequency * u.uHz, "power": power.astype(np.float32)})


def light_curve(excerpt, days, rng):
    _, power = excerpt.extended(excerpt.step / 2, KEPLER_NYQUIST, rng)
    size = 2 * power.size + 1
    phases = np.exp(2j * np.pi * rng.random(power.size))
    amplitudes = np.sqrt(power * excerpt.step / 2) * phases
    ppm = np.fft.irfft(np.append(0, amplitudes), size, norm="forward")
    time = np.arange(size) / (size * excerpt.step * DAY)
    kept = time < days
    flux = 1 + 1e-6 * ppm[kept]
    return Table({"time": (KEPLER_START + time[kept]) * u.day, "flux": flux})


def read_stars(folder, split):
    stars = pd.read_csv(folder / "stars.csv").dropna(subset="state")
    if split:
        stars = stars[stars["split"] == split]
    return stars.merge(pd.read_parquet(folder / "spectra"), on="kic")


def write_catalog(stars, folder, *, days, suffix, seed):
    (folder / "data").mkdir(parents=True)
    paths = [f"data/{kic}.{suffix}" for kic in stars["kic"]]
    for star, path in zip(stars.itertuples(), paths, strict=True):
        rng = np.random.default_rng([seed, star.kic])
        excerpt = Excerpt(
            star.first_frequency,
            star.frequency_step,
            star.power,
            star.background.astype(float),
            star.numax,
        )
        table = (
            light_curve(excerpt, days, rng)
            if days
            else padded_spectrum(excerpt, star.dnu, rng)
        )
        if suffix == "fits":
            table.write(folder / path)
        else:
            np.savetxt(folder / path, table.as_array(), fmt=["%.6f", "%.9g"])

    prefix = "published_" if days else ""
    catalog = {
        "name": [f"KIC {kic}" for kic in stars["kic"]],
        "path": paths,
        f"{prefix}numax": stars["numax_syd"].fillna(stars["numax"]),
        f"{prefix}dnu": stars["dnu_syd"].fillna(stars["dnu"]),
        "label": stars["state"],
        "consensus": stars["consensus"],
        "split": stars["split"],
    }
    pd.DataFrame(catalog).to_csv(folder / "catalog.csv", index=False)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new folder to write")
    parser.add_argument("--split", choices=["train", "test"], help="default: both")
    parser.add_argument("--days", type=float, help="write light curves of this length")
    parser.add_argument("--limit", type=int, help="write only this many stars")
    parser.add_argument("--format", choices=["fits", "txt"], default="fits")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (data := os.environ.get("ASTROSIFT_TEST_DATA")):
        parser.error("set ASTROSIFT_TEST_DATA to the folder that holds red-giants/")
    if (options.folder / "data").exists():
        parser.error(f"{options.folder / 'data'} exists; name a new folder")

    stars = read_stars(Path(data) / "red-giants", options.split)[: options.limit]
    write_catalog(
        stars,
        options.folder,
        days=options.days,
        suffix=options.format,
        seed=options.seed,
    )
    print(f"Wrote {len(stars)} stars to {options.folder / 'catalog.csv'}")


if __name__ == "__main__":
    main()
