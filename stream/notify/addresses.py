"""Addresses as admins enter them, as rules keep them, and as the page may show them.

An address holds secrets, so the page knows a saved one only by its reference and its label.
"""

import re
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple
from urllib.parse import quote, urlencode

import msgspec

from ensemble.errors import InputError
from stream.notify.time_limit import within
from stream.private_hosts import PrivateHostError, is_public, refuse_private_url
from stream.settings import Settings
from stream.watch.alerts import LONGEST_ADDRESS, MOST_ADDRESSES
from stream.watch.incidents import address_key
from stream.watch.topic import WatchTopic

if TYPE_CHECKING:
    from stream.notify.services import Destination

_SAVED = "saved:"
_LOOKUP_SECONDS = 3
_MAILBOX = r"[\w.%+'=-]+@[\w-]+(?:\.[\w-]+)*"
_MAIL_PORTS = {"starttls": 587, "ssl": 465, "insecure": 25}


class Mail(msgspec.Struct, forbid_unknown_fields=True):
    """Recipients, and the server that sends to them."""

    to: str
    server: str
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    security: Literal["starttls", "ssl", "insecure"] = "starttls"
    user: str = ""
    password: str = ""
    sender: str = msgspec.field(default="", name="from")


Entered = str | Mail
"""A URL, a saved address's reference, or mail addresses to reach through a saved mail server."""


class Shown(NamedTuple):
    """What may be shown of an address."""

    reference: str
    kind: str
    label: str
    server: str | None = None
    """A mail address's."""


def saved_addresses(watch: WatchTopic) -> list[str]:
    """Those of every alert and report, the most recently saved last."""
    entries = [*watch.entries("alert").values(), *watch.entries("report").values()]
    lists = (entry.rule.get("notify") for entry in sorted(entries, key=lambda entry: entry.at))
    found = (each for listed in lists if isinstance(listed, list) for each in listed)
    return [each for each in found if isinstance(each, str)]


def read_addresses(
    entered: Sequence[Entered], saved: Sequence[str], settings: Settings
) -> tuple[str, ...]:
    """The addresses to keep, each new one checked. Raises InputError, which holds no secret."""
    too_many = InputError(f"The limit is {MOST_ADDRESSES} addresses. Remove some.")
    if len(entered) > MOST_ADDRESSES:
        raise too_many
    addresses: list[str] = []
    for at, each in enumerate(entered, start=1):
        try:
            addresses += _expanded(each, [*saved, *addresses])
        except InputError as error:
            raise InputError(f"Address {at}: {error}" if entered[1:] else str(error)) from None
    if len(kept := tuple(dict.fromkeys(addresses))) > MOST_ADDRESSES:
        raise too_many
    if not settings.web.allow_private_urls:
        new = [_destination(each) for each in kept if each not in saved]
        hosts = {each.host for each in new if each.has_entered_host}
        with ThreadPoolExecutor(MOST_ADDRESSES) as pool:
            list(pool.map(_check_host, hosts))
    return kept


@lru_cache(maxsize=4096)
def shown(address: str) -> Shown:
    """A label tells addresses apart by their recipients, or by a few letters of the reference."""
    key = address_key(address)
    try:
        to = _destination(address)
    except InputError:
        return Shown(_SAVED + key, "unknown", "An address that cannot be used")
    if (kind := to.service.kind) == "mail":
        recipients = ", ".join(mailbox for _, mailbox in to.plugin.targets)
        return Shown(_SAVED + key, kind, recipients, to.host)
    # Some services put the secret in the first part of the host's name.
    place = to.host if re.fullmatch(r"[\d.]+", to.host) else ".".join(to.host.split(".")[-2:])
    name = f"Webhook at {place}" if kind == "webhook" else kind.capitalize()
    return Shown(_SAVED + key, kind, f"{name} ({key[:4]})")


