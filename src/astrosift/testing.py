"""Checks that a plugin keeps its contract, for its author's tests.

Each raises `AssertionError` with a message that says what to change.
"""

import copy
import functools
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
    must = _Contract(survey)
    must(isinstance(survey, Survey), "be an instance of a Survey subclass")
    must(survey.serves(source), f"serve {source}; override serves()")
    with must.succeed("fetch this source, or raise NoDataError for others"):
        resource = survey.fetch(source)
    must.return_resource(resource, "fetch")
    must(resource.provenance, "say where the data came from, in provenance")
    again = must.reach_a_worker(survey).fetch(source)
    must(_same(resource, again), "return the same data each time")
    if uncovered is not None:
        try:
            survey.fetch(uncovered)
        except NoDataError as error:
            must(str(error), "give NoDataError a reason")
        else:
            must(False, "raise NoDataError outside its footprint")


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
    must = _Contract(step)
    must(isinstance(step, Step), "be an instance of a Step subclass")
    takes = step.takes
    must(isinstance(resource, takes), f"be checked on what it takes: {takes.__name__}")

    def run(one: Step, data: Resource) -> Resource:
        with must.succeed("accept this resource"):
            if isinstance(one, Augmentation):
                return one.augment(one._admit(data), np.random.default_rng(0))
            return one.apply(one._admit(data))

    resource = resource.with_note("a note").with_meta(contract_check=1)
    before = copy.deepcopy(resource)
    result = run(step, resource)
    must.return_resource(result, "apply")
    must(
        _same(resource, before) and resource.meta.keys() == before.meta.keys(),
        "not change its input; copy the arrays and use resource.replace(...)",
    )
    must(
        "contract_check" in result.meta and "a note" in result.notes,
        "keep meta and notes; pass **resource.context to a new resource",
    )
    must(
        _same(result, run(must.reach_a_worker(step), before)),
        "give the same result each time; randomness belongs in an Augmentation's rng",
    )
    old = step._admit(resource).meta
    for name, value in result.meta.items():
        if name in old and repr(value) == repr(old[name]):
            continue
        if (unit := declaration_of(name, step.reports)) is None:
            is_allowed = name == "relabel" and isinstance(step, Augmentation)
            must(is_allowed, f"declare '{name}' in reports")
            continue
        with must.succeed(f"leave one number in '{unit}' as meta['{name}']"):
            as_cell(value, unit)
    must(
        not step.reports or cells_of(result.meta, step.reports),
        "leave what it reports in meta; use with_meta(...)",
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
    must, agree = _Contract(classifier), functools.partial(np.allclose, atol=1e-4)
    must(isinstance(classifier, Classifier), "be an instance of a Classifier subclass")
    with must.succeed("store its constructor's arguments unchanged, by name"):
        blank = must.reach_a_worker(clone(classifier))
    if "random_state" in blank.get_params():
        blank.set_params(random_state=0)
    fitted, encoded = clone(blank), blank.encode(X.copy())
    must(len(encoded) == len(X) and encoded.dtype.names, "encode to a structured array")
    with must.succeed("fit what its encode() returns"):
        returned = fitted.fit(encoded, y)
    must(returned is fitted, "return self from fit()")
    must(set(getattr(fitted, "classes_", ())) == set(y), "set classes_ in fit()")

    p = fitted.predict_proba(X)
    must(p.shape == (len(X), len(set(y))), "give a probability for each row and class")
    must(np.all(p >= 0) and agree(p.sum(axis=1), 1), "give rows that sum to 1")
    must(agree(p, fitted.predict_proba(encoded)), "answer alike for X and encode(X)")
    must(
        agree(p[:1], fitted.predict_proba(X[:1])),
        "not let a row depend on its batch; turn off dropout and batch statistics",
    )
    are_reasons = [isinstance(one, str | SourceError) for one in fitted.screen(encoded)]
    must(are_reasons == [True] * len(X), "screen each row with a str or a SourceError")
    for name, maps in fitted.explain(X[:1]).items():
        must(name in (X.dtype.names or ()), "explain by the names of X's fields")
        must(
            len(maps) == 1 and np.all(maps >= 0), "give a non-negative map for each row"
        )

    with must.succeed("return only numeric arrays from get_state()"):
        saved = {key: array_to_bytes(one) for key, one in fitted.get_state().items()}
    with must.succeed("restore in set_state() all that get_state() returned"):
        state = {key: array_from_bytes(content) for key, content in saved.items()}
        loaded = restore(clone(blank), fitted.classes_.tolist(), state).predict_proba(X)
    must(agree(p, loaded), "include all that it learned in get_state()")
    must(
        agree(p, clone(blank).fit(encoded, y).predict_proba(encoded)),
        "give the same model for the same seed; take a random_state parameter and use it",
    )


class _Contract:
    """Raises `AssertionError`, saying what a plugin must do, unless a condition holds."""

    def __init__(self, plugin: object) -> None:
        self._name = (plugin if isinstance(plugin, type) else type(plugin)).__name__

    def __call__(self, condition: object, duty: str) -> None:
        if not condition:
            raise AssertionError(f"{self._name} must {duty}.")

    @contextmanager
    def succeed(self, duty: str) -> Iterator[None]:
        try:
            yield
        except AssertionError:
            raise
        except Exception as error:
            message = f"{self._name} must {duty}, but raised {error!r}."
            raise AssertionError(message) from error

    def reach_a_worker(self, plugin: Any) -> Any:
        """Return the copy that a worker would get."""
        with self.succeed("be copyable to workers; open files and sessions when used"):
            return pickle.loads(cloudpickle.dumps(plugin))

    def return_resource(self, resource: Any, method: str) -> None:
        duty = f"return a Resource from {method}(), not {type(resource).__name__}"
        self(isinstance(resource, Resource), duty)
        with self.succeed("return a resource whose arrays() are numbers"):
            for array in resource.arrays().values():
                np.asarray(array, float)


def _same(one: Resource, other: Resource) -> bool:
    first, second = one.arrays(), other.arrays()
    return first.keys() == second.keys() and all(
        np.array_equal(first[key], second[key], equal_nan=True) for key in first
    )
