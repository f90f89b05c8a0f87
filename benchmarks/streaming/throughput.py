"""Draining a backlog, Kafka to Kafka. Progress is read from the output topic's end offsets."""

import asyncio
import statistics
import time
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

from kafka import TopicPartition

from benchmarks.streaming import corpus
from benchmarks.streaming.workers import PEER_PACKAGES, check_alive, note, peer_python
from stream.kafka.async_writer import AsyncWriter
from stream.kafka.clients import new_consumer
from stream.posts.brands import Brands
from stream.settings import load_settings

BACKLOG = 1_000_000
BRANDS = 200
ROUNDS = 3
WARM_UP_SECONDS = 1
MEASURED_SECONDS = 4


class Sample(NamedTuple):
    time: float
    posts: int
    cpu: float
    resident: int


def compare(bench):
    """The median of a few rounds. Workers take turns, so a slow spell falls on all alike."""
    peer_python()
    config = bench.folder / "brands.toml"
    config.write_text(corpus.brand_rules(BRANDS))
    workers = {
        "scorer": lambda settings: bench.polarity("scorer", settings),
        "scorer_200_brands": lambda settings: bench.polarity(
            "scorer", settings, "--config", config
        ),
        "quix_vader": lambda settings: bench.peer("quix", settings),
        "faust_vader": lambda settings: bench.peer("textbook_faust", settings),
        "bare_loop": lambda settings: bench.peer("bare_loop", settings),
    }
    rounds = defaultdict(list)
    for _ in range(ROUNDS):
        for name, start in workers.items():
            rounds[name].append(_speed(_drain(bench, start, WARM_UP_SECONDS + MEASURED_SECONDS)))
            note("{}: {:,.0f} posts/s, {:.1f} µs of CPU a post".format(name, *rounds[name][-1]))
    rates = {name: statistics.median(rate for rate, _ in runs) for name, runs in rounds.items()}
    named = Brands(load_settings(config).brands).named_in(corpus.texts())
    return {
        "workers": {
            name: {
                "posts_per_second": round(rates[name]),
                "cpu_microseconds_per_post": round(statistics.median(cpu for _, cpu in runs), 1),
                "rounds": [round(rate) for rate, _ in runs],
            }
            for name, runs in rounds.items()
        },
        "times_quix": round(rates["scorer"] / rates["quix_vader"], 2),
        "times_faust": round(rates["scorer"] / rates["faust_vader"], 2),
        "share_of_bare_loop": round(rates["scorer"] / rates["bare_loop"], 2),
        "share_kept_with_200_brands": round(rates["scorer_200_brands"] / rates["scorer"], 2),
        "share_of_posts_naming_a_brand": round(float(named.mean()), 2),
        "peers": list(PEER_PACKAGES),
    }


def memory(bench):
    """Resident memory of one scorer as it works through the whole backlog."""
    note("Memory")
    samples = _drain(bench, lambda settings: bench.polarity("scorer", settings))

    def peak_mb(posts):
        reached = next(index for index, sample in enumerate(samples) if sample.posts >= posts)
        return round(max(sample.resident for sample in samples[: reached + 1]) / 1e6, 1)

    return {"peak_mb_after_posts": {str(n): peak_mb(n) for n in (100_000, 500_000, BACKLOG)}}


def _drain(bench, start, seconds=float("inf")):
    """Samples from the worker's first output, until the time is up or the backlog is gone."""
    if not bench.backlog:
        settings, topics = bench.fresh()
        asyncio.run(_fill(settings, topics.raw))
        bench.backlog = topics.raw
    settings, topics = bench.fresh(raw=bench.backlog)
    partitions = [TopicPartition(topics.scored, n) for n in range(settings.partitions)]
    samples = []
    with closing(new_consumer(settings)) as watcher, start(settings) as worker:
        while not samples or (
            samples[-1].posts < BACKLOG and samples[-1].time - samples[0].time < seconds
        ):
            time.sleep(0.1)
            check_alive(worker)
            if posts := sum(watcher.end_offsets(partitions).values()):
                cpu = sum(worker.cpu_times()[:2])
                samples.append(Sample(time.monotonic(), posts, cpu, worker.memory_info().rss))
    bench.delete([topics.scored])
    return samples


def _speed(samples):
    """Posts a second and CPU microseconds a post, between warming up and running dry."""
    warm_up = min(WARM_UP_SECONDS, (samples[-1].time - samples[0].time) / 4)
    first, *_, last = (
        sample
        for sample in samples
        if sample.time - samples[0].time >= warm_up and sample.posts < BACKLOG
    )
    posts = last.posts - first.posts
    return posts / (last.time - first.time), (last.cpu - first.cpu) / posts * 1e6


async def _fill(settings, topic):
    note(f"Writing {BACKLOG:,} posts")
    async with AsyncWriter(settings) as writer:
        for chunk, start in enumerate(range(0, BACKLOG, 1000)):
            records = [(*corpus.post(number), []) for number in range(start, start + 1000)]
            await (await writer.submit(topic, chunk, records))
