"""What a demo feeds the pipeline, how fast, and with which settings."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import msgspec

from ensemble.errors import InputError
from stream.inputs.files import NoLabelsError, ReadOptions, read_posts
from stream.messages import Delete, Labeled, Post
from stream.settings import Settings, read_toml
from stream.settings.brands import Brand
from stream.tools.demo.sample import BRAND_RULES, sample_week
from stream.tools.replay.sending import Pace
from stream.watch.alerts import AlertRule

_SAMPLE_GOES_LIVE = timedelta(days=6, hours=18)
_SAMPLE_SECONDS_WATCHED, _SAMPLE_SECONDS_UNWATCHED = 180, 20
# The review queue offers only posts that have no label, so the last hours come without.
_SAMPLE_LABELS_END = timedelta(days=6, hours=12)
_FILE_SECONDS = 60
_LIVE_SECONDS_UNWATCHED = 60
_SLOWEST_RATE = 20
# Bounds on the labels that start a fit.
_FEWEST_LABELS, _MOST_LABELS = 100, 1000
# The rest of a --duration is for the last fit.
_FEEDING_SHARE = 0.6
# The cello's return, which is the live part of the sample, sets off both.
_SAMPLE_ALERTS = {
    "Quillwing is in the news": AlertRule(("negative", "volume", "theme"), brand="Quillwing Air"),
    "Big accounts": AlertRule(("reach",), reach=100_000),
}


@dataclass(frozen=True)
class Plan:
    """Either posts to replay, or the name of a `live` source.

    Attributes:
        history: posts that are sent first, all at once, and keep their own times.
        items: sent next, at `pace`. The page dates them as they arrive, unless `keeps_times`.
        count: the posts in both.
        period: the one that the page should open on, if not its own choice.
        waits_after: how many of `items` go before the rest wait for the first fit.
        alerts: saved for the user, by name. They have no addresses, so only the page shows them.
    """

    title: str
    settings: Settings
    duration: float | None
    items: Iterable[Post | Delete] = ()
    history: Iterable[Post] = ()
    count: int = 0
    pace: Pace | None = None
    live: str | None = None
    keeps_times: bool = False
    period: str | None = None
    shows_accuracy: bool = True
    waits_after: int | None = None
    alerts: Mapping[str, AlertRule] = field(default_factory=dict)


def sample(settings: Settings, rate: float | None, duration: float | None, watched: bool) -> Plan:
    """The sample's week up to now, then its last posts live. Its brands join the user's."""
    week = sample_week()
    history = [
        (offset, post if offset < _SAMPLE_LABELS_END else post.bare())
        for offset, post in week
        if offset < _SAMPLE_GOES_LIVE
    ]
    latest = [post.bare() for _, post in week[len(history) :]]
    seconds = _SAMPLE_SECONDS_WATCHED if watched else _SAMPLE_SECONDS_UNWATCHED
    usual_rate = len(latest) / (duration * _FEEDING_SHARE if duration else seconds)
    fictional = [Brand(**rule) for rule in read_toml(BRAND_RULES)["brands"]]
    brands = {brand.name: brand for brand in [*fictional, *settings.brands]}
    # The first fit waits for every label, so that its outcome does not depend on timing.
    labels = sum(isinstance(post, Labeled) for _, post in history)
    return Plan(
        "a model-written sample about fictional brands",
        _quick_to_retrain(settings.model_copy(update={"brands": list(brands.values())}), labels),
        duration,
        items=(_dated(post, datetime.now(UTC)) for post in latest),
        history=_ending_now(history),
        count=len(week),
        pace=Pace(usual_rate if rate is None else rate),
        period="7d",
        # Accuracy on posts that a model wrote and labelled says nothing about real ones.
        shows_accuracy=False,
        waits_after=len(latest) * 2 // 3 if rate is None else None,
        alerts=_SAMPLE_ALERTS,
    )


def replay(
    settings: Settings,
    path: Path,
    reading: ReadOptions,
    rate: float | None,
    duration: float | None,
    report: Callable[[str], None],
) -> Plan:
    """A file, read through once now so that a bad one fails before anything starts."""
    if str(path) == "-" or path.is_fifo():
        raise InputError("The demo reads its input twice. Save it to a file, and --replay that.")
    pace = None if rate is None else Pace(rate)
    reading = replace(reading, labels=True, keep_unlabeled=True)
    report = cache(report)  # A file without labels is read again, and would be described again.
    try:
        found = _count(path, reading, report)
    except NoLabelsError:
        reading = replace(reading, labels=False)
        found = _count(path, reading, report)
    count, labels, undated = found["posts"], found["labels"], found["undated"]
    if not count:
        raise InputError(f"{path} holds no posts. Choose another file to --replay.")
    if not labels:
        report(f"{path} has no labels, so the trainer will have only those given on the page.")
    if undated:
        report(
            f"{undated:,} of the {count:,} posts in {path} have no time, so the page dates them "
            "as they arrive. If a column has their times, name it with --time-column."
        )
    keeps_times = undated < count
    seconds = min(_FILE_SECONDS, duration * _FEEDING_SHARE) if duration else _FILE_SECONDS
    return Plan(
        path.name,
        _quick_to_retrain(settings, min(max(_FEWEST_LABELS, labels // 10), _MOST_LABELS)),
        duration,
        items=read_posts([path], reading, lambda already_reported: None),
        count=count,
        pace=pace or Pace(max(_SLOWEST_RATE, count / seconds)),
        keeps_times=keeps_times,
        period="all" if keeps_times else None,
        waits_after=count * 2 // 3 if rate is None else None,
    )


def live(settings: Settings, source: str, duration: float | None, watched: bool) -> Plan:
    """A live source. With no brand rules, each tracked word counts as a brand."""
    words = settings.ingest.track
    if not (words or settings.brands):
        raise InputError(f"Say what to follow, as in: polarity demo --live {source} --track coffee")
    by_name = {word.casefold(): Brand(name=word, match=[word], exclude=[]) for word in words}
    brands = settings.brands or list(by_name.values())
    return Plan(
        f"{source}, live: {', '.join(words or [brand.name for brand in brands])}",
        _quick_to_retrain(settings.model_copy(update={"brands": brands}), _FEWEST_LABELS),
        duration or (None if watched else _LIVE_SECONDS_UNWATCHED),
        live=source,
    )


def _ending_now(history: list[tuple[timedelta, Post]]) -> Iterator[Post]:
    """Reads the clock at the first post, since the parts may take a while to start."""
    start = datetime.now(UTC) - _SAMPLE_GOES_LIVE
    for offset, post in history:
        yield _dated(post, start + offset)


def _dated(post: Post, moment: datetime) -> Post:
    return msgspec.structs.replace(post, created_at=f"{moment:%Y-%m-%dT%H:%M:%SZ}")


def _count(path: Path, reading: ReadOptions, report: Callable[[str], None]) -> Counter[str]:
    found: Counter[str] = Counter()
    for item in read_posts([path], reading, report):
        if isinstance(item, Post):
            found["posts"] += 1
            found["labels"] += isinstance(item, Labeled)
            found["undated"] += item.created_at is None
    return found


def _quick_to_retrain(settings: Settings, min_labels: int) -> Settings:
    """Retrain sooner than in production, except where the user has set otherwise."""
    trainer = settings.trainer
    quick = {"every": 5, "min_labels": min(min_labels, trainer.window)}
    unset = {name: value for name, value in quick.items() if name not in trainer.model_fields_set}
    return settings.model_copy(update={"trainer": trainer.model_copy(update=unset)})
