"""Filling a store, and timing the last of its posts."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil

from benchmarks.month_of_posts import batches
from benchmarks.stores.engines import cpu_seconds
from benchmarks.stores.folder import NEXT_POST
from benchmarks.streaming.workers import note

TRICKLE_A_SECOND = 100
_TIMED_POSTS = 100_000
_MAINTAINED_EVERY = 250_000


def fill(engine):
    """Store all but the posts that are to be timed, going on from where the store has got to."""
    month = engine.month
    with engine.open() as store:
        for numbers in batches(_next_post(store), _first_timed(month)):
            store.apply(month.update(numbers))
            if numbers.stop % _MAINTAINED_EVERY == 0:
                store.maintain()
                note(f"{engine.name}: {numbers.stop:,} of {month.count:,} posts")
        store.maintain()
    engine.settle()


def time_last_posts(engine):
    """The rate at full size, or None if the store has those posts already."""
    month, working = engine.month, (psutil.Process(), *engine.processes)
    with engine.open() as store:
        updates = [month.update(numbers) for numbers in batches(_next_post(store), month.count)]
        if not updates:
            return None
        engine.warm_up(updates[: len(updates) // 2])
        engine.settle()
        started, cpu = time.perf_counter(), cpu_seconds(working)
        with _every_second(store.maintain):
            for update in updates:
                store.apply(update)
        store.maintain()
        seconds = time.perf_counter() - started
        engine.settle()
        cpu = cpu_seconds(working) - cpu
    posts = sum(len(update.posts) for update in updates)
    return {
        "timed_posts": posts,
        "posts_a_second": round(posts / seconds),
        "posts_a_cpu_second": round(posts / cpu),
    }


def posts_sent(engine):
    with engine.open("read") as store:
        return _next_post(store)


@contextmanager
def trickling(engine):
    """New posts join the spike once a second, and the store is maintained as by an indexer."""
    with engine.open() as store:
        starts = itertools.count(_next_post(store), TRICKLE_A_SECOND)

        def add_posts():
            start = next(starts)
            store.apply(engine.month.update(range(start, start + TRICKLE_A_SECOND)))

        add_posts()
        with _every_second(add_posts), _every_second(store.maintain):
            yield
        store.maintain()
    engine.settle()


@contextmanager
def _every_second(work):
    ended = threading.Event()

    def repeat():
        while not ended.wait(1):
            work()

    with ThreadPoolExecutor(1) as thread:
        repeating = thread.submit(repeat)
        try:
            yield
        finally:
            ended.set()
        repeating.result()


def _first_timed(month):
    return month.count - min(_TIMED_POSTS, month.count // 5)


def _next_post(store):
    return store.offsets().get(NEXT_POST, 0)
