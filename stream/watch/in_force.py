"""The brands in force: those of the settings file, and over them those saved on the page."""

import hashlib
import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import msgspec

from ensemble.errors import InputError
from stream.settings import Settings
from stream.settings.brands import Brand
from stream.watch.brand_checks import name_key, stored_brand
from stream.watch.brands import Brands
from stream.watch.query import QueryError
from stream.watch.topic import Entries, WatchTopic

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WatchedBrand:
    """A brand's rule, and where it comes from."""

    rule: Brand
    origin: Literal["settings", "page"] = "settings"
    by: str | None = None
    at: datetime | None = None
    replaces: Brand | None = None
    """The settings file's rule of the same name, which returns when this one is removed."""
    formerly: str | None = None

    @property
    def digest(self) -> str:
        """It changes with anything that decides which posts match, or how they are masked."""
        rule = self.rule
        content = msgspec.json.encode([rule.name, rule.terms, rule.query, rule.exclude])
        return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class BrandsInForce:
    """The brands at one moment. It never changes, so threads may share it."""

    watched: dict[str, WatchedBrand]
    """By name, in the order of `compiled.names`: the settings file's, then the page's by name."""
    compiled: Brands
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each record of `watch` that cannot be used was left out, by brand name."""
    own: frozenset[str] = frozenset()
    """The names of the team's own brands. The others are rivals."""

    @property
    def rules(self) -> list[Brand]:
        return [each.rule for each in self.watched.values()]

    @property
    def digests(self) -> dict[str, str]:
        return {name: each.digest for name, each in self.watched.items()}


class BrandFollower:
    """Keeps `now` up to date. Make it before `watch.start()`.

    Until `watch.loaded` is set, `now` has only the settings file's brands: whoever would drop or
    rewrite a post by it must wait. Raises InputError for a bad rule in the settings.
    """

    def __init__(self, from_settings: Sequence[Brand], watch: WatchTopic) -> None:
        self.from_settings, self.watch = from_settings, watch
        self.now = BrandsInForce(merge_brands(from_settings, {})[0], Brands(from_settings))
        self._listeners: list[Callable[[BrandsInForce], None]] = []
        self._has_read = False
        self._lock = threading.Lock()
        watch.listen(self._update)

    def listen(self, on_change: Callable[[BrandsInForce], None]) -> None:
        """Call it once `watch` has been read or refused, and then whenever a rule changes.

        It runs on the topic's thread, and saving a brand waits for it, so it should be quick.
        """
        with self._lock:
            self._listeners.append(on_change)
            if self._has_read:
                on_change(self.now)

    def _update(self) -> None:
        watched, skipped = merge_brands(self.from_settings, self.watch.entries("brand"))
        for name, problem in skipped.items() - self.now.skipped.items():
            log.warning("Ignoring the saved rule of brand %r. %s", name, problem)
        skipped |= self.watch.unreadable("brand")
        rules = [each.rule for each in watched.values()]
        changed = rules != self.now.rules
        compiled = Brands(rules) if changed else self.now.compiled
        marked = set(map(name_key, self.watch.entries("own")))
        own = frozenset(name for name in watched if name_key(name) in marked)
        with self._lock:
            self.now = BrandsInForce(watched, compiled, skipped, own)
            if changed or not self._has_read:
                self._has_read = True
                for listener in self._listeners:
                    listener(self.now)


def read_brands(settings: Settings) -> BrandsInForce:
    """Those in force now, for a command that does not follow them. It creates no topic."""
    watch = WatchTopic(settings.kafka)
    follower = BrandFollower(settings.brands, watch)
    watch.read_once()
    return follower.now


def merge_brands(
    from_settings: Sequence[Brand], entries: Entries
) -> tuple[dict[str, WatchedBrand], dict[str, str]]:
    """The brands by name, which can be compiled together, and why any entry was left out."""
    in_file = {name_key(brand.name): brand for brand in from_settings}
    saved: dict[str, WatchedBrand] = {}
    skipped = {}
    for name, entry in entries.items():
        try:
            brand = stored_brand(name, entry.rule)
        except InputError as error:
            skipped[name] = error.problem if isinstance(error, QueryError) else str(error)
            continue
        key = name_key(name)
        # Two pages can each accept one of "acme" and "ACME" at once. The later one counts.
        if earlier := saved.get(key):
            skipped[earlier.rule.name] = f"{name!r} was saved later, and has the same name."
        saved[key] = WatchedBrand(
            brand, "page", entry.by, entry.at, in_file.get(key), entry.formerly
        )
    brands = [saved.get(name_key(each.name), WatchedBrand(each)) for each in from_settings]
    brands += [saved[key] for key in sorted(saved.keys() - in_file.keys())]
    return {each.rule.name: each for each in brands}, skipped
