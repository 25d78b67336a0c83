import re

import astropy.units as u
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

from astrosift import AstrosiftError, Catalog
from astrosift._input.sources import collect_sources

PLACE = SkyCoord(283.39625, -0.5, unit="deg")
ICRS = "283.39625,-0.5"
GALACTIC = PLACE.galactic.to_string(precision=6).replace(" ", ",")
B1950 = PLACE.fk4.to_string(precision=6).replace(" ", ",")


def read(tmp_path, text, name="list.csv", **options):
    (tmp_path / name).write_text(text)
    return Catalog(tmp_path / name, **options)


def assert_is_there(catalog):
    (source,) = catalog
    assert source.coord.frame.name == "icrs"
    assert source.coord.separation(PLACE) < 0.1 * u.arcsec


@pytest.mark.parametrize(
    ("header", "row"),
    [
        *(
            (header, ICRS)
            for header in [
                "RAJ2000_1,DEJ2000_1",
                "ALPHA_J2000,DELTA_J2000",
                "ALPHAWIN_J2000,DELTAWIN_J2000",
                "raMean,decMean",
                "RA_ICRS,DE_ICRS",
                "_RA.icrs,_DE.icrs",
                "RAdeg,DEdeg",
                "RA_d,DEC_d",
                "s_ra,s_dec",
                "gaia_ra,gaia_dec",
                "R.A. (J2000),Decl. (J2000)",
                "Right Ascension,Declination",
                "ra_2016,dec_2016",
                "ra_deg,dec",
                "RAJ2000,Dec",
                "ALPHA_SKY,DELTA_SKY",
            ]
        ),
        ("RAJ2000_1,DEJ2000_1,RAJ2000_2,DEJ2000_2", f"{ICRS},283.397,-0.5"),
        ("pmra,pmdec,ra_error,dec_error,dRA,dDec,RA,Dec", f"1,2,1,2,1,2,{ICRS}"),
        ("RAJ2000,DECJ2000,DRAJ2000,DDECJ2000", f"53:35.1,-00:30:00,{ICRS}"),
        ("glon,glat,RAJ2000,DEJ2000,ra,dec", f"1,2,3,4,{ICRS}"),
        ("RA1950,DE1950,RA2000,DE2000", f"1,2,{ICRS}"),
        ("GLON,GLAT", GALACTIC),
        ("l,b", GALACTIC),
        ("l_gal,b_gal", GALACTIC),
        ("gl,gb", GALACTIC),
        ("RAdeg,DEdeg,Rad,alpha", f"{ICRS},10.5,0.1"),
        ("alpha,delta,RAdeg,DEdeg", f"0.1,0.2,{ICRS}"),
        ("galactic_l,galactic_b", GALACTIC),
        ("RA50,DE50", B1950),
        ("ra,dec,frame", f"{B1950},fk4"),
        ("coords_J2000", "18 53 35.1 -00 30 00"),
        ("coord.l,coord.b", GALACTIC),
        ("RA,Dec,Equinox", f"{B1950},B1950"),
        ("RA,Dec,Epoch", f"{B1950},1950.0"),
        ("RA,Dec,Epoch", f"{ICRS},1991.25"),
        ("raStack,decStack,raMean,decMean", f"-999,-999,{ICRS}"),
        ("ra_rad,dec_rad", f"{PLACE.ra.rad},{PLACE.dec.rad}"),
        ("RA (h m s),Dec (° ′ ″)", "18 53 35.1,-00 30 00"),
        ("gal_l (deg),gal_b (deg)", GALACTIC),
        ("RA (B1950),Dec (B1950)", B1950),
        ("RAB1950,DEB1950", B1950),
        ("ALPHA_B1950,DELTA_B1950", B1950),
        ("RA_hms,Dec_dms", "18:53:35.1,-00:30:00"),
        ("RA,Dec", "18:53.585,-00:30"),
        ("RAh,DEd", "18.89308333,-0.5"),
        ("RAh,RAm,RAs,DE-,DEd,DEm,DEs", "18,53,35.1,-,0,30,0"),
        ("RAh,RAm,RAs,DEd,DEm,DEs", "18,53,35.1,-00,30,0"),
        ('"coord1 (ICRS,J2000/2000)"', "18 53 35.1 -00 30 00"),
        ('"coord1 (Gal,J2000/2000)"', GALACTIC.replace(",", " ")),
        ('"coord1 (FK4,B1950/1950)"', B1950.replace(",", " ")),
    ],
)
def test_spellings_and_frames_in_headings(tmp_path, header, row):
    assert_is_there(read(tmp_path, f"name,{header}\nstar,{row}"))


