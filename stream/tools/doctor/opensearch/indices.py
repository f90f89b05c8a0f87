"""Whether the store's indices are as this release makes them, and can be written to."""

import time
from collections import defaultdict
from collections.abc import Iterator

from stream.store.opensearch.indices import FORMAT, POSTS, mapping_of, posts_of
from stream.store.posts import DAY
from stream.tools.doctor.opensearch.view import ClusterView, Json, some_of
from stream.tools.doctor.survey import Finding, failure, ok, warning

_REMAKE = (
    "Remove any index template that matches it. Then back up, and restore with --store-only "
    "under a new name."
)
_BLOCKS = ("read_only", "read_only_allow_delete", "read", "write")


def check_indices(view: ClusterView) -> Iterator[Finding]:
    if not view.own:
        yield warning("The store has no index yet.", "An indexer, or a restore, makes them.")
        return
    having: dict[tuple[str, str], list[str]] = defaultdict(list)
    for index, found in view.own.items():
        for fault in (*_differences(index, found["mappings"]), *_obstacles(view, index, found)):
            having[fault].append(view.indices.name(index))
    for (problem, remedy), names in having.items():
        yield failure(f"{some_of(names)}: {problem}", remedy)
    if not having:
        yield ok(f"{len(view.own)} index(es) have the mappings of this release.")


def _differences(index: str, mapping: Json) -> Iterator[tuple[str, str]]:
    """Each is a problem and its remedy."""
    expected, made_by = mapping_of(index), mapping.get("_meta", {}).get("format")
    if not isinstance(made_by, int):
        yield "not made by polarity-stream.", "Give the store another name, or delete that index."
        return
    if made_by > FORMAT:
        yield "made by a later release.", "Upgrade polarity-stream."
        return
    fields = mapping.get("properties", {})
    wrong = [name for name, field in expected["properties"].items() if fields.get(name) != field]
    wrong += ["dynamic"] if mapping.get("dynamic") != expected["dynamic"] else []
    wrong += [name for name in ("_source", "_routing") if mapping.get(name) != expected.get(name)]
    if wrong:
        yield f"the mapping differs in {', '.join(wrong)}, so answers may be wrong.", _REMAKE


def _obstacles(view: ClusterView, index: str, found: Json) -> Iterator[tuple[str, str]]:
    if view.indices.alias(index) not in found["aliases"]:
        example = f"PUT {view.indices.name('X')}/_alias/{view.indices.alias('X')}"
        yield "the alias that writes go through is gone.", f"Add it again, as in {example}."
    settings = found["settings"]
    if settings.get("index.verified_before_close") == "true":
        yield "closed.", "Open it with POST INDEX/_open."
    # The store itself blocks a day that it is about to drop.
    oldest_kept = posts_of(int(time.time() // DAY - view.web.retention_days))
    is_expiring = index.startswith(POSTS) and index <= oldest_kept
    for block in _BLOCKS:
        name = f"index.blocks.{block}"
        if settings.get(name) == "true" and not (block == "write" and is_expiring):
            remedy = "Set it to null with PUT INDEX/_settings."
            if block == "read_only_allow_delete":
                remedy = "A full disk sets that. Free some space, and OpenSearch lifts it."
            yield f"{name} is on.", remedy
