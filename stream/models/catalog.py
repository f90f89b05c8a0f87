"""The state of the `models` topic, folded from its records. It holds no model bytes."""

from dataclasses import dataclass, field, replace

from kafka.consumer.fetcher import ConsumerRecord

from ensemble.errors import InputError
from stream.models import records
from stream.models.chunks import ChunkPlace
from stream.models.records import (
    STARTER,
    Attempt,
    GateDecision,
    Manifest,
    Pointer,
    R,
    TrainerStatus,
    UnusableModelError,
)

KEPT_DECISIONS = 200
# Chunks with no manifest are from a publisher that died, unless it is still at work.
ORPHAN_SECONDS = 3600


@dataclass
class Catalog:
    """Versions, pointers, decisions and the trainer's status. Dicts are ordered oldest first."""

    manifests: dict[str, Manifest] = field(default_factory=dict)
    chunks: dict[str, ChunkPlace] = field(default_factory=dict)
    decisions_by_key: dict[str, GateDecision] = field(default_factory=dict)
    unreadable: dict[str, UnusableModelError] = field(default_factory=dict)
    current: Pointer | None = None
    hold: Pointer | None = None
    attempt: Attempt | None = None
    status: TrainerStatus | None = None
    restoring: bool = False

    @property
    def serving(self) -> str:
        """The version that scorers should serve, or `STARTER`."""
        pointer = self.hold or self.current
        return pointer.version if pointer else STARTER

    @property
    def lineage(self) -> list[str]:
        """The version to serve, then those that served before it, ending with `STARTER`."""
        pointer = self.hold or self.current
        versions = [pointer.version, *pointer.earlier] if pointer else []
        if STARTER in versions:
            return versions[: versions.index(STARTER) + 1]
        return [*versions, STARTER]

    @property
    def decisions(self) -> list[GateDecision]:
        return list(self.decisions_by_key.values())

    @property
    def outdated(self) -> str | None:
        """The current version, if the trainer says that labels which it learnt were withdrawn."""
        version = self.status and self.status.outdated
        return version if self.current and self.current.version == version else None

    @property
    def pointer_error(self) -> UnusableModelError | None:
        """Why `serving` may be out of date: the record that decides it cannot be read."""
        if self.hold or records.HOLD in self.unreadable:
            return self.unreadable.get(records.HOLD)
        return self.unreadable.get(records.CURRENT)

    def resolve(self, name: str) -> str:
        """The version that a user means by `starter`, a version or the start of one."""
        if name == STARTER or name in self.manifests:
            return name
        matches = [version for version in self.manifests if name and version.startswith(name)]
        if len(matches) == 1:
            return matches[0]
        problem = f"fits several versions ({', '.join(matches)})" if matches else "is not published"
        raise InputError(f"Model {name!r} {problem}. `polarity models list` shows the versions.")

    def copy(self) -> "Catalog":
        """A snapshot that later records leave alone."""
        return replace(
            self,
            manifests=dict(self.manifests),
            chunks=dict(self.chunks),
            decisions_by_key=dict(self.decisions_by_key),
            unreadable=dict(self.unreadable),
        )

    def apply(self, record: ConsumerRecord) -> None:
        """Take in one record. A null value removes the key; a damaged one is noted."""
        key = (record.key or b"").decode(errors="replace")
        self.unreadable.pop(key, None)
        try:
            self._apply(key, record.value, record.offset, record.timestamp / 1000)
        except UnusableModelError as error:
            self.unreadable[key] = error.with_traceback(None)

    def _apply(self, key: str, value: bytes | None, offset: int, written: float) -> None:
        if key.startswith(records.CHUNK):
            self.chunks.pop(key, None)
            if value is not None:
                self.chunks[key] = ChunkPlace.of(offset, written, value)
        elif key.startswith(records.MANIFEST):
            _update(self.manifests, key.removeprefix(records.MANIFEST), value, Manifest)
        elif key.startswith(records.DECISION):
            _update(self.decisions_by_key, key, value, GateDecision)
        elif key == records.CURRENT:
            self.current = _optional(value, Pointer)
        elif key == records.HOLD:
            self.hold = _optional(value, Pointer)
        elif key == records.ATTEMPT:
            self.attempt = _optional(value, Attempt)
        elif key == records.STATUS:
            self.status = _optional(value, TrainerStatus)
        elif key == records.RESTORING:
            self.restoring = value is not None


def obsolete_keys(catalog: Catalog, keep_versions: int, now: float) -> list[str]:
    """Keys to remove, manifests before their chunks so that no listed version is ever partial."""
    old_decisions = list(catalog.decisions_by_key)[:-KEPT_DECISIONS]
    # What a record from a later release refers to cannot be known, so every model stays.
    if any(error.reason == "newer_format" for error in catalog.unreadable.values()) or (
        catalog.unreadable.keys() & {records.CURRENT, records.HOLD}
    ):
        return old_decisions

    kept = set(list(catalog.manifests)[-keep_versions:])
    for pointer in filter(None, (catalog.current, catalog.hold)):
        kept.update([pointer.version, *pointer.earlier[:1]])
    dropped = [each for each in catalog.manifests.values() if each.version not in kept]
    kept_files = {
        file for each in catalog.manifests.values() if each.version in kept for file in each.hashes
    }
    # An unused encoder is removed only when old: a version still being sent may need it.
    dropped_files = {each.sha256 for each in dropped}

    def is_obsolete(key: str, written: float) -> bool:
        file = records.file_of(key)
        return file not in kept_files and (file in dropped_files or now - written > ORPHAN_SECONDS)

    return [
        *(records.MANIFEST + manifest.version for manifest in dropped),
        *(key for key, place in catalog.chunks.items() if is_obsolete(key, place.written)),
        *old_decisions,
    ]


def _optional(value: bytes | None, kind: type[R]) -> R | None:
    return None if value is None else records.decode(value, kind)


def _update(table: dict[str, R], name: str, value: bytes | None, kind: type[R]) -> None:
    # A rewritten key moves to the end, where compaction would leave it.
    table.pop(name, None)
    if value is not None:
        table[name] = records.decode(value, kind)
