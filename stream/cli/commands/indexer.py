"""`polarity indexer`."""

import logging
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from ensemble.errors import InputError
from stream.cli import options
from stream.stopping import until_stopped

StoreAddress = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="FILE|URL",
        help="SQLite file for the posts, or the address of OpenSearch.",
        show_default="a file in ~/.local/state/polarity-stream",
    ),
]
Rebuild = Annotated[
    bool,
    typer.Option(
        "--rebuild",
        help="Empty the store and fill it again from the topics. Asks if posts would be lost.",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", help="Rebuild without asking, whatever is lost.")]


def confirming(yes: bool) -> Callable[[str], None]:
    """How a rebuild gets leave to lose posts: from --yes, or else from the terminal."""

    def confirm(warning: str) -> None:
        if yes:
            logging.getLogger(__name__).warning("%s", warning)
        elif not (sys.stdin and sys.stdin.isatty()):
            raise InputError(f"{warning} To rebuild anyway, copy the store first and add --yes.")
        else:
            typer.confirm(f"{warning} Rebuild anyway?", abort=True, err=True)

    return confirm


def command(
    store: StoreAddress = None,
    rebuild: Rebuild = False,
    yes: Yes = False,
    metrics_port: options.MetricsPort = None,
    bootstrap: options.Bootstrap = None,
    prefix: options.Prefix = None,
    config: options.Config = None,
) -> None:
    """Fill the post store from the topics, until Ctrl-C.

    With OpenSearch, run one or more: they share the work. With SQLite, `polarity web` does this
    itself, unless it was started with --no-index.
    """
    with until_stopped():
        from stream.services.indexer.service import run_indexer

        settings = options.settings_from(
            config, bootstrap, prefix, web={"store": store}, indexer={"metrics_port": metrics_port}
        )
        run_indexer(settings, confirming(yes) if rebuild else None)
