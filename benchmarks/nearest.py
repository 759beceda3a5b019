"""Search by MiniLM's vectors among a million documents: time and recall against an exact scan.

Encoding a million texts takes too long, so a document is two banking77 requests drawn at random,
and its vector is the sum of theirs. The queries are requests of the test split.
"""

import numpy as np

from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds
from hvsm import Document, Index
from hvsm.stores.embedded import views
from hvsm.vectors import neural

QUERIES = 100
SEPARATOR = " | "


def summing_encoder(requests):
    model = neural.load("Xenova/all-MiniLM-L6-v2", None)
    table, rows = model.embed(requests, False)[0], {t.strip(): n for n, t in enumerate(requests)}

    def encode(documents):
        halves = (text.partition(SEPARATOR) for text in documents)
        pairs = np.array(
            [(rows.get(a.strip(), 0), rows.get(b.strip() or a, 0)) for a, _, b in halves]
        )
        return table[pairs[:, 0]] + table[pairs[:, 1]]

    return encode


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--documents", type=int, default=1_000_000)
    options = arguments.parse_args()
    requests = texts(load(options.data, "banking77", "train"))
    queries = texts(load(options.data, "banking77", "test"))[::30][:QUERIES]
    encode = summing_encoder(requests + queries)
    location = options.cache / f"nearest-{options.documents}"
    if not location.exists():
        pairs = np.random.default_rng(0).integers(len(requests), size=(options.documents, 2))
        joined = (requests[a] + SEPARATOR + requests[b] for a, b in pairs.tolist())
        with Index.create(location, vectors=encode) as index:
            index.add(Document(id=str(n), text=text) for n, text in enumerate(joined))

    exact = {}
    print("| Method | α | ms a query | Recall of the top 10 |\n|---|---|--:|--:|")
    for method, limit in (("Exact scan", np.inf), ("Sign bits", views.SKETCHED_FROM)):
        views.SKETCHED_FROM = limit
        with Index.open(location, vectors=encode) as index:
            for name, alpha in (("default", None), ("meaning alone", {"meaning": 1})):
                found = [index.search(query, alpha=alpha) for query in queries]
                time = sum(seconds(index.search, query, alpha=alpha) for query in queries)
                best = exact.setdefault(name, [{hit.id for hit in hits} for hits in found])
                kept = [
                    hit.id in ids for hits, ids in zip(found, best, strict=True) for hit in hits
                ]
                recall = sum(kept) / sum(map(len, best))
                print(f"| {method} | {name} | {1000 * time / len(queries):.1f} | {recall:.1%} |")


if __name__ == "__main__":
    main()
