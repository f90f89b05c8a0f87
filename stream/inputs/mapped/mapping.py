"""Posts from decoded records, by the paths in `[scorer.fields]`."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import UNSET

from stream.inputs.limits import MAX_EXTRA_BYTES
from stream.inputs.mapped.outlines import outline
from stream.inputs.mapped.paths import Decoded
from stream.inputs.mapped.values import RULES, Column, are_small_and_plain, encode_json
from stream.inputs.payloads import Outcome, RejectedRecord
from stream.inputs.payloads.fields import EMPTY_TEXT, TOMBSTONE, RejectReason
from stream.messages import Delete, Post
from stream.settings.records import FieldPath, FieldSettings

_decode = msgspec.json.Decoder().decode

_Misfits = dict[int, RejectedRecord]


class FieldMapping:
    """A field that the settings name must fit. One that is merely under its usual name need not.

    Attributes:
        named: the paths that the settings give, by field.
        kept: the paths to keep, by their spelling, which is their name in `extra`.
        parts: those of "value", "key" and "headers" that any path leads into.
        outline: the type that has only what the paths need of a value.
    """

    def __init__(self, fields: FieldSettings) -> None:
        spellings = fields.model_dump(exclude_none=True, exclude={"keep"})
        self.named = {name: list(map(FieldPath.parse, each)) for name, each in spellings.items()}
        self.kept = {spelling: FieldPath.parse(spelling) for spelling in fields.keep}
        self._paths = {name: [FieldPath("value", (name,))] for name in RULES} | self.named
        used = [*self.kept.values(), *(path for each in self._paths.values() for path in each)]
        self.parts = {path.part for path in used}
        self.outline = outline(path.steps for path in used if path.part == "value")

    def read(self, records: Decoded, fallback_id: Callable[[int], str]) -> list[Outcome]:
        """What each record holds. `fallback_id(position)` serves where no id is asked for."""
        misfits: _Misfits = {}
        columns = {"text": self._column("text", records, misfits)}
        without_text = set(misfits)
        columns |= {name: self._column(name, records, misfits) for name in RULES if name != "text"}
        ids, texts, deleted = columns["id"], columns["text"], columns.pop("deleted")
        deletes = {at: id for at, id in enumerate(ids) if deleted[at]} if any(deleted) else {}
        if not all(ids):
            self._fill_ids(ids, fallback_id, misfits)
        columns["mode"] = [mode or "live" for mode in columns["mode"]]
        columns["extra"] = self._extras(records, misfits)

        outcomes: list[Outcome] = list(
            map(Post, *(columns[name] for name in Post.__struct_fields__))
        )
        for at, misfit in misfits.items():
            outcomes[at] = misfit
        if without_text or not all(texts) or any(map(str.isspace, texts)):
            for at, text in enumerate(texts):
                if at not in without_text and not text.strip():
                    outcomes[at] = EMPTY_TEXT
        for at, id in deletes.items():
            outcomes[at] = Delete(id) if id else self._misfit("id", "invalid", "none in a delete")
        return outcomes

    def finds_post(self, record: Decoded) -> bool:
        """Whether one record has anything where its text should be, and its id if that is named."""
        needed = ["text", "id"] if self.named.get("id") else ["text"]
        return all(record.first_of(self._paths[name]) != [None] for name in needed)

    def tombstone(self, key: object, headers: dict[str, str | None] | None) -> Outcome:
        """A null value is a delete only if the id is outside it: a key may be a customer's."""
        misfits: _Misfits = {}
        (id,) = self._column("id", Decoded([None], [key], [headers]), misfits)
        return misfits.get(0) or (Delete(id) if id else TOMBSTONE)

    def _column(self, name: str, records: Decoded, misfits: _Misfits) -> Column:
        values, rule = records.first_of(self._paths[name]), RULES[name]
        if name != "text" and not any(values) and values.count(None) == len(values):
            return values
        if (usual := rule.usual(values)) is not None:
            return usual
        for at, value in enumerate(values):
            try:
                values[at] = rule.one(value)
            except RejectedRecord as cause:
                values[at] = None
                if name == "text" or name in self.named:
                    misfits.setdefault(at, self._misfit(name, cause.reason, str(cause)))
        return values

    def _fill_ids(self, ids: Column, fallback_id: Callable[[int], str], misfits: _Misfits) -> None:
        for at, id in enumerate(ids):
            if id is None and self.named.get("id"):
                misfits.setdefault(at, self._misfit("id", "invalid", "missing, null or empty"))
            elif id is None:
                ids[at] = fallback_id(at)

    def _extras(self, records: Decoded, misfits: _Misfits) -> Column:
        extras: Column = [{} for _ in records.value]
        are_usual = True
        for name, path in self.kept.items():
            values = records.column(path, UNSET)
            for extra, value in zip(extras, values, strict=True):
                if value is not UNSET:
                    extra[name] = value
            room = MAX_EXTRA_BYTES // len(self.kept) - len(encode_json(name))
            are_usual = are_usual and are_small_and_plain(values, room)
        if are_usual:
            return extras if all(extras) else [extra or None for extra in extras]
        for at, extra in enumerate(extras):
            try:
                extras[at] = _as_json(extra) if extra else None
            except RejectedRecord as cause:
                # Without its traceback, which would keep the whole batch alive.
                misfits.setdefault(at, RejectedRecord(cause.reason, f"keep: {cause}"))
        return extras

    def _misfit(self, name: str, reason: RejectReason, problem: str) -> RejectedRecord:
        paths = " or ".join(map(str, self._paths[name])) or "no path"
        return RejectedRecord(reason, f"{name} at {paths}: {problem}")


def _as_json(extra: dict[str, Any]) -> dict[str, Any]:
    """The values as any later reader of the message will find them."""
    encoded = encode_json(extra)
    if len(encoded) > MAX_EXTRA_BYTES:
        largest = max(extra, key=lambda name: len(encode_json(extra[name])))
        raise RejectedRecord(
            "oversize",
            f"{len(encoded):,} bytes, over the limit of {MAX_EXTRA_BYTES:,}; "
            f"the largest is at {largest}",
        )
    return _decode(encoded)
