"""Sums as arrays of cells: one for each step of time, group, brand and side."""

from typing import Any, NamedTuple

import numpy as np

from stream.store.opensearch.entries import BRAND_SHIFT, NET_BITS, WHOSE, WHOSE_SHIFT
from stream.store.posts import SIDES, PostQuery

CELL = np.dtype(
    [
        *((name, "<u4") for name in ("step", "group", "kind")),
        ("posts", "<i4"),
        *((name, "<f8") for name in ("net", "squares")),
    ]
)
"""`group` is a position in a list that goes with the cells, and `kind` is that of a verdict."""

NO_CELLS = np.zeros(0, CELL)
ANY_BRAND = range(2**27)

ROW = np.dtype([(name, "<i8") for name in ("key", "text", "group", "verdict", "author", "reach")])
"""A post's verdict, as `aggregations.earliest` gives it."""


class Choice(NamedTuple):
    """Which of a post's verdicts count. `unheard` is an index into `WHOSE`; -1 leaves none out."""

    brands: range = ANY_BRAND
    unheard: int = -1
    side: int = -1

    @classmethod
    def of(cls, query: PostQuery, brands: range) -> "Choice":
        unheard = WHOSE.index("model" if query.labels == "corrected" else "corrected")
        return cls(brands, unheard, SIDES.index(query.side) if query.side else -1)

    def among(self, cells: np.ndarray) -> np.ndarray:
        kinds = cells["kind"]
        lowest, end = self.brands.start << BRAND_SHIFT, self.brands.stop << BRAND_SHIFT
        chosen = (kinds >= lowest) & (kinds < end) & (kinds >> WHOSE_SHIFT & 3 != self.unheard)
        return np.asarray(chosen if self.side < 0 else chosen & (kinds & 3 == self.side))


class Part(NamedTuple):
    """Cells or rows, and the values that their groups stand for."""

    cells: np.ndarray
    groups: list[Any]


def joined(several: list[Part], shape: np.dtype = CELL) -> Part:
    """With one list of groups."""
    numbers: dict[Any, int] = {}
    arrays = [np.zeros(0, shape)]
    for cells, groups in several:
        arrays.append(cells := cells.copy())
        if groups:
            renumbered = [numbers.setdefault(value, len(numbers)) for value in groups]
            cells["group"] = np.array(renumbered)[cells["group"]]
    return Part(np.concatenate(arrays), list(numbers))


def merged(cells: np.ndarray) -> np.ndarray:
    """One cell for each step, group and kind that has posts."""
    if not len(cells):
        return cells
    cells = cells[np.lexsort((cells["kind"], cells["group"], cells["step"]))]
    place = cells[["step", "group", "kind"]]
    starts = np.flatnonzero(np.r_[True, place[1:] != place[:-1]])
    result = cells[starts]
    for amount in ("posts", "net", "squares"):
        result[amount] = np.add.reduceat(cells[amount], starts)
    return np.asarray(result[result["posts"] != 0])


def of_verdicts(verdicts: Any) -> np.ndarray:
    """A cell for each."""
    packed = np.asarray(verdicts, np.int64)
    cells = np.zeros(len(packed), CELL)
    net = packed.astype(np.uint32).view(np.float32).astype(float)
    cells["kind"], cells["posts"] = packed >> NET_BITS, 1
    cells["net"], cells["squares"] = net, net**2
    return cells


def by_side(cells: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Each cell added to its row, in the shape that `as_tallies` takes."""
    at = rows.astype(np.int64) * len(SIDES) + (cells["kind"] & 3)
    sums = [np.bincount(at, cells[x], count * len(SIDES)) for x in ("posts", "net", "squares")]
    return np.stack(sums, axis=-1).reshape(count, len(SIDES), 3)
