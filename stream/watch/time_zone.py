"""The team's time zone, which `watch` holds under `setting/time zone`."""

from contextlib import suppress
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from ensemble.errors import InputError
from stream.watch.topic import WatchTopic

_NAME = "time zone"
_known_zones = cache(available_timezones)


def named_zone(name: str, field: str) -> ZoneInfo:
    """`field` is what the user typed it into."""
    if name not in _known_zones():
        raise InputError(f"{field} must be the name of a time zone, such as Europe/London.")
    return ZoneInfo(name)


def team_zone(watch: WatchTopic) -> ZoneInfo | None:
    """None until somebody has chosen one."""
    if entry := watch.entries("setting").get(_NAME):
        with suppress(InputError):
            return named_zone(str(entry.rule.get("name")), _NAME)
    return None


def save_team_zone(watch: WatchTopic, zone: ZoneInfo, by: str) -> None:
    watch.save("setting", _NAME, {"name": zone.key}, by)
