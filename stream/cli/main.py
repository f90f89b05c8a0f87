"""The entry point: finds the commands, and turns expected errors into exit codes."""

import importlib
import pkgutil
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from ensemble.errors import InputError
from stream.cli import commands
from stream.cli.compiling import report_compiling
from stream.errors import ServiceError
from stream.garbage import collect_seldom
from stream.stopping import exiting_safely

_COMMAND_NAMES = sorted(module.name for module in pkgutil.iter_modules(commands.__path__))


def build_app(names: Iterable[str] = _COMMAND_NAMES) -> typer.Typer:
    """The Typer application with the named commands."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


@exiting_safely()
def main() -> None:
    """Exit 2 on bad input and 1 when a service fails, with a message and no traceback."""
    collect_seldom()
    # Importing only the command asked for keeps start-up short.
    asked = [name for name in sys.argv[1:2] if name in _COMMAND_NAMES]
    report_compiling()
    try:
        build_app(asked or _COMMAND_NAMES)(prog_name="polarity")
    except (InputError, ServiceError) as error:
        from stream.monitoring import report_failure

        report_failure(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("polarity-stream"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Watch what people say about a brand, with a model that learns from your corrections."""
