import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from astrosift.datasets import (
    add_nebula,
    add_stars,
    make_nebula_image,
    make_nebula_picture,
)

KINDS = ["round", "ring", "elliptical", "bipolar", "galaxy", "hii", "star"]


@pytest.mark.parametrize("kind", KINDS)
def test_only_nebulae_are_bright_in_h_alpha(kind):
    image = make_nebula_image(kind, brightness=500, stars=0, seed=3)
    excess = image["Ha"].sum() / image["r"].sum()
    assert excess < 2 if kind in ("galaxy", "star") else excess > 5


def test_one_seed_gives_one_sky_in_any_bands():
    alone = make_nebula_image(bands=["r"], seed=1)
    np.testing.assert_array_equal(alone["r"], make_nebula_image(seed=1)["r"])
    assert not np.array_equal(alone["r"], make_nebula_image(seed=2)["r"])


def test_ring_has_its_size_and_place():
    coord = SkyCoord(83, -5, unit="deg")
    image = make_nebula_image(
        size=40 * u.arcsec, brightness=50, stars=0, coord=coord, seed=0
    )
    bright = np.nonzero(image["Ha"] > image["Ha"].max() / 4)
    distances = image.wcs.array_index_to_world(*bright).separation(coord).arcsec
    assert distances.max() == pytest.approx(20, abs=2.5)


def test_empty_sky_has_unit_noise():
    image = make_nebula_image(brightness=0, stars=0, seed=0)
    assert image.data.std() == pytest.approx(1, abs=0.02)


def test_exposure_only_adds_light_and_saturates():
    before = make_nebula_picture("star", seed=0)
    after = add_stars(add_nebula(before, "round", brightness=100, seed=0), 50, seed=0)
    assert (after.data >= before.data - 1e-6).all()
    assert 0.85 < after["red"][112, 118] <= after.data.max() <= 1


@pytest.mark.parametrize("options", [{"kind": "comet"}, {"bands": ["X"]}])
def test_unknown_names_list_the_known(options):
    with pytest.raises(ValueError, match="Choose from"):
        make_nebula_image(**options)
