import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import CCDData
from images.skies import distances, hdu, sky, star_light
from PIL import Image
from scipy import ndimage

import astrosift
from astrosift import Calibration, ImageResource, NoDataError, imaging
from astrosift.plugins.steps.images import (
    MeasureNebula,
    NebulaMask,
    NebulaMeasurements,
    SegmentMask,
    SubtractStars,
)
from astrosift.plugins.surveys.images import read_image
from astrosift.testing import check_step

SIDE = 150
STARS = star_light(SIDE, count=22)
POINT = (1 + 0.88 * (distances(SIDE) / 4) ** 2) ** -3.5
# An edge that is blurred by 1.7 pixels reaches a tenth 2.2 pixels further out.
LENGTH = 2 * (22 + 2.2)
RECIPE = """
name = "sizes"
[views.images]
surveys = [{ use = "image-file", assumed_field = 540, assumed_pixels = 225 }]
measurements = ["measure-nebula"]
"""


def ellipse(peak, radius=22, hollow=0.0, side=SIDE):
    """A nebula 0.6 times as wide as it is long, at a position angle of 30 degrees."""
    north, west = np.mgrid[:side, :side] - (side - 1) / 2
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    distance = np.hypot(north * cos - west * sin, (west * cos + north * sin) / 0.6)
    return peak * ndimage.gaussian_filter(
        1.0 * ((distance < radius) & (distance >= hollow)), 1.7
    )


def measure(light, bands=("r",), **fields):
    return MeasureNebula()(sky(bands, SIDE, light).replace(**fields))


def test_it_keeps_the_contract():
    check_step(MeasureNebula(), sky("r", 80, ellipse(9, 12, side=80)))


@pytest.mark.parametrize(
    ("peak", "hollow", "central"), [(5, 0, 0), (8, 15, 0), (8, 0, 300), (500, 0, 0)]
)
def test_size_shape_and_flux_are_right_among_stars(peak, hollow, central):
    nebula = ellipse(peak, hollow=hollow)
    image = measure(nebula + STARS + central * POINT + 40)
    found = image.measured
    assert found["diameter"].to_value(u.arcsec) == pytest.approx(LENGTH / 4, rel=0.07)
    assert found["axis_ratio"] == pytest.approx(0.636, abs=0.06)
    assert found["position_angle"].value == pytest.approx(30, abs=6)
    assert found["position_angle_err"].value < 6 and 0 < found["axis_ratio_err"] < 0.08
    assert found["flux_r"] == pytest.approx(nebula.sum(), rel=0.07)
    assert 0.01 < found["flux_r_err"] / found["flux_r"] < 0.1
    inside = nebula[image.result(NebulaMask).region].mean() / 0.25**2
    assert found["surface_brightness_r"] == pytest.approx(inside, rel=0.1)


def test_position_angle_follows_the_sky_and_not_the_pixels():
    image = sky("r", SIDE, ellipse(20))
    image.wcs.wcs.cdelt *= [-1, 1]
    angle = MeasureNebula()(image).meta["position_angle"]
    assert angle.value == pytest.approx(150, abs=3)


def test_lobes_that_do_not_meet_are_one_nebula():
    lobes = sum(np.roll(ellipse(10, 9), shift, axis=0) for shift in (-14, 14))
    assert measure(lobes).meta["flux_r"] == pytest.approx(lobes.sum(), rel=0.07)


def test_stars_on_a_faint_rim_are_not_counted():
    ring = ellipse(8, hollow=15)
    places = (16, -9), (4, 11), (-8, -8)
    stars = sum(8 * np.roll(POINT, place, axis=(0, 1)) for place in places)
    assert stars.sum() > 0.14 * ring.sum()
    flux = measure(ring + STARS + stars).meta["flux_r"]
    assert flux == pytest.approx(measure(ring + STARS).meta["flux_r"], rel=0.04)


def test_knots_and_a_brighter_side_are_not_taken_for_stars():
    knot = np.exp(-((distances(SIDE) / 5) ** 2))
    nebula = ellipse(40, hollow=12) * np.linspace(-1, 3, SIDE)
    nebula += 60 * np.roll(knot, (14, -8), axis=(0, 1))
    assert measure(nebula + STARS).meta["flux_r"] == pytest.approx(
        nebula.sum(), rel=0.03
    )


@pytest.mark.parametrize(
    "nebula",
    [30 * np.exp(-distances(SIDE) / 7), ellipse(30, 15) + ellipse(1.5, 30)],
    ids=["wings", "halo"],
)
def test_faint_outskirts_are_not_taken_for_sky(nebula):
    assert measure(nebula + STARS).meta["flux_r"] == pytest.approx(
        nebula.sum(), rel=0.05
    )


