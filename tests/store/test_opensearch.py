"""What is particular to the OpenSearch store."""

import itertools
import json
import time
from contextlib import suppress
from pathlib import Path

import pytest

from ensemble.errors import InputError
from stream.store.interface import StoreUnavailableError, UnreadableStoreError
from stream.store.posts import DAY, Correction, LabelRecord, Period, PostQuery, text_digest
from stream.watch.query import QueryError
from tests.store.test_dumps import check_filled
from tests.support.opensearch_cluster import call
from tests.support.web import NOON, add, ids, iso, label, scored, store_at

FIXTURE = Path(__file__).parents[1] / "fixtures" / "opensearch-store-v1.json"
EVERYTHING = PostQuery()
TWO_DAYS = Period(NOON - DAY, NOON + DAY, 2 * DAY)


@pytest.fixture
def address(new_http_address):
    return new_http_address()


@pytest.fixture
def requests(opensearch, monkeypatch):
    """The paths asked for. Once there are `most`, the process is as good as dead."""
    from stream.store.opensearch.connection import Connection

    class Requests(list):
        most = None

    def request(connection, method, path, *arguments, **parameters):
        if len(made) == made.most:
            raise StoreUnavailableError("Cut off.")
        made.append(path)
        return send(connection, method, path, *arguments, **parameters)

    made, send = Requests(), Connection.request
    monkeypatch.setattr(Connection, "request", request)
    return made


def days_in(address):
    return len(call(address, "GET", "-posts-*/_alias"))


def imported(numbers, ago):
    fields = {"mode": "replay", "created_at": iso(NOON), "brands": {"Acme": "negative"}}
    return [scored(number, ago=ago, **fields) for number in numbers]


def test_a_store_of_format_1_still_opens(address, opensearch):
    name = address.rpartition("/")[2]
    for index, saved in json.loads(FIXTURE.read_text()).items():
        made = {"mappings": saved["mappings"], "aliases": {f"{name}-to-{index}": {}}}
        call(opensearch, "PUT", f"/{name}-{index}", made)
        for document_id, source in saved["documents"].items():
            call(opensearch, "PUT", f"/{name}-{index}/_doc/{document_id}?refresh", source)
    with store_at(address) as store:
        check_filled(store)


def test_the_overview_reads_only_the_posts_that_changed_since_they_were_summed(
    address, requests, monkeypatch
):
    with store_at(address) as store:
        add(store, *(scored(n, at=NOON + n * 3600, brands={"Acme": "neutral"}) for n in range(3)))
        store.maintain()
        requests.clear()
        assert store.breakdown(TWO_DAYS, EVERYTHING, "brand")["Acme"][0][:3] == (0, 3, 0)
        assert not [path for path in requests if path.endswith("_search")]

        label(store, "1", "fine")
        add(store, scored(3, at=NOON, brands={"Acme": "positive"}))
        # Behind the store's back, to show that this post is not read.
        posts = f"-posts-{iso(NOON)[:10].replace('-', '.')}"
        call(address, "DELETE", f"{posts}/_doc/2?refresh")
        assert store.breakdown(TWO_DAYS, EVERYTHING, "brand")["Acme"][0][:3] == (1, 2, 1)
    # What the sums missed is found when they are checked.
    monkeypatch.setattr("stream.store.opensearch.hourly._CHECK_EVERY", 0)
    with store_at(address) as store:
        call(address, "DELETE", f"{posts}/_doc/3?refresh")
        add(store, scored(4, at=NOON + 2 * 3600))
        store.maintain()
        assert store.breakdown(TWO_DAYS, EVERYTHING, "brand")["Acme"][0][:3] == (1, 1, 0)


def test_a_retirement_that_is_cut_off_again_and_again_counts_each_post_once(address, requests):
    with store_at(address) as store:
        add(store, *imported(range(6), ago=3 * DAY))
        store.maintain()
    coming_again = iter(range(3))
    with store_at(address, retention_days=2) as store:
        for most in itertools.count(1, 3):
            requests.most = len(requests) + most
            with suppress(StoreUnavailableError):
                store.maintain()
                break
            requests.most = None
            [tally], summary = store.tallies(TWO_DAYS, PostQuery(brand="Acme")), store.summary()
            assert tally.posts in (0, 6)
            if summary.totals and (number := next(coming_again, None)) is not None:
                add(store, *imported([number], ago=0))
        requests.most = None
        assert (ids(store), days_in(address)) == (["2", "1", "0"], 1)
        assert store.tallies(TWO_DAYS, PostQuery(brand="Acme"))[0].posts == 6
        add(store, *imported(range(6), ago=0))
        assert (store.tallies(TWO_DAYS, EVERYTHING)[0].posts, store.summary().totals) == (6, None)


