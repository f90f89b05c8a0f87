"""Writes to `raw` at a steady rate, whatever is being done to the rest."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from kafka import TopicPartition

from stream.kafka.clients import BlockingWriter
from stream.kafka.topics import Topics

_TICK_SECONDS = 0.05
_MOST_A_TICK = 2000


class Load:
    """Nothing is sent twice, so a partition's count of confirmed records is also its end offset."""

    def __init__(self, settings, ledger, traffic, rate):
        self._confirmed = Counter()
        self.ticks = 0
        self._settings, self._ledger = settings, ledger
        self._topics = Topics.named_by(settings)
        self._counting = threading.Lock()
        self._writing = threading.Lock()
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        self._running = self._thread.submit(self._run, traffic, rate)

    def send(self, items, **options):
        """Write these beside the steady load, and return once they are confirmed."""
        with BlockingWriter(self._settings, **options) as writer:
            self._write(writer, items)

    @contextmanager
    def paused(self):
        with self._writing:
            yield

    def ends(self):
        with self._counting:
            return dict(self._confirmed)

    def check(self):
        if self._running.done():
            self._running.result()

    def stop(self):
        self._stopping.set()
        self._thread.shutdown()

    def _run(self, traffic, rate):
        started, sent = time.monotonic(), 0
        with BlockingWriter(self._settings) as writer:
            while not self._stopping.wait(_TICK_SECONDS):
                # What was due during an outage follows it, as a real source's backlog would.
                due = min(_MOST_A_TICK, int((time.monotonic() - started) * rate) - sent)
                with self._writing:
                    self._write(writer, traffic.mixed(due))
                sent += due
                self.ticks += 1

    def _write(self, writer, items):
        counts = Counter()
        for number, item in enumerate(items):
            place = self._place(item, number)
            self._ledger.expect(item.fate)
            writer.send(place.topic, item.key.encode(), item.value, partition=place.partition)
            counts[place] += 1
        writer.flush()
        with self._counting:
            self._confirmed.update(counts)

    def _place(self, item, number):
        return TopicPartition(self._topics.raw, number % self._settings.partitions)
