"""Telling real changes from chance. Every array has a row for each brand, and steps as columns.

Reposts come in bursts, so posts are not independent. Each test therefore takes the larger of two
variances: that of independent posts, and that which the steps actually show.
"""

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

    Every run of steps is compared with all that follow it. The clearest difference is a shift, and
    the search goes on before it and after it.
    """
    found: list[list[int]] = [[] for _ in posts]
    steps = np.arange(posts.shape[1])
    _, turns = np.triu_indices(len(steps), _FEWEST_STEPS)
    brands, searched = np.arange(len(posts)), np.ones(posts.shape, bool)
    while len(brands) and len(turns):
        clarity = _clarity(posts[brands], sums[brands], squares[brands], searched)
        clear = clarity.max(axis=1) >= _CLEAR_SHIFT
        brands, searched, best = brands[clear], searched[clear], turns[clarity[clear].argmax(1)]
        for brand, turn in zip(brands.tolist(), best.tolist(), strict=True):
            found[brand].append(turn)
        earlier = steps < best[:, None]
        brands, searched = np.tile(brands, 2), np.vstack([searched & earlier, searched & ~earlier])
    return [sorted(each) for each in found]


def _clarity(
    posts: np.ndarray, sums: np.ndarray, squares: np.ndarray, searched: np.ndarray
) -> np.ndarray:
    """(brands, pairs): how many standard errors part the steps before a turn from those after."""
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
    roughness = _roughness(means, weights)[:, None]

    def level(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps, weight, total, total_squares, independent = totals
        weight = np.maximum(weight, 1e-9)
        mean = total / weight
        own = (total_squares - total * mean) / np.maximum(steps - 1, 1)
        variance = np.maximum(np.maximum(own, roughness), independent / weight) / weight
        return mean, np.where(steps < _FEWEST_STEPS, np.inf, variance)

    before, variance_before = level(running[..., turns] - running[..., starts])
    after, variance_after = (each[:, turns] for each in level(running[..., -1:] - running))
    size = np.abs(after - before)
    counts = has_posts[:, turns] & (size >= _SMALLEST_SHIFT)
    return counts * size / np.sqrt(variance_before + variance_after)


def _roughness(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each step with posts lies from the one before, squared, for a weight of 1."""
    latest = np.maximum.accumulate(np.where(weights > 0, np.arange(means.shape[1]), 0), axis=1)
    earlier_means, earlier = (np.take_along_axis(a, latest[:, :-1], 1) for a in (means, weights))
    pairs = earlier * weights[:, 1:] / np.maximum(earlier + weights[:, 1:], 1e-9)
    jumps = pairs * (means[:, 1:] - earlier_means) ** 2
    # The largest jump may be the shift itself.
    return (jumps.sum(axis=1) - jumps.max(axis=1)) / np.maximum((pairs > 0).sum(axis=1) - 1, 1)
