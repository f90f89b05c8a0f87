"""Backups of deployments that were stopped at an awkward moment, and what is refused."""

import json
import shutil
import time
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from ensemble.errors import InputError
from stream.kafka.clients import BlockingWriter, new_consumer
from stream.kafka.faust.app import BatchApp
from stream.kafka.records import derived_id
from stream.kafka.topics import ensure_topics
from stream.models import records
from stream.models.restoring import wait_for_restore
from stream.models.store import ModelStore
from stream.services.scorer.service import Scorer
from stream.services.trainer.agent import TrainerAgent
from stream.settings import load_settings
from stream.store import open_store
from stream.tools.backup import restoring
from stream.tools.backup.archive import open_archive
from stream.tools.backup.filling import SAVED_ROLES, Filler
from stream.watch.in_force import read_brands
from tests.support.commands import run
from tests.support.kafka import create_topic, produce, read_json, read_topic, wait_until
from tests.support.web import iso, scored

FORMAT_1 = Path(__file__).parents[2] / "fixtures/backup-v1.zip"
NOTE = b'{"id": "n", "by": "Ana", "at": "2026-01-01T00:00:00Z", "text": "%s"}'


def label(post_id, name, text="fine"):
    return {"id": post_id, "text": text, "label": name}


@pytest.fixture(scope="module")
def old(new_deployment, small_models):
    """Its indexer and its scorer are both behind. Whatever has ERASED in it must not travel."""
    desk = new_deployment(brands=[{"name": "Acme"}, {"name": "Rivalco"}], trainer={"every": 7})
    gone = scored("gone", "ERASED stored"), scored("going", "ERASED stored too")
    desk.send("scored", *map(scored, "abcd"), *gone)
    desk.send(
        "labeled",
        label("a", "negative", "ERASED earlier"),
        ("junk", "{"),
        label("gone", "negative", "ERASED stored"),
        label("a", "positive"),
        label("b", "negative"),
    )
    desk.send("actions", ("note/n/a", NOTE % b"kept"), ("note/n/going", NOTE % b"ERASED"))
    desk.send("watch", ("source/x", "ERASED secret"), ("source/x", None))
    desk.send("ingested", ("sky", '{"format": 1, "cursor": {"at": 5}}'))
    desk.send("alerts", ("told/bags", '{"since": 5}'))
    desk.index()

    desk.send("labeled", ("b", None), label("c", "negative"))
    desk.send("scored", scored("unstored"), scored("a"), scored("late", "ERASED unstored"))
    desk.send("deleted", ("gone", iso(0)), ("late", iso(0)))
    unscored = [{"id": "new", "text": "hello"}, "A line with no id", b"\xff"]
    deleted = [{"id": "short", "text": "ERASED unscored"}, {"id": "short", "deleted": True}]
    done = {"id": "a", "text": "fine"}
    desk.send("raw", done, *unscored, *deleted, {"id": "going", "deleted": True}, partition=3)
    desk.scorers(desk.topics.raw, {3: 1})

    labeled = desk.identify(desk.topics.labeled).id
    with ModelStore(desk.kafka) as models:
        models.publish(small_models[0])
        learnt = records.LearntLabels(topic=labeled, oldest={0: 3}, fingerprints=b"1234")
        models.upload(small_models[1], "trainer", learnt)
        attempt = records.Attempt(base="b", offsets={0: 5}, digest="d", topic=labeled, labels=2)
        models.write({"current": models.next_current(small_models[1].version), "attempt": attempt})
    file = desk.config.with_name("backup.zip")
    return SimpleNamespace(desk=desk, file=file, told=desk.back_up(file))


def check_is_whole(new, old, small_models):
    posts, losses = new.index()
    assert posts.keys() == {*"abcd", "unstored"}
    labels = {name: each.correction.label for name, each in posts.items() if each.correction}
    assert labels == {"a": "positive", "c": "negative"}
    assert losses == {"unreadable": 1}, "the one that the old store had counted"
    assert json.loads(new.rows("ingested")[b"sky"])["cursor"] == {"at": 5}
    assert new.rows("alerts")[b"told/bags"] == b'{"since": 5}'
    assert new.rows("deleted").keys() == {b"gone", b"late", b"short", b"going"}

    _, first, idless, *_ = read_topic(old.desk.kafka, old.desk.topics.raw)
    waiting = {x.key.decode(): x.timestamp for x in read_topic(new.kafka, new.topics.raw)}
    same_id = derived_id(old.desk.topics.raw, 3, idless)
    assert waiting == {"new": first.timestamp, same_id: idless.timestamp}
    assert new.scorers(new.topics.raw) == dict.fromkeys(range(new.kafka.partitions), 0)

    offsets = {x.key: x.offset for x in reversed(read_topic(new.kafka, new.topics.labeled))}
    labeled = new.identify(new.topics.labeled).id
    with ModelStore(new.kafka) as models:
        learnt = models.catalog.manifests[small_models[1].version].labels
        attempt = models.catalog.attempt
        assert (learnt.topic, learnt.oldest) == (labeled, {0: offsets[b"a"]})
        assert (attempt.topic, attempt.offsets) == (labeled, {0: offsets[b"b"]})
        assert models.rollback() == small_models[0].version


