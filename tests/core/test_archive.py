import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from loopback import Reply
from toy import ARCHIVE

from astrosift import NoDataError, SourceError, conf
from astrosift._stages import archive as archives


def get(name="a"):
    return ARCHIVE.get("/", {"name": name}, parse=float, absent=(404,))


@pytest.mark.parametrize(
    "fault",
    [
        Reply(status=503),
        Reply("<html>busy</html>"),
        Reply(""),
        Reply("1234", cut_short=True),
    ],
)
def test_a_fault_is_retried_and_never_cached(archive, fault):
    archive.route("toy.example/", fault)
    with pytest.raises(SourceError, match="Toy archive") as raised:
        get()
    assert raised.value.status == "failed" and len(archive.requests) == conf.attempts
    archive.route("toy.example/", fault, "5", "6")
    assert (get(), get()) == (5, 5)


def test_a_damaged_cache_entry_is_fetched_again(archive):
    archive.route("toy.example/", "12", "34")
    get()
    (entry,) = ARCHIVE._folder.glob("[!.]*")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert get() == 34


def test_absence_is_known_offline(archive):
    archive.route("toy.example/", Reply(status=404))
    with pytest.raises(NoDataError):
        get()
    with conf.set_temp("offline", True), pytest.raises(NoDataError):
        get()
    assert len(archive.requests) == 1


def test_retry_after_is_honoured(archive, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    archive.route("toy.example/", Reply(status=429, headers={"Retry-After": "7"}), "1")
    assert get() == 1 and pauses == [7]


def test_a_host_that_asks_for_a_long_pause_is_not_waited_for(archive):
    archive.route("toy.example/", Reply(status=503, headers={"Retry-After": "3600"}))
    assert failures("a") == ["archive_down"] and len(archive.requests) == 1


def test_an_oversized_reply_is_refused(archive, monkeypatch):
    monkeypatch.setattr(archives, "MAX_REPLY_BYTES", 3)
    archive.route("toy.example/", "1234")
    with pytest.raises(SourceError, match="more than"):
        get()


def test_connections_are_limited(archive):
    open_now, most = set(), []

    def answer(request):
        open_now.add(request.query["name"])
        time.sleep(0.05)
        most.append(len(open_now))
        open_now.remove(request.query["name"])
        return "1"

    archive.route("toy.example/", answer)
    assert sum(ThreadPoolExecutor(6).map(get, range(12))) == 12
    assert max(most) <= ARCHIVE.max_connections


def test_an_old_search_is_asked_again_unless_offline(archive):
    def search(max_days):
        return ARCHIVE.get("/", parse=float, max_days=max_days)

    archive.route("toy.example/", "1")
    assert search(7) == 1
    archive.route("toy.example/", "2")
    assert search(7) == 1
    with conf.set_temp("offline", True):
        assert search(0) == 1
    assert search(0) == 2


def test_an_old_search_serves_while_the_archive_is_down(archive):
    archive.route("toy.example/", "1", Reply(status=503))
    assert [ARCHIVE.get("/", parse=float, max_days=0) for _ in range(2)] == [1, 1]


def test_an_absence_is_asked_about_again_after_a_month(archive):
    archive.route("toy.example/", Reply(status=404), "1")
    with pytest.raises(NoDataError):
        get()
    (entry,) = ARCHIVE._folder.glob("[!.]*")
    os.utime(entry, (0, 0))
    assert get() == 1


def test_a_mirror_answers_at_once_and_shares_the_cache(archive):
    mirrored = replace(ARCHIVE, mirrors=("https://second.example/copy",))
    archive.route("toy.example/", Reply(status=503))
    archive.route("second.example/copy/", "7")
    assert mirrored.get("/", parse=float) == 7 and len(archive.requests) == 2
    with conf.set_temp("offline", True):
        assert ARCHIVE.get("/", parse=float) == 7
    assert mirrored.get("/next", parse=float) == 7 and len(archive.requests) == 3


def failures(names):
    causes = []
    for name in names:
        with pytest.raises(SourceError) as fault:
            get(name)
        causes.append(fault.value.cause)
    return causes


def test_a_host_that_is_down_is_left_alone_for_a_while(archive, monkeypatch):
    archive.route("toy.example/", Reply(status=503))
    assert failures(range(20)) == ["archive_down"] * 20 and len(archive.requests) == 6
    archive.route("toy.example/", "1")
    monkeypatch.setattr(archives, "REST_SECONDS", 0)
    assert get() == 1


def test_a_few_bad_sources_do_not_close_a_host_that_works(archive):
    archive.route(
        "toy.example/", "1", *[Reply(status=500)] * 20, *[Reply(status=400)] * 9, "2"
    )
    get("first")
    failures(range(14))
    assert get() == 2


def test_requests_keep_to_the_stated_rate(archive, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    monkeypatch.setattr(time, "sleep", pauses.append)
    archive.route("toy.example/", "1")
    replace(ARCHIVE, max_per_second=5).get("/", parse=float)
    assert pauses == [ARCHIVE.max_connections / 5]


@pytest.mark.parametrize(
    ("reply", "cause", "ending"),
    [
        (
            Reply('{"title": "Bad id", "description": "no X"}', 400),
            "archive_refused",
            "HTTP 400 (Bad id: no X)",
        ),
        (Reply("<html>Forbidden</html>", 403), "archive_refused", "HTTP 403"),
        (Reply("Full", 503), "archive_down", "HTTP 503 (Full); try again later"),
        (Reply("x"), "bad_reply", "try again later"),
    ],
)
def test_a_fault_has_a_cause_and_the_services_own_words(archive, reply, cause, ending):
    archive.route("toy.example/", reply)
    with pytest.raises(SourceError) as fault:
        get()
    assert fault.value.cause == cause and str(fault.value).endswith(ending)
