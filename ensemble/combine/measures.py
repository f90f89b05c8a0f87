"""How good predictions are. Targets and predictions are class numbers."""

import numpy as np

from ensemble.members.forms import SMALLEST_PROBABILITY


def log_of(probabilities: np.ndarray) -> np.ndarray:
    """Logarithms that stay finite."""
    return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))


def log_losses(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The log loss of each text."""
    return -log_of(probabilities[np.arange(len(targets)), targets])


def confusion(targets: np.ndarray, predictions: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with true classes as rows."""
    counts = np.bincount(targets * classes + predictions, minlength=classes * classes)
    return counts.reshape(classes, classes)


def precision_recall_f1(counts: np.ndarray) -> np.ndarray:
    """(3, classes) from a confusion matrix. What is undefined counts as zero."""
    right, predicted, true = counts.diagonal(), counts.sum(axis=0), counts.sum(axis=1)
    return right / np.maximum([predicted, true, (predicted + true) / 2], 0.5)


def label_scores(targets: np.ndarray, predictions: np.ndarray, classes: int) -> dict[str, float]:
    """Accuracy, and macro averages over the classes that are among the targets."""
    counts = confusion(targets, predictions, classes)
    precision, recall, f1 = precision_recall_f1(counts)[:, counts.any(axis=1)].mean(axis=1)
    return {
        "accuracy": float(counts.trace() / counts.sum()),
        "macro_precision": float(precision),
        "macro_recall": float(recall),
        "macro_f1": float(f1),
    }
