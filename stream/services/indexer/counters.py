"""What an indexer counts: its pauses, and the records that did not get into the store."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter

from stream.kafka.losses import LossLog
from stream.services.indexer.topics import ALL_ROLES
from stream.settings.kafka import KafkaSettings
from stream.store.interface import StoreLoss


class Counters:
    """The owner opens and closes `losses`."""

    def __init__(self, settings: KafkaSettings, service: str, registry: CollectorRegistry) -> None:
        self._topics = settings.topic_names()
        self.losses = LossLog(settings, service, registry)
        self.pauses = Counter(
            "polarity_web_feed_failures",
            "Times that the indexer had to pause.",
            ["reason"],
            registry=registry,
        )
        self._unreadable = Counter(
            "polarity_web_unreadable_records",
            "Records skipped as malformed.",
            ["topic"],
            registry=registry,
        )
        for reason in ("kafka", "store"):
            self.pauses.labels(reason)
        for role in ALL_ROLES:
            self._unreadable.labels(role)

    def add_losses(self, losses: Iterable[StoreLoss]) -> None:
        for reason, role, records, _, detail in losses:
            # Nobody can tell what a remade topic held beyond the place that was reached.
            count = None if reason == "topic_remade" else records
            self.losses.record(reason, count, topic=self._topics[role], detail=detail)
            if reason == "unreadable":
                self._unreadable.labels(role).inc(records)
