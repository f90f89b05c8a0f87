"""Which themes the stored posts have been given, as the indexer notes it in a store's facts."""

import random
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

import msgspec

from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery
from stream.watch.themes import Theme
from stream.watch.themes.matching import FittedTheme, fit
from stream.watch.themes.subjects import meanings_of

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
    """On a sample of the distinct texts that count, which is the same while the posts are."""
    wanted = _FITTED_ON if any(theme.rule.description for theme in themes) else 0
    sample = islice(store.sample(PostQuery(originals=True), random.Random(0)), wanted)
    return fit(themes, rules, meanings_of(rules, [each.post for each in sample]))
