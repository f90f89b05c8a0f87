"""Puts the scorer together, and writes what the router decides."""

import asyncio
import gc
import logging
import time
from collections.abc import Awaitable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import ensemble
from stream.errors import ServiceError
from stream.inputs.language_skips import SkipReporter
from stream.inputs.mapped import RecordReader
from stream.kafka.async_writer import AsyncWriter
from stream.kafka.compacted import MissingTopicError
from stream.kafka.faust.app import BatchApp
from stream.kafka.faust.topic_watch import report_lost_offsets
from stream.kafka.losses import LossLog
from stream.kafka.records import RecordBatch
from stream.kafka.table import is_refusal
from stream.kafka.topics import Topics, ensure_topics, record_limit
from stream.models import FAILURE_REASONS, ModelFollower
from stream.models.reader import ModelReader
from stream.models.restoring import wait_for_restore
from stream.monitoring import MonitoringServer, new_registry
from stream.services.collectors import ConsumerCollector, ModelCollector, ModelSource
from stream.services.scorer.efforts import Efforts
from stream.services.scorer.live_mentions import LiveMentions
from stream.services.scorer.metrics import BatchCounts, ScorerMetrics
from stream.services.scorer.routing import Limits, Routed, Router
from stream.services.scorer.rules import require_brands, scorer_pipeline
from stream.services.scorer.schema_wait import SchemaWait
from stream.services.scorer.sources import require_topics, topics_to_score
from stream.settings import Settings
from stream.watch.in_force import BrandFollower, BrandsInForce
from stream.watch.topic import WatchTopic

log = logging.getLogger(__name__)

_DEAD_LETTER_LOG_SECONDS = 5


@dataclass(frozen=True)
class _PinnedModel:
    model: ensemble.Model
    failures: dict[str, int] = field(default_factory=lambda: dict.fromkeys(FAILURE_REASONS, 0))
    healthy: bool = True


