"""Learning from labels for single brands: a correction to what a model says of marked targets."""

from itertools import compress

import numpy as np

from ensemble.adaptation.lessons import Lessons
from ensemble.branch import Branch
from ensemble.classes import encode_labels
from ensemble.combine.measures import assign_folds, log_of
from ensemble.fitting import Recipe
from ensemble.members.encoded import regression
from ensemble.members.forms import Head
from ensemble.storage.contents import HeldOut
from ensemble.text.analyser import fingerprints
from ensemble.text.targets import MASK, TARGET, unmark

# Posts with one brand, for each labelled target that has another brand beside it.
_ALONE_FOR_EACH_RIVAL = 10
_MOST_ANCHORS = 1000


def fit_correction(adapted: Branch, lessons: Lessons) -> tuple[Head, HeldOut]:
    """What labels for single brands add to the scores that a model gives their targets.

    With it comes how the score of each of those targets would differ without its own label.
    """
    marked, encoder = [text for text, _ in lessons.towards], adapted.encoders[0]
    classes, count = adapted.classes_.tolist(), len(marked)
    labels = encode_labels((label for _, label in lessons.towards), classes, count)
    texts = marked + _anchors(adapted, lessons)
    vectors, answers = encoder.vectors(texts, towards=True), adapted.target_probabilities(texts)
    # An anchor is an example of each class, weighted by the probability that it has now.
    anchors = np.arange(count, len(texts))
    rows = np.concatenate([np.arange(count), anchors.repeat(len(classes))])
    targets = np.concatenate([labels, np.tile(np.arange(len(classes)), len(anchors))])
    shares = np.concatenate([np.ones(count), answers[anchors].ravel()])

    def fit(left_out: np.ndarray) -> Head:
        kept = ~np.isin(rows, left_out)
        weights, bias = regression(
            vectors[rows[kept]],
            np.empty((int(kept.sum()), 0)),
            targets[kept],
            shares[kept],
            len(classes),
            offsets=log_of(answers[rows[kept]]),
        )
        return Head(encoder=encoder, weights=weights.astype(np.float32), bias=bias)

    head = fit(np.arange(0))
    groups = fingerprints(adapted.scorer.analyser.analyse(marked))
    folds, scores = assign_folds(labels, groups, Recipe.folds, 0), np.zeros((count, len(classes)))
    for fold in np.unique(folds):
        if len(own := np.flatnonzero(folds == fold)) < count:
            scores[own] = fit(own).scores(vectors[own])
    return head, HeldOut.of(groups, scores - head.scores(vectors[:count]))


def _anchors(adapted: Branch, lessons: Lessons) -> list[str]:
    """Random posts with one brand, marked, whose answers the correction is to leave as they are.

    Brands get labels of their own mostly in comparisons. Fitted on those alone, the correction
    also moves the brand of every plain post, often to the side opposite to the post's.
    """
    marked = [text for text, _ in lessons.towards]
    with_rivals = sum(MASK in text for text in marked)
    wanted = _ALONE_FOR_EACH_RIVAL * with_rivals - (len(marked) - with_rivals)
    alone = [text for text in compress(lessons.texts, lessons.sampled) if text.count(MASK) == 1]
    if wanted <= 0 or not alone:
        return []
    analyse = adapted.scorer.analyser.analyse
    labelled = fingerprints(analyse([unmark(text) for text in marked]))
    free = list(compress(alone, ~np.isin(fingerprints(analyse(alone)), labelled)))
    return [text.replace(MASK, f" {TARGET} ") for text in free[-min(wanted, _MOST_ANCHORS) :]]
