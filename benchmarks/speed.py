"""hvsm beside its peers, warm, from raw text to results: medians, ratios and peak memory.

Each system runs alone, in a process of its own, on the same cores.
"""

import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.corpora import parser
from benchmarks.systems import SYSTEMS
from benchmarks.timing import seconds
from benchmarks.workloads import CORPORA, ROUNDS, Workload, workload

# Each job's verb, the queries that it takes, and its heading.
JOBS = {
    "search": ("short", "Short queries in a batch, per second"),
    "search_one": ("short", "Short queries one at a time, per second"),
    "neighbors": ("whole", "30 neighbours of whole documents, per second"),
    "classify": ("whole", "Classify, documents per second"),
}
RATES = {"index": "Index to disk, documents per second"} | {v: h for v, (_, h) in JOBS.items()}
SIZES = {"memory": "Peak memory of indexing, MB", "disk": "Size on disk, MB"}


def measure(name: str, work: Workload, verbs: list[str]) -> dict[str, float]:
    os.dup2(2, 1)  # PISA logs to stdout.
    system, figures = SYSTEMS[name](), {}
    verbs = [verb for verb in verbs if hasattr(system, verb)]
    with tempfile.TemporaryDirectory() as scratch:
        if hasattr(system, "index"):
            figures = _indexing(system, work, Path(scratch, "index"))
        elif verbs:
            system.prepare(work.rows())
        for verb in verbs:
            if verb == "classify" and work.name == "npl":
                continue  # It has no labels.
            job = getattr(system, verb)
            job = partial(_one_at_a_time, job) if verb == "search_one" else job
            rates = [len(own) / seconds(job, own) for own in getattr(work, JOBS[verb][0])]
            figures[verb] = median(rates[1:])
    return figures


def _one_at_a_time(job, texts):
    for text in texts:
        job(text)


def _indexing(system, work: Workload, folder: Path) -> dict[str, float]:
    system.index(islice(work.rows(), 1000), folder)
    times = []
    while len(times) < ROUNDS and sum(times) < 15:
        shutil.rmtree(folder)
        times.append(seconds(system.index, work.rows(), folder))
        if len(times) == 1:
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    disk = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    return {"index": work.size / median(times), "memory": memory, "disk": disk}


def table(heading: str, key: str, results: dict) -> str:
    rows = {c: {s: f[key] for s, f in own.items() if key in f} for c, own in results.items()}
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    lines = [[heading, *names, "hvsm / best peer"], ["---", *["--:"] * (len(names) + 1)]]
    for corpus, row in rows.items():
        peers = [figure for name, figure in row.items() if name != "hvsm"]
        best = (max if key in RATES else min)(peers, default=None)
        ratio = f"{row['hvsm'] / best:.2f}" if best and "hvsm" in row else ""
        lines += [[corpus, *(f"{row[name]:,.0f}" for name in names), ratio]] if row else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n" if names else ""


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    arguments.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    arguments.add_argument("--jobs", nargs="*", choices=JOBS, default=list(JOBS))
    arguments.add_argument("--chart", type=Path, help="draw the ratios in this SVG file")
    options = arguments.parse_args()
    results: dict[str, dict[str, dict[str, float]]] = {}
    for corpus in options.corpora:
        work = workload(corpus, options.data, options.cache)
        for name in options.systems:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                figures = process.submit(measure, name, work, options.jobs).result()
            results.setdefault(corpus, {})[name] = figures
            print(corpus, name, figures, file=sys.stderr)
    for key, heading in (RATES | SIZES).items():
        print(table(heading, key, results))
    if options.chart:
        from benchmarks.chart import draw

        draw(results, RATES, options.chart)


if __name__ == "__main__":
    main()
