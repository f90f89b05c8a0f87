"""A writer of the OpenSearch store, interrupted through a proxy. long_run.py has real processes."""

import itertools
import random
import time
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from stream.services.indexer.records import add_record
from stream.store.interface import StoreUnavailableError, StoreUpdate
from stream.store.posts import SIDES, Period, PostQuery
from tests.faults import store_proxy
from tests.faults.store_ledger import BAR, Row, Shown, StoreLedger
from tests.faults.store_proxy import Proxy, Request
from tests.faults.store_sums import sum_everything, sum_settled
from tests.faults.store_traffic import StoreTraffic
from tests.support.opensearch_cluster import call
from tests.support.web import store_at


class Bench:
    """`store` is reached directly, and each `new_writer` through the proxy."""

    def __init__(self, node, address, running):
        self.node, self.name = node, address.rpartition("/")[2]
        self.proxy = running.enter_context(Proxy(node))
        self.store = running.enter_context(store_at(address))
        self.traffic, self.ledger, self._running = StoreTraffic(0), StoreLedger(), running
        self.ledger.open("In process")
        self.store.apply(self.batch(self.traffic.mixed(60)))
        sum_everything(self.store)

    def new_writer(self):
        return self._running.enter_context(store_at(f"{self.proxy.url}/{self.name}"))

    def batch(self, items):
        """They follow on from the store's offsets."""
        update, stored = StoreUpdate(), self.store.offsets()
        for item in items:
            self.ledger.expect(item.fate)
            fields = {"key": item.key.encode(), "value": item.value}
            add_record(update, item.role, SimpleNamespace(timestamp=time.time() * 1000, **fields))
            update.expected_offsets[item.role, 0] = before = stored.get((item.role, 0))
            update.offsets[item.role, 0] = update.offsets.get((item.role, 0), before or 0) + 1
        return update

    def shown(self):
        rows = [
            Row(post.id, at, post.brands[0].name, post.label, correction and correction.label)
            for page in self.store.scan(PostQuery())
            for post, at, correction, *_ in page
        ]
        start, end = self.traffic.start, self.traffic.end
        tallies = self.store.tallies(Period(start, end, BAR), PostQuery())
        brands = self.store.breakdown(Period(start, end, end - start), PostQuery(), "brand")
        return Shown(
            rows,
            {"summary": self.store.summary().posts},
            _by_side(zip(range(start, end, BAR), tallies, strict=True)),
            _by_side((brand, tally) for brand, (tally,) in brands.items()),
        )

    def check(self):
        """Before and after the hourly sums have taken in the latest changes."""
        self.ledger.check(self.shown())
        sum_everything(self.store)
        self.ledger.check(self.shown())


def _by_side(tallies):
    return Counter({(key, side): getattr(each, side) for key, each in tallies for side in SIDES})


@pytest.fixture
def bench(opensearch, new_http_address):
    with ExitStack() as running:
        yield Bench(opensearch, new_http_address(), running)


def _cut_off_after(count):
    """So many writes reach the node, and the last gets no reply. Reads change nothing."""
    numbers = itertools.count(1)

    def answer(request):
        if request.writes() and next(numbers) == count:
            request.forward()
            return store_proxy.timed_out(request)
        return request.forward()

    return answer


