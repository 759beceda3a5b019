"""duplicates, topics and audit: how right and how fast they are, beside their peers.

hvsm starts from an index and the peers from a list of texts. Each is warm, in its own process.
"""

import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.corpora import load, parser
from benchmarks.timing import alone, peak_megabytes, table, timed
from benchmarks.workloads import SYNTHETIC, workload
from hvsm import Document, Index

THRESHOLD, PERMUTATIONS, TOPICS, WRONG_SHARE = 0.8, 128, 20, 0.02


def built(documents, folder: Path) -> Path:
    with Index.create(folder) as index:
        index.add(documents)
    return folder


def warm(job, source, rounds: int):
    """The results of the rounds, and their mean time."""
    job(source, 0)
    results, total = timed(list, (job(source, seed) for seed in range(rounds)))
    return results, total / rounds


def shingles(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return set(map(" ".join, zip(words, words[1:], words[2:], strict=False))) or {" ".join(words)}


def true_pairs(rows: dict[str, str]) -> set[tuple[str, str]]:
    from sklearn.feature_extraction.text import CountVectorizer

    ids, sets = list(rows), CountVectorizer(analyzer=shingles).fit_transform(rows.values())
    sizes, shared = np.diff(sets.indptr), (sets @ sets.T).tocoo()
    near = shared.data / (sizes[shared.row] + sizes[shared.col] - shared.data) >= THRESHOLD
    pairs = zip(shared.row[near], shared.col[near], strict=True)
    return {(ids[a], ids[b]) for a, b in pairs if ids[a] < ids[b]}


def hvsm_pairs(folder: Path, seed: int):
    with Index.open(folder) as index:
        return {pair for group in index.duplicates() for pair in combinations(group.ids, 2)}


def datasketch_pairs(rows: dict[str, str], seed: int):
    from datasketch import MinHash, MinHashLSH

    sets = ([shingle.encode() for shingle in shingles(text)] for text in rows.values())
    hashes = MinHash.bulk(sets, num_perm=PERMUTATIONS)
    return _minhash_pairs(list(rows), hashes, MinHashLSH(num_perm=PERMUTATIONS, params=(16, 8)))


def rensa_pairs(rows: dict[str, str], seed: int):
    from rensa import RMinHash, RMinHashLSH

    sets = [list(shingles(text)) for text in rows.values()]
    hashes = RMinHash.from_token_sets(sets, PERMUTATIONS, 42)
    return _minhash_pairs(list(rows), hashes, RMinHashLSH(THRESHOLD, PERMUTATIONS, 16))


def _minhash_pairs(ids: list[str], hashes, bands):
    pairs = set()
    for row, own in enumerate(hashes):
        near = (other for other in bands.query(own) if own.jaccard(hashes[other]) >= THRESHOLD)
        pairs.update(tuple(sorted((ids[row], ids[other]))) for other in near)
        bands.insert(row, own)
    return pairs


def duplicates(options, scratch: Path) -> str:
    documents = load(options.data, "reuters", "train") + load(options.data, "reuters", "test")
    rows = {document.id: document.text for document in documents}
    truth, lines = true_pairs(rows), []
    for name, job, source in (
        ("hvsm", hvsm_pairs, built(documents, scratch)),
        ("datasketch", datasketch_pairs, rows),
        ("rensa", rensa_pairs, rows),
    ):
        (pairs, *_), time = alone(warm, job, source, 2)
        cells = [name]
        for found, right in ((set().union(*pairs), set().union(*truth)), (pairs, truth)):
            cells += [f"{len(found & right) / len(whole):.3f}" for whole in (found, right)]
        lines.append([*cells, f"{time:.2f}"])
    heading = ["Documents: precision", "recall", "Pairs: precision", "recall", "Seconds"]
    return table(["Reuters", *heading], lines)


def _measured_duplicates(folder: Path) -> list[str]:
    with Index.open(folder) as index:
        groups, time = timed(index.duplicates)
    grouped = sum(len(group.ids) for group in groups)
    return [f"{grouped:,}", f"{time:.1f}", f"{peak_megabytes():,.0f}"]


def many_duplicates(options, scratch: Path) -> str:
    work, lines = workload(options.size, options.data, options.cache), []
    first = next(work.rows())["text"]
    for number, (name, text_of) in enumerate({
        "All different": lambda n, text: text,
        "Two thirds (near-)copies of one": lambda n, text: (text, first, f"{first} {n}")[n % 3],
    }.items()):  # fmt: skip
        rows = enumerate(work.rows())
        documents = (Document(id=row["id"], text=text_of(n, row["text"])) for n, row in rows)
        lines.append([name, *alone(_measured_duplicates, built(documents, scratch / str(number)))])
    return table([options.size, "In groups", "Seconds", "Peak MB"], lines)


def hvsm_topics(folder: Path, seed: int):
    with Index.open(folder) as index:
        return defaultdict(int, {i: own.topic for own in index.topics(TOPICS) for i in own.ids})


def k_means_topics(rows: dict[str, str], seed: int):
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    from benchmarks.systems import STOP_WORDS

    tfidf = TfidfVectorizer(sublinear_tf=True, stop_words=STOP_WORDS, min_df=5, dtype=np.float32)
    clusters = KMeans(TOPICS, random_state=seed).fit_predict(tfidf.fit_transform(rows.values()))
    return dict(zip(rows, clusters.tolist(), strict=True))


def topics(options, scratch: Path) -> str:
    from sklearn.metrics import normalized_mutual_info_score

    posts, lines = load(options.data, "20news", "test"), []
    labels = [post.labels[0] for post in posts]
    for name, job, source in (
        ("hvsm", hvsm_topics, built((replace(post, labels=()) for post in posts), scratch)),
        ("TF-IDF + KMeans", k_means_topics, {post.id: post.text for post in posts}),
    ):
        results, time = alone(warm, job, source, 3)
        scores = (normalized_mutual_info_score(labels, [r[p.id] for p in posts]) for r in results)
        lines.append([name, f"{mean(scores):.3f}", f"{time:.2f}"])
    return table(["20news, test split", "NMI", "Seconds"], lines)


def with_wrong_labels(documents: list[Document], seed: int) -> tuple[list[Document], set[str]]:
    random, changed = np.random.default_rng(seed), list(documents)
    names = {document.labels[0] for document in documents}
    rows = random.permutation(len(documents))[: round(WRONG_SHARE * len(documents))]
    for row in rows:
        others = sorted(names - set(documents[row].labels))
        changed[row] = replace(documents[row], labels=others[random.integers(len(others))])
    return changed, {documents[row].id for row in rows}


def audit(options, scratch: Path) -> str:
    documents, shares, times = load(options.data, "banking77", "train"), [], []
    for seed in (100, 101, 102):  # Settings were chosen with others.
        changed, wrong = with_wrong_labels(documents, seed)
        with Index.open(built(changed, scratch / str(seed))) as index:
            suspects, time = timed(index.audit, len(wrong))
        shares.append(mean(suspect.id in wrong for suspect in suspects))
        times.append(time)
    found = ", ".join(f"{share:.3f}" for share in shares)
    return table(
        ["banking77", "Share found", "Seconds"], [["hvsm", found, f"{mean(times[1:]):.2f}"]]
    )


def main() -> None:
    parts = {part.__name__: part for part in (duplicates, many_duplicates, topics, audit)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--size", choices=SYNTHETIC, default="1m", help="of many_duplicates")
    options = arguments.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            print(parts[name](options, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
