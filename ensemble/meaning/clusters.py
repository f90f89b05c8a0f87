"""Groups of texts that are about the same thing, found with no description."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from ensemble.meaning.vectors import unit

# Short texts are noisy. Their main directions, averaged with their neighbours', cluster better.
_DIRECTIONS = 48
_NEIGHBOURS_AMONG, _NEIGHBOUR_SHARE, _FEWEST_NEIGHBOURS, _NEIGHBOUR_WEIGHT = 2000, 0.01, 5, 2
_STARTS = 8
_MOST_CLUSTERS = 10
# With all of the average taken away, a subject that most texts share would be split at random.
_CENTRING = 0.9
_SAME_SUBJECT = 0.6
# Texts whose mean is this long all say one thing, as in a crisis, and differ only in asides.
_ONE_SUBJECT = 0.7
_LEAST_SIMILARITY, _LEAST_OF_MEDIAN = 0.1, 0.4
_SHARPNESS, _MARK_VARIANCE = 15, 4

OUTSIDE = -1
"""In place of a cluster, for a text that is like none of them."""


class Clusters(NamedTuple):
    """A rule that sorts any text: it goes to the most similar centre, if that is similar enough.

    Attributes:
        origin: (dimensions,), from where similarity is measured.
        centres: (clusters, dimensions).
        floors: the least similarity to each centre.
    """

    origin: np.ndarray
    centres: np.ndarray
    floors: np.ndarray

    def similarity(self, vectors: np.ndarray) -> np.ndarray:
        """(texts, clusters), from -1 to 1."""
        similarity = unit(vectors - self.origin) @ self.centres.T
        return np.where(vectors.any(axis=1, keepdims=True), similarity, -1)

    def labels(self, vectors: np.ndarray) -> np.ndarray:
        """Each text's cluster, or `OUTSIDE`."""
        similarity = self.similarity(vectors)
        nearest = similarity.argmax(axis=1)
        return np.where(similarity.max(axis=1) > self.floors[nearest], nearest, OUTSIDE)

    def margins(self, vectors: np.ndarray, cluster: int, lean: np.ndarray) -> np.ndarray:
        """Positive for the texts of one cluster, once its edge has been moved by `lean`."""
        similarity = self.similarity(vectors)
        others = np.delete(similarity, cluster, axis=1).max(axis=1, initial=self.floors[cluster])
        return _SHARPNESS * (similarity[:, cluster] - others) + unit(vectors - self.origin) @ lean

    def lean(self, cluster: int, marked: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """A logistic regression on marked texts, of what the cluster's own margins get wrong."""
        from scipy.optimize import minimize  # Only those who mark a cluster wait for it.

        none, signs = np.zeros_like(self.origin), np.where(inside, 1, -1)
        given = signs * self.margins(marked, cluster, none)
        points = signs[:, None] * unit(marked - self.origin)

        def loss(lean: np.ndarray) -> tuple[float, np.ndarray]:
            margins = given + points @ lean
            value = lean @ lean / (2 * _MARK_VARIANCE) - log_expit(margins).sum()
            return value, lean / _MARK_VARIANCE - expit(-margins) @ points

        return minimize(loss, none.astype(float), jac=True, method="L-BFGS-B").x


def cluster_count(texts: int) -> int:
    """As many as a person will read, and fewer where they would rest on a handful of texts.

    >>> [cluster_count(texts) for texts in (5, 30, 100, 1000)]
    [1, 4, 7, 10]
    """
    return int(np.clip(0.75 * texts**0.5, 1, _MOST_CLUSTERS))


def find_clusters(vectors: np.ndarray, count: int, earlier: np.ndarray | None = None) -> Clusters:
    """At most `count` clusters of some meanings in random order, none of them all zeros.

    Args:
        earlier: the texts' labels by earlier clusters. It starts from those, so that they change
            little, and gives one more cluster the chance to take up a new subject.
    """
    from sklearn.cluster import KMeans  # It takes a second, which no command's start should.

    if np.linalg.norm(vectors.mean(axis=0)) >= _ONE_SUBJECT:
        return clusters_of(vectors, np.zeros(len(vectors), int))
    centred = unit(vectors - _CENTRING * vectors.mean(axis=0))
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -_DIRECTIONS:]
    points = _smoothed(unit(centred @ axes))
    count = min(count, len(np.unique(points.round(4), axis=0)))
    labels = KMeans(count, n_init=_STARTS, random_state=0).fit_predict(points)
    if earlier is not None and count > 1 and (earlier != OUTSIDE).any():
        starts = _starts(points, earlier, labels, count)
        labels = KMeans(len(starts), init=starts, n_init=1).fit_predict(points)
    return clusters_of(vectors, labels)


def clusters_of(vectors: np.ndarray, labels: np.ndarray) -> Clusters:
    """The rule that sorts texts much as these labels do. Some text must be in a cluster."""
    is_alone = len(np.unique(labels[labels != OUTSIDE])) == 1
    origin = (0 if is_alone else _CENTRING) * vectors.mean(axis=0)
    centred = unit(vectors - origin)
    centres = _merged(_sums(centred, labels))
    similarity = centred @ centres.T
    nearest, best = similarity.argmax(axis=1), similarity.max(axis=1)
    used = np.unique(nearest)
    medians = np.array([np.median(best[nearest == each]) for each in used])
    return Clusters(origin, centres[used], (_LEAST_OF_MEDIAN * medians).clip(_LEAST_SIMILARITY))


def _sums(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One for each cluster that has texts, largest first."""
    names, sizes = np.unique(labels[labels != OUTSIDE], return_counts=True)
    return np.array([points[labels == each].sum(axis=0) for each in names[np.argsort(-sizes)]])


def _starts(points: np.ndarray, earlier: np.ndarray, fresh: np.ndarray, count: int) -> np.ndarray:
    """The larger earlier clusters, and then the fresh ones that are least like them."""
    kept, others = unit(_sums(points, earlier)[: count - 1]), unit(_sums(points, fresh))
    unlike = np.argsort((others @ kept.T).max(axis=1))
    return np.vstack([kept, others[unlike]])[:count]


def _merged(sums: np.ndarray) -> np.ndarray:
    """Centres, after joining the clusters that k-means cut out of one subject."""
    while len(sums) > 1:
        alike = np.triu(unit(sums) @ unit(sums).T, 1)
        if alike.max() < _SAME_SUBJECT:
            break
        first, second = np.unravel_index(alike.argmax(), alike.shape)
        sums[first] += sums[second]
        sums = np.delete(sums, second, axis=0)
    return unit(sums)


def _smoothed(points: np.ndarray) -> np.ndarray:
    others = points[:_NEIGHBOURS_AMONG]
    count = max(_FEWEST_NEIGHBOURS, int(_NEIGHBOUR_SHARE * len(others)))
    if len(others) < 10 * count:
        return points
    around = [
        others[np.argpartition(-part @ others.T, count, axis=1)[:, :count]].mean(axis=1)
        for part in np.array_split(points, -(-len(points) // 1000))
    ]
    return unit(points + _NEIGHBOUR_WEIGHT * np.vstack(around))
