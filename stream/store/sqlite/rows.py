"""Reading posts by key, putting them in and taking them out, with all that is derived from them."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np

from stream.messages import Scored
from stream.store.backlog import Step
from stream.store.handling import Assignment, Handling, Mark, Note
from stream.store.posts import Correction, StoredPost, author_number
from stream.store.sqlite import blocks, change_log, schema, totals, traits, word_index
from stream.store.sqlite.schema import KEY_BITS, LISTED, decode_post, listed
from stream.store.sqlite.traits import VERDICT

STEPS = ", ".join(str(int(step)) for step in Step)
"""Naming them all lets SQLite find a post in `backlog` by its key."""

_REMOVED_AT_ONCE = 200
_READ_AT_ONCE = 2000

# The keys lead the join, so that rows come in their order and are read only as they are taken.
_POSTS = """
SELECT posts.key, message, iif(stale, NULL, correction), mark, assignment, themes,
    (SELECT group_concat(note) FROM notes WHERE notes.id = posts.id)
FROM json_each(?) AS wanted CROSS JOIN posts ON posts.key = wanted.value
CROSS JOIN traits ON traits.key = posts.key
LEFT JOIN corrections ON corrections.id = posts.id LEFT JOIN handlings ON handlings.id = posts.id
"""

_decode_correction = msgspec.json.Decoder(Correction).decode
_decode_mark = msgspec.json.Decoder(Mark).decode
_decode_assignment = msgspec.json.Decoder(Assignment).decode
_decode_notes = msgspec.json.Decoder(list[Note]).decode
decode_themes = msgspec.json.Decoder(tuple[str, ...]).decode


class PostRow(NamedTuple):
    """A post to store at `second` on the time axis. `old_key` is that of the post it replaces."""

    second: int
    received: float
    post: Scored
    old_key: int | None


def keys_of(sql: sqlite3.Connection, ids: Iterable[str]) -> dict[str, int]:
    """Those of the posts that are stored."""
    find = "SELECT id, key FROM posts WHERE id = ?"
    return dict(row for post_id in ids for row in sql.execute(find, (post_id,)))


def muted_authors(sql: sqlite3.Connection) -> list[int]:
    return [author for (author,) in sql.execute("SELECT author FROM mutes ORDER BY author")]


def read(
    sql: sqlite3.Connection, keys: Iterable[int], characters: float = float("inf")
) -> Iterator[tuple[int, StoredPost]]:
    """The posts that have these keys, in that order, until their messages pass `characters`."""
    muted = set(muted_authors(sql))
    with closing(sql.execute(_POSTS, listed(keys))) as found:
        for key, message, correction, mark, assignment, themes, notes in found:
            post = decode_post(message)
            stored = StoredPost(
                post,
                key >> KEY_BITS,
                correction and _decode_correction(correction),
                decode_handling(mark, assignment) if mark or assignment else None,
                _oldest_first(notes) if notes else (),
                bool(muted) and author_number(post.author) in muted,
                decode_themes(themes) if themes else (),
            )
            yield key, stored
            if (characters := characters - len(message)) <= 0:
                return


def decode_handling(mark: str | None, assignment: str | None) -> Handling:
    return Handling(
        _decode_mark(mark) if mark else None, _decode_assignment(assignment) if assignment else None
    )


def _oldest_first(notes: str) -> tuple[Note, ...]:
    decoded = _decode_notes(f"[{notes}]")
    return tuple(sorted(decoded, key=lambda note: (note.at.timestamp(), note.id)))


def put(sql: sqlite3.Connection, rows: list[PostRow]) -> list[int]:
    """Returns their keys. A post that stays in its second keeps its own, so no cursor passes it.

    Those that have a label or handling must be given to `restate` afterwards.
    """
    keys = _keys_for(sql, rows)
    pairs = list(zip(keys, rows, strict=True))
    replacing = {row.old_key: (key, row.post) for key, row in pairs if row.old_key is not None}
    themes, reworded = {}, set()
    for old_key, old in read(sql, replacing):
        key, post = replacing[old_key]
        if old.themes and old.post.text == post.text:
            themes[key] = old.themes
        if word_index.differs(old.post, post):
            reworded.add(old_key)
    change_log.keep_former(sql, list(reworded), reindexed=True)
    change_log.keep_former(sql, list(replacing.keys() - reworded))
    first_stored = f"SELECT key, added FROM traits WHERE key IN {LISTED}"
    added = sql.execute(first_stored, listed(replacing)).fetchall()
    remove(sql, list(replacing))

    pairs.sort(key=itemgetter(0))
    sql.executemany(
        "INSERT INTO posts VALUES (?, ?, ?, ?)",
        ((key, x.post.id, x.received, msgspec.json.encode(x.post).decode()) for key, x in pairs),
    )
    keyed = [(key, row.post) for key, row in pairs]
    _add_traits(sql, keyed)
    word_index.add(sql, keyed)
    for old_key, revision in added:
        key, _ = replacing[old_key]
        sql.execute("UPDATE traits SET added = ? WHERE key = ?", (revision, key))
        if key != old_key:
            sql.execute("UPDATE former_traits SET key = ? WHERE key = ?", (key, old_key))
    set_themes(sql, themes)
    return keys


def every_post(sql: sqlite3.Connection) -> Iterator[list[tuple[int, Scored]]]:
    """With their keys, oldest first, some at a time."""
    stored = sql.execute("SELECT key, message FROM posts ORDER BY key")
    while some := stored.fetchmany(_READ_AT_ONCE):
        yield [(key, decode_post(message)) for key, message in some]


def derive_traits(sql: sqlite3.Connection) -> None:
    """Fill the empty table from the stored messages."""
    for posts in every_post(sql):
        _add_traits(sql, posts)
    restate_remarked(sql)


def restate_remarked(sql: sqlite3.Connection) -> None:
    """Every post that has a label or handling."""
    remarked = sql.execute("SELECT id FROM corrections UNION SELECT id FROM handlings")
    while some := remarked.fetchmany(_READ_AT_ONCE):
        restate(sql, keys_of(sql, (post_id for (post_id,) in some)).values())


def remove(sql: sqlite3.Connection, keys: list[int]) -> None:
    """Their words stay in the search index's pages until the next scrub."""
    keys = sorted(keys)
    for start in range(0, len(keys), _REMOVED_AT_ONCE):
        some = listed(keys[start : start + _REMOVED_AT_ONCE])
        labelled = f"SELECT 1 FROM posts CROSS JOIN corrections USING (id) WHERE key IN {LISTED}"
        if sql.execute(labelled, some).fetchall():
            schema.next_revision(sql, "labels revision")
        removed = sql.execute(
            f"DELETE FROM posts WHERE key IN {LISTED} RETURNING key, message", some
        )
        word_index.remove(sql, [(key, decode_post(message)) for key, message in removed])
        sql.execute(f"DELETE FROM traits WHERE key IN {LISTED}", some)
        sql.execute(f"DELETE FROM vectors WHERE key IN {LISTED}", some)
        sql.execute(f"DELETE FROM backlog WHERE step IN ({STEPS}) AND key IN {LISTED}", some)
        sql.execute("INSERT OR IGNORE INTO facts VALUES ('unscrubbed', '')")
    blocks.note_change(sql, keys, growth=-1)


