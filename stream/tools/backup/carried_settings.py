"""The settings that travel in a backup: the rules, and all else that is not about the machine."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from pydantic import TypeAdapter, ValidationError

from ensemble.errors import InputError
from stream.settings import Settings, read_toml
from stream.settings.web import WebSettings
from stream.tools.up.handover import public_tables
from stream.watch.brand_checks import BrandRule, checked_brand, name_key
from stream.watch.topic import encode_entry

Tables = dict[str, Any]

_TABLES_OF_A_PLACE = ("kafka", "log")
_KEYS_OF_A_PLACE = {
    "web": (
        "host", "port", "allowed_hosts", "public_url", "ready_with", "index",
        *(name for name in WebSettings.model_fields if name.startswith("store")),
        "proxy_header", "proxy_addresses", "proxy_role", "proxy_sign_out_url",
    ),
    "scorer": ("other_topics",),
    "alerter": ("in_web",),
}  # fmt: skip


def to_carry(settings: Settings, file: Path | None, running: Path | None = None) -> Tables:
    """Those in force, or in the `running.toml` of a desk. Secrets come only from the user's file.

    A secret that was given in the environment was meant to stay off the disk.
    """
    in_force = read_toml(running) if running and running.exists() else public_tables(settings, {})
    carried = {}
    for name, table in _merged(read_toml(file) if file else {}, in_force).items():
        if isinstance(table, dict):
            local = ("metrics_host", "metrics_port", *_KEYS_OF_A_PLACE.get(name, ()))
            table = {key: value for key, value in table.items() if key not in local}
        if table and name not in _TABLES_OF_A_PLACE:
            carried[name] = table
    return carried


def as_settings(carried: Tables, backup: Path) -> Settings:
    """With the defaults for the rest, whatever the environment says."""
    try:
        return Settings.model_construct(
            **{name: _table(name, value) for name, value in carried.items()}
        )
    except (KeyError, ValidationError) as error:
        raise InputError(
            f"This release cannot use the settings in {backup} ({error}). Upgrade polarity-stream."
        ) from None


def missing_brands(then: Settings, now: Settings, on_page: Collection[str]) -> dict[str, bytes]:
    """As rows of `watch`, those of the old settings file that the new deployment would lack."""
    present = {name_key(name) for name in (*on_page, *(brand.name for brand in now.brands))}
    rows = {}
    for brand in then.brands:
        if name_key(brand.name) not in present:
            rule = BrandRule(tuple(brand.terms), brand.query, tuple(brand.exclude))
            try:
                name = checked_brand(brand.name, rule).name
            except InputError as error:
                raise InputError(
                    f"The brand {brand.name!r} was in the old settings file, and the page cannot "
                    f"hold it ({error}) Copy it to your settings from the backup's settings.toml."
                ) from None
            rows[f"brand/{name}"] = encode_entry(msgspec.to_builtins(rule), "a restore")
    return rows


def differences(carried: Tables, then: Settings, now: Settings) -> list[str]:
    """The carried settings that are otherwise now, by name. Their values may be secrets."""
    rules = {name_key(brand.name): brand for brand in now.brands}
    brands = [each for each in then.brands if rules.get(name_key(each.name), each) != each]
    return [f"the brand {brand.name!r}" for brand in brands] + list(_changed(carried, then, now))


def _changed(carried: Tables, then: Settings, now: Settings) -> Iterator[str]:
    for name in sorted(carried.keys() - {"brands"}):
        old, new = dict(getattr(then, name)), dict(getattr(now, name))
        yield from (f"{name}.{key}" for key in carried[name] if old.get(key) != new.get(key))


def _table(name: str, value: object) -> Any:
    shape: Any = Settings.model_fields[name].annotation
    return TypeAdapter(shape).validate_python(value)


def _merged(under: Tables, over: Tables) -> Tables:
    return under | {
        key: _merged(under[key], value)
        if isinstance(value, dict) and isinstance(under.get(key), dict)
        else value
        for key, value in over.items()
    }
