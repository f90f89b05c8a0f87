"""Replacing the store from the topics, after saying what they can no longer give back."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime

from stream.kafka.clients import new_consumer
from stream.kafka.connection import BrokerAbsentError
from stream.kafka.ranges import read_all
from stream.kafka.topics import ensure_topics
from stream.services.indexer.history.plan import Plan
from stream.services.indexer.records import UNREADABLE, add_record
from stream.services.indexer.sharing import refuse_beside_workers
from stream.services.indexer.topics import facts_for_rebuild
from stream.settings import Settings
from stream.store import open_store
from stream.store.interface import (
    ROLES,
    PostStore,
    StoreDamagedError,
    StoreUpdate,
    UnreadableStoreError,
)
from stream.store.posts import PostQuery, epoch_seconds

log = logging.getLogger(__name__)

Confirm = Callable[[str], None]
"""Is told what would be lost, and raises unless that is accepted."""


def open_to_index(settings: Settings, rebuild: Confirm | None) -> PostStore:
    """The store, open for writing. Given `rebuild`, it is emptied first."""
    if rebuild is None:
        return open_store(settings, "write")
    refuse_beside_workers(settings, "rebuild the store")
    try:
        with open_store(settings, "write") as old:
            if warning := _what_would_be_lost(old, settings):
                rebuild(warning)
            kept = StoreUpdate(facts=_facts_to_keep(old, settings), losses=old.losses())
    except (UnreadableStoreError, StoreDamagedError):
        return open_store(settings, "replace")
    store = open_store(settings, "rebuild")
    store.apply(kept)
    return store


def _facts_to_keep(old: PostStore, settings: Settings) -> dict[str, str]:
    """`scored` holds what was said at the time, so the plan must be applied to it all again."""
    facts = facts_for_rebuild(old, settings)
    return facts and facts | Plan.of(old.facts()).as_facts()


def _what_would_be_lost(store: PostStore, settings: Settings) -> str | None:
    warnings = [_posts_lost(store, settings)]
    if totals := store.summary().totals:
        first, last = (datetime.fromtimestamp(second, UTC).date() for second in totals)
        warnings.append(
            f"A rebuild would lose the daily totals of expired posts, from {first} to {last}."
        )
    return " ".join(filter(None, warnings))


def _posts_lost(store: PostStore, settings: Settings) -> str | None:
    if not (stored := store.summary().posts):
        return None
    log.info("Comparing the %s stored posts with the topics", f"{stored:,}")
    try:
        known_posts, known_labels = _ids_in_topics(settings)
    except BrokerAbsentError as error:
        return f"A rebuild could lose up to {stored:,} posts: Kafka cannot be asked. {error}"
    cutoff = time.time() - settings.web.retention_days * 86400
    posts = labels = 0
    for page in store.scan(PostQuery(status="any")):
        for post, _, correction, *_ in page:
            if (epoch_seconds(post.received_at) or 0) >= cutoff:
                posts += hash(post.id) not in known_posts
                labels += bool(correction) and hash(post.id) not in known_labels
    if not posts + labels:
        log.info("The topics hold them all")
        return None
    also = f", and {labels:,} label(s)" if labels else ""
    return (
        f"A rebuild would lose {posts:,} of the {stored:,} posts in {store.name}{also}: "
        "the topics no longer hold them."
    )


def _ids_in_topics(settings: Settings) -> tuple[set[int], set[int]]:
    """The posts that are there or were deleted, and those labelled. As hashes, to save memory."""
    ensure_topics(settings.kafka, ROLES)
    posts: set[int] = set()
    labels: set[int] = set()
    with closing(new_consumer(settings.kafka)) as consumer:
        for role in ROLES:
            for record in read_all(consumer, settings.kafka.topic_names()[role]):
                update = StoreUpdate()
                with suppress(*UNREADABLE):
                    add_record(update, role, record)
                posts.update(hash(post.id) for post, _ in update.posts)
                posts.update(map(hash, update.deletes))
                labels.update(map(hash, [*update.corrections, *update.deletes]))
    return posts, labels
