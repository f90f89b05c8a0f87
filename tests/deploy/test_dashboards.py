import re
from itertools import product

import pytest

from deploy.grafana.files import rendered
from tests.support.deploy import DEPLOY, panel_queries, read_yaml, shipped_dashboards

each_dashboard = pytest.mark.parametrize(
    "dashboard", shipped_dashboards(), ids=lambda dashboard: dashboard["uid"]
)


def test_the_committed_json_is_current():
    committed = {
        file: file.read_text(encoding="utf-8") for file in DEPLOY.glob("grafana/dashboards/*")
    }
    assert committed == rendered(), "run: python -m deploy.grafana"


@each_dashboard
def test_panels_tile_the_grid(dashboard):
    cells = [
        cell
        for at in (panel["gridPos"] for panel in dashboard["panels"])
        for cell in product(range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"]))
    ]
    assert sorted(cells) == list(product(range(24), range(len(cells) // 24)))


@each_dashboard
def test_queries_use_the_provisioned_source_and_declared_variables(dashboard):
    (source,) = read_yaml(DEPLOY / "grafana/provisioning/datasources/prometheus.yml")["datasources"]
    variables = {variable["name"] for variable in dashboard["templating"].get("list", ())}
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", ())]
    assert {target["datasource"]["uid"] for target in targets} == {source["uid"]}
    used = {name for target in targets for name in re.findall(r"\$(\w+)", target["expr"])}
    assert used - {"__range", "__rate_interval"} == variables


def test_a_brand_enters_a_query_only_where_grafana_escapes_it():
    expressions = " ".join(expression for _, expression in panel_queries())
    assert set(re.findall(r"\w*\W{0,3}\$\{?brand\b.", expressions)) == {'brand=~"$brand"'}
    brand, *_ = shipped_dashboards()[0]["templating"]["list"]
    assert (brand["name"], brand["multi"]) == ("brand", True)
