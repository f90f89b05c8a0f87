import hashlib
import hmac
import re
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from aiohttp import web

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.services.web import identity
from stream.services.web.calls import Call, Person
from stream.services.web.identity import Identities
from stream.services.web.people import People
from stream.services.web.roster import clean_name, digest
from stream.services.web.views import all_routes
from stream.services.web.views import people as people_routes
from stream.settings.kafka import KafkaSettings
from stream.settings.web import WebSettings
from tests.support.kafka import fresh_settings, read_topic, wait_until
from tests.support.people import TOKEN, Visitor, holder, request_with

ROLES = [None, "viewer", "editor", "admin"]
# These take a body, and change nothing.
ONLY_READ = {("POST", "/api/brand-preview"), ("POST", "/api/score")}
ADMINS = ("/api/people", "/api/keys")
PROXY = {"token": TOKEN, "proxy_header": "X-User", "proxy_addresses": ["10.0.0.0/24", "::1"]}
# As the first release made it.
SHARED = hmac.new(TOKEN.encode(), b"session", hashlib.sha256).hexdigest()
RELEASED_COOKIE = f"polarity-{hashlib.sha256(SHARED.encode()).hexdigest()[:8]}={SHARED}"


def who(identities, headers, peer="127.0.0.1"):
    try:
        return tuple(identities.identify(request_with(headers, peer)).person)
    except web.HTTPError as error:
        return error.status


@pytest.fixture(scope="module")
def second_copy(guarded_site):
    """The people as another copy of the page knows them."""
    with closing(People(guarded_site.kafka)) as people:
        people.start()
        assert people.loaded.wait(60)
        yield people


def test_little_is_for_anybody_and_a_viewer_changes_nothing():
    routes = all_routes()
    for_anybody = {each.path for each in routes if each.role is None}
    assert for_anybody == {"/api/session", "/api/openapi.json"}
    viewers_send = {each[:2] for each in routes if each.role == "viewer" and each.method != "GET"}
    assert viewers_send <= ONLY_READ
    for each in routes:
        manages = each.path.startswith("/api/sources") and each.method != "GET"
        assert each.role == "admin" or not (manages or each.path.startswith(ADMINS)), each


def test_every_route_checks_the_role_and_gives_away_no_secret(guarded_site):
    links = {role: guarded_site.admin.invite(f"Walking {role}", role) for role in ROLES[1:]}
    callers = {None: Visitor(guarded_site)} | {
        role: holder(guarded_site, link).signed_in() for role, link in links.items()
    }
    secrets = [TOKEN, *links.values()]
    secrets += [callers[role].headers["Cookie"].partition("=")[2] for role in links]
    digests = [hashlib.sha256(secret.encode()).hexdigest() for secret in secrets]

    for method, path, needed, *_ in (each for each in all_routes() if each.role):
        route = re.sub(r"\{.*?\}", "nothing", path).removeprefix("/api/")
        for role, caller in callers.items():
            answer = caller.send(method, route, None if method == "GET" else {})
            if ROLES.index(role) < ROLES.index(needed):
                assert answer.status == (403 if role else 401), (method, path, role)
            else:
                assert answer.status not in (401, 403, 500), (method, path, role, answer.body)
            assert not any(each.encode() in answer.body for each in secrets + digests)
        if method != "GET":
            foreign = Visitor(guarded_site, Origin="http://a.example", **callers["admin"].headers)
            assert foreign.send(method, route, {}).status == 403, (method, path)

    records = read_topic(guarded_site.kafka, guarded_site.topics.people)
    kept = b" ".join(each.key + (each.value or b"") for each in records).decode()
    assert digests[1] in kept
    assert not any(secret in kept for secret in secrets)


def test_changes_reach_open_sessions_on_every_copy(guarded_site, second_copy):
    admin, other = guarded_site.admin, Identities(WebSettings(token=TOKEN), second_copy)

    def on_both(visitor, expected):
        answer = visitor.send("GET", "status")
        here = tuple(answer.json["person"].values()) if answer.status == 200 else answer.status
        assert here == expected
        wait_until(lambda: who(other, visitor.headers) == expected)

    name = "Zoë 50% #1"
    path = f"people/{name}"
    link = holder(guarded_site, admin.invite(f" {name} ", "viewer"))
    laptop, phone = link.signed_in(), link.signed_in()
    on_both(laptop, (name, "viewer"))
    admin.do("PUT", path, {"role": "admin"})
    on_both(laptop, (name, "admin"))

    # Nobody can lock themselves out.
    assert laptop.send("PUT", path, {"role": "viewer"}).status == 409
    assert laptop.send("DELETE", f"people/{name.upper()}").status == 409
    new_link = holder(guarded_site, laptop.do("POST", f"{path}/link")["invitation"])
    on_both(phone, 401)
    on_both(link, 401)
    on_both(laptop, (name, "admin"))

    phone = new_link.signed_in()
    laptop.do("DELETE", "session")
    on_both(laptop, 401)
    on_both(phone, (name, "admin"))

    admin.do("DELETE", path)
    admin.invite(name, "admin")  # A namesake does not bring the old sessions back.
    on_both(phone, 401)
    assert new_link.send("POST", "session").status == 401
    assert [(each["by"], each["what"]) for each in admin.do("GET", "changes")["changes"][1:3]] == [
        ("Admin", f"removed {name}"),
        (name, f"made a new link for {name}"),
    ]


