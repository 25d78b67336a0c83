"""Find humps of power in a spectrum, and fit each with the granulation beneath it.

One sector holds too few bins for a hump to prove itself. But in a giant the hump's height
and width, and the level and fall of the granulation, all follow from νmax. A model that
knows this has less freedom, and so the same data are stronger evidence for it. Hence two
fits: the free one of `fit_envelope`, and `fit_giant`, which keeps to the relations.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .relations import DAY, HIGHEST_NUMAX, LOWEST_NUMAX, typical_height, typical_width

CELL_WIDTH = 0.04  # in ln(frequency)
MODEL_ERROR = 0.07  # how far real power strays from any smooth curve, in one cell
REACH = np.exp(1.3)  # a fit takes in frequencies within this factor of the hump
ONE_STAR = 9  # parameters

# How each parameter of an `Envelope` follows ln(νmax) and the star's own amplitude, then
# its offset from the relations and its scatter, in the Kepler giants of the training split.
_WITH_NUMAX = np.array([0, -2.18, -2.18, 0.97, 0.992, 0, -2.18, 1, 0.83])
_WITH_AMPLITUDE = np.array([0, 1, 1, 0, 0, 0, 1, 0, 0])
_OFFSET = np.array([0, 0.9, -0.2, 0.06, 0.02, 0, 0, 0, -0.1])
_SCATTER = np.array([1.5, 0.7, 0.18, 0.15, 0.06, 0.1, 0.25, 0, 0.13])
# The freedom of a smooth background that need not be a giant's.
_ANY_BACKGROUND = np.array([1.5, 1.5, 2.0, 0.4, 0.4, 0.4])
TESS_DILUTION = 0.85  # midway between Kepler's power and that in TESS's redder band
AMPLITUDE_SCATTER = 0.55
LEAST_RATIO = 1.35  # of two giants' νmax; closer humps look like one broad one
FAINTEST = 0.05  # the fainter star's power, as a share of the other's at the same νmax
FILTERED = 2.5  # µHz; the missions' own detrending takes power from below


class Cells(NamedTuple):
    """A spectrum averaged in cells of equal width in ln(frequency)."""

    frequency: np.ndarray
    power: np.ndarray
    independent_bins: np.ndarray

    @classmethod
    def average(
        cls, frequency: np.ndarray, power: np.ndarray, duration: float
    ) -> "Cells":
        """Average a spectrum, clipping spikes so that no one peak makes a hump."""
        logs = np.log([max(frequency[0], LOWEST_NUMAX / 5), frequency[-1]])
        edges = np.exp(CELL_WIDTH * np.arange(*np.ceil(logs / CELL_WIDTH) - [1, 0]))
        starts = np.unique(np.searchsorted(frequency, edges))
        frequency, power = frequency[starts[0] :], power[starts[0] :]
        starts -= starts[0]
        bins = np.diff(starts, append=power.size)
        typical = np.exp(np.add.reduceat(np.log(power), starts) / bins)
        clipped = np.minimum(power, np.repeat(200 * typical, bins))
        independence = min((frequency[-1] - frequency[-2]) * duration * DAY, 1)
        return cls(
            (frequency[starts] + frequency[starts + bins - 1]) / 2,
            np.add.reduceat(clipped, starts) / bins,
            np.maximum(bins * independence, 1),
        )

    def levels(self, numax: float) -> tuple[float, float]:
        """Return the mean power in a hump, and a first guess at the white noise."""
        distance = np.abs(self.frequency - numax)
        core = distance < max(1.5 * typical_width(numax), 1.01 * distance.min())
        peak = np.average(self.power[core], weights=self.independent_bins[core])
        return float(peak), float(min(np.mean(self.power[-5:]), peak / 2))

    def between(self, low: float, high: float) -> "Cells":
        """Return the cells between two frequencies."""
        kept = slice(*np.searchsorted(self.frequency, [low, high]))
        return Cells(*(column[kept] for column in self))


def find_knee(cells: Cells) -> float:
    """Return the frequency at which the power begins its last fall to the white noise.

    A giant's hump lies there, even where it is too weak for `find_humps` to rank it.
    """
    frequency, power, count = cells
    offset = (frequency - frequency[:, None]) / typical_width(frequency)[:, None]
    window = np.exp(-0.5 * offset**2) * count
    smooth = window @ power / window.sum(axis=1)
    white = smooth[frequency >= frequency[-1] / 4].min()
    wanted = (frequency > LOWEST_NUMAX) & (frequency < HIGHEST_NUMAX)
    excess = np.where(wanted, (smooth - 1.3 * white) * frequency**1.6, -np.inf)
    return float(frequency[excess.argmax()])


def find_humps(cells: Cells) -> list[tuple[float, float]]:
    """Return the frequency and signal-to-noise ratio of each hump, the best first.

    Around each trial frequency, ln(power) is fitted by a gently curved line plus a
    hump of the typical width, which works on raw and flattened spectra alike.
    """
    frequency, power, count = cells
    # Humps beyond the giants' range are sought too, so that a refusal can name them.
    wanted = (frequency > 0.8 * LOWEST_NUMAX) & (frequency < 3 * HIGHEST_NUMAX)
    trials = frequency[wanted]
    x = np.log(frequency / trials[:, None])
    offset = (frequency - trials[:, None]) / (1.25 * typical_width(trials))[:, None]
    design = np.stack([np.exp(-0.5 * offset**2), np.ones_like(x), x, x**2], axis=1)
    # The mean and variance of the logarithm of a mean of exponential variables.
    level = np.log(power) + 0.5 / count + 0.08 / count**2
    variance = 1 / count + 0.64 / count**2 + MODEL_ERROR**2
    weighted = design * ((np.abs(x) < 0.9) / variance)[:, None]
    normal = weighted @ design.transpose(0, 2, 1) + np.diag([0.1, 1e-6, 0.1, 0.3**-2])
    covariance = np.linalg.inv(normal)[:, 0]
    height = np.sum(covariance * (weighted @ level), axis=1)
    # No giant's hump is higher than this, so the score stops growing there.
    score = np.minimum(height, 2 + 0.01 * height) / np.sqrt(covariance[:, 0])
    padded = np.pad(height / np.sqrt(covariance[:, 0]), 1, constant_values=-np.inf)
    peaks = np.flatnonzero((padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:]))
    peaks = peaks[np.argsort(-score[peaks])]
    return [(float(trials[peak]), float(score[peak])) for peak in peaks]


@dataclass(frozen=True, eq=False, repr=False)
class Envelope:
    """A Gaussian hump on two granulation components and white noise.

    Attributes
    ----------
    parameters : `numpy.ndarray`
        Logarithms of the white noise, the two granulation levels and their two
        frequencies; a tilt; and logarithms of the hump's height, centre and width.
    covariance : `numpy.ndarray`
        The covariance of the parameters.
    significance : float
        The gain in log-likelihood over the best background without a hump.
    misfit : float
        The deviance per cell, about 1 where the model describes the data.

    Examples
    --------
    >>> from astrosift.datasets import SimulatedGiant
    >>> from astrosift.seismology import measure_oscillations
    >>> spectrum = SimulatedGiant("RGB", numax=60).spectrum(duration=365, seed=1)
    >>> fit = measure_oscillations(spectrum).envelope
    >>> fit.error_of(lambda one: one.height) < 0.2 * fit.height
    True
    """

    parameters: np.ndarray
    covariance: np.ndarray
    significance: float
    misfit: float

    @property
    def height(self) -> float:
        """The hump's height above the background."""
        return float(np.exp(self.parameters[6]))

    @property
    def numax(self) -> float:
        """The hump's centre."""
        return float(np.exp(self.parameters[7]))

    @property
    def width(self) -> float:
        """The hump's standard deviation."""
        return float(np.exp(self.parameters[8]))

    @property
    def numax_err(self) -> float:
        """The standard error of the centre."""
        return self.numax * float(np.sqrt(self.covariance[7, 7]))

    @property
    def white_noise(self) -> float:
        """The white noise at νmax. The fit stops at 3.7 νmax, so it may be rough."""
        numax = np.array(self.numax)
        return float(self.background(numax) - self.granulation(numax))

    @property
    def snr(self) -> float:
        """The hump's height divided by the whole background at νmax."""
        return self.height / float(self.background(np.array(self.numax)))

    def error_of(self, quantity: Callable[["Envelope"], float]) -> float:
        """Return the standard error of any function of the fit."""
        nudged = self.parameters + 1e-3 * np.eye(self.parameters.size)
        values = [quantity(replace(self, parameters=one)) for one in nudged]
        slopes = (np.array(values) - quantity(self)) / 1e-3
        return float(np.sqrt(slopes @ self.covariance @ slopes))

    def granulation(self, frequency: np.ndarray) -> np.ndarray:
        """Return the power of the granulation alone."""
        noiseless = np.append(-np.inf, self.parameters[1:])
        return replace(self, parameters=noiseless).background(frequency)

    def background(self, frequency: np.ndarray) -> np.ndarray:
        """Return the power of granulation and white noise."""
        white, slow, fast, slow_knee, fast_knee = np.exp(self.parameters[:5])
        fourth = np.square(np.square(frequency))
        level = slow / (1 + fourth / slow_knee**4) + fast / (1 + fourth / fast_knee**4)
        # Single precision makes the power several times faster.
        x = np.log(np.float32(frequency / fast_knee))
        return (white + level) * np.exp(x * np.float32(self.parameters[5]))

    def hump(self, frequency: np.ndarray) -> np.ndarray:
        """Return the mean power of the oscillations."""
        return self.height * np.exp(-0.5 * ((frequency - self.numax) / self.width) ** 2)

    def __repr__(self) -> str:
        return f"<Envelope at {self.numax:.4g} µHz, σ = {self.width:.3g} µHz>"


