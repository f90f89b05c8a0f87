"""Texts and searches as tokens for OpenSearch, which only splits them at spaces.

They come from the tokeniser and stemmer of SQLite's index, so that both stores find the same posts.
"""

from collections.abc import Sequence
from itertools import chain, product

from stream.store.opensearch.documents import Json, bounded
from stream.store.opensearch.tags import tag
from stream.store.posts import author_number
from stream.store.search import has_words, signs_in
from stream.store.sqlite.search import highlights, spellings, tokens_of
from stream.watch.query import And, Field, Near, Not, Or, Query, Term

__all__ = ["MOST_COMPLETIONS", "clause", "highlights", "tokenised"]

MOST_COMPLETIONS = 1024
"""OpenSearch's limit on the words that a prefix may stand for, in a phrase or beside NEAR."""

_NOTHING: Json = {"match_none": {}}
_MOST_REMEMBERED = 200_000
_remembered: dict[str, str] = {}


def tokenised(texts: Sequence[str]) -> list[str]:
    """Texts that are `spaced`. Most of their words have been met before."""
    global _remembered
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered = {}  # Other threads finish with the old one.
    known, split = _remembered, [text.split() for text in texts]
    if new := list(set(chain.from_iterable(split)).difference(known)):
        for piece, tokens in zip(new, tokens_of(new), strict=True):
            known[piece] = " ".join(map(bounded, tokens))
    return [" ".join(map(known.__getitem__, pieces)) for pieces in split]


def clause(query: Query) -> Json:
    """What a user typed appears only as the values of terms."""
    if isinstance(query, And):
        return {"bool": {"filter": list(map(clause, query.parts))}}
    if isinstance(query, Or):
        return _either(list(map(clause, query.parts)))
    if isinstance(query, Not):
        return {"bool": {"must_not": clause(query.part)}}
    if isinstance(query, Field):
        if query.name == "author":
            return {"term": {"author": author_number(f"@{query.value}")}}
        return {"term": {"tags": tag(query.name, query.value)}}
    if isinstance(query, Near):
        return _either(
            [
                _near(left, right, near.distance)
                for near in query.in_tokens()
                for left, right in product(_phrases(*near.left), _phrases(*near.right))
            ]
        )
    if has_words(query):
        return _either(list(map(_phrase, _phrases(query))))
    signs = [{"term": {"tags": tag("sign", sign)}} for sign in signs_in(query.text)]
    return {"bool": {"filter": signs}}


Phrase = tuple[list[str], bool]
"""Tokens, and whether the last is only the beginning of one."""


def _phrases(*terms: Term) -> list[Phrase]:
    found = [
        (tokenised([text])[0].split(), goes_on)
        for term in terms
        for text, goes_on in spellings(term)
    ]
    return [(tokens, goes_on) for tokens, goes_on in found if tokens]


def _either(clauses: list[Json]) -> Json:
    return clauses[0] if len(clauses) == 1 else {"bool": {"should": clauses or [_NOTHING]}}


def _phrase(phrase: Phrase) -> Json:
    tokens, goes_on = phrase
    if len(tokens) == 1:
        return {"prefix" if goes_on else "term": {"words": tokens[0]}}
    if goes_on:
        return {"intervals": {"words": _interval(phrase)}}
    return {"match_phrase": {"words": " ".join(tokens)}}


def _near(left: Phrase, right: Phrase, distance: int) -> Json:
    # A word is near itself, whereas OpenSearch would look for two.
    if left == right:
        return _phrase(left)
    both = [_interval(left), _interval(right)]
    return {"intervals": {"words": {"all_of": {"intervals": both, "max_gaps": distance}}}}


def _interval(phrase: Phrase) -> Json:
    tokens, goes_on = phrase
    parts: list[Json] = [{"match": {"query": token}} for token in tokens]
    if goes_on:
        parts[-1] = {"wildcard": {"pattern": f"{tokens[-1]}*", "max_expansions": MOST_COMPLETIONS}}
    in_a_row = {"all_of": {"intervals": parts, "mode": "ordered", "max_gaps": 0}}
    return parts[0] if len(parts) == 1 else in_a_row
