"""KeywordVectorizer."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from hvsm import KeywordVectorizer
from hvsm.errors import InputError
from tests.samples import ARTICLES
from tests.vectors.samples import write

TEXTS = [document.text for document in ARTICLES]
LABELS = [document.labels[0] for document in ARTICLES]


def test_the_sum_of_the_top_words_and_the_pull_of_the_labels(tmp_path):
    wheat, goal, price = np.eye(3)
    path = write(tmp_path / "v.txt", {"wheat": wheat, "goal": goal, "price": price})
    vectorizer = KeywordVectorizer(vectors=path, neighbors=0, label_pull=0)
    vectorizer.fit(["wheat", "wheat, price", "goal, price", "zzyzx"], ["a", "a", "b", "b"])
    wheat_rf, price_rf, rare_rf = np.log2([2 + 2 / 1, 2 + 1 / 1, 2 + 1 / 1])

    def check(text, expected, **parameters):
        row = clone(vectorizer).set_params(**parameters)
        row.space_ = vectorizer.space_
        assert row.transform([text]) == pytest.approx(normalize([expected]), abs=1e-4)

    check("wheat, wheat, price", np.log2(3) * wheat_rf * wheat + price_rf * price)
    check("wheat, wheat, price", wheat, top_words=1)
    check("zzyzx", np.zeros(3))

    rows = normalize(
        [wheat, wheat_rf * wheat + price_rf * price, rare_rf * goal + price_rf * price]
    )
    a, b = normalize([rows[0] + rows[1], rows[2]])
    (towards_a,) = normalize([a - b])
    check("wheat", wheat + 3 * 2 / (2 + 2) * towards_a, label_pull=3)
    check("zzyzx", -towards_a, label_pull=3)


@pytest.mark.parametrize("vectors", ["corpus", "builtin"])
def test_it_works_in_a_pipeline(vectors):
    pipeline = make_pipeline(KeywordVectorizer(vectors=vectors), LinearSVC())
    scores = cross_val_score(pipeline, TEXTS, LABELS, cv=4)
    assert scores.mean() > 2 / len(set(LABELS))


@pytest.mark.parametrize(
    "y", [None, LABELS, ["one"] * 32, np.eye(4)[np.arange(32) % 4] + [1, 0, 0, 0] > 0]
)
def test_rows_have_length_one_whatever_the_batch_and_survive_pickling(y):
    vectorizer = KeywordVectorizer().fit(TEXTS, y)
    rows = vectorizer.transform([*TEXTS, ""])
    assert rows.shape == (33, len(vectorizer.get_feature_names_out()))
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1] * 32 + [0], abs=1e-6)
    copy = pickle.loads(pickle.dumps(vectorizer))
    assert np.vstack([copy.transform([text]) for text in TEXTS]) == pytest.approx(rows[:-1])
    assert vectorizer.transform([]).shape == (0, rows.shape[1])


def test_bad_input():
    with pytest.raises(NotFittedError):
        KeywordVectorizer().transform(TEXTS)
    for parameters in (
        {"top_words": 0},
        {"neighbors": 1.5},
        {"label_pull": -1},
        {"vectors": "none"},
    ):
        with pytest.raises(InputError, match=f"{next(iter(parameters))} must be"):
            KeywordVectorizer(**parameters).fit(TEXTS)
    for texts, labels in (([], None), ("one text", None), (TEXTS, LABELS[1:])):
        with pytest.raises(InputError, match="X "):
            KeywordVectorizer().fit(texts, labels)
