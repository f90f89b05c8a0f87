"""`polarity doctor`'s checks, in order. One that fails does not stop the others."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.clients import kafka_errors, new_admin
from stream.kafka.connection import unreachable_brokers, wait_for_broker
from stream.services.indexer.sharing import page_has_copies
from stream.settings import Settings
from stream.store import is_shared
from stream.tools.doctor.brands import check_brands
from stream.tools.doctor.lag import check_dead_letters, check_indexers, check_lag, check_store
from stream.tools.doctor.losses import check_losses, check_retention
from stream.tools.doctor.models import check_model
from stream.tools.doctor.records import check_records
from stream.tools.doctor.rights import EXTRAS, NEEDS, Needs, check_rights
from stream.tools.doctor.settings import check_settings
from stream.tools.doctor.survey import Finding, Survey, failure_of, ok
from stream.tools.doctor.topics import check_topics

_STORE_USERS = ("web", "indexer", "alerter")


def check_up(
    settings: Settings,
    config: Path | None,
    commands: Collection[str],
    max_lag: float,
    since: datetime,
) -> Iterator[tuple[str, Finding]]:
    """Each finding, with the name of its check. `commands` narrows them to what those need."""
    if unknown := [command for command in commands if command not in NEEDS]:
        raise InputError(f"Cannot check for {unknown[0]!r}. Choose from {', '.join(NEEDS)}.")
    for finding in check_settings(settings, config):
        yield "settings", finding
    uses_server = is_shared(settings) and any(each in _STORE_USERS for each in commands or NEEDS)
    store_answers = True
    if uses_server:
        for name, finding in _check_opensearch(settings):
            store_answers &= finding.status != "failure"
            yield name, finding
    kafka = settings.kafka
    try:
        wait_for_broker(kafka)
        unreachable = unreachable_brokers(kafka)
        admin = new_admin(kafka)
    except ServiceError as error:
        yield "broker", failure_of(error)
        return
    with closing(admin):
        survey = Survey(kafka, admin)
        checks: dict[str, Callable[[], Iterator[Finding]]] = {
            "broker": lambda: _check_broker(survey, unreachable),
            "topics": lambda: check_topics(survey, commands),
            "rights": lambda: check_rights(survey, commands, page_has_copies(settings)),
        }
        if not commands or any("watch" in EXTRAS.get(each, Needs()).read for each in commands):
            checks["brands"] = lambda: check_brands(survey, settings)
        if not commands or any("models" in NEEDS[command].read for command in commands):
            checks["model"] = lambda: check_model(survey)
        if not commands or "scorer" in commands:
            checks["records"] = lambda: check_records(survey, settings)
        if uses_server:
            checks["indexers"] = lambda: check_indexers(survey, settings, commands)
        if not commands:
            checks["expiry"] = lambda: check_retention(survey, settings.web.retention_days)
            checks["lag"] = lambda: check_lag(survey, max_lag, settings.scorer.other_topics)
            if store_answers:
                checks["store"] = lambda: check_store(survey, settings)
            checks["losses"] = lambda: check_losses(survey, since)
            checks["dead"] = lambda: check_dead_letters(survey)
        for name, check in checks.items():
            try:
                with kafka_errors(f"check the {name}"):
                    for finding in check():
                        yield name, finding
            except ServiceError as error:
                yield name, failure_of(error)


def _check_opensearch(settings: Settings) -> Iterator[tuple[str, Finding]]:
    try:
        from stream.tools.doctor.opensearch import check_opensearch

        yield from check_opensearch(settings)
    except (InputError, ServiceError) as error:
        yield "store", failure_of(error)


def _check_broker(survey: Survey, unreachable: list[str]) -> Iterator[Finding]:
    yield from map(failure_of, unreachable)
    if not unreachable:
        yield ok(f"{survey.settings.bootstrap} let us in, and {survey.brokers} broker(s) answer.")