def restate(sql: sqlite3.Connection, keys: Iterable[int]) -> None:
    """Derive these posts' verdicts and tags again, from what the other tables now hold."""
    numbers, changes, labelled = traits.Numbers(sql), {}, False
    for key, stored in read(sql, sorted(keys)):
        changes[key] = traits.verdicts(stored, numbers), traits.tags(stored, numbers)
        labelled |= stored.correction is not None
    change_log.update_traits(sql, changes)
    if labelled:
        schema.next_revision(sql, "labels revision")


def set_themes(sql: sqlite3.Connection, themes: Mapping[int, Sequence[str]]) -> None:
    """Replace the themes of the posts at these keys."""
    sql.executemany(
        "UPDATE traits SET themes = nullif(?, '[]') WHERE key = ?",
        ((*listed(sorted(set(names))), key) for key, names in themes.items()),
    )
    restate(sql, themes)


def forget_brand(sql: sqlite3.Connection, name: str, heir: str) -> None:
    """For a brand that no stored post has. Its daily totals wait for a brand named `heir`."""
    number = traits.number_of(sql, ("brand", name))
    totals.bequeath(sql, number, name, heir)
    sql.execute("INSERT OR IGNORE INTO former_brands VALUES (?, ?)", (name, number))
    # A post that names it may have just arrived, and then needs a new number for it.
    perhaps = sql.execute(
        "SELECT key, verdicts FROM traits WHERE instr(verdicts, ?)", (number.to_bytes(4, "little"),)
    )
    restate(sql, [key for key, each in perhaps if number in np.frombuffer(each, VERDICT)["brand"]])
    schema.next_revision(sql)


def _keys_for(sql: sqlite3.Connection, rows: list[PostRow]) -> list[int]:
    free: dict[int, int] = {}
    keys = []
    for second, _, _, key in rows:
        if key is None or key >> KEY_BITS != second:
            key = free.get(second) or _free_key(sql, second)
            free[second] = key + 1
        keys.append(key)
    return keys


def _free_key(sql: sqlite3.Connection, second: int) -> int:
    first = second << KEY_BITS
    (last,) = sql.execute(
        "SELECT max(key) FROM posts WHERE key < ?", (first + (1 << KEY_BITS),)
    ).fetchone()
    return first if last is None else max(first, last + 1)


def _add_traits(sql: sqlite3.Connection, posts: list[tuple[int, Scored]]) -> None:
    if not posts:
        return
    numbers, change, derived = traits.Numbers(sql), change_log.next_change(sql), []
    for key, post in posts:
        stored = StoredPost(post, key >> KEY_BITS)
        changing = traits.verdicts(stored, numbers), traits.tags(stored, numbers)
        derived.append((key, traits.fixed(key, post), *changing))
    sql.executemany(f"INSERT INTO traits VALUES (?, ?, ?, ?, NULL, {change}, {change})", derived)
    blocks.note_change(sql, [key for key, _ in posts], growth=1)
