import random

import msgspec
import numpy as np
import pytest

import ensemble
from ensemble.storage.archive import Archive
from stream.insight.held_out import held_out_verdicts
from stream.messages import BrandLabel, Labeled, Post
from stream.pipeline import Pipeline
from stream.pipeline.examples import training_examples
from stream.settings.brands import Brand
from stream.store.posts import SIDES
from stream.watch.brands import Brands

BRANDS = Brands([Brand(name="Acme")])
WORDS = [
    "table",
    "river",
    "paper",
    "window",
    "garden",
    "button",
    "copper",
    "ladder",
    "pencil",
    "engine",
    "carpet",
    "bottle",
]


@pytest.fixture(scope="module")
def noise():
    """Labels that owe nothing to their texts, so that only having learnt one can predict it."""
    chance = random.Random(0)
    labels = [chance.choice(SIDES) for _ in range(90)]
    texts = [
        f"Acme {' '.join(chance.sample(WORDS, 4))} w{'abc'[n % 3] * (n // 30 + 1)}"
        for n in range(90)
    ]
    return [
        Labeled(str(n), text, label=label, brands=[BrandLabel("Acme", label)])
        for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]


@pytest.fixture(scope="module")
def adapted(noise):
    examples = training_examples(noise, BRANDS)
    model = ensemble.adapt(
        ensemble.load(), examples.texts, examples.labels, members=["nb"], towards=examples.towards
    )
    return ensemble.Model.from_bytes(model.to_bytes())


def score(model, posts):
    return (
        Pipeline(BRANDS).match([p.bare() for p in posts], [""] * len(posts)).score(model).messages()
    )


def belief(verdicts, labels):
    """The mean probability given to the true label, of which guessing gets a third."""
    return np.mean([v.probabilities[each.label] for v, each in zip(verdicts, labels, strict=True)])


def test_a_brands_verdict_is_not_flattered_by_its_own_label(adapted, noise):
    stored = score(adapted.at("full"), noise)
    fair = held_out_verdicts(stored, adapted, BRANDS)
    assert belief([post.brands[0] for post in stored], noise) > 0.42
    assert belief([post.brands[0] for post in fair], noise) < 0.37


@pytest.mark.parametrize("effort", ["fast", "full"])
def test_only_learnt_posts_take_their_out_of_fold_verdicts(adapted, noise, effort):
    model = adapted.at(effort)
    stored = score(model, [noise[0], Post("new", "Acme is great")])
    learnt, new = held_out_verdicts(stored, model, BRANDS)
    rows = model.archive.contents.at(effort).held_out.rows
    assert np.isclose(rows, [*learnt.probabilities.values()], atol=1e-6).all(axis=1).any()
    assert learnt.probabilities != stored[0].probabilities and new is stored[1]


def test_a_learnt_post_without_such_a_verdict_judges_nothing(adapted, noise):
    (post,) = score(adapted, noise[:1])
    by_predecessor, by_base = (
        msgspec.structs.replace(post, model=version) for version in ("older", adapted.base.version)
    )
    assert held_out_verdicts([by_predecessor, by_base], adapted, BRANDS) == [None, by_base]
    contents = msgspec.structs.replace(adapted.archive.contents, held_out=None)
    released = ensemble.Model(Archive.of(contents, adapted.archive.base))
    assert held_out_verdicts(score(released, noise[:1]), released, BRANDS) == [None]
