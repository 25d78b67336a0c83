"""Slips of the hand, slow saves and second tabs spoil no label."""

import threading

import pytest
from page_parts import intercept_once, press, shows
from playwright.sync_api import expect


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


@pytest.mark.parametrize("second", ["click", "tap"])
def test_double_click_gives_one_label(page, url, on_disk, second):
    page.clock.install(time=0)
    page.clock.pause_at(10_000)
    button = page.locator("#labels button").first.bounding_box()
    spot = button["x"] + 9, button["y"] + 9
    page.mouse.click(*spot)
    shows(page, "unsure")  # the save was quicker than the hand
    if second == "tap":
        page.touchscreen.tap(*spot)
    else:
        page.clock.run_for(450)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    shows(page, "unsure")
    assert on_disk() == {"doubtful": ("other", None)}
    page.clock.run_for(1000)
    page.mouse.click(*spot)
    shows(page, "faint")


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


def test_save_that_timed_out_can_be_repeated_and_undone(page, slow_save, on_disk):
    page.clock.install()
    page.keyboard.press("1")
    assert slow_save.arrived.wait(120)  # it arrives, but its answer never does
    page.clock.fast_forward(60_000)
    error(page).to_contain_text("does not answer")
    press(page, "1", "unsure")
    press(page, "u", "doubtful")
    assert on_disk() == {}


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


def test_moved_file_is_not_started_again_silently(page, url, tmp_path, on_disk):
    press(page, "1", "unsure")
    (tmp_path / "decisions.csv").rename(tmp_path / "moved.csv")
    press(page, "2", "unsure")
    error(page).to_contain_text("has been moved")
    assert not (tmp_path / "decisions.csv").exists()
    press(page, "2", "faint")
    assert on_disk() == {"doubtful": ("other", None), "unsure": ("sought", None)}


def test_note_begun_after_the_last_source_is_about_it(page, results_of, serve, on_disk):
    page.goto(serve(results_of({"only": 1})).url)
    press(page, "1", "No source is left")
    page.keyboard.type("nunclear")
    press(page, "Enter", "unclear")
    assert on_disk() == {"only": ("other", "unclear")}
