import gzip

import astropy.units as u
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import QTable, Table
from hypothesis import given
from hypothesis import strategies as st

from astrosift import AstrosiftError, Catalog, read_table
from astrosift._input.catalog import UnreadableRow
from astrosift._input.names import object_key
from astrosift._input.positions import find_position
from astrosift._input.tables import write_table

CLEAN = "name,ra,dec,size,numax\nNGC 40,3.25,72.5,30,46.1\nM 1-11,107.8,-19.85,,5.5\n"
VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "upper case": CLEAN.replace("name,ra,dec", "NAME, RA ,Dec"),
    "title": "My targets: name, ra and dec\n\n" + CLEAN,
    "comments": "# made by hand\n# " + CLEAN + "# the end\n",
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "repeated header": CLEAN.replace("M 1-11", "name,ra,dec,size,numax\nM 1-11"),
    "a row commented out": CLEAN + "#M 57,1,2,3,4\n",
    "quotes after spaces": CLEAN.replace("NGC 40", ' "NGC 40"'),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "spaces": 'name ra dec size numax\n"NGC 40"  3.25 72.5 30 46.1\n"M 1-11" 107.8 -19.85 -- 5.5',
    "other names and units": (
        "Object,RAJ2000,DEJ2000,Diameter (arcmin),nu_max [mHz]\n"
        "NGC 40,00:13:00,+72:30:00,0.5,0.0461\nM 1-11,07 11 12,-19 51 00,N/A,0.0055"
    ),
    "units row": "name,ra,dec,size,numax\n,deg,deg,[arcmin],µHz\n"
    + CLEAN.partition("\n")[2].replace(",30,", ",0.5,"),
    "other spellings of units": (
        "Name,RA (hrs),Dec (deg; J2000),Size ('),numax\n"
        "NGC 40,0.21666666667,72.5,0.5,46.1\nM 1-11,7.18666666667,-19.85,,5.5"
    ),
    "pasted": "```\n" + CLEAN.replace(" ", "\xa0") + "```",
    "vizier": (
        '#Column\tName\nName;RAJ2000;DEJ2000;MajDiam;numax\n ;"h:m:s";"d:m:s";arcmin;uHz\n'
        "----;----;----;----;----\nNGC 40;00 13.0;+72 30;0.5;46.1\nM 1-11;07 11.2;-19 51; ;5.5"
    ),
}


def read(tmp_path, content, **options):
    (tmp_path / "list.csv").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return Catalog(tmp_path / "list.csv", **options)


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_files_as_people_save_them(tmp_path, text):
    first, second = read(tmp_path, text)
    assert (first.name, second.name) == ("NGC 40", "M 1-11")
    assert second.coord.separation(SkyCoord(107.8, -19.85, unit="deg")) < 1 * u.mas
    assert (first.size, second.size) == (30 * u.arcsec, None)
    assert u.Quantity(first.meta["numax"], u.uHz).value == pytest.approx(46.1)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("name,note\nHelix,H\nRing,deg", ["Helix", "Ring"]),
        ("name,note\nHelix,rad", ["Helix"]),
        ("name\nNGC 40\n-----\nM 57", ["NGC 40", "M 57"]),
        ("name,size\nNGC 40,30\n--,--\nM 57,70", ["NGC 40", "M 57"]),
        ("name|size\n====|====\nNGC 40|30\n====|====", ["NGC 40"]),
        ("name;flux\n ;10-3W/m2\n----;----\nNGC 40;3", ["NGC 40"]),
    ],
)
def test_a_first_source_is_told_from_a_row_of_units(tmp_path, text, names):
    assert [source.name for source in read(tmp_path, text)] == names


@pytest.mark.parametrize(
    "text",
    [
        "name,type,comment\na,PN,bright\nb,star,\nc,PN,",
        "name,type,comment\na,star\nb,star\nc,PN,faint",
        "# name,label\na,PN\nb,star\nc,PN",
        "# name,type\na,star\nb,PN\nc,PN",
        "# name ra dec label\na 1 2 PN\nb 3 4 star\nc 5 6 PN",
        "List of star candidates\nname V\na 1\nb 2\nc 3",
        'name,note\na,"two\nlines"\nb,\nc,',
    ],
)
def test_every_row_is_kept(tmp_path, text):
    assert [source.name for source in read(tmp_path, text)] == ["a", "b", "c"]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!"])
def test_a_spreadsheets_error_is_no_comment(tmp_path, error):
    catalog = read(tmp_path, f"name,ra,dec\n{error},1,2\nb,3,4\n{error},5,6")
    assert [source.coord.ra.deg for source in catalog] == [1, 3, 5]


def test_whole_numbers_as_pandas_writes_them(tmp_path):
    (source,) = read(tmp_path, "KIC,label\n1027337.0,1.0")
    assert (source.name, source.label) == ("KIC 1027337", "1")
    assert object_key(source.name) == object_key("1027337_PS.fits")
    assert object_key("20240101_m57.fits") != object_key("20240101_m27.fits")


