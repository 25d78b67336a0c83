"""What each pipeline's files mean: the flux to use, and the flags that spoil a point."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import astropy.units as u
from astropy.units import cds

ANY_FLAG = -1
# The flags that the missions' handbooks say spoil a point, as lightkurve masks them.
KEPLER_FLAGS, TESS_FLAGS = 1130799, 17087
STRAY_LIGHT = 2**11 | 2**12  # SPOC blanks these points itself; other pipelines do not
ADDED_TO_TESS = -(2**16)  # SPOC sets none of these bits; lightkurve's filled points do
ELECTRONS = u.electron / u.s


@dataclass(frozen=True)
class Pipeline:
    """A pipeline's layout, with the names of columns in lower case.

    ``marks`` are columns that together only its files have. ``flux`` and ``errors``
    are in order of preference. ``flags`` holds the mask for each column of flags.
    """

    name: str
    mission: str
    marks: tuple[str, ...]
    flux: tuple[str, ...]
    errors: tuple[str, ...] = ()
    flags: Mapping[str, int] = field(default_factory=dict)
    unit: u.UnitBase = ELECTRONS
    time: str = "time"


# Where a pipeline also offers a flux that is flattened for planet searches, as QLP,
# TGLC and CDIPS do, that flux has lost a giant's oscillations.
PIPELINES = (
    *(
        Pipeline(
            "QLP",
            "TESS",
            marks=(flattened,),
            flux=("sap_flux",),
            errors=(f"{flattened}_err",),
            flags={"quality": ANY_FLAG},
            unit=u.one,
        )
        for flattened in ("kspsap_flux", "det_flux")
    ),
    Pipeline(
        "TGLC",
        "TESS",
        marks=("tglc_flags",),
        flux=("psf_flux", "aperture_flux"),
        flags={"tess_flags": ANY_FLAG, "tglc_flags": ANY_FLAG},
    ),
    Pipeline(
        "eleanor",
        "TESS",
        marks=("raw_flux", "corr_flux", "quality"),
        flux=("corr_flux",),
        errors=("flux_err",),
        flags={"quality": ANY_FLAG},
    ),
    Pipeline(
        "TASOC",
        "TESS",
        marks=("pixel_quality",),
        flux=("flux_corr",),
        errors=("flux_corr_err",),
        flags={"quality": 1 | 2, "pixel_quality": TESS_FLAGS | STRAY_LIGHT},
        unit=cds.ppm,
    ),
    Pipeline(
        "CDIPS",
        "TESS",
        marks=("tmid_bjd", "irm2"),
        flux=("irm2",),
        errors=("ire2",),
        flags={"irq2": ANY_FLAG},
        unit=u.mag,
        time="tmid_bjd",
    ),
    Pipeline(
        "EVEREST",
        "K2",
        marks=("cadn", "fraw"),
        flux=("fcor", "flux"),
        errors=("fraw_err",),
        flags={"quality": KEPLER_FLAGS | 2**22 | 2**23 | 2**24},
    ),
    Pipeline(
        "K2SFF",
        "K2",
        marks=("arclength", "moving"),
        flux=("fcor",),
        flags={"moving": ANY_FLAG},
        unit=u.one,
        time="t",
    ),
    *(
        Pipeline(
            "K2SC",
            "K2",
            marks=trends,
            flux=("flux",),
            errors=("error",),
            flags={"quality": KEPLER_FLAGS, "mflags": 8 | 16 | 32},  # outliers and NaNs
        )
        for trends in (("trposi", "trtime"), ("trend_p", "trend_t"))
    ),
    Pipeline("PDC", "", ("pdcsap_flux",), ("pdcsap_flux",), ("pdcsap_flux_err",)),
)
