"""The post store: one interface, and a registry of the engines that implement it."""

import hashlib
import os
import pkgutil
import re
from contextlib import suppress
from pathlib import Path

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.settings import Settings
from stream.store.interface import ROLES, OpenMode, PostStore

STORES = {
    "file": "stream.store.sqlite.store:SqliteStore",
    "http": "stream.store.opensearch.store:OpenSearchStore",
    "https": "stream.store.opensearch.store:OpenSearchStore",
}
"""By the scheme of `web.store`. Only the chosen one is imported, so it may need an extra."""

RESTORING = "restoring"
"""A fact that a restore writes first. Loading the store, which it does last, removes it."""

_LIKE_A_SERVER = re.compile(r"([^/]*@)?[\w.-]+:\d+(,[\w.-]+:\d+)*(/[\w.-]*)?")


def open_store(settings: Settings, mode: OpenMode, *, to_restore: bool = False) -> PostStore:
    """The store that the settings name. The caller closes it."""
    address = store_address(settings)
    scheme = _scheme_of(address)
    if scheme not in STORES:
        raise InputError(
            f"No post store has {scheme}:// addresses. Give --store the path of a SQLite file, "
            "or the http:// or https:// address of OpenSearch."
        )
    if _LIKE_A_SERVER.fullmatch(address) and not Path(address).exists():
        without_login = address.rpartition("@")[2]
        raise InputError(
            f"The store {without_login} looks like a server. Begin OpenSearch's address with "
            "http:// or https://, or the name of a new SQLite file with ./ to use it all the same."
        )
    store: PostStore = pkgutil.resolve_name(STORES[scheme])(address, mode, settings.web)
    with suppress(ServiceError):  # Whoever uses the store meets that too.
        if not to_restore and RESTORING in store.facts():
            store.close()
            raise InputError(
                f"A restore into {store.name} has not finished, so only part of the backup is "
                "here. Unless it is still running, run the same `polarity restore` again."
            )
    return store


def store_address(settings: Settings) -> str:
    """In full. The path of OpenSearch's address names the indices, by default as the topics are."""
    address = settings.web.store or str(_default_file(settings))
    if is_shared(settings) and "/" not in address.partition("://")[2].rstrip("/"):
        return f"{address.rstrip('/')}/{settings.kafka.prefix.lower()}"
    return address


def is_shared(settings: Settings) -> bool:
    """Whether the store is on a server, so that several indexers may write to it at once."""
    return _scheme_of(settings.web.store or "") in ("http", "https")


def topic_list(settings: Settings) -> str:
    """The topics that fill the store. Stores record this text, so its form must not change."""
    return ", ".join(settings.kafka.topic_names()[role] for role in ROLES)


def _scheme_of(address: str) -> str:
    return address.partition("://")[0] if "://" in address else "file"


def _default_file(settings: Settings) -> Path:
    """A file of its own for each broker address and set of topics."""
    kafka = settings.kafka
    folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    digest = hashlib.sha256(f"{kafka.bootstrap} {topic_list(settings)}".encode()).hexdigest()
    return folder / "polarity-stream" / f"{kafka.prefix[:64]}-{digest[:12]}.sqlite"
