"""All that the plugins hold only for models of file format 1, which release 0.1 wrote.

It is kept so that such files open and give the answers that they gave: the steps and the
network of that release's ``red-giant``, and the saved state of its image classifiers. No
ready-made recipe uses any of it. The core migrates the rest of the file.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import astropy.units as u
import numpy as np
from scipy import fft
from scipy.special import softmax

from astrosift import ArrayResource, Augmentation, SpectrumResource, Step, find_field
from astrosift.seismology import Oscillations
from astrosift.seismology.relations import DAY, SHORT_SERIES

from ._common import Arrays, Familiar, Scaling, beyond, require_fitted
from .giants._ensemble import NUMPY, Dropout, Ensemble, calibrated, dense, field
from .giants._fold import occlusion_map
from .giants._scan_steps import (
    complex_noise,
    complex_series,
    oversampled_power,
    random_length,
)
from .giants._spectrum import (
    NOISE_LEVEL,
    average,
    days_observed,
    logarithm,
    measured,
    near_numax,
    numax_and_dnu,
    texture,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRIALS = np.linspace(-2.5, 2.5, 15)  # the trial values of Δν, in standard deviations
PHASES = np.linspace(0, 1, 49)
ORDERS = np.arange(-3, 4)
# No stated error covers the change of the spacing from one order to the next.
LEAST_SPREAD = 0.008

SHORT_DAYS = 50
RANGE_TAIL = 0.05  # how fast, in ln Δν, a class fades beyond its stars
INPUTS = "folds", "trials", "texture"

HIGHEST_FILLED = 283.2  # µHz; noise is filled in as far as long cadence reaches


@dataclass(frozen=True, kw_only=True)
class ModePattern(Step):
    """Fold a spectrum at every plausible Δν, and measure its fine structure.

    An error of 1% in Δν moves a clump star's ε by 0.09, half the distance between the
    classes. So the spectrum is folded at 15 trial values that span the uncertainty of
    Δν, and `PatternNetwork` judges them together. The step needs a spectrum divided by
    its background, and ``numax``, ``dnu`` and their errors in ``meta``.

    The result holds these arrays:

    ``folds``, shape (15, 48, 4)
        For each trial and phase, the logarithm of the mean power, then the mean
        logarithm in the orders below, at and above νmax.
    ``trials``, shape (15, 6)
        Each trial's Δν, its ratio to νmax**0.75 and its distance from the measured
        value; the duration; the uncertainties of Δν and νmax. All are scaled.
    ``texture``, shape (43,)
        The power in each of 7 orders; the spectrum's own spectrum in 12 bands, which
        shows mode widths; and the same against period in 24, which shows period spacings.
    ``dnu``, ``duration``
        The measured Δν in µHz, and the length of the series in days.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(duration=365, seed=1))
    >>> ModePattern()(star).arrays()["folds"].shape
    (15, 48, 4)
    """

    takes = SpectrumResource

    def apply(self, resource: SpectrumResource) -> ArrayResource:
        numax, dnu = numax_and_dnu(resource)
        days = days_observed(resource)
        resolution = 1 / (days * DAY)
        frequency, power = near_numax(resource, numax, dnu)

        errors = measured(resource, "dnu_err") / dnu, 0.15 * resolution / dnu
        spread = min(float(np.linalg.norm([*errors, LEAST_SPREAD])), 0.08)
        spacings = dnu * np.exp(spread * TRIALS)
        # These models learned with the fit's own error, without the modes' scatter.
        found = resource.result(Oscillations)
        error = found.envelope.numax_err if found else measured(resource, "numax_err")
        numax_spread = np.hypot(error / numax, 0.005)
        trials = np.broadcast_arrays(
            2 * np.log(spacings / 5),
            12 * np.log(numax**0.75 / spacings / 3.6),
            TRIALS / 2,
            np.log(days / 200) / 1.5,
            2 * np.log(spread / 0.015),
            np.log(numax_spread / 0.03),
        )

        arrays = {
            "folds": _folds(frequency, power, numax, spacings),
            "trials": np.stack(trials, axis=1),
            "texture": texture(frequency, power, numax, dnu, days),
            "dnu": dnu,
            "duration": days,
        }
        return TrialFolds(arrays, **resource.context)


class TrialFolds(ArrayResource):
    """The arrays of `ModePattern`, drawn as a fold for each trial Δν."""

    def draw(self, ax: Axes) -> None:
        ax.imshow(
            self.data["folds"][..., 0],
            origin="lower",
            aspect="auto",
            cmap="gray_r",
            extent=(0, 1, TRIALS[0], TRIALS[-1]),
        )
        ax.set(xlabel="(ν mod Δν) / Δν", ylabel="Trial Δν (standard deviations)")


def _folds(
    frequency: np.ndarray, power: np.ndarray, numax: float, spacings: np.ndarray
) -> np.ndarray:
    # Both are zero for noise, which is what lies beyond the spectrum's ends.
    excess, level = power - 1, np.log1p(power) - NOISE_LEVEL
    dnu = spacings[:, None, None]
    orders = np.floor(numax / dnu) + ORDERS[:, None]
    edges = dnu * (orders + PHASES)
    offset = (orders + PHASES[1:] - numax / dnu).astype(np.float32)

    def fold(echelle: np.ndarray, centre: float, width: float) -> np.ndarray:
        weight = np.exp(-0.5 * ((offset - centre) / width) ** 2)
        return (echelle * weight).sum(axis=1) / weight.sum(axis=1)

    levels = average(frequency, level, edges)
    channels = [
        logarithm(fold(average(frequency, excess, edges), 0, 1.4)),
        *(2 * fold(levels, centre, 0.8) for centre in (-1.5, 0, 1.5)),
    ]
    return np.stack(channels, axis=-1)


@dataclass(kw_only=True, eq=False, repr=False)
class PatternNetwork(Ensemble):
    """Small networks that read the arrays of `ModePattern`, calibrated at each length.

    Each member learns without one share of the stars. Its answers for those stars fit
    a temperature that depends on the length of the series, and the share of labels that
    even the clearest pattern gets wrong, so a recipe needs no calibration of its own.
    Beyond the values of Δν that a class had in training, its probability falls steeply,
    whatever the pattern. Prediction needs no TensorFlow.

    Parameters
    ----------
    members : int, optional
        The number of networks, at least 2.
    width : int, optional
        The size of the layers that read a fold.
    epochs : int, optional
        Passes through the examples, augmented copies included.
    least_probability : float, optional
        A series shorter than 50 days is refused unless a class is this probable. Many
        such series simply do not show the state. The default refuses none.
    random_state : int, optional
        The same seed gives the same networks.

    Attributes
    ----------
    temperatures_ : `numpy.ndarray`
        What the logits are divided by at 27, 82, 365 and 1,400 days.
    doubt_ : float
        The probability that is spread evenly over the classes, whatever the pattern.
    dnu_ranges_ : `numpy.ndarray`, shape (2, classes)
        The least and the greatest Δν of each class, in µHz.

    Examples
    --------
    It reads what the step ``mode-pattern`` makes:

    >>> from astrosift import Recipe
    >>> steps = ["measure-oscillations", "mode-pattern"]
    >>> classifier = {"use": "pattern-network", "members": 2}
    >>> view = {"surveys": ["series-file"], "steps": steps, "classifier": classifier}
    >>> recipe = Recipe(name="mine", classes=["RGB", "HeB"], views={"main": view})
    >>> recipe.build_classifier("main").members
    2
    """

    adjustable = ("least_probability",)
    _batch, _fewest_steps, _learning_rate = 128, 150, 0.004
    _saved = "temperatures", "doubt", "dnu_ranges"

    members: int = 4
    width: int = 96
    epochs: int = 8
    least_probability: float = 0
    random_state: int = 0

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        require_fitted(self)
        logits = np.mean([self._logits(one, X) for one in self.weights_], axis=0)
        days = field(X, "duration")
        logits = np.log(calibrated(logits, days, self.temperatures_, self.doubt_))
        outside = beyond(np.log(field(X, "dnu")[:, None]), np.log(self.dnu_ranges_))
        return softmax(logits - 0.5 * (outside / RANGE_TAIL) ** 2, axis=1)

    def screen(self, X: np.ndarray) -> list[str]:
        reasons = [""] * len(X)
        days = field(X, "duration")
        if (short := np.flatnonzero(days < SHORT_DAYS)).size:
            for row, p in zip(short, self.predict_proba(X[short]), strict=True):
                if p.max() < self.least_probability:
                    reasons[row] = (
                        f"{days[row]:.0f} d of data do not show the state "
                        f"({self.classes_[p.argmax()]} has a probability of only "
                        f"{p.max():.2f}); a longer series is needed"
                    )
        return reasons

    def explain(self, X: np.ndarray) -> dict[str, np.ndarray]:
        folds = find_field(X, "folds")
        return {folds: occlusion_map(self, X, folds, axis=1, parts=16)}

    def _prepare(self, X: np.ndarray, truth: np.ndarray, star: np.ndarray) -> Arrays:
        by_class = [field(X, "dnu")[truth == one] for one in np.unique(truth)]
        self.dnu_ranges_ = np.array([(dnu.min(), dnu.max()) for dnu in by_class]).T
        return _inputs(X) | {"truth": np.eye(len(by_class), dtype=np.float32)[truth]}

    def _layer_shapes(self, data: Arrays) -> dict[str, tuple[int, int]]:
        folds, trials, texture = (data[name] for name in INPUTS)
        return {
            "fold": (folds[0, 0].size, self.width),
            "trial": (trials.shape[2], self.width),
            "match": (self.width, self.width),
            "texture": (texture.shape[1], 32),
            "join": (self.width + 32, 48),
            "star": (trials.shape[2], 48),
            "logits": (48, data["truth"].shape[1]),
        }

    def _loss(self, weights: Arrays, batch: Arrays, ops: Any, dropout: Dropout) -> Any:
        logits = _forward(weights, batch, ops, dropout)
        return -ops.sum(batch["truth"] * ops.log_softmax(logits), axis=1)

    def _logits(self, weights: Arrays, X: np.ndarray) -> np.ndarray:
        return _forward(weights, _inputs(X)).astype(float)


def _inputs(X: np.ndarray) -> dict[str, np.ndarray]:
    return {name: field(X, name) for name in INPUTS}


def _forward(
    weights: Arrays, inputs: Arrays, ops: Any = NUMPY, dropout: Dropout = lambda x: x
) -> Any:
    """Return the logits of the classes. ``ops`` is `NUMPY` or ``keras.ops``.

    The same two layers read each trial fold, and each feature is taken from the trial
    that shows it best. That joins the texture, which does not depend on the trial.
    """
    layer, relu = partial(dense, weights), ops.relu
    folds, trials, texture = (inputs[name] for name in INPUTS)
    count, width = trials.shape[1], weights["fold.kernel"].shape[1]
    x = layer("fold", ops.reshape(folds, (-1, weights["fold.kernel"].shape[0])))
    x = relu(x + layer("trial", ops.reshape(trials, (-1, trials.shape[2]))))
    best = ops.max(ops.reshape(relu(layer("match", x)), (-1, count, width)), axis=1)
    fine = relu(layer("texture", dropout(texture)))
    joined = dropout(ops.concatenate([best, fine], axis=1))
    x = relu(layer("join", joined) + layer("star", trials[:, count // 2]))
    return layer("logits", x)


@dataclass(frozen=True, kw_only=True)
class ShortenSeries(Augmentation):
    """Observe the star again, for a shorter time and perhaps with more noise.

    The spectrum gets random phases, and the light curve that results is cut to length.
    Noise fills in what an excerpt lacks of a whole spectrum. Place it between
    ``remove-background`` and ``measure-oscillations``: the copy is then measured
    afresh, with the errors that such a series really brings.

    Parameters
    ----------
    days : tuple of float, optional
        Quantiles of the length, evenly spaced in probability from 0 to 1. No copy is
        longer than its original.
    noisy : float, optional
        The share of copies that get more noise, on average 0.7 times the background.
    blind : float, optional
        The share of copies that lose the catalogue's ``numax`` and ``dnu``.
    oversampled : float, optional
        The share of copies under 200 days that are oversampled twofold, as the spectra
        of such light curves are.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(duration=365, seed=1))
    >>> short = ShortenSeries(days=(82, 82))(star, np.random.default_rng(0))
    >>> print(f"{short.duration:.0f}")
    82 d
    """

    takes = SpectrumResource

    days: tuple[float, ...] = (19, 26, 30, 45, 75, 100, 300, 900, 2000)
    noisy: float = 0.3
    blind: float = 0.8
    oversampled: float = 0.7

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        stride = resource.oversampling
        frequency = resource.frequency.value[::stride]
        days = min(random_length(self.days, rng), days_observed(resource))
        oversampling = 1 + (days < SHORT_SERIES and rng.random() < self.oversampled)

        series, cadence = complex_series(frequency, resource.power.value[::stride], rng)
        series = series[: max(round(days * DAY / cadence), 2)]
        noise = rng.exponential(0.7) * (rng.random() < self.noisy)
        series = series + np.sqrt(noise) * complex_noise(series.size, rng)
        series /= np.sqrt(1 + noise)
        # The new bins must not start where the excerpt does, beside a radial mode.
        shift = rng.random()
        series *= np.exp(-2j * np.pi * shift * np.arange(series.size) / series.size)

        step = 1 / (series.size * cadence)
        start = frequency[0] + shift * step
        top = min(2.2 * frequency[-1], HIGHEST_FILLED)
        below = int(0.7 * start / step)
        above = max(int((top - start) / step) - series.size, 0)
        amplitudes = [
            complex_noise(below, rng),
            fft.fft(series, norm="ortho"),
            complex_noise(above, rng),
        ]
        power = oversampled_power(np.concatenate(amplitudes), oversampling)

        meta, given = resource.meta, resource.given
        if rng.random() < self.blind:
            meta = {key: meta[key] for key in meta.keys() - {"numax", "dnu"}}
            given = {key: given[key] for key in given.keys() - {"numax", "dnu"}}
        grid = start + step * (np.arange(power.size) / oversampling - below)
        return resource.replace(
            frequency=grid,
            power=power,
            duration=1 / (step * DAY),
            oversampling=oversampling,
            meta=meta,
            given=given,
        )


@dataclass(frozen=True, kw_only=True)
class PerturbMeasurements(Augmentation):
    """Move νmax and Δν at random, and raise their errors to match.

    A classifier thereby learns to trust each value only as far as its error allows.

    Parameters
    ----------
    share : float, optional
        The share of copies to perturb.
    numax, dnu : float, optional
        The mean of the added relative error, which differs from copy to copy.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.plugins.steps.seismic import MeasureOscillations
    >>> star = MeasureOscillations()(SimulatedGiant("HeB").spectrum(duration=365, seed=1))
    >>> moved = PerturbMeasurements(share=1)(star, np.random.default_rng(0))
    >>> bool(moved.meta["dnu_err"] > star.meta["dnu_err"])
    True
    """

    takes = SpectrumResource
    reports: ClassVar = dict.fromkeys(["numax", "numax_err", "dnu", "dnu_err"], "uHz")

    share: float = 0.25
    numax: float = 0.03
    dnu: float = 0.01

    def augment(
        self, resource: SpectrumResource, rng: np.random.Generator
    ) -> SpectrumResource:
        if rng.random() >= self.share:
            return resource
        changed = {}
        for name, mean in ("numax", self.numax), ("dnu", self.dnu):
            value, error = measured(resource, name), measured(resource, f"{name}_err")
            added = mean * rng.uniform(0, 2)
            changed[name] = value * rng.lognormal(0, added) << u.uHz
            changed[f"{name}_err"] = np.hypot(error, added * value) << u.uHz
        return resource.with_meta(**changed)


def transfer_state(state: Arrays) -> Arrays:
    """Bring a `TransferClassifier` up to date: it scaled no feature, and learned no range."""
    unscaled = Scaling(state["mean"], np.zeros(1), np.ones(1), np.arange(0))
    return {**state, **unscaled.state(), "images": np.arange(0)}


def ring_state(state: Arrays) -> Arrays:
    """Bring a `RingNetwork` up to date: it read no other arrays, and learned no range.

    Its regression read only the first of the features.
    """
    unread = state["kernel0"].shape[1] - len(state["kernel"])
    return {
        **state,
        **Scaling.of(np.zeros(0), np.ones(0)).state(),
        **Familiar.anything(len(state["appearance_mean"])).state("appearance"),
        "kernel": np.pad(state["kernel"], [(0, unread), (0, 0)]),
    }
