"""The clock and the tables that the benchmarks share.

Nothing here touches the garbage collector: its pauses are part of what a user waits for.
"""

import multiprocessing
import re
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def timed(job, *arguments, **options):
    """The job's result, and the seconds that it took."""
    start = time.perf_counter()
    result = job(*arguments, **options)
    return result, time.perf_counter() - start


def seconds(job, *arguments, **options) -> float:
    return timed(job, *arguments, **options)[1]


def rate(job, rounds: Sequence[Sequence]) -> float:
    """Items a second over all rounds together, with every result kept until the end."""
    _, total = timed(list, map(job, rounds))
    return sum(map(len, rounds)) / total


def peak_megabytes() -> float:
    """This process's own peak, on Linux. `getrusage` would count its parent's too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def alone(job, *arguments):
    """Run a job in a new process, which holds no other system's imports and garbage."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---", *["--:"] * (len(heading) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
