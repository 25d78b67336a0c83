"""One declaration reads every column: units, placeholders, limits and headings."""

import logging

import astropy.units as u
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from pyarrow import parquet

from astrosift import (
    AstrosiftError,
    Catalog,
    Column,
    Source,
    classify,
    conf,
    measure,
    registry,
)
from astrosift._input.sources import collect_sources
from astrosift._input.tables import WRITTEN, write_table
from astrosift.plugins.surveys.catalogs import MSX, AllWISE, Gaia, TwoMass

GAIA_ID = 4294123077230164737
NUMBERS = [
    name for name, one in registry().columns.items() if one.is_number and name != "size"
]
GAIA = "name,Gmag,BPmag,RPmag"
DEPTH = Column(unit="km", possible=(-5, 500), missing=(0, 99.999), spellings=("drop",))


def read(tmp_path, text, **options):
    (tmp_path / "list.csv").write_text(text)
    return Catalog(tmp_path / "list.csv", **options)


def said(tmp_path, text, *surveys, known=(), **options):
    known = {*known, *(name for survey in surveys for name in survey.columns)}
    catalog = read(tmp_path, text, **options)
    return " ".join(
        collect_sources(catalog=catalog, surveys=surveys, known=known).what_was_read
    )


@pytest.fixture
def depth(monkeypatch):
    monkeypatch.setitem(registry().columns, "depth", DEPTH)


@pytest.mark.parametrize("name", NUMBERS)
def test_every_columns_placeholders_read_as_empty_cells(tmp_path, name):
    column, rng = registry().columns[name], np.random.default_rng(list(name.encode()))
    low, high = np.clip(column.possible, -1e4, 1e4)
    beyond = [x for x in np.add(column.possible, [-1.5, 1.5]) if np.isfinite(x)]
    bad = rng.permutation([*column.missing, *beyond, np.inf])
    good = rng.uniform(low, high, len(bad)).astype(np.float32)
    is_bad = rng.permutation([True, False] * len(bad))
    cells = np.empty(len(is_bad))
    cells[is_bad], cells[~is_bad] = bad, good

    heading = rng.choice([name, *column.spellings]) + rng.choice(["", "_1", "_x"])
    suffix, kind = rng.choice(list(WRITTEN)), rng.choice(["f4", "f8"])
    found = []
    for mask in False, is_bad:
        table = Table({"name": [f"star {row}" for row in range(len(cells))]})
        table[heading] = MaskedColumn(cells, mask=mask, dtype=kind)
        write_table(table, path := tmp_path / f"{np.any(mask)}{suffix}")
        found.append(list(Catalog(path)))
    by_hand = [Source("star", meta={heading: cell}) for cell in cells.tolist()]
    for sources in *found, by_hand:
        assert [one.value(name) is None for one in sources] == is_bad.tolist()
        numbers = np.array([one.number(name) for one in sources])
        np.testing.assert_allclose(numbers[~is_bad], good, rtol=1e-6)
    for sources in found[0], by_hand:
        assert [bool(one.notes_on([name])) for one in sources] == is_bad.tolist()
    assert not any(one.notes_on([name]) for one in found[1])


@pytest.mark.parametrize(
    ("name", "missing", "real"),
    [
        ("phot_g_mean_mag", [0, 99.999, -999], [-1.4, 9.999]),
        ("w4mpro", [0, 99.999, -999], [-3]),
        ("ruwe", [0, 99.999, -999, 1e20], [1]),
        ("parallax", [0, 99.999, -999], [-0.8]),
        ("pm", [0, 99.999, -999], [99]),
        ("pmra", [99.999, -999, -9999.9, 9999.999], [0, -5, 99.9]),
        ("astrometric_excess_noise", [99.999, -999], [0]),
        ("msx12_jy", [0, -999], [-0.75]),
        ("teff_err", [0, 99.999, -999, 9999], [99]),
        ("radius_err", [0, 99.999, -999, 9999], [0.5]),
        ("feh", [-999, 99.999], [0]),
        ("numax", [0, -999], [99.999]),
    ],
)
def test_each_column_has_its_own_placeholders(name, missing, real):
    holds = registry().columns[name].holds
    assert not holds(missing).any() and holds(real).all()


def test_zeros_and_flags_give_the_answer_of_empty_cells(tmp_path):
    catalog = read(
        tmp_path,
        f"{GAIA},parallax,pmra,pmdec,ruwe,Jmag,Hmag,Kmag,W1mag,W2mag,W3mag,W4mag,"
        "ph_qual_1,ph_qual_2,size\n"
        + "".join(
            f"{name},18.7,16.3,15.6,{astrometry},16.2,15.8,15.7,15.6,15.6,{rest}\n"
            for name, astrometry, rest in [
                ("empty", ",,,", ",,,,"),
                ("zeros", "0,0,0,0", "0,0,,,0"),
                ("nines", "-999,-999,-999,99.999", "99.999,-999,,,-999"),
                ("limits", ",,,", "9,5,BCC,AAUU,<5"),
                ("texts", "?,x,,high", ">9,faint,,,30x20"),
            ]
        ),
    )
    empty, *others = measure("nebula", catalog=catalog, offline=True, workers=1)
    assert "not used" not in empty["notes"]
    for row in others:
        assert (row["status"], row["p_PN"]) == ("ok", empty["p_PN"])
        assert row["akras_rules"] != "met"
        assert "not used" in row["notes"] and "size" in row["notes"]


