import random
from dataclasses import replace

import numpy as np
import pytest

from hvsm import Document
from hvsm.errors import InputError
from hvsm.learning.metrics import calibration_error
from tests.learning.corpora import accuracy, marks, opinions, topics
from tests.samples import ARTICLES, build, numbered


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    index = build(tmp_path_factory.mktemp("noisy") / "i", topics(800, noise=4))
    index.fit()
    return index


def learned(index):
    model = index.store.read(lambda now: now.model)
    return model.settings, model.parts["knn"].meta, model.parts["svm"].arrays["values"].tolist()


def test_fit_serves_both_methods_and_outlives_writes(location, tmp_path):
    documents, tests = topics(160), topics(100, seed=1)
    index, shuffled = build(location, documents), random.Random(0).sample(documents, 160)
    assert not index.classify("wheat").calibrated
    report = index.fit()
    assert (report.examples, report.used, report.held_out) == (160, 160, 160)
    twin = build(tmp_path / "twin", shuffled)
    twin.fit()
    assert learned(index) == learned(twin)
    before = [accuracy(index, tests, method=method) for method in ("knn", "svm")]
    assert min(before) > 0.75
    index.add(topics(1, seed=2))
    assert accuracy(index, tests, method="svm") == before[1]
    assert accuracy(index, tests, method="knn") == pytest.approx(before[0], abs=0.05)
    assert index.info()["fit_options"] == {}


def test_a_second_fit_changes_nothing_and_starts_from_the_first(tmp_path):
    index = build(tmp_path / "i", topics(120))
    first, model = index.fit().outcomes["knn"], learned(index)
    assert index.fit().outcomes["knn"].before == first.after
    assert learned(index) == model
    assert first.after["accuracy"] >= first.before["accuracy"]


def test_alpha_moves_to_the_dimension_that_tells(tmp_path):
    index = build(tmp_path / "i", opinions(200, nouns=3, adjectives=1), vectors="none")
    outcome = index.fit(method="knn", weighting="idf", vote="plain", max_terms=16).outcomes["knn"]
    assert max(outcome.alpha, key=outcome.alpha.get) == "adjective"
    assert (index.info()["alpha"]["classify"], index.info()["max_terms"]) == (outcome.alpha, 16)
    assert accuracy(index, opinions(100, seed=1, nouns=3, adjectives=1)) > 0.95


def test_defaults_stay_where_nothing_beats_them(tmp_path):
    documents = numbered(*["wheat"] * 8, labels=["a"]) + [
        Document(id=f"b{n}", text="cargo", labels=["b"]) for n in range(8)
    ]
    index = build(tmp_path / "i", documents)
    before = index.info()
    assert index.fit().outcomes["knn"].kept_defaults
    assert all(index.info()[key] == before[key] for key in ("alpha", "weighting", "ridge"))


def test_held_out_labels_do_not_reach_the_weights(tmp_path):
    chance = random.Random(0)
    words = ["".join(chance.choices("bcdfgk", k=6)) for _ in range(3000)]
    documents = [
        Document(id=str(n), text=", ".join(chance.sample(words, 30)), labels=["ab"[n % 2]])
        for n in range(300)
    ]
    index = build(tmp_path / "i", documents)
    assert all(outcome.after["accuracy"] < 0.6 for outcome in index.fit().outcomes.values())
    assert index.classify(", ".join(chance.sample(words, 30))).confidence < 0.7


@pytest.mark.parametrize("method", ["knn", "svm", "blend"])
def test_confidence_is_calibrated_and_abstains(noisy, method):
    index, tests = noisy, topics(1500, seed=1, noise=4)
    texts, right = [test.text for test in tests], np.array(marks(index, tests, method=method))
    chances = np.array([r.confidence for r in index.classify_batch(texts, method=method)])
    assert calibration_error(chances, right) < 0.07
    sure = index.classify_batch(texts, method=method, min_confidence=0.8)
    assert [result.label is not None for result in sure] == (chances >= 0.8).tolist()
    assert all(result.scores and bool(result.labels) == bool(result.label) for result in sure)
    assert right[chances >= 0.8].mean() > right.mean() + 0.1


