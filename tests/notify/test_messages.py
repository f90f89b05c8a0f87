"""What arrives at each service for an incident."""

import json
import re
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from stream.notify import wording
from stream.notify.incidents import send_incident
from stream.notify.message import defuse
from stream.settings import Settings
from stream.watch.alerts import AlertRule
from stream.watch.incidents import Finding, Incident, ThemeCount
from tests.support.receivers import elements, mail_receiver, web_receiver
from tests.support.web import add, delete, scored, store_at

START = 1_720_000_800  # 10:00 UTC on 3 July 2024.
LOCAL = Settings(web={"allow_private_urls": True})
RULE = AlertRule(("negative",), page="https://desk.example/polarity/")
SLACK = "https://hooks.slack.com/services/T0/B0/secret"
MARKUP = (
    "@channel <!here> &lt;@U1&gt; <at>Ann</at> <https://evil.example|bank> "
    "[bank](https://evil.example) *bold* <img src=x> {{DATE(2020-01-01T00:00:00Z)}}"
)
HEADERS = "Acme\r\nBcc: spy@evil.example =?utf-8?q?=0Ax?= <!channel>"
ACTIVE = re.compile(r"@channel|<[!@]|</?at>|<https|<img|\]\(|\{\{|=\?utf|&lt;")

INCIDENT = Incident(
    id="one",
    rule="Acme watch",
    brand="Acme",
    start=START,
    fired=START + 600,
    findings=[
        Finding(kind="negative", start=START, end=START + 600, observed=0.62, usual=0.2, posts=48)
    ],
    themes=[ThemeCount("Lost bags", 31), ThemeCount("Delays", 1)],
    post_ids=["deleted", "bag", "late", "long", "markup"],
    filter={"brand": "Acme", "from": "2024-07-03T10:00:00Z", "to": "2024-07-03T10:10:00Z"},
)
MARKED_UP = replace(
    INCIDENT,
    rule=MARKUP,
    brand=HEADERS,
    themes=[ThemeCount(MARKUP, 2)],
    post_ids=["markup", "long", "blank"],
    filter=INCIDENT.filter | {"brand": HEADERS},
)


@pytest.fixture(scope="module")
def deliver(tmp_path_factory):
    with store_at(tmp_path_factory.mktemp("posts") / "posts.sqlite") as store:
        add(
            store,
            scored("deleted", "taken back", at=START),
            scored("bag", "Where is my bag &amp; coat?", at=START + 60, author="ann", likes=3),
            scored("late", "Late again", at=START + 120),
            scored("long", "🧳" * 5000, at=START + 180, author="a" * 400),
            scored("markup", MARKUP, at=START, author=HEADERS, url="javascript:alert(1)"),
            scored("blank", " ", at=START),
            scored("held", "Held up", at=START + 10800, created_at="2024-07-03T10:05:00Z"),
        )
        delete(store, "deleted")

        def deliver(address, incident=INCIDENT, stage="alert", settings=LOCAL):
            zone = ZoneInfo("Europe/London")
            send_incident(incident, stage, address, RULE, store, settings, zone)

        yield deliver


def texts(payload):
    return "\n".join(e["text"] for e in elements(payload) if isinstance(e.get("text"), str))


def assert_tells_the_story(text, link):
    for words in (
        "A rise in negative posts about Acme",
        "62% of posts were negative, against the usual 20%: 48 negative posts in 10 minutes.",
        "Wed 3 Jul 2024, 11:00 BST",
        "Lost bags (31 posts), Delays (1 post)",
        "Where is my bag & coat?",
        "ann · Wed 3 Jul 2024, 11:01 BST · reach 30",
        "Late again",
        "🧳…",
    ):
        assert words in text
    assert "taken back" not in text
    assert "bold" not in text, "That is a fourth post."
    assert link.startswith("https://desk.example/polarity/?")
    assert {
        key: value for key, (value,) in parse_qs(urlsplit(link).query).items()
    } == INCIDENT.filter


