from urllib.parse import parse_qs, urlsplit

import astropy.units as u
import pytest
import toy
from astropy.coordinates import SkyCoord
from astropy.table import Table
from page_parts import changed, names
from playwright.sync_api import expect

import astrosift
from astrosift._report.listing import without_folders

AWKWARD = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=ran=1>",
    "=1+1",
]
AWKWARD += ["../x", "+30 3639", "{{ 1 + 1 }}", "<!--<script>", "A&B #2 é"]


def test_ranks_sorts_filters_and_searches(page, report, sources_of):
    contents = {"NGC 40": -3, "NGC 246": 2, "NGC 7": 0.1, "IC 1": 5000, "IC 2": None}
    page.goto(report(sources_of(contents)).as_uri())
    assert names(page) == ["NGC 246", "NGC 7", "NGC 40", "IC 1", "IC 2"]
    assert page.locator(".tile strong").all_text_contents() == ["2", "1", "1", "1"]
    page.select_option("#sort", "Most uncertain first")
    assert names(page)[:3] == ["NGC 7", "NGC 246", "NGC 40"]
    page.select_option("#sort", "brightness, lowest first")
    assert names(page) == ["NGC 40", "NGC 7", "NGC 246", "IC 1", "IC 2"]
    page.select_option("#sort", "Name")
    assert names(page) == ["IC 1", "IC 2", "NGC 7", "NGC 40", "NGC 246"]
    page.fill("#search", "saturated")
    assert names(page) == ["IC 1"]
    page.fill("#search", "ngc2")
    assert names(page) == ["NGC 246"]
    page.select_option("#filter", "other")
    assert names(page) == []


@pytest.mark.parametrize("width", [1280, 360])
def test_shows_views_votes_and_model_offline(page, report, voting_model, width):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    path = report(astrosift.Source("long" * 40, data=2.0), voting_model)
    page.goto(path.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".votes")).to_contain_text("infrared: sought")
    expect(page.locator(".attention")).to_have_count(2)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    for fact in voting_model.checksum, astrosift.__version__, "Made of toys.":
        expect(page.locator("#model")).to_contain_text(fact)
    expect(page.locator("#simulated, #pictured")).to_have_count(0)


def test_names_stay_text_in_cards_and_links(page, report, sources_of):
    page.goto(report(sources_of(dict.fromkeys(AWKWARD, 1))).as_uri())
    assert names(page) == AWKWARD
    assert page.evaluate("window.ran") is None
    for text, key in ("SIMBAD", "Ident"), ("Aladin", "target"):
        links = page.get_by_role("link", name=text).all()
        queries = [urlsplit(link.get_attribute("href")).query for link in links]
        assert [parse_qs(query)[key][0] for query in queries] == AWKWARD


def test_links_prefer_the_position_and_hold_no_file_name(page, report):
    coord = SkyCoord(10.5 * u.deg, -0.25 * u.deg).galactic
    sources = [astrosift.Source("a", coord=coord, data=2.0)]
    sources += [astrosift.Source("toy0042_v2.fits", data=1.0)]
    sources += [astrosift.Source("my best cutout.fits", data=0.5)]
    astrosift.register("toy", kind="designation")(
        lambda text: "TOY 42" if text.startswith("toy0042") else None
    )
    page.goto(report(sources).as_uri())
    links = [link.get_attribute("href") for link in page.locator(".links a").all()]
    queries = [parse_qs(urlsplit(link).query) for link in links]
    assert queries[0]["Coord"] == queries[1]["target"] == ["10.50000 -0.25000"]
    assert queries[2]["Ident"] == ["TOY 42"]
    assert len(queries) == 4  # no resolver knows the last


def test_says_what_was_read_and_knows_the_sizes(page, report, sources_of):
    (source,) = sources_of({"a": 1})
    columns = {"path": [str(source.files[0])], "ra": [1.0], "dec": [2.0], "<b>": [600]}
    page.goto(
        report(
            catalog=astrosift.Catalog(Table(columns), columns={"size": "<b>"})
        ).as_uri()
    )
    expect(page.locator("#run")).to_contain_text("size from <b>")
    assert "fov=0.50" in page.get_by_role("link", name="Aladin").get_attribute("href")


