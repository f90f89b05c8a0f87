"""Incidents from start to end, and their messages. The topic is a dict, and time is a number."""

import time

import msgspec
import pytest
from prometheus_client import CollectorRegistry

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.inputs.live.health import Health
from stream.services.alerter.check import CONFIRM_SECONDS, Desk
from stream.services.alerter.courier import Courier
from stream.services.alerter.ledger import Ledger
from stream.services.alerter.sources import Connectors
from stream.services.alerter.watcher import Watcher
from stream.settings.kafka import KafkaSettings
from stream.watch.alerts import AlertRule, checked_alert
from stream.watch.brands import Brands
from stream.watch.in_force import BrandsInForce
from tests.support.incidents import TopicInMemory
from tests.support.talk import DAY, HOUR, post, talk, usual_days
from tests.support.web import NOON, add, store_at


class Alerts:
    def __init__(self, store):
        self.store, self.topic = store, TopicInMemory(KafkaSettings())
        self.rules, self.connectors, self.sent, self.errors = {}, Connectors(), [], {}
        self.restart()

    def restart(self):
        self.watcher, self.ledger = Watcher(self.store), Ledger(self.topic)
        self.courier = Courier(self.ledger, self._send, CollectorRegistry())

    def watch(self, *on, notify=("hook",), **more):
        self.rules["rule"] = AlertRule(on, notify, **more)

    def at(self, now):
        """The messages that go out then."""
        for second in (now, now + CONFIRM_SECONDS):
            brands, incidents = BrandsInForce({}, Brands()), self.topic.incidents()
            saved = dict.fromkeys(self.rules, NOON)
            desk = Desk(self.rules, saved, brands, incidents, self.topic.rows, self.connectors)
            outcome = self.watcher.check(desk, second)
            self.ledger.record([*outcome.new, *outcome.revised], outcome.notes, self.rules)
        return self.deliver(time.time())

    def deliver(self, now):
        self.sent = []
        for _ in range(2):
            self.courier.dispatch(self.rules, now)
            self.courier.wait(60)
        return sorted(self.sent)

    def _send(self, incident, stage, address, rule):
        if error := self.errors.get(address):
            raise error
        self.sent.append(stage if address == "hook" else f"{stage} to {address}")


@pytest.fixture
def alerts(tmp_path):
    with store_at(tmp_path / "posts.sqlite") as store:
        add(store, *usual_days(an_hour=30, source="x"))
        yield Alerts(store)


def surge(at):
    return talk(at, at + 300, 900, negative=1, text="they lost my bag", source="x")


def test_one_incident_is_one_message_and_one_all_clear(alerts):
    alerts.watch("negative", "volume", "theme")
    assert alerts.at(NOON) == []
    add(alerts.store, *surge(NOON))
    assert alerts.at(NOON + 300) == ["alert"]
    (incident,) = alerts.topic.incidents()
    assert incident.filter["brand"] == "Acme" and incident.filter["from"] == "2026-06-01T12:00:00Z"
    assert "lost my bag" in alerts.store.get(incident.post_ids[0]).post.text
    assert b"my bag" not in b"".join(alerts.topic.rows.values())

    alerts.restart()
    add(alerts.store, *surge(NOON + 1800))
    assert alerts.at(NOON + 1500) == alerts.at(NOON + 2100) == []
    assert alerts.at(NOON + 2 * HOUR) == []  # No posts at all are no proof of calm.
    add(alerts.store, *talk(NOON + 300, NOON + 3 * HOUR, 30, source="x"))
    assert alerts.at(NOON + 3 * HOUR) == ["clear"] and alerts.at(NOON + 3 * HOUR + 60) == []
    (incident,) = alerts.topic.incidents()
    assert (incident.end, incident.filter["to"]) == (NOON + 2100, "2026-06-01T12:35:00Z")
    assert incident.negative >= 150


def test_a_past_surge_is_told_once_and_only_if_its_posts_are_new(alerts):
    add(alerts.store, *surge(NOON - 8 * HOUR))
    alerts.at(NOON - 60)
    alerts.watch("negative")
    assert alerts.at(NOON) == []
    add(alerts.store, *surge(NOON - 3 * HOUR))
    assert alerts.at(NOON + 60) == ["alert"] and alerts.at(NOON + 120) == []
    (incident,) = alerts.topic.incidents()
    assert (incident.start, incident.end - incident.start) == (NOON - 3 * HOUR, 300)
    assert incident.is_late


