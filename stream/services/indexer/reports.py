"""What the workers of a shared store leave in it for the pages.

Reports are kept by partition, not by worker, so they do not pile up as workers come and go.
"""

import time
from collections.abc import Collection, Mapping

import msgspec

from stream.services.indexer.topics import ALL_ROLES, Place

SOLE_REPORT = "indexer"
"""The fact in which the one indexer of a SQLite file reports. A move brings it along."""

_PROBLEM, _REFUSAL, _PARTITION = "indexer problem", "indexer refusal", "indexer of "


class PartitionReport(msgspec.Struct):
    """Written only while the partition is being read. Times are seconds since the epoch."""

    at: float
    lag: int = 0
    read_through: float | None = None


class Setback(msgspec.Struct):
    """The last time that any worker had to pause, or with no `problem`, was stopped."""

    at: float = 0
    problem: str | None = None


class Reports(msgspec.Struct):
    """Those of all the workers."""

    partitions: dict[Place, PartitionReport]
    setback: Setback
    actions_refusal: str | None

    @classmethod
    def of(cls, facts: Mapping[str, str]) -> "Reports":
        partitions = {
            (role, int(name.split()[-1])): msgspec.json.decode(value, type=PartitionReport)
            for role in ALL_ROLES
            for name, value in facts.items()
            if value and name.startswith(f"{_PARTITION}{role} ")
        }
        setback = msgspec.json.decode(facts.get(_PROBLEM) or "{}", type=Setback)
        return cls(partitions, setback, facts.get(_REFUSAL) or None)

    def facts_to_list(self, places: Collection[Place]) -> dict[str, str]:
        """Make these partitions' reports the only ones, so that pages miss any that is not read."""
        new = {at: PartitionReport(time.time()) for at in places if at not in self.partitions}
        outdated = [SOLE_REPORT, *(_name(at) for at in self.partitions if at not in places)]
        return dict.fromkeys(outdated, "") | _encoded(new)


def progress_facts(
    reports: Mapping[Place, PartitionReport], actions_refusal: str | None
) -> dict[str, str]:
    """Only a worker that reads `actions` can tell that it is no longer refused."""
    knows = actions_refusal or any(role == "actions" for role, _ in reports)
    return _encoded(reports) | ({_REFUSAL: actions_refusal or ""} if knows else {})


def setback_facts(problem: str | None) -> dict[str, str]:
    return {_PROBLEM: msgspec.json.encode(Setback(time.time(), problem)).decode()}


def _encoded(reports: Mapping[Place, PartitionReport]) -> dict[str, str]:
    return {_name(at): msgspec.json.encode(each).decode() for at, each in reports.items()}


def _name(place: Place) -> str:
    return f"{_PARTITION}{place[0]} {place[1]}"
