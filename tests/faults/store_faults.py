"""What can happen to a store on OpenSearch, and to its indexers."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.faults import store_proxy
from tests.faults.store_proxy import Hold, Request

_WATERMARK = "cluster.routing.allocation.disk.watermark"
_PAST_ANY_DISK = {"low": "1000tb", "high": "999tb", "flood_stage": "998tb"}


def none(rig):
    """No fault, on OpenSearch."""
    rig.have_parts(behind_proxies=False)
    _recover(rig)


def data_node_killed(rig):
    """`kill -9` of the node that is not the cluster manager."""
    rig.have_parts(behind_proxies=False)
    with _without_node(rig, 1):
        with ThreadPoolExecutor(1) as thread:
            told = thread.submit(rig.wait_for_words, "the others are doing its work")
            with rig.recovery():
                pass
            told.result()
        rig.audit()
    _wait_for_replicas(rig)


def manager_killed(rig):
    """`kill -9` of the cluster manager, and then its restart."""
    rig.have_parts(behind_proxies=False)
    with _without_node(rig, 0):
        rig.wait_for_words("no cluster manager")
    _recover(rig)
    _wait_for_replicas(rig)


def flood_stage(rig):
    """The disks past the flood stage, then freed."""
    indexers = rig.have_parts(behind_proxies=False)
    before = _pauses(indexers)
    _set_watermarks(rig, _PAST_ANY_DISK)
    try:
        rig.wait_for_words("disk is nearly full")
        assert _pauses(indexers) > before
        assert rig.shown().rows
    finally:
        _set_watermarks(rig, dict.fromkeys(_PAST_ANY_DISK))
    _recover(rig)


def requests_refused(rig):
    """429 for every request."""
    indexers = rig.have_parts(behind_proxies=True)
    before = _pauses(indexers)
    with _answering(rig, dict.fromkeys([*indexers, *rig.parts("web")], store_proxy.too_busy)):
        rig.wait_for_words("too busy")
    assert _pauses(indexers) > before
    _recover(rig)


def items_refused(rig):
    """429 for a third of the items of each bulk request, and then for every post."""
    indexers, chance = rig.have_parts(behind_proxies=True), random.Random(0)
    some = store_proxy.refusing_items(lambda index, name: chance.random() < 1 / 3)
    with _answering(rig, dict.fromkeys(indexers, some)):
        for _ in range(3):
            ticks = rig.load.ticks
            rig.wait(lambda ticks=ticks: rig.load.ticks > ticks + 20)
            rig.wait_for_commits()
    posts = store_proxy.refusing_items(lambda index, name: index.startswith("posts"))
    with _answering(rig, dict.fromkeys(indexers, posts)):
        rig.wait_for_words("too busy")
    _recover(rig)


def frozen(rig):
    """An indexer frozen past its session with an old label in hand, then thawed."""
    victim = _frozen_with_an_old_label(rig)
    shares = victim.log.count("Reading ")
    victim.process.send_signal(signal.SIGCONT)
    rig.wait(lambda: victim.log.count("Reading ") > shares)


def frozen_then_killed(rig):
    """The same, and `kill -9` after its next write."""
    victim = _frozen_with_an_old_label(rig)
    hold = Hold(Request.writes, is_reply=True)
    with _answering(rig, {victim: hold}):
        victim.process.send_signal(signal.SIGCONT)
        rig.wait(hold.caught.is_set)
        rig.release(victim).kill()
        hold.release()


def killed_after_its_cards(rig):
    """`kill -9` of one of two indexers, between a batch's cards and its posts."""
    indexers = rig.have_parts(behind_proxies=True)
    with _caught(rig, indexers, _new_post(rig), "cards") as (victim, post_id):
        assert rig.store.get(post_id) is None
        rig.release(victim).kill()
    _recover(rig)


def all_killed_before_offsets(rig):
    """`kill -9` of every indexer, one between its posts and its offsets; later, two new ones."""
    indexers = rig.have_parts(behind_proxies=True)
    with _caught(rig, indexers, _new_post(rig), "posts") as (_, post_id):
        assert rig.store.get(post_id)
        for indexer in indexers:
            rig.release(indexer).kill()
    rig.wait_for_words("no indexer is writing")
    with rig.recovery():
        rig.have_parts(behind_proxies=True)


def lose_a_post(rig):
    """Have the proxies say that a post was stored when it was not. Returns its id."""
    indexers, post = rig.have_parts(behind_proxies=True), _new_post(rig)
    lying = store_proxy.losing_items(lambda index, name: index != "cards" and name == post.key)
    with _answering(rig, dict.fromkeys(indexers, lying)):
        rig.send(post)
        rig.wait_for_commits()
    return post.key


def _frozen_with_an_old_label(rig):
    """It has settled on a post's first label, and the other has since stored the second."""
    indexers = rig.have_parts(behind_proxies=True)
    rig.send(post := _new_post(rig))
    rig.wait_for_commits()
    first, second = (rig.traffic.label(post.key, side) for side in ("negative", "positive"))
    with _caught(rig, indexers, first, "cards", is_reply=False) as (victim, _), rig.recovery():
        victim.process.send_signal(signal.SIGSTOP)
        rig.send(second)
    assert rig.store.get(post.key).correction.label == "positive"
    return victim


def _recover(rig):
    with rig.recovery():
        rig.wait(lambda: rig.problem() is None)


def _new_post(rig):
    with rig.load.paused():
        return rig.traffic.post(is_reserved=True)


@contextmanager
def _caught(rig, indexers, item, index, is_reply=True):
    """Send a record, and give the indexer whose write of it to that index is being held."""

    def is_wanted(request):
        return request.writes(index) and request.names(item.key)

    holds = {indexer: Hold(is_wanted, is_reply) for indexer in indexers}
    with _answering(rig, holds):
        rig.send(item)
        [victim] = rig.wait(lambda: [each for each in holds if holds[each].caught.is_set()])
    try:
        yield victim, item.key
    finally:
        holds[victim].release()


@contextmanager
def _answering(rig, answers):
    for part, answer in answers.items():
        rig.proxies[part].answer = answer
    try:
        yield
    finally:
        for part in answers:
            rig.proxies[part].answer = Request.forward


@contextmanager
def _without_node(rig, number):
    _wait_for_replicas(rig)
    rig.nodes.nodes[number].kill()
    try:
        yield
    finally:
        rig.nodes.nodes[number].start()


def _wait_for_replicas(rig):
    def is_whole():
        health = rig.nodes.call("GET", "/_cluster/health")
        has_copies = health["active_shards"] == 2 * health["active_primary_shards"]
        return health["status"] == "green" and has_copies

    rig.wait(is_whole)


def _set_watermarks(rig, free_space):
    settings = {f"{_WATERMARK}.{name}": value for name, value in free_space.items()}
    rig.nodes.call("PUT", "/_cluster/settings", {"transient": settings})


def _pauses(indexers):
    return sum(each.metric("web_feed_failures_total", reason="store") for each in indexers)