def test_all_that_was_confirmed_is_restored_once_under_another_prefix(
    old, new_deployment, small_models
):
    new = new_deployment(kafka={"partitions": 2}, brands=[{"name": "Acme", "match": ["acme co"]}])
    new.send("alerts", ("status", "{}"))
    new.send("watch", ("brand/Tried", "{}"), ("brand/Tried", None))

    told = new.restore(old.file)

    check_is_whole(new, old, small_models)
    assert "1 unscored record(s)" in old.told
    assert "differ from the old ones in the brand 'Acme', trainer.every." in told
    brands = read_brands(new.settings).watched
    assert {name: x.origin for name, x in brands.items()} == {"Acme": "settings", "Rivalco": "page"}
    with pytest.raises(InputError, match="not empty: the store"):
        new.restore(old.file)


def test_nothing_deleted_or_replaced_travels_and_only_the_owner_can_read_it(old):
    with open_archive(old.file) as archive:
        saved = [each for role in SAVED_ROLES for each in archive.records(role)]
    with zipfile.ZipFile(old.file) as members:
        stored = members.read("store.jsonl")
    everything = stored + b"".join(each.value or b"" for each in saved)

    assert (everything.count(b'"kept"'), everything.count(b"ERASED")) == (2, 0)
    assert old.file.stat().st_mode & 0o777 == 0o600


def test_a_restore_that_was_cut_off_is_refused_until_it_is_finished(
    old, new_deployment, small_models, monkeypatch, tmp_path
):
    def interrupt(*arguments):
        raise RuntimeError("cut off")

    def write_all_and_fail(*arguments, write=Filler.write):
        interrupt(write(*arguments))

    anywhere = {"metrics_port": 0}
    new, other = new_deployment(scorer=anywhere, trainer=anywhere), tmp_path / "other.zip"
    with monkeypatch.context() as patch:
        patch.setattr(Filler, "write", write_all_and_fail)
        with pytest.raises(RuntimeError, match="cut off"):
            new.restore(old.file)

    for use in (
        new.index,
        lambda: new.back_up(other),
        lambda: new.back_up(other, "--no-store"),
        lambda: open_store(new.settings, "read"),
    ):
        with pytest.raises(InputError, match="has not finished"):
            use()
    with pytest.raises(InputError, match="another backup"):
        new.restore(FORMAT_1)

    # Each service is cut off as it pauses, which it must do before it joins its group.
    small_models[0].save(pinned := tmp_path / "pinned.model")
    monkeypatch.setattr(BatchApp, "run", lambda app: pytest.fail("It went to work"))
    monkeypatch.setattr("stream.services.trainer.agent.gc", SimpleNamespace(freeze=lambda: None))
    monkeypatch.setattr("stream.models.restoring.time", SimpleNamespace(sleep=interrupt))
    for service in (TrainerAgent(new.settings), Scorer(new.settings), Scorer(new.settings, pinned)):
        with pytest.raises(RuntimeError, match="cut off"):
            service.run()
        assert "run the same `polarity restore` again" in service._not_ready()

    told = []
    finish = SimpleNamespace(sleep=lambda seconds: told.append(new.restore(old.file)))
    monkeypatch.setattr("stream.models.restoring.time", finish)
    with ModelStore(new.kafka) as models:
        wait_for_restore(models, told.append)
    assert "Finishing" in told[1]
    check_is_whole(new, old, small_models)


@pytest.mark.parametrize(
    ("role", "key"), [("raw", "1"), ("labeled", "1"), ("people", "key/1"), ("models", "hold")]
)
def test_data_in_a_topic_is_refused_and_nothing_is_written(old, new_deployment, role, key):
    new = new_deployment()
    new.send(role, (key, "{}"))

    with pytest.raises(InputError, match=f"not empty: the topic {getattr(new.topics, role)}"):
        new.restore(old.file)

    assert not new.identify(new.topics.scored)
    assert not new.store.exists()


def test_running_services_and_a_raw_topic_that_cannot_be_written_are_refused(
    old, new_deployment, monkeypatch
):
    monkeypatch.setattr(restoring, "_GRACE_SECONDS", -10)
    new = new_deployment(kafka={"read_only": ["raw"]})
    with pytest.raises(InputError, match=r"2 post\(s\) that are still to be scored"):
        new.restore(old.file)

    create_topic(new.kafka, new.topics.labeled)
    with closing(new_consumer(new.kafka, group_id=f"{new.kafka.prefix}.trainer")) as trainer:
        wait_until(lambda: trainer.partitions_for_topic(new.topics.labeled))
        trainer.subscribe([new.topics.labeled])
        wait_until(lambda: trainer.poll(100) or trainer.assignment())
        with pytest.raises(InputError, match=r"is running \(trainer\)"):
            new.restore(old.file)
    assert not new.identify(new.topics.scored)


