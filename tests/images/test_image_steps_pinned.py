"""The steps give the pixels that version 0.2.0 gave, on which users' models depend."""

import json
from pathlib import Path

import numpy as np
import pytest
from images.skies import distances, nebula_light, sky, star_light

from astrosift.plugins.steps import images as steps

PINS = Path(__file__).with_suffix(".json")
CHAINS = {
    "composite": [steps.ColourComposite()],
    "plain": [steps.Plain(pixels=100)],
    "frame": [steps.Crop(field=40), steps.Resize(pixels=50)],
    "quotient": [steps.Quotient()],
    "remove": [steps.RemoveStars()],
    "contiguity": [steps.RemoveStars(), steps.ContiguityMask(radius=9)],
    "subtract": [steps.SubtractStars()],
    "segment": [steps.SubtractStars(), steps.SegmentMask()],
    "segment with stars": [steps.SegmentMask()],
}


def field():
    """A nebula with a neighbour and a gap, in bands of unequal seeing and depth."""
    image = sky(side=140, light=0)
    nebula = nebula_light(140, 18, 5) + 200 * np.exp(-distances(140, (92, 70)) / 2)
    lights = [
        depth * (star_light(140, fwhm=fwhm) + nebula) + 20
        for fwhm, depth in zip([4.4, 4, 3.7, 3.5, 3.5], [1, 2, 3, 2, 1], strict=True)
    ]
    return image.with_data(
        np.where(distances(140, (9, 99)) < 3, np.nan, image.data + lights)
    )


def fingerprint(name):
    image = field()
    for step in CHAINS[name]:
        image = step(image)
    weights = np.random.default_rng(0).normal(size=(4, image.data.size))
    pixels = np.nan_to_num(image.data.ravel().astype(float), nan=-1)
    return (weights @ pixels / np.sqrt(pixels.size)).round(6).tolist()


@pytest.mark.parametrize("name", CHAINS)
def test_pixels_are_as_released(name):
    pinned = json.loads(PINS.read_text())[name]
    assert fingerprint(name) == pytest.approx(pinned, abs=1e-3 * max(np.abs(pinned)))
