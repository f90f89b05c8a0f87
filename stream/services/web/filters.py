"""The filter that the API's routes read from a query string."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from math import prod
from typing import Any, NamedTuple, TypeVar, get_args

from ensemble.errors import InputError
from stream.inputs.times import spell_time
from stream.insight import figures
from stream.store.interface import PostStore
from stream.store.posts import SIDES, Period, PostQuery, PostStatus, epoch_seconds
from stream.store.search import search_query
from stream.watch.query import Near, QueryError, Term, conditions, leaves

Parameters = Mapping[str, str]
Choice = TypeVar("Choice", bound=str)

_LONGEST_NAME = 500
_MOST_SEARCH_WORDS = 12
_MOST_NEAR_PAIRS = 12  # Each is a pass over the index.


class RequestFilter(NamedTuple):
    """Which posts a request is about. `period_name` is "custom" for a range of dates."""

    period_name: str
    period: Period
    query: PostQuery

    def describe_period(self) -> dict[str, Any]:
        return {
            "name": self.period_name,
            "from": iso_time(self.period.start),
            "to": iso_time(self.period.end),
            "step": self.period.step,
        }


def read_filter(store: PostStore, parameters: Parameters, caller: str = "me") -> RequestFilter:
    """Raises `InputError` for a parameter that cannot be used. `assignee=me` means `caller`."""
    name, period = _period(store, parameters)
    assignee = _name(parameters, "assignee")
    by_model = one_of(parameters, "labels", ("corrected", "model")) == "model"
    query = PostQuery(
        period.start,
        period.end,
        brand=parameters.get("brand") or None,
        side=one_of(parameters, "label", SIDES),
        search=read_search(parameters),
        source=_name(parameters, "source"),
        author=_name(parameters, "author"),
        lang=_name(parameters, "lang"),
        theme=_name(parameters, "theme"),
        assignee=caller if assignee == "me" else assignee,
        status=one_of(parameters, "status", get_args(PostStatus)),
        labels="model" if by_model else "corrected",
        copies_of=parameters.get("copies_of") or None,
    )
    return RequestFilter(name, period, query)


def read_search(parameters: Parameters) -> str:
    """Raises `QueryError` unless `q` is a query that the store can answer quickly."""
    search, words, pairs = parameters.get("q", ""), 0, 0
    query = search_query(search)
    for leaf in leaves(query):
        words += len(leaf.text.split()) if isinstance(leaf, Term) else 0
        if words > _MOST_SEARCH_WORDS:
            problem = f"A search may have {_MOST_SEARCH_WORDS} words. Shorten it."
            raise QueryError(problem, search, leaf.position)
    for near in (each for each in conditions(query) if isinstance(each, Near)):
        pairs += prod(sum(1 + term.prefix for term in side) for side in (near.left, near.right))
        if pairs > _MOST_NEAR_PAIRS:
            problem = (
                f"A search may try {_MOST_NEAR_PAIRS} pairs of words with NEAR, and a prefix* "
                "counts as two words. Give it fewer choices."
            )
            raise QueryError(problem, search, near.left[0].position)
    return search


def whole_number(parameters: Parameters, name: str, most: int) -> int | None:
    """A parameter from 1 to `most`, if it was given."""
    if not (text := parameters.get(name)):
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 20 and 1 <= int(text) <= most):
        raise InputError(f"{name} must be a whole number from 1 to {most}.")
    return int(text)


def one_of(parameters: Parameters, name: str, choices: Sequence[Choice]) -> Choice | None:
    """A parameter that is one of `choices`, if it was given."""
    if not (text := parameters.get(name)):
        return None
    for choice in choices:
        if choice == text:
            return choice
    raise InputError(f"{name} must be one of {', '.join(choices)}.")


def iso_time(second: float) -> str:
    return spell_time(datetime.fromtimestamp(second, UTC), "seconds")


def _name(parameters: Parameters, name: str) -> str | None:
    if len(text := parameters.get(name, "").strip()) > _LONGEST_NAME:
        raise InputError(f"{name} may have {_LONGEST_NAME} characters.")
    return text or None


def _period(store: PostStore, parameters: Parameters) -> tuple[str, Period]:
    now = time.time()
    if parameters.get("from") or parameters.get("to"):
        return "custom", _between(parameters.get("from"), parameters.get("to"))
    name = parameters.get("period") or figures.opening_period(store, now)
    if name.count("/") == 1:
        return "custom", _between(*name.split("/"))
    if name == "all":
        return name, figures.whole_period(store, now)
    if name not in figures.RECENT:
        raise InputError(f"period must be one of {', '.join(figures.RECENT)}, all or FROM/TO.")
    return name, figures.recent_period(name, now)


def _between(first: str | None, last: str | None) -> Period:
    start, end = epoch_seconds(first), epoch_seconds(last)
    if start is None or end is None or start >= end:
        raise InputError(
            "from and to must both be ISO 8601 times, such as 2030-01-31T12:00:00Z, "
            "and from must be the earlier."
        )
    return figures.period_between(start, end)
