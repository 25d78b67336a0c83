"""Pictures downloaded from the HASH planetary nebula database."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from astropy.table import Table

from astrosift import (
    AstrosiftError,
    Catalog,
    ImageResource,
    NoDataError,
    Source,
    Survey,
)

from . import _names
from ._coverage import about_target
from ._frames import without_margins
from ._local import read_file

PRODUCTS = {
    "optical": {
        "IPHAS": "_iphas3colour",
        "VPHAS+": "_vp(?!.*quot)",
        "SSS": "_sss_irb",
        "SHS": "_threecolour",
    },
    "quotient": {"IPHAS": "_iquot", "VPHAS+": "_vp.*quot", "SHS": "_quot"},
    "wise432": {"WISE": "_wise432"},
}
"""How each survey's picture is named, best survey first."""


@dataclass(frozen=True, kw_only=True)
class HashPictures(Survey):
    """The PNG pictures that a user has downloaded from HASH, without their axes.

    Parameters
    ----------
    product : {"optical", "quotient", "wise432"}
        Which picture to read. IPHAS and VPHAS+ are preferred to photographic surveys,
        and the latest of several IPHAS runs to the others.

    Examples
    --------
    >>> from pathlib import Path
    >>> files = [Path("1061_wise432_rgb.png"), Path("15806_wise432_rgb.png")]
    >>> len(HashPictures(product="wise432").group_files(files))
    2
    """

    product: str = "optical"

    def __post_init__(self) -> None:
        if self.product not in PRODUCTS:
            raise ValueError(f"product must be one of {', '.join(PRODUCTS)}.")

    def serves(self, source: Source) -> bool:
        return any(map(_names.is_hash_picture, _names.files_of(source)))

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        return _names.group_files(paths)

    def fetch(self, source: Source) -> ImageResource:
        pictures = [
            path for path in _names.files_of(source) if not _names.is_aside(path)
        ]
        for survey, pattern in PRODUCTS[self.product].items():
            named = re.compile(rf"\d+(_r\d+)?{pattern}", re.IGNORECASE)
            if matches := [path for path in pictures if named.match(path.name)]:
                picture = read_file(max(matches, key=lambda path: path.name))[0]
                return about_target(without_margins(picture), source, f"HASH {survey}")
        raise NoDataError(
            f"there is no {self.product} picture from HASH", cause="no_image"
        )


def with_hash_pictures(catalog: str | Path | Table, folder: str | Path) -> Table:
    """Join a HASH catalogue to the files downloaded from HASH, by their numbers.

    Parameters
    ----------
    catalog : str, path-like or `~astropy.table.Table`
        An export with the column ``idPNMain``, or ``"hash"`` for the open copy.
    folder : path-like
        Holds the pictures or FITS files, under HASH's names and at any depth.

    Returns
    -------
    `~astropy.table.Table`
        The rows that have files, with those in a new column ``path``.

    Examples
    --------
    >>> sample = with_hash_pictures("export.csv", "downloads/")  # doctest: +SKIP
    """
    files = defaultdict(list)
    for path in sorted(Path(folder).expanduser().absolute().rglob("*")):
        if (number := _names.hash_number(path)) and not _names.is_aside(path):
            files[number].append(str(path))
    sources = Catalog(catalog, columns={"name": "idPNMain"})
    paths = ["|".join(files[source.name.removesuffix(".0")]) for source in sources]
    if not any(paths):
        raise AstrosiftError(f"{folder} has no files from HASH for these objects.")
    table = sources.table.copy()
    table["path"] = paths
    return table[table["path"] != ""]
