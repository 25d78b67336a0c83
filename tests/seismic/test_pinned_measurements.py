"""What is measured of simulated stars, doubtful and refused ones included.

If a change is meant to move a value, run this file as a script, and say by how much.
"""

import json
from pathlib import Path

import pytest

from astrosift import SourceError
from astrosift.datasets import NON_GIANTS, SimulatedGiant, simulate_non_giant
from astrosift.plugins.steps import seismic, stellar

PINS = Path(__file__).with_name("pinned_measurements.json")


def curve(state, numax, days, seed=1, **star):
    giant = SimulatedGiant(state, numax=numax, **star)
    return giant.light_curve(duration=days, seed=seed)


def blend(low, high, days):
    one, other = curve("HeB", low, days), curve("RGB", high, days, seed=2)
    return one.replace(flux=(one.flux + other.flux) / 2)


CASES = {
    "RGB, a year": lambda: curve("RGB", 60, 365),
    "HeB, four years": lambda: curve("HeB", 35, 1400),
    "luminous, a year": lambda: curve("RGB", 6, 365),
    "near Nyquist": lambda: curve("RGB", 240, 365),
    "above Nyquist": lambda: curve("RGB", 300, 365),
    "RGB, a sector": lambda: curve("RGB", 90, 27),
    "HeB, a sector": lambda: curve("HeB", 32, 27),
    "luminous, a sector": lambda: curve("RGB", 5, 27),
    "noisy sector": lambda: curve("RGB", 90, 27, white_noise=600),
    "noisier sector": lambda: curve("RGB", 90, 27, white_noise=1500),
    "noisy sector, cool": lambda: curve("RGB", 90, 27, white_noise=600).with_given(
        teff=4700, radius=6.5
    ),
    "ten days": lambda: curve("RGB", 60, 10),
    "false νmax": lambda: curve("RGB", 60, 82).with_given(numax=120),
    "false radius": lambda: curve("RGB", 60, 82).with_given(radius=40),
    "blend": lambda: blend(32, 110, 365),
    "blend, one meant": lambda: blend(32, 110, 365).with_given(numax=110),
    "blend, a sector": lambda: blend(35, 70, 27),
} | {
    kind: lambda kind=kind: simulate_non_giant(kind, duration=82, seed=1)
    for kind in NON_GIANTS
}


def outcome(data):
    values = {}
    try:
        data = seismic.PowerSpectrum()(seismic.CleanLightCurve()(data))
        data = seismic.RemoveBackground()(data)
        found = data.result(seismic.Oscillations)
        values["odds"] = found.likeness.odds  # how near a refusal was, either way
        data = seismic.MeasureOscillations(require_dnu=False)(data)
        data = stellar.MeasureHump()(data)
    except SourceError as error:
        return values | {"cause": error.cause}
    return values | {name: float(one.value) for name, one in data.measured.items()}


@pytest.mark.parametrize("case", CASES)
def test_measurements_have_not_moved(case):
    pinned = json.loads(PINS.read_text("utf-8"))[case]
    found = outcome(CASES[case]())
    assert found.pop("cause", None) == pinned.pop("cause", None)
    assert found == pytest.approx(pinned, rel=2e-3)


if __name__ == "__main__":
    text = json.dumps({case: outcome(make()) for case, make in CASES.items()})
    rounded = json.loads(text, parse_float=lambda one: float(f"{float(one):.5g}"))
    PINS.write_text(
        json.dumps(rounded, indent=1, sort_keys=True, ensure_ascii=False) + "\n",
        "utf-8",
    )
