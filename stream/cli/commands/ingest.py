"""`polarity ingest`: live services to the `raw` topic, with a command for each kind of source."""

import inspect
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from ensemble.errors import InputError
from stream.cli.options import Bootstrap, Config, MetricsPort, Prefix, settings_from, with_flags
from stream.stopping import until_stopped

if TYPE_CHECKING:
    from stream.settings import Settings


class _KindCommands(TyperGroup):
    """Makes its commands when first asked, so that `polarity --help` imports no source."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        del self.commands

    @cached_property
    def commands(self) -> Any:  # type: ignore[override]
        from stream.settings.ingest import SOURCE_KINDS

        kinds = typer.Typer()
        for kind in SOURCE_KINDS:
            _add_command(kinds, kind)
        return typer.main.get_group(kinds).commands


command = typer.Typer(cls=_KindCommands)

_Name = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="Run the one source of this name, listed or new."),
]

_Wait = Annotated[
    bool,
    typer.Option(
        "--wait-for-brands", help="With nothing to look for, wait for a brand to be added."
    ),
]


@command.callback(invoke_without_command=True)
def listed_sources(
    context: typer.Context,
    name: _Name = None,
    from_page: Annotated[
        bool,
        typer.Option("--from-page", help="Run the sources that are added on the page instead."),
    ] = False,
    wait: _Wait = False,
    config: Config = None,
    bootstrap: Bootstrap = None,
    prefix: Prefix = None,
    metrics_port: MetricsPort = None,
) -> None:
    """Send posts from live services to be scored: one kind, or all that the settings list."""
    if not (kind := context.invoked_subcommand):
        if from_page and name:
            raise InputError("--from-page runs all of the page's sources. Leave out --name.")
        with until_stopped():
            from stream.inputs.live.page_ingest import ingest_from_page

            settings = _settings(config, bootstrap, prefix, metrics_port)
            if from_page:
                ingest_from_page(settings)
            else:
                _run(settings, None, name, {}, wait)
        return
    origins = map(context.get_parameter_source, context.params)
    if any(origin and origin.name == "COMMANDLINE" for origin in origins):
        raise InputError(f"Put the flags after `{kind}`.")


def _add_command(kinds: typer.Typer, kind: str) -> None:
    from stream.settings.ingest import own_options, source_class

    def run(
        name: _Name = None,
        wait: _Wait = False,
        config: Config = None,
        bootstrap: Bootstrap = None,
        prefix: Prefix = None,
        metrics_port: MetricsPort = None,
        *,
        flags: dict[str, Any],
    ) -> None:
        given = {option: value for option, value in flags.items() if value not in (None, [])}
        with until_stopped():
            settings = _settings(config, bootstrap, prefix, metrics_port)
            _run(settings, kind, name or kind, given, wait)

    source = source_class(kind)
    terms = "Keep posts with this term, beside the brands. Repeatable."
    languages = "Keep this language, or every one with '*'. Repeatable."
    flags = [
        *(_own_flag(option, field) for option, field in own_options(kind).items()),
        _flag("track", list[str], "--track", terms, "TERM"),
        _flag("languages", list[str], "--lang", languages, "CODE", "the scorer's"),
    ]
    if source.can_keep_all:
        flags.append(_flag("keep_all", bool, "--all", "Keep every post, whatever it names."))
    summary = source.__doc__.partition("\n")[0]
    kinds.command(kind, help=summary)(with_flags(run, "flags", flags, dict))


def _own_flag(option: str, field: Any) -> inspect.Parameter:
    word = option.replace("_", "-")
    if field.annotation is bool:
        default = "on" if field.default else "off"
        return _flag(option, bool, f"--{word}/--no-{word}", field.description, None, default)
    default = "" if field.is_required() else str(field.default or "")
    metavar = field.title or option.upper()
    # The source's `Options` converts and checks the strings.
    kind = list[str] if isinstance(field.default, list) else str
    return _flag(option, kind, f"--{word}", field.description, metavar, default)


def _flag(
    option: str, kind: Any, spelling: str, help: str, metavar: str | None = None, default: str = ""
) -> inspect.Parameter:
    info = typer.Option(spelling, metavar=metavar, help=help, show_default=default or False)
    return inspect.Parameter(
        option,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, info],
    )


def _settings(
    config: Path | None, bootstrap: str | None, prefix: str | None, metrics_port: int | None
) -> "Settings":
    return settings_from(config, bootstrap, prefix, ingest={"metrics_port": metrics_port})


def _run(
    settings: "Settings", kind: str | None, name: str | None, flags: dict[str, Any], wait: bool
) -> None:
    from stream.inputs.live.ingest import ingest
    from stream.settings.ingest import SOURCE_KINDS

    listed = {each.name: each.kind for each in settings.ingest.sources}
    if kind and name:
        kinds = {name: kind}
    else:
        kinds = {each: listed[each] for each in listed if name in (None, each)}
    if not kinds:
        raise InputError(
            f"The settings list no source{f' named {name}' if name else ''}. Add "
            f"[[ingest.sources]] to --config, or give a kind: {', '.join(SOURCE_KINDS)}."
        )
    ingest(settings, kinds, flags, wait)
