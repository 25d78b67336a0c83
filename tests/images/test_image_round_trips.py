import subprocess
import sys

import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import (
    CCDData,
    Cutout2D,
    NDData,
    NDDataRef,
    StdDevUncertainty,
    VarianceUncertainty,
)
from astropy.table import Table
from images.skies import RING, hdu, sky

from astrosift import ImageResource, SourceError
from astrosift.plugins.steps import images as steps
from astrosift.plugins.surveys.images import read_image

SKY = sky("r", 90)
PIXELS, WCS = SKY["r"], SKY.wcs


def make_ccd():
    mask = np.zeros(PIXELS.shape, bool)
    mask[40, 30] = True
    return CCDData(
        PIXELS,
        unit="adu",
        wcs=WCS,
        mask=mask,
        uncertainty=VarianceUncertainty(np.full(PIXELS.shape, 4.0)),
        meta={"OBJECT": "M 57", "FILTER": "r", "not a card": [1, 2]},
    )


@pytest.mark.parametrize(
    "data",
    [
        PIXELS,
        PIXELS * u.Jy,
        np.ma.masked_invalid(PIXELS),
        NDData(PIXELS),
        CCDData(PIXELS, unit="adu"),
        Cutout2D(PIXELS, (44.5, 44.5), 90, wcs=WCS),
        fits.ImageHDU(PIXELS),
        fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(PIXELS, name="SCI")]),
        {"r": PIXELS},
    ],
    ids=lambda data: type(data).__name__,
)
def test_a_step_takes_the_objects_of_numpy_and_astropy(data):
    np.testing.assert_array_equal(
        steps.Crop(pixels=10)(data).data[0], PIXELS[40:50, 40:50]
    )


@pytest.mark.parametrize(
    "data", ["a.fits", None, np.ones(9), Table({"a": [1]}), fits.PrimaryHDU(), [], {}]
)
def test_anything_else_is_a_type_error(data):
    with pytest.raises(TypeError, match="Expected ImageResource"):
        steps.SubtractStars()(data)


@pytest.mark.parametrize(
    "step",
    [
        steps.Crop(pixels=60 * u.pix),
        steps.SubtractStars(spare=2 * u.arcsec),
        steps.RemoveStars(),
        steps.SegmentMask(reach=1 * u.arcsec),
        steps.ContiguityMask(radius=2 * u.arcsec, percentile=2.5 * u.percent),
    ],
    ids=lambda step: type(step).__name__,
)
def test_ccddata_comes_back_whole(step, tmp_path):
    step(make_ccd()).to_hdulist().writeto(tmp_path / "a.fits")
    ccd = read_image(tmp_path / "a.fits").to_ccddata()
    assert ccd.unit == u.adu and ccd.header["OBJECT"] == "M 57"
    assert np.nanmedian(ccd.uncertainty.array) == 2
    [[y, x]] = np.argwhere(ccd.mask)
    assert ccd.wcs.pixel_to_world(x, y).separation(WCS.pixel_to_world(30, 40)).mas < 1


def test_an_angle_does_what_its_pixels_do():
    by_angle = steps.RemoveStars(neighbourhoods=[3.75, 3.25, 2.75, 2.25] * u.arcsec)
    np.testing.assert_array_equal(by_angle(SKY).data, steps.RemoveStars()(SKY).data)
    with pytest.raises(ValueError, match="pixels or an angle"):
        steps.SegmentMask(reach=1 * u.s)


@pytest.mark.parametrize("pixels", [30, 77, 200])
def test_uncertainty_follows_the_scatter_after_resizing(pixels):
    noise = sky("r", 120, 0).replace(uncertainty={"r": np.ones((120, 120))})
    resized = noise.resize(pixels)
    assert np.std(resized["r"] / resized.uncertainty["r"]) == pytest.approx(1, abs=0.05)


def test_a_quotient_has_an_uncertainty():
    errors = dict.fromkeys(["Ha", "r"], np.ones((60, 60)))
    quotient = steps.Quotient()(sky(errors, 60, 0).replace(uncertainty=errors))
    stated = np.median(quotient.uncertainty["quotient"])
    assert stated == pytest.approx(quotient["quotient"].std(), rel=0.1)


def test_quantities_keep_their_unit():
    image = ImageResource(
        {"g": PIXELS * u.Jy, "r": PIXELS * u.mJy}, uncertainty={"r": PIXELS * u.mJy}
    )
    assert image.unit == u.Jy
    np.testing.assert_allclose(
        [image["r"], image.uncertainty["r"]], [PIXELS / 1e3] * 2, rtol=1e-6
    )


def test_bands_keep_their_own_units_and_only_the_cards_that_they_share():
    parts = [
        hdu(PIXELS, WCS, FILTER=band, BUNIT=unit, OBJECT="M 57", SATURATE=level)
        for band, unit, level in [("g", "ELECTRONS/S", 50), ("r", "MJY/SR", 1e5)]
    ]
    image = ImageResource.from_hdus(ImageResource.from_hdus(parts).to_hdulist())
    assert image.unit is None and "FILTER" not in image.cards
    assert image.select("g").unit == u.electron / u.s
    assert image.to_ccddata("r").unit == u.MJy / u.sr
    assert image.cards["OBJECT"] == "M 57" and np.isfinite(image["r"]).all()


