import errno
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

import astrosift


@pytest.fixture
def on_disk(tmp_path):
    def read():
        path = tmp_path / "decisions.csv"
        catalog = astrosift.Catalog(path) if path.exists() else []
        return {one.name: (one.label, one.meta.get("note")) for one in catalog}

    return read


def press(page, key, then):
    """Press a key, and wait until the page shows the source that should follow."""
    page.keyboard.press(key)
    expect(page.locator("#note")).not_to_have_attribute("readonly", "")
    expect(page.locator("#current")).to_contain_text(then)


def test_labelling_by_keyboard(page, results_of, model, serve, on_disk):
    page.goto(serve(results_of(), model).url)
    expect(page.locator("#current h3")).to_have_text("doubtful")
    expect(page.locator("#current .attention")).to_be_visible()
    press(page, "1", "unsure")
    assert on_disk() == {"doubtful": ("other", None)}

    note = "<b>=1 sun</b>"  # none of its letters acts as a key
    page.keyboard.type(f"n{note}")
    press(page, "Enter", note)
    press(page, "s", "faint")
    press(page, "2", "bright")
    press(page, "2", "go round the 1 without a label")
    press(page, "s", "unsure")
    press(page, "2", "No source is left")
    assert on_disk() == {
        "doubtful": ("other", None),
        "unsure": ("sought", note),
        "faint": ("sought", None),
        "bright": ("sought", None),
    }
    page.select_option("#filter", "Corrected")
    assert page.locator("#rows h3").all_text_contents() == ["doubtful", "faint"]


def test_undo_restores_each_earlier_state(page, results_of, serve, on_disk):
    page.goto(serve(results_of()).url)
    press(page, "1", "unsure")
    press(page, "ArrowLeft", "your label: other")
    press(page, "2", "unsure")
    press(page, "ArrowLeft", "your label: sought")
    press(page, "c", "doubtful")
    for label in "sought", "other":
        press(page, "u", f"your label: {label}")
        assert on_disk() == {"doubtful": (label, None)}
    press(page, "u", "doubtful")
    assert on_disk() == {}
    expect(page.locator("#undo")).to_be_disabled()


def test_restart_resumes_on_a_phone_without_the_model(page, results_of, serve, on_disk):
    results = results_of(suffix=".csv")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(serve(results).url)
    expect(page.locator("#no-model")).to_contain_text("--model")
    page.fill("#note", "a shell")
    page.click("#labels button[value=sought]")
    expect(page.locator("#current h3")).to_have_text("unsure")

    page.goto(serve(results).url)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("#current h3")).to_have_text("unsure")
    expect(page.locator("#progress")).to_contain_text("1 of 4 labelled")
    page.fill("#search", "shell")
    page.get_by_role("button", name="Review").click()
    expect(page.locator("#note")).to_have_value("a shell")
    assert on_disk() == {"doubtful": ("sought", "a shell")}


def test_failed_write_is_shown_and_does_not_advance(
    page, results_of, serve, on_disk, monkeypatch
):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    server = serve(results_of())
    page.goto(server.url)
    press(page, "1", "unsure")
    page.keyboard.type("nkeep this")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for key in "Enter", "2", "s", "u":
            press(page, key, "unsure")
            expect(page.locator("#message.error")).to_contain_text("No space left")
    assert on_disk() == {"doubtful": ("other", None)}
    press(page, "2", "faint")
    assert on_disk()["unsure"] == ("sought", "keep this")

    server.http.shutdown()
    press(page, "2", "faint")
    expect(page.locator("#message.error")).to_contain_text("Is it still running?")


def test_another_reviews_decision_is_not_replaced_unseen(
    page, results_of, serve, on_disk
):
    results, other = results_of(), page.context.new_page()
    page.goto(serve(results).url)
    other.goto(serve(results).url)
    press(other, "1", "unsure")
    press(page, "2", "your label: other")
    expect(page.locator("#message.error")).to_contain_text("changed elsewhere")
    assert on_disk() == {"doubtful": ("other", None)}
    press(page, "2", "unsure")
    press(other, "u", "your label: sought")
    assert on_disk() == {"doubtful": ("sought", None)}


def test_another_page_gets_nothing_even_with_the_address(
    page, results_of, serve, on_disk, tmp_path
):
    url = serve(results_of()).url
    page.goto(url)
    (tmp_path / "index.html").write_text(f"<iframe src='{url}'></iframe>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as neighbour:
        threading.Thread(target=neighbour.serve_forever, args=[0.01]).start()
        try:
            page.goto(f"http://127.0.0.1:{neighbour.server_port}/")
            outcomes = page.evaluate(
                """(url) => Promise.allSettled([
                    fetch(url),
                    fetch(`${url}decisions/0`, {
                        method: "PUT",
                        headers: { "Content-Type": "application/json" },
                        body: JSON.stringify({ label: "other", note: "", seen: ["", ""] }),
                    }),
                ]).then((all) => all.map((one) => one.status))""",
                url,
            )
        finally:
            neighbour.shutdown()
    assert outcomes == ["rejected", "rejected"]
    assert page.frames[1].url != url
    assert not page.context.cookies()
    assert on_disk() == {}
