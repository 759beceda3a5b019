import pickle
from collections import Counter

import joblib
import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from hvsm import HyperKNeighborsClassifier, HyperVectorizer
from hvsm.errors import InputError
from tests.formulas import Corpus
from tests.samples import ARTICLES, build

TRAINING = ARTICLES[::2]
TEXTS, LABELS = [d.text for d in TRAINING], [d.labels[0] for d in TRAINING]
QUERIES = [document.text for document in ARTICLES[1::2]]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build(tmp_path_factory.mktemp("neighbors") / "index", TRAINING)


def test_it_answers_as_an_index_does(index):
    estimator = HyperKNeighborsClassifier(3).fit(TEXTS, LABELS)
    answers = zip(estimator.predict(QUERIES), estimator.predict_proba(QUERIES), strict=True)
    for result, (label, shares) in zip(index.classify_batch(QUERIES, 3), answers, strict=True):
        if result.label:
            assert label == result.label
            expected = [result.scores.get(name, 0) for name in estimator.classes_]
            assert shares == pytest.approx(expected, abs=1e-5)


def test_texts_and_rows_both_vote_by_the_hyper_cosine(index):
    corpus, text = Corpus(index, TRAINING), "the drought and the late match lift prices"
    totals = Counter()
    for id_, cosine in Counter(corpus.similar(text)).most_common(4):
        totals[corpus.labels[id_][0]] += cosine**2
    expected = [totals[label] / totals.total() for label in sorted(set(LABELS))]
    assert len(totals) > 1
    classifier = HyperKNeighborsClassifier(4, power=2, weighting="idf", alpha=corpus.alpha)
    for estimator in (classifier, make_pipeline(HyperVectorizer(), clone(classifier))):
        assert estimator.fit(TEXTS, LABELS).predict_proba([text])[0] == pytest.approx(
            expected, abs=1e-5
        )


def test_the_ridge_vote_counts_copies_about_once():
    texts, labels = ["wheat barley"] + ["wheat tanker"] * 5, ["grain"] + ["ship"] * 5

    def share_of_copies(**options):
        estimator = HyperKNeighborsClassifier(weighting="idf", alpha="word=1", **options).fit(
            texts, labels
        )
        return estimator.predict_proba(["wheat tanker tanker barley"])[0, 1]

    assert share_of_copies(ridge=0.1) < 0.5 * share_of_copies(power=0)


@pytest.mark.parametrize("steps", [[], [HyperVectorizer()]], ids=["texts", "rows"])
def test_a_text_without_neighbours_gets_the_prior(steps):
    pipeline = make_pipeline(*steps, HyperKNeighborsClassifier())
    pipeline.fit(["wheat", "tanker", "harbour"], [3, 10, 10])
    assert pipeline.predict(["wheat", "xylophone", ""]).tolist() == [3, 10, 10]
    assert pipeline.predict_proba([""])[0] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("steps", [[], [HyperVectorizer()]], ids=["texts", "rows"])
def test_an_indicator_matrix_gives_several_labels(steps):
    marks = [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]
    pipeline = make_pipeline(*steps, HyperKNeighborsClassifier())
    pipeline.fit(["wheat barley", "tanker harbour", "poem"], marks)
    assert pipeline.predict(["barley", "tanker"]).tolist() == marks[:2]


def test_grid_search_in_worker_processes_equals_a_plain_run():
    texts, labels = [d.text for d in ARTICLES], [d.labels[0] for d in ARTICLES]
    grid = {"n_neighbors": [1, 5], "alpha": [{"verb": 1}, None]}
    search = GridSearchCV(HyperKNeighborsClassifier(), grid, cv=4, n_jobs=2, error_score="raise")
    search.fit(texts, labels)
    assert is_classifier(search)
    assert search.best_params_["alpha"] is None
    plain = cross_val_score(clone(search.best_estimator_), texts, labels, cv=4)
    assert search.best_score_ == pytest.approx(plain.mean())


@pytest.mark.parametrize("ridge", [0, 0.3])
def test_it_survives_pickling_and_mapping(tmp_path, ridge):
    estimator = HyperKNeighborsClassifier(ridge=ridge).fit(TEXTS, LABELS)
    shares = estimator.predict_proba(QUERIES)
    joblib.dump(estimator, tmp_path / "saved")
    for copy in (pickle.loads(pickle.dumps(estimator)), joblib.load(tmp_path / "saved", "r")):
        assert np.array_equal(copy.predict_proba(QUERIES), shares)
    assert estimator.predict([]).shape == (0,)
    with pytest.raises(NotFittedError):
        clone(estimator).predict(QUERIES)


@pytest.mark.parametrize(
    ("options", "samples", "labels", "message"),
    [
        ({}, TEXTS, LABELS[1:], "16 rows and y has 15"),
        ({}, TEXTS, None, "requires y"),
        ({}, TEXTS, np.zeros((16, 2)), "y has no label"),
        ({"n_neighbors": 0}, TEXTS, LABELS, "n_neighbors must be"),
        ({"power": float("nan")}, TEXTS, LABELS, "power must be"),
        ({"ridge": -1}, TEXTS, LABELS, "ridge must be"),
        ({"ridge": 1, "n_neighbors": 5000}, TEXTS, LABELS, "at most 1,000"),
        ({"ridge": 1}, np.eye(16), LABELS, "needs texts"),
    ],
)
def test_bad_input_is_refused(options, samples, labels, message):
    with pytest.raises(InputError, match=message):
        HyperKNeighborsClassifier(**options).fit(samples, labels)
