"""Which posts meet a query: its search is put to the index, and the rest to the blocks' arrays."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream.inputs.languages import language_code
from stream.store.dump import WHOSE_LABELS
from stream.store.posts import NO_AUTHOR, SIDES, Grouping, PostQuery, author_number
from stream.store.search import EVERYTHING
from stream.store.sqlite import rows, search, traits
from stream.store.sqlite.blocks import Block, BlockCache, Verdicts
from stream.store.sqlite.schema import KEY_BITS
from stream.store.sqlite.traits import ASSIGNED, HANDLED, IMPORTED, IRRELEVANT, Name

_SEARCHES_REMEMBERED = 16

# For each status: whether the author is muted, and the tags that a post must have or lack.
_STATUSES: dict[str | None, tuple[bool | None, dict[Name, bool]]] = {
    None: (False, {IRRELEVANT: False}),
    "open": (False, {IRRELEVANT: False, HANDLED: False}),
    "assigned": (False, {IRRELEVANT: False, HANDLED: False, ASSIGNED: True}),
    "handled": (False, {HANDLED: True}),
    "irrelevant": (None, {IRRELEVANT: True}),
    "muted": (True, {}),
    "any": (None, {}),
}


class Matches(NamedTuple):
    """Those in one block, oldest first. When they are grouped, a post comes once for each group."""

    block: Block
    verdicts: Verdicts
    chosen: np.ndarray
    """Positions in `verdicts`: the brand's or, with no brand, the post's own."""
    rows: np.ndarray
    """Positions in `block`."""
    groups: np.ndarray | None = None
    """The numbers of their brands or tags."""

    def only(self, kept: np.ndarray) -> "Matches":
        groups = None if self.groups is None else self.groups[kept]
        return self._replace(chosen=self.chosen[kept], rows=self.rows[kept], groups=groups)


class Matcher:
    """A query, made ready for one snapshot of the store."""

    def __init__(self, sql: sqlite3.Connection, cache: BlockCache, query: PostQuery) -> None:
        self.sql, self.query, self._cache = sql, query, cache
        self.whose = WHOSE_LABELS.index(query.labels)
        self.brand = None if query.brand is None else traits.number_of(sql, ("brand", query.brand))
        self._is_muted, tags = _STATUSES[query.status]
        tags = tags | dict.fromkeys(_named_in(query), True)
        if query.mode:
            tags[IMPORTED] = query.mode == "replay"
        self._languages = None
        if query.or_no_lang and (lang := next((x for x in tags if x[0] == "lang"), None)):
            del tags[lang]
            self._languages = traits.number_of(sql, lang), list(traits.names_of(sql, "lang"))
        self._tags = [(traits.number_of(sql, name), wanted) for name, wanted in tags.items()]
        self._muted = np.array(rows.muted_authors(sql), np.int64).tobytes()
        self._author = None if query.author is None else author_number(query.author)
        self._copy = None if query.copies_of is None else _copy_number(sql, query.copies_of)

    def matches(self, by: Grouping | None = None, before: int | None = None) -> Iterable[Matches]:
        """Block by block, newest first. `before` is a key."""
        start, end = self.query.start << KEY_BITS, self.query.end << KEY_BITS
        end = end if before is None else min(end, before)
        in_group = None
        if by and by != "brand":
            [(highest,)] = self.sql.execute("SELECT coalesce(max(number), 0) FROM names")
            in_group = np.isin(np.arange(highest + 1), list(traits.names_of(self.sql, by)))
        found = (
            self._with_verdicts(block, self._posts(block, met, start, end), by == "brand")
            for block, met in self._searched(self._cache.between(self.sql, start, end))
        )
        if in_group is not None:
            found = (_for_each_tag(each, in_group) for each in found)
        return _originals(list(found)) if self.query.originals else found

    def _searched(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, np.ndarray]]:
        """Each block, with whether each of its posts meets the search."""
        typed, condition = self.query.search, self.query.condition()
        if condition == EVERYTHING:
            yield from ((block, np.ones(len(block.key), bool)) for block in blocks)
            return
        opposite = search.opposite(condition)
        known = {block: block.searches.get(typed) for block in blocks}
        if unknown := [block for block, bits in known.items() if bits is None]:
            # One pass serves them all: a prefix costs the same for any range of keys.
            keys = search.keys(
                self.sql, opposite or condition, unknown[-1].key[0], unknown[0].key[-1]
            )
        for block, bits in known.items():
            if bits is None:
                met = np.full(len(block.key), opposite is not None)
                first, end = keys.searchsorted([block.key[0], block.key[-1] + 1])
                met[block.key.searchsorted(keys[first:end])] = opposite is None
                recent = list(block.searches.items())[1 - _SEARCHES_REMEMBERED :]
                block.searches = dict([*recent, (typed, np.packbits(met))])
            else:
                met = np.unpackbits(bits, count=len(block.key)).view(bool)
            yield block, met

    def _posts(self, block: Block, met: np.ndarray, start: int, end: int) -> np.ndarray:
        """Narrow `met` by the conditions that do not depend on a verdict."""
        met[: block.key.searchsorted(start)] = met[block.key.searchsorted(end) :] = False
        for number, wanted in self._tags:
            met &= block.tagged(number) == wanted
        if self._languages:
            named, every = self._languages
            has_one = np.zeros_like(met)
            has_one[block.tag_row[np.isin(block.tag, every)]] = True
            met &= block.tagged(named) | ~has_one
        if self._is_muted is not None:
            met &= block.written_by(self._muted) == self._is_muted
        if self._author is not None:
            met &= (block.author == self._author) & (self._author != NO_AUTHOR)
        if self._copy is not None:
            met &= block.copy == self._copy
        return met

    def _with_verdicts(self, block: Block, met: np.ndarray, each_brand: bool) -> Matches:
        verdicts = block.posts
        if each_brand or self.brand is not None:
            verdicts, met = block.mentions, met.take(block.mentions.row)
        if self.brand is not None:
            met &= verdicts.brand == self.brand
        if self.query.side:
            met &= verdicts.side[self.whose] == SIDES.index(self.query.side)
        chosen = np.flatnonzero(met)
        posts = chosen if verdicts is block.posts else verdicts.row[chosen].astype(np.intp)
        groups = verdicts.brand[chosen] if each_brand else None
        return Matches(block, verdicts, chosen, posts, groups)


def column(found: Sequence[Matches], name: str) -> np.ndarray:
    """One of a block's arrays, for all these matches, oldest first."""
    parts = [getattr(each.block, name)[each.rows] for each in reversed(found)]
    return np.concatenate(parts, dtype=np.int64) if parts else np.empty(0, np.int64)


