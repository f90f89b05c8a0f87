"""Which language a text is written in. The answer depends on that text alone.

A compiled first look clears nearly all English, and a library is asked about the rest.
docs/model.md has the method, and docs/benchmarks.md its measurements.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ensemble.language import first_look, library
from ensemble.language.codes import ENGLISH
from ensemble.language.words import OTHER_SCRIPTS, words_of
from ensemble.text.packed import PackedTexts

__all__ = ["ENGLISH", "detect_languages", "not_english", "plainly_english"]

# Log odds of not being English, chosen on validation splits. Past the first the library is asked,
# and its own log odds are added at a discount. The sum must pass the second.
_DOUBTFUL, _NOT_ENGLISH = -0.75, 1.4
_LIBRARY_WEIGHT = 0.6
_LEAST_CHANCE = 0.01
# Under 1, so that the library can name a language that the first look never learnt.
_FIRST_LOOK_VOTE = 0.7
# Where the library's chance of English leads every other language by this much, it is English.
_LIBRARY_VETO = 0.5
# A word or two that several languages of one script share is most often in the largest.
_PRIORS = {"ar": 3, "hi": 3, "ru": 1.5}

_PLAIN_LOG_ODDS, _PLAIN_CHANCE = 10, 0.7
_PLAIN_WORDS, _PLAIN_LETTERS = 5, 8


def detect_languages(texts: Iterable[str]) -> list[str]:
    """Each text's ISO 639-1 code: English when unsure, and for a text without words.

    >>> detect_languages(["love it", "nie wieder", "iPhone 15 сломался", "🙂"])
    ['en', 'de', 'ru', 'en']
    """
    packed = PackedTexts.of(texts)
    codes = [ENGLISH] * len(packed)
    for row, code in not_english(packed).items():
        codes[row] = code
    return codes


def not_english(texts: Iterable[str], plainly: bool = False) -> dict[int, str]:
    """The codes of the texts that are not English, by position.

    With `plainly`, only those that are long and clear enough to overrule what a post declares.
    """
    packed = PackedTexts.of(texts)
    odds = first_look.log_odds(packed)
    (rows,) = (odds > (_PLAIN_LOG_ODDS if plainly else _DOUBTFUL)).nonzero()
    found = {}
    for row, words in zip(rows.tolist(), _words_at(packed, rows), strict=True):
        if odds[row] == first_look.OTHER_SCRIPT:
            code, is_plain = _by_script(words)
        else:
            code, is_plain = _in_latin_letters(words, odds[row])
        if code != ENGLISH and (is_plain or not plainly):
            found[row] = code
    return found


def plainly_english(texts: Iterable[str]) -> np.ndarray:
    """Whether each text is English so clearly as to overrule what a post declares."""
    packed = PackedTexts.of(texts)
    odds = first_look.log_odds(packed, glance=False)
    found = np.isfinite(odds) & (odds < -_PLAIN_LOG_ODDS)
    rows = np.flatnonzero(found)
    found[rows] = [
        len(words.split()) >= _PLAIN_WORDS
        and not OTHER_SCRIPTS.search(words)
        and library.chances(words).get(ENGLISH, 0) >= _PLAIN_CHANCE
        for words in _words_at(packed, rows)
    ]
    return found


def _words_at(texts: PackedTexts, rows: np.ndarray) -> list[str]:
    """Without making a string of every other text."""
    if not len(rows):
        return []
    ends = texts.lengths.cumsum()[rows]
    spans = zip((ends - texts.lengths[rows]).tolist(), ends.tolist(), strict=True)
    return [words_of(texts.codes[start:end]) for start, end in spans]


def _by_script(words: str) -> tuple[str, bool]:
    """The language, and whether it is plain. The Latin words are names, so they have no say."""
    own = " ".join(OTHER_SCRIPTS.findall(words))
    chances = library.chances(own)
    chances.pop(ENGLISH, None)
    code = max(chances, key=lambda it: chances[it] * _PRIORS.get(it, 1), default=ENGLISH)
    return code, len(own) >= max(_PLAIN_LETTERS, len(words) / 2)


@lru_cache(maxsize=4096)  # Doubtful English posts are mostly a word or two, which recur.
def _in_latin_letters(words: str, odds: float) -> tuple[str, bool]:
    """The language, and whether it is plain."""
    chances = library.chances(words)
    english = chances.pop(ENGLISH, 0)
    other = max(chances.values(), default=0)
    by_library = math.log((other + _LEAST_CHANCE) / (english + _LEAST_CHANCE))
    if odds + _LIBRARY_WEIGHT * by_library <= _NOT_ENGLISH:
        return ENGLISH, False
    for code, chance in first_look.chances(words).items():
        chances[code] = chances.get(code, 0) + _FIRST_LOOK_VOTE * chance
    code = max(chances, key=chances.__getitem__)
    if english - chances[code] > _LIBRARY_VETO:
        return ENGLISH, False
    # The library does not know Hindi in Latin letters, so it cannot be asked to agree.
    is_agreed = other >= _PLAIN_CHANCE or code == "hi"
    return code, is_agreed and len(words.split()) >= _PLAIN_WORDS
