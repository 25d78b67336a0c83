"""The light curves of Kepler, K2 and TESS at MAST."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar

from astropy.coordinates import SkyCoord

from astrosift import NoDataError, Source, Survey

from . import _mast
from ._mast import Row
from ._series import Series
from ._stitch import stitch

_CATALOGS = {"kplr": "KIC", "ktwo": "EPIC", "tess": "TIC"}
_IDENTIFIER = re.compile(
    r"(kic|kplr|epic|ktwo|tic|tess)[\s_-]*(\d{1,16})", re.IGNORECASE
)


def identifier(name: str) -> tuple[str, int] | None:
    """Return the catalogue and number of a KIC, EPIC or TIC name."""
    if not (found := _IDENTIFIER.fullmatch(name.strip())):
        return None
    return _CATALOGS.get(found[1].lower(), found[1].upper()), int(found[2])


@dataclass(frozen=True, kw_only=True)
class _Mission(Survey):
    """A mission's light curves of one target, from all its visits."""

    title: ClassVar[str]
    catalog: ClassVar[str]
    target_name: ClassVar[str]
    pipelines: ClassVar[tuple[str, ...]]  # the best first

    radius_arcsec: float = 4.0

    def serves(self, source: Source) -> bool:
        named = identifier(source.name)
        return not source.has_data and (named is None or named[0] == self.catalog)

    def fetch(self, source: Source) -> Series:
        observations = self._best_of_each_visit(self._observations(source))
        products = {
            product["productFilename"]: product
            for product in (_mast.list_products(observations) if observations else [])
            if re.search(r"_[ls]?lc\.fits$", product["productFilename"])
        }
        if not products:
            raise NoDataError(f"MAST has no {self.title} light curve of this source")
        names = sorted(products)
        curve = stitch([_mast.download(products[name]) for name in names])
        curve = curve.replace(provenance=tuple(f"MAST {name}" for name in names))
        if identifier(source.name):
            return curve
        target = re.sub(r"^\D*0*", "", observations[0]["target_name"])
        return curve.with_note(f"the light curve is that of {self.catalog} {target}")

    def _observations(self, source: Source) -> list[Row]:
        criteria = {
            "provenance_name": self.pipelines,
            "dataproduct_type": ["timeseries"],
        }
        if named := identifier(source.name):
            target = {"target_name": [self.target_name.format(named[1])]}
            return _mast.find_observations(criteria | target)
        centre = (
            _mast.resolve_name(source.name) if source.coord is None else source.coord
        )
        rows = _mast.find_observations(criteria, (centre, self.radius_arcsec))
        if not rows:
            return []
        # The cone also matches neighbours whose apertures reach into it.
        places = SkyCoord([(row["s_ra"], row["s_dec"]) for row in rows], unit="deg")
        distances = places.separation(centre).arcsec
        if distances.min() > self.radius_arcsec:
            return []
        nearest = rows[distances.argmin()]["target_name"]
        return [row for row in rows if row["target_name"] == nearest]

    def _best_of_each_visit(self, observations: list[Row]) -> list[Row]:
        """Keep the best pipeline's slowest cadence, the smallest file that serves."""
        visits = defaultdict(list)
        for row in observations:
            # The mission's searches for planets span several sectors, and hold no flux.
            if not re.search(r"-s\d{4}-s\d{4}-", row["obs_id"]):
                visits[row.get("sequence_number")].append(row)

        def rank(row: Row) -> tuple[int, float]:
            return self.pipelines.index(row["provenance_name"]), -row["t_exptime"]

        return [
            row
            for rows in visits.values()
            for row in rows
            if rank(row) == min(map(rank, rows))
        ]


@dataclass(frozen=True, kw_only=True)
class Kepler(_Mission):
    """Kepler's PDCSAP light curves, for a KIC number, another name or a position.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from a position the target may lie.
    """

    title = "Kepler"
    catalog = "KIC"
    target_name = "kplr{:09d}"
    pipelines = ("Kepler",)


@dataclass(frozen=True, kw_only=True)
class K2(_Mission):
    """K2's PDCSAP light curves, for an EPIC number, another name or a position.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from a position the target may lie.
    """

    title = "K2"
    catalog = "EPIC"
    target_name = "ktwo{:09d}"
    pipelines = ("K2",)


@dataclass(frozen=True, kw_only=True)
class TESS(_Mission):
    """TESS light curves, for a TIC number, another name or a position.

    Each sector comes from SPOC, or failing that from TESS-SPOC or QLP, which work on
    the full-frame images.

    Parameters
    ----------
    radius_arcsec : float, optional
        How far from a position the target may lie.
    """

    title = "TESS"
    catalog = "TIC"
    target_name = "{:d}"
    pipelines = ("SPOC", "TESS-SPOC", "QLP")
