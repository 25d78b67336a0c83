import gzip
import subprocess
import sys
import warnings

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from hypothesis import example, given
from hypothesis import strategies as st

from astrosift import LightCurveResource, Source, SourceError, SpectrumResource
from astrosift.plugins.surveys.timeseries import SeriesFile, _file
from astrosift.testing import check_survey

FREQUENCY = 20 + 0.25 * np.arange(200)
POWER = np.random.default_rng(0).exponential(500, 200).round(3)
TIME = 2455000 + np.arange(200) / 50
PPM = np.random.default_rng(1).normal(0, 300, 200).round(3)


def rows(*columns, separator=" ", end="\n"):
    return "".join(
        separator.join(f"{x:.12g}" for x in row) + end
        for row in zip(*columns, strict=True)
    )


def fetch(*files, data=None):
    return SeriesFile().fetch(Source("star", files=files, data=data))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("series") / "star.txt"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return fetch(path)

    return read


def assert_is_the_spectrum(resource):
    assert isinstance(resource, SpectrumResource)
    np.testing.assert_allclose(resource.frequency.to_value(u.uHz), FREQUENCY)
    np.testing.assert_allclose(resource.power.value, POWER)


@given(
    separator=st.sampled_from([" ", "   ", ",", ", ", ";", "\t", "|"]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    above=st.sampled_from(
        ["", "\ufeff", "Power spectrum\n", "KIC 123\n", '# 5" aperture\n\n']
    ),
    header=st.sampled_from(
        [(), ("frequency", "power"), ("# NU", "PSD"), ('"Freq"', '"P"')]
    ),
    zipped=st.booleans(),
)
@example(separator=", ", end="\n", above="Power spectrum\n", header=(), zipped=False)
def test_any_text_layout_gives_the_same_spectrum(
    read, separator, end, above, header, zipped
):
    text = above + (separator.join(header) + end if header else "")
    content = (text + rows(FREQUENCY, POWER, separator=separator, end=end)).encode()
    assert_is_the_spectrum(read(gzip.compress(content) if zipped else content))


@pytest.mark.parametrize(
    "text",
    [
        rows(FREQUENCY, POWER, separator=";").replace(".", ",") + ";\n;\n",
        rows(FREQUENCY, POWER).rstrip(),
        "Report\t\n\t\n" + rows(FREQUENCY, POWER, separator="\t"),
        "Power spectrum\n" + rows(FREQUENCY, POWER),
        "Frequency (uHz) Raw Power\n" + rows(FREQUENCY, POWER, separator="\t"),
        "  " + rows(FREQUENCY, POWER, separator=" \t  ", end="  \n   "),
        rows(FREQUENCY[::-1], POWER[::-1]),
        "power,frequency\n" + rows(POWER, FREQUENCY, separator=","),
        ",x,y\n" + rows(range(200), FREQUENCY, POWER, separator=","),
        "freq power_err power\n" + rows(FREQUENCY, POWER / 3, POWER),
        "freq amplitude\n" + rows(FREQUENCY, POWER**0.5),
    ],
    ids=[
        "decimal comma",
        "no last newline",
        "title",
        "two-word title",
        "headings of several words",
        "aligned",
        "falling",
        "swapped",
        "index",
        "errors",
        "amplitude",
    ],
)
def test_other_layouts(read, text):
    assert_is_the_spectrum(read(text))


@pytest.mark.parametrize(
    ("header", "per_microhertz"),
    [
        ("frequency (Hz),power", 1e-6),
        ("freq_mHz,psd", 1e-3),
        ("frequency in mHz,power", 1e-3),
        ("frequency （mHz）,power", 1e-3),
        ("Frequency [µHz],Power [ppm²/Hz]", 1),
        ("frequency (1/day),power", 0.0864),
        ("freq [c/d],power", 0.0864),
        ("freq (d⁻¹),power", 0.0864),
        ("frequency,power\nmHz,ppm^2/uHz", 1e-3),
        ("# Column 1: Frequency (milliHz)\n# Column 2: Power density", 1e-3),
        ("# Frequency unit: 1/d", 0.0864),
        ("# Nyquist frequency: 0.283 mHz", 1),
        ("", 1e-6),
        ("freq_cd,power", 0.0864),
        ("freq_per_day,power", 0.0864),
        ("freq (cycles/hour),power", 0.0036),
        ("freq (kHz),power", 1e-9),
        ("freq (1e-6 Hz),power", 1),
        ("freq [10⁻³ Hz],power", 1e-3),
        ("freq/mHz,power", 1e-3),
        (r"Frequency ($\mathrm{d}^{-1}$),power", 0.0864),
        ("frequency (linear),power", 1),
        ("x (c/d),y", 0.0864),
        ("mHz,ppm^2/uHz", 1e-3),
        ("x,y\nc/d,ppm^2", 0.0864),
    ],
)
def test_frequency_units(read, header, per_microhertz):
    text = f"{header}\n" + rows(FREQUENCY * per_microhertz, POWER, separator=",")
    assert_is_the_spectrum(read(text))


@pytest.mark.parametrize("width", [2, 3, 4, 5])
@pytest.mark.parametrize(
    "comment",
    [
        "frequency in cycles per day",
        "frequency in c/d",
        "Frequency (in c/d)",
        "Frequencies are given in units of d^-1.",
        "frequency in 1 / d, power in ppm^2/uHz",
        "power in ppm^2/uHz and frequency in c/d",
        "Power against frequency (cycles per day)",
        "frequency: c/d",
        "FREQ_UNIT = '1/d'",
        "Units: c/d, ppm^2",
        "Units: cycles per day; ppm^2",
        "units c/d ppm^2",
        "Units: 1/day",
        "Units: frequency c/d, power ppm^2",
        "Nyquist frequency: 283.2 uHz\n# frequency in c/d",
    ],
)
def test_a_comment_gives_the_unit_of_frequency(read, comment, width):
    columns = [FREQUENCY * 0.0864, POWER, *[POWER / 3] * (width - 2)]
    assert_is_the_spectrum(read(f"# {comment}\n" + rows(*columns)))


@pytest.mark.parametrize("header", ["", "frequency power\n"])
@pytest.mark.parametrize(
    "comment",
    [
        "Nyquist frequency in mHz: 0.283",
        "Nyquist frequency (c/d) = 24.47",
        "frequency resolution 7.87 nHz",
        "frequency range: 0.1 to 24 c/d",
        "frequencies in ascending order",
        "frequency in column 1",
        "frequency is oversampled",
        "power in ppm^2/Hz",
        "power density per Hz",
        "PSD (Hz^-1)",
        "numax = 0.04 mHz",
        "48 points per day",
        "CD-38 245",
        "Kepler giant",
        "D Huber",
        "Unit weights",
        "Power spectrum of KIC 1, time in days",
        "Units: arbitrary",
        "see https://example.org/c/d/spectra",
    ],
)
def test_other_comments_give_no_unit_of_frequency(read, comment, header):
    assert_is_the_spectrum(read(f"{header}# {comment}\n" + rows(FREQUENCY, POWER)))


@pytest.mark.parametrize("kind", ["ipac", "ecsv", "fixed_width_two_line"])
def test_astropys_text_tables_keep_the_unit_of_frequency(tmp_path, kind):
    name = "freq (1/d)" if kind.startswith("fixed") else "frequency"
    table = Table({name: FREQUENCY * 0.0864 / u.day, "power": POWER})
    table.write(tmp_path / "star.tbl", format=f"ascii.{kind}")
    assert_is_the_spectrum(fetch(tmp_path / "star.tbl"))


@pytest.mark.parametrize("suffix", ["fits", "ecsv"])
def test_a_tables_comment_gives_the_unit_of_frequency(tmp_path, suffix):
    table = Table({"frequency": FREQUENCY * 0.0864, "power": POWER})
    table.meta["comments"] = ["frequency in c/d"]
    table.write(path := tmp_path / f"star.{suffix}")
    assert_is_the_spectrum(fetch(path))


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("frequency (furlongs),power", "furlongs"),
        ("frequency (rad/s),power", "rad/s"),
        ("frequency (rad s-1),power", "rad s-1"),
        ("frequency (Hz x 1e6),power", "1e6"),
        ("frequency (cycles per orbit),power", "per orbit"),
        ("frequency,power\nrpm,", "rpm"),
        ("# frequency in furlongs", "furlongs"),
        ("# frequency in cycles per orbit", "per orbit"),
        ("# Lomb-Scargle periodogram (c/d)", "c/d; state .* frequency_unit="),
        ("# The first column is in cycles per day", "cycles per day; state"),
        ("# frequency resolution in nHz", "nHz; state"),
        ("# Units: furlongs, ppm^2", "furlongs"),
        ("# Units: furlongs", "furlongs"),
        ("# frequency in c/d\n# frequency in mHz", "c/d and mHz"),
        ("time (orbits),flux", "orbits"),
        ("time,flux (furlongs)", "furlongs"),
        ("time,cadenceno,airmass", "no column is called flux"),
        ("time,cadenceno,x,y", "no column is called flux"),
        ("frequency,background", "no column is called flux, mag or power"),
    ],
)
def test_unknown_units_and_unclear_columns_are_named(read, header, reason):
    others = [POWER] * max(header.partition("\n")[0].count(","), 1)
    with pytest.raises(SourceError, match=reason):
        read(f"{header}\n" + rows(FREQUENCY, *others, separator=","))


