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
from stream.services.indexer.reports import SOLE_REPORT, Reports
from stream.services.indexer.topics import ALL_ROLES
from stream.store.interface import ROLES, PostStore, Role

# Longer than an indexer usually waits for a broker, or takes to scrub a large store.
_SILENT_SECONDS = 60
# The client takes far longer to give up on a broker that is frozen.
_UNANSWERED_SECONDS = 10
STALLED_SECONDS = 10
"""Longer than an idle worker goes without a report, with a handover of its partitions on top."""

NO_INDEXER = (
    "No new posts are coming in, because no indexer is writing to the store. "
    "Start `polarity indexer`, or see its log. New posts wait in Kafka meanwhile."
)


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
        return {SOLE_REPORT: msgspec.json.encode(report).decode()}


def reported_status(facts: dict[str, str]) -> IndexerStatus:
    """What the store's indexers last reported, with a problem if that was long ago."""
    if not facts.get(SOLE_REPORT):
        return _merged(Reports.of(facts))
    status = msgspec.json.decode(facts[SOLE_REPORT], type=IndexerStatus)
    if time.time() - status.reported_at > _SILENT_SECONDS:
        status.problem = NO_INDEXER
    return status


def _merged(reports: Reports) -> IndexerStatus:
    """As one indexer would report it that was as far behind as the slowest of them."""
    partitions = reports.partitions
    status = IndexerStatus(
        _problem_in(reports),
        connected=bool(partitions),
        lag=sum(each.lag for each in partitions.values()),
        reported_at=min((each.at for each in partitions.values()), default=0),
        actions_refusal=reports.actions_refusal,
    )
    for role in ALL_ROLES:
        times = [each.read_through or 0 for at, each in partitions.items() if at[0] == role]
        if through := min(times, default=0):
            status.read_through[role] = through
    return status


def _problem_in(reports: Reports) -> str | None:
    """A worker's trouble is the page's only if the others have not taken its partitions over."""
    now, setback = time.time(), reports.setback
    times = [each.at for each in reports.partitions.values()] or [0]
    if not (stalled := [at for at in times if now - at > STALLED_SECONDS]):
        return None
    if setback.problem and setback.at >= min(stalled) and now - setback.at < _SILENT_SECONDS:
        return setback.problem
    if setback.at < min(stalled) and now - min(stalled) < _SILENT_SECONDS:
        return None  # A batch may be slow, and a killed worker's partitions take time to move.
    if len(stalled) == len(times):
        return NO_INDEXER
    return (
        f"Some new posts are not coming in, because no indexer is reading {len(stalled)} of the "
        f"{len(times)} partitions. See the indexers' logs. Those posts wait in Kafka meanwhile."
    )


class StoreCollector(Collector):
    """The gauges have the same names in the indexer and the page, so one alert serves both.

    `facts` fails quickly if the store does not answer, which spares a scrape the long wait.
    """

    def __init__(
        self,
        store: PostStore,
        status: Callable[[], IndexerStatus],
        facts: Callable[[], dict[str, str]],
    ) -> None:
        self._store, self._status, self._facts = store, status, facts

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        yield GaugeMetricFamily("polarity_web_lag_records", "Records not yet stored.", status.lag)
        yield GaugeMetricFamily(
            "polarity_web_feed_up", "0 while the store is not being filled.", not status.problem
        )
        with suppress(ServiceError):  # The other metrics matter most when the store fails.
            facts, summary = self._facts(), self._store.summary()
            yield GaugeMetricFamily("polarity_web_posts", "Posts in the store.", summary.posts)
            yield GaugeMetricFamily("polarity_web_store_bytes", "Size of the store.", summary.bytes)
            yield from Progress.of(facts).gauges()