def _granulation_frequencies(numax: float) -> tuple[float, float]:
    """Return the two frequencies at which granulation falls (Kallinger et al. 2014)."""
    return 0.317 * numax**0.97, 0.948 * numax**0.992


class Fit(NamedTuple):
    """The most probable parameters, in the order of `Envelope.parameters`."""

    parameters: np.ndarray
    cost: float
    """The negative log-posterior."""
    curvature: np.ndarray
    evidence: float
    """The log-probability of the data under the model, by Laplace's method."""


def typical_background(frequency: np.ndarray, numax: float) -> np.ndarray:
    """Return the shape of a giant's background, to put back into a divided spectrum."""
    slow, fast = _granulation_frequencies(numax)
    white = 0.01 + 0.04 * (numax / 50) ** 2.3  # that of Kepler at magnitude 12.5
    return 3 / (1 + (frequency / slow) ** 4) + 1 / (1 + (frequency / fast) ** 4) + white


def fit_envelope(cells: Cells, numax: float) -> Envelope:
    """Fit the hump near ``numax`` and its background, by maximum posterior."""
    cells = cells.between(numax / REACH, numax * REACH)
    peak, floor = cells.levels(numax)
    knees, width = _granulation_frequencies(numax), typical_width(numax)
    start = np.log([floor / 2, peak, peak / 2, *knees, 1, peak, numax, width])
    spread = np.array([2.0, 1.5, 2.0, 0.25, 0.15, 0.25, 2.0, 0.15, 0.15])
    best = _maximise(cells, start, start, np.diag(spread**2))

    # Without a hump, the granulation need not fall at any particular frequency.
    spread[3:5] = 0.4
    plain = _maximise(cells, best.parameters[:6], start[:6], np.diag(spread[:6] ** 2))
    return _envelope(best, plain, cells)


