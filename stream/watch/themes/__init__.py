"""The themes that people have defined, as `watch` holds them. docs/themes.md describes them."""

import hashlib
from collections import defaultdict
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

import msgspec

from ensemble.errors import InputError
from stream.kafka.table import Rows
from stream.settings.brands import Brand
from stream.watch.brand_checks import BrandRule, checked_brand, name_key, name_problem, plain_name
from stream.watch.query import QueryError
from stream.watch.themes.packing import PackedClusters, PackedMeaning
from stream.watch.topic import WatchTopic, entries_in

MOST_THEMES, MOST_MARKS = 30, 200
LONGEST_NAME, LONGEST_DESCRIPTION = 60, 300


class Kept(msgspec.Struct, frozen=True):
    """A suggestion that somebody kept: its id, and which of the clusters it was."""

    id: str
    clusters: PackedClusters
    cluster: Annotated[int, msgspec.Meta(ge=0)]

    def __post_init__(self) -> None:
        if self.cluster >= len(self.clusters.floors):
            raise ValueError("there is no such cluster")


class ThemeRule(msgspec.Struct, frozen=True, omit_defaults=True):
    """`kept` stands in place of a description."""

    description: str | None = None
    query: str | None = None
    needs: Literal["either", "both"] = "either"
    kept: Kept | None = None


class ThemeMark(msgspec.Struct, frozen=True):
    """Somebody's word on one post. Its meaning outlasts the post's expiry, and no text is kept."""

    inside: bool
    meaning: PackedMeaning
    by: str = ""
    at: datetime | None = None


class Theme(NamedTuple):
    """`marks` are by post id, oldest first."""

    name: str
    rule: ThemeRule
    marks: dict[str, ThemeMark]
    by: str | None = None
    at: datetime | None = None

    @property
    def digest(self) -> str:
        """Of the rule alone, so that one person's marks do not refuse another's edit."""
        return digest_of(self.name, self.rule)


class ThemesInForce(NamedTuple):
    """`skipped` says why each record that cannot be used was left out."""

    themes: dict[str, Theme]
    skipped: dict[str, str]
    digest: str
    """It changes with any rule or mark, and is empty if there are no themes."""


def read_themes(watch: WatchTopic) -> ThemesInForce:
    """By name. It is cheap while the topic does not change."""
    found = _latest.of(watch.rows)
    return found._replace(skipped=found.skipped | watch.unreadable("theme"))


def themes_in(rows: Rows) -> ThemesInForce:
    marks: dict[str, dict[str, ThemeMark]] = defaultdict(dict)
    for key, entry in entries_in(rows, "mark").items():
        try:
            name, post_id = msgspec.json.decode(key, type=tuple[str, str])
            mark = msgspec.convert(entry.rule, ThemeMark)
        except ValueError:
            continue  # No page wrote it, and it names no theme under which to say so.
        marks[name][post_id] = msgspec.structs.replace(mark, by=entry.by, at=entry.at)
    usable: dict[str, Theme] = {}
    skipped = {}
    for name, entry in entries_in(rows, "theme").items():
        try:
            if checked_name(name) != name:
                raise InputError("Its name has spare blanks.")
            rule = checked_rule(msgspec.convert(entry.rule, ThemeRule))
        except (InputError, msgspec.ValidationError) as error:
            skipped[name] = str(error)
            continue
        if earlier := usable.get(name_key(name)):
            skipped[earlier.name] = f"{name!r} was saved later, and has the same name."
        elif len(usable) == MOST_THEMES:
            skipped[name] = f"A desk may have {MOST_THEMES} themes."
            continue
        usable[name_key(name)] = Theme(name, rule, marks[name], entry.by, entry.at)
    themes = {usable[key].name: usable[key] for key in sorted(usable)}
    content = [
        (theme.digest, sorted((post_id, mark.inside) for post_id, mark in theme.marks.items()))
        for theme in themes.values()
    ]
    return ThemesInForce(themes, skipped, digest_of(content) if themes else "")


def mark_key(name: str, post_id: str) -> str:
    """Each mark is a record of its own, so that two pages cannot overwrite each other's."""
    return f"mark/{msgspec.json.encode([name, post_id]).decode()}"


def checked_name(name: str) -> str:
    """Raises InputError."""
    name = plain_name(name)
    if problem := name_problem(name, "theme", LONGEST_NAME):
        raise InputError(problem)
    return name


def checked_rule(rule: ThemeRule) -> ThemeRule:
    """Without blank fields. Raises InputError or QueryError."""
    description = " ".join((rule.description or "").split()) or None
    query = rule.query if rule.query and rule.query.strip() else None
    if not (description or query or rule.kept):
        raise InputError("Give the theme a description of a few words, a query, or both.")
    if description and len(description) > LONGEST_DESCRIPTION:
        raise InputError(
            f"A description may have {LONGEST_DESCRIPTION} characters, and a few words work best. "
            "Shorten it."
        )
    if query:
        query_as_brand(0, query)
    kept = None if description else rule.kept
    needs = rule.needs if query and (description or kept) else "either"
    return ThemeRule(description, query, needs, kept)


def query_as_brand(number: int, query: str) -> Brand:
    """Themes' queries go through the brands' matcher, though never in the same set as brands."""
    try:
        return checked_brand(str(number), BrandRule(query=query))
    except QueryError as error:
        raise QueryError(error.problem, query, error.position) from None


def digest_of(*content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16]


class _Latest:
    """A table's rows are replaced whole, so the same object has the same themes."""

    def __init__(self) -> None:
        self._known: tuple[Rows, ThemesInForce] = {}, ThemesInForce({}, {}, "")

    def of(self, rows: Rows) -> ThemesInForce:
        if (known := self._known)[0] is not rows:
            known = self._known = rows, themes_in(rows)
        return known[1]


_latest = _Latest()