def test_a_total_proper_motion_of_zero_is_missing():
    meta = {"Gmag": 18, "BPmag": 18, "RPmag": 17, "pmra": 0}
    still, moving = (
        Gaia().fetch(Source("a", meta=meta | {"pmdec": x})) for x in (0, 3)
    )
    assert np.isnan(still.data["pmra"]) and still.notes and moving.data["pmra"] == 0


@pytest.mark.parametrize(
    ("flags", "cells"),
    [
        ("ph_qual_x", "AAUA"),
        ("qph", "ABXA"),
        ("l_W3mag", ">"),
        ("w3sigmpro", "null"),
        ("w3sigmpro", "-999"),
        ("w3mpro_error", "0"),
        ("e_W3mag", ""),
        ("wise_ph_qual", "b'AAUA'"),
    ],
)
def test_a_flagged_limit_is_no_detection(tmp_path, flags, cells):
    text = (
        f"name,Jmag,Hmag,Kmag,W1mag,W2mag,W3mag,W4mag,{flags}\na,9,8,7,6,5,4,3,{cells}"
    )
    (source,) = read(tmp_path, text)
    assert np.isnan(list(AllWISE().fetch(source).data.values())).tolist() == [
        0,
        0,
        1,
        0,
    ]
    assert TwoMass().fetch(source).data["k_m"] == 7


@pytest.mark.usefixtures("depth")
@pytest.mark.parametrize(
    "text",
    [
        "name,depth\na,2",
        "name,Depth [m]\na,2000",
        "name,Depth/km\na,2",
        "name,drop_km_2\na,2",
        "name,drop_2 (m)\na,2000",
        "name,drop (m)_1\na,2000",
        "name,depth_x\n,m\na,2000",
        "name,depth\na,2000 m",
        "name,depth (2e8 m)\na,1e-5\nb,3e-5",
        "name;depth\na;2,0 ± 0,3",
        "name,drop_1,drop_2\na,2.001,2",
        "name,depth (s),drop\na,7,2",
        "name,depth (APOGEE DR17)\na,2",
        "name,depth (Gaia)\na,2",
        "name,depth [m] (GSP-Phot)\na,2000",
    ],
)
def test_one_rule_matches_a_plugins_headings(tmp_path, text):
    assert read(tmp_path, text)[0].number("depth") == pytest.approx(2, abs=0.002)


@pytest.mark.parametrize("unit", ["C", "°C", "Fahrenheit", "deg_C", "CELSIUS", "LOG10"])
def test_a_unit_that_cannot_be_converted_is_refused(tmp_path, unit):
    text = f"name,teff ({unit})\na,4527"
    (source,) = read(tmp_path, text)
    assert source.value("teff") is None and "unit" in source.notes_on(["teff"])[0]
    assert "Not read: teff" in said(tmp_path, text, known=["teff"])
    with pytest.raises(AstrosiftError, match="--column numax=none"):
        read(tmp_path, text.replace("teff", "numax"))


@pytest.mark.parametrize("heading", ["parallax_mas", "Plx (MAS)", "Plx [milliarcsec]"])
def test_milliarcseconds_as_people_write_them(tmp_path, heading):
    assert read(tmp_path, f"name,{heading}\na,2")[0].number("parallax") == 2


@pytest.mark.parametrize("unit", ["dex", "[Sun]", "[-]"])
def test_an_abundance_keeps_its_logarithm(tmp_path, unit):
    text = f"name;[Fe/H];Teff\n ;{unit};K\n---;---;---\na;-0.3;4800"
    assert read(tmp_path, text)[0].number("feh") == -0.3
    table = Table({"name": ["a"], "feh": [-0.3] * u.dex, "teff": [3] * u.dex(u.K)})
    source = Catalog(table)[0]
    assert (source.number("feh"), source.number("teff")) == (-0.3, 1000)


@pytest.mark.parametrize("headings", ["Gmag_1,Gmag_2", "Gmag,Gmag_x", "Gmag,G_mag"])
def test_headings_that_disagree_are_a_question(tmp_path, headings):
    first, second = headings.split(",")
    text = f"name,{headings}\na,19.65,19.654587\nb,18,"
    assert f"from {first}" in said(tmp_path, text, Gaia())
    text += "17"
    with pytest.raises(
        AstrosiftError, match=f"{first} and {second} .* --column phot_g"
    ):
        said(tmp_path, text, Gaia())
    assert f"from {second}" in said(tmp_path, text, Gaia(), columns={"Gmag": second})
    assert said(tmp_path, text, TwoMass())  # which does not read them


def test_a_columns_own_name_outranks_other_spellings(tmp_path):
    text = "name,M_H,FE_H\na,0.1,0.2"
    assert read(tmp_path, text)[0].number("feh") == 0.2
    assert "FE_H and M_H disagree" in said(tmp_path, text, known=["feh"])


