import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from stream.errors import ServiceError
from stream.kafka.compacted import LatestValues, read_state
from stream.services.indexer.status import IndexerStatus
from stream.services.web.acting import ActionWriter
from stream.services.web.noticeboard import Noticeboard
from stream.settings import load_settings
from stream.settings.kafka import KafkaSettings
from stream.store.handling import Actions, Assignment, Mark, Mute, Note
from tests.support.people import holder
from tests.support.web import add, delete, scored, store_at

NOW = datetime(2030, 1, 31, tzinfo=UTC)
EVERY_KIND = Actions(
    marks={"at://a/b": Mark("handled", "Ana", NOW)},
    assignments={"at://a/b": Assignment("Ben", "Ana", NOW)},
    notes={("at://a/b", "n1"): Note("n1", "Ana", NOW, "Rang them"), ("at://a/b", "n2"): None},
    mutes={"@Spam": Mute("Ana", NOW)},
)


@pytest.fixture(scope="module")
def team(guarded_site):
    admin = guarded_site.admin
    people = {name: holder(guarded_site, admin.invite(name, "editor")) for name in ("Ana", "Ben")}
    admin.invite("Vic", "viewer")
    posts = [
        *(scored(f"a{n}", f"lost bag {n}", "negative", ago=20 * 86400) for n in range(4)),
        *(scored(f"copy{n}", "RT @x: " * bool(n) + "win prizes", ago=99 - n) for n in range(4)),
        scored("loud", "noise one", author="@Loud"),
        scored("louder", "noise two", author="loud"),
    ]
    guarded_site.publish(*posts)

    def ids(query):
        return sorted(post["id"] for post in admin.do("GET", f"posts?period=all&{query}")["posts"])

    return SimpleNamespace(admin=admin, ana=people["Ana"], ben=people["Ben"], ids=ids)


def test_actions_come_back_from_their_records():
    read = Actions()
    for key, value in EVERY_KIND.records().items():
        read.add(key, value)
    assert read == EVERY_KIND
    for key, value in (("mark/", None), ("note/n1", None), ("flag/1", b"{}"), ("mark/1", b"{}")):
        with pytest.raises(ValueError, match=r"names no|missing"):
            read.add(key, value)


def test_people_who_act_at_once_keep_each_others_changes(guarded_site, team):
    changes = [
        (team.ana, "assignments", {"to": "ben", "replaces": None}),
        (team.ben, "marks", {"status": "handled", "replaces": None}),
        (team.ana, "notes", {"text": "Rang them"}),
        (team.ben, "notes", {"text": " Refunded\n"}),
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each[0].do("POST", each[1], {"id": "a0", **each[2]}), changes))
    acted = team.admin.do("GET", "handling?id=a0")
    mark, assignment = acted["handling"]["mark"], acted["handling"]["assignment"]
    assert (mark["status"], mark["by"]) == ("handled", "Ben")
    assert (assignment["to"], assignment["by"]) == ("Ben", "Ana")
    notes = {note["by"]: note for note in acted["notes"]}
    assert {by: note["text"] for by, note in notes.items()} == {
        "Ana": "Rang them",
        "Ben": "Refunded",
    }

    late = team.ana.send("POST", "marks", {"id": "a0", "status": "irrelevant", "replaces": None})
    assert late.status == 409
    assert "Ben has just marked this post handled" in late.json["error"]
    late = team.ben.send("POST", "assignments", {"id": "a0", "to": None, "replaces": None})
    assert late.status == 409
    assert team.admin.do("GET", "handling?id=a0") == acted

    assert team.ana.send("DELETE", f"notes?id=a0&note={notes['Ben']['id']}").status == 403
    left = team.ana.do("DELETE", f"notes?id=a0&note={notes['Ana']['id']}")["notes"]
    assert left == [notes["Ben"]]


def test_a_removed_persons_posts_stay_findable(guarded_site, team):
    team.admin.invite("Gone", "editor")
    team.ana.do("POST", "assignments", {"id": "a1", "to": "Gone"})
    team.admin.do("DELETE", "people/Gone")
    listed = {"name": "Gone", "open": 1, "assignable": False}
    guarded_site.command.wait_until(lambda: listed in team.ana.do("GET", "inbox")["assignees"])
    assert team.ids("status=assigned&assignee=Gone") == ["a1"]


