"""Telling which themes a text has, from a few words on each theme and any marked examples.

A description alone is a poor rule: what it resembles depends on what the desk's posts are like.
So it is moved towards the posts nearest to it, and then a linear discriminant is fitted to the
posts that this takes in and leaves out. The constants were chosen on CEBaB's aspects,
SemEval's topics and two small sets of model-labelled complaints, and not on the airline tweets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ensemble.meaning.vectors import unit

# How much of the desk's average post is taken away from posts and descriptions. With none, every
# post of an airline is about "flights". With all, a theme that most posts have cannot be found.
_POST_CENTRING, _DESCRIPTION_CENTRING = 0.3, 0.75
_DESCRIPTION_AS_MARKS, _THEMELESS_AS_MARKS = 4, 40
_LEAST_SIMILARITY, _SHARPNESS = 0.18, 15
_NEAREST_SHARE, _NEAREST_WEIGHT = 0.05, 0.7
_OUTSIDE_WEIGHT, _OUTSIDE_DAMPING = 1, 8
_ROUNDS = 3
_DISCRIMINANT_WEIGHT, _SHRINKAGE, _MARK_WEIGHT = 0.7, 1, 5
_SIZE_WEIGHT = 0.5
_FEW_POSTS = 5
_FOLDS, _LEEWAY_SPREAD = 3, 0.5
_RIVALRY_MARGIN = 1.0
# Themes as alike as "luggage" and "lost luggage" are meant to overlap.
_SAME_SUBJECT = 0.8


class Examples(NamedTuple):
    """What defines a theme. Each is an array of meanings, (texts, dimensions), and may be empty."""

    descriptions: np.ndarray
    inside: np.ndarray
    outside: np.ndarray


class ThemeClassifier(NamedTuple):
    """A text has each theme whose score is high enough, and not far below that of a rival.

    Attributes:
        weights: (dimensions, themes).
        leeway: how far below zero each theme's score may be, as its marks suggest.
        rivals: (themes, themes), true where the two compete.
    """

    weights: np.ndarray
    offsets: np.ndarray
    leeway: np.ndarray
    rivals: np.ndarray

    def margins(self, vectors: np.ndarray) -> np.ndarray:
        """(texts, themes): positive where the text has the theme, and near zero where in doubt."""
        scores = vectors @ self.weights + self.offsets
        margins = scores + self.leeway
        for theme, rivals in enumerate(self.rivals):
            best = scores[:, rivals].max(axis=1, initial=-np.inf)
            lead = scores[:, theme] - best + _RIVALRY_MARGIN
            margins[:, theme] = np.minimum(margins[:, theme], lead)
        margins[~vectors.any(axis=1)] = -_SHARPNESS
        return margins


def fit_themes(themes: Sequence[Examples], posts: np.ndarray) -> ThemeClassifier:
    """`posts` are the meanings of some thousands of the desk's distinct posts, or of none yet."""
    posts = posts[posts.any(axis=1)]
    directions = unit(np.array([_stated(theme, _average(posts)) for theme in themes]))
    rivals = (directions @ directions.T < _SAME_SUBJECT) & ~np.eye(len(themes), dtype=bool)
    weights, offsets = _linear_rule(themes, posts, rivals)
    return ThemeClassifier(weights, offsets, _leeway(themes, posts, rivals), rivals)


def _average(posts: np.ndarray) -> np.ndarray:
    """Shrunk, since a handful of posts say little of what is usual."""
    return posts.sum(axis=0) / (len(posts) + 4 * _FEW_POSTS)


def _stated(theme: Examples, average: np.ndarray) -> np.ndarray:
    described = unit(theme.descriptions - _DESCRIPTION_CENTRING * average).sum(axis=0)
    inside, outside = (unit(marks - _POST_CENTRING * average) for marks in theme[1:])
    wanted = _DESCRIPTION_AS_MARKS * described + inside.sum(axis=0)
    # However many posts are marked as outside, they must not cancel what the theme is about.
    unwanted = outside.sum(axis=0) / (len(outside) + _OUTSIDE_DAMPING)
    return unit(wanted) - _OUTSIDE_WEIGHT * unwanted


