"""Indexers and a page on two OpenSearch nodes of their own, under load."""

import json
import time
import zlib
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from urllib.parse import urlencode

from kafka import TopicPartition

from stream.kafka.topics import ensure_topics
from stream.store.posts import SIDES, epoch_seconds
from tests.faults.commit_watch import CommitWatch
from tests.faults.load import Load
from tests.faults.parts import Parts
from tests.faults.store_ledger import Row, Shown, StoreLedger
from tests.faults.store_proxy import Proxy
from tests.faults.store_sums import sum_everything
from tests.faults.store_traffic import StoreTraffic
from tests.support.kafka import http_get
from tests.support.web import iso, store_at

_NAME = "faults"
# Long enough for indexers to try again several times.
_LASTS_SECONDS = 15


class StoreLoad(Load):
    """`sent` has each partition's records, by offset."""

    def __init__(self, *arguments):
        self.sent = defaultdict(list)
        super().__init__(*arguments)

    def _place(self, item, number):
        partitions = self._settings.partitions if item.role == "scored" else 1
        topic = getattr(self._topics, item.role)
        place = TopicPartition(topic, zlib.crc32(item.key.encode()) % partitions)
        self.sent[place].append(item)
        return place


class StoreRig(Parts):
    """The load goes straight to the topics that indexers read, so every verdict is known."""

    # A record may wait for two batches, each of a dozen requests to nodes that share the cores.
    caught_up_seconds = 8

    def __init__(self, folder, bootstrap, nodes, *, seed, rate):
        env = {"POLARITY_SCORER__EFFORT": "fast"}
        super().__init__(folder, bootstrap, StoreLedger(), "indexer", env)
        self.nodes, self.traffic, self.proxies = nodes, StoreTraffic(seed), {}
        self._open = ExitStack()
        self.store = self._open.enter_context(store_at(f"{nodes.address}/{_NAME}"))
        ensure_topics(self.kafka)
        self.ledger.open("Starting")
        self.load = StoreLoad(self.kafka, self.ledger, self.traffic, rate)
        self.watch = self._open.enter_context(
            closing(CommitWatch(self, f"{nodes.address}/{_NAME}"))
        )

    def close(self):
        super().close()
        self._open.close()

    def inflict(self, fault):
        super().inflict(fault)
        self.wait(lambda: self.problem() is None)
        self.audit()
        self.check_logs()

    def have_parts(self, behind_proxies):
        """Two indexers at work, and a page. Each reaches both nodes, or has a proxy of its own."""
        started = len(self.started)
        if any((part in self.proxies) != behind_proxies for part in self._running):
            self.stop_all()
        for role, count in (("indexer", 2), ("web", 1)):
            for _ in range(count - len(self.parts(role))):
                self._start_on_store(role, behind_proxies)
        if len(self.started) > started:
            self.wait(lambda: all(part.is_ready() for part in self._running))
            self.wait(self._both_have_partitions)
            self.catch_up()
        self.wait(lambda: self.problem() is None)
        return self.parts("indexer")

    def send(self, item):
        """In its turn among the steady ones, so that its offset is known."""
        with self.load.paused():
            self.load.send([item])

    def problem(self):
        """What the page says is wrong, or None."""
        status, text = http_get(self._page.port, "/api/status")
        assert status in (200, 503), text
        answer = json.loads(text)
        return (answer["problem"] or answer["warning"]) if status == 200 else answer["details"]

    def wait_for_words(self, *choices):
        """Until the page says one of these, and for a while in which it must not fall silent."""
        started, said = time.monotonic(), set()

        def says_so():
            if (problem := self.problem()) and problem not in said:
                said.add(problem)
                print(f"  after {time.monotonic() - started:.0f} s the page says: {problem}")
            return next((words for words in choices if words in (problem or "")), None)

        words = self.wait(says_so)
        self.account.note = f'"{words}" after {time.monotonic() - started:.0f} s'
        until = time.monotonic() + _LASTS_SECONDS
        while time.monotonic() < until:
            assert self.problem(), f'The page stopped saying "{words}"'
            time.sleep(0.5)

    def audit(self):
        """Before and after the hourly sums have taken in every post."""
        began = time.time()
        with self.load.paused():
            self.wait_for_commits()
            self.wait(self._has_stored_all)
            self.ledger.check(self.shown())
            sum_everything(self.store, began)
            self.ledger.check(self.shown())
            assert self.watch.early_commits() == []
        assert self._ask_page("status")["losses"] == []

    def shown(self):
        period = {"from": iso(self.traffic.start), "to": iso(self.traffic.end)}
        pages = [self._ask_page("posts", limit=500, **period)]
        while cursor := pages[-1]["next"]:
            pages.append(self._ask_page("posts", limit=500, before=cursor, **period))
        overview = self._ask_page("overview", **period)
        totals = {
            "status": self._ask_page("status")["posts"],
            "list": pages[0]["total"],
            "overview": overview["current"]["posts"],
        }
        return Shown(
            [_row(post) for page in pages for post in page["posts"]],
            totals,
            _by_side((int(epoch_seconds(bar["from"])), bar) for bar in overview["bars"]),
            _by_side((brand["name"], brand["current"]) for brand in overview["brands"]),
        )

    @property
    def _page(self):
        [page] = self.parts("web")
        return page

    def _ask_page(self, route, **query):
        status, text = http_get(self._page.port, f"/api/{route}?{urlencode(query)}")
        assert status == 200, text
        return json.loads(text)

    def _start_on_store(self, role, behind_proxy):
        if behind_proxy:
            node = self.nodes.nodes[len(self.started) % len(self.nodes.nodes)]
            proxy = self._open.enter_context(Proxy(node.address))
            self.proxies[self.start(role, "--store", f"{proxy.url}/{_NAME}")] = proxy
        else:
            self.start(role, "--store", f"{self.nodes.address}/{_NAME}")

    def _both_have_partitions(self):
        group = self.ask(lambda admin: admin.describe_groups([self._group]))[self._group]
        return len(group["members"]) == 2 and group["group_state"] == "Stable"

    def _has_stored_all(self):
        """The store's offsets go back after a late write, and the group's follow only later."""
        stored = self.store.offsets()
        return all(
            stored.get((items[0].role, place.partition)) == len(items)
            for place, items in self.load.sent.items()
        )


def _row(post):
    [brand], correction = post["brands"], post["correction"]
    second = int(epoch_seconds(post["time"]))
    return Row(post["id"], second, brand["name"], post["label"], correction and correction["label"])


def _by_side(figures):
    return Counter({(key, side): each[side] for key, each in figures for side in SIDES})