@pytest.mark.parametrize(
    "header",
    [
        "frequency,*background_corrected_power",
        "frequency,*power/background",
        "frequency,*Power (background subtracted)",
        "frequency,background,*power_over_bkg",
        "frequency,background_power,*power",
        "frequency,psd_model,*psd",
        "frequency,power_smooth,*raw_power",
        "frequency,*power,background_corrected_power",
        "frequency,*amplitude^2",
        "frequency,*amplitude (ppm²/µHz)",
        "Freq,*S",
        "time,*flux (e-/s)",
        "time,flux_err [e/s],*flux [e/s]",
        "time,e_flux,*sigma_clipped_flux",
        "time,flux_bkg,*background_subtracted_flux",
        "BJD - 2454833,Raw Flux,*Corrected Flux",
        "time,flux (raw),*flux (detrended)",
        "time,uncorrected flux,*detrended flux",
        "time,flux_trend,*flux_detrended",
        "time,SAP flux,*PDC flux",
        "time,*sap_flux,kspsap_flux",
        "time,*raw_flux",
        "BJD,cadenceno,*Vmag",
        "BJD,cadenceno,*Kp",
        "time,*y,dy",
    ],
)
def test_the_starred_column_is_read(read, header):
    names = header.split(",")
    columns = [POWER if name[0] == "*" else POWER[::-1] for name in names[1:]]
    text = header.replace("*", "") + "\n" + rows(FREQUENCY, *columns, separator=",")
    series = read(text)
    kind = "power" if header.lower().startswith("freq") else "flux"
    np.testing.assert_allclose(series.arrays()[kind], POWER)
    assert not series.notes


