"""Looking at processes that may end at any moment."""

from contextlib import suppress

import psutil


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def with_argument(word, processes):
    """Those whose command line has the word. One that has ended has none."""

    def has_it(process):
        with suppress(psutil.NoSuchProcess):
            return word in process.cmdline()
        return False

    return list(filter(has_it, processes))
