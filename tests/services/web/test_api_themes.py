"""Themes through the routes of a running page."""

import json
from urllib.parse import quote, urlencode

from tests.support.kafka import produce
from tests.support.themes import posts_about
from tests.support.web import publish

ASKED = {"brand": "Zephyrline", "period": "24h"}


def send(site, method, route, body=None, **query):
    headers = {"Content-Type": "application/json"}
    return site.send(method, f"/api/{route}?{urlencode(query)}", json.dumps(body), headers)


def held(site, theme):
    return {post["id"] for post in site.get("posts", theme=theme, limit=500, **ASKED)["posts"]}


def settled(site):
    site.command.wait_until(lambda: not site.get("themes", suggested=0, **ASKED)["applying"])
    return site.get("themes", brands=1, **ASKED)["themes"]


def test_a_theme_is_suggested_kept_defined_marked_renamed_and_removed(site):
    posts = posts_about("bags", "food", "app", brand="Zephyrline", ago=600)
    publish(site, *posts)
    suggested = settled(site)
    assert suggested and all(each["suggested"] and each["examples"] for each in suggested)
    app = next(each for each in suggested if "-app-" in each["examples"][0]["id"])
    shown = site.get(f"suggested-themes/{app['id']}/posts", **ASKED)
    assert shown["total"] == app["posts"] == len(shown["posts"])
    kept = send(site, "POST", f"suggested-themes/{app['id']}/keep", {"name": "Tech"}, **ASKED)
    assert kept.json["kept"]

    draft = {"description": "lost luggage"}
    preview = send(site, "POST", "theme-preview", draft, **ASKED).json
    assert all("-bags-" in post["id"] for post in preview["examples"])
    assert send(site, "PUT", f"themes/{quote('Bags / lost')}", draft).status == 200
    rows = {each["name"]: each for each in settled(site)}
    bags = held(site, "Bags / lost")
    assert len(bags) == rows["Bags / lost"]["posts"] == preview["matches"] > 20
    assert held(site, "Tech") == {post["id"] for post in shown["posts"]}
    left = {each["examples"][0]["id"] for each in rows.values() if each["suggested"]}
    assert left and left.isdisjoint(bags | held(site, "Tech"))
    assert site.get("status")["themes"] == ["Bags / lost", "Tech"]

    wanted = site.get("theme-marks/wanted", theme="Bags / lost", limit=1, **ASKED)["posts"][0]
    mark = {"theme": "Bags / lost", "post": wanted["id"], "inside": not wanted["inside"]}
    assert send(site, "PUT", "theme-marks", mark).status == 200
    assert send(site, "PUT", "themes/Luggage", draft, **{"from": "Bags / lost"}).status == 200
    settled(site)
    assert (wanted["id"] in held(site, "Luggage"), held(site, "Bags / lost")) == (
        mark["inside"],
        set(),
    )
    (listed,) = site.get("theme-marks", theme="Luggage")["marks"]
    assert (listed["post"]["id"], listed["by"]) == (
        wanted["id"],
        site.get("status")["person"]["name"],
    )

    produce(site.kafka, site.topics.deleted, [{"id": wanted["id"]}])
    site.command.wait_until(
        lambda: not any(x.get("marked_in") or x.get("marked_out") for x in settled(site))
    )
    assert site.get("theme-changes", **ASKED)["problem"] == "One of the two periods has no posts."
    for name in ("Luggage", "Tech"):
        assert send(site, "DELETE", f"themes/{name}").status == 204
    assert {each["name"] for each in settled(site)} == {each["name"] for each in suggested}


def test_a_bad_theme_is_refused_with_the_remedy_and_changes_nothing(site):
    for method, route, body, status, said in [
        ("PUT", "themes/X", {}, 400, "a description of a few words, a query, or both"),
        ("PUT", "themes/X", {"descripton": "bags"}, 400, "unknown field"),
        ("PUT", "themes/X", {"description": "Acme"}, 400, "Brands' names do not count"),
        ("PUT", "themes/X", {"description": "bag " * 100}, 400, "300 characters"),
        ("PUT", "themes/X", {"query": "bag AND"}, 400, "AND"),
        ("PUT", f"themes/{'x' * 61}", {"query": "bag"}, 400, "up to 60 characters"),
        ("DELETE", "themes/X", None, 404, "no theme named 'X'"),
        ("PUT", "theme-marks", {"theme": "X", "post": "none", "inside": None}, 404, "no theme"),
        ("POST", "suggested-themes/none/keep", {}, 404, "no longer suggested"),
    ]:
        answer = send(site, method, route, body)
        assert (answer.status, said in answer.json["error"]) == (status, True), answer.json
    assert site.get("status")["themes"] == []
