"""Every figure of a period: for all posts and each brand, bar by bar, and beside the one before."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stream.insight.comparable import comparable_since
from stream.insight.comparison import Comparison, compare
from stream.insight.evidence import NO_BRAND, Evidence
from stream.insight.figures import Figures, in_longer_steps, reaching_totals
from stream.insight.grid import Grid
from stream.insight.language_mix import in_language, mix_of
from stream.insight.readings import read_grid
from stream.insight.strata import Counts
from stream.store.interface import PostStore
from stream.store.posts import SIDES, Period, PostQuery, Tally


@dataclass(frozen=True)
class Overview:
    """`headline` and `bars` are of the query's brand, or else of all posts.

    Attributes:
        series: the steps of each comparison's line.
        labels_needed: the headline's, by language.
    """

    period: Period
    series: Period
    headline: Comparison
    bars: list[Figures]
    brands: dict[str, Comparison]
    labels_needed: dict[str, int] = field(default_factory=dict)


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

    listed = [*dict.fromkeys([*brands, *by_brand[0], *by_brand[1]])]
    others = {query.brand or NO_BRAND, *evidence.posts.brands, *evidence.mentions.brands}
    names = [*listed, *sorted(others - {NO_BRAND, *listed}), NO_BRAND]
    other_model = comparable_since(facts)
    grid = Grid(
        names, periods, _matching(store, evidence, query), other_model.time if other_model else 0
    )
    counts = _counts(store, grid, period, query, by_brand)
    span = Period(periods[1].start, period.end, period.end - periods[1].start)
    mix = mix_of(
        store, span, query, None if totals else int(counts.of_all[..., : len(SIDES)].sum())
    )
    by_language = _counts_by_language(store, evidence, grid, period, query, counts, mix)
    mentions, posts = read_grid(evidence, grid, counts, by_language, mix)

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
        shown.bars(at, period),
        dict(zip(listed, rows, strict=False)),
        shown.needs.of_row(at),
    )


def _counts(
    store: PostStore,
    grid: Grid,
    bars: Period,
    query: PostQuery,
    by_brand: list[dict[str, list[Tally]]] | None = None,
) -> Counts:
    """`by_brand` is the breakdown for each of the grid's periods, if that has been read."""
    everyone = replace(query, brand=None)
    by_brand = by_brand or [store.breakdown(each, everyone, "brand") for each in grid.periods]
    (series, before), of_bars = grid.periods, np.array(store.tallies(bars, query), float)
    if query.brand:
        current = store.tallies(series, everyone)
    else:  # Each step is a whole number of bars, so the posts need not be read again.
        starts = range(0, len(of_bars), series.step // bars.step)
        current = [Tally(*each) for each in np.add.reduceat(of_bars, starts).tolist()]
    of_all = [{NO_BRAND: current}, {NO_BRAND: store.tallies(before, everyone)}]
    return Counts(
        grid.tallies(grid.brands, by_brand),
        grid.tallies([NO_BRAND], of_all),
        of_bars,
    )


def _counts_by_language(
    store: PostStore,
    evidence: Evidence,
    grid: Grid,
    bars: Period,
    query: PostQuery,
    counts: Counts,
    mix: dict[str, int],
) -> dict[str, Counts]:
    """The part of `counts` in each language that has the labels to correct it."""
    codes = [code for code in mix if (own := evidence.languages.get(code)) and own.can_correct]
    # If that is all of them, the commonest is what the others leave, which spares reading it.
    commonest = codes.pop(0) if len(codes) == len(mix) else None
    found = {code: _counts(store, grid, bars, in_language(query, code)) for code in codes}
    totals = store.summary().totals if found and query.reaches_totals else None
    if totals and grid.periods[1].start <= totals[1]:
        stored = _counts(store, grid, bars, replace(query, stored_only=True))
        row = grid.brands.index(query.brand) if query.brand else None
        found = {
            code: own.with_expired(stored, counts, mix[code] / sum(mix.values()), row)
            for code, own in found.items()
        }
    return {commonest: counts.without(found.values())} | found if commonest else found


def _matching(store: PostStore, evidence: Evidence, query: PostQuery) -> set[str] | None:
    """The labelled posts of any time and brand that pass the query's other filters."""
    anywhere = PostQuery()
    filters = replace(query, start=anywhere.start, end=anywhere.end, brand=None)
    if filters.reaches_totals or not (len(evidence.posts.ids) or len(evidence.mentions.ids)):
        return None
    return store.labelled_ids(filters)
