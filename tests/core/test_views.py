"""How views abstain and combine, and what becomes of a source."""

from dataclasses import replace

import numpy as np
import pytest
import toy
from loopback import Reply
from scipy.special import logit

import astrosift
from astrosift import ArrayResource, AstrosiftError, Model, Source, classify


def column_view(name, **more):
    survey = {"use": "columns", "names": [name]}
    return {"surveys": [survey], "classifier": "sklearn", **more}


def labelled(column, count=40, share=2):
    rng = np.random.default_rng(0)
    return [
        Source(
            f"{column} {row}",
            label="other" if row % share else "sought",
            meta={column: rng.normal(-1.5 if row % share else 1.5)},
        )
        for row in range(count)
    ]


def trained(views, sources, **settings):
    recipe = toy.recipe({"views": views, "training.folds": 2} | settings)
    return astrosift.train(recipe, catalog=sources, workers=1)


@pytest.fixture(scope="module")
def joined():
    views = {
        "a": column_view("a", knows=["star"], only_in_favour_above={"size": 10}),
        "b": column_view("b", knows=["star", "cloud"]),
    }
    settings = {"vote": "evidence", "training.calibration": "logistic"}
    parts = [
        trained({name: views[name]}, labelled(name, 120, share), **settings)
        for name, share in (("a", 2), ("b", 6))
    ]
    return Model.join(toy.recipe({"views": views} | settings), parts)


@pytest.mark.parametrize(
    ("requires", "status"),
    [(None, "out_of_range"), (["main"], "out_of_range"), ([], "ok")],
)
def test_a_joint_view_is_stopped_by_a_refused_input(requires, status):
    sources = [
        Source(one.name, label=one.label, data=one.data, meta={"a": one.data})
        for one in toy.sources()
    ]
    joint = {"inputs": ["main", "table"], "classifier": "sklearn", "requires": requires}
    views = {
        "main": {"surveys": ["toy-file"], "steps": ["toy-measure"]},
        "table": {"surveys": [{"use": "columns", "names": ["a"]}]},
        "joint": joint,
    }
    asked = [Source(str(x), data=x, meta={"a": 2}) for x in (5000, "absent")]
    refused, absent = classify(trained(views, sources), asked)
    assert refused["status"] == status
    assert absent["status"] == ("no_data" if requires else "ok")


def test_a_view_that_was_never_learned_has_no_data():
    inputs = {name: {"surveys": column_view(name)["surveys"]} for name in "ab"}
    joint = {"inputs": ["a", "b"], "classifier": "sklearn"}
    model = trained(inputs | {"joint": joint, "c": column_view("b")}, labelled("a"))
    asked = [Source("b", meta={"b": 1}), Source("both", meta={"a": 2, "b": 1})]
    assert classify(model, asked)["status"].tolist() == ["no_data", "ok"]


@pytest.mark.parametrize(("weight", "status"), [(1, "failed"), (0, "ok")])
def test_only_a_voting_view_fails_a_row(archive, weight, status):
    archive.route(
        "toy.example", lambda asked: "1" if "sought" in asked.query["name"] else "-1"
    )
    sources = [
        Source(f"{one.name} {one.label}", label=one.label, meta=one.meta)
        for one in labelled("a", 12)
    ]
    remote = {
        "surveys": ["toy-archive"],
        "classifier": "toy-centroids",
        "weight": weight,
    }
    model = trained({"a": column_view("a"), "remote": remote}, sources)
    archive.route("toy.example", Reply(status=503))
    source = Source("new", meta={"a": 2})
    (row,) = classify(model, source)
    assert row["status"] == status and "503" in row["reason"] + row["notes"]
    (row,) = classify(model, source, offline=True)
    assert (row["label"], row["notes"]) == ("sought", "offline, so without remote")


