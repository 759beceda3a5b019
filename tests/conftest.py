import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.servers.fixtures import ENGINES, temporary_location

pytest_plugins = ["tests.servers.fixtures"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs all the tests of an engine, and so is the only one to start it."""
    for item in items:
        parameters = getattr(getattr(item, "callspec", None), "params", {}).values()
        engines = [value for value in parameters if isinstance(value, str) and value in ENGINES]
        item.add_marker(pytest.mark.xdist_group(engines[0] if engines else item.path.parent.name))


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HVSM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=["embedded", *ENGINES])
def location(request, tmp_path, server_for):
    """A place for a new index, in each store."""
    if request.param == "embedded":
        yield str(tmp_path / "test.hvsm")
    else:
        with temporary_location(server_for(request.param)) as url:
            yield url


@pytest.fixture
def hvsm(tmp_path):
    """Runs the command line in a scratch folder, and checks its exit status."""

    def run(*arguments, stdin="", status=0, environment=None):
        done = subprocess.run(
            [sys.executable, "-m", "hvsm", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env={**os.environ, **(environment or {})},
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run
