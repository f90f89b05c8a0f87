"""Deployments with no process running, which a test fills, backs up and restores."""

import itertools
import signal
from contextlib import closing

import pytest
import tomli_w
from prometheus_client import CollectorRegistry

from stream.kafka.clients import new_admin
from stream.kafka.cluster import identify_topics
from stream.kafka.compacted import LatestValues, read_state
from stream.kafka.topics import Topics, ensure_topics
from stream.services.indexer.service import Indexer
from stream.settings import load_settings
from stream.store import open_store
from stream.store.posts import PostQuery
from stream.tools.backup.groups import Groups
from tests.support.commands import run
from tests.support.kafka import fresh_settings, produce, wait_until


class Deployment:
    """Its settings are in a file, as `--config` takes them."""

    def __init__(self, broker, folder, kafka=None, web=None, **tables):
        folder.mkdir()
        self.config, self.store = folder / "settings.toml", folder / "posts.sqlite"
        kafka = {"bootstrap": broker, "prefix": fresh_settings(broker).prefix} | (kafka or {})
        web = {"store": str(self.store)} | (web or {})
        self.config.write_text(tomli_w.dumps({"kafka": kafka, "web": web, **tables}))
        self.settings = load_settings(self.config)
        self.kafka, self.topics = self.settings.kafka, Topics.named_by(self.settings.kafka)

    def send(self, role, *records, **options):
        ensure_topics(self.kafka, [role], others=False)
        produce(self.kafka, getattr(self.topics, role), records, **options)

    def rows(self, role):
        return read_state(self.kafka, getattr(self.topics, role), LatestValues)

    def identify(self, name):
        with closing(new_admin(self.kafka)) as admin:
            return identify_topics(admin, [name]).get(name)

    def scorers(self, topic, offsets=None):
        """Their offsets in a topic, by partition, after setting any that are given."""
        identity = self.identify(topic)
        with closing(new_admin(self.kafka)) as admin:
            groups = Groups(admin, self.kafka)
            groups.start_scorers_at({identity.partitions[n]: x for n, x in (offsets or {}).items()})
            return groups.scored_up_to(identity)

    def index(self):
        """Store all that the topics hold, and return the posts by id, and the losses."""
        failures = []
        with open_store(self.settings, "write") as store:
            indexer = Indexer(self.settings, store, CollectorRegistry(), "indexer")
            indexer.start(failures.append)
            wait_until(lambda: failures or not indexer.status.not_ready())
            wait_until(indexer.stop)
            assert not failures
            pages = store.scan(PostQuery(status="any"))
            posts = {each.post.id: each for page in pages for each in page}
            return posts, {each.reason: each.records for each in store.losses()}

    def back_up(self, out, *options):
        return run("backup", "--out", out, "--config", self.config, *options).stderr

    def restore(self, file, *options):
        return run("restore", file, "--config", self.config, *options).stderr


@pytest.fixture(scope="module")
def new_deployment(broker, tmp_path_factory):
    """Its commands run in this process, and are kept from taking over its logging and signals."""
    folder, numbers = tmp_path_factory.mktemp("deployments"), itertools.count()
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stream.monitoring.configure_logging", lambda settings: None)
        yield lambda **tables: Deployment(broker, folder / str(next(numbers)), **tables)
    signal.signal(signal.SIGTERM, handler)