def test_copies_are_marked_and_restored_together(guarded_site, team):
    team.ben.do("POST", "marks", {"id": "copy3", "status": "handled"})
    together = {"id": "copy0", "copies": True}
    assert team.ana.do("POST", "marks", together | {"status": "irrelevant"})["changed"] == 3
    guarded_site.command.wait_until(lambda: team.ids("q=prizes") == ["copy3"])
    assert team.ana.do("POST", "marks", together | {"status": "open"})["changed"] == 3
    guarded_site.command.wait_until(lambda: len(team.ids("q=prizes&status=open")) == 3)
    assert team.ids("q=prizes&status=handled") == ["copy3"]


def test_a_mute_holds_for_every_spelling_until_it_is_lifted(guarded_site, team):
    for spelling in ("@Loud", "LOUD"):
        team.ana.do("POST", "mutes", {"author": spelling})
    muted = [(each["author"], each["by"]) for each in team.ben.do("GET", "mutes")["mutes"]]
    assert muted == [("@Loud", "Ana")]
    guarded_site.command.wait_until(lambda: team.ids("q=noise") == [])
    team.ben.do("DELETE", "mutes?author=loud")
    assert team.ben.do("GET", "mutes")["mutes"] == []
    latest = team.admin.do("GET", "changes")["changes"][0]
    assert (latest["by"], latest["what"]) == ("Ben", "unmuted @Loud")
    guarded_site.command.wait_until(lambda: team.ids("q=noise") == ["loud", "louder"])


@pytest.mark.parametrize(
    ("route", "change", "status"),
    [
        ("marks", {"id": "a2", "status": "done"}, 400),
        ("marks", {"id": "none", "status": "handled"}, 404),
        ("assignments", {"id": "a2", "to": "Vic"}, 400),
        ("assignments", {"id": "a2", "to": "Stranger"}, 400),
        ("notes", {"id": "a2", "text": " "}, 400),
        ("notes", {"id": "a2", "text": "x" * 2001}, 400),
        ("notes", {"id": "a2", "text": "\ud800"}, 400),
        ("mutes", {"author": "@"}, 400),
    ],
    ids=range(8),
)
def test_a_bad_action_changes_nothing(team, route, change, status):
    assert team.ana.send("POST", route, change).status == status
    untouched = {"handling": None, "notes": [], "muted": False, "copies": 1}
    assert team.ana.do("GET", "handling?id=a2") == untouched


def test_a_change_shows_before_the_indexer_has_it(guarded_site, tmp_path, monkeypatch):
    monkeypatch.setattr("stream.services.web.acting._STORE_PATIENCE_SECONDS", 0)
    status = IndexerStatus(read_through={"actions": time.time()})
    with (
        closing(Noticeboard(load_settings())) as board,
        store_at(tmp_path / "posts.sqlite") as store,
        closing(ActionWriter(guarded_site.kafka, board, store, lambda: status)) as writer,
    ):
        add(store, scored("at://a/b", author="spam"))
        writer.save(lambda: EVERY_KIND)
        early = writer.latest(store.get("at://a/b"))
        assert writer.mutes() == EVERY_KIND.mutes
        add(store, actions=EVERY_KIND)
        assert early == store.get("at://a/b")
        assert (early.handling.assignee, len(early.notes), early.muted) == ("Ben", 1, True)

        # From then on the store decides, since it also has what other copies of the page wrote.
        add(store, actions=Actions(mutes={"@Spam": None}))
        status.read_through["actions"] = time.time() + 1
        assert writer.mutes() == {}
        writer.save(lambda: Actions(mutes={"@Spam": None}))

        def keys():
            writer.erase_deleted()
            return set(read_state(guarded_site.kafka, guarded_site.topics.actions, LatestValues))

        before = keys()
        delete(store, "at://a/b")
        assert before - keys() == {b"mark/at://a/b", b"assignment/at://a/b", b"note/n1/at://a/b"}


def test_a_deployment_without_the_topic_is_told_what_to_ask_for():
    status = IndexerStatus(actions_refusal="Have it created.")
    with (
        closing(Noticeboard(load_settings())) as board,
        pytest.raises(ServiceError, match="For your engineer: Have it created"),
    ):
        ActionWriter(KafkaSettings(), board, None, lambda: status).save(lambda: EVERY_KIND)
