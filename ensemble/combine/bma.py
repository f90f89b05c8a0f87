"""Bayesian Model Averaging: equations 3 and 4 of Fersini, Messina and Pozzi (2014)."""

import numpy as np

from ensemble.combine.measures import label_scores


def fold_f1(probabilities: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> float:
    """One member's macro F1, averaged over the folds. It stands in for the member's likelihood."""
    predictions, classes = probabilities.argmax(axis=1), probabilities.shape[1]
    scores = [
        label_scores(targets[folds == fold], predictions[folds == fold], classes)["macro_f1"]
        for fold in np.unique(folds)
    ]
    return float(np.mean(scores))


def posterior_weights(f1: np.ndarray) -> np.ndarray:
    """Weights in proportion to the members' F1, summing to one."""
    return f1 / f1.sum() if f1.any() else np.full(len(f1), 1 / len(f1))


def average(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the members' probabilities.

    >>> average(np.array([[[0.9, 0.1]], [[0.5, 0.5]]]), np.array([0.75, 0.25])).round(2).tolist()
    [[0.8, 0.2]]
    """
    return np.tensordot(weights, probabilities, axes=1)