@pytest.mark.parametrize("names", [("Bmag", "Vmag"), ("a", "b")])
def test_a_choice_between_like_columns_is_noted(read, names):
    curve = read(f"time {' '.join(names)}\n" + rows(TIME, PPM, POWER))
    np.testing.assert_allclose(curve.flux.value, PPM)
    assert curve.notes == ("the column {} was used, and not {}".format(*names),)


def test_a_title_of_three_words_is_not_a_header(read):
    curve = read("# Kepler raw flux\n" + rows(TIME, PPM, POWER))
    np.testing.assert_allclose(curve.flux.value, PPM)


def test_counters_without_names_are_passed_over(read):
    assert_is_the_spectrum(read(rows(range(200), FREQUENCY, POWER)))
    np.testing.assert_allclose(read(rows(TIME, range(200), PPM)).flux.value, PPM)


@pytest.mark.parametrize(
    ("header", "time_unit", "flux_unit"),
    [
        ("time,flux (e-/s)", u.day, u.electron / u.s),
        ("time,flux (e⁻ s⁻¹)", u.day, u.electron / u.s),
        ("time,flux (mJy)", u.day, u.mJy),
        ("time,flux_uJy", u.day, u.uJy),
        ("time,flux [ADU]", u.day, u.adu),
        ("time,flux (W/m^2)", u.day, u.W / u.m**2),
        ("time (BJD-2454833),Vmag", u.day, u.mag),
        ("time (TDB),flux (normalized)", u.day, u.one),
        ("time (mid-exposure),flux (arbitrary units)", u.day, u.one),
        ("time (yr),flux (per cent)", u.yr, u.percent),
        ("# time in hours, flux in mmag", u.h, u.mmag),
        ("# Units: s, mJy", u.s, u.mJy),
        ("time,flux (1e-3)", u.day, u.Unit(1e-3)),
        ("# times in UT\n# flux in aperture", u.day, u.one),
        ("# Units: mmag", u.day, u.mmag),
        ("# exposure time in seconds\n# mean flux in mag: 11", u.day, u.one),
        ("# high-pass frequency in uHz", u.day, u.one),
        ("# time in BJD\n# flux in column 2", u.day, u.one),
    ],
)
def test_units_of_light_curves(read, header, time_unit, flux_unit):
    curve = read(f"{header}\n" + rows(FREQUENCY, PPM, separator=","))
    assert u.allclose(curve.time, FREQUENCY * time_unit)
    assert curve.flux.unit == flux_unit


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(TIME, name="time"),
        pd.Index(TIME),
        pd.to_datetime(TIME - 2440587.5, unit="D"),
        pd.to_datetime(TIME - 2440587.5, unit="D", utc=True),
        pd.MultiIndex.from_arrays([[7] * 200, TIME], names=["kic", "time"]),
    ],
    ids=["named", "unnamed", "dates", "dates in UTC", "two levels"],
)
def test_time_may_be_the_index_of_a_pandas_table(index):
    frame = pd.DataFrame({"flux": PPM, "flux_err": POWER}, index=index)
    for data in frame, frame.flux:
        curve = fetch(data=data)
        np.testing.assert_allclose(curve.time.value, TIME, atol=1e-6, rtol=0)
        np.testing.assert_allclose(curve.flux.value, PPM)


