"""The options that many commands share."""

import functools
import inspect
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ensemble.errors import InputError

if TYPE_CHECKING:
    from stream.settings import Settings

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", envvar="POLARITY_CONFIG", help="TOML settings file."),
]
Bootstrap = Annotated[
    str | None,
    typer.Option(
        "--bootstrap", metavar="HOST:PORT", help="Kafka brokers.", show_default="127.0.0.1:9092"
    ),
]
Prefix = Annotated[
    str | None,
    typer.Option("--prefix", metavar="NAME", help="Start of topic names.", show_default="polarity"),
]
ModelFile = Annotated[
    Path | None,
    typer.Option("--model", metavar="FILE", help="Model file.", show_default="the starter"),
]
MetricsPort = Annotated[
    int | None,
    typer.Option("--metrics-port", metavar="N", help="Port of /metrics, /healthz and /readyz."),
]
Data = Annotated[
    Path | None, typer.Option("--data", metavar="DIR", help="The folder of a desk made by `up`.")
]
Store = Annotated[
    str | None,
    typer.Option("--store", metavar="FILE|URL", help="The post store.", show_default="web.store"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def settings_from(
    config: Path | None, bootstrap: str | None, prefix: str | None, **tables: dict[str, Any]
) -> "Settings":
    """The settings that these options name, with logging set up as they say."""
    from stream.monitoring import configure_logging
    from stream.settings import load_settings

    settings = load_settings(config, kafka={"bootstrap": bootstrap, "prefix": prefix}, **tables)
    configure_logging(settings.log)
    return settings


def desk_settings(
    data: Path | None,
    config: Path | None,
    bootstrap: str | None,
    prefix: str | None,
    store: str | None,
    may_be_new: bool = False,
) -> "Settings":
    """As `settings_from`, or with `data` those of the desk in that folder."""
    from stream.monitoring import configure_logging
    from stream.tools.up.folder import DataFolder

    if not data:
        return settings_from(config, bootstrap, prefix, web={"store": store})
    folder = DataFolder(data)
    if not (may_be_new or folder.logs.is_dir() or folder.store.is_file()):
        raise InputError(f"{data} holds no desk. Give --data the folder of `polarity up`.")
    settings = folder.last_settings(config, bootstrap, prefix, store)
    configure_logging(settings.log)
    return settings


def moment(flag: str, spelling: str | None) -> datetime | None:
    """The time that a flag was given, if it was."""
    from stream.inputs.times import utc_time

    if spelling is None:
        return None
    if not (time := utc_time(spelling)):
        raise InputError(f"{flag} {spelling!r} is not a time. Write it as 2026-03-01T09:30:00Z.")
    return datetime.fromisoformat(time)


def with_flags(
    command: Callable[..., None],
    parameter: str,
    flags: Sequence[inspect.Parameter],
    gather: Callable[..., Any],
) -> Callable[..., None]:
    """Replace a parameter with keyword-only flags, from which `gather` makes its value."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {flag.name: arguments.pop(flag.name) for flag in flags}
        command(**arguments, **{parameter: gather(**given)})

    signature = inspect.signature(command, eval_str=True)
    parameters = [each for name, each in signature.parameters.items() if name != parameter]
    parameters += flags
    # Typer reads both of these.
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
