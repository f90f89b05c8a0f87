"""Queues the stored posts when a rule or the model changes, and sees that a worker takes them."""

import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice, repeat

import msgspec

from ensemble import Model
from stream.children import Child
from stream.errors import ServiceError
from stream.insight.comparable import BREAKS_FACT, Break
from stream.pipeline.languages import brands_and_languages
from stream.pipeline.themes import ThemeMatcher
from stream.services.indexer.history.languages import has_other_languages, misrouted, with_language
from stream.services.indexer.history.observing import InForce
from stream.services.indexer.history.plan import THEMES_CHANGED, Change, Plan
from stream.services.indexer.history.progress import Progress, breaks_at
from stream.services.indexer.history.steps import with_themes
from stream.services.indexer.history.theming import ThemeFit, apply_to_marked, refitted
from stream.services.indexer.history.worker import (
    QUICK_BATCH,
    QUICK_STEPS,
    SLOW_STEPS,
    Job,
    start_worker,
)
from stream.services.indexer.sharing import work_clock
from stream.settings import Settings
from stream.store.backlog import Outcome, Remaining, Step
from stream.store.interface import PostStore
from stream.store.posts import PostQuery
from stream.watch.brands import Brands

log = logging.getLogger(__name__)

# Counting a long queue takes a while, so the longer it is, the less often it is counted.
_REST_PER_COUNTING_SECOND, _LONGEST_REST = 40, 30
# A scorer that still has a removed brand brings its name back with every post.
_FORGET_EVERY = 20
_POSTS_SAMPLED = 500


class LeadLostError(Exception):
    """Another indexer has taken history over, so this one's plan may be out of date."""


