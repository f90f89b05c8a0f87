"""Reading posts by key, putting them in and taking them out, with all that is derived from them."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

import msgspec

from stream.messages import Scored
from stream.store.handling import Assignment, Handling, Mark, Note
from stream.store.posts import Correction, StoredPost
from stream.store.sqlite import blocks, schema, totals, traits
from stream.store.sqlite.schema import KEY_BITS, LISTED, decode_post, listed

_REMOVED_AT_ONCE = 200
_INDEXED_AT_ONCE = 2000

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
            post, handling = decode_post(message), None
            if mark or assignment:
                handling = Handling(
                    mark and _decode_mark(mark), assignment and _decode_assignment(assignment)
                )
            stored = StoredPost(
                post,
                key >> KEY_BITS,
                correction and _decode_correction(correction),
                handling,
                _oldest_first(notes) if notes else (),
                bool(muted) and traits.author_number(post.author) in muted,
                decode_themes(themes) if themes else (),
            )
            yield key, stored
            if (characters := characters - len(message)) <= 0:
                return


def _oldest_first(notes: str) -> tuple[Note, ...]:
    decoded = _decode_notes(f"[{notes}]")
    return tuple(sorted(decoded, key=lambda note: (note.at.timestamp(), note.id)))


def put(sql: sqlite3.Connection, rows: list[PostRow]) -> None:
    """A post that stays in its second keeps its key, so that no cursor passes over it.

    Those that have a label or handling must be given to `restate` afterwards.
    """
    old_keys = [row.old_key for row in rows if row.old_key is not None]
    themed = {old.post.id: old for _, old in read(sql, old_keys) if old.themes}
    free: dict[int, int] = {}
    keyed, themes = [], {}
    for second, received, post, key in rows:
        if key is None or key >> KEY_BITS != second:
            key = free.get(second) or _free_key(sql, second)
            free[second] = key + 1
        keyed.append((key, received, post))
        if (old := themed.get(post.id)) and old.post.text == post.text:
            themes[key] = old.themes
    remove(sql, old_keys)
    # The search index takes ascending keys far faster than any others.
    keyed.sort(key=lambda entry: entry[0])
    sql.executemany(
        "INSERT INTO posts VALUES (?, ?, ?, ?)",
        ((key, post.id, at, msgspec.json.encode(post).decode()) for key, at, post in keyed),
    )
    sql.executemany("INSERT OR IGNORE INTO backlog VALUES (0, ?)", (row[:1] for row in keyed))
    _index(sql, [(key, post) for key, _, post in keyed])
    set_themes(sql, themes)


def index_all(sql: sqlite3.Connection) -> None:
    """Fill an empty search index and empty traits from the stored messages."""
    stored = sql.execute("SELECT key, message FROM posts ORDER BY key")
    while some := stored.fetchmany(_INDEXED_AT_ONCE):
        _index(sql, [(key, decode_post(message)) for key, message in some])
    remarked = "SELECT id FROM corrections UNION SELECT id FROM handlings"
    restate(sql, keys_of(sql, (post_id for (post_id,) in sql.execute(remarked))).values())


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
        sql.executemany(
            "INSERT INTO search (search, rowid, words, tags) VALUES ('delete', ?, ?, ?)",
            [_search_entry(key, decode_post(message)) for key, message in sorted(removed)],
        )
        sql.execute(f"DELETE FROM traits WHERE key IN {LISTED}", some)
        sql.execute(f"DELETE FROM vectors WHERE key IN {LISTED}", some)
        sql.execute(f"DELETE FROM backlog WHERE step IN (0, 1, 2, 3) AND key IN {LISTED}", some)
        sql.execute("INSERT OR IGNORE INTO facts VALUES ('unscrubbed', '')")
    blocks.note_change(sql, keys, growth=-1)


def restate(sql: sqlite3.Connection, keys: Iterable[int]) -> None:
    """Derive these posts' verdicts and tags again, from what the other tables now hold."""
    numbers, changes, labelled = traits.Numbers(sql), [], False
    for key, stored in read(sql, sorted(keys)):
        changes.append((traits.verdicts(stored, numbers), traits.tags(stored, numbers), key))
        labelled |= stored.correction is not None
    sql.executemany("UPDATE traits SET verdicts = ?, tags = ? WHERE key = ?", changes)
    blocks.note_change(sql, [key for _, _, key in changes])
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
    # A post that names it may have just arrived, and then needs a new number for it.
    perhaps = "SELECT key FROM traits WHERE instr(verdicts, ?)"
    restate(sql, [key for (key,) in sql.execute(perhaps, (number.to_bytes(4, "little"),))])
    schema.next_revision(sql)


def _free_key(sql: sqlite3.Connection, second: int) -> int:
    first = second << KEY_BITS
    (last,) = sql.execute(
        "SELECT max(key) FROM posts WHERE key < ?", (first + (1 << KEY_BITS),)
    ).fetchone()
    return first if last is None else max(first, last + 1)


def _search_entry(key: int, post: Scored) -> tuple[int, str, str]:
    return key, schema.search_words(post), schema.search_tags(post)


def _index(sql: sqlite3.Connection, posts: list[tuple[int, Scored]]) -> None:
    numbers, derived = traits.Numbers(sql), []
    for key, post in posts:
        stored = StoredPost(post, key >> KEY_BITS)
        changing = traits.verdicts(stored, numbers), traits.tags(stored, numbers)
        derived.append((key, traits.fixed(key, post), *changing))
    sql.executemany("INSERT INTO traits VALUES (?, ?, ?, ?, NULL)", derived)
    blocks.note_change(sql, [key for key, _ in posts], growth=1)
    sql.executemany(
        "INSERT INTO search (rowid, words, tags) VALUES (?, ?, ?)",
        (_search_entry(*entry) for entry in posts),
    )
