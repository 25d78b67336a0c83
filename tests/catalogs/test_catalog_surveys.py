"""Gaia, 2MASS, AllWISE and MSX rows, from the user's table or a stand-in for VizieR."""

import io
import os
import re
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table
from loopback import Reply

from astrosift import (
    Catalog,
    Findings,
    NoDataError,
    Recipe,
    Source,
    SourceError,
    classify,
    conf,
    measure,
    train,
)
from astrosift.plugins.steps.photometry import AkrasRules
from astrosift.plugins.surveys.catalogs import MSX, AllWISE, Gaia, TwoMass
from astrosift.testing import check_survey

ADDRESS = "vizier.cds.unistra.fr/viz-bin/votable"
SKY = {
    "I/355/gaiadr3": [
        (10, 20 + 1.5 / 3600, {"Gmag": 15.0, "BPmag": 15.5, "RPmag": 14.5}),
        (
            10,
            20 + 0.5 / 3600,
            {"Gmag": 18.0, "BPmag": 17.5, "RPmag": 17.25, "Plx": 0.25},
        ),
        (30, -40 + 2.5 / 3600, {"Gmag": 12.0, "BPmag": 12.5, "RPmag": 11.5}),
        (50, -60, {"Gmag": 20.5}),
    ],
    "II/246/out": [
        (10, 20, {"Jmag": 14.0, "Hmag": 13.75, "Kmag": 13.0, "Qflg": "AAU"})
    ],
    "II/328/allwise": [
        (10, 20, {"W1mag": 12.0, "W2mag": 11.0, "W4mag": 3.0, "qph": "AAXA"})
    ],
    "V/114/msx6_main": [(10, 20.001, {"A": 1.0, "C": -0.75, "D": 3.0, "E": 8.0})],
}
RING_STAR = {"Gmag": 15.65, "BPmag": 15.59, "RPmag": 16.13, "Plx": 1.27, "PM": 2.97}
RING_STAR |= {"RUWE": 1.07, "RFG": 1142.0, "o_Gmag": 387, "epsi": 0.36}
SKY["I/355/gaiadr3"].append((283.3962, 33.0291, RING_STAR))
SKY["V/114/msx6_gp"] = [
    (316.75648, 42.23591, {"A": 144.4, "C": 344.8, "D": 466.2, "E": 968.6})
]
for table, cells in {
    "II/246/out": {"Jmag": 11.9, "Hmag": 12.0, "Kmag": 11.1, "Qflg": "AAA"},
    "II/328/allwise": {"W1mag": 10.0, "W4mag": 0.5, "qph": "AAAA"},
    "V/114/msx6_gp": {"A": 0.503, "C": -0.673, "D": 3.57, "E": 6.57},
}.items():
    SKY[table].append((292.81837, 10.05611, cells))


def vizier(request):
    """Answer a script for a list of positions as VizieR does: by table, with _q from 1."""
    script = request.query["body"]
    options = dict(re.findall(r"^(-[\w.]+)=(.*)$", script, re.MULTILINE))
    assert options["-out.max"] == "unlimited"
    assert set(options["-out.add"].split(",")) == {"_q", "_r"}
    places = re.findall(r"^([\d.]+)([+-][\d.]+)$", script, re.MULTILINE)
    asked = SkyCoord(*np.array(places, float).T, unit="deg")
    rows = [
        {"_q": index + 1, "_r": distance, **cells}
        for name in options["-source"].split(",")
        for ra, dec, cells in SKY.get(name, ())
        for index, distance in enumerate(
            asked.separation(SkyCoord(ra, dec, unit="deg")).arcsec
        )
        if distance < float(options["-c.rs"])
    ]
    table = Table()
    for name in "_q", "_r", *options["-out"].split(","):
        cells = [row.get(name, 0) for row in rows]
        table[name] = MaskedColumn(cells, mask=[name not in row for row in rows])
    # astropy's writer of text rows overruns its buffer on a row of 256 bytes.
    table.write(reply := io.BytesIO(), format="votable", tabledata_format="binary2")
    return reply.getvalue()


def at(ra, dec):
    return Source(f"{ra} {dec}", coord=SkyCoord(ra, dec, unit="deg"))


def everything():
    views = {
        name.replace("2", "two"): {"surveys": [name], "steps": ["magnitudes"]}
        for name in ("gaia", "2mass-catalog", "allwise", "msx")
    }
    views["gaia"]["measurements"] = ["colours", "akras-rules"]
    return Recipe.from_dict({"name": "rows", "views": views})


