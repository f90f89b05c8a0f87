"""Posts in, scored messages out: the one path that the scorer and `polarity score` share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from stream.posts.brands import Brands
from stream.posts.messages import BrandScore, Post, Scored

if TYPE_CHECKING:
    from ensemble import Model

_DECIMALS = 6


@dataclass(frozen=True, slots=True)
class ScoredBatch:
    """The messages for n posts, which make m mentions: one for each brand that a post names."""

    messages: list[Scored]
    labels: np.ndarray  # (n,) indexes into model.classes_
    probabilities: np.ndarray  # (n, classes)
    confidences: np.ndarray  # (n,)
    mention_posts: np.ndarray  # (m,) indexes into messages, ascending
    mention_brands: np.ndarray  # (m,) indexes into brands.names
    mention_labels: np.ndarray  # (m,)
    mention_probabilities: np.ndarray  # (m, classes)


def score_posts(
    model: Model, brands: Brands, posts: list[Post], received_at: Sequence[str]
) -> ScoredBatch:
    """Score each post, and each brand in it, in one call to the model."""
    reading = brands.read([post.text for post in posts])
    exact = model.predict_proba(reading.texts)
    labels = model.decide(exact)
    probabilities = np.round(exact.astype(np.float64, copy=False), _DECIMALS)
    confidences = probabilities[np.arange(len(labels)), labels]

    count = len(posts)
    classes = model.classes_.tolist()
    label_names = np.array(classes, object)[labels]

    mentions = map(
        BrandScore,
        np.array(brands.names, object)[reading.brands].tolist(),
        label_names[reading.rows].tolist(),
        confidences[reading.rows].tolist(),
    )
    scores: list[list[BrandScore]] = [[] for _ in posts]
    for index, mention in zip(reading.posts.tolist(), mentions, strict=True):
        scores[index].append(mention)

    version = model.version
    messages = [
        Scored(
            post.id,
            post.text,
            post.created_at,
            post.lang,
            post.author,
            post.url,
            post.source,
            post.mode,
            received_at=received,
            label=label,
            confidence=confidence,
            probabilities=by_class,
            model=version,
            brands=brand_scores,
        )
        for post, received, label, confidence, by_class, brand_scores in zip(
            posts,
            received_at,
            label_names[:count].tolist(),
            confidences[:count].tolist(),
            _by_class(classes, probabilities[:count]),
            scores,
            strict=True,
        )
    ]
    return ScoredBatch(
        messages,
        labels[:count],
        probabilities[:count],
        confidences[:count],
        reading.posts,
        reading.brands,
        labels[reading.rows],
        probabilities[reading.rows],
    )


def _by_class(classes: list[str], probabilities: np.ndarray) -> list[dict[str, float]]:
    if len(classes) == 3:  # The usual case: a literal is several times faster than dict(zip()).
        low, middle, high = classes
        columns = probabilities.T.tolist()
        return [{low: a, middle: b, high: c} for a, b, c in zip(*columns, strict=True)]
    return [dict(zip(classes, row, strict=True)) for row in probabilities.tolist()]
