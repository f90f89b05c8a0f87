"""Keeping up the sums that spare the overview from reading the posts of its period.

They hold the posts that were added below a serial. A reader takes from them each hour in which none
of those has changed since, and asks OpenSearch about the rest. So they never make an answer stale:
if nobody brings them up to date, it only comes more slowly.
"""

import time
import uuid
from copy import deepcopy
from itertools import groupby

import numpy as np

from stream.store.opensearch import aggregations, cells, sheets
from stream.store.opensearch.catalogue import BusyHour, Catalogue, HourlySums
from stream.store.opensearch.cells import Choice, Part
from stream.store.opensearch.clauses import all_of, among, any_of, between, during
from stream.store.opensearch.documents import Documents, Json, Place
from stream.store.opensearch.entries import HOUR, WHOLE_POST
from stream.store.opensearch.indices import SUMS, posts_of
from stream.store.opensearch.sheets import FINEST_STEP, HOURS, Sheet, Shelf
from stream.store.opensearch.state import State
from stream.store.opensearch.view import View
from stream.store.posts import DAY, PostQuery

_CHECK_EVERY, _LONGEST_PATIENCE = 600, 120

# From so many posts in an hour, its sheet has this step. The page's recent periods all fit these.
_STEPS_OF_BUSY_HOURS = {200_000: FINEST_STEP, 3000: 300}
_BUSY_HOURS_KEPT = 50  # The last day and the one that it is compared with.
_EACH_POST_ONCE = Choice.of(PostQuery(), range(WHOLE_POST, WHOLE_POST + 1))


def changed_hours(view: View) -> set[int]:
    """Those for which the sums no longer hold."""
    sums, indices = view.catalogue.sums, view.documents.indices
    reasons = []
    if view.head.next_serial > sums.seen:
        reasons.append(between("changed", sums.seen))
    if toggled := sums.muted ^ view.muted:
        reasons.append(among("author", toggled))
    if retired := view.catalogue.retired.keys() - sums.without:
        reasons.append(among("_index", (indices.name(posts_of(day)) for day in retired)))
    summed = between("added", end=sums.below)
    return _hours_with(view, all_of(summed, any_of(*reasons))) if reasons else set()


def bring_up_to_date(documents: Documents, state: State, patiently: bool = False) -> bool:
    """Returns whether they now are, which they may not be if another process did so meanwhile.

    A post gets its themes just after it arrives, which would spoil its hour. `patiently` therefore
    leaves the posts that came since the last time for the next.
    """
    view, now = View(documents, *state.read()), time.time()
    old, new = view.catalogue.sums, deepcopy(view.catalogue.sums)
    new.seen = max(view.head.settled, old.seen)
    new.below = old.seen if patiently and now < old.summed_at + _LONGEST_PATIENCE else new.seen
    new.muted, new.without = view.muted, frozenset(view.catalogue.retired)
    # A write that came very late, or that a lagging node did not show, is caught a second time.
    is_check = old.checks[0] < new.below and now > old.checked_at + _CHECK_EVERY
    if new == old and not is_check:
        return True
    changed, new.summed_at = changed_hours(view), now
    if is_check:
        changed |= _hours_with(view, between("changed", old.checks[0]))
        new.checks, new.checked_at = (old.checks[1], new.below), now
    touched = changed | _hours_with(view, between("added", old.below, new.below))
    _Summing(view, new, changed).run(touched)

    def switch(catalogue: Catalogue) -> None:
        if catalogue.sums == old and state.read()[0].identity == view.head.identity:
            catalogue.sums = new

    if has_switched := state.change_catalogue(switch).sums == new:
        hours = touched | old.busy_hours.keys() - new.busy_hours.keys()
        _drop_superseded(documents, sorted({hour // HOURS for hour in hours}), old, new)
    return has_switched


class _Summing:
    """Writes a new edition of the sheets, and notes it in `new`."""

    def __init__(self, view: View, new: HourlySums, changed: set[int]) -> None:
        self._view, self._old, self._new, self._changed = view, view.catalogue.sums, new, changed
        self._edition = uuid.uuid4().hex[:12]

    def run(self, touched: set[int]) -> None:
        busy = self._new.busy_hours
        oldest = max([0, *touched, *busy]) - _BUSY_HOURS_KEPT
        self._new.busy_hours = {x: busy[x] for x in busy.keys() - touched if x > oldest}
        for day, hours in groupby(sorted(touched), lambda hour: hour // HOURS):
            found = self._sum_day(day)
            posts = found[_EACH_POST_ONCE.among(found)]
            for hour in (each for each in hours if each > oldest):
                self._sum_hour(hour, posts["posts"][posts["step"] == hour].sum())

    def _sum_day(self, day: int) -> np.ndarray:
        old, new = self._old, self._new
        before = sheets.of_day(old, day, in_full=True) if day in old.editions else None
        found, groups = self._again(before, day * DAY, (day + 1) * DAY, HOUR)
        full = Part(cells.merged(found), groups)
        new.editions.pop(day, None)
        if len(full.cells):
            new.editions[day] = self._edition
            both = {True: full, False: sheets.in_brief(full)}
            parts = {sheets.of_day(new, day, in_full): each for in_full, each in both.items()}
            sheets.put(self._view.documents, day, parts)
        return full.cells

    def _sum_hour(self, hour: int, posts: int) -> None:
        if step := next((x for least, x in _STEPS_OF_BUSY_HOURS.items() if posts >= least), None):
            was = self._old.busy_hours.get(hour)
            before = sheets.of_hour(self._old, hour) if was and was.step == step else None
            part = sheets.in_brief(self._again(before, hour * HOUR, (hour + 1) * HOUR, step))
            self._new.busy_hours[hour] = BusyHour(self._edition, step)
            sheets.put(self._view.documents, hour // HOURS, {sheets.of_hour(self._new, hour): part})

    def _again(self, before: Place | None, start: int, end: int, step: int) -> Part:
        """What still holds of a sheet, and the rest from the posts."""
        posts = all_of(during(start, end), between("added", end=self._new.below))
        if not before or not (kept := Shelf(self._view.documents).read([before]).get(before)):
            return sheets.summed(self._view, posts, step)
        changed = list(self._changed.intersection(range(start // HOUR, end // HOUR)))
        unsummed = any_of(between("added", self._old.below), among("hour", changed))
        holds = ~np.isin(kept.cells["step"] // (HOUR // step), changed)
        rest = sheets.summed(self._view, all_of(posts, unsummed), step)
        return cells.joined([Part(kept.cells[holds], kept.groups), rest])


def _hours_with(view: View, entries: Json) -> set[int]:
    """Those in which they have ever counted, on retired days too."""
    documents, asked = view.documents, {"hours": aggregations.values_of("hour", "former_hours")}
    body = {"query": entries, "size": 0, "aggs": asked}
    return aggregations.values(documents.search(documents.indices.every_day, body), "hours")


def _drop_superseded(documents: Documents, days: list[int], *in_use: HourlySums) -> None:
    """The edition before stays, for readers that are under way."""
    for start in range(0, len(days), 1000):
        some = days[start : start + 1000]
        needed = [sheets.of_hour(sums, hour) for sums in in_use for hour in sums.busy_hours]
        needed += [
            sheets.of_day(sums, day, in_full)
            for sums in in_use
            for day in sums.editions.keys() & some
            for in_full in (True, False)
        ]
        kept = among("_id", (name for _, name in needed))
        others = all_of(among("kind", ["hours"]), among("day", some), but=[kept])
        for places in documents.drain(SUMS, others):
            documents.change(Sheet, places, dict.fromkeys)