def test_holds_no_folders(report, sources_of, tmp_path):
    text = report(sources_of({"here": 1, "gone": None})).read_text()
    assert "there is no file 1.txt" in text
    assert tmp_path.name not in text
    assert "my data" not in text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("denied: '/home/ann/.cache/x.fits'", "denied: 'x.fits'"),
        (r"cannot read C:\Users\ann\x.fits", "cannot read x.fits"),
        ("https://archive.example/a/b, in ppm²/µHz", None),
        ("S/N of 3 / 4 and/or ../x/y", None),
    ],
)
def test_only_absolute_paths_are_cut(text, shown):
    assert without_folders(text) == (shown or text)


@pytest.mark.parametrize("width", [1280, 360])
def test_evaluation_page(page, voting_model, tmp_path, width):
    astrosift.register("toy-blank", kind="plot")(lambda figure, results: None)
    astrosift.register("toy-diagram", kind="plot")(
        lambda figure, results: figure.add_subplot().plot(results["brightness"])
    )
    model = changed(voting_model, evaluation_plots=["toy-blank", "toy-diagram", "gone"])
    truths = {"a": 3, "b": -0.5, "c": -3, "d": 2}, {"e": -3, "f": -2, "g": -1.5}
    catalog = toy.sources(1) + [
        astrosift.Source(name, data=value, label=label)
        for label, values in zip(["sought", "other"], truths, strict=True)
        for name, value in values.items()
    ]
    path = tmp_path / "evaluation.html"
    astrosift.evaluate(model, catalog=catalog, report=path, workers=1)

    page.set_viewport_size({"width": width, "height": 800})
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".tile").first).to_contain_text(f"Accuracy {5 / 7:.4f}")
    expect(page.locator("#figures")).to_contain_text("Not counted: 1 trained on.")
    expect(page.locator("#figures img")).to_have_count(4)
    expect(page.locator("#figures .problem")).to_contain_text(
        "gone: could not be drawn"
    )
    expect(page.locator("#parts")).to_contain_text("infrared")
    assert page.locator("#counts td").all_text_contents() == [*"300220"]
    assert names(page) == ["c", "b"]
    expect(page.locator(".card").first).to_contain_text("catalogue: sought")
    page.select_option("#filter", "catalogue: other")
    cells = page.evaluate("shortlistCells(shortlist())")
    counted = {row[0]: row[cells[0].index("counted")] for row in cells}
    assert (counted["e"], counted["train 0"]) == ("True", "False")
    assert {*names(page)} == {"e", "f", "g", "train 0"}
    assert page.locator("#figures img").first.bounding_box()["width"] > 300


def test_evaluation_with_nothing_answered(model, tmp_path):
    catalog = [astrosift.Source("a", data="absent", label="other")]
    astrosift.evaluate(model, catalog=catalog, report=tmp_path / "e.html", workers=1)
    assert "No object of known class was answered" in (tmp_path / "e.html").read_text()


def test_search_finds_what_users_type(page, report):
    place = SkyCoord("18:53:35.1 -03:01:45", unit="hourangle,deg")
    sources = [
        astrosift.Source("NGC 2177", data=3.0),
        astrosift.Source("NGC 217", data=-3.0),
        astrosift.Source("KIC 8459085", data=2.0, meta={"seen by": "Ann"}),
        astrosift.Source("placed", data=1.0, coord=place),
        astrosift.Source("bright", data=5000),
    ]
    page.goto(report(sources).as_uri())
    for typed, found in {
        "NGC 217": ["NGC 217", "NGC 2177"],
        "217": ["NGC 217", "NGC 2177"],
        "KIC 008459085": ["KIC 8459085"],
        "ann": ["KIC 8459085"],
        "out of range": ["bright"],
        "out_of_range": ["bright"],
        "283.396": ["placed"],
        "283.4, −3.03": ["placed"],
        "18h53m35s -3d01m50s": ["placed"],
        "18:53:35 +03:01:45": [],
    }.items():
        page.fill("#search", typed)
        assert names(page) == found, typed

    page.select_option("#filter", "other")
    page.fill("#search", "placed")
    expect(page.locator("#sources")).not_to_contain_text("No source matches")
    expect(page.locator("#hidden")).to_contain_text("filters hide 1 source")
    page.get_by_role("button", name="Clear the filters").click()
    assert names(page) == ["placed"]
    expect(page.locator("#filter")).to_have_value("All")


