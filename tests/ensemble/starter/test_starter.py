import json
from pathlib import Path

import numpy as np
import pytest

import ensemble
from ensemble.explanation import word_effects
from ensemble.model import STARTER_FILE
from ensemble.starter import datasets


def test_it_is_small_and_its_card_is_current(starter):
    assert STARTER_FILE.stat().st_size < 10_000_000
    assert starter.classes_.tolist() == ["negative", "neutral", "positive"]
    assert ensemble.load("starter").version == starter.version
    card = Path(STARTER_FILE.parent, "README.md").read_text()
    assert starter.version in card
    assert all(f"`{name}`" in card for name in starter.member_weights)


def test_the_cases_that_break_other_tools(starter, shared):
    cases = [json.loads(line) for line in (shared / "cases/text.jsonl").read_text().splitlines()]
    labelled = [case for case in cases if "label" in case]
    labels = starter.predict([case["text"] for case in labelled])
    assert labels.tolist() == [case["label"] for case in labelled]
    twins = [(case["text"], case["same_as"]) for case in cases if "same_as" in case]
    np.testing.assert_array_equal(*map(starter.predict_proba, zip(*twins, strict=True)))


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("The new menu doesn’t taste great", "negative"),
        ("Their staff werent polite", "negative"),
        ("Picked up the jacket 😍😍", "positive"),
        ("Picked up the jacket 👎🏾", "negative"),
        ("Second invoice this month 🤦‍♀️", "negative"),
        ("New boots \U0001fa77", "positive"),
        ("On the 8:15 train #neveragain #terribleservice", "negative"),
        ("𝗮𝘄𝗳𝘂𝗹 𝗰𝗼𝗳𝗳𝗲𝗲", "negative"),
        ("I LOOOOVE THIS PHONE", "positive"),
        ("The branch moves to King Street in March", "neutral"),
    ],
)
def test_how_people_type(starter, text, label):
    assert starter.predict([text]).tolist() == [label]


def test_a_wall_of_emoji_and_no_text_at_all(starter):
    assert starter.predict(["😍" * 4000]).tolist() == ["positive"]
    assert starter.predict_proba([]).shape == (0, 3)
    assert starter.predict_proba([""]).sum() == pytest.approx(1)


def test_the_explanation_names_the_words_and_adds_up(starter):
    explanation = starter.explain("The kettle is lovely but the delivery was horrible")
    effects = {word.word: word.effect for word in explanation.words}
    assert min(effects, key=effects.get) == "horrible"
    assert max(effects, key=effects.get) == "lovely"
    assert sum(vote.weight for vote in explanation.members) == pytest.approx(1)


def test_a_long_text_is_explained_by_its_strongest_words():
    text = " ".join(f"item{number}" for number in range(3000)) + " horrible"
    scored = []

    def measure(texts):
        scored.append(sum(map(len, texts)))
        return np.array(["horrible" in text for text in texts], float)

    assert [word.word for word in word_effects(text, measure)] == ["horrible"]
    assert sum(scored) < 100 * len(text)


def test_the_training_sets_are_read_whole(shared):
    counts = [
        sum(1 for _ in read(shared / "data" / read.__name__))
        for read in (datasets.tweeteval, datasets.goemotions, datasets.dynasent)
    ]
    assert counts == [45_616, 36_172, 3_600]


def test_a_missing_training_set_is_named(tmp_path):
    with pytest.raises(ensemble.InputError, match="model card"):
        datasets.tweeteval(tmp_path)
