import gzip
from contextlib import suppress
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from images.skies import RING, as_bytes, hdu, hips_reply, sky
from loopback import Reply

import astrosift
from astrosift import AstrosiftError, NoDataError, Source, SourceError, conf
from astrosift.plugins.surveys.images import (
    DSS2,
    IPHAS,
    SHS,
    VPHAS,
    WISE,
    PanSTARRS,
    hash_catalog,
    resolve_name,
    resolved_hash_catalog,
    select_sample,
)
from astrosift.testing import check_survey

HIPS = "alasky.cds.unistra.fr/hips-image-services/hips2fits"
LISTING = "ps1images.stsci.edu/cgi-bin/ps1filenames.py"
FITSCUT = "ps1images.stsci.edu/cgi-bin/fitscut.cgi"
SESAME = "cds.unistra.fr/cgi-bin/nph-sesame"
WFAU = "www-wfau.roe.ac.uk"
VIZIER = "vizier.cds.unistra.fr/viz-bin/asu-tsv"

M57 = Source("M 57", coord=RING)
NORTH = Source("NGC 6781", coord=SkyCoord(289.6170, 6.5387, unit="deg"))
SOUTH = Source("NGC 6302", coord=SkyCoord(258.4354, -37.1031, unit="deg"))
ERROR_PAGE = "<html><h1>Internal Server Error</h1></html>"
COLUMNS = "projcell subcell ra dec filter mjd type filename shortname"


def listing(cell="a", bands="giryz", extra=""):
    rows = [f"1 2 0 0 {band} 0.0 stack /{cell}.{band}.fits x{extra}" for band in bands]
    return "\n".join([COLUMNS + extra, *rows])


def fitscut(request):
    image = sky("x", int(request.query["size"]))
    return as_bytes(hdu(image["x"], image.wcs))


def cached():
    return list(Path(conf.cache_dir).glob("downloads/*/[!.]*"))


@pytest.mark.parametrize(
    ("survey", "source", "uncovered", "bands"),
    [
        (DSS2, M57, None, "B R I"),
        (WISE, M57, None, "W2 W3 W4"),
        (IPHAS, NORTH, SOUTH, "i r Ha"),
        (VPHAS, SOUTH, M57, "i r Ha"),
    ],
)
def test_hips_surveys(archive, survey, source, uncovered, bands):
    archive.route(HIPS, hips_reply)
    check_survey(survey(pixels=40), source, uncovered=uncovered)
    with conf.set_temp("offline", True):
        image = survey(pixels=40).fetch(source)
    assert list(image.bands) == bands.split() and image.survey == survey.name
    assert image.centre == pytest.approx((19.5, 19.5))
    assert sorted(r.query["hips"] for r in archive.requests) == sorted(
        survey.hips.values()
    )


@pytest.mark.parametrize(
    ("size", "field"), [(None, 120), (5, 120), (100, 300), (1e4, 3600)]
)
def test_field_follows_size_between_its_limits(archive, size, field):
    archive.route(HIPS, hips_reply)
    image = DSS2(pixels=30).fetch(
        Source("a", coord=RING, size=size and size * u.arcsec)
    )
    assert 30 * image.pixel_scale.value == pytest.approx(field)


def test_dss2_colour_is_a_picture_with_clear_pixels_missing(archive):
    cube = np.random.default_rng(0).integers(0, 256, (4, 30, 30), np.uint8)
    cube[3] = 255
    cube[3, :2] = 0
    archive.route(HIPS, as_bytes(hdu(cube, sky(side=30).wcs)))
    image = DSS2(colour=True, field=9 * u.arcmin, pixels=30).fetch(M57)
    assert image.is_picture and image.coverage.sum() == 28 * 30
    np.testing.assert_allclose(image["red"][2:], cube[0, 2:] / 255, atol=1e-6)
    [request] = archive.requests
    assert request.query["hips"] == "CDS/P/DSS2/color"
    assert float(request.query["fov"]) == pytest.approx(0.15)


