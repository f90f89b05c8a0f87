"""Saving, renaming, removing and marking themes. Each is one write to `watch`, or is refused."""

from collections.abc import Callable, Collection, Iterable

import msgspec
import numpy as np

from ensemble.errors import InputError
from stream.kafka.table import Changes, Rows
from stream.watch.brand_checks import name_key
from stream.watch.brand_edits import NEW
from stream.watch.themes import (
    MOST_MARKS,
    MOST_THEMES,
    Theme,
    ThemeRule,
    checked_name,
    checked_rule,
    mark_key,
    read_themes,
    themes_in,
)
from stream.watch.themes.packing import pack
from stream.watch.topic import WatchTopic, encode_entry


class NoSuchThemeError(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"There is no theme named {name!r}. Somebody may have just removed it.")


class ThemeConflictError(InputError):
    """The change is sound, but not with the themes as they now are."""


def find_theme(themes: dict[str, Theme], name: str) -> Theme | None:
    """However its name is capitalised or spaced."""
    return next((each for each in themes.values() if name_key(each.name) == name_key(name)), None)


def revised_rule(rule: ThemeRule, old: Theme | None) -> ThemeRule:
    """What `rule` comes to when it replaces `old`. Raises InputError or QueryError."""
    return checked_rule(msgspec.structs.replace(rule, kept=rule.kept or (old and old.rule.kept)))


class ThemeEditor:
    """Changes made by one person. Each returns once this process has read it back."""

    def __init__(self, watch: WatchTopic, by: str) -> None:
        self._watch, self._by = watch, by

    def save(
        self, name: str, rule: ThemeRule, old_name: str | None = None, expect: str | None = None
    ) -> Theme:
        """Add a theme, or replace the one named `old_name`, which is `name` if not given.

        Args:
            expect: the digest of the theme that the person saw, or `NEW`.
        """
        name = checked_name(name)

        def decide(rows: Rows) -> Changes:
            themes = themes_in(rows).themes
            old = find_theme(themes, old_name or name)
            if old_name and not old:
                raise NoSuchThemeError(old_name)
            _check_place(name, old, themes, expect)
            revised = msgspec.to_builtins(revised_rule(rule, old))
            changes: dict[str, bytes | None] = {f"theme/{name}": encode_entry(revised, self._by)}
            if old and old.name == name:
                return changes
            # The new name is written first, so that a failure midway cannot lose the theme.
            marked = old.marks if old else {}
            moved = {mark_key(name, each): rows[mark_key(old.name, each)] for each in marked if old}
            left_over = _erasing(rows, name) | (_erasing(rows, old.name) if old else {})
            changes = moved | changes
            return changes | {key: None for key in left_over if key not in changes}

        self._watch.edit(decide)
        return self._saved(name)

    def remove(self, name: str) -> None:
        """With its marks, and even if it could not be used."""

        def decide(rows: Rows) -> Changes:
            theme = None if f"theme/{name}" in rows else find_theme(themes_in(rows).themes, name)
            if not (changes := _erasing(rows, theme.name if theme else name)):
                raise NoSuchThemeError(name)
            return changes

        self._watch.edit(decide)

    def mark(self, name: str, post_id: str, meaning: np.ndarray, inside: bool) -> Theme:
        mark = msgspec.to_builtins({"inside": inside, "meaning": pack(meaning)})
        return self._set_mark(name, post_id, encode_entry(mark, self._by))

    def unmark(self, name: str, post_id: str) -> Theme:
        return self._set_mark(name, post_id, None)

    def _set_mark(self, name: str, post_id: str, value: bytes | None) -> Theme:
        def decide(rows: Rows) -> Changes:
            if not (theme := find_theme(themes_in(rows).themes, name)):
                raise NoSuchThemeError(name)
            if value and post_id not in theme.marks and len(theme.marks) >= MOST_MARKS:
                raise ThemeConflictError(
                    f"A theme may have {MOST_MARKS} marked posts. Withdraw a mark to add another."
                )
            return {mark_key(theme.name, post_id): value}

        self._watch.edit(decide)
        return self._saved(name)

    def _saved(self, name: str) -> Theme:
        if theme := find_theme(read_themes(self._watch).themes, name):
            return theme
        raise ThemeConflictError(
            f"The change to {name!r} was sent, but is not in force yet. Look again in a moment."
        )


def erase_marks(
    watch: WatchTopic, deleted_among: Callable[[Iterable[str]], Collection[str]]
) -> None:
    """Withdraw the marks of deleted posts, so that nothing made from their text is kept."""
    themes = read_themes(watch).themes.values()
    if deleted := deleted_among({post_id for theme in themes for post_id in theme.marks}):
        keys = [mark_key(x.name, each) for x in themes for each in x.marks if each in deleted]
        watch.edit(lambda rows: dict.fromkeys(keys))


def _check_place(
    name: str, old: Theme | None, themes: dict[str, Theme], expect: str | None
) -> None:
    if (other := find_theme(themes, name)) and (other is not old or expect == NEW):
        raise ThemeConflictError(
            f"There is already a theme named {other.name!r}. Edit that one, or choose another name."
        )
    if expect and expect != (old.digest if old else NEW):
        raise ThemeConflictError(
            f"{(old and old.by) or 'Somebody'} changed this theme while you were editing it. "
            "Open it again to see their change."
        )
    if not old and len(themes) >= MOST_THEMES:
        raise ThemeConflictError(f"A desk may have {MOST_THEMES} themes. Remove one first.")


def _erasing(rows: Rows, name: str) -> dict[str, bytes | None]:
    """The changes that remove a theme and its marks."""
    marks = mark_key(name, "").removesuffix('""]')
    return {key: None for key in rows if key == f"theme/{name}" or key.startswith(marks)}
