"""The addresses that alerts and reports are sent to, and a test of them."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC
from typing import Annotated, Any

import msgspec

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.notify.addresses import Entered, read_addresses, saved_addresses, shown
from stream.notify.incidents import trial_message
from stream.notify.message import Message
from stream.notify.sending import send
from stream.services.web.calls import Call, Route
from stream.services.web.service import WebService
from stream.settings import Settings
from stream.settings.web import PAGE_ADDRESS
from stream.watch.alerts import MOST_ADDRESSES
from stream.watch.time_zone import team_zone


class Addresses(msgspec.Struct):
    """The part of a request's body that says where to send, and where links lead."""

    notify: list[Entered] | None = None
    page: Annotated[str, msgspec.Meta(max_length=500, pattern=PAGE_ADDRESS)] | None = None


def listing(service: WebService, call: Call) -> dict[str, Any]:
    """The most recently saved first, so that none has to be pasted twice."""
    saved = dict.fromkeys(reversed(saved_addresses(service.watch)))
    return {"addresses": [shown(each)._asdict() for each in saved]}


def send_test(service: WebService, call: Call) -> dict[str, Any]:
    """To saved addresses or new ones. `problem` is null for each that took the message."""
    example, settings = '{"notify": [Apprise URL, ...]}', service.settings
    body = call.read(Addresses, example)
    if not body.notify:
        raise InputError(f"Give an address to send the test to: {example}.")
    notify = read_addresses(body.notify, saved_addresses(service.watch), settings)
    page = settings.web.public_url or body.page or call.origin
    zone = team_zone(service.watch) or UTC
    message = trial_message(call.person.name, page, zone, int(time.time()))
    return send_to_each(message, notify, settings)


def send_to_each(message: Message, addresses: Sequence[str], settings: Settings) -> dict[str, Any]:
    """All at once, so that a slow address holds up no other."""

    def attempt(address: str) -> dict[str, Any]:
        problem = None
        try:
            send(message, address, settings)
        except (InputError, ServiceError) as error:
            problem = str(error)
        return {"to": shown(address).label, "problem": problem}

    with ThreadPoolExecutor(MOST_ADDRESSES) as pool:
        return {"results": list(pool.map(attempt, addresses))}


ROUTES = [
    Route("GET", "/api/alert-addresses", "admin", listing),
    Route("POST", "/api/alert-test", "admin", send_test),
]
