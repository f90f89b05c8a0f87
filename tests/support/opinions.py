"""Made-up labelled texts and member predictions, for tests of fitting and selection."""

import numpy as np

from ensemble.classes import SENTIMENT_LABELS
from ensemble.combine.calibration import softmax
from ensemble.combine.candidates import Candidates

_WORDS = dict(
    zip(
        SENTIMENT_LABELS,
        [
            ["horrific", "disgusting", "worst"],
            ["slow", "poor", "rude"],
            ["listed", "moved", "open"],
            ["nice", "good", "helpful"],
            ["superb", "wonderful", "best"],
        ],
        strict=True,
    )
)
_FILLERS = ["the", "a", "crew", "seat", "app", "menu", "room", "box", "was", "is", "today", "here"]


def opinions(count, classes=("negative", "positive"), noise=0.0, seed=0):
    """Texts of three cues among fillers. Each cue is of a random class with chance `noise`."""
    random = np.random.default_rng(seed)
    labels = [classes[number % len(classes)] for number in range(count)]
    texts = []
    for label in labels:
        sources = [random.choice(classes) if random.random() < noise else label for _ in range(3)]
        words = [*(random.choice(_WORDS[each]) for each in sources), *random.choice(_FILLERS, 4)]
        texts.append(" ".join(random.permutation(words)))
    return texts, labels


def candidates(texts=2000, **skills):
    """Calibrated members that err independently. A skill of 0 is guessing, and 3 is very good."""
    random = np.random.default_rng(0)
    targets = np.arange(texts) % 2
    truth = np.eye(2)[targets]
    probabilities = np.array(
        [softmax(s * (s * truth + random.normal(size=truth.shape))) for s in skills.values()]
    )
    accuracies = (probabilities.argmax(axis=2) == targets).mean(axis=1)
    return Candidates(list(skills), probabilities, accuracies, targets)
