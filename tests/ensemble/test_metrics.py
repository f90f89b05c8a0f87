import numpy as np
import pytest
from sklearn import metrics

import ensemble
from ensemble.combine.calibration import fit_calibration, softmax
from ensemble.evaluation.metrics import calibration_error
from tests.support.toy import toy_corpus


def test_the_figures_are_scikit_learns(toy_model):
    texts, labels = toy_corpus(200, seed=3, noise=0.4)
    result, predicted = ensemble.evaluate(toy_model, texts, labels), toy_model.predict(texts)
    expected = metrics.precision_recall_fscore_support(labels, predicted, average="macro")[:3]
    assert (result.macro_precision, result.macro_recall, result.macro_f1) == pytest.approx(expected)
    assert result.confusion == metrics.confusion_matrix(labels, predicted).tolist()
    assert result.log_loss == pytest.approx(
        metrics.log_loss(labels, toy_model.predict_proba(texts))
    )
    assert result.true_net_sentiment == (labels.count("positive") - labels.count("negative")) / 200


def test_calibration_undoes_overconfidence():
    chance = np.random.default_rng(0)
    scores = chance.normal(size=(4000, 3))
    targets = chance.multinomial(1, softmax(scores)).argmax(axis=1)
    calibration = fit_calibration(5 * scores, targets)
    assert calibration.scale == pytest.approx(0.2, rel=0.1)
    assert calibration_error(softmax(5 * scores), targets) > 0.2
    assert calibration_error(calibration.apply(5 * scores), targets) < 0.03


def test_an_estimator_serves_as_its_model_once_fitted():
    estimator, examples = ensemble.BMAClassifier(members=["nb"], cv=2), toy_corpus(60)
    with pytest.raises(ensemble.InputError, match="Fit it first"):
        ensemble.evaluate(estimator, *examples)
    model = estimator.fit(*examples).model_
    assert ensemble.evaluate(estimator, *examples) == ensemble.evaluate(model, *examples)
    assert ensemble.adapt(estimator, *examples, members=["base"]).base.version == model.version
