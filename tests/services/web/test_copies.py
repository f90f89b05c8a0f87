"""Two pages and an indexer on OpenSearch. Each request goes to the other page than the last.

Nothing here waits between a change and reading it back, unless it must pass through the indexer.
The tests follow on from each other, and the last checks that they have used every route.
"""

import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from stream.kafka.topics import ensure_topics
from stream.services.indexer.history.worker import QUICK_STEPS
from stream.services.web.openapi.document import routes
from tests.support import patience
from tests.support.balancer import Balancer
from tests.support.kafka import Command, flags, free_port, fresh_settings, produce, read_json
from tests.support.opensearch_cluster import call
from tests.support.people import TOKEN, holder
from tests.support.receivers import web_receiver
from tests.support.themes import posts_about
from tests.support.web import PageClient, iso, scored, store_at

SETTINGS = '[[brands]]\nname = "Acme"\n[web]\nallow_private_urls = true\n'
BOTH = {"Acme": "neutral", "Rivalco": "neutral"}
POSTS = [*posts_about("bags", "food", "app", ago=600), scored("two", brands=BOTH, author="kim")]


class InTurn:
    """Stands in for one page, and notes each route that has answered."""

    def __init__(self, pages, answered):
        self.pages, self.answered = list(pages), answered

    def send(self, method, path, body=None, headers=None):
        self.pages.reverse()
        answer = self.pages[0].send(method, path, body, headers)
        if answer.status < 300:
            self.answered.add(f"{method} {urlsplit(path).path}")
        return answer


@pytest.fixture(scope="module")
def desk(broker, opensearch, tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("copies"), f"t{uuid.uuid4().hex[:10]}"
    (folder / "settings.toml").write_text(SETTINGS)
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)
    produce(kafka, topics.scored, POSTS)
    with ExitStack() as running:
        running.callback(call, opensearch, "DELETE", f"/{name}*")
        gate, hook = Balancer(urlsplit(opensearch).port), running.enter_context(web_receiver())
        running.enter_context(gate)

        def start(log, node, *arguments):
            common = ["--store", f"{node}/{name}", "--config", folder / "settings.toml"]
            env = {"POLARITY_WEB__TOKEN": TOKEN}
            words = [*arguments, *common, *flags(kafka)]
            command = Command(words, folder / f"{log}.log", env, patience.__name__)
            running.callback(command.kill)
            return command

        indexer = start("indexer", opensearch, "indexer", "--metrics-port", free_port())
        commands = [start(each, gate.url, "web", "--port", 0, "--no-index") for each in "ab"]
        pages = [PageClient(each) for each in commands]
        both = InTurn(pages, set())
        admin = holder(both, TOKEN)
        indexer.wait_until(lambda: admin.do("GET", "status")["posts"] == len(POSTS))
        yield SimpleNamespace(
            kafka=kafka,
            store=f"{opensearch}/{name}",
            topics=topics,
            indexer=indexer,
            pages=pages,
            both=both,
            admin=admin,
            gate=gate,
            hook=hook,
        )
        for command in [indexer, *commands]:
            assert "Traceback" not in command.log, command.log


def names(rows):
    return [each["name"] for each in rows]


def test_a_rule_that_is_saved_on_one_page_is_on_the_other(desk):
    do, notify = desk.admin.do, {"notify": [f"json://{desk.hook.address}"]}
    do("PUT", "alerts/Loud", {"on": ["reach"], **notify})
    assert names(do("GET", "alerts")["alerts"]) == ["Loud"]
    assert len(do("GET", "alert-addresses")["addresses"]) == 1
    assert do("POST", "alert-test", notify)
    assert do("POST", "alert-preview", {"on": ["negative"]})
    loud = scored("loud", "Acme is late", brands={"Acme": "negative"}, followers=10**6)
    produce(desk.kafka, desk.topics.scored, [loud])

    do("PUT", "brands/Zed", {"query": "zed"})
    do("PUT", "own-brands/Zed")
    assert do("GET", "status")["own_brands"] == ["Zed"]
    do("DELETE", "own-brands/Zed")
    do("DELETE", "brands/Zed")
    assert names(do("GET", "brands")["brands"]) == ["Acme"]

    do("PUT", "time-zone", {"name": "Europe/Paris"})
    assert do("GET", "time-zone") == {"name": "Europe/Paris"}
    do("PUT", "reports/Weekly", {"every": "week", "paused": True, **notify})
    do("POST", "sent-reports/Weekly")
    assert names(do("GET", "reports")["reports"]) == ["Weekly"]
    do("DELETE", "reports/Weekly")

    source = {"kind": "hacker-news", "options": {"url": f"http://{desk.hook.address}"}}
    do("PUT", "sources/news", source | {"paused": True})
    assert names(do("GET", "sources")["sources"]) == ["news"]
    do("DELETE", "sources/news")


