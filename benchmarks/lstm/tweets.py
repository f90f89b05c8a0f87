"""What a small bag does to the default ensemble's recall on TweetEval, and to its speed."""

import gzip
import time

import ensemble
from benchmarks.lstm.sst import DATA
from ensemble.presets import PRESETS
from ensemble.starter.datasets import tweeteval

_FOLDER = DATA / "tweeteval"
_CLASSES = ("negative", "neutral", "positive")
_BATCH = 1000
_ROUNDS = 7


def with_and_without(kind, checkpoints, progress) -> dict:
    """Both ensembles are fitted on the training split alone, and timed in turns."""
    training, (texts, labels) = list(zip(*tweeteval(_FOLDER), strict=True)), _test_split()
    usual, models, figures = PRESETS["default"].members, {}, {}
    for name, members in {"default": usual, f"with {kind}": (*usual, kind)}.items():
        classifier = ensemble.BMAClassifier(
            members=members, objective="macro_recall", checkpoints=checkpoints
        )
        started = time.process_time()
        model = models[name] = classifier.fit(*training, progress=progress).model_
        seconds = round(time.process_time() - started)
        result = ensemble.evaluate(model, texts, labels)
        figures[name] = {
            "members": model.describe()["members"],
            "macro_recall": round(100 * result.macro_recall, 2),
            "log_loss": round(result.log_loss, 4),
            "megabytes": round(len(model.to_bytes()) / 1e6, 1),
            "training_cpu_seconds": seconds,
        }
    rounds = [
        {name: _speed(model, texts) for name, model in models.items()} for _ in range(_ROUNDS)
    ]
    for name in models:
        figures[name]["posts_per_cpu_second"] = round(max(speeds[name] for speeds in rounds), -2)
    return figures


def _speed(model, texts) -> float:
    started = time.thread_time()
    for first in range(0, len(texts), _BATCH):
        model.predict_proba(texts[first : first + _BATCH])
    return len(texts) / (time.thread_time() - started)


def _test_split():
    texts = gzip.decompress((_FOLDER / "test_text.txt.gz").read_bytes()).decode()
    labels = (_FOLDER / "test_labels.txt").read_text().split()
    return texts.removesuffix("\n").split("\n"), [_CLASSES[int(label)] for label in labels]
