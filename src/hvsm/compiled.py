"""Numba kernels that cost nothing until one is called, and the threads that run them."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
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


def summing_kernel(function: Function) -> Function:
    """A kernel that may add floats in any order, which lets it use vector instructions."""
    function.__dict__["fastmath"] = {"reassoc", "contract"}
    return kernel(function)


def lean_kernel(function: Function) -> Function:
    """A summing kernel that neither makes an array nor gets one from another kernel.

    It counts no references, so it compiles sooner and is cheap to call.
    """
    function.__dict__["_nrt"] = False
    return summing_kernel(function)


def array_at(address: Any, shape: Any, dtype: Any) -> Any:
    """For kernels: a view of the array at a `ctypes.data` address. The caller keeps it alive.

    A table of addresses hands a kernel any number of arrays at the cost of one.
    """
    raise TypeError("Only a kernel can call array_at.")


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
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= {"_nrt": True, "fastmath": False}  # Or a kernel would take its first caller's.
    dispatcher = _numba().njit(**options | function.__dict__)(function)
    try:
        dispatcher.enable_caching()
        _load_without_compiler(dispatcher._cache)
    except RuntimeError:
        logging.getLogger("hvsm").info("No cache folder is writable; set NUMBA_CACHE_DIR to one.")
    return dispatcher


def _load_without_compiler(stored: Any) -> None:
    """Before it loads a kernel, Numba imports all that it can compile, which takes 0.3 s.

    A loaded kernel needs only the runtime, and compiling imports the rest by itself.
    """
    from numba.core.runtime import rtsys

    def load(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with stored._guard_against_spurious_io_errors():
            return stored._load_overload(signature, context)

    # These are private, so a Numba without them keeps its own way.
    if hasattr(stored, "_load_overload") and hasattr(stored, "_guard_against_spurious_io_errors"):
        stored.load_overload = load


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, started: Any) -> None:
            if not self.announced and started.data["dispatcher"].__module__.startswith("hvsm"):
                self.announced = True
                logging.getLogger("hvsm").info(
                    "Compiling this step for this machine; that happens once."
                )

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())

    def as_pointer(context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

        return numba.types.voidptr(numba.types.int64), generate

    def view(address: Any, shape: Any, dtype: Any) -> Any:
        return numba.carray(pointer(address), shape, dtype)

    def choose(address: Any, shape: Any, dtype: Any) -> Any:
        return view

    pointer = numba.extending.intrinsic(as_pointer)
    numba.extending.overload(array_at)(choose)
    return numba


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, since a new thread often starts on its parent's core. A forked child gets its own."""
    return ThreadPoolExecutor(threads, "hvsm")


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` in order, reading only a few items ahead. The calling thread is one of the workers."""
    items, cores = iter(items), core_count()
    first = list(islice(items, 2))
    if len(first) < 2 or cores == 1:
        yield from map(work, chain(first, items))
        return
    pool = _pool(cores - 1, os.getpid())
    ahead: deque[tuple[Item, Future[Result]]] = deque()

    def next_result() -> Result:
        for place in range(len(ahead)):
            item, future = ahead[place]
            if ahead[0][1].done():
                break
            if future.cancel():
                own: Future[Result] = Future()
                own.set_result(work(item))
                ahead[place] = item, own
        result = ahead[0][1].result()
        ahead.popleft()
        return result

    try:
        for item in chain(first, items):
            ahead.append((item, pool.submit(work, item)))
            if len(ahead) > 2 * cores:
                yield next_result()
        while ahead:
            yield next_result()
    finally:
        wait([future for _, future in ahead if not future.cancel()])