@pytest.mark.parametrize("survey", [Gaia(), TwoMass(), AllWISE(), MSX()], ids=repr)
def test_contract(archive, survey):
    archive.route(ADDRESS, vizier)
    check_survey(survey, at(10, 20), uncovered=at(30, -40))


def test_a_catalogue_is_asked_in_bulk_and_cached_by_position(archive):
    archive.route(ADDRESS, vizier)
    sources = [at(30, -40), at(10, 20), at(50, -60), *(at(ra, 0) for ra in range(40))]
    results = measure(everything(), sources, workers=1)
    assert len(archive.requests) == 4
    assert results["mag_G"][:3].tolist() == [None, 18, 20.5]
    assert (results["status"][0], results["cause"][0]) == ("no_data", "no_counterpart")
    assert (results["colour_G_W1"][1], results["akras_rules"][1]) == (6, "met")
    assert "mag_Ks" not in results.colnames  # an upper limit
    with conf.set_temp("offline", True):
        assert MSX().fetch(at(10, 20)).data["msx12_jy"] == -0.75


@pytest.mark.parametrize("fault", ["error document", "page", "status"])
def test_an_outage_is_no_absence_and_is_not_waited_for_again(archive, fault):
    error = """<VOTABLE version="1.4"><INFO name="Error" value="no connection"/>
        <RESOURCE/></VOTABLE>"""
    replies = {
        "error document": error,
        "page": "<html></html>",
        "status": Reply(status=503),
    }
    archive.route(ADDRESS, replies[fault])
    found = Gaia().fetch_many([at(ra, 0) for ra in range(30)])
    assert [type(one) for one in found] == [SourceError] * 30
    assert len(archive.requests) <= 2 * conf.attempts
    archive.route(ADDRESS, vizier)
    assert Gaia().fetch(at(10, 20)).data["parallax"] == 0.25


@pytest.mark.parametrize(
    "names",
    [
        "phot_g_mean_mag phot_bp_mean_mag phot_rp_mean_mag parallax",
        "Gmag BPmag RPmag Plx",
        "PHOT_G_MEAN_MAG PHOT_BP_MEAN_MAG PHOT_RP_MEAN_MAG PARALLAX",
    ],
)
def test_nothing_is_fetched_for_a_table_that_has_the_columns(archive, tmp_path, names):
    path = tmp_path / "own.csv"
    path.write_text(
        f"ra,dec,gmag,{names.replace(' ', ',')}\n1,2,9,18,17,16,0.5\n1,3,9,19,,99.99,\n1,4,9,,,,\n"
    )
    full, partial, empty = Gaia().fetch_many(Catalog(path))
    assert (full.data["phot_g_mean_mag"], full.data["parallax"]) == (18, 0.5)
    assert np.isnan(
        [partial.data[f"phot_{band}_mean_mag"] for band in ("bp", "rp")]
    ).all()
    assert isinstance(empty, NoDataError) and not archive.requests


def test_another_survey_s_magnitudes_are_not_gaia_s(archive):
    archive.route(ADDRESS, vizier)
    table = Table({"ra": [10], "dec": [20], "gmag": [9], "BPmag": [9], "RPmag": [9]})
    assert Gaia().fetch(Catalog(table)[0]).data["phot_g_mean_mag"] == 18


def test_units_and_flags_of_own_columns_are_honoured():
    fluxes = dict.fromkeys("ACDE", 2500 * u.mJy)
    assert MSX().fetch(Source("a", meta=fluxes)).data["msx21_jy"] == 2.5
    row = TwoMass().fetch(
        Source("a", meta={"j_m": 9, "h_m": 8, "k_m": 7, "ph_qual": "UAA"})
    )
    assert np.isnan(row.data["j_m"]) and row.data["k_m"] == 7
    source = Source("a", meta={"j_m": "bright", "h_m": 8, "k_m": 7})
    assert np.isnan(TwoMass().fetch(source).data["j_m"])
    assert "'bright' is not a number" in source.notes_on(TwoMass().columns)[0]


@pytest.mark.parametrize(
    ("magnitudes", "verdict"),
    [
        ({"J": 15, "H": 14, "W1": 12, "W4": 4.13}, "met"),
        ({"J": 15.2, "H": 14, "Ks": 13, "W3": 6.5}, "met"),
        ({"J": 15, "H": 14, "Ks": 13, "W1": 12, "W3": 7, "W4": 5}, "not met"),
        ({"J": 15.4, "H": 14}, "not met"),
        ({"J": 15, "H": 14, "W1": 12, "W4": 5}, None),
        ({"W1": 12, "W4": 2}, None),
    ],
)
def test_published_colour_rules(magnitudes, verdict):
    findings = Findings(meta={f"mag_{band}": one for band, one in magnitudes.items()})
    assert AkrasRules()(findings).measured.get("akras_rules") == verdict


