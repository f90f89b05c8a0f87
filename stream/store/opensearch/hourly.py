"""Sums by hour, which spare the overview from reading the posts of its period.

They hold the posts that were added below a serial. A reader takes from them each hour in which none
of those has changed since, and asks OpenSearch about the rest. So they never make an answer stale:
if nobody brings them up to date, it only comes more slowly.
"""

import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Iterable
from itertools import groupby

import msgspec
import numpy as np
from msgspec.structs import replace

from stream.store.opensearch import aggregations, cells, tags
from stream.store.opensearch.catalogue import Catalogue, HourlySums
from stream.store.opensearch.cells import CELL, NO_CELLS, Choice, Part
from stream.store.opensearch.clauses import all_of, among, any_of, between, during
from stream.store.opensearch.documents import Documents, Json, Place
from stream.store.opensearch.entries import BRAND_SHIFT, HOUR, WHOLE_POST
from stream.store.opensearch.indices import SUMS, posts_of
from stream.store.opensearch.state import State
from stream.store.opensearch.view import View
from stream.store.posts import DAY

HOURS = DAY // HOUR

_REMEMBERED_BYTES = 256 * 2**20
_DAYS_READ_AT_ONCE = 16
_CHECK_EVERY = 600
_IN_BRIEF = frozenset([tags.MUTED, tags.IRRELEVANT, tags.NO_LANG])


class DaySums(msgspec.Struct, tag="hours", tag_field="kind"):
    """Cells whose steps are hours since the epoch, and the spelt traits of their groups.

    Each day has them in full and in brief, where brands are told apart only by language and by
    whether they count. That is all the overview needs, and it does not grow with the posts.
    """

    day: int
    packed: bytes
    groups: list[str]


def is_in_brief(tag: str) -> bool:
    return tag in _IN_BRIEF or tag.startswith("lang:")


def changed_hours(view: View) -> set[int]:
    """Those for which the sums no longer hold."""
    sums, indices = view.catalogue.sums, view.documents.indices
    reasons = []
    if view.head.next_serial > sums.below:
        reasons.append(between("changed", sums.below))
    if toggled := sums.muted ^ view.muted:
        reasons.append(among("author", toggled))
    if retired := view.catalogue.retired.keys() - sums.without:
        reasons.append(among("_index", (indices.name(posts_of(day)) for day in retired)))
    summed = between("added", end=sums.below)
    return _hours_with(view, all_of(summed, any_of(*reasons))) if reasons else set()


def hours_of(view: View, query: Json) -> Part:
    """The cells of these posts, with the traits of the muted marked."""
    parts, muted = [], among("author", view.muted)
    asked = {"sums": aggregations.sums(Choice(), 0, HOUR, "traits")}
    for marks, posts in {
        (): all_of(query, but=[muted]),
        (tags.MUTED,): all_of(query, muted),
    }.items():
        if view.muted or not marks:
            for found, groups in aggregations.parts(view.search(posts, aggs=asked), "sums"):
                parts.append(Part(found, [tags.respelt(each, marks) for each in groups]))
    return cells.joined(parts)


class Shelf:
    """The days' sums that a process has read lately. An edition never changes."""

    def __init__(self, documents: Documents) -> None:
        self._documents, self._lock = documents, threading.Lock()
        self._kept: OrderedDict[Place, Part] = OrderedDict()
        self._bytes = 0

    def read(self, sums: HourlySums, days: Iterable[int], in_full: bool) -> dict[int, Part]:
        """It lacks any that have been superseded and removed meanwhile."""
        places = {_place(day, sums.editions[day], in_full): day for day in days}
        with self._lock:
            found = {place: self._kept[place] for place in places if place in self._kept}
            missing = [place for place in places if place not in found]
            for start in range(0, len(missing), _DAYS_READ_AT_ONCE):
                read = self._documents.get(DaySums, missing[start : start + _DAYS_READ_AT_ONCE])
                for place, each in read.items():
                    found[place] = Part(np.frombuffer(each.packed, CELL), each.groups)
                    self._bytes += len(each.packed)
            for place, part in found.items():
                self._kept[place] = part
                self._kept.move_to_end(place)
            while self._bytes > _REMEMBERED_BYTES:
                self._bytes -= self._kept.popitem(last=False)[1].cells.nbytes
        return {places[place]: part for place, part in found.items()}


