"""The `people` topic: who may use the page, with digests of their links and sessions.

Its keys are `KIND/NAME`. A person's role and link are separate rows, so that a change of role on
one copy of the page cannot bring back a link that another copy has just replaced.
"""

import hashlib
import logging
import secrets
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.table import Changes, Rows, TopicTable
from stream.services.web.calls import Role
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

T = TypeVar("T")

UNNAMED = "Admin"
"""The name of whoever uses the token, or an open page."""
LINK_PREFIX = "invite-"

_Moment = Annotated[datetime, msgspec.Meta(tz=True)]

_LONGEST_NAME = 100
_MOST_PEOPLE = 500
_MOST_EVENTS = 200


class Member(msgspec.Struct, frozen=True):
    """Somebody whom an admin added. `by` and `at` are of the last change."""

    name: str
    role: Role
    by: str
    at: _Moment


class Link(msgspec.Struct, frozen=True):
    digest: str
    kept_session: str | None = None
    """A session of the link before it, which its owner used to make this one."""


class Session(msgspec.Struct, frozen=True):
    """Kept under its cookie's digest. `link` is the digest of the link that started it.

    Without one, it records that a session of the token was signed out.
    """

    link: str | None
    expires: _Moment


class Event(msgspec.Struct, frozen=True):
    """`what` follows the name in a sentence: "Ana removed Ben"."""

    by: str
    at: _Moment
    what: str


class Roster:
    """The topic's rows at one moment."""

    def __init__(self, rows: Rows) -> None:
        self.members = _rows_of(rows, "person", Member)
        self.links = _rows_of(rows, "link", Link)
        self.sessions = _rows_of(rows, "session", Session)
        self.events = _rows_of(rows, "event", Event)
        self.holders = {
            link.digest: self.members[key]
            for key, link in self.links.items()
            if key in self.members
        }
        self._keepers = {link.kept_session: link.digest for link in self.links.values()}

    def named(self, name: str) -> Member | None:
        return self.members.get(name_key(name))

    def owner_of(self, session_digest: str) -> Member | None:
        """Whose a session is, while it works."""
        session = self.sessions.get(session_digest)
        if not (session and session.link and session.expires > datetime.now(UTC)):
            return None
        return self.holders.get(self._keepers.get(session_digest, session.link))

    def sessions_of(self, name: str) -> list[str]:
        """The digests of those that still work, oldest first."""
        member = self.named(name)
        return [key for key in self.sessions if member and self.owner_of(key) is member]


class People(TopicTable):
    """Each change returns once this process acts on it. Others follow within a second."""

    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings, "people")
        self.roster = Roster({})
        self.listen(lambda: setattr(self, "roster", Roster(self.rows)))

    def add(self, name: str, role: Role, link: str | None, by: str) -> None:
        def decide(roster: Roster) -> dict[str, Any]:
            if taken := roster.named(name):
                raise web.HTTPConflict(
                    text=f"{taken.name} is already here. Give them a new link, or use another name."
                )
            if len(roster.members) >= _MOST_PEOPLE:
                raise InputError(f"There is room for {_MOST_PEOPLE} people. Remove somebody first.")
            return {
                f"person/{name_key(name)}": Member(name, role, by, datetime.now(UTC)),
                f"link/{name_key(name)}": Link(digest(link)) if link else None,
            } | _logged(roster, by, f"added {name} as {role}")

        if name_key(name) == name_key(UNNAMED):
            raise InputError(f"{UNNAMED} is the name of whoever has none. Use the person's own.")
        self.change(decide)

    def set_role(self, name: str, role: Role, by: str) -> None:
        def decide(roster: Roster) -> dict[str, Any]:
            member = Member(_other(roster, name, by).name, role, by, datetime.now(UTC))
            what = f"changed the role of {member.name} to {role}"
            return {f"person/{name_key(name)}": member} | _logged(roster, by, what)

        self.change(decide)

    def set_link(self, name: str, link: str, by: str, session: str) -> None:
        """Ends the sessions of the old link, but for the `session` in which its owner does this."""

        def decide(roster: Roster) -> dict[str, Any]:
            member = _find(roster, name)
            is_own = member.name == by and roster.owner_of(session) is member
            row = Link(digest(link), session if is_own else None)
            what = f"made a new link for {member.name}"
            return {f"link/{name_key(name)}": row} | _logged(roster, by, what)

        self.change(decide)

    def remove(self, name: str, by: str) -> None:
        def decide(roster: Roster) -> dict[str, Any]:
            rows = _logged(roster, by, f"removed {_other(roster, name, by).name}")
            return {f"link/{name_key(name)}": None, f"person/{name_key(name)}": None} | rows

        self.change(decide)

    def record(self, by: str, what: str) -> None:
        """List a change that was made elsewhere. That change stands even if this fails."""
        try:
            self.change(lambda roster: _logged(roster, by, what))
        except ServiceError as error:
            log.warning("A change is missing from the list of the latest. %s", error)

    def change(self, decide: Callable[[Roster], dict[str, Any]]) -> None:
        """Write the rows that `decide` gives, and clear out the sessions that have expired."""

        def encoded(rows: Rows) -> Changes:
            roster, now = Roster(rows), datetime.now(UTC)
            expired = (key for key, session in roster.sessions.items() if session.expires < now)
            changes = {f"session/{key}": None for key in expired} | decide(roster)
            return {key: row and msgspec.json.encode(row) for key, row in changes.items()}

        if self.refusal:
            raise ServiceError(f"People cannot be kept here yet. For your engineer: {self.refusal}")
        self.edit(encoded)


def new_link() -> str:
    """The secret of an invitation. It is too long to guess, so a fast digest protects it."""
    return LINK_PREFIX + secrets.token_urlsafe(24)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogateescape")).hexdigest()


def clean_name(given: str) -> str:
    """A name as it is kept and shown. Raises `InputError`."""
    name = unicodedata.normalize("NFC", " ".join(given.split()))
    # Persian and several Indian scripts need the two joiners.
    visible = name.replace("\u200c", "").replace("\u200d", "")
    if len(name) > _LONGEST_NAME or not visible.isprintable() or not any(map(str.isalnum, name)):
        raise InputError(
            f"A name needs a letter or digit, and may have {_LONGEST_NAME} visible characters."
        )
    return name


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _find(roster: Roster, name: str) -> Member:
    if member := roster.named(name):
        return member
    raise web.HTTPNotFound(text="Nobody has this name. They may have been removed.")


def _other(roster: Roster, name: str, by: str) -> Member:
    if name_key(name) == name_key(by):
        raise web.HTTPConflict(text="That could lock you out. Ask another admin to do it.")
    return _find(roster, name)


def _logged(roster: Roster, by: str, what: str) -> dict[str, Any]:
    dropped = {f"event/{key}": None for key in list(roster.events)[: 1 - _MOST_EVENTS]}
    return {**dropped, f"event/{secrets.token_hex(8)}": Event(by, datetime.now(UTC), what)}


def _rows_of(rows: Rows, kind: str, shape: type[T]) -> dict[str, T]:
    return {
        key.partition("/")[2]: row
        for key, value in rows.items()
        if key.startswith(f"{kind}/") and (row := _decode(kind, value, shape))
    }


@lru_cache(maxsize=16_384)  # It also keeps the warning from repeating.
def _decode(kind: str, value: bytes, shape: Any) -> Any:
    try:
        return msgspec.json.decode(value, type=shape)
    except (ValueError, RecursionError) as error:
        log.warning("Ignoring a %s that this release cannot read: %s", kind, error)
        return None
