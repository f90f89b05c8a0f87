"""docker-compose.yml, against the real command line, settings and broker."""

import os
import re
from contextlib import closing
from functools import reduce
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pytest

from stream.settings import load_settings
from stream.tools.up.folder import DataFolder, names_a_cluster
from tests.support.deploy import DEPLOY, ROOT, compose_services, read_yaml, run
from tests.support.kafka import flags
from tests.support.needs import program

DOCKERFILE = (DEPLOY / "Dockerfile").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def services():
    return compose_services()


@pytest.fixture(scope="module")
def ours(services):
    """The services that each run one part."""
    return {name: each for name, each in services.items() if "build" in each and name != "desk"}


def on_the_host(service, path):
    """The file of the repository that a container sees at `path`."""
    for mount in service["volumes"]:
        if mount["type"] == "bind" and PurePosixPath(path).is_relative_to(mount["target"]):
            return ROOT / mount["source"] / PurePosixPath(path).relative_to(mount["target"])
    raise AssertionError(f"nothing is mounted at {path}")


def is_in_a_volume(service, path):
    volumes = [mount["target"] for mount in service["volumes"] if mount["type"] == "volume"]
    return any(PurePosixPath(path).is_relative_to(volume) for volume in volumes)


def options_of(service):
    return dict(option.split("=", 1) for option in service["command"])


def metrics_port(service):
    command = service["command"]
    return (
        service["environment"].get("POLARITY_WEB__PORT")
        or command[command.index("--metrics-port") + 1]
    )


def test_a_plain_up_starts_every_part_but_the_optional_ones(services):
    started = {name for name, service in services.items() if "profiles" not in service}
    assert set(services) - started == {"bluesky", "mastodon", "x", "desk", "opensearch", "indexer"}
    assert started == {
        "kafka",
        "scorer",
        "trainer",
        "web",
        "alerter",
        "sources",
        "sample",
        "prometheus",
        "alertmanager",
        "grafana",
    }


def test_images_are_pinned_and_none_runs_as_root(services):
    pulled = [service for service in services.values() if "image" in service]
    images = [service["image"] for service in pulled] + re.findall(r"FROM (\S+:\S+)", DOCKERFILE)
    stages = [re.findall(r"USER (\w+)", stage) for stage in DOCKERFILE.split("\nFROM ")]
    users = [service["user"] for service in pulled] + [stage[-1] for stage in stages if stage]
    assert (len(images), len(users)) == (6, 7)
    assert all(re.search(r":v?\d+\.\d+\.\d+", image) for image in images), images
    assert not {"root", "0"} & set(users)


