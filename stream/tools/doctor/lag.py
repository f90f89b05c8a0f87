"""Whether scorers keep up with `raw` and the store with `scored`, and what was rejected lately."""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing

from kafka import KafkaConsumer, TopicPartition

from ensemble.errors import InputError
from stream.kafka.clients import new_consumer
from stream.kafka.cluster import identify_topics
from stream.kafka.ranges import spans_of
from stream.services.indexer.sharing import page_indexes
from stream.settings import Settings
from stream.store import open_store
from stream.store.interface import StoreDamagedError, StoreUnavailableError
from stream.tools.doctor.survey import (
    Finding,
    Survey,
    failure,
    failure_of,
    ok,
    spell_duration,
    warning,
)

_RECENT_SECONDS = 3600
# A record that has waited this share of its topic's retention is about to be lost.
_NEARLY_EXPIRED = 0.75


def check_lag(
    survey: Survey, max_lag: float, other_topics: Sequence[str] = ()
) -> Iterator[Finding]:
    """`max_lag` is how many seconds a record may wait."""
    raw, name = survey.names["raw"], f"{survey.settings.prefix}.scorer"
    group = survey.group(name)
    if survey.topic("raw").is_forbidden or group.is_forbidden:
        yield warning("Not checked.", f"That needs Describe on topic {raw} and on group {name}.")
        return
    # Read before the end offsets, so that no commit can be beyond them.
    commits = survey.admin.list_group_offsets(name)[name] if group.exists else {}
    with closing(new_consumer(survey.settings)) as consumer:
        spans = spans_of(consumer, raw) if survey.topic("raw").exists else {}
        done = {at: commit.offset for at, commit in commits.items() if commit.offset >= 0}
        ours = {at: done[at] for at in spans if at in done}
        yield from _check_expiry(survey, consumer, "raw", spans, ours)
        for topic in other_topics:
            spans |= spans_of(consumer, topic)
        recent = offsets_since(consumer, spans, max_lag)
    raw = " and ".join([raw, *other_topics])
    nexts = {at: max(span.start, done.get(at, 0)) for at, span in spans.items()}
    waiting = sum(max(0, span.stop - nexts[at]) for at, span in spans.items())
    overdue = sum(max(0, recent[at] - nexts[at]) for at in spans)
    scorers = len(group.parts)

    if not scorers:
        yield (failure if overdue else warning)(
            f"No scorer is running, and {waiting:,} record(s) of {raw} wait.",
            "Start one with: polarity scorer",
        )
    elif overdue:
        room = "" if scorers < len(spans) else f"add partitions to {raw} and "
        yield failure(
            f"{waiting:,} record(s) wait for {scorers} scorer(s), "
            f"{overdue:,} of them for over {max_lag:g} s.",
            f"Run this again, and unless the number falls, {room}start more scorers.",
        )
    else:
        spares = f" ({scorers - len(spans)} spare)" if scorers > len(spans) else ""
        yield ok(f"{scorers} scorer(s){spares} keep up: {waiting:,} record(s) wait.")


def check_indexers(
    survey: Survey, settings: Settings, commands: Collection[str]
) -> Iterator[Finding]:
    """Those of a shared store, which divide the work in a consumer group."""
    name = f"{survey.settings.prefix}.indexer"
    group = survey.group(name)
    is_needed = "indexer" in commands or ("web" in commands and page_indexes(settings))
    if commands and not is_needed:
        return
    if group.forbids("Read"):
        yield (failure if is_needed else warning)(
            "This user lacks a right that the indexers of OpenSearch need.",
            f"Ask the cluster's administrator for Read on group {name}.",
        )
    elif group.parts:
        yield ok(f"{len(group.parts)} indexer(s) are running.")
    elif not commands:
        yield warning("No indexer is filling the store.", "Start one with: polarity indexer")


def check_store(survey: Survey, settings: Settings) -> Iterator[Finding]:
    """Says nothing unless this machine has a store that was filled from this `scored` topic."""
    try:
        with open_store(settings, "read") as store:
            facts, offsets = store.facts(), store.offsets()
    except StoreUnavailableError:
        return
    except (InputError, StoreDamagedError) as error:
        yield failure_of(error)
        return
    name = survey.names["scored"]
    if not survey.topic("scored").exists:
        return
    if facts.get("id of scored") != identify_topics(survey.admin, [name])[name].id:
        return
    with closing(new_consumer(survey.settings)) as consumer:
        spans = spans_of(consumer, name)
        done = {at: offsets[key] for at in spans if (key := ("scored", at.partition)) in offsets}
        found = list(_check_expiry(survey, consumer, "scored", spans, done))
    waiting = sum(
        max(0, span.stop - max(span.start, done.get(at, 0))) for at, span in spans.items()
    )
    yield from found or [ok(f"{waiting:,} record(s) of {name} wait for {store.name}.")]


def _check_expiry(
    survey: Survey,
    consumer: KafkaConsumer,
    role: str,
    spans: dict[TopicPartition, range],
    done: dict[TopicPartition, int],
) -> Iterator[Finding]:
    """What retention has taken, or soon will, beyond the offsets that the reader has reached."""
    name, kept = survey.names[role], survey.retention(role)
    read, reader = ("scored", "a scorer") if role == "raw" else ("stored", "the page")
    if expired := sum(max(0, spans[at].start - offset) for at, offset in done.items()):
        yield failure(
            f"{expired:,} record(s) left {name} before they were {read}.",
            f"Raise its retention, and keep {reader} running.",
        )
    if kept is None or kept == math.inf:
        return
    safe = offsets_since(consumer, spans, kept * _NEARLY_EXPIRED)
    if count := sum(
        max(0, safe[at] - max(span.start, done.get(at, 0))) for at, span in spans.items()
    ):
        yield warning(
            f"{count:,} record(s) of {name} are not {read} yet, and may expire within "
            f"{spell_duration(kept * (1 - _NEARLY_EXPIRED))}.",
            f"Have {reader} catch up, or raise the topic's retention.ms.",
        )


def check_dead_letters(survey: Survey) -> Iterator[Finding]:
    if not survey.topic("dead").exists:
        return
    with closing(new_consumer(survey.settings)) as consumer:
        spans = spans_of(consumer, survey.names["dead"])
        recent = offsets_since(consumer, spans, _RECENT_SECONDS)
    if count := sum(max(0, span.stop - recent[at]) for at, span in spans.items()):
        yield warning(
            f"{count:,} record(s) were rejected in the last hour.", "See why: polarity dead list"
        )
    else:
        yield ok("No record was rejected in the last hour.")


def offsets_since(
    consumer: KafkaConsumer, spans: dict[TopicPartition, range], seconds: float
) -> dict[TopicPartition, int]:
    """Where each partition's records of the last so many seconds start."""
    since = max(0, int((time.time() - seconds) * 1000))
    firsts = consumer.offsets_for_times(dict.fromkeys(spans, since)) if spans else {}
    return {at: firsts[at].offset if firsts[at] else span.stop for at, span in spans.items()}
