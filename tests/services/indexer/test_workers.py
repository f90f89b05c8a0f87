"""Several indexers on one OpenSearch store, as threads of this process."""

import threading
import time
from contextlib import ExitStack

import pytest
from prometheus_client import CollectorRegistry

from ensemble.errors import InputError
from stream.kafka import group
from stream.kafka.topics import ensure_topics
from stream.services.indexer import feed, service
from stream.services.indexer.history import follower
from stream.services.indexer.history.observing import Observer
from stream.services.indexer.rebuild import open_to_index
from stream.services.indexer.status import reported_status
from stream.services.indexer.topics import is_about_topics
from stream.settings import Settings
from stream.settings.web import WebSettings
from stream.store import open_store
from stream.store.interface import StoreUnavailableError
from tests.support import patience
from tests.support.kafka import committed, create_topic, delete_topic, produce, wait_until
from tests.support.web import expire, ids, scored


class Worker:
    """An indexer with its own connection. `before_write` sees each update that has offsets."""

    def __init__(self, settings, failures, rebuild=None):
        self.store, self.registry = open_to_index(settings, rebuild), CollectorRegistry()
        self.before_write, self.maintained = lambda update: None, 0
        apply, maintain = self.store.apply, self.store.maintain

        def watched_apply(update):
            if update.offsets:
                self.before_write(update)
            return apply(update)

        def counted_maintain():
            self.maintained += 1
            maintain()

        self.store.apply, self.store.maintain = watched_apply, counted_maintain
        observer = Observer(settings, None, None, None)
        self.indexer = service.Indexer(settings, self.store, self.registry, "indexer", observer)
        self.indexer.start(failures.append)

    @property
    def held(self):
        """None in a rebalance."""
        return self.indexer._share._member.held()

    def stop(self):
        wait_until(self.indexer.stop)


class Team:
    """The workers, and a reader of their store. History only notes whose it is."""

    def __init__(self, settings, running):
        self.settings, self.kafka, self.names = (
            settings,
            settings.kafka,
            settings.kafka.topic_names(),
        )
        self.workers, self.failures, self.keeping_history = [], [], []
        self._running, self._started = running, []
        self.store = running.enter_context(open_store(settings, "write"))

    def grow(self, count, rebuild=None):
        for _ in range(count):
            worker = Worker(self.settings, self.failures, rebuild)
            self._running.callback(worker.store.close)
            self._running.callback(worker.stop)
            self.workers.append(worker)
            self._started.append(worker)
        self.wait(self._has_settled)

    def _has_settled(self):
        shares = [worker.held for worker in self.workers]
        if None in shares or any(worker.indexer.status.not_ready() for worker in self.workers):
            return False
        return sum(map(len, shares)) == len(frozenset().union(*shares)) == 6

    def owner(self, role, partition):
        def sole_owner():
            found = [x for x in self.workers if (self.names[role], partition) in (x.held or ())]
            return len(found) == 1 and found[0]

        return wait_until(sole_owner)

    def send(self, role, values, partition=0):
        produce(self.kafka, self.names[role], values, partition=partition)

    def wait(self, condition):
        wait_until(lambda: self.failures or condition())
        assert self.failures == []

    def catch_up(self):
        since = time.time()

        def has_caught_up():
            status = reported_status(self.store.facts())
            return not status.not_ready() and min(status.read_through.values()) > since

        self.wait(has_caught_up)

    def losses(self):
        """As the store has them, once it is known that the workers' metrics agree."""
        stored = {each.reason: each.records for each in self.store.losses()}
        for reason, records in stored.items():
            counts = (
                each.registry.get_sample_value("polarity_losses_total", {"reason": reason})
                for each in self._started
            )
            assert sum(counts) == records
        return stored


@pytest.fixture
def team(kafka_settings, new_http_address, monkeypatch):
    names = kafka_settings.topic_names()
    for role, partitions in {"scored": 2, "deleted": 2, "labeled": 1, "actions": 1}.items():
        create_topic(kafka_settings, names[role], partitions)
    ensure_topics(kafka_settings)
    # Workers leave the group by themselves here, and a slow one must not be taken for dead.
    monkeypatch.setattr(group, "_SESSION_SECONDS", patience.SECONDS)
    monkeypatch.setattr(feed, "_CHECK_SECONDS", 0.2)
    monkeypatch.setattr(feed, "_IDLE_REPORT_SECONDS", 0.3)
    monkeypatch.setattr(feed, "_RETRY_SECONDS", 0.2)
    monkeypatch.setattr(feed, "_MOST_DOUBLINGS", 0)

    class NotingUpkeep:
        def __init__(self, store, *others):
            self.close = lambda: made.keeping_history.remove(store)
            made.keeping_history.append(store)

    monkeypatch.setattr(follower, "Upkeep", NotingUpkeep)
    monkeypatch.setattr(Observer, "look", lambda self: None)
    with ExitStack() as running:
        web = WebSettings(store=new_http_address())
        made = Team(Settings(kafka=kafka_settings, web=web), running)
        yield made
    assert made.failures == []


