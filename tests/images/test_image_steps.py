import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from images import reference
from images.skies import distances, nebula_light, sky, star_light
from scipy import ndimage

from astrosift import ImageResource, NoDataError, imaging
from astrosift.plugins.steps.images import (
    ColourComposite,
    ContiguityMask,
    Crop,
    Plain,
    Quotient,
    RemoveStars,
    Resize,
    SegmentMask,
    SubtractStars,
    disk_median,
)
from astrosift.plugins.surveys.images import read_image
from astrosift.testing import check_step

STEPS = [
    ColourComposite(),
    ContiguityMask(),
    Crop(pixels=70),
    Plain(),
    Quotient(),
    RemoveStars(),
    Resize(pixels=90),
    SegmentMask(),
    SubtractStars(),
]
every_step = pytest.mark.parametrize("step", STEPS, ids=lambda s: type(s).__name__)


@every_step
def test_step_keeps_the_contract(step):
    check_step(step, sky(side=90))


@every_step
def test_gaps_stay_marked_and_do_not_spread(step):
    image, gaps = sky(side=90), distances(90, (30, 60)) < 4
    gaps[:, :15] = True
    result = step(image.with_data(np.where(gaps, np.nan, image.data)))
    expected = gaps[10:80, 10:80] if isinstance(step, Crop) else gaps
    np.testing.assert_array_equal(~result.coverage, expected)
    assert np.isfinite(result.arrays()["image"]).all()


@every_step
@pytest.mark.parametrize("value", [0, 7, np.nan])
@pytest.mark.parametrize("side", [3, 70])
def test_featureless_image_gives_a_featureless_result_or_a_reason(step, value, side):
    image = ImageResource({band: np.full((side, side), value) for band in "grizy"})
    try:
        result = step(image)
    except NoDataError as error:
        assert "blank" in str(error) or "covers only" in str(error)
    else:
        assert np.ptp(result.arrays()["image"]) < 1e-5


@given(
    plane=arrays.arrays(
        np.float32,
        arrays.array_shapes(min_dims=2, max_dims=2, min_side=8, max_side=30),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    ),
    radius=st.integers(0, 7),
)
def test_median_equals_scipy(plane, radius):
    np.testing.assert_array_equal(
        disk_median(plane, radius), reference.disk_median(plane, radius)
    )


def test_median_equals_scipy_across_tiles():
    plane = np.random.default_rng(0).integers(0, 50, (215, 405))
    np.testing.assert_array_equal(
        disk_median(plane, 3), reference.disk_median(plane, 3)
    )


def test_star_removal_and_mask_equal_the_plain_versions():
    image = sky(side=100, light=star_light(100) + nebula_light(100, 16, 6))
    starless = RemoveStars()(image)
    for band in "gy":
        np.testing.assert_array_equal(
            starless[band], reference.remove_stars(image[band])
        )
    region = ContiguityMask().region(starless)
    np.testing.assert_array_equal(region, reference.contiguity_mask(starless.data))
    assert region[50, 50] and not region[0, 0]


@pytest.mark.parametrize("step", [RemoveStars(), SubtractStars()])
def test_stars_go_while_the_nebula_and_its_central_star_stay(step):
    stars = star_light(200)
    target = nebula_light(200, 30) + 50 * np.exp(-(distances(200) ** 2) / 6)
    both, nebula, field = (
        step(sky("r", 200, light))["r"] for light in (stars + target, target, stars)
    )
    assert abs((both - nebula).sum()) < 0.1 * stars.sum()
    assert (both - field)[target > 0.01].sum() == pytest.approx(target.sum(), rel=0.05)
    assert both[99:101, 99:101].min() > 40


@pytest.mark.parametrize(("bands", "found"), [("gr", False), ("gri", True)])
def test_contiguity_needs_three_of_five_bands(bands, found):
    image, light = sky(side=160, light=0), nebula_light(160, 25)
    planes = (
        v + light * (1 if name in bands else -1) for name, v in image.bands.items()
    )
    masked = ContiguityMask()(image.with_data(planes))
    assert masked["r"].any() == found
    assert bool(masked.notes) != found


@pytest.mark.parametrize("hollow", [0, 15])
def test_segment_mask_outlines_a_faint_nebula_seen_in_one_band(hollow):
    image = sky(side=160, light=0)
    light = nebula_light(160, 25) - nebula_light(160, hollow)
    light += 20 * (distances(160, (20, 20)) < 10)
    region = SegmentMask().region(
        image.replace(bands=image.bands | {"r": image["r"] + light})
    )
    truth = distances(160) < 25
    assert (region & truth).sum() / (region | truth).sum() > 0.9


@pytest.mark.parametrize(
    ("step", "parameters", "message"),
    [
        (Crop, {}, "either pixels or field"),
        (Crop, {"field": -1}, "above 0"),
        (Resize, {"pixels": 8.5 * u.pix}, "whole number"),
        (Quotient, {"on": "r"}, "both on and"),
        (Quotient, {"softening": 0}, "above 0"),
        (RemoveStars, {"max_radii": [9]}, "each pass"),
        (RemoveStars, {"max_radii": [999] * 4}, "between 1 and"),
    ],
)
def test_bad_parameters_are_refused_at_once(step, parameters, message):
    with pytest.raises(ValueError, match=message):
        step(**parameters)


