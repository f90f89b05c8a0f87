"""Writes to the `models` topic: versions, the choice between them, and the trainer's records."""

import hashlib
import time
from typing import TYPE_CHECKING, Self

import msgspec

from ensemble.errors import InputError
from stream.kafka.clients import Writer
from stream.models import records
from stream.models.pruning import obsolete_keys
from stream.models.reader import ModelReader
from stream.models.records import STARTER, Manifest, Pointer, UnusableModelError, Versioned
from stream.settings.kafka import KafkaSettings

if TYPE_CHECKING:
    from ensemble import Model

_REMEMBERED_VERSIONS = 20


class ModelStore(ModelReader):
    """Each method returns once the broker has confirmed it, with `catalog` up to date."""

    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings)
        self._writer = Writer(settings)

    def __enter__(self) -> Self:
        self.catch_up()
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self._writer.close()
        super().close()

    def upload(self, model: "Model", publisher: str) -> None:
        """Add a version without serving it. Until the manifest is written, nobody sees it."""
        data = model.to_bytes()
        if len(data) > records.MAX_MODEL_BYTES:
            raise InputError(
                f"Model {model.version} has {len(data):,} bytes, and scorers take at most "
                f"{records.MAX_MODEL_BYTES:,}. Train it with fewer members, or pin it with "
                "polarity scorer --model."
            )
        sha256 = hashlib.sha256(data).hexdigest()
        starts = range(0, len(data), records.CHUNK_BYTES)
        for index, start in enumerate(starts):
            self._send(records.chunk_key(sha256, index), data[start : start + records.CHUNK_BYTES])
        self._writer.flush()
        manifest = Manifest(
            version=model.version,
            sha256=sha256,
            size=len(data),
            chunks=len(starts),
            published_at=records.time_in(),
            published_by=publisher,
            description=model.describe(),
        )
        self.write({records.MANIFEST + model.version: manifest})

    def next_current(self, version: str) -> Pointer:
        """The record that makes `version` current."""
        current = self.catalog.current
        before = [current.version, *current.earlier] if current else []
        if self.catalog.hold:
            # What a rollback turned away from must not be where the next rollback leads.
            before = self.catalog.lineage
        earlier = [each for each in before if each != version][:_REMEMBERED_VERSIONS]
        return Pointer(version=version, at=records.time_in(), earlier=tuple(earlier))

    def publish(self, model: "Model") -> None:
        """Upload an operator's model and make it current. A hold still overrides it."""
        self.upload(model, "operator")
        self.write({records.CURRENT: self.next_current(model.version)})

    def rollback(self, name: str | None = None) -> str:
        """Hold a version, by default the one before that now served, and return it."""
        catalog = self.catalog
        lineage = catalog.lineage
        if name is not None:
            version = catalog.resolve(name)
        elif lineage == [STARTER] and not catalog.pointer_error:
            raise InputError(
                "The starter is serving, and nothing came before it. "
                "Name a version to hold; `polarity models list` shows them."
            )
        else:
            version = next((each for each in lineage[1:] if each in catalog.manifests), STARTER)
        self.checked_model(version)
        earlier = lineage[lineage.index(version) + 1 :] if version in lineage else lineage
        self.write(
            {records.HOLD: Pointer(version=version, at=records.time_in(), earlier=tuple(earlier))}
        )
        return version

    def release(self) -> bool:
        """End a hold. False if there was none."""
        held = bool(self.catalog.hold) or records.HOLD in self.catalog.unreadable
        if held:
            self.write({records.HOLD: None})
        return held

    def checked_model(self, version: str) -> "Model":
        """As `load`, with an error for the user who named the version."""
        try:
            return self.load(version)
        except UnusableModelError as error:
            raise InputError(
                f"Model {version} cannot be used: {error}. "
                "Name another; `polarity models list` shows them."
            ) from None

    def prune(self, keep_versions: int) -> None:
        """Remove old versions, old decisions and chunks that belong to no version."""
        self.write(dict.fromkeys(obsolete_keys(self.catch_up(), keep_versions, time.time())))

    def write(self, values: dict[str, Versioned | None]) -> None:
        """Write JSON records in order. None removes a key."""
        for key, value in values.items():
            self._send(key, None if value is None else msgspec.json.encode(value))
        self._writer.flush()
        self.catch_up()

    def _send(self, key: str, value: bytes | None) -> None:
        topic, partition = self.partition
        self._writer.send(topic, key.encode(), value, partition=partition)
