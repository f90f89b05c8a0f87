"""Ordering, folding and paging the matches. A cursor is the place of the last row given."""

import re
from typing import NamedTuple

import numpy as np

from stream.store.interface import BadCursorError
from stream.store.posts import Order
from stream.store.sqlite.matching import Matcher, column, grouped

_CURSORS = {
    "newest": re.compile(r"[0-9]{1,18}"),
    "reach": re.compile(r"[0-9]{1,18}(\.[0-9]{1,18}){2}"),
}

# A rank is a reach, followed by this many bits of a position.
_POSITION_BITS = 31
_POSITIONS = 2**_POSITION_BITS - 1


class Row(NamedTuple):
    """`cursor` leads to the rows after this one."""

    key: int
    copies: int
    cursor: str


def page(
    matcher: Matcher, limit: int, cursor: str | None, counted: bool, order: Order, fold: bool
) -> tuple[list[Row], int | None]:
    """The next rows and, if `counted`, how many posts all pages stand for."""
    if cursor and not _CURSORS[order].fullmatch(cursor):
        raise BadCursorError
    place = [int(number) for number in cursor.split(".")] if cursor else []
    if order == "newest" and not (fold or counted):
        return _newest(matcher, limit, *place), None

    by_reach = order == "reach"
    # A later copy that reaches further would move its row onto a page that has been read. So the
    # pages of a folded list by reach keep to the posts that the first of them saw.
    found = list(matcher.matches(before=place[2] + 1 if place and by_reach and fold else None))
    keys = column(found, "key")
    reaches = column(found, "reach") if by_reach else np.zeros_like(keys)
    total, newest = len(keys), int(keys.max(initial=0))
    copies = np.ones_like(keys)
    if fold:
        shown, copies = _folded(column(found, "copy"), reaches)
        keys, reaches = keys[shown], reaches[shown]

    ranks = reaches << _POSITION_BITS | np.arange(len(keys))
    if place:
        last_reach = min(place[1], 2**32 - 1) if by_reach else 0
        ranks = ranks[ranks < (last_reach << _POSITION_BITS | int(keys.searchsorted(place[0])))]
    rows = [
        Row(
            int(keys[at]),
            int(copies[at]),
            f"{keys[at]}.{reaches[at]}.{newest}" if by_reach else str(keys[at]),
        )
        for at in highest(ranks, limit) & _POSITIONS
    ]
    return rows, total if counted else None


def highest(ranks: np.ndarray, count: int) -> np.ndarray:
    """The greatest few, in falling order."""
    if len(ranks) > count:
        ranks = np.partition(ranks, -count)[-count:]
    return np.sort(ranks)[::-1]


def _newest(matcher: Matcher, limit: int, before: int | None = None) -> list[Row]:
    """Reads no more blocks than it needs, so that a scan of all posts takes linear time."""
    keys: list[int] = []
    for each in matcher.matches(before=before):
        keys += each.block.key[each.rows[::-1][: limit - len(keys)]].tolist()
        if len(keys) == limit:
            break
    return [Row(key, 1, str(key)) for key in keys]


def _folded(texts: np.ndarray, reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of each text's earliest copy of the greatest reach, in order, and its count."""
    order, starts = grouped(texts)
    best = np.maximum.reduceat(reaches[order] << _POSITION_BITS | _POSITIONS - order, starts)
    copies = np.zeros(len(texts), np.int64)
    copies[_POSITIONS - (best & _POSITIONS)] = np.diff(starts, append=len(texts))
    shown = np.flatnonzero(copies)
    return shown, copies[shown]
