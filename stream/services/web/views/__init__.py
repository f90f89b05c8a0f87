"""The routes of the API. Each module here lists its own in `ROUTES`."""

import importlib
import pkgutil

from stream.services.web.calls import RawRoute, Route


def all_routes() -> list[Route | RawRoute]:
    return [
        route
        for module in pkgutil.iter_modules(__path__)
        for route in importlib.import_module(f"{__name__}.{module.name}").ROUTES
    ]
