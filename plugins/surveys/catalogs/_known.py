"""What the catalogues hold for a few bright nebulae."""

from functools import partial
from typing import Any

from astropy.coordinates import SkyCoord

from astrosift import KnownAnswer, Source, SourceError, Survey

PLACES = {
    "NGC 6720": (283.3962, 33.0291),
    "NGC 6803": (292.81837, 10.05611),
    "NGC 7027": (316.75648, 42.23591),
}
GAIA = {
    "phot_g_mean_mag": (15.62, 15.68),
    "phot_bp_mean_mag": (15.56, 15.62),
    "phot_rp_mean_mag": (16.10, 16.16),
    "parallax": (1.25, 1.29),
    "pm": (2.92, 3.02),
    "ruwe": (1.05, 1.09),
    "phot_g_mean_flux_over_error": (1130, 1155),
    "phot_g_n_obs": 387,
    "astrometric_excess_noise": (0.34, 0.38),
}


def _msx(*fluxes: float) -> dict[str, Any]:
    bands = zip((8, 12, 14, 21), fluxes, strict=True)
    return {f"msx{n}_jy": tuple(sorted([0.98 * jy, 1.02 * jy])) for n, jy in bands}


# By table: the objects to ask for together, and the values of the last.
KNOWN: dict[str, list[tuple[list[str], dict[str, Any]]]] = {
    "I/355/gaiadr3": [(["NGC 6720"], GAIA), (["NGC 7027", "NGC 6720"], GAIA)],
    "II/246/out": [
        (["NGC 6803"], {"j_m": (11.8, 12.0), "h_m": (11.9, 12.1), "k_m": (11.0, 11.2)})
    ],
    "II/328/allwise": [(["NGC 6803"], {"W1 - W4": (5, 15)})],
    "V/114/msx6_gp": [
        (["NGC 7027"], _msx(144.4, 344.8, 466.2, 968.6)),
        (["NGC 6803"], _msx(0.503, -0.673, 3.57, 6.57)),  # a limit must keep its sign
    ],
}


def known_rows(survey: Survey, table: str) -> list[KnownAnswer]:
    """Return the known answers of the survey that reads a table at VizieR."""

    def ask(names: list[str]) -> dict[str, Any]:
        sources = [
            Source(one, coord=SkyCoord(*PLACES[one], unit="deg")) for one in names
        ]
        found: Any = survey.fetch_many(sources)[-1]
        if isinstance(found, SourceError):
            raise found
        row = found.data
        return row | {"W1 - W4": row.get("w1mpro", 0) - row.get("w4mpro", 0)}

    return [
        KnownAnswer(" and then ".join(names), partial(ask, names), values)
        for names, values in KNOWN.get(table, ())
    ]