@pytest.mark.parametrize("blank", [np.float32("nan"), np.int16(0)])
@pytest.mark.parametrize("columns", [40, 25])
def test_blank_reply_is_no_data(archive, blank, columns):
    image = sky("x", 40)
    plane = (image["x"] + 100).astype(blank.dtype)
    plane[:, :columns] = blank
    archive.route(HIPS, as_bytes(hdu(plane, image.wcs)))
    with pytest.raises(NoDataError, match=r"blank|no data at the target"):
        DSS2().fetch(M57)


@pytest.mark.parametrize(
    "bad",
    [
        Reply(ERROR_PAGE),
        Reply(b""),
        Reply(as_bytes(hdu(None))),
        Reply('{"title": "Busy"}', 503, {"Retry-After": 0}),
        Reply(as_bytes(sky("x").to_hdulist()), cut_short=True),
        Reply(as_bytes(sky("x").to_hdulist())[:9000]),
    ],
)
def test_bad_reply_fails_uncached_and_a_retry_succeeds(archive, bad):
    survey = DSS2(colour=True, pixels=30)
    archive.route(HIPS, bad)
    with pytest.raises(SourceError, match="hips2fits") as failure:
        survey.fetch(M57)
    assert failure.value.status == "failed" and not cached()
    assert sum(HIPS in one.path for one in archive.requests) == conf.attempts
    archive.route(HIPS, bad, hips_reply)
    assert survey.fetch(M57).shape == (30, 30)
    cached()[0].write_bytes(b"damaged")
    assert survey.fetch(M57).shape == (30, 30)


def test_recorded_hips_reply_is_turned_east_left(archive, real_data):
    path = real_data / "archives/hips2fits/dss2_nir_150.1711_-54.79004.fits.gz"
    archive.route(HIPS, gzip.decompress(path.read_bytes()))
    source = Source("a", coord=SkyCoord(150.1711, -54.79004, unit="deg"))
    image = DSS2(colour=True).fetch(source)
    assert image.wcs.pixel_to_world(0, 0).ra > image.wcs.pixel_to_world(99, 0).ra
    assert image.coverage.mean() > 0.99


def test_cds_mirrors_stand_in(archive):
    archive.route(
        "vizier.cfa.harvard.edu/viz-bin/nph-sesame", "%J 283.39616 +33.02913 \n"
    )
    archive.route(HIPS.replace("alasky", "alaskybis"), hips_reply)
    for down in HIPS, SESAME:
        archive.route(down, Reply(status=503))
    image = DSS2(pixels=30).fetch(Source("M 57"))
    assert image.shape == (30, 30) and not image.calibration_of("R").linear


def test_a_wrong_hips_name_is_not_an_outage(archive):
    archive.route(
        HIPS, Reply('{"title": "Unknown HiPS", "description": "No such id"}', 400)
    )
    with pytest.raises(SourceError, match="Unknown HiPS: No such id") as refusal:
        DSS2().fetch(M57)
    assert refusal.value.cause == "archive_refused"


@pytest.mark.parametrize(
    ("degrees", "offset", "outcome"),
    [
        (0, 20, "seam"),
        (33, -30, "seam"),
        (91, 10, "seam"),
        (90, 85, "note"),
        (0, 999, ""),
    ],
)
def test_a_seam_near_the_target_passes_it_to_the_next_survey(
    archive, degrees, offset, outcome
):
    y, x = np.indices((200, 200)) - 99.5
    across = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    plane = 100 + np.random.default_rng(0).normal(size=x.shape) + 0.02 * x
    plane += (
        30 * (np.hypot(x, y) < 25) + 20 * (np.abs(y - 40) < 1) + 4 * (across > offset)
    )
    archive.route(HIPS, as_bytes(hdu(plane, sky(side=200, coord=NORTH.coord).wcs)))
    if outcome == "seam":
        with pytest.raises(NoDataError, match="a seam between two frames"):
            IPHAS().fetch(NORTH)
    else:
        assert any("seam" in note for note in IPHAS().fetch(NORTH).notes) == bool(
            outcome
        )


