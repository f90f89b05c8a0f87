"""What a test needs from outside the checkout. Without it the test skips, or under CI fails."""

import os
import shutil

import pytest


def missing(what):
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop(f"needs {what}")


def program(*names):
    """The path of a program, under any of its names."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])
