"""What is wrong with a cluster that still answers, in words for the page."""

from fnmatch import fnmatchcase
from typing import Any

from stream.store.opensearch.connection import Connection, RefusedError
from stream.store.opensearch.indices import Indices
from stream.store.opensearch.refusals import FULL_DISK, MISSING_SHARDS, NO_MANAGER

# OpenSearch's numbers for its blocks.
_NO_MANAGER_BLOCK, _FLOOD_STAGE_BLOCK = "2", "12"
_SECONDS = 3

_NO_SPARE = (
    "Some posts have no second copy in OpenSearch, as when a node is down. "
    "Everything still works. Bring that node back before another fails."
)


def trouble(connection: Connection, indices: Indices) -> str | None:
    """The worst of it. Other people's indices in the same cluster do not count."""

    def own(by_name: dict[str, Any]) -> list[Any]:
        patterns = indices.every_one.split(",")
        return [x for name, x in by_name.items() if any(fnmatchcase(name, p) for p in patterns)]

    def ask(path: str, **parameters: str) -> Any:
        # A node's own view costs the manager nothing, and can be had while there is none.
        return connection.request("GET", path, local=True, request_timeout=_SECONDS, **parameters)

    try:
        blocks = ask("/_cluster/state/blocks")["blocks"]
        states = own(ask(f"/_cluster/health/{indices.name('*')}", level="indices")["indices"])
    except RefusedError as error:
        if error.status == 403:
            return None  # The store works without the right to monitor the cluster.
        raise
    if _NO_MANAGER_BLOCK in blocks.get("global", {}):
        return NO_MANAGER
    if any(state["status"] == "red" for state in states):
        return MISSING_SHARDS
    if any(_FLOOD_STAGE_BLOCK in each for each in own(blocks.get("indices", {}))):
        return FULL_DISK
    # A new index has its replica unassigned too, but only while its primary starts.
    if any(state["unassigned_shards"] and not state["initializing_shards"] for state in states):
        return _NO_SPARE
    # With `auto_expand_replicas`, a cluster that is down to one node calls itself whole.
    if absent := connection.absent_nodes():
        return (
            f"OpenSearch's node {absent[0]} does not answer, and the others are doing its work. "
            "Bring it back before another fails."
        )
    return None
