"""What a team does about posts and authors, as the `actions` topic and every store hold it."""

from datetime import datetime
from typing import Literal

import msgspec


class Handling(msgspec.Struct, gc=False):
    """Where a post stands, and who last changed that. A post without one is open and nobody's."""

    by: str
    at: datetime
    status: Literal["open", "handled", "irrelevant"] = "open"
    assignee: str | None = None


class Note(msgspec.Struct, gc=False):
    """A remark on a post. Each is a record of its own, so that two writers lose neither."""

    id: str
    by: str
    at: datetime
    text: str


class Mute(msgspec.Struct, gc=False):
    """An author whose posts leave the figures."""

    by: str
    at: datetime
