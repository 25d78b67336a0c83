import dataclasses
import logging
import shutil

import numpy as np
import pytest
import toy
from astropy.coordinates import SkyCoord

import astrosift
from astrosift import (
    ArrayResource,
    AstrosiftError,
    ImageResource,
    NoDataError,
    Source,
    SourceError,
    classify,
    conf,
)
from astrosift._model.calibration import PlattScaling
from astrosift.plugins.models.sklearn_head import SklearnHead

fits = []


@astrosift.register("toy-spy")
class Spy(toy.Centroids):
    def fit(self, X, y, groups):
        fits.append((X["x"][:, 0].copy(), y, groups))
        return super().fit(X, y)


def train(sources, settings=None, **options):
    fits.clear()
    recipe = toy.recipe({"views.main.classifier": "toy-spy"} | (settings or {}))
    return astrosift.train(recipe, catalog=sources, workers=1, **options)


def changed(sources, **fields):
    return [
        dataclasses.replace(
            source, **{key: value(row) for key, value in fields.items()}
        )
        for row, source in enumerate(sources)
    ]


def test_groups_and_their_copies_stay_in_one_fold():
    sources = changed(toy.sources(), data=float, meta=lambda row: {"group": row // 3})
    model = train(sources, {"training.copies": 2})
    *folds, (everything, _, _) = fits
    assert len(everything) == 180 and len(np.unique(everything)) == 180
    absences = np.zeros(20)
    for x, _, _ in folds:
        examples = np.bincount(np.rint(x).astype(int) // 3, minlength=20)
        assert set(examples) == {0, 9}
        absences += examples == 0
    assert set(absences) == {1}
    assert set(model.figures["n"]) == {60}


def test_figures_come_from_unseen_objects():
    # With random labels, one nearest neighbour is perfect on its own training set.
    noise = changed(toy.sources(200), data=np.random.default_rng(0).random(200).item)
    nearest = {
        "use": "sklearn",
        "estimator": "KNeighborsClassifier",
        "parameters": {"n_neighbors": 1},
    }
    model = train(noise, {"views.main.classifier": nearest, "training.copies": 1})
    figures = {row["metric"]: row["value"] for row in model.figures}
    assert figures["accuracy"] < 0.65 and figures["log_loss"] < 0.75


def test_the_seed_decides_the_model():
    def checksum(seed):
        return train(
            toy.sources(), {"training.copies": 1, "training.seed": seed}
        ).checksum

    assert checksum(1) == checksum(1) != checksum(2)


def test_only_train_rows_are_used():
    split = ["Train", "train", "test"]
    model = train(changed(toy.sources(), meta=lambda row: {"split": split[row % 3]}))
    assert len(fits[-1][0]) == 40
    assert not model.was_trained_on(Source("train 2"))


def test_a_balanced_holdout_leaves_its_test_objects_unseen():
    sources = toy.sources(100) + toy.sources(80, prefix="more")[::2]
    model = train(sources, {"training.holdout": [0.1, 0.1], "training.balance": True})
    ((_, labels, _),) = fits
    assert np.unique(labels, return_counts=True)[1].tolist() == [40, 40]
    assert len(model.held_out) == 10
    assert not any(
        model.was_trained_on(Source(name)) for name in model.held_out["name"]
    )
    by_name = {source.name: source for source in sources}
    again = classify(
        model, [by_name[name] for name in model.held_out["name"]], workers=1
    )
    assert np.allclose(again["p_sought"], model.held_out["p_sought"])


def test_labels_in_other_spellings():
    spellings = ["OTHER", "T", "t", "Sought", "L", None]
    settings = {"labels": {"sought": ["T"], "other": ["t"]}, "unlabelled": ["L"]}
    model = train(
        changed(toy.sources(), label=lambda row: spellings[row % 6]), settings
    )
    assert model.training["classes"] == {"other": 20, "sought": 20}
    assert model.training["left_out"] == {"unlabelled": 20}


def test_an_object_listed_twice_is_used_once(tmp_path):
    catalog = toy.write_catalog(tmp_path)
    catalog.write_text(catalog.read_text() + "\nTRAIN 0,0.txt,other")
    assert train(catalog).training["left_out"] == {"repeated": 1}


def test_one_position_is_one_group():
    places = SkyCoord(np.arange(60) // 2, np.arange(60) % 2 / 3600, unit="deg")
    model = train(changed(toy.sources(), coord=places.__getitem__))
    assert len(set(fits[-1][2])) == 30
    assert model.was_trained_on(Source("an alias", coord=places[0]))
    assert not model.was_trained_on(
        Source("elsewhere", coord=SkyCoord(0, 0.01, unit="deg"))
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("sought", "other"), "60 other, 0 sought"),
        (lambda text: "\n".join(text.splitlines()[:7]), "at least 5"),
        (lambda text: text + "\nnew,1.txt,galaxy", "'galaxy' \\(1 rows\\)"),
        (lambda text: text + "\ntrain 0,0.txt,sought", "listed twice"),
        (lambda text: text + "\nnew,gone.txt,other", "no file .*gone.txt"),
        (
            lambda text: text.replace("label", "label,split") + ",train",
            "59 labelled rows have no",
        ),
        (lambda text: text.replace("label", "kind"), "--column label="),
    ],
)
def test_faults_are_found_before_any_work(tmp_path, fetched, edit, message):
    catalog = toy.write_catalog(tmp_path)
    catalog.write_text(edit(catalog.read_text()))
    with pytest.raises(AstrosiftError, match=message):
        train(catalog)
    assert not fetched()


def test_training_carries_on(tmp_path, fetched, monkeypatch):
    catalog, output = toy.write_catalog(tmp_path), tmp_path / "toy.model"
    unbroken = train(catalog)
    fit = Spy.fit

    def interrupted(self, X, y, groups):
        if len(fits) == 2:
            raise KeyboardInterrupt
        return fit(self, X, y, groups)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Spy, "fit", interrupted)
        train(catalog, output=output)
    fetched()
    assert train(catalog, output=output).checksum == unbroken.checksum
    assert len(fits) == 4 and not fetched()


def test_an_extra_output_is_given_only_if_it_means_something():
    sources = toy.sources(200)
    sources = changed(
        sources,
        meta=lambda row: {
            "glare": "AB"[int(sources[row].data > 1.5)],
            "luck": "AB"[row // 2 % 2],
        },
    )
    output = {
        "inputs": ["main"],
        "classifier": "toy-centroids",
        "classes": ["A", "B"],
        "when": "sought",
    }
    outputs = {
        name: output | {"label_column": name} for name in ("glare", "luck", "unknown")
    }
    model = train(sources, {"outputs": outputs})
    results = classify(model, [-2.0, 0.8, 3.0])
    assert results["glare"].tolist() == ["", "A", "B"]
    assert not {"luck", "unknown"} & set(results.colnames)
    assert "No luck is given" in model.card


@astrosift.register("toy-needy")
@dataclasses.dataclass(eq=False)
class Needy(toy.Centroids):
    fewest: int = 0

    def fit(self, X, y):
        if len(X) < self.fewest:
            raise NoDataError("it needs more")
        return super().fit(X, y)


def test_a_view_with_nothing_to_learn_from_is_left_out():
    def needy(fewest):
        return toy.VIEW | {"classifier": {"use": "toy-needy", "fewest": fewest}}

    # No fold has all 60 objects, but the final fit does.
    model = train(toy.sources(), {"views.few": needy(61), "views.all": needy(60)})
    assert set(model.heads) == {"main", "all"}
    assert "No few is given: it needs more." in model.card
    with pytest.raises(AstrosiftError, match="In main, it needs more"):
        train(toy.sources(), {"views.main": needy(61)})


def test_an_augmentation_may_change_the_label():
    @astrosift.register("toy-dim")
    class Dim(astrosift.Augmentation):
        def augment(self, resource, rng):
            assert resource.meta["label"] == "sought"
            return resource.replace(data={"x": [-9, 1]}).with_meta(
                relabel={"label": "other"}
            )

    train(
        toy.sources(),
        {"views.main.steps": ["toy-dim"], "training.copies": {"sought": 1}},
    )
    x, labels, _ = fits[-1]
    assert labels[x == -9].tolist() == ["other"] * 30


def test_calibration_undoes_overconfidence_and_a_wrong_prior():
    rng = np.random.default_rng(0)
    logit = rng.normal(0, 2, 20000)
    truth = (rng.random(20000) < 1 / (1 + np.exp(-logit))).astype(int)
    boast = 1 / (1 + np.exp(-(2 * logit + 1)))
    fitted = PlattScaling.fit(np.column_stack([1 - boast, boast]), truth, "logistic")
    assert (fitted.scale, fitted.offsets[1]) == pytest.approx((0.5, -0.5), abs=0.04)


def test_a_majority_vote_marks_its_ties():
    recipe = toy.recipe({"vote": "majority", "views": dict.fromkeys("abc", toy.VIEW)})
    sought = {"a": [0.6, 0.6], "b": [0.6, 0.1], "c": [0.01, np.nan]}
    answers = {
        view: np.column_stack([1 - np.array(p), p]) for view, p in sought.items()
    }
    vote = recipe.build_vote()
    winner, tied = vote.decide(answers, vote.combine(answers))
    assert (winner.tolist(), tied.tolist()) == ([1, 0], [False, True])


def test_balancing_comes_before_fetching_and_spares_a_small_set(tmp_path, fetched):
    catalog = toy.write_catalog(tmp_path)
    heading, *rows = catalog.read_text().splitlines()
    for rare, kept in (20, 40), (10, 40):
        catalog.write_text("\n".join([heading, *rows[::2], *rows[1::2][:rare]]))
        model = train(catalog, {"training.balance": True})
        assert sum(model.training["classes"].values()) == len(fetched()) == kept
        assert model.training["classes"]["sought"] == rare


def test_a_sample_is_the_start_of_a_larger_one():
    small, large = (train(toy.sources(), sample=size) for size in (12, 30))
    assert small.training["classes"] == {"other": 6, "sought": 6}
    assert set(small.held_out["name"]) < set(large.held_out["name"])
    with pytest.raises(AstrosiftError, match="2 sought in the sample"):
        train(toy.sources(), sample=4)


def test_the_card_says_when_its_figures_mean_little():
    few = train(toy.sources(), {"training.holdout": [0.1, 0.1]}).card
    assert "too few test objects to judge this model: 3 other, 3 sought" in few
    same = train(toy.sources(), {"views.baseline": toy.VIEW | {"weight": 0}}).card
    assert "does not beat its baseline" in same
    noise = changed(toy.sources(), data=np.random.default_rng(0).random(60).item)
    assert "does not clearly beat a guess" in train(noise).card
    assert "brier" not in few + same and "brier" in train(toy.sources()).card


@astrosift.register("toy-costly")
@dataclasses.dataclass(frozen=True)
class Remote(astrosift.Survey):
    name: str
    down, asked = set(), []

    def cost(self, source):
        return 2, 1e6

    def fetch(self, source):
        self.asked.append(self.name)
        if self.name in self.down:
            raise SourceError("it is down")
        return ArrayResource({"x": [source.label == "sought", len(source.name)]})


def train_remotely(*down, **options):
    Remote.asked.clear()
    Remote.down = set(down)
    views = {
        name: {
            "surveys": [{"use": "toy-costly", "name": name}],
            "classifier": "toy-spy",
        }
        for name in ("main", "second")
    }
    with conf.set_temp("offline", False):
        sources = changed(toy.sources(), data=lambda row: None)
        return train(sources, {"views": views}, **options)


def test_the_cost_comes_first_and_a_broken_view_spares_the_others(tmp_path, caplog):
    caplog.set_level(logging.INFO, "astrosift")
    model = train_remotely("second", output=tmp_path / "toy.model")
    assert "about 240 requests and 120 MB" in caplog.messages[0]
    assert "it is down" in caplog.messages[1]
    assert model.training["failed_views"] == {"second": 60}
    assert sum(model.training["classes"].values()) == 60
    assert "second" in train_remotely(output=tmp_path / "toy.model").heads


def test_nothing_starts_without_a_survey_or_without_room(monkeypatch):
    with pytest.raises(AstrosiftError, match="No survey answers"):
        train_remotely("main", "second")
    assert sorted(Remote.asked) == ["main", "second"]
    full = shutil.disk_usage(".")._replace(free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    with pytest.raises(AstrosiftError, match=r"120 MB, but .* only 100 MB"):
        train_remotely()
    assert not Remote.asked


def test_a_model_refuses_bands_that_it_never_saw(tmp_path):
    def image(row, band):
        path = tmp_path / f"{row}{band}.fits"
        pixels = np.random.default_rng(row).normal(row % 2, 0.1, (8, 8))
        ImageResource({band: pixels}).to_hdulist().writeto(path)
        return Source(f"{row}", files=path, label=["other", "sought"][row % 2])

    view = {"surveys": ["image-file"], "classifier": "sklearn"}
    model = train([image(row, "r") for row in range(10)], {"views.main": view})
    results = classify(model, [image(11, "r"), image(13, "W1")], workers=1)
    assert [row["label"] or row["cause"] for row in results] == [
        "sought",
        "unseen_band",
    ]


def test_scikit_learn_s_head_says_what_kind_of_array_it_takes():
    with pytest.raises(ValueError, match="structured array, as stack_arrays"):
        SklearnHead().fit(np.zeros((4, 2)), np.array(["a", "b"] * 2))
