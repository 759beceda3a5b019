import random
import statistics
from dataclasses import replace
from itertools import permutations

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from hvsm import Document
from hvsm.errors import InputError
from hvsm.evaluation import classification
from tests.samples import ARTICLES, build, numbered

TRAINING, TESTS = ARTICLES[::2], ARTICLES[1::2]


def share_right(labels, documents):
    return sum(a == d.labels[0] for a, d in zip(labels, documents, strict=True)) / len(documents)


def noise(size=240):
    """Random words under random labels: only a leak can beat chance."""
    draw = random.Random(0)
    words = ["".join(draw.choices("bcdfgklmnprtvz", k=6)) for _ in range(1500)]
    return [
        Document(id=str(n), text=" ".join(draw.sample(words, 30)), labels=draw.choice("ab"))
        for n in range(size)
    ]


def test_scores_are_those_of_classify(location):
    with build(location, TRAINING) as index:
        evaluation = index.evaluate(queries=TESTS, k=3)
        results = index.classify_batch([test.text for test in TESTS], 3)
        accuracy = evaluation.scores["accuracy"]
        assert accuracy.value == share_right([result.label for result in results], TESTS)
    wrong = {t.id: r for t, r in zip(TESTS, results, strict=True) if r.label != t.labels[0]}
    assert {mistake.id for mistake in evaluation.mistakes} == wrong.keys() != set()
    texts = {document.id: document.text for document in ARTICLES}
    for mistake in evaluation.mistakes:
        assert mistake.excerpt == texts[mistake.id]
        assert [(n.id, n.excerpt) for n in mistake.neighbors] == [
            (hit.id, texts[hit.id]) for hit in wrong[mistake.id].neighbors
        ]
    assert evaluation.notes == [
        "With fewer than 30 queries to score, the intervals are too narrow."
    ]


def test_cross_validation_depends_on_neither_store_nor_order(location, tmp_path):
    with build(location, ARTICLES[::-1]) as index:
        before, evaluation = index.info(), index.evaluate(folds=4)
        assert index.info()["documents"] == before["documents"] == evaluation.size
    assert evaluation == build(tmp_path / "other").evaluate(folds=4)
    assert evaluation.scores["accuracy"].value > 0.5


def test_a_held_out_label_teaches_nothing(tmp_path):
    index = build(tmp_path / "index", noise())
    assert index.evaluate(queries=noise()).scores["accuracy"].value > 0.95
    assert 0.38 < index.evaluate().scores["accuracy"].value < 0.6


@pytest.mark.parametrize("method", ["knn", None])
def test_nothing_fitted_reaches_a_fold(tmp_path, method):
    index = build(tmp_path / "index", noise())
    index.fit()
    evaluation = index.evaluate(method=method, folds=2)
    assert "runs fit again" in evaluation.procedure
    assert 0.38 < evaluation.scores["accuracy"].value < 0.6
    assert 0.38 < evaluation.scores["accuracy"].baseline < 0.6


@pytest.mark.parametrize("method", ["knn", "svm"])
def test_a_fitted_index_is_scored_as_it_answers(location, method):
    with build(location, TRAINING) as index:
        learned = index.fit(vote="ridge").outcomes[method]
        results = index.classify_batch([test.text for test in TESTS], method=method)
        least = statistics.median(result.confidence for result in results)
        evaluation = index.evaluate(queries=TESTS, method=method, min_confidence=least)
    labels = [result.label if result.confidence >= least else None for result in results]
    assert evaluation.scores["accuracy"].value == share_right(labels, TESTS)
    assert evaluation.unanswered == labels.count(None) > 0
    assert evaluation.alpha == pytest.approx(learned.alpha)
    assert all(mistake.neighbors for mistake in evaluation.mistakes if mistake.given)


def test_copies_are_held_out_together(tmp_path):
    copies = [replace(document, id=f"{document.id}b") for document in noise()]
    assert build(tmp_path / "index", noise() + copies).evaluate().scores["accuracy"].value < 0.7


def test_a_large_index_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(classification, "MAX_DOCUMENTS", 20)
    evaluation = build(tmp_path / "index", [*ARTICLES, *numbered("no label")]).evaluate()
    assert evaluation.size == 20
    assert "sample of the 32 labelled" in evaluation.notes[0]