@pytest.mark.parametrize(
    "text",
    [
        f"# Equinox: B1950\nra,dec\n{B1950}",
        "18:53:35.1 -00:30:00",
        "#   1 NUMBER  Running number\n#   2 ALPHA_J2000  RA [deg]\n"
        "#   3 DELTA_J2000  Dec [deg]\n 1 283.39625 -0.5",
        "\\EQUINOX = 'B1950'\n|      ra    |    dec    |\n"
        f" {PLACE.fk4.ra.deg:12.6f} {PLACE.fk4.dec.deg:11.6f}\n",
    ],
    ids=["comment", "no header", "SExtractor", "IPAC"],
)
def test_other_text(tmp_path, text):
    assert_is_there(read(tmp_path, text))


@pytest.mark.parametrize(
    "remark",
    [
        "Positions of the nebulae of Abell (1966)",
        "Positions near PSR B1937+21 and PSR J1909-3744",
        "The names of these objects go back to the days of B1950",
    ],
)
def test_a_year_in_prose_is_no_equinox(tmp_path, remark):
    assert_is_there(read(tmp_path, f"# {remark}\nra,dec\n{ICRS}"))
    if "B1950" not in remark:
        table = Table({"ra": [PLACE.ra.deg], "dec": [PLACE.dec.deg]})
        table["ra"].description = remark
        assert_is_there(Catalog(table))


def test_a_comment_on_an_old_position_leaves_the_new_one(tmp_path):
    text = f"# RA1950: right ascension (1950)\nra,dec,RA1950,DE1950\n{ICRS},{B1950}"
    assert_is_there(read(tmp_path, text))
    assert_is_there(read(tmp_path, f"# Coordinates (1950)\nra,dec\n{B1950}"))


def test_a_journals_table(tmp_path):
    rule = "-" * 40
    text = f"""Byte-by-byte Description of file: table.dat
{rule}
 Bytes Format Units  Label Explanations
{rule}
 1- 2  I2     h      RAh   Right Ascension (J2000)
 4- 5  I2     min    RAm   Right Ascension
 7-10  F4.1   s      RAs   Right Ascension
   12  A1     ---    DE-   Sign of the Declination
13-14  I2     deg    DEd   Declination
16-17  I2     arcmin DEm   Declination
19-20  I2     arcsec DEs   Declination
{rule}
18 53 35.1 -00 30 00
"""
    assert_is_there(read(tmp_path, text))


@pytest.mark.parametrize(
    ("cards", "frame"),
    [
        ({"RADESYS": "FK4"}, {"frame": "fk4"}),
        ({"EQUINOX": 1950.0}, {"frame": "fk4"}),
        ({"EPOCH": 1950.0}, {"frame": "fk4"}),
        ({"COORDSYS": "B1950"}, {"frame": "fk4"}),
        ({"EPOCH": 1991.25, "FRAME": 1960}, {"frame": "icrs"}),
        ({"RADESYS": "FK5", "EPOCH": 1950.0}, {"frame": "icrs"}),
        ({"EQUINOX": 1900.0}, {"frame": "fk4", "equinox": "B1900"}),
        ({"RADESYS": "FK5", "EQUINOX": 1975.0}, {"frame": "fk5", "equinox": "J1975"}),
        ({"RADESYS": "ICRS", "EQUINOX": 2016.0}, {"frame": "icrs"}),
    ],
)
def test_frames_in_fits_headers(tmp_path, cards, frame):
    written = PLACE.transform_to(SkyCoord(0, 0, unit="deg", **frame))
    table = Table({"RA": [written.ra.deg], "DEC": [written.dec.deg]}, meta=cards)
    table.write(tmp_path / "t.fits")
    assert_is_there(Catalog(tmp_path / "t.fits"))


