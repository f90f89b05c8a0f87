"""Prometheus and Alertmanager, on the shipped rules, against a running pipeline."""

import json
import re
import time
from urllib.parse import parse_qsl, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from stream.kafka.topics import ensure_topics
from tests.support.deploy import DEPLOY, panel_queries, shipped_dashboards, shipped_rules
from tests.support.jetstream import Jetstream
from tests.support.kafka import fresh_settings, http_get, produce
from tests.support.published import sample_labels
from tests.support.stack import Stack

AWKWARD = 'Bob\'s "Best" (A+) \\ {{Co}} | <b>&'
BRANDS = {"Zorblax": "zorblax", AWKWARD: "bobsbest", "Replayed": "replayco"}
JOBS = {"scorer": "scorer", "trainer": "trainer", "web": "web", "ingest": "bluesky"}
COMPLAINT = "{} is terrible, the worst service ever, I hate it ({})"


@pytest.fixture(scope="module")
def stack(broker, tmp_path_factory):
    """A pipeline that has seen a little of everything, and a burst of complaints about BRANDS."""
    folder = tmp_path_factory.mktemp("stack")
    settings = folder / "polarity.toml"
    more = [f"\n[[brands]]\nname = {json.dumps(n)}\nmatch = ['{t}']" for n, t in BRANDS.items()]
    shipped = (DEPLOY / "polarity.toml").read_text(encoding="utf-8")
    settings.write_text(shipped + "".join(more), encoding="utf-8")
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)

    with (
        Jetstream() as jetstream,
        Stack(
            folder,
            kafka,
            settings,
            POLARITY_INGEST__BLUESKY_URL=jetstream.url,
            POLARITY_TRAINER__EVERY="1",
        ) as stack,
    ):
        for service in JOBS.values():
            stack.start(service)
        baseline = 'brand_window:polarity_{}:baseline{{brand="Zorblax",window="15m"}}'.format
        stack.add_history(
            {baseline("mentions"): 1000, baseline("negative_mentions"): 200}, 4 * 3600
        )
        stack.start_monitors(JOBS)
        for service in JOBS.values():
            stack.wait_until_ready(service)
        stack.start("sample")
        # A counter's rise shows only against an earlier scrape.
        stack.wait_until(lambda: len(stack.query("up == 1")) == len(JOBS))
        stack.wait_until(lambda: stack.query("polarity_brand_mentions_total"))

        produce(kafka, topics.labeled, [*sample_labels(250), ("bad", b"\xff")])
        replayed = [
            {"id": f"old-{n}", "text": COMPLAINT.format("replayco", n), "mode": "replay"}
            for n in range(60)
        ]
        produce(kafka, topics.raw, [*replayed, {"id": "1", "text": "gut", "lang": "de"}, b"\xff"])
        counted = 'sum(polarity_brand_mentions_total{brand="Replayed"}) == 60'
        stack.wait_until(lambda: stack.query(counted))
        for number in range(60):
            jetstream.post(COMPLAINT.format("zorblax", number))
            jetstream.post(COMPLAINT.format("bobsbest", number))
        yield stack


@pytest.fixture(scope="module")
def link(stack):
    return stack.execute("web", "page.py", "link").strip()


def use_the_page(link):
    address, token = link.split("#token=")
    signed = Request(f"{address}api/status", headers={"Authorization": f"Bearer {token}"})
    with build_opener(ProxyHandler({})).open(signed, timeout=60) as answer:
        return answer.status


def notified(stack, brand):
    def find():
        messages = [each for each in stack.notifications if each["receiver"] == "brands"]
        alerts = [alert for message in messages for alert in message["alerts"]]
        return next((alert for alert in alerts if alert["labels"]["brand"] == brand), None)

    return stack.wait_until(find)


def as_grafana_sends(expression, brand=".+"):
    values = {
        "brand": brand,
        "mode": ".+",
        "window": "1m",
        "__range": "4s",
        "__rate_interval": "1m",
    }
    return re.sub(r"\$(\w+)", lambda variable: values[variable[1]], expression)


