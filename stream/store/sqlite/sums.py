"""Tallies of the matches: by step of time, by brand or tag, and by author."""

from collections.abc import Sequence

import numpy as np

from stream.store.posts import DAY, NO_AUTHOR, SIDES, AuthorTally, Grouping, Period, Tally
from stream.store.sqlite import rows, totals, traits
from stream.store.sqlite.matching import Matcher, column, grouped
from stream.store.sqlite.schema import KEY_BITS
from stream.store.tallying import as_tallies


def over_time(matcher: Matcher, period: Period) -> list[Tally]:
    brand = traits.WHOLE_POST if matcher.brand is None else matcher.brand
    return as_tallies(_sums(matcher, period, None, [brand])[:, 0])


def over_time_by(matcher: Matcher, period: Period, by: Grouping) -> dict[str, list[Tally]]:
    if not (names := traits.names_of(matcher.sql, by)):
        return {}
    numbers = sorted(names)
    sums = _sums(matcher, period, by, numbers)
    with_posts, steps = np.flatnonzero(sums[..., 0].any(axis=(0, 2))), len(sums)
    tallies = as_tallies(sums.swapaxes(0, 1)[with_posts].reshape(-1, len(SIDES), 3))
    return {
        names[numbers[group]]: tallies[at * steps : (at + 1) * steps]
        for at, group in enumerate(with_posts)
    }


def top_authors(matcher: Matcher, limit: int, by_reach: bool) -> list[AuthorTally]:
    found = list(matcher.matches())
    authors, reaches = column(found, "author"), column(found, "reach")
    if not authors.any():
        return []
    order, starts = grouped(authors)
    posts, latest = np.diff(starts, append=len(order)), np.maximum.reduceat(order, starts)
    reach = np.add.reduceat(reaches[order], starts)
    amounts = np.where(authors[latest] == NO_AUTHOR, -1, reach if by_reach else posts)
    least = np.sort(amounts)[-limit:][0]
    top = np.flatnonzero(amounts >= max(least, 0))
    top = top[np.lexsort((-latest[top], -amounts[top]))[:limit]]

    whose, oldest_first = matcher.whose, found[::-1]
    side = np.concatenate([each.verdicts.side[whose][each.chosen] for each in oldest_first])
    net = np.concatenate([each.verdicts.net[whose][each.chosen] for each in oldest_first])
    named = rows.read(matcher.sql, column(found, "key")[latest[top]].tolist())
    result = []
    for author, (_, stored) in zip(top, named, strict=True):
        theirs = order[starts[author] :][: posts[author]]
        [tally] = as_tallies(_summed(side[theirs], net[theirs], len(SIDES))[None])
        result.append(AuthorTally(stored.post.author or "", tally, int(reach[author])))
    return result


def _sums(
    matcher: Matcher, period: Period, by: Grouping | None, numbers: Sequence[int]
) -> np.ndarray:
    """Of shape (steps, numbers, sides, 3): posts, their net sentiments and the squares of those."""
    edges = np.array([*range(period.start, period.end, period.step), period.end]) << KEY_BITS
    sums = np.zeros((len(edges) - 1, len(numbers), len(SIDES), 3))
    group_of = np.zeros(max(numbers) + 1 if by else 0, np.intp)
    if by:
        group_of[numbers] = range(len(numbers))

    for each in matcher.matches(by):
        if not len(each.rows):
            continue
        # The matches are in order of time, so only the edges of the steps are looked for.
        keys = each.block.key
        first, last = edges.searchsorted(keys[each.rows[[0, -1]]], side="right") - 1
        sizes = np.diff(each.rows.searchsorted(keys.searchsorted(edges[first : last + 2])))
        spanned = sums[first : last + 1]
        cells = np.repeat(np.arange(len(sizes)) * sums[0, ..., 0].size, sizes)
        if each.groups is not None:
            cells += group_of.take(each.groups) * len(SIDES)
        cells += each.verdicts.side[matcher.whose].take(each.chosen)
        net = each.verdicts.net[matcher.whose].take(each.chosen)
        spanned += _summed(cells, net, spanned.size // 3).reshape(spanned.shape)

    if period.step >= DAY and matcher.query.reaches_totals and by in (None, "brand"):
        wanted = np.array([matcher.query.side in (None, side) for side in SIDES])[:, None]
        for at, day in totals.within(matcher.sql, period):
            kept = day[np.isin(day["brand"], numbers)]
            groups = np.searchsorted(numbers, kept["brand"])
            np.add.at(sums[at], groups, kept["sums"][:, matcher.whose] * wanted)
    return sums


def _summed(cells: np.ndarray, net: np.ndarray, size: int) -> np.ndarray:
    net = net.astype(float)
    return np.stack([np.bincount(cells, weights, size) for weights in (None, net, net**2)], axis=-1)
