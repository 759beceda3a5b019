"""The clock that the benchmarks share."""

import gc
import time


def seconds(job, *arguments, **options) -> float:
    gc.collect()
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start
