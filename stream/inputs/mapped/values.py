"""A post's fields from what a record holds, a column at a time.

Each field has a rule for one value, and a shortcut for a column in which all values are usual.
A test holds the two equal.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from stream.inputs.languages import NO_LANGUAGE, join_languages
from stream.inputs.limits import MAX_FIELD_CHARACTERS, MAX_NESTING, MAX_TEXT_CHARACTERS
from stream.inputs.payloads import RejectedRecord
from stream.inputs.payloads.decoding import check_nesting, too_deep
from stream.inputs.payloads.fields import MAX_COUNT, checked_text, count_of, exact_id
from stream.inputs.payloads.records import are_utc_times
from stream.inputs.times import utc_time

Column = list[Any]

_Text = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_TEXT_CHARACTERS)]
_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_FIELD_CHARACTERS)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]
_Time = Annotated[str, msgspec.Meta(max_length=64)]
_Long = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_Finite = Annotated[float, msgspec.Meta(ge=-1e308, le=1e308)]
_encode = msgspec.json.Encoder(enc_hook=str).encode
_KINDS = {dict: "an object", list: "a list", bool: "true or false", int: "a number"}
_KINDS |= {float: "a number", str: "text", bytes: "bytes"}


class Rule(NamedTuple):
    """`one` raises `RejectedRecord`. `usual` gives None for a column that needs `one`."""

    one: Callable[[Any], Any]
    usual: Callable[[Column], Column | None] = lambda column: None


def encode_json(value: object) -> bytes:
    """What came as JSON or Avro, as JSON. Raises `RejectedRecord` if it is nested too deep."""
    try:
        encoded = _encode(value)
    except RecursionError:
        raise too_deep() from None
    if len(encoded) > 2 * MAX_NESTING:
        check_nesting(encoded.decode())
    return encoded


def kind_of(value: object) -> str:
    """For messages, which never quote a record."""
    return _KINDS.get(type(value), f"a {type(value).__name__.lower()}")


def are_small_and_plain(column: Column, room: int) -> bool:
    """Whether each value that is set is JSON as it stands, and takes less than `room` bytes."""
    # JSON spends at most six bytes on a character, and 24 on a number.
    text = Annotated[str, msgspec.Meta(max_length=max(0, room - 8) // 6)]
    shape = text | _Long | _Finite | bool | None
    return room > 32 and (
        _all_are(shape, column)
        or _all_are(shape, [value for value in column if value is not msgspec.UNSET])
    )


def _all_are(shape: Any, column: Column) -> bool:
    try:
        msgspec.convert(column, list[shape])
    except msgspec.ValidationError:
        return False
    return True


def _plain(value: object) -> object:
    """Avro's times, decimals, UUIDs and bytes as JSON would spell them."""
    return value if isinstance(value, dict | list) else msgspec.to_builtins(value, enc_hook=str)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        found = "missing or null" if value is None else f"{kind_of(value)}, not text"
        raise RejectedRecord("textless", found)
    return checked_text(value)


def _id(value: object) -> str | None:
    if value is None or value == "":
        return None
    if id := exact_id(_plain(value)):
        return id
    raise RejectedRecord("invalid", "a floating-point number, too large to have kept its digits")


def _usual_ids(column: Column) -> Column | None:
    if column and _all_are(_Long, column):
        return _encode(column)[1:-1].decode().split(",")  # Three times as fast as `str`.
    return column if _all_are(_Name, column) else None


def _time(value: object) -> str | None:
    # Zero is what a schema's default leaves in a time that was never set.
    if value is None or value == "" or (type(value) is int and value == 0):
        return None
    if time := utc_time(_plain(value)):
        return time
    raise RejectedRecord("invalid", f"{kind_of(value)} that is neither a date nor an epoch time")


def _usual_times(column: Column) -> Column | None:
    if _all_are(_Long | _Finite, column):
        return _epoch_times(np.array(column, float))
    if set(map(type, column)) == {datetime}:
        column = msgspec.to_builtins(column)
    return column if _all_are(_Time, column) and are_utc_times(column) else None


def _epoch_times(numbers: np.ndarray) -> Column | None:
    for per_second in (1, 10**3, 10**6):
        least, most = 10**8 * per_second, 9 * 10**9 * per_second  # 1973 to 2255
        if least <= numbers.min() and numbers.max() < most:
            micros = np.rint(numbers * (10**6 / per_second)).astype(np.int64)
            return [time + "Z" for time in msgspec.to_builtins(micros.view("M8[us]").tolist())]
    return None


def _name(value: object) -> str | None:
    if value is None or value == "":
        return None
    plain = _plain(value)
    if not isinstance(plain, str) and type(plain) is not int:
        raise RejectedRecord("invalid", f"{kind_of(value)}, not text")
    if len(name := str(plain)) > MAX_FIELD_CHARACTERS:
        limit = f"{MAX_FIELD_CHARACTERS:,}"
        raise RejectedRecord("oversize", f"longer than the limit of {limit} characters")
    return name


def _language(value: object) -> str | None:
    lang = _name(join_languages(value) if isinstance(value, list) else value)
    return None if lang in NO_LANGUAGE else lang


def _usual_languages(column: Column) -> Column | None:
    return column if _all_are(_Name | None, column) and NO_LANGUAGE.isdisjoint(column) else None


def _kept_if(shape: Any) -> Callable[[Column], Column | None]:
    return lambda column: column if _all_are(shape, column) else None


RULES = {
    "id": Rule(_id, _usual_ids),
    "text": Rule(_text, _kept_if(_Text)),
    "created_at": Rule(_time, _usual_times),
    "lang": Rule(_language, _usual_languages),
    **dict.fromkeys(("author", "url", "source"), Rule(_name, _kept_if(_Name | None))),
    "mode": Rule(lambda value: "replay" if value == "replay" else None),
    **dict.fromkeys(
        ("followers", "likes", "reposts", "replies"), Rule(count_of, _kept_if(_Count | None))
    ),
    # Debezium writes its `__deleted` as a string.
    "deleted": Rule(lambda value: value is True or value == "true"),
}
"""In the order of a post's fields."""
