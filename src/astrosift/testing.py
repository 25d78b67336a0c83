"""Checks that a plugin keeps its contract, for its author's tests.

Each raises `AssertionError` with a message that says what to change.
"""

import copy
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import clone

from ._base.exceptions import NoDataError, SourceError
from ._data.resource import Resource
from ._data.source import Source
from ._model.file import array_from_bytes, array_to_bytes
from ._model.head import restore
from ._stages.classifier import Classifier
from ._stages.declared import as_cell, cells_of, declaration_of
from ._stages.steps import Augmentation, Step
from ._stages.survey import Survey

__all__ = ["check_classifier", "check_step", "check_survey"]


def check_survey(
    survey: Survey, source: Source, *, uncovered: Source | None = None
) -> None:
    """Check a survey on a source that it has data for.

    Parameters
    ----------
    survey : Survey
        An instance of it.
    source : Source
        A source that it covers.
    uncovered : Source, optional
        A source for which it must raise `~astrosift.NoDataError`.

    Examples
    --------
    >>> from astrosift import ArrayResource, Source, Survey
    >>> class NameLength(Survey):
    ...     def fetch(self, source):
    ...         return ArrayResource({"length": len(source.name)}, provenance=("its name",))
    >>> check_survey(NameLength(), Source("Vega"))
    """
    _require(
        isinstance(survey, Survey), survey, "must be an instance of a Survey subclass"
    )
    _require(survey.serves(source), survey, f"must serve {source}; override serves()")
    with _failing(survey, "must fetch this source, or raise NoDataError for others"):
        resource = survey.fetch(source)
    _check_resource(survey, resource, "fetch")
    _require(
        bool(resource.provenance),
        survey,
        "must say where the data came from, in provenance",
    )
    again = _as_on_a_worker(survey).fetch(source)
    _require(_same(resource, again), survey, "must return the same data each time")
    if uncovered is not None:
        try:
            survey.fetch(uncovered)
        except NoDataError as error:
            _require(bool(str(error)), survey, "must give NoDataError a reason")
        else:
            _require(False, survey, "must raise NoDataError outside its footprint")


def check_step(step: Step, resource: Resource) -> None:
    """Check a step or an augmentation on a resource of the kind that it takes.

    Parameters
    ----------
    step : Step
        An instance of it.
    resource : Resource
        Data that it accepts.

    Examples
    --------
    >>> from astrosift import SpectrumResource, Step
    >>> class Double(Step):
    ...     takes = SpectrumResource
    ...     def apply(self, spectrum):
    ...         return spectrum.replace(power=2 * spectrum.power)
    >>> check_step(Double(), SpectrumResource([1, 2, 3], [5, 8, 4]))
    """
    _require(isinstance(step, Step), step, "must be an instance of a Step subclass")
    _require(
        isinstance(resource, step.takes),
        step,
        f"takes {step.takes.__name__}; check it on one",
    )

    def run(one: Step, data: Resource) -> Resource:
        with _failing(step, "must accept this resource"):
            if isinstance(one, Augmentation):
                return one.augment(one._admit(data), np.random.default_rng(0))
            return one.apply(one._admit(data))

    resource = resource.with_note("a note").with_meta(contract_check=1)
    before = copy.deepcopy(resource)
    result = run(step, resource)
    _check_resource(step, result, "apply")
    _require(
        _same(resource, before) and resource.meta.keys() == before.meta.keys(),
        step,
        "must not change its input; copy the arrays and use resource.replace(...)",
    )
    _require(
        "contract_check" in result.meta and "a note" in result.notes,
        step,
        "must keep meta and notes; pass **resource.context to a new resource",
    )
    _require(
        _same(result, run(_as_on_a_worker(step), before)),
        step,
        "must give the same result each time; randomness belongs in an Augmentation's rng",
    )
    old = step._admit(resource).meta
    written = [
        name
        for name, value in result.meta.items()
        if name not in old or repr(value) != repr(old[name])
    ]
    for name in written:
        if (unit := declaration_of(name, step.reports)) is None:
            is_allowed = name == "relabel" and isinstance(step, Augmentation)
            _require(is_allowed, step, f"must declare '{name}' in reports")
            continue
        with _failing(step, f"must leave one number in '{unit}' as meta['{name}']"):
            as_cell(result.meta[name], unit)
    _require(
        not step.reports or bool(cells_of(result.meta, step.reports)),
        step,
        "must leave what it reports in meta; use with_meta(...)",
    )


