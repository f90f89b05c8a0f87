"""Storing what people make of posts: labels, marks, assignments, notes and mutes.

Each is kept by the post's id and not its key, since it may arrive before its post.
"""

import sqlite3
import time
from collections.abc import Iterable

import msgspec

from stream.store.handling import Actions
from stream.store.interface import StoreUpdate
from stream.store.posts import NO_AUTHOR, LabelRecord, author_number
from stream.store.sqlite import change_log, rows, schema
from stream.store.sqlite.schema import LISTED, listed

_TABLES = ("corrections", "handlings", "notes")


def apply(sql: sqlite3.Connection, update: StoreUpdate) -> set[str]:
    """Call it after the update's posts and deletes. Returns the ids of labels that went stale."""
    actions = update.actions
    changed = [*update.corrections, *actions.marks, *actions.assignments]
    _add_labels(sql, update.corrections)
    add_actions(sql, actions)
    deleted = deleted_among(sql, [*update.deletes, *update.corrections, *actions.post_ids()])
    for table in _TABLES:
        sql.executemany(f"DELETE FROM {table} WHERE id = ?", zip(deleted))

    arrived = listed(post.id for post, _ in update.posts)
    for table in ("corrections", "handlings"):
        awaited = sql.execute(f"SELECT id FROM {table} WHERE id IN {LISTED}", arrived)
        changed += [post_id for (post_id,) in awaited]
    gone_stale = _check_texts(sql, changed)
    rows.restate(sql, rows.keys_of(sql, changed).values())
    change_log.touch(sql, rows.keys_of(sql, (post_id for post_id, _ in actions.notes)).values())
    if update.corrections or actions.mutes:
        schema.next_revision(sql, "labels revision")
    return gone_stale


def deleted_among(sql: sqlite3.Connection, ids: Iterable[str]) -> set[str]:
    find = "SELECT 1 FROM deletes WHERE id = ?"
    return {post_id for post_id in ids if sql.execute(find, (post_id,)).fetchone()}


def expire(sql: sqlite3.Connection, cutoff: float) -> None:
    """Drop what was written before `cutoff` about posts that are not stored."""
    for table in _TABLES:
        sql.execute(
            f"DELETE FROM {table} WHERE written < ? "
            f"AND NOT EXISTS (SELECT 1 FROM posts WHERE posts.id = {table}.id)",
            (cutoff,),
        )


def _add_labels(sql: sqlite3.Connection, labels: dict[str, LabelRecord]) -> None:
    for post_id, (correction, written, digest) in labels.items():
        if correction is None:
            sql.execute("DELETE FROM corrections WHERE id = ?", (post_id,))
            continue
        sql.execute(
            "INSERT INTO corrections VALUES (?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET "
            "written = excluded.written, correction = excluded.correction, "
            "digest = excluded.digest, stale = stale AND digest IS excluded.digest",
            (post_id, written, as_json(correction), digest),
        )


def _check_texts(sql: sqlite3.Connection, ids: list[str]) -> set[str]:
    """Note whether these posts' labels are for their present texts."""
    checked, gone_stale = [], set()
    for post_id, digest, was_stale, message in sql.execute(
        "SELECT id, digest, stale, message FROM corrections CROSS JOIN posts USING (id) "
        f"WHERE corrections.id IN {LISTED}",
        listed(ids),
    ):
        present = schema.message_digest(message)
        stale = digest not in (None, present)
        checked.append((digest or present, stale, post_id))
        if stale and not was_stale:
            gone_stale.add(post_id)
    sql.executemany("UPDATE corrections SET digest = ?, stale = ? WHERE id = ?", checked)
    return gone_stale


def add_actions(sql: sqlite3.Connection, actions: Actions) -> None:
    now = time.time()
    for column, records in (("mark", actions.marks), ("assignment", actions.assignments)):
        sql.executemany(
            f"INSERT INTO handlings (id, written, {column}) VALUES (?, ?, ?) ON CONFLICT "
            f"DO UPDATE SET written = excluded.written, {column} = excluded.{column}",
            ((post_id, now, as_json(record)) for post_id, record in records.items()),
        )
    for place, note in actions.notes.items():
        sql.execute("DELETE FROM notes WHERE id = ? AND note_id = ?", place)
        if note:
            sql.execute("INSERT INTO notes VALUES (?, ?, ?, ?)", (*place, now, as_json(note)))
    # Readers apply mutes, so that muting an author rewrites none of their posts.
    for author, mute in actions.mutes.items():
        number = author_number(author)
        if number == NO_AUTHOR:
            continue
        was_muted = sql.execute("DELETE FROM mutes WHERE author = ?", (number,)).rowcount > 0
        if mute:
            sql.execute("INSERT INTO mutes VALUES (?, ?, ?)", (number, author, as_json(mute)))
        if was_muted != bool(mute):
            change = change_log.next_change(sql)
            sql.execute("INSERT INTO mute_changes VALUES (?, ?)", (change, number))


def as_json(record: msgspec.Struct | None) -> str | None:
    return None if record is None else msgspec.json.encode(record).decode()
