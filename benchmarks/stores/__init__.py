"""SQLite and OpenSearch side by side, with the same posts: indexing, size, and each route's time.

`fill` takes long, needs no quiet machine, and goes on from where it was stopped. It leaves out the
last 100,000 posts, which `measure` stores against the clock before it times the page. `report`
prints the figures that are kept in the folder, and fails if the stores' counts differ.
"""

import os
import tempfile
from pathlib import Path

from benchmarks.stores import reading, report, writing
from benchmarks.stores.engines import ENGINES
from benchmarks.stores.folder import Folder
from benchmarks.streaming.workers import note

SIZES = (1_000_000, 10_000_000)
# Under root, OpenSearch runs as `nobody`, who may not be able to reach the checkout.
FOLDER = Path(tempfile.gettempdir()) / "polarity-stores"


def run() -> dict:
    folder, figures = Folder(FOLDER), {}
    for size in SIZES:
        for name in ENGINES:
            measure(folder, name, size)
            kept = figures[f"{name}, {size}"] = folder.figures(name, size)
            for timing in kept["requests"].values():
                timing.pop("counts", None)
    note(report.tables(folder, SIZES))
    check_counts(folder, SIZES)
    note(f"The stores stay in {FOLDER} for the next run. Remove it to time indexing again.")
    return figures


def fill(folder, name, size):
    with ENGINES[name](folder, size) as engine:
        writing.fill(engine)


def measure(folder, name, size, **asking):
    """What is not measured again keeps its earlier figure, as the rate of a full store does."""
    with ENGINES[name](folder, size) as engine:
        writing.fill(engine)
        if rates := writing.time_last_posts(engine):
            folder.add_figures(name, size, **rates)
            note(f"{name}: {rates}")
        with engine.open("read") as store:
            held = store.summary()
        if held.posts != (sent := writing.posts_sent(engine)):
            raise RuntimeError(f"{name} holds {held.posts:,} posts of the {sent:,} it was given")
        cores, bytes_a_post = len(os.sched_getaffinity(0)), round(held.bytes / held.posts)
        folder.add_figures(name, size, cores=cores, bytes_a_post=bytes_a_post)
        timings = folder.figures(name, size).get("requests", {})
        for request, timing in reading.time_routes(engine, **asking).items():
            timings[request] = timing | {"posts_held": held.posts}
        folder.add_figures(name, size, requests=timings)


def check_counts(folder, sizes):
    if any(report.compare(folder, size)[1] for size in sizes):
        raise SystemExit("The stores gave different counts.")