def test_several_labels_count_one_by_one(tmp_path):
    index = build(
        tmp_path / "index",
        [
            Document(text="wheat barley", labels=["grain", "wheat"]),
            Document(text="tanker harbour", labels=["ship"]),
        ],
    )
    tests = [
        Document(text="wheat", labels=["grain", "wheat"]),
        Document(text="tanker", labels=["ship", "crude"]),
    ]
    evaluation = index.evaluate(queries=tests)
    assert evaluation.multi_label
    assert [score.value for score in evaluation.scores.values()] == [1 / 2, 6 / 7, 3 / 4]


def test_what_bears_on_the_scores_is_said(tmp_path):
    tests = [
        Document(id="bare", text="wheat"),
        replace(TRAINING[0], text="the harvest"),
        replace(TRAINING[1], id="copy"),
        Document(id="new", text="", labels=["poetry"]),
    ]
    evaluation = build(tmp_path / "index", TRAINING).evaluate(queries=tests)
    assert (evaluation.size, evaluation.unanswered) == (3, 1)
    assert [note.split(": ")[1] for note in evaluation.notes[:-1]] == [
        "1 ('bare').", "1 ('farming-1').", "1 ('copy').", "1 ('poetry').",
    ]  # fmt: skip


def test_only_the_same_words_make_a_copy(tmp_path):
    index = build(tmp_path / "index", numbered("Why is my card not here?", "", labels=["a"]))
    texts = "why is my CARD not here", "my card is not here, why", "Is my card here?", "cards", ""
    tests = [Document(id=f"t{n}", text=text, labels=["a"]) for n, text in enumerate(texts)]
    assert index.evaluate(queries=tests).notes[0].endswith("makes them easy: 2 ('t0', 't1').")


def test_the_baseline_is_the_linear_svc_that_a_user_would_run(tmp_path):
    """These words are their own stems, and a second word decides only beside the first."""
    words = ["bank", "card", "loan", "rain", "goal", "ship"]
    documents = [
        Document(id=f"{n} {a} {b}", text=f"{a} {b} w{n}", labels=["up" if a < b else "down"])
        for n in range(5)
        for a, b in permutations(words, 2)
    ]
    index = build(tmp_path / "index", documents[30:], vectors="none")
    evaluation = index.evaluate(queries=documents[:30])
    peer = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
    peer.fit([d.text for d in documents[30:]], [d.labels[0] for d in documents[30:]])
    expected = share_right(peer.predict([d.text for d in documents[:30]]), documents[:30])
    assert evaluation.scores["accuracy"].baseline == expected == 1
    assert (evaluation.baseline_name, "pairs" in evaluation.baseline) == ("LinearSVC", True)


def test_the_passages_of_a_document_are_held_out_together(tmp_path):
    long = [
        replace(d, text="\n\n".join(f"{d.text} {d.text} {d.text} {n}." for n in range(4)))
        for d in noise(60)
    ]
    evaluation = build(tmp_path / "index", long, passages=True).evaluate(folds=7)
    assert evaluation.size > 60
    assert evaluation.scores["accuracy"].value < 0.7


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([], {}, "No indexed document has a label"),
        (numbered("wheat", "rain"), {"queries": TESTS}, "No indexed document has a label"),
        (ARTICLES[:8], {}, "two labels or more"),
        (ARTICLES[7:10], {}, "5 folds need as many"),
        (ARTICLES, {"queries": numbered("wheat")}, "No test document has a label"),
        (ARTICLES, {"folds": 1}, "at least 2"),
        (ARTICLES, {"folds": 101}, "at most 100"),
        (ARTICLES, {"expand": True}, "expand is for search"),
        (ARTICLES, {"method": "svm"}, "no SVM yet"),
        (ARTICLES, {"min_confidence": 80}, "from 0 to 1"),
        (ARTICLES, {"alpha": "nouns=1"}, "Unknown dimension"),
    ],
)
def test_bad_input_is_refused(tmp_path, documents, options, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path / "index", documents).evaluate(**options)