def test_plain_follows_equation_1():
    image = sky(side=60)
    g, r, i, z, y = (np.minimum(v, np.percentile(v, 97.5)) for v in image.data)
    picture = Plain(pixels=40)(image)
    mixes = {"blue": g + r / 2, "green": r / 2 + i + z / 2, "red": z / 2 + y}
    for colour, mix in mixes.items():
        expected = ((mix - mix.min()) / np.ptp(mix))[10:50, 10:50]
        np.testing.assert_allclose(picture[colour], expected, atol=0.51 / 255)


def test_plain_shows_a_small_masked_target_on_black():
    image, inside = sky(), distances(120) < 8
    picture = Plain()(image.with_data(image.data * inside))
    assert not picture.data[:, ~inside].any() and picture.data[:, inside].mean() > 0.3


def test_plain_names_the_band_that_it_lacks():
    with pytest.raises(NoDataError, match="no y band"):
        Plain()(sky("griz"))


@pytest.mark.parametrize(("on_fwhm", "off_fwhm"), [(3, 5), (5, 3)])
def test_stars_cancel_in_a_quotient_despite_seeing_scale_sky_and_shift(
    on_fwhm, off_fwhm
):
    stars = star_light(200, fwhm=off_fwhm)
    on = star_light(200, fwhm=on_fwhm, shift=0.4) + nebula_light(200, 15, 10)
    image = sky(["Ha", "r"], 200, 0)
    image = image.with_data([image["Ha"] + on + 30, 12 * (image["r"] + stars) + 900])
    quotient = ndimage.uniform_filter(Quotient()(image)["quotient"], 3)
    assert np.percentile(abs(quotient[stars > 20] - 1), 95) < 0.1
    assert quotient[distances(200) < 10].mean() > 1.6
    assert quotient.min() > 0.5 and quotient.max() < 3


def test_nebula_brighter_in_g_than_in_r_still_stands_out():
    image, nebula = sky("gri", light=star_light(120)), nebula_light(120, 15, 10)
    image = image.with_data(
        [image["g"] + 2.5 * nebula, image["r"] + nebula, image["i"]]
    )
    assert Quotient()(image)["quotient"][distances(120) < 10].mean() > 1.1


def test_real_stars_cancel_and_ou5_stands_out(real_data):
    image = read_image(real_data / "nebulae/pn-fits/ou5")
    quotient = Quotient()(image)["quotient"]
    stars = (image["cont"] > np.nanpercentile(image["cont"], 99.5)) & (
        distances(400) > 90
    )
    assert np.nanmedian(abs(quotient[stars] - 1)) < 0.15
    assert np.median(quotient[distances(400) < 25]) > 2


def test_composite_shows_the_first_band_as_blue_and_keeps_empty_sky_dark():
    image = sky(["W2", "W3", "W4"], light=0)
    planes = image.data
    planes[0] += nebula_light(120, 20, 50)
    picture = ColourComposite()(image.with_data(planes))
    assert picture["blue"][60, 60] > 0.9 and np.median(picture["red"]) < 0.25
    np.testing.assert_array_equal(ColourComposite()(picture).data, picture.data)


@pytest.mark.parametrize(("size", "pixels"), [(None, 40), (1, 40), (5, 60), (99, 120)])
def test_crop_follows_the_size_of_the_source(size, pixels):
    image = sky("r").replace(size=size and size * u.arcsec)
    assert Crop(field=10, diameters=3, shrink=True)(image).shape == (pixels, pixels)


def test_crop_says_when_the_image_is_too_small():
    assert Crop(field=40 * u.arcsec)(sky("r")).notes == (
        "44% of the field has no data",
    )
    with pytest.raises(NoDataError, match="covers only 0%"):
        Crop(field=1e6)(sky("r"))


def test_resize_does_not_stretch_an_oblong():
    round_blob = ImageResource({"r": 1.0 * (distances(100) < 10)[30:70]})
    result = Resize(pixels=20)(round_blob)["r"]
    np.testing.assert_allclose(result, result.T, atol=1e-6)


@pytest.mark.parametrize(("shift", "degrees"), [(6, 0), (-31.4, 0), (3, 2), (0, 180)])
def test_bands_are_registered_on_their_stars(shift, degrees):
    def moved(light):
        turned = ndimage.rotate(light, degrees, reshape=False)
        return ndimage.shift(turned, (shift / 2, shift))

    stars = star_light(200, fwhm=2.5, count=40)
    image = sky(["Ha", "r"], 200, 0)
    wide = 3 * moved(ndimage.gaussian_filter(stars, 2))
    matched = imaging.match_bands(image.with_data(np.add(image.data, [stars, wide])))
    assert matched.scales["r"] == pytest.approx(1 / 3, rel=0.03)
    left = matched.image["Ha"] - matched.scales["r"] * matched.image["r"]
    assert np.nanpercentile(abs(left[stars > 20]), 95) < 0.05 * wide.max() / 3
    assert "r was moved" in matched.image.notes[0]


def test_bands_whose_stars_are_unrelated_are_not_moved():
    image = sky(["Ha", "r"], 200, 0)
    lights = [star_light(200, count=60, seed=seed) for seed in (1, 2)]
    assert not imaging.match_bands(image.with_data(image.data + lights)).image.notes


def test_the_seeing_is_not_that_of_saturated_stars():
    plane = sky("r", 300, 20 * star_light(300, count=120))["r"]
    assert imaging.measure_seeing(plane.clip(max=600)).fwhm == pytest.approx(4, rel=0.1)