def refuse_private_name(host: str) -> None:
    """Raises PrivateHostError if the name leads to any private address, or OSError if to none."""
    if not all(is_public(str(found[4][0])) for found in socket.getaddrinfo(host, None)):
        raise PrivateHostError


def _check_host(host: str) -> None:
    refuse_private_url(f"//[{host}]" if ":" in host else f"//{host}")
    try:
        within(_LOOKUP_SECONDS, lambda: refuse_private_name(host))
    except PrivateHostError as error:
        raise InputError(str(error)) from None
    except (OSError, UnicodeError):
        return  # The name may work later, and every connection is checked again.


def _expanded(entered: Entered, known: Sequence[str]) -> list[str]:
    """Each recipient gets an address of their own, so that a retry reaches only those it missed."""
    if isinstance(entered, Mail):
        found = [_mail_url(entered, mailbox) for mailbox in _mailboxes(entered.to)]
    elif (text := entered.strip()).startswith(_SAVED):
        for address in known:
            if _SAVED + address_key(address) == text:
                return [address]
        raise InputError("That address has been removed meanwhile. Enter it again.")
    elif "://" not in text and "@" in text:
        mailboxes, server = _mailboxes(text.removeprefix("mailto:")), _latest_mail_server(known)
        found = [_mail_url(server, mailbox) for mailbox in mailboxes]
    else:
        found = [text.strip("<>\"'")]  # As a chat or a shell had it.
    for address in found:
        if len(address) > LONGEST_ADDRESS:
            raise InputError(f"An address has at most {LONGEST_ADDRESS} characters.")
        _destination(address)
    return found


def _mailboxes(text: str) -> list[str]:
    """Also as a mail program copies them: `Ann <ann@a.example>; Bo <bo@a.example>`."""
    if len(text) > LONGEST_ADDRESS:
        raise InputError(f"An address has at most {LONGEST_ADDRESS} characters.")
    bare = re.sub(r'(?:"[^"]*"|[^,;<>"@])*<([^<>]*)>?', r" \1 ", text)
    mailboxes = re.findall(r"[^\s,;]+", bare)
    if not mailboxes or not all(re.fullmatch(_MAILBOX, each) for each in mailboxes):
        raise InputError("Type mail addresses such as ann@example.com, with commas between them.")
    return mailboxes


def _latest_mail_server(known: Sequence[str]) -> Mail:
    for address in reversed(known):
        if shown(address).kind == "mail":
            old = _destination(address).plugin
            login = old.user or "", old.password or ""
            return Mail("", old.smtp_host, old.port, old.secure_mode, *login, old.from_addr[1])
    raise InputError(
        "Mail needs a server to send it, and none is saved yet. Give its name with the address, "
        "or use mailtos://USER:PASSWORD@SERVER?from=SENDER&to=RECIPIENT."
    )


def _mail_url(mail: Mail, mailbox: str) -> str:
    server, user = mail.server.strip(), mail.user.strip()
    if not re.fullmatch(r"[A-Za-z0-9.-]+", server):
        raise InputError("Give only the mail server's name, such as smtp.example.com.")
    if not re.fullmatch(_MAILBOX, sender := mail.sender.strip() or user):
        raise InputError("Give the mail address that messages come from.")
    if bool(user) != bool(mail.password):
        raise InputError("Give the mail server both a user name and a password, or neither.")
    login = f"{quote(user, safe='')}:{quote(mail.password, safe='')}@" if user else ""
    # `smtp` keeps Apprise from guessing another server from the sender's domain.
    options = {"smtp": server, "mode": mail.security, "from": f"Polarity <{sender}>", "to": mailbox}
    scheme = "mailto" if mail.security == "insecure" else "mailtos"
    port = mail.port or _MAIL_PORTS[mail.security]
    return f"{scheme}://{login}{server}:{port}?{urlencode(options, quote_via=quote)}"


def _destination(address: str) -> "Destination":
    from stream.notify.services import destination  # Apprise is slow to import.

    return destination(address)
