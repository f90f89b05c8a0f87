"""The study of Fersini et al. on their data sets, and the choice of a criterion on others.

Each experiment is saved as it ends, so a run that stops resumes where it was.
"""

import json
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import ensemble
from benchmarks.study import datasets
from benchmarks.study.published import REVIEW_SETS, SEEDS, TWEET_SAMPLES, VALIDATION_SETS
from ensemble.estimator import make_examples
from ensemble.fitting import make_folds

FOLDS = 10


def experiments(data: Path, runs: int) -> dict[str, Callable[[], dict]]:
    """Each experiment by its name, the quicker kinds first."""
    lexicon = cache(partial(datasets.hu_and_liu, data))

    def estimator(preset, seed=0):
        words = lexicon() if preset == "paper" else None
        # The paper reports accuracy, so the default preset decides its labels for that too.
        return ensemble.BMAClassifier(
            preset, lexicon=words, objective="accuracy", random_state=seed
        )

    def study(read, preset, seed, **settings):
        texts, labels = zip(*read(data), strict=True)
        comparison = ensemble.compare(texts, labels, estimator(preset, seed), **settings)
        return json.loads(comparison.to_json())

    def nested(read, preset, seed):
        return _cross_validate(estimator(preset, seed), *zip(*read(data), strict=True), seed)

    sets = {name: (getattr(datasets, name), 0) for name in REVIEW_SETS}
    for name, sample in TWEET_SAMPLES.items():
        for seed in SEEDS:
            read = partial(datasets.airline_sample, counts=sample.counts, seed=seed)
            sets[f"{name}-{seed}"] = read, seed

    found = {}
    for name, (read, seed) in sets.items():
        run = partial(study, read, seed=seed, folds=FOLDS)
        found[f"paper-{name}"] = partial(run, preset="paper", bagging_runs=runs, split_copies=True)
        found[f"default-{name}"] = partial(run, preset="default", bagging_runs=0)
    for name in VALIDATION_SETS:
        for preset in ("paper", "default"):
            read = getattr(datasets, name)
            found[f"criterion-{name}-{preset}"] = partial(
                study, read, preset, 0, folds=5, bagging_runs=0
            )
    found["nested-default-movie"] = partial(nested, datasets.movie, "default", 0)
    for name, (read, seed) in sets.items():
        found[f"nested-paper-{name}"] = partial(nested, read, "paper", seed)
    return found


def run(data: Path, saved: Path, runs: int = 10, only: str = "") -> dict[str, dict]:
    """Run the experiments whose names match `only` and are not saved. Give all that are saved."""
    saved.mkdir(parents=True, exist_ok=True)
    results = {}
    for name, experiment in experiments(data, runs).items():
        path = saved / f"{name}.json"
        if not path.exists() and re.search(only, name):
            print(f"Running {name}", file=sys.stderr, flush=True)
            unfinished = path.with_suffix(".partial")
            unfinished.write_text(json.dumps(experiment()))
            unfinished.replace(path)
        if path.exists():
            results[name] = json.loads(path.read_text())
    return results


def _cross_validate(estimator, texts, labels, seed) -> dict:
    """The estimator as a user would cross-validate it, with copies of a text kept together."""
    folds = PredefinedSplit(make_folds(make_examples(estimator, texts, labels), FOLDS, seed))
    predictions = cross_val_predict(estimator, list(texts), list(labels), cv=folds)
    return {"accuracy": float(np.mean(predictions == np.array(labels)))}
