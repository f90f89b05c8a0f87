"""Texts to features: the one path that training and scoring both take."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import msgspec
import numpy as np

from ensemble.arrays import require, require_array
from ensemble.text import alphabet, features, word_table
from ensemble.text.hashing import build_index
from ensemble.text.normalise import PADDING, normalise
from ensemble.text.packed import PackedTexts, Ragged, as_text_list, in_chunks
from ensemble.text.spelling import LONGEST_WORD
from ensemble.text.tokenise import rewrite, tokenise

TOKENISER_VERSION = 1

# Large enough to spread the cost of calling the kernels, and small enough to bound the memory.
_CHUNK_CHARACTERS = 1 << 18


class TextSettings(msgspec.Struct, kw_only=True):
    """All that turns text into features. It is saved in the model file."""

    tokeniser: int
    hashing: str
    characters: np.ndarray
    folds: np.ndarray
    words: np.ndarray
    piece_keys: np.ndarray
    negation_scope: int
    pairs: bool

    @classmethod
    def build(
        cls,
        lexicon: Mapping[str, float],
        pieces: Sequence[str],
        negation_scope: int,
        pairs: bool,
        built_alphabet: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Self:
        """Settings for a new model. A negator marks the next `negation_scope` tokens."""
        characters, folds = built_alphabet or alphabet.build_alphabet()
        words = word_table.build_word_table(lexicon, pieces)
        # Those of a model file are read-only, and numba would compile again for the other kind.
        for table in (characters, folds, words):
            table.flags.writeable = False
        return cls(
            tokeniser=TOKENISER_VERSION,
            hashing="fnv1a-30",
            characters=characters,
            folds=folds,
            words=words,
            piece_keys=word_table.piece_keys(pieces),
            negation_scope=negation_scope,
            pairs=pairs,
        )

    def __post_init__(self) -> None:
        # The kernels do not check bounds, so whatever they use as an index is checked here.
        require(self.tokeniser == TOKENISER_VERSION, f"tokeniser version {self.tokeniser} is new")
        require(0 <= self.negation_scope < 2**31, "the negation scope is out of range")
        require_array(self.characters, np.uint32, (alphabet.TABLE_SIZE,))
        require_array(self.folds, np.uint32, (None, alphabet.LONGEST_FOLD))
        require_array(self.words, np.int64, (None, word_table.COLUMNS))
        require_array(self.piece_keys, np.uint32, (None,))
        entries = self.characters ^ np.arange(alphabet.TABLE_SIZE, dtype=np.uint32)
        several = entries[entries >> alphabet.KIND_SHIFT == alphabet.SEVERAL] & alphabet.CODE_MASK
        require((several < len(self.folds)).all(), "a character folds to nothing")
        require(
            (self.words[:, word_table.PIECE] < len(self.piece_keys)).all(), "a piece is missing"
        )
        rewrites = self.words[:, word_table.FIRST_REWRITE :]
        require((rewrites < len(self.words)).all(), "a word is rewritten to nothing")


@dataclass(frozen=True)
class Analysis:
    """The features of some texts.

    Attributes:
        features: feature keys with repeats. A text's first `token_counts` keys are its tokens.
        pieces: twice each word piece's number, plus one where it is negated.
        source: what was analysed.
    """

    features: Ragged
    token_counts: np.ndarray
    pieces: Ragged
    source: Sequence[str]

    def __len__(self) -> int:
        return len(self.token_counts)

    @property
    def texts(self) -> list[str]:
        """The texts themselves, for members that read them in their own way."""
        return as_text_list(self.source)

    @property
    def tokens(self) -> Ragged:
        """The keys of each text's tokens, in order."""
        return self.features.spans(self.features.starts[:-1], self.token_counts)

    def take(self, rows: np.ndarray) -> "Analysis":
        """The analysis of the given texts."""
        texts = [self.source[row] for row in rows.tolist()]
        return Analysis(
            self.features.take(rows), self.token_counts[rows], self.pieces.take(rows), texts
        )


class Analyser:
    """Applies text settings. One instance may serve several threads."""

    def __init__(self, settings: TextSettings) -> None:
        self.settings = settings
        self._word_index = build_index(settings.words[:, word_table.KEY])
        self._piece_index = build_index(settings.piece_keys)

    def analyse(self, texts: Iterable[str]) -> Analysis:
        """The features of all the texts at once."""
        parts = list(self.chunks(texts))
        return Analysis(
            Ragged.concatenate([part.features for part in parts]),
            np.concatenate([part.token_counts for part in parts]),
            Ragged.concatenate([part.pieces for part in parts]),
            [text for part in parts for text in part.source],
        )

    def chunks(self, texts: Iterable[str]) -> Iterator[Analysis]:
        """The features of the texts, a bounded run of them at a time. Yields at least once."""
        return map(self._analyse_chunk, in_chunks(texts, _CHUNK_CHARACTERS, PADDING))

    def _analyse_chunk(self, texts: PackedTexts) -> Analysis:
        settings, count, raw = self.settings, len(texts), texts.codes
        text = np.empty(alphabet.LONGEST_FOLD * len(raw) + PADDING * (count + 1), np.uint32)
        ends = np.empty(count, np.int64)
        normalise(raw, texts.lengths, settings.characters, settings.folds, text, ends)

        size = int(ends[-1]) if count else 0
        found = np.empty((size, 4), np.int64)
        token_starts, feature_starts, piece_starts = np.empty((3, count + 1), np.int64)
        scratch = np.empty(LONGEST_WORD + 1), np.empty(LONGEST_WORD, np.int64)
        tokenise(text, ends, self._word_index, settings.words, *scratch, found, token_starts)
        tokens = np.empty((2 * token_starts[-1], 4), np.int64)
        rewrite(found, token_starts, self._word_index, settings.words, tokens)

        token_count = int(token_starts[-1])
        negated = np.empty(token_count, np.bool_)
        room = features.FEATURES_PER_TOKEN * token_count + features.FEATURES_PER_TEXT * count
        keys = np.empty(room, np.uint32)
        features.extract_features(
            tokens,
            token_starts,
            settings.words,
            settings.negation_scope,
            settings.pairs,
            negated,
            keys,
            feature_starts,
        )
        pieces = np.empty(size + token_count, np.int32)
        features.extract_pieces(
            text,
            tokens,
            token_starts,
            negated,
            settings.words,
            self._piece_index,
            pieces,
            piece_starts,
        )
        return Analysis(
            Ragged(keys[: feature_starts[-1]], feature_starts),
            token_starts[1:] - token_starts[:-1],
            Ragged(pieces[: piece_starts[-1]], piece_starts),
            texts,
        )


def fingerprints(analysis: Analysis) -> np.ndarray:
    """A 64-bit hash of each text's tokens, to recognise copies of a text without keeping it.

    Texts that differ only in case, links or handles look the same to a model, so they are copies.
    """
    digests = [blake2b(row.tobytes(), digest_size=8).digest() for row in analysis.tokens.rows()]
    return np.frombuffer(b"".join(digests), "<u8")
