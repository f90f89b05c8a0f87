"""The `actions` topic, which a deployment made for an earlier release may lack."""

from datetime import UTC, datetime

from prometheus_client import CollectorRegistry

from stream.kafka.topics import ensure_topics
from stream.services.indexer import actions, service
from stream.settings import Settings
from stream.store.handling import Actions, Mark
from tests.support.kafka import produce, wait_until
from tests.support.web import scored, store_at


def test_it_works_without_the_topic_and_reads_it_once_it_is_made(
    kafka_settings, topics, tmp_path, monkeypatch
):
    monkeypatch.setattr(actions, "_RETRY_SECONDS", 0.2)
    settings = Settings(kafka=kafka_settings.model_copy(update={"create_topics": False}))
    produce(kafka_settings, topics.scored, [scored(1)])
    with store_at(tmp_path / "posts.sqlite") as store:
        indexer, failures = service.Indexer(settings, store, CollectorRegistry(), "indexer"), []
        indexer.start(failures.append)
        try:
            wait_until(lambda: failures or not indexer.status.not_ready())
            assert store.get("1").handling is None
            assert "Have it created" in indexer.status.actions_refusal

            ensure_topics(kafka_settings, ["actions"])
            mark = Actions(marks={"1": Mark("handled", "Ann", datetime.now(UTC))})
            produce(kafka_settings, topics.actions, [("junk", b"{"), *mark.records().items()])
            wait_until(lambda: store.get("1").handling and not indexer.status.actions_refusal)
            assert store.get("1").handling.status == "handled"
            assert [(x.reason, x.role) for x in store.losses()] == [("unreadable", "actions")]
        finally:
            wait_until(indexer.stop)
    assert failures == []