def test_names_are_resolved_and_stay_text(archive):
    archive.route(SESAME, "# M 57\n%J 283.39616 +33.02913 = 18:53:35\n")
    assert resolve_name("M 57&x=1/#").separation(RING).arcsec < 0.01
    assert archive.requests[0].query == {}
    archive.route(SESAME, "# xyz\n#! *** Nothing found ***\n")
    with pytest.raises(NoDataError, match="do not know the name 'xyz'"):
        DSS2().fetch(Source("xyz"))
    archive.route(SESAME, ERROR_PAGE)
    with pytest.raises(SourceError, match="cannot be read"):
        resolve_name("abc")


@pytest.mark.parametrize("extra", ["", " badflag"])
def test_panstarrs_listing_is_read_by_column_name(archive, extra):
    archive.route(LISTING, listing(extra=extra))
    archive.route(FITSCUT, fitscut)
    check_survey(PanSTARRS(field=10), M57)
    image = PanSTARRS(field=10).fetch(M57)
    assert list(image.bands) == list("grizy") and image.shape == (40, 40)
    assert [line[-6] for line in image.provenance] == list("grizy")


@pytest.mark.parametrize(
    ("reply", "status"), [(COLUMNS, "no_data"), (ERROR_PAGE, "failed"), ("", "failed")]
)
def test_panstarrs_tells_no_coverage_from_an_outage(archive, reply, status):
    archive.route(LISTING, reply)
    with pytest.raises(SourceError) as stop:
        PanSTARRS().fetch(Source("a", coord=SkyCoord(10, -45, unit="deg")))
    assert stop.value.status == status and bool(cached()) == (status == "no_data")


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_panstarrs_completes_a_field_from_the_next_skycell(archive, blank):
    whole = sky("x", 120)

    def which_cell(request):
        return listing("b" if float(request.query["ra"]) > RING.ra.deg + 1e-4 else "a")

    def cut(request):
        plane = whole["x"].copy()
        plane[:, np.s_[:50] if "/a." in request.query["red"] else np.s_[70:]] = blank
        part = whole.with_data([plane]).cutout(int(request.query["size"]))
        return as_bytes(hdu(part["x"], part.wcs))

    archive.route(LISTING, which_cell)
    archive.route(FITSCUT, cut)
    image = PanSTARRS(field=20).fetch(M57)
    np.testing.assert_allclose(image["z"], whole.cutout(80)["x"], atol=1e-3)


def test_recorded_panstarrs_cutouts(archive, real_data):
    def recorded(request):
        name = f"fitscut_skycell.1329.005_{request.query['red'][3]}.fits"
        return (real_data / "archives/ps1" / name).read_bytes()

    archive.route(LISTING, listing(bands="girz"))
    archive.route(FITSCUT, recorded)
    image = PanSTARRS(field=60).fetch(
        Source("a", coord=SkyCoord(27.952, 0.26348, unit="deg"))
    )
    assert list(image.bands) == list("griz") and image.unit == u.count / u.s
    assert image.centre == pytest.approx((119.5, 119.5), abs=1)


def serve_shs(archive):
    image = sky(["ha", "sr"], coord=SOUTH.coord, scale=1)
    links = [f"http://{WFAU}/tmp/{band}.fits.gz" for band in image.bands]
    archive.route(f"{WFAU}/sss", "".join(f'<a href="{to}">{to}</a>' for to in links))
    for band, plane in image.bands.items():
        archive.route(
            f"{WFAU}/tmp/{band}", gzip.compress(as_bytes(hdu(plane, image.wcs)))
        )
    return image


def test_shs_follows_the_links_in_its_reply(archive):
    expected = serve_shs(archive)
    check_survey(SHS(), SOUTH, uncovered=M57)
    np.testing.assert_array_equal(
        SHS().fetch(SOUTH).select("Ha", "SR").data, expected.data
    )
    assert len(archive.requests) == 3
    assert archive.requests[0].query["coords"] == "17 13 44.50 -37 06 11.16"