def test_a_star_has_a_flux_but_no_size():
    image = measure(STARS + 200 * POINT)
    assert image.meta["flux_r"] == pytest.approx(200 * POINT.sum(), rel=0.07)
    assert not {"diameter", "axis_ratio", "surface_brightness_r"} & image.meta.keys()
    assert "unresolved" in image.notes[0]


def test_a_neighbour_is_not_taken_for_an_absent_target():
    neighbour = np.roll(ellipse(30, 12), 35, axis=1)
    with pytest.raises(NoDataError) as error:
        measure(STARS + neighbour)
    assert error.value.cause == "not_detected"


@pytest.mark.parametrize("declared", [True, False])
def test_saturated_pixels_give_no_flux(declared):
    image = sky("r", SIDE, STARS + ellipse(900) * (1 - distances(SIDE) / 60))
    cards = {"SATURATE": 800} if declared else {}
    image = MeasureNebula()(
        hdu(image["r"].clip(max=800), image.wcs, FILTER="r", **cards)
    )
    assert "flux_r" not in image.meta and "saturated" in image.notes[-1]


def test_a_saturated_star_in_a_picture_has_no_size():
    across = abs(np.arange(SIDE) - 74.5)
    spike = np.outer(across < 1, np.exp(-across / 25))
    light = STARS + 1e5 * POINT + 60 * (spike + spike.T)
    picture = ImageResource(
        {"grey": (sky("r", SIDE, light)["r"] / 60 + 0.1).clip(0, 1)}
    )
    image = MeasureNebula()(picture)
    assert not image.measured and "bright star" in image.notes[0]


def plate(light):
    """A picture whose response flattens towards saturation."""
    exposure = sky("r", SIDE, STARS + light)["r"].clip(-5)
    return MeasureNebula()(ImageResource({"grey": 1 - 0.9 * np.exp(-exposure / 60)}))


@pytest.mark.parametrize("peak", [150, 600])
def test_a_nebula_that_burns_a_plate_keeps_its_size(peak):
    found = plate(ellipse(peak)).measured
    assert found["diameter_pixels"].value == pytest.approx(LENGTH, rel=0.1)


def test_the_brightest_thing_in_a_picture_need_not_be_saturated():
    light = sky(
        "r", SIDE, STARS.clip(max=50) + 100 * 0.1 ** (distances(SIDE) ** 2 / 400)
    )
    found = MeasureNebula()(ImageResource({"grey": (light["r"] + 5) / 110})).measured
    assert found["diameter_pixels"].value == pytest.approx(40, rel=0.05)


def test_a_nebula_that_is_lost_in_its_own_glare_has_no_size():
    nebula = ellipse(3000, 10)
    image = plate(nebula + 0.15 * ndimage.gaussian_filter(nebula, 4) + ellipse(35, 25))
    assert not image.measured and "glare" in image.notes[0]


@pytest.mark.parametrize("number", ["0401", "2542", "2700", "4160"])
def test_bright_stars_and_their_glow_get_no_size_on_dss2(real_data, number):
    (path,) = real_data.glob(f"nebulae/dss2-ngc/**/NGC{number}.jpg")
    assert not MeasureNebula()(read_image(path)).measured


@pytest.mark.parametrize(("number", "arcsec"), [(6772, 64), (6781, 108)])
def test_a_broad_saturated_nebula_keeps_its_size_on_dss2(real_data, number, arcsec):
    (path,) = real_data.glob(f"nebulae/dss2-ngc/**/NGC{number}.jpg")
    found = MeasureNebula()(read_image(path)).measured
    assert 2.4 * found["diameter_pixels"].value == pytest.approx(arcsec, rel=0.15)


def test_a_cluster_beside_the_target_does_not_lend_it_a_size(real_data):
    image = read_image(real_data / "nebulae/dss2-faint/NGC1850.fits.gz")
    found = imaging.measure_nebula(
        image.replace(coord=image.wcs.pixel_to_world(104, 151))
    )
    assert not found.diameter and "neighbour" in found.notes[0]


def test_a_bad_column_and_a_hot_pixel_cost_nothing():
    light = STARS + ellipse(8)
    light[:, 70], light[80, 78] = np.nan, 5000
    found = measure(light).measured
    assert found["flux_r"] == pytest.approx(ellipse(8).sum(), rel=0.07)
    assert found["diameter_pixels"].value == pytest.approx(LENGTH, rel=0.07)


