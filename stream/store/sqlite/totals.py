"""Daily totals of expired posts, for all posts and for each brand.

Each post leaves a receipt of what it added, under a hash of its id and text. If it comes again, as
when an old file is imported anew, that is taken back, and it counts as a stored post once more.

A removed brand's number is never used again, but stays in the totals. `names` then has it as a
former brand, spelt as the `name_key` of its heir: the brand for which those totals count, if any.
"""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from stream.messages import Post
from stream.store.dump import WHOSE_LABELS
from stream.store.posts import DAY, SIDES, Period, StoredPost, receipt_lapses, receipt_number
from stream.store.sqlite import schema, traits
from stream.store.sqlite.traits import VERDICT
from stream.watch.brand_checks import name_key

TOTAL = np.dtype([("brand", "<u4"), ("sums", "<f8", (len(WHOSE_LABELS), len(SIDES), 3))])
"""The last axis holds the posts, their net sentiments and the squares of those."""

FORMER = "former brand"


def add(sql: sqlite3.Connection, posts: Iterable[StoredPost]) -> None:
    """For posts that are about to expire. Those that are not in the figures leave nothing."""
    numbers, receipts = traits.Numbers(sql), []
    days: defaultdict[int, list[tuple[int, bytes]]] = defaultdict(list)
    for stored in (each for each in posts if each.counts):
        day, verdicts = stored.time // DAY, traits.verdicts(stored, numbers)
        days[day].append((stored.time, verdicts))
        receipts.append((receipt_number(stored.post), day, verdicts, receipt_lapses(stored.post)))
    sql.executemany("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?)", receipts)
    for day, entries in days.items():
        sql.execute(
            "INSERT INTO totals VALUES (?, ?, ?, x'') ON CONFLICT DO UPDATE SET "
            "first = min(first, excluded.first), last = max(last, excluded.last)",
            (day, min(entries)[0], max(entries)[0]),
        )
        _change(sql, day, [verdicts for _, verdicts in entries], +1)


def take_back(sql: sqlite3.Connection, posts: Iterable[Post]) -> None:
    """Remove from the totals those of these newly stored posts that had expired."""
    if not sql.execute("SELECT 1 FROM receipts LIMIT 1").fetchone():
        return
    days: defaultdict[int, list[bytes]] = defaultdict(list)
    for day, verdicts in sql.execute(
        f"DELETE FROM receipts WHERE post IN {schema.LISTED} RETURNING day, verdicts",
        schema.listed(map(receipt_number, posts)),
    ):
        days[day].append(verdicts)
    for day, returned in days.items():
        _change(sql, day, returned, -1)


def drop_lapsed_receipts(sql: sqlite3.Connection) -> None:
    sql.execute("DELETE FROM receipts WHERE lapses < ?", (time.time(),))


def extent(sql: sqlite3.Connection) -> tuple[int, int] | None:
    """The times of the first and last expired post."""
    first, last = sql.execute(
        "SELECT (SELECT first FROM totals ORDER BY day LIMIT 1), "
        "(SELECT last FROM totals ORDER BY day DESC LIMIT 1)"
    ).fetchone()
    return None if first is None else (first, last)


def within(sql: sqlite3.Connection, period: Period) -> Iterator[tuple[int, np.ndarray]]:
    """For each day whose noon is in the period, the step that holds it and the day's `TOTAL`s.

    A brand has one more for each former brand whose heir it is.
    """
    [(highest,)] = sql.execute("SELECT coalesce(max(number), 0) FROM names")
    counts_for = np.arange(highest + 1)
    brands = {name_key(name): number for number, name in traits.names_of(sql, "brand").items()}
    for number, heir in traits.names_of(sql, FORMER).items():
        counts_for[number] = brands.get(heir, number)
    days = "SELECT day, sums FROM totals WHERE day BETWEEN ? AND ?"
    for day, sums in sql.execute(days, (period.start // DAY, period.end // DAY)):
        if period.start <= (noon := day * DAY + DAY // 2) < period.end:
            found = np.frombuffer(sums, TOTAL).copy()
            found["brand"] = counts_for[found["brand"]]
            yield (noon - period.start) // period.step, found


def bequeath(sql: sqlite3.Connection, number: int, name: str, heir: str) -> None:
    """End a brand's number, and leave its totals and those that it inherited to `heir`."""
    name, heir = name_key(name), name_key(heir)
    sql.execute(
        "UPDATE names SET spelling = ? WHERE kind = ? AND spelling = ?", (heir, FORMER, name)
    )
    perhaps = "SELECT 1 FROM totals WHERE instr(sums, ?)"
    if sql.execute(perhaps, (number.to_bytes(4, "little"),)).fetchone():
        former = "UPDATE names SET kind = ?, value = number, spelling = ? WHERE number = ?"
        sql.execute(former, (FORMER, heir, number))
    else:
        sql.execute("DELETE FROM names WHERE number = ?", (number,))


def inherit(sql: sqlite3.Connection, name: str) -> None:
    """Let the totals that were left to this brand count, even if no stored post has it."""
    if name_key(name) in traits.names_of(sql, FORMER).values():
        traits.Numbers(sql)["brand", name]
        schema.next_revision(sql)


def new_former_brand(sql: sqlite3.Connection, heir: str) -> int:
    """A number for totals that were left to the brand with this `name_key`."""
    number = traits.Numbers(sql)[FORMER, ""]
    sql.execute("UPDATE names SET value = number, spelling = ? WHERE number = ?", (heir, number))
    return number


def _change(sql: sqlite3.Connection, day: int, packed: list[bytes], sign: int) -> None:
    [(kept,)] = sql.execute("SELECT sums FROM totals WHERE day = ?", (day,))
    before, verdicts = np.frombuffer(kept, TOTAL), np.frombuffer(b"".join(packed), VERDICT)
    brands = np.union1d(before["brand"], verdicts["brand"])
    after = np.zeros(len(brands), TOTAL)
    after["brand"], sums = brands, after["sums"]
    sums[brands.searchsorted(before["brand"])] = before["sums"]

    net = verdicts["net"].astype(float)
    brand, whose = brands.searchsorted(verdicts["brand"])[:, None], np.arange(len(WHOSE_LABELS))
    amounts = np.stack([np.ones_like(net), net, net**2], axis=-1)
    np.add.at(sums, (brand, whose, verdicts["side"]), sign * amounts)
    sums[sums[..., 0] == 0] = 0  # Or rounding would leave a sentiment without posts.

    if len(after := after[sums.any(axis=(1, 2, 3))]):
        sql.execute("UPDATE totals SET sums = ? WHERE day = ?", (after.tobytes(), day))
    else:
        sql.execute("DELETE FROM totals WHERE day = ?", (day,))