def test_a_removed_rule_ends_its_incident_in_silence(alerts):
    alerts.watch("volume")
    add(alerts.store, *surge(NOON))
    assert alerts.at(NOON + 300) == ["alert"]
    alerts.watch("quiet")
    assert alerts.at(NOON + 400) == [] and alerts.topic.incidents()[0].end


def test_matches_are_batched_and_each_text_is_told_once(alerts):
    alerts.watch("query", "reach", query="lawsuit")
    old, imported = post(NOON - 60, text="lawsuit"), post(NOON + 1, text="lawsuit", mode="replay")
    add(alerts.store, old, imported)
    assert alerts.at(NOON + 10) == []
    first = post(NOON + 20, text="lawsuit", followers=90_000)
    add(alerts.store, first)
    assert alerts.at(NOON + 30) == ["alert"]
    assert [each.kind for each in alerts.topic.incidents()[0].findings] == ["query", "reach"]

    add(alerts.store, *talk(NOON + 40, NOON + 640, 3600, text="lawsuit"))
    alerts.restart()
    assert alerts.at(NOON + 700) == [] and alerts.at(NOON + 1000) == ["alert"]
    assert 600 <= alerts.topic.incidents()[0].posts <= 601
    assert alerts.at(NOON + 2 * HOUR) == []
    add(alerts.store, first | {"id": "copy", "received_at": "2026-06-01T15:00:00Z"})
    assert alerts.at(NOON + 4 * HOUR) == []


def test_a_source_goes_quiet_and_comes_back(alerts):
    alerts.watch("quiet")
    assert alerts.at(NOON + 20 * 60) == [] and alerts.at(NOON + 2 * HOUR) == ["alert"]
    assert alerts.topic.incidents()[0].findings[0].source == "x"
    assert alerts.at(NOON + 2 * DAY) == []
    add(alerts.store, post(NOON + 2 * DAY, source="x"))
    assert alerts.at(NOON + 2 * DAY + 60) == ["clear"]


def test_a_failing_connector_is_told_and_a_removed_one_is_not(alerts):
    alerts.watch("quiet")
    report = Health(kind="x", state="failed", problem="The token was refused.", at=time.time())
    alerts.connectors = Connectors.of({"x": report}, {}, time.time())
    assert alerts.at(NOON) == [] and alerts.at(NOON + 600) == ["alert"]
    assert alerts.topic.incidents()[0].findings[0].problem == "The token was refused."
    removed = msgspec.structs.replace(report, saved_at="2026-06-01T00:00:00Z")
    alerts.connectors = Connectors.of({"x": removed}, {}, time.time())
    assert alerts.at(NOON + 3 * HOUR) == [] and alerts.topic.incidents()[0].is_withdrawn


def test_each_address_is_retried_apart(alerts):
    alerts.watch("volume", notify=("hook", "down", "wrong", "gone"))
    alerts.errors = dict.fromkeys(["down", "gone"], ServiceError("503")) | {
        "wrong": InputError("No")
    }
    add(alerts.store, *surge(NOON))
    assert alerts.at(NOON + 300) == ["alert"]

    def states():
        return [(each.state, each.attempts) for each in alerts.topic.incidents()[0].deliveries]

    assert states() == [("sent", 1), ("retrying", 1), ("failed", 1), ("retrying", 1)]
    alerts.watch("volume", notify=("hook", "down", "wrong"))
    alerts.errors = {}
    alerts.restart()
    assert alerts.deliver(0) == [] and alerts.deliver(time.time() + 60) == ["alert to down"]
    alerts.topic.retry(alerts.topic.incidents()[0].id)
    assert alerts.deliver(time.time()) == ["alert to wrong"]
    assert states() == [("sent", 1), ("sent", 2), ("sent", 2), ("dropped", 1)]


@pytest.mark.parametrize(
    ("rule", "remedy"),
    [
        ({"on": []}, "Choose one or more"),
        ({"on": ["mood"]}, "Choose one or more"),
        ({"on": ["query"]}, "Give the words"),
        ({"on": ["query"], "query": "NOT bags"}, "rules posts out"),
        ({"on": ["volume"], "query": "bags"}, "counts only with"),
        ({"on": ["reach"], "reach": 0}, "reach"),
        ({"on": ["volume"], "notify": [" "]}, "An address has"),
    ],
)
def test_a_bad_rule_is_refused_with_a_remedy(rule, remedy):
    with pytest.raises(InputError, match=remedy):
        checked_alert(rule)