def test_a_nebula_that_runs_off_the_image_is_not_measured():
    image = sky("r", SIDE, ellipse(30))
    image = image.replace(coord=image.wcs.pixel_to_world(*image.centre))
    image = MeasureNebula()(image.cutout(90, (105, 75)).cutout(80, (46, 45)))
    assert not image.measured and "edge" in image.notes[0]


def test_a_nebula_that_fills_much_of_a_cutout_is_measured():
    found = MeasureNebula()(sky("r", 60, ellipse(20, side=60))).measured
    assert found["diameter_pixels"].value == pytest.approx(LENGTH, rel=0.03)
    assert found["flux_r"] == pytest.approx(ellipse(20).sum(), rel=0.03)


def test_ratios_are_on_the_scale_of_the_stars():
    image = sky(["OIII", "r", "Ha"], SIDE, 0)
    lights = STARS + ellipse(30), 4 * (STARS + ellipse(2)), 0.5 * (STARS + ellipse(20))
    found = MeasureNebula()(image.with_data(image.data + lights)).measured
    assert found["ratio_OIII_Ha"] == pytest.approx(1.5, rel=0.07)
    assert found["ha_excess"] == pytest.approx(0.9, abs=0.02)


def test_without_stars_there_is_no_ratio():
    image = measure(ellipse(20), ["r", "Ha"])
    assert "flux_Ha" in image.meta and "too few field stars" in image.notes[0]
    assert not [name for name in image.meta if name.startswith(("ratio", "ha_"))]


@pytest.mark.parametrize(
    ("fields", "factor", "unit"),
    [
        ({"unit": u.adu}, 1, "adu"),
        ({"unit": u.mJy}, 1e-3, "Jy"),
        ({"unit": u.Jy / u.arcsec**2}, 0.25**2, "Jy"),
        ({"calibration": {"r": Calibration(jansky=2e-6)}}, 2e-6, "Jy"),
    ],
)
def test_flux_has_its_unit_and_survives_resampling(fields, factor, unit):
    image = sky("r", SIDE, ellipse(20)).replace(**fields).resize(100)
    found = MeasureNebula()(image).measured
    assert found["flux_r_unit"] == unit
    assert found["flux_r"] == pytest.approx(factor * ellipse(20).sum(), rel=0.04)


def test_stated_uncertainties_count():
    pixels = sky("r", SIDE, ellipse(20))["r"]
    ccd = CCDData(
        pixels, unit="adu", uncertainty=1 + 5 * ellipse(20), meta={"BAND": "r"}
    )
    found = MeasureNebula()(ccd).measured
    assert found["flux_r_err"] == pytest.approx(
        np.linalg.norm(5 * ellipse(20)), rel=0.1
    )
    assert "diameter" not in found and "diameter_pixels" in found


def test_a_nebula_wider_than_the_first_window_is_followed():
    nebula = ndimage.zoom(ellipse(5, 11, side=50), 18, order=1)
    image = sky("r", 900, nebula)
    found = MeasureNebula()(image).measured
    assert found["diameter_pixels"].value == pytest.approx(18.4 * 2 * 13.2, rel=0.06)
    assert found["flux_r"] == pytest.approx(nebula.sum(), rel=0.05)


def test_files_give_a_row_each_and_pictures_no_flux(tmp_path):
    image = sky(
        "r", 225, ellipse(20, side=225) + star_light(225).clip(max=40), scale=2.4
    )
    hdu(image["r"], image.wcs, FILTER="r").writeto(tmp_path / "a.fits")
    hdu(image["r"], image.wcs, SURVEY="DSS2 Red").writeto(tmp_path / "b.fits")
    picture = Image.fromarray(np.uint8(30 + 5 * image["r"][::-1]))
    picture.save(tmp_path / "c.png")
    picture.crop((10, 10, 215, 215)).save(tmp_path / "d.png")
    (recipe := tmp_path / "sizes.toml").write_text(RECIPE)
    files = [tmp_path / name for name in ("a.fits", "b.fits", "c.png", "d.png")]
    results = astrosift.measure(recipe, files, workers=1)
    assert results["diameter"].unit == u.arcsec
    np.testing.assert_allclose(results["diameter"][:3], 2.4 * LENGTH, rtol=0.05)
    np.testing.assert_allclose(results["diameter_pixels"], LENGTH, rtol=0.05)
    np.testing.assert_allclose(results["position_angle"][:2], 30, atol=3)
    assert results["position_angle"].mask.tolist() == [False, False, True, True]
    assert results["diameter"].mask.tolist() == [False, False, False, True]
    assert results["flux_r"].mask.tolist() == [False, True, True, True]


