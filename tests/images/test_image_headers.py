"""What a file declares decides how it is read."""

from pathlib import Path

import astropy.units as u
import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import Sip
from images.skies import RING, hdu, sky
from PIL import Image

import astrosift
from astrosift import Source, SourceError
from astrosift.plugins.surveys.images import ImageFile, _decoding, read_image

SKY = sky("r", 60)
PIXELS, GRID = SKY["r"], SKY.wcs
DEEP = np.random.default_rng(0).integers(1, 65535, (20, 30, 3), np.uint16)


@pytest.fixture
def read(tmp_path):
    def write_and_read(*hdus, name="a.fits"):
        fits.HDUList(list(hdus)).writeto(tmp_path / name, output_verify="ignore")
        return read_image(tmp_path / name)

    return write_and_read


def extension(name, data=PIXELS, wcs=GRID):
    return fits.ImageHDU(data, wcs and wcs.to_header(), name=name)


@pytest.mark.parametrize(
    ("cards", "instrument", "linear"),
    [
        ({"HISTORY": "best possible flat; compared with DSS2 and POSS-II"}, "", True),
        ({"ORIGIN": "Possum Observatory", "TELESCOP": "SDSS 2.5m"}, "SDSS 2.5m", True),
        ({"INSTRUME": "Seestar S50", "TELESCOP": "S50_0"}, "Seestar S50", True),
        ({"INSTRUME": " ", "TELESCOP": "Unknown"}, "", True),
        ({"HISTORY": "From HiPS CDS/P/DSS2/red (DSS2 Red)"}, "DSS2", False),
        ({"HISTORY": "From HiPS CDS/P/SDSS9/r"}, "CDS/P/SDSS9/r", True),
        ({"SURVEY": "POSSII-F", "TELESCOP": "Oschin Schmidt"}, "DSS2", False),
        ({"PLATEID": "A0JP", "TELESCOP": "UK Schmidt"}, "DSS2", False),
        ({"TELESCOP": "A photographic lens"}, "A photographic lens", True),
        ({"PLATEID": " ", "TELESCOP": "RC 12"}, "RC 12", True),
        ({"LINEAR": "F"}, "", False),
        ({"LINEAR": 0}, "", False),
        ({"BUNIT": "mag / arcsec2"}, "", False),
        ({"PLATEID": 7495, "INSTRUME": "MaNGA"}, "MaNGA", True),
        ({"PLATEID": 7495, "TELESCOP": "SDSS 2.5m"}, "SDSS 2.5m", True),
        ({"ORIGIN": "DSS 4.2.6", "INSTRUME": "ASI533"}, "ASI533", True),
        ({"HISTORY": "From HiPS CDS/P/DSS2/red", "INSTRUME": "Atik"}, "Atik", True),
        ({"EMULSION": "103aE", "TELESCOP": "Tautenburg"}, "Tautenburg", False),
        ({"ORIGIN": "SuperCOSMOS"}, "SuperCOSMOS", False),
    ],
    ids=str,
)
def test_only_declarations_name_the_instrument(read, cards, instrument, linear):
    first = read(hdu(PIXELS, GRID, FILTER="r", **cards))
    for image in first, read(*first.to_hdulist(), name="again.fits"):
        assert (image.instrument, image.calibration_of("r").linear) == (
            instrument,
            linear,
        )


@pytest.mark.parametrize(
    ("name", "text", "band", "is_noted"),
    [
        ("a_Ha.fit", "H", "Ha", True),
        ("a_OIII.fit", "O", "OIII", True),
        ("a_Ha.fit", "S II", "SII", True),
        ("a.fit", "Ha+[NII]", "Ha", False),
        ("a_Hb.fit", "H", "Hb", True),
        ("a_Hα.fit", "H", "Ha", True),
        ("a_Hβ.fit", "None", "Hb", False),
        ("a_r.fit", "None", "r", False),
        ("a.fit", "Ha7nm", "Ha", False),
        ("a.fit", "OIII5007", "OIII", False),
        ("a_H.fit", "H", "H", False),
        ("a_g.fit", "r", "r", True),
        ("a.fit", "[O III] 5007", "OIII", False),
        ("a.fit", "Halpha continuum", "cont", False),
        ("a.fit", "UV/IR cut", "UV/IR cut", False),
        ("a.fit", "Ha+OIII", "Ha+OIII", False),
    ],
)
def test_the_filter_against_the_name_of_the_file(read, name, text, band, is_noted):
    image = read(hdu(PIXELS, GRID, FILTER=text), name=name)
    assert image.named_bands == (band,) and bool(image.notes) == is_noted


