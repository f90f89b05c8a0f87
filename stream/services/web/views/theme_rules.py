"""Defining themes: saving, previewing and removing them, and marking posts as in or out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import msgspec
from aiohttp import web

from ensemble.errors import InputError
from stream.insight.themes import trying
from stream.insight.themes.applied import fit_to_desk
from stream.pipeline.subjects import described, meanings_of
from stream.services.web.calls import Call, Route
from stream.services.web.filters import read_filter, whole_number
from stream.services.web.service import WebService
from stream.services.web.views.posts import find, present
from stream.settings.brands import Brand
from stream.watch.themes import Theme, ThemeRule, read_themes
from stream.watch.themes.edits import (
    NoSuchThemeError,
    ThemeConflictError,
    ThemeEditor,
    find_theme,
    revised_rule,
)

_WANTED, _MOST_WANTED = 10, 100
_RULE = '{"description": "..."}, {"query": "..."}, or both'


class ThemeDefinition(msgspec.Struct, forbid_unknown_fields=True):
    description: str | None = None
    query: str | None = None
    needs: Literal["either", "both"] = "either"

    def rule(self, brands: Sequence[Brand]) -> ThemeRule:
        description = (self.description or "").strip()
        if description and not described(brands, description).any():
            raise InputError(
                "The description has no word that says what posts are about. Brands' names do not "
                'count. Use a few words, such as "late delivery", or a query.'
            )
        return ThemeRule(self.description, self.query, self.needs)


class ThemeDraft(ThemeDefinition):
    name: str | None = None


class NewThemeMark(msgspec.Struct, forbid_unknown_fields=True):
    theme: str
    post: str
    inside: bool | None


def save(service: WebService, call: Call) -> dict[str, Any]:
    """`?from=OLD` renames a theme. `?expect=DIGEST` or `?expect=new` guards against a race."""
    rule, asked = call.read(ThemeDefinition, _RULE).rule(service.brands.now.rules), call.parameters
    with editing(service, call) as editor:
        saved = editor.save(call.names["name"], rule, asked.get("from"), asked.get("expect"))
    return present_rule(saved)


def remove(service: WebService, call: Call) -> None:
    with editing(service, call) as editor:
        editor.remove(call.names["name"])


def preview(service: WebService, call: Call) -> dict[str, Any]:
    """It is fitted beside the saved themes, as it would be, in place of the one that it names."""
    draft, rules = call.read(ThemeDraft, _RULE), service.brands.now.rules
    query = read_filter(service.store, call.parameters, call.person.name).query
    themes = read_themes(service.watch).themes
    old = find_theme(themes, draft.name or "")
    rule = revised_rule(draft.rule(rules), old)
    theme = old._replace(rule=rule) if old else Theme("", rule, {})
    fitted = fit_to_desk(service.store, (themes | {theme.name: theme}).values(), rules)
    found = trying.preview(service.store, rules, query, fitted, theme.name)
    return found._asdict() | {
        "examples": [present(service, each) for each in found.examples],
        "borderline": [present(service, each) for each in found.borderline],
    }


def mark(service: WebService, call: Call) -> dict[str, Any]:
    asked = call.read(NewThemeMark, '{"theme": NAME, "post": ID, "inside": true, false or null}')
    with editing(service, call) as editor:
        if asked.inside is None:
            return present_rule(editor.unmark(asked.theme, asked.post))
        (meaning,) = meanings_of(service.brands.now.rules, [find(service, asked.post).post])
        return present_rule(editor.mark(asked.theme, asked.post, meaning, asked.inside))


def marks(service: WebService, call: Call) -> dict[str, Any]:
    """Newest first. An expired post's mark has no `post`."""
    theme, listed = _asked_theme(service, call), []
    deleted = service.store.deleted_among(theme.marks)
    found = service.store.get_many(list(theme.marks))
    for post_id, each in reversed(theme.marks.items()):
        if post_id not in deleted:
            post = (stored := found.get(post_id)) and present(service, stored)
            said = {"inside": each.inside, "by": each.by, "at": each.at}
            listed.append({"id": post_id, **said, "post": post})
    return {"marks": listed}


def wanted(service: WebService, call: Call) -> dict[str, Any]:
    """By a fit of its own, so that it knows of a mark that the indexer has yet to see."""
    name, rules = _asked_theme(service, call).name, service.brands.now.rules
    limit = whole_number(call.parameters, "limit", _MOST_WANTED) or _WANTED
    others = {key: value for key, value in call.parameters.items() if key != "theme"}
    query = read_filter(service.store, others, call.person.name).query
    fitted = fit_to_desk(service.store, read_themes(service.watch).themes.values(), rules)
    found = trying.worth_marking(service.store, rules, query, fitted, name, limit)
    return {"posts": [present(service, each) | {"inside": guess} for each, guess in found]}


@contextmanager
def editing(service: WebService, call: Call) -> Iterator[ThemeEditor]:
    try:
        yield ThemeEditor(service.watch, call.person.name)
    except NoSuchThemeError as error:
        raise web.HTTPNotFound(text=str(error)) from None
    except ThemeConflictError as error:
        raise web.HTTPConflict(text=str(error)) from None


def present_rule(theme: Theme) -> dict[str, Any]:
    inside = sum(each.inside for each in theme.marks.values())
    return {
        "name": theme.name,
        "description": theme.rule.description,
        "query": theme.rule.query,
        "needs": theme.rule.needs,
        "kept": theme.rule.kept is not None,
        "marked_in": inside,
        "marked_out": len(theme.marks) - inside,
        "by": theme.by,
        "at": theme.at,
        "digest": theme.digest,
    }


def _asked_theme(service: WebService, call: Call) -> Theme:
    name = call.parameters.get("theme", "")
    if theme := find_theme(read_themes(service.watch).themes, name):
        return theme
    raise web.HTTPNotFound(text=str(NoSuchThemeError(name)))


# A name may hold a slash, whether or not a proxy has decoded it on the way.
ROUTES = [
    Route("PUT", "/api/themes/{name:.+}", "editor", save),
    Route("DELETE", "/api/themes/{name:.+}", "editor", remove),
    Route("POST", "/api/theme-preview", "editor", preview),
    Route("PUT", "/api/theme-marks", "editor", mark),
    Route("GET", "/api/theme-marks", "viewer", marks),
    Route("GET", "/api/theme-marks/wanted", "editor", wanted),
]
