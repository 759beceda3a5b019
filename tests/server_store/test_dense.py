"""Dense dimensions on a server, against the embedded store."""

import numpy as np
import pytest

from hvsm import Document
from tests.samples import ARTICLES, assert_top, build, ids, numbered
from tests.servers.fixtures import temporary_location

WITHIN = 2e-3
DOCUMENTS = [
    *ARTICLES,
    Document(id="synonym", text="The zebra.", labels="science"),
    Document(id="opposite", text="The lion.", labels="science"),
    Document(id="no-vector", text="Zzyzx wheat.", labels="farming"),
    Document(id="empty", text="", labels="farming"),
]
QUERIES = ["wheat harvest after the drought", ARTICLES[8].text, "a horse", "zzyzx"]


@pytest.fixture(scope="module")
def pair(server, tmp_path_factory):
    """The same index on the server and in a folder. Half of all products are negative."""
    folder, random = tmp_path_factory.mktemp("dense"), np.random.default_rng(0)
    words = sorted({w.strip(".,").lower() for d in ARTICLES for w in d.text.split()} - {"wheat"})
    vectors = {word: random.normal(size=16) for word in [*words, "horse"]}
    vectors |= {"zebra": vectors["horse"], "lion": -vectors["horse"]}
    path = folder / "vectors.txt"
    path.write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in vectors.items()))
    with (
        temporary_location(server) as location,
        build(location, DOCUMENTS, vectors=path, shards=2) as index,
        build(folder / "index", DOCUMENTS, vectors=path) as embedded,
    ):
        yield index, embedded


def scores(hits):
    return {hit.id: hit.score for hit in hits}


def test_every_job_scores_as_the_embedded_store_does(pair):
    index, embedded = pair
    for query in QUERIES:
        for options in ({}, {"where": "label!=sport"}):
            for job in ("search", "similar", "classify"):
                hits, every = (getattr(i, job)(query, 99, **options) for i in (index, embedded))
                hits, every = (getattr(found, "neighbors", found) for found in (hits, every))
                assert_top(hits, scores(every), 99, WITHIN)


def test_a_document_with_no_word_in_common_is_found_and_its_opposite_is_not(pair):
    found = ids(pair[0].similar("a horse", 99))
    assert found[0] == "synonym"
    assert not {"opposite", "no-vector", "empty"} & set(found)


@pytest.mark.usefixtures("scripts")
@pytest.mark.parametrize("measure", ["cosine", "dot", "euclidean"])
def test_any_alpha_and_measure(pair, measure):
    index, embedded = pair
    for alpha in ("noun_vector=1", "word=1,word_vector=3,verb_vector=2"):
        options = {"alpha": alpha, "measure": measure}
        expected = scores(embedded.similar(QUERIES[0], 99, **options))
        hits = index.similar(QUERIES[0], 99, **options)
        assert_top(hits, expected, 99, WITHIN, smallest_first=measure == "euclidean")


def test_a_dimension_that_the_model_does_not_weigh_can_be_searched(pair):
    index, embedded = pair
    options = {"alpha": "verb_vector=1", "measure": "dot"}
    expected = scores(embedded.similar(QUERIES[1], 99, **options))
    assert len(expected) > 5
    assert_top(index.similar(QUERIES[1], 5, **options), expected, 5, WITHIN)


def test_explanations_hold_the_dense_parts(pair):
    ours, theirs = (index.search(QUERIES[0], 1, explain=True)[0].explanation for index in pair)
    assert ours.dimensions == pytest.approx(theirs.dimensions, rel=1e-5)
    assert ours.dimensions["word_vector"] > 0


def test_each_engine_has_its_own_field_type(server, pair):
    fields = pair[0].info(mapping=True)["mapping"]["properties"]["hvsm"]["properties"]
    assert fields["vectors"]["properties"]["noun_vector"]["type"] == "binary"
    if server.engine == "elasticsearch":
        assert fields["knn"]["properties"]["noun_vector"]["type"] == "dense_vector"
        assert fields["knn"]["properties"]["noun_vector"]["element_type"] == "byte"
    else:
        assert "knn" not in fields


def test_vectors_learned_from_the_corpus_outlive_a_recount(server_location, tmp_path):
    with (
        build(server_location, ARTICLES[:28], vectors="corpus") as index,
        build(tmp_path / "index", ARTICLES[:28], vectors="corpus") as embedded,
    ):
        assert all(own.add(ARTICLES[28:]).recounted for own in (index, embedded))
        assert_top(index.search(QUERIES[0], 5), scores(embedded.search(QUERIES[0], 99)), 5, WITHIN)


def test_builtin_vectors_rescore_the_same_window_on_every_page(server_location, tmp_path):
    texts = [f"{one.text} {other.text} Wheat." for one in ARTICLES for other in ARTICLES[:3]]
    with (
        build(server_location, numbered(*texts, labels="a"), shards=2) as index,
        build(tmp_path / "index", numbered(*texts, labels="a")) as embedded,
    ):
        whole = index.search("wheat prices", 99)
        pages = [
            hit for at in range(0, 99, 11) for hit in index.search("wheat prices", 11, offset=at)
        ]
        assert pages == whole
        assert len(whole) == len(texts)
        assert_top(whole[:10], scores(embedded.search("wheat prices", 99)), 10, WITHIN)
        ours, theirs = (own.classify(texts[5], 5).neighbors for own in (index, embedded))
        assert_top(ours, scores(theirs), 5, 1e-5)
        assert_top(index.similar(id="7"), scores(embedded.similar(id="7", k=99)), 10, 1e-5)
