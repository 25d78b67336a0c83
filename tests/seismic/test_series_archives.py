import subprocess
import sys
import time

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from loopback import Reply
from seismic.portal import (
    COLUMNS,
    DOWNLOAD,
    INVOKE,
    SESAME,
    Portal,
    mission_file,
    to_bytes,
)

from astrosift import NoDataError, Source, SourceError, classify, conf
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.surveys.timeseries import K2, TESS, Kepler, Kepseismic, Mast
from astrosift.testing import check_survey

KEPSEISMIC = (
    "archive.stsci.edu/hlsps/kepseismic/000000000/00007/20d-filter/"
    "hlsp_kepseismic_kepler_phot_kplr000000007-20d_kepler_v1_cor-filt-inp.fits"
)
QUARTERS = ["a_llc.fits", "b_llc.fits"]
NAMES = ["KIC 7", "kplr000000007", "tic_55", "HD 1"]
SOURCES = [*map(Source, NAMES), Source("a", coord=SkyCoord("290d 40d"))]


def files_of(survey, name):
    return [
        line.removeprefix("MAST ") for line in survey.fetch(Source(name)).provenance
    ]


def kepseismic_file(days):
    flags = np.pad([1, 0, 2], (0, days * 48 - 3), constant_values=1).astype(np.int16)
    table = Table({"TIME": 54953.54 + np.arange(flags.size) / 48, "FLUX": 5.0 * flags})
    primary = fits.PrimaryHDU(header=fits.Header({"ORIGIN": "CEA & SSI"}))
    return to_bytes(primary, fits.table_to_hdu(table), fits.ImageHDU(flags))


@pytest.fixture
def portal(archive):
    portal = Portal(archive)
    portal.add("kplr000000007", "Kepler", [*QUARTERS, "a_lpd-targ.fits.gz"])
    portal.add("kplr000000007", "Kepler", ["a_slc.fits"], t_exptime=60)
    portal.add("kplr000000008", "Kepler", ["neighbour_llc.fits"], s_dec=40.001)
    portal.add(
        "55", "SPOC", ["t-s0001-55_lc.fits", "t-s0001-55_tp.fits"], t_exptime=120
    )
    archive.route(SESAME, "%J 290.0 +40.0 = \n")
    return portal


def test_kepler_joins_its_long_cadence_quarters(portal):
    curve = Kepler().fetch(Source("kic 7"))
    assert files_of(Kepler(), "KIC 7") == QUARTERS and not curve.notes
    assert curve.time[0].value == 2454833 and set(curve.flux.value) == {2}
    assert np.flatnonzero(~curve.usable).tolist() == [0, 200]
    check_survey(Kepler(), Source("KIC 7"), uncovered=Source("KIC 9"))
    assert not Kepler().serves(Source("KIC 7", files=["star.txt"]))


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_every_name_gives_the_stars_best_data(portal, archive, source):
    archive.route(KEPSEISMIC, kepseismic_file(400))
    for survey in Mast(), Kepseismic():
        curve = survey.fetch(source)
        assert (curve.survey, curve.time.size) == ("kepseismic", 400 * 48)
        looked_up = (
            () if source.name in NAMES[:2] else ("the light curve is that of KIC 7",)
        )
        assert curve.notes == looked_up
    assert len(archive.requests) == 1 or looked_up


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_short_series_are_joined_with_other_missions(portal, source):
    curve = Mast().fetch(source)
    assert (curve.survey, curve.time.size) == ("kepler+tess", 600)
    assert curve.notes == ("the light curve is that of KIC 7 and TIC 55",)


def test_a_star_that_its_own_mission_missed_is_found_by_position(portal):
    assert files_of(Mast(), "EPIC 201000009")[-1] == "t-s0001-55_lc.fits"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (Source("HD 2"), "unknown_name"),
        (Source("TIC 56"), "not_covered"),
        (Source("a", coord=SkyCoord("290d 39.997d")), "not_covered"),
    ],
)
def test_no_target_is_no_data(portal, archive, source, cause):
    archive.route(SESAME, "#! *** Nothing found ***\n")
    for survey in Mast(), Kepler():
        with pytest.raises(NoDataError) as absence:
            survey.fetch(source)
        assert absence.value.cause == cause


