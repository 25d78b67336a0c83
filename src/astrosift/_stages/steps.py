"""The interface of preprocessing and measuring steps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import astropy.units as u
import numpy as np

from .._data.resource import Resource
from .declared import Declared, as_declared, is_possible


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
    """The values that it sets with `~Resource.with_meta`, with their units. `str` stands
    for text, and `~astropy.table.Table` for a table of many rows. A ``*`` in a name
    stands for any text, as in ``"flux_*"``."""

    descriptions: ClassVar[Mapping[str, str]] = {}
    """What each of its `reports` is, for the results. ``{}`` stands for the text that
    ``*`` matched. A name that ends in ``_err`` needs none."""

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
        result = self.apply(resource)
        new = _set_by_step(resource, result)
        return result._with(
            meta={},
            given=resource.given,
            measured=result.measured | new if new else result.measured,
            reported=result.reported.union(self.reports, new),
            provenance=(*result.provenance, repr(self)),
        )

    def _admit(self, data: Any) -> Resource:
        """Convert the input, and take the values that no step measured as given."""
        resource = self.takes.from_object(data)
        resource = resource._sorted(resource.reported.__contains__)
        if not self.uses:
            return resource
        given, unusable = dict(resource.given), {}
        for name in filter(resource.given.__contains__, self.uses):
            value = as_declared(name, given[name], self.uses[name])
            if isinstance(value, u.Quantity) and not is_possible(name, value):
                note = f"the given {name} of {value.value:g} was taken to mean unknown"
                resource, value = resource.with_note(note), None
            if value is None:
                unusable[name] = given.pop(name)
            else:
                given[name] = value
        return resource._with(given=given, meta=unusable)


def _set_by_step(before: Resource, after: Resource) -> dict[str, Any]:
    """Return the values that a step set, which count as measured."""
    # A step may hand the whole of meta on to a new resource, given values included.
    new = vars(after)["meta"]
    old = before.meta if new else {}
    return {
        name: value
        for name, value in new.items()
        if name in before.measured or value is not old.get(name)
    }


class Augmentation(Step):
    """A random step that makes extra training examples, and is otherwise skipped.

    Every augmentation is given ``label``, the source's class, and may report ``relabel``.
    If it changes what an example shows, some of the catalogue's columns no longer hold;
    it gives their new values as in ``with_meta(relabel={"label": "mimic"})``.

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
            The data to vary.
        rng : `numpy.random.Generator`
            Seeded, so that training can be repeated.
        """

    def __call__(self, data: Any, rng: np.random.Generator | None = None) -> Resource:
        """Augment the resource if given a generator; else return it unchanged."""
        if rng is None:
            return self.takes.from_object(data)
        resource = self._admit(data)
        result = self.augment(resource, rng)
        return result._sorted(_set_by_step(resource, result).__contains__)
