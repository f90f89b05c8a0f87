"""How posts are encoded in the tables, which `migrations.py` declares.

A post's key is its second on the time axis, followed by a counter. Under that key, `posts` has its
message, the search index has what never changes, and `traits` has what filters and sums need.

To remove a post, the writer derives its search entry again. So a change to these encodings, or to
`readable`, `fields_of` or `text_digest`, needs a migration too.
"""

import hashlib
import sqlite3
from collections.abc import Iterable
from functools import lru_cache

import msgspec

from stream.inputs.query_fields import fields_of
from stream.messages import Post, Scored
from stream.store.posts import readable, text_digest
from stream.store.search import signs_in
from stream.watch.query import Field

KEY_BITS = 26

APPLICATION_ID = b"PLRT"

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* M* N* Co So'"

EVERY_POST = "0all0"
"""The search token that exclusions are taken from."""

LISTED = "(SELECT value FROM json_each(?))"
"""Follows IN, and takes a parameter from `listed`."""

OWN_FACTS = ("revision", "labels revision", "unscrubbed")

decode_post = msgspec.json.Decoder(Scored).decode


def listed(values: Iterable[int | str]) -> tuple[str]:
    return (msgspec.json.encode(list(values)).decode(),)


def next_revision(sql: sqlite3.Connection, name: str = "revision") -> None:
    sql.execute(
        "INSERT INTO facts VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [name]
    )


def message_digest(message: str) -> str:
    return text_digest(decode_post(message).text)


def search_tags(post: Post) -> str:
    """The search tokens of a post's author, source and languages, and of the signs in its text."""
    return " ".join([EVERY_POST, *map(field_tag, fields_of(post)), *sign_tags(readable(post.text))])


@lru_cache(maxsize=1024)
def field_tag(field: Field) -> str:
    """One token, whatever the value. The last digit keeps the stemmer from it."""
    value = f"{field.name}:{field.value}".encode()
    return f"0f{hashlib.blake2b(value, digest_size=8).hexdigest()}0"


def sign_tags(text: str) -> list[str]:
    return [f"0s{ord(sign)}" for sign in signs_in(text)]