def check_classifier(classifier: Classifier, X: np.ndarray, y: np.ndarray) -> None:
    """Check a classifier on a few examples.

    Parameters
    ----------
    classifier : Classifier
        An unfitted instance of it, set up to train quickly.
    X : structured array
        Examples from `~astrosift.stack_arrays`.
    y : array of str
        Their classes.

    Examples
    --------
    >>> from astrosift import stack_arrays
    >>> from astrosift.plugins.models.sklearn_head import SklearnHead
    >>> X = stack_arrays([{"size": size} for size in (1, 2, 8, 9)])
    >>> check_classifier(SklearnHead(), X, np.array(["small", "small", "large", "large"]))
    """

    def require(condition: Any, message: str) -> None:
        _require(bool(condition), classifier, message)

    def agree(one: np.ndarray, other: np.ndarray) -> bool:
        return np.allclose(one, other, atol=1e-4)

    require(
        isinstance(classifier, Classifier),
        "must be an instance of a Classifier subclass",
    )
    with _failing(
        classifier, "must store its constructor's arguments unchanged, by name"
    ):
        blank = _as_on_a_worker(clone(classifier))
    if "random_state" in blank.get_params():
        blank.set_params(random_state=0)
    fitted, encoded = clone(blank), blank.encode(X.copy())
    require(
        len(encoded) == len(X) and encoded.dtype.names,
        "must encode to a structured array",
    )
    with _failing(classifier, "must fit what its encode() returns"):
        returned = fitted.fit(encoded, y)
    require(returned is fitted, "must return self from fit()")
    require(
        set(getattr(fitted, "classes_", ())) == set(y), "must set classes_ in fit()"
    )

    p = fitted.predict_proba(X)
    require(
        p.shape == (len(X), len(set(y))),
        "must give a probability for each row and class",
    )
    require(
        np.all(p >= 0) and agree(p.sum(axis=1), np.ones(len(X))),
        "must give rows that sum to 1",
    )
    require(
        agree(p, fitted.predict_proba(encoded)), "must answer alike for X and encode(X)"
    )
    require(
        agree(p[:1], fitted.predict_proba(X[:1])),
        "must not let a row depend on its batch; turn off dropout and batch statistics",
    )
    reasons = fitted.screen(encoded)
    require(
        [isinstance(one, str | SourceError) for one in reasons] == [True] * len(X),
        "must screen each row with a str or a SourceError",
    )
    for name, maps in fitted.explain(X[:1]).items():
        require(
            name in (X.dtype.names or ()), "must explain by the names of X's fields"
        )
        require(
            len(maps) == 1 and np.all(maps >= 0),
            "must give a non-negative map for each row",
        )

    with _failing(classifier, "must return only numeric arrays from get_state()"):
        saved = {
            key: array_to_bytes(array) for key, array in fitted.get_state().items()
        }
    with _failing(
        classifier, "must restore in set_state() all that get_state() returned"
    ):
        state = {key: array_from_bytes(content) for key, content in saved.items()}
        loaded = restore(clone(blank), fitted.classes_.tolist(), state).predict_proba(X)
    require(agree(p, loaded), "must include all that it learned in get_state()")
    require(
        agree(p, clone(blank).fit(encoded, y).predict_proba(encoded)),
        "must give the same model for the same seed; take a random_state parameter and use it",
    )


def _require(condition: bool, plugin: object, message: str) -> None:
    if not condition:
        name = plugin.__name__ if isinstance(plugin, type) else type(plugin).__name__
        raise AssertionError(f"{name} {message}.")


@contextmanager
def _failing(plugin: object, message: str) -> Iterator[None]:
    try:
        yield
    except AssertionError:
        raise
    except Exception as error:
        raise AssertionError(
            f"{type(plugin).__name__} {message}, but raised {error!r}."
        ) from error


def _as_on_a_worker(plugin: Any) -> Any:
    with _failing(
        plugin, "must be copyable to workers; open files and sessions when used"
    ):
        return pickle.loads(cloudpickle.dumps(plugin))


def _check_resource(plugin: object, resource: Any, method: str) -> None:
    _require(
        isinstance(resource, Resource),
        plugin,
        f"must return a Resource from {method}(), not {type(resource).__name__}",
    )
    with _failing(plugin, "must return a resource whose arrays() are numbers"):
        for array in resource.arrays().values():
            np.asarray(array, float)


def _same(one: Resource, other: Resource) -> bool:
    first, second = one.arrays(), other.arrays()
    return first.keys() == second.keys() and all(
        np.array_equal(first[key], second[key], equal_nan=True) for key in first
    )
