"""The address of a store on OpenSearch: its nodes, and the name that its indices begin with."""

import re
from typing import NamedTuple

from ensemble.errors import InputError

_NODE = re.compile(r"(?:\[([0-9a-f:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?))(?::(\d{1,5}))?", re.I)
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")
# The indices of such a store could be taken for another's days, or have the names of its aliases.
_RESERVED = re.compile(r"-posts(-|$)|-to$")
_USUAL_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    scheme: str
    nodes: list[tuple[str, int]]
    name: str


def parse_address(address: str) -> Address:
    """Its errors do not quote the whole address, in which a mistyped login may be left."""
    scheme, _, rest = address.partition("://")
    hosts, _, name = rest.rstrip("/").partition("/")
    nodes = []
    for host in hosts.split(","):
        found = _NODE.fullmatch(host.strip())
        port = int(found[3] or _USUAL_PORTS[scheme]) if found else 0
        if not (found and 0 < port < 65536):
            raise InputError(
                "The store's address cannot be read. Write it as https://HOST:9200/NAME, or with "
                "several nodes as https://HOST:9200,OTHER:9200/NAME."
            )
        nodes.append((found[1] or found[2], port))
    if not _NAME.fullmatch(name) or _RESERVED.search(name):
        raise InputError(
            f"{name[:60]!r} cannot name a store on OpenSearch. End its address with a /NAME of "
            "small letters, digits, dots and dashes, with no -posts in it and no -to at its end."
        )
    return Address(scheme, nodes, name)
