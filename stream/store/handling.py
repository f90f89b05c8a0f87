"""What a team does about posts and authors, as the `actions` topic and every store hold it.

Each record has a key of its own, so that one person's change never erases another's:
`mark/POST`, `assignment/POST`, `note/NOTE/POST` and `mute/AUTHOR`. A null value removes it.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeVar

import msgspec

T = TypeVar("T")

Status = Literal["open", "handled", "irrelevant"]


class Mark(msgspec.Struct, gc=False):
    """Where a post stands. `open` is a post that somebody reopened."""

    status: Status
    by: str
    at: datetime


class Assignment(msgspec.Struct, gc=False):
    """Whose a post is. `to` is None once somebody has taken that back."""

    to: str | None
    by: str
    at: datetime


class Handling(msgspec.Struct, gc=False):
    """A post's latest mark and assignment. With neither, it is open and nobody's."""

    mark: Mark | None = None
    assignment: Assignment | None = None

    @property
    def status(self) -> Status:
        return self.mark.status if self.mark else "open"

    @property
    def assignee(self) -> str | None:
        return self.assignment.to if self.assignment else None


class Note(msgspec.Struct, gc=False):
    """A remark on a post."""

    id: str
    by: str
    at: datetime
    text: str


class Mute(msgspec.Struct, gc=False):
    """An author whose posts leave the figures."""

    by: str
    at: datetime


@dataclass
class Actions:
    """Records of the topic, by post id or by author. None removes one."""

    marks: dict[str, Mark | None] = field(default_factory=dict)
    assignments: dict[str, Assignment | None] = field(default_factory=dict)
    notes: dict[tuple[str, str], Note | None] = field(default_factory=dict)
    """By post id and note id."""
    mutes: dict[str, Mute | None] = field(default_factory=dict)

    def add(self, key: str, value: bytes | None) -> None:
        """Take in a record. Raises `ValueError` for a malformed one."""
        kind, _, subject = key.partition("/")
        note_id, _, noted_post = subject.partition("/")
        if kind == "mark" and subject:
            self.marks[subject] = _decode(value, Mark)
        elif kind == "assignment" and subject:
            self.assignments[subject] = _decode(value, Assignment)
        elif kind == "note" and noted_post:
            self.notes[noted_post, note_id] = _decode(value, Note)
        elif kind == "mute" and subject:
            self.mutes[subject] = _decode(value, Mute)
        else:
            raise ValueError("its key names no mark, assignment, note or mute")

    def records(self) -> dict[str, bytes | None]:
        """What `add` reads back as these actions."""
        actions: dict[str, object] = {
            **{f"mark/{post}": mark for post, mark in self.marks.items()},
            **{f"assignment/{post}": each for post, each in self.assignments.items()},
            **{f"note/{note_id}/{post}": note for (post, note_id), note in self.notes.items()},
            **{f"mute/{author}": mute for author, mute in self.mutes.items()},
        }
        return {key: msgspec.json.encode(each) if each else None for key, each in actions.items()}

    def post_ids(self) -> list[str]:
        """The post of each record that is about one, in the order of `records`."""
        return [*self.marks, *self.assignments, *(post for post, _ in self.notes)]

    def __bool__(self) -> bool:
        return bool(self.marks or self.assignments or self.notes or self.mutes)


def _decode(value: bytes | None, shape: type[T]) -> T | None:
    return None if value is None else msgspec.json.decode(value, type=shape)
