"""The record by which a model knows the objects that it learned from."""

import functools
import hashlib
import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from .._data.source import Source
from .._input.names import object_key

SAME_PLACE = math.radians(2 / 3600)
SAME_NAME_WITHIN = math.radians(1 / 60)  # catalogues round, and stars move


@dataclass(frozen=True, eq=False)
class Seen:
    """Their names, the unit vectors towards them, and each file's size and checksum."""

    names: frozenset[str]
    directions: np.ndarray
    files: np.ndarray

    @classmethod
    def of(cls, sources: Sequence[Source]) -> Self:
        """Return the record of these sources."""
        names = {object_key(source.name) for source in sources}
        directions = [direction(one) for one in sources if one.degrees is not None]
        paths = {path for source in sources for path in source.files}
        files = sorted({(path.stat().st_size, _checksum(path)) for path in paths})
        return cls(
            frozenset(names),
            np.reshape(directions, (-1, 3)),
            np.array(files, np.int64).reshape(-1, 2),
        )

    @classmethod
    def union(cls, records: Sequence["Seen"]) -> Self:
        """Return the record of every source in any of these."""
        return cls(
            frozenset().union(*(one.names for one in records)),
            np.concatenate([one.directions for one in records]),
            np.concatenate([one.files for one in records]),
        )

    def __contains__(self, source: Source) -> bool:
        if (degrees := source.degrees) and len(self.directions):
            place = _unit_vector(*degrees)[::-1]
            if self._is_near(place, SAME_PLACE):
                return True
            # Catalogues reuse serial numbers, and one image may hold many objects.
            if len(self.directions) >= len(self.names):
                return self._is_near(place, SAME_NAME_WITHIN) and self._has_name(source)
        return self._has_name(source) or any(map(self._has_file, source.files))

    def _has_name(self, source: Source) -> bool:
        return object_key(source.name) in self.names

    def _is_near(self, place: tuple[float, ...], reach: float) -> bool:
        z, known = place[0], self._from_south
        first, last = bisect(known, [z - reach]), bisect(known, [z + reach])
        return any(math.dist(one, place) < reach for one in known[first:last])

    @functools.cached_property
    def _from_south(self) -> list[list[float]]:
        """The directions as (z, y, x), sorted, so that few need be compared."""
        return sorted(self.directions[:, ::-1].tolist())

    def _has_file(self, path: Path) -> bool:
        try:
            alike = self.files[self.files[:, 0] == path.stat().st_size]
            return len(alike) > 0 and _checksum(path) in alike[:, 1]
        except OSError:  # the row fails, and says why
            return False


def direction(source: Source) -> np.ndarray:
    """Return the unit vector towards a source; NaN if it has no position."""
    return np.array(_unit_vector(*source.degrees or (math.nan, math.nan)))


def _unit_vector(ra: float, dec: float) -> tuple[float, float, float]:
    lon, lat = math.radians(ra), math.radians(dec)
    return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)


def _checksum(path: Path) -> int:
    with path.open("rb") as file:
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:7])
