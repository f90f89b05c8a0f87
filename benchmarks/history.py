"""How long a running page takes to apply a new model, rule and theme to a million stored tweets.

Encoding a million would take hours, so the posts repeat a few thousand real tweets, which are
encoded once. Each post has its own stored copy of its vectors, and is read, matched, scored and
written by itself: nothing that is timed knows a text again. New posts arrive all the while.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
import urllib.request
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

import ensemble
from benchmarks import labelled
from benchmarks.streaming import corpus
from benchmarks.streaming.workers import Bench, check_alive, get, note, wait_until_ready
from ensemble.encoder.reuse import reusing_vectors
from stream.kafka.clients import BlockingWriter
from stream.kafka.local.broker import LocalBroker, free_port
from stream.messages import Post
from stream.models.store import ModelStore
from stream.pipeline import Pipeline
from stream.pipeline.vectors import encode_posts, rescore_posts
from stream.services.web.filters import iso_time
from stream.settings import load_settings
from stream.store import open_store
from stream.store.backlog import Outcome, Step
from stream.store.interface import StoreUpdate

POSTS, TEXTS = 1_000_000, 5000
_BRANDS, _LABELS, _BATCH = 50, 200, 5000
_SPREAD_SECONDS = 29 * 86400
_NEW_BRAND, _NEW_RULE = "Flying", {"query": "flight* OR plane OR airport"}
_NEW_THEME = {"description": "travel and holidays"}
_REQUESTS = {
    "overview": "overview?period=30d",
    "filtered list": "posts?period=30d&brand=united&label=negative",
}
_ARRIVALS_A_ROUND, _ROUND_SECONDS = 20, 1


def run(posts=POSTS, texts=TEXTS, bootstrap=None) -> dict:
    """Seconds for each change to reach every post, and the page's answers meanwhile."""
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="polarity-")))
        config, path = folder / "settings.toml", folder / "posts.sqlite"
        config.write_text(corpus.brand_rules(_BRANDS))
        adapted, scored, vectors, rounding = _prepare(config, texts)
        _build(path, scored, vectors, posts)

        bootstrap = bootstrap or running.enter_context(LocalBroker(folder / "kafka")).bootstrap
        bench = running.enter_context(Bench(bootstrap, folder, cores=()))
        (kafka, topics), port = bench.fresh(), free_port()
        arguments = ["--port", port, "--store", path, "--config", config]
        page = running.enter_context(bench.polarity("web", kafka, *arguments, core=None))
        wait_until_ready(page, port)
        writer = running.enter_context(closing(BlockingWriter(kafka)))
        user = _User(page, port, writer, topics.scored, scored)

        user.until_applied("check")
        results = {"at_rest": user.meanwhile(lambda rounds: rounds < 10)}
        with ModelStore(kafka) as models:
            models.publish(adapted)
        results["new_model"] = user.until_applied("model")
        user.put(f"brands/{_NEW_BRAND}", _NEW_RULE)
        results["new_rule"] = user.until_applied("brand_added")
        results["new_rule"]["matches"] = user.ask(f"posts?period=all&brand={_NEW_BRAND}")["total"]
        user.put("themes/Travel", _NEW_THEME)
        results["new_theme"] = user.until_applied("themes")
        oldest = user.ask("post?id=0")["post"]
        assert oldest["model"] == adapted.version, oldest
        return {
            "cores": len(os.sched_getaffinity(0)),
            "posts": posts,
            "distinct_texts": len(scored),
            "store_mb": round(path.stat().st_size / 1e6),
            "vector_bytes_a_post": round(statistics.mean(map(len, vectors))),
            "rounding": rounding,
            **results,
        }


def _prepare(config, texts):
    note(f"Encoding {texts:,} tweets")
    starter, (sample, _) = ensemble.load(effort="full"), labelled.airline().split(_LABELS, 0)
    tweets = [msgspec.json.decode(corpus.post(n)[1], type=Post) for n in range(texts)]
    matched = Pipeline.from_settings(load_settings(config)).match(tweets, [""] * texts)
    with reusing_vectors():
        adapted = ensemble.adapt(starter, sample.texts, sample.labels)
        scored, vectors = matched.score(starter).messages(), encode_posts(starter, matched)
        rows, kept, close_calls = rescore_posts(adapted, matched, vectors)
        exact = matched.score(adapted).take(rows)
    differs = kept.labels != exact.labels
    differs[kept.mention_posts[kept.mention_labels != exact.mention_labels]] = True
    rounding = {
        "largest_change_of_a_probability": round(
            max(
                np.abs(kept.probabilities - exact.probabilities).max(),
                np.abs(kept.mention_probabilities - exact.mention_probabilities).max(),
            ),
            4,
        ),
        "posts_with_another_label": int(differs.sum()),
        "of_those_not_encoded_again": int((differs & ~close_calls).sum()),
        "share_encoded_again": round(close_calls.mean(), 4),
    }
    return adapted, scored, vectors, rounding


