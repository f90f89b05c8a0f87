"""Putting posts into the search index and taking them out. Each comes with its key."""

import sqlite3
from collections.abc import Iterable
from operator import itemgetter

from stream.inputs.query_fields import fields_of
from stream.messages import Post
from stream.store.posts import searched_text
from stream.store.sqlite import schema

KeyedPosts = Iterable[tuple[int, Post]]


def add(sql: sqlite3.Connection, posts: KeyedPosts) -> None:
    sql.executemany("INSERT INTO search (rowid, words, tags) VALUES (?, ?, ?)", _entries(posts))


def remove(sql: sqlite3.Connection, posts: KeyedPosts) -> None:
    """The index keeps no text, so each must be as it was added."""
    sql.executemany(
        "INSERT INTO search (search, rowid, words, tags) VALUES ('delete', ?, ?, ?)",
        _entries(posts),
    )


def replace(sql: sqlite3.Connection, posts: Iterable[tuple[int, Post, Post]]) -> None:
    """Each is a key, the post as it was added, and the post as it is now."""
    rewritten, gained = [], []
    for key, old, new in sorted(posts, key=itemgetter(0)):
        had, has = set(fields_of(old)), set(fields_of(new))
        if (old.text, old.author) == (new.text, new.author) and had <= has:
            gained.append((key, " ".join(map(schema.field_tag, has - had))))
        else:
            rewritten.append((key, old, new))
    remove(sql, [(key, old) for key, old, _ in rewritten])
    add(sql, [(key, new) for key, _, new in rewritten])
    # A second entry for a key counts as more tokens of that post, so no text is indexed again.
    sql.executemany("INSERT INTO search (rowid, tags) VALUES (?, ?)", gained)


def differs(old: Post, new: Post) -> bool:
    """Whether a search may find one and not the other."""
    return (old.text, old.author, fields_of(old)) != (new.text, new.author, fields_of(new))


def _entries(posts: KeyedPosts) -> Iterable[tuple[int, str, str]]:
    # The index takes ascending keys far faster than any others.
    for key, post in sorted(posts, key=itemgetter(0)):
        yield key, searched_text(post), schema.search_tags(post)
