import http.client
import smtplib
import socket

import pytest

from ensemble.errors import InputError
from stream.private_hosts import PrivateHostError, is_public, public_only, refuse_private_url

PRIVATE = """
127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
::1 :: fe80::1 fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::
"""


def test_which_addresses_are_public():
    assert [host for host in [*PRIVATE.split(), "social.example"] if is_public(host)] == []
    public = ["1.1.1.1", "2606:4700::1111", "::ffff:1.1.1.1", "64:ff9b::101:101"]
    assert list(filter(is_public, public)) == public


def test_an_address_that_gives_itself_away_is_refused_at_once():
    refuse_private_url("https://social.example")
    for host in ("localhost", "a.LOCALHOST.", "[::1]:8", "10.0.0.1"):
        with pytest.raises(InputError, match="allow_private_urls"):
            refuse_private_url(f"https://{host}/path")


def test_blocking_clients_are_guarded_inside_the_block_only():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        with public_only():
            with pytest.raises(PrivateHostError):
                http.client.HTTPConnection("localhost", port, timeout=5).connect()
            with pytest.raises(PrivateHostError):
                smtplib.SMTP("127.0.0.1", port, timeout=5)
        socket.create_connection(("127.0.0.1", port)).close()
