"""Terminal output: results go to standard output, progress and messages to standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from ensemble.progress import Progress

# Markup and emoji codes are off because users' text passes through these consoles.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show a bar on a terminal. Elsewhere, print a line as each stage starts."""
    from rich import progress as bars

    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=messages,
        transient=True,
        redirect_stdout=False,
        disable=not messages.is_terminal,
    )
    task = bar.add_task("", total=None)

    def report(stage: str, done: int, total: int) -> None:
        if bar.disable and stage != bar.tasks[0].description:
            messages.print(stage)
        bar.update(task, description=stage, completed=done, total=total or None)

    with bar:
        yield report
