"""`polarity restore`."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from stream.cli.options import Bootstrap, Config, Data, Prefix, Store, desk_settings


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `polarity backup` wrote.")],
    store_only: Annotated[
        bool,
        typer.Option(
            "--store-only", help="Fill an empty store of the same deployment, and leave its topics."
        ),
    ] = False,
    data: Data = None,
    store: Store = None,
    config: Config = None,
    bootstrap: Bootstrap = None,
    prefix: Prefix = None,
) -> None:
    """Fill a new or empty deployment from a backup.

    It refuses a damaged backup, or a deployment that has data, before it writes anything. If it is
    cut off, run it again.
    """
    from stream.tools.backup.archive import open_archive
    from stream.tools.backup.in_folder import restore_into, without_indexers
    from stream.tools.backup.restoring import Restore
    from stream.tools.backup.summary import contents
    from stream.tools.up.folder import DataFolder

    settings = desk_settings(data, config, bootstrap, prefix, store, may_be_new=not store_only)
    # Unwinding stops a broker that was started for this.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_archive(file) as archive:
        restore = Restore(archive, partial(print, file=sys.stderr))
        if store_only:
            with without_indexers(DataFolder(data) if data else None, settings):
                restore.run_for_store(settings)
        elif data:
            folder = DataFolder(data)
            restore_into(folder, settings, restore, bool(folder.last_settings_file(config)))
        else:
            restore.run(settings)
    held = contents(restore.stored, {} if store_only else archive.manifest.lines)
    restore.report(f"Restored the backup of {archive.manifest.made_at:%Y-%m-%d %H:%M} UTC: {held}")
