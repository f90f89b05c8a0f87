"""A store's evidence, kept between requests: reading 20,000 labels takes most of a second."""

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from stream.errors import ServiceError
from stream.insight.comparable import breaks
from stream.insight.evidence import Evidence
from stream.store.interface import PostStore
from stream.store.posts import PostQuery
from stream.watch.brands import Brands

if TYPE_CHECKING:
    from ensemble import Model

# With more labels than this, no request waits for a change in fewer than this share of them.
_READ_AT_ONCE, _SLIGHT = 2000, 0.01
# Reading them slows the requests meanwhile, so a steady trickle of labels must not keep it going.
_REST_PER_READING_SECOND = 10


class EvidenceCache:
    """Threads may share it."""

    def __init__(self, store: PostStore) -> None:
        self._store, self._reading = store, threading.Lock()
        self._models: list[Model] = []
        self._evidence, self._labelled = Evidence.of(), 0
        self._revision: int | None = None
        self._setting: object = None
        self._counted: tuple[int | None, int] = None, 0
        self._rest_until = 0.0

    def get(self, model: "Model | None", brands: Brands) -> Evidence:
        """`model` is the one in use, if that is known yet."""
        is_catching_up = any(not each.lasting for each in breaks(self._store.facts()))
        setting = model and model.version, brands, is_catching_up
        evidence, work = self._evidence, (model, brands, setting)
        revision = self._store.summary().labels_revision
        if (revision, setting) == (self._revision, self._setting):
            return self._evidence
        if (
            setting == self._setting
            and self._labelled > _READ_AT_ONCE
            and self._is_slight(revision)
        ):
            if not self._reading.locked() and time.monotonic() >= self._rest_until:
                threading.Thread(target=self._try, args=work, name="evidence", daemon=True).start()
            return evidence
        self._refresh(*work)
        return self._evidence

    def _count(self, revision: int) -> int:
        if (counted := self._counted)[0] != revision:
            counted = self._counted = revision, len(self._store.labelled_ids(PostQuery()))
        return counted[1]

    def _is_slight(self, revision: int) -> bool:
        return abs(self._count(revision) - self._labelled) < _SLIGHT * self._labelled

    def _try(self, model: "Model | None", brands: Brands, setting: object) -> None:
        started = time.monotonic()
        with suppress(ServiceError):  # The next request meets the same fault, and reports it.
            self._refresh(model, brands, setting)
        self._rest_until = (
            time.monotonic() + (time.monotonic() - started) * _REST_PER_READING_SECOND
        )

    def _refresh(self, model: "Model | None", brands: Brands, setting: object) -> None:
        with self._reading:
            revision = self._store.summary().labels_revision
            if (revision, setting) == (self._revision, self._setting):
                return
            if model and model.version not in [each.version for each in self._models[-1:]]:
                # The one before still stands behind the posts that wait to be scored again.
                self._models = [*self._models[-1:], model]
            labelled = self._count(revision)
            self._evidence = Evidence.read(self._store, self._models, brands)
            self._revision, self._setting, self._labelled = revision, setting, labelled
