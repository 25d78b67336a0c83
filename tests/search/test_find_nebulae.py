import astropy.units as u
import numpy as np
import pytest
from scipy import ndimage
from search.fields import crowded_pair, disc, star_field, stars_at

from astrosift import ImageResource, NoDataError
from astrosift.datasets import make_nebula_image
from astrosift.imaging import find_nebulae
from astrosift.plugins.surveys.images import read_image

SHAPE = 400, 400
ROWS, COLUMNS = np.indices(SHAPE)


def search(pixels, **others):
    return find_nebulae(ImageResource({"Ha": pixels, **others}))


def places(found):
    return np.column_stack([found["x"], found["y"]])


def bright_star(x, y, flux):
    """With a halo, spikes and a bleed trail."""
    star = stars_at(np.array([[x, y]]), [flux], SHAPE, 3)
    radius = np.hypot(COLUMNS - x, ROWS - y) + 3
    star += flux / 30 * radius**-3
    star += flux / 1e3 * radius**-2 * ((abs(ROWS - y) < 2) | (abs(COLUMNS - x) < 2))
    return star + 5000 * ((abs(COLUMNS - x) < 2) & (abs(ROWS - y) < 50))


def trail(height):
    return height * np.exp(-(((ROWS - 0.62 * COLUMNS - 40) / 2) ** 2))


def hot_pixels():
    pixels = np.zeros(SHAPE)
    pixels[tuple(np.random.default_rng(0).integers(400, size=(2, 40)))] = 900
    return pixels


