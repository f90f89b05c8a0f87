"""A real OpenSearch for the tests."""

import os
import uuid

import pytest


@pytest.fixture(scope="session")
def opensearch():
    """The address of a node."""
    return os.environ["TEST_OPENSEARCH_URL"]


@pytest.fixture
def new_http_address(opensearch):
    """Makes addresses for empty stores, and removes their indices afterwards."""
    import urllib.request

    prefix = f"t{uuid.uuid4().hex[:10]}"
    yield lambda: f"{opensearch}/{prefix}x{uuid.uuid4().hex[:6]}"
    urllib.request.urlopen(urllib.request.Request(f"{opensearch}/{prefix}*", method="DELETE"))
