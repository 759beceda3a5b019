"""Listens on an address, with one process or several."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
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
    index = open_index()
    with _bound(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        access = replace(access, hosts=(*access.hosts, name))
        # This compiles whatever is needed, and the others find it in the cache.
        app = create_app(index, access)
        context = multiprocessing.get_context("spawn")
        pipes = [context.Pipe() for _ in range(workers - 1)]
        others = [
            context.Process(target=_work, args=(open_index, access, listener, theirs))
            for _, theirs in pipes
        ]
        try:
            for other, (_, theirs) in zip(others, pipes, strict=True):
                other.start()
                theirs.close()
            for ours, _ in pipes:
                with suppress(EOFError):  # One that failed has said why, and the rest carry on.
                    ours.recv()
            listener.listen(socket.SOMAXCONN)
            for ours, _ in pipes:
                with suppress(OSError):
                    ours.send("listening")
            logging.getLogger("hvsm").info(
                "Serving %s at http://%s:%d/ (%s). Ctrl-C stops it.",
                index.store.location,
                name,
                listener.getsockname()[1],
                "callers may write" if access.write else "read-only",
            )
            _server(app).run([listener])
        finally:
            for ours, _ in pipes:
                ours.close()


def _bound(host: str, port: int) -> socket.socket:
    """A socket that has its address, but refuses callers until it is told to listen."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # On Windows, this option would let two services share a port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except (OSError, OverflowError, TypeError) as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {host!r:.80}, port {port}: {error}. Choose another --host or --port."
        ) from None
    return listener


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


def _work(
    open_index: Callable[[], Index], access: Access, listener: socket.socket, parent: Connection
) -> None:
    """A further worker. It stops when its pipe closes, as it does however the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = _server(create_app(open_index(), access))

    def stop_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        server.should_exit = True

    try:
        parent.send("ready")
        parent.recv()
    except (EOFError, OSError):
        return
    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])
