import pytest

from hvsm import Index
from tests.attached.owner import Owner
from tests.cli.conftest import cli  # noqa: F401
from tests.servers.fixtures import temporary_location


@pytest.fixture
def owner(server, server_location):
    return Owner(server, server_location)


@pytest.fixture
def index(owner):
    """Attached to the owner's articles."""
    with owner.create().load().attach(vectors="none") as index:
        yield index


@pytest.fixture(scope="module")
def shared(server):
    """An owner and an attached index with the default vectors, for tests that do not write."""
    with temporary_location(server) as location:
        owner = Owner(server, location).create().load()
        owner.attach().close()
        with Index.open(location) as index:
            yield owner, index
