"""One post, with the reasons for its label."""

from typing import Any

from stream.pipeline.explaining import explain_post
from stream.services.web.calls import Call, Route
from stream.services.web.filters import read_search
from stream.services.web.service import WebService
from stream.services.web.views.posts import find, highlighted
from stream.store.posts import PostQuery
from stream.watch.query import QueryError


def detail(service: WebService, call: Call) -> dict[str, Any]:
    """A post, and how the model now serving reads it at the effort that scored it.

    Without a model, `explanation` is null.
    """
    stored = find(service, call.parameters.get("id", ""))
    try:
        search = read_search(call.parameters)
    except QueryError:
        search = ""  # It only chooses the highlights, so it must not keep the post from opening.
    (post,) = highlighted(service, [stored], PostQuery(search=search))
    explanation = None
    if service.follower:
        model = service.follower.model.at(stored.post.effort or "fast")
        explanation = explain_post(model, service.pipeline.brands, stored.post)
    return {"post": post, "explanation": explanation}


ROUTES = [Route("GET", "/api/post", "viewer", detail)]
