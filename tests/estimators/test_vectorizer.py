import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import cosine_similarity

from hvsm import HyperVectorizer
from hvsm.errors import InputError
from tests.formulas import Corpus
from tests.samples import ARTICLES, ROOT, build

TEXTS = [document.text for document in ARTICLES]
LABELS = [document.labels[0] for document in ARTICLES]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build(tmp_path_factory.mktemp("vectorizer") / "index")


@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": {"noun": 0.9, "verb": 0.3}}, {"tf": "nominal"}, {"weighting": "kl"}],
    ids=str,
)
def test_the_cosine_of_rows_is_the_hyper_cosine(index, options):
    corpus = Corpus(index, ARTICLES, options.get("tf", "smart"), options.get("alpha"))
    weight = corpus.divergence if "weighting" in options else corpus.idf
    vectorizer = HyperVectorizer(**options)
    rows = vectorizer.fit_transform(TEXTS, LABELS)
    assert (rows != vectorizer.transform(TEXTS)).nnz == 0
    assert rows.power(2).sum(axis=1) == pytest.approx(1)
    for text, cosines in zip(TEXTS[::8], cosine_similarity(rows)[::8], strict=True):
        expected = corpus.similar(text, weight=weight)
        assert cosines == pytest.approx([expected.get(d.id, 0) for d in ARTICLES], abs=1e-6)


def test_columns_are_named_by_dimension_and_word():
    vectorizer = HyperVectorizer().fit(["The dry springs.", "A spring failed."])
    names = vectorizer.get_feature_names_out()
    assert sorted(names) == [
        "adjective:dry", "noun:springs", "phrase:dry springs", "verb:failed",
        "word:dry", "word:failed", "word:springs",
    ]  # fmt: skip
    row = vectorizer.transform(["It failed at xylophones."])
    assert sorted(names[row.indices]) == ["verb:failed", "word:failed"]


def test_names_do_not_depend_on_batches():
    texts = [f"the {n} and the {n // 2}" for n in range(1200)]
    vectorizer = HyperVectorizer(alpha="word=1", min_df=3).fit(texts)
    assert set(vectorizer.get_feature_names_out()) == {f"word:{n}" for n in range(1, 600)}


def test_texts_without_known_words_give_zeros():
    vectorizer = HyperVectorizer().fit(TEXTS)
    assert np.diff(vectorizer.transform(["", "the", "xylophone", "wheat"]).indptr)[:3].sum() == 0
    assert vectorizer.transform([]).shape == (0, len(vectorizer.get_feature_names_out()))


def test_a_pickle_holds_the_names_and_not_the_texts():
    vectorizer = HyperVectorizer(alpha={"noun": 1}).fit(TEXTS)
    saved = pickle.dumps(vectorizer)
    copy = pickle.loads(saved)
    assert TEXTS[0].encode() not in saved
    assert list(copy.get_feature_names_out()) == list(vectorizer.get_feature_names_out())
    assert (copy.transform(TEXTS) != vectorizer.transform(TEXTS)).nnz == 0
    assert clone(copy).get_params() == vectorizer.get_params()
    with pytest.raises(NotFittedError):
        clone(copy).transform(TEXTS)


def test_any_column_of_strings_will_do():
    frame = pd.DataFrame({"text": TEXTS}, index=range(len(TEXTS), 0, -1))
    rows = HyperVectorizer().fit_transform(TEXTS)
    for samples in (iter(TEXTS), np.array(TEXTS), frame["text"], frame):
        assert (HyperVectorizer().fit_transform(samples) != rows).nnz == 0
    columns = ColumnTransformer([("body", HyperVectorizer(), "text")]).fit(frame)
    assert "body__noun:wheat" in columns.get_feature_names_out()


@pytest.mark.parametrize(
    ("options", "samples", "message"),
    [
        ({}, "one text", "list of texts"),
        ({}, ["wheat", None], "Row 1 of X is None"),
        ({}, np.ones((3, 2)), "one column of texts"),
        ({}, [], "no word to learn from"),
        ({}, ["the", ""], "no word to learn from"),
        ({"min_df": 99}, TEXTS, "No term is left"),
        ({"min_df": 0.1}, TEXTS, "whole number"),
        ({"weighting": "kl"}, TEXTS, "requires y"),
        ({"weighting": "bm25"}, TEXTS, "Unknown weighting"),
        ({"alpha": {"nouns": 1}}, TEXTS, "Unknown dimension"),
    ],
)
def test_bad_input_is_refused(options, samples, message):
    with pytest.raises(InputError, match=message):
        HyperVectorizer(**options).fit(samples)


def test_the_clustering_example_compares_with_tf_idf():
    command = [sys.executable, ROOT / "examples" / "cluster.py", "--seeds", "2"]
    lines = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    scores = dict(line.split("  NMI ") for line in lines.splitlines() if "  NMI " in line)
    assert [name.strip() for name in scores] == ["TF-IDF", "TF-IDF of stems", "Hyper-vectors"]
    assert all(0 < float(score.split()[0]) <= 1 for score in scores.values())
