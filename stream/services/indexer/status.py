"""How an indexer is doing. It leaves this in the store, for pages in other processes to read."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from stream.errors import ServiceError
from stream.services.indexer.history.progress import Progress
from stream.services.indexer.topics import ALL_ROLES
from stream.store.interface import ROLES, PostStore, Role

# Longer than an indexer usually waits for a broker, or takes to scrub a large store.
_SILENT_SECONDS = 60
# The client takes far longer to give up on a broker that is frozen.
_UNANSWERED_SECONDS = 10


class IndexerStatus(msgspec.Struct):
    """Times are seconds since the epoch."""

    problem: str | None = None
    connected: bool = False
    lag: int = 0
    read_through: dict[Role, float] = {}
    """For each topic, a time before which every record is in the store."""
    reported_at: float = 0
    actions_refusal: str | None = None
    """Why `actions` is not being read."""
    asking_since: float | None = None
    """When it began to ask the broker for what it has not yet been given."""

    def silence(self) -> str | None:
        """What to say of a broker that has stopped answering, before the client calls it failed."""
        if time.time() - (self.asking_since or math.inf) < _UNANSWERED_SECONDS:
            return None
        return "Kafka has stopped answering. Check the broker and its log."

    def not_ready(self) -> str | None:
        """Why the store may lack something that was in the topics when the indexer started."""
        roles = ROLES if self.actions_refusal else ALL_ROLES
        if self.problem or self.read_through.keys() >= set(roles):
            return self.problem
        return "Reading the topics." if self.connected else "Connecting to Kafka."

    def as_facts(self, stopped: bool = False) -> dict[str, str]:
        report = msgspec.structs.replace(self, reported_at=0 if stopped else time.time())
        return {"indexer": msgspec.json.encode(report).decode()}


def reported_status(facts: dict[str, str]) -> IndexerStatus:
    """What the store's indexer last reported, with a problem if that was long ago."""
    status = msgspec.json.decode(facts.get("indexer") or "{}", type=IndexerStatus)
    if time.time() - status.reported_at > _SILENT_SECONDS:
        status.problem = (
            "No new posts are coming in, because no indexer is writing to the store. "
            "Start `polarity indexer`, or see its log. New posts wait in Kafka meanwhile."
        )
    return status


class StoreCollector(Collector):
    """The gauges have the same names in the indexer and the page, so one alert serves both."""

    def __init__(self, store: PostStore, status: Callable[[], IndexerStatus]) -> None:
        self._store, self._status = store, status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        yield GaugeMetricFamily("polarity_web_lag_records", "Records not yet stored.", status.lag)
        yield GaugeMetricFamily(
            "polarity_web_feed_up", "0 while the store is not being filled.", not status.problem
        )
        with suppress(ServiceError):  # The other metrics matter most when the store fails.
            summary = self._store.summary()
            yield GaugeMetricFamily("polarity_web_posts", "Posts in the store.", summary.posts)
            yield GaugeMetricFamily("polarity_web_store_bytes", "Size of the store.", summary.bytes)
            yield from Progress.of(self._store.facts()).gauges()
