"""The parts of a running page, which its routes share."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from stream.errors import ServiceError
from stream.inputs.live.health import HealthTopic
from stream.insight.evidence_cache import EvidenceCache
from stream.insight.themes.groupings import FEWEST_TEXTS
from stream.insight.themes.suggestions import Suggester, warm_up
from stream.kafka.clients import ImpatientWriter
from stream.kafka.connection import BrokerAbsentError
from stream.kafka.topics import ensure_topics
from stream.models import ModelFollower
from stream.monitoring import new_registry
from stream.pipeline import Pipeline
from stream.pipeline.explaining import explain_post
from stream.services.alerter.service import Alerter
from stream.services.indexer.history.observing import Observer
from stream.services.indexer.lookout import Lookout
from stream.services.indexer.service import Indexer
from stream.services.indexer.sharing import page_indexes
from stream.services.indexer.status import IndexerStatus, StoreCollector
from stream.services.web.access import Access
from stream.services.web.acting import ActionWriter
from stream.services.web.catching_up import CatchingUp
from stream.services.web.corrections import CorrectionWriter
from stream.services.web.identity import Identities
from stream.services.web.noticeboard import Noticeboard
from stream.services.web.people import People
from stream.services.web.reservations import Reservations
from stream.services.web.throttle import Throttle
from stream.services.web.upload_relay import UploadRelay
from stream.services.web.upload_steps import UploadSteps
from stream.services.web.uploads import Uploads
from stream.settings import Settings
from stream.settings.brands import Brand
from stream.store import is_shared
from stream.store.interface import PostStore
from stream.watch.brands import Brands
from stream.watch.in_force import BrandFollower
from stream.watch.incidents import IncidentTopic
from stream.watch.topic import WatchTopic

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2


class WebService:
    """Stored posts can be read at once. What needs Kafka joins in when the broker answers."""

    def __init__(self, settings: Settings, store: PostStore, access: Access) -> None:
        self.settings, self.store, self.access = settings, store, access
        self.lookout = Lookout(settings, store)
        self.people = People(settings.kafka)
        self.identities = Identities(settings.web, self.people)
        self.watch = WatchTopic(settings.kafka)
        self.health = HealthTopic(settings.kafka)
        self.incidents = IncidentTopic(settings.kafka)
        self.board = Noticeboard(settings)
        self.catching_up = self.board.table and CatchingUp(
            [self.board.table, self.people, self.watch, self.incidents]
        )
        self.uploads = Uploads(settings)
        steps = UploadSteps(settings, self.uploads, store, lambda: self.pipeline.brands)
        self.upload_relay = UploadRelay(self.board, self.uploads, steps)
        self.raw_writer = ImpatientWriter(settings.kafka)
        self.throttle = Throttle(settings.web.posts_per_minute)
        self.brands = BrandFollower(settings.brands, self.watch)
        self.pipeline = Pipeline(self.brands.now.compiled)
        self.brands.listen(lambda now: setattr(self.pipeline, "brands", now.compiled))
        self.registry = new_registry()
        self.corrections = CorrectionWriter(
            settings.kafka, self.board, self._labels_read_through, self.registry
        )
        self.reservations = Reservations(self.board)
        self.actions = ActionWriter(settings.kafka, self.board, store, self.indexing)
        self.evidence = EvidenceCache(store)
        self.suggester = Suggester(store, self.watch)
        self.follower: ModelFollower | None = None
        observer = Observer(settings, self.watch, self.brands, lambda: self.follower)
        self._indexer = (
            Indexer(settings, store, self.registry, "web", observer)
            if page_indexes(settings)
            else None
        )
        self._alerter = (
            Alerter(settings, store, self.brands, self.health, self.incidents, self.registry)
            if settings.alerter.in_web
            else None
        )
        self._started, self._stopping = time.time(), threading.Event()
        self.registry.register(StoreCollector(store, self.indexing, self.lookout.facts))

    def indexing(self) -> IndexerStatus:
        """The status of all the store's indexers, whether in this process or in others."""
        if self._indexer and not is_shared(self.settings):
            return self._indexer.status
        return self.lookout.indexing()

    def models(self) -> ModelFollower:
        """The follower of `models`, or a `ServiceError` until that topic has been read."""
        if self.follower is None:
            raise ServiceError(self.indexing().problem or "The model is still loading.")
        return self.follower

    def not_ready(self) -> str | None:
        if problem := self.indexing().not_ready():
            return problem
        if self._labels_read_through() is None:
            return "Waiting for the indexer."
        if not self.watch.loaded.is_set():
            return "Loading the brands."
        if not self.people.loaded.is_set():
            return "Reading the list of people."
        if self.board.table and not self.board.table.loaded.is_set():
            return "Reading the notes of the other copies of the page."
        return None if self.follower else "Loading the model."

    def unhealthy(self) -> str | None:
        stopped = self.follower and not self.follower.healthy
        return "No longer following the models topic." if stopped else None

    def start(self, on_fatal: Callable[[Exception], None]) -> None:
        """`on_fatal` is told, from any thread, of a failure that waiting cannot mend."""
        self.board.start()
        self.upload_relay.start()
        self.people.start()
        self.watch.start()
        self.health.start()
        self.incidents.start()
        if self._alerter:
            self._alerter.start()
        if self._indexer:
            self._indexer.start(on_fatal)
        threading.Thread(
            target=self._follow_models, args=[on_fatal], name="first-model", daemon=True
        ).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._alerter:
            self._alerter.stop()
        if not self._indexer or self._indexer.stop():
            self.store.close()
        self.corrections.close()
        self.actions.close()
        self.people.close()
        self.watch.close()
        self.health.close()
        self.incidents.close()
        self.upload_relay.close()
        self.board.close()
        self.raw_writer.close()
        if self.follower:
            self.follower.stop()

    def _labels_read_through(self) -> float | None:
        """None until the store has every label that was written before this page started."""
        through = self.indexing().read_through.get("labeled", 0)
        return through if through >= self._started else None

    def _warm_up_themes(self) -> None:
        """Only once there are posts enough to suggest any, since that imports scikit-learn."""
        while not self._stopping.is_set():
            with suppress(ServiceError):
                if self.store.summary().posts >= FEWEST_TEXTS:
                    return warm_up()
            self._stopping.wait(_RETRY_SECONDS)
        return None

    def _follow_models(self, on_fatal: Callable[[Exception], None]) -> None:
        kafka, connected = self.settings.kafka, False
        while self._indexer and not self._indexer.status.connected:
            time.sleep(0.1)  # It is creating the topics.
        while self.follower is None:
            follower = ModelFollower(kafka, self.settings.scorer.usual_effort)
            try:
                ensure_topics(kafka, ("labeled", "models"), wait=True)
                connected = True
                follower.start()
                # The first calls may compile, which no request should wait for.
                brands = self.pipeline.brands
                explain_post(follower.model, brands, " ".join(["warm up", *brands.names[:1]]))
                self.follower = follower
                Brands([Brand(name="warm", query="warm AND up*")])  # For a new desk's first brand.
                self._warm_up_themes()
            except ServiceError as error:
                # At the start, anything but an absent broker is a setting to put right.
                if not connected and not isinstance(error, BrokerAbsentError):
                    return on_fatal(error)
                log.warning("%s", error)
                time.sleep(_RETRY_SECONDS)
            except Exception as error:
                return on_fatal(error)
        return None
