"""Checks, whatever is being done to the rest, that indexers commit only what the store holds."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from kafka.errors import KafkaError

from stream.kafka.clients import new_admin
from stream.store.interface import StoreUnavailableError
from tests.support.web import store_at


class CommitWatch:
    """Each second it reads the group's offsets, and then looks for the posts and deletes below."""

    def __init__(self, rig, address):
        self._rig, self._checked, self._early = rig, Counter(), []
        self._closing, self._thread = threading.Event(), ThreadPoolExecutor(1)
        self._running = self._thread.submit(self._run, address)

    def early_commits(self):
        """The ids that were not there. It waits for all that was sent, so pause the load first."""

        def has_checked_all():
            if self._running.done():
                self._running.result()
            return all(self._checked[at] == end for at, end in self._rig.load.ends().items())

        self._rig.wait(has_checked_all)
        return self._early

    def close(self):
        self._closing.set()
        self._thread.shutdown()

    def _run(self, address):
        with store_at(address, "read") as store, closing(new_admin(self._rig.kafka)) as admin:
            while not self._closing.wait(1):
                with suppress(KafkaError, StoreUnavailableError):
                    self._check(store, self._rig.committed(admin))

    def _check(self, store, committed):
        sent, checked = self._rig.load.sent, self._checked
        items = [
            item for at, end in committed.items() for item in sent.get(at, [])[checked[at] : end]
        ]
        ids = [item.key for item in items]
        held, deleted = store.get_many(ids), store.deleted_among(ids)

        def is_missing(item):
            if item.key in deleted or item.role == "labeled":
                return False
            # A post that is received again leaves its day's index before it enters the next.
            is_there = item.key in held or item.key in self._rig.ledger.received_again
            return item.role == "deleted" or not is_there

        self._early += [item.key for item in items if is_missing(item)]
        self._checked |= Counter(committed)
