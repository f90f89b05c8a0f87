"""Whether net sentiment's intervals hold the truth, on the airline tweets.

The tweets are scored and stored, a random few get the crowd's labels, and the figures are read as
the page reads them. An airline's true figure is that of the crowd's labels for all its tweets.
"""

import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import ensemble
from benchmarks.labelled import points
from benchmarks.streaming.corpus import AIRLINES, DATA
from benchmarks.streaming.workers import note
from ensemble.encoder.reuse import reusing_vectors
from stream.inputs.files import ReadOptions, read_posts
from stream.insight.chance import Z_95
from stream.insight.evidence import Evidence
from stream.insight.figures import period_between, whole_period
from stream.insight.overview import overview_of
from stream.messages import Labeled
from stream.pipeline import Pipeline
from stream.pipeline.examples import training_examples
from stream.settings import load_settings
from stream.settings.brands import Brand
from stream.store import open_store
from stream.store.interface import StoreUpdate
from stream.store.posts import (
    DAY,
    SIDES,
    Correction,
    LabelRecord,
    PostQuery,
    epoch_seconds,
    text_digest,
)
from stream.watch.brands import Brands

LABELS, DRAWS, PROMOTED_DRAWS, CORRECTIONS = 200, 200, 40, 500
SEARCHES = ("bag*", "cancel*", "delay*", "thank*")


@reusing_vectors()
def run(draws=DRAWS, promoted_draws=PROMOTED_DRAWS):
    note("Scoring the airline tweets")
    file = DATA / "airline/Tweets.csv.gz"
    read = read_posts([file], ReadOptions(labels=True), lambda message: None)
    tweets = list({tweet.id: tweet for tweet in read}.values())
    brands = Brands([Brand(name=name, match=[f"@{name}"]) for name in AIRLINES])
    starter = ensemble.load(effort="full")
    figures = {"tweets": len(tweets), "labels": LABELS}
    with desk_of(tweets, brands, starter) as desk:
        note(f"{draws} draws of {LABELS} labels")
        figures["starter"] = measure(desk, draws, slices=True)
        note(f"The same, with {CORRECTIONS} of the model's mistakes corrected as well")
        figures["with_corrections"] = measure(desk, draws, corrections=CORRECTIONS)
    with desk_of(tweets, brands, starter.at("fast")) as desk:
        figures["starter_fast"] = measure(desk, draws)
    note(f"{promoted_draws} draws, each scored again by a model that learnt its labels")
    promoted, flattered = Scores(), Scores()
    for seed in range(promoted_draws):
        picks = drawn(tweets, seed)
        examples = training_examples(picks, brands)
        adapted = ensemble.adapt(starter, examples.texts, examples.labels)
        with desk_of(tweets, brands, adapted) as desk:
            measure_once(desk, picks, promoted)
            # For contrast: the starter vouches for every verdict, as it has learnt no label.
            desk.model = starter
            measure_once(desk, picks, flattered)
    return figures | {
        "promoted": promoted.summary(),
        "judged_on_what_it_learnt": flattered.summary(),
    }


class Desk:
    """A store of scored tweets, whose true labels are known."""

    def __init__(self, store, tweets, brands, model):
        self.store, self.tweets, self.brands, self.model = store, tweets, brands, model
        times = [tweet.created_at for tweet in tweets]
        scored = Pipeline(brands).match([tweet.bare() for tweet in tweets], times).score(model)
        self.posts = {post.id: post for post in scored.messages()}
        store.apply(StoreUpdate([(p, epoch_seconds(p.created_at)) for p in self.posts.values()]))
        self.period = whole_period(store, 0)
        self.nets = {tweet.id: SIDES.index(tweet.label) - 1 for tweet in tweets}
        self._ids = {}

    def ids(self, query):
        if query not in self._ids:
            self._ids[query] = {each.post.id for page in self.store.scan(query) for each in page}
        return self._ids[query]

    def truth(self, query):
        return np.mean([self.nets[each] for each in self.ids(query)])

    @contextmanager
    def labelled(self, labels):
        """The evidence of these labels, which are withdrawn afterwards."""
        given = {
            each.id: LabelRecord(Correction(each.label, each.origin), 0, text_digest(each.text))
            for each in labels
        }
        self.store.apply(StoreUpdate(corrections=given))
        yield Evidence.read(self.store, [self.model], self.brands)
        self.store.apply(StoreUpdate(corrections=dict.fromkeys(given, LabelRecord(None, 0))))


