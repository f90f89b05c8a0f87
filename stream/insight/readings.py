"""The figures of a grid's cells: corrected where random labels back them, and else as counted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream.insight.chance import Z_95, post_variance
from stream.insight.estimates import Calibration, Estimate, Mix
from stream.insight.evidence import Evidence
from stream.insight.figures import Figures
from stream.insight.grid import CURRENT, ELSEWHERE, NET, SQUARES, Cells, Grid, Placed, posts_in
from stream.store.posts import Period

# All posts together are checked once the brands that have this share of them are.
_MOSTLY = 0.8
_DECIMALS = 4


@dataclass(frozen=True)
class Readings:
    """A row for each brand, or one row for all posts.

    Attributes:
        labels_needed: for each row.
        by_model: the model's tallies for each of the grid's cells.
        unpicked: for each of the grid's cells, the posts without a random label.
    """

    evidence: Evidence
    placed: Placed
    cells: Cells
    labels_needed: np.ndarray
    by_model: np.ndarray
    unpicked: np.ndarray
    together: bool

    @cached_property
    def calibration(self) -> Calibration | None:
        """None if no row is checked."""
        if self.labels_needed.all():
            return None
        return Calibration(self.evidence, self.placed, self.by_model)

    def totals(self) -> list[list[Figures]]:
        """Each row's figures for this period and the one before."""
        cells = self.cells.whole_periods()
        estimate = (
            self.calibration.estimate(cells, self._mix(whole_periods=True))
            if self.calibration
            else None
        )
        flat = _figures(cells, estimate, self.labels_needed[:, None, None])
        return [flat[at : at + ELSEWHERE] for at in range(0, len(flat), ELSEWHERE + 1)]

    def net_by_step(self) -> np.ndarray:
        """(rows, steps): the sum of this period's net sentiments, on the scale of `totals`."""
        cells = Cells(*(each[:, CURRENT] for each in self.cells))
        if not self.calibration:
            return cells.counted[..., NET]
        mix = Mix(*(each[:, CURRENT] for each in self._mix_by_step))
        checked = self.calibration.estimate(cells, mix).net
        return np.where(self.labels_needed[:, None], cells.counted[..., NET], checked)

    def bars(self, row: int, period: Period, counted: np.ndarray) -> list[Figures]:
        """One row's figures in the period's own steps, of which each of the grid's has several."""
        placed = self.placed
        inside = (placed.spans == CURRENT) & (self.together or placed.brands == row)
        cells = placed.cells(counted, (placed.labels.times - period.start) // period.step, inside)
        estimate = None
        if self.calibration:
            in_a_step = placed.grid.periods[CURRENT].step // period.step
            steps = np.arange(len(counted)) // in_a_step
            mix = Mix(*(each[row, CURRENT, steps] for each in self._mix_by_step))
            estimate = self.calibration.estimate(cells, mix, part_of_step=in_a_step > 1)
        return _figures(cells, estimate, self.labels_needed[row])

    @cached_property
    def _mix_by_step(self) -> Mix:
        return self._mix(whole_periods=False)

    def _mix(self, whole_periods: bool) -> Mix:
        assert self.calibration
        return self.calibration.mix(self.unpicked, whole_periods, self.together)


def read_grid(
    evidence: Evidence, grid: Grid, by_brand: np.ndarray, of_all: np.ndarray
) -> tuple[Readings, Readings]:
    """The readings of brands' mentions, and of whole posts, from the store's tallies of each."""
    mentions, posts = Placed(evidence.mentions, grid), Placed(evidence.posts, grid)
    mention_cells = mentions.cells(by_brand, mentions.index, mentions.spans != ELSEWHERE)
    post_cells = posts.cells(of_all, posts.index % of_all[..., 0].size, posts.spans != ELSEWHERE)
    by_model = np.concatenate([mention_cells.by_model[:-1], post_cells.by_model])

    def with_unbranded(of_brands: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.maximum(np.concatenate([of_brands[:-1], total - of_brands.sum(axis=0)]), 0)

    def readings(placed: Placed, cells: Cells, needed: np.ndarray) -> Readings:
        return Readings(evidence, placed, cells, needed, by_model, unpicked, placed is posts)

    unpicked = with_unbranded(
        *(posts_in(cells.counted - cells.random) for cells in (mention_cells, post_cells))
    )
    volumes = with_unbranded(posts_in(by_brand), posts_in(of_all)).sum(axis=(1, 2))
    for_brands, for_posts = (
        evidence.labels_needed(each.labels, grid.brands, each.brands) for each in (mentions, posts)
    )
    order = np.argsort(for_posts)
    most = order[np.cumsum(volumes[order]).searchsorted(_MOSTLY * volumes.sum())]
    return readings(mentions, mention_cells, for_brands), readings(
        posts, post_cells, for_posts[[most]]
    )


def _figures(cells: Cells, estimate: Estimate | None, labels_needed: np.ndarray) -> list[Figures]:
    """Those of every cell, flattened."""
    counted, by_model = cells.counted, cells.by_model
    posts = posts_in(counted)
    needed = np.broadcast_to(labels_needed, posts.shape)
    net, split, ends = counted[..., NET], counted[..., :NET], np.zeros((*posts.shape, 2))
    if estimate:
        opinions, checked = estimate.opinions, estimate.net
        sides = [(opinions - checked) / 2, posts - opinions, (opinions + checked) / 2]
        net = np.where(needed, net, checked)
        split = np.where(needed[..., None], split, np.stack(sides, axis=-1))
        ends = np.stack([estimate.low, estimate.high], axis=-1)
    spread = post_variance(posts, counted[..., NET], counted[..., SQUARES])
    sums = np.stack([net, by_model[..., NET], Z_95 * np.sqrt(spread * posts)], axis=-1)
    ratios = np.concatenate([sums, split, ends], axis=-1) / np.maximum(posts, 1)[..., None]
    counts = np.stack([posts, posts_in(cells.random), needed], axis=-1)
    return [
        _one(*row)
        for row in zip(
            counted[..., :NET].reshape(-1, NET).round().astype(int).tolist(),
            counts.reshape(posts.size, -1).round().astype(int).tolist(),
            (ratios.reshape(posts.size, -1).clip(-1, 1).round(_DECIMALS) + 0).tolist(),
            strict=True,
        )
    ]


def _one(sides: list[int], counts: list[int], ratios: list[float]) -> Figures:
    posts, random_labels, needed = counts
    if not posts:
        return Figures(labels_needed=needed)
    net, by_model, margin, negative, neutral, positive, low, high = ratios
    return Figures(
        posts,
        negative=sides[0],
        neutral=sides[1],
        positive=sides[2],
        net_sentiment=net,
        negative_share=negative,
        split=(negative, neutral, positive),
        net_interval=None if needed else (low, high),
        net_margin=margin,
        model_net_sentiment=by_model,
        random_labels=random_labels,
        labels_needed=needed,
    )
