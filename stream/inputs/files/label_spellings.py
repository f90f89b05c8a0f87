"""The ways that people spell labels, and what sets of numbers can mean."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from ensemble.classes import SENTIMENT_LABELS
from ensemble.errors import InputError

DROP = "drop"
_VERY_NEGATIVE, _NEGATIVE, _NEUTRAL, _POSITIVE, _VERY_POSITIVE = SENTIMENT_LABELS

_SPELLINGS = {
    _VERY_NEGATIVE: "verynegative veryneg vneg extremelynegative stronglynegative --",
    _NEGATIVE: "negative neg negativ negatif negativo negativa bad somewhatnegative -",
    _NEUTRAL: "neutral neu neut ntl neutre neutro neutra neutrale objective objectiveorneutral",
    _POSITIVE: "positive pos positiv positif positivo positiva good somewhatpositive +",
    _VERY_POSITIVE: "verypositive verypos vpos extremelypositive stronglypositive ++",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "not rated", "unknown"})
_PREFIX = re.compile(r"^(__label__|label_|'(?=[+-]))")
_NUMBER = re.compile(r"([+-]?\d{1,3})(?:[.,]0+)?", re.ASCII)
_STARS = re.compile(r"([1-5])(?:[.,]0)? ?(?:stars?|/ ?5|out of 5(?: stars)?|[★⭐*])")
_STAR_GLYPHS = re.compile(r"([★⭐*]{1,5})☆{0,4}")


@dataclass(frozen=True, slots=True)
class Scale:
    """One meaning of a set of numbers."""

    name: str
    labels: dict[str, str]
    needs: frozenset[str] = frozenset()
    """Without these numbers, the others could as well belong to another scale."""


def _scale(name: str, numbers: tuple[int, ...] | range, labels: tuple[str, ...]) -> Scale:
    return Scale(name, dict(zip(map(str, numbers), labels, strict=True)))


_TWO = (_NEGATIVE, _POSITIVE)
_THREE = (_NEGATIVE, _NEUTRAL, _POSITIVE)
STARS = _scale("stars", range(1, 6), (_NEGATIVE, *_THREE, _POSITIVE))
SCALES = (
    _scale("0/1", (0, 1), _TWO),
    _scale("0/4", (0, 4), _TWO),
    _scale("-1/1", (-1, 1), _TWO),
    _scale("0/1/2", (0, 1, 2), _THREE),
    _scale("0/2/4", (0, 2, 4), _THREE),
    _scale("-1/0/1", (-1, 0, 1), _THREE),
    _scale("0 to 4", range(5), tuple(SENTIMENT_LABELS)),
    _scale("-2 to 2", range(-2, 3), tuple(SENTIMENT_LABELS)),
    STARS,
    Scale("-5/0/5", {"-5": _NEGATIVE, "0": _NEUTRAL, "5": _POSITIVE}, frozenset({"-5"})),
)
NUMBERS = frozenset(number for scale in SCALES for number in scale.labels)


def label_key(value: str) -> str:
    """One spelling for all the ways to write the same value; empty for a missing one."""
    plain = unicodedata.normalize("NFKC", value).replace("−", "-").replace("\ufe0f", "")
    plain = _PREFIX.sub("", plain.strip().casefold()).removesuffix(".")
    if number := _NUMBER.fullmatch(plain):
        return str(int(number[1]))
    if stars := _STARS.fullmatch(plain):
        return f"{stars[1]} stars"
    if glyphs := _STAR_GLYPHS.fullmatch(plain):
        return f"{len(glyphs[1])} stars"
    return "" if plain in _MISSING else plain


def spelled_label(value: str) -> str | None:
    """The label that a value names outright, as a word or as stars. A bare number does not."""
    key = label_key(value)
    if key.endswith(" stars"):
        return STARS.labels.get(key.removesuffix(" stars"))
    letters = re.sub(r"[\s_\-\u0300-\u036f]", "", unicodedata.normalize("NFD", key))
    return _WORDS.get(key) or _WORDS.get(letters)


def looks_like_label(value: str) -> bool:
    """Whether a value belongs to any known way of writing labels."""
    return label_key(value) in NUMBERS or spelled_label(value) is not None


def parse_label_map(written: str | Mapping[str, str] | None) -> dict[str, str]:
    """`--label-map 0=negative,mixed=drop` as a label, or DROP, for each value's key."""
    mapping = {}
    entries = (
        written.split(",") if isinstance(written, str) else map("=".join, (written or {}).items())
    )
    for entry in filter(str.strip, entries):
        value, _, meaning = entry.rpartition("=")
        label = DROP if meaning.strip().casefold() == DROP else spelled_label(meaning)
        if not value.strip() or label is None:
            raise InputError(
                f"Cannot read {entry.strip()!r} in --label-map. Write VALUE=LABEL with commas "
                f"between, where LABEL is {', '.join(SENTIMENT_LABELS)} or {DROP}."
            )
        mapping[label_key(value) or value.strip().casefold()] = label
    return mapping
