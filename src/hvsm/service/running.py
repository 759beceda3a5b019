"""Listens on an address, with one process or several."""

import gc
import logging
import multiprocessing
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection

import uvicorn
from starlette.applications import Starlette

from hvsm.errors import InputError
from hvsm.index import Index
from hvsm.query.options import check_count
from hvsm.service.app import create_app
from hvsm.service.guard import Access, is_loopback

_SECONDS_TO_FINISH = 30


def serve(
    open_index: Callable[[], Index], access: Access, host: str, port: int, workers: int = 1
) -> None:
    """Answer until interrupted. Each further worker is a process that unpickles `open_index`."""
    check_count("workers", workers)
    if access.key is None and not is_loopback(host):
        raise InputError(
            f"Other machines could reach {host!r:.80}, so callers need a key. Choose one, and set "
            "HVSM_SERVE_KEY or give --key."
        )
    name = f"[{host}]" if ":" in host else host
    access, index = replace(access, hosts=(*access.hosts, name)), open_index()
    _listener(host, port).close()  # A port that is taken should not wait for the warming.
    # This compiles whatever is needed, and the others find it in the cache.
    server = _server(create_app(index, access))
    with ExitStack() as stack:
        pipes = [stack.enter_context(_worker(open_index, access)) for _ in range(workers - 1)]
        ready = list(filter(_is_ready, pipes))
        own, *others = map(stack.enter_context, _listeners(host, port, 1 + len(ready)))
        for pipe, listener in zip(ready, others, strict=True):
            pipe.send(listener)
            listener.close()
        logging.getLogger("hvsm").info(
            "Serving %s at http://%s:%d/ (%s). Ctrl-C stops it.",
            index.store.location,
            name,
            own.getsockname()[1],
            "callers may write" if access.write else "read-only",
        )
        # uvicorn raises SIGTERM again once it has stopped, which must not skip the other workers:
        # in a container, they would be killed with this one.
        if ready:
            signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
        server.run([own])


def _listeners(host: str, port: int, count: int) -> list[socket.socket]:
    with _listener(host, port) as first:
        if count == 1 or sys.platform != "linux":
            return [first.dup() for _ in range(count)]
        port = first.getsockname()[1]
    # From one socket, the worker that wakes first takes every connection. Linux deals them out
    # among several; `first` has shown that no other program is among those.
    return [_listener(host, port, reuse_port=True) for _ in range(count)]


def _listener(host: str, port: int, *, reuse_port: bool = False) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"There is no port {port}: give --port a number up to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, reuse_port=reuse_port)
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another --host or --port."
        ) from None


def _server(app: Starlette) -> uvicorn.Server:
    gc.freeze()  # Going through all that was imported would hold requests up.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


@contextmanager
def _worker(open_index: Callable[[], Index], access: Access) -> Iterator[Connection]:
    """A further process. It stops when its pipe closes, as that does however this one ends."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(open_index, access, theirs))
    with theirs:
        process.start()
    try:
        yield ours
    finally:
        ours.close()
        process.join()


def _is_ready(pipe: Connection) -> bool:
    try:
        return bool(pipe.recv())
    except EOFError:  # It has said why it failed, and the others carry on.
        return False


def _work(open_index: Callable[[], Index], access: Access, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = _server(create_app(open_index(), access))

    def stop_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        server.should_exit = True

    try:
        parent.send(True)
        listener = parent.recv()
    except (EOFError, OSError):
        return
    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])
