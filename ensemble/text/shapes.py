"""Links, mentions and emoticons, recognised by their shape in normalised text.

Each text lies between blanks (`normalise.PADDING`), so a scan always stops and may look ahead.
"""

import numpy as np

from ensemble.kernel import kernel
from ensemble.text.alphabet import CODE_MASK, DIGIT, KIND_SHIFT, LETTER, PUNCTUATION, SPACE
from ensemble.text.hashing import key_of

_SMILE, _FROWN, _GRIN, _WINK, _TONGUE, _SKEPTIC, _HEART, _BROKEN_HEART = map(
    key_of, (":)", ":(", ":d", ";)", ":p", ":/", "<3", "</3")
)
_LONGEST_HOST = 64


@kernel
def code_at(text: np.ndarray, position: int) -> int:
    """The code point at a position."""
    return np.int64(text[np.uint64(position)]) & CODE_MASK  # type: ignore[return-value]


@kernel
def kind_at(text: np.ndarray, position: int) -> int:
    """The kind of character at a position."""
    return np.int64(text[np.uint64(position)]) >> KIND_SHIFT  # type: ignore[return-value]


@kernel
def in_word(text: np.ndarray, position: int) -> bool:
    """Whether a letter, digit or accent is at a position."""
    return text[np.uint64(position)] >= LETTER << KIND_SHIFT


@kernel
def name_end(text: np.ndarray, position: int) -> int:
    """The end of a run of letters, digits and underscores."""
    while in_word(text, position) or code_at(text, position) == ord("_"):
        position += 1
    return position


@kernel
def mention_end(text: np.ndarray, position: int) -> int:
    """The end of the handle after an "@", with its server on Mastodon or domain on Bluesky."""
    position = end = name_end(text, position)
    parts, has_server = 1, False
    while in_word(text, position + 1) and position - end < _LONGEST_HOST:
        joint = code_at(text, position)
        if joint != ord(".") and joint != ord("-") and joint != ord("@"):
            break
        has_server |= joint == ord("@")
        parts += joint == ord(".")
        position = name_end(text, position + 1)
        # "@acme.Never again" is a missing space; a domain has more parts or a usual ending.
        if parts > 2 or (parts == 2 and (has_server or _ends_like_a_host(text, position))):
            end = position
    return end


@kernel
def _ends_like_a_host(text: np.ndarray, end: int) -> bool:
    return code_at(text, end - 4) == ord(".") and (
        _spells(text, end - 3, ord("c"), ord("o"), ord("m"))
        or _spells(text, end - 3, ord("o"), ord("r"), ord("g"))
        or _spells(text, end - 3, ord("n"), ord("e"), ord("t"))
    )


@kernel
def _spells(text: np.ndarray, position: int, first: int, second: int, third: int) -> bool:
    return (
        code_at(text, position) == first
        and code_at(text, position + 1) == second
        and code_at(text, position + 2) == third
    )


@kernel
def link_span(text: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """The link that the word `text[start:end]` begins or runs into; an empty span if none."""
    if _spells(text, end, ord(":"), ord("/"), ord("/")):
        for scheme in range(max(start, end - 5), end - 3):
            if _spells(text, scheme, ord("h"), ord("t"), ord("t")):
                return scheme, _link_end(text, end)
        return start, _link_end(text, end)
    if code_at(text, end) != ord(".") or kind_at(text, end + 1) != LETTER:
        return end, end
    if end - start == 3 and _spells(text, start, ord("w"), ord("w"), ord("w")):
        return start, _link_end(text, end)
    position = last_dot = end
    while code_at(text, position) == ord(".") and in_word(text, position + 1):
        last_dot = position
        position = name_end(text, position + 1)
        if position - start > _LONGEST_HOST:
            return end, end
    has_path = code_at(text, position) == ord("/") and 2 < position - last_dot <= 4
    if has_path or _ends_like_a_host(text, position):
        return start, _link_end(text, position) if has_path else position
    return end, end


@kernel
def _link_end(text: np.ndarray, position: int) -> int:
    while in_word(text, position) or kind_at(text, position) == PUNCTUATION:
        position += 1
    return position


@kernel
def emoticon(text: np.ndarray, start: int) -> tuple[int, int]:
    """The key of the usual spelling of the emoticon at `start`, and its end; or 0 and `start`."""
    first, second = code_at(text, start), code_at(text, start + 1)
    if first == ord(":") or first == ord(";") or first == ord("="):
        return _face(text, start)
    if first == ord("<"):
        end = start + (2 if second == ord("/") else 1)
        if code_at(text, end) == ord("3"):
            end = _run_end(text, end)
            if kind_at(text, end) != DIGIT:
                return _BROKEN_HEART if second == ord("/") else _HEART, end
    elif first == ord("(") or first == ord(")"):
        stands_alone = kind_at(text, start - 1) == SPACE and not in_word(text, start + 2)
        if second == ord(":") and stands_alone:
            return _SMILE if first == ord("(") else _FROWN, start + 2
    elif second == ord("_") or second == ord("."):
        end = _run_end(text, start + 1)
        if code_at(text, end) == first and (first == ord("^") or first == ord("-")):
            return _SMILE if first == ord("^") else _SKEPTIC, end + 1
    elif first == second == ord("^"):
        return _SMILE, start + 2
    return 0, start


@kernel
def _face(text: np.ndarray, eyes: int) -> tuple[int, int]:
    position = eyes + 1
    position += code_at(text, position) == ord("'")
    position += code_at(text, position) == ord("-")
    mouth = code_at(text, position)
    if mouth == ord(")") or mouth == ord("]"):
        return _WINK if code_at(text, eyes) == ord(";") else _SMILE, _run_end(text, position)
    if mouth == ord("(") or mouth == ord("["):
        key = _FROWN
    elif mouth == ord("d"):
        key = _GRIN
    elif mouth == ord("p"):
        key = _TONGUE
    elif mouth == ord("/") or mouth == ord("\\") or mouth == ord("|"):
        key = _SKEPTIC
    else:
        return 0, eyes
    end = _run_end(text, position)
    return (0, eyes) if in_word(text, end) else (key, end)


@kernel
def _run_end(text: np.ndarray, position: int) -> int:
    code = code_at(text, position)
    while code_at(text, position) == code:
        position += 1
    return position
