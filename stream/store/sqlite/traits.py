"""What filters and sums need to know of a post, packed so that numpy can read many at once.

| column | holds | changes |
|---|---|---|
| `fixed` | one `FIXED` | never |
| `verdicts` | a `VERDICT` for the post, then one for each brand | with labels, rules and models |
| `tags` | `WHOLE_POST`, then a `TAG` for each source, language, theme and state | with anything |

Brands and tags are numbers in the table `names`. A change to these encodings, or to `sentiments`,
`copy_key` or `reach`, needs a migration.
"""

import sqlite3
import struct

import numpy as np

from stream.inputs.query_fields import fields_of
from stream.messages import Post
from stream.store.posts import (
    StoredPost,
    author_number,
    copy_key,
    fingerprint,
    reach,
    sentiments,
    theme_set,
)
from stream.watch.query import Field

FIXED = np.dtype([("key", "<i8"), ("author", "<i8"), ("copy", "<i8"), ("reach", "<u4")])
VERDICT = np.dtype([("brand", "<u4"), ("side", "u1", 2), ("net", "<f4", 2)])
"""Sides and net sentiments come in the order of `WHOSE_LABELS`."""
TAG = np.dtype("<u4")

WHOLE_POST = 0
"""In place of a brand or tag. It marks where each post begins when rows are joined."""

Name = tuple[str, str]
"""A kind, such as "brand" or "source", and a value."""

IMPORTED, LABELLED, ASSIGNED = ("is", "imported"), ("is", "labelled"), ("is", "assigned")
HANDLED, IRRELEVANT = ("is", "handled"), ("is", "irrelevant")

_NO_SUCH_NAME = 2**32 - 1
_pack_fixed, _pack_verdict = struct.Struct("<qqqI").pack, struct.Struct("<IBBff").pack


class Numbers(dict[Name, int]):
    """Gives each name a number, within one transaction: another writer may add names too."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def __missing__(self, name: Name) -> int:
        if (number := number_of(self._sql, name)) == _NO_SUCH_NAME:
            add = "INSERT INTO names (kind, value, spelling) VALUES (?, ?, ?) RETURNING number"
            [(number,)] = self._sql.execute(add, (*_compared(name), name[1]))
        self[name] = number
        return number


def number_of(sql: sqlite3.Connection, name: Name) -> int:
    """A name that no post has had gets a number that no post has."""
    find = "SELECT number FROM names WHERE kind = ? AND value = ?"
    row = sql.execute(find, _compared(name)).fetchone()
    return row[0] if row else _NO_SUCH_NAME


def names_of(sql: sqlite3.Connection, kind: str) -> dict[int, str]:
    """The values of one kind, each as it was first spelt."""
    find = "SELECT number, spelling FROM names WHERE kind = ? ORDER BY value"
    return dict(sql.execute(find, (kind,)))


def _compared(name: Name) -> Name:
    return ("source", Field.of(*name).value) if name[0] == "source" else name


def fixed(key: int, post: Post) -> bytes:
    copy = fingerprint(copy_key(post.text))
    return _pack_fixed(key, author_number(post.author), copy, reach(post))


def verdicts(stored: StoredPost, numbers: Numbers) -> bytes:
    by_model = sentiments(stored.post)
    corrected = sentiments(stored.post, stored.correction) if stored.correction else by_model
    packed = b""
    for brand, (model_side, model_net) in by_model.items():
        side, net = corrected[brand]
        number = WHOLE_POST if brand is None else numbers["brand", brand]
        packed += _pack_verdict(number, side, model_side, net, model_net)
    return packed


def tags(stored: StoredPost, numbers: Numbers) -> bytes:
    post, handling = stored.post, stored.handling
    names = [("lang", field.value) for field in fields_of(post) if field.name == "lang"]
    names += [("theme", theme) for theme in stored.themes]
    if stored.themes:
        names.append(("theme_set", theme_set(stored.themes)))
    if post.source:
        names.append(("source", post.source))
    if post.mode == "replay":
        names.append(IMPORTED)
    if stored.correction:
        names.append(LABELLED)
    if handling and handling.status != "open":
        names.append(HANDLED if handling.status == "handled" else IRRELEVANT)
    if handling and handling.assignee:
        names += [ASSIGNED, ("assignee", handling.assignee)]
    return struct.pack(f"<{len(names) + 1}I", WHOLE_POST, *map(numbers.__getitem__, names))
