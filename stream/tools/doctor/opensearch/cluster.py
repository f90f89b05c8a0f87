"""Whether the cluster can hold the store: its version, health, disks, switches and shard limit."""

import math
import re
from collections.abc import Iterator

from stream.store.opensearch.indices import CARDS, FIELDS, POSTS, RECEIPTS
from stream.store.opensearch.refusals import NO_SCRIPTS
from stream.tools.doctor.opensearch.view import ClusterView, some_of
from stream.tools.doctor.survey import Finding, failure, failure_of, ok, warning

_TRIED_MAJOR = 3
_READERS_AT_ONCE = 4
_DISK = "cluster.routing.allocation.disk"
_UNITS = ("b", "kb", "mb", "gb", "tb", "pb")
_BLOCKS = ("read_only", "read_only_allow_delete", "create_index")
_SCRIPT_CONTEXTS = {"aggs_init", "aggs_map", "aggs_combine", "aggs_reduce"}


def check_version(view: ClusterView) -> Iterator[Finding]:
    version = view.connection.version()
    message = f"OpenSearch {version} at {view.connection.name} let us in."
    if version.startswith(f"{_TRIED_MAJOR}."):
        yield ok(message)
    else:
        yield warning(f"{message} That version is untried.", f"Use OpenSearch {_TRIED_MAJOR}.")


def check_health(view: ClusterView) -> Iterator[Finding]:
    """Other people's indices in the same cluster do not count."""
    nodes, replicas = view.health["number_of_data_nodes"], view.web.store_replicas
    own = {view.indices.name(index) for index in view.own}
    statuses = {name: each["status"] for name, each in view.health["indices"].items()}
    red, yellow = (
        sorted(name for name in own if statuses.get(name) == status) for status in ("red", "yellow")
    )
    explain = "GET _cluster/allocation/explain says why."
    if red:
        yield failure(
            f"No node has the data of {some_of(red)}.",
            f"Bring back the node that had it, or restore a backup. {explain}",
        )
    if replicas and replicas >= nodes:
        yield warning(
            f"web.store_replicas is {replicas}, which takes {replicas + 1} nodes, and there "
            f"are {nodes}.",
            "Add a node, or lower it and the number_of_replicas of the indices that exist.",
        )
    elif yellow:
        yield warning(
            f"A replica of {some_of(yellow)} is missing.",
            f"Bring back any node that is down. {explain}",
        )
    elif not red:
        single = " Only a backup survives the loss of a disk." if _copies(view) == 1 else ""
        yield ok(f"{nodes} data node(s), and no shard of the store is missing.{single}")


def check_disks(view: ClusterView) -> Iterator[Finding]:
    is_watched = view.settings[f"{_DISK}.threshold_enabled"] == "true"
    troubled = False
    for node, disk in view.disks.items():
        free, total = disk["available_in_bytes"], disk["total_in_bytes"]
        low, flood = (
            _least_free(view.settings[f"{_DISK}.watermark.{mark}"], total)
            for mark in ("low", "flood_stage")
        )
        if is_watched and free < low:
            troubled = True
            said = f"The node {node} has {_gigabytes(free)} of {_gigabytes(total)} free."
            if free < flood:
                yield failure(
                    f"{said} Under {_gigabytes(flood)}, it stores nothing and nothing expires.",
                    "Free some space, or add a node.",
                )
            else:
                yield warning(
                    f"{said} At {_gigabytes(flood)}, it will store nothing new.",
                    "Free some space, add a node, or lower web.retention_days.",
                )
    if view.disks and not troubled:
        least = min(disk["available_in_bytes"] for disk in view.disks.values())
        marks = "more than its watermarks ask" if is_watched else "and the watermarks are off"
        yield ok(f"Each node has at least {_gigabytes(least)} free, {marks}.")


def check_switches(view: ClusterView) -> Iterator[Finding]:
    """The settings by which an administrator turns off something that the store needs."""
    for name in (f"cluster.blocks.{block}" for block in _BLOCKS):
        if view.settings.get(name) == "true":
            yield failure(
                f"The cluster's {name} is on, which keeps new posts out.",
                "Free some space if the disks are full, then set it to null in _cluster/settings.",
            )
    types = set(view.settings.get("script.allowed_types") or ["inline"])
    contexts = set(view.settings.get("script.allowed_contexts") or _SCRIPT_CONTEXTS)
    if "inline" not in types or _SCRIPT_CONTEXTS - contexts:
        yield failure_of(NO_SCRIPTS)


def check_shard_limit(view: ClusterView) -> Iterator[Finding]:
    health, web, copies = view.health, view.web, _copies(view)
    each = int(view.settings["cluster.max_shards_per_node"])
    nodes = max(1, health["number_of_data_nodes"])
    used = sum(health[f"{state}_shards"] for state in ("active", "initializing", "unassigned"))
    unmade = [index for index in FIELDS if index != POSTS and index not in view.own]
    fixed = sum(web.store_shards if index in (CARDS, RECEIPTS) else 1 for index in unmade)
    days = _days(view) - sum(name.startswith(POSTS) for name in view.own)
    needed = used + copies * (fixed + max(1, days))
    message = (
        f"With {web.retention_days:g} day(s) of posts the cluster will have {needed:,} shards. "
        f"It has {used:,}, and allows {each * nodes:,}."
    )
    if needed <= each * nodes:
        yield ok(message)
        return
    has_room_for_a_day = used + copies * (fixed + 1) <= each * nodes
    yield (warning if has_room_for_a_day else failure)(
        message,
        f"Raise cluster.max_shards_per_node to {math.ceil(needed / nodes)}, add a node, or lower "
        "web.retention_days.",
    )


def check_open_indices(view: ClusterView) -> Iterator[Finding]:
    """An export or a backup holds every day's index open, at worst all on the same nodes."""
    allowed, days = int(view.settings["search.max_open_pit_context"]), _days(view)
    needed = math.ceil(days / max(1, view.health["number_of_data_nodes"] // _copies(view)))
    if needed > allowed:
        yield warning(
            f"An export or a backup of {days:,} days holds up to {needed:,} indices open on a "
            f"node, and OpenSearch allows {allowed:,}.",
            f"Raise search.max_open_pit_context to {needed * _READERS_AT_ONCE}.",
        )


def _days(view: ClusterView) -> int:
    # Retention spans parts of one more day, and the oldest goes only after the newest has come.
    return math.ceil(view.web.retention_days) + 2


def _copies(view: ClusterView) -> int:
    replicas = view.web.store_replicas
    return min(2, view.health["number_of_data_nodes"]) if replicas is None else 1 + replicas


def _least_free(watermark: str, total: int) -> float:
    """A watermark is the share that may be used, as 85% or 0.85, or what must be free, as 10gb."""
    if size := re.fullmatch(r"([\d.]+) *([kmgtp]?)b?(?<=[a-z])", watermark.lower()):
        return float(size[1]) * 1024 ** _UNITS.index(f"{size[2]}b")
    used = float(watermark[:-1]) / 100 if watermark.endswith("%") else float(watermark)
    return total * (1 - used)


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
