"""What each kind of vectors costs, and what corpus vectors gain as an index grows."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds
from hvsm import Index
from hvsm.corpus import read_qrels
from hvsm.learning.metrics import ndcg

COLLECTIONS = ("cranfield", "npl", "cacm", "scifact")
ROUNDS = 3
FIRST_ADD = 20


def build(folder, vectors, *adds):
    with Index.create(folder, vectors=vectors, language="en") as index:
        for documents in adds:
            index.add(documents)


def mean_ndcg(index, queries, qrels) -> float:
    judged = [query for query in queries if query.id in qrels]
    scores = []
    for query, hits in zip(judged, index.search_batch(texts(judged)), strict=True):
        grades = qrels[query.id]
        gains = np.array([grades.get(hit.id, 0) for hit in hits])
        scores.append(ndcg(gains, np.array(list(grades.values())), 10))
    return float(np.mean(scores))


def quality(options):
    """Each index starts with a small add, from which corpus vectors could learn next to nothing."""
    print("| Vectors |", " | ".join(COLLECTIONS), "| Mean |\n|---|" + "--:|" * 5)
    for vectors in options.vectors:
        scores = []
        for name in COLLECTIONS:
            documents, queries = (load(options.data, name, part) for part in ("corpus", "queries"))
            with TemporaryDirectory() as folder:
                build(folder, vectors, documents[:FIRST_ADD], documents[FIRST_ADD:])
                with Index.open(folder) as index:
                    qrels = read_qrels(options.data / name / "qrels.txt")
                    scores.append(mean_ndcg(index, queries, qrels))
        print(f"| {vectors} |", *(f"{score:.3f} |" for score in (*scores, np.mean(scores))))


def cost(options):
    """On cranfield: the median of three builds, and single searches."""
    documents, queries = (load(options.data, "cranfield", part) for part in ("corpus", "queries"))
    print("| Vectors | Documents a second | ms a search | MB |\n|---|--:|--:|--:|")
    for vectors in options.vectors:
        found = defaultdict(list)
        for _ in range(1 if vectors.startswith("hf:") else ROUNDS):
            with TemporaryDirectory() as folder:
                build(f"{folder}/warm", vectors, documents[:FIRST_ADD])
                location = Path(folder, "index")
                found["rate"].append(len(documents) / seconds(build, location, vectors, documents))
                found["size"].append(sum(file.stat().st_size for file in location.iterdir()) / 1e6)
                with Index.open(location) as index:
                    index.search(queries[0].text)
                    total = sum(seconds(index.search, text) for text in texts(queries))
                    found["time"].append(1000 * total / len(queries))
        rate, time, size = (np.median(found[name]) for name in ("rate", "time", "size"))
        print(f"| {vectors} | {rate:,.0f} | {time:.2f} | {size:.1f} |", flush=True)


def main():
    jobs = {job.__name__: job for job in (quality, cost)}
    arguments = parser(__doc__)
    arguments.add_argument("job", choices=jobs)
    arguments.add_argument("--vectors", nargs="+", default=["none", "builtin", "corpus"])
    options = arguments.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
