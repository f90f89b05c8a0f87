"""`polarity backup`."""

import signal
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ensemble.errors import InputError
from stream.cli.options import Bootstrap, Config, Data, Prefix, Store, desk_settings


def command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The backup, a ZIP file.")],
    no_store: Annotated[
        bool, typer.Option("--no-store", help="For a deployment that has no page, and so no store.")
    ] = False,
    data: Data = None,
    store: Store = None,
    config: Config = None,
    bootstrap: Bootstrap = None,
    prefix: Prefix = None,
) -> None:
    """Save the posts, labels, models, rules and people in one file, for `polarity restore`.

    The desk may go on running. The file holds secrets, and only you can read it.
    """
    from stream.cli.output import check_writable
    from stream.store import is_shared, open_store
    from stream.store.interface import StoreUnavailableError, StoreUnpreparedError
    from stream.tools.backup.archive import new_archive
    from stream.tools.backup.carried_settings import to_carry
    from stream.tools.backup.in_folder import with_kafka
    from stream.tools.backup.saving import back_up
    from stream.tools.backup.summary import contents
    from stream.tools.up.folder import DataFolder

    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a file. Give --out the name of one.")
    settings = desk_settings(data, config, bootstrap, prefix, store)
    folder = DataFolder(data) if data else None
    file = folder.last_settings_file(config) if folder else config
    carried = to_carry(settings, file, folder.running_settings if folder else None)
    report = partial(print, file=sys.stderr)
    # Unwinding removes the unfinished file.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as held:
        posts = None if no_store else held.enter_context(open_store(settings, "read"))
        check_writable(out, (file, Path(posts.name) if posts else None))
        try:
            if posts:
                posts.facts()
        except StoreUnavailableError as error:
            if is_shared(settings) and not isinstance(error, StoreUnpreparedError):
                raise
            raise InputError(
                f"{error} If the store is elsewhere, give --store. If there is none, --no-store."
            ) from None
        if folder:
            settings = held.enter_context(with_kafka(folder, settings, report))
        with new_archive(out) as archive:
            stored = back_up(settings, posts, carried, archive, report)
    report(f"{out}: {contents(stored, archive.lines)}")