def test_units_beside_names_in_a_header_split_by_spaces(read):
    spectrum = read(
        "# Frequency (mHz)  Power (ppm^2/uHz)\n" + rows(FREQUENCY / 1e3, POWER)
    )
    assert_is_the_spectrum(spectrum)
    assert spectrum.power.unit.to(1e-12 / u.uHz) == pytest.approx(1)


@pytest.mark.parametrize("suffix", ["fits", "fits.gz", "ecsv", "vot", "parquet"])
def test_tables_keep_their_units(tmp_path, suffix):
    path = tmp_path / f"star.{suffix}"
    table = Table({"FREQUENCY": FREQUENCY / 1e3 * u.mHz, "PSD": POWER})
    table.write(path, format={"vot": "votable"}.get(suffix))
    assert_is_the_spectrum(fetch(path))
    check_survey(SeriesFile(), Source("star", files=[path]))


@pytest.mark.parametrize(
    "data",
    [
        Table({"nu": FREQUENCY * 0.0864 / u.day, "snr": POWER}),
        pd.DataFrame({"frequency": FREQUENCY, "power": POWER}),
        np.array([FREQUENCY, POWER]),
        np.array([FREQUENCY, POWER]).T,
        fits.HDUList([fits.PrimaryHDU(np.array([FREQUENCY / 1e6, POWER]).T)]),
        fits.table_to_hdu(Table({"frequency": FREQUENCY, "power": POWER})),
        SpectrumResource(FREQUENCY, POWER),
    ],
    ids=lambda data: type(data).__name__,
)
def test_objects_in_memory(data):
    assert_is_the_spectrum(fetch(data=data))