FLAWS = {
    "nothing": lambda: 0,
    "saturated star": lambda: bright_star(150, 220, 1e7),
    "saturated star at the edge": lambda: bright_star(396, 220, 1e7),
    "faint trail": lambda: trail(1.5),
    "bright trail": lambda: trail(300),
    "hot pixels": hot_pixels,
    "gradient": lambda: ROWS / 10 + COLUMNS / 30,
    "vignetting": lambda: 40 * np.cos(np.hypot(ROWS - 190, COLUMNS - 215) / 600) ** 4,
    "step": lambda: 4.0 * (COLUMNS > 200),
    "glowing edge": lambda: 30 * np.exp(-COLUMNS / 8),
    "missing corner": lambda: np.where(ROWS + COLUMNS < 150, np.nan, 0),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_flaws_are_not_candidates_and_hide_nothing(flaw):
    pixels = star_field(0) + FLAWS[flaw]()
    assert len(search(pixels.clip(max=2000))) == 0
    found = search((pixels + disc(SHAPE, 320, 90, 30)).clip(max=2000))
    np.testing.assert_allclose(places(found), [[320, 90]], atol=6)


@pytest.mark.parametrize(
    ("diameter", "hole", "height"),
    [
        (10, 0, 5),
        (12, 0, 500),
        (40, 0, 0.5),
        (60, 50, 3),
        (60, 40, 300),
        (190, 0, 1),
        (190, 150, 20),
    ],
)
def test_one_nebula_is_one_candidate(diameter, hole, height):
    found = search(star_field(2) + height * disc(SHAPE, 170, 220, diameter, hole))
    np.testing.assert_allclose(places(found), [[170, 220]], atol=2 + diameter / 10)
    assert found["size_pixels"][0] == pytest.approx(diameter, rel=0.4, abs=10)


def test_neighbours_stay_apart_and_come_best_first():
    pair = 2 * disc(SHAPE, 130, 200, 30) + 20 * disc(SHAPE, 220, 200, 30)
    found = search(star_field(3) + pair)
    np.testing.assert_allclose(places(found), [[220, 200], [130, 200]], atol=4)


def test_a_small_nebula_is_seen_against_a_large_one():
    glow = 6 * np.exp(-((ROWS - 200) ** 2 + (COLUMNS - 200) ** 2) / 2 / 45**2)
    found = search(star_field(3) + glow + 10 * disc(SHAPE, 250, 200, 12))
    assert len(found) == 2
    assert np.hypot(found["x"] - 250, found["y"] - 200).min() < 4


def test_a_stretched_picture_gives_the_same_candidate():
    light = (
        star_field(4) - 95 + bright_star(90, 90, 1e6) + 3 * disc(SHAPE, 300, 250, 40)
    )
    grey = np.rint(255 * (np.arcsinh(light / 10) / 5).clip(0, 1)) / 255
    found = find_nebulae(ImageResource({"grey": grey}))
    np.testing.assert_allclose(places(found), [[300, 250]], atol=4)


@pytest.mark.parametrize("diameter", [30, 60])
def test_a_round_nebula_short_of_white_is_no_saturated_star(diameter):
    nebula = 350 * disc(SHAPE, 280, 250, diameter)
    halo = 5 * disc(SHAPE, 280, 250, 2 * diameter)
    light = star_field(4) - 95 + bright_star(90, 90, 1e6) + nebula + halo
    grey = np.rint(255 * (np.arcsinh(light / 10) / 5).clip(0, 1)) / 255
    found = find_nebulae(ImageResource({"grey": grey}))
    np.testing.assert_allclose(places(found), [[280, 250]], atol=4)


def test_a_picture_without_stars_or_noise_is_searched():
    found = find_nebulae(ImageResource({"grey": disc(SHAPE, 100, 250, 40) / 2}))
    np.testing.assert_allclose(places(found), [[100, 250]], atol=2)


@pytest.mark.parametrize("widths", [(2.5, 4), (4, 2.5)])
def test_starlike_emitters_are_found_and_flaws_are_not(widths):
    image, emitters = crowded_pair(widths, 1, pixels=400, stars=400, emitters=20)
    found = search(image["Ha"] + hot_pixels() + trail(6), r=image["r"])
    found = found[found["starlike"]]
    apart = np.linalg.norm(places(found)[:, None] - emitters, axis=2)
    assert (apart.min(axis=1) < 3).all()
    assert (
        len(found) >= 10
    )  # several of the 20 lie under the flaws or under bright stars


def test_stars_that_saturate_only_the_continuum_are_not_emitters():
    image, _ = crowded_pair((3, 3), 2, pixels=400, stars=600, emitters=0)
    assert len(search(image["Ha"], r=image["r"].clip(max=400))) == 0


def test_the_continuum_takes_a_galaxy_away():
    image, _ = crowded_pair((2.5, 4), 3, pixels=400, stars=300, emitters=0)
    galaxy = 40 * np.exp(-np.hypot(ROWS - 100, (COLUMNS - 100) / 2) / 6)
    line = image["Ha"] + galaxy + 2 * disc(SHAPE, 300, 300, 30)
    continuum = image["r"] + 3.3 * ndimage.shift(galaxy, (-2, 3))
    assert len(search(line)) == 2
    np.testing.assert_allclose(places(search(line, r=continuum)), [[300, 300]], atol=4)


def test_the_stated_depth_is_where_nebulae_are_lost():
    sky = star_field(5, stars=30)
    words = search(sky).meta["depth"][0].split()
    height, diameter = (
        float(words[words.index("of") + 1]),
        int(words[words.index("if") + 1]),
    )
    nebula = height * disc(SHAPE, 200, 200, diameter)
    assert (len(search(sky + nebula / 2)), len(search(sky + 1.8 * nebula))) == (0, 1)


def test_a_wcs_gives_positions_and_sizes():
    from astropy.coordinates import SkyCoord

    place = SkyCoord(300, -20, unit="deg")
    (row,) = find_nebulae(make_nebula_image("round", coord=place, seed=1))
    assert SkyCoord(row["ra"], row["dec"], unit="deg").separation(place) < 3 * u.arcsec
    assert row["size"] == pytest.approx(30, rel=0.3)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.ones(SHAPE), "blank_image"),
        (np.full(SHAPE, np.nan), "blank_image"),
        (np.eye(20), "too_small"),
    ],
)
def test_what_cannot_be_searched_is_refused(pixels, cause):
    with pytest.raises(NoDataError) as refusal:
        search(pixels)
    assert refusal.value.cause == cause


def test_a_saturated_compact_nebula_is_told_from_the_stars_of_a_picture(real_data):
    path = real_data / "nebulae/wide-fields/ngc6543_maurycy.jpg"
    found = find_nebulae(read_image(path, north_up=False))
    assert len(found) <= 10
    np.testing.assert_allclose(places(found)[0], [594, 592], atol=20)


def test_an_empty_iphas_frame_gives_few_candidates(real_data):
    path = real_data / "nebulae/wide-fields/sh2-188_iphas_halpha.fits.gz"
    assert len(search(read_image(path, north_up=False)["Ha"][:2800])) <= 3


def test_a_nebula_that_runs_off_the_frame_is_found():
    found = search(star_field(2) + 2 * disc(SHAPE, 2, 200, 50))
    np.testing.assert_allclose(places(found), [[10, 200]], atol=8)
