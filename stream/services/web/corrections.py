"""Labels from the page, written to `labeled`."""

import threading
import time
from collections.abc import Callable
from typing import Literal

import msgspec
from prometheus_client import CollectorRegistry, Counter

from stream.errors import ServiceError
from stream.kafka.clients import ImpatientWriter
from stream.kafka.topics import Topics
from stream.messages import BrandLabel, Draw, Labeled, Scored
from stream.settings.kafka import KafkaSettings
from stream.store.posts import Correction, StoredPost, text_digest


class LabelChange(msgspec.Struct, forbid_unknown_fields=True):
    """A label for a post, or for one brand in it. Only a random pick is a `sample`."""

    id: str
    label: str
    brand: str | None = None
    origin: Literal["sample", "targeted"] = "targeted"
    text_digest: str | None = None
    """That of the text which the person read."""
    draw: Draw | None = None


def merged(post: Scored, earlier: Correction | None, change: LabelChange, by: str) -> Correction:
    """All of the post's labels after one change: only its latest record counts."""
    brands = {brand.name: brand.label for brand in earlier.brands} if earlier else {}
    label = earlier.label if earlier and not earlier.guessed else None
    only_brand = post.brands[0].name if len(post.brands) == 1 else None
    if change.brand is None:
        if only_brand in brands and brands[only_brand] == label:
            brands[only_brand] = change.label  # Its old label would overrule the new one.
        label = change.label
    else:
        brands[change.brand] = change.label
        if only_brand and label is None:
            label = change.label
    given = [BrandLabel(*pair) for pair in brands.items()]
    if label is None:
        # Readers of the topic need a label for the whole post.
        return Correction(post.label, "targeted", given, by, guessed=True)
    if earlier and earlier.origin == "sample":
        # A post that was drawn at random stays a fair draw, whoever amends its label later.
        return Correction(label, "sample", given, by, draw=earlier.draw)
    if change.origin == "sample":
        return Correction(label, "sample", given, by, draw=change.draw)
    return Correction(label, "targeted", given, by)


class CorrectionWriter:
    """Writes labels, and remembers each until the indexer has brought it back to the store."""

    def __init__(
        self,
        settings: KafkaSettings,
        read_through: Callable[[], float | None],
        registry: CollectorRegistry,
    ) -> None:
        self._saved = Counter(
            "polarity_web_labels",
            "Labels from the page that Kafka confirmed.",
            ["origin"],
            registry=registry,
        )
        for origin in ("sample", "targeted"):
            self._saved.labels(origin)
        self._settings = settings
        self._read_through = read_through
        self._unstored: dict[str, tuple[float, str, Correction | None]] = {}
        self._writer = ImpatientWriter(settings)
        self._one_at_a_time = threading.Lock()

    def latest(self, stored: StoredPost) -> Correction | None:
        """The post's label, counting what Kafka has confirmed and the store may lack."""
        if unstored := self._unstored.get(stored.post.id):
            confirmed, digest, correction = unstored
            # The margin covers a row that was read just before the indexer caught up.
            if confirmed + 2 > (self._read_through() or 0):
                return correction if digest == text_digest(stored.post.text) else None
        return stored.correction

    def save(
        self, find: Callable[[], StoredPost], change: LabelChange | None, by: str
    ) -> Correction | None:
        """Apply a change, or with None withdraw the label. Returns once Kafka has it."""
        with self._one_at_a_time:
            read_through = self._read_through()
            if read_through is None:
                raise ServiceError("The page has not read the earlier labels from Kafka yet.")
            stored = find()
            correction = merged(stored.post, self.latest(stored), change, by) if change else None
            self._write(stored.post, correction)
            if correction:
                self._saved.labels(correction.origin).inc()
            self._unstored = {
                post_id: entry
                for post_id, entry in self._unstored.items()
                if entry[0] + 60 > read_through
            } | {stored.post.id: (time.time(), text_digest(stored.post.text), correction)}
            return correction

    def close(self) -> None:
        self._writer.close()

    def _write(self, post: Scored, correction: Correction | None) -> None:
        value = None
        if correction:
            fields = msgspec.structs.asdict(post.bare())
            labeled = Labeled(**fields, **msgspec.structs.asdict(correction))
            # Spelt out even where it is the default, for readers of the topic.
            value = msgspec.json.encode(msgspec.to_builtins(labeled) | {"origin": labeled.origin})
        self._writer.write(Topics.named_by(self._settings).labeled, {post.id: value})