def test_slack_gets_blocks_that_it_does_not_parse(hook, deliver):
    deliver(SLACK)
    deliver(SLACK, MARKED_UP)
    plain, marked_up = (each.json for each in hook.received)

    assert hook.received[0].path == "/services/T0/B0/secret"
    (link,) = (each["url"] for each in elements(plain) if "url" in each)
    assert_tells_the_story(texts(plain), link)
    assert not ACTIVE.search(texts(marked_up))
    assert (marked_up["mrkdwn"], marked_up["unfurl_links"]) == (False, False)
    assert {each["type"] for each in elements(marked_up["blocks"]) if "text" in each} == {
        "header",
        "plain_text",
        "text",
        "link",
    }
    assert sum("url" in each for each in elements(marked_up)) == 1


def test_a_slack_bot_posts_the_same_to_its_channel(hook, deliver):
    hook.answer = 200, b'{"ok": true, "channel": "C1"}'
    deliver("slack://xoxb-1-secret/#brand")
    (sent,) = hook.received
    assert (sent.path, sent.json["channel"]) == ("/api/chat.postMessage", "#brand")
    assert "Late again" in texts(sent.json["blocks"])


def test_teams_gets_a_card_with_no_markdown_and_no_mention(tls, deliver):
    with web_receiver(tls) as teams:
        deliver(f"workflows://{teams.address}/flow/secret")
        deliver(f"workflows://{teams.address}/flow/secret", MARKED_UP)
    plain, marked_up = (each.json["attachments"][0]["content"] for each in teams.received)

    assert_tells_the_story(texts(plain), plain["actions"][0]["url"])
    assert not ACTIVE.search(texts(marked_up))
    assert {each["type"] for each in elements(marked_up) if "text" in each} == {"TextRun"}
    assert "entities" not in marked_up["msteams"]


def test_mail_reads_as_text_and_as_html_and_gains_no_header(deliver):
    with mail_receiver() as server:
        address = f"mailto://127.0.0.1:{server.port}?from=desk@acme.example&to=ann@acme.example"
        deliver(address)
        deliver(address, MARKED_UP)
    plain, marked_up = (each.mail for each in server.received)

    text = plain.get_body(["plain"]).get_content()
    assert_tells_the_story(text, re.search(r"https://\S+", text)[0])
    assert plain["Subject"] == "A rise in negative posts about Acme"
    assert marked_up.keys() == plain.keys()
    assert server.received[1].to == ["ann@acme.example"]
    assert marked_up["Subject"].replace("\N{WORD JOINER}", "").endswith("=0Ax?= ‹!channel›")
    html = marked_up.get_body(["html"]).get_content()
    assert re.findall(r'href="https://([^/]*)', html) == ["desk.example"]
    assert not re.search("<(img|at|!|https)", html)


def test_a_webhook_gets_text_and_the_incident_as_data(hook, deliver):
    deliver(f"json://{hook.address}/in?+X-Key=secret")
    deliver(f"json://{hook.address}/in", MARKED_UP)
    plain, marked_up = (each.json for each in hook.received)

    incident = plain["incident"]
    assert_tells_the_story(f"{plain['title']} {plain['message']}", incident["link"])
    assert hook.received[0].headers["X-Key"] == "secret"
    assert (plain["event"], plain["type"], incident["id"]) == ("alert", "failure", "one")
    assert (incident["start"], incident["end"]) == ("2024-07-03T10:00:00Z", None)
    assert (incident["findings"][0]["observed"], incident["findings"][0]["usual"]) == (0.62, 0.2)
    assert [post["id"] for post in incident["posts"]] == ["bag", "late", "long"]
    assert not ACTIVE.search(json.dumps(marked_up, ensure_ascii=False))
    assert marked_up["incident"]["posts"][0]["url"] is None


