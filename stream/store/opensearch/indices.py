"""The store's indices and their mappings. A change to these needs a new `FORMAT`.

| index | holds |
|---|---|
| `posts-YYYY.MM.DD` | an `Entry` for each post that was last received on that UTC day |
| `cards` | a `Card` for each id: where its post is, and what people have made of it |
| `state` | the few documents that every process reads first |
| `sums` | hourly sums of stored posts, daily totals of expired ones, and sources' spellings |
| `receipts` | what each expired post added to the totals |

Each is made when it is first written to.
"""

from datetime import date
from typing import Any

from stream.settings.web import WebSettings
from stream.store.opensearch.connection import Connection, RefusedError

FORMAT = 1

POSTS, CARDS, STATE, SUMS, RECEIPTS = "posts", "cards", "state", "sums", "receipts"
NOT_FOUND = "index_not_found_exception"

_FIXED = (STATE, CARDS, SUMS, RECEIPTS)
_EPOCH = date(1970, 1, 1).toordinal()

_NUMBER, _SMALL_NUMBER = {"type": "long"}, {"type": "integer"}
_FILTER = {"type": "keyword", "doc_values": False}
_COLUMN = {"index": False}

FIELDS: dict[str, dict[str, Any]] = {
    POSTS: {
        **dict.fromkeys(("key", "added", "arrived", "changed", "author", "copy", "reach"), _NUMBER),
        **dict.fromkeys(("hour", "former_hours", "lot"), _SMALL_NUMBER),
        **dict.fromkeys(("tags", "former_tags", "waits"), _FILTER),
        "words": {"type": "text", "analyzer": "whitespace", "norms": False},
        "verdicts": _NUMBER | _COLUMN,
        "size": _SMALL_NUMBER | _COLUMN,
        "traits": {"type": "keyword"} | _COLUMN,
        "labelled_id": {"type": "keyword", "ignore_above": 8000} | _COLUMN,
    },
    CARDS: {
        "day": _SMALL_NUMBER,
        **dict.fromkeys(("order", "waiting_since", "deleted_in"), _NUMBER),
    },
    STATE: {},
    SUMS: {"kind": _FILTER, "day": _SMALL_NUMBER, "order": _NUMBER},
    RECEIPTS: {"order": _NUMBER, "lapses": _NUMBER, "owed_to": _SMALL_NUMBER},
}
"""Those that are searched or summed. The rest of a document is only kept."""


def posts_of(day: int) -> str:
    """The index of a day, counted from the epoch."""
    return f"{POSTS}-{date.fromordinal(_EPOCH + day):%Y.%m.%d}"


def mapping_of(index: str) -> dict[str, Any]:
    fields = FIELDS[index.partition("-")[0]]
    return {"dynamic": "false", "_meta": {"format": FORMAT}, "properties": fields}


class Indices:
    """Elsewhere an index goes by its short name, without the store's prefix."""

    def __init__(self, connection: Connection, web: WebSettings) -> None:
        self._connection, self._prefix, self._web = connection, connection.prefix, web

    def name(self, index: str) -> str:
        return f"{self._prefix}-{index}"

    def alias(self, index: str) -> str:
        """Writes go through it. By an index's own name they would make one that has no mapping."""
        return f"{self._prefix}-to-{index}"

    @property
    def every_day(self) -> str:
        return self.name(f"{POSTS}-*")

    @property
    def every_one(self) -> str:
        """A plain wildcard would also match the store whose name begins with this one's."""
        return ",".join([*map(self.name, _FIXED), self.every_day])

    def existing(self, local: bool = False) -> list[str]:
        """In order. `local` takes any node's word for it."""
        found = self._connection.request(
            "GET", f"/{self.every_one}/_alias", ignore_unavailable=True, local=local
        )
        return sorted(name.removeprefix(self.name("")) for name in found)

    def days(self) -> list[int]:
        dates = (index.partition("-")[2] for index in self.existing() if index.startswith(POSTS))
        return [date.fromisoformat(each.replace(".", "-")).toordinal() - _EPOCH for each in dates]

    def create(self, index: str) -> None:
        web = self._web
        settings: dict[str, Any] = {
            "number_of_shards": web.store_shards if index in (CARDS, RECEIPTS) else 1,
            # Writers refresh what readers need at once. This is for what a killed one left.
            "refresh_interval": "30s",
        }
        if web.store_replicas is None:
            settings["auto_expand_replicas"] = "0-1"
        else:
            settings["number_of_replicas"] = web.store_replicas
        aliases: dict[str, Any] = {self.alias(index): {}}
        body = {"settings": settings, "mappings": mapping_of(index), "aliases": aliases}
        try:
            self._connection.request("PUT", f"/{self.name(index)}", body)
        except RefusedError as error:
            if error.kind != "resource_already_exists_exception":
                raise

    def delete(self, index: str) -> None:
        self._connection.request("DELETE", f"/{self.name(index)}", ignore_unavailable="true")

    def delete_all(self) -> None:
        """In one request, so that a process that is stopped leaves all of the store or none."""
        self._connection.request("DELETE", f"/{self.every_one}", ignore_unavailable="true")

    def refresh(self, index: str) -> None:
        self._connection.request("POST", f"/{self.name(index)}/_refresh", ignore_unavailable="true")

    def freeze(self, index: str) -> None:
        """It returns once the writes under way have ended."""
        self._connection.request("PUT", f"/{self.name(index)}/_block/write")
        self.refresh(index)

    def is_being_read(self, index: str) -> bool:
        """Whether an export or a backup holds it open."""
        return self._total(self.name(index), "search", "point_in_time_current") > 0

    def size(self) -> int:
        """In bytes, with the replicas."""
        # The page's status asks, and must not wait 30 seconds for a cluster manager that is down.
        fixed = [self.name(index) for index in self.existing(local=True) if index in FIELDS]
        return self._total(",".join([*fixed, self.every_day]), "store", "size_in_bytes")

    def _total(self, names: str, group: str, figure: str) -> int:
        path = f"_all.total.{group}.{figure}"
        found = self._connection.request("GET", f"/{names}/_stats/{group}", filter_path=path)
        return int(found["_all"]["total"][group][figure]) if found else 0