def _envelope(best: Fit, plain: Fit, cells: Cells) -> Envelope:
    misfit = 2 * best.cost / cells.frequency.size
    # The modes' lumpiness, which the fit takes for noise, raises its misfit.
    covariance = np.linalg.inv(best.curvature) * max(misfit, 1)
    return Envelope(best.parameters, covariance, plain.cost - best.cost, misfit)


class Likeness(NamedTuple):
    """How much a spectrum looks like that of a giant."""

    envelope: Envelope
    """The fit that keeps to the giants' relations."""
    over_background: float
    """The log-odds of a giant against any smooth background."""
    odds: float
    """The same, or those against a giant's granulation alone if they are lower."""


def _giant_parameters(numax: float, height: float, white_noise: float) -> np.ndarray:
    """Return the parameters of a typical giant's `Envelope`."""
    knees, width = _granulation_frequencies(numax), typical_width(numax)
    values = [white_noise, height, height, *knees, 1, height, numax, width]
    return np.log(values) + _OFFSET


def _giant_covariance(amplitude_scatter: float, numax_scatter: float) -> np.ndarray:
    """Return how giants scatter about `_giant_parameters`."""
    shared = amplitude_scatter * _WITH_AMPLITUDE, numax_scatter * _WITH_NUMAX
    return np.diag(_SCATTER**2) + np.transpose(shared) @ shared