@pytest.mark.parametrize(
    ("page", "status"),
    [
        ("<p>Error: outside the survey</p>", "no_data"),
        ("<title>SuperCOSMOS H-alpha</title>Sorry, nothing there", "no_data"),
        ("<title>SuperCOSMOS H-alpha</title>Down for maintenance", "failed"),
        (ERROR_PAGE, "failed"),
        ("<h1>Sign in to the guest network</h1>", "failed"),
        ("Internal error: no data could be read, try again", "failed"),
    ],
)
def test_shs_tells_no_coverage_from_an_outage(archive, page, status):
    archive.route(WFAU, page)
    with pytest.raises(SourceError) as stop:
        SHS().fetch(SOUTH)
    assert stop.value.status == status


def test_name_gives_every_view_that_is_covered(archive, tmp_path):
    archive.route(SESAME, "%J 283.39616 +33.02913 = \n")
    archive.route(HIPS, hips_reply)
    archive.route(LISTING, listing())
    archive.route(FITSCUT, fitscut)
    [row] = astrosift.prepare("awang2020", ["NGC 6720"], output=tmp_path)
    assert row["status"] == "ok" and "no quotient: outside the area" in row["notes"]
    assert {"optical", "wise432"} | {
        f"panstarrs-{view}" for view in ("plain", "quotient", "no-star", "mask")
    } <= {path.stem for path in tmp_path.rglob("*.fits")}


def test_offline_holds_for_a_registered_catalogue(archive, tmp_path):
    with pytest.raises(SourceError, match="offline"):
        astrosift.prepare("awang2020", catalog="hash", output=tmp_path, offline=True)
    assert not archive.requests


def test_the_baseline_alone_is_not_a_prepared_source(tmp_path):
    blank = sky(coord=M57.coord)
    blank = blank.with_data(blank.data * np.nan)
    source = Source("blank", data=blank, coord=M57.coord, size=20 * u.arcsec)
    [row] = astrosift.prepare("awang2020", source, output=tmp_path)
    assert row["status"] == "no_data" and row["reason"]


def test_surveys_fall_back_as_in_the_paper(archive, tmp_path):
    def without_vphas(request):
        if "VPHAS" not in request.query["hips"]:
            return hips_reply(request)
        return as_bytes(hdu(np.full((9, 9), np.nan), sky(coord=SOUTH.coord).wcs))

    serve_shs(archive)
    archive.route(HIPS, without_vphas)
    archive.route(LISTING, COLUMNS)
    [row] = astrosift.prepare("awang2020", [SOUTH], output=tmp_path)
    assert (row["survey_optical"], row["survey_quotient"]) == ("DSS2", "SHS")


def test_hash_catalogue(archive):
    rows = [
        "#INFO|status=OK",
        "",
        "HASH|PNG|Name|PNstat|Domain|RAJ2000|DEJ2000|MajDiam",
        " | | | | |deg|deg|arcsec",
        "--|--|--|--|--|--|--|--",
        " 1|063.1+13.9|M 57 |T|Galaxy|283.396|+33.029|86.0",
        " 2|000.1-01.9|     |c|Galaxy|268.349|-29.829|99999.9",
        " 3|          |SMP 1|T|LMC   |069.645|-70.612|",
        " 4|000.0+02.0|NA   |G|Galaxy|264.428|-27.819|1.5",
    ]
    archive.route(VIZIER, "\n".join(rows).replace("|", "\t"))
    table = hash_catalog()
    assert table["name"].tolist() == ["M 57", "HASH 2", "NA"]
    assert (
        table["label"].tolist() == ["T", "c", "G"] and table["PNG"][2] == "000.0+02.0"
    )
    assert table["size"].tolist() == [86, None, 1.5]
    assert astrosift.Catalog("hash")[0].coord.separation(RING).arcsec < 2
    assert resolved_hash_catalog()["name"].tolist() == ["M 57"]


