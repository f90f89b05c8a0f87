"""What a page makes of several workers' reports, and of a store that fails."""

import threading
import time
from types import SimpleNamespace

import pytest

from stream.services.indexer import lookout
from stream.services.indexer.reports import PartitionReport, Reports, progress_facts, setback_facts
from stream.services.indexer.sharing import page_indexes
from stream.services.indexer.status import NO_INDEXER, reported_status
from stream.services.indexer.topics import ALL_ROLES
from stream.settings import Settings
from stream.settings.web import WebSettings
from stream.store.interface import StoreUnavailableError
from tests.support import patience
from tests.support.kafka import wait_until

ADDRESS = "http://127.0.0.1:9200"
PLACES = [*((role, 0) for role in ALL_ROLES), ("scored", 1)]


def reported(places=PLACES, ago=0, lag=0, through=100.0):
    report = PartitionReport(time.time() - ago, lag, through)
    return progress_facts(dict.fromkeys(places, report), None)


def test_the_store_is_as_far_behind_as_its_slowest_partition():
    facts = Reports.of({}).facts_to_list(PLACES) | reported(PLACES[:-1], lag=2)
    assert reported_status(facts).not_ready() == "Reading the topics."

    facts |= reported(PLACES[-1:], lag=5, through=70.0)
    status = reported_status(facts)
    assert (status.not_ready(), status.lag) == (None, 13)
    assert status.read_through == dict.fromkeys(ALL_ROLES, 100) | {"scored": 70}

    # `scored` is made again with one partition, and `actions` is refused.
    facts |= Reports.of(facts).facts_to_list(PLACES[:3]) | progress_facts({}, "Ask for it.")
    status = reported_status(facts)
    assert (status.not_ready(), status.actions_refusal) == (None, "Ask for it.")
    assert status.read_through == {"scored": 100, "labeled": 100, "deleted": 100}


def test_a_workers_trouble_shows_only_while_its_partitions_are_not_read():
    def problem(*facts):
        return reported_status({k: v for each in facts for k, v in each.items()}).problem

    busy, stopped = setback_facts("Too busy."), setback_facts(None)
    stalled, abandoned = (reported() | reported(PLACES[-1:], ago) for ago in (20, 70))
    assert problem(reported(), busy) is problem(reported(), stopped) is problem(stalled) is None
    assert problem(stalled, busy) == problem(busy) == "Too busy."
    assert "no indexer is reading 1 of the 5" in problem(abandoned) == problem(stalled, stopped)
    assert problem() == problem(reported(ago=70)) == problem(reported(ago=20), stopped)
    assert problem() == NO_INDEXER


def test_a_page_says_what_is_wrong_with_the_store_and_recovers(monkeypatch):
    for limit in ("_PATIENCE_SECONDS", "_RECOVERY_SECONDS"):
        monkeypatch.setattr(lookout, limit, patience.SECONDS)
    monkeypatch.setattr(lookout, "_TROUBLE_FRESH_SECONDS", 0)
    store = SimpleNamespace(name=ADDRESS, facts=lambda: reported(ago=70), trouble=lambda: "Full.")
    watching = lookout.Lookout(Settings(web=WebSettings(store=ADDRESS)), store)
    assert wait_until(lambda: watching.indexing().problem and watching.trouble) == "Full."
    assert watching.indexing().problem.startswith("Full. New posts wait")
    store.facts = lambda: reported(ago=70) | setback_facts(None)
    wait_until(lambda: watching.indexing().problem == f"Full. {NO_INDEXER}")
    store.trouble = lambda: None
    wait_until(lambda: "can be used now" in watching.indexing().problem)

    thaw, asked = threading.Event(), []
    store.facts = lambda: (asked.append(1), thaw.wait(), reported())[-1]
    monkeypatch.setattr(lookout, "_PATIENCE_SECONDS", 0.2)
    wait_until(lambda: "stopped answering" in watching.indexing().problem and asked)
    with pytest.raises(StoreUnavailableError, match="stopped answering"):
        watching.facts()
    assert len(asked) == 1
    thaw.set()
    wait_until(lambda: watching.indexing().not_ready() is None)


def test_a_page_fills_only_a_file_unless_it_is_told_otherwise():
    for store, usual in (("posts.sqlite", True), (ADDRESS, False)):
        each = (WebSettings(store=store, index=index) for index in (None, True, False))
        assert [page_indexes(Settings(web=web)) for web in each] == [usual, True, False]
