"""Reaching OpenSearch: addresses, TLS, logins, several nodes, and what each failure says."""

import importlib
import ssl
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import msgspec
import pytest

from ensemble.errors import InputError
from stream.services.indexer.history.plan import Plan
from stream.services.indexer.history.worker import Job
from stream.settings import load_settings
from stream.settings.web import WebSettings
from stream.store import open_store, store_address
from stream.store.interface import StoreUnavailableError
from stream.store.opensearch.address import parse_address
from stream.store.opensearch.refusals import RefusedError
from tests.support import needs, patience
from tests.support.kafka import free_port
from tests.support.loopback import LoopbackServer
from tests.support.opensearch_cluster import call
from tests.support.opensearch_gate import Gate
from tests.support.receivers import loopback_tls

needs.library("opensearchpy")

from stream.store.opensearch.connection import Connection  # noqa: E402

PASSWORD = "pä@ss/wo:rd€"


def connect(address, **web):
    settings = load_settings(web={"store": address, **web})
    return closing(Connection(store_address(settings), settings.web))


def greeting(address, **web):
    """Why a command would stop at its start, or None."""
    try:
        with connect(address, **web) as connection:
            return connection.greet()
    except InputError as error:
        return str(error)


@pytest.fixture
def index(new_http_address):
    return "/" + new_http_address().rpartition("/")[2]


@pytest.fixture
def patient_handshakes(monkeypatch):
    """A handshake that times out tells nothing of the server's TLS, and the node may be busy."""
    for limit in ("connection._CONNECT_SECONDS", "unanswered._PROBE_SECONDS"):
        monkeypatch.setattr(f"stream.store.opensearch.{limit}", patience.SECONDS)


@pytest.mark.parametrize(
    ("given", "nodes", "name"),
    [
        ("http://one:9200", [("one", 9200)], "polarity"),
        ("https://one.example/", [("one.example", 443)], "polarity"),
        ("http://one:1, [::1]:2/a.b-c/", [("one", 1), ("::1", 2)], "a.b-c"),
    ],
)
def test_an_address_gives_nodes_and_a_name(given, nodes, name):
    assert parse_address(store_address(load_settings(web={"store": given})))[1:] == (nodes, name)


@pytest.mark.parametrize(
    "rest",
    ["/a", "h:0/a", "h:70000/a", "h:x/a", "h,/a", "h:1,http://i:1/a", "h..i/a", "me:secret/a"]
    + [f"h/{name}" for name in ("A", "a*", "a,b", "_all", "a/b", "a?x=1", "-a", "a-posts", "a-to")],
)
def test_a_bad_address_is_refused(rest):
    with pytest.raises(InputError, match="/NAME") as refusal:
        parse_address(f"http://{rest}")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("spelling", [PASSWORD, "p%C3%A4%40ss%2Fwo%3Ard%E2%82%AC"])
def test_a_login_leaves_the_address(spelling):
    web = WebSettings(store=f"https://me:{spelling}@one:1,two:2/name", store_username="other")
    assert (web.store, web.store_username) == ("https://one:1,two:2/name", "me")
    assert web.store_password.get_secret_value() == PASSWORD
    assert "wo:rd" not in repr(web) + web.model_dump_json()


@pytest.mark.parametrize("login", ["", "me:secret@"])
def test_a_server_without_its_scheme_is_not_taken_for_a_file(login):
    with pytest.raises(InputError, match="The store one:9200/name looks like a server"):
        open_store(load_settings(web={"store": f"{login}one:9200/name"}), "read")


def test_the_history_worker_gets_the_whole_address_and_the_login():
    web = WebSettings(store=f"https://me:{PASSWORD}@one:1", store_tls={"ca_file": "ca.pem"})
    store = SimpleNamespace(name="https://one:1/polarity")
    sent = msgspec.json.encode(Job.on(store, web, Plan.of({}), [], "fast"))
    job = msgspec.json.decode(sent, type=Job)
    assert (job.store, WebSettings(store=web.store, **job.connection)) == (store.name, web)
    assert not job.is_superseded(Plan.of({})) and job.is_superseded(Plan(model="newer"))


