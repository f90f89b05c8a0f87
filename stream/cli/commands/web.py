"""`polarity web`."""

from typing import Annotated

import typer

from ensemble.errors import InputError
from stream.cli.commands.indexer import Rebuild, StoreAddress, Yes, confirming
from stream.cli.options import Bootstrap, Config, Prefix, settings_from
from stream.stopping import until_stopped

Port = Annotated[
    int | None,
    typer.Option(metavar="N", help="Port of the page; 0 picks one.", show_default="8080"),
]
Host = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Address of the page. Any but loopback needs POLARITY_WEB__TOKEN.",
        show_default="127.0.0.1",
    ),
]


def command(
    port: Port = None,
    host: Host = None,
    store: StoreAddress = None,
    index: Annotated[
        bool | None,
        typer.Option(
            "--index/--no-index",
            help="Fill the store, or only read one that `polarity indexer` fills.",
            show_default="--index, but --no-index with OpenSearch",
        ),
    ] = None,
    rebuild: Rebuild = False,
    yes: Yes = False,
    config: Config = None,
    bootstrap: Bootstrap = None,
    prefix: Prefix = None,
) -> None:
    """Serve the page: live sentiment by brand, the posts behind it, and corrections."""
    with until_stopped():
        from stream.services.indexer.sharing import page_indexes
        from stream.services.web.server import serve

        web = {"port": port, "host": host, "store": store, "index": index}
        settings = settings_from(config, bootstrap, prefix, web=web)
        if rebuild and not page_indexes(settings):
            raise InputError("This page only reads its store. Pass --rebuild to the indexer.")
        serve(settings, confirming(yes) if rebuild else None)
