"""Searches as FTS5 expressions. What a user typed appears only between double quotes."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import chain

import numpy as np

from stream.store.search import (
    PADDING,
    SIGNS,
    as_written,
    has_words,
    signs_in,
    spaced,
    without_padding,
)
from stream.store.sqlite import schema
from stream.watch.query import And, Field, Near, Not, Or, Query, Term, conditions

_NO_POST = "tags:0none0"
# The tokenizer takes control characters for spaces, so they can stand in a text as our own marks.
_OPEN, _CLOSE = "\1\2"
_WITHOUT_MARKS = dict.fromkeys(range(5), " ")


def keys(sql: sqlite3.Connection, query: Query, first: int, last: int) -> np.ndarray:
    """Those of the matching posts from `first` to `last`, in order."""
    # As one text, they come several times as fast as row by row.
    [(found,)] = sql.execute(
        "SELECT group_concat(rowid) FROM search WHERE search MATCH ? AND rowid BETWEEN ? AND ?",
        (expression(query), int(first), int(last)),
    )
    return np.fromstring(found or "", np.int64, sep=",")


def opposite(query: Query) -> Query | None:
    """What a search that only excludes would leave out, which is usually far less to read."""
    parts = list(_required(query))
    excluded = tuple(part.part for part in parts if isinstance(part, Not))
    return Or(excluded) if len(excluded) == len(parts) else None


def expression(query: Query) -> str:
    if isinstance(query, Or):
        return _either([expression(part) for part in query.parts])
    if isinstance(query, And | Not):
        parts = list(_required(query))
        wanted = [expression(part) for part in parts if not isinstance(part, Not)]
        unwanted = [expression(part.part) for part in parts if isinstance(part, Not)]
        # FTS5's NOT only takes posts away from others.
        both = " AND ".join(wanted or [f"tags:{schema.EVERY_POST}"])
        return " NOT ".join([both, *unwanted])
    if isinstance(query, Field):
        return f"tags:{schema.field_tag(query)}"
    if isinstance(query, Near):
        return _either(
            [
                f"words:NEAR({left} {right}, {near.distance})"
                for near in query.in_tokens()
                for left in chain.from_iterable(map(_phrases, near.left))
                for right in chain.from_iterable(map(_phrases, near.right))
            ]
        )
    if has_words(query):
        return _either([f"words:{phrase}" for phrase in _phrases(query)])
    return f"({' AND '.join(f'tags:{tag}' for tag in schema.sign_tags(query.text))})"


def _required(query: Query) -> Iterator[Query]:
    if isinstance(query, And):
        for part in query.parts:
            yield from _required(part)
    else:
        yield query


def _either(expressions: list[str]) -> str:
    return f"({' OR '.join(expressions or [_NO_POST])})"


def spellings(term: Term) -> list[tuple[str, bool]]:
    """The texts to look for, each with whether its last token may go on."""
    text = spaced(term.text).replace('"', " ")
    # A syllable is a whole token, and whatever follows it is another.
    goes_on = term.prefix and not text.endswith(PADDING)
    return [(text, False), (_unstemmed(text), True)] if goes_on else [(text, False)]


def tokens_of(texts: Sequence[str]) -> list[list[str]]:
    """As the index has them, for texts that are `spaced`."""
    tokens: list[list[str]] = [[] for _ in texts]
    with closing(_index_of(texts)) as sql:
        sql.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (texts, instance)")
        # The stemmer works on bytes, and can cut a character short.
        for row, token in sql.execute("SELECT doc, cast(term AS BLOB) FROM stems ORDER BY offset"):
            tokens[row].append(token.decode(errors="replace"))
    return tokens


def _phrases(term: Term) -> list[str]:
    return [f'"{text}"{"*" * goes_on}' for text, goes_on in spellings(term)]


@lru_cache(maxsize=256)
def _unstemmed(prefix: str) -> str:
    """A spelling that the stemmer turns into this prefix, if there is one.

    FTS5 stems a prefix too, so pay* would find "pain" and miss "payment". It makes "pay" of "paye".
    """
    plain, longer = (tokens[-1:] for tokens in tokens_of([prefix, f"{prefix}e"]))
    word = re.findall(r"[^\W_]*$", prefix.lower())[:1]
    return f"{prefix}e" if plain != word and longer == word else prefix


def highlights(query: Query, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
    """The index keeps no text to mark, so these few are indexed again, by the same tokenizer."""
    found: list[list[tuple[int, int]]] = [[] for _ in texts]
    sought = [each for each in conditions(query, negated_too=False) if not isinstance(each, Field)]
    if phrases := [each for each in sought if isinstance(each, Near) or has_words(each)]:
        plain = [text.translate(_WITHOUT_MARKS) for text in texts]
        with closing(_index_of(list(map(spaced, plain)))) as sql:
            # One at a time: FTS5 would mark the words of a NEAR that fails beside one that holds.
            for each in phrases:
                for row, marked in sql.execute(
                    "SELECT rowid, highlight(texts, 0, ?, ?) FROM texts WHERE texts MATCH ?",
                    (_OPEN, _CLOSE, expression(each)),
                ):
                    found[row] += _marked_ranges(without_padding(marked))
        found = list(map(as_written, plain, found))
    wordless = [each.text for each in sought if isinstance(each, Term) and not has_words(each)]
    signs = signs_in("".join(wordless))
    for ranges, text in zip(found, texts if signs else (), strict=False):
        ranges += [sign.span() for sign in SIGNS.finditer(text) if signs_in(sign[0])[0] in signs]
    return list(map(_merged, found))


def _index_of(texts: Sequence[str]) -> sqlite3.Connection:
    sql = sqlite3.connect(":memory:")
    sql.execute(f'CREATE VIRTUAL TABLE texts USING fts5 (words, tokenize = "{schema.TOKENIZER}")')
    sql.executemany("INSERT INTO texts (rowid, words) VALUES (?, ?)", enumerate(texts))
    return sql


def _marked_ranges(marked: str) -> list[tuple[int, int]]:
    marks = re.finditer(f"[{_OPEN}{_CLOSE}]", marked)
    edges = [mark.start() - before for before, mark in enumerate(marks)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _merged(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
