"""Filling empty tables from the records of a dump."""

import sqlite3
from collections.abc import Iterable
from typing import Any

import numpy as np

from stream.store import dump
from stream.store.dump import WHOSE_LABELS, Amount, DumpRecord
from stream.store.handling import Actions
from stream.store.posts import DAY
from stream.store.sqlite import change_log, remarks, rows, schema, totals, traits
from stream.store.sqlite.remarks import as_json
from stream.store.sqlite.schema import LISTED, OWN_FACTS, listed
from stream.store.sqlite.traits import VERDICT, WHOLE_POST

_CONTENTS = ("posts", "corrections", "handlings", "notes", "mutes", "deletes", "totals")


def is_empty(sql: sqlite3.Connection) -> bool:
    return not any(sql.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall() for table in _CONTENTS)


class Loader:
    """For one transaction."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql, self._numbers = sql, traits.Numbers(sql)
        self._former_brands: dict[str, int] = {}

    def load(self, records: Iterable[DumpRecord]) -> None:
        sql = self._sql
        sql.execute(f"DELETE FROM facts WHERE name NOT IN {LISTED}", listed(OWN_FACTS))
        sql.execute("DELETE FROM offsets")
        sql.execute("DELETE FROM losses")
        for batch in dump.in_batches(records):
            try:
                self._add_batch(batch)
            except sqlite3.IntegrityError:
                raise dump.damaged("a record comes twice") from None
        rows.restate_remarked(sql)
        schema.next_revision(sql)
        schema.next_revision(sql, "labels revision")

    def _add_batch(self, batch: list[Any]) -> None:
        if isinstance(batch[0], dump.SavedPost):
            self._add_posts(batch)
        elif isinstance(batch[0], dump.SavedDelete):
            change_log.add_deletes(self._sql, {each.id: each.written for each in batch})
        else:
            for record in batch:
                self._add(record)

    def _add_posts(self, posts: list[dump.SavedPost]) -> None:
        sql = self._sql
        placed = [rows.PostRow(each.time, each.received, each.post, None) for each in posts]
        keyed = list(zip(rows.put(sql, placed), posts, strict=True))
        rows.set_themes(sql, {key: each.themes for key, each in keyed if each.themes})
        sql.executemany(
            "INSERT INTO vectors VALUES (?, ?)",
            ((key, each.vectors) for key, each in keyed if each.vectors),
        )
        sql.executemany(
            "INSERT INTO backlog VALUES (?, ?)",
            ((int(step), key) for key, each in keyed for step in each.waits_for),
        )
        sql.executemany(
            "INSERT INTO replaced_texts VALUES (?, ?)",
            ((each.post.id, digest) for each in posts for digest in each.replaced),
        )

    def _add(self, record: DumpRecord) -> None:
        match record:
            case dump.SavedFact(name, value):
                self._insert("facts", name, value)
            case dump.SavedOffset(role, partition, offset):
                self._insert("offsets", role, partition, offset)
            case dump.SavedName(kind, name):
                self._numbers[kind, name]
            case dump.SavedLabel(post_id, correction, written, digest, stale):
                self._insert("corrections", post_id, written, as_json(correction), digest, stale)
            case dump.SavedHandling(post_id, handling, written):
                mark, assignment = as_json(handling.mark), as_json(handling.assignment)
                self._insert("handlings", post_id, written, mark, assignment)
            case dump.SavedNote(post_id, note_id, note, written):
                self._insert("notes", post_id, note_id, written, as_json(note))
            case dump.SavedMute(author, mute):
                remarks.add_actions(self._sql, Actions(mutes={author: mute}))
            case dump.SavedLoss(reason, role, records, latest):
                self._insert("losses", reason, role, latest // DAY, records, latest)
            case dump.SavedDay(day, first, last, amounts):
                self._insert("totals", day, first, last, self._sums(amounts))
            case dump.SavedReceipt(post, day, amounts, lapses):
                self._insert("receipts", post, day, self._verdicts(amounts), lapses)

    def _insert(self, table: str, *values: object) -> None:
        self._sql.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def _sums(self, amounts: list[Amount]) -> bytes:
        brands, places = np.unique([self._number(each) for each in amounts], return_inverse=True)
        found = np.zeros(len(brands), totals.TOTAL)
        found["brand"] = brands
        for at, each in zip(places, amounts, strict=True):
            cell = at, WHOSE_LABELS.index(each.whose), each.side
            found["sums"][cell] += each.posts, each.net, each.net_squares
        return found.tobytes()

    def _verdicts(self, amounts: list[Amount]) -> bytes:
        verdicts = [
            (self._number(model), (corrected.side, model.side), (corrected.net, model.net))
            for corrected, model in zip(amounts[::2], amounts[1::2], strict=True)
        ]
        return np.array(verdicts, VERDICT).tobytes()

    def _number(self, amount: Amount) -> int:
        if (name := amount.brand) is None:
            return WHOLE_POST
        if not amount.is_former:
            return self._numbers["brand", name]
        if name not in self._former_brands:
            self._former_brands[name] = totals.new_former_brand(self._sql, name)
        return self._former_brands[name]
