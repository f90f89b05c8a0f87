"""Resuming after a gap, and rebuilding, with the indexer in this process."""

import os
import pty
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from prometheus_client import CollectorRegistry

from ensemble.errors import InputError
from stream.kafka.clients import new_admin
from stream.kafka.topics import ensure_topics
from stream.services.indexer.rebuild import open_to_index
from stream.services.indexer.service import Indexer
from stream.services.indexer.topics import resume
from stream.settings import Settings
from stream.settings.kafka import KafkaSettings
from stream.settings.web import WebSettings
from tests.support.kafka import flags, free_port, produce, wait_until
from tests.support.web import add, expire, ids, label, scored, store_at


@pytest.fixture
def path(tmp_path):
    return tmp_path / "posts.sqlite"


@pytest.fixture
def settings(kafka_settings, topics, path):
    return Settings(kafka=kafka_settings, web=WebSettings(store=str(path)))


@contextmanager
def indexing(settings, rebuild=None):
    """The store once it has caught up, and a function that gives this run's count of losses."""
    registry, failures = CollectorRegistry(), []
    with open_to_index(settings, rebuild) as store:
        apply = store.apply

        def apply_with_its_offsets(update):
            # By them a shared store tells a partition's last owner from its present one.
            assert update.offsets or not update.reread
            return apply(update)

        store.apply = apply_with_its_offsets
        indexer = Indexer(settings, store, registry, "indexer")
        indexer.start(failures.append)
        try:
            wait_until(lambda: failures or not indexer.status.not_ready())
            yield store, lambda r: registry.get_sample_value("polarity_losses_total", {"reason": r})
        finally:
            wait_until(indexer.stop)
    assert failures == []


def refuse(warning):
    raise InputError(warning)


def test_a_rebuild_counts_no_loss_again_and_asks_only_if_it_would_lose_something(settings, topics):
    kafka = settings.kafka
    posts = [scored(1, "first", ago=9), scored(1, "second"), scored(2), scored(3, ago=40 * 86400)]
    produce(kafka, topics.scored, [*posts, b"junk"], partition=0)
    produce(kafka, topics.labeled, [{"id": "1", "text": "first", "label": "positive"}])
    reasons = ("replaced", "stale_label", "too_old", "unreadable")
    with indexing(settings) as (store, counted):
        assert list(map(counted, reasons)) == [1, 1, 1, 1]

    produce(kafka, topics.scored, [scored(2, "changed meanwhile")], partition=1)
    with indexing(settings, refuse) as (store, counted):
        assert list(map(counted, reasons)) == [1, 0, 0, 0]
        assert {x.reason: x.records for x in store.losses()} == dict(
            zip(reasons, [2, 1, 1, 1], strict=True)
        )
        assert store.get("1").correction is None
        label(store, "2", "changed meanwhile")

    expire(kafka, topics.scored, {0: 5})
    with pytest.raises(InputError, match=r"would lose 1 of the 2 posts .*, and 1 label"):
        open_to_index(settings, refuse)
    with indexing(settings, lambda warning: None) as (store, counted):
        assert (ids(store), counted("expired")) == (["2"], 0)


def test_records_that_expire_under_a_running_indexer_are_counted(settings, topics, monkeypatch):
    with indexing(settings) as (store, counted):
        # While the store's upkeep runs, the topic gains more than one fetch holds, and loses it.
        def fall_behind():
            monkeypatch.undo()
            posts = [scored(n, "x" * 90_000) for n in range(40)]
            produce(settings.kafka, topics.scored, posts, partition=0)
            expire(settings.kafka, topics.scored, {0: 39})

        monkeypatch.setattr(store, "maintain", fall_behind)
        wait_until(lambda: store.get("39"))
        assert counted("expired") == 40 - store.summary().posts > 0


def test_without_a_terminal_a_rebuild_that_loses_posts_needs_yes(settings, path, polarity, spawn):
    with store_at(path) as store:
        add(store, scored("only here"))
    command = ["indexer", "--rebuild", "--store", str(path), *flags(settings.kafka)]
    refusal = polarity(*command, stdin="y\n", expect=2).stderr
    assert "would lose 1 of the 1 posts" in refusal and "--yes" in refusal

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    asked = subprocess.run(
        [sys.executable, "-m", "stream", *command], stdin=terminal, capture_output=True, text=True
    )
    os.close(keyboard)
    os.close(terminal)
    assert (asked.returncode, "Rebuild anyway? [y/N]" in asked.stderr) == (1, True)

    with store_at(path, "read") as store:
        assert ids(store) == ["only here"]
        indexer = spawn(*command, "--yes", "--metrics-port", 0)
        indexer.wait_for_log("The store is")
        assert ids(store) == []
    assert "would lose 1 of" in indexer.log


def test_a_rebuild_destroys_nothing_that_it_cannot_count(path):
    absent = KafkaSettings(bootstrap=f"127.0.0.1:{free_port()}", timeout=0.01)
    settings = Settings(kafka=absent, web=WebSettings(store=str(path)))
    with open_to_index(settings, refuse) as store:
        add(store, scored(1))
    with pytest.raises(InputError, match="could lose up to 1 posts"):
        open_to_index(settings, refuse)

    path.write_bytes(damaged := path.read_bytes()[:100] + b"\xff" * 9000)
    with open_to_index(settings, refuse) as store:
        assert ids(store) == []
    assert [file.read_bytes() for file in path.parent.glob("*.old-*[0-9]")] == [damaged]


def test_labels_outlast_their_topic_until_a_rebuild_and_the_log_says_so(settings, topics, caplog):
    kafka = settings.kafka
    produce(kafka, topics.scored, [scored(1, "first")])
    produce(kafka, topics.labeled, [{"id": "1", "text": "first", "label": "positive"}])
    with indexing(settings) as (store, counted):
        with closing(new_admin(kafka)) as admin:
            admin.delete_topics([topics.labeled])
        ensure_topics(kafka)
        wait_until(lambda: "the trainer no longer has" in caplog.text)
        assert (store.get("1").correction.label, counted("topic_remade")) == ("positive", 1)
    assert f"An unknown number of records of {topics.labeled}" in caplog.text
    assert "LogTruncationError" not in caplog.text

    with indexing(settings, lambda warning: None) as (store, _):
        assert store.get("1").correction is None


def test_where_to_resume(path):
    def resumed(bootstrap, cluster, *spans):
        places = {("scored", number): span for number, span in enumerate(spans)}
        update = resume(store, {"bootstrap": bootstrap, "cluster": cluster}, places)
        losses = {x.reason: x.records for x in store.apply(update) if x.role == "scored"}
        return list(store.offsets().values()), losses

    with store_at(path) as store:
        # What had expired before a store's first start was never its to read.
        assert resumed("here", "first", range(5, 9), range(0)) == ([5, 0], {})
        add(store, scored(1), offsets={("scored", 0): 7})
        assert resumed("there", "first", range(7, 9), range(3, 4)) == ([7, 3], {"expired": 3})
        with pytest.raises(InputError, match="another cluster"):
            resumed("here", "second", range(9))
        assert resumed("there", "first", range(6), range(3, 4))[0] == [0, 3]
        assert resumed("there", "second", range(9)) == ([0, 0], {"topic_remade": 1})
        assert ids(store) == ["1"]
