"""What OpenSearch says of itself and of the store's indices."""

from functools import cached_property
from typing import Any

from stream.settings.web import WebSettings
from stream.store.opensearch.connection import Connection
from stream.store.opensearch.indices import Indices

Json = dict[str, Any]


class ClusterView:
    """Asks each question once, and changes nothing."""

    def __init__(self, connection: Connection, web: WebSettings) -> None:
        self.connection, self.web, self.indices = connection, web, Indices(connection, web)

    @cached_property
    def health(self) -> Json:
        return self._get("/_cluster/health", level="indices", cluster_manager_timeout="5s")

    @cached_property
    def settings(self) -> Json:
        """Those in force, wherever they were set."""
        found = self._get(
            "/_cluster/settings",
            include_defaults=True,
            flat_settings=True,
            cluster_manager_timeout="5s",
        )
        return {**found["defaults"], **found["persistent"], **found["transient"]}

    @cached_property
    def disks(self) -> dict[str, Json]:
        """By the name of each node that holds data."""
        nodes = self._get("/_nodes/data:true/stats/fs")["nodes"].values()
        return {node["name"]: node["fs"]["total"] for node in nodes}

    @cached_property
    def own(self) -> dict[str, Json]:
        """The aliases, mappings and settings of each of the store's indices, by its short name."""
        found = self._get(f"/{self.indices.every_one}", flat_settings=True, ignore_unavailable=True)
        return {name.removeprefix(self.indices.name("")): found[name] for name in sorted(found)}

    def _get(self, path: str, **parameters: Any) -> Json:
        return self.connection.request("GET", path, **parameters)


def some_of(names: list[str]) -> str:
    """A year has hundreds of indices, too many to list."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")