@pytest.mark.parametrize("flux", [PPM, 1 + PPM / 1e6, 5e4 + PPM / 20, 11 - PPM / 1e6])
def test_a_light_curve_is_told_from_a_spectrum_without_a_header(read, flux):
    curve = read(rows(TIME - 2400000, flux, np.full(200, 0.1)))
    assert isinstance(curve, LightCurveResource)
    np.testing.assert_allclose(curve.time.value, TIME, atol=1e-6, rtol=0)
    np.testing.assert_allclose(curve.flux.value, flux)


def test_f_is_flux_beside_t_and_frequency_beside_p(read):
    assert isinstance(read("t f\n" + rows(TIME, PPM)), LightCurveResource)
    assert_is_the_spectrum(read("f p\n" + rows(FREQUENCY, POWER)))


def test_units_of_time_and_flux(read):
    curve = read(
        "time (s),mag_err,mag\n" + rows(np.arange(200) * 864, POWER, PPM, separator=",")
    )
    assert curve.time[100].value == pytest.approx(1)
    assert curve.flux[0] == PPM[0] * u.mag


def test_masked_values_become_nan():
    flux = MaskedColumn(PPM, mask=np.arange(200) < 3)
    assert np.isnan(fetch(data=Table({"time": TIME, "flux": flux})).flux).sum() == 3


def test_an_empty_cell_among_numbers_is_nan(read):
    curve = read("time,flux\n1,5\n2,\n3,7\n")
    np.testing.assert_equal(curve.flux.value, [5, np.nan, 7])


def test_spectra_are_not_joined(tmp_path):
    (path := tmp_path / "star.txt").write_text(rows(FREQUENCY, POWER))
    with pytest.raises(SourceError, match="give one spectrum alone"):
        fetch(path, path)


UNREADABLE = {
    "empty": (b"", "empty"),
    "header only": ("frequency,power\n", "no rows"),
    "one column": (rows(POWER), "no rows"),
    "binary": (bytes(range(256)), "not text"),
    "cut short": (rows(FREQUENCY, POWER)[:-7], "truncated"),
    "gzip cut short": (
        gzip.compress(rows(FREQUENCY, POWER).encode(), mtime=0)[:500],
        "truncated",
    ),
    "footer": (rows(FREQUENCY, POWER) + "total 12\n", "'total', which is not a number"),
    "ragged": ("# a\n# b\n" + rows(FREQUENCY, POWER) + "1 2 3\n", "line 203"),
    "other columns": (
        "ra,dec,x,y\n" + rows(*[POWER] * 4, separator=","),
        "no column is called",
    ),
    "transposed": (rows(*np.ones((300, 2))), "no column is called"),
}


@pytest.mark.parametrize(("content", "reason"), UNREADABLE.values(), ids=UNREADABLE)
def test_unreadable_files_say_why(read, content, reason):
    with pytest.raises(SourceError, match=f"star.txt cannot be read: .*{reason}"):
        read(content)


@pytest.mark.parametrize("size", [100, 2880, 4000, 7000])
def test_truncated_fits(read, tmp_path, size):
    Table({"frequency": FREQUENCY, "power": POWER}).write(tmp_path / "whole.fits")
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(SourceError, match="cannot be"),
    ):
        read((tmp_path / "whole.fits").read_bytes()[:size])


@given(
    st.lists(st.sampled_from([*'12.,;e-#" \t\n\r\0', "nan", "1 2\n", "time", "freq"]))
)
def test_any_text_is_read_or_refused(read, pieces):
    try:
        resource = read("".join(pieces))
    except SourceError as error:
        assert "cannot be read" in str(error)
    else:
        assert len({array.shape for array in resource.arrays().values()}) == 1


def test_limits_count_what_gzip_unpacks_to(read, monkeypatch):
    monkeypatch.setattr(_file, "MAX_BYTES", 2**20)
    with pytest.raises(SourceError, match="more than 1 MiB"):
        read(gzip.compress(b"1 2\n" * 2**19))
    monkeypatch.setattr(_file, "MAX_VALUES", 100)
    with pytest.raises(SourceError, match="more than 100 values"):
        read(rows(FREQUENCY, POWER))


