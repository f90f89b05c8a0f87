"""A writer of the OpenSearch store, interrupted through a proxy. long_run.py has real processes."""

import itertools
import random
from contextlib import ExitStack

import pytest

from stream.store.interface import StoreUnavailableError
from tests.faults import store_proxy
from tests.faults.store_bench import Bench
from tests.faults.store_proxy import Request
from tests.faults.store_sums import sum_settled
from tests.support.opensearch_cluster import call


@pytest.fixture(scope="module")
def bench(opensearch):
    """Making indices is slow, so the tests that leave the store in order share one."""
    with ExitStack() as running:
        yield Bench(opensearch, running)


@pytest.fixture
def own_bench(opensearch):
    with ExitStack() as running:
        yield Bench(opensearch, running)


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


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_an_old_label_does_not_outlast_a_writer_that_was_overtaken(bench, is_withdrawn):
    traffic = bench.traffic
    bench.store.apply(bench.batch([post := traffic.post(is_reserved=True)]))
    old = traffic.label(post.key, "negative")
    new = traffic.withdrawal(post.key) if is_withdrawn else traffic.label(post.key, "positive")
    first = bench.batch([old])

    def overtake_and_cut_off(request):
        if request.writes("cards"):
            bench.store.apply(bench.batch([old, new]))
            bench.proxy.answer = store_proxy.refusing_items(lambda index, _: index == "state")
        return request.forward()

    bench.proxy.answer = overtake_and_cut_off
    with pytest.raises(StoreUnavailableError, match="taken over"):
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


def test_a_writer_reads_again_if_a_late_one_began_meanwhile(bench):
    post = bench.traffic.post(is_reserved=True)
    bench.store.apply(bench.batch([post]))
    labels = [bench.traffic.label(post.key, side) for side in ("negative", "positive")]
    before, first, both = bench.store.offsets(), bench.batch(labels[:1]), bench.batch(labels)

    def let_the_late_one_write(request):
        if request.writes("posts"):
            bench.proxy.answer = _cut_off_after(2)
            with pytest.raises(StoreUnavailableError, match="504"):
                bench.new_writer().apply(first)
        return request.forward()

    bench.proxy.answer = let_the_late_one_write
    bench.new_writer().apply(both)
    assert bench.store.offsets() == before
    bench.store.apply(both)
    bench.check()


def test_the_ledger_names_what_a_store_lost_kept_and_doubled(own_bench):
    bench, traffic = own_bench, own_bench.traffic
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