def test_an_empty_reply_is_no_absence(archive, monkeypatch):
    archive.route(ADDRESS, vizier)
    with monkeypatch.context() as vanished:
        vanished.setitem(SKY, "I/355/gaiadr3", [])
        with pytest.raises(SourceError, match="is known to have") as fault:
            Gaia().fetch(at(10, 20))
    assert fault.value.status == "failed" and Gaia().fetch(at(10, 20))


def test_an_absence_is_asked_about_again_after_a_month(archive, monkeypatch):
    archive.route("vizier.cfa.harvard.edu/viz-bin/votable", vizier)  # the mirror
    with pytest.raises(NoDataError):
        Gaia().fetch(at(1, 2))
    monkeypatch.setitem(SKY, "I/355/gaiadr3", [(1, 2, {"Gmag": 9.0})])
    for entry in Path(conf.cache_dir).glob("downloads/*/[!.]*"):
        os.utime(entry, (0, 0))
    assert Gaia().fetch(at(1, 2)).data["phot_g_mean_mag"] == 9


def test_known_answers(archive):
    archive.route(ADDRESS, vizier)
    answers = [
        one for kind in (Gaia, TwoMass, AllWISE, MSX) for one in kind().known_answers()
    ]
    for known in answers:
        values = known.ask()
        for name, right in known.expected.items():
            assert np.min(right) <= values[name] <= np.max(right)
    assert len(answers) == 6


def test_the_catalogue_views_train_on_fetched_rows(archive, monkeypatch):
    rng, rows = np.random.default_rng(0), range(60)
    glow = [row % 2 + rng.normal(0, 0.05) for row in rows]
    gaia = [{"Gmag": 18.0, "BPmag": 18.4 - one, "RPmag": 17.4 - one} for one in glow]
    msx = [{"A": 3 - 2 * one, "C": 3.0, "D": 5.0, "E": 10.0} for one in glow]
    for name, cells in ("I/355/gaiadr3", gaia), ("V/114/msx6_gp", msx):
        monkeypatch.setitem(SKY, name, [(100 + row, 0, cells[row]) for row in rows])
    archive.route(ADDRESS, vizier)
    pictured = "views.dss2 views.picture outputs.kind outputs.morphology".split()  # noqa: SIM905
    recipe = Recipe.read("nebula").with_settings(
        dict.fromkeys(pictured) | {"training.folds": 2, "training.repeats": 1}
    )
    known = Table(
        {"ra": np.add(rows, 100), "dec": [0] * 60, "PNstat": ["HII", "T"] * 30}
    )
    model = train(recipe, catalog=known, workers=1)
    results = classify(model, [at(100, 0), at(101, 0)])
    assert results["label"].tolist() == ["mimic", "PN"]
    assert set(results["views"]) == {"gaia infrared"}
    assert sum(one.path.endswith("votable") for one in archive.requests) == 4


def test_a_limit_in_a_cell_is_no_detection():
    row = TwoMass().fetch(Source("a", meta={"Jmag": ">17.2", "Hmag": 15, "Kmag": 14}))
    assert np.isnan(row.data["j_m"]) and row.data["h_m"] == 15
    fluxes = {"MSX6C": "G1", "A": 1, "C": "< 0.75", "D": 3, "E": 8}
    assert MSX().fetch(Source("a", meta=fluxes)).data["msx12_jy"] == -0.75


def test_some_of_the_columns_are_used_when_no_row_can_be_looked_up(archive):
    table = Table({"ra": [10], "dec": [20], "Jmag": [15], "Hmag": [14]})
    table["W1mag"], table["W4mag"], table["a"], table["e"] = 12, 4, 3, 0.5
    (row,) = measure(everything(), catalog=table, offline=True, workers=1)
    assert (row["akras_rules"], row["colour_J_H"]) == ("met", 1)
    assert "own 2MASS values are used: offline" in row["notes"]
    assert "own MSX" not in row["notes"]

    archive.route(ADDRESS, Reply(status=503))
    with pytest.raises(SourceError, match="VizieR"):
        TwoMass().fetch(Catalog(table)[0])
    archive.route(ADDRESS, vizier)
    assert TwoMass().fetch(Catalog(table)[0]).data["j_m"] == 14
