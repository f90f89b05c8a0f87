"""Tallies by step of time and by group: from the hourly sums, the posts and the daily totals."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from stream.store.opensearch import aggregations, cells, hourly, originals, tags
from stream.store.opensearch.cells import ANY_BRAND, Choice, Part
from stream.store.opensearch.clauses import all_of, among, any_of, between
from stream.store.opensearch.documents import Json
from stream.store.opensearch.entries import BRAND_SHIFT, HOUR, KEY_BITS, NET_BITS, WHOLE_POST
from stream.store.opensearch.hourly import HOURS, Shelf
from stream.store.opensearch.totals import Totals
from stream.store.opensearch.view import View
from stream.store.posts import DAY, SIDES, Grouping, Period, PostQuery, Tally
from stream.store.tallying import as_tallies

_MOST_HOURS_NAMED = 50_000

EVERYONE = ""
"""The one group of tallies that are not broken down."""


class Tallier:
    """Good for as long as its view is current."""

    def __init__(self, view: View, shelf: Shelf, totals: Callable[[], Totals]) -> None:
        self.view, self._shelf, self._totals = view, shelf, totals

    def tallies(
        self, period: Period, query: PostQuery, by: Grouping | None
    ) -> dict[str, list[Tally]]:
        """For each value that has posts. A source is as its tag spells it."""
        query = replace(query, start=period.start, end=period.end)
        groups = _Groups(self.view, by)
        steps = len(range(period.start, period.end, period.step))
        places, amounts = [np.zeros(0, np.int64)], [cells.NO_CELLS]
        for found, numbers in self._grouped(period, query, groups):
            places.append((numbers * steps + found["step"]) * len(SIDES) + (found["kind"] & 3))
            amounts.append(found)
        at, size = np.concatenate(places), len(groups.names) * steps * len(SIDES)
        columns = (
            np.concatenate([x[name] for x in amounts]) for name in ("posts", "net", "squares")
        )
        sums = np.stack([np.bincount(at, column, size) for column in columns], axis=-1)
        by_group = sums.reshape(len(groups.names), steps, len(SIDES), 3)
        named = sorted(zip(groups.names, by_group, strict=True), key=lambda each: each[0])
        return {name: as_tallies(each) for name, each in named if each[..., 0].any()}

    def choice(self, query: PostQuery, by: Grouping | None = None) -> Choice:
        if by == "brand":
            return Choice.of(query, ANY_BRAND[1:])
        number = WHOLE_POST if query.brand is None else self.view.brands.get(query.brand)
        return Choice.of(query, range(0) if number is None else range(number, number + 1))

    @cached_property
    def _changed_hours(self) -> set[int]:
        return hourly.changed_hours(self.view)

    def _has_posts_after(self, second: int) -> bool:
        return second <= (self.view.stored[1] or (0, 0))[1]

    def _grouped(
        self, period: Period, query: PostQuery, groups: "_Groups"
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Cells whose steps are the period's, and the number of each one's group."""
        choice = self.choice(query, groups.by)
        # Broken down by brand, the side is each brand's and not the post's.
        posts = self.view.matching(replace(query, side=None) if groups.by == "brand" else query)
        if query.originals:
            for part in originals.candidates(self.view, posts, choice, groups.field):
                at, numbers = groups.of(part, part.cells["verdict"] >> NET_BITS)
                first = originals.earliest(part.cells[at], numbers)
                found = cells.of_verdicts((rows := part.cells[at[first]])["verdict"])
                found["step"] = ((rows["key"] >> KEY_BITS) - period.start) // period.step
                yield found, numbers[first]
            return
        for part in self._parts(period, query, posts, choice, groups):
            at, numbers = groups.of(part, part.cells["kind"])
            yield part.cells.take(at), numbers

    def _parts(
        self, period: Period, query: PostQuery, posts: Json, choice: Choice, groups: "_Groups"
    ) -> Iterator[Part]:
        view, sums = self.view, self.view.catalogue.sums
        is_of_traits = not query.search.strip() and query.author is query.copies_of is None
        rest: list[Json] | None = None
        if is_of_traits and period.step >= HOUR and sums.below:
            summed, unsummed = self._summed(period, query, choice, groups)
            if len(unsummed) <= _MOST_HOURS_NAMED:
                yield from summed
                rest = [among("hour", unsummed)] if unsummed else []
                rest += [between("added", sums.below)] * (view.head.next_serial > sums.below)
        if rest != []:
            asked = {"sums": aggregations.sums(choice, period.start, period.step, groups.field)}
            answer = view.search(all_of(posts, any_of(*rest)) if rest else posts, aggs=asked)
            yield from aggregations.parts(answer, "sums")
        if period.step >= DAY and query.reaches_totals and groups.by in (None, "brand"):
            first, end = (-(-(second - DAY // 2) // DAY) for second in (period.start, period.end))
            found = self._totals().between(max(first, 0), max(end, 0), view.catalogue)
            found = found[choice.among(found)]
            noons = found["step"].astype(np.int64) * DAY + DAY // 2
            found["step"] = (noons - period.start) // period.step
            yield Part(found, [])

    def _summed(
        self, period: Period, query: PostQuery, choice: Choice, groups: "_Groups"
    ) -> tuple[list[Part], set[int]]:
        """What the hourly sums have, and the hours for which they cannot be used."""
        sums, conditions = self.view.catalogue.sums, tags.Conditions.of(query)
        first, last = period.start // HOUR, (period.end - 1) // HOUR
        edges = [*range(period.start, period.end, period.step), period.end]
        # A recent period ends after the newest post, so that edge parts no posts of its hour.
        unsummed = {edge // HOUR for edge in edges[:-1] if edge % HOUR}
        unsummed |= {last} if period.end % HOUR and self._has_posts_after(period.end) else set()
        unsummed |= {hour for hour in self._changed_hours if first <= hour <= last}

        asked = [*(each for some in conditions.needed for each in some), *conditions.barred]
        is_brief = all(map(hourly.is_in_brief, asked)) and groups.by in (None, "brand", "lang")
        days = [day for day in sums.editions if first // HOURS <= day <= last // HOURS]
        read = self._shelf.read(sums, days, choice.brands.start != WHOLE_POST and not is_brief)
        unsummed |= {day * HOURS + hour for day in days if day not in read for hour in range(HOURS)}

        parts = []
        for day, (found, spelt) in read.items():
            hours = range(day * HOURS, (day + 1) * HOURS)
            usable = np.array([first <= hour <= last and hour not in unsummed for hour in hours])
            is_met = np.array([conditions.are_met_by(tags.read(each)) for each in spelt])
            found = found.compress(choice.among(found))
            found = found.compress(is_met[found["group"]] & usable[found["step"] - hours.start])
            found["step"] = (found["step"].astype(np.int64) * HOUR - period.start) // period.step
            parts.append(Part(found, spelt))
        return parts, unsummed


class _Groups:
    """The values of a breakdown, numbered as they are met."""

    def __init__(self, view: View, by: Grouping | None) -> None:
        self.by, self.field = by, None if by in (None, "brand") else "traits"
        self.names: dict[str, int] = {} if by else {EVERYONE: 0}
        self._brands = view.catalogue.brands

    def of(self, part: Part, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions in the part, once for each group that they are in, and those groups."""
        if self.by is None:
            return np.arange(len(kinds)), np.zeros(len(kinds), np.int64)
        if self.by == "brand":
            codes = kinds >> BRAND_SHIFT
            known = (int(each) for each in np.flatnonzero(np.bincount(codes)))
            values = {each: [self._brands[each]] for each in known if each in self._brands}
        else:
            codes, by = part.cells["group"], self.by
            values = {at: tags.values_in(tags.read(x), by) for at, x in enumerate(part.groups)}
        most = max(map(len, values.values()), default=0)
        table = np.full((max([int(codes.max(initial=0)), *values]) + 1, most), -1)
        for code, names in values.items():
            table[code, : len(names)] = [self.names.setdefault(x, len(self.names)) for x in names]
        at, column = np.nonzero((numbers := table[codes]) >= 0)
        return at, numbers[at, column]
