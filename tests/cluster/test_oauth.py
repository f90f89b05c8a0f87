"""OAUTHBEARER on a broker that verifies each token, and ends each session after two seconds."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

from stream.errors import ServiceError
from stream.kafka.async_writer import AsyncWriter
from stream.kafka.clients import BlockingWriter, new_admin, new_consumer, security_options
from stream.kafka.compacted import CompactedTopic, LatestValues
from stream.kafka.connection import BrokerAbsentError, wait_for_broker
from stream.kafka.faust.app import BatchApp
from stream.kafka.oauth.tokens import token_source
from tests.cluster.test_doctor import doctor, says
from tests.support.identity_provider import ISSUER, stop_renewing
from tests.support.kafka import committed, create_topic, fresh_settings, read_topic, wait_until


@contextmanager
def relay(settings, source, sink):
    """Faust's consumer and aiokafka's producer copy records, as in the scorer."""

    async def run():
        async def handle(batch):
            pairs = [(record.key, record.value, []) for record in batch.records]
            return await writer.submit(sink, 0, pairs)

        app = BatchApp(settings, "scorer", [source], handle)
        started.append((asyncio.get_running_loop(), app))
        async with AsyncWriter(settings) as writer:
            await app.run()

    started = []
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as thread:
        patch.setattr("stream.kafka.faust.app.on_stop_signal", lambda stop: None)
        running = thread.submit(asyncio.run, run())
        loop, app = wait_until(lambda: started)[0]
        try:
            yield running
        finally:
            if not running.done():
                loop.call_soon_threadsafe(app.stop)
            running.result()


def test_every_client_outlasts_expiry_an_outage_and_refused_tokens(cluster, caplog):
    caplog.set_level(logging.DEBUG, "stream")
    client = cluster.provider.register()
    settings = cluster.oauth_settings(client)
    tokens = token_source(settings.oauth, "kafka.oauth")
    owner, names = cluster.as_owner(settings), settings.topic_names()
    raw, scored = names["raw"], names["scored"]
    group = ("group", f"{settings.prefix}.scorer", "Read")
    cluster.allow([("topic", raw, "All"), ("topic", scored, "All"), group])
    for topic in (raw, scored):
        create_topic(owner, topic)
    sent = []

    def send_until(condition):
        def step():
            assert not relaying.done()
            sent.append(b"%d" % len(sent))
            writer.send(raw, sent[-1], b"post")
            return condition()

        wait_until(step)

    def all_arrive():
        writer.flush()
        wait_until(lambda: relaying.done() or len(follower.state) == len(sent))

    with (
        BlockingWriter(settings) as writer,
        closing(CompactedTopic(settings, scored, LatestValues)) as follower,
        relay(settings, raw, scored) as relaying,
    ):
        follower.follow(lambda state: None)
        send_until(lambda: follower.state)
        # Only now, because a client gives up if its very first token expires on the way.
        client.lifetime = 3
        tokens._renew()
        send_until(lambda: len(client.tokens) > 4)
        all_arrive()

        client.trouble = (503, "")
        send_until(lambda: "KafkaConnectionError: The identity provider" in caplog.text)
        client.signs_with_unknown_key, client.trouble = True, None
        send_until(lambda: "refused the token" in caplog.text)
        client.signs_with_unknown_key = False
        all_arrive()
        wait_until(lambda: relaying.done() or committed(owner) == len(sent))

    stop_renewing(tokens)
    # An outage longer than the group's session repeats what was not yet committed.
    assert list(dict.fromkeys(record.key for record in read_topic(owner, scored))) == sent
    assert "Cannot renew the OAuth token" in caplog.text
    assert not any(secret in caplog.text for secret in ["s3cret", *client.tokens])


def test_a_refused_token_is_replaced_long_before_it_expires(cluster, monkeypatch, caplog):
    monkeypatch.setattr("stream.kafka.oauth.tokens._REPLACE_REFUSED_SECONDS", 0)
    client = cluster.provider.register(signs_with_unknown_key=True)
    settings = cluster.oauth_settings(client)
    token_source(settings.oauth, "kafka.oauth").token().result()
    client.signs_with_unknown_key = False
    with closing(new_admin(settings)) as admin:
        assert admin.describe_topics(["absent"])
    assert len(client.tokens) == 2
    (ours,) = [record for record in caplog.records if record.name == "stream.kafka.oauth.login"]
    assert "refused the token" in ours.message


def test_aiokafka_gives_up_a_connection_whose_session_is_ending(cluster):
    options = security_options(cluster.oauth_settings(cluster.provider.register()))
    host, port = cluster.address("OAUTH").split(":")

    async def run():
        connection = await create_conn(host, int(port), **options)
        # The broker would hang up only at the next request, and so fail it.
        async with asyncio.timeout(60):
            while connection.connected():
                await asyncio.sleep(0.05)
        with pytest.raises(KafkaConnectionError, match="No connection"):
            connection.send(MetadataRequest([]))

    asyncio.run(run())


@pytest.mark.parametrize(
    ("oauth", "message"),
    [
        (
            {"client_secret": "s3cret"},
            r"refused the client.*kafka\.oauth\.client_id, client_secret",
        ),
        ({"audience": "billing"}, rf"invalid_token.*iss '{ISSUER}', aud 'billing'.*kafka\.oauth"),
        ({"audience": None}, "refused the token.*not a JWT"),
    ],
    ids=["secret", "audience", "opaque"],
)
def test_a_mistake_is_named_instead_of_waited_out(cluster, in_process, oauth, message):
    client = cluster.provider.register()
    settings = cluster.oauth_settings(client, **oauth)
    with pytest.raises(ServiceError, match=message) as raised:
        wait_for_broker(settings, forever=True)
    findings = doctor(settings, expect=1)
    stop_renewing(token_source(settings.oauth, "kafka.oauth"))
    assert says(findings, "failure broker", str(raised.value))
    assert not any(secret in str(findings) for secret in ["s3cret", *client.tokens])


def test_a_port_with_another_login_is_named(cluster):
    settings = cluster.oauth_settings(cluster.provider.register())
    with pytest.raises(ServiceError, match="mechanism to PLAIN or SCRAM-SHA-512"):
        wait_for_broker(settings.model_copy(update={"bootstrap": cluster.address("SASLTLS")}))
    with pytest.raises(ServiceError, match=r"expects a login\. Set \[kafka\.oauth\]"):
        wait_for_broker(fresh_settings(settings.bootstrap, tls=settings.tls))


def test_commands_give_up_on_an_absent_provider_and_services_wait(cluster):
    client = cluster.provider.register(trouble=(503, ""))
    settings = cluster.oauth_settings(client).model_copy(update={"timeout": 0.001})
    with pytest.raises(BrokerAbsentError, match=r"identity provider.*HTTP 503"):
        wait_for_broker(settings)
    with pytest.raises(ServiceError, match=r"identity provider.*HTTP 503"):
        new_consumer(settings, bootstrap_timeout_ms=100)
    with ThreadPoolExecutor(1) as thread:
        asked = len(client.forms)
        waiting = thread.submit(wait_for_broker, settings, forever=True)
        wait_until(lambda: len(client.forms) > asked)
        client.trouble = None
        assert waiting.result().brokers == [settings.bootstrap]