@contextmanager
def desk_of(tweets, brands, model):
    with tempfile.TemporaryDirectory() as folder:
        web = {"store": str(Path(folder, "posts.sqlite")), "retention_days": 36500}
        with open_store(load_settings(web=web), "write") as store:
            yield Desk(store, tweets, brands, model)


class Scores:
    """For each slice and method: how often the truth was covered, and errors and widths."""

    def __init__(self):
        self._rows = defaultdict(lambda: defaultdict(list))

    def add(self, name, method, truth, value, interval=None):
        # A figure that has no interval counts as a miss.
        low, high = interval or (np.nan, np.nan)
        covers = low <= round(truth, 4) <= high
        self._rows[name][method].append((covers, abs(value - truth), value - truth, high - low))

    def summary(self):
        return {
            name: {method: self._means(np.array(rows)) for method, rows in methods.items()}
            for name, methods in self._rows.items()
        }

    @staticmethod
    def _means(rows):
        covered, error, bias = rows[:, :3].mean(axis=0)
        figures = {"error": points(error), "bias": points(bias)}
        if len(widths := rows[np.isfinite(rows[:, 3]), 3]):
            figures |= {"coverage": points(covered), "width": points(widths.mean())}
        return figures


def drawn(tweets, seed):
    return [tweets[at] for at in np.random.default_rng(seed).permutation(len(tweets))[:LABELS]]


def measure(desk, draws, corrections=0, slices=False):
    scores = Scores()
    for seed in range(draws):
        picks = drawn(desk.tweets, seed)
        measure_once(desk, picks + _mistakes(desk, picks, corrections, seed), scores, slices)
    return scores.summary()


def measure_once(desk, labels, scores, slices=False):
    picked = {each.id for each in labels if each.origin == "sample"}
    with desk.labelled(labels) as evidence:
        found = overview_of(desk.store, evidence, desk.period, PostQuery())
        for name, row in [*found.brands.items(), (None, found.headline)]:
            query, figures = PostQuery(brand=name), row.current
            truth, own = desk.truth(query), [desk.nets[each] for each in picked & desk.ids(query)]
            for key in (name, "mean of the brands") if name else ("all posts",):
                scores.add(key, "checked", truth, figures.net_sentiment, figures.net_interval)
                scores.add(key, "model_alone", truth, figures.model_net_sentiment)
                scores.add(key, "labels_alone", truth, *_labels_alone(own))
        if slices:
            for key, query, figures in _slices(desk, evidence, found):
                if figures.posts:
                    truth = desk.truth(query)
                    scores.add(key, "checked", truth, figures.net_sentiment, figures.net_interval)
                    scores.add(key, "model_alone", truth, figures.model_net_sentiment)


def _slices(desk, evidence, found):
    """Bars, a day, and searches: each with its query and figures."""
    period = desk.period
    for start, bar in zip(range(period.start, period.end, period.step), found.bars, strict=True):
        yield "each bar", PostQuery(start, start + period.step), bar
    day = period_between(period.end - 2 * DAY, period.end - DAY)
    for name, row in overview_of(desk.store, evidence, day, PostQuery()).brands.items():
        yield "each brand on one day", PostQuery(day.start, day.end, name), row.current
    for search in SEARCHES:
        query = PostQuery(search=search)
        yield (
            "each search",
            query,
            overview_of(desk.store, evidence, period, query).headline.current,
        )


def _labels_alone(nets):
    """The mean of a brand's own labels, with the textbook interval."""
    if len(nets) < 2:
        return np.mean(nets or [0]), None
    mean, margin = np.mean(nets), Z_95 * np.std(nets, ddof=1) / np.sqrt(len(nets))
    return mean, (mean - margin, mean + margin)


def _mistakes(desk, picks, count, seed):
    """Corrections as people make them: only of posts that the model got wrong."""
    picked = {each.id for each in picks}
    wrong = [t for t in desk.tweets if t.label != desk.posts[t.id].label and t.id not in picked]
    chosen = [wrong[at] for at in np.random.default_rng(seed).permutation(len(wrong))[:count]]
    return [Labeled(each.id, each.text, label=each.label, origin="targeted") for each in chosen]
