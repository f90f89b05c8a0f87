"""Daily totals of expired posts: a document for each day on the time axis."""

from collections.abc import Iterator, Mapping

import msgspec
import numpy as np

from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.cells import CELL, NO_CELLS, merged
from stream.store.opensearch.documents import Documents, Place, decoded
from stream.store.opensearch.entries import BRAND_SHIFT, WHOSE, WHOSE_SHIFT
from stream.store.opensearch.indices import SUMS
from stream.watch.brand_checks import name_key


class Total(msgspec.Struct, tag="total", tag_field="kind"):
    """`packed` is its cells, whose step is the day."""

    day: int
    packed: bytes = b""
    times: tuple[int, int] | None = None
    """Of its first and last post."""
    retirement: int = 0
    """The serial of the last that was added. Days retire in turn, so none is added twice."""
    refunds: int = 0
    """How many times receipts have been taken back from it."""
    refunded: frozenset[int] = frozenset()
    """Those of the last time, which may not know it yet."""

    @property
    def cells(self) -> np.ndarray:
        return np.frombuffer(self.packed, CELL)

    def plus(self, cells: np.ndarray, times: tuple[int, int] | None = None) -> "Total":
        """Cells of negative posts take away. Each labelling has cells of its own here."""
        is_shared = cells["kind"] >> WHOSE_SHIFT & 3 == WHOSE.index("both")
        split = [cells[~is_shared], cells[is_shared], cells[is_shared]]
        for whose in ("corrected", "model"):
            split[WHOSE.index(whose)]["kind"] |= WHOSE.index(whose) << WHOSE_SHIFT
        together = np.concatenate([self.cells, *split])
        together["step"], together["group"] = self.day, 0
        left = merged(together)
        known = [*(self.times or ()), *(times or ())]
        span = (min(known), max(known)) if len(left) and known else None
        return msgspec.structs.replace(self, packed=left.tobytes(), times=span)


def place_of(day: int) -> Place:
    return SUMS, f"total {day}"


def add(
    documents: Documents, cells: np.ndarray, times: Mapping[int, tuple[int, int]], serial: int
) -> None:
    """The cells of a retirement, whose steps are days."""
    days = {place_of(day): day for day in times}

    def decide(present: dict[Place, Total | None]) -> dict[Place, Total]:
        wanted = {}
        for place, found in present.items():
            total = found or Total(days[place])
            if total.retirement < serial:
                wanted[place] = total.plus(cells[cells["step"] == total.day], times[total.day])
                wanted[place].retirement = serial
        return wanted

    documents.change(Total, days, decide, refresh=True)


def every_day(documents: Documents) -> Iterator[Total]:
    """Oldest first."""
    for hits in documents.pages(SUMS, {"term": {"kind": "total"}}, "day"):
        yield from (decoded(hit["_source"], Total) for hit in hits)


class Totals:
    """All of them, as they were read."""

    def __init__(self, documents: Documents, catalogue: Catalogue) -> None:
        days = [each for each in every_day(documents) if each.times] if catalogue.in_totals else []
        times = [time for each in days for time in each.times or ()]
        self.extent = (min(times), max(times)) if times else None
        self._cells = np.concatenate([NO_CELLS, *(each.cells for each in days)])

    def between(self, first_day: int, end_day: int, catalogue: Catalogue) -> np.ndarray:
        """A removed brand's cells are those of its heir, if the store has that."""
        first, end = self._cells["step"].searchsorted([first_day, end_day])
        cells = self._cells[first:end].copy()
        numbers = {name_key(name): number for number, name in catalogue.brands.items()}
        for former, heir in catalogue.heirs.items():
            if heir in numbers:
                theirs = cells["kind"] >> BRAND_SHIFT == former
                cells["kind"][theirs] ^= (former ^ numbers[heir]) << BRAND_SHIFT
        return np.asarray(cells)