@pytest.mark.parametrize(
    ("text", "bands"), [("gri", "g r i"), ("LPS", ""), ("UV IR cut", "")]
)
def test_a_colour_camera_has_one_filter(read, text, bands):
    image = read(hdu([PIXELS] * 3, GRID, FILTER=text, BAYERPAT="RGGB"))
    assert image.named_bands == tuple(bands.split())


@pytest.mark.parametrize(
    "cards",
    [{"BAYERPAT": "GRBG"}, {"BAYERPAT": "VALID"}, {"BAYERPAT": "", "COLORTYP": "RGGB"}],
)
def test_a_raw_colour_frame_is_refused(read, cards):
    with pytest.raises(SourceError, match="raw colour frame") as refusal:
        read(hdu(PIXELS, **cards))
    assert refusal.value.cause == "raw_colour"
    assert read(hdu(PIXELS, BAYERPAT="NONE"), name="mono.fits").shape == (60, 60)


@pytest.mark.parametrize("stale", [{"PC1_2": 0.7}, {"PC001001": -1, "PC001002": 0.7}])
def test_cd_is_preferred_to_pc(read, stale):
    step = 0.25 / 3600
    image = read(hdu(PIXELS, GRID, CD1_1=-step, CD2_2=step, **stale))
    np.testing.assert_array_equal(image.data[0], PIXELS)
    assert "CD is used" in image.notes[0]


@pytest.mark.parametrize("order", ["TOP-DOWN", "top-down"])
@pytest.mark.parametrize("wcs", [None, GRID])
def test_row_order_is_honoured_once(read, wcs, order):
    image = read(hdu(PIXELS if wcs else PIXELS[::-1], wcs, ROWORDER=order))
    for one in image, read(*image.to_hdulist(), name="again.fits"):
        np.testing.assert_array_equal(one.data[0], PIXELS)


@pytest.mark.parametrize(
    ("names", "bands"),
    [
        ("SCI ERR DQ SAMP TIME", ["F128N"]),
        ("FLUX NEXP HITS", ["F128N"]),
        ("SCI1 WHT1", ["F128N"]),
        ("AREA SCI VAR_POISSON", ["F128N"]),
        ("HA EXPMAP HEII SKY CRMASK", ["Ha", "HEII"]),
    ],
)
def test_other_extensions_are_not_bands(read, names, bands):
    planes = [extension(name, PIXELS * (name != "DQ")) for name in names.split()]
    image = read(hdu(None, FILTER1="CLEAR1L", FILTER2="F128N"), *planes)
    assert list(image.bands) == bands


def test_a_file_without_the_sky_names_what_it_holds(read):
    with pytest.raises(SourceError, match="no image of the sky, only EXPOSURE, MASK"):
        read(hdu(None), extension("EXPOSURE"), extension("MASK"))


def test_ecliptic_coordinates_are_not_taken_for_equatorial(read):
    with pytest.raises(SourceError, match="neither equatorial nor Galactic"):
        read(hdu(PIXELS, GRID, CTYPE1="ELON-TAN", CTYPE2="ELAT-TAN"))
    galactic = hdu(PIXELS, GRID, CTYPE1="GLON-TAN", CTYPE2="GLAT-TAN")
    image = read(galactic, name="b.fits")
    middle = image.wcs.pixel_to_world(image.shape[1] / 2, image.shape[0] / 2).galactic
    assert [middle.l.deg, middle.b.deg] == pytest.approx(GRID.wcs.crval, abs=1e-3)


@pytest.mark.parametrize("band", [1, "1", "W1"])
def test_numbers_in_quotes_count(read, band):
    image = read(
        hdu(PIXELS, GRID, SATURATE="5", TELESCOP="WISE", BAND=band, MAGZP="20")
    )
    assert image.calibration_of("W1").jansky == pytest.approx(309.54e-8)
    np.testing.assert_array_equal(image.coverage, PIXELS < 5)


def test_the_stretch_of_a_whole_skycell_is_undone(read):
    stretched = 2.5 * np.log10(PIXELS / 6 + np.hypot(1, PIXELS / 6))
    image = read(hdu(stretched, GRID, BSOFTEN=3.0, BOFFSET=100.0))
    np.testing.assert_allclose(image.data[0], PIXELS + 100, rtol=1e-5)