def test_the_tokens_sessions_and_the_released_cookie_work_until_signed_out(guarded_site):
    staying = guarded_site.admin.signed_in()
    for leaving in (guarded_site.admin.signed_in(), Visitor(guarded_site, Cookie=RELEASED_COOKIE)):
        assert leaving.do("GET", "status")["person"] == {"name": "Admin", "role": "admin"}
        assert "Max-Age=0" in leaving.send("DELETE", "session").headers["Set-Cookie"]
        assert leaving.send("GET", "status").status == 401
    assert staying.do("GET", "session")["via"] == "token"


def test_sessions_expire(guarded_site, second_copy, monkeypatch):
    link = guarded_site.admin.invite("Brief", "viewer")
    wait_until(lambda: digest(link) in second_copy.roster.holders)
    identities = Identities(WebSettings(token=TOKEN), second_copy)
    monkeypatch.setattr(identity, "SESSION_LENGTH", timedelta(seconds=-1))
    for secret in (TOKEN, link):
        cookie = identities.start_session(request_with({"Authorization": f"Bearer {secret}"}))
        assert who(identities, {"Cookie": f"{identities.cookie_name}={cookie}"}) == 401


@pytest.mark.parametrize(
    "person",
    [
        {"name": "admin", "role": "admin"},
        {"name": "A", "role": "owner"},
        {"name": "A"},
        {"name": " ", "role": "viewer"},
    ],
)
def test_a_bad_person_is_refused(guarded_site, person):
    before = guarded_site.admin.do("GET", "people")
    assert guarded_site.admin.send("POST", "people", person).status == 400
    assert guarded_site.admin.do("GET", "people") == before


@pytest.mark.parametrize("name", ["..", "x" * 101, "Ana\u202e", "Ana\u200b", "Ana\x00"])
def test_a_name_must_be_readable(name):
    with pytest.raises(InputError, match="A name needs"):
        clean_name(name)


def test_a_proxy_is_believed_only_from_its_own_addresses(guarded_site, second_copy):
    lead = {"name": "Lead@acme.example", "role": "editor", "link": False}
    assert guarded_site.admin.do("POST", "people", lead)["invitation"] is None
    assert guarded_site.admin.send("POST", "people", lead).status == 409
    through = Visitor(guarded_site, **{"X-Forwarded-Email": "lead@ACME.example"})
    assert through.do("GET", "status")["person"] == {"name": lead["name"], "role": "editor"}

    wait_until(lambda: second_copy.roster.named(lead["name"]))
    usual = Identities(WebSettings(**PROXY), second_copy)
    strict = Identities(WebSettings(**PROXY, proxy_role="none"), second_copy)
    assert who(usual, {"X-User": "new"}, "10.0.0.7") == ("new", "viewer")
    assert who(usual, {"X-User": "new", "Authorization": "Bearer its.own"}, "::1")[0] == "new"
    assert who(usual, {"X-User": "Admin"}, "::1") == ("Admin (single sign-on)", "viewer")
    assert who(usual, {"X-User": "new", "X-Forwarded-For": "10.0.0.7"}, "10.0.1.7") == 401
    assert who(usual, {"X-User": ""}, "::1") == 401
    assert who(usual, [("X-User", lead["name"]), ("X-User", "new")], "::1") == 403
    assert who(strict, {"X-User": "new"}, "::1") == 403
    assert who(strict, {"X-User": lead["name"]}, "::1") == (lead["name"], "editor")


def test_until_the_people_are_read_only_the_token_or_an_open_page_lets_anybody_in():
    unread = People(KafkaSettings())
    guarded = Identities(WebSettings(**PROXY), unread)
    for headers in (
        {"Authorization": "Bearer invite-a"},
        {"Cookie": f"{guarded.cookie_name}=session-a"},
        {"X-User": "new"},
    ):
        with pytest.raises(ServiceError, match="token works meanwhile"):
            who(guarded, headers, "::1")
    cookie = guarded.start_session(request_with({"Authorization": f"Bearer {TOKEN}"}))
    assert who(guarded, {"Cookie": f"{guarded.cookie_name}={cookie}"}) == ("Admin", "admin")
    assert who(guarded, {"Cookie": f"{guarded.cookie_name}=1{cookie}"}) == 401
    assert who(Identities(WebSettings(), unread), {}) == ("Admin", "admin")


def test_an_open_page_holds_a_link_to_its_role_and_promises_no_more(guarded_site, second_copy):
    link = guarded_site.admin.invite("Guest", "viewer")
    wait_until(lambda: digest(link) in second_copy.roster.holders)
    identities = Identities(WebSettings(), second_copy)
    assert who(identities, {"Authorization": f"Bearer {link}"}) == ("Guest", "viewer")
    assert who(identities, {"Authorization": "Bearer anything"}) == ("Admin", "admin")
    assert who(identities, {"Cookie": f"{identities.cookie_name}=session-ended"}) == 401

    behind_a_proxy = SimpleNamespace(web=WebSettings(allowed_hosts=["page.example"]))
    page = SimpleNamespace(settings=behind_a_proxy, identities=identities, people=second_copy)
    call = Call({}, {}, b'{"name": "Intern", "role": "viewer"}', Person("Admin", "admin"))
    with pytest.raises(web.HTTPConflict) as refusal:
        people_routes.add(page, call)
    assert "POLARITY_WEB__TOKEN" in refusal.value.text


def test_a_deployment_without_the_topic_keeps_its_token_and_says_what_to_ask_for(broker):
    kafka = fresh_settings(broker).model_copy(update={"create_topics": False})
    with closing(People(kafka)) as people:
        people.start()
        assert people.loaded.wait(60)
        identities = Identities(WebSettings(token=TOKEN), people)
        assert who(identities, {"Cookie": RELEASED_COOKIE}) == ("Admin", "admin")
        with pytest.raises(ServiceError, match=r"Have it created .* cleanup\.policy=compact"):
            people.add("Ana", "admin", None, "Admin")