def test_retention_waits_for_an_export(address):
    with store_at(address) as store:
        add(store, scored(1, at=time.time() // DAY * DAY - DAY - 1))
        with store.snapshot(EVERYTHING) as snapshot, store_at(address, retention_days=1) as short:
            short.maintain()
            assert [len(page.posts) for page in snapshot.pages()] == [1]
    with store_at(address, retention_days=1) as short:
        short.maintain()
    assert days_in(address) == 0


def test_a_prefix_of_too_many_words_is_refused_only_in_a_phrase(address):
    with store_at(address) as store:
        add(store, scored(1, "late " + " ".join(f"ab{number}" for number in range(1100))))
        assert ids(store, search="ab*") == ids(store, search='"late ab0"*') == ["1"]
        with pytest.raises(QueryError, match="more letters"):
            ids(store, search="late NEAR/2 ab*")


def test_a_newer_store_and_one_without_its_state_are_refused_and_kept(address):
    with store_at(address) as store:
        add(store, scored(1))
    call(address, "POST", "-state/_update/head", {"doc": {"format": 99}})
    with pytest.raises(UnreadableStoreError, match="later release"):
        store_at(address)
    call(address, "DELETE", "-state")
    with pytest.raises(UnreadableStoreError, match="lost its state"):
        store_at(address)
    with pytest.raises(InputError, match="cannot be set aside"):
        store_at(address, "replace")
    assert days_in(address) == 1


def test_a_rebuild_that_is_cut_off_leaves_all_of_the_store_or_none(address, requests):
    with store_at(address) as store:
        add(store, scored(1))
    for allowed in itertools.count(1):
        requests.most = len(requests) + allowed
        with suppress(StoreUnavailableError):
            store_at(address, "rebuild").close()
        requests.most = None
        with store_at(address) as store:
            if ids(store) != ["1"]:
                break
    assert allowed > 1 and days_in(address) == 0


def test_a_worker_that_lost_its_partition_cannot_put_back_an_older_label(address, monkeypatch):
    from stream.store.opensearch.documents import Documents

    def relabel(store, name, offset):
        record = LabelRecord(Correction(name), NOON, text_digest("fine"))
        place = "labeled", 0
        add(
            store,
            corrections={"1": record},
            offsets={place: offset},
            expected_offsets={place: None},
        )

    def frozen_before_its_write(documents, wanted, *others):
        if ("cards", "1") in wanted:
            monkeypatch.undo()
            relabel(successor, "positive", 2)
        return write(documents, wanted, *others)

    with store_at(address) as frozen, store_at(address) as successor:
        add(frozen, scored(1))
        write = Documents._write
        monkeypatch.setattr(Documents, "_write", frozen_before_its_write)
        for _ in ("in mid-batch", "before it"):
            with pytest.raises(StoreUnavailableError, match="taken over"):
                relabel(frozen, "negative", 1)
        assert (frozen.get("1").correction.label, frozen.offsets()) == (
            "positive",
            {("labeled", 0): 2},
        )


def test_a_busy_hour_is_charted_by_the_minute_without_reading_its_posts(address, monkeypatch):
    monkeypatch.setattr("stream.store.opensearch.hourly._STEPS_OF_BUSY_HOURS", {3: 10})

    def posts_by_minute(start=NOON):
        found = store.breakdown(Period(start, start + 180, 60), EVERYTHING, "brand")
        return [each.posts for each in found["Acme"]]

    with store_at(address) as store:
        add(store, *(scored(n, at=NOON + 45 * n, brands={"Acme": "neutral"}) for n in range(4)))
        store.maintain()
        add(store, scored(4, at=NOON + 179, brands={"Acme": "neutral"}))
        call(address, "DELETE", f"-posts-{iso(NOON)[:10].replace('-', '.')}/_doc/2?refresh")
        assert posts_by_minute() == [2, 1, 2]
        assert posts_by_minute(NOON + 1) == [1, 0, 2]
