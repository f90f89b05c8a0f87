"""The clusters that were found for a filter, which are used again for as long as they fit.

k-means cuts much the same posts differently each time. So the clusters are kept on `watch`, where a
restart, another page and a report all find them, and they are found again only when the talk has
changed. A cluster that outlasts that keeps its name and id.
"""

import logging
import threading
from contextlib import suppress

import msgspec
import numpy as np

from ensemble.meaning.clusters import OUTSIDE, cluster_count, clusters_of, find_clusters
from stream.errors import ServiceError
from stream.insight.themes.naming import Wording
from stream.insight.themes.sample import Sample
from stream.kafka.table import Changes, Rows
from stream.watch.themes import digest_of
from stream.watch.themes.packing import PackedClusters
from stream.watch.topic import WatchTopic, encode_entry, entries_in

log = logging.getLogger(__name__)

FEWEST_TEXTS = 20
_CLUSTERED = 4000
_MOST_KEPT, _SAVING_SECONDS = 60, 1
# As shares of the posts, then or now, whichever are more.
_SAME_POSTS, _RELATED_POSTS = 0.5, 0.1
_SAME_CLUSTER = 0.5
_CLEAR_GROWTH, _LEAST_GROWTH = 3.5, 0.04


class Group(msgspec.Struct, frozen=True):
    """A cluster's name, and how many of the distinct texts it had when it was found."""

    id: str
    name: str
    words: tuple[str, ...]
    texts: int


class Grouping(msgspec.Struct, frozen=True):
    """Clusters, found in `texts` distinct texts of `posts` posts from `first` to `last`."""

    clusters: PackedClusters
    groups: tuple[Group, ...]
    first: int
    last: int
    posts: int
    texts: int

    def __post_init__(self) -> None:
        if len(self.groups) != len(self.clusters.floors) or min(self.posts, self.texts) < 1:
            raise ValueError("it needs posts, and a group for each cluster")

    def labels(self, sample: Sample) -> np.ndarray:
        return self.clusters.unpacked().labels(sample.vectors)

    def shared_posts(self, sample: Sample) -> float:
        """Roughly what share of the posts were there both then and now."""
        then = sample.weight * ((self.first <= sample.times) & (sample.times <= self.last)).sum()
        return min(then, self.posts) / max(sample.matches, self.posts)

    def fits(self, sample: Sample) -> bool:
        """Not if a cluster, or what is outside them all, has grown: it may hide a new subject."""
        if self.shared_posts(sample) < _SAME_POSTS:
            return False
        sizes = [group.texts for group in self.groups]
        then = np.array([self.texts - sum(sizes), *sizes]) / self.texts
        labels = self.labels(sample)[sample.distinct]
        growth = np.bincount(labels - OUTSIDE, minlength=len(then)) / len(labels) - then
        error = np.sqrt((then + _LEAST_GROWTH).clip(0) / len(labels))
        return bool((growth < np.maximum(_CLEAR_GROWTH * error, _LEAST_GROWTH)).all())


def find_grouping(sample: Sample, earlier: Grouping | None = None) -> Grouping:
    """The sample must have a text with a known word."""
    rows = sample.distinct[:_CLUSTERED]
    vectors, before = sample.vectors[rows], earlier.labels(sample)[rows] if earlier else None
    wording = Wording([sample.texts[row] for row in rows], [sample.languages[row] for row in rows])
    clusters = find_clusters(vectors, cluster_count(len(rows)), before)
    labels = clusters.labels(vectors)
    if ((joined := wording.without_twins(labels)) != labels).any():
        clusters = clusters_of(vectors, joined)
    packed = PackedClusters.of(clusters)
    labels, count = packed.unpacked().labels(vectors), len(packed.floors)
    heirs: dict[int, Group] = {}
    for old, group in enumerate(earlier.groups if earlier else ()):
        for new in range(count):
            had, has = before == old, labels == new
            if group.name and (had & has).sum() > _SAME_CLUSTER * (had | has).sum():
                heirs[new] = group
    taken = {label: group.name for label, group in heirs.items()}
    names = wording.names(labels, count, taken)
    groups = tuple(
        Group(
            heirs[label].id if label in heirs else digest_of(packed.centres[label])[:8],
            name,
            tuple(words),
            int((labels == label).sum()),
        )
        for label, (name, words) in enumerate(names)
    )
    first, last = int(sample.times.min()), int(sample.times.max())
    return Grouping(packed, groups, first, last, sample.matches, len(rows))


class Groupings:
    """Those of the latest filters. Without `watch`, they last as long as the process."""

    def __init__(self, watch: WatchTopic | None) -> None:
        self._watch = watch
        self._found_here: dict[str, Grouping] = {}

    @property
    def is_loaded(self) -> bool:
        return not self._watch or self._watch.loaded.is_set()

    def for_sample(self, key: str, sample: Sample) -> Grouping:
        """`key` stands for all of the sample's filter but its times. One caller at a time."""
        known = sorted(self.known(key), key=lambda each: -each.shared_posts(sample))
        if fitting := next((each for each in known if each.fits(sample)), None):
            return fitting
        related = known and known[0].shared_posts(sample) >= _RELATED_POSTS
        found = find_grouping(sample, known[0] if related else None)
        # Before `watch` is read, keeping these would displace those that people have seen.
        if self.is_loaded:
            name = f"{key}/{found.first}-{found.last}"
            self._found_here = dict([*self._found_here.items(), (name, found)][-_MOST_KEPT:])
            saving = threading.Thread(target=self._save, args=[name, found], daemon=True)
            saving.start()
            saving.join(_SAVING_SECONDS)  # The next request may go to another page.
        return found

    def known(self, key: str) -> list[Grouping]:
        """Newest first."""
        known = {}
        for name, entry in (self._watch.entries("suggested") if self._watch else {}).items():
            if name.startswith(key):
                with suppress(msgspec.ValidationError):  # It is only found again.
                    known[name] = msgspec.convert(entry.rule, Grouping)
        for name, each in self._found_here.items():
            if name.startswith(key):
                known.setdefault(name, each)
        return list(known.values())[::-1]

    def _save(self, name: str, grouping: Grouping) -> None:
        """On a thread, so that figures are shown while Kafka is away."""

        def decide(rows: Rows) -> Changes:
            oldest = list(entries_in(rows, "suggested"))[: 1 - _MOST_KEPT]
            changes: dict[str, bytes | None] = {f"suggested/{each}": None for each in oldest}
            return changes | {f"suggested/{name}": encode_entry(msgspec.to_builtins(grouping), "")}

        if self._watch and not self._watch.refusal:
            try:
                self._watch.edit(decide)
            except ServiceError as error:
                log.warning("The suggested themes may differ after a restart. %s", error)
