"""Short texts: the small words that tell a label, and texts that are like none."""

from itertools import product

import pytest

from hvsm import Document
from tests.samples import build

THINGS = ["card", "transfer", "refund", "statement", "payment", "deposit", "cheque", "loan"]
WORDINGS = {
    "when": ["When will my {} arrive?", "When does the {} come?"],
    "where": ["Where will my {} arrive?", "Where does the {} come?"],
    "works": ["My {} did work", "The {} is fine"],
    "fails": ["My {} did not work", "The {} is not fine"],
}
REQUESTS = [
    Document(id=f"{thing} {label} {number}", text=wording.format(thing), labels=[label])
    for thing, (label, wordings) in product(THINGS, WORDINGS.items())
    for number, wording in enumerate(wordings)
]


@pytest.fixture(scope="module", params=["unfitted", "knn", "svm", "blend"])
def classify(request, tmp_path_factory):
    index = build(tmp_path_factory.mktemp("requests") / "i", REQUESTS)
    method = None if request.param == "unfitted" else request.param
    if method:
        index.fit(method=None if method == "blend" else method)
    return lambda text, **options: index.classify(text, method=method, **options)


def test_function_words_tell_the_label(classify):
    for label, wordings in WORDINGS.items():
        assert classify(wordings[0].format("salary")).label == label


def test_confidence_falls_for_a_text_unlike_any(classify):
    usual, odd = classify("My card did not work"), classify("Volcanoes erupt, but not politely")
    assert odd.label == "fails"
    assert odd.confidence < 0.2 < 0.6 < usual.confidence
    assert classify("Volcanoes erupt, but not politely", min_confidence=0.2).label is None
