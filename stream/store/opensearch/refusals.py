"""OpenSearch's errors, as a cause and a remedy that can be shown on the page."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from stream.store.interface import StoreUnavailableError

_QUOTED_CHARACTERS = 300

FULL_DISK = (
    "OpenSearch's disk is nearly full, so it stores nothing new. Free some space or add a node."
)
MISSING_SHARDS = (
    "Part of what OpenSearch holds is out of reach, as when a node is down. Bring that node back."
)
NO_MANAGER = (
    "OpenSearch's nodes have no cluster manager, as when they are starting or too many are down. "
    "Bring the others back."
)
NO_SCRIPTS = (
    "OpenSearch does not run the store's scripts. "
    "Allow `inline` in its script.allowed_types, and the aggs_ ones in script.allowed_contexts."
)
NOT_OPENSEARCH = (
    "Something other than OpenSearch answers at the store's address. "
    "Give web.store or --store the host and port of its REST API, usually 9200."
)
_BUSY = (
    "OpenSearch is too busy, and is turning requests away. "
    "If that lasts, give it more nodes or run fewer indexers."
)
_BLOCKED = (
    "Somebody has set OpenSearch to refuse changes. `polarity doctor` names the block to lift."
)

# Each is matched against the start of "type: reason", since a reason may go on to quote a post.
_EXPLANATIONS = {
    r"cluster_block_exception: .*flood-stage": FULL_DISK,
    r"(cluster|index_create)_block_exception: .*create-index blocked": (
        "OpenSearch makes no new index, as when every node's disk is nearly full. "
        "Free some space, or lift its cluster.blocks.create_index."
    ),
    r"cluster_block_exception: .*SERVICE_UNAVAILABLE|\w+_not_discovered_": NO_MANAGER,
    r"cluster_block_exception": _BLOCKED,
    r"circuit_breaking_exception: \[script\]": (
        "OpenSearch has compiled too many scripts of late. "
        "If that lasts, raise its script.max_compilations_rate."
    ),
    r"circuit_breaking_exception": (
        "OpenSearch is short of memory, and is turning requests away. "
        "If that lasts, give it a larger heap or more nodes."
    ),
    r"\w+: Trying to create too many Point In Time contexts": (
        "OpenSearch cannot hold every day's posts open for this export or backup. "
        "Wait for any other to end, or raise its search.max_open_pit_context."
    ),
    r"\w*rejected_execution_exception": _BUSY,
    r"\w+: Validation Failed: .*this action would add .* shards": (
        "OpenSearch has reached its limit of shards, and each day's posts need their own. "
        "Raise its cluster.max_shards_per_node, add a node, or lower web.retention_days."
    ),
    r"(no_shard_available_action|unavailable_shards|node_not_connected|node_closed)_exception"
    r"|search_phase_execution_exception: (all shards failed|Search rejected due to missing)": (
        MISSING_SHARDS
    ),
    r"illegal_argument_exception: cannot execute (\[\w+\] )?scripts": NO_SCRIPTS,
    r"illegal_argument_exception: Wildcard expressions or all indices are not allowed": (
        "OpenSearch does not let the store's indices be deleted together. Turn off its "
        "action.destructive_requires_name for the rebuild, or end the address in another name."
    ),
}


class RefusedError(StoreUnavailableError):
    """OpenSearch answered a request, or one item of it, with an error.

    `kind` is its name for the root cause, such as `index_not_found_exception`. `error` is empty if
    the answer was not in OpenSearch's form, as a proxy's is.
    """

    def __init__(self, status: int, error: Mapping[str, Any]) -> None:
        cause = (error.get("root_cause") or [error])[0]
        self.status, self.kind = status, cause.get("type", "")
        self.reason: str = cause.get("reason") or ""
        self.error = error
        super().__init__(self._explanation())

    @property
    def lacks_shards(self) -> bool:
        return self._explanation() == MISSING_SHARDS

    def _explanation(self) -> str:
        causes = list(_causes(self.error))
        if self.status >= 500:
            # Any failure of every shard is called that, but only a server's fault is a missing one.
            causes.append(_spelt(self.error))
        for pattern, explanation in _EXPLANATIONS.items():
            if any(re.match(pattern, cause) for cause in causes):
                return explanation
        if self.status == 401:
            return (
                "OpenSearch wants a login, and has accepted none. "
                "Check web.store_username and web.store_password."
            )
        # An item of `_mget` has no status of its own.
        if self.status == 403 or self.kind == "security_exception":
            right = re.match(r"no permissions for \[(.+?)\] and User", self.reason)
            return (
                f"The store's user lacks {f'the right {right[1]}' if right else 'a right'} in "
                "OpenSearch. Ask its administrator for the role in docs/opensearch.md."
            )
        if self.status == 429:
            return _BUSY
        if self.status == 413:
            return (
                "A batch of posts is larger than OpenSearch, or a proxy before it, takes. "
                "Allow requests of 100 MB there."
            )
        if not self.error:
            if self.status < 500:
                return NOT_OPENSEARCH
            return f"OpenSearch is not ready (status {self.status}). Check that it is running."
        said = f"{self.kind}: {self.reason}"[:_QUOTED_CHARACTERS].rstrip(". ")
        return f"OpenSearch refused a request ({said}). Run `polarity doctor`, and see its log."


def _causes(error: Mapping[str, Any]) -> Iterator[str]:
    for cause in error.get("root_cause") or [error]:
        yield _spelt(cause)
    while error := error.get("caused_by") or {}:
        yield _spelt(error)


def _spelt(error: Mapping[str, Any]) -> str:
    return f"{error.get('type')}: {error.get('reason')}"
