"""Themes against the reasons that people gave the airline complaints."""

import csv
import gzip

import numpy as np
from sklearn.metrics import f1_score, normalized_mutual_info_score

from benchmarks.labelled import SEEDS, points
from benchmarks.streaming.corpus import DATA
from ensemble.meaning.clusters import find_clusters
from ensemble.meaning.themes import Examples, fit_themes
from ensemble.meaning.vectors import meanings

# Three ways to describe each reason: by its own name, in a few words, and by examples.
DESCRIPTIONS = {
    "Customer Service Issue": (
        "customer service problem",
        "rude or unhelpful staff, on hold, no reply",
    ),
    "Late Flight": ("late or delayed flight", "delays, waiting to depart, missed connection"),
    "Cancelled Flight": ("cancelled flight", "flight cancelled, need to rebook"),
    "Lost Luggage": ("lost luggage", "lost, missing or delayed bags"),
    "Bad Flight": ("bad experience on board", "uncomfortable seats, wifi, food on the plane"),
}
WORDINGS = dict(
    zip(
        ("names", "few_words", "examples"),
        (list(DESCRIPTIONS), *zip(*DESCRIPTIONS.values(), strict=True)),
        strict=True,
    )
)
MARKS, FITTED_ON, CLUSTERS = 20, 4000, 8


def run():
    with gzip.open(DATA / "airline/Tweets.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    rows = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    vectors = meanings([row["text"] for row in rows])
    reasons = np.array([row["negativereason"] for row in rows])
    truth = reasons[:, None] == np.array(list(DESCRIPTIONS))
    among = {"five_reasons": truth.any(axis=1), "all_complaints": reasons != ""}
    return {name: measure(vectors[kept], truth[kept]) for name, kept in among.items()}


def measure(vectors, truth):
    """Mean F1 of the five themes. A post may get several or none, and marked ones do not count."""
    figures = {"posts": len(vectors)}
    for wording, descriptions in WORDINGS.items():
        desk = Desk(vectors, truth, meanings(descriptions))
        figures[wording] = {
            "described": desk.f1([[]] * len(descriptions)),
            "each_defined_alone": _mean(desk.alone(n).f1([[]]) for n in range(len(descriptions))),
            "marked_as_in": _mean(desk.f1(desk.examples(seed)) for seed in SEEDS),
            "marked_as_asked": _mean(desk.f1(desk.answers(seed)) for seed in SEEDS),
        }
    figures["mean"] = {
        name: _mean(figures[wording][name] for wording in WORDINGS) for name in figures["names"]
    }
    known, named = vectors.any(axis=1), truth.any(axis=1)
    clusters = find_clusters(vectors[known], CLUSTERS).labels[named[known]]
    agreement = normalized_mutual_info_score(truth[known & named].argmax(axis=1), clusters)
    return figures | {"suggested_nmi": round(agreement, 3)}


class Desk:
    def __init__(self, vectors, truth, descriptions):
        self.vectors, self.truth, self.descriptions = vectors, truth, descriptions

    def alone(self, theme):
        return Desk(self.vectors, self.truth[:, [theme]], self.descriptions[[theme]])

    def margins(self, marks):
        themes = []
        for theme, rows in enumerate(marks):
            marked, inside = self.vectors[rows], self.truth[rows, theme]
            themes.append(Examples(self.descriptions[[theme]], marked[inside], marked[~inside]))
        return fit_themes(themes, self.vectors[:FITTED_ON]).margins(self.vectors)

    def examples(self, seed):
        """Random posts of each theme."""
        chance = np.random.default_rng(seed)
        return [chance.choice(np.flatnonzero(has), MARKS, replace=False) for has in self.truth.T]

    def answers(self, seed):
        """The posts that are in doubt, ten at a time, whether they turn out to be in or out."""
        chance, marks = np.random.default_rng(seed), [[] for _ in self.descriptions]
        for _ in range(MARKS // 10):
            for rows, margins in zip(marks, self.margins(marks).T, strict=True):
                doubt = abs(margins) + chance.random(len(margins))
                doubt[rows] = np.inf
                rows += np.argsort(doubt)[:10].tolist()
        return marks

    def f1(self, marks):
        found = self.margins(marks) > 0
        unmarked = np.delete(np.arange(len(found)), np.concatenate(marks).astype(int))
        pairs = zip(self.truth[unmarked].T, found[unmarked].T, strict=True)
        return points(np.mean([f1_score(truth, has) for truth, has in pairs]))


def _mean(figures):
    return round(float(np.mean(list(figures))), 1)
