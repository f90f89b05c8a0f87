"""Where figures stop being comparable, because older ones come from another model or brand rule."""

from collections.abc import Mapping
from typing import Literal

import msgspec

BREAKS_FACT = "history breaks"


class Break(msgspec.Struct, frozen=True):
    """Figures before `time` come from another model, or from another rule for `brand`."""

    time: int
    reason: Literal["model", "rule"]
    lasting: bool
    """They are daily totals whose posts have expired, so they will never be brought up to date."""
    brand: str | None = None


def breaks(facts: Mapping[str, str]) -> list[Break]:
    """All that the indexer has noted in a store's facts."""
    return msgspec.json.decode(facts.get(BREAKS_FACT) or "[]", type=list[Break])


def comparable_since(facts: Mapping[str, str], brand: str | None = None) -> Break | None:
    """The latest break in a brand's figures, or in those of all posts.

    >>> facts = {BREAKS_FACT: '[{"time": 60, "reason": "rule", "lasting": true, "brand": "Acme"}]'}
    >>> comparable_since(facts, "Acme").time, comparable_since(facts)
    (60, None)
    """
    own = (each for each in breaks(facts) if each.brand in (None, brand))
    return max(own, key=lambda each: each.time, default=None)
