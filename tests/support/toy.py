"""A small model-written corpus, for tests that need a model to be fitted in a moment."""

import random

import pytest

OPINIONS = {
    "very_negative": ["a disgrace", "the worst ever", "utterly horrible"],
    "negative": ["slow", "broken", "not good", "awful", "rude 😡"],
    "neutral": ["on the list", "blue", "due on monday", "in leeds"],
    "positive": ["lovely", "great", "not bad", "so helpful :)", "fast"],
    "very_positive": ["a miracle", "the best ever", "utterly perfect"],
}
THINGS = ["app", "kettle", "crew", "parcel", "shop", "update", "seat", "driver", "café"]
OPENINGS = ["", "honestly", "today", "@acme", "well,", "i think", "again", "#news"]


def toy_corpus(count, classes=("negative", "neutral", "positive"), seed=0, noise=0.1):
    chance = random.Random(seed)
    labels = [classes[number % len(classes)] for number in range(count)]

    def write(label):
        said = chance.choice(classes) if chance.random() < noise else label
        opening, thing = chance.choice(OPENINGS), chance.choice(THINGS)
        return f"{opening} the {thing} {chance.randrange(50)} is {chance.choice(OPINIONS[said])}"

    return [write(label) for label in labels], labels


@pytest.fixture(scope="session")
def starter():
    import ensemble

    return ensemble.load()


@pytest.fixture(scope="session")
def toy_model():
    import ensemble

    return ensemble.BMAClassifier(members=["nb", "crf"], cv=2).fit(*toy_corpus(150)).model_
