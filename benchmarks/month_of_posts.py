"""A month of scored posts, of any size, made from the corpus's real tweets.

The tweets are scored by the starter with 200 brands. Nine in ten are spread over 29 days, and the
rest make a spike in the last ten minutes. One in ten is a copy, one in ten is by a single author,
and one in 500 has a label.
"""

import random
from dataclasses import dataclass

import msgspec

import ensemble
from benchmarks.streaming import corpus
from stream.messages import BrandLabel, Draw, Post, Scored
from stream.pipeline import Pipeline
from stream.services.web.filters import iso_time
from stream.settings import load_settings
from stream.store.interface import StoreUpdate
from stream.store.posts import Correction, LabelRecord, text_digest

BRANDS, BATCH = 200, 5000
SPIKE_SECONDS = 600
_SPREAD_SECONDS = 29 * 86400
_LABELLED_EVERY = 500
_SOURCES = ("x", "x", "x", "bluesky", "mastodon", "reviews")


def scored_tweets(config):
    tweets = [msgspec.json.decode(corpus.post(n)[1], type=Post) for n in range(len(corpus.texts()))]
    pipeline = Pipeline.from_settings(load_settings(config))
    return pipeline.match(tweets, [""] * len(tweets)).score(ensemble.load()).messages()


def post_id(number):
    return str(1_900_000_000_000_000_000 + number)


@dataclass
class MonthOfPosts:
    """`count` posts up to the time `end`. Those with higher numbers all arrive at `end`."""

    tweets: list[Scored]
    count: int
    end: float

    def update(self, numbers: range) -> StoreUpdate:
        """The same range always gives the same posts."""
        chance = random.Random(numbers.start)
        posts = [self._entry(number, chance) for number in numbers]
        labelled = posts[-numbers.start % _LABELLED_EVERY :: _LABELLED_EVERY]
        return StoreUpdate(posts, corrections={post.id: self._label(post) for post, _ in labelled})

    def _entry(self, number, chance):
        lap, place = divmod(number, len(self.tweets))
        post, received = self.tweets[place], self._received(number)
        return msgspec.structs.replace(
            post,
            id=post_id(number),
            received_at=iso_time(int(received)),
            text=post.text if chance.random() < 0.1 else f"{post.text} {lap}",
            author="loud" if chance.random() < 0.1 else f"user{chance.randrange(self.count // 4)}",
            source=chance.choice(_SOURCES),
            followers=int(chance.lognormvariate(5, 2)),
        ), received

    def _received(self, number):
        spread = self.count * 9 // 10
        if number < spread:
            return self.end - SPIKE_SECONDS - _SPREAD_SECONDS * (1 - number / spread)
        return self.end - SPIKE_SECONDS * max(0, self.count - number) / (self.count - spread)

    def _label(self, post):
        brands = [BrandLabel(brand.name, brand.label) for brand in post.brands]
        correction = Correction(post.label, "sample", brands, draw=Draw(0, int(self.end) + 1))
        return LabelRecord(correction, self.end, text_digest(post.text))


def batches(start, stop):
    return (range(first, min(stop, first + BATCH)) for first in range(start, stop, BATCH))