def test_result_prints_and_plots():
    found = measure(ellipse(20), unit=u.adu).result(NebulaMeasurements)
    assert "arcsec" in repr(found) and "adu / arcsec2" in str(found)
    ax = found.plot()
    assert len(ax.patches) == 1
    plt.close(ax.figure)


def test_segment_mask_leaves_out_a_bright_neighbour_unless_the_model_is_old():
    light = ellipse(10, 12) + 3000 * np.roll(POINT, 18, axis=1)
    image = sky("r", SIDE, light)
    old = SegmentMask(**SegmentMask.upgrade(1, {}))
    assert old.region(image)[75, 93]
    region = SegmentMask().region(image)
    assert region[75, 75] and not region[75, 88:].any()


@pytest.mark.parametrize("bands", ["1", "3", "4", "234"])
def test_neighbour_of_ic_4642_is_not_in_its_mask(real_data, bands):
    folder = real_data / "nebulae/pn-fits/ic4642"
    files = [folder / f"wise_id1061_b1_ww{band}.fits" for band in bands]
    image = read_image(*files).cutout(160)
    neighbour = distances(160, (111, 80)) < 5
    measured = MeasureNebula()(image)
    starless = SubtractStars()(image)
    for region in measured.result(NebulaMask).region, SegmentMask().region(starless):
        assert region[80, 80] and not region[neighbour].any()
    assert "flux_W" + bands[0] in measured.meta


def test_the_halo_of_that_neighbour_is_not_outlined_in_the_whole_image(real_data):
    image = read_image(real_data / "nebulae/pn-fits/ic4642/wise_id1061_b1_ww1.fits")
    region = MeasureNebula()(image).result(NebulaMask).region
    x, y = np.round(image.centre).astype(int)
    assert region[y, x] and not region[:, x + 22 :].any()


def test_wise_flux_is_in_jansky():
    cards = fits.Header({"TELESCOP": "WISE", "BAND": 3, "MAGZP": 18.0, "BUNIT": "DN"})
    image = ImageResource.from_object(fits.PrimaryHDU(np.eye(4), cards))
    assert image.calibration_of("W3").jansky == pytest.approx(31.674 / 10**7.2)


def cirrus(side, seed):
    """Clouds whose power falls as the cube of their wavenumber, with a spread of 1."""
    waves = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side)] * 2)).clip(1 / side)
    noise = np.fft.fft2(np.random.default_rng(seed).normal(size=(side, side)))
    clouds = np.fft.ifft2(noise * waves**-1.5).real
    return (clouds - clouds.mean()) / clouds.std()


@pytest.mark.parametrize(("blended_stars", "clouds"), [(40, 0), (0, 1)])
def test_errors_allow_for_confusion_and_cirrus(blended_stars, clouds):
    rng, nebula, misses = np.random.default_rng(0), ellipse(12, 12, side=96), []
    for seed in range(12):
        stars = np.zeros(nebula.shape)
        stars.flat[rng.integers(stars.size, size=blended_stars)] = 40
        light = ndimage.gaussian_filter(stars, 2.5) + clouds * cirrus(96, seed)
        image = sky("r", 96, nebula + light + 0.02 * np.arange(96), seed=seed)
        flux, error = imaging.measure_nebula(image).flux["r"]
        misses.append((flux - nebula.sum()) / error)
    assert 0.4 < np.sqrt(np.mean(np.square(misses))) < 1.5


def disk(peak, radius, x=0):
    return peak * ndimage.gaussian_filter(
        1.0 * (distances(SIDE, (74.5 + x, 74.5)) < radius), 1.5
    )


def two_bands(line, continuum):
    image = sky(["Ha", "r"], SIDE, 0)
    return imaging.measure_nebula(
        image.with_data(np.add(image.data, [line, continuum]))
    )


@pytest.mark.parametrize("is_line_sharp", [True, False])
@pytest.mark.parametrize(
    "galaxy",
    [ellipse(30, 14), 150 * np.exp(-distances(SIDE) / 4)],
    ids=["disk", "nucleus"],
)
def test_the_same_light_at_another_seeing_has_no_excess(galaxy, is_line_sharp):
    sharp = 2 * star_light(SIDE, fwhm=2) + galaxy
    lights = sharp, ndimage.gaussian_filter(sharp, 2)
    excess, error = two_bands(*lights[:: 1 if is_line_sharp else -1]).ha_excess
    assert abs(excess) < 0.06 and error < 0.1


