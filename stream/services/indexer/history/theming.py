"""When the themes are fitted to the desk's posts, and what is then kept of the fit."""

import logging
import time
from collections.abc import Sequence

import msgspec

from stream.errors import ServiceError
from stream.insight.themes.applied import fit_to_desk
from stream.pipeline.themes import FittedTheme, ThemeMatcher
from stream.settings.brands import Brand
from stream.store.interface import PostStore, StoreDamagedError, StoreUpdate
from stream.watch.themes import ThemesInForce, digest_of
from stream.watch.themes.edits import erase_marks
from stream.watch.topic import WatchTopic

log = logging.getLogger(__name__)

_FEWEST_NEW_POSTS = 10
_ERASE_EVERY, _RETRY_ERASING = 1, 60


class ThemeFit(msgspec.Struct, frozen=True):
    """The themes as they were fitted: to which rules and marks, brands and number of posts."""

    themes: list[FittedTheme] = []
    digest: str = ""
    brands: str = ""
    posts: int = 0

    @property
    def version(self) -> str:
        return digest_of(self.themes, self.brands) if self.themes else ""


def refitted(
    old: ThemeFit, store: PostStore, in_force: ThemesInForce | None, rules: Sequence[Brand]
) -> ThemeFit:
    """`old` itself, unless a theme, a mark or a brand has changed, or the desk has doubled.

    So a theme that was saved on an empty desk learns from it, and a steady desk's figures stay.
    """
    if in_force is None or not (in_force.themes or old.themes):
        return old
    themes, posts = in_force.themes.values(), store.summary().posts
    by_meaning = any(theme.rule.description or theme.rule.kept for theme in themes)
    brands = digest_of([rule.model_dump() for rule in rules]) if by_meaning else ""
    has_grown = posts >= 2 * old.posts + _FEWEST_NEW_POSTS
    learns = any(theme.rule.description for theme in themes)
    if (in_force.digest, brands) == (old.digest, old.brands) and not (learns and has_grown):
        return old
    return ThemeFit(fit_to_desk(store, themes, rules), in_force.digest, brands, posts)


def apply_to_marked(old: ThemeFit, new: ThemeFit, store: PostStore, rules: Sequence[Brand]) -> None:
    """A post that somebody has just marked does not wait for its turn in a pass over history."""
    before, after = (
        {(theme.name, *mark) for theme in each.themes for mark in theme.marks.items()}
        for each in (old, new)
    )
    found = filter(None, map(store.get, {post_id for _, post_id, _ in before ^ after}))
    if posts := [each.post for each in found]:
        themes = ThemeMatcher(new.themes, rules).themes_of(posts)
        store.apply(
            StoreUpdate(themes={x.id: names for x, names in zip(posts, themes, strict=True)})
        )


class MarkEraser:
    """Withdraws the marks of deleted posts. Failing to must not hold up the rest of history."""

    def __init__(self, store: PostStore, watch: WatchTopic) -> None:
        self._store, self._watch, self._next = store, watch, 0.0

    def look(self) -> None:
        if time.monotonic() < self._next:
            return
        self._next = time.monotonic() + _ERASE_EVERY
        try:
            erase_marks(self._watch, self._store.deleted_among)
        except StoreDamagedError:
            raise
        except ServiceError as error:
            log.warning("Could not withdraw the theme marks of deleted posts. %s", error)
            self._next = time.monotonic() + _RETRY_ERASING
