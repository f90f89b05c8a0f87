"""Raw code points to plain, lower-case characters that carry their kind."""

from html.entities import name2codepoint

import numpy as np

from ensemble.kernel import kernel
from ensemble.text.alphabet import (
    CODE_MASK,
    EMOJI,
    ESCAPE,
    IDEOGRAPH,
    IGNORED,
    KIND_SHIFT,
    LONGEST_FOLD,
    PUNCTUATION,
    SEVERAL,
    TABLE_SIZE,
)
from ensemble.text.hashing import key_of, span_key

PADDING = 4
"""Blanks before and after each text, so that the tokeniser can look around without bounds."""

_AMPERSAND, _BACKSLASH, _HASH, _SEMICOLON, _NEWLINE = map(ord, "&\\#;\n")
_JOINER = 0x200D
_LONGEST_ENTITY = 10
# The names of HTML 4, a closed list, and the one that XML adds.
_ENTITIES = sorted((key_of(name), code) for name, code in (name2codepoint | {"apos": 39}).items())
_ENTITY_KEYS, _ENTITY_CODES = np.array(_ENTITIES).T.copy()


@kernel
def normalise(
    raw: np.ndarray,
    lengths: np.ndarray,
    table: np.ndarray,
    folds: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Write each text of `raw` to `out`, after `PADDING` blanks, and where it ends to `ends`."""
    position = written = 0
    for text in range(len(lengths)):
        end = position + lengths[text]
        written = _pad(out, written)
        joined_at = -1
        while position < end:
            code = np.int64(raw[np.uint64(position)])
            position += 1
            entry = _entry(table, code)
            if entry < IGNORED << KIND_SHIFT and written != joined_at:
                out[np.uint64(written)] = entry
                written += 1
                continue
            if entry >> KIND_SHIFT == ESCAPE:
                code, position = _unescape(raw, position, end, code)
                entry = _entry(table, code)
            kind = entry >> KIND_SHIFT
            if code == _JOINER:
                if out[written - 1] >> KIND_SHIFT == EMOJI:
                    joined_at = written
            elif kind == EMOJI and written == joined_at:
                joined_at = -1  # the first emoji of a joined sequence stands for all of it
            elif kind == SEVERAL:
                for part in range(LONGEST_FOLD):
                    if folds[entry & CODE_MASK, part]:
                        out[written] = folds[entry & CODE_MASK, part]
                        written += 1
            elif kind != IGNORED:
                out[written] = PUNCTUATION << KIND_SHIFT | code if kind == ESCAPE else entry
                written += 1
        ends[text] = written
    _pad(out, written)


@kernel
def _pad(out: np.ndarray, written: int) -> int:
    for blank in range(PADDING):
        out[written + blank] = 0
    return written + PADDING


@kernel
def _entry(table: np.ndarray, code: int) -> int:
    if code < TABLE_SIZE:
        return np.int64(table[np.uint64(code)]) ^ code  # type: ignore[return-value]
    return IDEOGRAPH << KIND_SHIFT | code if code < 0x40000 else IGNORED << KIND_SHIFT


@kernel
def _unescape(raw: np.ndarray, position: int, end: int, code: int) -> tuple[int, int]:
    """The character that an escape stands for, and where the escape ends."""
    if code == _BACKSLASH:
        code, position = _backslash_escape(raw, position, end)
        if 0xD800 <= code < 0xDC00 and position < end and raw[position] == _BACKSLASH:
            low, after = _backslash_escape(raw, position + 1, end)
            if 0xDC00 <= low < 0xE000:
                return 0x10000 + (code - 0xD800 << 10) + low - 0xDC00, after
    # Exports often escape twice, as in "&amp;lt;".
    while code == _AMPERSAND:
        code, after = _entity(raw, position, end)
        if after == position:
            break
        position = after
    return code, position


@kernel
def _backslash_escape(raw: np.ndarray, position: int, end: int) -> tuple[int, int]:
    letter = raw[position] if position < end else 0
    if letter == ord("n"):
        return _NEWLINE, position + 1
    after = position + (5 if letter == ord("u") else 9)
    if letter | 32 == ord("u") and after <= end:
        code = _number(raw, position + 1, after, 16)
        if code > 0:
            return code, after
    return _BACKSLASH, position


@kernel
def _entity(raw: np.ndarray, position: int, end: int) -> tuple[int, int]:
    close = position
    while close < min(end, position + _LONGEST_ENTITY) and raw[close] != _SEMICOLON:
        close += 1
    if close == end or raw[close] != _SEMICOLON:
        return _AMPERSAND, position
    code = 0
    if raw[position] != _HASH:
        key = span_key(raw, position, close)
        for known in range(len(_ENTITY_KEYS)):
            if _ENTITY_KEYS[known] == key:
                code = _ENTITY_CODES[known]
    elif raw[position + 1] | 32 == ord("x"):
        code = _number(raw, position + 2, close, 16)
    else:
        code = _number(raw, position + 1, close, 10)
    return (code, close + 1) if code > 0 else (_AMPERSAND, position)


@kernel
def _number(raw: np.ndarray, start: int, end: int, base: int) -> int:
    """The code point that the digits spell, or 0."""
    value = 0
    for position in range(start, end):
        code = int(raw[position])
        if ord("0") <= code <= ord("9"):
            value = value * base + code - ord("0")
        elif base == 16 and ord("a") <= code | 32 <= ord("f"):
            value = value * base + (code | 32) - ord("a") + 10
        else:
            return 0
    return value if value <= 0x10FFFF else 0
