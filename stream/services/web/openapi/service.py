"""The state of the page itself."""

from typing import Any, Literal, TypedDict

from stream.services.indexer.history.progress import Progress
from stream.services.web.openapi.operation import Media, Operation, Time, including
from stream.services.web.openapi.team import Person


@including(Progress, without=["waiting"])
class History(TypedDict):
    """How far new rules and models have been applied to the stored posts."""

    state: Literal["idle", "updating", "refining"]
    up_to_date_since: Time | None


class Loss(TypedDict):
    """How many records of a topic were lost for one reason, and when that last happened."""

    reason: str
    topic: str
    count: int
    at: Time


class SkippedForLanguage(TypedDict):
    """Posts skipped for their language in the last `days`. `sources` has live sources' parts."""

    posts: int
    days: int
    sources: dict[str, int]
    last_at: Time | None


class LanguageStatus(TypedDict):
    """`measured` has the languages in which the starter model was measured."""

    measured: list[str]
    skipped: SkippedForLanguage


class Status(TypedDict):
    """`revision` changes whenever the store does.

    `problem` is why no new posts come in. `warning` is a fault of the store that has not stopped
    them, such as a missing replica.
    """

    person: Person
    revision: int
    posts: int
    brands: list[str]
    own_brands: list[str]
    themes: list[str]
    lag: int
    ready: bool
    problem: str | None
    warning: str | None
    history: History
    languages: LanguageStatus
    losses: list[Loss]


_TEXT = Media("text/plain")

OPERATIONS = {
    "GET /api/status": Operation("getStatus", "Cheap enough to ask every second.", Status),
    "GET /api/openapi.json": Operation("getOpenApi", "This description.", dict[str, Any]),
    "GET /healthz": Operation("checkHealth", "Whether the process is well.", _TEXT, errors=[503]),
    "GET /readyz": Operation("checkReady", "Whether it is ready.", _TEXT, errors=[503]),
    "GET /metrics": Operation("getMetrics", "Metrics for Prometheus.", _TEXT),
}
