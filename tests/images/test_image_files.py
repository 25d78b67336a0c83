import bz2
import gzip
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from images.skies import RING, as_bytes, hdu, sky
from matplotlib.figure import Figure
from PIL import Image

import astrosift
from astrosift import NoDataError, Source, SourceError
from astrosift.plugins.surveys.images import (
    HashPictures,
    ImageFile,
    _decoding,
    read_image,
    with_hash_pictures,
)
from astrosift.testing import check_survey

IMAGE = sky(side=40)
GREY = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)


def write_bands(folder, pattern="pn_{}.fits", image=IMAGE):
    for band, plane in image.bands.items():
        hdu(plane, image.wcs).writeto(folder / pattern.format(band))


def write_figure(path, shade=40):
    """A picture in a frame, with labels on a white margin, as HASH draws it."""
    page = np.full((100, 120, 3), 255, np.uint8)
    page[9:81, 29:101] = 0
    page[10:80, 30:100] = shade
    page[40:50, 60:70] = 255
    page[88:92, 40:90] = page[30:60, 10:14] = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(page).save(path)


def extensions(kind):
    header = IMAGE.wcs.to_header()
    options = (
        {"compression_type": "GZIP_1", "quantize_level": 0}
        if kind is fits.CompImageHDU
        else {}
    )
    planes = [kind(IMAGE[band], header, name=band, **options) for band in "yzirg"]
    return as_bytes(fits.HDUList([fits.PrimaryHDU(), *planes]))


@pytest.mark.parametrize(
    "content",
    [
        lambda: as_bytes(IMAGE.to_hdulist()),
        lambda: gzip.compress(as_bytes(IMAGE.to_hdulist())),
        lambda: bz2.compress(as_bytes(IMAGE.to_hdulist())),
        lambda: as_bytes(hdu(IMAGE.data, IMAGE.wcs)),
        lambda: as_bytes(hdu(IMAGE.data[::-1], IMAGE.wcs, BANDS="y,z,i,r,g")),
        lambda: extensions(fits.ImageHDU),
        lambda: extensions(fits.CompImageHDU),
    ],
)
def test_every_layout_of_one_file_gives_the_same_image(tmp_path, content):
    (tmp_path / "pn.fits").write_bytes(content())
    image = read_image(tmp_path / "pn.fits")
    assert list(image.bands) == list("grizy")
    np.testing.assert_array_equal(image.data, IMAGE.data)
    assert image.pixel_scale.value == pytest.approx(0.25)


@pytest.mark.parametrize(
    "pattern", ["K 1-16_{}.fits", "{}.FIT", "{}_pn.fits.gz", "stk.{}.unconv.fits"]
)
def test_one_file_for_each_band_is_one_source(tmp_path, pattern):
    write_bands(tmp_path, pattern)
    (tmp_path / "labels.csv").touch()
    [source] = ImageFile().group_files(sorted(tmp_path.iterdir()))
    np.testing.assert_array_equal(ImageFile().fetch(source).data, IMAGE.data)
    check_survey(ImageFile(), source)


def test_different_objects_are_not_joined():
    names = [
        "H_1-1.fits",
        "K_1-1.fits",
        "a_g.fits",
        "b_r.fits",
        "x/a_r.fits",
        "c_g.png",
        "c_r.png",
    ]
    assert len(ImageFile().group_files([*map(Path, names)])) == len(names)


@pytest.mark.parametrize(
    ("name", "cards", "band"),
    [
        ("a.fits", {"FILTER": "3.0 nm H-Alpha"}, "Ha"),
        ("a_g.fits", {"FILTER": "sdss_r"}, "r"),
        ("a.fits", {"TELESCOP": "WISE", "BAND": 4}, "W4"),
        ("a.fits", {"SURVEY": "WISE 12"}, "W3"),
        ("shs_h7_id1_b1_wsr.fits", {"FILTER": "OG590"}, "SR"),
        ("a-HALPHA.fits", {}, "Ha"),
    ],
)
def test_bands_get_their_usual_names(tmp_path, name, cards, band):
    hdu(IMAGE["g"], **cards).writeto(tmp_path / name)
    assert list(read_image(tmp_path / name).bands) == [band]


def test_quality_map_of_a_supercosmos_file_is_not_a_band(tmp_path):
    hdus = [hdu(IMAGE["g"], FIELDNUM=1, FILTER="HA659"), fits.ImageHDU(GREY)]
    fits.HDUList(hdus).writeto(tmp_path / "a.fits")
    assert list(read_image(tmp_path / "a.fits").bands) == ["Ha"]


def test_two_files_of_one_band_are_ambiguous(tmp_path):
    write_bands(tmp_path, "a_{}.fits", IMAGE.select("g"))
    write_bands(tmp_path, "b_{}.fits", IMAGE.select("g"))
    with pytest.raises(SourceError, match=r"several images .*a_g.fits, b_g.fits"):
        read_image(tmp_path)


