"""How fast the page answers with a million real tweets in its store, through its HTTP routes.

The posts are those of `benchmarks.month_of_posts`.
"""

import argparse
import itertools
import json
import os
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.brand_preview import time_previews
from benchmarks.month_of_posts import BRANDS, MonthOfPosts, batches, post_id, scored_tweets
from benchmarks.streaming import corpus
from benchmarks.streaming.workers import Bench, check_alive, get, note, wait_until_ready
from stream.kafka.local.broker import LocalBroker, free_port
from stream.settings import load_settings
from stream.store import open_store
from stream.store.handling import Actions, Mute
from stream.store.interface import StoreUpdate

POSTS = 1_000_000
_REPEATS = 7
_BLANKS = itertools.cycle(" " * count for count in range(1, 100))


def run(posts=POSTS, bootstrap=None, store=None) -> dict:
    """Milliseconds for each request. `store` keeps the file, and reuses it when it is there."""
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="polarity-")))
        config = folder / "settings.toml"
        # At any other effort, the encoder would be working through the stored posts meanwhile.
        config.write_text(f'[scorer]\neffort = "fast"\n{corpus.brand_rules(BRANDS)}')
        path = (store or folder / "posts.sqlite").resolve()
        built = {} if path.exists() else build_store(path, config, posts)

        bootstrap = bootstrap or running.enter_context(LocalBroker(folder / "kafka")).bootstrap
        bench = running.enter_context(Bench(bootstrap, folder, cores=()))
        settings, _ = bench.fresh()
        _forget_topics(path)
        port = free_port()
        arguments = ["--port", port, "--store", path, "--config", config]
        page = running.enter_context(bench.polarity("web", settings, *arguments, core=None))
        wait_until_ready(page, port)

        while _ask(port, "status")["history"]["state"] != "idle":
            check_alive(page)
            time.sleep(1)

        first = _time(page, port, "overview", {"period": "30d"}, repeats=1)
        timings = {name: _time(page, port, *asked) for name, asked in _requests(port).items()}
        slowest = max(timings, key=lambda name: timings[name]["median_ms"])
        return {
            "cores": len(os.sched_getaffinity(0)),
            "posts": _ask(port, "status")["posts"],
            "store_mb": round(path.stat().st_size / 1e6),
            "memory_mb": round(page.memory_info().rss / 1e6),
            **built,
            "first_overview_ms": first["worst_ms"],
            "brand_preview_ms": time_previews(port, _ask(port, "brands")["brands"][0]["name"]),
            "slowest": {"request": slowest, **timings[slowest]},
            "requests": timings,
        }


def build_store(path, config, count):
    note(f"Storing {count:,} posts")
    now = time.time()
    month = MonthOfPosts(scored_tweets(config), count, now)
    store = _open(path)
    seconds = 0
    for batch in map(month.update, batches(0, count)):
        started = time.thread_time()
        store.apply(batch)
        seconds += time.thread_time() - started
    started = time.thread_time()
    for mutes in ({"loud": Mute("bench", datetime.now(UTC))}, {"loud": None}):
        store.apply(StoreUpdate(actions=Actions(mutes=mutes)))
    muting = time.thread_time() - started
    store.apply(StoreUpdate(actions=Actions(mutes={"user1": Mute("bench", datetime.now(UTC))})))
    store.apply(StoreUpdate(deletes={post_id(0): now}))
    started = time.thread_time()
    store.maintain()
    scrub = time.thread_time() - started
    store.close()
    return {
        "stored_per_cpu_second": round(count / seconds),
        "scrub_cpu_seconds": round(scrub, 1),
        "mute_and_unmute_cpu_ms": round(1000 * muting, 1),
    }


def _forget_topics(path):
    """A kept store meets new topics on every run, which it would otherwise refuse."""
    with _open(path) as store:
        of_topics = [name for name in store.facts() if not name.startswith("history")]
        store.apply(StoreUpdate(facts=dict.fromkeys(of_topics, "")))


def _open(path):
    return open_store(load_settings(web={"store": str(path)}), "write")