@pytest.mark.parametrize(
    ("header", "flux"),
    [
        ("A,C,D,E,mine", None),
        ("a (arcsec),c,d,E(B-V),MSX6C", None),
        ("A (mJy),C (mJy),D (mJy),E (mJy),mine", 0.004),
        ("A,C,D,E,MSX6C", 4),
        ("A,C,D,E,q_E", 4),
        ("A,C,D,E,e_E", None),
        ("msx8_mjy,msx12_mjy,msx14_mjy,msx21_mjy,mine", 0.004),
    ],
)
def test_a_vague_heading_counts_only_if_the_table_bears_it_out(tmp_path, header, flux):
    catalog = read(tmp_path, f"name,{header}\na,1,2,3,4,5")
    assert catalog[0].has_column("msx21_jy") is bool(flux)
    assert catalog[0].number("msx21_jy") == pytest.approx(flux or np.nan, nan_ok=True)
    assert list(catalog.own_columns()) == header.split(",")


def test_a_column_of_files_is_one_whose_files_exist(tmp_path):
    text = "name,FileName\na,spec-1.fits\nb,spec-2.fits"
    assert not read(tmp_path, text)[0].files
    assert "--column path=FileName" in said(tmp_path, text)
    assert read(tmp_path, text.replace("FileName", "path"))[0].files
    assert read(tmp_path, text.replace("name,", "V,"))[0].files
    (tmp_path / "spec-2.fits").touch()
    assert read(tmp_path, text)[0].files == (tmp_path / "spec-1.fits",)


@pytest.mark.parametrize("suffix", [*WRITTEN, "arrow.parquet", "pandas"])
def test_identifiers_are_exact_beside_empty_cells(tmp_path, suffix):
    table = Table(
        {
            "source_id": MaskedColumn([GAIA_ID, 0], mask=[0, 1]),
            "ra": [1, 2],
            "dec": [3, 4],
        }
    )
    path = tmp_path / f"t.{suffix}"
    if suffix in WRITTEN:
        write_table(table, path)
    else:
        parquet.write_table(
            pa.table({x: table[x].tolist() for x in table.colnames}), path
        )
    if suffix == "pandas":  # astropy 7's own to_pandas rounds them
        path = parquet.read_table(path).to_pandas(
            types_mapper={pa.int64(): pd.Int64Dtype()}.get
        )
    catalog = Catalog(path)
    assert catalog[0].name == str(GAIA_ID) and not catalog[0].notes_on([])
    assert catalog.own_columns()["source_id"].tolist() == [GAIA_ID, None]


def test_a_rounded_identifier_is_noted(tmp_path):
    book = openpyxl.Workbook()
    for row in ["name", "source_id"], ["a", float(GAIA_ID)], ["b", str(GAIA_ID)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    rounded, exact = Catalog(tmp_path / "t.xlsx")
    assert "source_id was already rounded" in rounded.notes_on([])[0]
    assert exact.value("source_id") == str(GAIA_ID) and not exact.notes_on([])
    assert read(tmp_path, "source_id\n4.29412E+18")[0].notes_on([])
    exact, rounded = Catalog(Table({"TIC": np.float32([11995859, 141280255])}))
    assert rounded.notes_on([]) and not exact.notes_on([])


def test_any_other_name_outranks_source_id(tmp_path):
    assert read(tmp_path, "source_id,Name_1\n12,a")[0].name == "a"


def test_a_header_in_a_comment_is_known_by_any_declared_column(tmp_path):
    (source,) = read(tmp_path, "#starid Teff eTeff path\ns 4800 20 star.txt")
    assert (source.number("teff"), source.number("teff_err")) == (4800, 20)
    with pytest.raises(AstrosiftError, match="starid hot cold"):
        read(tmp_path, "#starid hot cold\ns 4800 20")


def test_a_run_says_what_it_read(tmp_path, caplog):
    catalog = read(
        tmp_path, "Object,RA50,DE50,MajDiam ('),gmag,BPmag,RPmag\na,1,2,3,4,5,6"
    )
    with caplog.at_level(logging.INFO, "astrosift"):
        results = classify(
            "nebula",
            catalog=catalog,
            offline=True,
            workers=1,
            output=tmp_path / "out.fits",
        )
    stored = fits.getheader(tmp_path / "out.fits", 1)["columns_read"]
    for text in caplog.text, results.meta["columns_read"], stored:
        assert "name from Object, size from MajDiam (') in arcmin" in text
        assert "position from RA50 DE50 (fk4 B1950)" in text
        assert "Gaia DR3: BP and RP found, but no G" in text
    assert "BP and RP found, but no G" in results["reason"][0]


@conf.set_temp("offline", True)
def test_a_position_from_an_image_must_be_good_enough_to_match():
    source = Source("a", coord=(10, 20), meta={"position_err": 4 * u.arcsec})
    (loose,), (tight,) = (one.fetch_many([source]) for one in (Gaia(), MSX()))
    assert (loose.cause, tight.cause) == ("no_position", "offline")
