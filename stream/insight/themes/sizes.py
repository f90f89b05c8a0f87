"""How large a theme is, and whether its share differs between two periods or between brands."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from stream.insight.chance import mean_variance
from stream.insight.figures import Figures
from stream.insight.grid import NET, posts_in

Trend = Literal["new", "rising", "falling", "steady"]

# In standard errors. A table has a dozen themes, and 1.96 would often flag one of them by chance.
_CLEAR = 2.8
_FEWEST_TO_COMPARE = 20
_NEW_FROM = 0.1


class Size(msgspec.Struct):
    """A theme's posts, and their share of all that were asked about."""

    posts: int
    share: float | None
    negative: int
    neutral: int
    positive: int
    net_sentiment: float | None
    net_interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, tally: np.ndarray, among: float) -> "Size":
        sides = tally[:NET].round().astype(int).tolist()
        share = round(min(float(posts_in(tally) / among), 1), 4) if among else None
        net = round(float(tally[NET] / posts_in(tally)), 4) if sum(sides) else None
        return cls(sum(sides), share, sides[0], sides[1], sides[2], net)

    def correct(self, figures: Figures) -> None:
        self.net_sentiment, self.net_interval = figures.net_sentiment, figures.net_interval


class BrandCell(NamedTuple):
    """`stands_out` compares the theme's share of this brand's posts with its share of others'."""

    name: str
    size: Size
    stands_out: Literal["more", "less"] | None


def trend_of(posts: np.ndarray, totals: np.ndarray) -> Trend | None:
    """From the theme's posts and all posts, each (this period and the one before, steps)."""
    if totals.sum(axis=1).min() < _FEWEST_TO_COMPARE:
        return None
    now, before = posts.sum(axis=1) / totals.sum(axis=1)
    if abs(now - before) <= _CLEAR * np.sqrt(mean_variance(totals, posts, posts).sum()):
        return "steady"
    return "falling" if now < before else "new" if before <= _NEW_FROM * now else "rising"


def brand_cells(tallies: Mapping[str, np.ndarray], totals: Mapping[str, int]) -> list[BrandCell]:
    sizes = {name: Size.of(tallies[name], total) for name, total in totals.items()}
    in_theme, in_all = sum(size.posts for size in sizes.values()), sum(totals.values())
    cells = []
    for name, size in sizes.items():
        own, others = totals[name], in_all - totals[name]
        stands_out: Literal["more", "less"] | None = None
        if min(own, others) >= _FEWEST_TO_COMPARE:
            gap, usual = size.posts / own - (in_theme - size.posts) / others, in_theme / in_all
            if gap**2 > _CLEAR**2 * max(usual * (1 - usual), 1 / in_all) * (1 / own + 1 / others):
                stands_out = "more" if gap > 0 else "less"
        cells.append(BrandCell(name, size, stands_out))
    return cells