def test_vizier_error_inside_a_reply_is_reported(archive):
    archive.route(VIZIER, "#\n#INFO\tError=Table or Catalog not found: V/163\n")
    with pytest.raises(SourceError, match="Table or Catalog not found"):
        hash_catalog()


def test_sample_cuts_read_an_export_and_its_units():
    coord = SkyCoord([9] * 4, [-2.1, 1.9, 9, 9], unit="deg", frame="galactic").icrs
    table = Table({"DRAJ2000": coord.ra.deg, "DDECJ2000": coord.dec.deg, "n": range(4)})
    assert select_sample(table, min_size=0 * u.deg)["n"].tolist() == [0, 2, 3]
    with pytest.raises(AstrosiftError, match="no sizes"):
        select_sample(table)
    table["MajDiam"] = [0.04, 1, 0.03, np.nan] * u.arcmin
    assert select_sample(table)["n"].tolist() == [0]
    table["DDECJ2000"] = [*map(str, coord.dec.deg[:3]), "#DIV/0!"]
    with pytest.raises(AstrosiftError, match="row 4"):
        select_sample(table)


def test_one_odd_row_of_hash_stops_nothing(archive, caplog):
    rows = [
        "HASH|Name|PNstat|RAJ2000|DEJ2000|MajDiam|subClass|morphMainClass",
        " | | |deg|deg|arcsec| | ",
        "--|--|--|--|--|--|--|--",
        "1|A\x96|T|283.396|+33.029|<5|a;r|E",
        "2|B|T|999.99999|999.99999|9||R",
        "3|C|NoS|10.0|+20.0|9|s|?",
        "4|D|T|11.0|+21.0|9||B",
        "5|cut short",
        "6|a|tab|too|many|in|this|one|row",
    ]
    archive.route(VIZIER, "\n".join(rows).replace("|", "\t").encode("latin1"))
    table = hash_catalog()
    assert table["label"].tolist() == ["T", "", "T"]
    assert table["mainClass"].tolist() == ["E", "", "B"]
    assert "2 objects without a position" in caplog.text and "'NoS'" in caplog.text


@pytest.mark.parametrize(
    ("survey", "source"),
    [(DSS2(), M57), (PanSTARRS(field=30), M57), (SHS(), SOUTH), (IPHAS(), SOUTH)],
    ids=repr,
)
def test_the_stated_cost_is_what_is_left_to_download(archive, survey, source):
    serve_shs(archive)
    for address, reply in (HIPS, hips_reply), (LISTING, listing()), (FITSCUT, fitscut):
        archive.route(address, reply)
    requests, size = survey.cost(source)
    assert not archive.requests
    with suppress(NoDataError):
        survey.fetch(source)
    assert len(archive.requests) == requests and survey.cost(source) == (0, 0)
    assert size == pytest.approx(sum(one.stat().st_size for one in cached()), rel=0.3)
    assert all(one.agent.startswith("astrosift/") for one in archive.requests)


def test_an_archive_fetches_beside_an_image_that_has_a_wcs(archive):
    archive.route(HIPS, hips_reply)
    survey = DSS2(with_files=True, pixels=30)
    assert survey.fetch(Source("a", data=sky("r"))).coord.separation(RING).mas < 1
    with pytest.raises(NoDataError, match="no position"):
        survey.fetch(Source("M 57", data=sky("r")["r"]))


@pytest.mark.parametrize("field", [540, 9 * u.arcmin])
def test_an_offline_run_learns_in_bulk_which_pictures_it_lacks(archive, field):
    archive.route(HIPS, hips_reply)
    survey = DSS2(colour=True, field=field, pixels=30)
    survey.fetch(M57)
    with conf.set_temp("offline", True):
        named, cached, absent = survey.fetch_many([Source("M 1"), M57, NORTH])
    assert (named, cached, absent.cause) == (None, None, "offline")
