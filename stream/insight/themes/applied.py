"""Which themes the stored posts have been given, as the indexer notes it in a store's facts."""

import random
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

import msgspec

from stream.messages import Scored
from stream.pipeline.subjects import meanings_of
from stream.pipeline.themes import FittedTheme, fit
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery
from stream.watch.themes import Theme

_FACT = "themes applied"
_FITTED_ON = 4000


class Applied(msgspec.Struct, frozen=True):
    """`digest` is that of the themes in force when they were fitted, and `version` of the fit."""

    digest: str = ""
    version: str = ""
    settled: bool = True

    @classmethod
    def of(cls, facts: Mapping[str, str]) -> "Applied":
        return msgspec.json.decode(facts.get(_FACT) or "{}", type=cls)

    def as_facts(self) -> dict[str, str]:
        return {_FACT: msgspec.json.encode(self).decode()}


def themes_settled(facts: Mapping[str, str]) -> bool:
    """Whether all stored posts have their themes by one rule. Until then, no trend is real."""
    return Applied.of(facts).settled


def themes_version(facts: Mapping[str, str]) -> str:
    """It changes whenever stored posts may gain or lose a theme."""
    return Applied.of(facts).version


def fit_to_desk(
    store: PostStore, themes: Collection[Theme], rules: Sequence[Brand]
) -> list[FittedTheme]:
    """Only a description needs the desk's posts."""
    learns = any(theme.rule.description for theme in themes)
    return fit(themes, rules, meanings_of(rules, desk_sample(store) if learns else []))


def desk_sample(store: PostStore) -> list[Scored]:
    """Of the distinct texts that count. It is the same while the posts are."""
    sample = store.sample(PostQuery(originals=True), random.Random(0))
    return [each.post for each in islice(sample, _FITTED_ON)]
