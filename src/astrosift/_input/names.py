"""Telling when two names mean one object."""

import re

_FILE_SUFFIXES = re.compile(r"(\.(txt|dat|e?csv|tsv|pow|fits?|fz|png|jpe?g|gz|bz2))+$")
# Pipelines name a Kepler star's files by its number, then whatever they like.
_KEPLER_NUMBER = re.compile(
    r"(?:(?:kic|kplr)[ _-]*|^(?=0\d{8}_|\d{6,8}_(?:psd?|pow|lc)\b))(\d+)"
)


def object_key(name: str) -> str:
    """Return text that is equal for the usual spellings of one object's name.

    Examples
    --------
    >>> object_key("NGC 40") == object_key("ngc0040.jpg")
    True
    >>> object_key("KIC 1995859") == object_key("kplr001995859_llc.fits")
    True
    """
    name = _FILE_SUFFIXES.sub("", name.strip().lower())
    if kepler := _KEPLER_NUMBER.search(name):
        name = kepler[1]
    parts = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|\+", name)
    return " ".join(part.lstrip("0") or "0" for part in parts) or name