def test_settings_that_contradict_each_other_are_refused():
    assert "both" in greeting("http://me@127.0.0.1:1")
    assert "https://" in greeting("http://127.0.0.1:1", store_tls={"enabled": True})
    assert "ca_file" in greeting("https://127.0.0.1:1", store_tls={"ca_file": "absent.pem"})


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensearchpy", None)
    monkeypatch.delitem(sys.modules, Connection.__module__)
    with pytest.raises(InputError, match=r'pip install "polarity-stream\[opensearch\]"'):
        importlib.import_module(Connection.__module__)


def test_tls_is_verified_and_the_login_checked(opensearch, tmp_path, patient_handshakes):
    with Gate(opensearch, loopback_tls(tmp_path), f"me:{PASSWORD}") as gate:
        trust = {"ca_file": tmp_path / "cert.pem"}
        login = {"store_username": "me", "store_password": PASSWORD}
        with connect(gate.url.replace("//", f"//me:{PASSWORD}@"), store_tls=trust) as connection:
            assert connection.version().startswith("3.")
            assert connection.name == f"{gate.url}/polarity"
        assert "not trusted (self-signed" in greeting(gate.url, **login)
        by_name = gate.url.replace("127.0.0.1", "localhost")
        assert "Hostname mismatch" in greeting(by_name, store_tls=trust, **login)
        with connect(by_name, store_tls=trust | {"check_hostname": False}, **login) as connection:
            assert connection.version().startswith("3.")
        assert "not trusted" in greeting(by_name, store_tls={"check_hostname": False}, **login)
        assert "wants a login" in greeting(gate.url, store_tls=trust)
        wrong = login | {"store_password": "wrong"}
        assert "wants a login" in greeting(gate.url, store_tls=trust, **wrong)
        assert "expects TLS" in greeting(gate.url.replace("https", "http"))
    assert "does not use TLS" in greeting(opensearch.replace("http", "https"))


def test_a_client_certificate_is_shown(opensearch, tmp_path, patient_handshakes):
    server, certificate = loopback_tls(tmp_path), tmp_path / "cert.pem"
    server.verify_mode = ssl.CERT_REQUIRED
    server.load_verify_locations(certificate)
    with Gate(opensearch, server) as gate:
        tls = {"ca_file": certificate}
        assert "wants a client certificate" in greeting(gate.url, store_tls=tls)
        tls |= {"cert_file": certificate, "key_file": tmp_path / "key.pem"}
        with connect(gate.url, store_tls=tls) as connection:
            assert connection.version().startswith("3.")


class Stranger(LoopbackServer):
    def __init__(self, status, body):
        super().__init__()
        self._status, self._body = status, body

    def _handle(self, request):
        request.send_response(self._status)
        request.end_headers()
        request.wfile.write(self._body)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, b"<html>"),
        (200, b'{"version": {"number": "8.1.0"}, "tagline": "You Know, for Search"}'),
        (302, b""),
        (404, b"Not found"),
    ],
)
def test_another_server_is_told_from_opensearch(status, body):
    with Stranger(status, body) as server:
        assert "other than OpenSearch" in greeting(server.url)


def test_a_cluster_that_is_down_or_starting_stops_no_command():
    with Stranger(503, b"OpenSearch Security not initialized.") as server:
        for address in (server.url, f"http://127.0.0.1:{free_port()}"):
            with connect(address) as connection:
                connection.greet()
                with pytest.raises(StoreUnavailableError, match="Check that it is running"):
                    connection.version()


def test_what_a_node_says_is_told_before_anothers_silence():
    with Stranger(503, b"") as server, connect(f"{server.url},127.0.0.1:{free_port()}") as both:
        for _ in range(2):
            with pytest.raises(RefusedError, match="not ready"):
                both.version()


def test_another_node_is_asked_unless_that_could_repeat_a_write(opensearch, index):
    node, closed = opensearch.removeprefix("http://"), f"http://127.0.0.1:{free_port()}"
    with connect(f"{closed},{node}") as connection:
        connection.request("POST", f"{index}/_doc", {"n": 1}, refresh=True)
    with Gate(opensearch) as gate:
        gate.answers_to_lose = 3
        with connect(f"{gate.url},{node}") as connection:
            with pytest.raises(StoreUnavailableError, match="does not answer"):
                connection.request("POST", f"{index}/_doc", {"n": 2}, refresh=True)
            # The node that failed is left alone for a while.
            assert [connection.request("GET", f"{index}/_count")["count"] for _ in "ab"] == [2, 2]
            assert gate.answers_to_lose == 2
        with connect(f"{gate.url},{node}") as connection:
            found = connection.request("POST", f"{index}/_search", {"size": 1}, scroll="1m")
        with connect(f"{gate.url},{node}") as connection, pytest.raises(StoreUnavailableError):
            connection.request("GET", "/_search/scroll", {"scroll_id": found["_scroll_id"]})


