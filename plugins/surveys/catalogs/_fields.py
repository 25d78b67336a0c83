"""The columns of each catalogue, under the archive's own names."""

from math import inf
from typing import NamedTuple


class Field(NamedTuple):
    """One column: VizieR's name, its unit, and the range of real values.

    A table that has all of a catalogue's main columns needs nothing fetched.
    """

    vizier: str
    unit: str = ""
    lowest: float = -inf
    highest: float = inf
    is_main: bool = False
    spellings: tuple[str, ...] = ()
    match_case: bool = False


def _magnitude(vizier: str, *spellings: str, match_case: bool = False) -> Field:
    return Field(vizier, "mag", -5, 30, True, spellings, match_case)


def _flux(band: str) -> Field:
    return Field(band, "Jy", -90, inf, True, (band.lower(),), match_case=True)


# Pan-STARRS's gmag is not Gaia's Gmag.
GAIA = {
    "phot_g_mean_mag": _magnitude("Gmag", match_case=True),
    "phot_bp_mean_mag": _magnitude("BPmag", match_case=True),
    "phot_rp_mean_mag": _magnitude("RPmag", match_case=True),
    "parallax": Field("Plx", "mas", -90, 800),
    "pm": Field("PM", "mas/yr", -1e-9),
    "pmra": Field("pmRA", "mas/yr"),
    "pmdec": Field("pmDE", "mas/yr"),
    "ruwe": Field("RUWE", "", 0),
    "phot_g_mean_flux_over_error": Field("RFG", "", 0),
    "phot_g_n_obs": Field("o_Gmag", "", 0, match_case=True),
    "astrometric_excess_noise": Field("epsi", "mas", -1e-9),
}
TWO_MASS = {
    "j_m": _magnitude("Jmag", "j_m_2mass"),
    "h_m": _magnitude("Hmag", "h_m_2mass"),
    "k_m": _magnitude("Kmag", "Ksmag", "ks_m", "k_m_2mass"),
}
ALLWISE = {f"w{band}mpro": _magnitude(f"W{band}mag") for band in (1, 2, 3, 4)}
MSX_BANDS = {
    "msx8_jy": _flux("A"),
    "msx12_jy": _flux("C"),
    "msx14_jy": _flux("D"),
    "msx21_jy": _flux("E"),
}
