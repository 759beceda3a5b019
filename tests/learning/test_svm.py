import random

import pytest

from hvsm import Document, Index
from hvsm.errors import InputError
from tests.learning.corpora import accuracy, opinions, topics
from tests.samples import build


def exclusive_or(count):
    chance, documents = random.Random(0), []
    for number in range(count):
        first, second = chance.randrange(2), chance.randrange(2)
        text = f"{['wheat', 'cargo'][first]}, {['comet', 'loan'][second]}"
        documents.append(Document(id=str(number), text=text, labels=[str(first ^ second)]))
    return documents


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "gaussian"])
def test_only_kernels_learn_exclusive_or(tmp_path, kernel):
    documents = exclusive_or(80)
    index = build(tmp_path / "i", documents, dimensions="paper")  # It has no pairs of words.
    index.fit(method="svm", kernel=kernel, weighting="idf")
    score = accuracy(Index.open(tmp_path / "i"), documents, method="svm")
    assert score < 0.9 if kernel == "linear" else score == 1


def test_information_gain_keeps_the_telling_terms(tmp_path):
    index = build(tmp_path / "i", opinions(300))
    assert index.fit(method="svm", features=48).outcomes["svm"].settings["features"] == 48
    assert accuracy(index, opinions(100, seed=1), method="svm") == 1
    assert index.classify("The tractor and the harbour.", method="svm").label is None


def test_many_labels(tmp_path):
    words = [f"{a}{b}x" for a in "bcdfgkl" for b in ("ar", "or", "ur", "im", "ep", "ot")]
    documents = [
        Document(id=f"{word}{n}", text=f"{word}, {words[n]}", labels=[word])
        for word in words
        for n in range(4)
    ]
    index = build(tmp_path / "i", documents)
    index.fit(method="svm")
    assert [result.label for result in index.classify_batch(words[4:], method="svm")] == words[4:]


def test_one_method_leaves_the_other(tmp_path):
    index, text = build(tmp_path / "i", topics(100)), "wheat and cargo and loan"
    index.fit(method="knn", vote="ridge")
    with pytest.raises(InputError, match="no SVM yet"):
        index.classify(text, method="svm")
    vote = index.classify(text)
    index.fit(method="svm", cost=0.5)
    assert index.classify(text) == vote
    assert index.info()["fit_options"] == {"vote": "ridge", "cost": 0.5}


def test_options_and_new_labels(tmp_path, caplog):
    index = build(tmp_path / "i", topics(100))
    index.fit()
    result = index.classify("wheat and cargo", method="svm")
    assert sum(result.scores.values()) == pytest.approx(1)
    assert (result.neighbors, len(index.classify("wheat", 3, method="svm").neighbors)) == ([], 3)
    with pytest.raises(InputError, match="need the method knn"):
        index.classify("wheat", method="svm", where=["label=sea"])
    index.add([Document(id="new", text="violin", labels=["music"])])
    index.classify("violin", method="svm")
    assert "run hvsm fit again" in caplog.text


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_vectors_tell_the_label_of_a_word_never_seen(tmp_path, kernel):
    words = {
        "fruit": "apple pear plum cherry peach mango lemon melon grape apricot berry orange",
        "tool": "hammer wrench drill chisel pliers shovel screwdriver knife axe spanner saw blade",
    }
    documents = [
        Document(id=word, text=f"I need the {word}", labels=[label])
        for label, own in words.items()
        for word in own.split()
    ]
    index = build(tmp_path / "i", documents)
    assert index.fit(kernel=kernel).outcomes["svm"].alpha["meaning"] > 0
    for method in ("knn", "svm", "blend"):
        results = index.classify_batch(["I need the banana", "I need the tools"], method=method)
        assert [result.label for result in results] == ["fruit", "tool"]
