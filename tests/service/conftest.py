import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn

from hvsm.service import create_app
from tests.samples import build


@pytest.fixture(scope="package")
def articles(tmp_path_factory):
    with build(tmp_path_factory.mktemp("service") / "articles.hvsm") as index:
        yield index


@pytest.fixture(scope="package")
def serving():
    """Serves an index from a thread, and gives the URL."""

    @contextmanager
    def start(index, access=None):
        server = uvicorn.Server(uvicorn.Config(create_app(index, access), log_config=None))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    return start
