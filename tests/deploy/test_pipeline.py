"""Prometheus and Alertmanager, on the shipped rules, against a running pipeline."""

import html
import json
import re
import time
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from kafka import KafkaProducer

from stream.kafka.topics import ensure_topics
from tests.support.deploy import (
    DEPLOY,
    mark_queries,
    panel_queries,
    shipped_dashboards,
    shipped_rules,
)
from tests.support.jetstream import Jetstream
from tests.support.kafka import Scrape, fresh_settings, http_get, produce
from tests.support.published import sample_labels
from tests.support.stack import Stack

AWKWARD = 'Bob\'s "Café" (A+) \\ {{Co}} | <!channel>&'
BRANDS = {"Zorblax": "zorblax", "Replayed": "replayco", "Late": "lateco"}
JOBS = {
    "scorer": ["scorer"],
    "trainer": ["trainer"],
    "web": ["web"],
    "alerter": ["alerter"],
    "ingest": ["bluesky", "sources"],
}
SERVICES = [service for services in JOBS.values() for service in services]
HOURS_AGO = int(time.time()) - 3 * 3600
COMPLAINT = "{} is terrible, the worst service ever, I hate it ({})"


@pytest.fixture(scope="module")
def stack(broker, tmp_path_factory):
    """A pipeline that has seen a little of everything, and a burst of complaints about BRANDS.

    Those about "Late" were waiting when the scorer started. AWKWARD is added on the page.
    """
    folder = tmp_path_factory.mktemp("stack")
    settings = folder / "polarity.toml"
    more = [f"\n[[brands]]\nname = {json.dumps(n)}\nmatch = ['{t}']" for n, t in BRANDS.items()]
    shipped = (DEPLOY / "polarity.toml").read_text(encoding="utf-8")
    settings.write_text(shipped + "".join(more), encoding="utf-8")
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)
    with closing(KafkaProducer(bootstrap_servers=kafka.bootstrap)) as producer:
        for number in range(60):
            complaint = COMPLAINT.format("lateco", number).encode()
            producer.send(topics.raw, complaint, timestamp_ms=1000 * (HOURS_AGO + number))
        producer.flush()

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
        for service in SERVICES:
            stack.start(service)
        for service in SERVICES:
            stack.wait_until_ready(service)
        # A source that connected in the last 20 minutes would hold a surge back.
        connected = {'polarity_source_connected{source="bluesky"}': 1}
        stack.add_history(usual_week(stack, "Zorblax") | connected, 20 * 60)
        stack.start_monitors(JOBS)
        stack.start("sample")
        stack.link = stack.execute("web", "page.py", "link").strip()
        ask_the_page(stack, f"brands/{quote(AWKWARD, safe='')}", "PUT", {"match": ["bobsbest"]})
        # A counter's rise shows only against an earlier scrape.
        stack.wait_until(lambda: len(stack.query("up == 1")) == len(SERVICES))
        stack.wait_until(lambda: stack.query(of_brand("polarity_brand_info", AWKWARD)))

        replayed = [
            {"id": f"old-{n}", "text": COMPLAINT.format("replayco", n), "mode": "replay"}
            for n in range(60)
        ]
        produce(kafka, topics.raw, [*replayed, {"limit": {"track": 1}}, b"\xff"])
        counted = 'sum(polarity_brand_mentions_total{brand="Replayed"}) == 60'
        stack.wait_until(lambda: stack.query(counted))
        for number in range(60):
            jetstream.post(COMPLAINT.format("zorblax", number))
        produce(kafka, topics.raw, [{"text": COMPLAINT.format("bobsbest", n)} for n in range(60)])
        for brand in ("Zorblax", AWKWARD, "Late"):
            notified(stack, brand)
        notified(stack, "Zorblax", "VolumeSurge")
        # Only now, as they lead to a new model, which would silence those alerts.
        produce(kafka, topics.labeled, [*sample_labels(250), ("bad", b"\xff")])
        yield stack


def usual_week(stack, brand):
    """The baselines of a brand with 4 posts in 15 minutes, a fifth of them negative."""
    scrape = Scrape(http_get(stack.ports["scorer"], "/metrics")[1])
    (rule,) = scrape.series("polarity_brand_info", brand=brand)
    (scoring,) = scrape.series("polarity_scoring_info")

    def series(name, **labels):
        labels |= rule.labels | {"window": "15m"}
        return name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"

    return {
        series("scoring_window:polarity_mentions:baseline", **scoring.labels): 1000,
        series("scoring_window:polarity_negative_mentions:baseline", **scoring.labels): 200,
        series("rule_window:polarity_volume:baseline"): 4,
    }


def of_brand(metric, brand):
    return f"{metric}{{brand={json.dumps(brand)}}}"


def ask_the_page(stack, route, method="GET", body=None):
    address, token = stack.link.split("#token=")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    signed = Request(f"{address}api/{route}", body and json.dumps(body).encode(), headers)
    signed.method = method
    with build_opener(ProxyHandler({})).open(signed, timeout=60) as answer:
        return json.loads(answer.read() or "null")


def posts_behind(stack, alert):
    link = urlsplit(alert["annotations"]["posts"])
    assert link.port == stack.ports["web"]
    # Times that are fixed, where a period would move on.
    assert set(dict(parse_qsl(link.query))) - {"label"} == {"brand", "from", "to"}
    return ask_the_page(stack, f"posts?{link.query}&limit=100")["posts"]