def test_a_saturated_target_is_noted(read):
    plane = PIXELS.copy()
    plane[28:32, 28:32] = 7e4
    assert "centre is saturated" in read(hdu(plane, GRID, SATURATE=6e4)).notes[0]


def test_a_picture_solved_by_astap_is_refused(tmp_path):
    Image.fromarray(np.uint8(DEEP)).save(tmp_path / "a.png")
    (tmp_path / "a.wcs").write_text(hdu(None, GRID, PLTSOLVD=True).header.tostring())
    with pytest.raises(SourceError, match="save the solved image as FITS"):
        read_image(tmp_path / "a.png")


def test_a_cube_may_hold_bands_that_differ_only_in_case(read):
    image = read(hdu([PIXELS, 2 * PIXELS], GRID, BANDS="R,r"))
    np.testing.assert_array_equal(image["r"], 2 * image["R"])


def test_an_extension_after_the_image_must_show_that_it_is_a_band(read):
    others = extension("GAIN", wcs=None), extension("NCOMBINE"), extension("OIII")
    others += (extension(None),)
    image = read(hdu(PIXELS, GRID, FILTER="Ha"), *others)
    assert tuple(image.bands) == ("OIII", "Ha")
    assert "GAIN" in image.notes[0] and "NCOMBINE" in image.notes[1]


def test_errors_belong_to_the_band_that_they_name(read):
    errors = [
        extension(f"{band}_ERR", 0 * PIXELS + n) for n, band in enumerate("GR", 1)
    ]
    image = read(hdu(None), extension("G"), extension("R"), *errors)
    assert {band: v[0, 0] for band, v in image.uncertainty.items()} == {"g": 1, "r": 2}


@pytest.mark.parametrize("names", [("SCI", "SCI"), ("CCD1", "CCD2")])
def test_the_chip_that_holds_the_target_is_used(read, tmp_path, names):
    other = sky("r", 60, coord=RING.directional_offset_by(0, 1 * u.arcmin), seed=5)
    chips = extension(names[0], other["r"], other.wcs), extension(names[1])
    with pytest.raises(SourceError, match="several images are of band F658N"):
        read(hdu(None, FILTER="F658N"), *chips)
    image = ImageFile().fetch(Source("a", coord=RING, files=tmp_path / "a.fits"))
    np.testing.assert_array_equal(image["F658N"], PIXELS)


@pytest.mark.parametrize(
    ("fill", "level", "cards"),
    [
        (-999, 0, {}),
        (-99.99, 0, {}),
        (99999, 0, {}),
        (1e30, 0, {}),
        (-1, 500, {}),
        (0, 0, {}),
        (2, 0, {"BLANK": 2}),
    ],
)
def test_placeholders_are_missing(read, fill, level, cards):
    plane = PIXELS + level
    plane[5:9, 3:20] = fill
    image = read(hdu(plane, GRID, **cards))
    assert not image.coverage[5:9, 3:20].any() and (~image.coverage).sum() == 4 * 17


def test_a_lower_pixel_does_not_hide_a_placeholder(read):
    plane = PIXELS.copy()
    plane[5:7], plane[8:10], plane[20, 20] = -999, -9999, -2e4
    assert (~read(hdu(plane, GRID)).coverage).sum() == 4 * 60


def test_a_sky_clipped_at_zero_is_not_missing(read):
    assert read(hdu(np.round(9 * PIXELS + 12).clip(0, 200), GRID)).coverage.all()


@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
@pytest.mark.parametrize(
    "data", [DEEP, DEEP[..., 0], DEEP / np.float32(7)], ids=np.shape
)
def test_a_deep_tiff_keeps_its_values(tmp_path, data, compression):
    colours = "rgb" if data.ndim == 3 else None
    options = {"compression": compression, "predictor": bool(compression)}
    tifffile.imwrite(tmp_path / "a.tif", data, photometric=colours, **options)
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(
        image.arrays()["image"], np.atleast_3d(data)[..., ::-1]
    )
    assert image.top_down and not image.is_picture


def test_a_colour_png_keeps_sixteen_bits(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(DEEP))
    values = read_image(tmp_path / "a.png").arrays()["image"]
    np.testing.assert_allclose(65535 * values, DEEP, atol=0.01)


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_files_named_by_band_are_one_field(tmp_path, suffix):
    for plane, band in enumerate(["Ha", "r"]):
        Image.fromarray(DEEP[..., plane]).save(tmp_path / f"field_{band}.{suffix}")
    [source] = ImageFile().group_files(sorted(tmp_path.iterdir()))
    image = read_image(*source.files, north_up=False)
    assert image.named_bands == ("r", "Ha")
    assert image.calibration_of("Ha").linear == (suffix == "tif")


