"""`python -m ensemble.starter DATA` rebuilds the starter model in place."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ensemble.combine.selection import SEARCHES
from ensemble.combine.trace import Selection, format_trace
from ensemble.errors import InputError
from ensemble.estimator import BMAClassifier, make_examples, make_recipe
from ensemble.fitting import Examples, Recipe, fit_ensemble, fit_member, weigh_members
from ensemble.model import STARTER_FILE, Model
from ensemble.starter import datasets
from ensemble.starter.vectors import build_vectors
from ensemble.storage.archive import Archive
from ensemble.storage.contents import Contents
from ensemble.text.vectors import BUNDLED_VECTORS

# Each set's folder, reader, and the weight of its examples. Only the tweets calibrate.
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
    training_size = len(rows)
    rows += [(*row, 1.0, True) for row in datasets.unseen_topics(data / "semeval2017_4a")]
    texts, labels, weights, sampled = zip(*rows, strict=True)
    estimator = BMAClassifier(objective="macro_recall", cv=3)
    examples = make_examples(estimator, texts, labels)
    examples = replace(examples, weights=np.array(weights), sampled=np.array(sampled))
    training, validation = map(examples.take, np.split(np.arange(len(rows)), [training_size]))

    recipe = make_recipe(estimator)
    selection = _select(recipe, training, validation)
    recipe = replace(recipe, members=selection.members)
    contents = fit_ensemble(recipe, training, _report, selection)
    _equalise_classes(contents)
    return Model(Archive.of(contents))


def _equalise_classes(contents: Contents) -> None:
    """Move the class offsets into the members, so that the classes are equally likely beforehand.

    Only 15% of the tweets are negative, which says nothing about a user's posts, and would flatter
    every brand.
    """
    offsets, final = np.array(contents.offsets), contents.mixture.calibration
    for member in contents.mixture.members:
        member.calibration.bias = (member.calibration.bias + offsets).tolist()
    # The final calibration scales the members' shift with the rest, which this takes back.
    final.bias = (final.bias + (1 - final.scale) * offsets).tolist()
    contents.offsets = [0.0] * len(offsets)


def _select(recipe: Recipe, training: Examples, validation: Examples) -> Selection:
    """Select on other topics. Folds share theirs, and so favour members that memorise them."""
    scores: list[np.ndarray] = []
    for name in recipe.members:
        _report(f"Validating {name}", len(scores), len(recipe.members))
        scores.append(fit_member(name, recipe.options, training).scores(validation.corpus))
    one_fold = np.zeros_like(validation.targets)
    candidates, _ = weigh_members(recipe.members, np.array(scores), validation.targets, one_fold)
    selection = SEARCHES[recipe.search](candidates, recipe.criterion, None)
    print(format_trace(selection), file=sys.stderr)
    return selection


def _report(stage: str, done: int, total: int) -> None:
    print(f"{stage} ({done + 1}/{total})", file=sys.stderr)


def main() -> None:
    """Rebuild the model, and print its version."""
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
    print(model)


if __name__ == "__main__":
    main()
