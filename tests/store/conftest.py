import pytest

from stream.store import STORES
from tests.support.web import store_at


@pytest.fixture(params=[scheme for scheme in STORES if scheme != "https"])
def new_address(request):
    return request.getfixturevalue(f"new_{request.param}_address")


@pytest.fixture
def store(new_address):
    with store_at(new_address()) as opened:
        yield opened
