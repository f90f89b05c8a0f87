"""How far history has got. It is kept in the store, for pages in other processes to read."""

from collections.abc import Iterator, Mapping

import msgspec
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from stream.insight.comparable import Break
from stream.services.indexer.history.plan import Change
from stream.store.backlog import Step

_FACT = "history progress"


class Progress(msgspec.Struct):
    """`done` of `total` posts have had the `changes` or, with none, have been raised to `full`."""

    changes: list[Change] = []
    done: int = 0
    total: int = 0
    up_to_date_since: int | None = None
    """The second on the time axis from which every post has had the changes."""
    waiting: dict[Step, int] = {}
    problem: str | None = None

    @classmethod
    def of(cls, facts: Mapping[str, str]) -> "Progress":
        return msgspec.json.decode(facts.get(_FACT) or "{}", type=cls)

    def as_facts(self) -> dict[str, str]:
        return {_FACT: msgspec.json.encode(self).decode()}

    @property
    def state(self) -> str:
        return "updating" if self.changes else "refining" if self.total else "idle"

    def gauges(self) -> Iterator[Metric]:
        waiting = GaugeMetricFamily(
            "polarity_history_waiting_posts",
            "Stored posts that wait for a step in the background.",
            labels=["step"],
        )
        for step in Step:
            waiting.add_metric([step.name.lower()], self.waiting.get(step, 0))
        yield waiting
        yield GaugeMetricFamily(
            "polarity_history_up",
            "0 while stored posts cannot be brought up to date.",
            not self.problem,
        )


def breaks_at(second: int, changes: list[Change], lasting: bool) -> list[Break]:
    """Those that the changes make in the figures, if they have not reached beyond this second."""
    return [
        Break(second, "rule" if change.brand else "model", lasting, change.brand)
        for change in changes
        if change.kind not in ("check", "brand_removed", "themes")
    ]
