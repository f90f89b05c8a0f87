"""What a report is made from, for a process that is not the page."""

from contextlib import closing
from typing import TYPE_CHECKING

from stream.insight.evidence import Evidence
from stream.insight.report.content import Sources
from stream.insight.themes.suggestions import Suggester
from stream.insight.themes.table import ThemeDesk
from stream.models.reader import ModelReader
from stream.models.serving import Serving
from stream.settings import Settings
from stream.store.interface import PostStore
from stream.store.posts import PostQuery
from stream.watch.alerts import usable_alerts
from stream.watch.in_force import BrandFollower
from stream.watch.incidents import IncidentTopic
from stream.watch.themes import read_themes

if TYPE_CHECKING:
    from ensemble import Model


def sources_of(desk: ThemeDesk, brands: BrandFollower, incidents: IncidentTopic) -> Sources:
    """A table that has not been read is named as missing."""
    watch, missing = brands.watch, []
    has_incidents = incidents.loaded.is_set()
    if not watch.loaded.is_set():
        missing.append(
            "This was made from the stored posts alone. It lacks incidents and whatever was set up "
            "on the page, such as the team’s time zone, and may not use every label."
        )
    elif not has_incidents:
        missing.append("The incidents could not be read, and are left out.")
    rules = usable_alerts(watch.entries("alert"))[0].values()
    return Sources(
        desk,
        brands.now.own,
        incidents.incidents() if has_incidents else None,
        frozenset(rule.brand for rule in rules if not rule.paused),
        tuple(missing),
    )


def read_desk(settings: Settings, store: PostStore, brands: BrandFollower) -> ThemeDesk:
    """As the page has it. The model matters only if there are labels that it may have learnt."""
    watch, now = brands.watch, brands.now
    needs_model = watch.loaded.is_set() and store.labelled_ids(PostQuery(status="any"))
    evidence = Evidence.read(store, [_model_in_use(settings)] if needs_model else [], now.compiled)
    return ThemeDesk(store, evidence, now.rules, read_themes(watch).themes, Suggester(store, watch))


def _model_in_use(settings: Settings) -> "Model":
    with closing(ModelReader(settings.kafka)) as reader:
        reader.catch_up()
        return Serving(reader, settings.scorer.usual_effort).model
