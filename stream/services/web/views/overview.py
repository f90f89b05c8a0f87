"""The figures of a brand and period."""

from typing import Any

import msgspec

from stream.insight.figures import Figures, figures_for
from stream.services.web.calls import Call, Route
from stream.services.web.filters import iso_time, read_filter
from stream.services.web.service import WebService


def overview(service: WebService, call: Call) -> dict[str, Any]:
    """Totals, bars and the table of brands, each beside the period before."""
    store = service.store
    asked = read_filter(store, call.parameters)
    period, extent = asked.period, store.summary().extent
    now = figures_for(store, period, asked.query.brand)
    before = figures_for(store, period.previous(), asked.query.brand)
    mentioned = [name for each in (now, before) for name in each.brands if each.brands[name].posts]
    current = {
        name: now.brands.get(name, Figures()) for name in service.pipeline.brands.names + mentioned
    }
    return {
        "period": asked.describe_period(),
        "stored": extent and {"from": iso_time(extent[0]), "to": iso_time(extent[1])},
        "current": now.total,
        "previous": before.total,
        "bars": [
            {"from": iso_time(period.start + index * period.step), **msgspec.structs.asdict(bar)}
            for index, bar in enumerate(now.bars)
        ],
        "brands": [
            {"name": name, "current": current[name], "previous": before.brands.get(name, Figures())}
            for name in sorted(current, key=lambda name: (-current[name].posts, name))
        ],
    }


ROUTES = [Route("GET", "/api/overview", "viewer", overview)]