def test_a_votables_frame_and_ucds(tmp_path):
    field = '<FIELD name="{}" ucd="pos.eq.{}" ref="B" unit="deg" datatype="double"/>'
    text = (
        '<VOTABLE version="1.3"><RESOURCE><COOSYS ID="J" system="ICRS"/>'
        '<COOSYS ID="B" system="eq_FK4" equinox="B1950"/><TABLE>'
        f"{field.format('x', 'ra')}{field.format('y', 'dec')}<DATA><TABLEDATA><TR><TD>"
        f"{B1950.replace(',', '</TD><TD>')}</TD></TR></TABLEDATA></DATA></TABLE>"
        "</RESOURCE></VOTABLE>"
    )
    assert_is_there(read(tmp_path, text, "t.vot"))


@pytest.mark.parametrize("suffix", ["fits", "parquet", "ecsv"])
def test_a_skycoord_column(tmp_path, suffix):
    table = Table({"name": ["a"], "where": PLACE.galactic.reshape(1)})
    table.write(tmp_path / f"t.{suffix}")
    assert_is_there(Catalog(tmp_path / f"t.{suffix}"))


@pytest.mark.parametrize(
    "header",
    [
        "RA,V",
        "V,GLAT",
        "X_IMAGE,Y_IMAGE",
        "x,y",
        "x_fit,y_fit",
        "RA_corrected,Dec_corrected",
        "RA1950,DE2000",
        *("ecl_lon,ecl_lat", "lambda,beta", "LAMBDA_J2000,BETA_J2000", "λ,β"),
        *("ELONG,ELAT", "Ecliptic Longitude,Ecliptic Latitude", "lon_ecl,lat_ecl"),
        *("lam (deg),bet (deg)", "SGL,SGB", "L,B", "l,B", "L_1,B", "long,lat"),
        *("X_WORLD,Y_WORLD", "XPEAK_WORLD,YPEAK_WORLD", "XPSF_IMAGE,YPSF_IMAGE"),
        "RA (kg),Dec",
        "RA_1,Dec_1,RA_2,Dec_2",
    ],
)
def test_positions_that_cannot_be_used_are_not_ignored(tmp_path, header):
    text = f"path,{header}\na.fits," + ",".join("1234"[: header.count(",") + 1])
    with pytest.raises(AstrosiftError, match="--column ra="):
        read(tmp_path, text)
    assert read(tmp_path, text, columns={"ra": "none"})[0].coord is None


@pytest.mark.parametrize(
    "header",
    [
        *(
            "L (Lsun),B",
            "alpha,rate",
            "alpha_nu,delta_nu",
            "pmRA,pmDE",
            "radius,position",
        ),
        *("ra_error,dec_error", "X,Y,Z", "Rad,grad", "L,beta", "lambda,B"),
    ],
)
def test_other_columns_are_no_positions(tmp_path, header):
    assert read(tmp_path, f"name,{header}\na,1,2")[0].coord is None


@pytest.mark.parametrize(
    "text",
    ["L,B\na,5200,11.2", "L,B\n,Lsun,mag\na,52,11.2", "lambda,beta\na,6563,1.8"],
)
def test_values_or_units_show_that_a_pair_is_no_position(tmp_path, text):
    assert read(tmp_path, f"name,{text}")[0].coord is None


def test_capital_l_and_b_in_degrees_are_galactic(tmp_path):
    assert_is_there(read(tmp_path, f"name,L,B\n,deg,deg\na,{GALACTIC}"))