def labelled(post_id, name):
    return {"id": post_id, "text": "fine", "label": name}


def test_workers_share_the_partitions_and_one_takes_over_from_another(team):
    team.send("deleted", [("early", b"{}")], partition=1)
    team.send("scored", [scored("early"), scored("late"), scored(0), b"junk"], partition=0)
    team.send("scored", [scored(1), scored(2)], partition=1)
    team.grow(3)
    team.wait(lambda: sorted(len(each.held or ()) for each in team.workers) == [0, 2, 4])
    leader = team.owner("scored", 0)
    team.send("deleted", [("late", b"{}")], partition=1)
    team.catch_up()
    assert sorted(ids(team.store)) == ["0", "1", "2"]
    team.wait(lambda: committed(team.kafka, "indexer") == 8)
    team.wait(lambda: team.keeping_history == [leader.store])
    before = [each.maintained for each in team.workers]
    team.wait(lambda: leader.maintained > before[team.workers.index(leader)] + 1)
    assert [x for x, n in zip(team.workers, before, strict=True) if x.maintained > n] == [leader]
    with pytest.raises(InputError, match=r"rebuild the store while 3 indexer\(s\) are running"):
        open_to_index(team.settings, lambda warning: None)

    facts = team.store.facts().keys()
    leader.stop()
    team.workers.remove(leader)
    team.send("scored", [scored(3)], partition=0)
    team.catch_up()
    assert sorted(ids(team.store)) == ["0", "1", "2", "3"]
    team.wait(lambda: team.keeping_history == [team.owner("scored", 0).store])
    assert team.losses() == {"unreadable": 1}
    assert team.store.facts().keys() == facts | {"indexer problem"}
    assert all(map(is_about_topics, team.store.facts()))


def test_a_late_write_by_the_last_owner_is_undone_and_no_loss_counts_twice(team):
    team.send("scored", [scored(1)])
    team.grow(1)
    (frozen,), has_frozen, thaw = team.workers, threading.Event(), threading.Event()
    frozen.before_write = lambda update: (has_frozen.set(), thaw.wait(240))
    team.send("labeled", [("junk", b"{"), labelled("1", "negative")])
    assert has_frozen.wait(60)
    team.workers.remove(frozen)
    frozen.indexer.stop()  # It leaves the group, with its batch still in hand.

    team.send("labeled", [("more junk", b"{"), labelled("1", "positive")])
    team.grow(1)
    assert team.store.get("1").correction.label == "positive"
    thaw.set()
    frozen.stop()
    assert frozen.indexer.status.problem is None
    team.catch_up()
    team.wait(lambda: team.store.offsets()["labeled", 0] == 4)
    assert team.store.get("1").correction.label == "positive"
    assert team.losses() == {"unreadable": 2}


def test_a_store_outage_commits_nothing_and_what_kafka_loses_is_counted_once(team, monkeypatch):
    team.grow(2)
    team.wait(lambda: all(each.held for each in team.workers))
    shares = [each.held for each in team.workers]

    def refuse(*update):
        raise StoreUnavailableError("Too many requests.")

    for worker in team.workers:
        worker.before_write = refuse
    for partition in (0, 1):
        team.send("scored", [scored(f"{partition}-{n}") for n in range(3)], partition)
    team.wait(lambda: all(each.indexer.status.problem for each in team.workers))
    expire(team.kafka, team.names["scored"], {1: 2})
    assert (committed(team.kafka, "indexer"), ids(team.store)) == (0, [])
    for worker in team.workers:
        worker.before_write = lambda update: None
    team.catch_up()
    assert sorted(ids(team.store)) == ["0-0", "0-1", "0-2", "1-2"]
    assert [each.held for each in team.workers] == shares

    delete_topic(team.kafka, team.names["deleted"])
    ensure_topics(team.kafka)
    team.wait(lambda: len(team.store.losses()) == 2)
    team.catch_up()
    assert team.losses() == {"expired": 2, "topic_remade": 1}

    # One that cannot reach the store at all must not keep its partitions from the other.
    monkeypatch.setattr(feed, "_CUT_OFF_SECONDS", 0)
    cut_off = team.owner("scored", 0)
    cut_off.store.facts = refuse
    team.wait(lambda: cut_off.held is None)
    team.send("scored", [scored("taken over")])
    team.wait(lambda: team.store.get("taken over"))
