"""Restoring a backup: every check, a mark in the store, the topics, and last the store.

No service opens a store that has the mark. Loading the store is all or nothing, and removes the
mark, so a restore is either whole or known to be unfinished. The mark names the backup and the
topics, which lets the same command go on though the topics are no longer empty. Scorers and
trainers open no store, so `models` has a mark of its own until the topics are whole.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from ensemble.errors import InputError
from stream.kafka.clients import new_admin, new_consumer
from stream.kafka.cluster import describe_cluster
from stream.kafka.topics import ROLES, ensure_topics
from stream.services.indexer.topics import check_names, is_about_topics
from stream.settings import Settings
from stream.store import RESTORING, dump, is_shared, open_store, topic_list
from stream.store.dump import DumpRecord
from stream.store.interface import PostStore, StoreUpdate
from stream.store.posts import DAY
from stream.tools.backup import carried_settings
from stream.tools.backup.archive import STORE, Archive
from stream.tools.backup.emptiness import (
    HasDataError,
    check_has_no_records,
    check_topics_are_empty,
    facts_of_empty_store,
)
from stream.tools.backup.filling import SAVED_ROLES, Filler
from stream.tools.backup.groups import Groups
from stream.tools.backup.reading import key_text
from stream.tools.backup.saving import Report

# The trainer's and the alerter's session, and time for the broker to notice its end.
_USUAL_SESSION_SECONDS, _GRACE_SECONDS = 10, 2
_ALONE = "the store alone"
_ANOTHER_STORE = "Give --store a new file, or an address that ends in a new name."


@dataclass
class Restore:
    """`stored` counts the records of each kind that went into the store."""

    archive: Archive
    report: Report
    stored: Counter[type[DumpRecord]] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._old = carried_settings.as_settings(self.archive.settings, self.archive.path)

    def run(self, settings: Settings, write_settings: Callable[[], None] | None = None) -> None:
        """With `write_settings`, the backup's own settings become the deployment's."""
        in_force = self._old if write_settings else settings
        kafka = settings.kafka
        cluster = describe_cluster(kafka).id
        mark = f"{self.archive.digest} into {topic_list(settings)} of the cluster {cluster}"
        self._check_is_empty(settings, mark)
        with (
            open_store(settings, "write", to_restore=True) as store,
            closing(new_admin(kafka)) as admin,
            closing(new_consumer(kafka, fetch_max_wait_ms=50)) as consumer,
        ):
            check_has_no_records(store)
            _check_is_stopped(Groups(admin, kafka), settings.scorer.session_timeout)
            brands = carried_settings.missing_brands(self._old, in_force, self._brands_on_page())
            ensure_topics(kafka, self._roles_needed(settings, bool(brands)))

            store.apply(StoreUpdate(facts={RESTORING: mark}))
            self.report("Filling the topics")
            filler = Filler(settings, self.archive, admin, consumer)
            with filler.holding_services():
                filler.place_scorers(self.report)
                filler.write(brands)
            if write_settings:
                write_settings()
            self.report("Filling the store")
            self._load(store, self._for_new_topics(filler.store_facts()), in_force)
        self._tell_of_settings(in_force, len(brands))

    def run_for_store(self, settings: Settings) -> None:
        """Only the store, for topics that are still there. Its indexer reads on where it was."""
        if STORE not in self.archive.manifest.lines:
            raise InputError(f"{self.archive.path} was made with --no-store. Use another backup.")
        for record in self._dumped():
            if not isinstance(record, dump.SavedFact):
                break
            check_names({record.name: record.value}, settings)
        facts = facts_of_empty_store(settings, _ANOTHER_STORE) if is_shared(settings) else {}
        with open_store(settings, "write", to_restore=facts.get(RESTORING) == _ALONE) as store:
            check_has_no_records(store, _ANOTHER_STORE)
            if is_shared(settings):  # It has no transaction, so a kill would leave half a store.
                store.apply(StoreUpdate(facts={RESTORING: _ALONE}))
            self._load(store, self._dumped(), settings)

    def _check_is_empty(self, settings: Settings, mark: str) -> None:
        if (earlier := facts_of_empty_store(settings).get(RESTORING)) == mark:
            return self.report("Finishing the restore that was begun here")
        try:
            return check_topics_are_empty(settings)
        except HasDataError:
            if not earlier:
                raise
            raise InputError(
                f"The restore of another backup than {self.archive.path} was begun here, and has "
                "not finished. Finish it with that file, or restore into a new folder with --data, "
                "or with a new --prefix and --store."
            ) from None

    def _roles_needed(self, settings: Settings, adds_brands: bool) -> set[str]:
        if settings.kafka.read_only and (waiting := self.archive.count("raw")):
            raise InputError(
                f"The backup has {waiting:,} post(s) that are still to be scored, and "
                "kafka.read_only protects the raw topic. Use settings with a raw topic of your own."
            )
        roles = {*ROLES, *filter(self.archive.count, SAVED_ROLES)}
        return roles | {"watch"} if adds_brands else roles

    def _brands_on_page(self) -> list[str]:
        keys = (key_text(each) for each in self.archive.records("watch") if each.value)
        return [key.removeprefix("brand/") for key in keys if key.startswith("brand/")]

    def _dumped(self) -> Iterator[DumpRecord]:
        if STORE in self.archive.manifest.lines:
            yield from dump.unframed(self.archive.dump())

    def _for_new_topics(self, facts: dict[str, str]) -> Iterator[DumpRecord]:
        yield from (dump.SavedFact(name, value) for name, value in facts.items())
        for record in self._dumped():
            is_old_fact = isinstance(record, dump.SavedFact) and is_about_topics(record.name)
            if not (is_old_fact or isinstance(record, dump.SavedOffset)):
                yield record

    def _load(self, store: PostStore, records: Iterable[DumpRecord], settings: Settings) -> None:
        days, expired = settings.web.retention_days, 0
        cutoff = time.time() - days * DAY

        def counted() -> Iterator[DumpRecord]:
            nonlocal expired
            for record in records:
                self.stored[type(record)] += 1
                expired += isinstance(record, dump.SavedPost) and record.received < cutoff
                yield record

        store.load(dump.framed(counted()))
        if expired:
            self.report(
                f"warning: {expired:,} post(s) are older than web.retention_days ({days:g}), and "
                "become daily totals when the desk starts. To keep them, raise it first."
            )

    def _tell_of_settings(self, in_force: Settings, moved_brands: int) -> None:
        if moved_brands:
            self.report(
                f"{moved_brands:,} brand(s) of the old settings file are not in yours, so they "
                "are now kept on the page."
            )
        if changed := carried_settings.differences(self.archive.settings, self._old, in_force):
            self.report(
                f"warning: your settings differ from the old ones in {', '.join(changed)}. To see "
                f"those, run: unzip -p {self.archive.path} settings.toml"
            )


def _check_is_stopped(groups: Groups, session_seconds: float) -> None:
    """A service that was killed stays in its group for as long as its session lasts."""
    deadline = time.monotonic() + max(session_seconds, _USUAL_SESSION_SECONDS) + _GRACE_SECONDS
    while running := groups.running():
        if time.monotonic() > deadline:
            raise InputError(
                f"This deployment is running ({', '.join(running)}), and would act on half a "
                "backup. Nothing was changed. Stop its services, restore, and start them again."
            )
        time.sleep(0.5)
