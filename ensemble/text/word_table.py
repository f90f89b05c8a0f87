"""The table of known words: how common each is, its valence, its word piece and its rewriting."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from ensemble.text import idiom
from ensemble.text.hashing import key_of, keys_of

KEY, RANK, PIECE, VALENCE, ROLE, FIRST_REWRITE, SECOND_REWRITE = range(7)
COLUMNS = 7

PLAIN, NEGATOR, BOUNDARY = range(3)
"""Roles: a negator opens a negation's scope, and a boundary closes it."""

VALENCE_UNIT = 10
"""Valences are stored in tenths, from -40 to 40."""

CONTINUATION = ord("#")
"""Starts the spelling of a piece that continues a word."""

_RARE = 20_000


def piece_keys(pieces: Sequence[str]) -> np.ndarray:
    """The keys of word pieces spelt as BERT spells them, with "##" before a continuation."""
    return keys_of([piece.replace("##", "#", 1) for piece in pieces])


def build_word_table(lexicon: Mapping[str, float], pieces: Sequence[str]) -> np.ndarray:
    """A row of `COLUMNS` numbers for each known word. `pieces` run from common to rare."""
    rows: list[list[int]] = []
    positions: dict[int, int] = {}

    def position(word: str) -> int:
        return position_of_key(key_of(word))

    def position_of_key(key: int) -> int:
        if key not in positions:
            positions[key] = len(rows)
            rows.append([key, _RARE, -1, 0, PLAIN, -1, -1])
        return positions[key]

    for number, (piece, key) in enumerate(zip(pieces, keys_of(pieces).tolist(), strict=True)):
        if not piece.startswith("##"):
            row = rows[position_of_key(key)]
            row[RANK], row[PIECE] = number, number
    words = [unicodedata.normalize("NFKD", word.casefold()) for word in lexicon]
    for key, valence in zip(keys_of(words).tolist(), lexicon.values(), strict=True):
        row = rows[position_of_key(key)]
        row[VALENCE] = round(max(-4, min(4, valence)) * VALENCE_UNIT)
    for word in idiom.NEGATORS:
        rows[position(word)][ROLE] = NEGATOR
    for emoticon, word in idiom.EMOTICON_MEANINGS.items():
        rows[position(emoticon)][PIECE] = rows[position(word)][PIECE]
    for word in (*idiom.BOUNDARIES, *idiom.EMOTICON_MEANINGS, *idiom.EMOJI_MEANINGS):
        rows[position(word)][ROLE] = BOUNDARY
    rewrites = {emoji: f"{emoji} {word}" for emoji, word in idiom.EMOJI_MEANINGS.items()}
    for word, rewritten in (idiom.REWRITES | rewrites).items():
        targets = [position(target) for target in rewritten.split()]
        rows[position(word)][FIRST_REWRITE : FIRST_REWRITE + len(targets)] = targets
    return np.array(rows, np.int64)