def _without_hump(parameters: np.ndarray) -> np.ndarray:
    """Return granulation that stands in for a hump, from which to start a fit."""
    return (parameters + 0.2 * _WITH_NUMAX + _WITH_AMPLITUDE)[:6]


def fit_giant(cells: Cells, numax: float, scale: float | None) -> Likeness:
    """Fit a giant near ``numax``; ``scale`` turns power into ppm²/µHz, if anything does."""
    cells = cells.between(max(numax / REACH, min(FILTERED, numax / 2.2)), numax * REACH)
    peak, floor = cells.levels(numax)
    start = centre = _giant_parameters(numax, peak - floor, 0.7 * floor)
    if scale:
        height = TESS_DILUTION * typical_height(numax) / scale
        centre = _giant_parameters(numax, height, 0.7 * floor)
    covariance = _giant_covariance(AMPLITUDE_SCATTER if scale else 1.5, 0.35)

    best = _maximise(cells, start, centre, covariance)
    humpless = _without_hump(best.parameters)
    granulation = _maximise(cells, humpless, centre[:6], covariance[:6, :6])
    freedom = np.diag(_ANY_BACKGROUND**2)
    smooth = _maximise(cells, granulation.parameters, start[:6], freedom)
    odds = best.evidence - max(granulation.evidence, smooth.evidence)
    over_background = best.evidence - smooth.evidence
    return Likeness(_envelope(best, smooth, cells), over_background, odds)


def fit_two_giants(
    cells: Cells, starts: tuple[float, float], lowest: float
) -> tuple[Envelope, Envelope, float] | None:
    """Return two giants above ``lowest`` and their log-odds, if each is likelier than not."""
    # Resampled light curves lose power at the very top, which would make a hump below.
    top = min(max(starts) * 3, 0.94 * cells.frequency[-1])
    cells = cells.between(max(min(starts) / 3, FILTERED), top)
    centres = []
    for numax in starts:
        peak, floor = cells.levels(numax)  # which the two stars share
        centres.append(_giant_parameters(numax, 0.7 * (peak - floor), 0.35 * floor))
    centre, each = np.concatenate(centres), _giant_covariance(1, 0.15)
    both = _maximise(cells, centre, centre, np.kron(np.eye(2), each))
    fitted = both.parameters.reshape(2, ONE_STAR)
    stars = [Envelope(one, each, 0, 0) for one in fitted]
    low, high = sorted(star.numax for star in stars)
    weak, strong = sorted(star.height / typical_height(star.numax) for star in stars)
    if low < lowest or high < LEAST_RATIO * low or weak < FAINTEST * strong:
        return None

    # The rival is one giant on extra red noise, such as instruments make.
    rival = np.pad(_giant_covariance(1, 0.25), (0, 6))
    rival[ONE_STAR:, ONE_STAR:] = _giant_covariance(1.5, 0.35)[:6, :6]
    odds = np.inf
    for kept, lost in (0, 1), (1, 0):
        start = np.append(fitted[kept], _without_hump(fitted[lost]))
        centre = np.append(centres[kept], centres[lost][:6])
        one = _maximise(cells, start, centre, rival)
        if (odds := min(odds, both.evidence - one.evidence)) < 0:
            return None
    return stars[0], stars[1], odds


