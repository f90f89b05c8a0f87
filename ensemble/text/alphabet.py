"""What each character means: its plain form and its kind.

The tables come from Python's Unicode data when a model is fitted, and are saved with it, so that
the model reads text the same way under every later Python.
"""

import re
import unicodedata
from functools import cache

import numpy as np

TABLE_SIZE = 0x20000
LONGEST_FOLD = 3

# A table entry, and a character of normalised text, is: capital flag | kind | code point.
CODE_MASK = 0x1FFFFF
KIND_SHIFT = 24
CAPITAL = 1 << 21
SPACE, PUNCTUATION, EMOJI, IDEOGRAPH, LETTER, DIGIT, MARK, IGNORED, SEVERAL, ESCAPE = range(10)

_LOOK_ALIKES = {
    **dict.fromkeys("‘’‚‛′ʼʹ`´＇", "'"),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict.fromkeys('"“”„‟«»″©®™', " "),
    **dict.fromkeys("。।", "."),
    **dict.fromkeys("、،", ","),
    "؟": "?",
    "❗": "!",
    "❕": "!",
    "❓": "?",
    "❔": "?",
    "İ": "I",
}
_STYLED_LETTER = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|(?:NEGATIVE \w+|PARENTHESIZED) LATIN \w+ LETTER) ([A-Z])"
)
_IGNORED_RANGES = (
    (0x0332, 0x0338),  # underlines and strokes
    (0x0640, 0x0640),  # Arabic stretching
    (0x20D0, 0x20FF),  # keycaps and other enclosures
    (0xFE00, 0xFE0F),  # variation selectors
    (0x1F3FB, 0x1F3FF),  # skin tones
)
# Whole blocks, so that an emoji newer than Python's Unicode data is still an emoji.
_EMOJI_RANGES = ((0x2600, 0x27BF), (0x2B00, 0x2BFF), (0x1F000, 0x1FAFF))
# Scripts written without spaces. Each character is a token, and pairs of tokens stand in for words.
_UNSPACED_RANGES = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x9FFF))
_HANGUL = ((0xAC00, 0xD7A3),)


@cache
def build_alphabet() -> tuple[np.ndarray, np.ndarray]:
    """The table of characters, and the rows that its `SEVERAL` entries point to.

    Entries are stored XOR their own code point, which makes the table compress to very little.
    """
    table = np.zeros(TABLE_SIZE, np.uint32)
    folds: list[list[int]] = []
    for code in range(TABLE_SIZE):
        entries = _entries(chr(code))
        if len(entries) > 1:
            folds.append(entries + [0] * (LONGEST_FOLD - len(entries)))
            entries = [SEVERAL << KIND_SHIFT | len(folds) - 1]
        table[code] = entries[0] ^ code
    return table, np.array(folds, np.uint32)


def _entries(character: str) -> list[int]:
    if character in "&\\\u200d":
        return [ESCAPE << KIND_SHIFT | ord(character)]
    if _kind(character) == IGNORED:
        return [IGNORED << KIND_SHIFT | ord(character)]
    plain = _plain_form(character)
    capital = CAPITAL if plain[0].isupper() else 0
    folded = plain.casefold()
    if len(folded) > LONGEST_FOLD or _within(ord(character), _HANGUL):
        folded = character
    entries = [_kind(part) << KIND_SHIFT | ord(part) for part in folded]
    entries[0] |= capital
    return entries


def _plain_form(character: str) -> str:
    if character in _LOOK_ALIKES:
        return _LOOK_ALIKES[character]
    if styled := _STYLED_LETTER.fullmatch(unicodedata.name(character, "")):
        return styled[1].lower()
    # Decomposing makes "é" the same whether it was typed as one character or two.
    return unicodedata.normalize("NFKD", character)


def _kind(character: str) -> int:
    code, category = ord(character), unicodedata.category(character)
    if _within(code, _IGNORED_RANGES) or (category == "Cf" and character != "\u200b"):
        return IGNORED
    if _within(code, _EMOJI_RANGES) or (category == "So" and character != "\ufffd"):
        return EMOJI
    if category[0] == "L":
        return IDEOGRAPH if _within(code, _UNSPACED_RANGES) else LETTER
    if category[0] in "PS" and character != "\ufffd":
        return PUNCTUATION
    return {"M": MARK, "N": DIGIT}.get(category[0], SPACE)


def _within(code: int, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= code <= last for first, last in ranges)