def bring_up_to_date(documents: Documents, state: State) -> bool:
    """Returns whether they now are, which they may not be if another process did so meanwhile."""
    view = View(documents, *state.read())
    old, retired = view.catalogue.sums, frozenset(view.catalogue.retired)
    below, now = max(view.head.settled, old.below), time.time()
    new = replace(old, below=below, muted=view.muted, without=retired, editions=dict(old.editions))
    # A write that came very late, or that a lagging node did not show, is caught a second time.
    is_check = old.checks[0] < below and now > old.checked_at + _CHECK_EVERY
    if new == old and not is_check:
        return True
    edition, redone, changed = uuid.uuid4().hex[:12], [], changed_hours(view)
    if is_check:
        changed |= _hours_with(view, between("changed", old.checks[0]))
        new.checks, new.checked_at = (old.checks[1], below), now
    touched = changed | _hours_with(view, between("added", old.below, new.below))
    for day, hours in groupby(sorted(touched), lambda hour: hour // HOURS):
        redone.append(day)
        full = _summed_again(view, new.below, day, changed.intersection(hours))
        new.editions.pop(day, None)
        if len(full.cells):
            new.editions[day] = edition
            _put(documents, day, edition, full)

    def switch(catalogue: Catalogue) -> None:
        if catalogue.sums == old and state.read()[0].identity == view.head.identity:
            catalogue.sums = new

    if has_switched := state.change_catalogue(switch).sums == new:
        _drop_superseded(documents, redone, old, new)
    return has_switched


def _hours_with(view: View, entries: Json) -> set[int]:
    """Those in which they have ever counted, on retired days too."""
    documents, asked = view.documents, {"hours": aggregations.values_of("hour", "former_hours")}
    body = {"query": entries, "size": 0, "aggs": asked}
    return aggregations.values(documents.search(documents.indices.every_day, body), "hours")


def _place(day: int, edition: str, in_full: bool) -> Place:
    return SUMS, f"hours {day} {edition} {'full' if in_full else 'brief'}"


def _summed_again(view: View, below: int, day: int, changed: set[int]) -> Part:
    sums, kept = view.catalogue.sums, Part(NO_CELLS, [])
    unsummed = any_of(between("added", sums.below), among("hour", changed))
    if day in sums.editions:
        if before := Shelf(view.documents).read(sums, [day], in_full=True).get(day):
            kept = Part(before.cells[~np.isin(before.cells["step"], list(changed))], before.groups)
        else:
            unsummed = all_of()
    posts = all_of(during(day * DAY, (day + 1) * DAY), between("added", end=below), unsummed)
    together = cells.joined([kept, hours_of(view, posts)])
    return Part(cells.merged(together.cells), together.groups)


def _put(documents: Documents, day: int, edition: str, full: Part) -> None:
    is_whole = full.cells["kind"] >> BRAND_SHIFT == WHOLE_POST
    briefly = [tags.spelt(tuple(filter(is_in_brief, tags.read(x)))) for x in full.groups]
    brief = cells.joined(
        [Part(full.cells[is_whole], full.groups), Part(full.cells[~is_whole], briefly)]
    )
    wanted = {
        _place(day, edition, True): DaySums(day, full.cells.tobytes(), full.groups),
        _place(day, edition, False): DaySums(
            day, cells.merged(brief.cells).tobytes(), brief.groups
        ),
    }
    documents.change(
        DaySums, wanted, lambda left: {at: wanted[at] for at in left}, dict.fromkeys(wanted)
    )


def _drop_superseded(documents: Documents, days: list[int], *in_use: HourlySums) -> None:
    """The edition before stays, for readers that are under way."""
    for start in range(0, len(days), 1000):
        some = days[start : start + 1000]
        needed = [
            _place(day, sums.editions[day], in_full)[1]
            for sums in in_use
            for day in sums.editions.keys() & some
            for in_full in (True, False)
        ]
        others = all_of(among("kind", ["hours"]), among("day", some), but=[among("_id", needed)])
        for places in documents.drain(SUMS, others):
            documents.change(DaySums, places, dict.fromkeys)