def _requests(port):
    overview = _ask(port, "overview?period=30d")
    sizes = Counter({each["name"]: each["current"]["posts"] for each in overview["brands"]})
    (common, _), *_, (rare, _) = (+sizes).most_common()
    spike = max(overview["bars"], key=lambda bar: bar["posts"])["from"]
    end = overview["period"]["to"]
    old = {"from": overview["bars"][10]["from"], "to": overview["bars"][11]["from"]}
    selections = {
        "everything": {},
        "the spike": {"from": spike, "to": end, "label": "negative"},
        "common brand, negative": {"brand": common, "label": "negative"},
        "rare brand": {"brand": rare},
        "source": {"source": "x"},
        "author of a tenth": {"author": "loud"},
        "common word": {"q": "the"},
        "rare brand, common word": {"brand": rare, "q": "the"},
        "common brand, rare word": {"brand": common, "q": "zebra"},
        "old bar, common word": {**old, "q": "the"},
        "common words that never meet": {"q": "the to a i you user for of in is and united"},
        "phrase of common words that never occurs": {"q": '"the to the to"'},
        "common word, excluded": {"q": "the -the"},
        "all but a rare word": {"q": "-zebra"},
        "prefix": {"q": "delay*"},
        "commonest short prefix": {"q": "th*"},
        "NEAR": {"q": "flight NEAR/3 delay*"},
        "NEAR of common words": {"q": "the NEAR/5 to"},
    }
    lists = {
        "posts": {},
        "posts by reach": {"order": "reach"},
        "posts folded": {"fold": 1},
        "posts folded, by reach": {"fold": 1, "order": "reach"},
    }
    requests = {route: (route, {}) for route in ("status", "model", "facets")}
    requests["one post"] = "post", {"id": post_id(1)}
    requests["inbox"] = "posts", {"period": "all", "status": "assigned"}
    for period in ("15m", "1h", "6h", "24h", "7d", "30d", "all"):
        requests[f"overview: {period}"] = "overview", {"period": period}
    half = {"from": overview["bars"][len(overview["bars"]) // 2]["from"], "to": end}
    requests["overview: two full periods"] = "overview", half
    requests["overview: two full periods, common word"] = "overview", {**half, "q": "the"}
    for name, selection in selections.items():
        parameters = {"period": "30d", **selection}
        for route in ("overview", "terms"):
            requests[f"{route}: {name}"] = route, parameters
        whole = name in ("everything", "source", "common word", "commonest short prefix")
        for kind in lists if whole else ["posts"]:
            requests[f"{kind}: {name}"] = "posts", parameters | lists[kind]
        if whole:
            requests[f"authors: {name}"] = "authors", parameters
    for name, brand in {"everything": "", "rare brand": rare}.items():
        requests[f"review: {name}"] = "review", {"period": "30d", "brand": brand}
    return requests


def _time(page, port, route, parameters, repeats=_REPEATS):
    """The first answer counts like the rest. The server's CPU time is steadier on a busy host."""
    cpu = sum(page.cpu_times()[:2])
    times = []
    for _ in range(repeats):
        # The store remembers recent searches as they were typed, so each is typed anew.
        search = {"q": parameters["q"] + next(_BLANKS)} if "q" in parameters else {}
        started = time.perf_counter()
        _ask(port, f"{route}?{urlencode(parameters | search)}")
        times.append(1000 * (time.perf_counter() - started))
    return {
        "median_ms": round(statistics.median(times), 1),
        "worst_ms": round(max(times), 1),
        "cpu_ms": round(1000 * (sum(page.cpu_times()[:2]) - cpu) / repeats, 1),
    }


def _ask(port, route):
    if (answer := get(port, f"/api/{route}")) is None:
        raise RuntimeError(f"The page did not answer /api/{route}")
    return json.loads(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.page", description=__doc__)
    parser.add_argument("--posts", type=int, default=POSTS)
    parser.add_argument("--bootstrap", metavar="HOST:PORT", help="Use a broker that is running.")
    parser.add_argument("--store", type=Path, help="Keep the store here, and reuse it that day.")
    print(json.dumps(run(**vars(parser.parse_args())), indent=2))
