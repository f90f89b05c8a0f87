"""Changes to the SQLite store. Each is one transaction, which holds the offsets with the rows."""

import time
from operator import itemgetter

from stream.messages import Scored
from stream.store.backlog import Step
from stream.store.interface import StoreLoss, StoreUpdate
from stream.store.losses import losses_found
from stream.store.posts import DELETES_OUTLIVE_POSTS_BY, axis_time, text_digest
from stream.store.sqlite import change_log, remarks, rows, schema, totals
from stream.store.sqlite.database import Database, empty_log
from stream.store.sqlite.schema import KEY_BITS, LISTED, decode_post, listed

_EXPIRE_EVERY = 5
_EXPIRED_AT_ONCE = 2000
# A scrub rewrites the whole search index, so the larger that is, the rarer it has to be.
_REST_PER_SCRUB_SECOND = 200
_SHORTEST_REST, _REST_BESIDE_A_LONG_READ, _LONGEST_REST = 1, 20, 3600


class SqliteWriter:
    """A change that fails leaves nothing behind, and can be repeated."""

    def __init__(self, database: Database, retention_days: float) -> None:
        self._database, self._sql = database, database.writing
        self._retention = retention_days * 86400
        self._next_expiry = self._next_scrub = 0.0

    def apply(self, update: StoreUpdate) -> list[StoreLoss]:
        with self._database.transaction() as sql:
            change_log.add_deletes(sql, update.deletes)
            self._drop(list(rows.keys_of(sql, update.deletes).values()))
            too_old, replaced = self._add_posts(update.posts)
            found = losses_found(too_old, replaced, remarks.apply(sql, update))
            themed = rows.keys_of(sql, update.themes)
            rows.set_themes(sql, {key: update.themes[each] for each, key in themed.items()})
            losses = [] if update.reread else [x for x in update.losses + found if x.records]
            sql.executemany(
                "INSERT INTO losses VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
                "records = records + excluded.records, latest = max(latest, excluded.latest)",
                [(x.reason, x.role, x.at // 86400, x.records, x.at) for x in losses],
            )
            sql.executemany(
                "INSERT OR REPLACE INTO offsets VALUES (?, ?, ?)",
                [(*place, offset) for place, offset in update.offsets.items()],
            )
            sql.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", update.facts.items())
            if update.posts or update.corrections or update.deletes or update.actions:
                schema.next_revision(sql)
        return losses

    def maintain(self) -> None:
        if time.monotonic() >= self._next_expiry:
            if self._expire():
                return  # More is left, but new posts get their turn first.
            self._next_expiry = time.monotonic() + _EXPIRE_EVERY
        if time.monotonic() >= self._next_scrub:
            # A scrub needs spare disk. If it fails for want of that, posts still get in.
            self._next_scrub = time.monotonic() + 60
            started = time.thread_time()
            shortest = _SHORTEST_REST if self._scrub() else _REST_BESIDE_A_LONG_READ
            rest = (time.thread_time() - started) * _REST_PER_SCRUB_SECOND
            self._next_scrub = time.monotonic() + min(max(rest, shortest), _LONGEST_REST)

    def _expire(self) -> bool:
        """Remove some of what is past retention. Returns whether more is left."""
        cutoff = time.time() - self._retention
        with self._database.transaction() as sql:
            due = "SELECT key FROM posts WHERE received < ? LIMIT ?"
            old = [key for (key,) in sql.execute(due, (cutoff, _EXPIRED_AT_ONCE))]
            totals.add(sql, (stored for _, stored in rows.read(sql, old)))
            self._drop(old)
            remarks.expire(sql, cutoff)
            totals.drop_lapsed_receipts(sql)
            change_log.forget_deletes(sql, cutoff - DELETES_OUTLIVE_POSTS_BY)
            sql.execute("DELETE FROM losses WHERE latest < ?", (cutoff,))
        return len(old) == _EXPIRED_AT_ONCE

    def _scrub(self) -> bool:
        """Erase what removed posts leave in the index and the log. Returns whether it could."""
        with self._database.sole_writer() as sql:
            if not sql.execute("SELECT 1 FROM facts WHERE name = 'unscrubbed'").fetchone():
                return True
            sql.execute("INSERT INTO search (search) VALUES ('optimize')")
            if is_erased := empty_log(sql):
                sql.execute("DELETE FROM facts WHERE name = 'unscrubbed'")
            return is_erased

    def _stored(self, post_id: str) -> tuple[int, float, str] | None:
        query = "SELECT key, received, message FROM posts WHERE id = ?"
        return self._sql.execute(query, (post_id,)).fetchone()

    def _drop(self, keys: list[int]) -> None:
        """Remove posts for good, as opposed to replacing them."""
        ids = f"SELECT id FROM posts WHERE key IN {LISTED}"
        for table in ("replaced_texts", "handlings", "notes"):
            self._sql.execute(f"DELETE FROM {table} WHERE id IN ({ids})", listed(keys))
        self._sql.execute(f"UPDATE corrections SET stale = 0 WHERE id IN ({ids})", listed(keys))
        self._sql.execute(f"DELETE FROM former_traits WHERE key IN {LISTED}", listed(keys))
        rows.remove(self._sql, keys)

    def _add_posts(
        self, posts: list[tuple[Scored, float]]
    ) -> tuple[set[str], list[tuple[Scored, Scored]]]:
        """Returns the ids of those that came too late, and each replaced post with the new."""
        now = time.time()
        too_old: list[Scored] = []
        copies: dict[str, list[tuple[float, int, Scored]]] = {}
        deleted = remarks.deleted_among(self._sql, (post.id for post, _ in posts))
        for post, received in posts:
            if post.id in deleted:
                continue
            if received < now - self._retention:
                too_old.append(post)
            else:
                copy = (received, axis_time(post, received), post)
                copies.setdefault(post.id, []).append(copy)

        placed, replaced = [], []
        for post_id, versions in copies.items():
            key = present = None
            if stored := self._stored(post_id):
                key, received, message = stored
                versions.insert(0, present := (received, key >> KEY_BITS, decode_post(message)))
            # Of copies that were received at the same moment, the last one read wins.
            received, _, post = max(reversed(versions), key=itemgetter(0))
            second = min(version[1] for version in versions)
            replaced += [(old, post) for _, _, old in versions if self._is_new_loss(old, post)]
            if (received, second, post) != present:
                placed.append(rows.PostRow(second, received, post, key))
        arrived = ((int(Step.ARRIVED), key) for key in sorted(rows.put(self._sql, placed)))
        self._sql.executemany("INSERT OR IGNORE INTO backlog VALUES (?, ?)", arrived)
        totals.take_back(self._sql, (row.post for row in placed))

        return {post.id for post in too_old if not self._has_text_of(post)}, replaced

    def _has_text_of(self, post: Scored) -> bool:
        stored = self._stored(post.id)
        return stored is not None and schema.message_digest(stored[2]) == text_digest(post.text)

    def _is_new_loss(self, old: Scored, new: Scored) -> bool:
        """Whether `new` has another text than `old`, and that text was not replaced before."""
        if old.text == new.text or (digest := text_digest(old.text)) == text_digest(new.text):
            return False
        note = "INSERT OR IGNORE INTO replaced_texts VALUES (?, ?)"
        return bool(self._sql.execute(note, (old.id, digest)).rowcount)
