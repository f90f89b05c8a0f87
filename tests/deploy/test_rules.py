import re

import pytest

from stream.settings import Settings
from stream.settings.up import UpSettings
from stream.tools.up.desk import Desk
from stream.tools.up.folder import DataFolder
from tests.support.deploy import DEPLOY, ROOT, read_yaml, run, shipped_rules
from tests.support.needs import program

CASES = sorted((ROOT / "tests/deploy/rules").glob("*.yml"))
ALERTMANAGER = DEPLOY / "alertmanager/alertmanager.yml"


def alert_names():
    return {rule["alert"] for rule in shipped_rules() if "alert" in rule}


@pytest.mark.parametrize("file", ["prometheus.yml", "up.yml"])
def test_prometheus_accepts_its_configuration(file):
    output = run(program("promtool"), "check", "config", DEPLOY / "prometheus" / file)
    assert sum(map(int, re.findall(r"(\d+) rules found", output))) == len(shipped_rules())


def test_prometheus_looks_for_each_part_of_a_desk_at_its_usual_port(tmp_path):
    desk = Desk(DataFolder(tmp_path), Settings(), {}, restarts=True)
    parts = {part.name: part for part in desk.services} | {
        "web": desk.page,
        "ingest": desk.page_sources,
    }
    listening = {job: part.listener.url for job, part in parts.items()}
    listening["supervisor"] = f"http://127.0.0.1:{UpSettings.usual_metrics_port}"
    config = read_yaml(DEPLOY / "prometheus/up.yml")
    scraped = {
        job["job_name"]: f"http://{job['static_configs'][0]['targets'][0]}"
        for job in config["scrape_configs"]
        if job["job_name"] != "alertmanager"
    }
    assert scraped == listening
    assert config["global"]["external_labels"]["page_url"] == listening["web"]


@pytest.mark.slow
@pytest.mark.parametrize("cases", CASES, ids=lambda file: file.stem)
def test_alerts_fire_and_stay_quiet_as_they_should(cases):
    assert "SUCCESS" in run(program("promtool"), "test", "rules", cases)


def test_every_alert_has_a_firing_and_a_quiet_case():
    cases = {
        (case["alertname"], "exp_alerts" in case)
        for file in CASES
        for test in read_yaml(file)["tests"]
        for case in test["alert_rule_test"]
    }
    assert cases == {(name, fires) for name in alert_names() for fires in (True, False)}


def test_the_manual_says_what_to_do_about_every_alert():
    manual = (ROOT / "docs/deploy.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([A-Z][a-z]\w+)` \|", manual, re.MULTILINE)) == alert_names()


def test_every_threshold_is_both_defined_and_used():
    rules = shipped_rules()
    used = {name for rule in rules for name in re.findall(r"polarity_threshold:\w+", rule["expr"])}
    (group,) = read_yaml(DEPLOY / "prometheus/rules/thresholds.yml")["groups"]
    assert used == {rule["record"] for rule in group["rules"]}


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [(["alertname=NegativeSpike", "brand=Acme"], "brands"), (["alertname=LagHigh"], "operations")],
)
def test_alerts_reach_the_people_they_concern(labels, receiver):
    routed = run(
        program("amtool"), "config", "routes", "test", "--config.file", ALERTMANAGER, *labels
    )
    assert routed.strip() == receiver


def test_inhibitions_name_real_alerts():
    named = set(re.findall(r"\b(?:[A-Z][a-z]+){2,}\b", str(read_yaml(ALERTMANAGER))))
    assert named and named <= alert_names()
