"""Both stores against the formulas."""

from collections import Counter
from itertools import product

import pytest

from hvsm import Document
from hvsm.errors import InputError
from hvsm.space.frequency import FREQUENCIES
from hvsm.space.scoring import DISTANCES, MEASURES
from tests.formulas import Corpus
from tests.samples import ARTICLES, assert_top, build, ids, numbered, tolerance

# One stem as a noun and as a verb, and counts past those that fit a byte.
DOCUMENTS = [
    *ARTICLES,
    Document(id="mixed", text="They harvest the wheat. The harvest is a record.", labels="farming"),
    Document(id="long", text="Wheat prices rise. " * 300 + "The team scored.", labels="finance"),
]
QUERIES = [
    "wheat harvest during the drought",
    "Farmers harvest wheat, and the record harvest lowers wheat prices in zzyzx.",
    ARTICLES[8].text.replace("scored in", "scored at"),
]


@pytest.mark.parametrize("tf", FREQUENCIES)
def test_search_and_similar_under_each_term_frequency(location, tf):
    with build(location, DOCUMENTS, tf=tf, vectors="none") as index:
        plain, within = Corpus(index, DOCUMENTS, tf), tolerance(index)
        for query in QUERIES:
            assert_top(index.search(query, k=6), plain.search(query), 6, within)
            assert_top(index.similar(query, k=50), plain.similar(query), 50, within)


@pytest.mark.parametrize("tf", ["smart", "nominal"])
def test_every_measure_under_any_alpha(scripted_location, tf):
    paper = {"noun": 0.9, "adjective": 0.9, "verb": 0.8, "adverb": 0.8, "other": 0.6}
    with build(scripted_location, DOCUMENTS, tf=tf, vectors="none") as index:
        terms = Counter(dimension for dimension, _ in Corpus(index, DOCUMENTS).holders)
        sizes = {name: terms[name] / sum(terms[name] for name in paper) for name in paper}
        for given, alpha in [
            (None, None),
            ("paper", paper),
            ("equal", dict.fromkeys(paper, 1)),
            ("vocabulary", sizes),
            ("Word=2, phrase=0.5", {"word": 2, "phrase": 0.5}),
            ({"verb": 3}, {"verb": 3}),
        ]:
            plain, within, query = Corpus(index, DOCUMENTS, tf, alpha), tolerance(index), QUERIES[1]
            assert_top(index.search(query, k=5, alpha=given), plain.search(query), 5, within)
            for measure in MEASURES:
                hits = index.similar(query, k=5, alpha=given, measure=measure)
                expected = plain.similar(query, measure)
                assert_top(hits, expected, 5, within, smallest_first=measure in DISTANCES)


def test_the_bonus_for_all_the_words_has_an_alpha(location):
    with build(location, DOCUMENTS, vectors="none") as index:
        for alpha in ({"word": 1}, {"word": 1, "coverage": 0.3}):
            expected = Corpus(index, DOCUMENTS, alpha=alpha).search("wheat prices")
            assert_top(index.search("wheat prices", alpha=alpha), expected, 10, tolerance(index))
        with pytest.raises(InputError, match="coverage finds nothing alone"):
            index.search("wheat prices", alpha="coverage=1")


def test_a_document_is_like_itself_and_the_cosine_is_symmetric(location):
    with build(location) as index:
        within = tolerance(index)
        itself, other = index.similar(ARTICLES[0].text, k=2)
        assert (itself.id, itself.score) == (ARTICLES[0].id, pytest.approx(1, rel=within))
        back = {hit.id: hit.score for hit in index.similar(id=other.id, k=40)}
        assert back[itself.id] == pytest.approx(other.score, rel=within)
        assert other.id not in back


@pytest.mark.parametrize("measure", DISTANCES)
def test_a_document_is_at_distance_zero_from_itself(scripted_location, measure):
    with build(scripted_location, DOCUMENTS, vectors="none") as index:
        (hit,) = index.similar(DOCUMENTS[-1].text, k=1, measure=measure)
        assert (hit.id, hit.score) == ("long", 0)


def test_neighbours_vote_by_the_label_weighted_cosine(location):
    with build(location, DOCUMENTS, vectors="none") as index:
        alpha = index.info()["alpha"]["classify"]
        plain, within = Corpus(index, DOCUMENTS, alpha=alpha), tolerance(index)
        result = index.classify(QUERIES[0], k=7)
        assert_top(result.neighbors, plain.similar(QUERIES[0], weight=plain.divergence), 7, within)
        votes = Counter()
        for hit in result.neighbors:
            votes[hit.labels[0]] += hit.score ** index.info()["power"]
        assert result.scores == pytest.approx({x: v / votes.total() for x, v in votes.items()})
        assert result.label == "farming"


def test_explanations_add_up_by_dimension_and_by_term(scripted_location):
    with build(scripted_location, DOCUMENTS, vectors="none") as index:
        query, plain = QUERIES[1], Corpus(index, DOCUMENTS)
        answers = [(index.search(query, explain=True), plain.search(query))] + [
            (index.similar(query, explain=True, measure=name), plain.similar(query, name))
            for name in MEASURES
        ]
        for hits, expected in answers:
            assert len(hits) > 3
            for hit in hits:
                assert hit.score == pytest.approx(expected[hit.id], rel=1e-5)
                assert sum(hit.explanation.dimensions.values()) == pytest.approx(hit.score)
                assert sum(part.score for part in hit.explanation.terms) == pytest.approx(hit.score)
                assert not any(part.term.startswith("#") for part in hit.explanation.terms)
        (hit,) = index.search("wheat harvest", k=1, explain=True, alpha="phrase=1")
        assert [(t.dimension, t.term) for t in hit.explanation.terms] == [
            ("phrase", "wheat harvest")
        ]


def test_a_query_past_the_clause_limit_gets_true_scores(location):
    words = ["".join(letters) + "x" for letters in product("bcdfgklmnprt", repeat=3)][:1500]
    documents = numbered(
        *(" ".join(words[start::step]) for start, step in enumerate((1, 2, 3, 700)))
    )
    with build(location, documents, vectors="none") as index:
        expected = Corpus(index, documents).similar(documents[0].text)
        assert_top(index.similar(documents[0].text), expected, 10, tolerance(index))


def test_pages_and_batches_agree_with_single_calls(location):
    with build(location) as index:
        query = "the team and the bank and the harvest set a record"
        whole = [hit.score for hit in index.search(query, k=9)]
        assert [hit.score for hit in index.search(query, k=4, offset=5)] == whole[5:]
        texts = [document.text for document in ARTICLES] * 2 + [""]
        assert index.search_batch(texts) == [index.search(text) for text in texts]
        assert list(map(ids, index.similar_batch(texts, k=1))) == [[d.id] for d in ARTICLES] * 2 + [
            []
        ]
        assert index.classify_batch(texts)[:3] == [index.classify(text) for text in texts[:3]]
