"""When the running alerter checks its rules. The topics are dicts, and time is a number."""

import time
from types import SimpleNamespace

from prometheus_client import CollectorRegistry

from stream.inputs.live.health import HealthTopic
from stream.services.alerter import service
from stream.services.indexer.status import IndexerStatus
from stream.services.indexer.topics import ALL_ROLES
from stream.settings import load_settings
from stream.watch.in_force import BrandFollower
from stream.watch.topic import WatchTopic, encode_entry
from tests.support.incidents import TopicInMemory
from tests.support.talk import post
from tests.support.web import add, store_at


def test_a_post_from_a_clock_that_is_ahead_is_told_within_seconds(tmp_path, monkeypatch):
    settings = load_settings()
    watch, incidents = WatchTopic(settings.kafka), TopicInMemory(settings.kafka)
    watch.rows = {"alert/Recalls": encode_entry({"on": ["query"], "query": "recall"}, "ann")}
    brands, health = BrandFollower(settings.brands, watch), HealthTopic(settings.kafka)
    start = int(time.time())
    with store_at(tmp_path / "posts.sqlite") as store:
        indexer = IndexerStatus(read_through=dict.fromkeys(ALL_ROLES, start))
        add(store, post(start + 5, text="a recall"), facts=indexer.as_facts())
        alerter = service.Alerter(settings, store, brands, health, incidents, CollectorRegistry())
        alerter.is_active, alerter._clock = lambda: True, lambda: 0
        for second in range(start, start + 12):
            monkeypatch.setattr(service, "time", SimpleNamespace(time=lambda now=second: now))
            alerter._check_if_due(*alerter._rules())
    assert [each.rule for each in incidents.incidents()] == ["Recalls"]
