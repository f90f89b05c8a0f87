"""`python -m ensemble.starter DATA` rebuilds the starter model in place."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ensemble.combine.trace import format_trace
from ensemble.errors import InputError
from ensemble.estimator import BMAClassifier, make_examples, make_recipe
from ensemble.fitting import fit_ensemble
from ensemble.model import STARTER_FILE, Model
from ensemble.starter import datasets
from ensemble.starter.vectors import build_vectors
from ensemble.storage.archive import Archive
from ensemble.text.vectors import BUNDLED_VECTORS

# Each set's folder, reader, and the weight of its examples. Only the tweets calibrate and select.
_SETS = (
    ("tweeteval", datasets.tweeteval, 1.0),
    ("goemotions", datasets.goemotions, 0.3),
    ("dynasent", datasets.dynasent, 0.5),
)


def build_starter(data: Path) -> Model:
    """Fit the default ensemble on the sets in the folder."""
    rows = [
        (text, label, weight, name == "tweeteval")
        for name, read, weight in _SETS
        for text, label in read(data / name)
    ]
    texts, labels, weights, sampled = zip(*rows, strict=True)
    estimator = BMAClassifier(objective="macro_recall", cv=3)
    examples = make_examples(estimator, texts, labels)
    examples = replace(examples, weights=np.array(weights), sampled=np.array(sampled))
    contents = fit_ensemble(make_recipe(estimator), examples, _report)
    # Only 15% of these tweets are negative, which says nothing about a user's posts and would
    # flatter every brand. Moving the offsets into the calibration makes the classes equally likely
    # beforehand, in the probabilities as well as in the labels.
    calibration = contents.mixture.calibration
    calibration.bias = np.add(calibration.bias, contents.offsets).tolist()
    contents.offsets = [0.0] * len(contents.classes)
    return Model(Archive.of(contents))


def _report(stage: str, done: int, total: int) -> None:
    print(f"{stage} ({done + 1}/{total})", file=sys.stderr)


def main() -> None:
    """Rebuild, and print the selection trace."""
    parser = argparse.ArgumentParser("python -m ensemble.starter", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that the model card describes")
    parser.add_argument("--vectors", action="store_true", help="rebuild the word vectors first")
    arguments = parser.parse_args()
    try:
        if arguments.vectors:
            build_vectors(arguments.data / "opinion_lexicon").save(BUNDLED_VECTORS)
        model = build_starter(arguments.data)
    except InputError as error:
        parser.error(str(error))
    model.save(STARTER_FILE)
    print(model, format_trace(model.describe()["selection"]), sep="\n")


if __name__ == "__main__":
    main()
