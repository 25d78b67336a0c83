"""The interfaces of surveys and preprocessing steps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .._data.resource import Resource
from .._data.source import Source


class Survey(ABC):
    """A place to get data from: an archive, or the user's own files.

    Its parameters are its constructor's keywords; a frozen dataclass suits it.
    """

    def serves(self, source: Source) -> bool:
        """Return whether to ask this survey about ``source``.

        By default, an archive is asked only for sources without data of their own.
        """
        return not source.has_data

    @abstractmethod
    def fetch(self, source: Source) -> Resource:
        """Return the source's data. May be called from several threads at once.

        Raises
        ------
        NoDataError
            If the survey does not cover it. The view's next survey is then tried.
        SourceError
            If the archive is down or the data cannot be read.
        """

    def group_files(self, paths: Sequence[Path]) -> list[Source] | None:
        """Sort files into sources, for a survey whose sources span several files.

        The default, `None`, makes each file a source.
        """
        return None


class Step(ABC):
    """A pure function from one resource to another.

    Its parameters are its constructor's keywords; a frozen dataclass suits it.
    Subclasses implement `apply`; users call the step itself.
    """

    takes: ClassVar[type[Resource]] = Resource  # type: ignore[type-abstract]
    """The kind of resource that it changes. Other kinds pass it by."""

    uses: ClassVar[Mapping[str, str]] = {}
    """Catalogue columns to place in ``meta``, as quantities in these units."""

    reports: ClassVar[Mapping[str, str]] = {}
    """Numbers that it leaves in ``meta`` for the results table, with their units."""

    @abstractmethod
    def apply(self, resource: Any) -> Resource:
        """Return a changed copy of a resource of the kind in `takes`.

        Raise `NoDataError`, `OutOfRangeError` or `SourceError` to stop this source.
        """

    def __call__(self, resource: Resource) -> Resource:
        """Apply the step, if the resource is of its kind, and record that."""
        if not isinstance(resource, self.takes):
            return resource
        result = self.apply(resource)
        return result.replace(provenance=(*result.provenance, repr(self)))


class Augmentation(Step):
    """A random step that makes extra training examples, and is otherwise skipped.

    If it changes what an example shows, it sets ``meta["relabel"]`` to the catalogue
    columns that no longer hold, for instance ``{"label": "mimic"}``.
    """

    def apply(self, resource: Any) -> Resource:
        """Return the resource as it is: only training augments."""
        return resource

    @abstractmethod
    def augment(self, resource: Any, rng: np.random.Generator) -> Resource:
        """Return a varied copy, drawing every random number from ``rng``.

        ``resource.meta["label"]`` holds the source's class.
        """

    def __call__(
        self, resource: Resource, rng: np.random.Generator | None = None
    ) -> Resource:
        """Augment the resource if given a generator; else return it unchanged."""
        if rng is None or not isinstance(resource, self.takes):
            return resource
        return self.augment(resource, rng)
