"""Stacked weights: fitted to out-of-fold probabilities, where BMA's follow each member's F1."""

import numpy as np

from ensemble.combine.calibration import softmax
from ensemble.combine.measures import log_of
from ensemble.members.forms import SMALLEST_PROBABILITY

# Worth about one example. It draws the weights towards equal ones where labels are few.
_PRIOR_STRENGTH = 1.0


def stacked_weights(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Positive weights that sum to one and give the calibrated average its least log loss.

    The calibration is fitted alongside. Without it the average's underconfidence would count
    against mixing, and nearly all the weight would go to one member.
    """
    from scipy.optimize import minimize  # slow to import, and scoring does not need it

    members, texts, classes = probabilities.shape
    if members == 1:
        return np.ones(1)
    # Classes as rows: numpy reduces over a short last axis many times more slowly.
    votes = np.ascontiguousarray(probabilities.transpose(0, 2, 1)).reshape(members, -1)
    truth = np.arange(classes)[:, None] == targets

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, scale = softmax(parameters[:members]), np.exp(parameters[members])
        pooled = (weights @ votes).reshape(classes, texts) + SMALLEST_PROBABILITY
        scores = scale * np.log(pooled)
        combined = softmax(scores + parameters[members + 1 :, None], axis=0)
        errors = combined - truth
        by_weight = scale * (votes @ (errors / pooled).ravel())
        by_logit = weights * (by_weight - weights @ by_weight)
        gradient = np.array([*by_logit, (errors * scores).sum(), *errors.sum(axis=1)])
        loss = -log_of((combined * truth).sum(axis=0)).sum()
        loss += _PRIOR_STRENGTH / 2 * parameters @ parameters
        return loss / texts, (gradient + _PRIOR_STRENGTH * parameters) / texts

    start = np.zeros(members + 1 + classes)
    bounds = [(-10, 10)] * len(start)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return softmax(best[:members])
