"""Why a text got its label."""

from collections.abc import Callable

import msgspec
import numpy as np

from ensemble.storage.contents import Label

# Each word tried is a text scored, so a long text gets fewer.
_CHARACTER_BUDGET = 2_000_000
_WORDS_SHOWN = 12
_SMALLEST_EFFECT = 0.02


class Vote(msgspec.Struct):
    """One member's opinion, and its weight in the average."""

    name: str
    weight: float
    label: Label
    probabilities: dict[str, float]


class WordEffect(msgspec.Struct):
    """What a word adds to the log-odds of positive against negative.

    Unlike a probability, those still move when the model is nearly sure.
    """

    word: str
    effect: float


class Explanation(msgspec.Struct):
    """The verdict, the members' votes, and the words that moved it most."""

    label: Label
    probabilities: dict[str, float]
    members: list[Vote]
    words: list[WordEffect]


def word_effects(text: str, measure: Callable[[list[str]], np.ndarray]) -> list[WordEffect]:
    """Score the text without each of its words. That works for any member, linear or not."""
    words = text.split()
    distinct = list(dict.fromkeys(words))
    tried = _CHARACTER_BUDGET // (len(text) + 1) + 1
    if len(distinct) > tried:
        alone = measure(["", *distinct])
        strongest = np.argsort(-abs(alone[1:] - alone[0]), kind="stable")[:tried]
        distinct = [distinct[position] for position in strongest]
    shortened = [" ".join(word for word in words if word != left_out) for left_out in distinct]
    whole, *without = measure([text, *shortened]).tolist()
    effects = [
        WordEffect(word, round(whole - rest, 4))
        for word, rest in zip(distinct, without, strict=True)
        if abs(whole - rest) >= _SMALLEST_EFFECT
    ]
    return sorted(effects, key=lambda word: -abs(word.effect))[:_WORDS_SHOWN]
