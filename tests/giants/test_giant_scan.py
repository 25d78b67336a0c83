from unittest.mock import Mock

import astropy.units as u
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from astrosift import Model, NoDataError, SourceError, stack_arrays
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.models.giants import (
    NumaxNeighbours,
    ScanNetwork,
)
from astrosift.plugins.models.giants._scan_classifiers import (
    network_targets,
    train_machine,
    with_second_opinion,
)
from astrosift.plugins.steps.giants import ModeScan, ObserveAgain
from astrosift.testing import check_classifier, check_step


@pytest.fixture(scope="module")
def campaign(measure):
    return measure(SimulatedGiant("RGB", numax=60).spectrum(duration=82, seed=0))


def mean_power(spectrum, low, high):
    frequency = spectrum.frequency.value
    return spectrum.power.value[(frequency > low) & (frequency < high)].mean()


@pytest.mark.parametrize("step", [ModeScan(), ObserveAgain()])
def test_contract(step, clump_star):
    check_step(step, clump_star)


class TestModeScan:
    def test_the_sharpest_fold_is_at_the_true_dnu(self, campaign):
        arrays = ModeScan()(campaign).arrays()
        sharpest = arrays["spacings"][(arrays["harmonics"] ** 2).sum(axis=1).argmax()]
        true = SimulatedGiant("RGB", numax=60).dnu.value
        assert sharpest == pytest.approx(true, rel=0.015)

    def test_only_a_long_series_trusts_the_measured_dnu(self, campaign, clump_star):
        short, long = (
            ModeScan()(one).data["spacings"] for one in (campaign, clump_star)
        )
        assert short[-1] / short[0] > 1.35
        assert long[-1] / long[0] < 1.1
        assert long.mean() == pytest.approx(clump_star.meta["dnu"].value, rel=0.002)

    def test_only_a_long_series_has_phases(self, campaign, clump_star):
        assert np.isnan(ModeScan()(campaign).data["phases"]).all()
        assert ModeScan()(clump_star).data["phases"] == pytest.approx(
            [-0.2] * 2, abs=0.12
        )

    def test_a_metal_poor_star_must_be_hotter_to_be_warm(self, campaign):
        def warmth(**given):
            return ModeScan()(campaign.with_given(**given)).data["warmth"]

        solar = warmth(teff=4800, feh=0)
        assert warmth(teff=4.9 * u.kK, feh=0) == pytest.approx(solar + 100)
        assert warmth(teff=4800, feh=-0.5) < solar - 150

    def test_the_error_grows_with_what_is_not_known(self, campaign):
        cases = [
            {"teff_err": 1, "feh": 0, "feh_err": 0.001},
            {"teff_err": 40, "feh": 0, "feh_err": 0.04},
            {"teff_err": -999, "feh": 0},
            {"feh": -9999},
        ]
        errors = [
            ModeScan()(campaign.with_given(teff=4800, **one)).data["warmth_err"]
            for one in cases
        ]
        assert errors == pytest.approx([55, 70, 123, 177], abs=1)

    @pytest.mark.parametrize(
        ("given", "note"),
        [
            ({"header_teff": 4800}, ""),
            ({"feh": 0}, ""),
            ({"teff": -999}, "teff of -999 was taken to mean unknown"),
            ({"teff": 6500}, "teff of 6500 is outside 3800 to 5500"),
            ({"teff": 5200, "feh": -2}, "feh of -2 is outside -1 to 0.6"),
        ],
    )
    def test_values_that_do_not_count(self, campaign, given, note):
        scan = ModeScan()(campaign.with_given(**given))
        assert np.isnan(scan.data["warmth"])
        added = scan.notes[len(campaign.notes) :]
        assert [note in one for one in added] == [True] * bool(note)

    def test_a_long_series_needs_no_temperature(self, clump_star):
        scan = ModeScan()(clump_star.with_given(teff=4800))
        assert np.isnan(scan.data["warmth"]) and scan.notes == clump_star.notes


class TestObserveAgain:
    def copies(self, star, count=30, **settings):
        rng = np.random.default_rng(0)
        return [ObserveAgain(**settings)(star, rng) for _ in range(count)]

    def test_gaps_shorten_a_copy_and_leave_its_power(self, clump_star):
        copies = self.copies(clump_star, days=(82, 82), noisy=0, gapped=1)
        assert all(55 < one.duration.value < 78 for one in copies)
        power = np.mean([mean_power(one, 25, 45) for one in copies])
        assert power == pytest.approx(mean_power(clump_star, 25, 45), rel=0.15)

    def test_noise_lowers_the_hump(self, clump_star):
        copies = self.copies(clump_star, days=(300, 300), noisy=1)
        power = np.mean([mean_power(one, 25, 45) for one in copies])
        assert 1 < power < 0.85 * mean_power(clump_star, 25, 45)

    def test_numax_scatters_as_its_error_says(self, clump_star):
        scores = [
            (one.meta["numax"] - clump_star.meta["numax"]) / one.meta["numax_err"]
            for one in self.copies(clump_star, 100, days=(27, 27))
        ]
        assert np.std(u.Quantity(scores).value) == pytest.approx(1, abs=0.3)

    def test_epsilon_scatters_more_in_a_shorter_copy(self, clump_star):
        def scatter(days):
            copies = self.copies(clump_star, days=(days, days), gapped=0)
            return np.std([one.meta["epsilon_central"] for one in copies])

        assert 0 < 1.5 * scatter(1400) < scatter(300)

    def test_a_short_series_gives_no_copy(self, campaign):
        with pytest.raises(NoDataError, match="too short"):
            self.copies(campaign, 1)

    def test_it_needs_the_fit_of_the_oscillations(self, campaign):
        with pytest.raises(SourceError, match="right after 'measure-oscillations'"):
            self.copies(campaign.replace(power=campaign.power), 1)


