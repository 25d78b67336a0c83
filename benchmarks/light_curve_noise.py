"""How noisy sectors, long gaps and K2's sawtooth change the answers, with and without care.

The stars are simulated giants, half of them HeB. An argument sets their number.
"""

import sys

import numpy as np

from astrosift import LightCurveResource, classify, seismology
from astrosift.datasets import SimulatedGiant

SECTOR = 27.4
Rng = np.random.Generator


def sectors(
    star: SimulatedGiant, rng: Rng, noise: dict[int, float]
) -> LightCurveResource:
    """Observe in the numbered sectors, each with so many ppm of noise per point."""
    curve = star.light_curve(duration=(max(noise) + 1) * SECTOR, cadence=1800, seed=rng)
    number, day = np.divmod(curve.time.value - curve.time.value[0], SECTOR)
    sigma = np.array([noise.get(n, np.nan) for n in range(max(noise) + 1)])
    flux = curve.flux.value + 1e-6 * sigma[number.astype(int)] * rng.normal(
        size=day.size
    )
    return curve.replace(flux=flux)[np.isfinite(flux) & (day % (SECTOR / 2) > 1)]


def campaign(star: SimulatedGiant, rng: Rng, rms: float) -> LightCurveResource:
    """Observe for 80 days with a sawtooth of uneven teeth, and lose the firings."""
    curve = star.light_curve(duration=80, seed=rng)
    tooth, place = np.divmod(np.arange(curve.time.size) + rng.integers(12), 12)
    size = np.cos(tooth / 100 + rng.uniform(0, 6)) + 0.3 * rng.normal(size=400)[tooth]
    teeth = size * (place - 6)
    flux = curve.flux.value + 1e-6 * rms * teeth / teeth.std()
    return curve.replace(flux=flux)[place > 0]


def quiet(*numbers: int) -> dict[int, float]:
    return dict.fromkeys(numbers, 100)


CASES = {
    "Six sectors": (sectors, quiet(*range(6))),
    "Six sectors, and one with 2,000 ppm": (sectors, quiet(*range(6)) | {6: 2000}),
    "Six sectors, and one with 10,000 ppm": (sectors, quiet(*range(6)) | {6: 10000}),
    "Two sectors": (sectors, quiet(0, 1)),
    "Two sectors, and five with 3,000 ppm": (
        sectors,
        quiet(0, 1) | dict.fromkeys(range(2, 7), 3000),
    ),
    "Three sectors in a row": (sectors, quiet(0, 1, 2)),
    "Three sectors, each two years apart": (sectors, quiet(0, 26, 53)),
    "A K2 campaign without a sawtooth": (campaign, 0),
    "A K2 campaign with a sawtooth of 500 ppm": (campaign, 500),
    "A K2 campaign with a sawtooth of 2,000 ppm": (campaign, 2000),
}


def tables():
    count = int(sys.argv[1]) if sys.argv[1:] else 40
    rng = np.random.default_rng(0)
    stars = [
        SimulatedGiant("HeB", numax=rng.uniform(28, 70))
        if n % 2
        else SimulatedGiant("RGB", numax=rng.uniform(25, 180))
        for n in range(count)
    ]
    states = np.array([star.state for star in stars])
    rows = [["Simulated data", "Off: right, wrong", "Defaults: right, wrong"]]
    for name, (observe, setting) in CASES.items():
        curves = [
            observe(star, np.random.default_rng(n), setting)
            for n, star in enumerate(stars)
        ]
        cells = []
        for on in False, True:
            options = {"weigh_noise": on, "remove_sawtooth": on}
            cleaned = [seismology.clean_light_curve(one, **options) for one in curves]
            spectra = [seismology.power_spectrum(one, mend_gaps=on) for one in cleaned]
            results = classify("red-giant", spectra, workers=1)
            right = np.ma.filled(results["label"] == states, False).sum()
            wrong = np.sum(results["status"] == "ok") - right
            cells.append(f"{right}, {wrong}")
        rows.append([name, *cells])
    return {"light-curve-noise": rows}
