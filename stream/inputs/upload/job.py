"""What the page asks of the process that reads an upload, and what that reports back."""

from typing import Annotated, Any, Literal

import msgspec

from stream.inputs.files import ReadOptions
from stream.inputs.files.findings import Findings
from stream.inputs.files.options import DateOrder
from stream.messages import Post

JOB_VARIABLE = "POLARITY_UPLOAD_JOB"

_Name = Annotated[str, msgspec.Meta(max_length=500)]
_Role = Literal["text", "id", "time", "author", "url", "label"]


class Choices(msgspec.Struct, forbid_unknown_fields=True):
    """What the user has said about the file. The reader finds out the rest."""

    columns: dict[_Role, _Name | None] = {}
    """None: no column has that use."""
    sheet: _Name | None = None
    no_header: bool = False
    as_lines: bool = False
    encoding: _Name | None = None
    date_order: DateOrder | None = None
    time_zone: _Name | None = None
    keep_short_ids: bool = False
    use_labels: bool = False
    label_meanings: Annotated[dict[_Name, _Name], msgspec.Meta(max_length=50)] = {}

    def __post_init__(self) -> None:
        if not self.columns.get("text", True):
            raise ValueError("a post needs a text")

    def read_options(self) -> ReadOptions:
        columns: dict[str, Any] = {f"{role}_column": name for role, name in self.columns.items()}
        return ReadOptions(
            input_format="lines" if self.as_lines else None,
            encoding=self.encoding,
            no_header=self.no_header,
            sheet=self.sheet,
            replace_short_ids=not self.keep_short_ids,
            date_order=self.date_order,
            time_zone=self.time_zone,
            without=tuple(role for role, name in self.columns.items() if name is None),
            labels=self.use_labels,
            label_map=self.label_meanings,
            keep_unlabeled=True,
            **columns,
        )


class Destination(msgspec.Struct):
    """`kafka` has the `[kafka]` settings, secrets included."""

    kafka: dict[str, Any]
    by: str
    labels_are_random: bool
    posts: int
    """How many the check found."""


class Job(msgspec.Struct):
    """With no `destination`, the file is only checked."""

    name: str
    choices: Choices
    languages: list[str]
    destination: Destination | None = None


class SkippedRow(msgspec.Struct):
    line: int
    kind: str
    problem: str = ""


class Shown(msgspec.Struct):
    """A post in the preview."""

    text: str
    created_at: str | None
    author: str | None
    url: str | None
    label: str | None


class Account(msgspec.Struct):
    """What has become of the file's rows so far."""

    findings: Findings
    first: list[Shown] = []
    posts: int = 0
    deletes: int = 0
    undated: int = 0
    earliest: str | None = None
    latest: str | None = None
    labels: dict[str, int] = {}
    notes: list[str] = []
    skipped: dict[str, int] = {}
    first_skipped: list[SkippedRow] = []


class Report(msgspec.Struct):
    """One line of the process's output. `skipped_rows` and `marks` are those since the last."""

    account: Account
    skipped_rows: str
    """As lines of CSV."""
    marks: list[Post]
    """Sent posts at even intervals, by which to tell how many have reached the store."""
    sent: int
    """Posts that Kafka has confirmed."""
    is_complete: bool = False
    error: str | None = None
