"""The classifiers of Gaia rows and infrared fluxes, on simulated rows."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.ensemble import GradientBoostingClassifier

from astrosift import NoDataError, Source, classify, stack_arrays
from astrosift.plugins.models.photometry import (
    GaiaClassifier,
    InfraredClassifier,
    _committee,
)
from astrosift.testing import check_classifier

LABELS = np.array(["PN", "mimic"] * 60)


@pytest.fixture(scope="module", autouse=True)
def few_trees():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_committee, "TREES", 15)
        yield


def gaia_rows(glows, rng, **more):
    g, colour = rng.uniform(15, 20, len(glows)), rng.uniform(0.5, 2, len(glows))
    return stack_arrays(
        [
            {
                "phot_g_mean_mag": g[row],
                "phot_bp_mean_mag": g[row] + 0.4 * colour[row] - glow,
                "phot_rp_mean_mag": g[row] - 0.6 * colour[row] - glow,
                **{name: values[row] for name, values in more.items()},
            }
            for row, glow in enumerate(glows)
        ]
    )


def msx_rows(ratios, f21=10.0):
    return stack_arrays(
        [
            {"msx8_jy": f21 / ratio, "msx12_jy": 3, "msx14_jy": 5, "msx21_jy": f21}
            for ratio in ratios
        ]
    )


@pytest.fixture(scope="module")
def gaia():
    rng = np.random.default_rng(0)
    return GaiaClassifier(random_state=0).fit(
        gaia_rows(1.0 * (LABELS == "PN"), rng), LABELS
    )


def test_contracts():
    rng = np.random.default_rng(0)
    check_classifier(GaiaClassifier(), gaia_rows(1.0 * (LABELS == "PN"), rng), LABELS)
    ratios = rng.uniform(2, 4, 120) + 5 * (LABELS == "PN")
    check_classifier(InfraredClassifier(), msx_rows(ratios), LABELS)


@pytest.mark.parametrize(
    ("kind", "survey"), [(GaiaClassifier, "gaia"), (InfraredClassifier, "msx")]
)
def test_a_view_without_its_columns_is_refused(kind, survey):
    X = stack_arrays([{"j_m": row} for row in range(len(LABELS))])
    with pytest.raises(NoDataError, match=f"9 objects of each class.*'{survey}'"):
        kind().fit(X, LABELS)


def test_saved_trees_answer_as_scikit_learn_s_do(monkeypatch):
    rng, fitted = np.random.default_rng(0), []
    X = rng.normal(size=(300, 4))
    y, weights = X[:, 0] * X[:, 1] > 0.2, rng.uniform(1, 2, 300)
    fit = GradientBoostingClassifier.fit
    monkeypatch.setattr(
        GradientBoostingClassifier,
        "fit",
        lambda *given: fitted.append(fit(*given)) or fitted[0],
    )
    trees = _committee._trees(X, y, weights, 0)
    score = trees["tree_start"] + _committee.Forest(trees["tree_nodes"])(X).sum(axis=0)
    assert score == pytest.approx(fitted[0].decision_function(X), abs=1e-5)


def test_a_field_star_lowers_the_odds_no_further_than_a_stranger_could(gaia):
    p = gaia.predict_proba(gaia_rows([0, 1], np.random.default_rng(1)))
    star, nebula = p[:, 0] / p[:, 1]
    assert 0.15 <= star < 0.25 and nebula > 5


def test_a_column_that_one_class_lacks_says_nothing():
    rng = np.random.default_rng(0)
    known = np.where(LABELS == "PN", 1.0, np.nan)
    X = gaia_rows(np.zeros(120), rng, parallax=known, pm=known, ruwe=known)
    fitted = GaiaClassifier(random_state=0).fit(X, LABELS)
    both = [1, np.nan]
    asked = gaia_rows([0, 0], rng, parallax=both, pm=both, ruwe=both)
    assert fitted.predict_proba(asked)[:, 0] == pytest.approx(0.5, abs=0.2)


def test_gaia_abstains_without_colours_or_far_from_what_it_saw(gaia):
    X = gaia_rows([0, np.nan, 6], np.random.default_rng(1))
    assert [one and one.cause for one in gaia.screen(X)] == [
        "",
        "no_colours",
        "unfamiliar",
    ]
    for row, drawn in enumerate([1, 0]):
        gaia.draw(figure := Figure(), X[[row]])
        assert len(figure.axes) == drawn


def test_the_infrared_speaks_only_for_sources_like_its_sample():
    ratios = np.random.default_rng(0).uniform(2, 4, 120) + 5 * (LABELS == "PN")
    fitted = InfraredClassifier(random_state=0).fit(msx_rows(ratios), LABELS)
    X = np.concatenate([msx_rows([8, 1]), msx_rows([8], f21=2), msx_rows([8], f21=-4)])
    causes = [one and one.cause for one in fitted.screen(X)]
    assert causes == ["", "not_red", "too_faint", "too_faint"]
    assert fitted.predict(X[:1]) == ["PN"]


def test_a_wrong_unit_gets_a_question_and_no_class():
    fluxes = {"msx8_jy": 1.3, "msx12_jy": 5.2, "msx14_jy": 6.0, "msx21_jy": 10.3}
    colours = {"Gmag": 17.9, "BPmag": 17.0, "RPmag": 16.4}
    astrometry = {"parallax": 0.4, "pm": 5.0}
    rows = [
        fixed | {name: factor * value for name, value in scaled.items()}
        for fixed, scaled, factors in [
            ({}, fluxes, [1, 1000]),
            (colours, astrometry, [1, 1000, 0.001]),
        ]
        for factor in factors
    ]
    sources = [Source("candidate", meta=row) for row in rows]
    results = classify("nebula", sources, offline=True, workers=1)
    assert list(results["label"]) == ["PN", "", "PN", "", ""]
    assert "in Jy?" in results["reason"][1]
    assert all("mas/yr?" in reason for reason in results["reason"][3:])


def test_a_source_too_red_for_j_is_judged_by_h_and_ks():
    rng, is_pn = np.random.default_rng(0), LABELS == "PN"
    h = np.where(is_pn, 12.5, 15) + rng.normal(0, 0.2, 120)
    fluxes = {"msx8_jy": 2, "msx12_jy": 3, "msx14_jy": 5, "msx21_jy": 10}
    X = stack_arrays([fluxes | {"j_m": 1.2 * one, "h_m": one, "k_m": 12} for one in h])
    fitted = InfraredClassifier(random_state=0).fit(X, LABELS)
    # The mimics' J of 18 is beyond 2MASS, so no model has learned from it.
    with_j = [tier for tier in fitted.committees_ if "J − H" in fitted.tiers[tier]]
    assert not with_j
    X["j_m"] = np.nan
    assert fitted.score(X, LABELS) == 1
