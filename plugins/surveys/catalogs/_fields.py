"""The columns of each catalogue, under the archive's own names.

The first other spelling of each is VizieR's.
"""

from math import inf
from typing import Any

from astrosift import Column

FASTEST = 11_000  # mas/yr; Barnard's star has 10,400
_MOTION = -FASTEST, FASTEST
_MAY_BE_ZERO = {"missing": Column.NINES}


def _magnitude(band: str, *spellings: str, **more: Any) -> Column:
    return _number(band, "mag", (-5, 30), *spellings, **more)


def _infrared(
    bands: list[str], place: int, flags: str, errors: str, *spellings: str
) -> Column:
    """Declare a band that has a letter in a column of flags, and no error if a limit."""
    # 2MASS and AllWISE both call theirs ph_qual; the length tells them apart.
    letters = "." * place + "[UX]" + "." * (len(bands) - place - 1)
    as_saved = f"{letters}|b'{letters}'"  # pandas writes a FITS table's text as bytes
    limits = dict.fromkeys((flags, "*ph_qual*"), as_saved)
    limits |= dict.fromkeys((*errors.split(), f"e_{spellings[0]}"), "|0|-.*|99.*")
    return _magnitude(bands[place], *spellings, limit_flags=limits)


def _number(what: str, unit: str, span: Any, *spellings: str, **more: Any) -> Column:
    more.setdefault("missing", (0, *Column.NINES))
    return Column(what, unit=unit, possible=span, spellings=spellings, **more)


def _flux(microns: int, band: str) -> Column:
    flags = f"q_{band}", f"q_{band.lower()}"
    return _number(
        f"{microns} µm",
        "Jy",
        (-90, inf),
        f"MSX{microns}_JY",
        limit_flags=dict.fromkeys(flags, "0"),
        negative_limits=True,
        match_case=True,
        vague_spellings=(band, band.lower()),
        companions=("MSX6C", "MSX", *flags),
    )


GAIA = {
    # Pan-STARRS's gmag is not Gaia's Gmag.
    "phot_g_mean_mag": _magnitude("G", "Gmag", "PHOT_G_MEAN_MAG", match_case=True),
    "phot_bp_mean_mag": _magnitude("BP", "BPmag"),
    "phot_rp_mean_mag": _magnitude("RP", "RPmag"),
    "parallax": _number("parallax", "mas", (-90, 800), "Plx"),
    "pm": _number("total proper motion", "mas/yr", (0, FASTEST), "PM"),
    "pmra": _number("proper motion in RA", "mas/yr", _MOTION, "pmRA", **_MAY_BE_ZERO),
    "pmdec": _number("proper motion in Dec", "mas/yr", _MOTION, "pmDE", **_MAY_BE_ZERO),
    "ruwe": _number("renormalised unit weight error", "", (0, inf), "RUWE"),
    "phot_g_mean_flux_over_error": _number("G flux over error", "", (0, inf), "RFG"),
    "phot_g_n_obs": Column(
        "number of observations in G",
        unit="",
        possible=(0, 9000),
        missing=(0, 99.99, 99.999),
        spellings=("o_Gmag", "PHOT_G_N_OBS"),
        match_case=True,
    ),
    "astrometric_excess_noise": _number(
        "excess noise", "mas", (0, inf), "epsi", **_MAY_BE_ZERO
    ),
}
_JHK, _WISE = ["J", "H", "Ks"], ["W1", "W2", "W3", "W4"]
TWO_MASS = {
    "j_m": _infrared(_JHK, 0, "Qflg", "j_msigcom", "Jmag", "j_m_2mass"),
    "h_m": _infrared(_JHK, 1, "Qflg", "h_msigcom", "Hmag", "h_m_2mass"),
    "k_m": _infrared(
        _JHK, 2, "Qflg", "k_msigcom ks_msigcom", "Kmag", "Ksmag", "ks_m", "k_m_2mass"
    ),
}
ALLWISE = {
    f"w{n}mpro": _infrared(
        _WISE, n - 1, "qph", f"w{n}sigmpro w{n}mpro_error", f"W{n}mag"
    )
    for n in (1, 2, 3, 4)
}
MSX_BANDS = {
    f"msx{microns}_jy": _flux(microns, band)
    for microns, band in zip((8, 12, 14, 21), "ACDE", strict=True)
}
