"""The topics that fill a store: whether they are still the same, and where to read on in them."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from kafka import KafkaAdminClient, TopicPartition

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.cluster import describe_cluster, identify_topics
from stream.settings import Settings
from stream.store import topic_list
from stream.store.interface import ROLES, PostStore, Role, StoreLoss, StoreUpdate

Place = tuple[Role, int]
Offsets = dict[Place, int]

ALL_ROLES: tuple[Role, ...] = (*ROLES, "actions")
"""A deployment made for an earlier release may lack `actions`, or the right to it."""

_LABELS_KEPT = (
    "the page still shows the old labels, which the trainer no longer has; --rebuild drops them"
)


@dataclass(frozen=True)
class IndexedTopics:
    """The topics as they are now. One that was deleted and made again has a new id."""

    ids: dict[Role, str]
    partitions: dict[TopicPartition, Role]

    def place(self, partition: TopicPartition) -> Place:
        """The partition as the store's offsets name it."""
        return self.partitions[partition], partition.partition


def look_up(admin: KafkaAdminClient, settings: Settings, roles: Collection[Role]) -> IndexedTopics:
    """Ask the broker for the ids and partitions of the topics that fill the store."""
    names = {role: settings.kafka.topic_names()[role] for role in roles}
    found = identify_topics(admin, names.values())
    if gone := [name for name in names.values() if name not in found]:
        raise ServiceError(f"The topic {gone[0]} is gone.")
    return IndexedTopics(
        {role: found[name].id for role, name in names.items()},
        {partition: role for role, name in names.items() for partition in found[name].partitions},
    )


def origin_of(settings: Settings, topics: IndexedTopics) -> dict[str, str]:
    """The facts by which a store knows these topics again."""
    return {
        "topics": topic_list(settings),
        "bootstrap": settings.kafka.bootstrap,
        "cluster": describe_cluster(settings.kafka).id,
        **{f"id of {role}": topic_id for role, topic_id in topics.ids.items()},
    }


def check_names(facts: dict[str, str], settings: Settings) -> None:
    """Refuse a store that was filled from other topics. This needs no broker."""
    if (names := facts.get("topics")) and names != topic_list(settings):
        raise _other_origin(f"the topics {names}")


def resume(store: PostStore, origin: dict[str, str], spans: dict[Place, range]) -> StoreUpdate:
    """`resume_from` what the store has now."""
    return resume_from(store.facts(), store.offsets(), origin, spans)


def resume_from(
    facts: dict[str, str], offsets: Offsets, origin: dict[str, str], spans: dict[Place, range]
) -> StoreUpdate:
    """Where to read on in partitions that now hold `spans`, and what was missed meanwhile.

    A topic that was made anew is read from its start, in every worker's partitions. What the store
    has from the old one stays.
    """
    stored, now = offsets, time.time()
    changed = {name for name in origin if (facts.get(name) or origin[name]) != origin[name]}
    # A new cluster at the old address has replaced the old one. Elsewhere, it may be a mistake.
    if {"cluster", "bootstrap"} <= changed:
        raise _other_origin(f"another cluster, at {facts['bootstrap']}")
    update, counted = StoreUpdate(facts=dict(origin)), counted_offsets(facts)
    reached = _furthest(offsets, counted)
    # An offset past the end means that the topic lost its tail, or was remade on a Kafka that
    # gives topics no ids.
    shortened = {place[0] for place, span in spans.items() if reached.get(place, 0) > span.stop}
    identified = [role for role in ALL_ROLES if f"id of {role}" in origin]
    for role in dict.fromkeys([*identified, *(role for role, _ in spans)]):
        if role in shortened or changed & {"cluster", f"id of {role}"}:
            detail = _LABELS_KEPT if role == "labeled" else "the store keeps all that it had read"
            update.losses.append(StoreLoss("topic_remade", role, 1, now, detail))
            update.offsets |= {place: 0 for place in [*reached, *spans] if place[0] == role}
    update.facts |= counted_facts({place: 0 for place in update.offsets if place in counted})
    offsets, reached = offsets | update.offsets, reached | update.offsets

    for place, span in spans.items():
        update.offsets[place] = max(offsets.get(place, 0), span.start)
        if (unread := reached.get(place, span.start)) < span.start:
            detail = f"partition {place[1]}, offsets {unread} to {span.start - 1}"
            update.losses.append(StoreLoss("expired", place[0], span.start - unread, now, detail))
    # Of several workers that find the same loss, only the first counts it.
    update.expected_offsets = {place: stored.get(place) for place in update.offsets}
    update.expected_facts = {name: facts[name] for name in changed}
    return update


def counted_offsets(facts: dict[str, str]) -> Offsets:
    """How far the store has ever read, even before a rebuild. Losses up to there are counted."""
    return {
        (role, int(name.split()[-1])): int(offset or 0)
        for role in ALL_ROLES
        for name, offset in facts.items()
        if name.startswith(f"counted {role} ")
    }


def facts_for_rebuild(old: PostStore, settings: Settings) -> dict[str, str]:
    """What a rebuilt store must know of the old one, if the same topics are to fill it."""
    facts = old.facts()
    same = {"topics": topic_list(settings), "bootstrap": settings.kafka.bootstrap}
    if not same.items() <= facts.items():
        return {}
    ids = {name: facts[name] for name in facts if name == "cluster" or name.startswith("id of ")}
    return same | ids | counted_facts(_furthest(old.offsets(), counted_offsets(facts)))


def is_about_topics(fact: str) -> bool:
    """Whether it holds only for the topics that filled the store, and the indexer that did so."""
    is_named = fact in ("topics", "bootstrap", "cluster", "indexer")
    return is_named or fact.startswith(("id of ", "counted ", "indexer "))


def facts_for_restore(settings: Settings, topics: IndexedTopics, ends: Offsets) -> dict[str, str]:
    """Those of a restored store, which has counted the losses in these topics up to `ends`."""
    return origin_of(settings, topics) | counted_facts(ends)


def counted_facts(offsets: Offsets) -> dict[str, str]:
    return {f"counted {role} {number}": str(offset) for (role, number), offset in offsets.items()}


def _furthest(one: Offsets, other: Offsets) -> Offsets:
    return {place: max(one.get(place, 0), other.get(place, 0)) for place in one | other}


def _other_origin(origin: str) -> InputError:
    return InputError(
        f"The store was filled from {origin}. Check --bootstrap and --prefix, choose another "
        "file with --store, or pass --rebuild to replace its contents."
    )
