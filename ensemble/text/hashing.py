"""Keys for words and features, and a table to look them up in.

A key has 32 bits: 30 of hash, and the lowest two for the kind of feature. Saved models hold keys,
so nothing here may change without a new tokeniser version.
"""

from collections.abc import Sequence

import numpy as np

from ensemble.kernel import kernel, prefetch

WORD, PAIR, LEXICON = 0, 1, 2
KIND_MASK = 3

SEED = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x100000001B3)
_PRIME_INVERSE = np.uint64(pow(int(_PRIME), -1, 2**64))
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LETTER_MASK = 0x1FFFFF
_EMPTY = -1


@kernel
def extend(state: np.uint64, value: int) -> np.uint64:
    """One step of FNV-1a."""
    return (state ^ np.uint64(value)) * _PRIME


@kernel
def retract(state: np.uint64, value: int) -> np.uint64:
    """The state as it was before `extend` took this value."""
    return state * _PRIME_INVERSE ^ np.uint64(value)


@kernel
def finish(state: np.uint64) -> int:
    """The key of a hash state, with the kind bits clear."""
    mixed = (state ^ (state >> np.uint64(29))) * _MIXER
    return np.int64(mixed >> np.uint64(34)) << 2  # type: ignore[return-value]


@kernel
def span_key(characters: np.ndarray, start: int, end: int) -> int:
    """The key of `characters[start:end]`, whatever flags lie above the code points."""
    state = SEED
    for position in range(start, end):
        state = extend(state, characters[position] & _LETTER_MASK)
    return finish(state)


@kernel
def combined_key(first: int, second: int) -> int:
    """The key of an ordered pair of keys or small numbers."""
    return finish((np.uint64(first) << np.uint64(32) | np.uint64(second)) * _MIXER)


def key_of(word: str) -> int:
    """`span_key` of a normalised word, in plain Python so that constants need no compiler."""
    state = int(SEED)
    for character in word:
        state = (state ^ ord(character)) * int(_PRIME) % 2**64
    return (state ^ state >> 29) * int(_MIXER) % 2**64 >> 34 << 2


def keys_of(words: Sequence[str]) -> np.ndarray:
    """`key_of` each word, a letter of all of them at a time."""
    codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), "<u4")
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    starts, rows = np.cumsum(lengths) - lengths, np.arange(len(words))
    states = np.full(len(words), SEED)
    for position in range(lengths.max(initial=0)):
        rows = rows[lengths[rows] > position]
        states[rows] = (states[rows] ^ codes[starts[rows] + position]) * _PRIME
    return ((states ^ states >> 29) * _MIXER >> 34 << 2).astype(np.uint32)


def build_index(keys: np.ndarray) -> np.ndarray:
    """An open-addressed table from each key to its position, for `find`."""
    # The table is at most a quarter full, so most searches end at their first slot.
    slots = np.full(1 << (4 * len(keys)).bit_length(), _EMPTY, np.int64)
    _fill_index(slots, keys.astype(np.uint32))  # A copy, so that one compiled form serves all.
    return slots


@kernel
def _fill_index(slots: np.ndarray, keys: np.ndarray) -> None:
    mask = len(slots) - 1
    for position in range(len(keys)):
        key = np.int64(keys[position])
        slot = (key >> 2) & mask
        while slots[slot] != _EMPTY:
            slot = (slot + 1) & mask
        slots[slot] = key << 31 | position


@kernel
def find(slots: np.ndarray, key: int) -> int:
    """The position of a key, or -1."""
    mask = len(slots) - 1
    slot = (key >> 2) & mask
    # One test stops at the key (zero) or at an empty slot (negative). With a branch for each, the
    # processor would often guess wrongly.
    while (slots[np.uint64(slot)] >> 31) ^ key > 0:
        slot = (slot + 1) & mask
    entry = slots[np.uint64(slot)]
    return entry & 0x7FFFFFFF | entry >> 63


@kernel
def expect(slots: np.ndarray, key: int) -> None:
    """Start loading the slot that `find` will look at first."""
    prefetch(slots, (key >> 2) & (len(slots) - 1))