def test_a_central_star_does_not_spoil_the_ratio_of_enlarged_bands():
    star = 100 * (1 + 0.88 * (distances(SIDE) / 2.5) ** 2) ** -3.5
    line = star_light(SIDE, fwhm=4.5) + disk(20, 22)
    continuum = star_light(SIDE, fwhm=2.5) + disk(0.25, 22) + star
    image = sky(["Ha", "r"], SIDE, 0)
    image = image.with_data(np.add(image.data, [line, continuum])).resize(2 * SIDE)
    ratio, _ = imaging.measure_nebula(image).ratios["r", "Ha"]
    assert float(ratio) == pytest.approx(0.25 / 20, rel=0.3)


def test_bands_that_lie_apart_are_brought_together():
    light = star_light(SIDE, fwhm=2) + ellipse(30, 14)
    found = two_bands(light, np.roll(light, 7, axis=1))
    assert float(found.flux["r"].value) == pytest.approx(
        ellipse(30, 14).sum(), rel=0.03
    )
    assert abs(found.ha_excess.value) < 0.03 and "r was moved by 7" in found.notes[0]
    assert found.position_err > 7 * 0.25 * u.arcsec


@pytest.mark.parametrize(("peak", "radius", "halo"), [(40, 15, 35), (400, 5, 55)])
def test_a_level_halo_counts_in_the_flux(peak, radius, halo):
    nebula = disk(peak, radius) + disk(2.2, halo)
    assert measure(nebula + STARS).meta["flux_r"] == pytest.approx(
        nebula.sum(), rel=0.04
    )


@pytest.mark.parametrize(("apart", "peak"), [(22, 20), (24, 60), (14, 20)])
def test_a_nebula_that_touches_is_left_out_or_named(apart, peak):
    image = measure(STARS + disk(20, 10) + disk(peak, 10, apart))
    is_own = image.meta["diameter_pixels"].value == pytest.approx(24, rel=0.1)
    assert is_own or any("neighbour" in note for note in image.notes)


@pytest.mark.parametrize(("peak", "apart"), [(20, 22), (2000, 26)])
def test_the_sky_beside_a_nebula_is_empty(peak, apart):
    neighbour = disk(peak, 10, apart)
    with pytest.raises(NoDataError, match="nothing at the target"):
        measure(STARS + neighbour + 0.2 * ndimage.gaussian_filter(neighbour, 8))


def test_faint_lobes_that_leave_a_tight_frame_give_no_size():
    lobes = 3 * (abs(np.arange(SIDE) - 74.5) < 20)
    image = MeasureNebula()(sky("r", SIDE, disk(30, 24) + lobes).cutout(70))
    assert not image.measured and "edge" in image.notes[0]


def test_the_position_is_the_nebula_s_and_not_the_image_s():
    image = sky("r", SIDE, STARS + np.roll(ellipse(10), (3, -2), axis=(0, 1)))
    found = imaging.measure_nebula(image)
    miss = found.coord.separation(image.wcs.pixel_to_world(72.5, 77.5))
    assert miss < 2 * found.position_err < 1 * u.arcsec


def test_without_a_wcs_there_is_no_angle_and_no_position():
    found = imaging.measure_nebula(sky("r", SIDE, ellipse(20))["r"])
    assert found.axis_ratio and found.position_angle is found.coord is None
    assert "no WCS" in found.notes[-1]


def test_a_plate_gives_no_size_to_a_small_nebula():
    exposure = sky("r", SIDE, STARS + ellipse(300))["r"].clip(-5)
    picture = ImageResource({"grey": 1 - 0.9 * np.exp(-exposure / 60)})
    small, large = (
        imaging.measure_nebula(picture.replace(pixel_scale=scale * u.arcsec))
        for scale in (0.8, 2.4)
    )
    assert large.diameter and not small.diameter and "under 30″" in small.notes[0]


def test_one_exposure_of_ou_5_agrees_with_the_coadd(real_data):
    paths = (
        "failing/nebulae/ou5_one_exposure_Ha.fits",
        "nebulae/pn-fits/ou5/nordic-ou5-ha-coadd-regrid.fits",
    )
    one, coadd = (
        imaging.measure_nebula(read_image(real_data / path)) for path in paths
    )
    assert abs(one.diameter.value - coadd.diameter.value) < np.hypot(
        one.diameter.error, coadd.diameter.error
    )
    for found in one, coadd:
        assert abs(found.position_angle.value - 90) > 75


def test_the_wings_of_ic_4642_are_no_nebula(real_data):
    image = read_image(real_data / "failing/nebulae/ic4642_w3.fits.gz")
    with pytest.raises(NoDataError, match="nothing at the target"):
        imaging.measure_nebula(image.replace(coord=image.wcs.pixel_to_world(218, 240)))