def test_images_in_memory_are_read():
    for data in IMAGE, IMAGE.to_ccddata(), IMAGE.to_hdulist(), IMAGE.to_hdulist()[0]:
        image = ImageFile().fetch(Source("pn", data=data))
        np.testing.assert_array_equal(image.data, IMAGE.data)
    with pytest.raises(SourceError, match="Table is not an image"):
        ImageFile().fetch(Source("pn", data=Table()))


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_every_kind_of_png_gives_the_same_picture(tmp_path, mode):
    deep = Image.fromarray(GREY * np.uint16(257))
    picture = deep if mode == "I;16" else Image.fromarray(GREY).convert(mode)
    picture.save(tmp_path / "a.png")
    image = ImageFile(assumed_field=60).fetch(Source("a", files=tmp_path / "a.png"))
    assert image.is_picture and image.pixel_scale == 3 * u.arcsec
    np.testing.assert_allclose(image.arrays()["image"][..., 0], GREY / 255, atol=1e-6)
    assert "taken to be at its centre" in image.notes[0]


def test_transparent_pixels_are_missing(tmp_path):
    alpha = np.full_like(GREY, 255)
    alpha[:, :4] = 0
    Image.fromarray(np.dstack([GREY, alpha])).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").coverage, alpha > 0)


@pytest.mark.parametrize(
    ("value", "status"),
    [(np.nan, "no_data"), (0, "out_of_range"), (3.5, "out_of_range")],
)
def test_blank_image_is_refused(value, status):
    with pytest.raises(SourceError, match="blank or constant") as stop:
        ImageFile().fetch(Source("a", data=hdu(np.full((9, 9), value))))
    assert stop.value.status == status


def test_zeros_are_padding_only_where_the_sky_has_none(tmp_path):
    padded = IMAGE["g"] * (np.arange(40) >= 10)
    photons = np.random.default_rng(0).poisson(0.4, (40, 40)).astype(float)
    for name, plane, share in ("a.fits", padded, 0.75), ("b.fits", photons, 1):
        hdu(plane).writeto(tmp_path / name)
        assert read_image(tmp_path / name).coverage.mean() == share


def test_target_off_the_image_is_no_data():
    far = RING.directional_offset_by(0, 170 * u.deg)
    with pytest.raises(NoDataError, match="no overlap"):
        ImageFile().fetch(Source("a", coord=far, data=IMAGE))


def test_bands_of_different_fields_are_refused(tmp_path):
    write_bands(tmp_path, image=IMAGE.select("g"))
    write_bands(
        tmp_path, image=sky("r", 40, coord=RING.directional_offset_by(0, 1 * u.deg))
    )
    with pytest.raises(NoDataError, match=r"blank or constant in [gr]"):
        read_image(tmp_path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for suffix in "png", "jpg":
        Image.fromarray(GREY).save(folder / f"a.{suffix}")
    cube = as_bytes(IMAGE.to_hdulist())
    (folder / "a.fits").write_bytes(cube)
    tifffile.imwrite(folder / "a.tif", IMAGE["g"], compression="zlib")
    (folder / "a.gz").write_bytes(gzip.compress(cube, mtime=0))
    return folder


FORMATS = st.sampled_from(["png", "jpg", "fits", "gz", "tif"])


@given(suffix=FORMATS, share=st.floats(0, 0.9))
def test_truncated_file_is_refused_by_name(samples, suffix, share):
    path, content = samples / "damaged", (samples / f"a.{suffix}").read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(SourceError, match="cannot read damaged"):
        read_image(path)


@given(suffix=FORMATS, place=st.integers(0, 2000), junk=st.binary(max_size=9))
def test_damaged_file_is_read_or_refused(samples, suffix, place, junk):
    path, content = samples / "damaged", (samples / f"a.{suffix}").read_bytes()
    path.write_bytes(content[:place] + junk + content[place + len(junk) :])
    try:
        assert read_image(path).coverage.any()
    except SourceError as error:
        assert str(error)


@pytest.mark.parametrize("card", ["CDELT1", "CDELT2"])
def test_a_scale_on_one_axis_alone_is_refused(tmp_path, card):
    hdus = IMAGE.to_hdulist()
    del hdus[0].header[card]
    hdus.writeto(tmp_path / "a.fits")
    with pytest.raises(SourceError, match="scale of both axes"):
        read_image(tmp_path / "a.fits")


def test_an_infinite_scale_is_refused(tmp_path):
    content = as_bytes(IMAGE.to_hdulist()).replace(b"E-05", b"E905")
    (tmp_path / "a.fits").write_bytes(content)
    with pytest.raises(SourceError, match="sky coordinates are invalid"):
        read_image(tmp_path / "a.fits")


@pytest.mark.parametrize("lost", [5000, 11000])
def test_file_cut_in_a_later_extension_is_refused(tmp_path, lost):
    (tmp_path / "a.fits").write_bytes(extensions(fits.ImageHDU)[:-lost])
    with pytest.raises(SourceError, match="truncated"):
        read_image(tmp_path / "a.fits")


def test_size_is_refused_before_decoding(tmp_path, monkeypatch):
    header = hdu(np.zeros((1, 1))).header
    header["NAXIS1"] = header["NAXIS2"] = 100_000
    (tmp_path / "a.fits").write_text(header.tostring())
    Image.new("1", (15000, 14000)).save(tmp_path / "a.png")
    for name in "a.fits", "a.png":
        with pytest.raises(SourceError, match="limit of 200,000,000 pixels"):
            read_image(tmp_path / name)
    (tmp_path / "b.fits").write_bytes(b"SIMPLE".ljust(2**22) + b"END".ljust(80))
    with pytest.raises(SourceError, match="headers are over the limit"):
        read_image(tmp_path / "b.fits")
    monkeypatch.setattr(_decoding, "MAX_BYTES", 2**20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"SIMPLE".ljust(2**21)))
    with pytest.raises(SourceError, match="limit of 1 MiB"):
        read_image(tmp_path / "a.gz")