def test_a_session_a_role_and_a_key_hold_on_both_from_the_next_request(desk):
    do = desk.admin.do
    ana = holder(desk.both, desk.admin.invite("Ana", "viewer")).signed_in()
    do("PUT", "people/Ana", {"role": "editor"})
    assert ana.do("GET", "session")["person"] == {"name": "Ana", "role": "editor"}
    ana.do("DELETE", "session")
    assert ana.send("GET", "status").status == 401
    again = holder(desk.both, do("POST", "people/Ana/link")["invitation"]).signed_in()
    assert again.do("GET", "status")
    do("DELETE", "people/Ana")
    assert again.send("GET", "status").status == 401
    assert (do("GET", "people")["people"], bool(do("GET", "changes"))) == ([], True)

    key = do("POST", "keys", {"name": "Shop"})
    program, posts = holder(desk.both, key["secret"]), {"posts": [{"text": "I love Acme"}]}
    assert program.do("POST", "posts", posts)["accepted"] == 1
    assert program.do("POST", "score", posts)["posts"][0]["label"] == "positive"
    assert names(do("GET", "keys")["keys"]) == ["Shop"]
    do("DELETE", f"keys/{key['id']}")
    assert program.send("POST", "posts", posts).status == 401


def test_both_give_the_same_figures_and_lists(desk):
    do = desk.admin.do
    desk.indexer.wait_until(lambda: do("GET", "status")["posts"] == len(POSTS) + 1)
    # History gives posts their language and brands, which would change the second answer.
    with store_at(desk.store, "read") as store:
        remaining = store.backlog().remaining
        desk.indexer.wait_until(lambda: not any(remaining(step).posts for step in QUICK_STEPS))
    desk.indexer.wait_until(
        lambda: {do("GET", "status")["history"]["state"] for _ in desk.pages} == {"idle"}
    )
    span = f"from={iso(time.time() - 86_400)}&to={iso(time.time() + 60)}"
    for route in ("overview", "languages", "terms", "authors", "theme-changes"):
        assert do("GET", f"{route}?{span}") == do("GET", f"{route}?{span}")
    for route in ("facets", "missed-tags", "model", "trainer", "openapi.json"):
        assert do("GET", route) == do("GET", route)
    first = do("GET", "posts?limit=50")
    rest = do("GET", f"posts?limit=50&before={first['next']}")
    assert len({post["id"] for post in first["posts"] + rest["posts"]}) == len(POSTS) + 1
    draft = {"name": "Smell", "rule": {"query": "stale"}}
    assert do("POST", "brand-preview", draft)["matches"]["count"] == 16
    assert desk.admin.send("GET", "posts.csv").body.count(b"\n") == len(POSTS) + 2
    assert desk.admin.send("GET", "posts.xlsx").body.startswith(b"PK")
    assert b"Acme" in desk.admin.send("GET", "report.html?period=24h").body
    for path in ("/healthz", "/readyz", "/metrics"):
        assert desk.both.send("GET", path).status == 200


def test_a_theme_that_one_suggests_is_kept_on_the_other(desk):
    do = desk.admin.do
    suggested = do("GET", "themes")["themes"]
    assert names(do("GET", "themes")["themes"]) == names(suggested)
    path = f"suggested-themes/{suggested[0]['id']}"
    assert do("GET", f"{path}/posts")["total"] == suggested[0]["posts"]
    do("POST", f"{path}/keep", {"name": "Kept"})
    do("DELETE", "themes/Kept")

    matches = do("POST", "theme-preview", {"description": "lost luggage"})["matches"]
    do("PUT", "themes/Bags", {"description": "lost luggage"})
    desk.indexer.wait_until(lambda: do("GET", "posts?theme=Bags")["total"] == matches > 20)
    (wanted,) = do("GET", "theme-marks/wanted?theme=Bags&limit=1")["posts"]
    do("PUT", "theme-marks", {"theme": "Bags", "post": wanted["id"], "inside": True})
    assert do("GET", "theme-marks?theme=Bags")["marks"][0]["post"]["id"] == wanted["id"]


def test_reviewers_on_different_pages_get_different_posts(desk):
    def picks(page, tab):
        answer = holder(page, TOKEN).do("GET", f"review?picks=random&limit=40&tab={tab}")
        return [post["id"] for post in answer["posts"]]

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(picks, desk.pages, "ab")
    handed = [*first, *second, *picks(desk.both, "c"), *picks(desk.both, "d")]
    assert len(set(handed)) == len(handed) > 80