def _linear_rule(
    themes: Sequence[Examples], posts: np.ndarray, rivals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    average = _average(posts)
    centre = _POST_CENTRING * average
    prototypes = _prototypes(themes, posts, rivals)
    length = np.linalg.norm(posts - centre, axis=1).mean() if len(posts) else 1
    weights = _SHARPNESS / length * prototypes.T
    offsets = -centre @ weights - _SHARPNESS * _LEAST_SIMILARITY
    first = rule = np.vstack([weights, offsets])
    for _ in range(_ROUNDS if len(posts) > 4 * _FEW_POSTS else 0):
        rule = _refined(first, rule, themes, posts, rivals)
    return rule[:-1].astype(np.float32), rule[-1].astype(np.float32)


def _prototypes(themes: Sequence[Examples], posts: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Each theme as stated, moved towards the posts that are nearest to it, if any are near."""
    average = _average(posts)
    prototypes = stated = unit(np.array([_stated(theme, average) for theme in themes]))
    centred, half_centred = unit(posts - average), unit(posts - _POST_CENTRING * average)
    wanted = max(_FEW_POSTS, int(_NEAREST_SHARE * len(posts)))
    near = half_centred @ stated.T > _LEAST_SIMILARITY
    for _ in range(_ROUNDS):
        similarity, moved = centred @ prototypes.T, stated.copy()
        for number, own in enumerate(similarity.T):
            best = own >= similarity[:, rivals[number]].max(axis=1, initial=-1)
            rows = np.flatnonzero(best & near[:, number])
            rows = rows[np.argsort(-own[rows])[:wanted]]
            pull = _NEAREST_WEIGHT * len(rows) / wanted
            moved[number] += pull * unit(half_centred[rows].sum(axis=0))
        prototypes = unit(moved)
    return prototypes


def _refined(
    first: np.ndarray,
    rule: np.ndarray,
    themes: Sequence[Examples],
    posts: np.ndarray,
    rivals: np.ndarray,
) -> np.ndarray:
    """A blend of the first rule, and of a discriminant of the classes that `rule` finds.

    A rule is (dimensions + 1, themes), with the offsets last. The last class is "no theme".
    """
    scores = np.column_stack([posts @ rule[:-1] + rule[-1], np.zeros(len(posts))])
    shares = softmax(2 * scores, axis=1)
    classes = np.eye(len(themes) + 1)
    marked = np.vstack([each.inside for each in themes])
    points = np.vstack([posts, marked])
    owners = np.repeat(np.arange(len(themes)), [len(each.inside) for each in themes])
    shares = np.vstack([shares, _MARK_WEIGHT * classes[owners]]).astype(np.float32)

    sizes = shares.sum(axis=0) + 1e-3
    sums = shares.T @ points
    within = (points.T * shares.sum(axis=1)) @ points - sums.T @ (sums / sizes[:, None])
    within += (_SHRINKAGE * np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
    inside = sums[:-1] / sizes[:-1, None]
    # A post that was marked as outside a theme speaks against that theme alone.
    themeless = np.tile(sums[-1] / sizes[-1], (_THEMELESS_AS_MARKS, 1))
    outside = np.array([np.vstack([themeless, each.outside]).mean(axis=0) for each in themes])
    weights = np.linalg.solve(within, (inside - outside).T)
    found = np.vstack([weights, -((inside + outside).T * weights).sum(axis=0) / 2])
    spread, wanted = ((posts @ each[:-1]).std(axis=0).mean() for each in (found, first))
    found *= wanted / max(spread, 1e-9)
    # A post in doubt more likely belongs to a large theme than to a small one.
    found[-1] += _SIZE_WEIGHT * np.log((sizes[:-1] + _FEW_POSTS) / (sizes.mean() + _FEW_POSTS))
    # A discriminant would split off some posts even for a theme that none of them has.
    members = (scores[:, :-1] > 0).sum(axis=0) + [len(each.inside) for each in themes]
    trust = _DISCRIMINANT_WEIGHT * members / (members + _FEW_POSTS)
    return (1 - trust) * first + trust * found


def _leeway(themes: Sequence[Examples], posts: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """The likeliest shift of each threshold, from marks scored by rules that left them out."""
    shifts = np.linspace(-4, 4, 81)
    likelihood = np.tile(-0.5 * (shifts / _LEEWAY_SPREAD) ** 2, (len(themes), 1))
    for fold in range(_FOLDS if any(len(t.inside) + len(t.outside) for t in themes) else 0):
        held = np.s_[fold::_FOLDS]
        others = [
            Examples(descriptions, np.delete(inside, held, 0), np.delete(outside, held, 0))
            for descriptions, inside, outside in themes
        ]
        weights, offsets = _linear_rule(others, posts, rivals)
        for number, theme in enumerate(themes):
            for sign, marks in ((1, theme.inside[held]), (-1, theme.outside[held])):
                scores = marks @ weights[:, number] + offsets[number]
                likelihood[number] += np.log(expit(sign * (scores[:, None] + shifts))).sum(axis=0)
    return shifts[likelihood.argmax(axis=1)].astype(np.float32)
