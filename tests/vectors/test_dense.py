"""Dense dimensions and expansion against the formulas."""

import numpy as np
import pytest

from hvsm import Document
from hvsm.errors import InputError
from hvsm.query.expansion import FEEDBACK_TERMS
from tests.formulas import SEARCH_ALPHA, STARTING_ALPHA
from tests.samples import ARTICLES, assert_top, build, ids, numbered, tolerance
from tests.vectors.formulas import DenseCorpus
from tests.vectors.samples import topical_vectors, write

VECTORS = topical_vectors()
DOCUMENTS = [*ARTICLES, Document(id="unknown", text="Zzyzx qwerty.", labels="sport")]
QUERIES = [
    "sorghum",
    "zzyzx wheat",
    "The dry harvest slowly lowers wheat prices, and wheat shares.",
]
EVERY_DIMENSION = {"word": 0.5, "noun": 0.3, "word_vector": 1, "verb_vector": 2, "noun_vector": 0.7}


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return write(tmp_path_factory.mktemp("vectors") / "topical.txt", VECTORS)


@pytest.fixture(scope="module")
def index(tmp_path_factory, vectors):
    return build(tmp_path_factory.mktemp("dense") / "index", DOCUMENTS, vectors=vectors)


def formulas(index, alpha=None, tf="smart"):
    return DenseCorpus(index, DOCUMENTS, VECTORS, alpha or index.info()["alpha"]["search"], tf)


@pytest.mark.parametrize("tf", ["smart", "nominal"])
@pytest.mark.parametrize("alpha", [None, EVERY_DIMENSION, {"noun_vector": 1}])
def test_search_similar_and_classify(tmp_path, vectors, alpha, tf):
    index = build(tmp_path / "index", DOCUMENTS, vectors=vectors, tf=tf)
    searching = formulas(index, alpha, tf)
    plain = formulas(index, alpha or index.info()["alpha"]["similar"], tf)
    for query in QUERIES:
        assert_top(index.search(query, k=8, alpha=alpha), searching.search(query), 8, 1e-3)
        for measure in ("cosine", "dot", "euclidean"):
            hits = index.similar(query, k=8, alpha=alpha, measure=measure)
            expected = plain.similar(query, measure)
            assert_top(hits, expected, 8, 1e-3, smallest_first=measure == "euclidean")
        expected = plain.similar(query, weight=plain.divergence)
        neighbors = index.classify(query, k=8, alpha=alpha or plain.alpha).neighbors
        assert_top(neighbors, expected, 8, 1e-3)


def test_a_word_that_no_document_has_finds_its_topic_and_not_the_opposite(index):
    hits = index.search("sorghum", k=100)
    assert {hit.labels for hit in hits[:5]} == {("farming",)}
    assert set(ids(hits)) == formulas(index).search("sorghum").keys()
    assert len(hits) < len(ARTICLES)
    assert index.classify("wicket").label == "sport"
    assert index.search("sorghum", alpha=STARTING_ALPHA) == []


def test_a_document_is_like_itself_with_or_without_vectors(index):
    for document in (DOCUMENTS[0], DOCUMENTS[-1]):
        (hit,) = index.similar(document.text, k=1, alpha=EVERY_DIMENSION)
        assert (hit.id, hit.score) == (document.id, pytest.approx(1, rel=1e-5))


@pytest.mark.parametrize("expand", [False, True])
def test_explanations_add_up_with_dense_parts(index, expand):
    options = {"k": 30, "alpha": EVERY_DIMENSION, "expand": expand}
    scores = {hit.id: hit.score for hit in index.search(QUERIES[2], **options)}
    parts = []
    for hit in index.search(QUERIES[2], explain=True, **options):
        parts += hit.explanation.terms
        assert sum(p.score for p in hit.explanation.terms) == pytest.approx(scores[hit.id], 1e-4)
    assert {part.dimension for part in parts} == EVERY_DIMENSION.keys()
    assert not any(part.term.startswith("#") for part in parts)


def test_cityblock_leaves_dense_dimensions_out(index):
    sparse = index.similar(QUERIES[2], measure="cityblock", alpha=STARTING_ALPHA)
    assert index.similar(QUERIES[2], measure="cityblock") == sparse
    with pytest.raises(InputError, match="sparse dimensions only"):
        index.similar(QUERIES[2], measure="cityblock", alpha=EVERY_DIMENSION)


def test_vectors_follow_their_documents_through_edits(tmp_path, vectors, index):
    edited = build(tmp_path / "index", DOCUMENTS[:5] + numbered("Gone wheat."), vectors=vectors)
    for document in DOCUMENTS[:2:-1]:
        edited.add([document])
    edited.delete("0")
    for document in DOCUMENTS[:-1]:
        assert ids(edited.similar(document.text, k=1, alpha={"word_vector": 1})) == [document.id]
    edited.rebuild()
    assert_top(edited.search("sorghum", k=8), formulas(index).search("sorghum"), 8, 1e-3)


def test_many_rows_are_embedded_like_few(tmp_path, vectors):
    words = np.random.default_rng(0).choice(sorted(VECTORS), (1100, 12))
    documents = numbered(*map(" ".join, words))
    index = build(tmp_path / "index", documents, vectors=vectors)
    for document in (documents[0], documents[511], documents[512], documents[-1]):
        (hit,) = index.similar(document.text, k=1, alpha={"word_vector": 1})
        assert (hit.id, hit.score) == (document.id, pytest.approx(1, rel=1e-5))


@pytest.mark.parametrize("alpha", [None, EVERY_DIMENSION, {"word_vector": 1}])
def test_expansion_moves_the_dense_query_too(index, alpha):
    for query in QUERIES:
        expected = formulas(index, alpha).expanded(query, FEEDBACK_TERMS)
        assert_top(index.search(query, k=8, alpha=alpha, expand=True), expected, 8, 1e-3)


def test_expansion_without_vectors_learns_only_from_what_the_filter_allows(location):
    with build(location, DOCUMENTS) as index:
        plain, within = DenseCorpus(index, DOCUMENTS, {}, SEARCH_ALPHA), 4 * tolerance(index)
        hits = index.search("wheat", k=5, expand=True)
        assert_top(hits, plain.expanded("wheat", FEEDBACK_TERMS), 5, within)
        assert set(ids(hits)) > set(ids(index.search("wheat")))

        sport = {document.id for document in DOCUMENTS if document.labels == ("sport",)}
        expected = plain.expanded("record", FEEDBACK_TERMS, among=sport)
        hits = index.search("record", k=3, expand=True, where={"label": "sport"})
        assert_top(hits, {id_: x for id_, x in expected.items() if id_ in sport}, 3, within)

        texts = ["wheat", "", "nothingness", "the team's record", "bank rates"] * 8
        singles = [index.search(text, expand=True) for text in texts[:5]]
        assert index.search_batch(texts, expand=True) == singles * 8
        assert singles[1] == singles[2] == []