def test_a_companys_topic_is_not_copied_and_is_read_on_from_the_same_place(
    new_deployment, kafka_settings, tmp_path
):
    theirs, file = f"{kafka_settings.prefix}.reviews", tmp_path / "backup.zip"
    create_topic(kafka_settings, theirs)
    produce(kafka_settings, theirs, [{"review": {"key": n, "body": "good"}} for n in "123"])
    scorer = {"other_topics": [theirs], "fields": {"id": "review.key", "text": "review.body"}}
    first, second = new_deployment(scorer=scorer), new_deployment(scorer=scorer)
    ensure_topics(first.kafka)
    earlier = int(time.time()) - 2 * 86400
    with BlockingWriter(first.kafka) as writer:
        review = b'{"review": {"key": "4", "body": "bad"}}'
        writer.send(first.topics.raw, None, review, timestamp_ms=earlier * 1000)
    first.scorers(theirs, {0: 2})
    with pytest.raises(InputError, match="--no-store"):
        first.back_up(file)

    first.back_up(file, "--no-store")
    second.restore(file)

    assert second.scorers(theirs) == {0: 2}
    waiting = {"id": "4", "text": "bad", "mode": "replay", "created_at": iso(earlier)}
    assert read_json(second.kafka, second.topics.raw) == [waiting]


def test_the_store_alone_is_restored_and_catches_up(old, new_deployment):
    elsewhere = new_deployment()
    with pytest.raises(InputError, match="filled from the topics"):
        elsewhere.restore(old.file, "--store-only")

    moved = new_deployment(kafka={"prefix": old.desk.kafka.prefix})
    moved.restore(old.file, "--store-only")

    posts, losses = moved.index()
    assert (posts.keys(), losses) == ({*"abcd", "unstored"}, {"unreadable": 1})
    with pytest.raises(InputError, match="Give --store a new file"):
        moved.restore(old.file, "--store-only")


def test_a_model_travels_with_its_encoder(
    new_deployment, encoded_models, forget_encoders, monkeypatch, tmp_path
):
    model, first, second = encoded_models[0], new_deployment(), new_deployment()
    monkeypatch.setattr(records, "CHUNK_BYTES", len(model.encoders[0].data) // 3)
    ensure_topics(first.kafka)
    with ModelStore(first.kafka) as models:
        models.publish(model)

    first.back_up(tmp_path / "backup.zip", "--no-store")
    second.restore(tmp_path / "backup.zip")

    forget_encoders()
    with ModelStore(second.kafka) as models:
        restored = models.load(models.catalog.serving, "full")
    assert restored.encoders[0] is not model.encoders[0]
    assert (restored.predict_proba(["good"]) == model.at("full").predict_proba(["good"])).all()


def test_a_backup_that_fails_leaves_the_last_one(old, new_deployment, tmp_path):
    file = Path(shutil.copy(old.file, tmp_path))
    with pytest.raises(InputError, match="no deployment to back up"):
        new_deployment().back_up(file, "--no-store")
    with pytest.raises(InputError, match="filled from the topics"):
        old.desk.back_up(file, "--prefix", "misspelt")

    assert list(tmp_path.iterdir()) == [file]
    assert file.read_bytes() == old.file.read_bytes()


def test_format_1_restores_into_a_folder_with_its_settings(new_deployment, tmp_path):
    """Never regenerate this fixture: add a new one."""
    new, folder = new_deployment(web={"retention_days": 36500}), tmp_path / "desk"
    where = ["--bootstrap", new.kafka.bootstrap, "--prefix", new.kafka.prefix]

    run("restore", FORMAT_1, "--data", folder, "--store", new.store, *where)

    posts, losses = new.index()
    assert {name: x.correction and x.correction.label for name, x in posts.items()} == {
        "1": "negative",
        "2": None,
        "3": None,
    }
    assert (posts["1"].handling.assignee, losses) == ("Ana", {})
    assert [each["text"] for each in read_json(new.kafka, new.topics.raw)] == ["Acme is next"]
    assert json.loads(new.rows("people")[b"person/ana"])["role"] == "editor"
    assert list(read_brands(new.settings).watched) == ["Rivalco"]
    with ModelStore(new.kafka) as models:
        assert models.load(models.catalog.serving).version == posts["1"].post.model
    settings = folder / "polarity.toml"
    assert load_settings(settings).brands[0].name == "Acme"
    assert settings.stat().st_mode & 0o777 == 0o600
