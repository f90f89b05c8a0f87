"""The words by which posts are filtered, such as `source:x`. A change needs a new format.

A post's traits are its tags but for brands, sides and signs. Sums are kept for each set of traits,
so the same `Conditions` are put both to OpenSearch and to those.
"""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import msgspec

from stream.inputs.languages import language_code
from stream.inputs.query_fields import fields_of
from stream.messages import Post
from stream.store.opensearch.documents import bounded
from stream.store.posts import SIDES, Grouping, PostQuery, StoredPost, theme_set
from stream.watch.query import Field

IMPORTED, ASSIGNED, HANDLED = "is:imported", "is:assigned", "is:handled"
IRRELEVANT, LABELLED, NO_LANG = "is:irrelevant", "is:labelled", "is:of no language"
MUTED = "is:muted"
"""No post has it, since muting rewrites none. Only the traits of sums do."""
REWORDED = "is:reworded"
"""A former tag, of a post that may have met any search."""

# For each status: the tags that a post must have, and those that it must lack.
_STATUSES: dict[str | None, tuple[list[str], list[str]]] = {
    None: ([], [MUTED, IRRELEVANT]),
    "open": ([], [MUTED, IRRELEVANT, HANDLED]),
    "assigned": ([ASSIGNED], [MUTED, IRRELEVANT, HANDLED]),
    "handled": ([HANDLED], [MUTED]),
    "irrelevant": ([IRRELEVANT], []),
    "muted": ([MUTED], []),
    "any": ([], []),
}


class Conditions(NamedTuple):
    """A post must have one tag of each `needed` list, and none that is `barred`."""

    needed: list[list[str]]
    barred: list[str]

    @classmethod
    def of(cls, query: PostQuery) -> "Conditions":
        """Those on traits."""
        has, barred = _STATUSES[query.status]
        values = {
            "source": None if query.source is None else Field.of("source", query.source).value,
            "theme": query.theme,
            "theme_set": query.theme_set,
            "assignee": query.assignee,
        }
        needed = [[each] for each in has]
        needed += [[tag(kind, value)] for kind, value in values.items() if value is not None]
        if query.lang is not None:
            lang = tag("lang", language_code(query.lang) or query.lang)
            needed.append([lang, NO_LANG] if query.or_no_lang else [lang])
        if query.mode == "replay":
            needed.append([IMPORTED])
        return cls(needed, [*barred, IMPORTED] if query.mode == "live" else barred)

    def are_met_by(self, traits: frozenset[str]) -> bool:
        return traits.isdisjoint(self.barred) and not any(map(traits.isdisjoint, self.needed))


def tag(kind: str, value: str) -> str:
    return f"{kind}:{bounded(value, 1000)}"


@lru_cache(maxsize=16_384)
def verdict_tag(brand: str | None, side: int, whose: str) -> str:
    """`whose` is "both" where the label is the model's, or agrees with it."""
    return f"{side}{whose[0]}" if brand is None else tag(f"{side}{whose[0]}", brand)


def verdict_tags(query: PostQuery) -> list[str]:
    """A post needs one of these, if there are any, for the query's brand and side."""
    if query.brand is None and not query.side:
        return []
    sides = [SIDES.index(query.side)] if query.side else range(len(SIDES))
    return [verdict_tag(query.brand, side, x) for side in sides for x in ("both", query.labels)]


def traits_of(stored: StoredPost) -> tuple[str, ...]:
    found = [*_of_source_and_languages(stored.post.source, stored.post.lang)]
    found += [tag("theme", theme) for theme in stored.themes]
    if stored.post.mode == "replay":
        found.append(IMPORTED)
    if handling := stored.handling:
        if handling.status != "open":
            found.append(HANDLED if handling.status == "handled" else IRRELEVANT)
        if handling.assignee:
            found += [ASSIGNED, tag("assignee", handling.assignee)]
    return tuple(found)


@lru_cache(maxsize=4096)
def spelt(traits: tuple[str, ...]) -> str:
    """As one value, by which posts are grouped."""
    return msgspec.json.encode(sorted(traits)).decode()


@lru_cache(maxsize=4096)
def read(spelling: str) -> frozenset[str]:
    """The traits, with the one for all their themes together."""
    traits = msgspec.json.decode(spelling, type=list[str])
    themes = values_in(traits, "theme")
    return frozenset([*traits, tag("theme_set", theme_set(themes))] if themes else traits)


def respelt(spelling: str, more: tuple[str, ...]) -> str:
    return spelt((*msgspec.json.decode(spelling), *more))


def values_in(traits: Collection[str], by: Grouping) -> list[str]:
    if by == "theme_set":
        return [theme_set(themes)] if (themes := values_in(traits, "theme")) else []
    return [each.removeprefix(f"{by}:") for each in traits if each.startswith(f"{by}:")]


@lru_cache(maxsize=1024)
def _of_source_and_languages(source: str | None, lang: str | None) -> tuple[str, ...]:
    fields = fields_of(Post("", "", source=source, lang=lang))
    found = tuple(tag(each.name, each.value) for each in fields)
    return found if any(each.name == "lang" for each in fields) else (*found, NO_LANG)
