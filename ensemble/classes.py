"""The sentiment classes, their order and their sign."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ensemble.errors import InputError

SENTIMENT_LABELS = ("very_negative", "negative", "neutral", "positive", "very_positive")
_SIGNS = dict(zip(SENTIMENT_LABELS, (-1, -1, 0, 1, 1), strict=True))


def polarity(classes: Iterable[Any]) -> np.ndarray:
    """-1, 0 or +1 for each class, so that `probabilities @ polarity(classes)` is net sentiment."""
    return np.array([_SIGNS.get(label, 0) for label in classes], dtype=float)


def ordered_classes(labels: Iterable[Any]) -> list[Any]:
    """The distinct labels, in the order that scikit-learn's scorers assume for probabilities.

    For two or three sentiments that runs from negative to positive. `display_order` does five.
    """
    try:
        return sorted({label.item() if hasattr(label, "item") else label for label in labels})
    except TypeError:
        raise InputError(
            "The labels are of mixed types. Make them all strings or all numbers, and drop the "
            "texts whose label is missing."
        ) from None


def display_order(classes: Iterable[Any]) -> list[int]:
    """The positions of the classes, from the most negative to the most positive."""
    ranks = [SENTIMENT_LABELS.index(label) if label in _SIGNS else 0 for label in classes]
    return sorted(range(len(ranks)), key=ranks.__getitem__)


def encode_labels(labels: Iterable[Any], classes: Sequence[Any], texts: int) -> np.ndarray:
    """The position of each label among the classes. There must be a label for each text."""
    positions = {label: position for position, label in enumerate(classes)}
    labels = list(labels)
    if len(labels) != texts:
        raise InputError(f"There are {texts} texts but {len(labels)} labels. Give one for each.")
    if unknown := sorted({str(label) for label in labels if label not in positions}):
        raise InputError(
            f"The model has no class {', '.join(unknown[:5])}. Its classes are "
            f"{', '.join(map(str, classes))}: map the labels to those, or leave those texts out."
        )
    return np.array([positions[label] for label in labels], int)
