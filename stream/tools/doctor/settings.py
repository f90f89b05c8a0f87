"""Settings that load, and yet are ignored, unsafe, or refused by one command."""

import difflib
import os
import re
import stat
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ensemble.errors import InputError
from stream.kafka.clients import connection_options
from stream.services.scorer.service import Scorer
from stream.services.web.access import Access
from stream.settings import Settings
from stream.settings.ingest import SOURCE_KINDS, is_private, token_variable
from stream.settings.kafka import KafkaSettings
from stream.settings.records import RegistrySettings
from stream.settings.web import WebSettings
from stream.tools.doctor.survey import Finding, failure_of, ok, warning

_SECRETS = (
    "kafka.sasl.password",
    "kafka.tls.key_password",
    "kafka.oauth.client_secret",
    "kafka.oauth.tls.key_password",
    "web.token",
    "web.store_password",
    "web.store_tls.key_password",
    "scorer.registry.password",
    "scorer.registry.token",
    "scorer.registry.tls.key_password",
    "scorer.registry.oauth.client_secret",
    "scorer.registry.oauth.tls.key_password",
)


def check_settings(settings: Settings, config: Path | None) -> Iterator[Finding]:
    """Raises `InputError` if no connection can be made from them."""
    protocol = connection_options(settings.kafka)["security_protocol"]
    problems = [
        *_refusals(settings),
        *_ignored_variables(settings),
        *(warning(*each) for brand in settings.brands for each in brand.warnings()),
        *_exposure(settings.kafka, protocol),
        *_registry_exposure(settings.scorer.registry),
        *_store_exposure(settings.web),
        *(_readable_secrets(config) if config else ()),
    ]
    source = config or "The default settings"
    yield from problems or [
        ok(f"{source}, with any variables and flags: {len(settings.brands)} brand(s), {protocol}.")
    ]


def _refusals(settings: Settings) -> Iterator[Finding]:
    # Constructing these checks what their commands check at the start, and starts nothing.
    parts: list[Callable[[], object]] = [lambda: Scorer(settings), lambda: Access(settings.web)]
    for construct in parts:
        try:
            construct()
        except InputError as error:
            yield failure_of(error)


def _ignored_variables(settings: Settings) -> Iterator[Finding]:
    known = [
        "POLARITY_CONFIG",
        *_variables(Settings, "POLARITY_"),
        *(f"POLARITY_INGEST__{key.upper()}" for key in settings.ingest.registry_fields()),
        *map(token_variable, [*SOURCE_KINDS, *(source.name for source in settings.ingest.sources)]),
    ]
    for name in sorted(os.environ):
        if name.upper().startswith("POLARITY_") and name.upper() not in known:
            meant = difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.75)
            remedy = f"Did you mean {meant[0]}?" if meant else "See docs/settings.md for the names."
            yield warning(f"The variable {name} is no setting, and is ignored.", remedy)


def _variables(table: type[BaseModel], start: str) -> Iterator[str]:
    for name, field in table.model_fields.items():
        yield start + name.upper()
        if isinstance(field.default, BaseModel):
            yield from _variables(type(field.default), f"{start}{name.upper()}__")


def _exposure(kafka: KafkaSettings, protocol: str) -> Iterator[Finding]:
    local = all(is_private(f"kafka://{address}") for address in kafka.bootstrap.split(","))
    if protocol == "SASL_PLAINTEXT" and not local:
        exposed = {
            "PLAIN": "The password and the posts",
            "OAUTHBEARER": "The token and the posts",
        }.get(kafka.sasl.mechanism or "", "The posts")
        yield warning(
            f"{exposed} cross the network in the clear.",
            "Use the cluster's TLS port, and set kafka.tls.enabled or kafka.tls.ca_file.",
        )
    if protocol.endswith("SSL") and not kafka.tls.check_hostname:
        yield warning(
            "Any certificate from a trusted authority passes for the broker's.",
            "Have the broker's certificate name its host, then turn kafka.tls.check_hostname on.",
        )


def _registry_exposure(registry: RegistrySettings) -> Iterator[Finding]:
    in_clear = [url for url in (registry.url or "").split(",") if url.startswith("http:")]
    has_login = registry.password or registry.token or registry.token_file
    if has_login and not all(map(is_private, in_clear)):
        yield warning(
            "The schema registry's login crosses the network in the clear.",
            "Use its https:// address in scorer.registry.url.",
        )


def _store_exposure(web: WebSettings) -> Iterator[Finding]:
    scheme, _, rest = (web.store or "").partition("://")
    nodes = rest.partition("/")[0].split(",")
    if scheme == "http" and web.store_password and not all(map(_is_loopback, nodes)):
        yield warning(
            "OpenSearch's password and the posts cross the network in the clear.",
            "Use its https:// address in web.store.",
        )
    if scheme == "https" and not web.store_tls.check_hostname:
        yield warning(
            "Any certificate from a trusted authority passes for OpenSearch's.",
            "Have its certificate name its host, then turn web.store_tls.check_hostname on.",
        )


def _is_loopback(node: str) -> bool:
    with suppress(ValueError):  # The check of the store reports an address that cannot be read.
        return is_private(f"http://{node.strip()}")
    return False


def _readable_secrets(config: Path) -> Iterator[Finding]:
    if config.is_file() and config.stat().st_mode & stat.S_IROTH:
        tables = tomllib.loads(config.read_text(encoding="utf-8-sig"))
        held = [name for name in _SECRETS if _has(tables, name)]
        if _has(tables, "web.store") and re.match(r"https?://.*:.*@", str(tables["web"]["store"])):
            held.append("the password of web.store")
        if held:
            yield warning(
                f"Every user of this machine can read {' and '.join(held)} in {config}.",
                f"Run: chmod o-r {config}, or give secrets as POLARITY_* variables.",
            )


def _has(table: object, name: str) -> bool:
    first, _, rest = name.partition(".")
    return isinstance(table, dict) and first in table and (not rest or _has(table[first], rest))
