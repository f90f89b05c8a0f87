"""Who writes the matching posts, and where the stored ones come from."""

from typing import Any

from stream.services.web.calls import Call, Route
from stream.services.web.filters import one_of, read_filter, whole_number
from stream.services.web.service import WebService

_LISTED, _MOST_LISTED = 8, 100
_MOST_OFFERED = 200


def authors(service: WebService, call: Call) -> dict[str, Any]:
    """The authors with the most matching posts or, with `order=reach`, the widest reach."""
    query = read_filter(service.store, call.parameters, call.person.name).query
    limit = whole_number(call.parameters, "limit", _MOST_LISTED) or _LISTED
    by_reach = one_of(call.parameters, "order", ("posts", "reach")) == "reach"
    found = service.store.top_authors(query, limit, "reach" if by_reach else "posts")
    return {
        "authors": [
            {
                "author": author,
                "posts": tally.posts,
                "negative": tally.negative,
                "neutral": tally.neutral,
                "positive": tally.positive,
                "reach": reach,
            }
            for author, tally, reach in found
        ]
    }


def facets(service: WebService, call: Call) -> dict[str, list[str]]:
    """The values that `source` and `lang` can take, the most used first."""
    store = service.store
    return {
        name: sorted(counts, key=counts.__getitem__, reverse=True)[:_MOST_OFFERED]
        for name, counts in (("sources", store.sources()), ("languages", store.languages()))
    }


ROUTES = [
    Route("GET", "/api/authors", "viewer", authors),
    Route("GET", "/api/facets", "viewer", facets),
]
