"""What options and small writes cost, as the index grows."""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks import synthetic
from benchmarks.corpora import parser
from benchmarks.timing import seconds
from benchmarks.workloads import SYNTHETIC, Workload, workload
from hvsm import Document, Index

CHANGED, WRITES = 100, 9


def milliseconds(work: Workload, data: Path, folder: Path) -> dict[str, float]:
    index = Index.create(folder)
    index.add(
        Document(id=row["id"], text=row["text"], labels=row["label"], metadata={"year": n % 50})
        for n, row in enumerate(work.rows())
    )
    short, whole = work.short[1][:200], work.whole[1][:100]
    queries = {
        "`search`": (short, index.search),
        "with snippets": (short, lambda text: [hit.snippet for hit in index.search(text)]),
        "with `where`": (short, lambda text: index.search(text, where="year>=40")),
        "with a new `where`": (range(50), lambda n: index.search(short[n], where=f"year={n}")),
        "with `alpha`": (short, lambda text: index.search(text, alpha="paper")),
        "with `explain`": (short, lambda text: index.search(text, explain=True)),
        "`similar`": (whole, index.similar),
        "by city-block": (whole, lambda text: index.similar(text, measure="cityblock")),
        "`classify`": (whole, index.classify),
    }
    figures = {}
    for name, (inputs, ask) in queries.items():
        ask(inputs[0])
        figures[name] = 1000 * seconds(list, map(ask, inputs)) / len(inputs)
    # The mean counts the recounts and merges that some of the writes set off.
    new = [
        Document(id=f"new{n}", text=document.text, labels=document.labels)
        for n, document in enumerate(synthetic.documents(CHANGED * WRITES, data, seed=2))
    ]
    old = [f"s{n}" for n in range(0, work.size, work.size // (CHANGED * WRITES))]
    for name, write, items in (("Add", index.add, new), ("Delete", index.delete, old[: len(new)])):
        times = [1000 * seconds(write, items[first::WRITES]) for first in range(WRITES)]
        figures[f"{name} {CHANGED}, median"] = median(times)
        figures[f"{name} {CHANGED}, mean"] = sum(times) / WRITES
    return figures


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", choices=SYNTHETIC, default=list(SYNTHETIC))
    options = arguments.parse_args()
    columns = []
    for name in options.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            work = workload(name, options.data, options.cache)
            columns.append(milliseconds(work, options.data, Path(scratch)))
    print(f"| Milliseconds a call | {' | '.join(options.corpora)} |\n|---|{'--:|' * len(columns)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(f'{column[row]:.2f}' for column in columns)} |")


if __name__ == "__main__":
    main()
