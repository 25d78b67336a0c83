import io
import json

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from loopback import Reply

from astrosift import NoDataError, Source, SourceError, conf
from astrosift.plugins.surveys.timeseries import K2, TESS, Kepler, Kepseismic
from astrosift.testing import check_survey

INVOKE = "mast.stsci.edu/api/v0/invoke"
DOWNLOAD = "mast.stsci.edu/api/v0.1/Download/file"
KEPSEISMIC = (
    "archive.stsci.edu/hlsps/kepseismic/001200000/92147/20d-filter/"
    "hlsp_kepseismic_kepler_phot_kplr001292147-20d_kepler_v1_cor-filt-inp.fits"
)


def to_bytes(*hdus):
    fits.HDUList(list(hdus)).writeto(buffer := io.BytesIO())
    return buffer.getvalue()


def mission_file(start, telescope="Kepler"):
    columns = {"TIME": start + np.arange(200) / 50, "SAP_FLUX": np.full(200, 1.0)}
    columns |= {"PDCSAP_FLUX": np.full(200, 2.0), "SAP_QUALITY": np.zeros(200, int)}
    columns["SAP_QUALITY"][:2] = (
        32,
        128,
    )  # a desaturation spoils a point, a cosmic ray does not
    table = fits.table_to_hdu(Table(columns, meta={"BJDREFI": 2454833}))
    return to_bytes(fits.PrimaryHDU(header=fits.Header({"TELESCOP": telescope})), table)


class Portal:
    """MAST's services, over a few observations."""

    def __init__(self, archive):
        self.observations, self.products, self.files = [], [], {}
        archive.route(INVOKE, self.invoke)
        archive.route(DOWNLOAD, lambda request: self.files[request.query["uri"]])

    def add(
        self, target, pipeline, files, *, visit=None, exposure=1800, dec=40, obs_id="x"
    ):
        obsid = len(self.observations)
        row = {
            "obsid": obsid,
            "obs_id": obs_id,
            "target_name": target,
            "s_ra": 290,
            "s_dec": dec,
        }
        row |= {"provenance_name": pipeline, "dataproduct_type": "timeseries"}
        self.observations.append(
            row | {"sequence_number": visit, "t_exptime": exposure}
        )
        for name in files:
            self.products.append(
                {"obsID": obsid, "productFilename": name, "dataURI": f"mast:{name}"}
            )
            self.files[f"mast:{name}"] = mission_file(10 * len(self.files))

    def invoke(self, request):
        asked = json.loads(request.query["request"])
        service, parameters = asked["service"], asked["params"]
        if service == "Mast.Name.Lookup":
            found = [{"ra": 290, "decl": 40}] * (parameters["input"] == "HD 1")
            return json.dumps({"resolvedCoordinate": found, "status": ""})
        if service == "Mast.Caom.Products":
            wanted = parameters["obsid"].split(",")
            rows = [row for row in self.products if str(row["obsID"]) in wanted]
        else:
            assert ("position" in parameters) == (
                service == "Mast.Caom.Filtered.Position"
            )
            rows = [
                row
                for row in self.observations
                if all(
                    row[one["paramName"]] in one["values"]
                    for one in parameters["filters"]
                )
            ]
        return json.dumps({"status": "COMPLETE", "msg": "", "data": rows})


@pytest.fixture
def portal(archive):
    portal = Portal(archive)
    portal.add(
        "kplr000000007", "Kepler", ["a_llc.fits", "b_llc.fits", "a_lpd-targ.fits.gz"]
    )
    portal.add("kplr000000007", "Kepler", ["a_slc.fits"], exposure=60)
    portal.add("kplr000000008", "Kepler", ["neighbour_llc.fits"], dec=40.001)
    return portal


def test_kepler_joins_its_long_cadence_quarters(portal):
    curve = Kepler().fetch(Source("kic 7"))
    assert curve.provenance == ("MAST a_llc.fits", "MAST b_llc.fits")
    assert curve.time[0].value == 2454833
    assert set(curve.flux.value) == {2}
    assert np.flatnonzero(curve.quality).tolist() == [0, 200]
    check_survey(Kepler(), Source("KIC 7"), uncovered=Source("KIC 9"))


@pytest.mark.parametrize(
    "source", [Source("HD 1"), Source("a", coord=SkyCoord("290d 40d"))]
)
def test_a_position_gives_only_the_nearest_target(portal, source):
    curve = Kepler().fetch(source)
    assert curve.provenance == ("MAST a_llc.fits", "MAST b_llc.fits")
    assert curve.notes == ("the light curve is that of KIC 7",)


