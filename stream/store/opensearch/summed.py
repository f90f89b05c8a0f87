"""What the stored sums can say of a period, and which posts must be read for the rest."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from stream.store.opensearch import hourly, sheets, tags
from stream.store.opensearch.cells import Choice, Part
from stream.store.opensearch.clauses import ANY_POST, all_of, among, between
from stream.store.opensearch.documents import Json, Place
from stream.store.opensearch.entries import HOUR, WHOLE_POST
from stream.store.opensearch.sheets import FINEST_STEP, HOURS, Shelf
from stream.store.opensearch.view import View
from stream.store.posts import Grouping, Period, PostQuery

_MOST_HOURS_NAMED, _MOST_NEWCOMERS = 50_000, 30_000


class Summed:
    """Good for as long as its view is current."""

    def __init__(self, view: View, shelf: Shelf) -> None:
        self._view, self._shelf, self._sums = view, shelf, view.catalogue.sums

    def of(
        self, period: Period, query: PostQuery, choice: Choice, by: Grouping | None
    ) -> tuple[list[Part], list[Json]] | None:
        """Cells in the period's steps, and each kind of post that they lack. None if no use."""
        sums = self._sums
        if query.search.strip() or not (query.author is query.copies_of is None and sums.below):
            return None
        conditions, edges = tags.Conditions.of(query), self._edges(period)
        asked = [*(each for some in conditions.needed for each in some), *conditions.barred]
        is_brief = choice.brands.start == WHOLE_POST or (
            all(map(sheets.is_in_brief, asked)) and by in (None, "brand", "lang")
        )
        hours = range(period.start // HOUR, (period.end - 1) // HOUR + 1)
        changed = set(filter(hours.__contains__, self._changed_hours))
        parted = {edge // HOUR for edge in edges if edge % HOUR} - changed
        busy = {x: sums.busy_hours[x].step for x in parted & sums.busy_hours.keys() if is_brief}
        for edge in edges:
            if edge % busy.get(edge // HOUR, 1):
                del busy[edge // HOUR]

        # For each sheet, its step and the hours to take from it.
        wanted: dict[Place, tuple[int, list[int]]] = {}
        wanted |= {sheets.of_hour(sums, hour): (step, [hour]) for hour, step in busy.items()}
        for day in sums.editions:
            own = range(max(day * HOURS, hours.start), min((day + 1) * HOURS, hours.stop))
            if whole := [hour for hour in own if hour not in parted and hour not in changed]:
                wanted[sheets.of_day(sums, day, not is_brief)] = HOUR, whole
        read = self._shelf.read(wanted)
        unsummed = changed | parted.difference(busy)
        unsummed.update(hour for at, (_, some) in wanted.items() if at not in read for hour in some)
        if len(unsummed) > _MOST_HOURS_NAMED:
            return None

        found = [(part, *wanted[place]) for place, part in read.items()]
        lacking = [among("hour", unsummed)] if unsummed else []
        if newer := self._view.head.next_serial - sums.below:
            if newer > _MOST_NEWCOMERS or any(edge % FINEST_STEP for edge in edges):
                lacking.append(between("added", sums.below))
            else:
                theirs = np.unique(self._newcomers.cells["step"] // (HOUR // FINEST_STEP)).tolist()
                found.append((self._newcomers, FINEST_STEP, list(set(theirs) - unsummed)))
        return [_taken(*each, period, choice, conditions) for each in found], lacking

    @cached_property
    def _changed_hours(self) -> set[int]:
        return hourly.changed_hours(self._view)

    @cached_property
    def _newcomers(self) -> Part:
        """An overview asks many questions, and this reads the latest posts once for them all."""
        posts = all_of(ANY_POST, between("added", self._sums.below))
        return sheets.summed(self._view, posts, FINEST_STEP)

    def _edges(self, period: Period) -> list[int]:
        """A recent period ends after the newest post, so that edge parts none."""
        parts_posts = period.end % HOUR and period.end <= (self._view.stored[1] or (0, 0))[1]
        return [*range(period.start, period.end, period.step), *[period.end] * bool(parts_posts)]


def _taken(
    part: Part,
    step: int,
    hours: Iterable[int],
    period: Period,
    choice: Choice,
    conditions: tags.Conditions,
) -> Part:
    is_met = np.array([conditions.are_met_by(tags.read(each)) for each in part.groups], bool)
    found = part.cells.compress(choice.among(part.cells) & is_met[part.cells["group"]])
    seconds = found["step"].astype(np.int64) * step
    is_within = (seconds >= period.start) & (seconds < period.end)
    is_within &= np.isin(seconds // HOUR, list(hours))
    found = found.compress(is_within)
    found["step"] = (seconds[is_within] - period.start) // period.step
    return Part(found, part.groups)