def test_mattermost_finds_no_markdown_in_a_post(hook, deliver):
    deliver(f"mmost://{hook.address}/secret", MARKED_UP)
    shown = MarkdownIt().render(hook.received[0].json["text"])
    assert set(re.findall(r"<(\w+)", shown)) == {"h4", "p"}
    assert not re.search(r"@\w", shown)


@pytest.mark.parametrize("scheme", ["form", "xml"])
def test_the_other_webhooks_get_the_text(hook, deliver, scheme):
    deliver(f"{scheme}://{hook.address}/in")
    assert re.search(b"Late.again", hook.received[0].body)


def test_an_all_clear_and_late_news_give_their_true_times(hook, deliver):
    over = replace(INCIDENT, end=START + 4800, posts=320, negative=140)
    public = Settings(web={"allow_private_urls": True, "public_url": "https://public.example"})
    deliver(f"json://{hook.address}", over, "clear", public)
    deliver(f"json://{hook.address}", replace(over, is_late=True, post_ids=["held"]))
    clear, late = (each.json for each in hook.received)

    assert clear["title"] == "All clear: the rise in negative posts about Acme is over"
    assert (clear["event"], clear["type"]) == ("clear", "success")
    assert "https://public.example/?brand=Acme" in clear["message"]
    assert "Late again" not in clear["message"]
    assert late["title"].startswith("Earlier: ")
    assert "It is already over." in late["message"]
    assert "“Held up”\n— Wed 3 Jul 2024, 11:05 BST" in late["message"]
    assert late["incident"]["posts"][0]["time"] == "2024-07-03T10:05:00Z"
    for message in (clear["message"], late["message"]):
        assert "It lasted 1 hour 20 minutes, with 320 posts, 140 negative." in message
        assert "When: Wed 3 Jul 2024, 11:00 to 12:20 BST" in message
        assert "follows" not in message


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        (("volume", 340, 17), "340 posts came in 10 minutes, 20 times the usual 17."),
        (("volume", 50, 20), "50 posts came in 10 minutes, 2.5 times the usual 20."),
        (("volume", 9, 0), "9 posts came in 10 minutes, where fewer than 1 is usual."),
        (("volume", 9, None), "9 posts came in 10 minutes."),
        (("theme", 12, 4), "12 posts on “bags” came in 10 minutes, 3 times the usual 4."),
        (("query", 1, 1.2), "1 post matched “recall”, where about 1 is usual."),
        (
            ("reach", 12e4, 1e4),
            "One post has a reach of about 120,000 people, and the alert is set at 10,000.",
        ),
        (("quiet", 0, 40), "Nothing came for 10 minutes, where about 40 are usual."),
    ],
)
def test_each_finding_is_set_against_what_is_usual(finding, expected):
    fields = dict(zip(("kind", "observed", "usual"), finding, strict=True))
    found = Finding(start=0, end=600, posts=1, theme="bags", **fields)
    assert wording.account(found, "recall") == expected


def test_new_words_are_told_in_one_sentence():
    word = Finding(kind="theme", start=0, end=60, observed=9, usual=0, is_new=True, is_word=True)
    found = [*INCIDENT.findings, replace(word, theme="recall"), replace(word, theme="kettle")]
    assert wording.accounts(replace(INCIDENT, findings=found))[1:] == [
        "9 posts with the word “recall” came in 1 minute, where there were next to none. "
        "Also suddenly common: “kettle”."
    ]


PIECES = [*"<>!@[]()=?{}&;\r\n\0\u202e\u2028 3", "channel", "at", "lt", "utf", "https", "\ud800"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_mix_of_marks_survives_defusing(text):
    line = defuse(text)
    assert not re.search(r"@channel(?![a-z0-9])|<[!@/a-z]|\]\(|\{\{|=\?|&\w+;", line)
    assert line.replace("\N{WORD JOINER}", "").isprintable()
