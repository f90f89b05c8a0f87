"""Telling real changes from chance. Every array has a row for each brand, and steps as columns.

Reposts come in bursts, so posts are not independent. Each test therefore takes the larger of two
variances: that of independent posts, and that which the steps actually show.
"""

from itertools import pairwise

import numpy as np

Z_95 = 1.96

# In standard errors. A shift is sought at hundreds of pairs of places, so it must be this clear.
_CLEAR_SHIFT = 4.5
_SMALLEST_SHIFT = 0.05
_FEWEST_STEPS = 2
_BURST = 1.5
# However many posts a step has, its mean is taken to wander by this much.
_WANDER = 0.1
# One imagined post of middling spread, so that a few equal posts do not look like a certainty.
_IMAGINED_VARIANCE = 0.25
# A recent period ends with a bar that is still filling, which is about this much of it.
_UNFINISHED = 0.01


def post_variance(posts: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """That of one post's value, from totals."""
    scatter = np.maximum(squares - sums**2 / np.maximum(posts, 1), 0)
    return (scatter + _IMAGINED_VARIANCE) / np.maximum(posts, 1)


def mean_variance(posts: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """That of a mean over all the steps."""
    count, total = np.maximum(posts.sum(axis=-1), 1), sums.sum(axis=-1)
    # The jackknife: how far the mean moves when each step is left out.
    gaps = sums - posts * (total / count)[..., None]
    by_steps = ((gaps / np.maximum(count[..., None] - posts, 1)) ** 2).sum(axis=-1)
    return np.maximum(by_steps, post_variance(count, total, squares.sum(axis=-1)) / count)


def count_variance(posts: np.ndarray) -> np.ndarray:
    """That of the number of posts. Comparing neighbouring steps leaves the daily rhythm out."""
    # The two largest jumps may be the rise and fall of the very surge that is in question.
    jumps = np.sort(np.diff(posts) ** 2)[..., :-2]
    by_steps = jumps.sum(axis=-1) / 2 * posts.shape[-1] / max(jumps.shape[-1], 1)
    count = posts.sum(axis=-1)
    return np.maximum(by_steps, count) + (_UNFINISHED * count) ** 2


def find_shifts(posts: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> list[list[int]]:
    """For each brand, the steps at which its mean moved to a new level, in order.

    Every run of steps is compared with all that follow it, and with all around it, which finds a
    dip that recovered. The clearest difference marks a shift, or two, and the search goes on in
    each of the stretches that they leave.
    """
    found: list[list[int]] = [[] for _ in posts]
    starts, turns = np.triu_indices(posts.shape[1], _FEWEST_STEPS)
    steps = np.arange(posts.shape[1])
    long_enough = np.count_nonzero(posts, axis=1) >= 2 * _FEWEST_STEPS
    stretches = [(brand, 0, len(steps)) for brand in np.flatnonzero(long_enough).tolist()]
    while stretches:
        brands, firsts, ends = np.array(stretches).T
        searched = (firsts[:, None] <= steps) & (steps < ends[:, None])
        clarity = _clarity(posts[brands], sums[brands], squares[brands], searched)
        waiting, stretches = stretches, []
        for row in np.flatnonzero(clarity.max(axis=(1, 2)) >= _CLEAR_SHIFT):
            is_inner, pair = divmod(int(clarity[row].argmax()), len(turns))
            edges = [int(starts[pair]), int(turns[pair])] if is_inner else [int(turns[pair])]
            brand, first, end = waiting[row]
            found[brand] += edges
            stretches += [(brand, *each) for each in pairwise([first, *edges, end])]
    return [sorted(each) for each in found]


def _clarity(
    posts: np.ndarray, sums: np.ndarray, squares: np.ndarray, searched: np.ndarray
) -> np.ndarray:
    """(brands, 2, runs): the standard errors between a run and the steps after it, or around it."""
    has_posts, means = posts > 0, sums / np.maximum(posts, 1)
    spread = post_variance(*(each.sum(axis=1) for each in (posts, sums, squares)))
    # Far more posts than in the brand's usual step may all be copies, so they weigh no more.
    middle = posts.shape[1] - 1 - has_posts.sum(axis=1, keepdims=True) // 2
    usual = np.take_along_axis(np.sort(posts), middle, axis=1)
    sampling = spread[:, None] / np.maximum(np.minimum(posts, _BURST * usual), 1)
    weights = has_posts / (sampling + _WANDER**2)
    parts = [has_posts, weights, weights * means, weights * means**2, weights**2 * sampling]
    starts, turns = np.triu_indices(posts.shape[1], _FEWEST_STEPS)
    running = np.pad(np.cumsum(searched * np.array(parts), axis=-1), ((0, 0), (0, 0), (1, 0)))
    # Single precision is ample for a threshold, and halves the work on the hundreds of runs.
    running = running.astype(np.float32)
    roughness = _roughness(means, weights)[:, None].astype(np.float32)

    def level(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps, weight, total, total_squares, independent = totals
        weight = np.maximum(weight, 1e-3)
        mean = total / weight
        own = (total_squares - total * mean) / np.maximum(steps - 1, 1)
        variance = np.maximum(np.maximum(own, roughness), independent / weight) / weight
        return mean, np.where(steps < _FEWEST_STEPS, np.inf, variance)

    run = running[..., turns] - running[..., starts]
    mean, variance = level(run)
    after, variance_after = (each[:, turns] for each in level(running[..., -1:] - running))
    around, variance_around = level(running[..., -1:] - run)
    is_inner = has_posts[:, starts] & (running[0][:, starts] >= _FEWEST_STEPS)
    variance_around[~is_inner | np.isinf(variance_after)] = np.inf
    sizes = np.abs(np.stack([after, around], axis=1) - mean[:, None])
    errors = np.sqrt(np.stack([variance_after, variance_around], axis=1) + variance[:, None])
    return (has_posts[:, None, turns] & (sizes >= _SMALLEST_SHIFT)) * sizes / errors


def _roughness(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each step with posts lies from the one before, squared, for a weight of 1."""
    latest = np.maximum.accumulate(np.where(weights > 0, np.arange(means.shape[1]), 0), axis=1)
    earlier_means, earlier = (np.take_along_axis(a, latest[:, :-1], 1) for a in (means, weights))
    pairs = earlier * weights[:, 1:] / np.maximum(earlier + weights[:, 1:], 1e-9)
    jumps = pairs * (means[:, 1:] - earlier_means) ** 2
    # The largest jump may be the shift itself.
    return (jumps.sum(axis=1) - jumps.max(axis=1)) / np.maximum((pairs > 0).sum(axis=1) - 1, 1)
