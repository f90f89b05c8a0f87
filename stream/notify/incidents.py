"""The message for an incident, its all-clear, and a test."""

import re
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from stream.inputs.times import spell_time
from stream.notify import wording
from stream.notify.message import LONGEST_POST, Link, Message, Quote, defuse
from stream.notify.sending import send
from stream.settings import Settings
from stream.store.interface import PostStore
from stream.store.posts import StoredPost, reach, readable, written_time
from stream.watch.alerts import AlertRule
from stream.watch.incidents import Finding, Incident, Stage, ThemeCount

_POSTS, _THEMES = 3, 3
_WEB_ADDRESS = re.compile(r"https?://[^\s<>\[\]()|]{1,500}")


def send_incident(
    incident: Incident,
    stage: Stage,
    address: str,
    rule: AlertRule,
    store: PostStore,
    settings: Settings,
    zone: tzinfo | None = None,
) -> None:
    """One attempt. It raises as `send` does."""
    posts, page = typical_posts(incident, store), settings.web.public_url or rule.page
    send(incident_message(incident, stage, posts, page, zone or UTC, rule.query), address, settings)


def typical_posts(incident: Incident, store: PostStore) -> list[StoredPost]:
    """Leaves out those that have since been deleted, muted or marked irrelevant."""
    found = store.get_many(incident.post_ids).values()
    return list(islice((each for each in found if each.counts), _POSTS))


def incident_message(
    incident: Incident,
    stage: Stage,
    posts: list[StoredPost],
    page: str | None,
    zone: tzinfo,
    query: str | None = None,
) -> Message:
    """`page` is the page's public address, and `query` the rule's."""
    accounts = wording.accounts(incident, query)
    outcome = wording.outcome(incident)
    is_quiet = incident.findings[0].kind == "quiet"
    if stage == "clear":
        title, paragraphs = wording.all_clear(incident), [outcome, f"At first: {accounts[0]}"]
    else:
        title = wording.headline(incident)
        lead = "" if incident.is_withdrawn else "It is already over. "
        paragraphs = [*accounts, outcome and lead + outcome]
        if incident.is_late:
            title = f"Earlier: {title}"
            paragraphs.append("This is late news: the posts were held up. The times are their own.")
    time = wording.when(zone, incident.start, incident.end)
    facts = [("Since" if incident.end is None else "When", time)]
    if themes := incident.themes[:_THEMES]:
        names = (f"{each.name} ({wording.counted(each.posts, 'post')})" for each in themes)
        facts.append(("Themes", ", ".join(names)))
    url = page and f"{page.rstrip('/')}/?{urlencode(incident.filter, safe=':')}"
    footer = f"From the Polarity alert “{incident.rule}”."
    return Message(
        title=title,
        paragraphs=tuple(filter(None, paragraphs)),
        facts=tuple(facts),
        quotes_heading="Posts" if incident.is_batch else "Typical posts",
        quotes=tuple(_quote(each, zone) for each in posts) if stage == "alert" else (),
        link=Link("Open Polarity" if is_quiet else "See the posts", url) if url else None,
        footer=footer + (" An all-clear follows when it is over." if incident.end is None else ""),
        tone="success" if stage == "clear" else "warning" if incident.end else "failure",
        data={"event": stage, "incident": _structured(incident, posts, url)},
    )


def trial_message(by: str, page: str | None, zone: tzinfo, now: int) -> Message:
    """Has every member of a real one, so that a webhook's receiver can be built on it."""
    finding = Finding(kind="negative", start=now - 600, end=now, observed=0.6, usual=0.2, posts=30)
    example = Incident(
        id="test",
        rule="Test",
        brand="Example",
        start=finding.start,
        fired=now,
        findings=[finding],
        themes=[ThemeCount("Example theme", 20)],
    )
    return Message(
        title="A test from Polarity",
        paragraphs=(
            "This address works. Nothing has happened: this is only a test.",
            "A real alert says what happened against what is usual, with its themes, three "
            "typical posts and a link to the rest.",
        ),
        facts=(("Sent by", by), ("When", wording.when(zone, now))),
        link=Link("Open Polarity", f"{page.rstrip('/')}/?view=alerts") if page else None,
        data={"event": "test", "incident": _structured(example, [], page)},
    )


def _quote(stored: StoredPost, zone: tzinfo) -> Quote:
    post, audience = stored.post, reach(stored.post)
    # Each is cut by itself, so that a long name cannot push the time out.
    names = (defuse(each, 50) for each in (post.author, post.source) if each)
    time = wording.when(zone, written_time(post, stored.time))
    parts = [*names, time, audience and f"reach {audience:,}"]
    return Quote(readable(post.text), " · ".join(str(each) for each in parts if each))


def _structured(incident: Incident, posts: list[StoredPost], url: str | None) -> dict[str, Any]:
    """Its texts are defused too, since a webhook often hands them on to a chat."""
    return {
        "id": incident.id,
        "alert": defuse(incident.rule),
        "brand": _text(incident.brand),
        "kind": incident.findings[0].kind,
        "start": _time(incident.start),
        "fired": _time(incident.fired),
        "end": incident.end and _time(incident.end),
        "late": incident.is_late,
        "findings": [
            {
                "kind": each.kind,
                "from": _time(each.start),
                "to": _time(each.end),
                "observed": each.observed,
                "usual": each.usual,
                "posts": each.posts,
                "theme": _text(each.theme),
                "source": _text(each.source),
            }
            for each in incident.findings
        ],
        "themes": [{"name": defuse(each.name), "posts": each.posts} for each in incident.themes],
        "posts": [
            {
                "id": defuse(post.id),
                "text": defuse(readable(post.text), LONGEST_POST),
                "author": _text(post.author),
                "source": _text(post.source),
                "time": _time(written_time(post, time)),
                "reach": reach(post),
                "url": post.url if _WEB_ADDRESS.fullmatch(post.url or "") else None,
            }
            for post, time, *_ in posts
        ],
        "link": url,
    }


def _text(text: str | None) -> str | None:
    return text and defuse(text)


def _time(second: int) -> str:
    return spell_time(datetime.fromtimestamp(second, UTC), "seconds")
