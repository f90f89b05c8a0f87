"""Which part of the work is an indexer's: all of it for SQLite, and else what its group says."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing

from kafka import TopicPartition

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.clients import new_admin
from stream.kafka.connection import wait_for_broker
from stream.kafka.group import GroupMember, count_members
from stream.services.indexer.topics import IndexedTopics
from stream.settings import Settings
from stream.store import is_shared


class GroupRefusedError(ServiceError):
    """This user has no right to the indexers' consumer group."""


class Share:
    """The whole, for the one indexer of a SQLite file. It needs no consumer group."""

    def partitions(self, topics: IndexedTopics) -> list[TopicPartition] | None:
        """Those to read now. None while that is being settled."""
        return list(topics.partitions)

    def leads(self) -> bool:
        """Whether the work that only one indexer may do is this one's."""
        return True

    def commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Is told the offsets that the store has confirmed."""

    def leave(self) -> None:
        """Give the share up, until `partitions` is next asked for."""


class GroupShare(Share):
    """The group's offsets are only for tools that show lag. Workers go by the store's."""

    def __init__(self, settings: Settings) -> None:
        self._kafka, self._member = settings.kafka, GroupMember(settings.kafka, "indexer")
        self._lead = TopicPartition(settings.kafka.topic_names()["scored"], 0)

    def partitions(self, topics: IndexedTopics) -> list[TopicPartition] | None:
        self._member.join({at.topic for at in topics.partitions})
        if self._member.refusal:
            raise GroupRefusedError(self._member.refusal)
        held = self._member.held()
        return None if held is None else [at for at in topics.partitions if at in held]

    def leads(self) -> bool:
        return self._lead in (self._member.held() or ())

    def commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._member.commit(offsets)

    def leave(self) -> None:
        leaving, self._member = self._member, GroupMember(self._kafka, "indexer")
        leaving.close()


def page_indexes(settings: Settings) -> bool:
    """Whether `polarity web` runs an indexer of its own."""
    return not is_shared(settings) if settings.web.index is None else settings.web.index


def page_has_copies(settings: Settings) -> bool:
    """Whether other pages may serve the same store. One that fills a file has it to itself."""
    return is_shared(settings) or not page_indexes(settings)


def refuse_beside_workers(settings: Settings, doing: str) -> None:
    """For what replaces a shared store's contents. A SQLite file's lock sees to that itself."""
    if not is_shared(settings):
        return
    wait_for_broker(settings.kafka)
    with closing(new_admin(settings.kafka)) as admin:
        workers = count_members(admin, f"{settings.kafka.prefix}.indexer")
    if workers:
        raise InputError(
            f"Cannot {doing} while {workers} indexer(s) are running. Stop them first, and any page "
            "with web.index = true. One that was killed counts for ten more seconds."
        )


def work_clock(settings: Settings) -> Callable[[], float]:
    """For resting in proportion to a store's work. A server's does not show in our CPU time."""
    return time.monotonic if is_shared(settings) else time.thread_time
