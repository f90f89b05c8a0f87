"""Finding brands in posts, masking their names, and picking the clauses about each."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream.settings.brands import Brand


class Reading(NamedTuple):
    """What the model should see of n posts, which make m mentions."""

    texts: list[str]  # the n posts, masked, and then the clauses that are scored apart
    posts: np.ndarray  # (m,) the post of each mention, ascending
    brands: np.ndarray  # (m,) indexes into Brands.names
    rows: np.ndarray  # (m,) the text that speaks of that brand, as an index into texts


class Brands:
    """The brand rules of the settings file, compiled."""

    def __init__(self, brands: Sequence[Brand] = ()) -> None:
        self.names = [brand.name for brand in brands]
        self._patterns = [
            re.compile(
                rf"(?<!\w)[@#]?(?:{'|'.join(map(re.escape, brand.match or [brand.name]))})(?!\w)",
                re.IGNORECASE,
            )
            for brand in brands
        ]

    def read(self, texts: list[str]) -> Reading:
        """Mask the names in `texts`, and find the text about each brand in each."""
        texts, found = list(texts), []
        for post in range(len(texts)):
            for brand, pattern in enumerate(self._patterns):
                texts[post], count = pattern.subn("@brand", texts[post])
                if count:
                    found.append((post, brand, post))
        return Reading(texts, *np.array(found, np.int64).reshape(-1, 3).T)

    def named_in(self, texts: list[str]) -> np.ndarray:
        """Whether each text names any brand."""
        return np.isin(np.arange(len(texts)), self.read(texts).posts)

    def mask(self, text: str) -> str:
        """The whole text as the model sees it."""
        return self.read([text]).texts[0]

    def clauses(self, text: str) -> dict[str, str]:
        """For each brand that the text names, the words that the model judges it by."""
        reading = self.read([text])
        return {
            self.names[brand]: reading.texts[row]
            for brand, row in zip(reading.brands, reading.rows, strict=True)
        }
