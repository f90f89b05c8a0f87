import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from ensemble.evaluation.intervals import bootstrap_scores, estimate, two_sided_p


def test_the_figures_are_scikit_learns():
    targets, predictions = np.random.default_rng(0).integers(3, size=(2, 200))
    scores = bootstrap_scores(targets, predictions[None], 3, seed=0)
    macro = precision_recall_fscore_support(targets, predictions, average="macro")[:3]
    found = [estimate(values[0]).value for values in scores.values()]
    assert found == pytest.approx([accuracy_score(targets, predictions), *macro])


def test_an_interval_agrees_with_wilsons():
    predictions = (np.arange(1000) >= 800).astype(int)
    found = estimate(bootstrap_scores(np.zeros(1000, int), predictions[None], 2, 0)["accuracy"][0])
    wilson = binomtest(800, 1000).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(wilson), abs=0.004)


@pytest.mark.parametrize(("won", "lost"), [(60, 40), (40, 60), (50, 50), (30, 0), (0, 0)])
def test_the_paired_test_agrees_with_mcnemars(won, lost):
    # Both are wrong on 300 further texts, which an unpaired test would count as noise.
    predictions = np.zeros((2, 1000), int)
    predictions[0, :won] = predictions[1, won : won + lost] = predictions[:, -300:] = 1
    first, second = bootstrap_scores(np.zeros(1000, int), predictions, 2, 0)["accuracy"]
    exact = binomtest(won, won + lost).pvalue if won + lost else 1
    assert two_sided_p(second - first) == pytest.approx(exact, abs=0.02)
