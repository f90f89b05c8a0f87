"""What the matching posts say that others do not."""

from typing import Any

from stream.insight.terms import standing_out
from stream.services.web.calls import Call, Route
from stream.services.web.filters import read_filter
from stream.services.web.service import WebService


def terms(service: WebService, call: Call) -> dict[str, Any]:
    """The words and phrases that stand out in the matching posts."""
    query = read_filter(service.store, call.parameters, call.person.name).query
    return standing_out(service.store, query, service.pipeline.brands)._asdict()


ROUTES = [Route("GET", "/api/terms", "viewer", terms)]
