"""Why a message was not delivered, in plain words that hold nothing of its address.

Apprise answers only true or false, and logs the reason together with the address's secrets. So its
log is read here, and goes no further.
"""

import logging
import re
import smtplib
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from stream.private_hosts import PrivateHostError

TOO_SLOW = "It did not answer in time. Check the address, or try again later."

_ERRORS: dict[type[BaseException], str] = {
    PrivateHostError: str(PrivateHostError()),
    socket.gaierror: "No server has that name. Check the address for a typing mistake.",
    TimeoutError: TOO_SLOW,
    ConnectionRefusedError: "The server refused the connection. Check its name and port.",
    ssl.SSLCertVerificationError: "The server's certificate is not trusted, has expired or is for "
    "another name. Tell whoever runs that server.",
    ssl.SSLError: "A secure connection could not be made. Check the port and its kind of security.",
    smtplib.SMTPAuthenticationError: "The mail server did not accept the user name and password. "
    "Many providers want an app password here, and not the one that you sign in with.",
    smtplib.SMTPNotSupportedError: "The mail server does not offer encryption or signing in on "
    "that port. Check the port and its kind of security.",
    smtplib.SMTPSenderRefused: "The mail server will not send from that sender. Check the From "
    "address, and whether the server wants a user name and password.",
    smtplib.SMTPRecipientsRefused: "The mail server refused the recipient. Check the mail address, "
    "and whether the server wants a user name and password.",
    smtplib.SMTPDataError: "The mail server refused the message. It may be too large, or taken "
    "for spam.",
    smtplib.SMTPException: "The mail server broke off. Check its name, port and kind of security.",
    ConnectionError: "The server closed the connection without an answer. Try again later.",
    OSError: "The server could not be reached. Check the address, and this desk's network.",
}
_SLACK_ANSWERS = {
    "channel_is_archived|is_archived": "That Slack channel is archived. Choose another.",
    "channel_not_found|not_in_channel": "Slack cannot find the channel, or the app is not in it.",
    "action_prohibited|posting_to_general_channel_denied": "A Slack admin has restricted posting "
    "to that channel. Choose another.",
    "invalid_auth|token_revoked|account_inactive": "Slack no longer accepts that token.",
}


@dataclass
class Overheard:
    """What Apprise logged during one attempt, and the exceptions that it was handling then."""

    lines: list[str] = field(default_factory=list)
    errors: list[BaseException] = field(default_factory=list)

    def reason(self) -> str:
        causes = [cause for error in self.errors for cause in _chain(error)]
        for kind, reason in _ERRORS.items():
            if any(isinstance(cause, kind) for cause in causes):
                return reason
        said = "\n".join(self.lines)
        answer = said.partition("Response Details:")[2]
        for codes, reason in _SLACK_ANSWERS.items():
            if re.search(rf"\b({codes})\b", answer):
                return reason
        if status := re.search(r"^Failed to send.*error=(\d{3})\.$", said, re.MULTILINE):
            return f"{_meaning(int(status[1]))} (HTTP {status[1]})"
        return "It did not accept the message. Check the address."


_listener: ContextVar[Overheard | None] = ContextVar("listener", default=None)


@contextmanager
def overheard() -> Iterator[Overheard]:
    """Collects what Apprise and its HTTP client log in this block, in place of logging it."""
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    for name in ("apprise", "urllib3.connection", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(_divert)
    heard = Overheard()
    token = _listener.set(heard)
    try:
        yield heard
    finally:
        _listener.reset(token)


def _divert(record: logging.LogRecord) -> bool:
    if (heard := _listener.get()) is None:
        return record.name != "apprise"
    heard.lines.append(record.getMessage()[:500])
    if error := sys.exception():
        heard.errors.append(error)
    return False


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _meaning(status: int) -> str:
    if 300 <= status < 400:
        return "It points to another address, which is not followed. Enter that address instead."
    if status in (401, 403):
        return "It refused permission. The address may have been revoked: create a new one."
    if status in (404, 410):
        return "Nothing is at that address. It may have been removed, or copied only in part."
    if status == 413:
        return "The message is too large for it."
    if status == 429:
        return "It is getting too many messages. Try again in a minute."
    if status >= 500:
        return "The service has a fault of its own. Try again later."
    return "It did not accept the message. Check that the address is a webhook's."
