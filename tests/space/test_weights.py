"""The papers' weights, on numbers small enough to check on paper."""

from math import log, log2, sqrt

import numpy as np
import pytest
from scipy.sparse import csc_array

from hvsm.errors import InputError
from hvsm.space.alpha import PARTS_OF_SPEECH, resolve_alpha
from hvsm.space.frequency import Frequency
from hvsm.space.weights import LabelCounts, divergence, idf, relevance_frequency

# Two labels of ten documents each; one term is in both alike, the other in one alone.
SPREAD = LabelCounts(csc_array([[3.0, 6.0], [3.0, 0.0]]), np.array([10.0, 10.0]))


def test_smart_frequency_and_idf():
    counts = np.array([1, 10])
    assert Frequency("smart", (0,)).curve(counts) == pytest.approx([1, 1 + log(1 + log(10))])
    assert idf(99, counts) == pytest.approx([log(100), log(10)])


def test_weights_that_labels_teach():
    assert relevance_frequency(SPREAD) == pytest.approx([log2(2 + 3 / 3), log2(2 + 6)])
    skewed = sqrt(7 / 8 * log(7 / 4) + 1 / 8 * log(1 / 4))
    assert divergence(SPREAD) == pytest.approx([0, skewed], abs=1e-6)


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [
        ("paper", [0, 0.9, 0.8, 0.9, 0.8, 0.6]),
        ("Equal", [0, 1, 1, 1, 1, 1]),
        ("vocabulary", [0, 0.5, 0.3, 0.2, 0, 0]),
        (" verb = 2, word=0.5,", [0.5, 0, 2, 0, 0, 0]),
    ],
)
def test_alpha(alpha, expected):
    sizes = dict(zip(PARTS_OF_SPEECH, (50, 30, 20, 0, 0), strict=True))
    assert resolve_alpha(alpha, ("word", *PARTS_OF_SPEECH), sizes) == pytest.approx(expected)


@pytest.mark.parametrize("alpha", ["noun=1,noun=2", "noun=0,9", "noun=inf", "noun=1e-30", "", [1]])
def test_an_alpha_that_cannot_be_used(alpha):
    with pytest.raises(InputError, match="alpha"):
        resolve_alpha(alpha, PARTS_OF_SPEECH, {})
