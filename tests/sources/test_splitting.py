import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hvsm.document import RESERVED, Document, Outline
from hvsm.passages import LONGEST, joined, split

SENTENCE = "The rye stood tall by the mill of J. Brown, e.g. in June."
PARAGRAPH = " ".join([SENTENCE] * 8)


def texts(text):
    return [passage.text for passage in split(Document(id="a", text=text))]


def facts(document, key):
    return [passage.metadata[RESERVED].get(key) for passage in split(document)]


@pytest.mark.parametrize("gap", ["\n\n", "\n", "\r\n \r\n\r\n"])
def test_a_paragraph_is_a_passage(gap):
    assert texts(gap.join([PARAGRAPH] * 3) + "\n") == [PARAGRAPH] * 3


def test_short_paragraphs_are_joined():
    assert texts(f"First.\n\n{PARAGRAPH}\n\nLast.") == [f"First.\n\n{PARAGRAPH}\n\nLast."]


def test_a_long_paragraph_is_cut_evenly_between_sentences():
    assert texts(" ".join([SENTENCE] * 90)) == [" ".join([SENTENCE] * 30)] * 3


def test_headings_start_passages_and_name_those_below():
    code = "```\n\n# a comment\n```"
    text = f"Intro.\n\n# Crops\n\n## Rye\n{PARAGRAPH}\n\n{PARAGRAPH}\n\nOats\n====\n\n{code}"
    assert facts(Document(text=text), "heading") == [None, "Rye", "Rye", "Oats"]
    assert texts(text)[1].startswith("# Crops\n\n## Rye\n")


def test_no_passage_spans_two_pages():
    document = Document(text="Rye\n\nOats", outline=Outline([(0, "Rye")], [(0, 1), (5, 3)]))
    assert (facts(document, "page"), facts(document, "heading")) == ([1, 3], ["Rye", "Rye"])


pieces = [SENTENCE, PARAGRAPH, "x" * 1500, "麦は実った。" * 200, "\n\n# Rye\n", "\n\n", "\n", " "]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=20).map("".join))
def test_passages_are_slices_that_join_to_the_document(text):
    document = Document(id="a", text=text, labels=["x"], metadata={"year": 1})
    passages = split(document)
    for passage in passages:
        place = passage.metadata[RESERVED]
        assert passage.text == text[place["start"] : place["end"]]
        assert len(passage.text.strip()) <= LONGEST
        assert passage.text or not text.strip()
    random.Random(0).shuffle(passages)
    assert list(joined(passages)) == [document]