@pytest.mark.parametrize("lines", ["", "\n"])
@pytest.mark.parametrize("suffix", ["png", "tif", "fits"])
def test_a_solution_beside_the_file_counts_its_stored_rows(tmp_path, suffix, lines):
    stored = np.uint8(DEEP[..., 0] % 9 + 1)
    stored[4, 7] = 255
    path = tmp_path / f"a.{suffix}"
    hdu(stored).writeto(path) if suffix == "fits" else Image.fromarray(stored).save(
        path
    )
    wcs = GRID.deepcopy()
    wcs.wcs.ctype = "RA---TAN-SIP", "DEC--TAN-SIP"
    terms = np.array([[0, 0, 2], [0, 3, 0], [1, 0, 0]]) * 1e-3
    wcs.sip = Sip(terms, terms.T, None, None, wcs.wcs.crpix)
    header = wcs.to_header(relax=True)
    (tmp_path / "a.wcs").write_text(header.tostring(lines))
    image = read_image(tmp_path, north_up=False)
    y, x = np.unravel_index(image.data.argmax(), image.shape)
    assert image.wcs.pixel_to_world(x, y).separation(wcs.pixel_to_world(7, 4)).mas < 1
    assert (x, 19 - y if image.top_down else y) == (7, 4)

    header.update(IMAGEW=60, IMAGEH=40)
    (tmp_path / "a.wcs").write_text(header.tostring(lines))
    with pytest.raises(SourceError, match="is for 60 x 40 pixels"):
        read_image(path)


def test_a_camera_s_picture_names_it(tmp_path):
    exif = Image.Exif()
    exif[0x0110] = "Canon EOS Ra"
    Image.fromarray(np.uint8(DEEP)).save(tmp_path / "a.jpg", exif=exif)
    assert read_image(tmp_path / "a.jpg").instrument == "Canon EOS Ra"


def test_a_field_keeps_the_grid_of_its_first_band(tmp_path):
    turned = GRID.deepcopy()
    turned.wcs.pc = [[0.8, 0.6], [-0.6, 0.8]]
    hdu(PIXELS, turned).writeto(tmp_path / "a_r.fits")
    hdu(PIXELS, GRID).writeto(tmp_path / "a_Ha.fits")
    np.testing.assert_array_equal(read_image(tmp_path, north_up=False)["r"], PIXELS)


def test_the_views_of_a_source_share_one_reading(tmp_path, monkeypatch):
    image, opened, decode = sky(), [], _decoding.decode
    for band, plane in image.bands.items():
        hdu(plane, image.wcs).writeto(tmp_path / f"a_{band}.fits")

    def counted(stream, *options):
        opened.append(Path(stream.name))
        return decode(stream, *options)

    monkeypatch.setattr(_decoding, "decode", counted)
    files = sorted(tmp_path.iterdir())
    astrosift.prepare("awang2020", files, output=tmp_path / "out", workers=1)
    assert opened == files


def test_a_column_gives_the_scale():
    for value in 0.5, 500 * u.mas, 0.5 * u.arcsec / u.pix:
        source = Source("a", data=PIXELS, meta={"pixscale": value})
        assert ImageFile().fetch(source).pixel_scale.value == pytest.approx(0.5)


def test_real_pictures_lie_where_their_solutions_say(real_data):
    folder = real_data / "nebulae/wide-fields"
    image = read_image(folder / "m27_davidvg.jpg", north_up=False)
    x, y = image.wcs.world_to_pixel_values(299.90158, 22.72111)
    assert (x, image.shape[0] - 1 - y) == pytest.approx((521.5, 385.5), abs=0.1)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("COUNTS/SEC", "ct / s"),
        ("JY/BEAM", "Jy / beam"),
        ("nanomaggies/pixels", "nmgy / pix"),
        ("Relative", None),
    ],
)
def test_cards_as_observatories_spell_them(read, text, unit):
    image = read(hdu(PIXELS, GRID, BUNIT=text, WFFBAND="Halpha"))
    assert (image.named_bands, image.unit) == (("Ha",), unit)
    assert bool(image.calibration_of("Ha").jansky) == ("nano" in text)
