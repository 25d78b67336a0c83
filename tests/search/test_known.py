import io

import numpy as np
import pytest
from astropy.io import votable
from astropy.table import Table
from loopback import Reply

import astrosift
from astrosift import AstrosiftError, Catalog
from astrosift.plugins.searches import KnownNebulae

VIZIER = "vizier.cds.unistra.fr/viz-bin/asu-tsv"
SIMBAD = "simbad.cds.unistra.fr/simbad/sim-tap/sync"
HASH = """HASH|Name|PNstat|Domain|RAJ2000|DEJ2000|MajDiam
 | | | |deg|deg|arcsec
--|--|--|--|--|--|--
1|Big|T|Galaxy|10|0|600
2|Small|L|LMC|20|0|4
""".replace("|", "\t")


def simbad(*rows, status="OK"):
    names = ["main_id", "otype", "ra", "dec", "galdim_majaxis"]
    document = votable.from_table(
        Table(rows=rows, names=names, dtype=[str, str, *"fff"])
    )
    info = votable.tree.Info(name="QUERY_STATUS", value=status)
    document.resources[0].infos.append(info)
    document.to_xml(reply := io.BytesIO())
    return reply.getvalue()


def sources(*rows):
    """Rows of ra, the offset to the north in arcsec, and the size."""
    ra, north, size = np.transpose(rows)
    return Table({"ra": ra, "dec": north / 3600, "size": size})


@pytest.mark.parametrize(
    ("north", "ours", "theirs", "verdict"),
    [
        (3, np.nan, np.nan, "known"),
        (8, np.nan, np.nan, "new"),
        (200, 300, 600, "known"),  # the bright rim of a large nebula
        (200, np.nan, 600, "known"),
        (200, 20, 600, "inside"),
        (320, 20, 600, "new"),
        (20, 300, 20, "known"),  # the halo of a small one
        (120, 300, 20, "new"),
        (120, 300, 100, "known"),
        (120, 300, np.nan, "new"),  # such as a radio source behind it
    ],
)
def test_a_match_allows_for_both_sizes(north, ours, theirs, verdict):
    known = Catalog(sources((0, 0, theirs)))
    match = KnownNebulae(archives=[]).match(sources((360, north, ours)), known)
    assert match["known"].tolist() == [verdict]
    expected = None if verdict == "new" else pytest.approx(north, rel=1e-4)
    assert match["known_separation"].tolist() == [expected]


def test_hash_is_asked_once_and_simbad_in_bulk(archive):
    archive.route(VIZIER, HASH)
    near = [
        ("M   1", "PN", 20, 0, 0),
        ("a star", "Em*", 30, 0, 0),
        ("a galaxy", "G", 40, 0.005, 1),
        ("in Big", "PN?", 10, 200 / 3600, 0),
    ]
    archive.route(SIMBAD, simbad(*near))
    results = sources(
        (10, 30, 500), (20, 1, 5), (30, 1, 3), (30, 1, 60), (40, 0, 5e1), (10, 200, 9)
    )
    for _ in range(2):
        match = Table(KnownNebulae().match(results, None))
        assert match[
            "known", "known_name", "known_type", "known_in"
        ].as_array().tolist() == [
            ("known", "Big", "T", "HASH"),
            ("known", "Small", "L", "HASH"),
            ("known", "a star", "Em*", "SIMBAD"),
            ("new", "", "", ""),  # a star does not explain a nebula around it
            ("known", "a galaxy", "G", "SIMBAD"),
            ("known", "in Big", "PN?", "SIMBAD"),
        ]
    _, asked = archive.requests
    assert "TAP_UPLOAD.centers" in asked.query["body"]
    assert asked.agent.startswith("astrosift")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=503),
        "<html>Down</html>",
        simbad(status="OVERFLOW"),
        simbad(status="ERROR"),
    ],
    ids=["down", "page", "cut short", "error"],
)
def test_nothing_is_new_unless_every_archive_answered(archive, caplog, reply):
    archive.route(VIZIER, HASH)
    archive.route(SIMBAD, reply)
    match = KnownNebulae().match(sources((20, 0, 5), (50, 0, 5), (np.nan, 0, 5)), None)
    assert match["known"].tolist() == ["known", "partly checked", "not checked"]
    assert "SIMBAD was not checked" in caplog.text


def test_the_match_never_changes_the_class():
    gaia = {"Gmag": [17.9], "BPmag": [17.0], "RPmag": [16.4]}
    catalog = Table({"ra": [50.0], "dec": [0.0], **gaia})
    known = Table({"name": ["NGC 1"], "ra": [50.0], "dec": [0.0], "type": ["galaxy"]})
    (alone,) = astrosift.classify("nebula", catalog=catalog)
    (matched,) = astrosift.classify("nebula", catalog=catalog, known=known)
    assert alone["known"] == "not checked"
    assert tuple(matched["known_name", "known_type"]) == ("NGC 1", "galaxy")
    assert matched["p_PN"] == alone["p_PN"] > 0.5


@pytest.mark.parametrize(
    ("model", "known", "message"),
    [
        ("nebula", {"name": ["M 57"]}, "no positions"),
        ("red-giant", {"name": ["a"]}, "no crossmatch"),
    ],
)
def test_a_useless_list_is_refused(model, known, message):
    with pytest.raises(AstrosiftError, match=message):
        astrosift.classify(model, "10 20", known=Table(known))
