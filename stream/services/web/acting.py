"""Actions from the page, written to `actions` and remembered until the store has them."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stream.errors import ServiceError
from stream.kafka.clients import ImpatientWriter, in_turn
from stream.kafka.compacted import LatestValues, read_state
from stream.services.indexer.status import IndexerStatus
from stream.services.web.noticeboard import Noticeboard
from stream.services.web.unstored import Records, Unstored
from stream.settings.kafka import KafkaSettings
from stream.store.handling import Actions, Handling, Mute
from stream.store.interface import PostStore
from stream.store.posts import StoredPost, author_key

log = logging.getLogger(__name__)

_FIRST_ERASING_SECONDS, _ERASING_SECONDS = 60, 3600
_STORE_PATIENCE_SECONDS = 1.5
_STORE_POLL_SECONDS = 0.03


class ActionWriter:
    """Any thread may use it."""

    def __init__(
        self,
        settings: KafkaSettings,
        board: Noticeboard,
        store: PostStore,
        indexing: Callable[[], IndexerStatus],
    ) -> None:
        self._settings, self._store, self._indexing = settings, store, indexing
        self._writer = ImpatientWriter(settings)
        self._unstored = Unstored(
            board, "actions", lambda: indexing().read_through.get("actions", 0), 0.5, _actions
        )
        self._one_at_a_time = threading.Lock()
        self._closing = threading.Event()
        threading.Thread(target=self._keep_erasing, name="actions", daemon=True).start()

    def latest(self, stored: StoredPost) -> StoredPost:
        """The post, counting what Kafka has confirmed and the store may lack."""
        return _applied(self._unstored.pending(), stored)

    def describe(self, stored: StoredPost) -> dict[str, Any]:
        """What the team has done about a post, as the API gives it."""
        post = self.latest(stored)
        return {"handling": post.handling, "notes": post.notes, "muted": post.muted}

    def mutes(self) -> dict[str, Mute]:
        mutes = self._store.mutes() | self._unstored.pending().mutes
        return {author: mute for author, mute in mutes.items() if mute}

    def save(self, decide: Callable[[], Actions]) -> Actions:
        """Write what `decide` gives. It sees every earlier change from here, and may raise.

        Lists and figures come from the store, so this gives the indexer a moment to catch up.
        """
        self._check_topic()
        with in_turn(self._one_at_a_time):
            if not (actions := decide()):
                return actions
            self._writer.write(self._settings.topic_names()["actions"], actions.records())
            self._unstored.remember(actions.records())
        deadline = time.monotonic() + _STORE_PATIENCE_SECONDS
        with suppress(ServiceError):  # The change is made, whatever becomes of the store.
            while not self._is_stored(actions) and time.monotonic() < deadline:
                time.sleep(_STORE_POLL_SECONDS)
        return actions

    def erase_deleted(self) -> None:
        """Take the records about deleted posts out of the topic, since a note may quote one."""
        topic, posts = self._settings.topic_names()["actions"], {}
        for key in read_state(self._settings, topic, LatestValues):
            with suppress(ValueError):  # The indexer reports those.
                (record := Actions()).add(key.decode(), None)
                posts[key.decode()] = record.post_ids()
        deleted = self._store.deleted_among(each for ids in posts.values() for each in ids)
        if keys := [key for key, ids in posts.items() if deleted.intersection(ids)]:
            self._writer.write(topic, dict.fromkeys(keys))

    def close(self) -> None:
        self._closing.set()
        self._writer.close()

    def _keep_erasing(self) -> None:
        wait = _FIRST_ERASING_SECONDS
        while not self._closing.wait(wait):
            if "actions" in self._indexing().read_through:
                wait = _ERASING_SECONDS
                try:
                    self.erase_deleted()
                except ServiceError as error:
                    log.warning("Notes on deleted posts stay in Kafka for another hour. %s", error)

    def _is_stored(self, actions: Actions) -> bool:
        if actions.mutes:
            muted = self._store.mutes()
            return all(muted.get(author) == mute for author, mute in actions.mutes.items())
        stored = self._store.get(actions.post_ids()[-1])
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


def _actions(records: Records) -> Actions:
    actions = Actions()
    for key, value in records.items():
        actions.add(key, value)
    return actions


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