class Scorer:
    """Scores with the model in `model_file`, or else with whichever the `models` topic names."""

    _models: ModelSource

    def __init__(self, settings: Settings, model_file: Path | None = None) -> None:
        self._watch = WatchTopic(settings.kafka)
        self._brands = BrandFollower(settings.brands, self._watch)
        self._settings = settings
        effort = settings.scorer.usual_effort
        self._pinned = _PinnedModel(ensemble.load(model_file, effort)) if model_file else None
        self._topics = Topics.named_by(settings.kafka)
        self._metrics = ScorerMetrics(self._brands.now.compiled.names)
        self._live_mentions = LiveMentions()
        self._registry = new_registry()
        self._losses = LossLog(settings.kafka, "scorer", self._registry)
        self._skips = SkipReporter(settings.kafka)
        self._reader = RecordReader.if_needed(settings.scorer)
        self._schema_wait = SchemaWait()
        self._app = BatchApp(
            settings.kafka,
            "scorer",
            topics_to_score(settings),
            self._handle,
            session_timeout=settings.scorer.session_timeout,
            losses=self._losses,
        )
        self._efforts = Efforts(settings.scorer, self._app)
        self._registry.register(self._metrics)
        self._registry.register(self._live_mentions)
        self._registry.register(self._schema_wait)
        self._registry.register(ConsumerCollector(self._app))
        self._starting: str | None = "Waiting for Kafka."
        self._met_restore = False
        self._version: str | None = None
        self._next_dead_letter_log = 0.0

    def run(self) -> None:
        """Score until SIGINT or SIGTERM. Any failure ends it, with nothing lost."""
        kafka, scorer, topics = self._settings.kafka, self._settings.scorer, self._topics
        with ExitStack() as running:
            running.enter_context(
                MonitoringServer(
                    self._registry,
                    scorer,
                    not_ready=self._not_ready,
                    unhealthy=self._unhealthy,
                )
            )
            needed = ["raw", "scored", "deleted", "dead", *([] if self._pinned else ["models"])]
            ensure_topics(kafka, needed, wait=True)
            require_topics(kafka, scorer.other_topics)
            running.enter_context(self._losses)
            running.enter_context(self._skips)
            running.enter_context(closing(self._watch)).start()
            report_lost_offsets(kafka, self._app.group, topics.raw, topics.scored, self._losses)
            limits = Limits(
                *(record_limit(kafka, getattr(topics, role)) for role in Limits._fields)
            )
            self._starting = "Loading the model."
            if self._pinned:
                self._wait_for_restore_if_visible()
            self._models = self._pinned or running.enter_context(
                ModelFollower(kafka, scorer.usual_effort, self._losses, self._note_restore)
            )
            self._registry.register(ModelCollector(self._models))
            self._starting = "Reading the brands."
            self._follow_brands(limits)
            self._warm_up()
            self._starting = None
            asyncio.run(self._serve(batch_bytes=min(limits)))
        log.info("Stopped")

    def _wait_for_restore_if_visible(self) -> None:
        """With a pinned model, a scorer needs neither the `models` topic nor the right to it."""
        try:
            with closing(ModelReader(self._settings.kafka)) as reader:
                wait_for_restore(reader, self._note_restore)
        except ServiceError as error:
            if not (isinstance(error, MissingTopicError) or is_refusal(error)):
                raise

    def _note_restore(self, problem: str | None) -> None:
        self._starting, self._met_restore = problem or "Loading the model.", True

    def _follow_brands(self, limits: Limits) -> None:
        """No post is read before the rules are: it would lack its brands, or be skipped."""
        scorer = self._settings.scorer
        self._watch.loaded.wait()
        if self._met_restore:
            self._watch.look_again().wait()
        if self._watch.refusal:
            require_brands(scorer, self._brands.now.compiled)

        def use(brands: BrandsInForce) -> None:
            self._metrics.expect_brands(brands.compiled.names)
            self._live_mentions.expect_rules(brands.digests)
            pipeline = scorer_pipeline(scorer, brands.compiled)
            self._router = Router(pipeline, limits, bool(self._pinned), self._reader)
            log.info("Watching %d brand(s)", len(brands.watched))

        self._brands.listen(use)

    def _warm_up(self) -> None:
        # Before joining the group, so that no partition waits while the kernels are compiled.
        self._router.pipeline.warm_up(self._current_model())
        # A batch makes thousands of short-lived objects and no cycles. By default that would
        # set off several collections a batch, some of them through every imported module.
        gc.freeze()
        gc.set_threshold(50_000)

    async def _serve(self, batch_bytes: int) -> None:
        async with AsyncWriter(self._settings.kafka, batch_bytes) as self._writer:
            await self._app.run()

    async def _handle(self, batch: RecordBatch) -> Awaitable[None]:
        reader = self._reader
        if reader and reader.schemas and (missing := reader.missing_schemas(batch.records)):
            await self._app.wait_for(self._schema_wait.load(reader.schemas, missing))
        started = time.perf_counter()
        model, parsed = self._current_model(), self._router.parse(batch)
        if fault := await self._efforts.unscorable(model, parsed.matched):
            parsed = self._router.without(parsed, *fault)
        if parsed.matched.posts:
            scored = await self._efforts.score(model, parsed)
            self._router.add_scores(parsed, scored)
        routed, seconds = parsed.routed, time.perf_counter() - started
        deliveries = [
            await self._writer.submit(topic, batch.partition, records)
            for topic, records in (
                (self._topics.scored, routed.scored),
                (self._topics.deleted, routed.deleted),
                (self._topics.dead, routed.dead),
            )
            if records
        ]
        self._log_rejections(batch, routed)
        counts = BatchCounts.of(len(batch.records), routed, seconds)
        return asyncio.ensure_future(self._confirm(deliveries, counts))

    async def _confirm(self, deliveries: list[Awaitable[None]], counts: BatchCounts) -> None:
        await asyncio.gather(*deliveries)
        self._metrics.count(counts)
        self._skips.add(counts.skipped.count("language"))
        if counts.scores:
            self._live_mentions.count(counts.scores)

    def _log_rejections(self, batch: RecordBatch, routed: Routed) -> None:
        # A flood of junk must not become a flood of log lines.
        if routed.rejections and time.monotonic() >= self._next_dead_letter_log:
            self._next_dead_letter_log = time.monotonic() + _DEAD_LETTER_LOG_SECONDS
            offset, cause = routed.rejections[0]
            place = {"topic": batch.topic, "partition": batch.partition, "offset": offset}
            log.warning(
                "Sending %s[%d] offset %d to %s as %s: %s",
                *place.values(),
                self._topics.dead,
                cause.reason,
                cause,
                extra=place | {"reason": cause.reason},
            )

    def _current_model(self) -> ensemble.Model:
        model = self._models.model
        if model.version != self._version:
            self._version = model.version
            self._metrics.expect_classes(model.classes_.tolist())
            fields = {"model": model.version, "effort": model.effort}
            log.info("Scoring with model %s at %s effort", *fields.values(), extra=fields)
        return model

    def _not_ready(self) -> str | None:
        return self._starting or self._app.not_ready() or self._schema_wait.problem

    def _unhealthy(self) -> str | None:
        if self._starting:
            return None
        return self._app.unhealthy() if self._models.healthy else "No longer following models."
