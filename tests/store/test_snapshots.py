"""What every store's snapshots must do."""

import random
import time
from dataclasses import replace
from typing import NamedTuple

import msgspec
import pytest

from stream.store.backlog import Outcome, Step
from stream.store.handling import Actions, Mark, Mute, Note
from stream.store.posts import DAY, END_OF_TIME, PostQuery
from stream.store.snapshot import ForgottenCheckpointError, Since, UnknownCheckpointError
from tests.store import oracle
from tests.support.web import NOON, add, delete, label, scored, store_at

EVERYTHING = PostQuery()


class Found(NamedTuple):
    since: Since
    posts: list
    left: list
    deleted: list


def changes(store, query, since=None, whole=False):
    """Ids, or with `whole` the posts themselves, and what the next snapshot needs."""
    with store.snapshot(query, since) as snapshot:
        pages = list(snapshot.pages())
        posts, left, deleted = ([x for page in pages for x in page[at]] for at in range(3))
        assert snapshot.size() == len({*(each.post.id for each in posts), *left, *deleted})
        following = Since(snapshot.checkpoint, query.start, query.end)
    return Found(
        following, posts if whole else [each.post.id for each in posts], left, sorted(deleted)
    )


def revise(store, **fields):
    """Change every stored post as history does."""
    backlog = store.backlog()
    backlog.queue_all(Step.OUTDATED)
    queued = backlog.peek(Step.OUTDATED, 100)
    outcomes = [Outcome(msgspec.structs.replace(each.post, **fields)) for each in queued]
    backlog.finish(Step.OUTDATED, queued, outcomes)


def test_changes_keep_a_copy_equal_to_the_matches(new_address, monkeypatch):
    monkeypatch.setattr("stream.store.sqlite.blocks.BLOCK_POSTS", 8)
    chance = random.Random(0)
    expected = oracle.Oracle(chance)
    queries = [expected.random_query() for _ in range(20)]
    copies = [(replace(q, originals=False, copies_of=None), holds, {}) for q, holds in queries]
    sinces = [None] * len(copies)
    with store_at(new_address()) as store:
        for _ in range(60):
            store.apply(expected.random_update())
            if chance.random() < 0.15:
                expected.rejudge_some(store.backlog())
            for at in chance.sample(range(len(copies)), 3):
                query, holds, copy = copies[at]
                if at % 4 == 0:  # A period that moves.
                    query = replace(query, start=expected.now - chance.randrange(9) * DAY)
                sinces[at], posts, left, deleted = changes(store, query, sinces[at], whole=True)
                for post_id in left + deleted:
                    copy.pop(post_id, None)
                copy.update((each.post.id, each) for each in posts)
                matching = [held.post.id for held in expected.matches(query, holds)]
                assert copy == store.get_many(matching), query


def test_each_kind_of_change_gives_just_its_own_posts(store):
    acme, rival, at = {"Acme": "negative"}, {"Rival": "negative"}, oracle.AT
    add(store, *(scored(n, at=NOON + n, brands=acme, author=f"by{n}") for n in range(3)))
    add(store, scored("other", at=NOON, brands=rival))
    query = PostQuery(brand="Acme", side="negative")
    since, posts, *_ = changes(store, query)
    assert posts == ["2", "1", "0"]

    def after(*messages, **others):
        nonlocal since
        add(store, *messages, **others)
        since, *found = changes(store, query, since)
        return found

    assert after() == after(scored(0, at=NOON, brands=acme, author="by0")) == [[], [], []]
    assert after(scored(3, brands=acme), scored(4, brands=rival)) == [["3"], [], []]
    label(store, "other", "fine", "positive")
    label(store, "1", "fine", "positive")
    assert after() == [[], ["1"], []]
    label(store, "1", "fine", "negative")
    assert after() == after(themes={"1": ["bags"], "other": ["bags"]}) == [["1"], [], []]
    assert after(actions=Actions(notes={("2", "n"): Note("n", "kim", at, "")})) == [["2"], [], []]
    assert after(actions=Actions(marks={"2": Mark("irrelevant", "kim", at)})) == [[], ["2"], []]
    assert after(actions=Actions(mutes={"by0": Mute("kim", at)})) == [[], ["0"], []]
    assert after(actions=Actions(mutes={"by0": None})) == [["0"], [], []]
    add(store, scored("brief", brands=acme))
    assert after(scored("brief", brands=rival)) == [[], [], []]
    assert after(deletes={"3": time.time()}) == [[], [], ["3"]]
    assert after(deletes={"3": time.time()}) == [[], [], []]
    revise(store, brands=[])
    store.backlog().forget_brand("Acme", "Acme")
    posts, left, deleted = after()
    # A store may also name those that had left before.
    assert (posts, {*left} - {"2", "brief"}, deleted) == ([], {"0", "1"}, [])


def test_a_post_that_is_given_its_language_is_found_and_counted_by_it(store):
    add(store, scored(1, "sehr gut", at=NOON, author="ann", source="x"))
    label(store, "1", "sehr gut")
    others = PostQuery(search="gut -lang:de")
    since = changes(store, others).since
    revise(store, lang="de")
    assert changes(store, others, since).left == ["1"]
    assert store.labelled_ids(PostQuery(lang="de")) == {"1"}
    assert changes(store, PostQuery(search="gut lang:de source:x author:ann")).posts == ["1"]
    assert (store.languages(), store.losses()) == ({"de": 1}, [])
    delete(store, "1")
    add(store, scored(2, at=NOON))
    assert changes(store, PostQuery(search="lang:de")).posts == []


def test_what_is_written_during_a_snapshot_is_in_the_next(store):
    add(store, scored(1), scored(2))
    with store.snapshot(EVERYTHING) as first:
        add(store, scored(3))
        delete(store, "1")
        copy = {each.post.id for page in first.pages() for each in page.posts}
        add(store, scored(4))
    _, posts, _, deleted = changes(store, EVERYTHING, Since(first.checkpoint, 0, END_OF_TIME))
    assert (copy | set(posts)) - set(deleted) == {"2", "3", "4"}


def test_expiry_is_no_delete_and_a_forgotten_delete_ends_older_checkpoints(
    new_address, monkeypatch
):
    with store_at(address := new_address()) as store:
        add(store, scored(1, ago=3 * DAY), scored(2, ago=3 * DAY))
        first = changes(store, EVERYTHING).since
    with store_at(address, retention_days=2) as store:
        add(store, deletes={"long ago": 0})
        store.maintain()
        delete(store, "2")
        second, *found = changes(store, EVERYTHING, first)
        assert (store.summary().posts, found) == (0, [[], [], ["2", "long ago"]])
    later = time.time() + 33 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    with store_at(address, retention_days=2) as store:
        store.maintain()
        assert changes(store, EVERYTHING, second)[1:] == ([], [], [])
        with pytest.raises(ForgottenCheckpointError):
            changes(store, EVERYTHING, first)


def test_a_checkpoint_holds_only_in_its_own_store(new_address):
    with store_at(address := new_address()) as store, store_at(new_address()) as loaded:
        add(store, scored(1))
        since = changes(store, EVERYTHING).since
        loaded.load(store.dump())
        for other, given in ((loaded, since), (store, since._replace(checkpoint="made up"))):
            with pytest.raises(UnknownCheckpointError):
                changes(other, EVERYTHING, given)
    with store_at(address, "rebuild") as store, pytest.raises(UnknownCheckpointError):
        add(store, scored(1), scored(2))
        changes(store, EVERYTHING, since)
