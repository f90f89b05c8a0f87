"""The errors that a caller can put right. Each message names the cause and the remedy."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The data, arguments or settings cannot be used as given."""


class ModelFileError(InputError):
    """The bytes are not a whole model in a format that this release reads."""


class NotEnoughLabelsError(InputError):
    """There are too few labels, overall or of one class, to fit a model."""


class MissingExtraError(InputError):
    """A feature needs an optional dependency that is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        # This Python's pip finds the project installed, wherever it came from, and adds only the
        # extra. Another pip would look the name up in an index, where it is not published.
        super().__init__(
            f"{feature} needs the '{extra}' extra. Install it with: "
            f'{shlex.quote(sys.executable)} -m pip install "polarity-stream[{extra}]"'
        )


class NewerModelError(ModelFileError):
    """The model was written by a later release."""


@contextmanager
def needing_extra(feature: str, extra: str) -> Iterator[None]:
    """Around optional imports: one that fails is a `MissingExtraError`."""
    try:
        yield
    except ImportError:
        raise MissingExtraError(feature, extra) from None
