"""Actions from the page, written to `actions` and remembered until the store has them."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from stream.errors import ServiceError
from stream.kafka.clients import ImpatientWriter
from stream.services.indexer.status import IndexerStatus
from stream.settings.kafka import KafkaSettings
from stream.store.handling import Actions, Handling, Mute
from stream.store.interface import PostStore
from stream.store.posts import StoredPost, author_key

_STORE_PATIENCE_SECONDS = 1.5
_STORE_POLL_SECONDS = 0.03


class _Written(NamedTuple):
    at: float
    actions: Actions


class ActionWriter:
    """Any thread may use it."""

    def __init__(
        self, settings: KafkaSettings, store: PostStore, indexing: Callable[[], IndexerStatus]
    ) -> None:
        self._settings, self._store, self._indexing = settings, store, indexing
        self._writer = ImpatientWriter(settings)
        self._unstored: list[_Written] = []
        self._one_at_a_time, self._remembering = threading.Lock(), threading.Lock()

    def latest(self, stored: StoredPost) -> StoredPost:
        """The post, counting what Kafka has confirmed and the store may lack."""
        for written in self._pending():
            stored = _applied(written.actions, stored)
        return stored

    def describe(self, stored: StoredPost) -> dict[str, Any]:
        """What the team has done about a post, as the API gives it."""
        post = self.latest(stored)
        return {"handling": post.handling, "notes": post.notes, "muted": post.muted}

    def mutes(self) -> dict[str, Mute]:
        mutes: dict[str, Mute | None] = dict(self._store.mutes())
        for written in self._pending():
            mutes |= written.actions.mutes
        return {author: mute for author, mute in mutes.items() if mute}

    def save(self, decide: Callable[[], Actions]) -> Actions:
        """Write what `decide` gives. It sees every earlier change from here, and may raise.

        Lists and figures come from the store, so this gives the indexer a moment to catch up.
        """
        self._check_topic()
        with self._one_at_a_time:
            if not (actions := decide()):
                return actions
            self._writer.write(self._settings.topic_names()["actions"], actions.records())
            with self._remembering:
                self._unstored = [*self._unstored, _Written(time.time(), actions)]
        deadline = time.monotonic() + _STORE_PATIENCE_SECONDS
        while not self._is_stored(actions) and time.monotonic() < deadline:
            time.sleep(_STORE_POLL_SECONDS)
        return actions

    def close(self) -> None:
        self._writer.close()

    def _pending(self) -> list[_Written]:
        if not self._unstored:
            return []
        # The margin covers a row that was read just before the indexer caught up.
        stored_until = self._indexing().read_through.get("actions", 0) - 0.5
        with self._remembering:
            self._unstored = [each for each in self._unstored if each.at > stored_until]
            return self._unstored

    def _is_stored(self, actions: Actions) -> bool:
        if actions.mutes:
            muted = self._store.mutes()
            return all(muted.get(author) == mute for author, mute in actions.mutes.items())
        *_, last = [*actions.marks, *actions.assignments, *(post for post, _ in actions.notes)]
        stored = self._store.get(last)
        return stored is None or _applied(actions, stored) == stored

    def _check_topic(self) -> None:
        status = self._indexing()
        if "actions" in status.read_through:
            return
        if status.actions_refusal:
            raise ServiceError(
                f"This is not set up yet. For your engineer: {status.actions_refusal}"
            )
        waiting = "The page is still reading what was done before. Try again in a moment."
        raise ServiceError(f"Nothing was changed. {status.problem or waiting}")


def _applied(actions: Actions, stored: StoredPost) -> StoredPost:
    post_id, author = stored.post.id, stored.post.author
    if post_id in actions.marks or post_id in actions.assignments:
        before = stored.handling or Handling()
        mark = actions.marks.get(post_id, before.mark)
        assignment = actions.assignments.get(post_id, before.assignment)
        stored = stored._replace(handling=Handling(mark, assignment))
    if changed := {key[1]: note for key, note in actions.notes.items() if key[0] == post_id}:
        notes = {note.id: note for note in stored.notes} | changed
        stored = stored._replace(notes=tuple(filter(None, notes.values())))
    for name, mute in actions.mutes.items():
        if author and author_key(name) == author_key(author):
            stored = stored._replace(muted=mute is not None)
    return stored
