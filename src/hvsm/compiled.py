"""Numba kernels that cost nothing until one is called, and the threads that run them."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, wraps
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_binding = threading.Lock()
_changed: dict[str, int] = {}


def kernel(function: Function) -> Function:
    """Compile a module-level function on first use. It releases the GIL and is cached on disk."""
    dispatcher = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal dispatcher
        if dispatcher is None:
            with _binding:
                _bind(function.__globals__)
                dispatcher = _dispatcher(function)
        return dispatcher(*arguments)

    call.__dict__["uncompiled"] = function
    # Numba's cache is kept by name, and would miss a change to a kernel that this one calls.
    function.__qualname__ += f"_{_last_change(function):x}"
    return cast(Function, call)


def _last_change(function: Callable[..., Any]) -> int:
    """When the function's module, or one whose kernels it imports, was last written."""
    if function.__module__ not in _changed:
        used = [getattr(v, "__module__", "") for v in function.__globals__.values() if callable(v)]
        own = Path(function.__code__.co_filename).stat().st_mtime_ns
        _changed[function.__module__] = max([own, *(_changed.get(name, 0) for name in used)])
    return _changed[function.__module__]


def _bind(namespace: dict[str, Any]) -> None:
    """Put dispatchers in place of a module's kernels, so that kernels can call one another."""
    for name, value in list(namespace.items()):
        if callable(value) and (function := getattr(value, "uncompiled", None)):
            namespace[name] = _dispatcher(function)
            if function.__globals__ is not namespace:
                _bind(function.__globals__)


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    dispatcher = _numba().njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        logging.getLogger("hvsm").info("No cache folder is writable; set NUMBA_CACHE_DIR to one.")
    return dispatcher


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, started: Any) -> None:
            if not self.announced and started.data["dispatcher"].__module__.startswith("hvsm"):
                self.announced = True
                logging.getLogger("hvsm").info("Compiling for this machine; this happens once.")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
    return numba


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on a thread per core, in order, reading only a few items ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    workers = core_count()
    if len(first) < 2 or workers == 1:
        yield from map(work, chain(first, items))
        return
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            running.append(pool.submit(work, item))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
