"""Where figures stop being comparable, because older ones come from another model or rule."""

from collections.abc import Mapping
from typing import Literal

import msgspec

BREAKS_FACT = "history breaks"


class Break(msgspec.Struct, frozen=True):
    """Figures before `time` come from another model, or from another rule for `brand` or themes."""

    time: int
    reason: Literal["model", "rule", "theme"]
    lasting: bool
    """They are daily totals whose posts have expired, so they will never be brought up to date."""
    brand: str | None = None


def breaks(facts: Mapping[str, str], of_theme: bool = False) -> list[Break]:
    """All that the indexer has noted in a store's facts. Only a theme's figures have them all."""
    noted = msgspec.json.decode(facts.get(BREAKS_FACT) or "[]", type=list[Break])
    return [each for each in noted if of_theme or each.reason != "theme"]


def comparable_since(
    facts: Mapping[str, str], brand: str | None = None, of_theme: bool = False
) -> Break | None:
    """The latest break in a brand's figures, or in those of all posts.

    >>> facts = {BREAKS_FACT: '[{"time": 60, "reason": "rule", "lasting": true, "brand": "Acme"}]'}
    >>> comparable_since(facts, "Acme").time, comparable_since(facts)
    (60, None)
    """
    own = (each for each in breaks(facts, of_theme) if each.brand in (None, brand))
    return max(own, key=lambda each: each.time, default=None)
