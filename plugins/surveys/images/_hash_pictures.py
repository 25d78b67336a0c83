"""Pictures downloaded from the HASH planetary nebula database."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from astrosift import ImageResource, NoDataError, Source, Survey

from . import _names
from ._coverage import about_target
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
    """

    product: str = "optical"

    def __post_init__(self) -> None:
        if self.product not in PRODUCTS:
            raise ValueError(f"product must be one of {', '.join(PRODUCTS)}.")

    def serves(self, source: Source) -> bool:
        return any(
            _names.is_hash_picture(path) or path.name.isdecimal() or path.is_dir()
            for path in source.files
        )

    def group_files(self, paths: Sequence[Path]) -> list[Source]:
        return _names.group_files(paths)

    def fetch(self, source: Source) -> ImageResource:
        pictures = [
            path
            for path in _names.files_of(source)
            if _names.is_hash_picture(path) and _names.is_image_file(path)
        ]
        for survey, pattern in PRODUCTS[self.product].items():
            named = re.compile(rf"\d+(_r\d+)?{pattern}", re.IGNORECASE)
            if matches := [path for path in pictures if named.match(path.name)]:
                picture = read_file(max(matches, key=lambda path: path.name))[0]
                return about_target(picture, source, f"HASH {survey}")
        raise NoDataError(f"there is no {self.product} picture from HASH")
