import subprocess
import sys

import pytest

from hvsm.stores.server import client, lock
from tests.samples import build
from tests.servers.fixtures import temporary_location


@pytest.fixture
def impatient(monkeypatch):
    """As many attempts as ever, with no pause; and a dead writer's lock is soon taken over."""
    monkeypatch.setattr(client, "PAUSES", [0] * len(client.PAUSES))
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1.0)


@pytest.fixture(scope="module")
def articles(server):
    """The example corpus on three shards and without vectors, for tests that do not write."""
    with temporary_location(server) as location:
        build(location, shards=3, vectors="none").close()
        yield location


@pytest.fixture
def scripts(server):
    if not server.has_painless:
        pytest.skip("this build of the engine has no Painless")


@pytest.fixture
def indexes(server):
    """A function from a location to the names of the indexes that start with its name."""
    return lambda location: sorted(server.request("GET", f"/{location.rpartition('/')[2]}*/_alias"))


@pytest.fixture
def killed(proxy):
    """Runs a command through the proxy, and kills it once the server has answered a request."""

    def run(location, *arguments, at, skip=0):
        command = [sys.executable, "-m", "hvsm", *arguments, "-i", proxy.location(location)]
        with subprocess.Popen(command) as process:
            proxy.on("POST", at, skip=skip, after=lambda _: (process.kill(), process.wait()))
        assert process.returncode < 0

    return run
