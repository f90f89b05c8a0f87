"""Telling a company's JSON from our own and the networks', where no header says which it is."""

from collections.abc import Callable
from functools import lru_cache

from stream.inputs.mapped.mapping import FieldMapping
from stream.inputs.mapped.paths import Decoded
from stream.inputs.payloads import Parsed, RejectedRecord, parse_record
from stream.inputs.payloads.records import decode_record, parse_native
from stream.messages import Post
from stream.settings.records import FieldPath, FieldSettings

_POST_FIELDS = frozenset(Post.__struct_fields__)


def parse_sent(value: bytes, fields: FieldSettings, fallback_id: Callable[[], str]) -> list[Parsed]:
    """Like `parse_record`, for JSON with no key or headers, in our own form or the company's."""
    if not fields.is_set or is_own_form(document := decode_record(value)):
        return parse_record(value, fallback_id)
    mapping = _mapping(fields.model_dump_json())
    (outcome,) = mapping.read(Decoded([document], [None], [None]), lambda _: fallback_id())
    if not isinstance(outcome, RejectedRecord):
        return outcome if isinstance(outcome, list) else [outcome]
    if is_foreign(document):
        raise outcome
    return parse_record(value, fallback_id)


def for_values(fields: FieldSettings) -> FieldSettings:
    """For what did not come from Kafka, whose key and headers are missing rather than null."""
    keep = [path for path in fields.keep if FieldPath.parse(path).part == "value"]
    return fields.model_copy(update={"keep": keep})


def is_own_form(document: object) -> bool:
    """Whether it is a post or a delete of ours, with an id and with no other field."""
    if not isinstance(document, dict) or "id" not in document:
        return False
    is_post = "text" in document and document.keys() <= _POST_FIELDS
    return is_post or document.keys() == {"id", "deleted"}


def is_foreign(document: object) -> bool:
    """Whether it has fields that a post of ours lacks, and is no network's payload or delete."""
    if not isinstance(document, dict) or document.keys() <= _POST_FIELDS:
        return False
    try:
        return parse_native(document) is None
    except RejectedRecord:
        return True


@lru_cache(maxsize=4)
def _mapping(fields: str) -> FieldMapping:
    return FieldMapping(for_values(FieldSettings.model_validate_json(fields)))
