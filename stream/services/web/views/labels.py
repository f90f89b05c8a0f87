"""The review queue, and saving labels."""

from typing import Any

from aiohttp import web

from ensemble.errors import InputError
from stream.insight.review import review_queue
from stream.services.web.calls import Call, Route
from stream.services.web.corrections import LabelChange
from stream.services.web.filters import read_filter, whole_number
from stream.services.web.service import WebService
from stream.services.web.views.posts import classes_for, find, present
from stream.store.posts import Correction, StoredPost, text_digest

_QUEUE, _LARGEST_QUEUE = 20, 100


def queue(service: WebService, call: Call) -> dict[str, Any]:
    """Unlabelled posts to review, each with the `origin` that its label should carry."""
    size = whole_number(call.parameters, "limit", _LARGEST_QUEUE) or _QUEUE
    model, asked = service.models().model, read_filter(service.store, call.parameters)
    picks = review_queue(
        service.store, asked.query, service.corrections.latest, model, service.pipeline.brands, size
    )
    return {
        "period": asked.describe_period(),
        "posts": [
            present(service, stored)
            | {"reason": reason, "origin": "sample" if reason == "random" else "targeted"}
            for stored, reason in picks
        ],
    }


def label(service: WebService, call: Call) -> dict[str, Any]:
    change = call.read(LabelChange, '{"id", "label", "brand"?, "origin"?}')
    return {"correction": _relabel(service, change.id, change, call.person.name)}


def withdraw(service: WebService, call: Call) -> dict[str, Any]:
    return {"correction": _relabel(service, call.parameters.get("id", ""), None, call.person.name)}


def _relabel(
    service: WebService, post_id: str, change: LabelChange | None, by: str
) -> Correction | None:
    """Check a change and write it. With None, withdraw the post's label."""

    def checked() -> StoredPost:
        stored = find(service, post_id)
        if change:
            _check(change, stored, classes_for(service, stored))
        return stored

    checked()  # A bad request is refused at once, even while labels cannot be saved.
    return service.corrections.save(checked, change, by)


def _check(change: LabelChange, stored: StoredPost, classes: list[str]) -> None:
    if change.text_digest not in (None, text_digest(stored.post.text)):
        raise web.HTTPConflict(text="The post's text has changed. Reload it, and label it again.")
    if change.label not in classes:
        raise InputError(f"label must be one of {', '.join(classes)}.")
    names = [brand.name for brand in stored.post.brands]
    if change.brand is not None and change.brand not in names:
        raise InputError(f"brand must be one that the post names: {', '.join(names) or 'none'}.")


ROUTES = [
    Route("GET", "/api/review", "viewer", queue),
    Route("POST", "/api/labels", "editor", label),
    Route("DELETE", "/api/labels", "editor", withdraw),
]
