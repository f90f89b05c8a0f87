"""One `[[brands]]` entry."""

import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from stream.settings.section import Section


def _check_term(term: str) -> str:
    if not any(letter.isalnum() or unicodedata.category(letter) == "So" for letter in term):
        raise ValueError(f"{term!r} has no letter, digit or emoji to match")
    if term.startswith("*") or term.endswith("*"):
        raise ValueError(f"{term!r} has a wildcard, but terms match whole words: list each one")
    return term


Term = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100), AfterValidator(_check_term)
]


class Brand(Section):
    """A brand to watch, and how posts name it."""

    name: Term = Field(description="The name in results, metrics and the page.")
    match: list[Term] = Field(
        default=[],
        description="Words, phrases, @handles and #hashtags. If empty, the name is the one term.",
    )
    exclude: list[Term] = Field(
        default=[],
        description="A phrase that contains a term cancels that occurrence of it. Any other "
        "phrase rules the brand out for the whole post.",
    )

    @property
    def terms(self) -> list[str]:
        """What a post may call the brand."""
        return self.match or [self.name]