def test_address_keeps_the_list_and_paging_keeps_the_focus(page, report):
    sources = [astrosift.Source(f"s{row}", data=(row - 9) / 20) for row in range(80)]
    page.goto(report(sources).as_uri())
    page.select_option("#filter", "sought")
    page.select_option("#sort", "Name")
    page.locator("#search").press_sequentially("s")
    first = names(page)
    page.get_by_role("button", name="Next").last.press("Enter")
    second = names(page)
    page.keyboard.press("Enter")
    assert len({*first, *second, *names(page)}) > 50
    expect(page.get_by_role("button", name="Next").first).to_be_focused()

    page.go_back()
    page.goto("about:blank")
    for arrive in page.go_back, page.reload:
        arrive()
        expect(page.locator("#rows h3")).to_have_text(second)
        for control, value in ("search", "s"), ("filter", "sought"), ("sort", "Name"):
            expect(page.locator(f"#{control}")).to_have_value(value)


def test_filters_by_cause_and_by_the_users_columns(page, report):
    rows = {
        "a": (3, "T", 5),
        "b": (2, "P", 12),
        "c": (-2, "L", 30),
        "d": (5000, "P", 9),
    }
    sources = [
        astrosift.Source(name, data=x, meta={"status": status, "mag": mag})
        for name, (x, status, mag) in rows.items()
    ]
    page.goto(report(sources).as_uri())
    assert page.locator(".rank").all_text_contents() == ["#1", "#2", "#3"]
    page.select_option("#filter", "cause: refused")
    assert names(page) == ["d"]
    page.select_option("#filter", "All")
    page.select_option("#column", "status_given")
    page.get_by_label("P (2)").check()
    page.get_by_label("L (1)").check()
    page.select_option("#column", "mag")
    page.get_by_label("mag at least").fill("10")
    page.reload()
    assert names(page) == ["b", "c"]
    assert page.locator(".rank").all_text_contents() == ["#2", "#3"]
    page.get_by_label("Remove the filter on mag").click()
    assert names(page) == ["b", "c", "d"]


def test_card_says_why_a_view_abstained(page, report):
    picky = toy.VIEW | {"steps": [{"use": "toy-measure", "above": -2.0}]}
    recipe = toy.recipe({"views.picky": picky})
    model = astrosift.train(recipe, catalog=toy.sources(), workers=1)
    page.goto(report(astrosift.Source("a", data=-3.0), model).as_uri())
    expect(page.locator(".votes")).to_contain_text("main: other")
    expect(page.locator(".votes")).to_contain_text("picky abstained: too faint")


def test_phone_stacks_and_enlarges_pictures_and_keeps_tables(page, report):
    @astrosift.register("toy-panels", kind="plot")
    def plot(figure, resources, row):
        figure.set_size_inches(8.4, 5.2)
        for part in figure.subfigures(2, 2).flat[:3]:
            part.add_subplot()

    recipe = toy.recipe({"source_plot": "toy-panels"})
    model = astrosift.train(recipe, catalog=toy.sources(), workers=1)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(report(astrosift.Source("a", data=2.0), model).as_uri())
    boxes = [one.bounding_box() for one in page.locator(".card img").all()]
    assert [box["width"] > 330 for box in boxes] == [True] * 3
    assert boxes[-1]["y"] < page.locator(".details").bounding_box()["y"]

    page.locator(".card img").first.tap()
    assert page.locator("#enlarged img").bounding_box()["width"] > 500
    page.go_back()
    expect(page.locator("#enlarged")).to_be_hidden()

    page.set_viewport_size({"width": 1280, "height": 800})
    tops = [one.bounding_box()["y"] for one in page.locator(".card img").all()]
    assert tops[0] == tops[1] < tops[2]

    page.set_viewport_size({"width": 390, "height": 800})
    table = page.locator("#model pre").first
    expect(table).to_contain_text("accuracy")
    expect(table).to_have_css("white-space", "pre")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_report_of_a_recipe_opens_with_the_samples_plots(page, tmp_path):
    astrosift.register("toy-blank", kind="plot")(lambda figure, results: None)
    astrosift.register("toy-diagram", kind="plot")(
        lambda figure, results: figure.add_subplot().plot(results["brightness"])
    )
    view = {"surveys": ["toy-file"], "steps": ["toy-measure"]}
    recipe = astrosift.Recipe.from_dict(
        {
            "name": "plain",
            "views": {"main": view},
            "sample_plots": ["toy-blank", "toy-diagram"],
        }
    )
    toy.register()
    sources = [astrosift.Source("a", data=2.0), astrosift.Source("b", data=5000)]
    astrosift.measure(recipe, sources, report=tmp_path / "r.html", workers=1)
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("h1")).to_have_text("2 sources measured by plain")
    expect(page.locator("#plots img")).to_have_count(1)
    expect(page.locator(".card img")).to_have_count(2)
    page.select_option("#sort", "brightness, highest first")
    assert names(page) == ["b", "a"]
