"""Groups of texts that are about the same thing, found with no description."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from ensemble.meaning.vectors import unit

# Short texts are noisy. Their main directions, averaged with their neighbours', cluster better.
_DIRECTIONS = 32
_NEIGHBOURS_AMONG, _NEIGHBOUR_SHARE, _FEWEST_NEIGHBOURS, _NEIGHBOUR_WEIGHT = 2000, 0.01, 5, 2
_STARTS = 8


class Clusters(NamedTuple):
    """Attributes:
    labels: each text's cluster.
    centres: (clusters, dimensions), the mean meaning of each cluster's texts.
    typicality: how like the rest of its cluster each text is, from -1 to 1.
    """

    labels: np.ndarray
    centres: np.ndarray
    typicality: np.ndarray


def find_clusters(vectors: np.ndarray, count: int, earlier: np.ndarray | None = None) -> Clusters:
    """At most `count` clusters of some meanings in random order, none of them all zeros.

    With the `centres` of an earlier call, it starts from those and keeps their order, so that a
    few more texts change little.
    """
    average = vectors.mean(axis=0)
    centred = unit(vectors - average)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -_DIRECTIONS:]
    points = _smoothed(unit(centred @ axes))
    if earlier is None:
        means = KMeans(min(count, len(np.unique(points, axis=0))), n_init=_STARTS, random_state=0)
    else:
        means = KMeans(len(earlier), init=unit((earlier - average) @ axes), n_init=1)
    labels = np.unique(means.fit_predict(points), return_inverse=True)[1]
    centres = np.array([vectors[labels == each].mean(axis=0) for each in range(labels.max() + 1)])
    return Clusters(labels, centres, (centred * unit(centres - average)[labels]).sum(axis=1))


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
