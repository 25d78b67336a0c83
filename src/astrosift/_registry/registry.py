"""Finding what plugins offer."""

import difflib
import functools
import pkgutil
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from .._base.exceptions import AstrosiftError
from . import hookspecs
from .column import Column, with_errors

# The plural of each kind of offer, which names its hook.
KINDS = {
    re.sub("(?<=ch)es$|s$", "", plural): plural
    for hook in vars(hookspecs)
    if (plural := hook.removeprefix("astrosift_")) != hook
}
# Users never give the names of these.
UNLISTED = "check", "column", "converter", "header", "designation", "reference"
FILES = "recipe", "model", "reference"
SCRIPT = "this script"

Registered = TypeVar("Registered")


@dataclass(frozen=True)
class Offer:
    """One thing that a plugin offers, by name."""

    kind: str
    name: str
    package: str
    target: Any = field(repr=False)

    @functools.cached_property
    def loaded(self) -> Any:
        """The class, function or path, imported if need be."""
        if not isinstance(self.target, str) or self.kind in FILES:
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except Exception as error:
            raise AstrosiftError(
                f"The {self.kind} '{self.name}' from {self.package} cannot be "
                f"imported: {error!r}"
            ) from error


@dataclass(repr=False)
class Registry:
    """What plugins offer, and which of them are broken. Print it for a listing.

    Attributes
    ----------
    failures : dict
        The error of each plugin that could not be loaded.

    Examples
    --------
    >>> "sklearn" in registry().names("classifier")
    True
    """

    failures: dict[str, str] = field(default_factory=dict)
    _offers: dict[str, dict[str, list[Offer]]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def names(self, kind: str) -> list[str]:
        """Return the names of one kind, such as ``"survey"`` or ``"model"``."""
        return sorted(self._offers[kind])

    def get(self, kind: str, name: str) -> Any:
        """Return the class, function or path that is offered under a name."""
        offers = self._offers[kind].get(name)
        if not offers:
            raise AstrosiftError(self._unknown(kind, name))
        if len(offers) > 1:
            raise AstrosiftError(_clash(offers))
        return offers[0].loaded

    def locate(self, kind: str, name_or_path: str | Path) -> Path:
        """Return the file of a recipe or model that is given by name or by path."""
        if isinstance(name_or_path, str) and name_or_path in self.names(kind):
            return Path(self.get(kind, name_or_path))
        path = Path(name_or_path).expanduser()
        if not path.is_file():
            unknown = self._unknown(kind, str(name_or_path))
            raise AstrosiftError(f"There is no file {path}. {unknown}")
        return path

    @property
    def clashes(self) -> list[str]:
        """A message for each name that several plugins claim."""
        return [
            _clash(offers)
            for kind, named in self._offers.items()
            for offers in named.values()
            if len(offers) > 1 and kind != "column"
        ]

    @functools.cached_property
    def columns(self) -> dict[str, Column]:
        """The catalogue columns that plugins declare. Several may declare one."""
        declared = {
            name: functools.reduce(Column.merged, (offer.loaded for offer in offers))
            for name, offers in self._offers["column"].items()
        }
        return with_errors(declared)

    @property
    def packages(self) -> list[str]:
        """The name and version of each package that offers something."""
        alike = (same for named in self._offers.values() for same in named.values())
        return sorted({offer.package for same in alike for offer in same})

    def _load(self, entry: EntryPoint) -> None:
        package = (
            f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.name
        )
        # A manager of its own keeps one plugin's faults from reaching the others.
        manager = pluggy.PluginManager("astrosift")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(entry.load(), entry.name)
            manager.check_pending()
            offers = [
                Offer(kind, name, package, target)
                for kind, plural in KINDS.items()
                for offered in getattr(manager.hook, f"astrosift_{plural}")()
                for name, target in offered.items()
            ]
        except (Exception, SystemExit) as error:
            self.failures[f"{entry.name} ({package})"] = repr(error)
            return
        for offer in offers:
            self._offers[offer.kind].setdefault(offer.name, []).append(offer)

    def _add_from_script(self, offer: Offer) -> None:
        # Running a notebook's cell again replaces what it registered.
        same = self._offers[offer.kind].setdefault(offer.name, [])
        packaged = [other for other in same if other.package != SCRIPT]
        if packaged and offer.kind != "column":
            raise AstrosiftError(_clash([*packaged, offer]))
        same[:] = [*packaged, offer]
        vars(self).pop("columns", None)

    def _unknown(self, kind: str, name: str) -> str:
        known = self.names(kind)
        message = f"No {kind} is called '{name}'."
        if close := difflib.get_close_matches(name.lower(), known, n=1):
            message += f" Did you mean '{close[0]}'?"
        message += f" Installed: {', '.join(known) or 'none'}."
        return " ".join([message, *self._failure_messages()])

    def _failure_messages(self) -> list[str]:
        return [
            f"The plugin {plugin} failed to load: {error}."
            for plugin, error in self.failures.items()
        ]

    def __repr__(self) -> str:
        return self.listing(lambda kind, name: "")

    def listing(self, describe: Callable[[str, str], str]) -> str:
        """List what is offered, each with what ``describe(kind, name)`` says of it."""
        lines = []
        for kind in (kind for kind in KINDS if kind not in UNLISTED):
            lines.append(KINDS[kind].capitalize())
            lines += [
                f"  {name:<22} {offer.package}  {describe(kind, name)}".rstrip()
                for name in self.names(kind)
                for offer in self._offers[kind][name]
            ]
        return "\n".join([*lines, *self._failure_messages(), *self.clashes])


def _clash(offers: list[Offer]) -> str:
    packages = " and ".join(offer.package for offer in offers)
    return (
        f"The {offers[0].kind} '{offers[0].name}' is offered by {packages}; "
        "rename or uninstall one."
    )


@functools.cache
def registry() -> Registry:
    """Return what the installed plugins offer.

    Examples
    --------
    >>> "red-giant" in registry().names("model")
    True
    """
    found = Registry()
    for entry in entry_points(group="astrosift"):
        found._load(entry)
    return found


def register(
    name: str, *, kind: str | None = None
) -> Callable[[Registered], Registered]:
    """Offer a class from a script or notebook, without packaging it.

    Parameters
    ----------
    name : str
        What recipes call it.
    kind : str, optional
        Needed only for what is not a survey, step or classifier, such as a ``"plot"``.

    Examples
    --------
    >>> from astrosift import Step
    >>> @register("square-root")
    ... class SquareRoot(Step):
    ...     def apply(self, spectrum):
    ...         return spectrum.replace(power=spectrum.power**0.5)
    """

    def add(target: Registered) -> Registered:
        bases = [base.__name__.lower() for base in getattr(target, "__mro__", ())]
        its_kind = kind or next((base for base in bases[::-1] if base in KINDS), None)
        if its_kind not in KINDS:
            raise TypeError(
                f"{target!r} is no Survey, Step or Classifier; give kind= one of "
                f"{', '.join(KINDS)}."
            )
        registry()._add_from_script(Offer(its_kind, name, SCRIPT, target))
        return target

    return add
