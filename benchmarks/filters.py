"""What filters cost in the embedded store, in time for a search and in memory for indexing.

python -m benchmarks.filters [--index FOLDER]

An index given by --index is built if it is missing, and kept.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import alone, peak_megabytes, rate, seconds, table
from hvsm import Document, Index

DOCUMENTS, TENANTS, SEARCHES = 300_000, 50, 2_000
WIDE_DOCUMENTS, WIDE_FIELDS = 2_000, 1_000


def texts(count: int, words: int, seed: int) -> list[str]:
    numbers = np.random.default_rng(seed).integers(20_000, size=(count, words)).tolist()
    return [" ".join(f"w{number}" for number in row) for row in numbers]


def searching(location: Path) -> list[list[str]]:
    if not location.exists():
        Index.create(location, vectors="none").add(
            Document(id=str(n), text=text, metadata={"tenant": f"t{n % TENANTS}", "time": n})
            for n, text in enumerate(texts(DOCUMENTS, 10, 0))
        )
    index, queries, rows = Index.open(location), list(enumerate(texts(SEARCHES, 3, 1))), []
    for name, where_of in {
        "None": lambda n: None,
        "One `tenant=`": lambda n: "tenant=t0",
        f"{TENANTS} of them in turn": lambda n: f"tenant=t{n % TENANTS}",
        "The same, as mappings": lambda n: {"tenant": f"t{n % TENANTS}"},
        "A new range each time": lambda n: f"time>={n * 100 + 10_000}",
    }.items():

        def search(part, where_of=where_of):
            return [[hit.id for hit in index.search(q, where=where_of(n))] for n, q in part]

        search(queries[:TENANTS])
        rows.append([name, f"{1000 / rate(search, [queries[TENANTS:]]):.3f}"])
    return rows


def indexing(location: Path, fields: int) -> list[str]:
    random, names = np.random.default_rng(0), [f"f{number}" for number in range(fields)]
    index = Index.create(location, vectors="none")
    index.add([Document(text="Load the kernels.")])
    took = seconds(
        index.add,
        (
            Document(text=t, metadata=dict(zip(names, random.random(fields).tolist(), strict=True)))
            for t in texts(WIDE_DOCUMENTS, 10, 0)
        ),
    )
    return [f"{fields:,}", f"{took:.1f}", f"{peak_megabytes():.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = searching(arguments.index or Path(scratch) / "tenants")
        print(table([f"Filter over {DOCUMENTS:,} documents", "ms a search"], rows))
        rows = [alone(indexing, Path(scratch) / str(n), n) for n in (0, WIDE_FIELDS)]
        print(
            table([f"Numeric fields of {WIDE_DOCUMENTS:,} documents", "Seconds", "Peak MB"], rows)
        )


if __name__ == "__main__":
    main()
