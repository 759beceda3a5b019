"""The list of words, and the names of terms."""

from functools import cache

from hypothesis import given
from hypothesis import strategies as st

from hvsm.analysis import Analysis, Analyzer
from hvsm.analysis.words import WordList
from hvsm.space.terms import DIMENSION_MASK

WORD = st.text("abcé", min_size=1, max_size=6)


@cache
def distance(one, other):
    if not one or not other:
        return len(one) + len(other)
    ways = [distance(one[1:], other) + 1, distance(one, other[1:]) + 1]
    ways.append(distance(one[1:], other[1:]) + (one[0] != other[0]))
    if len(one) > 1 and len(other) > 1 and one[:2] == other[1::-1]:
        ways.append(distance(one[2:], other[2:]) + 1)
    return min(ways)


@given(st.sets(WORD, max_size=150), st.sets(WORD, max_size=5), WORD, st.integers(1, 2))
def test_a_word_list_agrees_with_a_set(words, others, word, edits):
    listed, other = WordList.from_bytes(WordList.of(words).to_bytes()), WordList.of(others)
    assert listed.near(word, edits) == sorted(w for w in words if distance(w, word) <= edits)
    assert listed.starting_with(word[:2]) == sorted(w for w in words if w.startswith(word[:2]))
    assert WordList.union([listed, other]).words() == sorted(words | others)
    assert other.difference([listed]).words() == sorted(others - words)


def test_every_term_has_one_name_whichever_text_it_came_from():
    analyzer = Analyzer(Analysis.choose())
    texts = ["Running Wi\u2010Fi in-\nsurance: 1,000 Cafés", "runs wifi insurance 1000 cafe isn't"]
    one, other = (analyzer.names([text]) for text in texts)
    both = analyzer.names(texts)
    assert both == one | other == other | one
    assert both.keys() == set((analyzer.count(texts).keys & ~DIMENSION_MASK).tolist())
    assert len(set(both.values())) == len(both)
    assert {"run", "wifi", "run wifi", "wifi insur", "1000 cafe"} <= {
        one[k] for k in one.keys() & other
    }
