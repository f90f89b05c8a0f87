"""How long work reports its progress, without depending on any display."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
