"""What the posts of an incident are about, however few they are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from stream.insight.themes.groupings import find_grouping
from stream.insight.themes.sample import Sample, as_one_step, count_of
from stream.insight.themes.suggestions import suggest_by
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery

_FEWEST_TO_NAME, _MOST_NAMED = 5, 1000


class Subject(NamedTuple):
    """A defined theme or a named cluster, counted in distinct texts."""

    name: str
    posts: int
    share: float
    suggested: bool


def main_subjects(
    store: PostStore, rules: Sequence[Brand], query: PostQuery, limit: int = 3
) -> list[Subject]:
    """The largest of the defined themes, and of the clusters of posts that mostly have none."""
    query = replace(query, originals=True)
    if not (total := count_of(store, query)):
        return []
    by_theme = store.breakdown(as_one_step(query), query, "theme") if not query.theme else {}
    found = [Subject(name, x.posts, x.posts / total, False) for name, (x,) in by_theme.items()]
    sample = Sample(store, rules, query, _MOST_NAMED)
    if len(sample.distinct) >= _FEWEST_TO_NAME:
        for each in suggest_by(find_grouping(sample), sample).offered:
            themed = sum(not by_theme.keys().isdisjoint(sample.themes[row]) for row in each.rows)
            if 2 * themed < len(each.rows):
                share = len(each.rows) / len(sample)
                found.append(Subject(each.name, round(share * total), share, True))
    return sorted(found, key=lambda each: -each.posts)[:limit]