def test_a_burst_of_negative_posts_reaches_the_webhook(stack):
    alert = notified(stack, "Zorblax")
    assert alert["labels"] == {
        "alertname": "NegativeSpike",
        "brand": "Zorblax",
        "severity": "critical",
        "window": "15m",
    }
    assert alert["annotations"]["summary"].endswith("against a usual 20%.")


def test_a_new_brand_is_reported_by_its_exact_name_with_a_link_to_the_page(stack):
    alert = notified(stack, AWKWARD)
    assert alert["labels"]["alertname"] == "NegativeWithoutBaseline"
    assert alert["annotations"]["summary"].startswith(f"{AWKWARD}: ")
    link = urlsplit(alert["annotations"]["posts"])
    assert link.port == stack.ports["web"]
    assert dict(parse_qsl(link.query)) == {"brand": AWKWARD, "label": "negative", "period": "15m"}


def test_replays_raise_no_alert(stack):
    notified(stack, "Zorblax")
    alerts = stack.query('ALERTS{brand!=""}')
    assert {alert["metric"]["brand"] for alert in alerts} == {"Zorblax", AWKWARD}


def test_the_page_needs_the_token_in_its_link_and_passes_its_health_check(stack, link):
    assert http_get(stack.ports["web"], "/api/status")[0] == 401
    assert use_the_page(link) == 200
    assert link.partition("#token=")[2] not in stack.log("web")
    stack.execute("web", "probe.py", stack.ports["web"])


def test_every_query_of_every_panel_returns_data(stack, link):
    # A fallback of zero would hide a query that matches nothing.
    empty = [
        (title, as_grafana_sends(e).removesuffix(" or vector(0)")) for title, e in panel_queries()
    ]
    start = time.time() - 300

    def has_data(expression):
        end = time.time()
        found = stack.api("query_range", query=expression, start=start, end=end, step=1)["result"]
        return any(value != "NaN" for series in found for _, value in series["values"])

    def all_have_data():
        use_the_page(link)
        while empty and has_data(empty[-1][1]):
            empty.pop()
        return not empty

    stack.wait_until(lambda: stack.query("polarity_gate_log_loss"))
    try:
        stack.wait_until(all_have_data, timeout=45)
    except AssertionError as error:
        error.add_note(f"No data: {[query for query in empty if not has_data(query[1])]}")
        raise


def test_the_variables_offer_the_brands_and_one_can_be_chosen_whatever_its_name(stack):
    notified(stack, AWKWARD)
    variable, *_ = shipped_dashboards()[0]["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    assert AWKWARD in stack.api(f"label/{label}/values", **{"match[]": metric})

    # Grafana escapes it as a regular expression, and that as a string.
    escaped = json.dumps(re.sub(r"""[\\"'$^*{}\[\]+?.()|]""", r"\\\g<0>", AWKWARD))[1:-1]
    chosen = {
        series["metric"].get("brand")
        for _, expression in panel_queries()
        if "$brand" in expression
        for series in stack.query(as_grafana_sends(expression, escaped))
    }
    assert chosen - {None} == {AWKWARD}


def test_rules_evaluate_and_select_series_that_the_parts_really_export(stack):
    """promtool's cases invent their series, so they cannot notice a renamed metric or label."""
    # A promoted model has no live accuracy until it meets labels that it has not learnt.
    stack.wait_until(lambda: stack.query("polarity_gate_log_loss"))
    produce(stack.kafka, stack.kafka.topic_names()["labeled"], sample_labels(270, 250))
    stack.wait_until(lambda: stack.query("polarity_live_accuracy_ratio"))
    selectors = {
        selector
        for rule in shipped_rules()
        for selector in re.findall(r"(?<![\w:])polarity_\w+(?![\w:])(?:\{.*?\})?", rule["expr"])
    }
    assert selectors
    assert [selector for selector in selectors if not stack.query(selector)] == []
    rules = [rule for group in stack.api("rules")["groups"] for rule in group["rules"]]
    assert len(rules) == len(shipped_rules())
    assert [rule["lastError"] for rule in rules if rule["health"] == "err"] == []