def quarter(start, cadence=0.02, level=1e4, name="KIC 7"):
    time = start + np.arange(0, 4, cadence)
    flux = np.full(time.size, level) * u.ct / u.s
    return Table({"time": time, "flux": flux}, meta={"OBJECT": name})


def test_a_missions_files_for_one_star_are_grouped_and_joined(tmp_path):
    parts = {
        "kplr000000007-2009350155506_llc.fits": quarter(300, level=2e4),
        "kplr000000007-2009259160929_llc.fits": quarter(200),
        "kplr000000007-2009259162342_slc.fits": quarter(201, cadence=0.001)[:1000],
        "kplr000000008-2009259160929_llc.fits": quarter(200, name="KIC 8"),
    }
    for name, table in parts.items():
        table.write(tmp_path / name)
    paths = [tmp_path / name for name in parts]
    seven, eight = SeriesFile().group_files(paths)
    assert (seven.name, eight.name) == ("KIC 7", paths[3].name)

    curve = SeriesFile().fetch(seven)
    assert curve.time.size == 400  # the short cadence repeats part of a quarter
    assert np.all(np.diff(curve.time) > 0)
    assert len(set(curve.segment)) == 2
    with pytest.raises(SourceError, match="several stars: KIC 7, KIC 8"):
        fetch(*paths)


@pytest.mark.parametrize("filler", [None, np.nan, 0])
def test_a_file_fills_the_gap_in_another(tmp_path, filler):
    in_gap = (np.arange(200) >= 20) & (np.arange(200) < 180)
    ends = np.c_[TIME, np.where(in_gap, filler or 0, PPM)]
    np.savetxt(tmp_path / "ends", ends[~in_gap] if filler is None else ends)
    np.savetxt(tmp_path / "middle", np.c_[TIME, PPM][15:180])
    curve = fetch(tmp_path / "ends", tmp_path / "middle")
    measured = np.nan_to_num(curve.flux.value) != 0
    np.testing.assert_allclose(curve.time.value[measured], TIME, atol=1e-6, rtol=0)
    np.testing.assert_allclose(curve.flux.value[measured], PPM)
    np.testing.assert_array_equal(curve.segment[measured], in_gap)
    assert curve.notes == ("left out 5 points at times that another part covers",)


def test_resources_written_as_fits_are_read_back(tmp_path, giant_curve, giant_spectrum):
    for index, resource in enumerate([giant_curve, giant_spectrum]):
        resource.to_hdulist().writeto(path := tmp_path / f"{index}.fits")
        for name, array in fetch(path).arrays().items():
            np.testing.assert_array_equal(array, resource.arrays()[name])
    assert fetch(path).power.unit == giant_spectrum.power.unit


def test_an_unknown_object_is_named():
    with pytest.raises(SourceError, match="a dict is not a spectrum"):
        fetch(data={})


@pytest.mark.filterwarnings("ignore")
def test_lightkurve_objects_give_one_answer(measure, giant, giant_curve):
    lightkurve = pytest.importorskip("lightkurve")
    curve = lightkurve.LightCurve(
        time=giant_curve.time.value, flux=giant_curve.flux.value
    )
    objects = [
        curve,
        curve.to_pandas(),
        lightkurve.LightCurveCollection([curve[:9000], curve[9000:] * 2]),
        curve.normalize(unit="ppm").to_periodogram(normalization="psd"),
        curve.to_periodogram(),  # oversampled amplitudes, against 1/day
    ]
    for data in objects:
        meta = measure(fetch(data=data)).meta
        assert meta["dnu"].value == pytest.approx(giant.dnu.value, rel=0.005)
        assert meta["numax"].value == pytest.approx(giant.numax.value, rel=0.06)
        assert meta["duration"].value == pytest.approx(365, rel=0.1)
    assert fetch(data=objects[3].flatten()).flattened


def test_listing_the_plugins_imports_none_of_their_code():
    code = (
        "import sys, astrosift.plugins.surveys.timeseries, astrosift.plugins.steps.seismic;"
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