def grouped(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stable order that brings equal hashes together, and where each run starts in it."""
    # Sorting with the positions in the low bits takes less than half the time of an argsort.
    low_bits = (1 << len(values).bit_length()) - 1
    order = np.sort(values & ~low_bits | np.arange(len(values))) & low_bits
    ordered, begins = values.take(order), np.ones(len(values), bool)
    if (ordered[1:] < ordered[:-1]).any():  # Some differ only in those bits.
        mended = np.argsort(ordered, kind="stable")
        order, ordered = order[mended], ordered[mended]
    begins[1:] = ordered[1:] != ordered[:-1]
    return order, np.flatnonzero(begins)


def _named_in(query: PostQuery) -> list[Name]:
    lang = query.lang and (language_code(query.lang) or query.lang)
    values = {
        "source": query.source,
        "lang": lang,
        "theme": query.theme,
        "theme_set": query.theme_set,
        "assignee": query.assignee,
    }
    return [(kind, value) for kind, value in values.items() if value is not None]


def _copy_number(sql: sqlite3.Connection, post_id: str) -> int:
    find = "SELECT fixed FROM posts CROSS JOIN traits USING (key) WHERE id = ?"
    row = sql.execute(find, (post_id,)).fetchone()
    return int(np.frombuffer(row[0], traits.FIXED)["copy"][0]) if row else 0


def _for_each_tag(matches: Matches, in_group: np.ndarray) -> Matches:
    block = matches.block
    position = np.full(len(block.key), -1)
    position[matches.rows] = np.arange(len(matches.rows))
    position = position.take(block.tag_row)
    wanted = np.flatnonzero((position >= 0) & in_group.take(block.tag))
    return matches.only(position[wanted])._replace(groups=block.tag[wanted])


def _originals(found: list[Matches]) -> list[Matches]:
    """The earliest match of each text, in each group."""
    texts = column(found, "copy")
    if groups := [each.groups for each in reversed(found) if each.groups is not None]:
        texts ^= np.concatenate(groups)
    order, starts = grouped(texts)
    is_first = np.zeros(len(texts), bool)
    is_first[order[starts]] = True
    by_block = np.split(is_first, np.cumsum([len(each.rows) for each in reversed(found)])[:-1])
    return [each.only(kept) for each, kept in zip(found, reversed(by_block), strict=False)]