def _maximise(
    cells: Cells, start: np.ndarray, centre: np.ndarray, covariance: np.ndarray
) -> Fit:
    """Fit a model under a Gaussian prior.

    With only six parameters it has no hump. Any after the ninth are a second star's.

    Fisher scoring, for gamma-distributed cells, needs about eight evaluations of the
    model: a general optimiser would take most of a star's time.
    """
    frequency, power, count = cells
    weight = 1 / (1 / count + MODEL_ERROR**2)  # one over each cell's relative variance
    prior = np.linalg.inv(covariance)
    longest_step = 2 * np.minimum(np.sqrt(covariance.diagonal()), 0.7)
    log_frequency = np.log(frequency)
    best, lowest, step = start, np.inf, np.zeros_like(start)
    for _ in range(40):
        trial = best + step
        model, slopes = _model(frequency, log_frequency, trial)
        ratio = power / model
        pull = prior @ (trial - centre)
        cost = weight @ (ratio - 1 - np.log(ratio)) + 0.5 * pull @ (trial - centre)
        if not cost < lowest:
            step /= 3
            continue
        best, lowest = trial, cost
        slopes /= model
        weighted = slopes * weight
        curvature = weighted @ slopes.T + prior
        gradient = weighted @ (ratio - 1) - pull
        step = np.linalg.solve(curvature, gradient)
        # The fit without a hump only sets the significance, so it may stop sooner.
        if step @ gradient < (0.02 if start.size > 6 else 0.1 + 0.01 * cost):
            break
        step /= max(1, np.abs(step / longest_step).max())
    volume = np.linalg.slogdet([prior, curvature])[1] @ [0.5, -0.5]
    return Fit(best, float(lowest), curvature, float(volume - lowest))


def _model(
    frequency: np.ndarray, log_frequency: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the model, and its derivative by each parameter."""
    values = np.exp(parameters)
    x = log_frequency - parameters[4]
    tilt = np.exp(parameters[5] * x)
    shapes = 1 / (1 + np.exp(4 * (log_frequency - parameters[3:5, None])))
    slopes = np.empty((parameters.size, frequency.size))
    slopes[0] = values[0] * tilt
    slopes[1:3] = values[1:3, None] * tilt * shapes
    slopes[3:5] = 4 * slopes[1:3] * (1 - shapes)
    model = slopes[0] + slopes[1] + slopes[2]
    slopes[4] -= parameters[5] * model
    slopes[5] = model * x
    if parameters.size > 6:
        height, numax, width = values[6:ONE_STAR]
        offset = (frequency - numax) / width
        slopes[6] = height * np.exp(-0.5 * offset**2)
        slopes[7] = slopes[6] * offset * (numax / width)
        slopes[8] = slopes[6] * offset**2
        model += slopes[6]
    if parameters.size > ONE_STAR:
        second = parameters[ONE_STAR:]
        other, slopes[ONE_STAR:] = _model(frequency, log_frequency, second)
        model += other
    return model, slopes
