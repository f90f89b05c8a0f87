"""Mailing reports, with a real broker and mail server, and a clock of the test's own."""

from contextlib import ExitStack, closing
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import msgspec
import pytest

from stream.errors import ServiceError
from stream.services.alerter import reports
from stream.services.indexer.status import IndexerStatus
from stream.settings import load_settings
from stream.watch.in_force import BrandFollower
from stream.watch.incidents import IncidentTopic
from stream.watch.reports import Mailing, ReportRule
from stream.watch.time_zone import save_team_zone
from stream.watch.topic import WatchTopic
from tests.support.kafka import fresh_settings
from tests.support.receivers import mail_receiver
from tests.support.web import add, scored, store_at

PARIS = ZoneInfo("Europe/Paris")


def at(spelling):
    return datetime.fromisoformat(f"2026-{spelling}").replace(tzinfo=PARIS).timestamp()


@pytest.fixture(scope="module")
def topics(broker):
    kafka = fresh_settings(broker)
    with ExitStack() as held:
        watch, table = WatchTopic(kafka), IncidentTopic(kafka)
        brands = BrandFollower([], watch)
        for each in (watch, table):
            held.enter_context(closing(each)).start()
        assert watch.loaded.wait(60) and table.loaded.wait(60)
        save_team_zone(watch, PARIS, "test")
        yield kafka, watch, brands, table


@pytest.fixture
def desk(topics, tmp_path):
    kafka, watch, brands, table = topics
    settings = load_settings(web={"allow_private_urls": True}).model_copy(update={"kafka": kafka})
    with store_at(tmp_path / "posts.sqlite") as store, mail_receiver() as mailbox:
        desk = SimpleNamespace(store=store, table=table, received=mailbox.received)
        desk.mailer = lambda *more: reports.ReportMailer(
            settings, store, watch, brands, table, *more
        )
        desk.subjects = lambda: [
            each.mail["Subject"].partition(" for ")[2] for each in desk.received
        ]

        def read_through(second):
            add(store, facts=IndexerStatus(read_through={"scored": second}).as_facts())

        def schedule(*names):
            server = f"mailto://127.0.0.1:{mailbox.port}?from=desk@example.com"
            notify = tuple(f"{server}&to={name}@example.com" for name in names)
            rule = ReportRule(every="day", notify=notify, page="https://desk.example/")
            rule = rule.following(None, at("03-28T12:00"))
            watch.save("report", "Daily", msgspec.to_builtins(rule), "test")
            desk.states = lambda: [Mailing.of(table.rows.get(f"report/{k}")) for k in rule.since]

        desk.schedule, desk.read_through = schedule, read_through
        read_through(at("12-31"))
        yield desk


def test_each_day_is_mailed_once_across_restarts_and_the_change_of_clocks(desk):
    times = ["03-28T23:59", "03-29T00:00", "03-29T23:59", "03-30T00:00"]
    add(desk.store, *(scored(each, at=at(each)) for each in times))
    desk.schedule("boss")
    for now in ["03-28T13:00", "03-29T08:00", "03-29T08:01", "03-30T07:59"]:
        desk.mailer().tick(at(now))
    desk.mailer(lambda: False).tick(at("03-30T08:00"))
    assert desk.subjects() == ["Saturday 28 March 2026"]
    for now in ["03-30T08:00", "03-30T09:00", "04-02T15:00", "04-02T15:01"]:
        desk.mailer().tick(at(now))
    assert desk.subjects()[1:] == ["Sunday 29 March 2026", "30 March to 1 April 2026"]

    _, short_day, late = (each.mail for each in desk.received)
    for kind in ("plain", "html"):
        body = short_day.get_body([kind]).get_content()
        assert "only 2 posts" in body and "period=2026-03-28T23:00:00Z/2026-03-29T22:00:00Z" in body
    (file,) = short_day.iter_attachments()
    assert file.get_filename() == "report-2026-03-29.html"
    assert "(UTC+01:00, then UTC+02:00)" in file.get_payload(decode=True).decode()
    assert "covers their days too" in late.get_body(["html"]).get_content()


def test_a_failure_is_shown_and_tried_again_for_that_address_alone(desk, monkeypatch):
    desk.schedule("nobody", "boss")
    mailer, due = desk.mailer(), at("03-29T08:00")
    for seconds, failures in [(0, 1), (59, 1), (60, 2), (179, 2)]:
        mailer.tick(due + seconds)
        refused, sent = desk.states()
        assert (refused.state, refused.failures, sent.state) == ("retrying", failures, "sent")
    assert "refused the recipient" in refused.problem
    send = reports.send
    monkeypatch.setattr(reports, "send", lambda m, to, s: send(m, to.replace("nobody", "new"), s))
    mailer.tick(due + 180)
    assert [each.to for each in desk.received] == [["boss@example.com"], ["new@example.com"]]
    assert [each.problem for each in desk.states()] == [None, None]


def test_a_sender_that_dies_or_is_overtaken_while_sending_causes_no_second_mail(desk, monkeypatch):
    desk.schedule("boss", "deputy")
    send, due = reports.send, at("03-29T08:00")

    def send_and_die(*arguments):
        send(*arguments)
        monkeypatch.undo()
        desk.mailer().tick(due + 1)
        raise SystemExit

    monkeypatch.setattr(reports, "send", send_and_die)
    with pytest.raises(SystemExit):
        desk.mailer().tick(due)
    desk.mailer().tick(due + 7200)
    assert [each.to for each in desk.received] == [["boss@example.com"], ["deputy@example.com"]]
    assert [each.state for each in desk.states()] == ["sending", "sent"]


@pytest.mark.parametrize("failing", [1, 2], ids=["before the mail", "after the mail"])
def test_a_write_that_kafka_does_not_confirm_neither_loses_nor_repeats(desk, monkeypatch, failing):
    desk.schedule("boss")
    edit, calls, mailer = desk.table.edit, [], desk.mailer()

    def unconfirmed(decide):
        calls.append(decide)
        if len(calls) != 2 or failing != 2:
            edit(decide)
        if len(calls) == failing:
            raise ServiceError("No answer.")

    monkeypatch.setattr(desk.table, "edit", unconfirmed)
    with pytest.raises(ServiceError):
        mailer.tick(at("03-29T08:00"))
    mailer.tick(at("03-29T08:01"))
    assert (len(desk.received), desk.states()[0].state) == (1, "sent")


def test_it_waits_a_while_for_a_store_that_is_behind_and_then_says_so(desk):
    desk.schedule("boss")
    desk.read_through(at("03-28T20:00"))
    mailer = desk.mailer()
    for now in ("03-29T10:00", "03-29T10:29"):
        mailer.tick(at(now))
    assert not desk.received
    mailer.tick(at("03-29T10:30"))
    body = desk.received[0].mail.get_body(["html"]).get_content()
    assert "latest posts may be missing" in body and "could not be sent on time" in body
