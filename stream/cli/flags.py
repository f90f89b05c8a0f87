"""Giving several commands one set of flags."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any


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
