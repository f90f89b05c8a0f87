"""Chooses the model to serve, and keeps the old one when the new one is bad."""

import logging
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Self

import ensemble
from ensemble.effort import Effort
from stream.kafka.losses import LossLog
from stream.models import records
from stream.models.catalog import Catalog
from stream.models.reader import ModelReader
from stream.models.records import FAILURE_REASONS, UnusableModelError
from stream.models.restoring import wait_for_restore
from stream.settings.kafka import KafkaSettings

if TYPE_CHECKING:
    from ensemble import Model

log = logging.getLogger(__name__)


class Serving:
    """`model` is the one in use, `name` its version or `STARTER`, and `failures` counts by reason.

    If the wanted model is bad from the start, this takes the latest good one before it: the one
    that workers already running have kept. Models come at `effort`.
    """

    model: "Model"
    name: str

    def __init__(self, reader: ModelReader, effort: Effort = "fast") -> None:
        self._reader, self._effort = reader, effort
        self.failures: dict[str, int] = dict.fromkeys(FAILURE_REASONS, 0)
        self._refused: object = None
        self._pointer_error: UnusableModelError | None = None
        self._note_pointer()
        for version in reader.catalog.lineage:
            if self._switch_to(version):
                break

    def update(self) -> None:
        """Switch to the model that the reader's catalog names, if it loads."""
        self._note_pointer()
        wanted = self._reader.catalog.serving
        if self._pointer_error or wanted == self.name:
            return
        if self._inputs(wanted) != self._refused:
            self._switch_to(wanted)

    def _switch_to(self, version: str) -> bool:
        try:
            model = self._reader.load(version, self._effort)
        except UnusableModelError as error:
            if version == self._reader.catalog.serving:
                self._refused = self._inputs(version)
            self._count(f"Model {version}", error)
            return False
        self.model, self.name = model, version
        log.info(
            "Using model %s%s", model.version, "" if version == model.version else " (starter)"
        )
        return True

    def _inputs(self, version: str) -> object:
        """The records that a load depends on. A bad model is tried again only when this changes."""
        catalog = self._reader.catalog
        manifest = catalog.manifests.get(version)
        files = manifest.hashes if manifest else set()
        places = [place for key, place in catalog.chunks.items() if records.file_of(key) in files]
        return version, catalog.hold or catalog.current, manifest, places

    def _note_pointer(self) -> None:
        error = self._reader.catalog.pointer_error
        if error and error is not self._pointer_error:
            self._count("The choice of model", error)
        self._pointer_error = error

    def _count(self, subject: str, error: UnusableModelError) -> None:
        self.failures[error.reason] += 1
        log.error(
            "%s cannot be used (%s): %s. The model before it goes on serving; "
            "publish another, or run: polarity models rollback",
            subject,
            error.reason,
            error,
        )


class ModelFollower:
    """Follows the `models` topic from a thread, so that loading never holds up scoring.

    After `start`, any thread may read `model`, `catalog` and `failures`. Read `model`
    once for each batch: it is replaced whole, at any moment. It is at `effort`, and has been
    warmed up for that and for `fast`. Given `on_restore`, `start` waits for one that is unfinished.
    """

    catalog: Catalog

    def __init__(
        self,
        settings: KafkaSettings,
        effort: Effort = "fast",
        losses: LossLog | None = None,
        on_restore: Callable[[str | None], None] | None = None,
    ) -> None:
        self._on_restore = on_restore
        self._settings, self._effort, self._losses = settings, effort, losses
        self._reader: ModelReader | None = None

    @property
    def model(self) -> "Model":
        return self._serving.model

    @property
    def failures(self) -> dict[str, int]:
        """How many published models could not be used, by reason."""
        return self._serving.failures

    @property
    def healthy(self) -> bool:
        """Whether it is still following. A broker that is away is waited for."""
        return bool(self._reader and self._reader.topic.is_following)

    def start(self) -> None:
        """Read the topic, which must exist, to its end and load the model that it names."""
        self._reader = ModelReader(self._settings, self._losses)
        try:
            if self._on_restore:
                wait_for_restore(self._reader, self._on_restore)
            self.catalog = self._reader.catch_up().copy()
            self._serving = Serving(self._reader, self._effort)
        except BaseException:
            self.stop()
            raise
        self._reader.topic.follow(self._update)

    def stop(self) -> None:
        if reader := self._reader:
            self._reader = None
            reader.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def _update(self, catalog: Catalog) -> None:
        self._serving.update()
        self.catalog = catalog.copy()


@cache
def starter_version() -> str:
    """The version of the model that serves until one is published."""
    return ensemble.load().version
