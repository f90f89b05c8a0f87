"""The losses that a store itself finds in an update, each with an example for the log."""

import time

from stream.messages import Scored
from stream.store.interface import StoreLoss


def losses_found(
    too_old: set[str], replaced: list[tuple[Scored, Scored]], stale_labels: set[str]
) -> list[StoreLoss]:
    """`replaced` has each old post with the new. A kind that did not occur has no records."""
    now = time.time()
    return [
        StoreLoss("too_old", "scored", len(too_old), now, _example(too_old)),
        StoreLoss("replaced", "scored", len(replaced), now, _example_of_replacing(replaced)),
        StoreLoss("stale_label", "labeled", len(stale_labels), now, _example(stale_labels)),
    ]


def _example(ids: set[str]) -> str:
    return f"such as id {min(ids)}" if ids else ""


def _example_of_replacing(pairs: list[tuple[Scored, Scored]]) -> str:
    """A change of source is the likeliest sign of two posts sharing an id, so it comes first."""
    for old, new in pairs:
        if old.source != new.source:
            sources = (post.source or "no source" for post in (old, new))
            return f"such as id {old.id}, from {' and then from '.join(sources)}"
    return _example({old.id for old, _ in pairs})
