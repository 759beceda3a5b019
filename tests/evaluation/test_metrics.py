"""The metrics against scikit-learn's and trec_eval's, and the intervals against a formula."""

import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from hvsm.evaluation.label_metrics import (
    calibration_of,
    compare_labels,
    confusion_of,
    coverage_of,
)
from hvsm.evaluation.retrieval import metrics_of

LABELS = st.frozensets(st.sampled_from("abcde"), max_size=3)
CASES = st.lists(st.tuples(LABELS.filter(bool), LABELS, LABELS), min_size=1, max_size=25)


def sets(*words):
    return list(map(frozenset, words))


def reference(expected, answers):
    """A spare column keeps scikit-learn from reading one label as a binary task."""
    names = sorted(set().union(*expected, *answers))
    truth, found = map(
        MultiLabelBinarizer(classes=[*names, "z"]).fit_transform, (expected, answers)
    )
    options = {"labels": range(len(names)), "zero_division": 0}
    overall = {
        "accuracy": accuracy_score(truth, found),
        "micro_f1": f1_score(truth, found, average="micro", **options),
        "macro_f1": f1_score(truth, found, average="macro", **options),
    }
    columns = precision_recall_fscore_support(truth, found, **options)
    return overall, dict(zip(names, zip(*columns, strict=True), strict=True))


@given(CASES)
def test_scores_equal_those_of_scikit_learn(cases):
    expected, answers, baseline = zip(*cases, strict=True)
    scores, labels = compare_labels(expected, answers, baseline)
    (overall, by_label), (flat, _) = reference(expected, answers), reference(expected, baseline)
    assert {key: score.value for key, score in scores.items()} == pytest.approx(overall)
    assert {key: score.baseline for key, score in scores.items()} == pytest.approx(flat)
    assert {row.label for row in labels} == by_label.keys()
    assert [row.f1 for row in labels] == sorted(row.f1 for row in labels)
    for row in labels:
        assert (row.precision, row.recall, row.f1, row.documents) == pytest.approx(
            by_label[row.label]
        )


@given(
    st.permutations(range(150)),
    st.integers(1, 150),
    st.dictionaries(st.integers(0, 170).map(str), st.integers(0, 3), min_size=1),
    st.integers(1, 20),
)
def test_scores_equal_those_of_trec_eval(order, found, grades, k):
    ids = list(map(str, order[:found]))
    measures = [ir_measures.nDCG @ k, ir_measures.AP @ 1000, ir_measures.R @ 100]
    run = {"q": {id_: -float(place) for place, id_ in enumerate(ids)}}
    expected = ir_measures.calc_aggregate(measures, {"q": grades}, run)
    assert metrics_of(ids, grades, k) == pytest.approx([expected[own] for own in measures])


def test_the_interval_is_that_of_a_paired_difference():
    wins, losses, ties = 90, 40, 870
    expected = sets(*"a" * 1000)
    answers = sets(*"a" * wins, *"b" * losses, *"ab" * (ties // 2))
    baseline = sets(*"b" * wins, *"a" * losses, *"ab" * (ties // 2))
    score = compare_labels(expected, answers, baseline)[0]["accuracy"]
    margin = 1.96 * np.sqrt((0.13 - 0.05**2) / 1000)
    assert score.difference == pytest.approx(0.05)
    assert (score.low, score.high) == pytest.approx((0.05 - margin, 0.05 + margin), abs=0.002)
    assert score.verdict == "better"
    assert compare_labels(expected, baseline, answers)[0]["accuracy"].verdict == "worse"
    assert compare_labels(expected, answers[::-1], baseline[::-1])[0]["accuracy"] == score


def test_equal_answers_show_no_difference():
    score = compare_labels(sets(*"abab"), sets(*"abba"), sets(*"abba"))[0]["macro_f1"]
    assert (score.low, score.high, score.verdict) == (0, 0, "no clear difference")


def test_confusion_pairs_missed_labels_with_wrong_ones():
    cells = confusion_of(sets("a", "a", "ab", "ab", "c"), sets("a", "ab", "ac", "a", ""))
    assert {(cell.expected, cell.given): cell.count for cell in cells} == {
        ("a", "a"): 4, (None, "b"): 1, ("b", "c"): 1, ("b", None): 1, ("c", None): 1,
    }  # fmt: skip


def test_coverage_keeps_equal_confidences_together():
    points = coverage_of(np.array([0.5, 0.9, 0.5, 0.2]), np.array([1, 1, 0, 0], bool), total=5)
    assert [(p.min_confidence, p.coverage, p.accuracy) for p in points] == [
        (0.9, 0.2, 1), (0.5, 0.6, 2 / 3), (0.2, 0.8, 0.5),
    ]  # fmt: skip


def test_calibration_error_weighs_bins_by_size():
    bins, error = calibration_of(np.array([1, 0.9, 0.95, 0.25]), np.array([1, 1, 0, 0], bool))
    assert [bin_.documents for bin_ in bins] == [1, 3]
    assert error == pytest.approx((0.25 + 3 * (0.95 - 2 / 3)) / 4)
    assert calibration_of(np.empty(0), np.empty(0, bool)) == ([], None)