def test_a_writer_is_cut_off_after_each_write_and_then_refused_single_items(bench):
    for count in itertools.count(1):
        before, update = bench.store.offsets(), bench.batch(bench.traffic.mixed(60))
        bench.proxy.answer = _cut_off_after(count)
        with pytest.raises(StoreUnavailableError, match="504"):
            bench.new_writer().apply(update)
        if bench.store.offsets() != before:
            break  # That was the last write, so nobody will read these records again.
        bench.store.apply(update)
        bench.check()
    assert count >= 5, "its turn, the cards, an earlier day, the posts and the offsets"
    bench.check()

    refused, chance = set(), random.Random(0)

    def is_refused_once(index, name):
        if (index, name) in refused or chance.random() < 0.5:
            return False
        refused.add((index, name))
        return True

    bench.proxy.answer = store_proxy.refusing_items(is_refused_once)
    (writer := bench.new_writer()).apply(bench.batch(bench.traffic.mixed(60)))
    assert {"cards", "posts"} <= {index.partition("-")[0] for index, _ in refused}
    bench.check()

    # One item that is refused for good keeps the whole batch's offsets back.
    post = bench.traffic.post()
    before, update = bench.store.offsets(), bench.batch([*bench.traffic.mixed(20), post])
    bench.proxy.answer = store_proxy.refusing_items(
        lambda index, name: index.startswith("posts") and name == post.key
    )
    with pytest.raises(StoreUnavailableError, match="too busy"):
        writer.apply(update)
    assert bench.store.offsets() == before
    bench.proxy.answer = Request.forward
    writer.apply(update)
    bench.check()


def test_the_ledger_names_what_a_store_lost_kept_and_doubled(bench):
    traffic = bench.traffic
    labelled, deleted, doubled, lost = posts = [traffic.post(is_reserved=True) for _ in range(4)]
    bench.store.apply(bench.batch(posts[:3]))
    bench.check()

    bench.proxy.answer = store_proxy.losing_items(lambda index, _: index.startswith("posts"))
    unstored = [lost, traffic.label(labelled.key), traffic.delete(deleted.key)]
    bench.new_writer().apply(bench.batch(unstored))
    # A copy under the same serial is in the list, but not in the sums.
    search = {"query": {"ids": {"values": [doubled.key]}}}
    [hit] = call(bench.node, "POST", f"/{bench.name}-posts-*/_search", search)["hits"]["hits"]
    copy = hit["_source"] | {"key": hit["_source"]["key"] + 1000}
    call(bench.node, "PUT", f"/{hit['_index']}/_doc/copy?refresh=true", copy)

    wrong = bench.ledger.audit(bench.shown())
    assert sum(wrong.pop("bars").values()) == sum(wrong.pop("brands").values()) == 0
    assert wrong == {
        "lost": [lost.key],
        "listed twice": [doubled.key],
        "deleted or never sent": [deleted.key],
        "altered": [labelled.key],
        "totals": {"summary": 1},
    }
    with pytest.raises(AssertionError, match=lost.key):
        bench.check()


def test_an_old_label_does_not_outlast_a_writer_that_was_overtaken(bench):
    post = bench.traffic.post(is_reserved=True)
    bench.store.apply(bench.batch([post]))
    first = bench.batch([bench.traffic.label(post.key, "negative")])

    def overtake_and_cut_off(request):
        if request.writes("cards"):
            bench.store.apply(first)
            bench.store.apply(bench.batch([bench.traffic.label(post.key, "positive")]))
            bench.proxy.answer = store_proxy.refusing_items(lambda index, _: index == "state")
        return request.forward()

    bench.proxy.answer = overtake_and_cut_off
    with pytest.raises(StoreUnavailableError):
        bench.new_writer().apply(first)
    bench.check()


def test_a_write_that_lands_after_its_writer_gave_up_reaches_the_sums(bench):
    update, delayed = bench.batch([bench.traffic.post(is_reserved=True)]), []

    def delay_posts(request):
        if not request.writes("posts"):
            return request.forward()
        delayed.append(request)
        return store_proxy.timed_out(request)

    bench.proxy.answer = delay_posts
    with pytest.raises(StoreUnavailableError, match="504"):
        (writer := bench.new_writer()).apply(update)
    # Its next batch may have other records, since it is smaller.
    bench.proxy.answer = Request.forward
    writer.apply(bench.batch([bench.traffic.delete("another")]))
    sum_settled(bench.store)
    delayed[0].forward()
    writer.apply(update)
    bench.check()