def test_k2_prefers_corrected_curves_and_keeps_both_halves_of_a_campaign(portal):
    star, halves = "ktwo201000001", ["k-c91_llc.fits", "k-c92_llc.fits"]
    for name in [*halves, "k-c05_llc.fits", "k-c101_llc.fits", "k-c102_llc.fits"]:
        portal.add(star, "K2", [name], dataproduct_type="cube")
    portal.add(star, "K2SFF", ["s-c05_v1_llc.fits", "s-c102_v1_llc.fits"])
    portal.add(star, "EVEREST", ["e-c05_v2.0_lc.fits"])
    portal.add(star, "K2VARCAT", ["v-c06_v1_llc.fits"])
    best = ["e-c05_v2.0_lc.fits", *halves, "s-c102_v1_llc.fits"]
    assert files_of(K2(), "EPIC 201000001") == best
    check_survey(K2(), Source("EPIC 201000001"), uncovered=Source("EPIC 1"))


def test_tess_takes_the_best_file_that_each_sector_really_has(portal):
    portal.add("55", "SPOC", ["t-s0001-55_fast-lc.fits"], t_exptime=20)
    portal.add("55", "TESS-SPOC", ["h-s0001-s0002_dvt.fits"], sequence_number=2)
    for name in "q_s0001-55_v01", "q_s0002-55_v02", "q_s0002-55_v01":
        portal.add("55", "QLP", [f"{name}_llc.fits"])
    portal.add("55", "TGLC", ["g-s0002-cam1_v1_llc.fits", "g-s0003-cam1_v1_llc.fits"])
    assert files_of(TESS(), "TIC 55") == [
        "t-s0001-55_lc.fits",
        "q_s0002-55_v02_llc.fits",
        "g-s0003-cam1_v1_llc.fits",
    ]
    check_survey(TESS(), Source("TIC 55"), uncovered=Source("TIC 56"))


def test_a_tic_number_with_spoc_and_qlp_sectors_gets_its_class(archive):
    portal, giant = Portal(archive), SimulatedGiant("RGB", numax=90)
    for sector, pipeline in enumerate(["SPOC", "QLP", "SPOC"]):
        flux = giant.light_curve(duration=27, cadence=1800, seed=sector).flux.value
        portal.add("55", pipeline, [f"t-s000{sector}-55_lc.fits"], flux=5e4 * flux)
    [row] = classify("red-giant", "TIC 55", workers=1)
    assert (row["label"], row["numax"]) == ("RGB", pytest.approx(90, rel=0.1))


@pytest.mark.parametrize(
    "lost",
    [
        Reply(status=404),
        Reply(status=503),
        b"<html>Busy</html>",
        to_bytes(fits.PrimaryHDU()),
    ],
    ids=["404", "503", "page", "empty"],
)
def test_a_lost_file_is_left_out_or_replaced(portal, lost):
    portal.add("55", "QLP", ["q_s0001-55_v01_llc.fits"])
    portal.files["a_llc.fits"] = portal.files["t-s0001-55_lc.fits"] = lost
    assert files_of(Mast(), "KIC 7") == ["b_llc.fits", "q_s0001-55_v01_llc.fits"]
    assert (
        Kepler().fetch(Source("KIC 7")).notes[0].startswith("left out a_llc.fits: MAST")
    )


def test_a_whole_file_without_a_light_curve_is_fetched_once(portal, archive):
    portal.files["neighbour_llc.fits"] = to_bytes(fits.PrimaryHDU())
    with pytest.raises(SourceError, match="MAST's file cannot be read"):
        Kepler().fetch(Source("KIC 8"))
    assert sum(DOWNLOAD in request.path for request in archive.requests) == 1


def test_a_host_that_is_down_is_not_asked_for_every_file(portal, archive):
    portal.add("kplr000000009", "Kepler", [f"{n}_llc.fits" for n in range(17)])
    archive.route(DOWNLOAD, Reply(status=503))
    with pytest.raises(SourceError) as outage:
        Kepler().fetch(Source("KIC 9"))
    assert outage.value.cause == "archive_down"
    assert sum(DOWNLOAD in one.path for one in archive.requests) <= 6 * conf.attempts


def test_kepler_stands_in_when_kepseismic_is_down(portal, archive):
    archive.route(KEPSEISMIC, Reply(status=503))
    curve = Kepseismic().fetch(Source("KIC 7"))
    assert curve.survey == "kepler" and "KEPSEISMIC answered HTTP 503" in curve.notes[0]


def test_kepseismic_serves_when_the_portal_is_down(portal, archive):
    archive.route(KEPSEISMIC, kepseismic_file(90))
    archive.route(INVOKE, Reply(status=503))
    curve = Mast().fetch(Source("KIC 7"))
    assert curve.survey == "kepseismic" and "no K2 or TESS data" in curve.notes[0]
    assert sum(INVOKE in one.path for one in archive.requests) == conf.attempts


