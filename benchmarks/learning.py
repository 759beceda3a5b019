"""What `classify` reaches beside a tuned TF-IDF + LinearSVC, and what `fit` costs.

python -m benchmarks.learning accuracy | speed [CORPUS...] [--nltk FOLDER]
python -m benchmarks.learning unfamiliar | labels | growth
"""

import random
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import _twenty_newsgroups as news
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks import synthetic
from benchmarks.corpora import load, parser, texts
from benchmarks.timing import peak_megabytes, seconds, timed
from hvsm import Document, Index
from hvsm.learning.metrics import calibration_error

TOPICS = ("banking77", "banking77-few", "20news", "r52", "reuters")
NLTK = ("movie_reviews", "sentence_polarity", "subjectivity", "qc")
COSTS = (0.3, 1.0, 3.0, 10.0)
FEW, DRAWS = 10, 5
MANY_LABELS = 5000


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


def corpus_of(name: str, data: Path, nltk: Path | None, seed: int = 0):
    """NAME-400 trains on that many documents, and NAME-few on ten of each label.

    NAME-bare has no headers, footers and quotes.
    """
    corpus, _, variant = name.partition("-")
    if corpus in NLTK:
        train, test = from_nltk(nltk / "corpora", corpus)
    else:
        train, test = load(data, corpus, "train"), load(data, corpus, "test")
    if variant == "bare":
        return list(map(bare, train)), list(map(bare, test))
    chance = random.Random(seed)
    if variant == "few":
        by_label = defaultdict(list)
        for document in train:
            by_label[document.labels].append(document)
        return [
            d for own in by_label.values() for d in chance.sample(own, min(FEW, len(own)))
        ], test
    return chance.sample(train, int(variant)) if variant else train, test


def indexed(documents, scratch: str, **options) -> Index:
    index = Index.create(Path(scratch, str(len(list(Path(scratch).iterdir())))), **options)
    index.add(documents)
    return index


def scored(test: list[Document], given) -> list[float]:
    """Accuracy, or with several labels a document, micro and macro F1."""
    expected = [document.labels for document in test]
    marks = MultiLabelBinarizer().fit([*expected, *given])
    truth, answers = marks.transform(expected), marks.transform(given)
    if truth.sum() == len(test):
        return [accuracy_score(truth, answers)]
    return [f1_score(truth, answers, average=way, zero_division=0) for way in ("micro", "macro")]


def words_and_pairs() -> TfidfVectorizer:
    return TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), dtype=np.float32)


def linear_svc(rows, documents: list[Document], cost: float):
    """Trains the peer, and returns what labels rows with it."""
    labels, svm = [document.labels for document in documents], LinearSVC(C=cost, random_state=0)
    if all(len(own) == 1 for own in labels):
        svm.fit(rows, [own[0] for own in labels])
        return lambda tests: [[label] for label in svm.predict(tests)]
    marks = MultiLabelBinarizer()
    each = OneVsRestClassifier(svm).fit(rows, marks.fit_transform(labels))
    return lambda tests: marks.inverse_transform(each.predict(tests))


def tuned_peer(train: list[Document], test: list[Document]) -> list:
    """The test's labels, at the C that does best on a fifth of the training split."""
    words = words_and_pairs()
    rows = words.fit_transform(texts(train))
    most, rest, taught, held_out = train_test_split(rows, train, test_size=0.2, random_state=0)
    cost = max(COSTS, key=lambda cost: scored(held_out, linear_svc(most, taught, cost)(rest)))
    return linear_svc(rows, train, cost)(words.transform(texts(test)))


def measured(train, test, scratch: str, *, with_peer: bool, **options) -> list[list[float]]:
    """A row of the accuracy table."""
    index, queries = indexed(train, scratch, **options), texts(test)
    cells = [scored(test, tuned_peer(train, test)) if with_peer else [np.nan]]
    cells.append(scored(test, [result.labels for result in index.classify_batch(queries)]))
    index.fit()
    for method in ("knn", "svm", None):
        results = index.classify_batch(queries, method=method)
        cells.append(scored(test, [result.labels for result in results]))
    right = [set(r.labels) == set(d.labels) for r, d in zip(results, test, strict=True)]
    chances = np.array([result.confidence for result in results])
    return [*cells, [calibration_error(chances, np.array(right))]]


