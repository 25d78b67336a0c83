"""Slips of the hand, slow saves and second tabs spoil no label."""

import csv
import threading

import pytest
from page_parts import intercept_once, press, shows
from playwright.sync_api import expect
from werkzeug import Response

import astrosift


@pytest.fixture
def server(results_of, serve):
    return serve(results_of())


@pytest.fixture
def url(page, server):
    """The address of a review, which is open at "doubtful"; "unsure" comes next."""
    page.goto(server.url)
    return server.url


@pytest.fixture
def other(page, url):
    tab = page.context.new_page()
    tab.goto(url)
    return tab


class SlowSave:
    """Lets the next save take effect, but holds its answer back until told."""

    def __init__(self, server):
        self.arrived, self.answered = threading.Event(), threading.Event()
        intercept_once(server, "/decisions/", self.hold)

    def hold(self, reply):
        self.arrived.set()
        self.answered.wait()
        return reply


@pytest.fixture
def slow_save(url, server):
    save = SlowSave(server)
    yield save
    save.answered.set()


def error(page):
    return expect(page.locator("#message.error"))


def test_another_tabs_decision_is_not_replaced_unseen(page, other, on_disk):
    press(other, "1", "unsure")
    press(page, "2", "your label: other")
    error(page).to_contain_text("changed elsewhere")
    assert on_disk() == {"doubtful": ("other", None)}
    press(page, "2", "unsure")
    assert on_disk() == {"doubtful": ("sought", None)}


def test_undo_leaves_the_same_label_from_another_tab(page, other, on_disk):
    press(other, "1", "unsure")
    press(page, "1", "unsure")
    press(page, "u", "your label: other")
    expect(page.locator("#message")).to_contain_text("Nothing to undo")
    assert on_disk() == {"doubtful": ("other", None)}


def test_first_tabs_undo_warns_of_the_seconds_same_label(page, other, on_disk):
    press(page, "1", "unsure")
    press(other, "1", "unsure")
    press(page, "u", "your label: other")
    error(page).to_contain_text("Press U again")
    assert on_disk() == {"doubtful": ("other", None)}


def test_shortlist_has_the_labels_of_other_tabs(page, other):
    press(other, "1", "unsure")
    with page.expect_download() as started:
        page.click("#download")
    rows = csv.DictReader(started.value.path().read_text().splitlines())
    assert {row["name"]: row["your_label"] for row in rows}["doubtful"] == "other"


def test_undo_after_a_conflict_undoes_that_source(page, other, on_disk):
    press(page, "1", "unsure")
    press(page, "1", "faint")
    press(other, "s", "unsure")
    press(other, "2", "your label: other")
    press(other, "2", "faint")
    press(page, "u", "your label: sought")
    error(page).to_contain_text("Press U again")
    assert on_disk()["unsure"] == ("sought", None)
    press(page, "u", "unsure")
    assert on_disk() == {"doubtful": ("other", None)}


def test_another_tabs_note_stays_until_enter_replaces_it(page, other, on_disk):
    other.keyboard.type("nfirst")
    press(other, "Enter", "first")
    page.keyboard.type("nsecond")
    press(page, "Enter", "first")
    error(page).to_contain_text("changed elsewhere")
    press(page, "s", "unsure")
    press(page, "ArrowLeft", "doubtful")
    press(page, "1", "unsure")
    assert on_disk() == {"doubtful": ("other", "first")}

    press(page, "ArrowLeft", "doubtful")
    expect(page.locator("#note")).to_have_value("second")
    page.keyboard.press("n")
    press(page, "Enter", "second")
    page.keyboard.type("n thoughts")
    press(page, "Escape", "second")
    press(page, "s", "unsure")
    assert on_disk() == {"doubtful": ("other", "second")}


def twice(page, button, second, *, then):
    """Press a button twice, with a page that is quicker than the hand."""
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    spot = box["x"] + 9, box["y"] + 9
    page.clock.run_for(1000)
    page.mouse.click(*spot)
    shows(page, then)
    if second == "tap":
        page.touchscreen.tap(*spot)
    else:
        page.clock.run_for(450)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    shows(page, then)


@pytest.mark.parametrize("second", ["click", "tap"])
def test_double_click_is_one_action(page, url, on_disk, second):
    page.clock.install(time=0)
    page.clock.pause_at(1_000_000)
    label = page.locator("#labels button").first
    twice(page, label, second, then="unsure")
    assert on_disk() == {"doubtful": ("other", None)}
    twice(page, label, second, then="faint")
    twice(page, page.locator("#skip"), second, then="bright")
    twice(page, page.locator("#undo"), second, then="unsure")
    assert on_disk() == {"doubtful": ("other", None)}


def test_double_tap_on_review_labels_nothing(page, url, on_disk):
    page.set_viewport_size({"width": 360, "height": 740})
    page.clock.install(time=0)
    page.clock.pause_at(1_000_000)
    button = page.locator("#rows .opener").first  # that of "bright"
    label = page.locator("#labels button").first.bounding_box()
    # The button is brought to where a label's will be once the page has scrolled up.
    page.evaluate("y => scrollBy(0, y)", button.bounding_box()["y"] - label["y"])
    twice(page, button, "tap", then="bright")
    assert on_disk() == {}


@pytest.mark.parametrize("turn", ["search", "scroll"])
def test_keys_do_not_label_from_the_list(page, url, on_disk, turn):
    if turn == "search":
        page.fill("#search", "faint")
        page.keyboard.press("Enter")
    else:  # until the source is behind the bar, but for its last line
        page.evaluate("""() => {
            const [stage, bar] = ["#current", ".desk"].map((one) => document.querySelector(one));
            scrollBy(0, stage.getBoundingClientRect().bottom - bar.offsetHeight - 20);
        }""")
    press(page, "2", "doubtful")
    expect(page.locator("#unseen")).to_contain_text("Nothing was changed")
    assert on_disk() == {}
    page.keyboard.press("Escape")
    press(page, "2", "unsure")