class TestScanNetwork:
    @pytest.fixture
    def examples(self, measured_stars):
        spectra, states = measured_stars
        return stack_arrays([ModeScan()(one).arrays() for one in spectra]), states

    def test_contract(self, examples, monkeypatch):
        monkeypatch.setattr(ScanNetwork, "_fewest_steps", 5)
        check_classifier(ScanNetwork(members=2, width=4), *examples)
        with pytest.raises(NotFittedError):
            ScanNetwork().predict(examples[0])

    def test_it_learns_but_not_from_temperatures_that_it_never_saw(self, examples):
        X, y = examples
        network = ScanNetwork(members=2, width=8).fit(X[:24], y[:24])
        assert network.score(X[24:], y[24:]) == 1
        warm = X.copy()
        warm["warmth"], warm["warmth_err"] = 200, 50
        assert np.array_equal(network.predict_proba(warm), network.predict_proba(X))

    def test_one_pass_gives_both_the_answers_and_the_refusals(
        self, examples, monkeypatch
    ):
        network = Model.load("red-giant").heads["pattern"].classifier
        X = examples[0][:2].copy()
        X["duration"], X["harmonics"] = 27, 0
        apart = network.predict_proba(X), network.screen(X)
        judge = Mock(wraps=network._answers)
        monkeypatch.setattr(network, "_answers", judge)
        probabilities, refusals = network.predict_and_screen(X)
        assert np.array_equal(probabilities, apart[0]) and judge.call_count == 1
        assert list(map(str, refusals)) == list(map(str, apart[1]))

    def test_a_star_of_a_rare_mass_counts_for_more(self, examples):
        X, y = (np.tile(one, 10) for one in examples)
        X["dnu"][0] *= 0.85
        targets = network_targets(X, (y == "HeB").astype(int), np.arange(len(X)))
        usual, even = targets["weight"].T
        assert np.all(usual == 1) and even[0] > 4 * np.median(even)


class TestSecondOpinion:
    @pytest.fixture
    def data(self):
        """Two classes that differ only in where they lie; the last ten series are short."""
        rng, truth = np.random.default_rng(0), np.arange(70) % 2
        place = rng.normal(size=(70, 2)) + 8 * truth[:, None]
        place[60:, 1] = np.nan
        texture = rng.normal(size=(70, 3))
        return {"place": place, "texture": texture, "truth": np.eye(2)[truth]}

    def test_it_settles_long_series_and_leaves_short_ones(self, data):
        machine = train_machine(data, np.r_[:40, 60:70])
        logits = with_second_opinion(np.zeros((70, 2, 2)), machine, data)
        assert logits[40:60, 0].argmax(axis=1).tolist() == [0, 1] * 10
        assert not logits[60:].any()

    @pytest.mark.parametrize("rows", [np.r_[60:70], np.r_[:60:2, 60:70]])
    def test_it_has_no_say_without_long_series_of_both_classes(self, data, rows):
        logits = np.random.default_rng(1).normal(size=(70, 2, 2))
        machine = train_machine(data, rows)
        assert np.array_equal(with_second_opinion(logits, machine, data), logits)


class TestNumaxNeighbours:
    def stars(self, numax, error=0.5):
        return stack_arrays(
            [{"numax": x, "numax_err": error, "duration": 27} for x in numax]
        )

    @pytest.fixture
    def examples(self):
        numax = np.geomspace(30, 90, 300)
        labels = np.select([numax < 48, numax > 58], ["RC", "2CL"], "RC/2CL")
        return self.stars(numax), labels

    def test_contract(self, examples):
        check_classifier(NumaxNeighbours(), *examples)

    def test_it_abstains_between_the_classes(self, examples):
        fitted = NumaxNeighbours(undecided="RC/2CL", least_probability=0.7).fit(
            *examples
        )
        refusals = fitted.screen(self.stars([35, 48, 53, 80]))
        assert list(map(bool, refusals)) == [False, True, True, False]
        assert "does not separate 2CL and RC" in str(refusals[2])

    def test_an_uncertain_numax_gives_a_less_certain_answer(self, examples):
        fitted = NumaxNeighbours().fit(*examples)
        sure, unsure = (
            fitted.predict_proba(self.stars([42], e)).max() for e in (0.5, 6)
        )
        assert unsure < sure - 0.1
