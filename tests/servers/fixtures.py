"""Pytest fixtures. Load them with `pytest_plugins = ["tests.servers.fixtures"]`.

PYTEST_DONT_REWRITE lets a test module import from here before pytest loads the plugin.
"""

import functools
import os
import uuid
from contextlib import ExitStack, contextmanager

import pytest

from tests.servers.engines import available_engines, start
from tests.servers.proxy import Proxy
from tests.servers.server import VARIABLES, Server

ENGINES = ["external"] if os.environ.get("HVSM_TEST_URL") else available_engines()

# Read on import, before any test can change the variables.
_ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="session")
def server_for():
    """A function from one of ENGINES to its server, which starts on first use."""
    with ExitStack() as stack:

        @functools.cache
        def started(engine):
            if engine == "external":
                return Server.from_environment(_ENVIRONMENT)
            return stack.enter_context(start(engine))

        yield started


@pytest.fixture(scope="session", params=ENGINES)
def server(request, server_for):
    return server_for(request.param)


@contextmanager
def temporary_location(server):
    """Give `URL/unique-name` and the variables to reach it; then delete what bears that name."""
    name = f"hvsm-test-{uuid.uuid4().hex[:12]}"
    with pytest.MonkeyPatch.context() as patch:
        for variable in VARIABLES.values():
            patch.delenv(variable, raising=False)
        for variable, value in server.environment.items():
            patch.setenv(variable, value)
        try:
            yield f"{server.url}/{name}"
        finally:
            # Elasticsearch refuses to delete by wildcard.
            for index in server.request("GET", f"/*{name}*/_alias?expand_wildcards=all"):
                server.request("DELETE", f"/{index}")


@pytest.fixture
def server_location(server):
    with temporary_location(server) as location:
        yield location


@pytest.fixture
def proxy(server):
    with Proxy(server) as proxy:
        yield proxy
