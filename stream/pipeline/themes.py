"""Fitting the themes to a desk's posts, and telling which of them each post has."""

from collections.abc import Collection, Sequence

import msgspec
import numpy as np

from ensemble.meaning.themes import Examples, ThemeClassifier, fit_themes
from stream.inputs.query_fields import fields_of
from stream.messages import Scored
from stream.pipeline.subjects import described, meanings_of
from stream.settings.brands import Brand
from stream.watch.brands import Brands
from stream.watch.themes import Theme, ThemeRule, query_as_brand
from stream.watch.themes.packing import pack, unpack

CERTAIN = 100.0
"""The size of a margin that a query or a mark has decided."""


class FittedTheme(msgspec.Struct, frozen=True):
    """All that decides whether a post has one theme.

    Attributes:
        marks: whether each marked post is inside.
        weights: a description's column of the classifier, or a kept suggestion's lean.
        rivals: the names of the themes that it competes with.
    """

    name: str
    rule: ThemeRule
    marks: dict[str, bool]
    weights: bytes = b""
    offset: float = 0
    leeway: float = 0
    rivals: tuple[str, ...] = ()


def fit(themes: Collection[Theme], rules: Sequence[Brand], posts: np.ndarray) -> list[FittedTheme]:
    """`posts` are the meanings of a sample of the desk's distinct texts."""
    fitted = {theme.name: _unlearnt(theme) for theme in themes}
    if learnt := [theme for theme in themes if theme.rule.description]:
        classifier = fit_themes([_examples(theme, rules) for theme in learnt], posts)
        for number, theme in enumerate(learnt):
            fitted[theme.name] = msgspec.structs.replace(
                fitted[theme.name],
                weights=pack(classifier.weights[:, number]),
                offset=float(classifier.offsets[number]),
                leeway=float(classifier.leeway[number]),
                rivals=tuple(learnt[at].name for at in np.flatnonzero(classifier.rivals[number])),
            )
    return list(fitted.values())


def _marked(theme: Theme) -> tuple[np.ndarray, np.ndarray]:
    """A marked post with no known word teaches nothing."""
    vectors = unpack(mark.meaning for mark in theme.marks.values())
    inside = np.array([mark.inside for mark in theme.marks.values()], bool)
    return vectors[vectors.any(axis=1)], inside[vectors.any(axis=1)]


def _examples(theme: Theme, rules: Sequence[Brand]) -> Examples:
    vectors, inside = _marked(theme)
    description = described(rules, theme.rule.description or "")
    return Examples(description, vectors[inside], vectors[~inside])


def _unlearnt(theme: Theme) -> FittedTheme:
    marks = {post_id: mark.inside for post_id, mark in theme.marks.items()}
    kept = theme.rule.kept
    lean = pack(kept.clusters.unpacked().lean(kept.cluster, *_marked(theme))) if kept else b""
    return FittedTheme(theme.name, theme.rule, marks, lean)


class ThemeMatcher:
    """A post's themes depend on that post alone, so batches may be cut anywhere."""

    def __init__(self, themes: Sequence[FittedTheme], rules: Sequence[Brand]) -> None:
        self.names = [theme.name for theme in themes]
        self._themes, self._rules = themes, rules
        self._learnt = [at for at, theme in enumerate(themes) if theme.rule.description]
        learnt = [themes[at] for at in self._learnt]
        self._classifier = ThemeClassifier(
            unpack(theme.weights for theme in learnt).T,
            np.array([theme.offset for theme in learnt], np.float32),
            np.array([theme.leeway for theme in learnt], np.float32),
            np.array([[other.name in theme.rivals for other in learnt] for theme in learnt]),
        )
        queries = {at: theme.rule.query for at, theme in enumerate(themes) if theme.rule.query}
        self._queries = Brands([query_as_brand(*each) for each in queries.items()], warn=False)

    def themes_of(self, posts: Sequence[Scored]) -> list[tuple[str, ...]]:
        """Each post's, in alphabetical order."""
        found: list[tuple[str, ...]] = [()] * len(posts)
        if self.names and posts:
            has = self.margins(posts) > 0
            for at, name in sorted(enumerate(self.names), key=lambda each: each[1]):
                for row in np.flatnonzero(has[:, at]).tolist():
                    found[row] += (name,)
        return found

    def margins(self, posts: Sequence[Scored], vectors: np.ndarray | None = None) -> np.ndarray:
        """(posts, themes): positive where the post has the theme, and near zero where in doubt.

        Args:
            vectors: the posts' `meanings_of`, if they are at hand.
        """
        margins = self._by_meaning(posts, vectors)
        matched = np.zeros(margins.shape, bool)
        mentions = self._queries.find([post.text for post in posts], map(fields_of, posts))
        for row, numbers in enumerate(mentions.names() if self._queries.names else ()):
            for number in numbers:
                matched[row, int(number)] = True
        rows = {post.id: row for row, post in enumerate(posts)}
        for at, theme in enumerate(self._themes):
            if theme.rule.needs == "both":
                margins[~matched[:, at], at] = -CERTAIN
            else:
                margins[matched[:, at], at] = CERTAIN
            for post_id in theme.marks.keys() & rows.keys():
                margins[rows[post_id], at] = CERTAIN if theme.marks[post_id] else -CERTAIN
        return margins

    def _by_meaning(self, posts: Sequence[Scored], vectors: np.ndarray | None) -> np.ndarray:
        margins = np.full((len(posts), len(self._themes)), -CERTAIN)
        if any(theme.weights for theme in self._themes):
            vectors = meanings_of(self._rules, posts) if vectors is None else vectors
            margins[:, self._learnt] = self._classifier.margins(vectors)
            for at, theme in enumerate(self._themes):
                if kept := theme.rule.kept:
                    lean = unpack([theme.weights])[0]
                    margins[:, at] = kept.clusters.unpacked().margins(vectors, kept.cluster, lean)
        return margins
