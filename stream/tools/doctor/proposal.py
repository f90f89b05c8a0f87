"""A first `[scorer.fields]` for some records, by the guesses that find a file's columns."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import msgspec
import tomli_w

from stream.inputs.files import ReadOptions
from stream.inputs.files.columns import choose_columns
from stream.inputs.mapped.paths import Decoded, key_as_json, leaves
from stream.inputs.mapped.schemas import KEY_HEADER, VALUE_HEADER
from stream.inputs.mapped.values import kind_of
from stream.settings.records import FieldPath, FieldSettings

_MOST_PATHS = 500
_PATHS_SHOWN = 30


def paths_in(records: Decoded) -> dict[FieldPath, list[Any]]:
    """The path of each plain value, with what the records have there."""
    found: dict[FieldPath, list[Any]] = defaultdict(list)
    keys = list(map(key_as_json, records.key))
    parts = {"value": records.value, "key": keys, "headers": records.headers}
    for part, values in parts.items():
        for value in filter(None, values):
            with suppress(RecursionError):
                for steps, leaf in leaves(value):
                    path = FieldPath(part, steps)  # type: ignore[arg-type]
                    if path in found or len(found) < _MOST_PATHS:
                        found[path].append(leaf)
    return {path: leaves for path, leaves in found.items() if not _is_schema_header(path)}


def propose_fields(records: Decoded) -> list[str]:
    """Lines of TOML, with the paths that were not used as comments. None if there are no paths."""
    found = paths_in(records)
    paths = [path for path in found if path.part == "value"]
    if not paths:
        return []
    samples = [msgspec.to_builtins(found[path], enc_hook=str) for path in paths]
    names = [".".join(path.steps) for path in paths]
    roles = choose_columns(names, ReadOptions(), samples.__getitem__).roles
    chosen = {
        name: paths[roles[role][0]]
        for name in FieldSettings.model_fields
        if (role := "time" if name == "created_at" else name) in roles
    }
    lines = tomli_w.dumps({name: str(path) for name, path in chosen.items()}).splitlines()
    if "text" not in chosen:
        lines.insert(0, '# text = "the path of what people wrote"')
    others = [path for path in found if path not in chosen.values()]
    if others:
        lines.append("# Other paths, for those fields or for keep = [...]:")
    lines += [f"#   {path}: {_kind(found[path])}" for path in others[:_PATHS_SHOWN]]
    if len(others) > _PATHS_SHOWN:
        lines.append(f"#   and {len(others) - _PATHS_SHOWN} more")
    return ["[scorer.fields]", *lines]


def _is_schema_header(path: FieldPath) -> bool:
    return path.part == "headers" and path.steps[0] in (KEY_HEADER, VALUE_HEADER)


def _kind(values: list[Any]) -> str:
    return " or ".join(sorted({kind_of(each) for each in values if each is not None})) or "null"
