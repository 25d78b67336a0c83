"""What the picture view judges, and when it abstains."""

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from PIL import Image, ImageDraw

from astrosift import ImageResource, OutOfRangeError
from astrosift.datasets import add_nebula, add_stars, make_nebula_picture
from astrosift.plugins.steps.pictures import (
    DrawMarks,
    FindTarget,
    Plates,
    RemoveMarks,
    Rings,
)
from astrosift.testing import check_step

COORD = SkyCoord(289.617, 6.539, unit="deg")


def simulated(kind, size, **options):
    return make_nebula_picture(kind, size=size * u.arcsec, **{"seed": 0} | options)


def placed(picture, aside=0):
    """Give a picture sky coordinates, and a target this many arcseconds to the north."""
    wcs = ImageResource.sky_grid(COORD, 2.4 * u.arcsec, picture.shape)
    coord = COORD.directional_offset_by(0 * u.deg, aside * u.arcsec)
    return Plates()(picture.replace(wcs=wcs, coord=coord))


def moved(picture, rows, columns):
    return picture.with_data(np.roll(picture.data, (rows, columns), axis=(1, 2)))


def cause(step, picture):
    with pytest.raises(OutOfRangeError) as caught:
        step(picture)
    return caught.value.cause


def drawn_on(picture, draw):
    pixels = np.uint8(255 * np.moveaxis(picture.resize(600).data, 0, -1).clip(0, 0.95))
    draw(ImageDraw.Draw(canvas := Image.fromarray(pixels)))
    return picture.resize(600).with_data(np.moveaxis(np.array(canvas), -1, 0) / 255)


@pytest.fixture(scope="module")
def disc():
    return simulated("round", 40)


@pytest.mark.parametrize("step", [FindTarget(), RemoveMarks(), DrawMarks(share=1)])
def test_contract(step, disc):
    check_step(step, disc)


@pytest.mark.parametrize(
    ("kind", "size"), [("round", 40), ("ring", 80), ("ring", 170), ("elliptical", 250)]
)
def test_diameter(kind, size):
    arrays = Rings()(FindTarget()(placed(simulated(kind, size, brightness=1)))).arrays()
    assert arrays["diameter"] == pytest.approx(size, rel=0.15, abs=15)


@pytest.mark.parametrize(
    ("kind", "size", "brightness"),
    [("star", 8, 10), ("star", 20, 60), ("star", 40, 200), ("round", 10, 10)],
)
def test_stars_and_tiny_nebulae_are_starlike(kind, size, brightness):
    picture = placed(simulated(kind, size, brightness=brightness))
    assert cause(FindTarget(), picture) == "starlike"


def test_empty_sky_shows_nothing():
    assert (
        cause(FindTarget(), placed(simulated("ring", 60, brightness=0))) == "not_seen"
    )


def test_faint_nebula_is_lost_in_a_crowd():
    faint = simulated("round", 40, brightness=0.3, stars=100)
    assert FindTarget()(placed(faint)).measured
    crowded = placed(add_stars(faint, 40_000, seed=0))
    assert cause(FindTarget(), crowded) in {"not_seen", "lost_in_glow"}


def test_glow_is_not_the_target_that_lies_in_it():
    picture = placed(simulated("galaxy", 600, brightness=10), aside=60)
    assert cause(FindTarget(), picture) == "lost_in_glow"


def test_object_far_larger_than_the_target_is_another():
    galaxy = simulated("galaxy", 200, brightness=10)
    assert FindTarget()(galaxy.replace(size=3 * u.arcmin)).measured
    assert cause(FindTarget(), galaxy.replace(size=2 * u.arcsec)) == "other_object"


@pytest.mark.parametrize("shift", [(0, 12), (-9, 8)])
def test_without_a_position_it_looks_30_arcsec_around(disc, shift):
    found = FindTarget()(moved(disc, *shift))
    np.testing.assert_array_equal(
        found.cutout(51).data, FindTarget()(disc).cutout(51).data
    )
    assert "from the middle" in found.notes[-1]


def test_it_looks_no_further(disc):
    assert cause(FindTarget(), moved(disc, 0, 22))


def test_with_a_position_a_neighbour_is_never_judged(disc):
    assert FindTarget()(placed(disc, aside=4)).measured
    assert cause(FindTarget(), placed(disc, aside=27)) == "not_seen"


def test_target_is_found_beside_a_brighter_object():
    neighbour = moved(simulated("round", 50, brightness=8, stars=200), 0, 30)
    both = add_nebula(neighbour, "round", size=36 * u.arcsec, brightness=1, seed=0)
    assert FindTarget()(placed(both)).measured["picture_diameter"] < 50 * u.arcsec


@pytest.mark.parametrize(
    "draw",
    [
        lambda pen: pen.line([(0, 300), (600, 300)], "white"),
        lambda pen: pen.line([(305, 300), (316, 300)], "magenta"),
        lambda pen: pen.line([(280, 300), (320, 300)], "black", 2),
        lambda pen: pen.circle((300, 300), 40, None, "lime", 2),
        lambda pen: pen.circle((300, 300), 40, None, "white", 3),
    ],
)
def test_marks_over_the_target_stop_it(disc, draw):
    assert cause(RemoveMarks(), drawn_on(disc, draw)) == "marked"


def test_small_blurred_reticle_stops_it_too():
    def reticle(pen):
        for x, y in (1, 0), (-1, 0), (0, 1), (0, -1):
            pen.line([(300 + x * r, 300 + y * r) for r in (5, 16)], "white")

    picture = drawn_on(simulated("round", 90, brightness=0.7), reticle).resize(225)
    with pytest.raises(OutOfRangeError, match="reticle") as caught:
        FindTarget()(RemoveMarks()(picture))
    assert caught.value.measured["picture_diameter"] > 80 * u.arcsec


def test_marks_elsewhere_are_painted_out(disc):
    plain = drawn_on(disc, lambda pen: None)
    marked = drawn_on(disc, lambda pen: pen.circle((300, 300), 120, None, "red", 2))
    repaired = RemoveMarks()(marked)
    assert (
        abs(repaired.data - plain.data).sum() < abs(marked.data - plain.data).sum() / 4
    )
    assert "painted out" in repaired.notes[-1]
    np.testing.assert_array_equal(RemoveMarks()(plain).data, plain.data)


@pytest.mark.parametrize("hot", [np.s_[20, 30], np.s_[20:22, 30:32], np.s_[:, 30]])
def test_hot_pixels_do_not_set_the_white_level(disc, hot):
    plate = 3000 + 15000 * disc["red"]
    expected = Plates()(disc.replace(bands={"R": plate.copy()}))
    plate[hot] = 650_000
    found = Plates()(RemoveMarks()(disc.replace(bands={"R": plate})))
    np.testing.assert_allclose(
        found.cutout(99).data, expected.cutout(99).data, atol=0.01
    )


def test_the_position_is_the_objects_and_not_the_middle_of_the_picture(disc):
    picture = placed(moved(disc, 8, -3)).replace(coord=None)
    found = FindTarget()(picture).measured
    true = picture.wcs.pixel_to_world(112 - 3, 112 + 8)
    miss = SkyCoord(found["ra"], found["dec"]).separation(true)
    assert miss < found["position_err"] < 6 * u.arcsec
