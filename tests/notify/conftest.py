import pytest

from tests.servers import webhook


@pytest.fixture
def hook():
    with webhook() as server:
        yield server
