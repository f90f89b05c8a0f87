"""The notes between copies of the page, when a copy or Kafka lets them down."""

import threading
from contextlib import ExitStack, closing
from unittest.mock import Mock

import pytest
from aiohttp import web

from stream.services.web.catching_up import CatchingUp
from stream.services.web.noticeboard import Noticeboard
from stream.services.web.upload_relay import UploadRelay
from stream.services.web.upload_steps import Look
from stream.services.web.uploads import Uploads
from stream.settings import load_settings
from tests.support import patience
from tests.support.kafka import produce, wait_until


@pytest.fixture
def start_board(kafka_settings, monkeypatch):
    monkeypatch.setattr("stream.services.web.noticeboard._PATIENCE_SECONDS", patience.SECONDS)

    def start(**kafka):
        named = {"bootstrap": kafka_settings.bootstrap, "prefix": kafka_settings.prefix}
        board = Noticeboard(load_settings(kafka=named | kafka, web={"index": False}))
        running.enter_context(closing(board)).start()
        wait_until(board.table.loaded.is_set)
        return board

    with ExitStack() as running:
        yield start


def test_notes_outlast_their_page_until_they_expire(start_board, kafka_settings, monkeypatch):
    monkeypatch.setattr("stream.services.web.upload_relay._LAST_ANSWER_SECONDS", 0)
    first = start_board()
    first.pin("review", {"ana": ["a"], "ben": ["b"]}, 600)
    first.pin("review", {"cy": ["c"]}, 0)
    first.pin("upload", {"file": ["Ana", 0]}, 1)
    first.close()
    produce(kafka_settings, kafka_settings.topic_names()["pages"], [("review/junk", "{")])

    second = start_board()
    relay = UploadRelay(second, Uploads(load_settings()), None)
    with closing(relay), pytest.raises(web.HTTPNotFound):
        relay.take("Ana", "file", Look())
    wait_until(lambda: not second.table.rows.keys() & {"review/cy", "review/junk", "upload/file"})
    assert second.read_all("review", list[str]) == {"ana": ["a"], "ben": ["b"]}


def test_a_page_that_is_refused_the_topic_keeps_its_own_notes(start_board, caplog):
    board = start_board(create_topics=False)
    board.pin("review", {"ana": ["a"]}, 600)
    assert board.read("review", "ana", list[str]) == ["a"]
    assert "Have it created with one partition and cleanup.policy=compact" in caplog.text


def test_a_page_that_fills_its_own_file_needs_no_topic():
    assert Noticeboard(load_settings()).table is None
    assert Noticeboard(load_settings(web={"store": "http://127.0.0.1:1", "index": True})).table


def test_requests_do_not_keep_waiting_for_a_broker_that_is_away(monkeypatch):
    monkeypatch.setattr("stream.services.web.catching_up._PATIENCE_SECONDS", 0)
    look_again = Mock(return_value=threading.Event())
    catching_up = CatchingUp([Mock(look_again=look_again)])
    catching_up.wait()
    catching_up.wait()
    assert look_again.call_count == 1
    look_again.return_value.set()
    catching_up.wait()
    assert look_again.call_count == 2
