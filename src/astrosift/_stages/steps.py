"""The interface of preprocessing and measuring steps."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from .._base.column_names import GIVEN
from .._data.resource import Resource
from .declared import Declared, as_declared, declaration_of


class Step(ABC):
    """A pure function from one resource to another.

    Its parameters are its constructor's keywords; a frozen dataclass suits it.
    Subclasses implement `apply`, and annotate what it returns, so that a recipe can
    be checked before it runs. Users call the step itself.

    Examples
    --------
    >>> from astrosift import SpectrumResource
    >>> class Peak(Step):
    ...     takes = SpectrumResource
    ...     reports = {"peak": "uHz"}
    ...     def apply(self, spectrum) -> SpectrumResource:
    ...         return spectrum.with_meta(peak=spectrum.frequency[spectrum.power.argmax()])
    >>> Peak()(SpectrumResource([1, 2, 3], [5, 8, 4])).measured
    {'peak': <Quantity 2. uHz>}
    """

    takes: ClassVar[type[Resource]] = Resource  # type: ignore[type-abstract]
    """The kind of resource that it works on. `Findings` makes it wait for the class."""

    uses: ClassVar[Declared] = {}
    """The catalogue columns that it reads from ``given``, with their units (`str` for text)."""

    reports: ClassVar[Declared] = {}
    """The values that it leaves in ``meta`` for the results, with their units (`str` for
    text). A ``*`` in a name stands for any text, as in ``"flux_*"``."""

    version: ClassVar[int] = 1
    """Raise it when a default or the meaning of the output changes; see `upgrade`."""

    @abstractmethod
    def apply(self, resource: Any) -> Resource:
        """Return a changed copy of a resource of the kind in `takes`.

        Raise `NoDataError`, `OutOfRangeError` or `SourceError` to stop this source.
        """

    @classmethod
    def upgrade(cls, version: int, parameters: dict[str, Any]) -> dict[str, Any] | None:
        """Return the parameters that make this step do what an earlier version did.

        The default, `None`, says that none do. A model that was trained with that
        version then opens, but refuses to classify.

        Parameters
        ----------
        version : int
            The `version` that the model was trained with.
        parameters : dict
            The step's parameters, as the model stores them.
        """
        return None

    def __call__(self, data: Any) -> Resource:
        """Apply the step to a resource, or to an object that converts to one.

        Raises `TypeError` for anything else.
        """
        resource = self._admit(data)
        result = self._account(resource, self.apply(resource))
        return result.replace(
            given=resource.given, provenance=(*result.provenance, repr(self))
        )

    def _admit(self, data: Any) -> Resource:
        """Convert the input, and take the values that no step measured as given."""
        resource = self.takes.from_object(data)
        given = resource.given | {
            name: resource.meta[name]
            for name in self.uses.keys() & resource.meta.keys() - resource.reported
        }
        for name in self.uses.keys() & given.keys():
            given[name] = as_declared(name, given[name], self.uses[name])
        known = {name: value for name, value in given.items() if value is not None}
        return resource.replace(given=known)

    def _account(self, before: Resource, after: Resource) -> Resource:
        """Record which values were measured, so that no given one passes for them."""
        meta, reported = dict(after.meta), set(before.reported & after.meta.keys())
        for name in after.meta.keys() - reported:
            if declaration_of(name, self.reports) is None:
                continue
            if name in before.given and meta[name] is before.meta.get(name):
                del meta[name]
            else:
                reported.add(name)
        for name in before.given.keys() & self.reports.keys():
            meta[name + GIVEN] = before.given[name]
        return after.replace(meta=meta, reported=frozenset(reported))


class Augmentation(Step):
    """A random step that makes extra training examples, and is otherwise skipped.

    If it changes what an example shows, some of the catalogue's columns no longer hold.
    It then gives their new values in ``meta["relabel"]``, as in ``{"label": "mimic"}``.

    Examples
    --------
    >>> from astrosift import ArrayResource
    >>> class Jitter(Augmentation):
    ...     def augment(self, resource, rng):
    ...         return resource.replace(data={"x": resource.data["x"] + rng.random()})
    >>> plain = ArrayResource({"x": 1.0})
    >>> Jitter()(plain).data["x"], Jitter()(plain, np.random.default_rng(0)).data["x"] > 1
    (1.0, True)
    """

    def apply(self, resource: Any) -> Resource:
        """Return the resource as it is: only training augments."""
        return resource

    @abstractmethod
    def augment(self, resource: Any, rng: np.random.Generator) -> Resource:
        """Return a varied copy, drawing every random number from ``rng``.

        Parameters
        ----------
        resource : Resource
            The data to vary. ``resource.meta["label"]`` holds the source's class.
        rng : `numpy.random.Generator`
            Seeded, so that training can be repeated.
        """

    def __call__(self, data: Any, rng: np.random.Generator | None = None) -> Resource:
        """Augment the resource if given a generator; else return it unchanged."""
        if rng is None:
            return self.takes.from_object(data)
        resource = self._admit(data)
        return self._account(resource, self.augment(resource, rng))
