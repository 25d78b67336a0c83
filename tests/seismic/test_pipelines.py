"""Each pipeline's files, built in its layout, and the joining of them."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.time import Time
from astropy.units import cds

from astrosift import LightCurveResource, SourceError, classify
from astrosift.plugins.steps.seismic import CleanLightCurve
from astrosift.plugins.surveys.timeseries import read_series
from astrosift.plugins.surveys.timeseries._pipelines import read_product, with_mission
from astrosift.plugins.surveys.timeseries._stars import stitch

TIME = 1400 + np.arange(1200) / 48
PPM = np.random.default_rng(0).normal(0, 300, TIME.size)
FLUX = 1 + PPM / 1e6
OTHER = FLUX[::-1]


def flags(*values):
    return np.pad(values, (0, TIME.size - len(values)))


# Each spoils the second and third points, and at most warns of the first.
LAYOUTS = {
    "PDC": {
        "SAP_FLUX": OTHER,
        "PDCSAP_FLUX": 8e4 * FLUX,
        "QUALITY": flags(64, 32, 128),
    },
    "QLP": {"SAP_FLUX": FLUX, "KSPSAP_FLUX": OTHER, "QUALITY": flags(0, 2**12, 2**11)},
    "QLP ": {"SAP_FLUX": FLUX, "DET_FLUX": OTHER, "QUALITY": flags(0, 2**30, 4)},
    "TGLC": {
        "psf_flux": 9 * FLUX,
        "cal_psf_flux": OTHER,
        "TESS_flags": flags(0, 2**11),
        "TGLC_flags": flags(0, 0, 1),
    },
    "eleanor": {
        "RAW_FLUX": OTHER,
        "CORR_FLUX": FLUX,
        "QUALITY": flags(0, 2**17, 2**18),
    },
    "TASOC": {
        "FLUX_RAW": OTHER,
        "FLUX_CORR": PPM,
        "QUALITY": flags(8, 1),
        "PIXEL_QUALITY": flags(64, 0, 32),
    },
    "CDIPS": {
        "TMID_BJD": TIME + 2457000,
        "IRM2": 12 - 2.5 * np.log10(FLUX),
        "TFA2": OTHER,
        "IRQ2": np.where(flags(0, 1, 1), "X", "G"),
    },
    "EVEREST": {
        "CADN": TIME,
        "FRAW": OTHER,
        "FLUX": OTHER,
        "FCOR": FLUX,
        "QUALITY": flags(2**26, 2**20, 2**22),
    },
    "K2SFF": {
        "T": TIME,
        "FRAW": OTHER,
        "FCOR": FLUX,
        "ARCLENGTH": TIME,
        "MOVING": flags(0, 1, 1),
    },
    "K2SC": {
        "flux": FLUX + OTHER - 1,
        "trposi": OTHER,
        "trtime": OTHER,
        "quality": flags(0, 2**20),
        "mflags": flags(64, 0, 8),
    },
    "K2SC ": {  # as MAST holds it, without the star's own trend
        "flux": FLUX - OTHER + 1,
        "trend_p": FLUX,
        "trend_t": OTHER,
        "quality": flags(0, 2**20, 2**20),
    },
}


def product(layout, later=0, **cards):
    columns = LAYOUTS[layout]
    timed = {} if columns.keys() & {"T", "TMID_BJD"} else {"TIME": TIME + later}
    cards = {"TELESCOP": "TESS" if layout == "PDC" else ""} | cards
    primary = fits.PrimaryHDU(header=fits.Header(cards))
    return read_product(
        fits.HDUList([primary, fits.table_to_hdu(Table(timed | columns))])
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_pipeline_gives_its_own_flux_and_flags(layout):
    curve = product(layout)
    assert curve.pipeline == layout.strip()
    assert np.flatnonzero(~curve.usable).tolist() == [1, 2]
    assert curve.time.value[0] == 1400 + {"TESS": 2457000, "K2": 2454833}[curve.mission]
    assert np.std(curve.normalized().flux.value - FLUX) < 1e-6


def test_masts_k2sc_files_get_the_star_back_and_not_the_drift():
    drift = 1 + (np.arange(TIME.size) % 12) / 1e3
    columns = {"time": TIME, "flux": FLUX**0, "trtime": FLUX, "trposi": drift}
    table = fits.BinTableHDU(Table(columns), name="PDC")
    curve = read_product(fits.HDUList([fits.PrimaryHDU(), table]))
    assert np.std(curve.flux.value - FLUX) < 1e-9


def test_points_that_lightkurve_filled_in_are_not_data():
    curve = LightCurveResource(TIME, FLUX)
    curve = with_mission(curve, {"quality": flags(0, 65536)}, {"MISSION": "TESS"})
    assert np.flatnonzero(~curve.usable).tolist() == [1]


@pytest.mark.parametrize("layout", ["QLP", "TGLC", "TASOC", "CDIPS"])
def test_sectors_from_different_pipelines_mix(layout):
    joined = stitch([product(layout), product("PDC", later=27)])
    flux = CleanLightCurve()(joined).flux.value
    assert np.std(flux - np.tile(np.delete(PPM, [1, 2]), 2)) < 40


@pytest.mark.parametrize("other", [FLUX, PPM / 1e6, 11 - PPM / 0.921e6, PPM * cds.ppm])
def test_parts_without_units_mix(other):
    parts = LightCurveResource(TIME, PPM), LightCurveResource(TIME + 27, other)
    assert np.std(CleanLightCurve()(stitch(parts)).flux.value - np.tile(PPM, 2)) < 40


def test_the_tic_values_survive_joining_and_cleaning():
    parts = product("QLP"), product("PDC", 27, RADIUS=10.5, TEFF=4800)
    curve = CleanLightCurve()(stitch(parts))
    assert curve.meta == {"header_radius": 10.5 * u.R_sun, "header_teff": 4800 * u.K}
    assert product("K2SFF", RADIUS=1.1, TEFF=4800).meta == {}


HERE, THERE = {"RA_OBJ": 290.0, "DEC_OBJ": 44.0}, {"RA_OBJ": 290.0, "DEC_OBJ": 44.01}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"TICID": 5} | HERE, {"TICID": 6} | HERE),
        ({"TICID": 5}, {"OBJECT": "6"}),
        ({"TICID": 5} | HERE, {"OBJECT": "HD 1"} | THERE),
        ({"TICID": 5}, {"OBJECT": "HD 1"}),
        (HERE, THERE),
    ],
)
def test_several_stars_are_never_joined(first, second):
    with pytest.raises(SourceError, match="several stars") as refusal:
        stitch([product("PDC", **first), product("QLP", 27, **second)])
    assert refusal.value.cause == "several_stars"


@pytest.mark.parametrize(
    "second", [{"OBJECT": "tic005"}, {"OBJECT": "HD 1"} | HERE, {}]
)
def test_one_star_may_have_several_names(second):
    parts = [product("PDC", TICID=5, **HERE), product("QLP", 27, **second)]
    assert stitch(parts).time.size == 2 * TIME.size


@pytest.mark.parametrize(
    ("minutes", "kept"),
    [(29.4244, [0, 1, 0]), (2, [1, 1, 0]), (30, [1, 1, 0]), (17, [0, 0, 0])],
)
def test_a_table_without_a_header_has_its_mission_told_by_the_cadence(minutes, kept):
    curve = LightCurveResource(np.arange(TIME.size) * minutes / 1440, FLUX)
    curve = with_mission(curve, {"quality": flags(256, 8192, 32)}, {})
    assert curve.usable[:3].tolist() == kept


def test_kepseismic_calls_its_spectrum_time_and_flux():
    table = Table({"TIME": np.arange(1, 284) * 1e-6, "FLUX": np.ones(283)})
    primary = fits.PrimaryHDU(header=fits.Header({"ORIGIN": "CEA & SSI"}))
    spectrum = read_product(fits.HDUList([primary, fits.table_to_hdu(table)]))
    assert spectrum.frequency[-1].value == pytest.approx(283)
    assert spectrum.power.unit == cds.ppm**2 / u.uHz


def test_nameless_parts_at_the_same_times_must_vary_together():
    long = LightCurveResource(TIME, FLUX)
    noisier = PPM + np.random.default_rng(1).normal(0, 300, TIME.size)
    assert (
        stitch([long, LightCurveResource(TIME[:900], noisier[:900])]).time.size == 1200
    )
    with pytest.raises(SourceError, match="do not vary together"):
        stitch([long, LightCurveResource(TIME[:900], OTHER[:900])])


def test_a_users_table_keeps_its_unit_under_a_pipelines_names():
    table = Table({"time": TIME, "pdcsap_flux": (11 - PPM / 0.921e6) * u.mag})
    hdus = fits.HDUList([fits.PrimaryHDU(), fits.table_to_hdu(table)])
    assert np.std(CleanLightCurve()(hdus).flux.value - PPM) < 40


def test_results_say_whose_light_curve_it_is_and_how_to_join_sectors(tmp_path):
    header = fits.Header({"TELESCOP": "TESS", "TICID": 55} | HERE)
    for sector in 1, 2:
        table = fits.table_to_hdu(Table({"TIME": TIME + 27 * sector} | LAYOUTS["PDC"]))
        fits.HDUList([fits.PrimaryHDU(header=header), table]).writeto(
            tmp_path / f"{sector}.fits"
        )
    for row in classify("red-giant", tmp_path, workers=1):
        assert (row["identifier"], row["mission"], row["ra"], row["dec"]) == (
            "TIC 55",
            "TESS",
            290,
            44,
        )
        assert "2 rows are of TIC 55" in row["notes"]


def test_a_tables_times_keep_their_scale():
    table = Table(
        {"time": Time(TIME + 2457000, format="jd", scale="utc"), "flux": FLUX}
    )
    assert read_series(table).time_scale == "utc"
