"""Telling when two names mean one object."""

import re

from .._registry.registry import registry

_FILE_SUFFIXES = re.compile(r"(\.(txt|dat|e?csv|tsv|pow|fits?|fz|png|jpe?g|gz|bz2))+$")


def object_key(name: str) -> str:
    """Return text that is equal for the usual spellings of one object's name.

    Examples
    --------
    >>> object_key("NGC 40") == object_key("ngc0040.jpg")
    True
    """
    name = _FILE_SUFFIXES.sub("", name.strip().lower())
    kind = "designation"
    found = (registry().get(kind, one)(name) for one in registry().names(kind))
    name = next(filter(None, found), name).lower()
    parts = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|\+", name)
    return " ".join(part.lstrip("0") or "0" for part in parts) or name
