"""Stored sums: the cells of a day by the hour, or of one busy hour by a finer step.

A day has a sheet in full and one in brief, where brands are told apart only by language and by
whether they count. That is all the overview needs, and it does not grow with the posts. An hour's
sheet is always in brief.
"""

import threading
from collections import OrderedDict
from collections.abc import Collection, Mapping

import msgspec
import numpy as np

from stream.store.opensearch import aggregations, cells, tags
from stream.store.opensearch.catalogue import HourlySums
from stream.store.opensearch.cells import CELL, Choice, Part
from stream.store.opensearch.clauses import all_of, among
from stream.store.opensearch.documents import Documents, Json, Place
from stream.store.opensearch.entries import BRAND_SHIFT, HOUR, WHOLE_POST
from stream.store.opensearch.indices import SUMS
from stream.store.opensearch.view import View
from stream.store.posts import DAY

HOURS = DAY // HOUR
FINEST_STEP = 10

_REMEMBERED_BYTES = 256 * 2**20
_READ_AT_ONCE = 16
_IN_BRIEF = frozenset([tags.MUTED, tags.IRRELEVANT, tags.NO_LANG])


class Sheet(msgspec.Struct, tag="hours", tag_field="kind"):
    """Cells whose steps count from the epoch, and the spelt traits of their groups."""

    day: int
    packed: bytes
    groups: list[str]


def of_day(sums: HourlySums, day: int, in_full: bool) -> Place:
    return SUMS, f"hours {day} {sums.editions[day]} {'full' if in_full else 'brief'}"


def of_hour(sums: HourlySums, hour: int) -> Place:
    return SUMS, f"hour {hour} {sums.busy_hours[hour].edition}"


def is_in_brief(tag: str) -> bool:
    return tag in _IN_BRIEF or tag.startswith("lang:")


def in_brief(part: Part) -> Part:
    is_whole = part.cells["kind"] >> BRAND_SHIFT == WHOLE_POST
    briefly = [tags.spelt(tuple(filter(is_in_brief, tags.read(each)))) for each in part.groups]
    whole, of_brands = part.cells[is_whole], part.cells[~is_whole]
    found, groups = cells.joined([Part(whole, part.groups), Part(of_brands, briefly)])
    return Part(cells.merged(found), groups)


def summed(view: View, posts: Json, step: int) -> Part:
    """The cells of these posts, with the traits of the muted marked."""
    parts, muted = [], among("author", view.muted)
    asked = {"sums": aggregations.sums(Choice(), 0, step, "traits")}
    by_marks = {(): all_of(posts, but=[muted]), (tags.MUTED,): all_of(posts, muted)}
    for marks, some in by_marks.items():
        if view.muted or not marks:
            for found, groups in aggregations.parts(view.search(some, aggs=asked), "sums"):
                parts.append(Part(found, [tags.respelt(each, marks) for each in groups]))
    return cells.joined(parts)


def put(documents: Documents, day: int, parts: Mapping[Place, Part]) -> None:
    wanted = {at: Sheet(day, found.tobytes(), groups) for at, (found, groups) in parts.items()}
    documents.change(
        Sheet, wanted, lambda left: {at: wanted[at] for at in left}, dict.fromkeys(wanted)
    )


class Shelf:
    """The sheets that a process has read lately. An edition never changes."""

    def __init__(self, documents: Documents) -> None:
        self._documents, self._lock = documents, threading.Lock()
        self._kept: OrderedDict[Place, Part] = OrderedDict()
        self._bytes = 0

    def read(self, places: Collection[Place]) -> dict[Place, Part]:
        """It lacks any that have been superseded and removed meanwhile."""
        with self._lock:
            found = {place: self._kept[place] for place in places if place in self._kept}
            missing = [place for place in places if place not in found]
            for start in range(0, len(missing), _READ_AT_ONCE):
                read = self._documents.get(Sheet, missing[start : start + _READ_AT_ONCE])
                for place, each in read.items():
                    found[place] = Part(np.frombuffer(each.packed, CELL), each.groups)
                    self._bytes += len(each.packed)
            for place, part in found.items():
                self._kept[place] = part
                self._kept.move_to_end(place)
            while self._bytes > _REMEMBERED_BYTES:
                self._bytes -= self._kept.popitem(last=False)[1].cells.nbytes
        return found
