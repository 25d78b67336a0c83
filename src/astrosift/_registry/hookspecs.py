"""The hooks through which plugins offer what they have.

Each hook returns a dictionary by name. A class or function may be given as a
``"module:name"`` string, so that its module is imported only when it is used.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("astrosift")
hookimpl = pluggy.HookimplMarker("astrosift")
"""Decorator that marks a plugin's function as a hook."""

# Specifications have no bodies.
# mypy: disable-error-code="empty-body"


@hookspec
def astrosift_surveys() -> Mapping[str, Any]:
    """Offer `~astrosift.Survey` subclasses."""


@hookspec
def astrosift_steps() -> Mapping[str, Any]:
    """Offer `~astrosift.Step` and `~astrosift.Augmentation` subclasses."""


@hookspec
def astrosift_classifiers() -> Mapping[str, Any]:
    """Offer `~astrosift.Classifier` subclasses."""


@hookspec
def astrosift_votes() -> Mapping[str, Any]:
    """Offer `~astrosift.Vote` subclasses."""


@hookspec
def astrosift_searches() -> Mapping[str, Any]:
    """Offer `~astrosift.Search` subclasses."""


@hookspec
def astrosift_crossmatches() -> Mapping[str, Any]:
    """Offer `~astrosift.CrossMatch` subclasses."""


@hookspec
def astrosift_recipes() -> Mapping[str, Path]:
    """Offer recipe files."""


@hookspec
def astrosift_models() -> Mapping[str, Path]:
    """Offer trained model files."""


@hookspec
def astrosift_catalogs() -> Mapping[str, Any]:
    """Offer catalogues, as functions without arguments that return a table."""


@hookspec
def astrosift_plots() -> Mapping[str, Any]:
    """Offer plots for reports, as functions that draw on a matplotlib figure.

    A recipe's ``source_plot`` is called as ``plot(figure, resources, row)``, with
    every resource made for one source, in order, and its result as a dictionary. Each
    of its ``evaluation_plots`` is called as ``plot(figure, results)``, with the results
    table, which then also has ``true_label`` and the catalogue's other columns. A plot
    with nothing to show leaves the figure empty.
    """


@hookspec
def astrosift_demos() -> Mapping[str, Any]:
    """Offer simulated sources for ``astrosift demo``, by the name of a model.

    Each is a function that takes a `numpy.random.Generator` and returns a few
    `~astrosift.Source` objects, with a resource as ``data`` and the true ``label``.
    """


@hookspec
def astrosift_checks() -> Mapping[str, Any]:
    """Offer ``astrosift check`` the known answers of services that are not surveys.

    Each is a function without arguments that returns a list of them.
    """


@hookspec
def astrosift_references() -> Mapping[str, Path]:
    """Offer TOML files that tell ``astrosift export`` what a paper shows and cites.

    The table ``columns`` gives a heading in LaTeX for each column that is shown by
    default, in a paper and in the terminal. A name may hold ``*``, and an empty heading
    stands for the column's name. Each ``[[credit]]`` has a ``text`` for the
    acknowledgements, and a list of ``references``. It applies if the run used a model,
    survey, step or classifier in its list ``for``, and if each column in its table
    ``cells`` has a cell that matches the regular expression there.
    """


@hookspec
def astrosift_columns() -> Mapping[str, Any]:
    """Declare catalogue columns and their spellings, as `~astrosift.Column` objects."""


@hookspec
def astrosift_converters() -> Mapping[str, Any]:
    """Offer functions that let steps take other libraries' objects.

    Each is called as ``convert(data, kind)``, where ``kind`` is the class of resource
    that is wanted. It returns a resource, or `None` if the data are not its business.
    """


@hookspec
def astrosift_headers() -> Mapping[str, Any]:
    """Offer functions that know one survey's FITS conventions.

    Each is called as ``mend(header, pixels)`` for every image that is read, and
    returns the pixels. It may change the header, which is a copy.
    """


@hookspec
def astrosift_designations() -> Mapping[str, Any]:
    """Offer functions that recognise an object in a name or a file's name.

    Each takes the text, and returns a designation that is the same for all of that
    object's names, or `None`. Models store these to know what they were trained on, so
    a designation must never change.
    """