@pytest.mark.parametrize(
    "source", [Source("HD 2"), Source("a", coord=SkyCoord("290d 39.99d"))]
)
def test_no_target_is_no_data(portal, source):
    with pytest.raises(NoDataError):
        Kepler().fetch(source)


def test_k2_keeps_both_parts_of_a_split_campaign(portal):
    portal.add("ktwo201000001", "K2", ["c91_llc.fits"], visit=9)
    portal.add("ktwo201000001", "K2", ["c92_llc.fits"], visit=9)
    assert len(K2().fetch(Source("EPIC 201000001")).provenance) == 2
    check_survey(K2(), Source("EPIC 201000001"), uncovered=Source("EPIC 1"))


def test_tess_takes_the_best_pipeline_in_each_sector(portal):
    portal.add("55", "SPOC", ["1_lc.fits", "1_tp.fits"], visit=1, exposure=120)
    portal.add("55", "SPOC", ["1_fast-lc.fits"], visit=1, exposure=20)
    portal.add("55", "QLP", ["1_qlp_llc.fits"], visit=1)
    portal.add("55", "SPOC", ["dvt.fits"], visit=2, obs_id="tess2018-s0001-s0002-55")
    portal.add("55", "QLP", ["2_qlp_llc.fits"], visit=2)
    assert TESS().fetch(Source("TIC 55")).provenance == (
        "MAST 1_lc.fits",
        "MAST 2_qlp_llc.fits",
    )
    check_survey(TESS(), Source("TIC 55"), uncovered=Source("TIC 56"))


@pytest.mark.parametrize(
    ("source", "served_by"),
    [
        (Source("KIC 7"), {Kepler, Kepseismic}),
        (Source("kplr000000007"), {Kepler, Kepseismic}),
        (Source("EPIC201000001"), {K2}),
        (Source("tic_55"), {TESS}),
        (Source("HD 1"), {Kepler, K2, TESS}),
        (Source("KIC 7", files=["star.txt"]), set()),
    ],
)
def test_each_survey_serves_only_what_it_can_use(source, served_by):
    assert {
        one for one in (Kepler, K2, TESS, Kepseismic) if one().serves(source)
    } == served_by


def test_a_request_still_executing_is_repeated_and_then_cached(portal, archive):
    archive.route(
        INVOKE, '{"status": "EXECUTING", "data": []}', Reply(status=503), portal.invoke
    )
    assert Kepler().fetch(Source("KIC 7")).time.size == 400
    with conf.set_temp("offline", True):
        assert Kepler().fetch(Source("KIC 7")).time.size == 400


@pytest.mark.parametrize(
    "reply", ['{"status": "ERROR", "data": []}', "<html>Down</html>"]
)
def test_an_outage_is_a_failure_and_not_an_absence(archive, reply):
    archive.route(INVOKE, reply)
    with pytest.raises(SourceError) as caught:
        Kepler().fetch(Source("KIC 7"))
    assert caught.value.status == "failed"


@pytest.mark.parametrize(
    "damaged", [b"<html>Busy</html>", mission_file(0)[:7000]], ids=len
)
def test_a_damaged_download_is_tried_again(portal, archive, damaged):
    archive.route(DOWNLOAD, damaged, mission_file(0))
    assert Kepler().fetch(Source("KIC 8")).time.size == 200


def test_kepseismic_marks_its_empty_points(archive):
    table = Table({"TIME": 54953.54 + np.arange(3), "FLUX": [5.0, 0, -5]})
    primary = fits.PrimaryHDU(
        header=fits.Header({"ORIGIN": "CEA & SSI", "TELESCOP": "Kepler"})
    )
    flags = fits.ImageHDU(np.array([1, 0, 2], np.int16))
    archive.route(KEPSEISMIC, to_bytes(primary, fits.table_to_hdu(table), flags))
    curve = Kepseismic().fetch(Source("KIC 1292147"))
    assert curve.time[0].value == pytest.approx(2454953.54, abs=1e-6)
    assert (curve.quality & curve.meta["quality_mask"]).tolist() == [0, 1, 0]
    check_survey(Kepseismic(), Source("KIC 1292147"), uncovered=Source("KIC 1"))


@pytest.mark.remote_data
@pytest.mark.parametrize("survey", [Kepler(), Kepseismic()], ids=repr)
def test_the_real_archive(measure, survey):
    meta = measure(survey.fetch(Source("KIC 1995859"))).meta
    assert meta["dnu"].value == pytest.approx(4.78, rel=0.015)
