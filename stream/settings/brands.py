"""One `[[brands]]` entry."""

import re
import unicodedata
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from stream.settings.section import Section

_OPERATOR = r"(?:AND NOT|AND|OR|NOT|NEAR(?:/\d+)?)"
_GROUP = rf"\([^()]+ {_OPERATOR} [^()]+\)"
# No name has an operator that joins a bracketed choice, or two quoted phrases.
_QUERY = re.compile(rf'\b{_OPERATOR} *{_GROUP}|{_GROUP} *{_OPERATOR}\b|["”)] {_OPERATOR} ["“(]')
# These may be names, such as "Johnson AND Johnson", so they only get a warning.
_PERHAPS_QUERY = re.compile(rf'\S {_OPERATOR} \S|^NOT \S|\S -["“@#\w]|^["“].*["”]$')
_NO_QUERIES = (
    "Terms have no AND, OR, NOT, brackets or quotes: each is a plain phrase, and a post needs only "
    "one of them. Put a Boolean expression in the brand's `query`, as in "
    "query = 'delta AND (flight OR airline)'"
)


def _check_term(term: str) -> str:
    if not any(letter.isalnum() or unicodedata.category(letter) == "So" for letter in term):
        raise ValueError(f"{term!r} has no letter, digit or emoji to match")
    if term.startswith("*") or term.endswith("*"):
        raise ValueError(
            f"{term!r} has a wildcard, but terms match whole words. List each one, or use the "
            "brand's `query`, as in query = 'acme*'"
        )
    return term


def _refuse_query(term: str) -> str:
    if _QUERY.search(term):
        raise ValueError(f"{term!r} is a Boolean query, and would match nothing. {_NO_QUERIES}")
    return term


_Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100), AfterValidator(_check_term)
]
Term = Annotated[_Name, AfterValidator(_refuse_query)]


class Brand(Section):
    """A brand to watch, and how posts name it."""

    name: _Name = Field(description="The name in results, metrics and the page.")
    match: list[Term] = Field(
        default=[],
        description="Words, phrases, @handles and #hashtags. With neither these nor a `query`, the "
        "name is the one term.",
    )
    query: str | None = Field(
        default=None,
        description="A [Boolean query](queries.md), such as `delta AND (flight OR airline)`. A "
        "post needs this or one of `match`, and `exclude` applies to both.",
    )
    exclude: list[Term] = Field(
        default=[],
        description="A phrase that contains a term cancels that occurrence of it. Any other "
        "phrase rules the brand out for the whole post.",
    )

    @model_validator(mode="after")
    def _check_name_as_term(self) -> Self:
        if not self.match and self.query is None:
            _refuse_query(self.name)
        return self

    @property
    def terms(self) -> list[str]:
        """The plain terms, any of which is enough. A `query` may add other names."""
        return self.match or ([self.name] if self.query is None else [])

    def query_like_terms(self) -> list[str]:
        """Those that may have been meant as a query, and match only that very text."""
        return [term for term in (*self.terms, *self.exclude) if _PERHAPS_QUERY.search(term)]

    def warnings(self) -> list[tuple[str, str]]:
        """The problem and the remedy, for each term that may have been meant as a query."""
        return [
            (
                f"Brand {self.name!r} has the term {term!r}, which looks like a query but matches "
                "only that very text.",
                f"{_NO_QUERIES}. If it is a name, write its AND, OR or NOT in lower case, which "
                "matches the same.",
            )
            for term in self.query_like_terms()
        ]
