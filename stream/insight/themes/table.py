"""Each theme's size, sentiment and trend among some posts, over time and for each brand."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream.insight.comparable import comparable_since
from stream.insight.comparison import smooth_lines
from stream.insight.evidence import Evidence
from stream.insight.figures import in_longer_steps
from stream.insight.grid import NET, posts_in, step_starts
from stream.insight.overview import overview_of
from stream.insight.themes.applied import themes_settled
from stream.insight.themes.sample import Sample, as_one_step, during, still_stored
from stream.insight.themes.sizes import BrandCell, Size, Trend, brand_cells, trend_of
from stream.insight.themes.suggestions import Suggester, Suggestion
from stream.insight.themes.typical import typical_posts
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import Period, PostQuery, StoredPost, Tally
from stream.watch.themes import Theme

_THEMES_AT_ONCE = 4
_COLUMNS = len(Tally._fields)


class ThemeDesk(NamedTuple):
    """What the figures of themes are made from. Without a `suggester`, none is suggested."""

    store: PostStore
    evidence: Evidence
    rules: Sequence[Brand]
    themes: Mapping[str, Theme]
    suggester: Suggester | None


class ThemeRow(NamedTuple):
    """`trend` is of the theme's share, and None if the two periods cannot be compared."""

    name: str
    suggestion: Suggestion | None
    current: Size
    previous: Size
    trend: Trend | None
    volumes: list[int]
    series: list[float | None]
    examples: list[StoredPost]
    brands: list[BrandCell]
    estimated: bool = False


class ThemeTable(NamedTuple):
    """The defined themes by size, and then the suggested ones. `volumes` are of all the posts."""

    series: Period
    posts: int
    without_theme: int
    brands: dict[str, int]
    rows: list[ThemeRow]
    volumes: list[int]


def theme_table(
    desk: ThemeDesk, period: Period, query: PostQuery, examples: int = 3, by_brand: bool = False
) -> ThemeTable:
    """Of stored posts only: the daily totals of expired ones have no themes."""
    rows = _Rows(desk, period, query, by_brand)
    defined, themed = rows.defined(examples)
    volumes = rows.totals[0].astype(int).tolist()
    posts = sum(volumes)
    listed = [
        row
        for kind in (defined, rows.suggested(examples))
        for row in sorted(kind, key=lambda row: -row.current.posts)
    ]
    return ThemeTable(rows.periods[0], posts, max(posts - themed, 0), rows.brands, listed, volumes)


