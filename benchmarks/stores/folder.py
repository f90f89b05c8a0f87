"""The folder that keeps the stores and their figures, with what makes their posts the same."""

import json
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import msgspec

from benchmarks.month_of_posts import BRANDS, MonthOfPosts, scored_tweets
from benchmarks.streaming import corpus
from stream.messages import Scored
from stream.store.handling import Actions, Mute

THEMES = {"Delays": "delay", "Bags": "bag", "Cancellations": "cancel"}
"""By name, how a word of the theme's posts begins."""
NEXT_POST = ("scored", 0)
"""The offset under which a store keeps the number of its next post."""

_RETENTION_DAYS = 36500


class Folder:
    """The scored tweets and the month's end are kept, so that a later run makes the same posts."""

    def __init__(self, path):
        self.path = path.resolve()
        self.config = self.path / "settings.toml"
        self._tweets = self.path / "tweets.json"
        if not self._tweets.exists():
            self._prepare()
        self.end, self.tweets = msgspec.json.decode(
            self._tweets.read_bytes(), type=tuple[int, list[Scored]]
        )

    def _prepare(self):
        self.path.mkdir(parents=True, exist_ok=True)
        self.config.write_text(
            f'[scorer]\neffort = "fast"\n[web]\nretention_days = {_RETENTION_DAYS}\n'
            + corpus.brand_rules(BRANDS)
        )
        # Every twentieth is marked as Spanish, to give the filter by language something to do.
        tweets = [
            tweet if place % 20 else msgspec.structs.replace(tweet, lang="es")
            for place, tweet in enumerate(scored_tweets(self.config))
        ]
        _write_whole(self._tweets, msgspec.json.encode([int(time.time()), tweets]))

    def month(self, count):
        return _ThemedMonth(self.tweets, count, self.end)

    def figures(self, engine, count):
        file = self._figures_file(engine, count)
        return json.loads(file.read_text()) if file.exists() else {}

    def add_figures(self, engine, count, **figures):
        merged = self.figures(engine, count) | figures
        _write_whole(self._figures_file(engine, count), json.dumps(merged, indent=2).encode())

    def _figures_file(self, engine, count):
        return self.path / f"{engine}-{count}.json"


@dataclass
class _ThemedMonth(MonthOfPosts):
    """Its updates also carry themes, one muted author, and the offset from which to resume."""

    @cached_property
    def _themes(self):
        texts = (f" {tweet.text.lower()}" for tweet in self.tweets)
        return [[name for name, start in THEMES.items() if f" {start}" in text] for text in texts]

    def update(self, numbers):
        update = super().update(numbers)
        update.offsets[NEXT_POST] = numbers.stop
        for number, (post, _) in zip(numbers, update.posts, strict=True):
            if themes := self._themes[number % len(self.tweets)]:
                update.themes[post.id] = themes
        if numbers.start == 0:
            mute = Mute("bench", datetime.fromtimestamp(self.end, UTC))
            update.actions = Actions(mutes={"user1": mute})
        return update


def _write_whole(file, content):
    (draft := file.with_suffix(".part")).write_bytes(content)
    draft.replace(file)