def notified(stack, brand, name="Negative"):
    def find():
        messages = [each for each in stack.notifications if each["receiver"] == "brands"]
        alerts = [alert for message in messages for alert in message["alerts"]]
        alerts = [alert for alert in alerts if alert["labels"]["alertname"].startswith(name)]
        return next((alert for alert in alerts if alert["labels"]["brand"] == brand), None)

    return stack.wait_until(find)


def as_grafana_sends(expression, brand=".+"):
    values = {
        "brand": brand,
        "mode": ".+",
        "window": "1m",
        "__range": "4s",
        "__interval": "1m",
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


def test_a_surge_reaches_the_webhook(stack):
    alert = notified(stack, "Zorblax", "VolumeSurge")
    assert alert["annotations"]["summary"].endswith("posts in the last 15m, against a usual 4.")
    stack.wait_until(lambda: len(posts_behind(stack, alert)) == 60)


def test_a_backlog_is_reported_with_its_own_times_and_its_link_shows_its_posts(stack):
    alert = notified(stack, "Late")
    began = datetime.fromtimestamp(HOURS_AGO, UTC)
    assert f"in a backlog from {began.day} {began:%b %H:%M} to " in alert["annotations"]["summary"]
    stack.wait_until(lambda: len(posts_behind(stack, alert)) == 60)
    assert stack.query('ALERTS{brand="Late", window!="backlog"}') == []


def test_slack_gets_the_summary_and_the_link_and_a_name_stays_text(stack):
    annotations = notified(stack, AWKWARD)["annotations"]

    def find():
        shown = [message["attachments"][0] for message in stack.slack_messages]
        return next((each for each in shown if annotations["posts"] in each["text"]), None)

    message = stack.wait_until(find)
    summary = html.escape(annotations["summary"], quote=False)
    assert message["text"] == f"{summary} <{annotations['posts']}|See the posts>\n"
    assert html.escape(AWKWARD, quote=False) in message["title"]
    assert "<!channel>" not in json.dumps(stack.slack_messages)


def test_a_brand_from_the_page_is_reported_by_its_exact_name_with_a_link_to_the_page(stack):
    alert = notified(stack, AWKWARD)
    assert alert["labels"]["alertname"] == "NegativeWithoutBaseline"
    assert alert["annotations"]["summary"].startswith(f"{AWKWARD}: ")
    stack.wait_until(lambda: len(posts_behind(stack, alert)) == 60)


def test_the_metrics_follow_a_brand_that_is_added_edited_and_removed(stack):
    def rules():
        return {it["metric"]["rule"] for it in stack.query('polarity_brand_info{brand="Brief"}')}

    ask_the_page(stack, "brands/Brief", "PUT", {"match": ["briefco"]})
    first = stack.wait_until(rules)
    ask_the_page(stack, "brands/Brief", "PUT", {"query": "briefco OR briefly"})
    (second,) = stack.wait_until(lambda: rules() - first)
    # A scrape that takes over its second leaves the series out until the next.
    marks = as_grafana_sends(mark_queries()["Brand rule"], "Brief")
    stack.wait_until(lambda: second in {mark["metric"]["rule"] for mark in stack.query(marks)})
    ask_the_page(stack, "brands/Brief", "DELETE")
    stack.wait_until(lambda: not stack.query('{__name__=~"polarity_.*", brand="Brief"}'))
    assert stack.query('count_over_time(ALERTS{brand="Brief"}[1h])') == []


def test_replays_raise_no_alert(stack):
    alerts = stack.query('count_over_time(ALERTS{brand!=""}[1h])')
    assert {alert["metric"]["brand"] for alert in alerts} == {"Zorblax", "Late", AWKWARD}


def test_the_page_needs_the_token_in_its_link_and_passes_its_health_check(stack):
    assert http_get(stack.ports["web"], "/api/status")[0] == 401
    assert ask_the_page(stack, "status")
    assert stack.link.partition("#token=")[2] not in stack.log("web")
    stack.execute("web", "probe.py", stack.ports["web"])


def test_every_query_of_every_panel_returns_data(stack):
    # A fallback of zero would hide a query that matches nothing.
    empty = [
        (title, as_grafana_sends(e).removesuffix(" or vector(0)"))
        for title, e in [*panel_queries(), *mark_queries().items()]
    ]
    start = stack.monitored_since

    def has_data(expression):
        end = time.time()
        found = stack.api("query_range", query=expression, start=start, end=end, step=1)["result"]
        return any(value != "NaN" for series in found for _, value in series["values"])

    def all_have_data():
        ask_the_page(stack, "status")
        while empty and has_data(empty[-1][1]):
            empty.pop()
        return not empty

    stack.wait_until(lambda: stack.query("polarity_gate_log_loss"))
    try:
        stack.wait_until(all_have_data, timeout=120)
    except AssertionError as error:
        error.add_note(f"No data: {[query for query in empty if not has_data(query[1])]}")
        raise


def test_the_variables_offer_the_brands_and_one_can_be_chosen_whatever_its_name(stack):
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
    # Only `polarity up` exports the first. The indexer's metrics come from the page's job here.
    missing = {each for each in selectors if not stack.query(f"last_over_time({each}[1h])")}
    assert missing == {"polarity_part_restarts_total", 'polarity_web_lag_records{job="indexer"}'}
    assert "polarity_web_lag_records" in selectors
    rules = [rule for group in stack.api("rules")["groups"] for rule in group["rules"]]
    assert len(rules) == len(shipped_rules())
    assert [rule["lastError"] for rule in rules if rule["health"] == "err"] == []
