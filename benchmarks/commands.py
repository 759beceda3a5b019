"""Whole processes, start to exit: the hvsm command beside scripts that use bm25s."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.corpora import parser
from benchmarks.timing import seconds
from benchmarks.workloads import CORPORA, workload

QUERY = "measurement of the magnetic field in space"
IMPORTS = "import sys, bm25s, Stemmer; stemmer = Stemmer.Stemmer('english')\n"
BM25S_INDEX = """import orjson
texts = [orjson.loads(line)['text'] for line in open(sys.argv[1], 'rb')]
model = bm25s.BM25(csc_backend='scipy', auto_compile=False)
model.index(bm25s.tokenize(texts, stemmer=stemmer, show_progress=False), show_progress=False)
model.save('bm25s')"""
BM25S_SEARCH = """model = bm25s.BM25.load('bm25s', mmap=True, backend=sys.argv[1])
print(model.retrieve(bm25s.tokenize(sys.argv[2], stemmer=stemmer), k=10))"""


def python(*arguments, **environment) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(
        subprocess.run, command, check=True, capture_output=True, env=os.environ | environment
    )


def hvsm(*arguments, **environment) -> float:
    return python("-m", "hvsm", *arguments, **environment)


def typical(run, *arguments) -> float:
    return median(run(*arguments) for _ in range(3))


def index_anew(source: Path, **environment) -> float:
    shutil.rmtree("index.hvsm", ignore_errors=True)
    return hvsm("index", source, **environment)


def first_run(source: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        first, later = (
            (
                index_anew(source, NUMBA_CACHE_DIR=cache),
                hvsm("search", QUERY, NUMBA_CACHE_DIR=cache),
            )
            for _ in range(2)
        )
    print(
        f"Compiling: {first[0] - later[0]:.1f} s for index, {first[1] - later[1]:.1f} s for search"
    )
    print(f"--help: {typical(hvsm, '--help'):.2f} s; info: {typical(hvsm, 'info'):.2f} s\n")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    options = arguments.parse_args()
    works = [workload(name, options.data, options.cache.resolve()) for name in options.corpora]
    example = Path("examples/articles.jsonl").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        index_anew(example)
        first_run(example)
        print("| Seconds | `index` | bm25s | `search` | bm25s, Numba | bm25s, NumPy |")
        print("|---|--:|--:|--:|--:|--:|")
        for work in works:
            times = [
                index_anew(work.source),
                python("-c", IMPORTS + BM25S_INDEX, work.source),
                typical(hvsm, "search", QUERY),
                python("-c", IMPORTS + BM25S_SEARCH, "numba", QUERY),
                typical(python, "-c", IMPORTS + BM25S_SEARCH, "numpy", QUERY),
            ]
            print(f"| {work.name} | {' | '.join(f'{time:.2f}' for time in times)} |", flush=True)


if __name__ == "__main__":
    main()
