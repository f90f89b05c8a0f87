"""A store on the tests' node, writers behind a proxy, and a ledger, all in one process."""

import time
import uuid
from collections import Counter
from types import SimpleNamespace

from stream.services.indexer.records import add_record
from stream.store.interface import StoreUpdate
from stream.store.posts import SIDES, Period, PostQuery
from tests.faults.store_ledger import BAR, Row, Shown, StoreLedger
from tests.faults.store_proxy import Proxy
from tests.faults.store_sums import sum_everything
from tests.faults.store_traffic import StoreTraffic
from tests.support.opensearch_cluster import call
from tests.support.web import store_at


class Bench:
    """`store` is reached directly, and each `new_writer` through the proxy."""

    def __init__(self, node, running):
        self.node, self.name = node, f"t{uuid.uuid4().hex[:10]}"
        running.callback(call, node, "DELETE", f"/{self.name}-*")
        self.proxy = running.enter_context(Proxy(node))
        self.store = running.enter_context(store_at(f"{node}/{self.name}"))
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
