import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import QTable, Table
from astropy.time import Time
from astropy.timeseries import TimeSeries
from scipy.ndimage import gaussian_filter1d

from astrosift import Catalog, LightCurveResource, Source, SourceError, SpectrumResource
from astrosift._input.sources import collect_sources
from astrosift.datasets import SimulatedGiant
from astrosift.plugins.surveys.timeseries import SeriesFile, read_series

TIME = 2455000.5 + np.arange(200) / 48
FLUX = np.random.default_rng(1).normal(0, 300, 200).round(3)
FREQUENCY = 20 + 0.25 * np.arange(200)
POWER = np.random.default_rng(0).exponential(500, 200).round(3)


def save(path, header="", *columns, fmt="%.15g", delimiter=" "):
    np.savetxt(path, np.c_[columns], fmt, delimiter, header=header, comments="")
    return path


def assert_is_the_curve(curve):
    np.testing.assert_allclose(curve.time.value, TIME, atol=1e-6, rtol=0)
    np.testing.assert_allclose(curve.flux.value, FLUX)


@pytest.mark.parametrize("header", ["a b c d", "# a b c d", ""])
def test_columns_and_units_can_be_stated(tmp_path, header):
    path = save(tmp_path / "s.txt", header, FLUX, POWER, FLUX, FREQUENCY * 0.0864)
    power, frequency = ("b", "d") if header else (2, 4)
    spectrum = read_series(
        path, power_column=power, frequency_column=frequency, frequency_unit="c/d"
    )
    assert spectrum.unit_known
    np.testing.assert_allclose(spectrum.frequency.value, FREQUENCY)
    np.testing.assert_allclose(spectrum.power.value, POWER)


def test_a_stated_unit_outranks_the_file_and_answers_its_question(tmp_path):
    path = save(tmp_path / "s.txt", "freq(furlongs) power", FREQUENCY / 1e3, POWER)
    with pytest.raises(SourceError, match="--value frequency_unit=") as error:
        read_series(path)
    assert error.value.cause == "unclear_unit"
    assert read_series(path, frequency_unit=u.mHz).frequency[0].value == pytest.approx(
        20
    )
    with pytest.raises(ValueError, match="not a unit of frequency"):
        SeriesFile(frequency_unit="day")
    with pytest.raises(SourceError, match=r"no column 'nu' \(it has freq"):
        read_series(path, frequency_column="nu")


def test_options_come_from_a_catalogue_or_for_all_sources(tmp_path):
    paths = [save(tmp_path / name, "", FREQUENCY / 1e3, POWER) for name in "ab"]
    listed = Catalog(
        Table({"path": list(map(str, paths)), "Frequency unit": ["mHz", ""]})
    )
    for_all = collect_sources(paths, given={"frequency_unit": "mHz"})
    survey = SeriesFile(frequency_unit="uHz")
    lowest = [survey.fetch(one).frequency[0].value for one in (*listed, *for_all)]
    assert lowest == pytest.approx([20, 0.02, 20, 20])


def test_the_survey_reads_a_product_as_its_pipeline_means_it():
    hdu = fits.table_to_hdu(Table({"TIME": FREQUENCY / 1e6, "FLUX": POWER}))
    hdu.header["ORIGIN"] = "CEA & SSI"
    assert isinstance(SeriesFile().fetch(Source("a", data=hdu)), SpectrumResource)


def test_a_stated_column_outranks_a_pipelines_choice():
    table = Table({"TIME": TIME, "SAP_FLUX": FLUX, "PDCSAP_FLUX": POWER})
    assert_is_the_curve(read_series(fits.table_to_hdu(table), flux_column="sap_flux"))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"])
@pytest.mark.parametrize("header", [["time", "flux"], ["date", "y"], False])
def test_iso_times(tmp_path, form, header):
    dates = pd.date_range("2009-06-18", periods=200, freq="30min").strftime(form)
    frame = pd.DataFrame({"time": dates, "flux": FLUX})
    frame.to_csv(tmp_path / "s.csv", header=header, index=False)
    assert_is_the_curve(read_series(tmp_path / "s.csv"))


