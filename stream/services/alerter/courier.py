"""Sending each incident's messages, and trying again, for each address apart."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial

from prometheus_client import CollectorRegistry, Counter

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.services.alerter.ledger import PENDING, Ledger
from stream.watch.alerts import AlertRule
from stream.watch.incidents import Delivery, Incident, Stage, address_key

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 900
_MOST_ATTEMPTS = 100  # About a day.
_UNCONFIRMED_SECONDS = 30
"""Longer than an attempt takes. One that has no outcome by then died with its process."""
_MOST_AT_ONCE = 8

Send = Callable[[Incident, Stage, str, AlertRule], None]


class Courier:
    """An attempt is recorded before it is made, so neither a crash nor a lost broker can flood."""

    def __init__(self, ledger: Ledger, send: Send, registry: CollectorRegistry) -> None:
        self._ledger, self._send = ledger, send
        self._sending: dict[str, threading.Thread] = {}
        self._outcomes = Counter(
            "polarity_alerter_deliveries",
            "Attempts to send a message.",
            ["outcome"],
            registry=registry,
        )
        for outcome in ("sent", "error", "given_up"):
            self._outcomes.labels(outcome)

    def dispatch(self, rules: Mapping[str, AlertRule], now: float) -> None:
        """Start what is due, oldest first and one at a time for each address."""
        self._sending = {key: each for key, each in self._sending.items() if each.is_alive()}
        for key in [key for key in self._ledger.topic.rows if key.startswith("retry/")]:
            self._ledger.change(key.removeprefix("retry/"), self._make_due)
            self._ledger.write(lambda rows, key=key: {key: None})  # type: ignore[misc]
        for incident in reversed(self._ledger.topic.incidents()):
            for place, delivery in enumerate(incident.deliveries):
                if delivery.state in PENDING and delivery.address not in self._sending:
                    self._consider(incident, place, rules.get(incident.rule), now)

    def wait(self, seconds: float) -> None:
        """For the attempts under way, whose outcome would otherwise be lost."""
        deadline = time.monotonic() + seconds
        for thread in list(self._sending.values()):
            thread.join(max(0, deadline - time.monotonic()))

    def _consider(self, incident: Incident, place: int, rule: AlertRule | None, now: float) -> None:
        delivery = incident.deliveries[place]
        addresses = {address_key(each): each for each in rule.notify} if rule else {}
        if not rule or delivery.address not in addresses:
            self._ledger.change(incident.id, partial(_drop, place))
            return
        follows = any(
            each.address == delivery.address and each.state in PENDING
            for each in incident.deliveries[:place]
        )
        if follows or now < (delivery.next_at or 0) or len(self._sending) >= _MOST_AT_ONCE:
            return
        begun: list[bool] = []

        def begin(current: Incident) -> None:
            # An attempt that ended a moment ago may have settled it.
            if (each := current.deliveries[place]) == delivery:
                each.attempts, each.at = each.attempts + 1, now
                each.next_at = now + max(_UNCONFIRMED_SECONDS, _pause(each))
                begun.append(True)

        if (current := self._ledger.change(incident.id, begin)) and begun:
            arguments = (current, place, addresses[delivery.address], rule)
            thread = threading.Thread(
                target=self._attempt, args=arguments, name="send", daemon=True
            )
            self._sending[delivery.address] = thread
            thread.start()

    def _attempt(self, incident: Incident, place: int, address: str, rule: AlertRule) -> None:
        delivery, problem, is_final = incident.deliveries[place], None, False
        try:
            self._send(incident, delivery.stage, address, rule)
        except (InputError, ServiceError) as error:
            problem, is_final = str(error), isinstance(error, InputError)
        except Exception as error:  # Its words might hold the address.
            problem = f"Sending failed unexpectedly, with {type(error).__name__}."
        is_final = bool(problem) and (is_final or delivery.attempts >= _MOST_ATTEMPTS)
        self._outcomes.labels("given_up" if is_final else "error" if problem else "sent").inc()
        if problem:
            log.warning("Could not send a message of the alert %r. %s", incident.rule, problem)

        def settle(current: Incident) -> None:
            each = current.deliveries[place]
            each.state = "failed" if is_final else "retrying" if problem else "sent"
            each.problem = problem
            each.next_at = time.time() + _pause(each) if each.state == "retrying" else None
            # No all-clear follows a message that never came, or that said it was already over.
            if is_final or (not problem and incident.end is not None):
                for later in current.deliveries[place + 1 :]:
                    if later.address == each.address and later.state == "waiting":
                        later.state = "dropped"

        while True:  # While this thread lives, the message is not sent again.
            try:
                self._ledger.change(incident.id, settle)
                return
            except ServiceError:
                time.sleep(_FIRST_PAUSE_SECONDS)

    def _make_due(self, incident: Incident) -> None:
        for each in incident.deliveries:
            if each.state in ("retrying", "failed"):
                each.state, each.next_at = "retrying", None


def _drop(place: int, incident: Incident) -> None:
    if (delivery := incident.deliveries[place]).state in PENDING:
        delivery.state, delivery.next_at = "dropped", None


def _pause(delivery: Delivery) -> float:
    return float(min(_FIRST_PAUSE_SECONDS * 2 ** (delivery.attempts - 1), _LONGEST_PAUSE_SECONDS))
