"""The review queue, and saving labels."""

from collections.abc import Callable
from typing import Any

import msgspec
from aiohttp import web

from ensemble.errors import InputError
from stream.inputs.languages import scored_language
from stream.insight import review
from stream.insight.labellers import BY_A_MODEL
from stream.services.web.calls import Call, Route
from stream.services.web.corrections import ChangeName, LabelChange, Withdrawal
from stream.services.web.filters import read_filter, whole_number
from stream.services.web.reservations import Reviewer
from stream.services.web.service import WebService
from stream.services.web.views.posts import classes_for, find, present
from stream.store.posts import StoredPost, text_digest

_QUEUE, _LARGEST_QUEUE = 20, 100
_LONGEST_TAB_NAME = 64


class LabelUndo(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    change: ChangeName


def queue(service: WebService, call: Call) -> dict[str, Any]:
    """Unlabelled posts to review, each with the `origin` and `draw` that its label should carry."""
    size = whole_number(call.parameters, "limit", _LARGEST_QUEUE) or _QUEUE
    kind = call.parameters.get("picks") or "mixed"
    if kind not in ("mixed", "random"):
        raise InputError("picks must be mixed or random.")
    asked = read_filter(service.store, call.parameters)
    draw = review.draw_for(service.store, asked.query)
    reviewer = Reviewer(call.person.name, call.parameters.get("tab", "")[:_LONGEST_TAB_NAME])
    with service.reservations.turn(reviewer, "more" in call.parameters) as turn:
        with_others = set()

        def is_free(stored: StoredPost) -> bool:
            if not review.lacks_label(service.corrections.latest(stored), draw.brand):
                return False
            if turn.is_with_others(stored.post.id):
                with_others.add(stored.post.id)
            return stored.post.id not in with_others and not turn.is_own(stored.post.id)

        posts = review.shuffled(service.store, draw, is_free)
        if kind == "random":
            picks = review.random_picks(posts, size)
        else:
            picks = review.mixed_picks(posts, service.models().model, service.pipeline.brands, size)
        ids = [stored.post.id for stored, _ in picks]
        held = turn.hold(ids) if call.person.may_act_as("editor") else ids
    found = service.store.get_many(held)
    fair, targeted = {"origin": "sample", "draw": draw}, {"origin": "targeted", "draw": None}
    return {
        "period": asked.describe_period(),
        "others_have_some": bool(with_others) or held != ids,
        "posts": [
            _unswayed(present(service, whole))
            | {"reason": reason}
            | (fair if reason == "random" else targeted)
            for stored, reason in picks
            if (whole := found.get(stored.post.id))
        ],
    }


def _unswayed(post: dict[str, Any]) -> dict[str, Any]:
    """The demo's label is hidden from whoever labels the post, as the model's own guess is."""
    correction = post["correction"]
    return post | {"correction": None} if correction and correction.by == BY_A_MODEL else post


def label(service: WebService, call: Call) -> dict[str, Any]:
    change = call.read(LabelChange, '{"id", "label", "brand"?, "origin"?}')

    def checked() -> StoredPost:
        stored = find(service, change.id)
        _check(change, stored, classes_for(service, stored))
        return stored

    checked()  # A bad request is refused at once, even while labels cannot be saved.
    return {"correction": service.corrections.save(checked, change, call.person.name)}


def withdraw(service: WebService, call: Call) -> dict[str, Any]:
    change = call.read(Withdrawal, 'no body, or {"replaces"?}') if call.body else Withdrawal()
    post = _finder(service, call.parameters.get("id", ""))
    return {"correction": service.corrections.save(post, change, call.person.name)}


def undo(service: WebService, call: Call) -> dict[str, Any]:
    """Put back the labels that the post had before one of the caller's changes."""
    asked = call.read(LabelUndo, '{"id", "change"}')
    post = _finder(service, asked.id)
    return {"correction": service.corrections.undo(post, asked.change, call.person.name)}


def _finder(service: WebService, post_id: str) -> Callable[[], StoredPost]:
    """Reads the post when its turn to be saved comes. One that is gone is refused at once."""
    find(service, post_id)
    return lambda: find(service, post_id)


def _check(change: LabelChange, stored: StoredPost, classes: list[str]) -> None:
    if change.text_digest not in (None, text_digest(stored.post.text)):
        raise web.HTTPConflict(text="The post's text has changed. Reload it, and label it again.")
    if change.label not in classes:
        raise InputError(f"label must be one of {', '.join(classes)}.")
    names = [brand.name for brand in stored.post.brands]
    if change.brand is not None and change.brand not in names:
        raise InputError(f"brand must be one that the post names: {', '.join(names) or 'none'}.")
    draw = change.draw
    if draw and not (
        draw.start <= stored.time < draw.end
        and draw.brand in (None, *names)
        and draw.lang in (None, scored_language(stored.post.lang))
    ):
        raise InputError(
            "The post is not among those of its draw. Send the draw that it came with."
        )


ROUTES = [
    Route("GET", "/api/review", "viewer", queue),
    Route("POST", "/api/labels", "editor", label),
    Route("DELETE", "/api/labels", "editor", withdraw),
    Route("POST", "/api/labels/undo", "editor", undo),
]
