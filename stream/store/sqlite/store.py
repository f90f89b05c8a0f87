"""The SQLite store. Each answer is read from one snapshot of the file."""

import random
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from stream.settings.web import WebSettings
from stream.store.dump import DumpRecord, framed, unframed
from stream.store.handling import Mute
from stream.store.interface import (
    OpenMode,
    PostStore,
    Role,
    SearchResult,
    StoreLoss,
    StoreNotEmptyError,
    StoreSummary,
    StoreUpdate,
)
from stream.store.posts import (
    MOST_SAMPLED,
    AuthorTally,
    Grouping,
    Order,
    Period,
    PostQuery,
    StoredPost,
    Tally,
    readable,
)
from stream.store.snapshot import Since
from stream.store.sqlite import (
    dumping,
    listing,
    loading,
    remarks,
    rows,
    search,
    sums,
    totals,
    traits,
)
from stream.store.sqlite.backlog import SqliteBacklog
from stream.store.sqlite.blocks import BlockCache
from stream.store.sqlite.database import Database, empty_log
from stream.store.sqlite.matching import Matcher, column
from stream.store.sqlite.schema import KEY_BITS, LISTED, OWN_FACTS, listed
from stream.store.sqlite.snapshot import SqliteSnapshot
from stream.store.sqlite.writer import SqliteWriter

_SAMPLED_AT_ONCE = 100
_PAGE_CHARACTERS = 2_000_000