@pytest.mark.parametrize("delimiter", [" ", ";"])
def test_fortran_exponents(tmp_path, delimiter):
    path = save(tmp_path / "s", "", TIME, FLUX, fmt="%.14E", delimiter=delimiter)
    path.write_text(path.read_text().replace("E", "D"))
    assert_is_the_curve(read_series(path))


def test_a_comma_in_a_number_is_never_passed_over(tmp_path):
    path = save(tmp_path / "s", "", TIME, FLUX)
    path.write_text(path.read_text() + "2455010.5 1,234\n")
    with pytest.raises(SourceError, match="'1,234', which is not a number"):
        read_series(path)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_text_as_excel_saves_it(tmp_path, encoding):
    path = save(tmp_path / "s", "freq(µHz)\tpower", FREQUENCY, POWER, delimiter="\t")
    path.write_text(path.read_text(), encoding)
    assert read_series(path).unit_known


def test_a_workbook(tmp_path):
    pd.DataFrame({"time": TIME, "flux": FLUX}).to_excel(tmp_path / "s.xlsx")
    assert_is_the_curve(read_series(tmp_path / "s.xlsx"))


def test_lightkurves_exports_are_read_without_it_and_without_pandas(tmp_path):
    table = QTable(
        {"time": Time(TIME - 2454833, format="jd", scale="tdb"), "flux": FLUX}
    )
    table.write(path := tmp_path / "s.ecsv")
    path.write_text(path.read_text().replace("format: jd", "format: bkjd"))
    text = save(tmp_path / "s.txt", "# time flux", TIME, FLUX)
    code = (
        "import sys; from astrosift.plugins.surveys.timeseries import read_series;"
        f"print(read_series({str(text)!r}).time[0].value);"
        "print({'pandas', 'astropy.coordinates'} & set(sys.modules));"
        f"print(read_series({str(path)!r}).time[0].value, 'lightkurve' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["2455000.5", "set()", "2455000.5", "False"]


def test_astropys_times_in_fits(tmp_path):
    table = Table({"time": Time(TIME, format="jd"), "flux": FLUX, "flux_err": POWER})
    table.write(tmp_path / "s.fits")
    assert_is_the_curve(curve := read_series(tmp_path / "s.fits"))
    np.testing.assert_allclose(curve.flux_err.value, POWER)


def test_a_csv_keeps_the_points_that_its_mission_would(tmp_path):
    quality = np.resize([0, 8192, 32], 200)  # a cosmic ray that was mended; a manoeuvre
    time = 130 + np.arange(200) * 0.0204336
    curve = read_series(save(tmp_path / "s", "time flux quality", time, FLUX, quality))
    np.testing.assert_array_equal(curve.usable, quality != 32)


@pytest.mark.parametrize("highest", [8192, 2**18, 2**19])
def test_flags_in_binary_as_lightkurve_exports_keplers(tmp_path, highest):
    quality = np.resize([0, 128, 32, highest], 200)
    lines = map("{},{},{:b}".format, 130 + np.arange(200) * 0.0204336, FLUX, quality)
    (tmp_path / "s.csv").write_text("\n".join(["time,flux,quality", *lines, ""]))
    np.testing.assert_array_equal(read_series(tmp_path / "s.csv").quality, quality)


@pytest.mark.parametrize("header", ["", "# time flux", "date time flux"])
def test_a_date_and_its_time_of_day_may_stand_apart(tmp_path, header):
    lines = map("{} {}".format, Time(TIME, format="jd").iso, FLUX)
    (tmp_path / "s.txt").write_text("\n".join([header, *lines, ""]))
    assert_is_the_curve(read_series(tmp_path / "s.txt"))


@pytest.mark.parametrize("names", ["flux,error", "flux,e_flux", "mag,magerr"])
def test_errors_under_their_usual_headings(tmp_path, names):
    path = save(tmp_path / "s", f"time,{names}", TIME, FLUX, POWER, delimiter=",")
    np.testing.assert_allclose(read_series(path).flux_err.value, POWER)


def test_a_saved_spectrum_keeps_its_duration(tmp_path):
    known = {"duration": 30 * u.day, "oversampling": 2, "nyquist": 283 * u.uHz}
    SpectrumResource(FREQUENCY, POWER, **known).to_hdulist().writeto(tmp_path / "s")
    spectrum = read_series(tmp_path / "s")
    assert {name: getattr(spectrum, name) for name in known} == known


def test_stars_that_comments_or_labels_name_are_not_joined(tmp_path):
    path = tmp_path / "s.csv"
    rows = list(map("{},{}\n".format, TIME, FLUX))
    by_comment = ["# KIC 7\ntime,flux\n", *rows[:100], "# KIC 8\n", *rows[100:]]
    by_label = [f"KIC {7 + n // 100},{row}" for n, row in enumerate(rows)]
    for lines in by_comment, ["label,time,flux\n", *by_label]:
        path.write_text("".join(lines))
        with pytest.raises(SourceError, match="2 stars"):
            read_series(path)
    path.write_text("".join(by_comment).replace("KIC 8", "KIC 7, quarter 2"))
    assert_is_the_curve(read_series(path))


def test_a_table_that_is_left_out_is_noted():
    table = Table({"time": TIME, "flux": FLUX})
    hdus = fits.HDUList([fits.PrimaryHDU(), *map(fits.table_to_hdu, [table, table])])
    assert "first of 2" in read_series(hdus).notes[0]


def test_a_series_is_found_among_a_fits_files_tables():
    log, curve = Table({"step": ["cut"], "n": [3]}), Table({"time": TIME, "flux": FLUX})
    spectrum = Table({"frequency": FREQUENCY, "power": POWER})
    hdus = fits.HDUList([fits.PrimaryHDU(), *map(fits.table_to_hdu, [log, curve])])
    assert_is_the_curve(read_series(hdus))
    assert not read_series(hdus).notes
    hdus.append(fits.table_to_hdu(spectrum))
    assert "first of 2" in read_series(hdus).notes[0]


@pytest.mark.parametrize("heading", ["FLUX", "PDCSAP_FLUX"])
def test_quarters_in_the_extensions_of_one_file_are_joined(heading):
    table = Table({"TIME": TIME, heading: FLUX})
    parts = list(map(fits.table_to_hdu, [table[:80], table[80:]]))
    hdus = fits.HDUList([fits.PrimaryHDU(), *parts])
    assert_is_the_curve(read_series(hdus))
    for hdu, name in zip(parts, ["KIC 7", "KIC 8"], strict=True):
        hdu.header["OBJECT"] = name
    with pytest.raises(SourceError, match="several stars"):
        read_series(hdus)


@pytest.fixture(scope="module")
def half_years():
    """Return the times of a year, and its two halves for a giant and for another."""
    stars = SimulatedGiant("HeB", numax=35), SimulatedGiant("RGB", numax=90)
    curves = [star.light_curve(duration=360, seed=1) for star in stars]
    fluxes = [curve.normalized().flux.value for curve in curves]
    return curves[0].time.value, *(np.array_split(flux, 2) for flux in fluxes)


def test_unnamed_stars_that_follow_each_other_are_not_joined(tmp_path, half_years):
    time, one, other = half_years
    flux = np.r_[one[0], other[1]]
    early = np.arange(time.size) < one[0].size
    files = [
        save(tmp_path / name, "", time[rows], flux[rows])
        for name, rows in (("both", ...), ("a", early), ("b", ~early))
    ]
    table = Table({"time": time, "flux": flux})
    for given in files[:1], files[1:], [table]:
        with pytest.raises(SourceError, match="as if it were of two stars") as error:
            read_series(*given)
        assert error.value.cause == "several_stars"
    table["star"] = "Aldebaran"  # as the message advises
    assert read_series(table).target == "Aldebaran"


def test_one_stars_quarters_may_differ_in_level_crowding_and_noise(half_years):
    time, (early, late), _ = half_years
    noise = np.random.default_rng(0).normal(0, 2 * late.std(), late.size)
    flux = np.r_[early, 3 * (late + noise) + 2]
    assert read_series(np.c_[time, flux]).flux.size == time.size


def test_one_stars_sectors_may_be_filtered_or_drift(half_years):
    time, (early, late), _ = half_years
    drift = gaussian_filter1d(np.random.default_rng(0).normal(size=late.size), 10)
    for spoiled in (
        late - gaussian_filter1d(late - late.mean(), 5),
        late + 5 * late.std() * drift / drift.std(),
    ):
        assert read_series(np.c_[time, np.r_[early, spoiled]]).flux.size == time.size


@pytest.mark.parametrize(
    "files",
    ["kepler-giants/mast/*", "tess-giants/*/*141280255*", "tess-giants/*/*461599427*"],
)
def test_real_quarters_and_sectors_without_a_name_are_one_star(real_data, files):
    curve = read_series(*sorted((real_data / "light-curves").glob(files)))
    columns = np.c_[curve.time.value, curve.flux.value][curve.usable]
    assert read_series(columns).flux.size == len(columns)


def test_a_smoothed_spectrum_is_not_a_light_curve(tmp_path):
    path = save(tmp_path / "s", "", FREQUENCY, 1e6 / FREQUENCY**2)
    assert isinstance(read_series(path), SpectrumResource)


@pytest.mark.parametrize(
    "heading",
    ["kic", "TIC_ID", "star", "source_id", "kic_number", "gaia_source_id", "HD"],
)
def test_stars_in_one_file_are_not_joined(tmp_path, heading):
    path = save(
        tmp_path / "s", f"{heading} time flux", np.repeat([7, 8], 100), TIME, FLUX
    )
    with pytest.raises(SourceError, match="2 stars") as error:
        read_series(path)
    assert error.value.cause == "several_stars"
    assert_is_the_curve(read_series(save(path, "id time flux", range(200), TIME, FLUX)))


@pytest.mark.parametrize(
    "names", [("KIC7.txt", "KIC8.txt"), ("tic_7.dat", "tic_8.dat")]
)
def test_stars_in_one_folder_are_not_joined(tmp_path, names):
    for start, name in enumerate(names):
        save(tmp_path / name, "", TIME + 10 * start, FLUX)
    (source,) = Catalog(Table({"path": [str(tmp_path)]}))
    with pytest.raises(SourceError, match="several stars"):
        SeriesFile().fetch(source)
    assert len(collect_sources(tmp_path, surveys=[SeriesFile()])) == 2


@pytest.mark.parametrize(
    "data",
    [
        TimeSeries(time=Time(TIME, format="jd"), data={"flux": FLUX}),
        fits.table_to_hdu(Table({"time": TIME, "flux": FLUX})),
        Table({"time": TIME, "flux": FLUX}).as_array(),
        np.c_[TIME, FLUX],
    ],
    ids=lambda data: type(data).__name__,
)
def test_steps_take_other_libraries_objects(data):
    assert_is_the_curve(LightCurveResource.from_object(data))
    with pytest.raises(TypeError, match="Expected SpectrumResource"):
        SpectrumResource.from_object(data)


@pytest.mark.parametrize("data", ["star.txt", FLUX, np.ones((9, 9)), Table({"a": [1]})])
def test_steps_refuse_anything_else(data):
    with pytest.raises(TypeError, match="Expected LightCurveResource"):
        LightCurveResource.from_object(data)
