import errno
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import toy
from page_parts import intercept_once, names, press, shows
from playwright.sync_api import expect
from werkzeug import Response

import astrosift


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
    assert names(page) == ["doubtful", "faint"]
    page.select_option("#filter", "your label: other")
    assert names(page) == ["doubtful"]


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
    server.http.server_close()
    press(page, "2", "faint")
    expect(page.locator("#message.error")).to_contain_text("Is it still running?")


def test_correcting_from_the_list_keeps_the_place(page, results_of, serve):
    page.goto(serve(results_of()).url)
    press(page, "1", "unsure")
    press(page, "s", "faint")
    page.locator("#rows .card", has_text="doubtful").get_by_text("Review").click()
    shows(page, "doubtful")
    press(page, "2", "faint")


def test_arrows_skip_no_source(page, results_of, serve):
    url = serve(results_of()).url
    page.goto(url)
    for following in "unsure", "faint", "bright":
        press(page, "1", following)
    for _ in "before", "after reloading":
        for key, shown in [
            *(("ArrowLeft", name) for name in ("faint", "unsure", "doubtful")),
            *(("ArrowRight", name) for name in ("unsure", "faint", "bright")),
        ]:
            press(page, key, shown)
        page.reload()


def test_picture_that_failed_is_tried_again(page, results_of, model, serve, tmp_path):
    results, file = results_of(), tmp_path / "my data" / "1.txt"
    file.write_text("broken")
    server = serve(results, model)
    page.goto(server.url)
    shows(page, "No pictures: cannot be read")
    press(page, "s", "unsure")
    intercept_once(server, "/pictures/1", lambda reply: Response(status=502))
    press(page, "ArrowLeft", "does not answer")
    file.write_text("0.1")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#current .attention")).to_be_visible()


def test_old_tab_is_told_of_a_restart(page, results_of, serve):
    results = results_of()
    old = serve(results)
    page.goto(old.url)
    old.http.shutdown()
    old.http.server_close()
    serve(results, port=urlsplit(old.url).port)
    press(page, "1", "doubtful")
    expect(page.locator("#message.error")).to_contain_text("out of date")
    page.reload()
    expect(page.locator("body > p")).to_contain_text("This address is out of date")


def test_measurements_without_classes_take_notes(
    page, sources_of, serve, tmp_path, on_disk
):
    toy.register()
    view = {"surveys": ["toy-file"], "steps": ["toy-measure"]}
    recipe = astrosift.Recipe.from_dict({"name": "plain", "views": {"main": view}})
    path = tmp_path / "measured.ecsv"
    astrosift.measure(recipe, sources_of({"a": 1, "b": 2}), output=path, workers=1)
    page.goto(serve(path, recipe).url)
    expect(page.locator("#current img")).to_be_visible()
    page.keyboard.type("nodd")
    press(page, "Enter", "odd")
    expect(page.locator("#progress")).to_have_text("1 of 2 noted.")
    assert on_disk() == {"a": (None, "odd")}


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
