"""The tables as the records of a dump."""

import sqlite3
from collections.abc import Iterator

import msgspec
import numpy as np

from stream.store import dump
from stream.store.backlog import Step
from stream.store.dump import WHOSE_LABELS, Amount, DumpRecord
from stream.store.handling import Mute, Note
from stream.store.posts import Correction
from stream.store.sqlite import rows, totals, traits
from stream.store.sqlite.schema import KEY_BITS, LISTED, OWN_FACTS, decode_post, listed
from stream.store.sqlite.traits import VERDICT, WHOLE_POST

_POSTS = f"""
SELECT key, message, received, themes, vectors,
    (SELECT group_concat(step) FROM backlog WHERE step IN ({rows.STEPS}) AND key = posts.key),
    (SELECT group_concat(digest) FROM replaced_texts WHERE id = posts.id)
FROM posts CROSS JOIN traits USING (key) LEFT JOIN vectors USING (key) ORDER BY key
"""


def records(sql: sqlite3.Connection) -> Iterator[DumpRecord]:
    """Rows are read only as they are taken."""
    for row in sql.execute(f"SELECT * FROM facts WHERE name NOT IN {LISTED}", listed(OWN_FACTS)):
        yield dump.SavedFact(*row)
    for row in sql.execute("SELECT topic, part, next FROM offsets"):
        yield dump.SavedOffset(*row)
    for kind in ("brand", "source"):
        yield from (dump.SavedName(kind, name) for name in traits.names_of(sql, kind).values())
    for key, message, received, themes, vectors, steps, replaced in sql.execute(_POSTS):
        yield dump.SavedPost(
            decode_post(message),
            received,
            key >> KEY_BITS,
            rows.decode_themes(themes) if themes else (),
            vectors,
            tuple(Step(int(step)) for step in steps.split(",")) if steps else (),
            tuple(replaced.split(",")) if replaced else (),
        )
    yield from _remarks(sql)
    for row in sql.execute("SELECT id, written FROM deletes"):
        yield dump.SavedDelete(*row)
    for row in sql.execute("SELECT reason, topic, records, latest FROM losses"):
        yield dump.SavedLoss(*row)
    yield from _totals(sql)


def _remarks(sql: sqlite3.Connection) -> Iterator[DumpRecord]:
    decode = msgspec.json.decode
    for post_id, correction, written, digest, stale in sql.execute(
        "SELECT id, correction, written, digest, stale FROM corrections"
    ):
        given = decode(correction, type=Correction)
        yield dump.SavedLabel(post_id, given, written, digest, bool(stale))
    for post_id, mark, assignment, written in sql.execute(
        "SELECT id, mark, assignment, written FROM handlings"
    ):
        yield dump.SavedHandling(post_id, rows.decode_handling(mark, assignment), written)
    for post_id, note_id, note, written in sql.execute(
        "SELECT id, note_id, note, written FROM notes"
    ):
        yield dump.SavedNote(post_id, note_id, decode(note, type=Note), written)
    for author, mute in sql.execute("SELECT spelling, mute FROM mutes"):
        yield dump.SavedMute(author, decode(mute, type=Mute))


def _totals(sql: sqlite3.Connection) -> Iterator[DumpRecord]:
    brands: dict[int, tuple[str | None, bool]] = {WHOLE_POST: (None, False)}
    for kind in ("brand", totals.FORMER):
        named = traits.names_of(sql, kind).items()
        brands |= {number: (name, kind == totals.FORMER) for number, name in named}

    for day, first, last, packed in sql.execute("SELECT day, first, last, sums FROM totals"):
        amounts = [
            Amount(whose, side, round(posts), net, squares, *brands[int(total["brand"])])
            for total in np.frombuffer(packed, totals.TOTAL)
            for whose, sides in zip(WHOSE_LABELS, total["sums"].tolist(), strict=True)
            for side, (posts, net, squares) in enumerate(sides)
            if posts
        ]
        # By name, since another store may number the brands differently.
        amounts.sort(key=lambda each: (each.brand or "", each.is_former))
        yield dump.SavedDay(day, first, last, amounts)
    for post, day, packed, lapses in sql.execute(
        "SELECT post, day, verdicts, lapses FROM receipts"
    ):
        amounts = [
            Amount(whose, side, 1, net, net**2, *brands[brand])
            for brand, sides, nets in np.frombuffer(packed, VERDICT).tolist()
            for whose, side, net in zip(WHOSE_LABELS, sides.tolist(), nets.tolist(), strict=True)
        ]
        yield dump.SavedReceipt(post, day, amounts, lapses)
