"""Themes against the reasons that people gave the airline complaints, by the product's own path."""

import csv
import gzip
import json
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, normalized_mutual_info_score

import ensemble
from benchmarks.labelled import points
from benchmarks.streaming.corpus import DATA
from benchmarks.streaming.workers import Bench, wait_until_ready
from ensemble.meaning.clusters import OUTSIDE
from stream.insight.themes.applied import desk_sample
from stream.insight.themes.suggestions import Suggester
from stream.insight.themes.trying import marking_order
from stream.kafka.local.broker import LocalBroker, free_port
from stream.messages import Post
from stream.pipeline import Pipeline
from stream.pipeline.subjects import meanings_of
from stream.pipeline.themes import ThemeMatcher, fit
from stream.services.web.filters import iso_time
from stream.settings import load_settings
from stream.store import open_store
from stream.store.interface import StoreUpdate
from stream.store.posts import PostQuery
from stream.watch.brands import Brands
from stream.watch.themes import Theme, ThemeMark, ThemeRule
from stream.watch.themes.packing import pack

# Three ways to describe each reason: by its own name, in a few words, and by examples.
DESCRIPTIONS = {
    "Customer Service Issue": (
        "customer service problem",
        "rude or unhelpful staff, on hold, no reply",
    ),
    "Late Flight": ("late or delayed flight", "delays, waiting to depart, missed connection"),
    "Cancelled Flight": ("cancelled flight", "flight cancelled, need to rebook"),
    "Lost Luggage": ("lost luggage", "lost, missing or delayed bags"),
    "Bad Flight": ("bad experience on board", "uncomfortable seats, wifi, food on the plane"),
}
WORDINGS = dict(
    zip(
        ("names", "few_words", "examples"),
        (list(DESCRIPTIONS), *zip(*DESCRIPTIONS.values(), strict=True)),
        strict=True,
    )
)
AIRLINES = {
    "United": ["united", "unitedairlines"],
    "US Airways": ["usairways", "us airways"],
    "American": ["americanair", "american airlines"],
    "Southwest": ["southwestair", "southwest"],
    "JetBlue": ["jetblue"],
    "Virgin America": ["virginamerica", "virgin america"],
}
MARKS, ASKED_AT_ONCE, TIMED_POSTS = 20, 10, 10_000


