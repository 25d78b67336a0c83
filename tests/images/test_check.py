"""`check`, and runs whose archives are down, against stand-ins."""

import gzip
import zipfile

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from images.skies import RING, as_bytes, hdu, nebula_light, sky, star_light
from images.test_image_archives import (
    COLUMNS,
    FITSCUT,
    HIPS,
    LISTING,
    SESAME,
    VIZIER,
    WFAU,
    listing,
)
from loopback import Reply

import astrosift
from astrosift import AstrosiftError, KnownAnswer, Source, Survey, check
from astrosift._cli.main import main
from astrosift.datasets import make_nebula_picture

HIPS_MIRROR = HIPS.replace("alasky", "alaskybis")
SESAME_MIRROR = "vizier.cfa.harvard.edu/viz-bin/nph-sesame"


def cutout(coord, field, brightness=3.0, shift=0, stars=25):
    light = star_light(150, count=stars, fwhm=2) + np.roll(
        nebula_light(150, 20, brightness), shift, 0
    )
    image = sky("x", 150, light, scale=field / 150, coord=coord)
    return as_bytes(hdu(image["x"], image.wcs))


def hips(line=9.0, continuum=3.0, **options):
    def reply(request):
        query = request.query
        coord = SkyCoord(float(query["ra"]), float(query["dec"]), unit="deg")
        light = line if "alpha" in query["hips"] else continuum
        return cutout(coord, 3600 * float(query["fov"]), light, **options)

    return reply


def sesame(request):
    is_known = "6720" in request.target
    return "%J 283.39616 +33.02913 \n" if is_known else "#! *** Nothing found ***"


def test_every_mirror_is_asked_and_a_wrong_one_is_named(archive, caplog):
    archive.route(SESAME, sesame)
    archive.route(SESAME_MIRROR, "%J 283.39616 -33.02913 \n")
    caplog.set_level("INFO")
    table = check(["sesame"])
    assert list(table["status"]) == ["ok", "wrong", "ok", "wrong"]
    assert list(table["hosts"][:2]) == ["cds.unistra.fr", "vizier.cfa.harvard.edu"]
    assert "dec is -33.02913, not from 33.0285 to 33.0297" in caplog.messages[1]
    with zipfile.ZipFile(table.meta["replies"]) as saved:
        assert b"-33.02913" in saved.read("2-sesame/vizier.cfa.harvard.edu-1")


def test_the_cache_is_neither_used_nor_filled_and_nothing_is_retried(archive):
    archive.route(SESAME, sesame)
    astrosift.plugins.surveys.images.resolve_name("NGC 6720")
    archive.route("", Reply("Down for repairs", 503))
    archive.route(SESAME, Reply("Down for repairs", 503))
    table = check("sesame")
    assert set(table["status"]) == {"failed"} and len(archive.requests) == 1 + 4
    assert "Down for repairs" in table["reason"][0]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (hips(), ""),
        (hips(line=0, stars=0), "S/N"),
        (hips(shift=40), "arcsec off"),
        (hips(line=3, continuum=9), "Ha over continuum"),
    ],
)
def test_an_image_must_show_its_nebula(archive, reply, fault):
    archive.route(HIPS, hips())
    archive.route(HIPS_MIRROR, reply)
    root, mirror = check(["iphas"])
    assert root["status"] == "ok" and mirror["status"] == ("wrong" if fault else "ok")
    assert fault in mirror["reason"]


def test_right_replies_pass(archive):
    ring, bug = SkyCoord([283.3962, 258.4354], [33.0291, -37.1031], unit="deg")
    links = "".join(f"http://{WFAU}/tmp/{band}.fits.gz " for band in ("ha", "sr"))
    archive.route(f"{WFAU}/sss", links, "Outside the survey")
    for band, light in ("ha", 9), ("sr", 3):
        archive.route(f"{WFAU}/tmp/{band}", gzip.compress(cutout(bug, 240, light)))
    archive.route(LISTING, listing(), COLUMNS)
    archive.route(FITSCUT, cutout(ring, 150))
    rows = ["HASH|Name|PNstat|RAJ2000|DEJ2000|MajDiam|Morph", "|", "--"]
    rows += [f"{n}|NGC {6352 + n}|T|1|2|475|B" for n in range(2600)]
    for address in VIZIER, "vizier.cfa.harvard.edu/viz-bin/asu-tsv":
        archive.route(address, "\n".join(rows).replace("|", "\t"))
    table = check(["shs", "panstarrs", "hash"])
    assert list(table["status"]) == ["ok"] * 6 and not table.meta


def test_a_stranger_s_survey_is_checked(archive, monkeypatch):
    class Broken(Survey):
        def fetch(self, source):
            raise NotImplementedError

        def known_answers(self):
            yield KnownAnswer(
                "Vega", lambda: {"V": np.nan}, {"V": (0, 1), "type": "A0"}
            )
            yield KnownAnswer("Deneb", lambda: self.fetch(None), {})

    monkeypatch.setattr(
        astrosift.registry(), "_offers", astrosift.registry()._offers.copy()
    )
    astrosift.register("broken")(Broken)
    wrong, failed = check(["broken"])
    assert wrong["reason"] == "V is nan, not from 0 to 1; type is None, not A0"
    assert (failed["status"], failed["reason"]) == ("failed", "NotImplementedError()")
    for name in "absent", "image-file":
        with pytest.raises(AstrosiftError, match=name):
            check([name])


def test_the_command_fails_on_a_mismatch(archive, tmp_path):
    for address in SESAME, SESAME_MIRROR:
        archive.route(address, sesame)
    assert main(["check", "sesame"]) == 0
    archive.route(SESAME, "%J 1 2")
    assert main(["check", "sesame", "-o", str(tmp_path / "replies.zip")]) == 1
    assert zipfile.is_zipfile(tmp_path / "replies.zip")


def test_a_run_without_a_network_gives_up_early_and_says_so_once(archive, caplog):
    archive.route("", Reply(status=503))
    names = [f"NGC {7000 + number}" for number in range(100)]
    for run in 1, 2:  # the next run asks afresh
        results = astrosift.classify("nebula", names, workers=1)
        assert set(results["cause"]) == {"archive_down"}
        assert len(archive.requests) == 12 * run
    told = [line for line in caplog.messages if "--offline" in line]
    assert len(told) == 2 and "cds.unistra.fr, vizier.cfa.harvard.edu" in told[0]


def test_dss2_gives_the_class_of_another_telescope_s_image(archive):
    plate = make_nebula_picture(seed=0)
    grid = plate.sky_grid(RING, plate.pixel_scale, plate.shape)
    archive.route(HIPS, as_bytes(hdu(np.uint8(255 * plate.data), grid)))
    own = hdu(sky("x")["x"], sky().wcs, INSTRUME="Seestar S50")
    rows = "Gmag BPmag RPmag j_m h_m k_m w1mpro w2mpro w3mpro w4mpro"
    rows += " msx8_jy msx12_jy msx14_jy msx21_jy"
    source = Source("a", data=own, blank_columns=rows.split())  # so none is looked up
    [row] = astrosift.measure("nebula", [source], workers=1)
    assert (row["status"], row["survey_dss2"], row["survey_images"]) == (
        "ok",
        "DSS2",
        "local",
    )
    assert 9 < row["diameter"] < 12 and "Seestar" in row["notes"]


@pytest.mark.remote_data
def test_the_real_archives():
    table = check()
    assert set(table["status"]) == {"ok"}, table[table["status"] != "ok"]
