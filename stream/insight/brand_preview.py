"""What a brand's rule would match among the stored posts, judged by the scorer's own matcher.

A small store is read whole. In a large one, the newest posts that have any of the rule's words
are each judged, and a random sample stands for all the others. So a rare brand is counted nearly
exactly, a common one is estimated, and the search index can never bias the count.
"""

import json
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream.inputs.query_fields import fields_of
from stream.messages import Post
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery, StoredPost
from stream.watch.brands import Brands
from stream.watch.brands.names import all_names
from stream.watch.query import LONGEST_SEARCH

_SAMPLED = 20_000
_SAMPLED_CHARACTERS = 8_000_000
_NEWEST = 1000
_MATCHED_AT_ONCE = 2000  # The matcher's arrays take tens of bytes a character.
_SEARCHED_NAMES = 8
_EXAMPLES = 20
_SUGGESTIONS = 6
_SAMPLE_SECONDS = 60
_READ_AT_ONCE = 5000
# A missed tag is worth a warning if it is in so many sampled posts, and adds so much to its brand.
_FEWEST_MISSED, _LEAST_GAIN = 5, 0.2
_TAG = re.compile(r"(?<![\w/&])[@#]\w{2,50}")


class Found(NamedTuple):
    """How many stored posts meet a condition, and some of them, newest first."""

    posts: int
    examples: list[StoredPost]


class Preview(NamedTuple):
    """`gained` and `lost` compare the rule with the saved one, if there is one."""

    posts: int
    examined: int
    matches: Found
    gained: Found | None
    lost: Found | None
    suggestions: list[str]
    """Handles and hashtags in stored posts that resemble the name, and are missed."""


class MissedTag(NamedTuple):
    """A handle or hashtag that resembles a brand's name, and the posts that it would add."""

    brand: str
    tag: str
    posts: int


class _Sample:
    def __init__(self, store: PostStore, size: int) -> None:
        self.summary, self.drawn_at = store.summary(), time.monotonic()
        self.posts: list[Post] = []
        room = _SAMPLED_CHARACTERS
        # Seeded, so that an estimate does not move while neither the posts nor the rule do.
        for stored in islice(store.sample(PostQuery(status="any"), random.Random(0)), size):
            post = stored.post
            self.posts.append(
                Post(post.id, post.text, author=post.author, source=post.source, lang=post.lang)
            )
            if (room := room - len(post.text)) < 0:
                break

    @cached_property
    def tags(self) -> Counter[str]:
        return Counter(_TAG.findall("\n".join(post.text for post in self.posts).lower()))