def _build(path, scored, vectors, posts):
    note(f"Storing {posts:,} posts")
    now = int(time.time())
    with open_store(load_settings(web={"store": str(path)}), "write") as store:
        backlog = store.backlog()
        for start in range(0, posts, _BATCH):
            times = {
                n: now - _SPREAD_SECONDS * (posts - n) // posts
                for n in range(start, min(posts, start + _BATCH))
            }
            store.apply(StoreUpdate([(_copy(scored, n, at), at) for n, at in times.items()]))
            while queued := backlog.peek(Step.ARRIVED, _BATCH):
                kept = [vectors[int(each.post.id) % len(vectors)] for each in queued]
                backlog.finish(Step.ARRIVED, queued, [Outcome(vectors=each) for each in kept])


def _copy(scored, number, second):
    post = scored[number % len(scored)]
    return msgspec.structs.replace(post, id=str(number), received_at=iso_time(second))


class _User:
    """Asks for the page's figures once a second, and sends new posts and waits to see them."""

    def __init__(self, page, port, writer, topic, scored):
        self._page, self._port, self._writer = page, port, writer
        self._topic, self._scored, self._numbers = topic, scored, count(10**12)

    def ask(self, route):
        if (answer := get(self._port, f"/api/{route}")) is None:
            raise RuntimeError(f"The page did not answer /api/{route}")
        return json.loads(answer)

    def put(self, route, body):
        address, headers = f"http://127.0.0.1:{self._port}", {"Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{address}/api/{route}", json.dumps(body).encode(), headers, method="PUT"
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    def until_applied(self, kind):
        """The time includes noticing the change, loading the model and starting the worker."""
        note(f"Waiting for the change: {kind}")
        started = time.perf_counter()
        while not self._is_applying(kind):
            time.sleep(0.05)
        answers = self.meanwhile(lambda rounds: self._is_applying(kind) or not rounds)
        [worker] = (x for x in self._page.children() if x.cmdline()[-1].endswith("worker"))
        return {
            "seconds": round(time.perf_counter() - started, 1),
            "worker_cpu_seconds": round(sum(worker.cpu_times()[:2]), 1),
            "worker_memory_mb": round(worker.memory_info().rss / 1e6),
            "left_to_raise": self.ask("status")["history"]["total"],
            **answers,
        }

    def meanwhile(self, goes_on):
        times = defaultdict(list)
        while goes_on(len(times["new post shown"])):
            round_ends = time.perf_counter() + _ROUND_SECONDS
            for name, route in _REQUESTS.items():
                times[name].append(_seconds(self.ask, route))
            times["new post shown"].append(_seconds(self._send_posts))
            time.sleep(max(0, round_ends - time.perf_counter()))
        return {
            name: {
                "median_ms": round(1000 * statistics.median(each)),
                "worst_ms": round(1000 * max(each)),
            }
            for name, each in times.items()
        }

    def _is_applying(self, kind):
        check_alive(self._page)
        history = self.ask("status")["history"]
        if history["problem"]:
            raise RuntimeError(history["problem"])
        return any(change["kind"] == kind for change in history["changes"])

    def _send_posts(self):
        for _ in range(_ARRIVALS_A_ROUND):
            post = _copy(self._scored, next(self._numbers), int(time.time()))
            self._writer.send(self._topic, post.id.encode(), msgspec.json.encode(post))
        self._writer.flush()
        while get(self._port, f"/api/post?id={post.id}") is None:
            check_alive(self._page)
            time.sleep(0.05)


def _seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.history", description=__doc__)
    parser.add_argument("--posts", type=int, default=POSTS)
    parser.add_argument("--texts", type=int, default=TEXTS, help="How many distinct tweets.")
    parser.add_argument("--bootstrap", metavar="HOST:PORT", help="Use a broker that is running.")
    print(json.dumps(run(**vars(parser.parse_args())), indent=2))
