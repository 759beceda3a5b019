"""The solvers and weights against NumPy, scikit-learn and the formulas written out."""

import math

import numpy as np
import pytest
from scipy.sparse import csc_array, csr_array, random_array
from sklearn.metrics import f1_score, mutual_info_score, ndcg_score
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from hvsm.classification.regression import regress
from hvsm.classification.svm import Kernel, Rows
from hvsm.learning import solvers
from hvsm.learning.metrics import calibration_error, f1_scores, ndcg
from hvsm.space.weights import (
    LEAD_TERMS,
    LabelCounts,
    divergence,
    emphasis,
    information_gain,
    rare_divergence,
)


def unit_rows(count, width, density, seed=0):
    matrix = random_array((count, width), density=density, rng=seed, dtype=np.float32)
    return csr_array(normalize(matrix.tocsr()))


@pytest.mark.parametrize(
    ("count", "width", "density"), [(1, 5, 1), (32, 40, 0.5), (90, 3000, 0.02), (70, 1000, 0.97)]
)
def test_regression_solves_the_ridge_system(count, width, density):
    matrix = unit_rows(count + 1, width, density)
    term_marks = np.random.default_rng(0).permutation(2**20)[:width].astype(np.uint32) << 7
    weights = np.zeros((1, count + 1))
    regress(
        matrix.indptr.astype(np.int64), term_marks[matrix.indices], matrix.data,
        np.arange(count + 1)[None], np.array([count]), np.empty((0, 0, 0), "f"), 0.3, 0.5, weights,
    )  # fmt: skip
    gram = (matrix @ matrix.T).toarray() + 0.3
    expected = np.linalg.solve(gram[:-1, :-1] + 0.5 * np.eye(count), gram[-1, :-1])
    assert weights[0, :-1] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("labels", [2, 7])
def test_both_solvers_agree_with_liblinear(labels, monkeypatch):
    monkeypatch.setattr(solvers, "_TOLERANCE", 1e-5)
    whole = unit_rows(120, 60, 0.15)
    matrix, dense = whole[:, :50], whole[:, 50:].toarray()
    truth = np.random.default_rng(1).random((120, labels)) < 0.3
    rows = Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)
    by_term, by_axis, bias = solvers.solve_linear(rows, dense, 50, truth, 2.0)
    weights, gram = np.vstack([by_term, by_axis]), (whole @ whole.T).toarray()
    duals, kernel_bias = solvers.solve_kernel(gram, truth, 2.0)
    for label in range(labels):
        peer = LinearSVC(C=2.0, intercept_scaling=solvers.BIAS, tol=1e-8, dual=False)
        expected = peer.fit(whole.toarray(), truth[:, label]).decision_function(whole.toarray())
        assert whole @ weights[:, label] + bias[label] == pytest.approx(expected, abs=5e-3)
        assert gram @ duals[:, label] + kernel_bias[label] == pytest.approx(expected, abs=5e-3)


def test_kernels_follow_their_definitions():
    product = 0.4
    cubic = Kernel("polynomial", degree=3).apply(np.array([product]))
    assert cubic == pytest.approx(((1 + product) ** 3 - 1) / (2**3 - 1))
    near, far = math.exp(-(2 - 2 * product) / 1.3), math.exp(-2 / 1.3)
    gaussian = Kernel("gaussian", width=1.3).apply(np.array([product]))
    assert gaussian == pytest.approx((near - far) / (1 - far))


def test_term_statistics():
    chance = np.random.default_rng(0)
    labels, holds = chance.integers(3, size=50), chance.random((50, 8)) < 0.3
    holds[:, 0], holds[:, 1] = True, labels == 2
    pairs = csc_array(np.eye(3, dtype=np.float32)[labels].T @ holds)
    counts = LabelCounts(pairs, np.bincount(labels).astype(float))
    expected = [mutual_info_score(labels, column) for column in holds.T]
    assert information_gain(counts) == pytest.approx(expected, abs=1e-9)
    rarity = np.log(51 / holds.sum(axis=0))
    assert rare_divergence(counts) == pytest.approx(np.sqrt(divergence(counts) * rarity))


def test_emphasis_starts_anew_with_each_text():
    second = 1 + 2 * math.exp(-1 / LEAD_TERMS)
    assert emphasis(np.array([0, 2, 2, 3]), 2.0) == pytest.approx([3, second, 3])


def test_calibration_error_is_the_mean_gap_by_bin():
    error = calibration_error(np.array([0.95, 0.95, 0.25, 0.25]), np.array([1, 0, 1, 0], bool))
    assert error == pytest.approx((0.45 + 0.25) / 2)


def test_f1_and_ndcg_agree_with_scikit_learn():
    chance = np.random.default_rng(0)
    expected, given = chance.random((2, 40, 5)) < 0.3
    ours = f1_scores((expected & given).sum(axis=0), expected.sum(axis=0), given.sum(axis=0))
    assert ours == pytest.approx([f1_score(expected, given, average=a) for a in ("micro", "macro")])
    gains = chance.integers(3, size=20)
    assert ndcg(gains, gains, 10) == pytest.approx(ndcg_score([gains], [-np.arange(20)], k=10))