def test_evidence_is_at_even_odds_whatever_the_training_shares(joined):
    asked = [Source(name, meta={name: 0.0}) for name in "ab"]
    results = classify(joined, asked)
    assert results["p_sought"].tolist() == pytest.approx([0.5, 0.5], abs=0.13)
    assert results["views"].tolist() == ["a", "b"]
    assert results["reason_b"].tolist() == ["no b is given", ""]
    assert "even odds" in joined.card and set(joined.figures["scope"]) == {"a", "b"}


@pytest.mark.parametrize(
    ("a", "b", "odds"),
    [
        (4, 4, 16),
        (1 / 4, 1 / 4, 1 / 16),
        (99, 1 / 4, 1 / 4),  # a has never seen a cloud
        (1 / 4, 99, 99 / 4),  # b knows all that a does
        (np.nan, 4, 4),
    ],
)
def test_no_view_outvotes_another_on_a_kind_that_it_never_saw(joined, a, b, odds):
    answers = {
        name: np.array([[1, x]]) / (1 + x) for name, x in {"a": a, "b": b}.items()
    }
    ((other, sought),) = joined.recipe.build_vote().combine(answers)
    assert sought / other == pytest.approx(odds)


def test_a_view_may_be_heard_only_in_favour(joined):
    asked = [
        Source(f"{x} {size}", size=size, meta={"a": x})
        for x, size in [(-2, 9), (-2, 11), (2, 11)]
    ]
    results = classify(joined, asked)
    assert results["label"].tolist() == ["other", "", "sought"]
    assert results["cause"][1] == "cannot_rule_out"


def test_a_prior_multiplies_the_odds(model, joined):
    for subject, source in (model, 0.3), (joined, Source("a", meta={"a": 0.3})):
        usual, rare = (classify(subject, source, prior=p) for p in (None, 0.1))
        shift = logit(rare["p_sought"][0]) - logit(usual["p_sought"][0])
        assert shift == pytest.approx(np.log(1 / 9))
        assert (usual["label"][0], rare["label"][0]) == ("sought", "other")
        assert rare.meta["prior"] == 0.1


def test_parts_must_have_been_trained_as_the_recipe_says(joined):
    other = joined.recipe.with_settings({"views.a.steps": ["toy-measure"]})
    with pytest.raises(AstrosiftError, match="'a' differ"):
        Model.join(other, [joined])


def test_a_bulk_survey_is_asked_once():
    asked = []

    @astrosift.register("toy-bulk")
    class Bulk(astrosift.Survey):
        asks_in_bulk = True

        def fetch(self, source):
            return ArrayResource({"x": [float(source.name)]})

        def fetch_many(self, sources):
            asked.append(len(sources))
            return super().fetch_many(sources)

    recipe = toy.recipe(
        {"views.main": {"surveys": ["toy-bulk"], "steps": ["toy-measure"]}}
    )
    results = astrosift.measure(recipe, [Source(str(x)) for x in range(50)], workers=1)
    assert asked == [50] and results["brightness"].tolist() == list(range(50))


def test_a_vote_is_a_plugin_with_settings_of_its_own():
    @astrosift.register("toy-chair")
    class Chair(astrosift.Vote):
        view_settings = {"chairs": bool}  # noqa: RUF012

        def combine(self, answers):
            return next(answers[k] for k in answers if self.settings[k].get("chairs"))

    views = {"a": column_view("a"), "b": column_view("b", chairs=True)}
    sources = [
        replace(one, meta=one.meta | {"b": -one.meta["a"]}) for one in labelled("a")
    ]
    model = trained(views, sources, vote="toy-chair")
    assert classify(model, Source("x", meta={"a": 3, "b": 3}))["label"][0] == "other"
    with pytest.raises(AstrosiftError, match=r"no setting views\.b\.chairs"):
        toy.recipe({"views": views})
    with pytest.raises(AstrosiftError, match=r"views\.b\.chairs: .*boolean"):
        model.recipe.with_settings({"views.b.chairs": "perhaps"})