def test_a_file_is_checked_imported_and_watched_on_either(desk):
    do, token = desk.admin.do, desk.admin.headers
    file = b"id,text,words\n1,one,a walrus\n2,two,\n"
    path = f"uploads/{desk.both.send('PUT', '/api/uploads?name=a.csv', file, token).json['id']}"
    holding, other = (holder(InTurn([page], desk.both.answered), TOKEN) for page in desk.both.pages)

    def reaches(state):
        desk.indexer.wait_until(lambda: do("GET", "uploads")["uploads"][0]["state"] == state)

    other.do("PUT", path, {"columns": {"text": "words"}})
    reaches("ready")
    skipped = other.send("GET", f"{path}/skipped.csv").body
    assert skipped.splitlines()[1:] == [b"3,No text,"]
    assert holding.send("GET", f"{path}/skipped.csv").body == skipped
    other.do("POST", f"{path}/import", {})
    reaches("sent")
    assert other.do("DELETE", f"{path}/import")["sent"] == 1
    assert "a walrus" in [post["text"] for post in read_json(desk.kafka, desk.topics.raw)]
    assert "The import has begun" in other.send("PUT", path, {}).json["error"]
    stranger = holder(other.page, desk.admin.invite("Ben", "editor"))
    assert stranger.send("DELETE", path).status == 404
    other.do("DELETE", path)
    assert do("GET", "uploads")["uploads"] == do("GET", "uploads")["uploads"] == []


def test_one_of_the_two_tells_of_an_incident(desk):
    do = desk.admin.do
    (incident,) = desk.indexer.wait_until(lambda: do("GET", "incidents")["incidents"])
    assert [each["id"] for each in do("GET", f"incident?id={incident['id']}")["typical"]] == [
        "loud"
    ]
    desk.indexer.wait_until(lambda: any(b"is late" in each.body for each in desk.hook.received))
    do("POST", f"incident/retry?id={incident['id']}")
    do("DELETE", "alerts/Loud")


def test_the_browser_says_that_the_store_is_busy_and_recovers_by_itself(desk, tab):
    from playwright.sync_api import expect

    with Balancer(*(page.port for page in desk.pages)) as front:
        tab.goto(f"{front.url}/?period=24h#token={TOKEN}")
        expect(tab.get_by_text("Acme is late").first).to_be_visible()
        desk.gate.is_busy = True
        try:
            answer = desk.admin.send("GET", "posts?q=late")
            assert (answer.status, "OpenSearch" in answer.json["details"]) == (503, True)
            tab.get_by_role("link", name="Themes").first.click()
            banner = tab.locator("#banner")
            expect(banner).to_contain_text("cannot read its stored posts")
            expect(tab.get_by_text("This could not be loaded").first).to_be_visible()
            assert "OpenSearch" not in tab.locator("main").inner_text()
            banner.get_by_text("Details").press("Enter")
            expect(banner).to_contain_text("OpenSearch", use_inner_text=True)
        finally:
            desk.gate.is_busy = False
        expect(banner).to_be_hidden()
        expect(tab.get_by_text("This could not be loaded")).to_have_count(0)
        expect(tab.get_by_role("link", name="Bags").first).to_be_visible()


def test_what_is_done_on_one_shows_on_the_other_before_the_store_has_it(desk):
    do = desk.admin.do
    do("POST", "assignments", {"id": "two", "to": "Ben"})
    assert {"name": "Ben", "open": 1, "assignable": True} in desk.indexer.wait_until(
        lambda: (found := do("GET", "inbox")["assignees"])[-1]["open"] and found
    )
    do("POST", "mutes", {"author": "kim"})
    assert [each["author"] for each in do("GET", "mutes")["mutes"]] == ["kim"]
    do("DELETE", "mutes?author=kim")
    (note,) = do("POST", "notes", {"id": "two", "text": "Call her"})["notes"]
    assert do("DELETE", f"notes?id=two&note={note['id']}")["notes"] == []

    desk.indexer.kill()
    do("POST", "marks", {"id": "two", "status": "handled"})
    assert do("GET", "handling?id=two")["handling"]["mark"]["status"] == "handled"
    first = do("POST", "labels", {"id": "two", "brand": "Acme", "label": "negative"})
    slip = {"id": "two", "label": "positive", "change": "slip", "replaces": first["correction"]}
    second = do("POST", "labels", slip)
    assert second["correction"]["brands"] == [{"name": "Acme", "label": "negative"}]
    assert do("POST", "labels/undo", {"id": "two", "change": "slip"}) == first
    assert desk.admin.send("POST", "labels", slip | {"change": "b", "replaces": None}).status == 409
    do("DELETE", "labels?id=two")
    assert do("GET", "post?id=two")["post"]["correction"] is None


def test_every_route_has_answered(desk):
    def has_answered(route):
        return any(re.fullmatch(re.sub("{.*?}", "[^/]+", route), it) for it in desk.both.answered)

    assert [route for route in routes() if not has_answered(route)] == []
