"""Posts from JSON values: payloads, objects with named fields, and wrappers around either."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from ensemble.errors import InputError
from stream.inputs.files.cells import cell_text
from stream.inputs.files.column_ranking import Fit
from stream.inputs.files.columns import Columns
from stream.inputs.files.input_file import Line, record_too_long
from stream.inputs.files.json_shapes import SAMPLE_RECORDS, JsonShapes
from stream.inputs.files.log import quoted
from stream.inputs.files.rows import Row, RowMaker
from stream.inputs.files.wrappers import flatten
from stream.inputs.limits import MAX_EXTRA_BYTES, MAX_FIELD_CHARACTERS, MAX_RECORD_BYTES
from stream.inputs.payloads import Parsed, RejectedRecord, x
from stream.inputs.payloads.decoding import decode_json
from stream.inputs.payloads.fields import Document, dig, exact_id, extra_of, objects
from stream.inputs.payloads.records import label_details, parse_native

_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,\s*+(?=[\]}])', re.DOTALL)


class JsonRecords:
    """Reads a service's payloads as such, and any other object as a row of named columns."""

    def __init__(self, maker: RowMaker, first: Iterable[Line] = (), kind: str = "JSON") -> None:
        """`first` has the sources of the first values, by which columns are judged."""
        self._maker, self._kind = maker, kind
        self._asked = maker.options.asked_columns
        sample: list[Document] = []
        with suppress(InputError):  # Whatever is broken is reported when its turn comes.
            for _, source in islice(first, SAMPLE_RECORDS):
                with suppress(RejectedRecord):
                    sample += objects([_decode(source)])
        self.shapes = JsonShapes(maker.options, maker.log, sample)

    def read(self, line: int, source: str) -> Iterator[Row]:
        """The posts in one JSON value, given as its source."""
        if len(source) > MAX_RECORD_BYTES:
            raise record_too_long(line, self._maker.log)
        try:
            value = _decode(source)
        except RejectedRecord as error:
            self._maker.reject(line, error)
            return
        for item in value if isinstance(value, list) and objects(value) else [value]:
            for record in self.shapes.unwrapped(item) if isinstance(item, dict) else [item]:
                yield from self.rows(line, record)

    def rows(self, line: int, record: object) -> list[Row]:
        """The posts in one record that is already decoded."""
        maker = self._maker
        try:
            if isinstance(record, str):
                return list(filter(None, [maker.from_text(line, record)]))
            if not isinstance(record, dict):
                raise RejectedRecord("textless", "JSON that is neither an object nor a text")
            has_details = maker.options.labels and _has_label_details(record)
            details = label_details(record) if has_details else None
            rows = self._object_rows(line, record)
        except RejectedRecord as error:
            maker.reject(line, error)
            return []
        for row in rows:
            row.details = details or row.details
        return rows

    def _object_rows(self, line: int, record: Document) -> list[Row]:
        has_asked_text = (
            "text" in self._asked and "text" in self.shapes.columns(flatten(record)).roles
        )
        # Zeeschuimer's envelope has `data` as X's does, but may hold a post from any site.
        payload = record.get("data") if "source_platform" in record else None
        payload = payload if isinstance(payload, dict) else record
        may_be_native = not has_asked_text and not x.is_another_sites(payload)
        if may_be_native and (parsed := parse_native(payload)) is not None:
            return self._payload_rows(line, parsed, record)
        fields = flatten(record)
        columns = self.shapes.columns(fields)
        if "text" not in columns.roles:
            self._maker.log.findings.add_columns(columns.names, columns.roles)
            raise RejectedRecord("textless", columns.missing_text())
        if fields is not record and not has_asked_text:
            inner = record  # The text may belong to a payload in an envelope.
            for key in columns.name("text").split(".")[:-1]:
                if isinstance(inner := dig(inner, key), dict) and (parsed := parse_native(inner)):
                    return self._payload_rows(line, parsed, record)
        self._maker.announce(self._kind, columns, kept="extra." if "extra" in record else None)
        row = self._maker.from_columns(line, [*fields.values()], columns)
        if row and isinstance(extra := record.get("extra"), dict) and extra:
            self._keep_extra(row, extra)
        if row and row.cells and fields is not record:
            used = (columns.names[at] for positions in columns.roles.values() for at in positions)
            own = {name: cell_text(value) for name, value in record.items()}
            row.cells = own | {name: row.cells[name] for name in used}
        rows = [row] if row else []
        return [*rows, *self._replies(line, fields, columns)] if columns.reply_lists else rows

    def _keep_extra(self, row: Row, extra: Document) -> None:
        row.post.extra = extra_of(extra)
        if not row.post.extra:
            self._maker.log.note(
                f"warning: line {row.line}: `extra` is left out here, and wherever else it is "
                f"over {MAX_EXTRA_BYTES:,} bytes as JSON",
                topic="large extra",
            )

    def _replies(self, line: int, fields: Document, columns: Columns) -> Iterator[Row]:
        """The replies that a record lists, and theirs in turn."""
        for name in columns.reply_lists:
            for reply in objects(fields[name]):
                if self.shapes.text_fit([reply]) is not Fit.USUAL:
                    continue  # Reddit ends a long list with a stub.
                self._maker.log.note(f"also reading the replies in {quoted([name])}")
                for row in self.rows(line, reply):
                    # In a table, a reply goes under the same columns as the post it answers.
                    if row.cells and columns.name("text") not in row.cells:
                        own = msgspec.structs.asdict(row.post) | {"time": row.time}
                        row.cells = {
                            columns.name(role): cell_text(own.get(role)) for role in columns.roles
                        }
                    yield row

    def _payload_rows(self, line: int, parsed: list[Parsed], record: Document) -> list[Row]:
        """A payload's rows, with what the user added to it or picked from it with a flag."""
        maker = self._maker
        rows = list(filter(None, [maker.from_parsed(line, item) for item in parsed]))
        for row in rows:
            post = row.post
            if post.source:
                maker.log.note(f"{post.source} payloads")
            has_gaps = len(parsed) == 1 and not (row.deleted or (post.author and post.created_at))
            if post.source and not maker.log.findings.network:
                maker.log.findings.network = post.source
                self._offer_label_column(record)
            if not (has_gaps or self._asked or maker.options.labels):
                continue
            fields = flatten(record)
            columns = self.shapes.columns(fields)
            value = {role: cell_text(fields[columns.name(role)]) for role in columns.roles}
            if maker.options.labels and "label" in value:
                row.label, row.label_column = value["label"], columns.name("label")
            if "id" in self._asked:
                post.id = exact_id(value.get("id")) or post.id
            if "time" in self._asked or (has_gaps and not post.created_at):
                row.time = value.get("time", "")
            if (
                has_gaps
                and not post.author
                and 0 < len(value.get("author", "")) <= MAX_FIELD_CHARACTERS
            ):
                post.author = value["author"]
        return rows

    def _offer_label_column(self, payload: Document) -> None:
        columns = self.shapes.columns(flatten(payload))
        if "label" in columns.roles:
            self._maker.log.findings.add_columns([columns.name("label")], {"label": [0]})


def _decode(source: str) -> object:
    source = source.strip().removesuffix(",")
    try:
        return decode_json(source)
    except RejectedRecord as error:
        # JSON that was edited by hand often has a comma after its last item.
        if error.reason != "undecodable":
            raise
        return decode_json(_STRING_OR_LAST_COMMA.sub(lambda it: it[1] or " " * len(it[0]), source))


def _has_label_details(document: Document) -> bool:
    """Whether `origin` and `brands` mean what they do on the `labeled` topic.

    In another program's export, `origin` may be an airport.
    """
    return document.get("origin") in ("sample", "targeted") or any(
        "label" in brand for brand in objects(document.get("brands"))
    )