class BrandPreviewer:
    """Keeps its sample between calls, which come with every few keys that someone types."""

    def __init__(self, store: PostStore, sample_size: int = _SAMPLED) -> None:
        self._store, self._sample_size = store, sample_size
        self._sample: _Sample | None = None
        self._lock = threading.Lock()

    def preview(self, brand: Brand, saved: Brand | None = None) -> Preview:
        sample = self._current_sample()
        newest = self._newest_naming([brand, saved] if saved else [brand])
        known = {post.id for post in newest}
        others = [post for post in sample.posts if post.id not in known]
        posts = newest + others
        stored = max(sample.summary.posts, len(posts))
        weight = (stored - len(newest)) / max(len(others), 1)

        def found(chosen: np.ndarray) -> Found:
            count = chosen[: len(newest)].sum() + weight * chosen[len(newest) :].sum()
            rows = np.flatnonzero(chosen)[:_EXAMPLES].tolist()
            # They are read again, since the sample may hold a post that has been deleted.
            examples = self._store.get_many([posts[row].id for row in rows]).values()
            return Found(round(count), sorted(examples, key=lambda each: -each.time))

        now = _matching(brand, posts)
        gained = lost = None
        if saved:
            before = now if saved == brand else _matching(saved, posts)
            gained, lost = found(now & ~before), found(before & ~now)
        suggestions = _suggestions(brand, sample.tags)
        return Preview(stored, len(posts), found(now), gained, lost, suggestions)

    def missed_tags(self, brands: Sequence[Brand]) -> tuple[list[MissedTag], bool]:
        """Those whose lack distorts a brand's figures, largest first, and if counts are exact."""
        sample = self._current_sample()
        weight = max(sample.summary.posts / max(len(sample.posts), 1), 1)
        common = Counter({tag: n for tag, n in sample.tags.items() if n >= _FEWEST_MISSED})
        missed = []
        for brand in brands:
            if not (tags := _suggestions(brand, common)):
                continue
            matched = _matching(brand, sample.posts)
            others = [post for post, has in zip(sample.posts, matched, strict=True) if not has]
            gains = Counter(tag for post in others for tag in set(_TAG.findall(post.text.lower())))
            # One at a time, since the others may be small beside the brand once it has this one.
            tag = max(tags, key=gains.__getitem__)
            if gains[tag] >= max(_FEWEST_MISSED, _LEAST_GAIN * matched.sum()):
                missed.append(MissedTag(brand.name, tag, round(weight * gains[tag])))
        return sorted(missed, key=lambda each: -each.posts), weight == 1

    def _current_sample(self) -> _Sample:
        with self._lock:
            if not self._sample or self._is_stale(self._sample):
                self._sample = _Sample(self._store, self._sample_size)
            return self._sample

    def _is_stale(self, sample: _Sample) -> bool:
        """A store too large to read again at once may move on by a hundredth, or for a minute."""
        then, now = sample.summary, self._store.summary()
        return now.revision != then.revision and (
            now.posts <= _READ_AT_ONCE
            or abs(now.posts - then.posts) > then.posts / 100
            or time.monotonic() - sample.drawn_at > _SAMPLE_SECONDS
        )

    def _newest_naming(self, brands: Sequence[Brand]) -> list[Post]:
        """The index only proposes these. Names that an edit adds or drops are asked for first."""
        names = Counter(name for brand in brands for name in dict.fromkeys(all_names(brand)))
        search = ""
        for name in sorted(names, key=names.__getitem__)[:_SEARCHED_NAMES]:
            phrase = " ".join(re.findall(r"\w+", name))
            longer = f'{search} OR "{phrase}"' if search else f'"{phrase}"'
            if phrase and len(longer) <= LONGEST_SEARCH:
                search = longer
        if not search:
            return []
        query = PostQuery(search=search, status="any")
        return [each.post for each in self._store.search(query, _NEWEST).posts]


def compiled_alone(brand: Brand) -> Brands:
    return _compile(brand.model_dump_json())


@lru_cache(maxsize=8)
def _compile(brand: str) -> Brands:
    return Brands([Brand.model_construct(**json.loads(brand))], warn=False)


def _matching(brand: Brand, posts: list[Post]) -> np.ndarray:
    rule, matched = compiled_alone(brand), np.zeros(len(posts), bool)
    for start in range(0, len(posts), _MATCHED_AT_ONCE):
        batch = posts[start : start + _MATCHED_AT_ONCE]
        texts = [post.text for post in batch]
        matched[start : start + len(batch)] = rule.named_in(texts, map(fields_of, batch))
    return matched


def _suggestions(brand: Brand, tags: Counter[str]) -> list[str]:
    name, names = re.sub(r"\W", "", brand.name.lower()), all_names(brand)
    if len(name) < 3 or not names:
        return []

    def is_alike(word: str) -> bool:
        is_cut_short = name.startswith(word) and len(word) >= max(5, len(name) * 2 // 3)
        return word.startswith(name) or word.endswith(name) or is_cut_short

    counts = Counter({tag: n for tag, n in tags.items() if is_alike(tag[1:].replace("_", ""))})
    if not counts:
        return []
    common = [tag for tag, _ in counts.most_common(10 * _SUGGESTIONS)]
    # A tag that is excluded has been thought of, as has one that a name finds.
    known = Brand.model_construct(name=brand.name, match=names + brand.exclude)
    found = compiled_alone(known).named_in(common)
    return [tag for tag, is_known in zip(common, found, strict=True) if not is_known][:_SUGGESTIONS]
