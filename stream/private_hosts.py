"""Keeps an address that was entered on the page from reaching the server's own network."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from ensemble.errors import InputError

_REFUSAL = (
    "That address leads into the server's own network, which is not allowed. Use a public "
    "address, or have web.allow_private_urls turned on in the settings."
)
_NAT64 = ip_network("64:ff9b::/96")

_is_guarded = ContextVar("is_guarded", default=False)


class PrivateHostError(PermissionError):
    """An `OSError`, so that clients close their socket and try the host's next address."""

    def __init__(self) -> None:
        super().__init__(_REFUSAL)


def is_public(host: str) -> bool:
    """Whether this is the IP address of a host on the internet. A name is not.

    >>> is_public("192.168.0.1"), is_public("::ffff:127.0.0.1"), is_public("1.1.1.1")
    (False, False, True)
    """
    try:
        address = ip_address(host)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        if address.is_site_local:
            return False
        translated = IPv4Address(int(address) % 2**32) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


def refuse_private_url(url: str) -> None:
    """Raise `InputError` for what the address itself gives away. Names need `public_only`."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        is_private = not is_public(str(ip_address(host)))
    except ValueError:
        is_private = host.rpartition(".")[2] == "localhost"
    if is_private:
        raise InputError(_REFUSAL)


@contextmanager
def public_only() -> Iterator[None]:
    """In this block, and in tasks that it starts, a socket connects only to a public host.

    The check is on the socket's own `connect`, so it holds for any client that uses Python's
    sockets, after DNS and after redirects. Other threads are not covered.
    """
    _watch_sockets()
    token = _is_guarded.set(True)
    try:
        yield
    finally:
        _is_guarded.reset(token)


@cache  # An audit hook cannot be removed, so there must be only one.
def _watch_sockets() -> None:
    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and _is_guarded.get():
            address = arguments[1]
            if not (isinstance(address, tuple) and is_public(address[0])):
                raise PrivateHostError

    sys.addaudithook(check)
