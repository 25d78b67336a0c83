"""A classifier of catalogue rows to which a missing column says nothing."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy.special import expit

from astrosift import AstrosiftError, Classifier, NoDataError, SourceError

from .._common import Arrays, beyond, refusals
from ._committee import MEMBERS, Committee

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Features = Mapping[str, np.ndarray]

FEWEST_OBJECTS = 3 * MEMBERS  # of each class
FURTHEST = 1.0  # standard deviations beyond the training objects
# A mistaken unit is a factor of 1,000, so a value nearer the median than this is none.
HALF_A_PREFIX = 1.5  # dex
DIAGRAM_BINS = 40

COLOURS = "#d1495b", "#30638e", "black"  # each class, then the source
ENCLOSED = np.array([0.9, 0.5])
FINER = 3  # pixels across each bin


class TieredClassifier(Classifier):
    """Two classes from catalogue features, at even odds, with one model for each tier.

    A tier is a list of features. A row is judged by the longest tier whose features it
    all has. Samples often differ in which columns they lack, and a single model would learn
    to tell the classes by their missing columns.

    A row that lies far outside the training objects gets no answer, but a question about
    its units.

    The class that is sought is the first by name, as ``PN`` is before ``mimic``.

    Examples
    --------
    See `GaiaClassifier` and `InfraredClassifier`, which are two.
    """

    answers_at_even_odds = True
    rows_per_batch = 256

    tiers: ClassVar[tuple[tuple[str, ...], ...]]
    diagram: ClassVar[tuple[str, str]]
    """The two features of the colour diagram that `draw` shows."""
    penalty: ClassVar[float]
    """How strongly its networks' weights are held back."""
    amounts: ClassVar[tuple[str, ...]] = ()
    """Features that are the common logarithm of a column with a unit. Colours and ratios
    hide a wrong unit, so these must stay within the training objects' range too."""
    unit_question: ClassVar[str] = "are they in the right units?"
    needs: ClassVar[str] = "the columns that it reads"
    """What an object must have to be learned from, for the message if too few do."""

    random_state: int | None

    @abstractmethod
    def features(self, X: np.ndarray) -> Features:
        """Return each feature of each row, NaN where it cannot be had."""

    @abstractmethod
    def objections(self, features: Features) -> list[SourceError | None]:
        """Return why each row lies outside what the classifier is for, or `None`."""

    def training_features(self, features: Features, is_sought: np.ndarray) -> Features:
        """Return the features to learn from. By default, those that the rows have."""
        return features

    def weights(self, features: Features, is_sought: np.ndarray) -> np.ndarray:
        """Return how much each example counts within its class. By default, equally."""
        return np.ones(len(is_sought))

    def fit(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None
    ) -> Self:
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise AstrosiftError(f"{type(self).__name__} needs exactly two classes.")
        is_sought = np.asarray(y) == self.classes_[0]
        groups = np.arange(len(X)) if groups is None else groups
        features = self.training_features(self.features(X), is_sought)
        suits = np.array([one is None for one in self.objections(features)])
        self.committees_: dict[int, Committee] = {}
        for tier, names in enumerate(self.tiers):
            table = _table(features, names)
            rows = suits & np.isfinite(table).all(axis=1)
            sought, objects = is_sought[rows], groups[rows]
            counts = len(set(objects[sought])), len(set(objects[~sought]))
            if min(counts) < FEWEST_OBJECTS:
                continue
            weights = self.weights({k: v[rows] for k, v in features.items()}, sought)
            for members in sought, ~sought:
                weights[members] *= len(sought) / 2 / weights[members].sum()
            self.committees_[tier] = Committee.fit(
                table[rows], sought, weights, objects, self.penalty, self.random_state
            )
        if not self.committees_:
            raise NoDataError(
                f"{type(self).__name__} needs at least {FEWEST_OBJECTS} objects of each "
                f"class with {self.needs}"
            )
        self.ranges_ = {
            name: _usual_range(known)
            for name in self.amounts
            if (known := features[name][suits & np.isfinite(features[name])]).size
        }
        points = _table(features, self.diagram)
        rows = suits & np.isfinite(points).all(axis=1)
        self.diagram_ = _densities(points[rows], is_sought[rows])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        odds = self.log_odds(X)
        return np.column_stack([expit(odds), expit(-odds)])

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        """Return the logarithm of each row's likelihood ratio; 0 if no tier suits it."""
        return np.nan_to_num(self._by_best_tier(self.features(X), Committee.log_odds))

    def screen(self, X: np.ndarray) -> list[str | SourceError]:
        features = self.features(X)
        distances = self._by_best_tier(features, Committee.beyond_range)
        is_strange = distances > FURTHEST
        for name, usual in self.ranges_.items():
            is_strange |= beyond(features[name], usual) > 0
        reason = "its catalogue values are unlike those of any training object; "
        found = refusals(is_strange, reason + self.unit_question)
        reason = "too few training objects had the columns that it has"
        for row in np.flatnonzero(np.isnan(distances)):
            found[row] = NoDataError(reason, cause="not_learned")
        objections = self.objections(features)
        return [first or other for first, other in zip(objections, found, strict=True)]

    def draw(self, figure: "Figure", X: np.ndarray) -> None:
        """Shade where half and nine tenths of each class lie, and mark the source."""
        (place,) = _table(self.features(X), self.diagram)
        if not (np.isfinite(place).all() and self.diagram_["counts"].any()):
            return
        figure.set_layout_engine("none")  # it takes longer than the drawing
        ax = figure.add_axes((0.2, 0.15, 0.77, 0.81))
        extent = self.diagram_["edges"][:, [0, -1]].ravel().tolist()
        for shading in map(_shading, self.diagram_["counts"], COLOURS):
            ax.imshow(shading, extent=extent, origin="lower", aspect="auto")
        ax.use_sticky_edges = False
        ax.plot(*place, "*", ms=14, mfc="gold", mec="black")
        keys = [*(f"50% and 90% of {name}" for name in self.classes_), "★ this source"]
        write = functools.partial(ax.text, size="small", ha="right")
        for row, (key, colour) in enumerate(zip(keys, COLOURS, strict=True)):
            write(0.98, 0.94 - 0.06 * row, key, c=colour, transform=ax.transAxes)
        ax.autoscale()
        ax.locator_params(nbins=5)
        ax.set(xlabel=self.diagram[0], ylabel=self.diagram[1])

    def get_state(self) -> dict[str, np.ndarray]:
        parts = {str(tier): one.state for tier, one in self.committees_.items()}
        parts |= {"diagram": self.diagram_, "range": self.ranges_}
        return {f"{name}.{key}": one[key] for name, one in parts.items() for key in one}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        parts: dict[str, dict[str, np.ndarray]] = {}
        for name, array in state.items():
            part, key = name.split(".")
            parts.setdefault(part, {})[key] = array
        self.diagram_, self.ranges_ = parts.pop("diagram"), parts.pop("range", {})
        self.committees_ = {int(tier): Committee(parts[tier]) for tier in sorted(parts)}

    def _by_best_tier(
        self, features: Features, apply: Callable[[Committee, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        values = np.full(len(features[self.diagram[0]]), np.nan)
        for tier in sorted(self.committees_, key=lambda tier: -len(self.tiers[tier])):
            table = _table(features, self.tiers[tier])
            rows = np.isnan(values) & np.isfinite(table).all(axis=1)
            if rows.any():
                values[rows] = apply(self.committees_[tier], table[rows])
        return values


def column(X: np.ndarray, name: str) -> np.ndarray:
    """Return a catalogue column from whichever view has it; NaN if none does."""
    fields = (one for one in X.dtype.names or () if one.rpartition(".")[2] == name)
    return next((X[one].astype(float) for one in fields), np.full(len(X), np.nan))


def _table(features: Features, names: tuple[str, ...]) -> np.ndarray:
    return np.column_stack([features[name] for name in names])


def _usual_range(logarithms: np.ndarray) -> np.ndarray:
    """Return the bounds of an amount. The least few are near zero only by chance."""
    low, middle, high = np.quantile(logarithms, [0.001, 0.5, 1])
    least, most = middle - HALF_A_PREFIX, middle + HALF_A_PREFIX
    return np.array([min(low, least), max(high, most)])


def _densities(points: np.ndarray, is_sought: np.ndarray) -> Arrays:
    """Return counts of each class on a grid, which is all that a diagram needs."""
    ends = np.percentile(points, [0.2, 99.8], axis=0).T if len(points) else [[0, 1]] * 2
    edges = [np.linspace(low, high + 1e-6, DIAGRAM_BINS + 1) for low, high in ends]
    counts = [np.histogramdd(points[one], edges)[0] for one in (is_sought, ~is_sought)]
    return {"edges": np.array(edges), "counts": np.array(counts, np.int32)}


def _shading(counts: np.ndarray, colour: str) -> np.ndarray:
    """Return an image that is a shade deeper inside each of the `ENCLOSED` shares."""
    from matplotlib.colors import to_rgba
    from scipy.ndimage import gaussian_filter

    density = gaussian_filter(np.kron(counts.T, np.ones((FINER, FINER))), 1.2 * FINER)
    ordered = np.sort(density, axis=None)[::-1]
    levels = ordered[np.searchsorted(ordered.cumsum(), ENCLOSED * ordered.sum())]
    shading = np.full((*density.shape, 4), to_rgba(colour))
    shading[..., 3] = 0.25 * (density[..., None] > levels).sum(axis=-1)
    return shading
