"""A post with its place in a file, and how a record's columns become one."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from stream.inputs.files.cells import (
    author_name,
    cell_text,
    parse_count,
    time_text,
    with_title,
    without_markup,
)
from stream.inputs.files.column_names import COUNTS, USUAL
from stream.inputs.files.columns import Columns
from stream.inputs.files.log import FileLog, quoted
from stream.inputs.files.options import ReadOptions
from stream.inputs.languages import language_code
from stream.inputs.payloads import Parsed, RejectedRecord, Skip
from stream.inputs.payloads.fields import make_post
from stream.inputs.payloads.records import LabelDetails
from stream.messages import Delete, Post

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
# Spreadsheets and data frames leave ="123", "123", '123 and 123.0 behind.
_DECORATED_ID = re.compile(r"""(?:="|')?(\d+)(?:"|\.0+)?|=?"([^"]*)\"""")
# Placeholders for a missing id. Taken as ids, they would merge different posts.
_NO_ID = frozenset({"nan", "na", "n/a", "#n/a", "null", "none", "-", "#value!", "#ref!", "#div/0!"})
_LANGUAGE_CODES = re.compile(r"[a-zA-Z]{2,3}(?:[-_,][^\W_]{2,8})*")
_LONGEST_LANGUAGE = 64
_TEXT_ALONE = Columns(["text"], {"text": [0]})
_JOINED = ("title", "clock", "zone")
# JSON records may each have other fields.
_MOST_ANNOUNCEMENTS = 10
_MOST_UNUSED_SHOWN = 300
_SKIPPED_AS = {"notice": "service notice", "empty_text": "empty text"}


class Row(msgspec.Struct, array_like=True, gc=False):
    """A post or a delete, with its line and the other columns of its record."""

    line: int
    number: int
    """Counts records only: titles, comments and blank lines do not shift it."""
    post: Post
    deleted: bool = False
    time: str = ""
    zone: str = ""
    """For a time that does not say its own."""
    label: str = ""
    label_column: str = ""
    details: LabelDetails = msgspec.field(default_factory=LabelDetails)
    cells: dict[str, str] = {}

    @property
    def item(self) -> Post | Delete:
        """The post, or the delete if the row is one."""
        return Delete(self.post.id) if self.deleted else self.post


class RowMaker:
    """Makes the rows of one file, and accounts for each record that gives none."""

    def __init__(self, options: ReadOptions, log: FileLog) -> None:
        self.options = options
        self.log = log
        self._number = self._announcements = 0
        self._said: set[str] = set()

    def reject(self, line: int, error: RejectedRecord) -> None:
        """Account for a record that cannot be used."""
        self._number += 1
        self.log.reject(line, error.reason.replace("_", " "), str(error))

    def from_parsed(self, line: int, parsed: Parsed) -> Row | None:
        """The row for a post or a delete."""
        self._number += 1
        if isinstance(parsed, Skip):
            self.log.skip(line, _SKIPPED_AS[parsed.reason])
            return None
        if isinstance(parsed, Delete):
            return Row(line, self._number, Post(parsed.id, ""), deleted=True)
        return Row(line, self._number, parsed)

    def from_text(self, line: int, text: str) -> Row | None:
        """The row for a bare text."""
        return self.from_columns(line, [text.strip()], _TEXT_ALONE)

    def from_columns(self, line: int, values: Sequence[object], columns: Columns) -> Row | None:
        """The row for a table's cells, or for a JSON object's values."""
        found: dict[str, Any] = {}
        for role, positions in columns.roles.items():
            for at in positions:
                value = values[at]
                if role == "id":
                    value = self._id(line, value)
                elif role == "author":
                    value = author_name(value)
                elif role in COUNTS and (value := parse_count(value)) is None:
                    continue
                found[role] = value
                if value and value == value:  # NaN is not equal to itself.
                    break
        get = found.get
        lang, text = get("lang"), without_markup(get("text")) if columns.is_html else get("text")
        try:
            parsed = make_post(
                get("id"),
                with_title(found["title"], text) if "title" in found else text,
                None,
                _language(lang[:_LONGEST_LANGUAGE]) if isinstance(lang, str) else None,
                *map(get, ("author", "url", "source", "mode", *COUNTS)),
            )
        except RejectedRecord as error:
            self.reject(line, error)
            return None
        if row := self.from_parsed(line, parsed):
            if "time" in found:
                row.time = time_text(found["time"], get("clock"))
                row.zone = columns.zone or (cell_text(found["zone"]) if "zone" in found else "")
            if self.options.labels and "label" in found:
                row.label, row.label_column = cell_text(found["label"]), columns.name("label")
                if (origin := get("origin")) in ("sample", "targeted"):
                    row.details = LabelDetails(origin)
            if self.options.keep_cells:
                row.cells = dict(zip(columns.names, map(cell_text, values), strict=True))
        return row

    def announce(self, kind: str, columns: Columns, kept: str | None = None) -> None:
        """Say which column serves for what and which are not used, unless that has been said.

        The columns whose names start with `kept` stay with the post.
        """
        if columns.is_announced:
            return
        columns.is_announced = True
        if self.options.labels_only:
            self._announce_label(columns)
            return
        without = self.options.without
        for role in (*without, *(("clock", "zone") if "time" in without else ())):
            columns.roles.pop(role, None)
        self.log.findings.add_columns(columns.names, columns.roles)
        if self._announcements == _MOST_ANNOUNCEMENTS:
            return
        roles = [
            role
            for role in (*USUAL, "origin")
            if role in columns.roles and (role != "label" or self.options.labels)
        ]
        origins = [_origin(role, columns) for role in roles if role not in _JOINED]
        used = {at for role in roles for at in columns.roles[role]}
        unused = [
            name
            for at, name in enumerate(columns.names)
            if at not in used and name not in self._said and not (kept and name.startswith(kept))
        ]
        if unused or not self._said.issuperset(origins):
            self._announcements += 1
            self._said.update(origins, unused)
            self.log.note(f"{kind}; {', '.join(origins)}")
        if unused:
            self.log.note(f"columns not used: {quoted(unused, _MOST_UNUSED_SHOWN)}")
        if (rivals := columns.rivals.get("time")) and "time" not in without:
            self.log.note(
                f"warning: the time may be in {quoted(rivals)}. Posts are kept without one; "
                "--time-column names it"
            )

    def _announce_label(self, columns: Columns) -> None:
        for role in columns.roles.keys() - {"text", "label", "origin"}:
            del columns.roles[role]
        if "label" in columns.roles:
            self.log.note(_origin("label", columns))
        else:
            others = quoted(name for name in columns.names if name != columns.name("text"))
            self.log.note(f"no label among {others}; --label-column names it", topic="no label")

    def _id(self, line: int, value: object) -> object:
        spelled = repr(value) if isinstance(value, float) else value
        if not isinstance(spelled, str) or spelled.isdigit():
            return value
        if _ROUNDED_ID.fullmatch(spelled):
            self.log.note(
                f"warning: line {line}: a spreadsheet rounded the id {quoted([spelled])}. Each "
                "such row gets an id from what it holds; export ids as text to keep them",
                topic="rounded ids",
            )
            return None
        if spelled.casefold() in _NO_ID:
            return None
        decorated = _DECORATED_ID.fullmatch(spelled)
        return decorated[1] or decorated[2] if decorated else value


@lru_cache(maxsize=256)
def _language(declared: str) -> str | None:
    """Codes stay as they are written, and a name such as "English" becomes its code."""
    return declared if _LANGUAGE_CODES.fullmatch(declared) else language_code(declared) or None


def _origin(role: str, columns: Columns) -> str:
    """Such as "text from 'Title' + 'Body' (else 'Snippet')"."""
    best, *spares = (quoted([columns.names[at]]) for at in columns.roles[role])
    if role == "text" and "title" in columns.roles:
        best = f"{quoted([columns.name('title')])} + {best}"
    if role == "time" and "clock" in columns.roles:
        best += f" + {quoted([columns.name('clock')])}"
    if role == "time" and "zone" in columns.roles:
        best += f" in the zone {quoted([columns.name('zone')])}"
    return f"{role} from {best}" + (f" (else {', '.join(spares)})" if spares else "")
