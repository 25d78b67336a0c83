"""What the names of files and filters say about their bands and sources."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from astrosift import Source

DATA_SUFFIX = re.compile(r"\.(fits?|fts|tiff?)(\.(gz|bz2|fz))?$|\.fz$", re.IGNORECASE)
PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g)$", re.IGNORECASE)

_LINE = r"(?:\d{3,4}|[\d.]+nm)?"  # its wavelength, or the width of the filter
BANDS = {
    "FUV": "fuv",
    "NUV": "nuv",
    "u": "u",
    "B": "b|bj|blue|gg385|gg395",
    "g": "g",
    "Hb": "hb|h.?beta|h.?β",
    "OIII": f"o.?iii{_LINE}|o3",
    "V": "v",
    "r": "r|red|og590|rg610",
    "SR": "sr|short.?red",
    "cont": "cont|continuum",
    "Ha": f"(?:ha|h.?alpha|h.?α){_LINE}",
    "NII": f"n.?ii{_LINE}",
    "SII": f"s.?ii{_LINE}",
    "i": "i|ir|nir|rg715|rg9",
    "z": "z",
    "y": "y",
    "J": "j",
    "H": "h",
    "K": "k|ks",
    "W1": r"w1|wise.?(1|3\.4)",
    "W2": r"w2|wise.?(2|4\.6)",
    "W3": r"w3|wise.?(3|12)",
    "W4": r"w4|wise.?(4|22)",
}
"""Each band's spellings, from short wavelengths to long."""

_ANY_BAND = "|".join(f"(?P<{band}>{spelt})" for band, spelt in BANDS.items())
# HASH ends its file names with a "w" and the band.
_BAND_WORD = re.compile(
    rf"(?:(?<![^\W_])|(?<=_b\d_w))(?:{_ANY_BAND})(?![^\W_])", re.IGNORECASE
)
_HASH_FITS = re.compile(r"_id(\d+)_b\d+_w")
_HASH_PICTURE = re.compile(
    r"(\d+)_(r\d+_)?(threecolour|i?quot|iphas|vp|sss_|wise\d{3}|2mass|galex).*\.png$",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"^\d+_(.*_)?((centroid|diameter|CS_pos|fchart)\.png|thumb\.jpg)$"
    r"|^\.|\.(e?csv|tsv|txt|md|json|xml|vot|log|reg|toml)$"
    r"|\.(wcs|axy|corr|match|rdls|solved|xyls)$",
    re.IGNORECASE,
)


def band_of_filter(text: str) -> str | None:
    """Return the usual name of a filter, as a header spells it."""
    found = {word.lastgroup for word in _BAND_WORD.finditer(text)}
    if "cont" in found:  # such as "Ha continuum"
        return "cont"
    found -= {"NII"} if "Ha" in found else set()  # most Hα filters pass both
    is_one = len(found) == 1 and not re.search("(?i)cut|block|uv.?ir", text)
    return found.pop() if is_one else None


def stem(path: Path) -> str:
    """Return a file's name without its suffixes for format and compression."""
    return PICTURE_SUFFIX.sub("", DATA_SUFFIX.sub("", path.name))


def split_band(path: Path) -> tuple[str, str | None]:
    """Return a file's stem without the word that names its band, and that band."""
    name = stem(path)
    for word in reversed([*_BAND_WORD.finditer(name)]):
        before, after = name[: word.start()], name[word.end() :]
        # A capital may belong to the object, as in "R Aqr" or "PN K 1-16".
        begins_name = (after and not before) or re.match(r"[ _]\d-\d", after)
        if not begins_name or not re.fullmatch("[A-Z]|Ha|Sr|Red|Blue", word[0]):
            return (before.rstrip("_-. ") + after).strip("_-. "), word.lastgroup
    return name, None


def is_hash_picture(path: Path) -> bool:
    """Return whether a file is named like a picture from HASH."""
    return bool(_HASH_PICTURE.match(path.name))


def hash_number(path: Path) -> str | None:
    """Return the number of the HASH object that a file is named after."""
    found = _HASH_PICTURE.match(path.name) or _HASH_FITS.search(path.name)
    return found[1] if found else None


def is_aside(path: Path) -> bool:
    """Return whether a file is one that lies beside images: text, a WCS or an overlay."""
    return bool(_ASIDE.search(path.name))


def files_of(source: Source) -> list[Path]:
    """Return a source's images. A folder stands for those in it."""
    files = [
        file
        for path in source.files
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if not file.is_dir()
    ]
    return [path for path in files if not is_aside(path)] or files


def group_files(paths: Sequence[Path]) -> list[Source]:
    """Join files that differ only in their band, or that share a HASH number."""
    groups: dict[tuple, list[Path]] = defaultdict(list)
    split = {path: split_band(path) for path in paths}
    # Pictures are often told apart by a letter, so one of them must spell its band out.
    spelt = {
        (p.parent, name)
        for p, (name, band) in split.items()
        if band and len(stem(p)) > len(name) + 2
    }
    for index, path in enumerate(paths):
        name, band = split[path]
        if is_aside(path):
            continue
        if number := hash_number(path):
            key: tuple = "HASH", f"HASH {number}"
        elif band and (DATA_SUFFIX.search(path.name) or (path.parent, name) in spelt):
            key = path.parent, name or path.resolve().parent.name
        else:
            key = index, path.name
        groups[key].append(path)
    return [
        Source(name if len(files) > 1 else files[0].name, files=tuple(files))
        for (_, name), files in groups.items()
    ]
