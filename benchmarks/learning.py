"""What a plain `fit` reaches beside TF-IDF + LinearSVC, and what it costs.

python -m benchmarks.learning accuracy [CORPUS...] [--nltk FOLDER]
python -m benchmarks.learning speed | growth
"""

import random
import re
import resource
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import _twenty_newsgroups as news
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks import synthetic
from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds
from hvsm import Document, Index
from hvsm.learning.metrics import calibration_error

TOPICS = ("20news", "20news-bare", "r52", "reuters", "20news-400", "r52-400")
NLTK = ("movie_reviews", "movie_reviews-400", "sentence_polarity", "subjectivity", "qc")
ROUNDS = 3


def bare(document: Document) -> Document:
    text = news.strip_newsgroup_footer(news.strip_newsgroup_header(document.text))
    return replace(document, text=news.strip_newsgroup_quoting(text))


def from_nltk(folder: Path, corpus: str) -> tuple[list[Document], list[Document]]:
    """qc has its own split; of the others, every fourth document is for the test."""

    def lines(name):
        return (folder / corpus / name).read_text("latin-1").strip().split("\n")

    def documents(rows):
        return [Document(id=str(n), text=text, labels=[x]) for n, (x, text) in enumerate(rows)]

    if corpus == "qc":
        parts = (lines("train.txt"), lines("test.txt"))
        return tuple(documents(re.split(r":\S+ ", row, maxsplit=1) for row in p) for p in parts)
    if corpus == "movie_reviews":
        paths = sorted((folder / corpus).glob("*/*.txt"))
        rows = [(path.parent.name, path.read_text("latin-1")) for path in paths]
    else:
        names = sorted(p.name for p in (folder / corpus).iterdir() if "README" not in p.name)
        rows = [(name, line) for name in names for line in lines(name)]
    everything = documents(rows)
    return [d for n, d in enumerate(everything) if n % 4], everything[::4]


def corpus_of(name: str, data: Path, nltk: Path | None):
    """NAME-400 trains on that many documents; NAME-bare has no headers, footers and quotes."""
    corpus, _, variant = name.partition("-")
    if corpus in NLTK:
        train, test = from_nltk(nltk / "corpora", corpus)
    else:
        train, test = load(data, corpus, "train"), load(data, corpus, "test")
    if variant == "bare":
        return list(map(bare, train)), list(map(bare, test))
    return random.Random(0).sample(train, int(variant)) if variant else train, test


def indexed(documents, scratch: str, **options) -> Index:
    index = Index.create(Path(scratch, str(len(list(Path(scratch).iterdir())))), **options)
    index.add(documents)
    return index


def scored(test: list[Document], given) -> str:
    expected = [document.labels for document in test]
    marks = MultiLabelBinarizer().fit([*expected, *given])
    truth, answers = marks.transform(expected), marks.transform(given)
    if truth.sum() == len(test):
        return f"{100 * accuracy_score(truth, answers):.1f}"
    both = (f1_score(truth, answers, average=way, zero_division=0) for way in ("micro", "macro"))
    return " / ".join(f"{100 * value:.1f}" for value in both)


def tfidf(stop_words: str = "default") -> TfidfVectorizer:
    stops = None if stop_words == "none" else "english"
    return TfidfVectorizer(sublinear_tf=True, stop_words=stops, dtype=np.float32)


def linear_svc(train: list[Document], stop_words: str = "default"):
    """Trains the peer, and returns what labels texts with it."""
    words, labels = tfidf(stop_words), [document.labels for document in train]
    vectors = words.fit_transform(texts(train))
    if all(len(own) == 1 for own in labels):
        peer = LinearSVC(random_state=0).fit(vectors, [own[0] for own in labels])
        return lambda tests: [[label] for label in peer.predict(words.transform(tests))]
    marks = MultiLabelBinarizer()
    peer = OneVsRestClassifier(LinearSVC(random_state=0)).fit(vectors, marks.fit_transform(labels))
    return lambda tests: marks.inverse_transform(peer.predict(words.transform(tests)))


def accuracy(names, data: Path, nltk: Path | None, scratch: str, **options) -> None:
    print("| Corpus | TF-IDF + LinearSVC | Before fit | kNN | SVM | Calibration error |")
    for name in names:
        train, test = corpus_of(name, data, nltk)
        index = indexed(train, scratch, **options)
        cells = [scored(test, linear_svc(train, options["stop_words"])(texts(test)))]
        cells.append(scored(test, [one.labels for one in index.classify_batch(texts(test))]))
        report, errors = index.fit(), []
        for method in ("knn", "svm"):
            results = index.classify_batch(texts(test), method=method)
            cells.append(scored(test, [result.labels for result in results]))
            right = [set(r.labels) == set(d.labels) for r, d in zip(results, test, strict=True)]
            chances = np.array([result.confidence for result in results])
            errors.append(f"{100 * calibration_error(chances, np.array(right)):.1f}")
        print(f"| {name} | {' | '.join(cells)} | {' / '.join(errors)} |")
        for method, outcome in report.outcomes.items():
            print(f"    {method}: {outcome.settings} {outcome.alpha} held out {outcome.after}")


def speed(data: Path, scratch: str) -> None:
    train, test = corpus_of("20news", data, None)
    index, queries = indexed(train, scratch), texts(test)
    indexed(train[::40], scratch).fit()  # Loads the kernels.
    ours, theirs = seconds(index.fit), median(seconds(linear_svc, train) for _ in range(ROUNDS))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"fit {ours:.1f} s, TF-IDF + LinearSVC {theirs:.1f} s; peak memory {peak:.2f} GB")
    words, peer = tfidf(), KNeighborsClassifier(30, metric="cosine", n_jobs=-1)
    peer.fit(words.fit_transform(texts(train)), [document.labels[0] for document in train])
    jobs = {
        f"knn {index.info()['neighbors']} ridge {index.info()['ridge']}": index.classify_batch,
        "svm": lambda queries: index.classify_batch(queries, method="svm"),
        "TF-IDF + KNeighborsClassifier": lambda queries: peer.predict(words.transform(queries)),
    }
    rounds = [[seconds(job, queries) for job in jobs.values()] for _ in range(ROUNDS)]
    for name, times in zip(jobs, zip(*rounds, strict=True), strict=True):
        print(f"classify {len(queries):,} posts: {name} {median(times):.2f} s")


def growth(sizes: list[int], data: Path, scratch: str) -> None:
    indexed(synthetic.documents(500, data), scratch).fit()
    for size in sizes:
        took = seconds(indexed(synthetic.documents(size, data), scratch).fit)
        print(f"fit on {size:,} synthetic documents: {took:.1f} s")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["accuracy", "speed", "growth"])
    arguments.add_argument("names", nargs="*", help="corpora, or sizes")
    arguments.add_argument("--nltk", type=Path, help="an nltk_data folder")
    arguments.add_argument("--stop-words", default="default")
    arguments.add_argument("--vectors")
    given = arguments.parse_args()
    with TemporaryDirectory() as scratch:
        if given.part == "accuracy":
            names = given.names or TOPICS + NLTK * bool(given.nltk)
            options = {"stop_words": given.stop_words, "vectors": given.vectors}
            accuracy(names, given.data, given.nltk, scratch, **options)
        elif given.part == "speed":
            speed(given.data, scratch)
        else:
            growth(list(map(int, given.names)) or [10_000, 100_000, 1_000_000], given.data, scratch)


if __name__ == "__main__":
    main()
