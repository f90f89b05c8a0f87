"""The right that indexers need for a shared store, beyond those for SQLite."""

from prometheus_client import CollectorRegistry

from stream.kafka.topics import ensure_topics
from stream.services.indexer.service import Indexer
from stream.settings import Settings
from stream.settings.web import WebSettings
from stream.store import open_store
from stream.store.interface import ROLES
from stream.tools.doctor.rights import Right
from tests.support.kafka import committed, produce, wait_until
from tests.support.web import scored


def test_an_indexer_names_the_group_that_it_needs(cluster, new_http_address):
    kafka = cluster.settings()
    owner, group = cluster.as_owner(kafka), f"{kafka.prefix}.indexer"
    produce(owner, ensure_topics(owner).scored, [scored(1)])
    cluster.allow([Right("topic", kafka.topic_names()[role], "Read") for role in ROLES])
    settings = Settings(kafka=kafka, web=WebSettings(store=new_http_address()))

    def failures_until(condition):
        indexer, failures = Indexer(settings, store, CollectorRegistry(), "indexer"), []
        indexer.start(failures.append)
        try:
            wait_until(lambda: failures or condition())
        finally:
            wait_until(indexer.stop)
        return failures

    with open_store(settings, "write") as store:
        (refusal,) = failures_until(lambda: store.get("1"))
        assert f"Read on group {group}" in str(refusal)
        cluster.allow([Right("group", group, "Read")])
        assert failures_until(lambda: store.get("1") and committed(owner, "indexer")) == []
