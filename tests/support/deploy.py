"""The shipped deployment files, and the programs that check them."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from tests.support.needs import missing

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"


def run(*command, **options):
    """The output of a command that must succeed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compose_services(**variables):
    """The services as `docker compose config` resolves them, which needs no engine."""
    command = [*_compose(), "--env-file", os.devnull, "--profile", "*", "config", "--format=json"]
    environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    return json.loads(run(*command, cwd=ROOT, env=environment | variables))["services"]


def read_yaml(path):
    import yaml

    return yaml.safe_load(path.read_text(encoding="utf-8"))


def shipped_rules():
    files = sorted(DEPLOY.glob("prometheus/rules/*.yml"))
    return [
        rule for file in files for group in read_yaml(file)["groups"] for rule in group["rules"]
    ]


def shipped_dashboards():
    files = sorted(DEPLOY.glob("grafana/dashboards/*.json"))
    return [json.loads(file.read_text(encoding="utf-8")) for file in files]


def panel_queries():
    """The title and expression of each query on each dashboard."""
    return [
        (f"{dashboard['title']} / {panel['title']}", target["expr"])
        for dashboard in shipped_dashboards()
        for panel in dashboard["panels"]
        for target in panel.get("targets", ())
    ]


def mark_queries():
    """The expression of each kind of mark on the charts, by its name."""
    return {
        marks["name"]: marks["expr"]
        for dashboard in shipped_dashboards()
        for marks in dashboard["annotations"]["list"]
    }


@cache
def _compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            answer = subprocess.run([*command, "version"], capture_output=True, text=True)
            # Version 1, which Debian 12 has, calls itself "docker-compose".
            if "Docker Compose version" in answer.stdout:
                return command
    return missing("Docker Compose 2 or later")
