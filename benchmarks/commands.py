"""Whole processes, start to exit: the hvsm command beside scripts that use bm25s."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.corpora import parser
from benchmarks.systems import STOP_WORDS
from benchmarks.timing import seconds, table
from benchmarks.workloads import CORPORA, SYNTHETIC, Workload, workload

QUERY = "measurement of the magnetic field in space"
EXAMPLE = Path("examples/articles.jsonl").resolve()
# Between them, these reach every kernel of an embedded index.
COMMANDS = (
    ("index", EXAMPLE),
    ("search", QUERY),
    ("search", '"magnetic field" -space measur*', "--explain", "--where", "label!=farming"),
    ("similar", QUERY),
    ("classify", QUERY),
    ("keywords", QUERY),
    ("duplicates",),
    ("topics",),
    ("audit",),
    ("fit",),
    ("classify", QUERY),
    ("evaluate",),
    ("delete", "farming-1"),
    ("rebuild",),
)

# bm25s starts fastest where Numba is not installed, which the first statement pretends.
_BM25S = f"""import sys; sys.modules['numba'] = None
import bm25s, Stemmer
options = dict(stemmer=Stemmer.Stemmer('english'), stopwords={STOP_WORDS}, show_progress=False)
"""
BM25S_INDEX = f"""{_BM25S}import orjson
rows = [orjson.loads(line) for line in open(sys.argv[1], 'rb')]
model = bm25s.BM25(csc_backend='scipy', auto_compile=False)
model.index(bm25s.tokenize([row['text'] for row in rows], **options), show_progress=False)
model.save('bm25s', corpus=rows)"""
BM25S_SEARCH = f"""{_BM25S}model = bm25s.BM25.load('bm25s', mmap=True, load_corpus=True)
for row in model.retrieve(bm25s.tokenize(sys.argv[1], **options), k=10).documents[0]:
    print(row['id'], row['text'][:200])"""


def python(*arguments, **environment) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(
        subprocess.run, command, check=True, capture_output=True, env=os.environ | environment
    )


def hvsm(*arguments, **environment) -> float:
    return python("-m", "hvsm", *arguments, **environment)


def typical(run, *arguments) -> float:
    run(*arguments)
    return mean(run(*arguments) for _ in range(5))


def every_command(**environment) -> list[float]:
    shutil.rmtree("index.hvsm", ignore_errors=True)
    return [hvsm(*command, **environment) for command in COMMANDS]


def compiling() -> str:
    """What each command takes longer after an install than from then on."""
    with tempfile.TemporaryDirectory() as cache:
        first, later = every_command(NUMBA_CACHE_DIR=cache), every_command(NUMBA_CACHE_DIR=cache)
    names = [*(f"`{command[0]}`" for command in COMMANDS), "In all"]
    rows = zip(names, [*first, sum(first)], [*later, sum(later)], strict=True)
    cells = ([name, f"{cold - warm:.1f}", f"{warm:.2f}"] for name, cold, warm in rows)
    return table(["Seconds", "Compiling, once", "Running"], cells)


def beside_bm25s(work: Workload) -> list[str]:
    shutil.rmtree("index.hvsm", ignore_errors=True)
    times = [
        hvsm("index", work.source),
        python("-c", BM25S_INDEX, work.source),
        typical(hvsm, "search", QUERY),
        typical(python, "-c", BM25S_SEARCH, QUERY),
    ]
    return [work.name, *(f"{time:.2f}" for time in times)]


def main() -> None:
    arguments, parts = parser(__doc__), ["processes", "compiling"]
    usual = ["20news", "npl", "scifact", *SYNTHETIC]
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=usual)
    arguments.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = arguments.parse_args()
    data, cache = options.data.resolve(), options.cache.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if "processes" in options.only:
            hvsm("index", EXAMPLE)  # This compiles, if that is still to be done.
            rows = [beside_bm25s(workload(name, data, cache)) for name in options.corpora]
            print(table(["Seconds", "`index`", "bm25s", "`search`", "bm25s"], rows))
            print(f"`--help`: {typical(hvsm, '--help'):.2f} s\n")
        if "compiling" in options.only:
            print(compiling())


if __name__ == "__main__":
    main()
