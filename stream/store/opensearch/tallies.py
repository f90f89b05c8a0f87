"""Tallies by step of time and by group: from the hourly sums, the posts and the daily totals."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from stream.store.opensearch import aggregations, cells, originals, tags
from stream.store.opensearch.cells import ANY_BRAND, Choice, Part
from stream.store.opensearch.clauses import all_of, any_of
from stream.store.opensearch.documents import Json
from stream.store.opensearch.entries import BRAND_SHIFT, KEY_BITS, NET_BITS, WHOLE_POST
from stream.store.opensearch.sheets import Shelf
from stream.store.opensearch.summed import Summed
from stream.store.opensearch.totals import Totals
from stream.store.opensearch.view import View
from stream.store.posts import DAY, SIDES, Grouping, Period, PostQuery, Tally
from stream.store.tallying import as_tallies

EVERYONE = ""
"""The one group of tallies that are not broken down."""


class Tallier:
    """Good for as long as its view is current."""

    def __init__(self, view: View, shelf: Shelf, totals: Callable[[], Totals]) -> None:
        self.view, self._summed, self._totals = view, Summed(view, shelf), totals

    def tallies(
        self, period: Period, query: PostQuery, by: Grouping | None
    ) -> dict[str, list[Tally]]:
        """For each value that has posts. A source is as its tag spells it."""
        query = replace(query, start=period.start, end=period.end)
        groups = _Groups(self.view, by)
        steps = len(range(period.start, period.end, period.step))
        places, amounts = [np.zeros(0, np.int64)], [cells.NO_CELLS]
        for found, numbers in self._grouped(period, query, groups):
            places.append(numbers * steps + found["step"])
            amounts.append(found)
        rows = np.concatenate(places)
        sums = cells.by_side(np.concatenate(amounts), rows, len(groups.names) * steps)
        by_group = sums.reshape(len(groups.names), steps, len(SIDES), 3)
        named = sorted(zip(groups.names, by_group, strict=True), key=lambda each: each[0])
        return {name: as_tallies(each) for name, each in named if each[..., 0].any()}

    def choice(self, query: PostQuery, by: Grouping | None = None) -> Choice:
        if by == "brand":
            return Choice.of(query, ANY_BRAND[1:])
        number = WHOLE_POST if query.brand is None else self.view.brands.get(query.brand)
        return Choice.of(query, range(0) if number is None else range(number, number + 1))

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
        view, known = self.view, self._summed.of(period, query, choice, groups.by)
        summed, rest = known or ([], [])
        yield from summed
        if rest or not known:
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