def accuracy(names, data: Path, nltk: Path | None, scratch: str, **options) -> None:
    print("| Corpus | LinearSVC | Before fit | Vote | SVM | After fit | Calibration error |")
    for name in names:
        draws = [
            measured(*corpus_of(name, data, nltk, seed), scratch, **options)
            for seed in range(DRAWS if name.endswith("-few") else 1)
        ]
        means = (np.mean(cell, axis=0) for cell in zip(*draws, strict=True))
        cells = (" / ".join(f"{100 * value:.1f}" for value in cell) for cell in means)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def unfamiliar(data: Path, scratch: str, **options) -> None:
    """Questions about Wikipedia, put to an index of requests to a bank."""
    train, test = corpus_of("banking77", data, None)
    index, questions = indexed(train, scratch, **options), load(data, "xquad-en", "queries")
    print("| | Questions at 0.9 or more | Turned away where 90% of requests are answered |")
    for name in ("Before fit", "After fit", "SVM"):
        if name == "After fit":
            index.fit()
        method = "svm" if name == "SVM" else None
        real, others = (
            np.array([r.confidence for r in index.classify_batch(texts(own), method=method)])
            for own in (test, questions)
        )
        away = np.mean(others < np.quantile(real, 0.1))
        print(f"| {name} | {np.mean(others >= 0.9):.1%} | {away:.1%} |")


def speed(names, data: Path, nltk: Path | None, scratch: str) -> None:
    """The peer is trained once, at C = 1, from the texts."""
    indexed(corpus_of("r52-200", data, None)[0], scratch).fit()  # Loads the kernels.
    for name in names:
        train, _ = corpus_of(name, data, nltk)
        ours, peak = seconds(indexed(train, scratch).fit), peak_megabytes()
        rows, theirs = timed(words_and_pairs().fit_transform, texts(train))
        theirs += seconds(linear_svc, rows, train, 1.0)
        print(f"{name}: fit {ours:.1f} s in {peak:,.0f} MB, LinearSVC {theirs:.1f} s", flush=True)


def many_labels(data: Path, scratch: str) -> None:
    """Ten synthetic documents for each label, which a made-up word in most of them tells."""

    def labelled(number: int, document: Document) -> Document:
        label = "".join(chr(ord("k") + int(digit)) for digit in f"{number % MANY_LABELS:04}")
        return replace(document, text=f"{document.text} {label * (number % 7 > 0)}", labels=[label])

    documents = enumerate(synthetic.documents(10 * MANY_LABELS, data))
    took = seconds(indexed((labelled(*pair) for pair in documents), scratch).fit)
    print(f"fit with {MANY_LABELS:,} labels: {took:.1f} s in {peak_megabytes():,.0f} MB")


def growth(sizes: list[int], data: Path, scratch: str) -> None:
    indexed(synthetic.documents(500, data), scratch).fit()
    for size in sizes:
        took = seconds(indexed(synthetic.documents(size, data), scratch).fit)
        print(f"fit on {size:,} synthetic documents: {took:.1f} s")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["accuracy", "speed", "unfamiliar", "labels", "growth"])
    arguments.add_argument("names", nargs="*", help="corpora, or sizes")
    arguments.add_argument("--nltk", type=Path, help="an nltk_data folder")
    arguments.add_argument("--no-peer", action="store_true")
    arguments.add_argument("--vectors")
    given = arguments.parse_args()
    names = given.names or TOPICS + NLTK * bool(given.nltk)
    with TemporaryDirectory() as scratch:
        if given.part == "accuracy":
            options = {"vectors": given.vectors, "with_peer": not given.no_peer}
            accuracy(names, given.data, given.nltk, scratch, **options)
        elif given.part == "speed":
            speed(names, given.data, given.nltk, scratch)
        elif given.part == "unfamiliar":
            unfamiliar(given.data, scratch, vectors=given.vectors)
        elif given.part == "labels":
            many_labels(given.data, scratch)
        else:
            growth(list(map(int, given.names)) or [10_000, 100_000, 1_000_000], given.data, scratch)


if __name__ == "__main__":
    main()