def test_a_slow_search_is_polled_and_paged_and_then_cached(portal, archive):
    executing = ['{"status": "EXECUTING", "data": []}'] * 2 * conf.attempts
    archive.route(INVOKE, *executing, Reply(status=503), portal.invoke)
    portal.observations.reverse()
    portal.page_rows = 3
    assert files_of(Kepler(), "HD 1")[0] == "a_llc.fits"
    with conf.set_temp("offline", True):
        assert files_of(Kepler(), "HD 1")[0] == "a_llc.fits"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('{"status": "ERROR", "data": []}', "bad_reply"),
        ("<html>Down</html>", "bad_reply"),
        (Reply(status=502), "archive_down"),
    ],
)
def test_an_outage_is_a_failure_and_not_an_absence(portal, archive, reply, cause):
    archive.route(INVOKE, reply)
    with pytest.raises(SourceError) as caught:
        Mast().fetch(Source("TIC 55"))
    assert (caught.value.status, caught.value.cause) == ("failed", cause)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_silent_portal_times_out(portal, archive):
    archive.route(INVOKE, lambda request: time.sleep(1) or "")
    with (
        conf.set_temp("timeout", 0.2),
        conf.set_temp("attempts", 1),
        pytest.raises(SourceError, match="did not answer in time"),
    ):
        Kepler().fetch(Source("KIC 7"))


def test_the_recorded_columns_and_replies_are_understood(
    archive, real_data, monkeypatch
):
    monkeypatch.setattr(
        "astroquery.mast.discovery_portal.PortalAPI._column_configs", {}
    )
    recorded = real_data / "archives/mast"
    archive.route(COLUMNS, (recorded / "columnsconfig.json").read_bytes())
    archive.route(INVOKE, (recorded / "advSearchPos.json").read_bytes())
    with pytest.raises(NoDataError, match="MAST has no TESS light curve"):
        TESS().fetch(SOURCES[-1])


@pytest.mark.parametrize(
    "damaged", [b"<html>Busy</html>", mission_file(0)[:5760]], ids=len
)
def test_a_damaged_download_is_tried_again(portal, archive, damaged):
    archive.route(DOWNLOAD, damaged, mission_file(0))
    assert Kepler().fetch(Source("KIC 8")).time.size == 200


def test_kepseismic_marks_its_empty_points(archive):
    archive.route(KEPSEISMIC, kepseismic_file(1))
    curve = Kepseismic().fetch(Source("KIC 7"))
    assert curve.time[0].value == pytest.approx(2454953.54, abs=1e-6)
    assert curve.quality[:3].tolist() == [0, 1, 0]
    check_survey(Kepseismic(), Source("KIC 7"), uncovered=Source("KIC 1"))


def test_the_surveys_import_no_network_library_until_they_download():
    script = (
        "import sys; from astrosift.plugins.surveys import images, timeseries;"
        "timeseries.Mast, images.DSS2, images.SHS, images.PanSTARRS;"
        "print(*{'requests', 'astroquery', 'tenacity'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


@pytest.mark.parametrize(("sign", "disagreeing"), [(1, "none"), (-1, "EVEREST")])
def test_the_self_check_compares_each_pipeline_with_the_missions(
    portal, sign, disagreeing
):
    wiggles = np.random.default_rng(0).normal(0, 1e-3, 600)
    for pipeline, flux in ("K2", wiggles), ("EVEREST", sign * wiggles):
        portal.add("ktwo201121245", pipeline, [name := f"{pipeline}-c01_llc.fits"])
        portal.files[name] = mission_file(0, pipeline, 1 + flux)
    (known,) = K2().known_answers()
    assert known.ask() == {"compared": 1, "disagreeing": disagreeing}


def test_the_self_check_measures_a_known_giant(portal, archive):
    curve = SimulatedGiant("HeB", numax=46.1, dnu=4.78).light_curve(
        duration=900, seed=1
    )
    portal.add("kplr001995859", "Kepler", ["a_llc.fits"])
    table = Table(
        {"TIME": curve.time.value, "PDCSAP_FLUX": curve.normalized().flux.value}
    )
    portal.files["a_llc.fits"] = to_bytes(fits.PrimaryHDU(), fits.table_to_hdu(table))
    (known,) = Kepler().known_answers()
    found = known.ask()
    assert found["label"] == known.expected["label"]
    assert all(
        known.expected[one][0] < found[one] < known.expected[one][1]
        for one in ("numax", "dnu")
    )