def advice(path, first):
    """Return the mapping that the refusal of a catalogue offers for one frame."""
    with pytest.raises(AstrosiftError) as error:
        Catalog(path)
    offer = re.search(
        rf"--column ({first})=(\w+) --column (\w+)=(\w+)", str(error.value)
    )
    return {offer[1]: offer[2], offer[3]: offer[4]}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (f"L,B\na,{GALACTIC}", "glon"),
        (f"X_WORLD,Y_WORLD\na,{GALACTIC}", "glon"),
        (f"X_WORLD,Y_WORLD\na,{ICRS}", "ra"),
        (f"position\na,{PLACE.galactic.to_string(precision=6)}", "glon"),
        (f"coord\na,{PLACE.galactic.to_string('dms')}", "glon"),
        (f"where\na,{PLACE.to_string('hmsdms')}", "ra"),
    ],
)
def test_the_advice_about_a_doubtful_position_works(tmp_path, text, first):
    (path := tmp_path / "t.csv").write_text(f"name,{text}")
    assert_is_there(Catalog(path, columns=advice(path, first)))


@pytest.mark.parametrize("heading", ["coord", "sc"])
def test_a_skycoord_in_csv_has_lost_its_frame(tmp_path, heading):
    path = tmp_path / "t.csv"
    for place, first in (PLACE, "ra"), (PLACE.galactic, "glon"), (PLACE.fk4, "ra"):
        Table({"name": ["a"], heading: place.reshape(1)}).write(path, overwrite=True)
        columns = advice(path, first)
        if place.frame.name == "fk4":
            path.write_text(path.read_text().replace(heading, f"{heading} (B1950)"))
        assert_is_there(Catalog(path, columns=columns))


def test_a_position_without_a_frame_yields_to_any_other(tmp_path):
    assert_is_there(read(tmp_path, f'coord,GLON,GLAT\n"{GALACTIC}",{GALACTIC}'))


def test_degrees_in_a_list_or_a_value_are_icrs(tmp_path):
    assert_is_there(read(tmp_path, "283.39625 -00:30:00"))
    assert_is_there(read(tmp_path, f'radec\n"{ICRS}"'))
    assert_is_there(collect_sources("star", given={"coord": ICRS}))


@pytest.mark.parametrize(
    ("row", "columns"),
    [(ICRS, {"ra": "x", "dec": "y"}), (GALACTIC, {"glon": "x", "glat": "y"})],
)
def test_positions_can_be_mapped_or_given(tmp_path, row, columns):
    assert_is_there(read(tmp_path, f"x,y,ra,dec\n{row},1,2", columns=columns))
    values = dict(zip(columns, row.split(","), strict=True))
    assert_is_there(collect_sources("star", given=values))


@pytest.mark.parametrize(
    "row", ["13:01.0,72:31:19", "6:53:35 PM,33:01:45", "18:53:35,01:45.2"]
)
def test_a_spreadsheets_times_fail_their_row(tmp_path, row):
    bad, good = read(tmp_path, f"name,ra,dec\na,{row}\nb,00:13:01,72:31:19")
    assert "spreadsheet" in bad.reason and good.coord.ra.deg < 4


def test_mixed_equinoxes_are_refused(tmp_path):
    with pytest.raises(AstrosiftError, match="different equinoxes"):
        read(tmp_path, "ra,dec,equinox\n1,2,1950\n3,4,2000")


def test_rows_beyond_the_first_block(monkeypatch):
    monkeypatch.setattr("astrosift._input.catalog.BLOCK", 2)
    table = Table(
        {
            "name": list("abcde"),
            "ra": [*"12x", "", "5"],
            "dec": [*"000", "", "0"],
        }
    )
    _, b, c, d, e = Catalog(table)
    assert (b.coord.ra.deg, d.coord, e.coord.ra.deg) == (2, None, 5)
    assert "not a position" in c.reason