def test_a_column_can_be_mapped_by_any_spelling(tmp_path):
    columns = {"file": "image", "Diameter": "MajAx"}
    (source,) = read(tmp_path, "name,image,MajAx\na,a.png,30", columns=columns)
    assert (source.files, source.size) == ((tmp_path / "a.png",), 30 * u.arcsec)


def test_a_table_of_numbers_can_be_changed_in_place():
    table = read_table(b"a,b\n1,2.5\n3,4.5", as_text=False)
    table["b"] *= 2
    assert table["b"].tolist() == [5, 9]


def test_compressed_file_and_single_column(tmp_path):
    catalog = read(tmp_path, gzip.compress(b"Name\nNGC 40\nM 57\n"))
    assert [source.name for source in catalog] == ["NGC 40", "M 57"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no line is a header"),
        ("1,2\n3,4", "no line is a header"),
        ("numax,dnu\n1,2", "needs a column called name"),
        ("name,ra,dec\nNGC, 40,3,72", "line 2 has 4 values"),
        ("name ra dec\nM57 283.4", "line 2 has 2 values"),
        ("NAME,Name,ra,dec\na,b,2,3", "mean the same"),
        ("name,size\n,smoots\n--,--\na,1", "'smoots'.* not a known unit"),
        ('name,note\na,"\nb,x\nc,"\nd,y', "quotation mark near line 2"),
        ('name\tnote\na\tx\nb\t"\nc\ty\n', "quotation mark near line 3"),
        ('name,numax\n"a","46.1"\n"b","12', "near line 3 is never closed"),
        ("name;size;V\na;1.200;9,5", "'1.200' may mark thousands"),
        (bytes(range(256)), "not text"),
        ("name,ra,ra\na,1,2", "two columns are called 'ra'"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(AstrosiftError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("row", ["a,37:42.9,-27:49,1", "a,10,95,1", "a,10,,1", ",,,5"])
def test_a_bad_row_spares_the_others(tmp_path, row):
    bad, good = read(tmp_path, f"name,ra,dec,size\n{row}\nb,1,2,3")
    assert isinstance(bad, UnreadableRow) and bad.reason
    assert good.coord.dec.deg == 2


def test_paths_are_relative_to_the_catalogue_and_columns_can_be_mapped(tmp_path):
    (tmp_path / "stars").mkdir()
    (tmp_path / "stars/a.txt").touch()
    text = "file,kic,numax,numax_syd\nstars/a.txt,0012,1,2"
    (source,) = read(tmp_path, text, columns={"numax": "NUMAX_SYD"})
    assert source.files == (tmp_path / "stars/a.txt",)
    assert (source.name, source.meta["numax"]) == ("KIC 12", 2)
    with pytest.raises(AstrosiftError, match="no column 'nu'"):
        read(tmp_path, text, columns={"numax": "nu"})


def test_tables_in_memory():
    place = SkyCoord([10], [20], unit="deg", frame="galactic")
    (source,) = Catalog(QTable({"coord": place, "size": [2] * u.arcmin}))
    assert (
        source.coord.separation(place[0]) < 1 * u.mas and source.size == 120 * u.arcsec
    )
    assert Catalog(Table({"name": ["a"]}).to_pandas())[0].name == "a"


@given(st.text(st.characters(exclude_categories=["C", "Z"]) | st.just(" "), min_size=5))
def test_any_name_survives_csv(tmp_path_factory, name):
    path, name = tmp_path_factory.mktemp("names") / "t.csv", f"{name.strip()}x"
    write_table(Table({"name": [name], "ra": [1.0], "dec": [2.0]}), path)
    assert Catalog(path)[0].name == name


@pytest.mark.parametrize(
    "text",
    [
        "283.4 -33.5",
        "283.4,-33.5",
        "18:53:36 -33:30:00",
        "18 53 36 −33 30 00",
        "18h53m36s-33d30m00s",
    ],
)
def test_positions_as_typed(text):
    assert find_position(text) == pytest.approx((283.4, -33.5), abs=1e-7)


@pytest.mark.parametrize("name", ["NGC 40", "+30 3639", "1995859", "47 Tuc", "30 3639"])
def test_names_are_not_positions(name):
    assert find_position(name) is None


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("KIC 5289571", "005289571_taco_pds.csv.gz", True),
        ("KIC5289571", "5289571.txt.gz", True),
        ("M 1-11", "M 11-1", False),
        ("PN G000.1+01.9", "PN G000.1-01.9", False),
        ("TIC 5289571", "KIC 5289571", False),
        ("20240101_ngc1", "20240101_ngc2", False),
    ],
)
def test_spellings_of_one_object(one, other, same):
    assert (object_key(one) == object_key(other)) is same


@pytest.mark.parametrize(
    ("file", "rows"),
    [
        ("hash-2024/hash_export.csv", 3942),
        ("hash-2024/hash_export_labelled.csv", 3942),
        ("catalogues/SNRcatalog.tsv", 294),
    ],
)
def test_real_catalogues(real_data, file, rows):
    catalog = Catalog(real_data / "nebulae" / file)
    assert len(catalog) == rows
    assert (
        catalog[0].coord.separation(SkyCoord(0, 0, unit="deg", frame="galactic")).deg
        < 2.1
    )
