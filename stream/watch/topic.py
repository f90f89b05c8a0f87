"""The `watch` topic: the rules that people edit on the page, each under the key `KIND/NAME`."""

import logging
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

import msgspec

from stream.kafka.table import Rows, TopicTable
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

Kind = Literal["brand", "own", "source", "theme", "mark", "suggested", "alert", "report", "setting"]


class Entry(msgspec.Struct):
    """A rule as its kind defines it, with who saved it and when."""

    rule: dict[str, Any]
    by: str
    at: datetime
    format: Literal[1] = 1
    formerly: str | None = None
    """Its name before it was last renamed."""


Entries = dict[str, Entry]


class WatchTopic(TopicTable):
    """Whoever reads a rule checks it again, since any client of Kafka could have written it."""

    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings, "watch")

    def entries(self, kind: Kind) -> Entries:
        """By name, least recently saved first."""
        return entries_in(self.rows, kind)

    def unreadable(self, kind: Kind) -> dict[str, str]:
        """What is wrong with each record that `entries` leaves out, by name."""
        return {name: each for name, each in _decoded(self.rows, kind) if isinstance(each, str)}

    def save(
        self,
        kind: Kind,
        name: str,
        rule: dict[str, Any] | None,
        by: str,
        check: Callable[[Entries], object] = lambda present: None,
    ) -> None:
        """A rule of None is removed. `check` sees the present entries, and raises to refuse."""

        def decide(rows: Rows) -> dict[str, bytes | None]:
            check(entries_in(rows, kind))
            return {f"{kind}/{name}": None if rule is None else encode_entry(rule, by)}

        self.edit(decide)

    def remove(self, kind: Kind, name: str, if_absent: Exception) -> None:
        """A rule that this release cannot read is removed too."""

        def decide(rows: Rows) -> dict[str, bytes | None]:
            if (key := f"{kind}/{name}") not in rows:
                raise if_absent
            return {key: None}

        self.edit(decide)


def encode_entry(rule: dict[str, Any], by: str, formerly: str | None = None) -> bytes:
    return msgspec.json.encode(Entry(rule, by, datetime.now(UTC), formerly=formerly))


def entries_in(rows: Rows, kind: Kind) -> Entries:
    return {name: each for name, each in _decoded(rows, kind) if isinstance(each, Entry)}


def _decoded(rows: Rows, kind: Kind) -> Iterator[tuple[str, Entry | str]]:
    for key, value in rows.items():
        if key.startswith(f"{kind}/"):
            yield key.partition("/")[2], _decode(key, value)


@lru_cache(maxsize=16_384)  # It also keeps the warning from repeating.
def _decode(key: str, value: bytes) -> Entry | str:
    try:
        return msgspec.json.decode(value, type=Entry)
    except (ValueError, RecursionError) as error:
        log.warning("Ignoring the rule %r, which this release cannot read: %s", key, error)
        return f"This release cannot read it: {error}."