class SqliteStore(PostStore):
    """Words are looked up in a search index. Every other condition, and every sum, is numpy's."""

    def __init__(self, address: str, mode: OpenMode, web: WebSettings) -> None:
        self._database = Database(Path(address.removeprefix("file://")).expanduser(), mode)
        self._blocks = BlockCache()
        self.name = str(self._database.path)
        if mode != "read":
            self._writer = SqliteWriter(self._database, web.retention_days)

    def summary(self) -> StoreSummary:
        with self._database.reading() as sql:
            revision, labels_revision, posts, first, last = sql.execute(
                "SELECT (SELECT value FROM facts WHERE name = 'revision'), "
                "(SELECT value FROM facts WHERE name = 'labels revision'), "
                "(SELECT sum(size) FROM blocks), "
                "(SELECT min(key) FROM posts), (SELECT max(key) FROM posts)"
            ).fetchone()
            return StoreSummary(
                revision=int(revision or 0),
                posts=posts,
                brands=list(traits.names_of(sql, "brand").values()),
                extent=None if first is None else (first >> KEY_BITS, last >> KEY_BITS),
                bytes=self._database.size(),
                totals=totals.extent(sql),
                labels_revision=int(labels_revision or 0),
            )

    def get(self, post_id: str) -> StoredPost | None:
        with self._database.reading() as sql:
            found = list(rows.read(sql, rows.keys_of(sql, [post_id]).values()))
        return found[0][1] if found else None

    def deleted_among(self, post_ids: Iterable[str]) -> set[str]:
        with self._database.reading() as sql:
            return remarks.deleted_among(sql, post_ids)

    def search(
        self,
        query: PostQuery,
        limit: int,
        cursor: str | None = None,
        count_up_to: int = 0,
        order: Order = "newest",
        fold: bool = False,
    ) -> SearchResult:
        with self._matching(query) as matcher:
            page, total = listing.page(matcher, limit + 1, cursor, count_up_to > 0, order, fold)
            read = rows.read(matcher.sql, (row.key for row in page[:limit]), _PAGE_CHARACTERS)
            posts = [
                stored._replace(copies=row.copies) if fold else stored
                for (_, stored), row in zip(read, page, strict=False)
            ]
        following = page[len(posts) - 1].cursor if len(page) > len(posts) else None
        return SearchResult(posts, following, total)

    def highlights(self, query: PostQuery, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        return search.highlights(query.condition(), [readable(text) for text in texts])

    @contextmanager
    def snapshot(self, query: PostQuery, since: Since | None = None) -> Iterator[SqliteSnapshot]:
        with self._database.reading() as sql:
            yield SqliteSnapshot(sql, query, since)

    def sample(self, query: PostQuery, chance: random.Random) -> Iterator[StoredPost]:
        with self._matching(query) as matcher:
            keys = column(list(matcher.matches()), "key")
        size = min(len(keys), MOST_SAMPLED)
        keys = np.random.default_rng(chance.getrandbits(64)).choice(keys, size, replace=False)
        for start in range(0, size, _SAMPLED_AT_ONCE):
            with self._database.reading() as sql:
                drawn = list(rows.read(sql, keys[start : start + _SAMPLED_AT_ONCE].tolist()))
            yield from (stored for _, stored in drawn)

    def labelled(self, query: PostQuery) -> list[StoredPost]:
        with self._matching(query) as matcher:
            return [stored for _, stored in rows.read(matcher.sql, _labelled_keys(matcher))]

    def labelled_ids(self, query: PostQuery) -> set[str]:
        with self._matching(query) as matcher:
            find = f"SELECT id FROM posts WHERE key IN {LISTED}"
            return {each for (each,) in matcher.sql.execute(find, listed(_labelled_keys(matcher)))}

    def tallies(self, period: Period, query: PostQuery) -> list[Tally]:
        with self._matching(replace(query, start=period.start, end=period.end)) as matcher:
            return sums.over_time(matcher, period)

    def breakdown(self, period: Period, query: PostQuery, by: Grouping) -> dict[str, list[Tally]]:
        query = replace(query, start=period.start, end=period.end, **{by: None})  # type: ignore[arg-type]
        with self._matching(query) as matcher:
            return sums.over_time_by(matcher, period, by)

    def top_authors(
        self, query: PostQuery, limit: int, order: Literal["posts", "reach"] = "posts"
    ) -> list[AuthorTally]:
        with self._matching(query) as matcher:
            return sums.top_authors(matcher, limit, by_reach=order == "reach")

    def mutes(self) -> dict[str, Mute]:
        with self._database.reading() as sql:
            found = sql.execute("SELECT spelling, mute FROM mutes ORDER BY spelling")
            return {author: msgspec.json.decode(mute, type=Mute) for author, mute in found}

    def losses(self) -> list[StoreLoss]:
        with self._database.reading() as sql:
            found = sql.execute(
                "SELECT reason, topic, sum(records), max(latest) FROM losses GROUP BY reason, topic"
            )
            return [StoreLoss(*row) for row in found]

    def offsets(self) -> dict[tuple[Role, int], int]:
        with self._database.reading() as sql:
            found = sql.execute("SELECT topic, part, next FROM offsets")
            return {(role, partition): offset for role, partition, offset in found}

    def facts(self) -> dict[str, str]:
        with self._database.reading() as sql:
            find = f"SELECT name, value FROM facts WHERE name NOT IN {LISTED}"
            return dict(sql.execute(find, listed(OWN_FACTS)))

    def apply(self, update: StoreUpdate) -> list[StoreLoss]:
        return self._writer.apply(update)

    def backlog(self) -> SqliteBacklog:
        return SqliteBacklog(self._database)

    def dump(self) -> Generator[DumpRecord, None, None]:
        with self._database.reading() as sql:
            yield from framed(dumping.records(sql))

    def load(self, records: Iterable[DumpRecord]) -> None:
        with self._database.transaction() as sql:
            if not loading.is_empty(sql):
                raise StoreNotEmptyError(
                    f"The store {self.name} already holds data. Choose another, or remove it."
                )
            loading.Loader(sql).load(unframed(records))
        with self._database.sole_writer() as sql:
            empty_log(sql)  # It has grown as large as the store.

    def maintain(self) -> None:
        self._writer.maintain()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _matching(self, query: PostQuery) -> Iterator[Matcher]:
        with self._database.reading() as sql:
            yield Matcher(sql, self._blocks, query)


def _labelled_keys(matcher: Matcher) -> list[int]:
    """Newest first."""
    number = traits.number_of(matcher.sql, traits.LABELLED)
    found = [each.only(each.block.tagged(number)[each.rows]) for each in matcher.matches()]
    return column(found, "key")[::-1].tolist()
