"""Times the scikit-learn classes and `evaluate` beside scikit-learn's own, in one run."""

import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds
from hvsm import HyperKNeighborsClassifier, HyperVectorizer, Index
from hvsm.model.model import shared_analyzer


def tf_idf():
    return TfidfVectorizer(sublinear_tf=True, stop_words="english")


def flat_knn():
    search = KNeighborsClassifier(30, metric="cosine", weights=fourth_power, n_jobs=-1)
    return make_pipeline(tf_idf(), search)


def fourth_power(distances):
    return (1 - distances) ** 4 + 1e-12


def fresh(estimator):
    """With a new tagger, so that no run gains from the words of an earlier one."""
    shared_analyzer.cache_clear()
    return clone(estimator)


def compare(name, runs, ours, theirs=None):
    """Each side is a function that gives the seconds of one run."""
    sides = list(filter(None, (ours, theirs)))
    times = [[side() for side in sides] for _ in range(runs)]
    own, *peer = map(statistics.median, zip(*times, strict=True))
    rest = f"{peer[0]:12.3f} s {peer[0] / own:6.1f}x" if peer else ""
    print(f"{name:44}{own:7.3f} s {rest}", flush=True)


def time_estimators(train, test, runs):
    known, labels, new = texts(train), [d.labels[0] for d in train], texts(test)
    answers = [document.labels[0] for document in test]

    def fitting(estimator, method):
        return lambda: seconds(getattr(fresh(estimator), method), known, labels)

    def applying(estimator, method, samples):
        def run():
            job = getattr(fresh(estimator).fit(known, labels), method)
            return seconds(job, samples)

        return run

    vectorizers, classifiers = (
        (HyperVectorizer(), tf_idf()),
        (HyperKNeighborsClassifier(), flat_knn()),
    )
    for estimator in classifiers:
        accuracy = estimator.fit(known, labels).score(new, answers)
        print(f"Accuracy of {type(estimator).__name__}: {accuracy:.1%}")
    vectorizers[0].fit_transform(known[:20])
    one = [lambda own=own: seconds(own.predict, new[:1]) for own in classifiers]
    compare("Vectorizer, fit_transform", runs, *(fitting(v, "fit_transform") for v in vectorizers))
    compare("Vectorizer, transform", runs, *(applying(v, "transform", new) for v in vectorizers))
    compare("Classifier, fit", runs, *(fitting(own, "fit") for own in classifiers))
    compare("Classifier, predict", runs, *(applying(own, "predict", new) for own in classifiers))
    compare("Classifier, predict one text", 9, *one)


def time_evaluate(train, test, runs, data: Path, corpus: str):
    """scikit-learn labels with one model; evaluate with two, and then compares them."""
    known, labels, new = texts(train), [d.labels[0] for d in train], texts(test)
    with TemporaryDirectory() as folder:
        index, abstracts = (Index.create(Path(folder, name)) for name in ("labelled", "npl"))
        index.add(train)
        abstracts.add(load(data, "npl", "corpus"))
        index.evaluate(queries=test[:20])

        def command(own, *arguments):
            line = [sys.executable, "-m", "hvsm", "evaluate", "-i", own.store.location, *arguments]
            return partial(seconds, subprocess.run, line, capture_output=True, check=True)

        compare(
            "Index.evaluate, test documents", runs,
            partial(seconds, index.evaluate, queries=test),
            partial(seconds, lambda: flat_knn().fit(known, labels).predict(new)),
        )  # fmt: skip
        compare(
            "Index.evaluate, five folds", runs, partial(seconds, index.evaluate),
            partial(seconds, cross_val_predict, flat_knn(), known, labels, n_jobs=-1),
        )  # fmt: skip
        (test_file,) = Path(data, corpus).glob("test.jsonl*")
        report = Path(folder, "report.html")
        compare("hvsm evaluate FILE --report", runs, command(index, test_file, "--report", report))
        judged = ("--queries", data / "npl/queries.jsonl", "--qrels", data / "npl/qrels.txt")
        compare("hvsm evaluate --qrels, on npl", runs, command(abstracts, *judged))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("part", choices=["estimators", "evaluate"])
    options.add_argument("--corpus", default="20news")
    options.add_argument("--every", type=int, default=1, help="keep one document in so many")
    options.add_argument("--runs", type=int, default=3)
    given = options.parse_args()
    train, test = (load(given.data, given.corpus, p)[:: given.every] for p in ("train", "test"))
    print(f"{len(train):,} and {len(test):,} documents; hvsm, then scikit-learn")
    if given.part == "estimators":
        time_estimators(train, test, given.runs)
    else:
        time_evaluate(train, test, given.runs, given.data, given.corpus)


if __name__ == "__main__":
    main()
