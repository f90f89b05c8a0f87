"""The page's own alerter and a second one, with a real broker and a webhook on loopback."""

import time

from stream.watch.topic import encode_entry
from tests.support.kafka import flags, free_port, produce, scrape
from tests.support.receivers import web_receiver
from tests.support.talk import talk, usual_days
from tests.support.web import PageClient


def test_two_alerters_send_one_message_though_the_first_stops_while_it_is_owed(
    kafka_settings, topics, spawn, tmp_path
):
    common, port = ["--store", tmp_path / "posts.sqlite", *flags(kafka_settings)], free_port()
    allowed, now = {"POLARITY_WEB__ALLOW_PRIVATE_URLS": "true"}, time.time()
    produce(kafka_settings, topics.scored, usual_days(1, now - 60, an_hour=10, mode="replay"))
    page = PageClient(spawn("web", "--port", 0, *common, env=allowed))
    with web_receiver() as hook:
        hook.answer = (503, b"")
        rule = {"on": ["negative", "volume"], "notify": [f"json://{hook.address}/hook"]}
        produce(kafka_settings, topics.watch, [("alert/Spikes", encode_entry(rule, "ann"))])
        produce(kafka_settings, topics.scored, talk(now - 30, now, 6000, 1, text="lost my bag"))
        page.command.wait_until(lambda: hook.received)

        second = spawn("alerter", "--metrics-port", port, *common, env=allowed)
        second.wait_until_ready(port)
        assert page.command.stop() == 0
        hook.answer = None
        sent = "polarity_alerter_deliveries_total"
        second.wait_until(lambda: scrape(port).total(sent, outcome="sent") == 1)
        second.wait_until(lambda: not scrape(port).total("polarity_alerter_waiting_deliveries"))

    assert scrape(port).total("polarity_alerter_open_incidents") == 1
    assert scrape(port).total("polarity_alerter_incidents_total") == 0
    assert len({each.json["incident"]["id"] for each in hook.received}) == 1
    assert b"lost my bag" in hook.received[-1].body
    assert second.stop() == 0 and "Traceback" not in second.log + page.command.log