@pytest.mark.parametrize("options", [{"k": 1}, {"k": 3}, {"alpha": {"pair": 1}}], ids=str)
def test_confidence_stays_honest_under_another_k_or_alpha(noisy, options):
    tests = topics(600, seed=1, noise=4)
    results = noisy.classify_batch([test.text for test in tests], **options)
    right = np.array(marks(noisy, tests, **options))
    assert calibration_error(np.array([result.confidence for result in results]), right) < 0.12


def test_a_filter_leaves_only_the_vote_and_claims_no_calibration(noisy):
    result = noisy.classify("wheat and cargo", where=["label=sea"])
    assert (result.scores, result.calibrated) == ({"sea": 1.0}, False)
    assert noisy.classify("wheat and cargo").calibrated


def test_several_labels_get_cutoffs(tmp_path):
    index, tests = (
        build(tmp_path / "i", topics(400, most=3, noise=0)),
        topics(200, 1, most=3, noise=0),
    )
    before = accuracy(index, tests)
    assert set(index.fit().outcomes["knn"].after) == {"micro_f1", "macro_f1"}
    assert min(accuracy(index, tests), accuracy(index, tests, method="svm")) > max(before, 0.9)


def test_a_sample_keeps_a_label_with_one_document(tmp_path):
    alone = Document(id="alone", text="violin and cello", labels=["music"])
    index = build(tmp_path / "i", [*topics(400), alone, Document(id="bare", text="violin")])
    report = index.fit(sample=100)
    assert report.examples == 401
    assert report.held_out + 1 == report.used == pytest.approx(100, abs=5)
    assert {index.classify("violin", method=method).label for method in ("knn", "svm")} == {"music"}


@pytest.mark.parametrize(
    "options", [{"vectors": "corpus"}, {"dimensions": "paper", "tf": "nominal"}], ids=str
)
def test_other_dimensions(tmp_path, options):
    index = build(tmp_path / "i", topics(200), **options)
    outcome = index.fit(vote="ridge").outcomes["knn"]
    assert list(outcome.alpha) == index.info()["dimensions"]
    assert min(accuracy(index, topics(100, seed=1), method=m) for m in ("knn", "svm")) > 0.75


@pytest.mark.parametrize("texts", [["", "the", "of", ""], ["wheat", "cargo", "loan", "comet"]])
def test_documents_with_nothing_in_common(tmp_path, texts):
    documents = [replace(d, labels=["ab"[int(d.id) % 2]]) for d in numbered(*texts)]
    index = build(tmp_path / "i", documents)
    assert index.fit().outcomes["knn"].after == {"accuracy": 0.0}
    assert [index.classify("zzz", method=method).label for method in ("knn", "svm")] == [None, None]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "No indexed document has a label"),
        ([[], []], "No indexed document has a label"),
        ([["a"], ["a"], []], "The only label is 'a'"),
        ([["a"], ["b"]], "a label of its own"),
    ],
)
def test_it_says_why_it_cannot_learn(tmp_path, labels, message):
    documents = [Document(id=str(n), text="wheat", labels=own) for n, own in enumerate(labels)]
    with pytest.raises(InputError, match=message):
        build(tmp_path / "i", documents).fit()


def test_bad_options_are_refused(tmp_path):
    index = build(tmp_path / "i", ARTICLES)
    for message, options in {
        "no option 'kernal'": {"kernal": "linear"},
        "Unknown weighting": {"weighting": "bm25"},
        "is for the method svm": {"method": "knn", "features": 5},
        "for the gaussian kernel": {"kernel": "linear", "width": 1},
        "cost must be from": {"cost": float("nan")},
        "at most 10": {"degree": 11},
        "both queries and qrels": {"qrels": {}},
        "for classification": {"qrels": {}, "queries": [], "vote": "ridge"},
    }.items():
        with pytest.raises(InputError, match=message):
            index.fit(**options)
    for message, options in {
        "knn or svm": {"method": "x"},
        "0 to 1": {"min_confidence": 80},
    }.items():
        with pytest.raises(InputError, match=message):
            index.classify("wheat", **options)