class Upkeep:
    """One store's plan, worker and progress."""

    def __init__(
        self, store: PostStore, settings: Settings, leads: Callable[[], bool] = lambda: True
    ) -> None:
        self._leads, self._clock = leads, work_clock(settings)
        self._store, self._web = store, settings.web
        self._backlog, facts = self._store.backlog(), self._store.facts()
        self._plan, self._progress = Plan.of(facts), Progress.of(facts)
        self._breaks = facts.get(BREAKS_FACT) or "[]"
        self._followed: InForce | None = None
        self._themes, self._brands = ThemeMatcher([], []), Brands()
        self._worker: Child | None = None
        self._next_count = self._next_forgetting = 0.0
        if self._plan.model is None:
            # After an upgrade they have the last release's starter, and their figures will move.
            some = islice(store.sample(PostQuery(status="any"), random.Random(0)), _POSTS_SAMPLED)
            self._plan.served = {each.post.model for each in some if not each.post.pinned}

    def follow(self, in_force: InForce) -> None:
        """Call it often. Raises `ServiceError` if the worker has failed."""
        themes = refitted(self._plan.themes, self._store, in_force.themes, in_force.rules)
        if in_force != self._followed or themes is not self._plan.themes:
            self._brands = Brands(in_force.rules, warn=False)
            self._revise_plan(in_force, themes)
            self._followed = in_force
            self._themes = ThemeMatcher(themes.themes, in_force.rules)
        self._check_worker()
        needs_worker = not self._worker and self._has_work(in_force.model)
        if time.monotonic() >= self._next_count:
            self._report()
        if needs_worker:
            self._check_lead()
            self._start_worker(in_force)

    @property
    def is_idle(self) -> bool:
        """Whether no change is being applied, and no post waited when they were last counted."""
        return not (self._plan.changes or any(self._progress.waiting.values()))

    def report_problem(self, problem: str) -> None:
        with suppress(ServiceError):
            self._backlog.note(msgspec.structs.replace(self._progress, problem=problem).as_facts())

    def close(self) -> None:
        self._stop_worker()

    def _revise_plan(self, in_force: InForce, themes: ThemeFit) -> None:
        plan = Plan.of(self._plan.as_facts())
        is_mixed = partial(has_other_languages, self._store, in_force.model, self._brands)
        changes = plan.follow(in_force.observed, themes, time.time(), is_mixed)
        if plan == self._plan:
            return
        # No post may leave the new queue on the strength of the old plan.
        self._stop_worker()
        if changes:
            apply_to_marked(self._plan.themes, themes, self._store, in_force.rules)
            # The plan is stored last, so that after a crash the change is seen again.
            self._backlog.queue_all(Step.OUTDATED)
            plan.total, self._next_count = self._backlog.remaining(Step.OUTDATED).posts, 0
            if named := [_described(each, plan) for each in changes if each.kind != "check"]:
                log.info("Applying to %s stored posts: %s", f"{plan.total:,}", ", ".join(named))
        self._save(plan)

    def _check_lead(self) -> None:
        """Asked before each write, since queueing or counting the posts may take minutes."""
        if not self._leads():
            raise LeadLostError

    def _save(self, plan: Plan) -> None:
        self._check_lead()
        self._backlog.note(plan.as_facts())
        self._plan = plan

    def _has_work(self, model: Model) -> bool:
        """A few posts that need only their language and themes get them here, without a worker."""
        for step in QUICK_STEPS:
            posts = self._backlog.peek(step, QUICK_BATCH)
            if len(posts) == QUICK_BATCH or any(self._plan.may_change(x.post) for x in posts):
                return True
            if posts:
                read = [each.post.bare() for each in posts]
                _, languages = brands_and_languages(self._brands, read)
                if any(misrouted(model, [each.post for each in posts], languages)):
                    return True
                outcomes = list(map(with_language, posts, read, repeat(Outcome())))
                self._check_lead()
                self._backlog.finish(step, posts, with_themes(self._themes, posts, outcomes))
        return self._plan.encodes and any(self._backlog.peek(step, 1) for step in SLOW_STEPS)

    def _start_worker(self, in_force: InForce) -> None:
        job = Job.on(self._store, self._web, self._plan, in_force.rules, in_force.model.effort)
        self._worker = start_worker(job, in_force.model)

    def _check_worker(self) -> None:
        if self._worker and (status := self._worker.process.poll()) is not None:
            assert self._worker.process.stdout
            output = self._worker.process.stdout.read().decode(errors="replace").strip()
            self._stop_worker()
            if status:
                raise ServiceError(output or f"Its process ended with status {status}.")

    def _stop_worker(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.stop(gracefully=False)
            assert worker.process.stdout
            worker.process.stdout.close()

    def _report(self) -> None:
        started = self._clock()
        steps = QUICK_STEPS + SLOW_STEPS if self._plan.encodes else QUICK_STEPS
        remaining = {step: self._backlog.remaining(step) for step in steps}
        rest = (self._clock() - started) * _REST_PER_COUNTING_SECOND
        self._next_count = time.monotonic() + min(rest, _LONGEST_REST)

        outdated, to_raise = remaining[Step.OUTDATED], remaining.get(Step.RAISE, Remaining(0, None))
        breaks = self._settle(outdated, to_raise)
        progress = Progress(waiting={step: each.posts for step, each in remaining.items()})
        if outdated.newest is not None:
            progress.changes, progress.total = self._plan.changes, self._plan.total
            progress.done = max(0, progress.total - outdated.posts)
            progress.up_to_date_since = outdated.newest + 1
        elif to_raise.posts:
            before = 0 if self._progress.changes else self._progress.total
            progress.total = max(to_raise.posts, before)
            progress.done = progress.total - to_raise.posts
        noted = msgspec.json.encode(breaks).decode()
        if (progress, noted) != (self._progress, self._breaks):
            self._check_lead()
            self._backlog.note(progress.as_facts() | {BREAKS_FACT: noted}, noted != self._breaks)
            self._progress, self._breaks = progress, noted

    def _settle(self, outdated: Remaining, to_raise: Remaining) -> list[Break]:
        """Note what the changes cannot reach, and end those that are done. Returns every break."""
        plan, summary = self._plan, self._store.summary()
        changes, ended = (plan.changes, []) if outdated.posts else ([], plan.changes)
        if not outdated.posts and (ended or time.monotonic() >= self._next_forgetting):
            self._next_forgetting = time.monotonic() + _FORGET_EVERY
            for name in plan.removed.intersection(summary.brands):
                self._backlog.forget_brand(name, plan.renamed.get(name, name))
        for change in ended:
            if change.brand and change.kind != "brand_removed":
                self._backlog.recall_brand(change.brand)
        if plan.total and any(change.kind != "check" for change in ended):
            log.info("The stored posts are up to date")

        # Posts go on expiring while the changes are applied, so this is noted up to the end.
        totals = summary.totals
        marked = plan.lasting + breaks_at(totals[1] + 1, plan.changes, True) if totals else []
        lasting = [*{x.brand: x for x in marked if x.brand not in plan.removed}.values()]
        refining = [x for x in dict.fromkeys(plan.refining + ended) if x != THEMES_CHANGED]
        refining = refining if to_raise.posts else []
        settled = msgspec.structs.replace(plan, changes=changes, refining=refining, lasting=lasting)
        if settled != plan:
            self._save(settled)
        # A step from first verdicts to final ones would also look like a change of mood.
        unfinished = max(outdated.newest or 0, to_raise.newest or 0) + 1
        unthemed = Break((outdated.newest or 0) + 1, "theme", False)
        return (
            lasting
            + ([unthemed] if THEMES_CHANGED in changes else [])
            + breaks_at(unfinished, changes, False)
            + breaks_at((to_raise.newest or 0) + 1, refining, False)
        )


def _described(change: Change, plan: Plan) -> str:
    if change == THEMES_CHANGED:
        return "a change of themes"
    subject = repr(change.brand) if change.brand else plan.model
    return f"{change.kind.replace('_', ' ')} {subject}"
