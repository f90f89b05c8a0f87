"""What parsing can give, and checked posts from unchecked values. Every format builds on this."""

from typing import Any, Literal, get_args

import msgspec

from ensemble.errors import InputError
from stream.inputs.languages import NO_LANGUAGE
from stream.inputs.limits import MAX_EXTRA_BYTES, MAX_FIELD_CHARACTERS, MAX_TEXT_CHARACTERS
from stream.inputs.times import utc_time
from stream.messages import Delete, Post

Document = dict[str, Any]

# Past this a float no longer holds every digit of a whole number.
_LARGEST_EXACT_FLOAT = 10**15
MAX_COUNT = _LARGEST_EXACT_FLOAT - 1

SkipReason = Literal["notice", "empty_text", "tombstone"]
RejectReason = Literal[
    "undecodable",
    "textless",
    "oversize",
    "too_deep",
    "invalid",
    "bad_label",
    "unknown_schema",
    "no_model",
]

SKIP_REASONS: tuple[str, ...] = get_args(SkipReason)
REJECT_REASONS: tuple[str, ...] = get_args(RejectReason)


class Skip(msgspec.Struct, frozen=True, gc=False):
    """A valid record with nothing to score."""

    reason: SkipReason


class RejectedRecord(InputError):
    """A record that cannot be used. The message never quotes the post's text."""

    def __init__(self, reason: RejectReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


Parsed = Post | Delete | Skip
Outcome = Parsed | list[Parsed] | RejectedRecord
"""What one record of a batch holds."""

NOTICE = Skip("notice")
EMPTY_TEXT = Skip("empty_text")
TOMBSTONE = Skip("tombstone")


def make_post(
    id: object,
    text: object,
    created_at: object = None,
    lang: object = None,
    author: object = None,
    url: object = None,
    source: object = None,
    mode: object = None,
    followers: object = None,
    likes: object = None,
    reposts: object = None,
    replies: object = None,
    extra: object = None,
) -> Post | Skip:
    """A post, whose id is empty if it has none. A malformed detail is not worth losing it over."""
    if not isinstance(text, str):
        raise RejectedRecord("textless", "no text: the field is missing, null or not a string")
    if not checked_text(text) or text.isspace():
        return EMPTY_TEXT
    language = _detail(lang)
    return Post(
        exact_id(id),
        text,
        utc_time(created_at),
        None if language in NO_LANGUAGE else language,
        _detail(author),
        _detail(url),
        _detail(source),
        "replay" if mode == "replay" else "live",
        count_of(followers),
        count_of(likes),
        count_of(reposts),
        count_of(replies),
        extra_of(extra),
    )


def checked_text(text: str) -> str:
    """The text, unless it is over the limit."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise RejectedRecord(
            "oversize",
            f"a text of {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}",
        )
    return text


def make_delete(id: object) -> Delete:
    """The deletion of the post with this id."""
    if known := exact_id(id):
        return Delete(known)
    raise RejectedRecord("invalid", "a delete without an id")


def exact_id(value: object) -> str:
    """An id as a string with all its digits. Empty if there is none, or a float rounded it."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}" if abs(value) < _LARGEST_EXACT_FLOAT else ""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise RejectedRecord("invalid", "an id that is neither a string nor a number")
    spelled = str(value)
    if len(spelled) > MAX_FIELD_CHARACTERS:
        raise RejectedRecord(
            "oversize", f"an id longer than the limit of {MAX_FIELD_CHARACTERS:,} characters"
        )
    return spelled


def dig(value: Any, *keys: str) -> Any:
    """`value[a][b]...`, or None where the path ends early."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def objects(value: object) -> list[Document]:
    """The JSON objects in what ought to be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def count_of(value: object) -> int | None:
    """Archives write counts as strings, and data frames as floats."""
    if value is None:
        return None
    if isinstance(value, str) and value.isascii() and value.isdigit():
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and 0 <= value <= MAX_COUNT else None


def extra_of(value: object) -> Document | None:
    """A post's `extra`: None unless it is an object that has fields and is within the limit."""
    if not isinstance(value, dict) or len(msgspec.json.encode(value)) > MAX_EXTRA_BYTES:
        return None
    return value or None


def _detail(value: object) -> str | None:
    if type(value) is int:
        value = str(value)
    return value if isinstance(value, str) and 0 < len(value) <= MAX_FIELD_CHARACTERS else None
