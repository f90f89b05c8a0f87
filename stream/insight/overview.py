"""Every figure of a period: for all posts and each brand, bar by bar, and beside the one before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stream.insight.comparable import comparable_since
from stream.insight.comparison import Comparison, compare
from stream.insight.evidence import NO_BRAND, Evidence
from stream.insight.figures import Figures, in_longer_steps, reaching_totals
from stream.insight.grid import Grid
from stream.insight.readings import read_grid
from stream.store.interface import PostStore
from stream.store.posts import Period, PostQuery


@dataclass(frozen=True)
class Overview:
    """`headline` and `bars` are of the query's brand, or else of all posts.

    Attributes:
        series: the steps of each comparison's line.
    """

    period: Period
    series: Period
    headline: Comparison
    bars: list[Figures]
    brands: dict[str, Comparison]


def overview_of(
    store: PostStore,
    evidence: Evidence,
    period: Period,
    query: PostQuery,
    brands: Sequence[str] = (),
) -> Overview:
    """The figures of the query's posts, of every sentiment. `brands` are listed even if silent."""
    query = replace(query, side=None)
    everyone, facts = replace(query, brand=None), store.facts()
    if query.labels == "model":
        evidence = Evidence.of()
    summary = store.summary()
    totals = summary.totals if query.reaches_totals else None
    period = reaching_totals(period, totals)
    series = in_longer_steps(period)
    periods = series, reaching_totals(series.previous(), totals)
    by_brand = [store.breakdown(each, everyone, "brand") for each in periods]
    of_all = [{NO_BRAND: store.tallies(each, everyone)} for each in periods]

    listed = [*dict.fromkeys([*brands, *by_brand[0], *by_brand[1]])]
    others = {query.brand or NO_BRAND, *evidence.posts.brands, *evidence.mentions.brands}
    names = [*listed, *sorted(others - {NO_BRAND, *listed}), NO_BRAND]
    other_model = comparable_since(facts)
    grid = Grid(
        names, periods, _matching(store, evidence, query), other_model.time if other_model else 0
    )
    mentions, posts = read_grid(
        evidence, grid, grid.tallies(names, by_brand), grid.tallies([NO_BRAND], of_all)
    )

    first_post = min([*(summary.extent or ()), *(totals or ())], default=0)
    of_theme = query.theme is not None
    rows = compare(mentions, [comparable_since(facts, x, of_theme) for x in names], first_post)
    of_posts = comparable_since(facts, of_theme=of_theme)
    shown = mentions if query.brand else posts
    at = names.index(query.brand) if query.brand else 0
    return Overview(
        period,
        series,
        rows[at] if query.brand else compare(posts, [of_posts], first_post)[0],
        shown.bars(at, period, np.array(store.tallies(period, query), float)),
        dict(zip(listed, rows, strict=False)),
    )


def _matching(store: PostStore, evidence: Evidence, query: PostQuery) -> set[str] | None:
    """The labelled posts of any time and brand that pass the query's other filters."""
    anywhere = PostQuery()
    filters = replace(query, start=anywhere.start, end=anywhere.end, brand=None)
    if filters.reaches_totals or not (len(evidence.posts.ids) or len(evidence.mentions.ids)):
        return None
    return store.labelled_ids(filters)
