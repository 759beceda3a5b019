"""The dense dimensions of word vectors against the formulas. Stored vectors have 8 bits."""

import numpy as np
import pytest

from hvsm import Document
from hvsm.errors import InputError
from tests.samples import ARTICLES, assert_top, build, ids, numbered
from tests.vectors.formulas import DenseCorpus
from tests.vectors.samples import topical_vectors, write

VECTORS = topical_vectors()
# The formulas know nothing of the joined terms that hyphens make.
DOCUMENTS = [Document(id=d.id, text=d.text.replace("-", " "), labels=d.labels) for d in ARTICLES]
DOCUMENTS += [Document(id="unknown", text="Zzyzx qwerty.", labels="sport")]
QUERIES = ["sorghum", "zzyzx wheat", "The dry harvest slowly lowers wheat prices and shares."]
DENSE = {"word_vector": 1, "verb_vector": 2, "noun_vector": 0.7}
MIXED = {"word": 0.5, "noun": 0.3} | DENSE
WITHIN = 1.5e-2


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return write(tmp_path_factory.mktemp("vectors") / "topical.txt", VECTORS)


@pytest.fixture(scope="module")
def index(tmp_path_factory, vectors):
    return build(tmp_path_factory.mktemp("dense") / "index", DOCUMENTS, vectors=vectors)


def test_each_dimension_of_single_words_has_a_dense_one(index):
    names = ("word", "noun", "verb", "adjective", "adverb", "other")
    dense = [name for name in index.info()["dimensions"] if name.endswith("_vector")]
    assert dense == [f"{name}_vector" for name in names]


@pytest.mark.parametrize("tf", ["smart", "nominal"])
@pytest.mark.parametrize("alpha", [MIXED, {"noun_vector": 1}])
def test_similar_and_classify(tmp_path, vectors, alpha, tf):
    index = build(tmp_path / "index", DOCUMENTS, vectors=vectors, tf=tf)
    plain = DenseCorpus(index, DOCUMENTS, VECTORS, alpha, tf)
    for query in QUERIES:
        for measure in ("cosine", "dot", "euclidean"):
            hits = index.similar(query, k=8, alpha=alpha, measure=measure)
            expected = plain.similar(query, measure)
            assert_top(hits, expected, 8, WITHIN, smallest_first=measure == "euclidean")
        neighbors = index.classify(query, k=8, alpha=alpha).neighbors
        assert_top(neighbors, plain.similar(query, weight=plain.divergence), 8, WITHIN)


def test_search(index):
    plain = DenseCorpus(index, DOCUMENTS, VECTORS, DENSE)
    for query in QUERIES:
        hits = index.search(query, k=8, alpha=DENSE, plain=True)
        assert_top(hits, plain.search_by_vectors(query), 8, WITHIN)


def test_a_word_that_no_document_has_finds_its_topic_and_not_the_opposite(index):
    hits = index.search("sorghum", k=100)
    assert {hit.labels for hit in hits[:5]} == {("farming",)}
    assert len(hits) < len(ARTICLES)
    assert index.classify("wicket").label == "sport"
    assert index.search("sorghum", alpha={"word": 1}) == []


def test_a_document_is_like_itself_with_or_without_vectors(index):
    for document in (DOCUMENTS[0], DOCUMENTS[-1]):
        (hit,) = index.similar(document.text, k=1, alpha=MIXED)
        assert (hit.id, hit.score) == (document.id, pytest.approx(1, rel=1e-4))


@pytest.mark.parametrize("expand", [False, True])
def test_explanations_add_up_with_dense_parts(index, expand):
    options = {"k": 30, "alpha": MIXED, "expand": expand}
    scores = {hit.id: hit.score for hit in index.search(QUERIES[2], **options)}
    parts = []
    for hit in index.search(QUERIES[2], explain=True, **options):
        parts += hit.explanation.terms
        assert sum(p.score for p in hit.explanation.terms) == pytest.approx(scores[hit.id], 1e-4)
    assert {part.dimension for part in parts} >= MIXED.keys()
    assert not any(part.term.startswith("#") for part in parts)


def test_expanding_a_search_by_vectors_alone_keeps_its_hits(index):
    expanded = index.search("sorghum", alpha=DENSE, expand=True)
    assert ids(expanded) == ids(index.search("sorghum", alpha=DENSE)) != []


def test_cityblock_leaves_dense_dimensions_out(index):
    alpha = index.info()["alpha"]["similar"] | dict.fromkeys(DENSE, 0)
    sparse = index.similar(QUERIES[2], measure="cityblock", alpha=alpha)
    assert index.similar(QUERIES[2], measure="cityblock") == sparse
    with pytest.raises(InputError, match="sparse dimensions only"):
        index.similar(QUERIES[2], measure="cityblock", alpha=MIXED)


def test_vectors_follow_their_documents_through_edits(tmp_path, vectors, index):
    edited = build(tmp_path / "index", DOCUMENTS[:5] + numbered("Gone wheat."), vectors=vectors)
    for document in DOCUMENTS[:2:-1]:
        edited.add([document])
    edited.delete("0")
    for document in DOCUMENTS[:-1]:
        assert ids(edited.similar(document.text, k=1, alpha={"word_vector": 1})) == [document.id]
    edited.rebuild()
    assert_top(edited.search("sorghum"), {h.id: h.score for h in index.search("sorghum")}, 10, 1e-5)


def test_many_rows_are_embedded_like_few(tmp_path, vectors):
    words = np.random.default_rng(0).choice(sorted(VECTORS), (2100, 12))
    documents = numbered(*map(" ".join, words))
    index = build(tmp_path / "index", documents, vectors=vectors)
    for document in (documents[0], documents[2047], documents[2048], documents[-1]):
        (hit,) = index.similar(document.text, k=1, alpha={"word_vector": 1})
        assert (hit.id, hit.score) == (document.id, pytest.approx(1, rel=1e-4))
