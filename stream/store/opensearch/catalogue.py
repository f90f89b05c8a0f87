"""The part of the state that seldom changes: brands, mutes, retiring days and the sums in use."""

import msgspec

from stream.store.handling import Mute
from stream.store.posts import author_number


class Muting(msgspec.Struct):
    """It stays when the author is unmuted, so that an export can tell what changed."""

    author: str
    mute: Mute | None
    changed: int


class Retirement(msgspec.Struct):
    """A day's index on its way out. `serial` tells it from an earlier index of the same day."""

    serial: int
    muted: frozenset[int]
    is_in_totals: bool = False


class BusyHour(msgspec.Struct):
    edition: str
    step: int


class HourlySums(msgspec.Struct):
    """Which documents hold the sums of the posts that were added below a serial."""

    below: int = 0
    seen: int = 0
    """They have every change to those posts that was made below this serial."""
    summed_at: float = 0
    muted: frozenset[int] = frozenset()
    without: frozenset[int] = frozenset()
    """The retired days that they leave out."""
    editions: dict[int, str] = {}
    """By day on the time axis."""
    busy_hours: dict[int, BusyHour] = {}
    """The recent ones that are also summed by a finer step."""
    checks: tuple[int, int] = (0, 0)
    """`below` as it was at the last two times when what had changed was summed once more."""
    checked_at: float = 0


class Catalogue(msgspec.Struct):
    """Brands and authors are numbers."""

    brands: dict[int, str] = {}
    next_brand: int = 1
    heirs: dict[int, str] = {}
    """For a removed brand that is in the totals, the `name_key` of the one that inherits them."""
    in_totals: set[int] = set()
    """The brands that the daily totals have, with `WHOLE_POST`. Empty until a post expires."""
    totals_edition: int = 0
    mutings: dict[int, Muting] = {}
    retired: dict[int, Retirement] = {}
    sums: HourlySums = msgspec.field(default_factory=HourlySums)

    @property
    def muted(self) -> frozenset[int]:
        return frozenset(author for author, each in self.mutings.items() if each.mute)

    @property
    def brand_numbers(self) -> dict[str, int]:
        return {name: number for number, name in self.brands.items()}

    def new_brand(self) -> int:
        self.next_brand += 1
        return self.next_brand - 1

    def set_mutes(self, mutes: dict[str, Mute | None], serial: int) -> None:
        for author, mute in mutes.items():
            old = self.mutings.get(number := author_number(author))
            if number and (mute or old):
                changed = old.changed if old and bool(old.mute) == bool(mute) else serial
                self.mutings[number] = Muting(author, mute, changed)
