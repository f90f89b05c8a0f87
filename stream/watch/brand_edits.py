"""Saving, renaming and removing brands. Each is one write to `watch`, or is refused whole."""

from collections.abc import Callable

import msgspec

from ensemble.errors import InputError
from stream.kafka.table import Changes, Rows
from stream.watch.brand_checks import BrandRule, checked_brand, name_key, plain_name
from stream.watch.in_force import BrandFollower, WatchedBrand, merge_brands
from stream.watch.topic import Kind, encode_entry, entries_in

MOST_BRANDS = 500
"""Of those saved on the page. The settings file has no limit."""

NEW = "new"
"""As `expect`: that no brand has the name yet."""


class NoSuchBrandError(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"There is no brand named {name!r}. Somebody may have just removed it.")


class BrandConflictError(InputError):
    """The change is sound, but not with the brands as they now are."""


class BrandEditor:
    """Changes made by one person. Each returns once the follower has it in force.

    `before_renaming` is given the old name and the new. If it raises, the brand stays as it was.
    """

    def __init__(
        self,
        follower: BrandFollower,
        by: str,
        before_renaming: Callable[[str, str], None] = lambda old, new: None,
    ) -> None:
        self._follower, self._by, self._before_renaming = follower, by, before_renaming

    def save(
        self, name: str, rule: BrandRule, old_name: str | None = None, expect: str | None = None
    ) -> WatchedBrand:
        """Add a brand, or replace the one named `old_name`, which is `name` if not given.

        Args:
            expect: the digest of the rule that the person saw, or `NEW`, so that nobody
                overwrites another's change unawares.
        """
        brand = checked_brand(name, rule)
        name, source = brand.name, plain_name(old_name or name)
        tidy = BrandRule(tuple(brand.match), brand.query, tuple(brand.exclude))

        def decide(rows: Rows) -> Changes:
            watched = self._watched(rows)
            old = watched.get(source)
            if old_name and not old:
                raise NoSuchBrandError(source)
            _check_place(name, old, watched)
            _check_expected(old, expect)
            formerly = old.formerly if old else None
            if old and old.rule.name != name:
                self._before_renaming(formerly := old.rule.name, name)
            value = encode_entry(msgspec.to_builtins(tidy), self._by, formerly)
            changes = _erasing(rows, "brand", source, name) | {f"brand/{name}": value}
            if mark := next(filter(None, map(rows.get, _erasing(rows, "own", source))), None):
                changes |= _erasing(rows, "own", source) | {f"own/{name}": mark}
            # The new name is written first, so that a failure midway cannot lose the rule.
            return dict(sorted(changes.items(), key=lambda change: change[1] is None))

        self._follower.watch.edit(decide)
        return self._follower.now.watched.get(name) or WatchedBrand(brand, "page", self._by)

    def remove(self, name: str) -> None:
        """Remove what the page saved under this name, even if that could not be used."""

        def decide(rows: Rows) -> Changes:
            if f"brand/{name}" in rows and name in self._follower.now.skipped:
                return {f"brand/{name}": None}
            brand = self._find(rows, name)
            if brand.origin == "settings":
                raise BrandConflictError(_in_the_file(brand, "removed"))
            if brand.replaces and brand.replaces.name != brand.rule.name:
                self._before_renaming(brand.rule.name, brand.replaces.name)
            marks = {} if brand.replaces else _erasing(rows, "own", name)
            return _erasing(rows, "brand", name) | marks

        self._follower.watch.edit(decide)

    def mark_own(self, name: str, is_own: bool) -> None:
        """Say whether a brand is the team's own, or a rival. Its rule stays as it is."""

        def decide(rows: Rows) -> Changes:
            key = f"own/{self._find(rows, name).rule.name}"
            mark = encode_entry({}, self._by) if is_own else None
            return _erasing(rows, "own", name) | {key: mark}

        self._follower.watch.edit(decide)

    def _watched(self, rows: Rows) -> dict[str, WatchedBrand]:
        watched = merge_brands(self._follower.from_settings, entries_in(rows, "brand"))[0]
        return {plain_name(name): each for name, each in watched.items()}

    def _find(self, rows: Rows, name: str) -> WatchedBrand:
        if brand := self._watched(rows).get(plain_name(name)):
            return brand
        raise NoSuchBrandError(name)


def _check_place(name: str, old: WatchedBrand | None, watched: dict[str, WatchedBrand]) -> None:
    """Whether a rule may be saved under `name`, in place of `old`."""
    key = name_key(name)
    for other in watched.values():
        if other is not old and name_key(other.rule.name) == key:
            raise _taken(other)
    if old and (old.origin == "settings" or old.replaces) and name_key(old.rule.name) != key:
        raise BrandConflictError(_in_the_file(old, "renamed"))
    saved = sum(each.origin == "page" for each in watched.values() if each is not old)
    if saved >= MOST_BRANDS:
        raise BrandConflictError(
            f"The page holds up to {MOST_BRANDS} brands. Remove one, or have more put in the "
            "settings file."
        )


def _check_expected(old: WatchedBrand | None, expect: str | None) -> None:
    if old and expect == NEW:
        raise _taken(old)
    if expect and expect != (old.digest if old else NEW):
        raise BrandConflictError(
            f"{(old and old.by) or 'Somebody'} changed this brand while you were editing it. "
            "Open it again to see their rule."
        )


def _taken(brand: WatchedBrand) -> BrandConflictError:
    return BrandConflictError(
        f"There is already a brand named {brand.rule.name!r}. Edit that one, or choose another "
        "name."
    )


def _in_the_file(brand: WatchedBrand, done: str) -> str:
    return (
        f"{brand.rule.name!r} is in the settings file, so it cannot be {done} here. "
        "Ask whoever runs this desk to change the file."
    )


def _erasing(rows: Rows, kind: Kind, *names: str) -> dict[str, bytes | None]:
    """The changes that remove every spelling of the names."""
    keys = {name_key(name) for name in names}
    return {
        key: None
        for key in rows
        if key.startswith(f"{kind}/") and name_key(key.partition("/")[2]) in keys
    }
