"""One attempt to send one message to one address."""

from contextlib import ExitStack

from stream.errors import ServiceError
from stream.notify.addresses import refuse_private_name
from stream.notify.failures import TOO_SLOW, overheard
from stream.notify.message import Message
from stream.notify.time_limit import within
from stream.private_hosts import public_only
from stream.settings import Settings

SEND_SECONDS = 20


def send(message: Message, address: str, settings: Settings) -> None:
    """Raises InputError for an address that cannot work, and ServiceError for a failed attempt.

    Neither holds any of the address. It blocks for at most `SEND_SECONDS`.
    """
    from stream.notify.services import destination  # Apprise is slow to import.

    to, is_guarded = destination(address), not settings.web.allow_private_urls

    def attempt() -> str | None:
        with overheard() as heard, ExitStack() as guard:
            try:
                if is_guarded and not to.is_proxied:
                    guard.enter_context(public_only())
                elif is_guarded and to.has_entered_host:
                    refuse_private_name(to.host)  # The proxy connects, so only this can be checked.
                if to.deliver(message.defused()):
                    return None
            except Exception as error:  # Its message may quote the address.
                heard.errors.append(error)
        return heard.reason()

    try:
        problem = within(SEND_SECONDS, attempt)
    except TimeoutError:
        problem = TOO_SLOW
    if problem:
        raise ServiceError(problem)
