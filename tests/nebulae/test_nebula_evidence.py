"""The shipped model on catalogue rows, alone and together."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table

import astrosift
from astrosift import Source
from astrosift.plugins.models.nebulae._demo import DUSTY, FIELD_STAR, GLOWING, REDDENED


def classify(*sources, **options):
    return astrosift.classify(
        "nebula", list(sources), offline=True, workers=1, **options
    )


def test_gaia_cannot_overrule_the_infrared_about_an_h_ii_region():
    (row,) = classify(Source("both", meta=GLOWING | DUSTY | REDDENED))
    assert row["p_PN_gaia"] > 0.9
    assert (
        row["p_PN"] == pytest.approx(row["p_PN_infrared"]) and row["label"] == "mimic"
    )


def test_a_field_star_has_a_floor_and_no_voice_against_a_large_nebula():
    small, large, glowing = classify(
        Source("small", size=8 * u.arcsec, meta=FIELD_STAR),
        Source("large", size=40 * u.arcsec, meta=FIELD_STAR),
        Source("glowing", size=40 * u.arcsec, meta=GLOWING),
    )
    assert 0.13 < small["p_PN"] < 0.3
    assert (large["label"], large["cause"], glowing["label"]) == (
        "",
        "cannot_rule_out",
        "PN",
    )
    assert "offline, so without dss2, msx" in small["notes"]


def test_a_stranger_does_not_veto_an_infrared_nebula():
    nebula = {"msx8_jy": 0.4, "msx12_jy": -1.0, "msx14_jy": 2.5, "msx21_jy": 6.0}
    (row,) = classify(Source("both", meta=nebula | FIELD_STAR))
    assert row["p_PN_gaia"] < 0.3 and row["label"] == "PN"
    assert (
        row["p_PN"] / row["p_mimic"]
        > 0.15 * row["p_PN_infrared"] / row["p_mimic_infrared"]
    )


def test_no_evidence_is_no_class():
    (row,) = classify(
        Source("faint", meta={"Gmag": 20.8, "BPmag": np.nan, "RPmag": np.nan})
    )
    assert (row["status"], row["label"]) == ("no_data", "")


def test_real_rows_with_hash_s_undecided_labels(real_data):
    stars = Table.read(real_data / "nebulae/gaia/stars.csv")
    stars = stars[stars["split"] == "test"][::8]
    undecided = np.where(stars["kind"] == "likely PN", "Likely", "Possible PN")
    stars["label"] = np.where(stars["label"].mask, undecided, stars["label"])
    evaluation = astrosift.evaluate("nebula", catalog=stars, offline=True, workers=1)
    assert evaluation["auc"] > 0.9 and "failed" not in evaluation.results["status"]
    assert list(evaluation.unlabelled["catalog_label"]) == ["Likely", "Possible PN"]
