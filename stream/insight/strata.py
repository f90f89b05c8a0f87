"""One language's posts on a grid, and what that language's own labels make of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream.insight.estimates import Calibration, Estimate, Mix
from stream.insight.evidence import Evidence
from stream.insight.grid import CURRENT, ELSEWHERE, Cells, Grid, Placed, posts_in
from stream.insight.language_mix import MOSTLY
from stream.store.posts import Period


class Counts(NamedTuple):
    """The store's tallies: on a grid for each brand and for all posts, and the headline's bars."""

    by_brand: np.ndarray
    of_all: np.ndarray
    bars: np.ndarray

    def without(self, parts: Iterable["Counts"]) -> "Counts":
        return Counts(*(whole - sum(others) for whole, *others in zip(self, *parts, strict=True)))

    def with_expired(
        self, stored: "Counts", everything: "Counts", usual: float, brand_row: int | None
    ) -> "Counts":
        """One language's counts, with its share of the expired posts, which keep no language.

        That is its share of each row's `stored` posts, or the `usual` one where there are none.
        """

        def share(own: np.ndarray, whole: np.ndarray) -> np.ndarray:
            part, posts = (posts_in(each).sum(axis=(1, 2)) for each in (own, whole))
            return np.where(posts, part / np.maximum(posts, 1), usual)[:, None, None, None]

        of_brands, of_all = share(self.by_brand, stored.by_brand), share(self.of_all, stored.of_all)
        shares = of_brands, of_all, (of_all if brand_row is None else of_brands[brand_row]).item()
        parts = zip(self, stored, everything, shares, strict=True)
        return Counts(*(own + part * (whole - kept) for own, kept, whole, part in parts))


@dataclass(frozen=True)
class Layout:
    """Tallies beside one kind of label: in a row for each brand, or all `together` in one."""

    placed: Placed
    cells: Cells
    counted_bars: np.ndarray
    together: bool

    @classmethod
    def both(cls, evidence: Evidence, grid: Grid, counts: Counts) -> tuple["Layout", "Layout"]:
        """That of brands' mentions, and that of whole posts."""

        def layout(placed: Placed, counted: np.ndarray, together: bool) -> Layout:
            index = placed.index % counted[..., 0].size
            cells = placed.cells(counted, index, placed.spans != ELSEWHERE)
            return cls(placed, cells, counts.bars, together)

        return (
            layout(Placed(evidence.mentions, grid), counts.by_brand, together=False),
            layout(Placed(evidence.posts, grid), counts.of_all, together=True),
        )

    def volumes(self) -> tuple[np.ndarray, np.ndarray]:
        """The posts, and the unlabelled ones: (rows, 2), in this period and the one before."""
        cells = self.cells.whole_periods()
        posts, labelled = (
            posts_in(each[:, :ELSEWHERE, 0]) for each in (cells.counted, cells.replaced)
        )
        return posts, posts - labelled

    def bars(self, row: int, period: Period) -> Cells:
        """The headline's, which is in this row."""
        placed = self.placed
        inside = (placed.spans == CURRENT) & (self.together or placed.brands == row)
        bar = (placed.labels.times - period.start) // period.step
        return placed.cells(self.counted_bars, bar, inside)


@dataclass(frozen=True)
class Stratum:
    """Nothing is fitted until an estimate is asked for.

    Attributes:
        backing: the random labels behind each row.
        by_model: the model's tallies for each of the grid's cells.
        unpicked: for each of the grid's cells, the posts without a random label.
    """

    evidence: Evidence
    layout: Layout
    backing: np.ndarray
    by_model: np.ndarray
    unpicked: np.ndarray

    def totals(self) -> tuple[Cells, Estimate]:
        """For each row and whole period."""
        cells = self.layout.cells.whole_periods()
        return cells, self._calibration.estimate(cells, self._mix(whole_periods=True))

    def steps(self) -> tuple[Cells, Estimate]:
        """For each row and step of this period."""
        cells = Cells(*(each[:, CURRENT] for each in self.layout.cells))
        mix = Mix(*(each[:, CURRENT] for each in self._mix_by_step))
        return cells, self._calibration.estimate(cells, mix)

    def bars(self, row: int, period: Period) -> tuple[Cells, Estimate]:
        cells = self.layout.bars(row, period)
        in_a_step = self.layout.placed.grid.periods[CURRENT].step // period.step
        steps = np.arange(len(cells.counted)) // in_a_step
        mix = Mix(*(each[row, CURRENT, steps] for each in self._mix_by_step))
        return cells, self._calibration.estimate(cells, mix, part_of_step=in_a_step > 1)

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self.evidence, self.layout.placed, self.by_model)

    @cached_property
    def _mix_by_step(self) -> Mix:
        return self._mix(whole_periods=False)

    def _mix(self, whole_periods: bool) -> Mix:
        return self._calibration.mix(self.unpicked, whole_periods, self.layout.together)


def strata_of(evidence: Evidence, grid: Grid, counts: Counts) -> tuple[Stratum, Stratum]:
    """That of brands' mentions and that of whole posts, from one language's labels and counts."""
    mentions, posts = Layout.both(evidence, grid, counts)
    by_model = np.concatenate([mentions.cells.by_model[:-1], posts.cells.by_model])

    def with_unbranded(of_brands: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.maximum(np.concatenate([of_brands[:-1], total - of_brands.sum(axis=0)]), 0)

    unpicked = with_unbranded(
        *(posts_in(each.cells.counted - each.cells.random) for each in (mentions, posts))
    )
    volumes = with_unbranded(posts_in(counts.by_brand), posts_in(counts.of_all)).sum(axis=(1, 2))
    for_brands, for_posts = (
        evidence.backing(each.placed.labels, grid.brands, each.placed.brands)
        for each in (mentions, posts)
    )
    order = np.argsort(-for_posts)
    most = order[np.cumsum(volumes[order]).searchsorted(MOSTLY * volumes.sum())]
    return (
        Stratum(evidence, mentions, for_brands, by_model, unpicked),
        Stratum(evidence, posts, for_posts[[most]], by_model, unpicked),
    )