def test_a_figure_is_cropped_to_its_one_panel(tmp_path):
    figure = Figure()
    sky = 0.2 + 0.1 * np.eye(50)
    figure.colorbar(figure.subplots().imshow(sky, "gray", vmin=0, vmax=1))
    figure.savefig(tmp_path / "one.png")
    picture = read_image(tmp_path / "one.png")
    assert picture.shape == pytest.approx((365, 365), abs=5)
    np.testing.assert_allclose(picture.data, 0.25, atol=0.06)

    figure = Figure()
    for ax in figure.subplots(1, 2):
        ax.imshow(sky)
    figure.savefig(tmp_path / "two.png")
    with pytest.raises(SourceError, match="2 panels"):
        read_image(tmp_path / "two.png")


def test_a_designation_is_not_a_band():
    names = "PN_K_3-35.fits", "PN_H_3-35.fits", "PN_K_1-16_r.fits", "PN_K_1-16_i.fits"
    sources = ImageFile().group_files([Path(name) for name in names])
    assert [source.name for source in sources] == [*names[:2], "PN_K_1-16"]


def test_hash_pictures_prefer_ccd_surveys_and_lose_their_axes(tmp_path):
    write_figure(tmp_path / "7/SSS_irb/7_sss_irb2.png", 10)
    write_figure(tmp_path / "7/IPHAS/7_r5_iphas3colour.png", 51)
    write_figure(tmp_path / "7/IPHAS/7_r5_iphas3colour_centroid.png", 99)
    write_figure(tmp_path / "7/SHS/7_quotHaSr_int.png", 240)
    [source] = HashPictures().group_files(sorted(tmp_path.rglob("*.png")))
    check_survey(HashPictures(), source)
    for product, survey, shade in ("optical", "IPHAS", 51), ("quotient", "SHS", 240):
        picture = HashPictures(product=product).fetch(source)
        assert picture.survey == f"HASH {survey}" and picture.shape == (66, 66)
        assert np.median(picture.data) == pytest.approx(shade / 255)
    with pytest.raises(NoDataError, match="no wise432 picture"):
        HashPictures(product="wise432").fetch(source)


def test_export_and_pictures_are_used_together(tmp_path):
    write_figure(tmp_path / "7/WISE/7_wise432_rgb.png")
    export = tmp_path / "export.csv"
    rows = "idPNMain,Name,PNstat,DRAJ2000,DDECJ2000\n7,K 6-4,T,264.4,-27.8\n"
    export.write_text(rows)
    by_column = {"catalog": export, "columns": {"path": "idPNMain"}}
    direct = astrosift.prepare("awang2020", output=tmp_path / "a", **by_column)
    export.write_text(rows + "77,SB 1,G,274.7,-32.8\n")
    table = with_hash_pictures(export, tmp_path)
    joined = astrosift.prepare("awang2020", catalog=table, output=tmp_path / "b")
    for result in direct, joined:
        [row] = result
        assert (row["name"], row["survey_wise432"]) == ("K 6-4", "HASH WISE")


def test_prepare_writes_what_the_bands_allow_inside_its_folder(tmp_path):
    source = Source('../../"a/b"', data=sky("griz"))
    [row] = astrosift.prepare("awang2020", [source], output=tmp_path / "x/out")
    assert "panstarrs-quotient" in row["views"] and "g+r+i+z+y" in row["notes"]
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert written and all(tmp_path / "x/out" in path.parents for path in written)


def test_real_hash_pictures_are_cropped_to_the_sky(real_data):
    for path in (real_data / "nebulae/hash-2024").glob("*.png"):
        picture = read_image(path)
        assert picture.shape == (659, 659) and np.median(picture.data[:, [0, -1]]) < 0.3


def test_real_panstarrs_files_become_count_rates_with_east_left(real_data):
    folder = real_data / "archives/ps1"
    image = read_image(folder)
    counts = fits.getdata(folder / "fitscut_skycell.1329.005_i.fits")
    np.testing.assert_allclose(image["i"], counts / 1860, rtol=1e-6)
    left, right = image.wcs.pixel_to_world([0, 200], [0, 0]).ra
    assert list(image.bands) == list("griz") and left > right
