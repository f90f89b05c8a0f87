"""A page that may read the notes of its copies, and may not write to them."""

from contextlib import closing

from stream.kafka.topics import ensure_topics
from stream.services.web.noticeboard import Noticeboard
from stream.settings import Settings
from stream.settings.web import WebSettings
from stream.tools.doctor.rights import Right
from tests.support.kafka import read_topic, wait_until


def test_refused_notes_are_sent_later_without_needless_removals(cluster, caplog, monkeypatch):
    kafka = cluster.settings()
    owner, pages = cluster.as_owner(kafka), kafka.topic_names()["pages"]
    ensure_topics(owner, ["pages"], others=False)
    cluster.allow([Right("topic", pages, "Read")])

    with closing(Noticeboard(Settings(kafka=kafka, web=WebSettings(index=False)))) as board:
        board.start()
        wait_until(lambda: board.is_shared)
        board.pin("review", {"ana": ["a"], "ben": None}, 600)
        wait_until(lambda: f"write to {pages}" in caplog.text)
        assert board.read_all("review", list[str]) == {"ana": ["a"]}

        cluster.allow([Right("topic", pages, "Write")])
        monkeypatch.setattr("stream.services.web.noticeboard.RETRY_REFUSED_SECONDS", 0)
        wait_until(lambda: board.table.rows)

    assert [record.key for record in read_topic(owner, pages)] == [b"review/ana"]
