"""The brands in force, and changing them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from aiohttp import web

from stream.services.web.calls import Call, Route
from stream.services.web.service import WebService
from stream.settings.brands import Brand
from stream.watch.brand_checks import LONGEST_NAME, MOST_TERMS, BrandRule
from stream.watch.brand_edits import MOST_BRANDS, BrandConflictError, BrandEditor, NoSuchBrandError
from stream.watch.in_force import WatchedBrand
from stream.watch.query import LONGEST_RULE

_LIMITS = {"brands": MOST_BRANDS, "name": LONGEST_NAME, "terms": MOST_TERMS, "query": LONGEST_RULE}


def listing(service: WebService, call: Call) -> dict[str, Any]:
    """While `loaded` is false, only the settings file's brands are known."""
    loaded = service.watch.loaded.is_set()
    now = service.brands.now
    return {
        "brands": [_present(service, each) for each in now.watched.values()],
        "skipped": [{"name": name, "problem": problem} for name, problem in now.skipped.items()],
        "loaded": loaded,
        "refusal": service.watch.refusal,
        "limits": _LIMITS,
    }


def save(service: WebService, call: Call) -> dict[str, Any]:
    """`?from=OLD` renames a brand. `?expect=DIGEST` or `?expect=new` guards against a race."""
    rule = call.read(BrandRule, '{"query": "..."}, or {"match": [...], "exclude"?: [...]}')
    with _editing(service, call) as editor:
        saved = editor.save(
            call.names["name"], rule, call.parameters.get("from"), call.parameters.get("expect")
        )
    return _present(service, saved)


def remove(service: WebService, call: Call) -> None:
    with _editing(service, call) as editor:
        editor.remove(call.names["name"])


def mark_own(service: WebService, call: Call) -> None:
    with _editing(service, call) as editor:
        editor.mark_own(call.names["name"], True)


def mark_rival(service: WebService, call: Call) -> None:
    with _editing(service, call) as editor:
        editor.mark_own(call.names["name"], False)


@contextmanager
def _editing(service: WebService, call: Call) -> Iterator[BrandEditor]:
    move_labels = partial(service.corrections.rename_brand, service.store)
    try:
        yield BrandEditor(service.brands, call.person.name, move_labels)
    except NoSuchBrandError as error:
        raise web.HTTPNotFound(text=str(error)) from None
    except BrandConflictError as error:
        raise web.HTTPConflict(text=str(error)) from None


def _present(service: WebService, brand: WatchedBrand) -> dict[str, Any]:
    return _rule(brand.rule) | {
        "own": brand.rule.name in service.brands.now.own,
        "origin": brand.origin,
        "by": brand.by,
        "at": brand.at,
        "digest": brand.digest,
        "replaces": brand.replaces and _rule(brand.replaces),
    }


def _rule(brand: Brand) -> dict[str, Any]:
    """With the name spelt out where it is the one term, so that the rule can be sent back."""
    return brand.model_dump() | {"match": brand.terms}


# A name may hold a slash, whether or not a proxy has decoded it on the way.
ROUTES = [
    Route("GET", "/api/brands", "viewer", listing),
    Route("PUT", "/api/brands/{name:.+}", "editor", save),
    Route("DELETE", "/api/brands/{name:.+}", "editor", remove),
    Route("PUT", "/api/own-brands/{name:.+}", "editor", mark_own),
    Route("DELETE", "/api/own-brands/{name:.+}", "editor", mark_rival),
]
