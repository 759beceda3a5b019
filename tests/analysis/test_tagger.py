"""The built-in tagger's accuracy, on texts that it was not trained on."""

import pytest

from hvsm.analysis import Analysis, Analyzer
from tests.samples import ARTICLES

# Model-labelled.
SENSES = [
    ("They will book a room.", "book", "verb"),
    ("She read a long book.", "book", "noun"),
    ("The workers plant trees in spring.", "trees", "noun"),
    ("We must plant more trees.", "plant", "verb"),
    ("The plant closed last year.", "plant", "noun"),
    ("It was a cold morning.", "cold", "adjective"),
    ("He caught a cold.", "cold", "noun"),
    ("Prices rose sharply.", "sharply", "adverb"),
]


def classes(texts, tagger="builtin"):
    tokens = Analyzer(Analysis.choose(tagger=tagger)).tokens(texts)
    return [token.dimension for own in tokens for token in own if not token.is_stop]


@pytest.mark.parametrize(("text", "word", "expected"), SENSES)
def test_the_context_decides(text, word, expected):
    (tokens,) = Analyzer(Analysis()).tokens([text])
    assert {token.text: token.dimension for token in tokens}[word] == expected


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_content_words_get_the_tags_of_spacy_in_any_case(case):
    pytest.importorskip("en_core_web_sm")
    texts = [document.text for document in ARTICLES]
    ours, theirs = classes(list(map(case, texts))), classes(texts, "spacy:en_core_web_sm")
    assert len(ours) > 400
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours) > 0.92
