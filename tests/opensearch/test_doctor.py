"""`polarity doctor` on a real node. Other tests share it, so its own settings are left alone."""

import json
import time
from contextlib import closing

import pytest
from typer.testing import CliRunner

from stream.cli.main import build_app
from stream.settings import load_settings
from stream.store.posts import DAY
from stream.tools.doctor.settings import check_settings
from tests.support import needs
from tests.support.kafka import flags, free_port
from tests.support.opensearch_cluster import call
from tests.support.opensearch_gate import Gate

needs.library("opensearchpy")

from stream.store.opensearch.connection import Connection  # noqa: E402
from stream.store.opensearch.indices import CARDS, STATE, mapping_of, posts_of  # noqa: E402
from stream.tools.doctor.opensearch import cluster  # noqa: E402
from stream.tools.doctor.opensearch.view import ClusterView  # noqa: E402

WATERMARK = "cluster.routing.allocation.disk.watermark"


@pytest.fixture
def view(new_http_address):
    web = load_settings(web={"store": new_http_address()}).web
    with closing(Connection(web.store, web)) as connection:
        yield ClusterView(connection, web)


@pytest.fixture
def doctor(kafka_settings, monkeypatch):
    """What it says of the store, as lines."""
    monkeypatch.setattr("stream.monitoring.configure_logging", lambda settings: None)

    def run(store, *options):
        command = ["doctor", "--json", "--store", store, *flags(kafka_settings), *options]
        result = CliRunner().invoke(build_app(["doctor"]), command, catch_exceptions=False)
        findings = json.loads(result.stdout)["findings"]
        assert result.exit_code == any(each["status"] == "failure" for each in findings)
        return "".join(
            "{status} {message} {remedy}\n".format(**each)
            for each in findings
            if each["check"] in ("store", "indices", "indexers")
        )

    return run


def test_it_passes_the_stores_own_indices_and_names_what_others_did(view, doctor, opensearch):
    address, name, today = view.connection.name, view.indices.name, int(time.time() // DAY)
    said = doctor(address)
    assert "ok OpenSearch 3." in said and "no index yet" in said and "No indexer is" in said
    assert view.indices.existing() == []

    for index in (STATE, CARDS, posts_of(today), posts_of(today - 40)):
        view.indices.create(index)
    view.indices.freeze(posts_of(today - 40))
    said = doctor(address, "--for", "web")
    assert "4 index(es) have the mappings" in said
    assert {line.split()[0] for line in said.splitlines()} == {"ok"}

    changed = mapping_of("posts")
    changed["properties"] = changed["properties"] | {"tags": {"type": "text"}}
    nowhere = {"index.routing.allocation.require._name": "none"}
    for method, path, body in [
        ("PUT", f"{name(posts_of(today - 1))}", {"mappings": changed}),
        ("PUT", f"{name('sums')}?wait_for_active_shards=0", {"settings": nowhere}),
        ("PUT", f"{name(posts_of(today))}/_settings", {"index.blocks.write": True}),
        ("PUT", f"{name(STATE)}/_mapping", {"_meta": {"format": 99}}),
    ]:
        call(opensearch, method, f"/{path}", body)
    said = doctor(address, "--for", "web")
    for failure in (
        f"{name(posts_of(today - 1))}: the mapping differs in tags,",
        f"No node has the data of {name('sums')}.",
        f"{name('sums')}: not made by polarity-stream",
        f"{name(posts_of(today))}: index.blocks.write is on",
        f"{name(STATE)}: made by a later release",
    ):
        assert f"failure {failure}" in said
    assert "the alias that writes go through is gone" in said


def test_a_store_that_cannot_be_reached_is_one_failure(doctor, opensearch):
    (line,) = doctor(f"http://127.0.0.1:{free_port()}", "--for", "web").splitlines()
    assert line.startswith("failure") and "does not answer" in line
    with Gate(opensearch, login="me:right") as gate:
        address = gate.url.replace("//", "//me:mistaken@")
        (line,) = doctor(address, "--for", "web").splitlines()
        assert "wants a login" in line and "mistaken" not in line
        assert doctor(address, "--for", "replay") == ""


@pytest.mark.parametrize(
    ("check", "settings", "expected"),
    [
        (cluster.check_disks, {"low": "0.85", "flood_stage": "95%"}, ("warning", "At 5.0 GB")),
        (cluster.check_disks, {"low": "20gb", "flood_stage": "12gb"}, ("failure", "Under 12.9")),
        (cluster.check_disks, {"low": "91%", "flood_stage": "500b"}, ("ok", "10.0 GB free")),
        (cluster.check_switches, {"cluster.blocks.create_index": "true"}, ("failure", "is on")),
        (cluster.check_switches, {"script.allowed_types": ["stored"]}, ("failure", "scripts")),
        (cluster.check_switches, {"script.allowed_contexts": ["score"]}, ("failure", "scripts")),
        (cluster.check_open_indices, {"search.max_open_pit_context": "31"}, ("warning", "to 32 ")),
        (cluster.check_shard_limit, {"cluster.max_shards_per_node": "46"}, ("ok", "have 46 ")),
        (cluster.check_shard_limit, {"cluster.max_shards_per_node": "15"}, ("warning", "has 10")),
        (cluster.check_shard_limit, {"cluster.max_shards_per_node": "14"}, ("failure", "to 46")),
    ],
)  # fmt: skip
def test_the_clusters_settings_are_weighed(view, check, settings, expected):
    """On the node's real answers, with a disk that is 90% full and ten shards in use."""
    given = {name if "." in name else f"{WATERMARK}.{name}": x for name, x in settings.items()}
    assert given.keys() <= view.settings.keys()
    view.settings |= given | {"cluster.routing.allocation.disk.threshold_enabled": "true"}
    view.health |= {"active_shards": 10, "initializing_shards": 0, "unassigned_shards": 0}
    for disk in view.disks.values():
        disk |= {"total_in_bytes": 100e9, "available_in_bytes": 10e9}

    (finding,) = check(view)

    assert finding.status == expected[0] and expected[1] in f"{finding.message} {finding.remedy}"


def test_more_replicas_than_the_nodes_can_hold_are_pointed_out(view):
    view.web = view.web.model_copy(update={"store_replicas": 1})
    (finding,) = cluster.check_health(view)
    assert (finding.status, "takes 2 nodes" in finding.message) == ("warning", True)


def test_a_password_that_others_could_read_is_pointed_out(tmp_path):
    config = tmp_path / "polarity.toml"
    config.write_text('[web]\nstore = "http://me:hidden@search.example:9200"')
    config.chmod(0o644)
    said = " ".join(each.message for each in check_settings(load_settings(config), config))
    assert "in the clear" in said and "can read the password of web.store" in said
    assert "hidden" not in said
