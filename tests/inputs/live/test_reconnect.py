"""What all the services must do alike, each against its own loopback server."""

import asyncio
import logging
import threading
import time
from contextlib import aclosing

import pytest
from aiohttp import StreamReader

from stream.errors import ServiceError
from stream.inputs.live import reconnect
from stream.inputs.live.requests import failure
from tests.support import mastodon, x_api

with_a_token = pytest.mark.parametrize("service", ["mastodon", "x"], indirect=True)
TOKENS = {"mastodon": mastodon.TOKEN, "x": x_api.TOKEN}


def assert_waits(waits, expected):
    """Jitter may lengthen a wait by a tenth, and never shortens it."""
    assert len(waits) == len(expected), waits
    assert all(e <= wait <= e * 1.1 for wait, e in zip(waits, expected, strict=True)), waits


def events_until_second_post(service):
    return 3 if service.name == "bluesky" else 2  # Resuming from a cursor repeats the first.


def test_a_dropped_connection_is_made_again(service, read):
    service.server.post("before")
    service.server.drop()
    service.server.post("after")
    result = read(service.source(), events_until_second_post(service))
    assert (result.texts[0], result.texts[-1]) == ("before", "after")
    assert result.reconnects("closed") + result.reconnects("network") == 1


@pytest.mark.slow
def test_a_stalled_connection_is_given_up(service, read, monkeypatch):
    """The source's clock runs only during the stall, so a pause of the machine loses no post."""
    source, ours = service.source(stall_timeout=0.2), threading.current_thread()
    events, began, ended = source.events, [], []

    async def timed_events(*arguments):
        async with aclosing(events(*arguments)) as stream:
            async for event in stream:
                began.append(time.monotonic())
                yield event

    def clock(loop):
        now = time.monotonic()
        if threading.current_thread() is not ours:
            return now
        return min(ended, default=now) - min(began, default=now)

    monkeypatch.setattr(source, "events", timed_events)
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", clock)
    service.server.post("before")
    service.server.stall()
    service.server.post("after")
    result = read(source, events_until_second_post(service), lambda: ended.append(time.monotonic()))
    assert (result.texts[0], result.texts[-1]) == ("before", "after")
    assert result.reconnects("stall") == 1


@pytest.mark.slow
@with_a_token
def test_keep_alives_are_no_stall(service, read, monkeypatch):
    """The source's clock moves only as data reaches it, so a pause of the machine is no stall."""
    arrivals, feed_data, ours = [], StreamReader.feed_data, threading.current_thread()

    def arrive(reader, *data):
        arrivals.append(data)
        if len(arrivals) == 30:
            service.server.post("late")
        return feed_data(reader, *data)

    def clock(loop):
        return len(arrivals) * 0.1 if threading.current_thread() is ours else time.monotonic()

    monkeypatch.setattr(StreamReader, "feed_data", arrive)
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", clock)
    result = read(service.source(stall_timeout=1), 1)
    assert result.texts == ["late"]
    assert result.waits == []


def test_server_errors_wait_longer_each_time(service, read):
    for _ in range(9):
        service.server.refuse(503)
    service.server.post("at last")
    result = read(service.source(), 1)
    expected = {
        "bluesky": [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30],
        "mastodon": [5, 10, 20, 40, 80, 160, 300, 300, 300],
        "x": [5, 10, 20, 40, 80, 160, 320, 320, 320],
    }
    assert_waits(result.waits, expected[service.name])
    assert result.reconnects("http") == 9


def test_rate_limits_have_their_own_waits_and_the_service_may_ask_for_more(service, read):
    service.server.refuse(429)
    service.server.refuse(429)
    service.server.refuse(429, {"Retry-After": "700"})
    service.server.post("at last")
    result = read(service.source(), 1)
    first = {"bluesky": 5, "mastodon": 30, "x": 60}[service.name]
    assert_waits(result.waits, [first, 2 * first, 699.999])
    assert result.reconnects("rate_limit") == 3


@pytest.mark.parametrize("service", ["x"], indirect=True)
@pytest.mark.parametrize(("stable", "expected"), [(30, [0.25, 0.5, 0.75]), (0, [0.25] * 3)])
def test_waits_start_afresh_only_after_a_stable_connection(
    service, read, monkeypatch, stable, expected
):
    monkeypatch.setattr(reconnect, "_STABLE_SECONDS", stable)
    for _ in range(3):
        service.server.drop()
    service.server.post("at last")
    assert_waits(read(service.source(), 1).waits, expected)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, 3600),
        ({"Retry-After": "soon"}, 0),
        ({"Retry-After": "9" * 400}, 0),
        ({"X-Rate-Limit-Remaining": "0", "X-Rate-Limit-Reset": "1000000500"}, 500),
        ({"X-Rate-Limit-Remaining": "49", "X-Rate-Limit-Reset": "1000000500"}, 0),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "2001-09-09T01:50:00.000Z"}, 200),
    ],
)
def test_each_way_of_asking_for_a_wait(monkeypatch, headers, seconds):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert failure("address", 429, headers).retry_after == seconds


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_at_the_start_ends_the_run(service, read, status):
    service.server.refuse(status)
    with pytest.raises(ServiceError, match=rf"HTTP {status}\. Check"):
        read(service.source(), 1)


@with_a_token
def test_later_on_a_404_is_waited_out_but_a_revoked_token_is_not(service, read):
    statuses = iter([404, 401])
    service.server.drop()
    with pytest.raises(ServiceError, match=r"HTTP 401\. Check POLARITY_\w+_TOKEN"):
        read(service.source(), 1, on_wait=lambda: service.server.refuse(next(statuses)))


@with_a_token
def test_a_token_that_the_service_quotes_is_not_repeated(service, read, caplog):
    caplog.set_level(logging.DEBUG, logger="stream")
    token = TOKENS[service.name]
    service.server.refuse(500, body=f"failed for {token}")
    service.server.refuse(401, body=f"{token} is invalid")
    with pytest.raises(ServiceError) as refusal:
        read(service.source(), 1)
    assert "failed for [token]" in caplog.text
    assert "[token] is invalid" in str(refusal.value)
    assert token not in caplog.text + str(refusal.value)


@with_a_token
def test_a_redirect_is_not_followed(service, read):
    with mastodon.Mastodon() as elsewhere:
        service.server.refuse(307, {"Location": elsewhere.url + mastodon.PUBLIC_PATH})
        with pytest.raises(ServiceError, match=f"{elsewhere.host}.*not followed"):
            read(service.source(), 1)
        assert elsewhere.requests == []


@with_a_token
def test_a_line_that_is_cut_off_or_endless_costs_only_the_connection(service, read):
    service.server.script.append(b'data: {"data": {"id": "1", "te')
    service.server.drop()
    service.server.script.append(b"a" * 5_000_000)
    service.server.stall()
    service.server.post("after")
    result = read(service.source(), 1)
    assert result.texts == ["after"]
    assert len(result.waits) == 2
