import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.nddata import CCDData
from astropy.wcs import Sip
from hypothesis import given
from hypothesis import strategies as st
from images.skies import RING, distances, hdu, sky
from PIL import Image

from astrosift import ImageResource, NoDataError, SourceError

STAR = RING.spherical_offsets_by(6 * u.arcsec, 3 * u.arcsec)


def star_image(band="r", *, scale=0.5, turn=0.0, mirror=False, side=61):
    wcs = ImageResource.sky_grid(RING, scale * u.arcsec, (side, side))
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    wcs.wcs.pc = np.array([[cos, -sin], [sin, cos]]) * [-1 if mirror else 1, 1]
    radius = scale * distances(side, tuple(map(float, wcs.world_to_pixel(STAR))))
    return ImageResource({band: np.exp(-(radius**2) / 2)}, wcs=wcs)


def star_error(image, band="r"):
    weights = np.nan_to_num(image[band])
    y, x = (np.average(axis, weights=weights) for axis in np.indices(image.shape))
    return image.wcs.pixel_to_world(x, y).separation(STAR).arcsec


@given(turn=st.floats(0, 360), mirror=st.booleans())
def test_north_up_puts_a_north_eastern_star_at_the_upper_left(turn, mirror):
    image = star_image(turn=turn, mirror=mirror).north_up()
    y, x = np.unravel_index(np.nanargmax(image["r"]), image.shape) - np.flip(
        image.centre
    )
    assert (x, y) == pytest.approx((-12, 6), abs=1)
    assert star_error(image) < 0.05


def test_bands_on_different_grids_are_aligned_on_the_finest():
    image = ImageResource.combine([star_image("g", scale=1, turn=30), star_image()])
    assert image.pixel_scale.value == pytest.approx(0.5)
    assert max(star_error(image, "g"), star_error(image)) < 0.05


def test_bands_of_different_sizes_need_sky_coordinates():
    bands = [ImageResource({"g": np.eye(5)}), ImageResource({"r": np.eye(6)})]
    with pytest.raises(SourceError, match="cannot be aligned"):
        ImageResource.combine(bands)


@pytest.mark.parametrize("distorted", [False, True])
def test_sky_coordinates_follow_cutting_and_resizing(distorted):
    image = star_image(turn=20)
    if distorted:
        terms = np.array([[0, 0, 2e-3], [0, 1e-3, 0], [3e-3, 0, 0]])
        image.wcs.sip = Sip(terms, -terms, None, None, image.wcs.wcs.crpix)
    changed = image.cutout(70, (25, 35)).resize(100)
    assert star_error(changed) == pytest.approx(star_error(image), abs=0.02)


def test_target_near_an_edge_stays_centred_with_the_blank_part_marked():
    image = sky("r", 100)
    image = image.replace(coord=image.wcs.pixel_to_world(10, 50))
    cutout = image.cutout(61)
    assert cutout.centre == pytest.approx((30, 30))
    assert not cutout.coverage[:, :20].any() and cutout.coverage[:, 20:].all()


@pytest.mark.parametrize("offset", [0.1, 89.9, 179.9999])
def test_position_off_the_image_is_no_overlap(offset):
    image = sky("r").replace(coord=RING.directional_offset_by(0, offset * u.deg))
    with pytest.raises(NoDataError, match="no overlap"):
        image.cutout(20)


def test_one_missing_pixel_stays_local_when_reprojected(real_data):
    with fits.open(real_data / "archives/ps1/fitscut_skycell.1329.005_r.fits") as hdus:
        hdus[0].data[100, 100] = np.nan
        image = ImageResource.from_hdus(hdus)
    middle = image.wcs.pixel_to_world(120.3, 120.3)
    grid = ImageResource.sky_grid(middle, 0.25 * u.arcsec, (200, 200))
    assert 1 <= (~image.reproject(grid, (200, 200)).coverage).sum() <= 9
    assert middle.separation(SkyCoord(27.952, 0.26348, unit="deg")).arcsec < 1


def test_saturated_core_is_marked_and_reaches_a_classifier_bright():
    image = ImageResource.from_hdus(hdu(100 * star_image()["r"], SATURATE=60))
    assert 0 < (~image.coverage).sum() < 20
    pixels = image.arrays()["image"]
    assert pixels.shape == (61, 61, 1) and pixels.dtype == np.float32
    assert pixels[::-1, :, 0][~image.coverage].min() > 30
    assert not image.resize(122).coverage.all()


def test_round_trips_keep_bands_gaps_unit_and_sky():
    image = sky(["Ha", "r"], 30).replace(unit=u.adu).cutout(34)
    for copy in (
        ImageResource.from_hdus(image.to_hdulist()),
        ImageResource.from_ccddata(image.to_ccddata()),
    ):
        assert list(copy.bands) == ["Ha", "r"] and copy.unit == u.adu
        np.testing.assert_array_equal(copy.data, image.data)
        assert copy.wcs.pixel_to_world(*copy.centre).separation(RING).arcsec < 1e-3


def test_mask_of_ccddata_survives_its_fits_form():
    ccd = CCDData(np.ones((4, 4)), unit="adu", mask=np.eye(4, dtype=bool))
    for image in ImageResource.from_ccddata(ccd), ImageResource.from_hdus(ccd.to_hdu()):
        np.testing.assert_array_equal(image.coverage, ~ccd.mask)


def test_png_is_upright_and_clear_where_data_are_missing(tmp_path):
    ImageResource({"grey": [[0, np.nan], [1, 1]]}).write_png(tmp_path / "a.png")
    pixels = np.asarray(Image.open(tmp_path / "a.png"))
    assert pixels[:, 0, 0].tolist() == [255, 0]
    assert pixels[..., 3].tolist() == [[255, 255], [255, 0]]


def test_plot_has_sky_axes():
    ax = sky(side=30).plot()
    assert ax.coords[0].coord_type == "longitude"
    plt.close(ax.figure)
