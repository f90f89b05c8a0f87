"""The starter beside its peers, adapted to airline tweets, and the default in other languages."""

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, recall_score

import ensemble
from benchmarks import labelled
from benchmarks.peers import all_peers
from benchmarks.streaming.workers import note
from ensemble.classes import polarity

LANGUAGES = ("spanish", "french", "german")


def run():
    sets = {
        "tweeteval": labelled.tweeteval_test(),
        "airline": labelled.airline(),
        "sentiment140": labelled.sentiment140(),
    }
    return {
        **{name: _against_peers(name, examples) for name, examples in sets.items()},
        "adapted": {count: _adapted(count) for count in (200, 1000)},
        "umsab": {language: _trained_on(language) for language in LANGUAGES},
    }


def _against_peers(name, examples):
    note(f"Scoring {name}")
    texts, labels = examples
    figures = {"true_net_sentiment": _points(polarity(labels).mean())}
    for peer_name, peer in all_peers().items():
        predicted = peer.predict(list(texts))
        figures[peer_name] = {
            "macro_recall": _points(recall_score(labels, predicted, average="macro")),
            "macro_f1": _points(f1_score(labels, predicted, average="macro")),
            "accuracy": _points(accuracy_score(labels, predicted)),
            "net_sentiment": _points(polarity(predicted).mean()),
        }
    # The peers can only count labels; the starter sums probabilities.
    summed = ensemble.evaluate(ensemble.load(), texts, labels)
    figures["starter"]["net_sentiment"] = _points(summed.net_sentiment)
    figures["starter"]["calibration_error"] = _points(summed.calibration_error)
    return figures


def _adapted(count):
    note(f"Adapting with {count} airline labels")
    starter, runs = ensemble.load(), []
    for seed in labelled.SEEDS:
        sample, rest = labelled.airline().split(count, seed)
        before, after = (
            ensemble.evaluate(model, *rest) for model in (starter, ensemble.adapt(starter, *sample))
        )
        runs.append((before.macro_f1, after.macro_f1, after.net_sentiment_error))
    names = "starter_macro_f1", "macro_f1", "net_sentiment_error"
    return {
        **dict(zip(names, map(_points, np.mean(runs, axis=0)), strict=True)),
        "macro_f1_by_seed": [_points(run[1]) for run in runs],
    }


def _trained_on(language):
    note(f"Training on {language}")
    train, test = (labelled.read(f"umsab/{language}/{part}_text.txt") for part in ("train", "test"))
    models = {"trained": ensemble.BMAClassifier().fit(*train).model_, "starter": ensemble.load()}
    return {
        f"{name}_macro_f1": _points(ensemble.evaluate(model, *test).macro_f1)
        for name, model in models.items()
    }


def _points(share):
    return round(100 * float(share), 1)