def run(bootstrap=None):
    with gzip.open(DATA / "airline/Tweets.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory(prefix="polarity-") as name:
        folder, config = Path(name), Path(name) / "settings.toml"
        config.write_text(
            "".join(f'[[brands]]\nname = "{x}"\nmatch = {terms}\n' for x, terms in AIRLINES.items())
        )
        rules, posts = (
            load_settings(config).brands,
            [Post(str(n), x["text"]) for n, x in enumerate(rows)],
        )
        matched = Pipeline(Brands(rules)).match(posts, [iso_time(time.time())] * len(posts))
        scored = matched.score(ensemble.load()).messages()
        reasons = {str(number): row["negativereason"] for number, row in enumerate(rows)}
        desks = {
            "five_reasons": [post for post in scored if reasons[post.id] in DESCRIPTIONS],
            "all_complaints": [post for post in scored if reasons[post.id]],
        }
        figures = {}
        for desk, kept in desks.items():
            with _store(folder / f"{desk}.sqlite", kept) as store:
                figures[desk] = _measure(Desk(store, rules, kept, reasons))
        _store(folder / "timed.sqlite", scored[:TIMED_POSTS]).close()
        return figures | {"suggesting_seconds": _time_the_route(folder, config, bootstrap)}


def _store(path, posts):
    store, now = open_store(load_settings(web={"store": str(path)}), "write"), time.time()
    store.apply(StoreUpdate([(post, now) for post in posts]))
    return store


def _measure(desk):
    """Mean F1 of the five themes. Each wording has its own draw of marks."""
    figures = {"posts": len(desk.posts)}
    for seed, (wording, descriptions) in enumerate(WORDINGS.items()):
        themes = dict(zip(DESCRIPTIONS, descriptions, strict=True))
        figures[wording] = {
            "described": desk.f1(themes, {}),
            "each_defined_alone": _mean(desk.f1({x: themes[x]}, {}) for x in themes),
            "marked_as_in": desk.f1(themes, desk.examples(seed)),
            "marked_as_asked": desk.f1(themes, desk.answers(themes)),
        }
    figures["mean"] = {
        name: _mean(figures[wording][name] for wording in WORDINGS) for name in figures["names"]
    }
    return figures | desk.suggestions()


class Desk:
    """A store of complaints. Themes are descriptions by reason, and marks are rows by reason."""

    def __init__(self, store, rules, posts, reasons):
        self.store, self.rules, self.posts = store, rules, posts
        self.reasons = np.array([reasons[post.id] for post in posts])
        self.rows = {post.id: row for row, post in enumerate(posts)}
        self.vectors = meanings_of(rules, posts)
        self.sampled = np.array([self.rows[post.id] for post in desk_sample(store)])

    def margins(self, themes, marks):
        defined = [
            Theme(reason, ThemeRule(description), self._marks(reason, marks.get(reason, [])))
            for reason, description in themes.items()
        ]
        fitted = fit(defined, self.rules, self.vectors[self.sampled])
        return ThemeMatcher(fitted, self.rules).margins(self.posts, self.vectors)

    def _marks(self, reason, rows):
        return {
            self.posts[row].id: ThemeMark(self.reasons[row] == reason, pack(self.vectors[row]))
            for row in rows
        }

    def examples(self, seed):
        """Random posts of each theme."""
        choose = np.random.default_rng(seed).choice
        return {x: choose(np.flatnonzero(self.reasons == x), MARKS, False) for x in DESCRIPTIONS}

    def answers(self, themes):
        """The posts that the page asks about, whether they turn out to be in or out."""
        marks = {reason: [] for reason in themes}
        for _ in range(MARKS // ASKED_AT_ONCE):
            for rows, margins in zip(marks.values(), self.margins(themes, marks).T, strict=True):
                asked = self.sampled[marking_order(margins[self.sampled])]
                rows += [row for row in asked[: 2 * MARKS] if row not in rows][:ASKED_AT_ONCE]
        return marks

    def f1(self, themes, marks):
        """A post may get several themes or none, and marked ones do not count."""
        marked = [row for rows in marks.values() for row in rows]
        found = np.delete(self.margins(themes, marks) > 0, marked, axis=0)
        truth = np.delete(self.reasons, marked)
        pairs = zip(themes, found.T, strict=True)
        return points(np.mean([f1_score(truth == reason, has) for reason, has in pairs]))

    def suggestions(self):
        """Posts that are in no suggestion count as one more cluster."""
        found = Suggester(self.store).suggest(self.rules, PostQuery())
        is_offered = np.isin(found.labels, [each.cluster for each in found.offered])
        reasons = self.reasons[[self.rows[each] for each in found.sample.ids]]
        named = np.isin(reasons, list(DESCRIPTIONS))
        labels = np.where(is_offered, found.labels, OUTSIDE)
        return {
            "suggested_nmi": round(normalized_mutual_info_score(reasons[named], labels[named]), 3),
            "suggested": [each.name for each in found.offered],
            "in_a_suggestion": points(is_offered.mean()),
        }


def _time_the_route(folder, config, bootstrap):
    """The first request to a page that has just started, and then the same again."""
    with ExitStack() as running:
        bootstrap = bootstrap or running.enter_context(LocalBroker(folder / "kafka")).bootstrap
        bench = running.enter_context(Bench(bootstrap, folder, cores=()))
        (kafka, _), port = bench.fresh(), free_port()
        arguments = ["--port", port, "--store", folder / "timed.sqlite", "--config", config]
        wait_until_ready(
            running.enter_context(bench.polarity("web", kafka, *arguments, core=None)), port
        )
        seconds = {}
        for visit in ("cold", "again"):
            started = time.perf_counter()
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/themes?period=all") as answer:
                found = json.load(answer)
            seconds[visit] = round(time.perf_counter() - started, 2)
            assert found["posts"] == TIMED_POSTS and found["themes"], found
        return seconds


def _mean(figures):
    return round(float(np.mean(list(figures))), 1)