class _Rows:
    """Its arrays have an axis for this period and the one before, then steps, then a tally."""

    def __init__(self, desk: ThemeDesk, period: Period, query: PostQuery, by_brand: bool) -> None:
        self._desk, self._period, self._query = desk, period, during(period, query)
        self._stored = replace(self._query, stored_only=True)
        store, series = desk.store, in_longer_steps(period)
        self.periods = series, series.previous()
        self.totals = posts_in(np.array([store.tallies(x, self._stored) for x in self.periods]))
        found = store.breakdown(as_one_step(period), self._stored, "brand") if by_brand else {}
        sizes = {name: tally.posts for name, (tally,) in found.items()}
        self.brands = dict(sorted(sizes.items(), key=lambda each: (-each[1], each[0])))
        facts = store.facts()
        broken = comparable_since(facts, query.brand, of_theme=query.theme is not None)
        # Another model moves posts in or out of the filter only if that asks for a sentiment.
        matters = broken and (broken.reason != "model" or query.side)
        self._is_comparable = not (broken and matters and broken.time > self.periods[1].start)
        self._is_settled = themes_settled(facts)

    def defined(self, examples: int) -> tuple[list[ThemeRow], int]:
        """Also how many posts have any of them."""
        store, themes = self._desk.store, self._desk.themes
        tallies = {name: np.zeros((*self.totals.shape, _COLUMNS)) for name in themes}
        themed = 0
        for span, period in enumerate(self.periods if themes else ()):
            for names, steps in store.breakdown(period, self._stored, "theme_set").items():
                known = themes.keys() & names.split("\n")
                for name in known:
                    tallies[name][span] += steps
                themed += sum(step.posts for step in steps) if known and not span else 0
        # Each asks the store a dozen questions, which on a server is mostly waiting.
        with ThreadPoolExecutor(_THEMES_AT_ONCE) as pool:
            rows = pool.map(lambda name: self._defined(name, tallies[name], examples), tallies)
            return list(rows), themed

    def _defined(self, name: str, tallies: np.ndarray, examples: int) -> ThemeRow:
        desk, query = self._desk, replace(self._stored, theme=name)
        is_within = self._query.theme not in (None, name)
        if is_within:  # A query has one theme, so those of both are asked for by their sets.
            sets = desk.store.breakdown(as_one_step(query), self._stored, "theme_set")
            queries = [replace(self._stored, theme_set=x) for x in sets if name in x.split("\n")]
            queries.sort(key=lambda each: -sets[each.theme_set or ""][0].posts)
        else:
            queries = [query]
        by_brand = {brand: np.zeros(_COLUMNS) for brand in self.brands}
        for each in queries if self.brands else ():
            for brand, (tally,) in desk.store.breakdown(as_one_step(each), each, "brand").items():
                by_brand[brand] = by_brand.get(brand, 0) + np.array(tally)
        typical = typical_posts(desk.store, desk.rules, queries[0], examples) if queries else []
        row = self._row(name, tallies, typical, by_brand)
        if desk.evidence.random_labels and not (query.side or is_within):
            checked = overview_of(desk.store, desk.evidence, self._period, query, list(self.brands))
            row.current.correct(checked.headline.current)
            row.previous.correct(checked.headline.previous)
            for cell in row.brands:
                cell.size.correct(checked.brands[cell.name].current)
            row = row._replace(series=checked.headline.series)
        return row if self._is_settled else row._replace(trend=None)

    def suggested(self, examples: int) -> list[ThemeRow]:
        store, _, rules, themes, suggester = self._desk
        found = suggester.suggest(rules, self._query) if suggester else None
        if not (suggester and found and found.grouping and (new := found.new_beside(themes))):
            return []
        grouping, count = found.grouping, len(found.grouping.groups)

        def by_step(sample: Sample, period: Period) -> np.ndarray:
            steps = len(step_starts(period))
            cells = grouping.labels(sample) * steps + (sample.times - period.start) // period.step
            return sample.tallies(cells, (count, steps), self._query.brand)

        samples = found.sample, suggester.sample(rules, during(self.periods[1], self._query))
        tallies = np.stack(list(map(by_step, samples, self.periods)), axis=1)
        by_brand = {}
        if self.brands:
            # With a sentiment, the filter's posts are those of each brand, and not of the whole.
            everyone = suggester.sample(rules, replace(self._query, brand=None, side=None))
            labels = grouping.labels(everyone)
            for brand in self.brands:
                by_brand[brand] = everyone.tallies(labels, (count,), brand, self._query.side)
        return [
            self._row(
                each.name,
                tallies[each.cluster],
                still_stored(store, (found.sample.ids[row] for row in each.rows), examples),
                {brand: cells[each.cluster] for brand, cells in by_brand.items()},
            )._replace(suggestion=each, estimated=found.sample.weight > 1)
            for each in new
        ]

    def _row(
        self,
        name: str,
        tallies: np.ndarray,
        examples: list[StoredPost],
        by_brand: Mapping[str, np.ndarray],
    ) -> ThemeRow:
        current, previous = map(Size.of, tallies.sum(axis=1), self.totals.sum(axis=1))
        posts = posts_in(tallies)
        trend = trend_of(posts, self.totals) if self._is_comparable else None
        line = smooth_lines(posts[:1], tallies[:1, :, NET])[0]
        volumes = posts[0].round().astype(int).tolist()
        cells = brand_cells(by_brand, self.brands)
        return ThemeRow(name, None, current, previous, trend, volumes, line, examples, cells)
