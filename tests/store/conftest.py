import time

import pytest

from stream.store import STORES
from tests.support.web import store_at

# In the past, or the kernels' cache would take its files for long unused.
START = 1_798_733_000  # 2026-12-31T16:03:20Z


@pytest.fixture(autouse=True)
def _same_time_in_every_run(monkeypatch):
    """The time decides which posts share an hour's sums or a day's index, and when those expire."""
    real, ahead = time.time, time.time() - START
    monkeypatch.setattr(time, "time", lambda: real() - ahead)


@pytest.fixture(params=[scheme for scheme in STORES if scheme != "https"])
def new_address(request):
    return request.getfixturevalue(f"new_{request.param}_address")


@pytest.fixture
def store(new_address):
    with store_at(new_address()) as opened:
        yield opened
