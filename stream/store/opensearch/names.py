"""Giving brands their numbers, and keeping the first spelling of each source."""

from collections.abc import Collection, Iterable, Iterator

import msgspec

from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.documents import Documents, Place, bounded, decoded
from stream.store.opensearch.indices import SUMS
from stream.store.opensearch.state import State
from stream.store.opensearch.tags import tag
from stream.store.posts import fingerprint
from stream.watch.query import Field

_MOST_REMEMBERED = 10_000


class Spelling(msgspec.Struct, tag="source", tag_field="kind"):
    name: str
    order: int


def numbered(state: State, catalogue: Catalogue, brands: Iterable[str]) -> Catalogue:
    """A catalogue that has these brands."""
    if not (new := set(brands).difference(catalogue.brands.values())):
        return catalogue

    def add(latest: Catalogue) -> None:
        for name in sorted(new.difference(latest.brands.values())):
            latest.brands[latest.new_brand()] = name

    return state.change_catalogue(add)


class Sources:
    """A post's tags have its source only in the form that is compared."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._noted: tuple[str, set[str]] = "", set()

    def note(self, store_identity: str, sources: Iterable[str | None]) -> None:
        if self._noted[0] != store_identity or len(self._noted[1]) > _MOST_REMEMBERED:
            self._noted = store_identity, set()
        noted = self._noted[1]
        new = [name for name in dict.fromkeys(sources) if name and name not in noted]
        tagged = {tag("source", Field.of("source", name).value): name for name in reversed(new)}
        wanted = {_place(each): Spelling(name, fingerprint(each)) for each, name in tagged.items()}
        self._documents.change(
            Spelling,
            wanted,
            lambda present: {place: wanted[place] for place, old in present.items() if not old},
            refresh=True,
        )
        noted.update(new)

    def spellings(self, values: Collection[str]) -> dict[str, str]:
        """By the values of their tags."""
        places = {_place(f"source:{value}"): value for value in values}
        return {places[at]: x.name for at, x in self._documents.get(Spelling, places).items()}

    def all(self) -> Iterator[str]:
        for hits in self._documents.pages(SUMS, {"term": {"kind": "source"}}):
            yield from (decoded(hit["_source"], Spelling).name for hit in hits)


def _place(source_tag: str) -> Place:
    return SUMS, bounded(source_tag)