def test_a_survey_s_convention_is_applied_once_and_to_the_errors_too():
    first = hdu(PIXELS, WCS, EXPTIME=10.0, **{"HIERARCH FPA.ZP": 25.0})
    image = ImageResource.from_hdus([first, fits.ImageHDU(PIXELS * 0 + 1, name="ERR")])
    again = ImageResource.from_ccddata(image.to_ccddata())
    np.testing.assert_allclose(again.data[0], PIXELS / 10, rtol=1e-6)
    np.testing.assert_allclose(again.uncertainty["plane1"], 0.1, rtol=1e-3)
    assert again.calibration_of("plane1").jansky == pytest.approx(3631e-10)


@pytest.mark.parametrize("size", [5 * u.arcsec, 0 * u.arcsec])
def test_the_target_survives_a_file(size):
    placed = SKY.replace(coord=WCS.pixel_to_world(20, 30), size=size)
    image = ImageResource.from_hdus(placed.to_hdulist())
    assert image.centre == pytest.approx((20, 30)) and image.size == size
    assert placed.replace(coord=None).centre == (44.5, 44.5)


def test_a_slice_of_nddata_keeps_its_sky():
    whole = NDDataRef(PIXELS, wcs=WCS, uncertainty=StdDevUncertainty(abs(PIXELS)))
    image = ImageResource.from_object(whole[10:, 20:])
    assert image.wcs.pixel_to_world(0, 0).separation(WCS.pixel_to_world(20, 10)).mas < 5


@pytest.mark.parametrize(
    "cards",
    [
        {"CNPIX1": 0, "CNPIX2": 0},
        {"XPIXELSZ": 15.0, "PLTRAH": 5},
        {"CRVAL1": f"{RING.ra.deg}", "CRPIX2": "45.5"},
        {"RADESYS": "J2000", "EQUINOX": "J2000"},
        {"CUNIT1": "DEGREE", "CUNIT2": "Degrees"},
        {"CTYPE3": "WAVE", "CUNIT3": "microns?", "CDELT3": 0.0},
        {"A_ORDER": 2},
    ],
    ids=str,
)
def test_stray_cards_do_not_spoil_a_good_wcs(cards, tmp_path):
    hdu(PIXELS, WCS, **cards).writeto(tmp_path / "a.fits")
    image = read_image(tmp_path / "a.fits")
    assert image.wcs.pixel_to_world(*image.centre).separation(RING).arcsec < 0.05


def test_a_wcs_without_a_scale_is_not_taken_for_one_of_degrees():
    image = hdu(PIXELS, WCS)
    del image.header["CDELT?"]
    with pytest.raises(SourceError, match="no pixel scale") as error:
        ImageResource.from_hdus(image)
    assert error.value.cause == "bad_wcs"


def test_each_band_takes_the_companions_that_follow_it():
    planes = {"G": PIXELS, "RMS": 3, "R": PIXELS, "IVAR": 4, "BPM": np.eye(90)}
    image = ImageResource.from_hdus(
        [fits.ImageHDU(v + 0 * PIXELS, name=name) for name, v in planes.items()]
    )
    assert [image.uncertainty[band][0, 1] for band in "GR"] == [3, 0.5]
    assert [np.isnan(image[band]).sum() for band in "GR"] == [0, 90]


def test_a_broken_card_does_not_stop_the_writing(tmp_path):
    hdu(PIXELS, WCS, OBSERVER="xxxx").writeto(path := tmp_path / "a.fits")
    path.write_bytes(
        path.read_bytes().replace(
            b"OBSERVER= 'xxxx    '", b"obs rv*r= 'x\xe9\x01x     "
        )
    )
    read_image(path).to_hdulist().writeto(tmp_path / "b.fits")
    np.testing.assert_array_equal(fits.getdata(tmp_path / "b.fits"), PIXELS)


@pytest.mark.parametrize("step", [steps.SubtractStars(), steps.RemoveStars()])
def test_the_stars_and_the_mask_print_and_plot(step):
    starless = step(SKY)
    stars = starless.result(steps.FieldStars)
    table = stars.to_table()
    assert repr(stars).startswith(f"<FieldStars: {len(table)} in r")
    y, x = np.unravel_index(PIXELS.argmax(), PIXELS.shape)
    assert table["coord"].separation(WCS.pixel_to_world(x, y)).arcsec.min() < 0.25
    mask = steps.SegmentMask()(starless).result(steps.NebulaMask)
    assert mask.area.value == pytest.approx(np.pi * 5**2, rel=0.2)
    assert stars.plot().lines and mask.plot().collections
    plt.close("all")


def test_the_image_type_and_the_surveys_are_light_to_import():
    code = (
        "import sys; from astrosift import ImageResource; "
        "print(*{'astropy.wcs', 'PIL', 'scipy.ndimage'} & sys.modules.keys()); "
        "from astrosift.plugins.surveys.images import DSS2, hash_catalog; "
        "print(*{'astropy.wcs', 'astropy.coordinates'} & sys.modules.keys())"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
