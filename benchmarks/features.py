"""What options and small writes cost, as the index grows."""

import re
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import synthetic
from benchmarks.corpora import parser
from benchmarks.timing import seconds, table
from benchmarks.workloads import SYNTHETIC, Workload, workload
from hvsm import Document, Index

CHANGED, WRITES = 100, 9


def milliseconds(work: Workload, data: Path, folder: Path) -> dict[str, float]:
    index = Index.create(folder)
    index.add(
        Document(id=row["id"], text=row["text"], labels=row["label"], metadata={"year": n % 50})
        for n, row in enumerate(work.rows())
    )
    short, whole = work.short[:200], work.whole[:100]
    words = [re.findall(r"[a-z]{5,}", text.lower()) for text in work.short]
    pairs = [own[:2] for own in words if len(own) > 1][:200]

    def shown(text: str) -> list:
        return [(hit.snippet, hit.highlights) for hit in index.search(text)]

    queries = {
        "`search`": (short, index.search),
        "with snippets and highlights": (short, shown),
        "with `where`": (short, lambda text: index.search(text, where="year>=40")),
        "with a new `where`": (range(50), lambda n: index.search(short[n], where=f"year={n}")),
        "with `alpha`": (short, lambda text: index.search(text, alpha="paper")),
        "with `explain`": (short, lambda text: index.search(text, explain=True)),
        "with `expand`": (short, lambda text: index.search(text, expand=True)),
        "for a phrase": (pairs, lambda pair: index.search('"{} {}"'.format(*pair))),
        "for a prefix": (pairs, lambda pair: index.search(f"{pair[0][:4]}*")),
        "with a typo": (pairs, lambda pair: index.search(f"{pair[0]} {pair[1][:-1]}q")),
        "`similar`": (whole, index.similar),
        "by city-block": (whole, lambda text: index.similar(text, measure="cityblock")),
        "`classify`": (whole, index.classify),
    }
    figures = {}
    for name, (inputs, ask) in queries.items():
        list(map(ask, inputs[::2]))  # A rare path, such as a typo's, must be warm too.
        figures[name] = 1000 * seconds(list, map(ask, inputs[1::2])) / len(inputs[1::2])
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
    rows = ([row, *(f"{column[row]:.2f}" for column in columns)] for row in columns[0])
    print(table(["Milliseconds a call", *options.corpora], rows))


if __name__ == "__main__":
    main()
