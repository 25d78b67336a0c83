"""How noisy sectors, long gaps and K2's sawtooth change the answers, with and without care.

The stars are simulated giants, half of them HeB. Usage: light_curve_noise.py [STARS]
"""

import sys

import numpy as np

from astrosift import LightCurveResource, classify
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.steps.seismic import CleanLightCurve, PowerSpectrum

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
    "6 sectors": (sectors, quiet(*range(6))),
    "6, and 1 with 2,000 ppm": (sectors, quiet(*range(6)) | {6: 2000}),
    "6, and 1 with 10,000 ppm": (sectors, quiet(*range(6)) | {6: 10000}),
    "2 sectors": (sectors, quiet(0, 1)),
    "2, and 5 with 3,000 ppm": (
        sectors,
        quiet(0, 1) | dict.fromkeys(range(2, 7), 3000),
    ),
    "3 sectors": (sectors, quiet(0, 1, 2)),
    "3 sectors, 2 years apart": (sectors, quiet(0, 26, 53)),
    "K2, no sawtooth": (campaign, 0),
    "K2, 500 ppm": (campaign, 500),
    "K2, 2,000 ppm": (campaign, 2000),
}


def main(count: int) -> None:
    rng = np.random.default_rng(0)
    stars = [
        SimulatedGiant("HeB", numax=rng.uniform(28, 70))
        if n % 2
        else SimulatedGiant("RGB", numax=rng.uniform(25, 180))
        for n in range(count)
    ]
    states = np.array([star.state for star in stars])
    numax = np.array([star.numax.value for star in stars])
    print(f"Of {count} stars: right class, wrong class, νmax within 10%")
    print(f"{'':28}{'options off':>14}{'defaults':>14}")
    for name, (observe, setting) in CASES.items():
        curves = [
            observe(star, np.random.default_rng(n), setting)
            for n, star in enumerate(stars)
        ]
        cells = []
        for on in False, True:
            clean = CleanLightCurve(weigh_noise=on, remove_sawtooth=on)
            spectra = [PowerSpectrum(mend_gaps=on)(clean(curve)) for curve in curves]
            results = classify("red-giant", spectra, workers=1)
            right = np.ma.filled(results["label"] == states, False).sum()
            wrong = np.sum(results["status"] == "ok") - right
            found = np.ma.filled(np.ma.array(results["numax"]), np.nan)
            cells.append(
                f"{right:6}{wrong:4}{np.sum(np.abs(found / numax - 1) < 0.1):4}"
            )
        print(f"{name:28}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