def test_note_typed_during_a_slow_save_joins_the_label(page, slow_save, on_disk):
    page.keyboard.type("1nuncl")
    expect(page.locator("#message")).to_have_text("Saving…")
    slow_save.answered.set()
    shows(page, "your label: other")
    page.keyboard.type("ear")
    press(page, "Enter", "unsure")
    assert on_disk() == {"doubtful": ("other", "unclear")}


def test_keys_wait_for_a_slow_save_but_label_nothing_unseen(page, slow_save, on_disk):
    page.keyboard.type("nshell\n12")
    slow_save.answered.set()
    shows(page, "unsure")
    error(page).to_contain_text("before unsure was shown")
    assert on_disk() == {"doubtful": ("other", "shell")}


def test_save_that_timed_out_ends_as_the_file_does(page, slow_save, on_disk):
    page.clock.install()
    page.keyboard.press("1")
    assert slow_save.arrived.wait(120)  # it arrives, but its answer never does
    page.clock.fast_forward(60_000)
    shows(page, "unsure")
    expect(page.locator("#message")).to_have_text("Saved. doubtful: other")
    assert on_disk() == {"doubtful": ("other", None)}
    press(page, "u", "doubtful")
    assert on_disk() == {}


def test_save_whose_answer_was_lost_is_not_anothers(page, url, server, on_disk):
    intercept_once(server, "/decisions/", lambda reply: Response(status=502))
    press(page, "1", "doubtful")
    error(page).to_contain_text("Perhaps not saved")
    press(page, "2", "unsure")
    assert on_disk() == {"doubtful": ("sought", None)}
    press(page, "u", "doubtful")
    assert on_disk() == {}


def test_columns_named_like_ours_are_kept(page, url, tmp_path):
    page.keyboard.type("nmine\n")
    press(page, "1", "unsure")
    path = tmp_path / "decisions.csv"
    head, row = path.read_text().splitlines()
    lines = [f"{head},Note,Label,Name", f"{row},a,b,c"]
    path.write_text("\n".join([*lines, ""]))
    press(page, "2", "faint")
    assert path.read_text().splitlines()[:2] == lines
    assert [(one.name, one.label) for one in astrosift.Catalog(path)] == [
        ("doubtful", "other"),
        ("unsure", "sought"),
    ]


def test_labels_come_back_after_an_editor_saves_an_old_copy(
    page, url, tmp_path, on_disk
):
    press(page, "1", "unsure")
    in_editor = (tmp_path / "decisions.csv").read_text()
    press(page, "1", "faint")
    press(page, "2", "bright")
    (tmp_path / "decisions.csv").write_text(
        in_editor.replace("doubtful,", "doubtful,odd")
    )
    press(page, "2", "No source is left")
    expect(page.locator("#news")).to_contain_text("on unsure, faint")
    assert on_disk() == {
        "doubtful": ("other", "odd"),
        "unsure": ("other", None),
        "faint": ("sought", None),
        "bright": ("sought", None),
    }


def test_comments_and_remarks_stay_as_typed(page, url, tmp_path, on_disk):
    press(page, "1", "unsure")
    path = tmp_path / "decisions.csv"
    head, row = path.read_text().splitlines()
    lines = [head, f"{row},# remark", "#1 priority"]
    path.write_text("\n".join([*lines, ""]))
    press(page, "1", "faint")
    press(page, "1", "bright")
    assert path.read_text().splitlines()[:-2] == lines
    assert [*on_disk()] == ["doubtful", "unsure", "faint"]


def test_typed_name_and_label_are_that_sources(page, url, tmp_path, on_disk):
    press(page, "1", "unsure")
    with (tmp_path / "decisions.csv").open("a") as file:
        file.write("SOUGHT,,faint\n")
    press(page, "1", "bright")
    expect(page.locator("#rows .card", has_text="faint")).to_contain_text(
        "your label: sought"
    )
    _, typed, _ = astrosift.Catalog(tmp_path / "decisions.csv")
    assert (typed.label, typed.files[0].name) == ("sought", "2.txt")


def test_what_the_user_added_to_the_file_survives(page, url, tmp_path):
    press(page, "1", "unsure")
    press(page, "2", "faint")
    path = tmp_path / "decisions.csv"
    head, first, second = path.read_text().splitlines()
    lines = [
        "# by Ann, in May",
        f"{head},seen",
        f"{first},twice",
        "# then",
        f"{second},",
    ]
    path.write_text("\n".join([*lines, ""]))
    for name in "unsure", "doubtful":
        press(page, "ArrowLeft", name)
        press(page, "c", name)
    assert "twice" in path.read_text() and "unsure" not in path.read_text()
    press(page, "u", "your label: other")
    press(page, "u", "your label: sought")
    assert path.read_text().splitlines() == lines


def test_moved_file_is_written_anew_with_a_warning(page, url, tmp_path, on_disk):
    press(page, "1", "unsure")
    (tmp_path / "decisions.csv").rename(tmp_path / "moved.csv")
    press(page, "2", "faint")
    expect(page.locator("#news")).to_contain_text("has been moved")
    assert on_disk() == {"doubtful": ("other", None), "unsure": ("sought", None)}


def test_note_begun_after_the_last_source_is_about_it(page, results_of, serve, on_disk):
    page.goto(serve(results_of({"only": 1})).url)
    press(page, "1", "No source is left")
    page.keyboard.type("nunclear")
    press(page, "Enter", "unclear")
    assert on_disk() == {"only": ("other", "unclear")}