def test_blocks_and_missing_shards_are_explained(opensearch, index, monkeypatch):
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None)
    monkeypatch.setattr("stream.store.opensearch.connection.time", clock)
    call(opensearch, "PUT", f"{index}/_doc/1?refresh=true", {"n": 1})
    nowhere = {"settings": {"index.routing.allocation.require._name": "none"}}
    with connect(opensearch) as connection:
        call(opensearch, "PUT", f"{index}/_settings", {"index.blocks.write": True})
        with pytest.raises(RefusedError, match="refuse changes"):
            connection.request("PUT", f"{index}/_doc/2", {})
        with pytest.raises(RefusedError, match="Run `polarity doctor`") as refusal:
            connection.request("POST", f"{index}/_search", {"query": {"term": {"n": "text"}}})
        assert (refusal.value.status, refusal.value.kind) == (400, "query_shard_exception")
        call(opensearch, "PUT", f"{index}-lost?wait_for_active_shards=0", nowhere)
        # OpenSearch itself answers the first with the count of the shard that it has.
        for path in (f"{index}*/_count", f"{index}-lost/_search"):
            with pytest.raises(RefusedError, match="out of reach"):
                connection.request("POST", path)

        def start_the_shard(seconds):
            call(opensearch, "PUT", f"{new}/_settings", dict.fromkeys(nowhere["settings"]))
            call(opensearch, "GET", f"/_cluster/health{new}?wait_for_active_shards=1")

        # A day's index that is still starting is waited for, by the page and by an export.
        clock.sleep, new = start_the_shard, f"{index}-lost"
        assert connection.request("POST", f"{new}/_count")["count"] == 0
        new = f"{index}-next"
        call(opensearch, "PUT", f"{new}?wait_for_active_shards=0", nowhere)
        whole = {"keep_alive": "1s", "allow_partial_pit_creation": False}
        assert connection.request("POST", f"{new}/_search/point_in_time", **whole)["pit_id"]


@pytest.mark.parametrize(
    ("status", "kind", "reason", "expected"),
    [
        (429, "cluster_block_exception", "index [a] blocked by: [TOO_MANY_REQUESTS/12/disk usage "
         "exceeded flood-stage watermark, index has read-only-allow-delete block];", "nearly full"),
        (503, "cluster_block_exception", "blocked by: [SERVICE_UNAVAILABLE/2/no cluster-manager];",
         "no cluster manager"),
        (503, "cluster_manager_not_discovered_exception", None, "no cluster manager"),
        (429, "circuit_breaking_exception", "[parent] Data too large", "short of memory"),
        (429, "rejected_execution_exception", "rejected execution of", "too busy"),
        (400, "validation_exception", "Validation Failed: 1: this action would add [2] total "
         "shards, but this cluster currently has [1000]/[1000]", "limit of shards"),
        (400, "illegal_argument_exception", "Wildcard expressions or all indices are not allowed",
         "destructive_requires_name"),
        (403, "security_exception", "no permissions for [indices:data/write/bulk[s]] and User "
         "[name=me]", "the right indices:data/write/bulk[s] in"),
        (403, "security_exception", "no permissions for [indices:admin/create, indices:admin/ali"
         "ases] and User [name=me]", "the right indices:admin/create, indices:admin/aliases in"),
        (503, "security_exception", "no permissions for [indices:data/read/mget[shard]] and User "
         "[name=me]", "the right indices:data/read/mget[shard] in"),
        (400, "mapper_parsing_exception", "Preview: 'cluster_block_exception: flood-stage'",
         "refused a request"),
    ],
)  # fmt: skip
def test_an_error_gives_its_cause(status, kind, reason, expected):
    assert expected in str(RefusedError(status, {"type": kind, "reason": reason}))