def test_ports_are_on_loopback_and_scorers_can_be_scaled(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & set(services["scorer"])


def test_every_lasting_service_has_a_health_check(services, ours):
    assert {name for name in services if "healthcheck" not in services[name]} == {"sample"}
    for name in set(ours) - {"sample"}:
        assert ours[name]["healthcheck"]["test"][-2:] == ["probe.py", metrics_port(ours[name])]


def test_the_desk_stands_alone_with_a_local_broker_and_all_state_in_a_volume(services, monkeypatch):
    desk = services["desk"]
    *command, data = desk["command"]
    for name, value in desk["environment"].items():
        monkeypatch.setenv(name, value)
    settings = DataFolder(Path(data)).settings(on_the_host(desk, os.environ["POLARITY_CONFIG"]))

    assert command == ["python", "page.py", "up", "--data"]
    assert f"AS {desk['build']['target']}\n" in DOCKERFILE
    assert "depends_on" not in desk and not names_a_cluster(settings)
    assert is_in_a_volume(desk, data) and is_in_a_volume(desk, settings.web.store)
    assert desk["ports"][0]["target"] == int(desk["healthcheck"]["test"][-1]) == settings.web.port


def test_state_is_kept_in_volumes(services):
    for name, path in {
        "kafka": services["kafka"]["environment"]["KAFKA_LOG_DIRS"],
        "opensearch": "/usr/share/opensearch/data",
        "web": services["web"]["environment"]["POLARITY_WEB__STORE"],
        "prometheus": options_of(services["prometheus"])["--storage.tsdb.path"],
        "alertmanager": options_of(services["alertmanager"])["--storage.path"],
    }.items():
        assert is_in_a_volume(services[name], path), name


def test_the_documented_variables_are_the_real_ones():
    used = re.findall(r"\$\{(\w+)", (ROOT / "docker-compose.yml").read_text(encoding="utf-8"))
    manual = (ROOT / "docs/deploy.md").read_text(encoding="utf-8")
    assert set(used) == set(re.findall(r"`([A-Z][A-Z_]+)`", manual)) - {"COMPOSE_PROFILES"}


def test_a_changed_port_reaches_whatever_names_it():
    services = compose_services(PAGE_PORT="8111", KAFKA_PORT="9111", SCORERS="4", SAMPLE="0")
    assert services["web"]["ports"][0]["published"] == "8111"
    for name in ("web", "prometheus"):
        assert services[name]["environment"]["PAGE_URL"] == "http://localhost:8111"
    assert "HOST://127.0.0.1:9111" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert [services[name]["deploy"]["replicas"] for name in ("scorer", "sample")] == [4, 0]


def test_one_variable_moves_every_reader_to_the_store_that_the_indexers_fill(services):
    address = services["indexer"]["environment"]["POLARITY_WEB__STORE"]
    node = services[urlsplit(address).hostname]
    assert f":{urlsplit(address).port}/" in node["healthcheck"]["test"][-1]
    assert node["profiles"] == services["indexer"]["profiles"] == ["opensearch"]
    assert "ports" not in node and "ports" not in services["indexer"]
    assert "['opensearch']" in DOCKERFILE

    moved = compose_services(POST_STORE=address, INDEXERS="3")
    stores = {each.get("environment", {}).get("POLARITY_WEB__STORE") for each in moved.values()}
    assert stores == {address, None}
    assert moved["indexer"]["deploy"]["replicas"] == 3


def test_every_variable_sets_a_real_setting(services, ours, monkeypatch):
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    for service in ours.values():
        variables = {name: value for name, value in service["environment"].items() if "__" in name}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        settings = load_settings(on_the_host(service, service["environment"]["POLARITY_CONFIG"]))
        for name, value in variables.items():
            path = name.removeprefix("POLARITY_").lower().split("__")
            assert str(reduce(getattr, path, settings)).lower() == value.lower()
        assert f"INTERNAL://{settings.kafka.bootstrap}," in listeners


@pytest.mark.parametrize(("name", "fake"), [("mastodon", "mastodon"), ("x", "x_api")])
def test_a_source_without_its_token_names_the_variable(
    name, fake, ours, polarity, kafka_settings, request
):
    """test_pipeline.py runs the commands of the other services."""
    url = request.getfixturevalue(fake).url
    (token,) = [variable for variable in ours[name]["environment"] if variable.endswith("_TOKEN")]
    environment = {
        token: ours[name]["environment"][token],
        "POLARITY_CONFIG": str(DEPLOY / "polarity.toml"),
        f"POLARITY_INGEST__{name.upper()}_URL": url,
    }
    command = [*ours[name]["command"][1:], *flags(kafka_settings)]
    assert token in polarity(*command, env=environment, expect=2).stderr


def test_kafka_knows_every_setting_that_it_is_given(services, kafka_settings):
    from kafka.admin import ConfigResource, ConfigResourceType

    from stream.kafka.clients import new_admin

    with closing(new_admin(kafka_settings)) as admin:
        broker = ConfigResource(ConfigResourceType.BROKER, "1")
        known = admin.describe_configs([broker], config_filter="all")["broker"]["1"]
    given = {
        name.removeprefix("KAFKA_").lower().replace("_", ".")
        for name in services["kafka"]["environment"]
        if name.startswith("KAFKA_")
    }
    assert given - set(known) == set()


@pytest.mark.parametrize(
    ("name", "names"),
    [("prometheus", ["prometheus"]), ("alertmanager", ["prometheus-alertmanager", "alertmanager"])],
)
def test_monitors_know_their_flags_and_find_their_files(name, names, services):
    options = options_of(services[name])
    # A flag that the program lacks is an error even beside --version.
    run(program(*names), *services[name]["command"], "--version")
    assert on_the_host(services[name], options["--config.file"]).is_file()


def test_prometheus_looks_for_each_part_where_it_listens(services, ours):
    listening = {
        f"{alias}:{metrics_port(service)}"
        for name, service in ours.items()
        if name != "sample"
        for alias in (service["networks"]["default"] or {}).get("aliases", [name])
    }
    listening |= {
        f"{name}:{services[name]['ports'][0]['target']}" for name in ("alertmanager", "grafana")
    }
    jobs = read_yaml(DEPLOY / "prometheus/prometheus.yml")["scrape_configs"]
    by_dns = {
        f"{at['names'][0]}:{at['port']}" for job in jobs for at in job.get("dns_sd_configs", ())
    }
    fixed = {at["targets"][0] for job in jobs for at in job.get("static_configs", ())}
    assert by_dns | fixed == listening
    assert f"scorer:{metrics_port(ours['scorer'])}" in by_dns


def test_grafana_finds_its_files_and_escapes_quotes(services):
    grafana = services["grafana"]
    provisioning = "/etc/grafana/provisioning"
    (provider,) = read_yaml(on_the_host(grafana, f"{provisioning}/dashboards/polarity.yml"))[
        "providers"
    ]
    (source,) = read_yaml(on_the_host(grafana, f"{provisioning}/datasources/prometheus.yml"))[
        "datasources"
    ]
    home = on_the_host(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home in on_the_host(grafana, provider["options"]["path"]).iterdir()
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    assert (
        "prometheusSpecialCharsInLabelValues" in grafana["environment"]["GF_FEATURE_TOGGLES_ENABLE"]
    )


def test_the_image_copies_only_what_exists_and_is_sent_to_the_builder():
    copies = re.findall(r"^COPY (?!--from)(?:--\S+ )?(.+) \S+$", DOCKERFILE, re.MULTILINE)
    copied = {source.rstrip("/") for sources in copies for source in sources.split()}
    ignored = (ROOT / ".dockerignore").read_text(encoding="utf-8")
    assert copied == set(re.findall(r"^!(.+)", ignored, re.MULTILINE))
    assert [source for source in copied if not (ROOT / source).exists()] == []
