"""The alerter's writes to its topic: incidents, the messages that they call for, and its notes."""

import copy
from collections.abc import Callable, Iterable, Mapping

import msgspec

from stream.errors import ServiceError
from stream.kafka.table import Changes, Rows
from stream.watch.alerts import AlertRule
from stream.watch.incidents import Delivery, Incident, IncidentTopic, address_key, decode_incident

_KEPT_SECONDS, _MOST_KEPT = 400 * 86400, 5000

PENDING = ("waiting", "retrying")


class Ledger:
    """Any thread may use it."""

    def __init__(self, topic: IncidentTopic) -> None:
        self.topic = topic
        self.is_current = False
        """Whether the last write has been read back, and so everything written before it."""

    def write(self, decide: Callable[[Rows], Changes]) -> None:
        changes: dict[str, bytes | None] = {}

        def remembered(rows: Rows) -> Changes:
            changes.update(decide(rows))
            return changes

        try:
            self.topic.edit(remembered)
            if any(self.topic.rows.get(key) != value for key, value in changes.items()):
                raise ServiceError("Kafka is slow to give back what the alerter wrote. Check it.")
        except ServiceError:
            self.is_current = False
            raise

    def record(
        self, incidents: Iterable[Incident], notes: Changes, rules: Mapping[str, AlertRule]
    ) -> None:
        """Add or revise incidents, with the messages due. They go first, so a crash loses none."""

        def decide(rows: Rows) -> Changes:
            changes: dict[str, bytes | None] = {}
            for incident in incidents:
                before = _copy_from(rows, incident.id)
                deliveries = _deliveries(before, incident, rules.get(incident.rule))
                revised = msgspec.structs.replace(incident, deliveries=deliveries)
                changes[f"incident/{incident.id}"] = msgspec.json.encode(revised)
            return changes | dict(notes)

        self.write(decide)

    def change(self, incident_id: str, edit: Callable[[Incident], None]) -> Incident | None:
        """Have `edit` change a copy of the incident as it now is, and return what was stored."""
        changed: list[Incident] = []

        def decide(rows: Rows) -> Changes:
            if not (incident := _copy_from(rows, incident_id)):
                return {}
            edit(incident)
            changed.append(incident)
            return {f"incident/{incident_id}": msgspec.json.encode(incident)}

        self.write(decide)
        return changed[0] if changed else None

    def expired(self, now: float) -> dict[str, bytes | None]:
        """The changes that remove old incidents."""
        return {
            f"incident/{each.id}": None
            for place, each in enumerate(self.topic.incidents())
            if each.end and (place >= _MOST_KEPT or each.end < now - _KEPT_SECONDS)
        }


def _copy_from(rows: Rows, incident_id: str) -> Incident | None:
    value = rows.get(f"incident/{incident_id}")
    return copy.deepcopy(decode_incident(value)) if value else None


def _deliveries(before: Incident | None, now: Incident, rule: AlertRule | None) -> list[Delivery]:
    if before is None:
        addresses = rule.notify if rule else ()
        return [Delivery(address=address_key(each), stage="alert") for each in addresses]
    if before.end is not None or now.end is None or now.is_withdrawn:
        return before.deliveries
    told = [each.address for each in before.deliveries if each.state in ("sent", *PENDING)]
    return [*before.deliveries, *(Delivery(address=each, stage="clear") for each in told)]
